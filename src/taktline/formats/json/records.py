"""Finds the rows within a document: the options `records` and `embedded`."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

from taktline.formats.json.syntax import Unreadable, parse_value, spell
from taktline.model.errors import nearest

Object: TypeAlias = dict[str, Any]

MAX_GROWTH = 200
MAX_ROWS_SIZE = 256 * 2**20
"""Every row repeats its enclosing fields, so a small document could fill the memory."""

_MAX_NOTES = 20


class Unwrapping:
    """Turns parsed documents into rows, each spelt as a JSON object."""

    def __init__(self, records: str | None, embedded: Collection[str]) -> None:
        self._records = records
        self._embedded = sorted(embedded, key=len)
        self._left_out: dict[str, bool] = {}

    def rows(self, documents: list[Object], size: int) -> list[str]:
        """All rows of the documents in `size` bytes, or Unreadable."""
        rows, room = [], min(MAX_GROWTH * size, MAX_ROWS_SIZE)
        for document in documents:
            for path in self._embedded:
                open_embedded(document, path)
            for row in self._within(document):
                rows.append(spell(row))
                if (room := room - len(rows[-1])) < 0:
                    raise Unreadable(
                        f"its rows would exceed the limit of {MAX_GROWTH} times its size, or "
                        f'{MAX_ROWS_SIZE >> 20} MiB. Shorten "records", so that lists stay lists.'
                    )
        return rows

    def notes(self) -> list[str]:
        """A sentence for each field that was left out since the last call, and never before."""
        fresh = [name for name, told in self._left_out.items() if not told]
        self._left_out = dict.fromkeys(self._left_out, True)
        return [f'"{name}" holds a list beside "records", and is left out.' for name in fresh]

    def _within(self, document: Object) -> Iterator[Object]:
        if self._records is None:
            return iter([document])
        return self._follow(document, "" if self._records == "." else self._records, {}, "")

    def _follow(self, value: Any, path: str | None, outer: Object, at: str) -> Iterator[Object]:
        """The rows at a path below `value`. `outer` has the enclosing fields by place and name."""
        if type(value) is list:
            for item in value:
                if path is None or type(item) is not dict:
                    yield _joined(outer, item if type(item) is dict else {"value": item})
                elif path and not _step(item, path):
                    yield _joined(outer, self._beside(item, None))
                else:
                    yield from self._follow(item, path, outer, at)
        elif type(value) is not dict:
            raise Unreadable(f'"{at}" is neither a list nor an object (option "records").')
        elif not path:
            yield from (_joined(outer, row) for row in _by_index(value))
        elif step := _step(value, path):
            key, rest = step
            outer = outer | {at or "document": self._beside(value, key)}
            yield from self._follow(value[key], rest, outer, key)
        else:
            raise Unreadable(f'it has no field "{path}" (option "records"). {nearest(path, value)}')

    def _beside(self, value: Object, key: str | None) -> Object:
        kept = {}
        for name, item in value.items():
            if name == key:
                continue
            if not holds_list(item):
                kept[name] = item
            elif item and len(self._left_out) < _MAX_NOTES:
                self._left_out.setdefault(name, False)
        return kept


def open_embedded(value: Any, path: str | None) -> Any:
    """The value with the JSON text at a path parsed, in place. Other text is kept."""
    if type(value) is list:
        value[:] = [open_embedded(item, path) for item in value]
    elif type(value) is dict and path and (step := _step(value, path)):
        value[step[0]] = open_embedded(value[step[0]], step[1])
    elif type(value) is str and path is None:
        with suppress(Unreadable):
            return parse_value(value)
    return value


def holds_list(value: Any) -> bool:
    """Whether a value is a list, or an object with one somewhere."""
    return type(value) is list or (type(value) is dict and any(map(holds_list, value.values())))


def _step(value: Object, path: str) -> tuple[str, str | None] | None:
    """The key that a path starts with, and the rest. A name with dots wins over a path."""
    if path in value:
        return path, None
    end = len(path)
    while (end := path.rfind(".", 0, end)) >= 0:
        if path[:end] in value:
            return path[:end], path[end + 1 :]
    return None


def _by_index(value: Object) -> Iterator[Object]:
    arrays = {name: item for name, item in value.items() if type(item) is list}
    filled = {name: items for name, items in arrays.items() if items}
    if len(set(map(len, filled.values()))) > 1:
        sizes = ", ".join(f'"{name}" {len(items)}' for name, items in list(filled.items())[:10])
        raise Unreadable(f'its lists differ in length ({sizes}). Name one of them in "records".')
    if not arrays:
        yield value
    common = value | dict.fromkeys(arrays)
    for items in zip(*filled.values(), strict=True):
        yield common | dict(zip(filled, items, strict=True))


def _joined(outer: Object, row: Object) -> Object:
    """The row with the enclosing fields. One whose name is taken gets its place in front."""
    row = dict(row)
    for place, fields in reversed(outer.items()):
        for name, item in fields.items():
            while name in row:
                name = f"{place}_{name}"
            row[name] = item
    return row
