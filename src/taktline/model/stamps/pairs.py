"""A date in one field and a time of day in another, as databases and spreadsheets save them."""

from collections.abc import Callable, Sequence

import polars as pl

from taktline.model.time import DAY, MILLISECOND

_MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?(Z|\+00:00)?$"
_NO_DAY = r"^(1899-12-3[01]|3[01][./]12[./]1899|12/3[01]/1899)[ T]"
"""The day on which a spreadsheet puts a time that has none."""

_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)$"
_OLE_DAY = r"^[3-7]\d{4}$"
_OLE_EPOCH = 25_569
_COMPACT_CLOCK = r"^([01]\d|2[0-3])([0-5]\d)([0-5]\d)$"
_SHARE_OF_DAY = r"^0([.,]\d+)?$"


def is_date(name: str, text: pl.Series) -> bool:
    """Whether stamps or numbers would serve as the date beside a time of day."""
    numeric = "dat" in name.lower() and any(_all(text, p) for p in (_COMPACT_DATE, _OLE_DAY))
    return numeric or _all(text, _MIDNIGHT)


def is_clock(text: pl.Series) -> bool:
    """Whether stamps or numbers are evidently times of day, and no count of seconds."""
    compact = _all(text.str.zfill(6), _COMPACT_CLOCK) and text.str.len_chars().max() == 6
    shares = _all(text, _SHARE_OF_DAY) and (text.str.len_chars() > 7).any()
    return _all(text, _NO_DAY) or compact or shares


def joined(parts: Sequence[pl.Series], format: str | None) -> pl.Series:
    """Texts as one stamp. Numbers are spelt out, unless the format expects them as they are."""
    date, *others = (part.replace("", None) for part in parts)
    date = date.str.replace(_MIDNIGHT, "")
    others = [part.str.replace(_NO_DAY, "") for part in others]
    if len(others) == 1 and not format:
        date = date.str.replace(_COMPACT_DATE, "$1-$2-$3")
        date = _where(date, _OLE_DAY, lambda days: (days.cast(pl.Int32) - _OLE_EPOCH).cast(pl.Date))
    if len(others) == 1 and (not format or ":" in format):
        clock = _where(others[0], r"^\d{1,6}$", _compact_clock)
        others = [_where(clock, r"^0[.,]\d+$", _share_of_day)]
    for part in others:
        date = date + " " + part
    return date


def _all(text: pl.Series, pattern: str) -> bool:
    return bool(text.count()) and text.str.contains(pattern).all()


def _where(text: pl.Series, pattern: str, spell: Callable[[pl.Series], pl.Series]) -> pl.Series:
    chosen = text.str.contains(pattern).fill_null(False)
    if not chosen.any():
        return text
    return spell(text.set(~chosen, None)).cast(pl.String).zip_with(chosen, text)


def _compact_clock(digits: pl.Series) -> pl.Series:
    return digits.str.zfill(6).str.replace(r"(..)(..)(..)", "$1:$2:$3")


def _share_of_day(text: pl.Series) -> pl.Series:
    ticks = (text.str.replace(",", ".").cast(pl.Float64) * (DAY / MILLISECOND)).round()
    clock = (ticks.cast(pl.Int64).clip(0, DAY // MILLISECOND - 1) * MILLISECOND).cast(pl.Time)
    return clock.dt.to_string("%H:%M:%S%.3f")
