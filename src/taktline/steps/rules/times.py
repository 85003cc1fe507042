"""Stamps in any field, each read by itself so that no other row has a say."""

from copy import deepcopy

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taktline.model.keys import Ints
from taktline.model.stamps import StampReader, TimeOptions
from taktline.model.stamps.values import FIRST_YEAR, LAST_YEAR, Fault
from taktline.model.stamps.zones import WallClock
from taktline.model.time import INSTANT
from taktline.steps.rules.casts import only

_TWICE = max(Fault) + 1
_WHY = {
    Fault.OUTSIDE: f"is outside the years {FIRST_YEAR} to {LAST_YEAR}",
    Fault.SKIPPED: 'was skipped by the clocks. If they know no summer time, give "zone" an offset',
    Fault.NO_UNIT: 'is a number of no evident unit. Set "unit"',
    Fault.NO_ORDER: 'does not tell which number is the day. Set "format"',
    _TWICE: "came twice, as the clocks went back, and has no offset to tell which is meant",
}
_UNREADABLE = 'cannot be read as a time. If it is one, set "format"'


class Times(StampReader):
    """Reads what the stream option `time` reads, but guesses nothing."""

    def __init__(self, options: TimeOptions) -> None:
        super().__init__(options, ())

    def of(self, stamps: pl.Series) -> pl.Series:
        """The times, with null for a stamp that gives none."""
        times, fault = self._placed(stamps)
        values = pl.Series(times).cast(INSTANT)
        return only(values, pl.Series(fault == 0)) if fault.any() else values

    def why_not(self, stamps: pl.Series) -> pl.Series:
        """What is wrong with stamps that give no time."""
        causes = pl.Series([_WHY.get(fault, _UNREADABLE) for fault in range(_TWICE + 1)])
        return causes.gather(self._placed(stamps)[1])

    def _placed(self, stamps: pl.Series) -> tuple[Ints, NDArray[np.uint8]]:
        if stamps.null_count() == len(stamps):
            return np.zeros(len(stamps), np.int64), np.ones(len(stamps), np.uint8)
        early = self.parse(stamps, self._orders)
        if zone := self._options.zone:
            late = deepcopy(early)
            if WallClock(zone).place(early, _each_alone, 1):
                WallClock(zone).place(late, _each_alone, -1)
                early.fault[early.times != late.times] = _TWICE
        return early.times, early.fault


def _each_alone(rows: Ints) -> list[str]:
    return list(map(str, rows))
