"""Apache Parquet."""

import io
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import polars as pl
from polars.exceptions import InvalidOperationError, PanicException, PolarsError

from taktline.formats.json import JsonLines
from taktline.model.batch import RECORD, State
from taktline.model.columns import Columns
from taktline.model.errors import InputError
from taktline.model.format import (
    GUESS_FROM,
    MAX_FIELDS,
    Cursor,
    Decoded,
    Decoder,
    Format,
    Unread,
)
from taktline.model.options import Settings
from taktline.model.paths import members

_PIECE = 2**24
"""The bytes of rows that are read at a time, or written as one row group."""


class Parquet(Format):
    """Apache Parquet: typed, compressed columns that every analyst's tool reads.

    Files are read and written in pieces, so memory follows the size of a row group, not of the
    file. A stopped run goes on at its row. Narrow and unsigned integers are read as 64-bit ones
    (128-bit where needed), categories as text, and times in nanoseconds, with zones as UTC.

    Files may differ in their columns: new ones are added, integers widen to decimals, and a value
    that cannot widen exactly is kept as text in `<field>_text`. A stream has at most 10,000 fields.

    Files are written with zstd and nanosecond times, and integers beyond 64 bits as decimals. A
    message is a whole file.

    ```yaml
    format: parquet
    ```
    """

    name = "parquet"
    whole = True
    position = "row"

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        return ParquetDecoder()

    def encode(self, frame: pl.DataFrame) -> bytes:
        file = io.BytesIO()
        self.write_whole(lambda: iter([frame]), file)
        return file.getvalue()

    def encode_messages(self, frame: pl.DataFrame) -> list[bytes]:
        return [self.encode(row) for row in frame.iter_slices(1)]

    def write_whole(self, frames: Callable[[], Iterator[pl.DataFrame]], file: BinaryIO) -> None:
        try:
            _write(map(_portable, frames()), file)
        except InvalidOperationError:  # an integer has more digits than any decimal
            file.seek(0)
            file.truncate()
            _write(frames(), file)


def _write(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    from polars.io.plugins import register_io_source

    first, failures = next(frames), list[Exception]()

    def guarded(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first], frames)
        except Exception as error:  # Polars would hide its kind
            failures.append(error)

    rows = register_io_source(guarded, schema=first.schema)
    try:
        rows.sink_parquet(file, row_group_size=min(_rows_in_piece(first), 2**18))
    except PolarsError as error:
        if "IO error" in str(error) or "os error" in str(error):
            raise OSError(str(error).rpartition("IO error: ")[2]) from error
        raise
    if failures:
        raise failures[0]


def _portable(frame: pl.DataFrame) -> pl.DataFrame:
    """Parquet has no 128-bit integers; only Polars could read the way it stores them."""

    def leaf(dtype: pl.DataType) -> pl.DataType:
        return pl.Decimal(38, 0) if dtype == pl.Int128 else dtype

    return pl.DataFrame([values.cast(_mapped(values.dtype, leaf)) for values in frame])


class ParquetDecoder(Decoder):
    """Keeps a stream's columns from one file to the next."""

    def __init__(self) -> None:
        self._columns = Columns()

    def decode_whole(self, file: BinaryIO, cursor: Cursor) -> Iterator[Decoded]:
        with ExitStack() as stack:
            if not file.seekable():  # the index is at the end
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, copy)
                copy.seek(0)
                file = copy
            for frame in _pieces(file, cursor.get("row", 0)):
                first = cursor.get("row", 0) + 1
                cursor["row"] = first + frame.height - 1
                records = pl.int_range(first, first + frame.height, eager=True)
                yield Decoded(self._fitted(frame, records), raw=partial(_raw, frame, first))

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        decoded = Decoded(raw=lambda index: payloads[index] or b"")
        for index, payload in enumerate(payloads):
            try:
                frames = list(_pieces(io.BytesIO(payload or b""), 0))
            except InputError as error:
                decoded.unread.append(Unread(index, payload or b"", str(error)))
                continue
            for frame in frames:
                records = pl.repeat(index, frame.height, dtype=pl.Int64, eager=True)
                decoded.frames += self._fitted(frame, records)
        return decoded

    def snapshot(self) -> State:
        return {"version": 1, "columns": self._columns.snapshot()}

    def restore(self, state: State) -> None:
        self._columns = Columns(state["columns"])

    def _fitted(self, frame: pl.DataFrame, records: pl.Series) -> list[pl.DataFrame]:
        """The rows in the stream's columns; a sibling column begins at the row that needs it."""
        known = {*self._columns.schema, *frame.columns}
        columns = self._columns.fit(frame).get_columns()
        if len(columns) > MAX_FIELDS:
            raise InputError(f"it brings the stream to more than {MAX_FIELDS:,} fields. Split it.")
        begins = [
            0 if c.name in known else c.alias("v").is_not_null().arg_max() or 0 for c in columns
        ]
        starts = sorted({0, *begins})
        return [
            pl.DataFrame(
                [c for c, begin in zip(columns, begins, strict=True) if begin <= start]
                + [records.alias(RECORD)]
            )[start:end]
            for start, end in zip(starts, [*starts[1:], frame.height], strict=True)
        ]


