"""Makes records of the chosen elements: each a name and a text for every field."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from taktline.formats.json.records import MAX_GROWTH
from taktline.formats.xml.parser import Parser
from taktline.model.format import MAX_FIELDS, MAX_RECORD

_NAME = r"[^\s/*\[\]@]+"
_PATH = re.compile(rf"/*((?:\*|{_NAME})(?:/(?:\*|{_NAME}))*)(?:\[@({_NAME})\])?")
_MAX_SKIPPED = 10
_MAX_ENCLOSING = 2**14

ELEMENT, VALUE = "element", "value"


class Choice(NamedTuple):
    """The end of a path of names or `*`, and perhaps an attribute that the element must have."""

    names: list[str]
    attribute: str | None

    @classmethod
    def of(cls, path: str) -> Self:
        if not (match := _PATH.fullmatch(path)):
            raise ValueError(f'expected one such as Row, Samples/* or *[@time], not "{path}"')
        return cls([name.rpartition(":")[2] for name in match[1].split("/")], match[2])

    def takes(self, path: list[str], attributes: dict[str, str]) -> bool:
        """Whether it chooses the last element of a path. `*` alone never means the root."""
        if len(path) < len(self.names) + (self.names == ["*"]):
            return False
        ends = zip(reversed(self.names), reversed(path), strict=False)
        named = all(wanted in ("*", name) for wanted, name in ends)
        return named and (self.attribute is None or self.attribute in attributes)


class Record(NamedTuple):
    """An element's fields, and its bytes in UTF-8."""

    fields: dict[str, str]
    raw: bytes


@dataclass(slots=True)
class _Open:
    """An element that has not ended. Outside a record, `fields` are those it gives to records."""

    name: str
    fields: dict[str, str] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    size: int = 0
    is_leaf: bool = True


class Elements(Parser):
    """Collects `records` as it is fed, and the names of elements whose content is `skipped`."""

    def __init__(self, head: bytes, paths: Sequence[str]) -> None:
        super().__init__(head)
        self._choices = [Choice.of(path) for path in paths]
        self._named = len(paths) > 1 or self._choices[0].names[-1] == "*"
        self._open: list[_Open] = []
        self._fields: dict[str, str] = {}
        self._repeats: dict[str, int] = {}
        self._depth = 0
        self._unused: dict[str, str] = {}
        self._size = 0
        self.records: list[Record] = []
        self.skipped: dict[str, None] = {}

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self._open:
            self._open[-1].is_leaf = False
        if self._depth:
            inner = len(self._open) > self._depth
            own = self._free(f"{self._open[-1].name}.{name}" if inner else name)
            self._open.append(_Open(own))
            for key, value in attributes.items():
                self._fields[self._free(f"{own}.{key}")] = value
        elif any(choice.takes(self.path, attributes) for choice in self._choices):
            self._depth, self.needed = len(self.path), self.place
            self._fields, self._repeats = attributes, dict.fromkeys(attributes, 1)
            self._open.append(_Open(name))
        else:
            self._open.append(_Open(name, {f"{name}.{k}": v for k, v in attributes.items()}))

    def text(self, text: str) -> None:
        element = self._open[-1]
        if element.size <= MAX_RECORD and (element.texts or not text.isspace()):
            element.texts.append(text)
            element.size += len(text)

    def end(self) -> None:
        element = self._open.pop()
        text = "".join(element.texts).strip()
        if not self._depth:
            self._end_outside(element, text)
        elif len(self._open) < self._depth:
            self._end_record(element.name, text)
        elif text:
            self._fields[element.name] = text

    def _end_record(self, name: str, text: str) -> None:
        fields = self._fields
        if text:
            fields[self._free(VALUE)] = text
        if self._named:
            fields = {self._free(ELEMENT): name} | fields
        for outer in reversed(self._open):
            for key, value in outer.fields.items():
                fields[self._free(key)] = value
                self._unused.pop(key, None)
                self._size += len(value)
        self.records.append(Record(fields, self.since(self.needed or 0)))
        self._depth, self.needed = 0, None

    def _end_outside(self, element: _Open, text: str) -> None:
        lost = bool(text or (element.is_leaf and element.fields))
        if text and element.is_leaf and self._open:
            outer = self._open[-1]
            name = f"{outer.name}.{element.name}"
            if len(outer.fields) < MAX_FIELDS and element.size < _MAX_ENCLOSING:
                lost = name in self._unused or bool(element.fields)
                outer.fields[name], self._unused[name] = text, element.name
        unused = [self._unused.pop(name) for name in element.fields if name in self._unused]
        for name in unused + [element.name] * lost:
            if len(self.skipped) < _MAX_SKIPPED:
                self.skipped[name] = None

    def _free(self, wanted: str) -> str:
        """A name that no other field of the record has."""
        name = wanted
        while name in self._repeats:
            self._repeats[wanted] += 1
            name = f"{wanted}_{self._repeats[wanted]}"
        self._repeats[name] = 1
        self._size += len(name)
        if self._size > MAX_RECORD and self._size > MAX_GROWTH * self.place:
            self.refuse(
                f"its rows exceed the limit of {MAX_GROWTH} times its size, as each repeats what "
                'encloses it. Name larger elements in "records".'
            )
        if len(self._repeats) > MAX_FIELDS:
            self.refuse(
                f"a record has more than the limit of {MAX_FIELDS:,} fields. "
                'Name smaller elements in "records".'
            )
        return name
