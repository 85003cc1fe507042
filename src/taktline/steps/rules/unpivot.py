"""The rule that turns columns into tag/value rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from taktline.model.batch import RECORD, TIME, Batch, Field, Shape, no_rows
from taktline.model.errors import PipelineError
from taktline.model.options import Names, Settings
from taktline.model.schema import EXACT_IN_FLOAT, sibling
from taktline.model.step import Outcome, Step
from taktline.steps.rules.casts import either, only, spelt
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.rule import Editable, Editables, overlap, siblings, taken
from taktline.steps.windows.runs import picks


class Unpivot(Step):
    """Turns each field of a row into a row of its own, with the field's name as its tag.

    `value` is a decimal. What is not a number, or would be rounded, is in `value_text`, where
    `pivot` finds it again; objects and lists are JSON there. If any of the fields has a unit, each
    row has its own in `unit`. Nulls give no row, and a row of nothing but nulls is counted as
    filtered. `time`, the key and all fields that are not turned are repeated in each row.

    ```yaml
    - unpivot: [current, voltage, status]
    ```
    """

    name = "unpivot"
    main = "fields"

    class Options(Settings):
        fields: Editables = ()
        """The fields to turn into rows. By default, all but the key and `keep`."""

        keep: Names = ()
        """The fields that stay as they are."""

        tag: Editable = "tag"
        """The new field for the names."""

        value: Editable = "value"
        """The new field for the values."""

        unit: Editable = "unit"
        """The new field for the units."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        options, self._shape = self.options, shape
        self._fixed = (TIME, RECORD, *shape.key, *options.keep)
        if len({options.tag, options.value, options.unit}) < 3:
            raise PipelineError('"tag", "value" and "unit" need different names. Change one.')
        for name in options.fields:
            if self._stays(name):
                raise PipelineError(f'"{name}" is the key or is kept. Remove it from "fields".')
        names = options.fields or [name for name in shape.fields if not self._stays(name)]
        turned = {name: shape.fields.get(name, Field()) for name in names}
        self._units = {name: field.unit for name, field in turned.items() if field.unit}
        units = {field.unit for field in turned.values()}
        lineage = (*dict.fromkeys(step for f in turned.values() for step in f.lineage), self.name)
        fields = {name: field for name, field in shape.fields.items() if name not in turned}
        unit = units.pop() if options.fields and len(units) == 1 else None
        fields[options.tag] = Field(lineage=(self.name,))
        fields[options.value] = Field(unit=unit, lineage=lineage)
        return replace(shape, fields=fields, windows=False)

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        given, options = batch.frame, self.options
        columns = Columns(given, given.height)
        tags, rows, numbers, texts = [], [], [], []
        for name, (number, text) in self._turned(columns).items() if given.height else ():
            there = number.is_not_null() | text.is_not_null()
            tags.append(name)
            rows.append(there.to_numpy().nonzero()[0])
            numbers.append(number.filter(there))
            texts.append(text.filter(there))
        if not sum(map(len, rows)):
            return Outcome(replace(batch, frame=no_rows()), filtered=given.height)
        source = np.concatenate(rows)
        order = source.argsort(kind="stable")
        tag = picks(np.arange(len(tags)).repeat(list(map(len, rows)))[order])
        made = {
            options.tag: pl.Series(tags)[tag],
            options.value: pl.concat(numbers, rechunk=True)[picks(order)],
        }
        if (text := pl.concat(texts)).null_count() < len(text):
            made[sibling(options.value)] = text.rechunk()[picks(order)]
        if self._units:
            made[options.unit] = pl.Series(list(map(self._units.get, tags)), dtype=pl.String)[tag]
        if both := made.keys() & columns.named.keys():
            raise PipelineError(
                f'the field "{min(both)}" would be overwritten. Rename it, '
                'or choose other names with "tag", "value" and "unit".'
            )
        frame = taken(columns.frame(), source[order])
        frame = frame.hstack([values.alias(name) for name, values in made.items()])
        used = int(np.count_nonzero(np.bincount(source)))
        return Outcome(replace(batch, frame=frame), used, given.height - used)

    def _stays(self, name: str) -> bool:
        return any(overlap(name, other) or name == sibling(other) for other in self._fixed)

    def _turned(self, columns: Columns) -> dict[str, tuple[pl.Series, pl.Series]]:
        """Take the fields out, each as its numbers and its text."""
        for name in (*self.options.keep, *self.options.fields):
            columns.find(name, self.wanted)
        names = self.options.fields or [name for name in columns.named if not self._stays(name)]
        beside, turned = siblings(self.options.fields, self._shape), {}
        for name in names:
            if not (route := columns.find(name)):
                continue
            values = columns.take(route)
            number, text = pl.Series(dtype=pl.Float64), pl.Series(dtype=pl.String)
            number, text = number.clear(columns.rows), text.clear(columns.rows)
            if values.dtype.is_float():
                number = values.cast(pl.Float64)
            elif values.dtype.is_integer():
                number = values.cast(pl.Float64)
                if (long := number.abs() >= EXACT_IN_FLOAT).any():
                    number, text = only(number, ~long), only(spelt(values), long)
            else:
                text = spelt(values)
            other = beside.get(name) if self.options.fields else sibling(name)
            strays = columns.strays(other, values)
            turned[name] = number, text if strays is None else either(text, strays)
        return turned
