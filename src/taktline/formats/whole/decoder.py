"""Decoding where the input has types of its own: widening across inputs, and resuming by row."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, pairwise
from typing import Any, BinaryIO

import polars as pl

from taktline.formats.whole.apart import read_apart
from taktline.formats.whole.types import Extent, misfits, usual
from taktline.model.batch import RECORD, State
from taktline.model.columns import Columns
from taktline.model.errors import InputError, StateError
from taktline.model.format import MAX_DEPTH, MAX_FIELDS, Cursor, Decoded, Decoder, Format, Unread
from taktline.model.schema import sibling


def limits() -> Extent:
    """A new count for one schema."""
    return Extent(MAX_DEPTH, MAX_FIELDS)


def table_names(tables: list[tuple[str, dict[str, Any]]]) -> dict[str, dict[str, Any]]:
    """Each table's options under a stream name of its own, made from its title."""
    named: dict[str, dict[str, Any]] = {}
    for title, options in tables:
        plain = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall("[a-z0-9]+", plain))[:40]
        stem = stem if stem[:1].isalpha() else f"table_{stem}".rstrip("_")
        names = chain([stem], (f"{stem}_{number}" for number in count(2)))
        named[next(name for name in names if name not in named)] = options
    return {"data": tables[0][1]} if len(tables) == 1 else named


class TypedDecoder(Decoder):
    """Keeps a stream's columns from one input to the next. A message is a whole file."""

    def __init__(self) -> None:
        self._columns = Columns()

    def pieces(self, file: BinaryIO, row: int) -> Iterator[Decoded]:
        """The rows after the first `row`, in frames of safe types without `RECORD`."""
        raise NotImplementedError

    def decode_whole(self, file: BinaryIO, cursor: Cursor) -> Iterator[Decoded]:
        for piece in self.pieces(file, cursor.get("row", 0)):
            [frame], first = piece.frames, cursor.get("row", 0) + 1
            cursor["row"] = first + frame.height - 1
            piece.frames = self.fitted(frame, pl.int_range(first, cursor["row"] + 1, eager=True))
            piece.raw = partial(_raw, frame, first)
            yield piece

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        decoded = Decoded(raw=lambda index: payloads[index] or b"")
        for index, payload in enumerate(payloads):
            self.add_file(decoded, index, payload or b"")
        return decoded

    def add_file(self, decoded: Decoded, index: int, payload: bytes) -> None:
        """Add the rows of a message that is a file, or else the message as unread."""
        pieces, size = [], 0
        try:
            for piece in self.pieces(io.BytesIO(payload), 0):
                pieces.append(piece)
                size += int(piece.frames[0].estimated_size()) + 8 * piece.frames[0].height
                if size > 2**28:
                    raise InputError("it unpacks to more than 256 MiB. Send smaller messages.")
            for piece in pieces:
                [frame] = piece.frames
                records = pl.repeat(index, frame.height, dtype=pl.Int64, eager=True)
                decoded.frames += self.fitted(frame, records)
                decoded.fields |= piece.fields
        except InputError as error:
            decoded.unread.append(Unread(index, payload, str(error)))

    def add_records(
        self, decoded: Decoded, rows: dict[int, Any], frame_of: Callable[[list[Any]], pl.DataFrame]
    ) -> None:
        """Move records by their number out of `rows`. One that no column can hold is unread."""
        spans = [list(rows)] if rows else []
        while spans:
            numbers = spans.pop()
            try:
                frame = frame_of([rows[number] for number in numbers])
                decoded.frames += self.fitted(frame, pl.Series(numbers, dtype=pl.Int64))
            except (ValueError, InputError) as error:
                if half := len(numbers) // 2:
                    spans += [numbers[half:], numbers[:half]]
                else:
                    decoded.unread.append(Unread(numbers[0], decoded.raw(numbers[0]), str(error)))
        decoded.unread.sort()
        rows.clear()

    def snapshot(self) -> State:
        return {"version": 1, "columns": self._columns.snapshot()}

    def restore(self, state: State) -> None:
        if state["version"] != 1:
            raise StateError("the stored types are from another release. Upgrade Taktline.")
        self._columns = Columns(state["columns"])

    def fitted(self, frame: pl.DataFrame, records: pl.Series) -> list[pl.DataFrame]:
        """The rows in the stream's columns, which change at the row that needs it."""
        if frame.is_empty():
            return []
        if RECORD in frame.columns:
            frame = frame.rename({RECORD: f"{RECORD}_"})
        if len({*self._columns.schema, *frame.columns}) > MAX_FIELDS:
            raise InputError(f"it brings the stream to more than {MAX_FIELDS:,} fields. Split it.")
        return [
            part
            for start, rows in self._narrowed(frame)
            for part in self._fitted(rows, records.slice(start, rows.height))
        ]

    def _narrowed(self, frame: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
        """Runs of rows in their usual types: each up to the first value that needs more."""
        held = self._columns.schema
        unusual = [c for c in frame if usual(c.dtype) and held.get(c.name) != c.dtype]
        firsts = {c.name: next(iter(misfits(c).arg_true()), frame.height) for c in unusual}
        for start, end in pairwise(sorted({0, frame.height, *firsts.values()})):
            columns = {values.name: values for values in frame[start:end]}
            for name, first in firsts.items():
                values = columns[name].alias("")
                dtype = usual(values.dtype) or values.dtype
                if end <= first:
                    columns[name] = values.cast(dtype)
                elif dtype.is_temporal() and (first or name in held):
                    far, aside = misfits(values), sibling(name)
                    while aside in columns:
                        aside = sibling(aside)
                    columns[name] = values.set(far, None).cast(dtype)
                    columns[aside] = values.cast(pl.String).set(~far, None)
            yield start, pl.DataFrame(columns)

    def _fitted(self, frame: pl.DataFrame, records: pl.Series) -> list[pl.DataFrame]:
        known = {*self._columns.schema, *frame.columns}
        columns = self._columns.fit(frame).get_columns()
        begins = [
            0 if c.name in known else c.alias("v").is_not_null().arg_max() or 0 for c in columns
        ]
        return [
            pl.DataFrame(
                [c for c, begin in zip(columns, begins, strict=True) if begin <= start]
                + [records.alias(RECORD)]
            )[start:end]
            for start, end in pairwise(sorted({0, frame.height, *begins}))
        ]


class ColumnarDecoder(TypedDecoder):
    """Reads "Parquet" or "Arrow"."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind = kind

    def pieces(self, file: BinaryIO, row: int) -> Iterator[Decoded]:
        for frame in read_apart(f"columnar:{self._kind.lower()}", self._kind, file, row, limits()):
            yield Decoded([frame])


def _raw(frame: pl.DataFrame, first: int, record: int) -> bytes:
    return Format.build("jsonl").encode(frame.slice(record - first, 1)).rstrip()
