"""What the rules that give each value of a field a new one have in common."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from taktline.model.batch import Field, Shape
from taktline.model.expressions.evaluation import Failure
from taktline.model.keys import Ints
from taktline.model.schema import widen
from taktline.steps.rules.casts import either, spelt
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.rule import Rule, siblings
from taktline.steps.windows.lists import listed, unlisted


class Converting(Rule):
    """Converts single values, those in lists, and those in a field's `_text` sibling."""

    def converted(self, shape: Shape, changes: Mapping[str, Mapping[str, str | None]]) -> Shape:
        """The shape once these fields have new values. Each comes with its new unit, or none."""
        self._names, self._siblings = list(changes), siblings(changes, shape)
        for name, change in changes.items():
            field = shape.fields.get(name, Field())
            unit = change.get("unit", field.unit)
            shape = self.written(shape, name, replace(field, unit=unit), field.lineage)
        return shape

    @abstractmethod
    def convert(self, name: str, values: pl.Series) -> pl.Series:
        """The new values, with null for those that have none."""

    def why_null(self, name: str, values: pl.Series) -> str | pl.Series:
        """What is wrong with these values, which became null. Null for one that was meant to."""
        return "cannot be converted"

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        for name in self._names:
            if not (route := columns.find(name, self.wanted)):
                continue
            old, rows = columns.get(route), np.arange(columns.rows)
            strays = columns.strays(self._siblings.get(name), old)
            new = old if old.dtype == pl.Null else self._apply(name, old, rows)
            if strays is not None:
                strays = self._apply(name, strays, rows)
                if dtype := widen(new.dtype, strays.dtype):
                    new = either(new.cast(dtype), strays.cast(dtype))
                else:
                    beside = (*route[:-1], self._siblings[name][len(name) - len(route[-1]) :])
                    own, text = self._own(columns, name), spelt(strays)
                    columns.put(beside, text if own is None else either(own, text))
            columns.put(route, new)

    def _own(self, columns: Columns, name: str) -> pl.Series | None:
        route = columns.find(self._siblings[name])
        return columns.get(route) if route else None

    def _apply(self, name: str, old: pl.Series, rows: Ints) -> pl.Series:
        if isinstance(old.dtype, pl.List | pl.Array):
            inner, bounds = unlisted(as_list(old))
            new = self._apply(name, inner.alias(""), rows.repeat(np.diff(bounds)))
            return relisted(new, bounds, old.is_not_null())
        new = self.convert(name, old).alias("")
        if new.has_nulls() and len(lost := (new.is_null() & old.is_not_null()).arg_true()):
            texts, why = spelt(old[lost]), self.why_null(name, old[lost])
            faulty = texts.str.strip_chars() != ""  # a blank is no value
            if not isinstance(why, str):
                faulty &= why.is_not_null()
                why = why.filter(faulty)
            if faulty.any():
                self.record(name, rows[lost.filter(faulty).to_numpy()], texts.filter(faulty), why)
        return new


def as_list(values: pl.Series) -> pl.Series:
    """Lists of a fixed length as ordinary ones."""
    return values.arr.to_list() if isinstance(values.dtype, pl.Array) else values


def relisted(values: pl.Series, bounds: Ints, there: pl.Series) -> pl.Series:
    """A list for each stretch of the values, which may be empty; null where not `there`."""
    filled = bounds[1:] > bounds[:-1]
    lists = listed(values, bounds, filled).alias("")
    if filled.all():
        return lists
    empty = pl.Series([[]], dtype=lists.dtype).new_from_index(0, len(lists))
    return empty.zip_with(there & pl.Series(~filled), lists)
