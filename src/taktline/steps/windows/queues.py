"""A queue of integer records for each key, all worked on at once."""

import numpy as np
import polars as pl

from taktline.model.keys import Ints
from taktline.steps.windows.runs import Flags, PerKey, bounds_of, ranges


class Queues:
    """A key's records are numbered from its first one ever; `first[key]:stop[key]` are kept.

    Each queue lives in a stretch of a shared pool, `size` long from its `home`. At the end of it,
    it moves home again, or to a stretch of twice its length. So a record costs constant time on
    average, however many others wait.
    """

    def __init__(self, width: int) -> None:
        self.pool = np.empty((width, 0), np.int64)
        self._used = 0
        self._marks = PerKey(first=0, stop=0, home=0, size=0, origin=0)

    @property
    def first(self) -> Ints:
        """The number of each key's oldest record. Raise it to drop records."""
        return self._marks["first"]

    @property
    def stop(self) -> Ints:
        """The number of each key's next record. Lower it to take records back."""
        return self._marks["stop"]

    def cover(self, keys: Ints) -> None:
        """Give an empty queue to those of these keys, which ascend, that have none."""
        self._marks.cover(keys)

    def append(self, keys: Ints, lengths: Ints, *columns: Ints) -> None:
        """Add `lengths[i]` records to the queue of each `keys[i]`. The keys ascend."""
        marks, stop = self._marks, self.stop[keys]
        full = marks["origin"][keys] + stop + lengths > marks["home"][keys] + marks["size"][keys]
        if full.any():
            self._make_room(keys, lengths, full)
        places = self.places(keys, stop, lengths)
        for stored, column in zip(self.pool, columns, strict=True):
            stored[places] = column
        self.stop[keys] = stop + lengths

    def at(self, keys: Ints, numbers: Ints) -> Ints:
        """One record for each key, as columns."""
        places: Ints = self._marks["origin"][keys] + numbers
        return self.pool.take(places, axis=1)

    def places(self, keys: Ints, numbers: Ints, lengths: Ints) -> Ints | slice:
        """Where these stretches of records lie in the pool: a slice if they adjoin."""
        starts = self._marks["origin"][keys] + numbers
        ends = starts + lengths
        if len(keys) and (starts[1:] == ends[:-1]).all():
            return slice(starts[0], ends[-1])
        return ranges(starts, lengths)

    def everything(self) -> Ints | slice:
        """Where all records lie in the pool, key by key."""
        return self.places(np.arange(self._marks.size), self.first, self.stop - self.first)

    def search(self, column: int, keys: Ints, values: Ints, spare: int = 0) -> Ints:
        """The number of each key's first record that is at least its value, in a sorted column.

        The `spare` newest records are left out.
        """
        stored, origin = self.pool[column], self._marks["origin"][keys]
        low, high = origin + self.first[keys], origin + self.stop[keys] - spare
        if len(keys) and (keys == keys[0]).all():
            return np.asarray(stored[low[0] : high[0]].searchsorted(values) + low - origin)
        # Most values lie before or behind a whole queue, which two probes settle.
        [unsettled] = (low < high).nonzero()
        unsettled = unsettled[stored[low[unsettled]] < values[unsettled]]
        behind = stored[high[unsettled] - 1] < values[unsettled]
        low[unsettled[behind]] = high[unsettled[behind]]
        if len(unsettled := unsettled[~behind]):
            below, last, sought = low[unsettled], high[unsettled] - 1, values[unsettled]
            for power in reversed(range(int((last - below).max() - 1).bit_length())):
                probe = np.minimum(below + (1 << power), last)
                below = np.where(stored[probe] < sought, probe, below)
            low[unsettled] = below + 1
        return np.asarray(low - origin)

    def snapshot(self) -> pl.DataFrame:
        """The numbers of the records that are kept."""
        return pl.DataFrame({"first": self.first.copy(), "stop": self.stop.copy()})

    def restore(self, numbers: pl.DataFrame, *columns: Ints) -> None:
        """Go on from a snapshot and the records of `everything`."""
        keys, first = np.arange(numbers.height), numbers["first"].to_numpy()
        self.cover(keys)
        self.first[:] = self.stop[:] = first
        self._marks["origin"][:] = -first
        self.append(keys, numbers["stop"].to_numpy() - first, *columns)

    def _make_room(self, keys: Ints, more: Ints, full: Flags) -> None:
        marks, old = self._marks, self.pool
        needed = 2 * (self.stop[keys] - self.first[keys] + more) + 8
        moving, sizes = keys[full], needed[full]
        grow = sizes > marks["size"][moving]
        if self._used + sizes[grow].sum() <= old.shape[1]:
            self._allot(moving[grow], sizes[grow])
        else:
            # A new pool also frees the stretches that queues have left, or have shrunk out of.
            sizes = 2 * (self.stop - self.first) + 8
            sizes[keys] = needed
            sizes = np.maximum(sizes, np.minimum(marks["size"], 2 * sizes.sum() // len(sizes)))
            self.pool, self._used = np.empty((len(old), 2 * sizes.sum()), np.int64), 0
            self._allot(moving := np.arange(len(sizes)), sizes)
        first = self.first[moving]
        kept = self.stop[moving] - first
        source = self.places(moving, first, kept)
        marks["origin"][moving] = marks["home"][moving] - first
        target = self.places(moving, first, kept)
        for new_column, old_column in zip(self.pool, old, strict=True):
            new_column[target] = old_column[source]

    def _allot(self, keys: Ints, sizes: Ints) -> None:
        bounds = self._used + bounds_of(sizes)
        self._marks["home"][keys], self._marks["size"][keys] = bounds[:-1], sizes
        self._used = int(bounds[-1])
