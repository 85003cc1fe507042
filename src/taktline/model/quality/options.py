"""The stream option `quality`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from taktline.model.options import Names, Settings

Codes = Literal["words", "opc-da", "opc-ua", "one-good", "zero-good"]


class Flag(Settings):
    """A field that says whether other fields' values can be trusted. A name alone is `field`."""

    field: str
    """The field that holds the codes. It stays as it is."""

    of: Names = ()
    """The fields that become null where the code is bad. By default the one that the flag is
    named after, or the one called `value`, or else all numbers and booleans but the key."""

    codes: Codes | None = None
    """What numbers mean: `opc-da` (192 is good, 0 is bad), `opc-ua` (0 is good, the top bit is
    bad), `one-good` or `zero-good`. `words` such as Good and Bad are understood with any of them,
    and uncertain values are kept. By default, the first codes tell."""

    good: Names = ()
    """Your own codes for good values, in place of `codes`. Any other code is bad."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        return {"field": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.codes and self.good:
            raise ValueError('"codes" and "good" do not go together. Remove one.')
        return self


class QualityOptions(Settings):
    """What marks bad values and gaps. One flag or a list alone is `flags`; `none` is nothing."""

    flags: tuple[Flag, ...] = ()
    """The quality fields."""

    markers: dict[str, Names] = Field(default_factory=dict)
    """By field, the texts of rows that mark a gap and hold no data. `*` stands for any text."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        if value is False or value == "none":
            return {}
        if isinstance(value, str) or (isinstance(value, dict) and "field" in value):
            value = [value]
        return {"flags": value} if isinstance(value, list | tuple) else value
