"""Checks and reads short JSON numbers, all eight characters of each at once in a 64-bit word.

Most readings are that short, and this takes a third of the time of a pattern and a cast.
"""

import numpy as np
import polars as pl

from taktline.formats.json.text import Places, Text

_EACH = 0x0101010101010101
_LAST = np.array([2**64 - 2 ** (64 - 8 * size) for size in range(9)], np.uint64)
"""By size: the bytes of a word that a number at its end takes up."""

_SCALES = np.array([10.0 ** (7 - place) for place in range(8)] + [1])
"""By the place of the point in the word; the last is for none."""


def short_numbers(text: Text, starts: Places, ends: Places, decimals: bool) -> pl.Series | None:
    """The values, if each is digits with at most a minus sign and, for `decimals`, a point."""
    if not len(starts) or starts.min() < 8:
        return None
    negative = text.codes.take(starts) == ord("-")
    starts = starts + negative
    sizes = ends - starts
    if sizes.min() < 1 or sizes.max() > 8:
        return None
    words = np.ndarray(len(text.data) - 7, "<u8", text.data, strides=1)[ends - 8]
    words ^= ord("0") * _EACH
    words &= (taken := _LAST.take(sizes))
    points = ((words + (0x80 - 10) * _EACH | words) >> 7) & _EACH  # a 1 in each that is no digit
    first = ~taken + 1
    if ((words & first * 0xFF == 0) & (sizes > 1) & (points != first << 8)).any():
        return None  # a leading zero
    if points.any():
        before, point = points - 1, points * (ord(".") ^ ord("0"))
        astray = points & (before | first | 1 << 56)
        if not decimals or astray.any() or (words & points * 0xFF != point).any():
            return None
        words ^= point
        words += (words & before * (points != 0)) * 255  # moves the digits before it up by one
    words = (words * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
    words = (words * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
    digits = (words * (10_000 << 32 | 1) >> 32).view(np.int64)
    # Both sides of the division are exact, so it rounds as a parser would.
    values = digits / _SCALES.take(np.bitwise_count(points - 1) >> 3) if decimals else digits
    if negative.any():
        values = np.where(negative & ((words | points) != 0), -values, values)  # -0 is an integer
    return pl.Series(values)
