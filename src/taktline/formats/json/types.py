"""The types of a JSON stream: how they are guessed, and how a record makes them grow.

Types are never changed in place. A record that fits gives back the very same object, so `is`
tells whether it changed them, and a record that is refused half way leaves no trace.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from math import isinf
from typing import Any, TypeAlias

import polars as pl

from taktline.formats.json.syntax import BOOLEAN, DECIMAL, SPACE, Decimal, Unreadable, spell
from taktline.model.batch import REASON, RECORD
from taktline.model.format import MAX_FIELDS
from taktline.model.schema import EXACT_IN_FLOAT, sibling
from taktline.model.source import ORIGIN, PAYLOAD


class Scalar(StrEnum):
    """The type of a single value."""

    NULL = auto()
    BOOL = auto()
    TEXT = auto()
    STAMP = auto()
    """Text that also takes numbers, as they were written."""
    FLOAT = auto()
    INT = auto()
    """Integers that have all been exact in a float, so the field may still become one."""
    INT64 = auto()
    INT128 = auto()


NULL, BOOL, TEXT, STAMP, FLOAT, INT, INT64, INT128 = Scalar


@dataclass(frozen=True, eq=False)
class Items:
    """The type of a list."""

    inner: "Type"


@dataclass(frozen=True, eq=False)
class Members:
    """The type of an object: its columns, and for each key its column and perhaps a sibling."""

    columns: dict[str, "Type"] = field(default_factory=dict)
    homes: dict[str, str] = field(default_factory=dict)
    siblings: dict[str, str] = field(default_factory=dict)

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        return {name: dtype_of(kind) for name, kind in self.columns.items()}

    @cached_property
    def size(self) -> int:
        """The number of columns, nested ones included."""
        nested = (_innermost(kind) for kind in self.columns.values() if type(kind) is not Scalar)
        return len(self.columns) + sum(kind.size for kind in nested if type(kind) is Members)


Type: TypeAlias = Scalar | Items | Members
Path: TypeAlias = tuple[str | None, ...]
"""The keys that lead to a value; None stands for the items of a list."""

_DTYPES: dict[Type, pl.DataType] = {
    NULL: pl.Null(),
    BOOL: pl.Boolean(),
    TEXT: pl.String(),
    STAMP: pl.String(),
    FLOAT: pl.Float64(),
    INT: pl.Int64(),
    INT64: pl.Int64(),
    INT128: pl.Int128(),
}
_DECLARED = {"integer": INT, "decimal": FLOAT, "text": STAMP, "boolean": BOOL}
_INTEGERS = (INT, INT64, INT128)
_RESERVED = {RECORD, REASON, PAYLOAD, ORIGIN}
_NO_READING = {"n/a", "#n/a", "nan"}
"""Placeholders that say nothing of a field's type, so one that comes first must not settle it."""

_SMALL = "0|-?(?:[1-9][0-9]{0,14}|[1-8][0-9]{15})"
_UNQUOTED: dict[Type, str] = {
    BOOL: BOOLEAN,
    FLOAT: f"{_SMALL}|{DECIMAL}",
    INT: _SMALL,
    INT64: "0|-?(?:[1-9][0-9]{0,17}|(?:[1-8][0-9]|9[01])[0-9]{17})",
    INT128: "0|-?[1-9][0-9]{0,37}",
}


class Clash(Exception):
    """A value that its field's type cannot be widened to hold exactly."""


