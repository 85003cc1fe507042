"""Windows of a fixed length."""

from typing import Any

import numpy as np
from pydantic import PositiveInt

from taktline.model.batch import State
from taktline.model.instants import NEVER
from taktline.model.time import Interval
from taktline.model.trigger import Ending, Samples, Spans, Trigger, TriggerOptions
from taktline.steps.windows.runs import PerKey, Runs, ranges

MAX_SAMPLES = 10_000_000


class Every(Trigger):
    """Cuts time into windows of one length, aligned to the epoch (1970-01-01, 00:00 UTC).

    A window closes when its key's time passes its end, or when the input ends. Empty windows are
    not emitted, and none is ever cut short: one that outgrows `max_samples` stops the run.

    ```yaml
    window: {every: 1s}
    ```
    """

    name = "every"
    main = "length"
    truncates = False

    class Options(TriggerOptions):
        length: Interval
        """The length of a window."""

        max_samples: PositiveInt = MAX_SAMPLES
        """The most samples in one window. They wait in memory until it closes."""

    options: Options

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self._state = PerKey(latest=NEVER)

    def cut(self, samples: Samples) -> tuple[Spans, Spans]:
        """A window is settled as soon as a value falls into it. They are numbered from 1970."""
        keys, length, (least, most) = samples.keys, self.options.length, samples.spread
        self._state.cover(keys)
        runs, latest = Runs(keys, samples.bounds), self._state["latest"]
        reached = (samples.time - least) // length
        before = runs.previous(reached, latest)
        [rows] = (reached > before).nonzero()
        first = np.maximum((samples.time[rows] - most) // length, before[rows] + 1)
        counts = reached[rows] + 1 - first
        owners, start = keys[runs.slots(rows)].repeat(counts), ranges(first, counts) * length

        following = np.maximum(latest[keys] + 1, (samples.clock - most) // length) * length
        following[samples.clock == NEVER] = NEVER
        return (
            Spans.by_time(owners, start, start + length, Ending.COMPLETE),
            Spans.by_time(keys, following, following, Ending.UNFINISHED),
        )

    def snapshot(self) -> State:
        return {"keys": self._state.snapshot()}

    def restore(self, state: State) -> None:
        self._state.restore(state["keys"])
