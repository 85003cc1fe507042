"""The rule that hides who or what a value names."""

import hmac
from collections.abc import Mapping

import polars as pl
import pydantic
from pydantic import SecretStr, field_serializer, field_validator

from taktline.model.batch import Shape
from taktline.model.options import Settings
from taktline.model.secrets import conceal
from taktline.steps.rules.casts import spelt
from taktline.steps.rules.converting import Converting
from taktline.steps.rules.rule import Editables

SHORTEST_KEY = 16


class Anonymise(Converting):
    """Replaces values by a keyed hash, so that equal values stay equal and none can be read.

    The hash is HMAC-SHA-256 of the value's text in UTF-8, in hexadecimal, and will not change
    between releases. The number 7 is hashed as `7`, also when it is stored as 7.0. Null stays
    null. The elements of a list, and values in the field's `<name>_text` column, are hashed too.
    The time taken grows with the number of distinct values in a batch.

    The key is never logged or stored, and a new key makes a changed pipeline. Whoever has it can
    test guesses. Rejects and the journal, in the data folder, hold records as they were read.

    ```yaml
    - anonymise: {fields: [operator], key: "${env:PSEUDONYM_KEY}"}
    ```
    """

    name = "anonymise"

    class Options(Settings):
        fields: Editables = pydantic.Field(min_length=1)
        """The fields to hide."""

        key: SecretStr
        """A random secret of at least 16 characters, as `${env:NAME}`."""

        length: int = pydantic.Field(64, ge=16, le=64)
        """How many of the hash's digits to keep."""

        @field_validator("key")
        @classmethod
        def _hard_to_guess(cls, key: SecretStr) -> SecretStr:
            if len(key) < SHORTEST_KEY:
                raise ValueError(
                    f"a key of fewer than {SHORTEST_KEY} characters can be guessed. "
                    'Make one with "openssl rand -hex 32", and give it as ${env:NAME}'
                )
            conceal(key.get_secret_value())
            return key

        @field_serializer("key", when_used="json")
        def _fingerprint(self, key: SecretStr) -> str:
            """Tells keys apart. Its message is no UTF-8, so it is the hash of no value."""
            return hmac.digest(_bytes(key), b"\xff", "sha256").hex()[:16]

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        return self.converted(shape, {name: {"unit": None} for name in self.options.fields})

    def convert(self, name: str, values: pl.Series) -> pl.Series:
        texts, key = spelt(values), _bytes(self.options.key)
        distinct = texts.drop_nulls().unique()
        hashes = [hmac.digest(key, text, "sha256") for text in distinct.cast(pl.Binary).to_list()]
        digits = pl.Series(hashes, dtype=pl.Binary).bin.encode("hex").str.head(self.options.length)
        return texts.replace_strict(distinct, digits, default=None, return_dtype=pl.String)


def _bytes(key: SecretStr) -> bytes:
    return key.get_secret_value().encode(errors="surrogateescape")
