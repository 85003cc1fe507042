"""The base of decoders whose records are JSON objects, or can be spelt as such."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from taktline.formats.json.rows import Reading
from taktline.formats.json.split import joined
from taktline.formats.json.syntax import Unreadable, parse
from taktline.formats.json.text import Spans
from taktline.formats.json.types import Members, Typing, dump, remarks
from taktline.model.batch import State
from taktline.model.errors import StateError
from taktline.model.format import GUESS_FROM, Decoded, Decoder, Unread

GUESS_BYTES = 4 * 2**20
"""Only records that start within this many bytes take part in the guess."""

_VERSION = 1


class TypedDecoder(Decoder):
    """Keeps a stream's types, and makes rows of objects."""

    def __init__(
        self, verbatim: Collection[str], declared: Mapping[str, str] | None = None
    ) -> None:
        self._typing = Typing(frozenset(verbatim), declared)
        self._types: Members | None = None
        self._dumped: tuple[Members | None, object] = None, None
        self._live = False
        """Whether it reads messages, which are never refused as a whole: they would come again."""

    def snapshot(self) -> State:
        if self._types and self._dumped[0] is not self._types:
            self._dumped = self._types, dump(self._types)
        return {"version": _VERSION, "types": self._types and self._dumped[1]}

    def restore(self, state: State) -> None:
        if state.get("version", _VERSION) > _VERSION:
            raise StateError("the saved types are from a newer release. Upgrade Taktline.")
        self._types = self._typing.load(state["types"]) if state.get("types") else None

    def _read(self, objects: Spans, sample: Spans | None, decoded: Decoded) -> None:
        """Add the objects' rows to `decoded`. The `sample`, if any, gives the first types."""
        before = self._types or Members()
        types = before if sample is None else self._guess(sample)
        reading = Reading(objects, types, self._typing, may_refuse=not self._live)
        decoded.frames += reading.frames
        for index, reason in reading.refusals:
            number = int(objects.numbers[index])
            neighbours = objects.numbers[max(index - 1, 0) : index + 2].tolist()
            piece = objects.text.data[objects.starts[index] : objects.ends[index]]
            is_part = piece and neighbours.count(number) > 1
            decoded.unread.append(Unread(number, piece if is_part else decoded.raw(number), reason))
        if reading.types is not before:
            known = set(remarks(before))
            decoded.notes += [remark for remark in remarks(reading.types) if remark not in known]
        self._types = reading.types

    def _read_spelt(self, pieces: Iterable[Spans], sampled: int, decoded: Decoded) -> None:
        """Read objects that stand for records. The types come from a file's records up to the
        number `sampled`, or from the first message that has a row."""
        for objects in filter(len, pieces):
            sample = None
            if self._types is None:
                last = objects.numbers[0] if self._live else sampled
                sample = first_of(objects[objects.numbers <= last])
            self._read(objects, sample, decoded)
        decoded.unread.sort(key=lambda unread: unread.record)

    def _guess(self, sample: Spans) -> Members:
        records = []
        for raw in sample:
            with suppress(Unreadable):
                records += parse(raw)
        return self._typing.guess(records)


def first_of(objects: Spans) -> Spans:
    """The records that types are guessed from."""
    return objects[: min(GUESS_FROM, int(objects.starts.searchsorted(GUESS_BYTES)))]


def in_pieces(rows: Iterable[tuple[int, str]]) -> Iterator[Spans]:
    """Numbered objects, so many at a time that the first piece holds all that `first_of` takes."""
    numbers, texts, size = [], [], 0
    for number, row in rows:
        numbers.append(number)
        texts.append(row.encode())
        if (size := size + len(texts[-1])) >= GUESS_BYTES:
            yield replace(joined(texts), numbers=np.array(numbers))
            numbers, texts, size = [], [], 0
    if texts:
        yield replace(joined(texts), numbers=np.array(numbers))
