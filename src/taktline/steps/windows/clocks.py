"""How far each key of a stream has come, and its new rows sorted by key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from taktline.model.batch import Batch, State
from taktline.model.instants import NEVER, nanoseconds
from taktline.model.keys import Ints, Keys, group
from taktline.model.paths import key_columns
from taktline.steps.windows.runs import PerKey, Runs, bounds_of


def shifted(time: Ints, by: int) -> Ints:
    """Later times; `NEVER` stays."""
    return np.where(time == NEVER, NEVER, time + by) if by else time


@dataclass(frozen=True)
class Arrival:
    """A batch, seen key by key. `runs` lists every key with news, be it only of its clock.

    `order` gives the frame's rows in that order, unless they are so already.
    """

    frame: pl.DataFrame
    order: Ints | None
    runs: Runs
    time: Ints
    seen: Ints
    clock: Ints


class Clocks:
    """Numbers a stream's keys, and knows for each a time that no later row precedes."""

    def __init__(self, key: Sequence[str]) -> None:
        self.key = key
        self.keys = Keys(len(key))
        self.ended = False
        self._state = PerKey(clock=NEVER, seen=0)

    @property
    def clock(self) -> Ints:
        """The time of each key."""
        return self._state["clock"]

    def admit(self, batch: Batch) -> Arrival:
        """Take note of a batch. New keys are news, and so is the end to all keys."""
        frame, progress = batch.frame, batch.progress
        numbers = promised = np.zeros(0, np.int64)
        if frame.height:
            numbers = self.keys.number(key_columns(frame, self.key), frame.height)
        if progress is not None:
            promised = self.keys.number(progress.get_columns()[:-1], progress.height)
        counts = np.bincount(numbers, minlength=len(self.keys)) if self.key else [frame.height]
        news = np.asarray(counts) > 0
        news[promised] = True
        news[0 if batch.last and not self.ended else self._state.size :] = True
        self.ended = batch.last or (self.ended and frame.is_empty())

        [keys] = news.nonzero()
        self._state.cover(keys)
        runs = Runs(keys, bounds_of(np.asarray(counts)[keys]))
        order = group(numbers) if len(runs.present) > 1 else None
        time = nanoseconds(frame) if order is None else nanoseconds(frame)[order]
        self.clock[runs.present] = np.maximum(self.clock[runs.present], time[runs.tails])
        if progress is not None:
            np.maximum.at(self.clock, promised, nanoseconds(progress))
        seen = self._state["seen"][keys]
        self._state["seen"][keys] += runs.lengths
        return Arrival(frame, order, runs, time, seen, self.clock[keys])

    def snapshot(self) -> State:
        """The keys with their times."""
        return {"keys": self.keys.table, "clocks": self._state.snapshot(), "ended": self.ended}

    def restore(self, state: State) -> None:
        """Go on from a snapshot."""
        self.keys.table, self.ended = state["keys"], state["ended"]
        self._state.restore(state["clocks"])
