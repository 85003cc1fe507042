"""The options of CSV and TSV. Those that are left out are guessed from each file."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from taktline.model.options import Names, Settings

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}


def is_separator(text: str) -> bool:
    """Whether cells can be told apart by this text."""
    return len(text) == 1 and text.isascii() and not text.isalnum() and text not in '"\r\n\0.+-'


def _spelled_out(value: object) -> object:
    return _SEPARATORS.get(value.lower(), value) if isinstance(value, str) else value


class CsvOptions(Settings):
    separator: Annotated[str | None, BeforeValidator(_spelled_out)] = None
    """The character between cells, or its name: comma, semicolon, tab, pipe or space. A run of
    spaces counts as one."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark."""

    thousands: Literal[",", ".", " ", "'", ""] | None = None
    """The mark between thousands, or "" for none. By default, any but the decimal mark."""

    quote: Literal['"', ""] = '"'
    """Set it to "" to read quotes as ordinary characters."""

    encoding: str | None = None
    """The file's encoding, such as utf-16, latin-1 or cp1252. UTF-8 is written by default."""

    skip: int | None = Field(None, ge=0, le=100_000)
    """The number of lines above the header, or above the first row if there is no header."""

    header: bool | None = None
    """Whether there is a line that names the columns."""

    unit_rows: int | None = Field(None, ge=0, le=100)
    """The number of lines between the header and the first row. The first gives the units."""

    clock: str | None = None
    """Where tables stand side by side, each with a clock: any column of the one to read."""

    columns: Names = ()
    """Names for the first columns, in place of the header's or of column_1, column_2, ..."""

    types: dict[str, Literal["integer", "decimal", "text", "boolean"]] = Field(default_factory=dict)
    """Fixed types by field. A value that does not fit goes to the column `<field>_text`."""

    missing: Names = ()
    """Further values that mean "no value", such as -200 or Bad."""

    escape_formulas: bool = True
    """Whether to write an apostrophe before text that a spreadsheet would run as a formula."""

    @property
    def mark(self) -> str | None:
        """The decimal mark, if the options settle it."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is not None and not is_separator(separator):
            raise ValueError(f'expected a character such as ";", "|" or tab, not "{separator}"')
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            name = codecs.lookup(encoding).name.removesuffix("-sig")
            if name.startswith("utf-16") or "\r\n+\\".encode(name) == b"\r\n+\\":
                return name
        except (LookupError, ValueError):
            pass
        raise ValueError(f'expected one such as utf-8, utf-16, latin-1 or cp1252, not "{encoding}"')

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise ValueError('"decimal" and "thousands" are the same mark. Change one')
        if len(set(self.columns)) < len(self.columns):
            raise ValueError('"columns" has a name twice. Give each column its own')
        return self
