"""Single values in another type. What the type cannot hold is null."""

from typing import Annotated, Literal

import polars as pl
from pydantic import BeforeValidator

from taktline.model.booleans import FALSE, TRUE
from taktline.model.schema import as_text
from taktline.model.time import ISO_8601

_OTHER_NAMES = {"int": "integer", "string": "text", "str": "text", "bool": "boolean"}
_OTHER_NAMES |= dict.fromkeys(["double", "float", "number"], "decimal")

Kind = Annotated[
    Literal["integer", "decimal", "text", "boolean"],
    BeforeValidator(lambda name: _OTHER_NAMES.get(str(name).lower(), str(name).lower())),
]
Mark = Literal[".", ","]

_BOOLEANS = dict.fromkeys([*TRUE, "1", "1.0", "t", "y"], True)
_BOOLEANS |= dict.fromkeys([*FALSE, "0", "0.0", "f", "n"], False)
_GROUPED = r"^[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]*)?$"


def spelt(values: pl.Series) -> pl.Series:
    """Values as text. A whole number reads the same before and after its column has widened."""
    dtype = values.dtype
    if dtype.is_float():
        whole = integers(values)
        if whole.null_count() == values.null_count():
            return whole.cast(pl.String)
        return either(whole.cast(pl.String), values.cast(pl.String))
    if isinstance(dtype, pl.Datetime):
        return values.dt.to_string(ISO_8601 if dtype.time_zone else "%Y-%m-%dT%H:%M:%S%.f")
    if dtype.is_temporal():
        return values.dt.to_string("iso")
    return as_text(values)


def either(values: pl.Series, otherwise: pl.Series) -> pl.Series:
    """The first value that is not null."""
    return values.zip_with(values.is_not_null(), otherwise)


def only(values: pl.Series, wanted: pl.Series) -> pl.Series:
    """The values where `wanted` is true, and null elsewhere."""
    return values.zip_with(wanted, values.clear(len(values)))


def decimals(values: pl.Series, mark: Mark = ".") -> pl.Series:
    """Numbers, booleans and the text of numbers as decimals."""
    if values.dtype != pl.String:
        return _numeric(values).cast(pl.Float64)
    text = _pointed(values, mark)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        numbers = text.str.strip_chars().cast(pl.Float64, strict=False)
    if (infinite := numbers.is_infinite()).any():  # 1e400 is too large, not infinite
        numbers = only(numbers, ~infinite | text.str.contains("(?i)inf"))
    return numbers


def integers(values: pl.Series, mark: Mark = ".") -> pl.Series:
    """Whole numbers that fit 64 bits, exactly. Nothing is rounded."""
    if values.dtype == pl.String:
        text = _pointed(values, mark)
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count() == text.null_count():
            return whole
        values = text.str.strip_chars().cast(pl.Decimal(38, 18), strict=False)
    values = _numeric(values)
    whole = values.cast(pl.Int64, strict=False)
    if values.dtype.is_integer():
        return whole
    return only(whole, whole.cast(values.dtype, strict=False) == values)


def booleans(values: pl.Series) -> pl.Series:
    """0 and 1, and the common words for them in any letter case."""
    if values.dtype == pl.String:
        words = values.str.strip_chars().str.to_lowercase()
        return words.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
    numbers = decimals(values)
    return only(numbers == 1, (numbers == 0) | (numbers == 1))


def cast(values: pl.Series, kind: str, mark: Mark = ".") -> pl.Series:
    """The values as one of the kinds that users name."""
    if kind in ("text", "boolean"):
        return spelt(values) if kind == "text" else booleans(values)
    return integers(values, mark) if kind == "integer" else decimals(values, mark)


def _numeric(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Boolean:
        return values.cast(pl.Int64)
    return values if values.dtype.is_numeric() else pl.Series(dtype=pl.Int64).clear(len(values))


def _pointed(text: pl.Series, mark: Mark) -> pl.Series:
    """Numbers with a decimal point. Beside a decimal comma, a point may only mark thousands."""
    if mark == ".":
        return text
    if (dotted := text.str.contains(".", literal=True)).any():
        sound = ~dotted | text.str.strip_chars().str.contains(_GROUPED)
        text = only(text, sound).str.replace_all(".", "", literal=True)
    return text.str.replace(",", ".", literal=True)


def padding(values: pl.Series) -> pl.Series:
    """The values with a null behind them, to be picked where there is none."""
    return pl.concat([values, values.clear(1)], rechunk=True)
