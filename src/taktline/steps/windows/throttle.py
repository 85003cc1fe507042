"""The step that thins a stream to one row per interval."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np
import polars as pl
from pydantic import PositiveInt

from taktline.model.batch import TIME, Batch, Shape
from taktline.model.instants import instants
from taktline.model.options import Settings
from taktline.model.paths import members
from taktline.model.step import Outcome
from taktline.model.time import SECOND, Interval
from taktline.model.units import has_offset
from taktline.steps.windows.cutter import Cutter
from taktline.steps.windows.cutting import CuttingStep
from taktline.steps.windows.every import MAX_SAMPLES, Every
from taktline.steps.windows.lanes import Windows
from taktline.steps.windows.lists import listed, not_null, nulls, scattered
from taktline.steps.windows.names import leaves
from taktline.steps.windows.runs import picks
from taktline.steps.windows.statistics import summarise


class Throttle(CuttingStep):
    """Gives at most one row per key and interval, with the same fields as before.

    Intervals are those of the trigger `every`, and `keep` is a statistic as in `stats`, taken of
    each field by itself and skipping nulls. With `first` and `last` the row has the time of the
    interval's first or last row. With the others it has the interval's start, and fields that are
    not numbers keep their last value. The state is the rows of each key's open interval.

    ```yaml
    - throttle: {every: 1s, keep: mean}
    ```
    """

    name = "throttle"
    main = "every"

    class Options(Settings):
        every: Interval
        """The length of an interval."""

        keep: Literal["last", "first", "mean", "min", "max", "sum"] = "last"
        """What stands for an interval's values."""

        max_samples: PositiveInt = MAX_SAMPLES
        """The most rows in one interval. They wait in memory until it closes."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        every, limit = self.options.every, self.options.max_samples
        trigger = Every(Every.Options.model_construct(length=every, max_samples=limit))
        # Rows are thinned by their stamps; a dead time stays for a later window to apply.
        self._cutter = Cutter(trigger, self.wanted, replace(shape, fields={}), self._rows)
        self._key, self._picks = shape.key, self.options.keep in ("first", "last")
        fields = dict(shape.fields)
        for name, field in shape.fields.items():
            if name not in shape.key:
                rate = field.rate and min(field.rate, Fraction(SECOND, every))
                lineage = (*field.lineage, self.name)
                unitless = self.options.keep == "sum" and has_offset(field.unit or "")
                unit = None if unitless else field.unit
                fields[name] = replace(field, unit=unit, rate=rate, lineage=lineage)
        return replace(shape, fields=fields, ordered=True, windows=shape.windows and self._picks)

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        return self._cutter.advance(batch)

    def _rows(self, windows: Windows) -> pl.DataFrame:
        lane = windows.lanes[0]
        asked = [(listed(v, lane.bounds), (self._keep(v),)) for v in leaves(lane.signals)]
        results = (result for [result] in summarise(asked))
        if self._picks:
            rows = lane.bounds[:-1] if self.options.keep == "first" else lane.bounds[1:] - 1
            time = lane.times[picks(rows)]
        else:
            time = instants(TIME, windows.spans.start)
        columns = [_nested(c.name, c.dtype, results, len(time)) for c in lane.signals]
        return pl.DataFrame([time, *columns])

    def _keep(self, values: pl.Series) -> str:
        measured = values.dtype.is_numeric() and values.name not in self._key
        return self.options.keep if self._picks or measured else "last"


def _nested(name: str, dtype: pl.DataType, results: Iterator[pl.Series], rows: int) -> pl.Series:
    """A column of the same nesting as before, from the results for its leaves."""
    if not isinstance(dtype, pl.Struct):
        return next(results).alias(name)
    inner = [_nested(*member, results, rows) for member in members(dtype).items()]
    if not inner:
        return nulls(name, dtype, rows)
    filled = np.any([not_null(column) for column in inner], axis=0)
    return scattered(pl.DataFrame(inner).to_struct(name)[picks(filled.nonzero()[0])], filled)
