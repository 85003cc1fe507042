"""Holds a stream's rows until a trigger's spans have closed around them.

Each key of the stream follows one key of the trigger, its parent, and has a cursor into that
parent's spans. A span is due when the key's clock has passed its end in every lane. The rows
before the span at the cursor are then of no more use, and no later window starts before it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np
import polars as pl

from taktline.model.batch import REASON, TIME, Batch, Shape, State, no_rows
from taktline.model.errors import PipelineError
from taktline.model.instants import NEVER, instants
from taktline.model.keys import Ints
from taktline.model.schema import concat
from taktline.model.step import Outcome, Wanted
from taktline.model.trigger import Ending, Spans, Trigger
from taktline.steps.windows.backlog import STAMP, Backlog
from taktline.steps.windows.clocks import Clocks, shifted
from taktline.steps.windows.lanes import Lanes, Windows, dead_time_of, dead_times
from taktline.steps.windows.runs import PerKey, Runs, picks, ranges, running_max
from taktline.steps.windows.timetable import END, START, Timetable

MAX_WAITING = 5_000_000
"""The rows of one key, beyond `max_samples`, that wait for a trigger that lags."""

SPANS_FOR_NEW_KEYS = 100_000
"""The spans that are kept, once all known keys have passed them, for keys still to appear."""

_FOREVER = 2**63 - 2
_LAGS = "the stream that cuts it lags by more rows than can wait"
_TOO_OLD = "it lags so far behind the stream that cuts it that its cycle is no longer known"


class _Part(Protocol):
    def snapshot(self) -> State: ...
    def restore(self, state: State) -> None: ...


class Cutter:
    """The state and the accounts of a step that turns windows into rows, through `to_rows`.

    `source` is the stream that the trigger watches, if not this one.
    `labels` name the key columns that are wanted once per window, rather than as samples.
    """

    def __init__(
        self,
        trigger: Trigger,
        wanted: Wanted,
        shape: Shape,
        to_rows: Callable[[Windows], pl.DataFrame],
        source: Shape | None = None,
        labels: Sequence[str] = (),
    ) -> None:
        self.held = 0
        self._trigger, self._to_rows = trigger.fresh(), to_rows
        self._own = Clocks(shape.key)
        self._source = Clocks(source.key) if source else self._own
        self._backlog = Backlog(labels)
        delay = _signal_dead_time(trigger, dead_times(source or shape))
        self._lanes = Lanes(self._backlog, dead_times(shape), None if source else delay)
        spread = (0, 0) if source else (self._lanes.least - delay, self._lanes.most - delay)
        self._timetable = Timetable(self._trigger, wanted, delay, spread)
        self._state = PerKey(parent=0, cursor=0, counted=0, lost=NEVER, promised=NEVER)

    def advance(self, batch: Batch, source: Batch | None = None) -> Outcome:
        """Take what is new on both streams, and give the windows that have closed."""
        keys, parents = self._admit(batch, source)
        counted = int(self._state["counted"][keys].sum())
        rejected = self._reject_forgotten(keys)
        windows = self._close(keys)
        used = self._count_used(keys, windows) if windows else 0
        frame = self._to_rows(windows) if windows else no_rows()
        progress = self._release(keys)
        rejected += self._reject_crowded(keys)
        self._forget_spans(parents)

        settled = int(self._state["counted"][keys].sum()) - counted
        self.held += batch.frame.height - settled
        filtered = settled - used - sum(rows.height for rows in rejected)
        made = Batch(frame, progress, last=self._own.ended and not self._backlog.size)
        return Outcome(made, used, filtered, concat(rejected) if rejected else None)

    def snapshot(self) -> State:
        """The waiting rows and spans, and a few numbers per key."""
        state: State = {"keys": self._state.snapshot(), "held": self.held}
        for prefix, part in self._parts().items():
            state |= {prefix + name: value for name, value in part.snapshot().items()}
        return state

    def restore(self, state: State) -> None:
        """Go on from a snapshot."""
        self._state.restore(state["keys"])
        self.held = state["held"]
        for prefix, part in self._parts().items():
            part.restore({n[len(prefix) :]: v for n, v in state.items() if n.startswith(prefix)})

    def _parts(self) -> dict[str, _Part]:
        source = {} if self._source is self._own else {"source.": self._source}
        timing: dict[str, _Part] = {"trigger.": self._trigger, "timetable.": self._timetable}
        return {"stream.": self._own, "backlog.": self._backlog, **timing, **source}

    def _admit(self, batch: Batch, source: Batch | None) -> tuple[Ints, Ints]:
        """The keys for which something has changed, and the trigger's keys likewise."""
        arrival = self._own.admit(batch)
        keys, known = arrival.runs.keys, self._state.size
        self._backlog.append(arrival)
        self._state.cover(keys)
        parent = self._state["parent"]
        if known < len(parent):
            parent[known:] = self._parents_of(np.arange(known, len(parent)))
        if source is None:
            self._timetable.follow(arrival)
            return keys, keys
        arrival = self._source.admit(source)
        self._timetable.follow(arrival)
        news = np.zeros(len(self._source.keys), np.bool_)
        news[arrival.runs.keys] = True
        stirred = news[parent]
        stirred[keys] = news[parent[keys]] = True
        return stirred.nonzero()[0], news.nonzero()[0]

    def _parents_of(self, keys: Ints) -> Ints:
        if self._source is self._own:
            return keys
        own = dict(zip(self._own.key, self._own.keys.columns(keys), strict=True))
        shared = [own[name].alias(f"key{index}") for index, name in enumerate(self._source.key)]
        return self._source.keys.number(shared, len(keys))

    def _close(self, keys: Ints) -> Windows | None:
        """Move the cursors past all spans that are due, and take their samples."""
        state, queues, waiting = self._state, self._timetable.queues, self._backlog.queues
        parents = state["parent"][keys]
        reach = shifted(self._own.clock[keys], -self._lanes.most)
        if self._own.ended:
            reach = np.full_like(reach, _FOREVER)
        begin, stop = np.maximum(state["cursor"][keys], queues.first[parents]), queues.stop[parents]
        passed = queues.search(END, parents, reach + 1, spare=1)
        if self._source.ended:
            passed += (passed == stop - 1) & (queues.at(parents, stop - 1)[END] <= reach)
        state["cursor"][keys] = passed = np.maximum(passed, begin)

        # The span after those may have outgrown its limit before its end.
        crowded = waiting.stop[keys] - waiting.first[keys] > self._trigger.options.max_samples
        slots, numbers = self._candidates(keys, begin, np.minimum(passed + crowded, stop))
        if not len(slots):
            return None
        spans = self._timetable.spans(parents[slots], numbers)._replace(key=keys[slots])
        first, behind = self._lanes.rows(self._lanes.main, spans)
        self._truncate(spans, first, behind)
        [due] = ((spans.ending != Ending.UNFINISHED) & (spans.end <= reach[slots])).nonzero()
        spans = spans.only(due)
        np.maximum.at(state["cursor"], spans.key, numbers[due] + 1)
        spans.ending[spans.start + self._lanes.least <= state["lost"][spans.key]] = Ending.CUT_SHORT
        return self._lanes.take(spans, first[due], behind[due])

    def _candidates(self, keys: Ints, begin: Ints, stop: Ints) -> tuple[Ints, Ints]:
        """The slot and number of each key's spans `begin:stop`, less some that have no samples."""
        waiting, slots = self._backlog.queues, np.arange(len(keys))
        first, counts = waiting.first[keys], waiting.stop[keys] - waiting.first[keys]
        if self._source is not self._own and (stop - begin).sum() > counts.sum():
            # Slow keys under a fast trigger: it is cheaper to look up the spans around each row.
            stamps = waiting.pool[STAMP][waiting.places(keys, first, counts)]
            slots = slots.repeat(counts)
            queues, parents = self._timetable.queues, self._state["parent"][keys[slots]]
            low = queues.search(END, parents, stamps - self._lanes.most + 1, spare=1)
            high = queues.search(START, parents, stamps - self._lanes.least + 1)
            stop = np.minimum(high, stop[slots])
            earlier = Runs.of_slots(np.arange(len(keys)), slots).previous(stop, begin.copy())
            begin = np.maximum(low, np.maximum(begin[slots], earlier))
        lengths = np.maximum(stop - begin, 0)
        return slots.repeat(lengths), ranges(begin, lengths)

    def _truncate(self, spans: Spans, first: Ints, stop: Ints) -> None:
        """End each span that has too many rows at the first one that does not fit."""
        limit = self._trigger.options.max_samples
        if not len(long := (stop - first > limit).nonzero()[0]):
            return
        if not self._trigger.truncates:
            raise PipelineError(
                f"one interval holds more than {limit:,} samples, which all wait in memory. "
                'Choose a shorter one, or raise "max_samples".'
            )
        spans.end_row[long] = stop[long] = first[long] + limit
        stamps = self._backlog.queues.at(spans.key[long], stop[long])[STAMP]
        spans.end[long], spans.ending[long] = stamps - self._lanes.main, Ending.CUT_SHORT

    def _count_used(self, keys: Ints, windows: Windows) -> int:
        """The rows that these windows are the first to use."""
        key, counted = windows.spans.key, self._state["counted"]
        slots, before = keys.searchsorted(key), counted[key]
        stop = before + running_max(np.maximum(windows.stop - before, 0), slots)
        first = np.maximum(windows.first, Runs.of_slots(keys, slots).previous(stop, counted))
        return int(np.maximum(stop - first, 0).sum())

    def _release(self, keys: Ints) -> pl.DataFrame | None:
        """Drop the rows before each key's next span, and give the progress that this makes."""
        parents, cursor = self._state["parent"][keys], self._state["cursor"][keys]
        beyond = cursor == self._timetable.queues.stop[parents]
        span = self._timetable.spans(parents, cursor - beyond)
        time = np.where(beyond, span.end, span.start)
        row = np.where(beyond, span.end_row, span.start_row)
        needed = self._backlog.queues.stop[keys]
        for lane in self._lanes.dead_times:
            found = np.minimum(needed, self._lanes.row(lane, keys, time, row))
            needed = np.where(beyond, needed, found) if self._source.ended else found
        self._drop(keys, needed)

        [moved] = (time > self._state["promised"][keys]).nonzero()
        if not len(moved):
            return None
        keys, time = keys[moved], time[moved]
        self._state["promised"][keys] = time
        labels = [column[picks(keys)] for column in self._own.keys.table]
        return pl.DataFrame([*labels, instants(TIME, time)])

    def _drop(self, keys: Ints, stops: Ints) -> None:
        self._state["counted"][keys] = np.maximum(self._state["counted"][keys], stops)
        self._backlog.release(keys, stops)

    def _forget_spans(self, parents: Ints) -> None:
        cursor, stop = self._state["cursor"], self._timetable.queues.stop
        if self._source is self._own:
            self._timetable.forget(parents, cursor[parents], for_good=True)
            return
        slowest = np.full_like(stop, _FOREVER)
        np.minimum.at(slowest, self._state["parent"], cursor)
        needed = np.where(slowest[parents] == _FOREVER, 0, slowest[parents])
        shared = len(self._source.key) < len(self._own.key)
        self._timetable.forget(parents, needed - shared * SPANS_FOR_NEW_KEYS, for_good=not shared)

    def _reject_forgotten(self, keys: Ints) -> list[pl.DataFrame]:
        known_from = self._timetable.known_from[self._state["parent"][keys]]
        if (known_from == NEVER).all():
            return []
        stops = self._backlog.queues.search(STAMP, keys, shifted(known_from, self._lanes.least))
        return self._reject(keys, stops, _TOO_OLD)

    def _reject_crowded(self, keys: Ints) -> list[pl.DataFrame]:
        limit = self._trigger.options.max_samples + MAX_WAITING
        if self._backlog.size <= limit:
            return []
        return self._reject(keys, self._backlog.queues.stop[keys] - limit, _LAGS)

    def _reject(self, keys: Ints, stops: Ints, reason: str) -> list[pl.DataFrame]:
        """Set aside each key's rows before its stop. Windows that miss them will be incomplete."""
        [hit] = (stops > self._state["counted"][keys]).nonzero()
        if not len(hit):
            return []
        keys, stops = keys[hit], stops[hit]
        starts = self._state["counted"][keys]
        _, chosen = self._backlog.find(keys, starts, stops)
        rows = self._backlog.log[chosen].hstack(self._backlog.labels(keys.repeat(stops - starts)))
        self._state["lost"][keys] = self._backlog.queues.at(keys, stops - 1)[STAMP]
        self._drop(keys, stops)
        return [rows.with_columns(pl.lit(reason).alias(REASON))]


def _signal_dead_time(trigger: Trigger, declared: Mapping[str, int]) -> int:
    found = {dead_time_of(name, declared) for name in trigger.signals()}
    if len(found) > 1:
        raise PipelineError("the trigger's signals differ in dead time. Give them the same one.")
    return max(found, default=0)
