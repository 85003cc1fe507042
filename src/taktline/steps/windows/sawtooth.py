"""Cycles from the angle of an axis, or from a running counter."""

from fractions import Fraction
from typing import Annotated, ClassVar

import numpy as np
import polars as pl
from pydantic import Field

from taktline.model.keys import Ints
from taktline.model.schema import EXACT_IN_FLOAT
from taktline.model.time import Interval
from taktline.model.trigger import Ending
from taktline.steps.windows.cycles import CycleOptions, Cycles
from taktline.steps.windows.runs import Flags, Floats, Runs, running_max


class Sawtooth(Cycles):
    """Starts a cycle whenever a position reaches a turn that it has not reached before.

    The signal is unwrapped, and its turn is floor(unwrapped / period). So dither at a standstill,
    or a reversal, starts no cycle. The axis may count up or down, and may be a running counter of
    any size, but must move less than half a period from one sample to the next. Nulls and NaN are
    skipped. Samples before the first start and after the last belong to no cycle.

    A cycle is `complete` if it leaves in the direction in which it came. If the axis instead runs
    back past all its earlier turns, the cycle ends there with `complete` false; if that was its
    very first, the axis only began with a step backwards, and there was no cycle.

    A gap in the signal ends the cycle one usual interval after its last sample, with `complete`
    false, and restarts the unwrapping. The usual interval is the median of 15 recent ones.

    ```yaml
    window: {sawtooth: {signal: position, period: 360}}
    ```
    """

    name = "sawtooth"
    finds_gaps = True
    memory: ClassVar = {"value": 0.0, "turn": 0, "up": 0, "down": 0, "way": 0, "way_before": 0}

    class Options(CycleOptions):
        period: Annotated[float, Field(gt=0, allow_inf_nan=False)]
        """How far the signal moves in one cycle, such as 360 for degrees."""

        gap: Interval | None = None
        """A longer pause in the signal is a gap. By default, ten usual sample intervals."""

    options: Options

    def numbers(self, signal: pl.Series) -> Floats:
        """Integers too big for a float lose whole periods first, which unwrapping puts back."""
        values = super().numbers(signal)
        if not signal.dtype.is_integer() or self.options.period >= EXACT_IN_FLOAT:
            return values
        if not (huge := np.abs(values) >= EXACT_IN_FLOAT).any():
            return values
        periods = pl.Series([Fraction(str(self.options.period)).numerator], dtype=pl.Int128)
        return np.where(huge, super().numbers(signal.cast(pl.Int128) % periods), values)

    def starts(self, runs: Runs, values: Floats, fresh: Flags) -> tuple[Ints, Ints]:
        state, period = self.state, self.options.period
        before = runs.previous(values, state["value"])
        with np.errstate(all="ignore"):
            wraps = np.rint((values - before) / period)
            crossed = np.floor(values / period) - np.floor(before / period) - wraps
        [rows] = ((crossed != 0) | fresh).nonzero()
        if not len(rows):
            return rows, rows
        restart, crossed = fresh[rows], crossed[rows]
        step = np.where(restart, 0, (crossed > 0).astype(np.int64) - (crossed < 0))
        way = self._new_ground(runs.only(rows), step, restart)

        [notable] = (restart | (way != 0)).nonzero()
        rows, way = rows[notable], way[notable]
        marks = runs.only(rows)
        came = marks.previous(way, state["way"])
        first = marks.previous(came, state["way_before"]) == 0
        turned_back = np.where(first, Ending.UNFINISHED, Ending.CUT_SHORT)
        return rows[way != 0], np.where(way == came, Ending.COMPLETE, turned_back)[way != 0]

    def _new_ground(self, runs: Runs, step: Ints, restart: Flags) -> Ints:
        """For each step to a neighbouring turn: 1 or -1 if none went as far up or down, else 0."""
        state, begins = self.state, restart.copy()
        begins[runs.heads] = True
        [first], stretch = begins.nonzero(), np.asarray(begins.cumsum() - 1, np.int64)
        keys = runs.keys[runs.slots(first)]

        def carried(name: str) -> Ints:
            initial: Ints = np.where(restart[first], 0, state[name][keys])
            return initial.take(stretch)

        total = step.cumsum()
        turn = carried("turn") + total - (total - step)[first][stretch]
        up = running_max(np.maximum(turn, carried("up")), stretch)
        down = running_max(np.maximum(-turn, carried("down")), stretch)
        state["turn"][runs.present] = turn[runs.tails]
        higher = up > runs.previous(up, state["up"])
        lower = down > runs.previous(down, state["down"])
        return np.where(lower, -1, higher)
