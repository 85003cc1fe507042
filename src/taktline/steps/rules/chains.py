"""Follows "the next row that differs enough from this one" without a loop over the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from taktline.model.keys import Ints


def first_outside(values: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> Ints:
    """For each row, the first later one whose value is beyond its limits, or else the length.

    The extremes of each 1, 2, 4, ... values let all rows skip ahead at once, by halving steps.
    """
    count = len(values)
    levels, least, most, width = [], values, values, 1
    while ((least[1:] >= low[: len(least) - 1]) & (most[1:] <= high[: len(most) - 1])).any():
        levels.append((width, least, most))
        if 2 * width >= count:
            break
        least = np.minimum(least[:-width], least[width:])
        most = np.maximum(most[:-width], most[width:])
        width *= 2
    reached = np.arange(1, count + 1)
    for width, least, most in reversed(levels):
        inside = least.take(reached, mode="clip") >= low
        inside &= most.take(reached, mode="clip") <= high
        inside &= reached < len(least)
        reached += inside * width
    return reached


def next_marked(marks: NDArray[np.bool_]) -> Ints:
    """For each row, the first later one that is marked, or else the length."""
    return np.asarray(np.append(np.flatnonzero(marks), len(marks))[marks.cumsum()])


def visited(following: Ints) -> NDArray[np.bool_]:
    """The rows on the way from the first to the end, where each row leads to a later one."""
    end = len(following)
    leap, way = np.append(following, end), np.zeros(1, np.int64)
    while way[-1] != end:  # each round doubles the way
        way, leap = np.concatenate([way, leap[way]]), leap[leap]
    flags = np.zeros(end + 1, np.bool_)
    flags[way] = True
    return flags[:end]
