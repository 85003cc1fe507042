"""The rows that wait for their windows to close."""

import numpy as np
import polars as pl

from taktline.model.batch import State, no_rows
from taktline.model.keys import Ints
from taktline.model.schema import concat
from taktline.steps.windows.clocks import Arrival, nanoseconds
from taktline.steps.windows.queues import Queues
from taktline.steps.windows.runs import picks

STAMP, PLACE = range(2)

_MERGED_AT_ONCE = 8
_TOLERATED_WASTE = 1024


class Backlog:
    """Rows stay in one log, in the order they came; each key has a queue of stamps and places.

    A batch therefore costs time for its own rows and for those it releases, not for all that wait.
    """

    def __init__(self) -> None:
        self.log = no_rows()
        self.queues = Queues(2)
        self.size = 0
        self._chunks: list[int] = []

    def append(self, arrival: Arrival) -> None:
        """Add a batch's rows. Columns grow as in `schema.concat`."""
        frame, runs, start = arrival.frame, arrival.runs, self.log.height
        self.queues.cover(runs.keys)
        if frame.is_empty():
            return
        order = np.arange(frame.height) if arrival.order is None else arrival.order
        self.queues.append(runs.keys, runs.lengths, arrival.time, start + order)
        self.size += frame.height
        alike = frame.columns == self.log.columns and frame.dtypes == self.log.dtypes
        self.log = self.log.vstack(frame) if alike else concat([self.log, frame])
        self._chunks.append(frame.height)
        self._merge_small_chunks()

    def find(self, keys: Ints, starts: Ints, stops: Ints) -> slice | pl.Series:
        """What picks these stretches of rows from `log`, or from one of its columns."""
        return self._rows(self.queues.places(keys, starts, stops - starts))

    def release(self, keys: Ints, stops: Ints) -> None:
        """Forget each key's rows before its stop. What `find` gave before is void."""
        self.size -= int((stops - self.queues.first[keys]).sum())
        self.queues.first[keys] = stops
        if self.log.height > 2 * self.size + _TOLERATED_WASTE:
            places = self.queues.everything()
            self.log, self._chunks = self.log[self._rows(places)].rechunk(), [self.size]
            self.queues.pool[PLACE][places] = np.arange(self.size)

    def snapshot(self) -> State:
        """The waiting rows, key by key."""
        rows = self.log[self._rows(self.queues.everything())]
        return {"rows": rows, "numbers": self.queues.snapshot()}

    def restore(self, state: State) -> None:
        """Go on from a snapshot."""
        self.log = state["rows"]
        self.size, self._chunks = self.log.height, [self.log.height]
        self.queues.restore(state["numbers"], nanoseconds(self.log), np.arange(self.size))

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
