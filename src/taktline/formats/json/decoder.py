"""The decoder of both JSON formats."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

import polars as pl

from taktline.formats.json.rows import Reading
from taktline.formats.json.split import split_file, split_messages
from taktline.formats.json.syntax import Unreadable, parse
from taktline.formats.json.text import Places, Spans
from taktline.formats.json.types import Members, Typing, dump, remarks
from taktline.model.batch import State
from taktline.model.errors import StateError
from taktline.model.format import GUESS_FROM, MAX_RECORD, Cursor, Decoded, Decoder, Supply, Unread

GUESS_BYTES = 4 * 2**20
"""Only records that start within this many bytes take part in the guess."""

KEPT_OF_OVERLONG = 64 * 2**10
_VERSION = 1


class JsonDecoder(Decoder):
    """Reads files line by line or as documents, and messages of any JSON."""

    def __init__(self, verbatim: Collection[str], by_line: bool) -> None:
        self._typing, self._by_line = Typing(frozenset(verbatim)), by_line
        self._types: Members | None = None
        self._dumped: tuple[Members | None, object] = None, None

    def decode(self, data: bytes, cursor: Cursor, supply: Supply) -> Decoded:
        split = split_file(data, cursor, supply is Supply.END, self._by_line)
        records, objects = split.records, split.objects
        sample = None
        if self._types is None:
            enough = len(objects) >= GUESS_FROM or split.consumed >= GUESS_BYTES
            if not enough and supply is Supply.MORE:
                return Decoded()
            sample = objects[: min(GUESS_FROM, int(objects.starts.searchsorted(GUESS_BYTES)))]
        raw = partial(_record, objects.text.data, records.starts, records.ends, records.numbers)
        decoded = self._read(objects, sample, raw)
        decoded.consumed = split.consumed
        cursor.update(split.cursor)
        return decoded

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        messages = [payload or b"" for payload in payloads.to_list()]
        if not messages:
            return Decoded()
        objects, sample = split_messages(messages), None
        if self._types is None and len(objects):
            sample = objects[objects.numbers == objects.numbers[0]]
        return self._read(objects, sample, messages.__getitem__)

    def snapshot(self) -> State:
        if self._types and self._dumped[0] is not self._types:
            self._dumped = self._types, dump(self._types)
        return {"version": _VERSION, "types": self._types and self._dumped[1]}

    def restore(self, state: State) -> None:
        if state.get("version", _VERSION) > _VERSION:
            raise StateError("the saved JSON types are from a newer release. Upgrade Taktline.")
        self._types = self._typing.load(state["types"]) if state.get("types") else None

    def _read(self, objects: Spans, sample: Spans | None, raw: Callable[[int], bytes]) -> Decoded:
        if not len(objects):
            return Decoded(raw=raw)
        before = self._types or Members()
        reading = Reading(objects, before if sample is None else self._guess(sample), self._typing)
        decoded = Decoded(reading.frames, raw=raw)
        for index, reason in reading.refusals:
            number = int(objects.numbers[index])
            neighbours = objects.numbers[max(index - 1, 0) : index + 2].tolist()
            piece = objects.text.data[objects.starts[index] : objects.ends[index]]
            is_part = piece and neighbours.count(number) > 1
            decoded.unread.append(Unread(number, piece if is_part else raw(number), reason))
        if reading.types is not before:
            known = set(remarks(before))
            decoded.notes = [remark for remark in remarks(reading.types) if remark not in known]
        self._types = reading.types
        return decoded

    def _guess(self, sample: Spans) -> Members:
        records = []
        for start, end in zip(sample.starts.tolist(), sample.ends.tolist(), strict=True):
            with suppress(Unreadable):
                records += parse(sample.text.data[start:end])
        return self._typing.guess(records)


def _record(data: bytes, starts: Places, ends: Places, numbers: Places, number: int) -> bytes:
    index = number - numbers[0]
    start, end = starts[index], ends[index]
    if end - start > MAX_RECORD:
        return data[start : start + KEPT_OF_OVERLONG]
    return data[start:end].rstrip(b"\r\n")
