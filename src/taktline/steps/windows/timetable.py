"""Runs a trigger, and keeps its spans until the stream being cut has passed them."""

import numpy as np
import polars as pl

from taktline.model.batch import State
from taktline.model.instants import NEVER
from taktline.model.keys import Ints, group
from taktline.model.paths import fetch
from taktline.model.step import Wanted
from taktline.model.trigger import Samples, Spans, Trigger
from taktline.steps.windows.clocks import Arrival, shifted
from taktline.steps.windows.lists import nulls
from taktline.steps.windows.queues import Queues
from taktline.steps.windows.runs import PerKey, picks

START, END = range(2)
_COLUMNS = Spans._fields[1:]

MAX_SPANS = 1_000_000
"""The spans of one key that are kept for a stream that lags."""


class Timetable:
    """Each key's queue holds its settled spans, then the unfinished one.

    `dead_time` is that of the trigger's signals, and `spread` is as in `Samples`.
    """

    def __init__(
        self, trigger: Trigger, wanted: Wanted, dead_time: int, spread: tuple[int, int]
    ) -> None:
        self.queues = Queues(len(_COLUMNS))
        self._trigger, self._wanted = trigger, wanted
        self._dead_time, self._spread = dead_time, spread
        self._state = PerKey(known_from=NEVER)

    @property
    def known_from(self) -> Ints:
        """For each key, the time before which spans were dropped that a row may still need."""
        return self._state["known_from"]

    def follow(self, arrival: Arrival) -> None:
        """Show the trigger what is new on its stream."""
        keys = arrival.runs.keys
        if not len(keys):
            return
        self.queues.cover(keys)
        self._state.cover(keys)
        samples = Samples(
            keys,
            arrival.runs.bounds,
            arrival.seen,
            shifted(arrival.clock, -self._dead_time),
            shifted(arrival.time, -self._dead_time),
            tuple(self._signal(arrival, name) for name in self._trigger.signals()),
            self._spread,
        )
        settled, spans = self._trigger.cut(samples)
        counts = 1 + np.bincount(keys.searchsorted(settled.key), minlength=len(keys))
        if len(settled.key):
            spans = Spans.join(settled, spans)
            spans = spans.only(group(spans.key))
        self.queues.stop[keys] = np.maximum(self.queues.stop[keys] - 1, 0)
        self.queues.append(keys, counts, *spans[1:])

    def spans(self, keys: Ints, numbers: Ints) -> Spans:
        """A copy of one span for each key."""
        return Spans(keys, *self.queues.at(keys, numbers))

    def forget(self, keys: Ints, needed: Ints, for_good: bool) -> None:
        """Drop the spans before the `needed` ones, which `for_good` says no row will miss."""
        first, stop = self.queues.first[keys], self.queues.stop[keys]
        kept = np.maximum(np.minimum(needed, stop - 1), np.maximum(first, stop - 1 - MAX_SPANS))
        self.queues.first[keys] = kept
        [missed] = (kept > (np.maximum(first, needed) if for_good else first)).nonzero()
        if len(missed):
            self.known_from[keys[missed]] = self.spans(keys[missed], kept[missed]).start

    def snapshot(self) -> State:
        """The spans that are kept."""
        spans = self.queues.pool[:, self.queues.everything()].copy()
        return {
            "spans": pl.DataFrame(dict(zip(_COLUMNS, spans, strict=True))),
            "numbers": self.queues.snapshot(),
            "keys": self._state.snapshot(),
        }

    def restore(self, state: State) -> None:
        """Go on from a snapshot."""
        self.queues.restore(state["numbers"], *(column.to_numpy() for column in state["spans"]))
        self._state.restore(state["keys"])

    def _signal(self, arrival: Arrival, name: str) -> pl.Series:
        route = self._wanted.locate(arrival.frame, name)
        if route is None:
            return nulls(name, pl.Null(), arrival.frame.height)
        values = fetch(arrival.frame, route).alias(name)
        return values if arrival.order is None else values[picks(arrival.order)]
