"""The rows that wait for their windows to close."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from taktline.model.batch import TIME, State, no_rows
from taktline.model.instants import nanoseconds
from taktline.model.keys import Ints
from taktline.model.schema import concat
from taktline.steps.windows.clocks import Arrival
from taktline.steps.windows.lists import scattered
from taktline.steps.windows.queues import Queues
from taktline.steps.windows.runs import PerKey, picks

STAMP, PLACE = range(2)

_MERGED_AT_ONCE = 8
_TOLERATED_WASTE = 1024


class Backlog:
    """Rows stay in one log, in the order they came; each key has a queue of stamps and places.

    A batch therefore costs time for its own rows and for those it releases, not for all that wait.
    The columns named in `key` are kept once per key, not in the log.
    """

    def __init__(self, key: Sequence[str]) -> None:
        self.log = self._labels = no_rows()
        self._key, self._state = key, PerKey(label=-1)
        self.queues = Queues(2)
        self.size = 0
        self._chunks: list[int] = []

    def append(self, arrival: Arrival) -> None:
        """Add a batch's rows. Columns grow as in `schema.concat`."""
        frame, runs, start = arrival.frame, arrival.runs, self.log.height
        self.queues.cover(runs.keys)
        self._state.cover(runs.keys)
        if frame.is_empty():
            return
        order = np.arange(frame.height) if arrival.order is None else arrival.order
        if key := [name for name in self._key if name in frame]:
            self._note_labels(frame[[TIME, *key]], runs.present, order[runs.heads])
            frame = frame[[name for name in frame.columns if name not in key]]
        self.queues.append(runs.keys, runs.lengths, arrival.time, start + order)
        self.size += frame.height
        alike = frame.columns == self.log.columns and frame.dtypes == self.log.dtypes
        self.log = self.log.vstack(frame) if alike else concat([self.log, frame])
        self._chunks.append(frame.height)
        self._merge_small_chunks()

    def find(self, keys: Ints, starts: Ints, stops: Ints) -> tuple[Ints, slice | pl.Series]:
        """The stamps of these stretches of rows, and what picks them from `log` or its columns.

        Both are valid only until the backlog changes.
        """
        places = self.queues.places(keys, starts, stops - starts)
        return self.queues.pool[STAMP][places], self._rows(places)

    def labels(self, keys: Ints) -> list[pl.Series]:
        """The key columns, in the types they came in. A key that came without them is null."""
        rows = self._state["label"][keys]
        known = picks(rows[rows >= 0])
        return [scattered(c[known], rows >= 0) for c in self._labels if c.name != TIME]

    def release(self, keys: Ints, stops: Ints) -> None:
        """Forget each key's rows before its stop."""
        self.size -= int((stops - self.queues.first[keys]).sum())
        self.queues.first[keys] = stops
        if self.log.height > 2 * self.size + _TOLERATED_WASTE:
            places = self.queues.everything()
            self.log, self._chunks = self.log[self._rows(places)].rechunk(), [self.size]
            self.queues.pool[PLACE][places] = np.arange(self.size)

    def snapshot(self) -> State:
        """The waiting rows, key by key."""
        rows = self.log[self._rows(self.queues.everything())]
        labels = {"labels": self._labels, "keys": self._state.snapshot()}
        return {"rows": rows, "numbers": self.queues.snapshot(), **labels}

    def restore(self, state: State) -> None:
        """Go on from a snapshot."""
        self.log, self._labels = state["rows"], state["labels"]
        self._state.restore(state["keys"])
        self.size, self._chunks = self.log.height, [self.log.height]
        self.queues.restore(state["numbers"], nanoseconds(self.log), np.arange(self.size))

    def _note_labels(self, columns: pl.DataFrame, keys: Ints, rows: Ints) -> None:
        if len(new := (self._state["label"][keys] < 0).nonzero()[0]):
            self._state["label"][keys[new]] = self._labels.height + np.arange(len(new))
            self._labels = concat([self._labels, columns[picks(rows[new])]]).rechunk()

    def _rows(self, places: Ints | slice) -> slice | pl.Series:
        rows = self.queues.pool[PLACE][places]
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows) and (rows[1:] > rows[:-1]).all():
            return slice(int(rows[0]), int(rows[-1]) + 1)
        return picks(rows)

    def _merge_small_chunks(self) -> None:
        """Keep the number of chunks, and the times that a row is copied, logarithmic."""
        newest = self._chunks[-_MERGED_AT_ONCE:]
        while len(newest) == _MERGED_AT_ONCE and newest[0] <= sum(newest[1:]) // 2:
            older = self.log.height - sum(newest)
            self.log = self.log.slice(0, older).vstack(self.log.slice(older).rechunk())
            self._chunks[-_MERGED_AT_ONCE:] = [sum(newest)]
            newest = self._chunks[-_MERGED_AT_ONCE:]
