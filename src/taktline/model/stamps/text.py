"""Reads stamps written as text, in any mix of spellings, at the same speed.

Stamps with one outline have each part at the same bytes. So one pattern match tells where the
digits are, and the rest is arithmetic on a matrix of bytes. Polars' own parser is slower, and
turns the year 9999 into 1815 without a word.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taktline.model.keys import Ints
from taktline.model.stamps import spellings
from taktline.model.stamps.values import FIRST_YEAR, LAST_YEAR, Fault, Readings
from taktline.model.time import DAY, HOUR, MINUTE, SECOND

Bytes = NDArray[np.uint8]

LONGEST = 100
_CHUNK = 2**14  # rows whose bytes stay in the processor's cache
_FEW = 200  # rows for which a list is quicker than a query

_MONTH_STARTS = (
    np.arange(str(FIRST_YEAR), f"{LAST_YEAR + 1}-02", dtype="datetime64[M]")
    .astype("datetime64[D]")
    .astype(np.int64)
)


class _Layout:
    """Where an outline has its parts. Each is read as one or more pairs of digits."""

    def __init__(self, parts: re.Match[str]) -> None:
        found = {name: text for name, text in parts.groupdict().items() if text}

        def places(name: str, width: int) -> list[int]:
            """The offsets of a part's digits; -1 stands for a zero."""
            start = len(parts.string[: parts.start(name)].encode()) if name in found else 0
            digits = list(range(start, start + len(found.get(name, ""))))[:width]
            zeros = [-1] * (width - len(digits))
            return digits + zeros if name == "fraction" else zeros + digits

        self.ordinal = "ordinal" in found
        self.short_year = len(found["year"]) == 2
        self.month = spellings.MONTHS.get(found.get("name", "").lower(), int(self.ordinal))
        self.half = found.get("half", "").lower()
        self.local = "offset" not in found
        self.east = spellings.ZONES.get(found.get("offset", "").lower(), 0) * HOUR
        clock = ("offset_hour", "offset_minute", "hour", "minute", "second")
        digits = [
            *places("year", 4),
            *places("month", 2),
            *places("ordinal" if self.ordinal else "day", 4),
            *(place for name in clock for place in places(name, 2)),
            *(-1, *places("fraction", 9)),
        ]
        self.tens, self.ones = np.array(digits[0::2]), np.array(digits[1::2])
        east = -1 if found.get("sign") == "+" else 1
        self.weights = np.array(
            [east * HOUR, east * MINUTE, HOUR, MINUTE, SECOND, 10**8, 10**6, 10**4, 100, 1]
        )
        limits = [99, 99, 12, 3, 99, 23, 59, 12 if self.half else 24, 59, 60]
        self.limits = np.array(limits, np.uint8)[:, None]

    def read(self, digits: Bytes) -> Readings:
        """Stamps of this outline, one in each row, with a zero for all that is not a digit."""
        columns = np.zeros((digits.shape[1] + 1, len(digits)), np.uint8)
        columns[:-1] = digits.T
        pairs = columns[self.tens] * 10 + columns[self.ones]
        century, year, month, hundreds, day = pairs[:5].astype(np.int32)
        wrong = (pairs[:10] > self.limits).any(axis=0)
        if self.half:
            pairs[7] = pairs[7] % 12 + (12 if self.half == "p" else 0)
        if (midnight := pairs[7] == 24).any():
            wrong |= midnight & pairs[8:].any(axis=0)
        year += np.where(year < 69, 2000, 1900) if self.short_year else century * 100
        month += self.month
        day += hundreds * 100
        index = year * 12 + month - (FIRST_YEAR * 12 + 1)
        days = _MONTH_STARTS.take(index, mode="clip") + (day - 1)
        following = _MONTH_STARTS.take(index + (12 if self.ordinal else 1), mode="clip")
        fault = (days >= following) * np.uint8(Fault.UNREADABLE)
        fault[(year < FIRST_YEAR) | (year > LAST_YEAR)] = Fault.OUTSIDE
        fault[wrong | (month * day == 0)] = Fault.UNREADABLE
        times = days * DAY - self.east + np.einsum("k,kn->n", self.weights, pairs[5:])
        return Readings(times, np.full(len(times), self.local), fault)


