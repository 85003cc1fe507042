"""Rules that rename, remove and add fields."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Annotated

import polars as pl
import pydantic
from pydantic import PlainValidator, WithJsonSchema

from taktline.model.batch import RECORD, TIME, Field, Shape
from taktline.model.errors import PipelineError
from taktline.model.expressions.evaluation import Failure
from taktline.model.expressions.operators import kind, plain
from taktline.model.options import Names, Settings
from taktline.model.schema import sibling, widen
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.rule import (
    Editable,
    Editables,
    PerField,
    Rule,
    outward,
    overlap,
    siblings,
)


class Moving(Rule):
    """A rule that gives fields other names or places, all at once."""

    def moved(self, shape: Shape, moves: Mapping[str, str]) -> Shape:
        """The shape once each old name has its new one."""
        self._named = moves
        texts = {text: sibling(moves[old]) for old, text in siblings(moves, shape).items()}
        self._moves = {**moves, **texts}
        key = tuple(map(self._renamed, shape.key))
        self._rekeys = any(
            overlap(new, after) and not overlap(old, before)
            for old, new in moves.items()
            for before, after in zip(shape.key, key, strict=True)
        )
        fields: dict[str, Field] = {}
        for old, field in (dict.fromkeys(moves, Field()) | dict(shape.fields)).items():
            new = self._renamed(old)
            joined = fields.get(new, field)
            if field.unit and joined.unit and field.unit != joined.unit:
                raise PipelineError(
                    f'"{new}" would mix values in {joined.unit} and {field.unit}. Convert first.'
                )
            field = joined if joined.unit or field == Field() else field
            fields[new] = replace(field, lineage=(*field.lineage, *[self.name] * (new != old)))
        return replace(shape, key=key, fields=fields, ordered=shape.ordered and not self._rekeys)

    def _renamed(self, name: str) -> str:
        moves = self._named
        return next((moves[old] + name[len(old) :] for old in outward(name) if old in moves), name)

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        places = {name: index for index, name in enumerate(columns.named)}
        routes = {
            old: route
            for old in self._moves
            if (route := columns.find(old, self.wanted if old in self._named else None))
        }
        taken, vacated = {}, dict(places)
        for old in sorted(routes, key=lambda old: -len(routes[old])):
            if columns.find(old):  # an object is gone once its last field is taken
                taken[old] = columns.take(routes[old])
        for old in sorted(taken, key=lambda old: self._moves[old].count(".")):
            new, values = self._moves[old], taken[old]
            if route := columns.find(new):
                values = join(old, values, new, columns.get(route), failures)
            route = route or columns.place(new)
            if route[0] not in columns.named:
                places[route[0]] = vacated[routes[old][0]]
            columns.put(route, values)
        columns.named = dict(sorted(columns.named.items(), key=lambda item: places[item[0]]))


class Rename(Moving):
    """Gives fields new names. A dotted path moves a field out of, or into, a nested object.

    All entries apply at once, so two fields can swap names. Unit, meaning and the role as key go
    with the field, and so does its `<name>_text` column of values that did not fit its type.

    Renaming onto a field that exists joins the two, as when machines spell one thing in two
    ways. A row in which they have different values is rejected.

    ```yaml
    - rename: {sensor.id: sensor_id, temp_f: temperature}
    ```
    """

    name = "rename"

    class Options(PerField[Editable]):
        """Each old name with its new one."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        return self.moved(shape, self.options.root)


def join(
    old: str, moved: pl.Series, new: str, there: pl.Series, failures: list[Failure]
) -> pl.Series:
    """Each row's one value of two fields. A row that would lose a value fails."""
    dtype = widen(there.dtype, moved.dtype)
    if dtype is None:
        raise PipelineError(
            f'"{new}" exists and is {kind(plain(there))}, but "{old}" is {kind(plain(moved))}. '
            f'Drop "{new}" first, or choose another name.'
        )
    joined = moved.cast(dtype).zip_with(moved.is_not_null(), there.cast(dtype))
    for values in (moved, there):
        if values.dtype != pl.Null:
            lost = values.is_not_null() & joined.cast(values.dtype, strict=False).ne_missing(values)
            if lost.any():
                why = f'renaming "{old}" to "{new}", which exists, would lose a value'
                failures.append((lost, why))
    return joined


class Drop(Rule):
    """Removes fields, or parts of nested objects. A field that is not there is no mistake.

    Values that did not fit the field's type, in its `<name>_text` column, go with it; text that
    stands beside a value of the field is your own and stays. `time` and the key always stay.

    ```yaml
    - drop: [counter, sensor.site]
    ```
    """

    name = "drop"
    main = "fields"
    tolerates_absence = True

    class Options(Settings):
        fields: Editables = pydantic.Field(min_length=1)
        """The fields to remove."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        dropped = set(self.options.fields)
        for part in shape.key:
            if dropped.intersection(outward(part)):
                raise PipelineError(
                    f'"{part}" is the key, without which the rows of different keys would mix. '
                    "Keep it, or rename it out of the object first."
                )
        self._siblings = siblings(self.options.fields, shape)
        fields = {n: f for n, f in shape.fields.items() if dropped.isdisjoint(outward(n))}
        return replace(shape, fields=fields)

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        routes = {name: columns.find(name, self.wanted) for name in self.options.fields}
        for name, route in routes.items():
            if not route or not columns.find(name):
                continue
            columns.strays(self._siblings.get(name), columns.take(route))


class Select(Rule):
    """Keeps the named fields, in that order, and removes the others.

    `time` and the key are always kept, and so is a kept field's `<name>_text` column of values
    that did not fit its type. A dotted path keeps that part of a nested object, where it is.

    ```yaml
    - select: [speed, sensor.id]
    ```
    """

    name = "select"
    main = "fields"

    class Options(Settings):
        fields: Names = pydantic.Field(min_length=1)
        """The fields to keep."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        named = set(self.options.fields)
        names = [TIME, *(part for part in shape.key if part not in named), *self.options.fields]
        texts = siblings(names, shape)
        del texts[TIME]
        self._kept = {name: name in named for name in (*names, *texts.values(), RECORD)}
        around = {outer for name in names for outer in outward(name)}
        fields = {
            name: field
            for name, field in shape.fields.items()
            if name in around or any(outer in self._kept for outer in outward(name))
        }
        return replace(shape, fields=fields)

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        chosen = Columns((), columns.rows)
        for name, named in self._kept.items():
            if route := columns.find(name, self.wanted if named else None):
                chosen.put(route, columns.get(route))
        columns.named = chosen.named


def _constant(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise ValueError("the number does not fit in 64 bits. Put it in quotes")
    for plain_type in (bool, int, float, str):
        if isinstance(value, plain_type):
            return plain_type(value)
    if value is not None:
        raise ValueError("expected text, a number, true, false or null. Use a.b to nest")
    return None


Constant = Annotated[
    object,
    PlainValidator(_constant),
    WithJsonSchema({"type": ["string", "number", "boolean", "null"]}),
]


class Set(Rule):
    """Gives every row the same value in a field, which is added or overwritten.

    ```yaml
    - set: {line: L1, target: 120}
    ```
    """

    name = "set"

    class Options(PerField[Constant]):
        """Each field with its value."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._values = {name: pl.Series([value]) for name, value in self.options.root.items()}
        for name in self._values:
            shape = self.written(shape, name, shape.fields.get(name, Field()))
        return shape

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        for name, value in self._values.items():
            columns.put(columns.place(name), value.new_from_index(0, columns.rows))
