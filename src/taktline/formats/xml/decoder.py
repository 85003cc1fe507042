"""Reads XML records, and leaves their types to the JSON reader."""

from collections.abc import Collection, Iterator, Sequence
from typing import BinaryIO

import polars as pl

from taktline.formats.json.typed import GUESS_BYTES, TypedDecoder, in_pieces
from taktline.formats.xml.elements import Elements, Record
from taktline.formats.xml.guess import HEAD, guess_records
from taktline.formats.xml.values import Kinds
from taktline.model.batch import State
from taktline.model.errors import InputError
from taktline.model.format import GUESS_FROM, Cursor, Decoded, Unread

_BLOCK = 2**16
_PIECE = 10_000


class XmlDecoder(TypedDecoder):
    """Expat's state cannot be saved, so a file is resumed by passing over the records read."""

    def __init__(self, paths: Sequence[str], verbatim: Collection[str]) -> None:
        super().__init__(verbatim)
        self._paths, self._verbatim, self._kinds = list(paths), verbatim, Kinds(verbatim)
        self._guessed: list[str] = []

    def decode_whole(self, file: BinaryIO, cursor: Cursor) -> Iterator[Decoded]:
        if not (head := file.read(HEAD)):
            return
        paths = self._paths or guess_records(head)
        elements, notes = Elements(head, paths), [] if self._paths else [_chosen(paths)]
        held: list[tuple[int, Record]] = []
        number = size = 0
        for record in _records(elements, head, file):
            if (number := number + 1) <= cursor.get("records", 0):
                continue
            held.append((number, record))
            size += sum(map(len, record.fields)) + sum(map(len, record.fields.values()))
            if len(held) >= _PIECE or size >= GUESS_BYTES:
                cursor["records"] = number
                yield self._piece(held, notes)
                held, notes, size = [], [], 0
        if not number and elements.skipped:
            raise InputError(_none_found(paths, elements))
        cursor["records"] = number
        yield self._piece(held, notes + _left_out(elements.skipped))

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        messages = [payload or b"" for payload in payloads.to_list()]
        decoded, self._live = Decoded(raw=messages.__getitem__), True
        held: list[tuple[int, Record]] = []
        for index, message in enumerate(messages):
            try:
                records = self._in_message(message, decoded.notes) if message.strip() else []
            except InputError as error:
                decoded.unread.append(Unread(index, message, str(error)))
                continue
            held += [(index, record) for record in records]
            if self._types is None or len(held) >= _PIECE:
                self._take(held, decoded)
                held = []
        self._take(held, decoded)
        return decoded

    def snapshot(self) -> State:
        return super().snapshot() | {"kinds": dict(self._kinds.known), "records": self._guessed}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._kinds = Kinds(self._verbatim, state.get("kinds"))
        self._guessed = state.get("records", [])

    def _in_message(self, message: bytes, notes: list[str]) -> list[Record]:
        paths = self._paths or self._guessed or guess_records(message[:HEAD])
        elements = Elements(message, paths)
        records = list(_records(elements, message, None))
        if not records and elements.skipped:
            raise InputError(_none_found(paths, elements))
        if records and not self._paths and not self._guessed:
            self._guessed = paths
            notes.append(_chosen(paths))
        notes += [note for note in _left_out(elements.skipped) if note not in notes[:100]]
        return records

    def _piece(self, held: list[tuple[int, Record]], notes: list[str]) -> Decoded:
        decoded = Decoded(raw={n: record.raw for n, record in held}.__getitem__, notes=notes)
        self._take(held, decoded)
        return decoded

    def _take(self, held: list[tuple[int, Record]], decoded: Decoded) -> None:
        if not held:
            return
        if self._types is None:
            self._kinds.guess(record.fields for _, record in held[:GUESS_FROM])
        rows = ((number, self._kinds.spell(record.fields)) for number, record in held)
        self._read_spelt(in_pieces(rows), held[-1][0], decoded)


def _records(elements: Elements, data: bytes, rest: BinaryIO | None) -> Iterator[Record]:
    while data:
        for at in range(0, len(data), _BLOCK):
            elements.feed(data[at : at + _BLOCK], last=False)
            yield from elements.records
            elements.records.clear()
        data = rest.read(HEAD) if rest else b""
    elements.feed(b"", last=True)
    yield from elements.records


def _chosen(paths: list[str]) -> str:
    return f'The records are the elements {", ".join(paths[:10])}; set "records" to choose others.'


def _left_out(skipped: Collection[str]) -> list[str]:
    return [f'<{name}> is outside the records, and is left out ("records").' for name in skipped]


def _none_found(paths: list[str], elements: Elements) -> str:
    return (
        f"no element is {' or '.join(paths[:10])}. "
        f'Set "records" to one that it has, such as {", ".join(elements.skipped)}.'
    )
