"""The statistics of a window's samples.

Each is worked out from its own window alone, in an order that depends only on the window's length.
So its bits are the same whichever windows and signals it shares a batch with.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl

from taktline.model.errors import PipelineError, nearest
from taktline.model.schema import EXACT_IN_FLOAT
from taktline.steps.windows.lists import kind_of, listed, not_null, scattered, unlisted
from taktline.steps.windows.runs import Floats, picks, ranges

_PERCENTILE = re.compile(r"p(100|[0-9]{1,2}(?:\.[0-9]+)?)")
_BLOCK_BYTES = 2**19
"""Signals are worked on together up to this size, which the processor's cache holds."""


class _Summary:
    """The values in some lists, without nulls and NaN. Results cover the lists that have any."""

    def __init__(self, lists: pl.Series) -> None:
        values, bounds = unlisted(lists)
        if values.dtype.is_float():
            present = ~np.isnan(values.to_numpy())
        else:
            present = not_null(values) if values.has_nulls() else np.ones(1, bool)
        if not present.all():
            [kept] = present.nonzero()
            values, bounds = values[picks(kept)], kept.searchsorted(bounds)
        self.values, self.counts = values, bounds[1:] - bounds[:-1]
        self.filled = self.counts > 0
        self.starts, self.lengths = bounds[:-1][self.filled], self.counts[self.filled]
        self.whole = values.dtype.is_integer() or values.dtype == pl.Boolean

    def give(self, statistic: str) -> pl.Series:
        """One statistic of each list; null where it has no value."""
        if statistic == "count":
            return pl.Series(self.counts)
        with np.errstate(all="ignore"):
            work = _STATISTICS.get(statistic)
            result = work(self) if work else self.percentile(float(statistic[1:]))
        if isinstance(result, np.ndarray):
            result = pl.Series(result + 0.0, nan_to_null=True)  # adding zero drops the sign of -0.0
        return scattered(result, self.filled)

    @cached_property
    def floats(self) -> Floats:
        return self.values.cast(pl.Float64).to_numpy()

    @cached_property
    def total(self) -> Floats:
        return np.add.reduceat(self.floats, self.starts)

    @cached_property
    def low(self) -> Floats:
        return np.fmin.reduceat(self.floats, self.starts)

    @cached_property
    def high(self) -> Floats:
        return np.fmax.reduceat(self.floats, self.starts)

    @cached_property
    def peak(self) -> Floats:
        return np.maximum(np.abs(self.low), np.abs(self.high))

    @cached_property
    def rms(self) -> Floats:
        squares: Floats = np.add.reduceat(np.square(self.floats), self.starts)
        return np.sqrt(squares / self.lengths)

    @cached_property
    def ascending(self) -> Floats:
        """The values, sorted within each list. Lists of like length are the rows of one grid."""
        result, sizes = np.empty_like(self.floats), np.frexp(self.lengths)[1]
        for size in np.bincount(sizes).nonzero()[0]:
            starts, lengths = self.starts[sizes == size], self.lengths[sizes == size]
            places, taken = ranges(starts, lengths), np.arange(lengths.max()) < lengths[:, None]
            grid = np.full(taken.shape, np.inf)
            grid[taken] = self.floats[places]
            grid.sort(axis=1)
            result[places] = grid[taken]
        return result

    def rounds(self, factor: int = 1) -> bool:
        """Whether these are integers that a float may not hold exactly, times the factor."""
        return self.whole and self.peak.max(initial=0) * factor >= EXACT_IN_FLOAT

    def extreme(self, highest: bool) -> pl.Series | Floats:
        if self.values.dtype == pl.Float64:
            return self.high if highest else self.low
        if self.values.dtype.is_float() or (self.whole and not self.rounds()):
            return pl.Series(self.high if highest else self.low).cast(self.values.dtype)
        lists = listed(self.values, np.append(self.starts, len(self.values))).list
        return lists.max() if highest else lists.min()

    def range(self) -> pl.Series | Floats:
        if not self.rounds(2):
            return self._typed(self.high - self.low)
        low, high = (pl.Series(self.extreme(highest)).cast(pl.Int128) for highest in (False, True))
        return high - low

    def sum(self) -> pl.Series | Floats:
        if not self.rounds(int(self.lengths.max(initial=0))):
            return self._typed(self.total)
        wide = self.values.cast(pl.Int128)
        totals, first = wide.cum_sum(), picks(self.starts)
        return totals[picks(self.starts + self.lengths - 1)] - totals[first] + wide[first]

    def std(self) -> Floats:
        """Two passes over the distances from the first value, so that an offset costs no digits."""
        if self.rounds():
            wide = self.values.cast(pl.Int128)
            exact = wide - wide[picks(self.starts.repeat(self.lengths))]
            away = exact.cast(pl.Float64).to_numpy(writable=True)
        else:
            away = self.floats - self.floats[self.starts].repeat(self.lengths)
        away -= (np.add.reduceat(away, self.starts) / self.lengths).repeat(self.lengths)
        away *= away
        return np.sqrt(np.add.reduceat(away, self.starts) / (self.lengths - 1))

    def percentile(self, percent: float) -> Floats:
        rank = (self.lengths - 1) * percent / 100
        below = self.ascending[self.starts + np.floor(rank).astype(np.int64)]
        above = self.ascending[self.starts + np.ceil(rank).astype(np.int64)]
        return np.where(below == above, below, below + (above - below) * (rank - np.floor(rank)))

    def _typed(self, exact: Floats) -> pl.Series | Floats:
        return pl.Series(exact.astype(np.int64)) if self.whole else exact


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.where(below == 0, np.nan, above / below)


