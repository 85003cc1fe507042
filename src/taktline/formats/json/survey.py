"""Guesses `records` and `embedded` from a file's first documents. In doubt, a document is a row."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, BinaryIO

from taktline.formats.json.records import Object, holds_list, open_embedded
from taktline.formats.json.split import split_file
from taktline.formats.json.syntax import Decimal, Unreadable, parse, spell
from taktline.formats.json.typed import first_of
from taktline.model.format import MAX_RECORD

_FIRST_LOOK = 2**19
_ITEMS = 50
_LONG = 10
_DATE = re.compile(r"\s*(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4})(?:$|[T ,]+\d)")
_EPOCH = re.compile(r"[1-4]\d{9}(?:\d{3}){0,3}(?:\.\d+)?")
_TIMELY = re.compile(r"(?i)^t$|(?<![a-z])ts$|time|stamp|date|epoch|zeit")


def is_stamp(name: str, text: str) -> bool:
    """Whether a field evidently holds a point in time."""
    return bool(_DATE.match(text) or (_EPOCH.fullmatch(text) and _TIMELY.search(name)))


def guess_options(file: BinaryIO, by_line: bool, given: dict[str, Any]) -> dict[str, Any]:
    """The given options, and those that the first documents call for."""
    documents, options = _first_documents(file, by_line), dict(given)
    if "embedded" not in given and (embedded := _embedded(documents)):
        options["embedded"] = embedded
    for path in options.get("embedded", ()):
        open_embedded(documents, path)
    if "records" not in given:
        found = Counter(path for document in documents if (path := _series(document)))
        for path, count in found.most_common(1):
            if count >= 0.9 * len(documents):
                options["records"] = path
    return options


def _first_documents(file: BinaryIO, by_line: bool) -> list[Object]:
    data, documents = b"", []
    for size in (_FIRST_LOOK, MAX_RECORD):
        data += (more := file.read(size))
        if objects := split_file(data, {}, len(more) < size, by_line).objects:
            break
    for raw in first_of(objects):
        with suppress(Unreadable):
            documents += parse(raw)
    return documents


def _embedded(documents: list[Object]) -> list[str]:
    """The fields whose texts are mostly JSON objects or lists."""
    votes: defaultdict[str, int] = defaultdict(int)
    for document in documents:
        for path, value in _values(document, ""):
            if type(value) is str and value:
                nested = value.lstrip()[:1] in "{[" and open_embedded(value, None) is not value
                votes[path] += 1 if nested else -1
    return [path for path, vote in votes.items() if vote > 0]


def _values(value: Object, prefix: str) -> Iterator[tuple[str, Any]]:
    """Each field with its path, and each within the first items of lists."""
    for key, field in value.items():
        yield prefix + key, field
        for item in field[:_ITEMS] if type(field) is list else [field]:
            if type(item) is dict:
                yield from _values(item, f"{prefix}{key}.")


def _series(document: Object) -> str | None:
    """The path of the one series that a document is wrapped around."""
    if _is_curve(document):
        return "."
    timed, values = _stamp(document) is not None, list(_values(document, ""))
    tables = [(path, value[:_ITEMS]) for path, value in values if _is_table(value)]
    found = {path for path, value in values if type(value) is dict and _is_curve(value)}
    found |= {f"{path}." for path, items in tables if all(map(_is_curve, items))}
    for path, items in tables:
        stamps = [_stamp(item) for item in items]
        moving = len(set(stamps)) > max(1, len(stamps) // _LONG)
        if stamps.count(None) * _LONG <= len(stamps) and (moving or not timed):
            found.add(path)
    found = {path for path in found if not any(_is_below(other, path) for other in found)}
    if not found and not timed and len(tables) == 1:
        [(path, items)] = tables
        if len(document) == 1 or len(items) >= _LONG:
            return path
    return found.pop() if len(found) == 1 else None


def _is_below(inner: str, outer: str) -> bool:
    return inner.startswith(f"{outer}.")


def _is_table(value: Any) -> bool:
    return type(value) is list and bool(value) and all(type(item) is dict for item in value)


def _is_curve(value: Object) -> bool:
    """Whether an object has equally long arrays, of which one is evidently a clock."""
    arrays = {name: items for name, items in value.items() if type(items) is list and items}
    if len(arrays) < 2 or len(set(map(len, arrays.values()))) > 1:
        return False
    for name, items in arrays.items():
        first = items[:_ITEMS]
        if all(type(item) is str and is_stamp(name, item) for item in first):
            return True
        if _TIMELY.search(name) and all(type(item) in (int, Decimal) for item in first):
            steps = list(pairwise(float(spell(item)) for item in first))
            if steps and all(earlier <= later for earlier, later in steps):
                return True
    return False


def _stamp(value: Object) -> str | None:
    """The first time that an object has outside its lists."""
    for name, field in value.items():
        if type(field) is dict:
            if stamp := _stamp(field):
                return stamp
        elif not holds_list(field):
            text = field if type(field) is str else spell(field)
            if is_stamp(name, text):
                return text
    return None
