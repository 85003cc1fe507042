"""The decoder of both JSON formats."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial

import polars as pl

from taktline.formats.json.records import Unwrapping
from taktline.formats.json.split import Split, split_file, split_messages
from taktline.formats.json.syntax import Unreadable, parse
from taktline.formats.json.text import Places, Spans
from taktline.formats.json.typed import GUESS_BYTES, TypedDecoder, first_of, in_pieces
from taktline.model.format import GUESS_FROM, MAX_RECORD, Cursor, Decoded, Supply, Unread

KEPT_OF_OVERLONG = 64 * 2**10


class JsonDecoder(TypedDecoder):
    """Reads files line by line or as documents, and messages of any JSON."""

    def __init__(
        self,
        verbatim: Collection[str],
        by_line: bool,
        unwrapping: Unwrapping | None = None,
        declared: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(verbatim, declared)
        self._by_line, self._unwrapping = by_line, unwrapping

    def decode(self, data: bytes, cursor: Cursor, supply: Supply) -> Decoded:
        split = self._split_file(data, cursor, supply is Supply.END)
        records, objects = split.records, split.objects
        sample = None
        if self._types is None:
            enough = len(objects) >= GUESS_FROM or split.size >= GUESS_BYTES
            if not enough and supply is Supply.MORE:
                return Decoded()
            sample = first_of(objects)
        raw = partial(_record, objects.text.data, records.starts, records.ends, records.numbers)
        decoded = Decoded(consumed=split.consumed, raw=raw)
        if len(objects):
            self._take(objects, sample, decoded)
            self._types = self._types or self._typing.guess([])
        cursor.update(split.cursor)
        return decoded

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        messages = [payload or b"" for payload in payloads.to_list()]
        decoded, self._live = Decoded(raw=messages.__getitem__), True
        if not messages:
            return decoded
        if objects := self._split_messages(messages):
            sample = objects[objects.numbers == objects.numbers[0]] if self._types is None else None
            self._take(objects, sample, decoded)
        return decoded

    def _split_file(self, data: bytes, cursor: Cursor, last: bool) -> Split:
        return split_file(data, cursor, last, self._by_line)

    def _split_messages(self, messages: list[bytes]) -> Spans:
        return split_messages(messages)

    def _take(self, objects: Spans, sample: Spans | None, decoded: Decoded) -> None:
        if self._unwrapping:
            rows = _unwrapped(objects, self._unwrapping, decoded)
            self._read_spelt(in_pieces(rows), int(sample.numbers[-1]) if sample else 0, decoded)
        else:
            self._read(objects, sample, decoded)


def _unwrapped(objects: Spans, how: Unwrapping, decoded: Decoded) -> Iterator[tuple[int, str]]:
    for number, raw in zip(objects.numbers.tolist(), objects, strict=True):
        try:
            rows = how.rows(parse(raw), len(raw))
        except Unreadable as fault:
            kept = raw if 0 < len(raw) <= MAX_RECORD else decoded.raw(number)
            decoded.unread.append(Unread(number, kept, str(fault)))
        else:
            yield from ((number, row) for row in rows)
    decoded.notes += how.notes()


def _record(data: bytes, starts: Places, ends: Places, numbers: Places, number: int) -> bytes:
    index = number - numbers[0]
    start, end = starts[index], ends[index]
    if end - start > MAX_RECORD:
        return data[start : start + KEPT_OF_OVERLONG]
    return data[start:end].rstrip(b"\r\n")