def _pieces(file: BinaryIO, row: int) -> Iterator[pl.DataFrame]:
    """The rows from `row` on, in Taktline's types."""
    with _explained():
        table = pl.scan_parquet(file)
        types = _types(table)
    size = GUESS_FROM
    while True:
        with _explained():
            stored = table.slice(row, size).collect()
            frame = pl.DataFrame([_normal(c, t) for c, t in zip(stored, types, strict=True)])
        if frame.height:
            yield frame
        if frame.height < size:
            return
        row, size = row + size, _rows_in_piece(frame)


def _types(table: pl.LazyFrame) -> list[pl.DataType]:
    """Each column's type: the usual one for its kind, if that holds all of the file's values."""
    stored = table.collect_schema().dtypes()
    types = [_mapped(dtype, _safe) for dtype in stored]
    usual = {index: dtype for index, safe in enumerate(types) if (dtype := _usual(safe))}
    if usual:
        ends = table.select(
            getattr(pl.nth(index), end)().alias(f"{end}{index}")
            for index in usual
            for end in ("min", "max")
        ).collect(engine="streaming")
        for index, dtype in usual.items():
            values = pl.concat([ends[f"min{index}"], ends[f"max{index}"]]).cast(types[index])
            if values.cast(dtype, strict=False).cast(types[index]).equals(values):
                types[index] = dtype
    return types


def _safe(dtype: pl.DataType) -> pl.DataType:
    """The common type that holds every value of a stored one."""
    if dtype.is_integer():
        return pl.Int128() if dtype in (pl.UInt64, pl.Int128, pl.UInt128) else pl.Int64()
    if isinstance(dtype, pl.Decimal):
        return pl.Decimal(38, dtype.scale) if dtype.scale else pl.Int128()
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime(dtype.time_unit, dtype.time_zone and "UTC")
    if dtype == pl.Float16:
        return pl.Float32()
    return pl.String() if isinstance(dtype, pl.Categorical | pl.Enum) else dtype


def _usual(dtype: pl.DataType) -> pl.DataType | None:
    if isinstance(dtype, pl.Datetime) and dtype.time_unit != "ns":
        return pl.Datetime("ns", dtype.time_zone)
    return pl.Int64() if dtype == pl.Int128 else None


def _mapped(dtype: Any, leaf: Callable[[pl.DataType], pl.DataType]) -> pl.DataType:
    """A type with `leaf` applied to all that it holds."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: _mapped(inner, leaf) for name, inner in members(dtype).items()})
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_mapped(dtype.inner, leaf))
    return leaf(dtype)


def _normal(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    return values.cast(dtype).alias(f"{RECORD}_" if values.name == RECORD else values.name)


def _rows_in_piece(sample: pl.DataFrame) -> int:
    row = sample.estimated_size() / max(sample.height, 1) + 8 * sample.width
    return int(_PIECE / row) + 1


def _raw(frame: pl.DataFrame, first: int, record: int) -> bytes:
    return JsonLines(Settings()).encode(frame.slice(record - first, 1)).rstrip()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (PolarsError, PanicException) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"it is not a complete Parquet file ({cause}). Copy it again, or set another format."
        ) from error
