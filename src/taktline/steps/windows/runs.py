"""Array work on rows that lie key by key, in place of a loop over the keys."""

from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from taktline.model.keys import Ints

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Value = TypeVar("Value", bound=np.generic)


def bounds_of(lengths: Ints) -> Ints:
    """Where each of some adjoining stretches begins, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=bounds[1:])
    return bounds


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`lengths[i]` numbers counting up from each `starts[i]`, end to end."""
    if len(starts) == 1:
        return np.arange(starts[0], starts[0] + lengths[0])
    bounds = bounds_of(lengths)
    numbers = (starts - bounds[:-1]).repeat(lengths)
    numbers += np.arange(bounds[-1])
    return numbers


def running_max(values: Ints, groups: Ints) -> Ints:
    """The greatest value so far within each group. Groups ascend; values are not negative."""
    lift = groups * (values.max(initial=0) + 1)
    return np.asarray(np.maximum.accumulate(values + lift) - lift)


def picks(rows: Ints) -> pl.Series:
    """Row numbers in the form that Polars gathers by without a detour through a query."""
    return pl.Series(rows.astype(np.uint32))


class Runs:
    """The rows of `keys[i]` are `bounds[i]:bounds[i + 1]`; `i` is called their slot."""

    def __init__(self, keys: Ints, bounds: Ints) -> None:
        self.keys, self.bounds = keys, bounds
        self.lengths = bounds[1:] - bounds[:-1]
        [filled] = self.lengths.nonzero()
        self.present = keys[filled]
        """The keys that have rows. `heads` and `tails` are their first and last ones."""
        self.heads = bounds[filled]
        self.tails = bounds[filled + 1] - 1

    @classmethod
    def of_slots(cls, keys: Ints, slots: Ints) -> Self:
        """The runs of rows with these slots, which ascend."""
        return cls(keys, bounds_of(np.bincount(slots, minlength=len(keys))))

    def slots(self, rows: Ints) -> Ints:
        """The slot of each of these rows."""
        return self.bounds[1:].searchsorted(rows, "right")

    def only(self, rows: Ints) -> Self:
        """The runs that are left of these rows, which ascend."""
        return type(self)(self.keys, rows.searchsorted(self.bounds))

    def previous(self, values: NDArray[Value], carried: NDArray[Value]) -> NDArray[Value]:
        """Each row's predecessor in its key. `carried` gives and takes each key's latest value."""
        before = np.empty_like(values)
        before[1:] = values[:-1]
        before[self.heads] = carried[self.present]
        carried[self.present] = values[self.tails]
        return before


class PerKey:
    """Named arrays with an entry for each key, which starts at the value given here."""

    def __init__(self, **initial: ArrayLike) -> None:
        self._initial = {name: np.array([value]) for name, value in initial.items()}
        self._arrays = {name: value[:0] for name, value in self._initial.items()}
        self.size = 0

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def cover(self, keys: Ints) -> None:
        """Make room for these keys, which ascend."""
        if len(keys) and (more := int(keys[-1]) + 1 - self.size) > 0:
            self.size += more
            for name, value in self._initial.items():
                self._arrays[name] = np.concatenate([self[name], value.repeat(more, axis=0)])

    def snapshot(self) -> pl.DataFrame:
        """A copy, with one row per key."""
        return pl.DataFrame([pl.Series(name, array.copy()) for name, array in self._arrays.items()])

    def restore(self, table: pl.DataFrame) -> None:
        """Go on from a snapshot."""
        if table.height:
            self._arrays = {name: table[name].to_numpy().copy() for name in self._initial}
            self.size = table.height
