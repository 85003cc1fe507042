"""What the text of a cell means: nothing, a number, a boolean, or just that text."""

import re
from contextlib import suppress
from functools import cache

import polars as pl

from taktline.model.booleans import FALSE, TRUE
from taktline.model.schema import EXACT_IN_FLOAT

PADDING = " \t\r\n\0\xa0\ufeff"

# "none" in small letters is more often a state, as of an alarm, than a missing value.
MARKER = r"^(?:(?i:[+-]?nan|#?n/?a|n\.a\.|#nv|\(?null\)?|nil|<na>)|None|\\N|[-\u2013\u2014?,;]+)$"
_ADDRESS = r"^(?:(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]{1,2})(?:\.|$)){4}$"
_SPACES = " \xa0\u202f\u2009"
_APOSTROPHES = "'\u2019"
_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789+-.,"}


def is_marker(text: str) -> bool:
    """Whether this is a common spelling of "no value"."""
    return bool(re.match(MARKER, text))


def tidy(text: pl.Expr, missing: tuple[str, ...]) -> pl.Expr:
    """Text without padding; null if nothing is left, or one of the `missing` values."""
    bare = text.str.strip_chars(PADDING)
    return pl.when(~bare.is_in(["", *missing]) if missing else bare != "").then(bare)


@cache
def missing_numbers(missing: tuple[str, ...]) -> list[float]:
    """The `missing` values that are numbers, and so match in any spelling."""
    numbers = []
    for value in missing:
        with suppress(ValueError):
            numbers.append(float(value.replace(",", ".")))
    return numbers


@cache
def plainly(mark: str | None, thousands: str | None) -> pl.Expr:
    """The column `text` as numbers with a decimal point and no thousands marks, or else null.

    Without a decimal mark, a number that has a point or a comma is not read.
    """
    other = {".": ",", ",": "."}.get(mark or "")
    groups = [g for g in (other, _SPACES, _APOSTROPHES) if g and thousands in (None, g[0])]
    whole = "|".join(["[0-9]+", *(f"[1-9][0-9]{{0,2}}(?:[{g}][0-9]{{3}})+" for g in groups)])
    digits = f"(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+" if mark else whole
    text = pl.col("text").str.replace_many(_FULL_WIDTH)
    signed = rf"[+\-\u2212]?(?:(?:{digits})(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"
    valid = text.str.contains(f"^(?:{signed}|(?:{digits})-)$")
    if other == "." and thousands is None:
        valid &= ~text.str.contains(_ADDRESS)
    changes = dict.fromkeys("".join(groups), "") | {"\u2212": "-", mark or ".": "."}
    plain = pl.when(valid).then(text).str.replace_many(changes)
    return plain.str.replace(r"^(.+)-$", "-$1")


def meanings(
    cells: pl.DataFrame, mark: str | None, thousands: str | None, missing: tuple[str, ...]
) -> pl.DataFrame:
    """Cells with tidy `text`, and the further columns that say what each can be read as.

    `absent` is true for a missing value. `whole` is the value of an integer, `number` that of any
    number that a float holds, and `flag` that of a boolean. `padded` marks an integer like 007.
    """
    distinct = cells.lazy().select(pl.col("text").unique())
    read = distinct.with_columns(plain=plainly(mark, thousands)).select(_meanings(missing))
    joined = cells.lazy().join(read, "text", "left", nulls_equal=True, maintain_order="left")
    return joined.collect()


@cache
def _meanings(missing: tuple[str, ...]) -> list[pl.Expr]:
    text, plain = pl.col("text"), pl.col("plain")
    whole, number = plain.cast(pl.Int128, strict=False), plain.cast(pl.Float64, strict=False)
    exact = whole.is_between(-EXACT_IN_FLOAT, EXACT_IN_FLOAT).fill_null(False)
    in_range = number.is_finite() | plain.str.contains("(?i)inf")
    held = pl.when(plain.str.contains(r"^[+-]?[0-9]+$")).then(exact).otherwise(in_range)
    listed = held & number.is_in(pl.Series(missing_numbers(missing), dtype=pl.Float64).implode())
    word = text.str.to_lowercase()
    return [
        text,
        (text.is_null() | text.str.contains(MARKER) | listed).fill_null(False).alias("absent"),
        whole.alias("whole"),
        pl.when(held).then(number).alias("number"),
        plain.str.contains(r"^[+-]?0[0-9]+$").fill_null(False).alias("padded"),
        pl.when(word.is_in(TRUE)).then(True).when(word.is_in(FALSE)).then(False).alias("flag"),
    ]
