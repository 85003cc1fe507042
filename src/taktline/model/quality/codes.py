"""What quality codes mean, and which set of them some rows use."""

import re
from collections.abc import Collection

import polars as pl

from taktline.model.quality.options import Codes, Flag

_USABLE = re.compile(r"good|uncertain|questionable|gut|unsicher|(?:ok|valid|true|yes)$")
_WORD = re.compile(r"(?:good|bad|uncertain|questionable|gut|schlecht|unsicher)|(?:in)?valid$")
_OPC_WORD = re.compile(r"(?:good|bad)[ _:(-]*[a-z]{4}|uncertain")
_DA_CODES = {*range(36), *range(64, 92), *range(192, 196), *range(216, 220)}
_CLEAR_MAJORITY = 0.75


def number_of(code: str) -> int | None:
    """The value of a code such as 192, 192.0 or 0xC0."""
    if re.fullmatch(r"0x[0-9a-f]{1,8}", code):
        return int(code, 16)
    found = re.fullmatch(r"(-?[0-9]{1,10})(?:\.0+)?", code)
    return int(found[1]) if found else None


def spelt(code: object) -> str:
    """A code as the text by which it is judged."""
    return str(code).strip().lower().removesuffix(".0")


def is_bad(code: str, flag: Flag) -> bool:
    """Whether a `spelt` code condemns its values. An empty one does not."""
    if not code or flag.good:
        return bool(code) and code not in map(spelt, flag.good)
    number = {"true": 1, "false": 0}.get(code, number_of(code))
    if number is None or (code in ("true", "false") and flag.codes != "zero-good"):
        return not _USABLE.match(code)
    return {
        "opc-da": not number & 0x40,
        "opc-ua": bool(number & 2**31),
        "one-good": number != 1,
        "zero-good": number != 0,
    }.get(flag.codes or "", False)


def evident_codes(codes: Collection[str]) -> tuple[Codes | None, bool]:
    """The set that only these codes fit, and whether no product would be graded with them."""
    numbers = {number for code in codes if (number := number_of(code)) is not None}
    if len(codes) and not numbers:
        known = [code for code in codes if _WORD.match(code)]
        opc = any(map(_OPC_WORD.match, known))
        return ("words" if len(known) == len(codes) or opc else None), opc
    if numbers & {192, 216} and numbers <= _DA_CODES:
        return "opc-da", True
    severe = any(2**30 <= number % 2**32 < 0xC000_0000 for number in numbers)
    # Bits 28 and 29 of a status code are reserved, and so are 12 and 13.
    if severe and not any(number & 0x3000_3000 for number in numbers):
        return "opc-ua", True
    return None, False


def good_digit(ones: pl.Series, absent: pl.Series) -> Codes | None:
    """Whether 1 or 0 is good: not the one that values are absent under, or else the usual one."""
    under = ones.filter(absent).drop_nulls().unique()
    if len(under) == 1 and ones.drop_nulls().n_unique() == 2:
        return "zero-good" if under[0] else "one-good"
    count = ones.count()
    if count < 4 or max(ones.sum(), count - ones.sum()) < _CLEAR_MAJORITY * count:
        return None
    return "one-good" if 2 * ones.sum() > count else "zero-good"
