"""The rule that fills in missing values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import model_validator

from taktline.model.batch import TIME, Batch, Field, Shape, State
from taktline.model.errors import PipelineError
from taktline.model.expressions.evaluation import Failure
from taktline.model.instants import nanoseconds
from taktline.model.keys import Ints
from taktline.model.options import Settings
from taktline.model.paths import Route
from taktline.model.schema import cast_exactly, kind_of, sibling, widen
from taktline.model.step import Outcome
from taktline.model.time import Duration
from taktline.steps.rules.carried import Carried, Lineup
from taktline.steps.rules.casts import spelt
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.fields import Constant
from taktline.steps.rules.rule import Editables, Rule, overlap, siblings
from taktline.steps.windows.lists import not_null
from taktline.steps.windows.runs import picks


class Fill(Rule):
    """Fills nulls with the last value of the same key, or with a constant `value`.

    With `within`, a value is carried no further than that from its own row. Without `fields`, all
    are filled, as after a `pivot` of tags that report on change. 0, false, empty text and NaN are
    values, and so is text in the field's `<name>_text` column. No rows are added.

    The state is the last value and its time, for each key and field. A constant needs neither
    state nor time order.

    ```yaml
    - fill: {fields: [current], within: 5s}
    ```
    """

    name = "fill"
    main = "fields"

    class Options(Settings):
        fields: Editables = ()
        """The fields to fill. By default, all."""

        within: Duration | None = None
        """The greatest age of a value that is carried forward."""

        value: Constant = None
        """A constant to fill with, in place of the last value."""

        @model_validator(mode="after")
        def _consistent(self) -> Self:
            if self.value is not None and (self.within is not None or not self.fields):
                raise ValueError('a constant "value" needs "fields", and takes no "within"')
            return self

    options: Options

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.needs_order = options.value is None  # type: ignore[misc]

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._last, self._since = Carried(shape.key), dict[str, Ints]()
        self._siblings, self._shape = siblings(self.options.fields, shape), shape
        self._routes: dict[str, Route] = {}
        for name in self.options.fields or [n for n in shape.fields if n not in shape.key]:
            if self.needs_order and name in shape.key:
                raise PipelineError(f'"{name}" is the key, and has no last value. Set "value".')
            field = shape.fields.get(name, Field())
            fields = {**shape.fields, name: replace(field, lineage=(*field.lineage, self.name))}
            self._rekeys |= not self.needs_order and any(overlap(name, k) for k in shape.key)
            shape = replace(shape, fields=fields, ordered=shape.ordered and not self._rekeys)
        return shape

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        for name in self.options.fields:
            values, constant = self.read(columns, name), pl.Series([self.options.value])
            values = pl.Series().clear(columns.rows) if values is None else values
            constant = spelt(constant) if values.dtype == pl.String else constant
            dtype = widen(values.dtype, constant.dtype)
            if dtype is None or (wide := cast_exactly(values, dtype)) is None:
                raise PipelineError(
                    f'"{name}" is {kind_of(values.dtype)}, which cannot hold {constant[0]!r}. '
                    'Choose another "value", or cast the field first.'
                )
            missing = values.is_null()
            if name in self._siblings and (beside := columns.find(self._siblings[name])):
                missing &= columns.get(beside).is_null()
            filling = constant.cast(dtype).new_from_index(0, columns.rows)
            columns.put(columns.place(name), filling.zip_with(missing, wide))

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        frame = batch.frame
        if not self.needs_order or not frame.height:
            return super().process(batch, others)
        columns = Columns(frame, frame.height)
        line = self._last.line_up(frame, self._watched(columns))
        pool, times = {column.name: column for column in line.pool}, nanoseconds(frame)
        names = self.options.fields or [name for name in pool if name != TIME]
        texts = self._siblings or siblings([n for n in names if not _stray(n, pool)], self._shape)
        beside, last = set(texts.values()), []
        for name in (name for name in names if name in pool and name not in beside):
            pair = [pool[part] for part in (name, texts.get(name)) if part in pool]
            sources, latest = self._sources(line, pair, times)
            for column in pair:
                last.append(column[latest])
                if sources is not None:
                    route = self._routes.get(column.name) or (column.name,)
                    columns.put(route, column[sources].alias(""))
        self._last.table = pl.DataFrame([pool[TIME].head(line.carried), *last])
        return Outcome(replace(batch, frame=columns.frame()))

    def snapshot(self) -> State:
        since = pl.DataFrame([pl.Series(name, times) for name, times in self._since.items()])
        return self._last.snapshot() | {"since": since, "routes": dict(self._routes)}

    def restore(self, state: State) -> None:
        self._last.restore(state)
        self._since = {times.name: times.to_numpy() for times in state["since"]}
        self._routes = {name: tuple(route) for name, route in state["routes"].items()}

    def _watched(self, columns: Columns) -> pl.DataFrame:
        """The fields to fill, and a column that gives the frame its height."""
        watched = [pl.Series(TIME).clear(columns.rows)]
        if not self.options.fields:
            fixed = (TIME, *self._shape.key)
            return pl.DataFrame(watched + [c for n, c in columns.named.items() if n not in fixed])
        for name in (*self.options.fields, *self._siblings.values()):
            if route := columns.find(name, self.wanted if name in self.options.fields else None):
                self._routes[name] = route
                watched.append(columns.get(route).alias(name))
        return pl.DataFrame(watched)

    def _sources(
        self, line: Lineup, pair: list[pl.Series], times: Ints
    ) -> tuple[pl.Series | None, pl.Series]:
        """The pool's row for each new row, unless none is null, and for each key from now on."""
        name, within = pair[0].name, self.options.within
        sources, order = None, line.order
        if pair[0].slice(line.carried).has_nulls():
            there = np.logical_or.reduce([not_null(column) for column in pair])[order]
            there[line.heads] = True
            order = order[np.maximum.accumulate(there * np.arange(len(there)))]
            sources = np.empty(line.pool.height, np.int64)
            sources[line.order] = order
            sources = sources[line.carried :]
        latest = line.latest(order[line.tails])
        if within is not None:
            since = self._since.get(name, times[:0])
            since = np.concatenate([since, np.zeros(line.carried - len(since), np.int64), times])
            self._since[name] = since[latest]
            if sources is not None:
                [stale] = (times - since[sources] > within).nonzero()
                sources[stale] = stale + line.carried
        return None if sources is None else picks(sources), picks(latest)


def _stray(name: str, pool: Mapping[str, pl.Series]) -> bool:
    """Whether a column is the sibling of another."""
    field = name.removesuffix(sibling(""))
    return field not in (name, TIME) and field in pool
