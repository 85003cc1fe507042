"""Time order within each key: the contract, and its cheapest form, which only checks."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from taktline.engine.rejects import Origin, untraced
from taktline.model.batch import TIME, Batch, State
from taktline.model.instants import NEVER, instants, nanoseconds
from taktline.model.keys import Ints, Keys, group
from taktline.model.paths import key_columns


class Unsorted(Exception):
    """A finished input turned out not to be in time order."""


@dataclass(frozen=True)
class Ordered:
    """Rows in order, and those that found no place. Both kinds of those have a `REASON`."""

    batch: Batch = field(default_factory=Batch)
    late: pl.DataFrame | None = None
    rejected: pl.DataFrame | None = None


def lengthened(values: Ints, length: int, fill: int) -> Ints:
    """An array with one value per key, after keys were added."""
    missing = length - len(values)
    return np.concatenate([values, np.full(missing, fill, np.int64)]) if missing else values


def greatest_before(times: Ints, keys: Ints, greatest: Ints) -> Ints:
    """For each row, the greatest time of its key before it, beginning from `greatest`."""
    if len(greatest) == 1:
        return np.maximum.accumulate(np.concatenate([greatest, times[:-1]]))[: len(times)]
    rows = group(keys)
    owners, running = keys[rows], times[rows]
    same = owners[1:] == owners[:-1]
    if (same & (running[1:] < running[:-1])).any():
        # Ranks are small enough to be lifted by key, so that one pass never crosses two keys.
        values, ranks = np.unique(running, return_inverse=True)
        lift = owners * len(values)
        running = values[np.maximum.accumulate(ranks + lift) - lift]
    earlier = greatest[owners]
    earlier[1:] = np.maximum(earlier[1:], np.where(same, running[:-1], NEVER))
    result = np.empty_like(earlier)
    result[rows] = earlier
    return result


class Order:
    """Passes on rows that are in order already, and raises Unsorted at the first that is not."""

    def __init__(self, key: tuple[str, ...]) -> None:
        self._key = key
        self._keys = Keys(len(key))
        self._greatest = np.full(len(self._keys), NEVER, np.int64)

    @property
    def held(self) -> int:
        """The rows that wait for their turn."""
        return 0

    def take(self, batch: Batch, origin: Origin | None) -> Ordered:
        """Take rows as they arrive, and give those whose turn has come."""
        keys, times = self._number(batch.frame), nanoseconds(batch.frame)
        if (times < greatest_before(times, keys, self._greatest)).any():
            raise Unsorted
        before = self._greatest.copy()
        self._greatest[keys] = times
        progress = self._progress(before, self._greatest)
        return Ordered(Batch(untraced(batch.frame), progress, batch.last))

    def snapshot(self) -> State:
        """Two numbers or so for each key, and the held rows."""
        return {
            "keys": self._keys.table,
            "times": pl.DataFrame({"greatest": self._greatest.copy()}),
        }

    def restore(self, state: State) -> None:
        """Go on from a snapshot."""
        self._keys.table = state["keys"]
        self._greatest = state["times"]["greatest"].to_numpy().copy()

    def _number(self, frame: pl.DataFrame) -> Ints:
        keys = self._keys.number(key_columns(frame, self._key), frame.height)
        self._greatest = lengthened(self._greatest, len(self._keys), NEVER)
        return keys

    def _progress(self, before: Ints, after: Ints) -> pl.DataFrame | None:
        moved = np.flatnonzero(after > before)
        if not len(moved):
            return None
        return pl.DataFrame([*self._keys.columns(moved), instants(TIME, after[moved])])
