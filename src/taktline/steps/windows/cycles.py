"""What triggers share whose cycles run from one start in a signal to the next."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import polars as pl

from taktline.model.batch import State
from taktline.model.errors import PipelineError
from taktline.model.instants import NEVER
from taktline.model.keys import Ints
from taktline.model.time import Interval
from taktline.model.trigger import BY_TIME, Ending, Samples, Spans, Trigger, TriggerOptions
from taktline.steps.windows.lists import kind_of
from taktline.steps.windows.pace import UNKNOWN, Pace
from taktline.steps.windows.runs import Flags, Floats, PerKey, Runs, ranges


class CycleOptions(TriggerOptions):
    """What a trigger that watches one signal can be told."""

    signal: str
    """The field to watch."""

    gap: Interval | None = None
    """A longer pause in the signal ends the cycle with `complete` false. By default none does."""


class Cycles(Trigger):
    """Skips what is not a finite number, ends cycles at gaps, and leaves the `starts` open."""

    options: CycleOptions
    memory: ClassVar[dict[str, float]]
    """What `starts` remembers of each key in `state`, and its first value."""

    finds_gaps: ClassVar[bool] = False
    """Whether, without a `gap`, ten usual sample intervals are one."""

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.state = PerKey(time=NEVER, row=0, running=False, start=0, start_row=0, **self.memory)
        self._pace = Pace()

    @abstractmethod
    def starts(self, runs: Runs, values: Floats, fresh: Flags) -> tuple[Ints, Ints]:
        """The samples that start a cycle, and the `Ending` that each gives the one before.

        A `fresh` sample is its key's first, or follows a gap. It starts nothing.
        """

    def numbers(self, signal: pl.Series) -> Floats:
        """The signal's values, with NaN for null."""
        return signal.cast(pl.Float64).to_numpy()

    def signals(self) -> tuple[str, ...]:
        return (self.options.signal,)

    def cut(self, samples: Samples) -> tuple[Spans, Spans]:
        keys, state = samples.keys, self.state
        state.cover(keys)
        self._pace.state.cover(keys)
        ended = self._follow(samples)

        latest, running = state["time"][keys], state["running"][keys]
        usual = self._pace.state["usual"][keys]
        gap = self._gap(usual)
        silent = running & (samples.clock - latest > gap)
        # While a gap may yet open, a cycle is certain only up to the signal's latest sample.
        unsure = running & (gap < UNKNOWN)
        end = np.where(unsure, latest, samples.clock)
        end_row = samples.seen + samples.bounds[1:] - samples.bounds[:-1]
        start, start_row = state["start"][keys], state["start_row"][keys]
        if len(quiet := silent.nonzero()[0]):
            closed = latest[quiet] + np.minimum(usual, gap)[quiet]
            broken = Spans.by_time(keys[quiet], start[quiet], closed, Ending.CUT_SHORT)
            ended = Spans.join(ended, broken._replace(start_row=start_row[quiet]))
            state["running"][keys[quiet]] = running[quiet] = unsure[quiet] = False
            end[quiet] = samples.clock[quiet]
        end_row = np.where(unsure, state["row"][keys] + 1, end_row)
        start, start_row = np.where(running, start, end), np.where(running, start_row, end_row)
        return ended, Spans(keys, start, end, start_row, end_row, np.zeros_like(keys))

    def snapshot(self) -> State:
        return {"keys": self.state.snapshot(), "pace": self._pace.state.snapshot()}

    def restore(self, state: State) -> None:
        self.state.restore(state["keys"])
        self._pace.state.restore(state["pace"])

    def _follow(self, samples: Samples) -> Spans:
        """The cycles that these samples end, by starting the next or by coming after a gap."""
        state, keys, time = self.state, samples.keys, samples.time
        values, runs = self._checked(samples.signals[0]), Runs(keys, samples.bounds)
        rows = ranges(samples.seen, runs.lengths)
        if not (finite := np.isfinite(values)).all():
            [kept] = finite.nonzero()
            runs, rows, time, values = runs.only(kept), rows[kept], time[kept], values[kept]
        state["row"][runs.present] = rows[runs.tails]

        before = runs.previous(time, state["time"])
        fresh, gaps, closed = before == NEVER, rows[:0], time[:0]
        if self.options.gap or self.finds_gaps:
            intervals = time - before
            intervals[fresh] = 0
            usual = self._pace.follow(runs, intervals)
            [gaps] = (intervals > self._gap(usual)).nonzero()
            closed = before[gaps] + np.minimum(usual[gaps], self._gap(usual[gaps]))
            fresh[gaps] = True

        starts, ending = self.starts(runs, values, fresh)
        places, end, end_row = starts, time[starts], rows[starts]
        if len(gaps):
            at = starts.searchsorted(gaps)
            places, end = np.insert(places, at, gaps), np.insert(end, at, closed)
            end_row = np.insert(end_row, at, BY_TIME)
            ending = np.insert(ending, at, Ending.CUT_SHORT)
        if not len(places):
            return Spans(*[places] * len(Spans._fields))
        cuts = runs.only(places)
        start = cuts.previous(end, state["start"])
        start_row = cuts.previous(end_row, state["start_row"])
        [ran] = cuts.previous(end_row != BY_TIME, state["running"]).nonzero()
        return Spans(keys[runs.slots(places)], start, end, start_row, end_row, ending).only(ran)

    def _gap(self, usual: Ints) -> Ints:
        """The longest pause that is no gap."""
        return np.full_like(usual, self.options.gap) if self.options.gap else 10 * usual

    def _checked(self, signal: pl.Series) -> Floats:
        if signal.dtype.is_numeric() or signal.dtype in (pl.Boolean, pl.Null):
            return self.numbers(signal)
        raise PipelineError(
            f'the signal "{signal.name}" holds {kind_of(signal.dtype)}, but {self.name} needs '
            'numbers. Name another field, or make a number of it with "compute".'
        )