class Typing:
    """Turns parsed objects into rows. New fields start with the type that the user has `declared`
    for their dotted path, or else with their type in `seeds`."""

    def __init__(
        self,
        verbatim: Collection[str],
        declared: Mapping[str, str] | None = None,
        seeds: Mapping[Path, Type] | None = None,
    ) -> None:
        self._verbatim, self._declared = verbatim, declared or {}
        self._seeds = seeds or {}

    def guess(self, records: list[dict[str, Any]]) -> Members:
        """The types for all these records. A field of mixed kinds takes its most varied one, so
        that neither a placeholder such as "n/a" nor a stray number decides."""
        seeded, types = Typing(self._verbatim, self._declared, dict(_seeds(records, ()))), Members()
        for record in records:
            with suppress(Unreadable):
                types, _ = seeded.row(record, types)
        return types

    def row(
        self, record: dict[str, Any], types: Members, path: Path = ()
    ) -> tuple[Members, dict[str, Any]]:
        """The types that hold the object too, and its values by column."""
        grown, row = types, {}
        for key, value in record.items():
            name = grown.homes.get(key)
            if name is None:
                grown = _own(grown, types)
                name = grown.homes[key] = _add(grown, key, self._first((*path, key)), path)
            kind = grown.columns[name]
            if value is None or (kind is TEXT and type(value) is str):
                row[name] = value
                continue
            try:
                wider, row[name] = self.value(value, kind, (*path, key))
            except Clash:
                if key not in grown.siblings:
                    grown = _own(grown, types)
                    grown.siblings[key] = _add(grown, sibling(name), TEXT, path)
                row[grown.siblings[key]] = value if type(value) is str else spell(value)
                continue
            if wider is not kind:
                grown = _own(grown, types)
                grown.columns[name] = wider
        if grown is not types and grown.size > MAX_FIELDS:
            raise _too_wide()
        return grown, row

    def value(self, value: Any, kind: Type, path: Path) -> tuple[Type, Any]:
        """The type that holds the value too, and the value as Polars takes it; or Clash."""
        given = type(value)
        if given is Decimal:
            if kind is STAMP:
                return kind, value.decode()
            if kind is FLOAT or kind is INT or kind is NULL:
                number = float(value)
                if not isinf(number) or value.endswith(b"Infinity"):
                    return FLOAT, number
        elif given is int:
            if kind is STAMP:
                return kind, str(value)
            needed = _integer_type(value)
            if kind is FLOAT and needed is INT:
                return kind, float(value)
            if needed and (kind is needed or kind is NULL):
                return needed, value
            if needed and kind in _INTEGERS:
                return max(kind, needed, key=_INTEGERS.index), value
        elif value is None or (given is str and kind is STAMP):
            return kind, value
        elif given is dict:
            if kind is NULL and not value:
                return kind, None
            if isinstance(members := Members() if kind is NULL else kind, Members):
                members, row = self.row(value, members, path)
                return members, row if members.columns else None
        elif given is list:
            if isinstance(items := Items(NULL) if kind is NULL else kind, Items):
                return self._list(value, items, (*path, None))
        elif kind is NULL and given is str and value.lower() in _NO_READING:
            return kind, None
        elif kind in (NULL, own := TEXT if given is str else BOOL):
            return own, value
        raise Clash

    def _list(self, values: list[Any], kind: Items, path: Path) -> tuple[Items, list[Any]]:
        inner, items = self._seeds.get(path, NULL) if kind.inner is NULL else kind.inner, []
        for value in values:
            inner, item = self.value(value, inner, path)
            items.append(item)
        return kind if inner is kind.inner else Items(inner), items

    def _first(self, path: Path) -> Type:
        if (name := _dotted(path)) in self._verbatim:
            return STAMP
        return _DECLARED.get(self._declared.get(name, ""), self._seeds.get(path, NULL))

    def load(self, saved: Any, path: Path = ()) -> Any:
        """The types that `dump` described."""
        if isinstance(saved, str):
            return STAMP if _dotted(path) in self._verbatim else Scalar(saved)
        if "items" in saved:
            return Items(self.load(saved["items"], (*path, None)))
        columns = {name: self.load(kind, (*path, name)) for name, kind in saved["columns"]}
        return Members(columns, dict(saved["homes"]), dict(saved["siblings"]))


def dump(kind: Type) -> Any:
    """Types as JSON."""
    if isinstance(kind, Scalar):
        return kind.value
    if isinstance(kind, Items):
        return {"items": dump(kind.inner)}
    columns = [[name, dump(inner)] for name, inner in kind.columns.items()]
    return {"columns": columns, "homes": kind.homes, "siblings": kind.siblings}


def dtype_of(kind: Type) -> pl.DataType:
    """The type of the column. An object without fields is null, as no file format can store it."""
    if isinstance(kind, Scalar):
        return _DTYPES[kind]
    if isinstance(kind, Items):
        return pl.List(dtype_of(kind.inner))
    return pl.Struct(kind.schema) if kind.columns else pl.Null()


