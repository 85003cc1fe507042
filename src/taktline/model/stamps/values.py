"""Stamps as they were read, before a zone is applied, and the reading of numbers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taktline.model.keys import Ints
from taktline.model.time import DAY, HOUR, MILLISECOND, MINUTE, SECOND

FIRST_YEAR, LAST_YEAR = 1678, 2261
EARLIEST, LATEST = (
    int(np.datetime64(str(year), "ns").astype(np.int64)) for year in (FIRST_YEAR, LAST_YEAR + 1)
)

TICKS = {"ns": 1, "us": 1000, "ms": MILLISECOND, "s": SECOND, "min": MINUTE, "h": HOUR, "d": DAY}
_OTHER_EPOCHS = {"ole": (DAY, -25_569 * DAY), "filetime": (100, -134_774 * DAY)}

# The years 2000 to 2099 in each unit. No two overlap, and few counters fall within one.
_EVIDENT_TICKS = np.array([0, SECOND, 0, MILLISECOND, 0, 1000, 0, 1, 0])
_EVIDENT_EDGES = np.outer([1, 10**3, 10**6, 10**9], [946_684_800, 4_102_444_800]).ravel()


class Fault(IntEnum):
    """Why a stamp gives no time."""

    NONE = 0
    UNREADABLE = 1
    OUTSIDE = 2
    SKIPPED = 3
    NO_UNIT = 4
    NO_ORDER = 5


@dataclass
class Readings:
    """Nanoseconds since 1970 for each row; on a wall clock where `local`, void where `fault`."""

    times: Ints
    local: NDArray[np.bool_]
    fault: NDArray[np.uint8]

    @classmethod
    def failed(cls, rows: int, fault: Fault) -> Self:
        return cls(np.zeros(rows, np.int64), np.zeros(rows, bool), np.full(rows, fault, np.uint8))

    def put(self, rows: Ints | slice, part: "Readings") -> None:
        self.times[rows], self.local[rows], self.fault[rows] = part.times, part.local, part.fault


def read_numbers(values: pl.Series, unit: str | None, start: int = 0) -> Readings:
    """Numbers, or their text, as counts of `unit` since `start` or the unit's own epoch.

    Without a unit, each is read in the one that its magnitude makes evident. Decimal text is exact
    to the nanosecond, and a float is taken as the shortest decimal that spells it.
    """
    whole, fraction, fault = _split(values)
    tick: int | Ints
    if unit is None:
        tick = _EVIDENT_TICKS[_EVIDENT_EDGES.searchsorted(whole, "right")]
        fault[(tick == 0) & (fault == 0)] = Fault.NO_UNIT
    else:
        tick, start = _OTHER_EPOCHS.get(unit) or (TICKS[unit], start)
    # Sums wrap, which is harmless if the result is in range; a float says whether it is.
    times = whole * tick + ((start + 2**63) % 2**64 - 2**63)
    if fraction is not None:
        times += np.rint(fraction * tick).astype(np.int64)
    if unit == "ole":  # a float of days blurs the microseconds: noon must not become 11:59:59.99
        times = (times + MILLISECOND // 2) // MILLISECOND * MILLISECOND
        fault[whole < 0] = Fault.UNREADABLE
    wrapped = np.abs(whole * (tick * 1.0) + float(start)) > 9.22e18
    fault[(wrapped | (times < EARLIEST) | (times >= LATEST)) & (fault == 0)] = Fault.OUTSIDE
    return Readings(times, np.full(len(times), unit == "ole"), fault)


def _split(values: pl.Series) -> tuple[Ints, NDArray[np.float64] | None, NDArray[np.uint8]]:
    """Whole parts, fractions if there are any, and faults."""
    fault = np.zeros(len(values), np.uint8)
    if values.dtype.is_integer() or values.dtype == pl.String:
        whole = values.cast(pl.Int64, strict=False)
        if not whole.has_nulls():
            return whole.to_numpy(), None, fault
    text = values.cast(pl.String)
    exact = text.cast(pl.Decimal(38, 18), strict=False)
    if exact.null_count() > text.null_count():
        text = text.str.strip_chars().str.replace(",", ".", literal=True)
        exact = text.cast(pl.Decimal(38, 18), strict=False)
    scaled, one = exact.to_physical(), pl.Series([10**18], dtype=pl.Int128)
    units = scaled // one
    whole, fraction = units.cast(pl.Int64, strict=False), (scaled - units * one).cast(pl.Int64)
    if whole.has_nulls():
        number = text.cast(pl.Float64, strict=False).is_finite().fill_null(False).to_numpy()
        failed = whole.is_null().to_numpy()
        fault[failed] = np.where(number[failed], Fault.OUTSIDE, Fault.UNREADABLE)
        whole, fraction = whole.fill_null(0), fraction.fill_null(0)
    return whole.to_numpy(), fraction.to_numpy() / 1e18, fault
