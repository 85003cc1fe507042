"""Finds the values of records that differ from an example in nothing else.

Machines write the same keys in the same order. Such records have equally many marks, which give
the place of every value, and it only remains to prove that the bytes between are the example's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from taktline.formats.json.text import Places, Spans, Text

Keys: TypeAlias = tuple[str, ...]

_TOKEN = re.compile(rb'"[^"]*+"(?P<key>\s*+:)?|\[[^"{\0-\x1f]*\]|[^\s",{}]++')


class Hole(NamedTuple):
    """A value in a layout: the inside of a string, or else a whole value without any marks."""

    keys: Keys
    quoted: bool


class Match(NamedTuple):
    """The records that have a layout, and for each hole and record where its value is."""

    layout: "Layout"
    taken: Places
    starts: Places
    ends: Places


@dataclass(frozen=True)
class Layout:
    """An example's bytes as fixed pieces, with a hole between each two."""

    holes: list[Hole]
    objects: list[Keys]
    pieces: list[bytes]
    anchors: Places
    """For each piece but the outer two, the index of its first mark among the record's marks."""
    leads: Places
    """How far each of those pieces starts before that mark."""

    @classmethod
    def of(cls, example: bytes, record: dict[str, Any]) -> Self | None:
        """The layout of a valid record; none if it repeats a key or has marks within a list."""
        text, fields = Text(example), list(_fields(record, ()))
        tokens = list(_TOKEN.finditer(text.masked))
        values = [token for token in tokens if not token["key"]]
        holes = [Hole(keys, kind is str) for keys, kind in fields if kind is not dict]
        if not holes or len(values) != len(holes) or len(tokens) != len(fields) + len(holes):
            return None
        bounds = [0]
        for hole, token in zip(holes, values, strict=True):
            bounds += [token.start() + hole.quoted, token.end() - hole.quoted]
        pieces = [example[a:b] for a, b in zip(bounds[::2], [*bounds[1::2], None], strict=True)]
        inner = np.array(bounds[2:-1:2], np.intp)
        anchors = text.marks.searchsorted(inner)
        objects = [keys for keys, kind in fields if kind is dict]
        return cls(holes, objects, pieces, anchors, text.marks[anchors] - inner)

    def match(self, spans: Spans, among: Places, first_marks: Places) -> Match:
        """Those `among` the spans that have this layout. All have as many marks as the example."""
        text, sizes = spans.text, np.array([len(piece) for piece in self.pieces])
        places = np.empty((len(sizes), len(among)), np.intp)
        places[0], places[-1] = spans.starts[among], spans.ends[among] - sizes[-1]
        marks = text.marks.take(self.anchors[:, None] + first_marks[among])
        np.subtract(marks, self.leads[:, None], out=places[1:-1])
        # An extra key shifts all behind it, so the last pieces rule out most.
        by_size = defaultdict(list)
        for index in reversed(range(len(sizes))):
            by_size[len(self.pieces[index])].append(index)
        for size, indexes in by_size.items():
            count = len(text.data) - size + 1
            windows = np.ndarray(count, f"S{size}", text.data, strides=1)
            found = windows[places[indexes].clip(0, count - 1)]
            if found.tobytes() != b"".join(self.pieces[i] * len(among) for i in indexes):
                same = (found == np.array([[self.pieces[i]] for i in indexes])).all(axis=0)
                among, places = among[same], places.compress(same, axis=1)
        return Match(self, among, places[:-1] + sizes[:-1, None], places[1:])


def _fields(record: dict[str, Any], outer: Keys) -> Iterator[tuple[Keys, type]]:
    for key, value in record.items():
        yield (*outer, key), type(value)
        if type(value) is dict:
            yield from _fields(value, (*outer, key))
