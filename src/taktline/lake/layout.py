"""Which stored column holds which field. A layout is written down as a Delta schema.

A stored name has only letters, digits and `_`, and differs from its neighbours in more than
case. A time is two columns: microseconds, which every Delta reader understands, and the
nanoseconds that remain. The metadata of a column gives its true name, its true type and its
remainder column, wherever these are not evident.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, TypeAlias

import polars as pl

from taktline.lake.types import label, spelled, spelling
from taktline.model.batch import TIME, Field
from taktline.model.paths import Route, locate, members
from taktline.model.schema import inner_type
from taktline.model.time import INSTANT

RUN = "_run"
PART = "_part"

_NAME, _TYPE, _NANOS = "taktline.name", "taktline.type", "taktline.nanoseconds"


@dataclass(frozen=True)
class Column:
    """A field: `depth` lists around either a `leaf` type or an object with `members`."""

    name: str
    stored: str
    depth: int = 0
    leaf: pl.DataType | None = None
    members: "Layout" = ()
    nanos: str | None = None
    notes: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @cached_property
    def dtype(self) -> pl.DataType:
        """The type of the field in a pipeline."""
        return self.listed(pl.Struct(schema_of(self.members)) if self.leaf is None else self.leaf)

    @property
    def is_blank(self) -> bool:
        """Whether it has had only nulls. No file holds it, so any type can follow at no cost."""
        return self.depth == 0 and isinstance(self.leaf, pl.Null)

    def listed(self, dtype: pl.DataType) -> pl.DataType:
        """A type within as many lists as this column has."""
        for _ in range(self.depth):
            dtype = pl.List(dtype)
        return dtype


Layout: TypeAlias = tuple[Column, ...]


def schema_of(layout: Layout) -> dict[str, pl.DataType]:
    """The fields of a layout, as a pipeline knows them."""
    return {column.name: column.dtype for column in layout}


def only(layout: Layout, names: Collection[str]) -> Layout:
    """The columns of these fields."""
    wanted = set(names)
    return tuple(column for column in layout if column.name in wanted)


def claim(wish: str, taken: set[str]) -> str:
    """A name like `wish` that is not `taken` in any letter case, and is from now on."""
    names = (wish if number == 1 else f"{wish}_{number}" for number in count(1))
    name = next(name for name in names if name.lower() not in taken)
    taken.add(name.lower())
    return name


def grow(layout: Layout, schema: Mapping[str, pl.DataType], *, top: bool = True) -> Layout:
    """The layout with these fields added, or given these types. Stored names never change."""
    columns = {column.name: column for column in layout}
    taken = {name.lower() for c in layout for name in (c.stored, c.nanos) if name}
    taken |= {TIME, RUN, PART} if top else set()
    for name, dtype in schema.items():
        if (column := columns.get(name)) is None:
            wish = re.sub(r"\W", "_", name) or "_"
            column = Column(name, TIME if top and name == TIME else claim(wish, taken))
        elif column.dtype == dtype:
            continue
        depth = 0
        while isinstance(dtype, pl.List):
            depth, dtype = depth + 1, inner_type(dtype)
        if isinstance(dtype, pl.Struct) and dtype.fields:
            inner = grow(column.members, members(dtype), top=False)
            columns[name] = replace(column, depth=depth, leaf=None, members=inner)
        else:
            nanos = claim(f"{column.stored}__ns", taken) if dtype == INSTANT else None
            columns[name] = replace(column, depth=depth, leaf=dtype, nanos=nanos)
    return tuple(columns.values())


def fits(file: Layout, table: Layout, *, top: bool = True) -> bool:
    """Whether a file can be part of a table as it is. It may lack columns and members."""
    columns = {column.name: column for column in table}
    return all(
        (top and own.is_blank)
        or (
            (other := columns.get(own.name)) is not None
            and (own.stored, own.depth, own.nanos) == (other.stored, other.depth, other.nanos)
            and own.leaf == other.leaf
            and fits(own.members, other.members, top=False)
        )
        for own in file
    )


def describe(layout: Layout, fields: Mapping[str, Field]) -> Layout:
    """The layout with what is known of its fields in their notes."""
    schema = schema_of(layout)
    notes: dict[Route, dict[str, str]] = {}
    for name, known in fields.items():
        if route := locate(schema, name):
            said = {
                "unit": known.unit,
                "concept": known.concept,
                "comment": known.description,  # the key under which other Delta readers show it
                "lineage": json.dumps(known.lineage) if known.lineage else None,
            }
            notes[route] = {key: value for key, value in said.items() if value}

    def noted(column: Column, outer: Route) -> Column:
        route = (*outer, column.name)
        inner = tuple(noted(member, route) for member in column.members)
        # Stored values stay in the unit that they came in.
        unit = {"unit": column.notes["unit"]} if "unit" in column.notes else {}
        return replace(
            column, members=inner, notes={**column.notes, **notes.get(route, {}), **unit}
        )

    outermost = {route[0] for route in notes}
    return tuple(noted(c, ()) if c.name in outermost else c for c in layout)


def to_delta(layout: Layout) -> str:
    """The Delta schema of a table or a file with this layout."""
    own = [_field(name, "string", 0, {}) for name in (RUN, PART)]
    return json.dumps({"type": "struct", "fields": _fields(layout) + own})


@lru_cache(maxsize=8)
def from_delta(schema: str) -> Layout:
    """The layout that `to_delta` was given."""
    return _columns(f for f in json.loads(schema)["fields"] if f["name"] not in (RUN, PART))


def _fields(layout: Layout) -> list[dict[str, Any]]:
    fields = []
    for column in layout:
        own = {_NAME: None if column.name == column.stored else column.name, _NANOS: column.nanos}
        kind: object
        if column.leaf is None:
            kind = {"type": "struct", "fields": _fields(column.members)}
        else:
            kind, own[_TYPE] = spelling(column.leaf).delta, label(column.leaf)
        metadata = {**column.notes, **{k: v for k, v in own.items() if v is not None}}
        fields.append(_field(column.stored, kind, column.depth, metadata))
    return fields + [_field(c.nanos, "short", c.depth, {}) for c in layout if c.nanos]


def _field(name: str, kind: object, depth: int, metadata: dict[str, Any]) -> dict[str, Any]:
    for _ in range(depth):
        kind = {"type": "array", "elementType": kind, "containsNull": True}
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def _columns(fields: Iterable[dict[str, Any]]) -> Layout:
    columns = []
    for entry in fields:
        notes, kind, depth = dict(entry["metadata"]), entry["type"], 0
        while isinstance(kind, dict) and kind["type"] == "array":
            kind, depth = kind["elementType"], depth + 1
        name, nanos = notes.pop(_NAME, entry["name"]), notes.pop(_NANOS, None)
        leaf = spelled(kind, notes.pop(_TYPE, None)) if isinstance(kind, str) else None
        inner = _columns(kind["fields"]) if leaf is None else ()
        columns.append(Column(name, entry["name"], depth, leaf, inner, nanos, notes))
    remainders = {column.nanos for column in columns}
    return tuple(column for column in columns if column.stored not in remainders)