def unquoted(kind: Type) -> str:
    """A pattern of values without quotes that surely fit the type as it is. It may be empty."""
    if isinstance(kind, Items):
        item = f"(?:{'|'.join(filter(None, [unquoted(kind.inner), 'null']))}){SPACE}"
        return rf"\[{SPACE}(?:{item}(?:,{SPACE}{item})*)?\]" if _is_shallow(kind) else ""
    return _UNQUOTED.get(kind, "")


def _is_shallow(kind: Items) -> bool:
    """Whether a list has no quotes and at most two levels, as each one doubles the pattern."""
    inner = kind.inner.inner if isinstance(kind.inner, Items) else kind.inner
    return inner is NULL or inner in _UNQUOTED


def objects(kind: Type, prefix: str = "") -> Iterator[tuple[str, Members]]:
    """Every object within a type, with the dotted path in front of its fields."""
    if isinstance(members := _innermost(kind), Members):
        yield prefix, members
        for name, inner in members.columns.items():
            if type(inner) is not Scalar:
                yield from objects(inner, f"{prefix}{name}.")


def remarks(types: Members) -> Iterator[str]:
    """A sentence for each field whose values are not all found under its own name."""
    for at, members in objects(types):
        for key, name in members.homes.items():
            if key != name:
                yield f'The field "{at}{key}" is read as "{at}{name}", as its own name is not free.'
        for key, name in members.siblings.items():
            yield f'Values of "{at}{key}" that do not fit its type are kept in "{at}{name}".'


def _seeds(records: Iterable[dict[str, Any]], path: Path) -> Iterator[tuple[Path, Type]]:
    by_key = defaultdict(list)
    for record in records:
        for key, value in record.items():
            by_key[key].append(value)
    for key, values in by_key.items():
        yield from _seed(values, (*path, key))


def _seed(values: list[Any], path: Path) -> Iterator[tuple[Path, Type]]:
    given: defaultdict[type, list[Any]] = defaultdict(list)
    for value in values:
        given[type(value)].append(value)
    integers, decimals = set(given[int]), set(given[Decimal])
    inexact = sum(abs(number) > EXACT_IN_FLOAT for number in integers)
    number = INT64 if inexact > len(decimals) else FLOAT if decimals else INT
    variety: dict[Type, int] = {
        NULL: 0,
        number: len(integers) + len(decimals),
        BOOL: len(set(given[bool])),
        Members(): sum(map(bool, given[dict])),
        Items(NULL): sum(map(bool, given[list])),
        TEXT: len({text for text in given[str] if text.lower() not in _NO_READING}),
    }
    yield path, (chosen := max(variety, key=variety.__getitem__))
    if isinstance(chosen, Members):
        yield from _seeds(given[dict], path)
    elif isinstance(chosen, Items):
        yield from _seed([item for items in given[list] for item in items], (*path, None))


def _integer_type(number: int) -> Scalar | None:
    if -EXACT_IN_FLOAT <= number <= EXACT_IN_FLOAT:
        return INT
    return INT64 if -(2**63) <= number < 2**63 else INT128 if abs(number) < 2**127 else None


def _own(grown: Members, given: Members) -> Members:
    """The copy of the given types that one record may change."""
    if grown is not given:
        return grown
    return Members(given.columns.copy(), given.homes.copy(), given.siblings.copy())


def _add(members: Members, name: str, kind: Type, path: Path) -> str:
    if len(members.columns) >= MAX_FIELDS:
        raise _too_wide()
    while not name or name in members.columns or (name in _RESERVED and not path):
        name += "_"
    members.columns[name] = kind
    return name


def _too_wide() -> Unreadable:
    return Unreadable(
        f"its new fields would exceed the limit of {MAX_FIELDS:,} for a stream. "
        "If ids or times are used as keys, send them as values."
    )


def _innermost(kind: Type) -> Type:
    return _innermost(kind.inner) if isinstance(kind, Items) else kind


def _dotted(path: Path) -> str:
    return ".".join("[]" if key is None else key for key in path)
