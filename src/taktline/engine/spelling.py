"""Gives a field the letter case in which the pipeline names it, as files vary in theirs."""

import json
from collections.abc import Mapping
from contextlib import suppress

import polars as pl

from taktline.model.batch import TIME, Batch, Shape
from taktline.model.errors import PipelineError
from taktline.model.paths import respelt
from taktline.model.step import Step


class StepSpelling:
    """Learns which names a step reads by trying a copy of it, and only where that may matter."""

    def __init__(self, step: Step, shape: Shape, others: Mapping[str, Shape]) -> None:
        self._step, self._shape, self._others = step, shape, others
        self._text = json.dumps(step.describe(), ensure_ascii=False)
        self._columns: list[str] = []
        self._renames: dict[str, str] = {}

    def applied(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with the step's spellings."""
        if frame.is_empty():
            return frame
        if (columns := frame.columns) != self._columns:
            free, folded = set(columns) - {TIME, *self._shape.key}, self._text.casefold()
            suspect = any(c.casefold() in folded and c not in self._text for c in free)
            self._columns, self._renames = columns, {}
            if suspect:
                renames = respelt(columns, self._names_read(frame[:1]))
                self._renames = {old: new for old, new in renames.items() if old in free}
        return frame.rename(self._renames) if self._renames else frame

    def _names_read(self, row: pl.DataFrame) -> set[str]:
        copy = self._step.fresh()
        with suppress(PipelineError):
            copy.bind(self._shape, self._others)
            copy.process(Batch(row, last=True), dict.fromkeys(self._others, Batch()))
        return {*copy.wanted.found, *copy.wanted.missing}
