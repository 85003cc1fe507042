"""Rules that put fields into objects and take them out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated

import polars as pl
import pydantic

from taktline.model.batch import REASON, RECORD, TIME, Shape
from taktline.model.errors import PipelineError
from taktline.model.expressions.evaluation import Failure
from taktline.model.options import Settings
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.fields import Moving, join
from taktline.steps.rules.rule import Editables, PerField, Rule, within


class Nest(Moving):
    """Moves fields into an object, which is made if it is not there.

    Unit, meaning and the role as key go with each field, as in `rename`. Of a dotted path, the
    last part is the name in the object. A row with none of the fields has no object.

    ```yaml
    - nest: {drive: [current, voltage]}
    ```
    """

    name = "nest"

    class Options(PerField[Annotated[Editables, pydantic.Field(min_length=1)]]):
        """Each object with the fields that go into it."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        moves: dict[str, str] = {}
        for outer, names in self.options.root.items():
            for name in names:
                if name in moves:
                    raise PipelineError(f'"{name}" can go into one object only. Remove one.')
                moves[name] = f"{outer}.{name.rpartition('.')[2] or name}"
        return self.moved(shape, moves)


class Flatten(Rule):
    """Makes a field of each part of an object, at any depth: `sensor.id` becomes `sensor_id`.

    Without `fields`, all objects are flattened. Unit, meaning and the role as key go with each
    part. Lists stay as they are; `explode` them first. Where a new name is taken, the two fields
    are joined, and a row in which they have different values is rejected.

    ```yaml
    - flatten: sensor
    ```
    """

    name = "flatten"
    main = "fields"

    class Options(Settings):
        fields: Editables = ()
        """The objects to flatten. By default, all."""

        separator: str = pydantic.Field("_", min_length=1)
        """What stands between the names of an object and its part."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        # Without `fields`, only the data will tell a path from a name that has dots.
        fields = {
            n: f for n, f in shape.fields.items() if not self.options.fields or not self._in(n)
        }
        for name in filter(self._in, shape.fields):
            field = shape.fields[name]
            fields[self._flat(name)] = replace(field, lineage=(*field.lineage, self.name))
        self._key = set(filter(self._in, shape.key))
        key = tuple(self._flat(part) if part in self._key else part for part in shape.key)
        return replace(shape, key=key, fields=fields)

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        named, inner = set(self.options.fields), []
        for name in self.options.fields:
            if (route := columns.find(name, self.wanted)) and len(route) > 1:
                inner.append((name, columns.take(route)))
        whole = [(name, values.alias("")) for name, values in columns.named.items()]
        columns.named = {}
        for name, values in whole:
            opened = isinstance(values.dtype, pl.Struct) and (not named or name in named)
            if opened or name in self._key:
                self._spread(columns, name, values, failures)
            else:
                add(columns, name, name, values, failures)
        for name, values in inner:
            self._spread(columns, name, values, failures)

    def _spread(self, into: Columns, name: str, values: pl.Series, failures: list[Failure]) -> None:
        for path, part in _parts(name, values):
            if (flat := self._flat(path)) in (TIME, RECORD, REASON):
                raise PipelineError(f'"{path}" would become "{flat}". Choose another "separator".')
            add(into, path, flat, part, failures)

    def _in(self, name: str) -> bool:
        named = self.options.fields
        return "." in name and (not named or any(within(name, outer) for outer in named))

    def _flat(self, name: str) -> str:
        return name.replace(".", self.options.separator)


def _parts(name: str, values: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    if not isinstance(values.dtype, pl.Struct):
        yield name, values
        return
    for part in values.struct.unnest():
        yield from _parts(f"{name}.{part.name}", part.alias(""))


def add(columns: Columns, old: str, new: str, values: pl.Series, failures: list[Failure]) -> None:
    """Add a column under a new name, joined with one that has this name already."""
    if new in columns.named:
        values = join(old, values, new, columns.get((new,)), failures)
    columns.put((new,), values)
