"""Cycles from the rising edges of a signal."""

from typing import ClassVar, Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from taktline.model.keys import Ints
from taktline.model.options import OptionError
from taktline.model.trigger import Ending
from taktline.steps.windows.cycles import CycleOptions, Cycles
from taktline.steps.windows.runs import Flags, Floats, Runs


class Edge(Cycles):
    """Starts a cycle at each sample that rises above `above` after one at or under `below`.

    Set `below` lower than `above`, and noise between the two starts no cycle. Booleans count as 0
    and 1; nulls and NaN are skipped. Samples before the first start and after the last belong to
    no cycle. A switch often reports only when it changes, so a pause is a gap only if `gap` is set.

    ```yaml
    window: {edge: {signal: pressure, above: 5, below: 4}}
    ```
    """

    name = "edge"
    memory: ClassVar = {"armed": False}

    class Options(CycleOptions):
        above: FiniteFloat
        """The level that the signal must exceed; 0 for a boolean."""

        below: FiniteFloat | None = None
        """The level that it must have fallen to before. By default, `above`."""

        @model_validator(mode="after")
        def _levels_in_order(self) -> Self:
            if self.below is not None and self.below > self.above:
                raise OptionError('"below" is greater than "above". Swap them.', ("below",))
            return self

    options: Options

    def starts(self, runs: Runs, values: Floats, fresh: Flags) -> tuple[Ints, Ints]:
        above, below = self.options.above, self.options.below
        low = values <= (above if below is None else below)
        [rows] = (low | fresh | (values > above)).nonzero()
        armed = runs.only(rows).previous(low[rows], self.state["armed"])
        starts = rows[armed & ~(low | fresh)[rows]]
        return starts, np.full(len(starts), int(Ending.COMPLETE))