_STATISTICS: dict[str, Callable[[_Summary], pl.Series | Floats]] = {
    "mean": lambda of: of.total / of.lengths,
    "min": lambda of: of.extreme(highest=False),
    "max": lambda of: of.extreme(highest=True),
    "sum": _Summary.sum,
    "first": lambda of: of.values[picks(of.starts)],
    "last": lambda of: of.values[picks(of.starts + of.lengths - 1)],
    "range": _Summary.range,
    "median": lambda of: of.percentile(50),
    "std": _Summary.std,
    "rms": lambda of: of.rms,
    "crest": lambda of: _ratio(of.peak, of.rms),
    "variation": lambda of: _ratio(pl.Series(of.range()).cast(pl.Float64).to_numpy(), of.high),
}
_OF_ANYTHING = ("count", "first", "last")
_OF_TIMES = (*_OF_ANYTHING, "min", "max")


def known(statistic: str) -> str:
    """The name of a statistic. Raises ValueError, with the nearest name, for any other text."""
    if statistic == "count" or statistic in _STATISTICS or _PERCENTILE.fullmatch(statistic):
        return statistic
    meant = "mean" if statistic in ("avg", "average") else statistic
    hint = nearest(meant, [*_STATISTICS, "count", "p95"])
    raise ValueError(f'there is no statistic "{statistic}". {hint}')


def summarise(asked: Sequence[tuple[pl.Series, tuple[str, ...]]]) -> list[list[pl.Series]]:
    """The statistics asked of each of some list columns of one length, in the order asked."""
    alike: dict[tuple[pl.DataType, tuple[str, ...]], list[int]] = {}
    for index, (lists, statistics) in enumerate(asked):
        alike.setdefault((lists.dtype, statistics), []).append(index)
    results: list[list[pl.Series]] = [[] for _ in asked]
    for (_, statistics), indexes in alike.items():
        sample = asked[indexes[0]][0]
        _check_type(sample, statistics)
        height, together = len(sample), 1 + _BLOCK_BYTES // int(1 + sample.estimated_size())
        for start in range(0, len(indexes), together):
            block = indexes[start : start + together]
            lists = sample.clear()
            for index in block:
                lists.append(asked[index][0])
            for column in _work_out(lists, statistics):
                for place, index in enumerate(block):
                    results[index].append(_narrowed(column.slice(place * height, height)))
    return results


def _work_out(lists: pl.Series, statistics: tuple[str, ...]) -> Iterator[pl.Series]:
    if lists.dtype != pl.List(pl.Null):
        return map(_Summary(lists).give, statistics)
    # The type of a field is still open while it has had no value.
    counts, nulls = pl.Series(np.zeros(len(lists), np.int64)), pl.Series().clear(len(lists))
    return (counts if statistic == "count" else nulls for statistic in statistics)


def _narrowed(result: pl.Series) -> pl.Series:
    if result.dtype != pl.Int128:
        return result
    narrow = result.cast(pl.Int64, strict=False)
    return narrow if narrow.null_count() == result.null_count() else result


def _check_type(lists: pl.Series, statistics: tuple[str, ...]) -> None:
    dtype = cast(pl.DataType, cast(pl.List, lists.dtype).inner)
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        return
    possible = _OF_TIMES if dtype.is_temporal() else _OF_ANYTHING
    for statistic in statistics:
        if statistic not in possible:
            raise PipelineError(
                f'"{lists.name}" holds {kind_of(dtype)}, but "{statistic}" needs numbers. Ask for '
                f'{", ".join(possible)} only, or make a number of it with "compute" first.'
            )
