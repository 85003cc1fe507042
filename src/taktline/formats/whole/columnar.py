"""Parquet and Arrow files as frames of safe types. This runs in the reading process."""

import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import BinaryIO

import polars as pl

from taktline.formats.whole.apart import Content, opened
from taktline.formats.whole.types import PIECE, Extent, mapped, misfits, rows_in_piece, safe, usual
from taktline.model.errors import InputError

_FIRST_ROWS = 1000
_DICTIONARY = 2
"""The kind of message that comes after the schema (1) and before the rows (3)."""


def parquet(content: Content, row: int, extent: Extent) -> Iterator[pl.DataFrame]:
    """The rows from `row` on."""
    with opened(content) as file:
        yield from _pieces(pl.scan_parquet(file), row, extent)


def arrow(content: Content, row: int, extent: Extent) -> Iterator[pl.DataFrame]:
    """The rows of a file or stream from `row` on."""
    with opened(content) as file:
        magic = file.read(6)
        file.seek(0)
        if magic.startswith(b"FEA1"):
            raise InputError("it is a Feather file of version 1. Save it with version 2.")
        if magic == b"ARROW1":
            ends = _batch_ends(file)
            yield from _pieces(pl.scan_ipc(file), row, extent, ends)
            return
        types = None
        for stored in map(pl.read_ipc_stream, _short_streams(file)):
            types = types or _safe_types(stored.schema, extent)
            yield from _cut(stored[row:], types)
            row = max(row - stored.height, 0)


def _pieces(
    table: pl.LazyFrame, row: int, extent: Extent, ends: Sequence[int] = ()
) -> Iterator[pl.DataFrame]:
    """Reading stops only at the `ends` of batches, as any part of one costs as much as all."""
    types, size = _types(table, extent), _FIRST_ROWS
    while True:
        stored = table.slice(row, size).collect()
        yield from _cut(stored, types)
        if stored.height < size:
            return
        row, size = row + size, rows_in_piece(stored)
        size = next((end - row for end in ends if end >= min(row + size, ends[-1]) > row), size)


def _cut(stored: pl.DataFrame, types: list[pl.DataType]) -> Iterator[pl.DataFrame]:
    for part in stored.iter_slices(2 * rows_in_piece(stored)):
        if part.estimated_size() > 8 * PIECE:
            raise InputError("a row unpacks to more than 128 MiB. Save it in smaller parts.")
        yield pl.DataFrame([values.cast(dtype) for values, dtype in zip(part, types, strict=True)])


def _safe_types(schema: pl.Schema, extent: Extent) -> list[pl.DataType]:
    extent.walk(pl.Struct(schema))
    return [mapped(dtype, safe) for dtype in schema.dtypes()]


def _types(table: pl.LazyFrame, extent: Extent) -> list[pl.DataType]:
    """Each column's type: the usual one for its kind, if that holds all of the file's values."""
    types = _safe_types(table.collect_schema(), extent)
    wanted = {index: dtype for index, held in enumerate(types) if (dtype := usual(held))}
    if wanted:
        ends = table.select(
            getattr(pl.nth(index), end)().alias(f"{end}{index}")
            for index in wanted
            for end in ("min", "max")
        ).collect(engine="streaming")
        for index, dtype in wanted.items():
            values = pl.concat([ends[f"min{index}"], ends[f"max{index}"]]).cast(types[index])
            if not misfits(values).any():
                types[index] = dtype
    return types


def _batch_ends(file: BinaryIO) -> list[int]:
    """The number of rows up to the end of each record batch of an Arrow file."""
    file.seek(-10, 2)
    size, magic = struct.unpack("<i6s", file.read())
    if magic != b"ARROW1":
        raise ValueError("its end is missing")
    file.seek(-10 - size, 2)
    footer, heights = file.read(), []
    blocks = sum(_field(footer, struct.unpack_from("<I", footer)[0], 3, "<I"))
    for index in range(struct.unpack_from("<I", footer, blocks)[0]):
        start, length = struct.unpack_from("<qi", footer, blocks + 4 + 24 * index)
        file.seek(start)
        header = file.read(length).removeprefix(b"\xff" * 4)[4:]
        batch = sum(_field(header, struct.unpack_from("<I", header)[0], 2, "<I"))
        heights.append(_field(header, batch, 0, "<q")[0])
    file.seek(0)
    return list(accumulate(heights))


def _short_streams(file: BinaryIO) -> Iterator[bytes]:
    """An Arrow stream as several, since Polars reads one only as a whole."""
    head, batches = dict[int | None, bytes](), bytearray()
    for kind, dictionary, message in _messages(file):
        if batches and (kind <= _DICTIONARY or len(batches) > PIECE // 8):
            yield b"".join([*head.values(), batches])
            batches.clear()
        if kind <= _DICTIONARY:
            head[dictionary] = message
        else:
            batches += message
    yield b"".join([*head.values(), batches])


def _messages(file: BinaryIO) -> Iterator[tuple[int, int | None, bytes]]:
    """Each message with its kind, and its id if it is a dictionary."""
    size = file.seek(0, 2)
    file.seek(0)

    def read(count: int) -> bytes:
        if not 0 <= count <= size - file.tell():
            raise ValueError("it ends within a message")
        return file.read(count)

    while file.tell() < size:
        prefix = read(4)
        prefix += read(4) if prefix == b"\xff" * 4 else b""
        if not (header := read(int.from_bytes(prefix[-4:], "little"))):
            if file.tell() < size:
                raise ValueError("bytes follow the end of the stream")
            return
        root = struct.unpack_from("<I", header)[0]
        kind, dictionary = _field(header, root, 1, "<B")[0], None
        if kind == _DICTIONARY:
            inner = sum(_field(header, root, 2, "<I"))
            dictionary = _field(header, inner, 0, "<q")[0]
            if _field(header, inner, 2, "<B")[0]:
                raise InputError("its dictionaries grow by deltas. Save it without them.")
        yield kind, dictionary, prefix + header + read(_field(header, root, 3, "<q")[0])


def _field(buffer: bytes, table: int, index: int, layout: str) -> tuple[int, int]:
    """The value and the place of a number in a FlatBuffers table."""
    slots = table - struct.unpack_from("<i", buffer, table)[0]
    listed = 4 + 2 * index < struct.unpack_from("<H", buffer, slots)[0]
    offset = struct.unpack_from("<H", buffer, slots + 4 + 2 * index)[0] if listed else 0
    return struct.unpack_from(layout, buffer, table + offset)[0] if offset else 0, table + offset
