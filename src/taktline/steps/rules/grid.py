"""Lays out tag/value rows as a table, with a column for each tag."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from taktline.model.errors import PipelineError
from taktline.model.keys import Ints, group
from taktline.steps.rules.rule import MAX_VALUES
from taktline.steps.windows.lists import nulls
from taktline.steps.windows.runs import Flags, bounds_of, picks


class Grid:
    """Given each row's line and tag, makes columns of up to `MAX_VALUES` cells in all."""

    def __init__(self, lines: Ints, tags: Ints, count: int) -> None:
        self._lines, self._height, self._cells = lines, int(lines.max()) + 1, 0
        self._order, self._counts = group(tags), np.bincount(tags, minlength=count)
        self._bounds = bounds_of(self._counts)
        self._blank = nulls("", pl.UInt32(), self._height)

    def columns(
        self, sources: Mapping[int, pl.Series], wanted: Flags | None = None
    ) -> dict[int, pl.Series]:
        """For each tag, the values that its source has in the tag's rows, or in those `wanted`."""
        self._cells += self._height * int(np.count_nonzero(self._counts[list(sources)]))
        if self._cells > MAX_VALUES:
            raise PipelineError(
                f"{self._height:,} scans of {np.count_nonzero(self._counts):,} tags make more than "
                f'{MAX_VALUES:,} cells at once. Join rows to fewer scans with "tolerance", or '
                "first filter the tags and drop the fields that are not needed."
            )
        made, empty = {}, dict[pl.DataType, pl.Series]()
        for tag, values in sources.items():
            if self._counts[tag]:
                own = self._order[self._bounds[tag] : self._bounds[tag + 1]]
                made[tag] = self._column(values, own if wanted is None else own[wanted[own]])
            else:  # silent tags share their nulls
                if values.dtype not in empty:
                    empty[values.dtype] = values.clear(self._height)
                made[tag] = empty[values.dtype]
        return made

    def _column(self, values: pl.Series, rows: Ints) -> pl.Series:
        return values[self._blank.clone().scatter(picks(self._lines[rows]), picks(rows))]