def read_text(text: pl.Series, strftime: str | None, orders: Mapping[str, str]) -> Readings:
    """Stamps in the format `strftime`, or else in any spelling that is plain given `orders`."""
    readings = Readings.failed(len(text), Fault.UNREADABLE)
    settled = tuple(orders.items())
    for start in range(0, len(text), _CHUNK):
        for rows, outline, digits in _by_outline(text.slice(start, _CHUNK)):
            where = slice(start, start + _CHUNK) if rows is None else rows + start
            layout = _layout(outline, strftime, settled)
            if isinstance(layout, Fault):
                readings.fault[where] = layout
            else:
                readings.put(where, layout.read(digits))
    return readings


@lru_cache(4096)
def _layout(
    outline: bytes, strftime: str | None, orders: tuple[tuple[str, str], ...]
) -> _Layout | Fault:
    text = outline.decode()
    if any(letter.isdigit() and letter != "0" for letter in text):  # digits of another script
        return Fault.UNREADABLE
    if strftime:
        parts = spellings.match(spellings.pattern_of(strftime), text)
    elif not (parts := spellings.spelling_of(text, dict(orders))) and spellings.mark_of(text):
        return Fault.NO_ORDER
    return _Layout(parts) if parts else Fault.UNREADABLE


def _by_outline(text: pl.Series) -> Iterator[tuple[Ints | None, bytes, Bytes]]:
    """Each outline with its rows (None for all) and their digits."""
    for rows, letters in _by_length(text):
        digits = letters - ord("0")
        digits *= digits < 10
        outlines = letters - digits
        changes = outlines[1:] != outlines[:-1]
        if not changes.any():
            yield rows, outlines[0].tobytes(), digits
            continue
        starts = np.flatnonzero(np.r_[True, changes.any(axis=1)])
        firsts = outlines[starts].view(f"V{letters.shape[1]}").ravel()
        distinct, kinds = np.unique(firsts, return_inverse=True)
        kinds = kinds.repeat(np.diff(starts, append=len(letters)))
        groups = np.split(kinds.argsort(kind="stable"), np.bincount(kinds).cumsum()[:-1])
        for outline, group in zip(distinct, groups, strict=True):
            yield group if rows is None else rows[group], outline.tobytes(), digits[group]


def _by_length(text: pl.Series) -> Iterator[tuple[Ints | None, Bytes]]:
    """The stamps of each length as a matrix of bytes. Empty and overlong ones are left out."""
    if len(text) <= _FEW:
        stamps = [stamp or b"" for stamp in text.cast(pl.Binary).to_list()]
        joined, lengths = b"".join(stamps), np.array(list(map(len, stamps)))
    else:
        joined, lengths = None, text.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    if 0 < lengths[0] <= LONGEST and (lengths == lengths[0]).all():
        if joined is None:
            matrix = pl.Array(pl.UInt8, int(lengths[0]))
            yield None, text.cast(pl.Binary).bin.reinterpret(dtype=matrix).to_numpy()
        else:
            yield None, np.frombuffer(joined, np.uint8).reshape(len(text), -1)
        return
    letters = np.frombuffer(joined or text.str.join("").cast(pl.Binary).item(), np.uint8)
    starts = lengths.cumsum() - lengths
    for length in np.flatnonzero(np.bincount(lengths[(lengths > 0) & (lengths <= LONGEST)])):
        rows = np.flatnonzero(lengths == length)
        yield rows, np.lib.stride_tricks.sliding_window_view(letters, int(length))[starts[rows]]
