"""Reads records by an Avro schema, and makes columns of them."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, count
from typing import Any, TypeAlias

import polars as pl

from taktline.formats.json.nesting import as_lists, as_objects
from taktline.formats.whole.decoder import limits
from taktline.model.batch import Field
from taktline.model.errors import InputError
from taktline.model.units import known_unit

Column: TypeAlias = Callable[[list[Any]], pl.Series]

MEMORY = 2**28
"""What the lists of one record may take as Python objects, at worst."""

_PLAIN: dict[str, Any] = {
    "null": pl.Null,
    "boolean": pl.Boolean,
    "int": pl.Int64,
    "long": pl.Int64,
    "float": pl.Float32,
    "double": pl.Float64,
    "bytes": pl.Binary,
    "fixed": pl.Binary,
    "string": pl.String,
    "enum": pl.Int64,
}
_UNITS: dict[str, Any] = {"millis": "ms", "micros": "us", "nanos": "ns"}
_TIMES = {
    f"{local}timestamp-{word}": pl.Datetime(unit, None if local else "UTC")
    for local in ("", "local-")
    for word, unit in _UNITS.items()
}


class Records:
    """fastavro gets a twin of the schema, with the same bytes but only records, arrays and plain
    values. Its logical types would lose nanoseconds, and its unions would not tell their branch.
    """

    def __init__(self, schema: Any) -> None:
        import fastavro

        self._named: dict[str, Any] = {}
        self._extent, self._names = limits(), count()
        schema = fastavro.parse_schema(schema, self._named)
        if not isinstance(schema, dict) or schema["type"] != "record":
            schema = {"type": "record", "fields": [{"name": "value", "type": schema}]}
        twin, self._column = self._walk(schema, 0)
        self._per_read = 1
        self._per_record, reads = self._weigh(twin)
        if not reads:  # a few bytes could claim billions of them
            raise InputError("its schema has no field with a value. Save it with one.")
        self._most_reads = MEMORY // self._per_read
        self._read = fastavro.schemaless_reader
        self._one = fastavro.parse_schema(twin)
        self.fields = {
            field["name"]: Field(known_unit(str(field.get("unit", ""))), None, field.get("doc"))
            for field in schema["fields"]
            if "unit" in field or "doc" in field
        }

    def read(self, data: bytes) -> Any:
        """The record that is exactly these bytes."""
        small = len(data) <= self._most_reads
        source = io.BytesIO(data) if small else _Rationed(data, self._most_reads)
        record = self._read(source, self._one)
        if source.tell() != len(data):
            raise ValueError("bytes follow the record")
        return record

    def read_block(self, data: bytes, rows: int) -> Iterator[tuple[list[Any], int]]:
        """A block's records in short lists, each with its `load`."""
        at, read, one = 0, self._read, self._one
        while rows:
            source, records = io.BytesIO(data[at : at + self._most_reads // 8]), []
            taken = 0
            with suppress(Exception):  # a record that is not within these bytes comes again
                for _ in range(min(rows, MEMORY // 8 // self._per_record + 1)):
                    records.append(read(source, one))
                    taken = source.tell()
            if not records:
                (source := _Rationed(data, self._most_reads)).seek(at)
                records, taken = [read(source, one)], source.tell() - at
            at, rows = at + taken, rows - len(records)
            yield records, self.load(len(records), taken)
        if at != len(data):
            raise ValueError("a block has more bytes than records")

    def load(self, records: int, size: int) -> int:
        """The most memory that records of `size` bytes in all may take."""
        return records * self._per_record + size * self._per_read

    def frame(self, records: list[Any]) -> pl.DataFrame:
        """Raises InputError for a value that its column cannot hold."""
        return self._column(records).struct.unnest()

    def _weigh(self, twin: Any) -> tuple[int, int]:
        """A value's memory without its lists' items, and the fewest reads that give it."""
        if isinstance(twin, list):
            weights, reads = zip(*map(self._weigh, twin), strict=True)
            return sum(weights), 1 + min(reads)
        kind = twin["type"] if isinstance(twin, dict) else twin
        if kind == "record":
            fields = [self._weigh(field["type"]) for field in twin["fields"]]
            return 200 + sum(weight for weight, _ in fields), sum(reads for _, reads in fields)
        if kind == "array":
            weight, least = self._weigh(twin["items"])
            if not least:
                raise InputError("its schema has an array of nothing. Remove that field.")
            self._per_read = max(self._per_read, weight // least)
            return 100, 1
        return 40, int(kind != "null" and (kind != "fixed" or twin["size"] > 0))

    def _walk(self, schema: Any, depth: int) -> tuple[Any, Column]:
        """A type's twin, and what makes a column of its values."""
        if isinstance(schema, list):
            return self._union(schema, depth)
        if isinstance(schema, str):
            schema = self._named.get(schema, {"type": schema})
        kind = schema["type"]
        if kind in ("record", "error"):
            return self._record({f["name"]: f["type"] for f in schema["fields"]}, depth)
        if kind in ("array", "map"):
            self._extent.add(depth + 1, 0)
            if kind == "map":
                items, column = self._record(
                    {"key": "string", "value": schema["values"]}, depth + 1
                )
            else:
                items, column = self._walk(schema["items"], depth + 1)
            return {"type": "array", "items": items}, partial(_lists, column)
        if kind not in _PLAIN:
            return self._walk(kind, depth)
        twin = "long" if kind == "enum" else kind  # fastavro counts a negative one from the end
        if kind == "fixed":
            if schema["size"] < 0:
                raise ValueError("a size is negative")
            twin = {"type": kind, "name": f"t{next(self._names)}", "size": schema["size"]}
        return twin, partial(_values, schema)

    def _record(self, types: dict[str, Any], depth: int) -> tuple[Any, Column]:
        self._extent.add(depth + 1, max(len(types), 1))
        walked = {name: self._walk(schema, depth + 1) for name, schema in types.items()}
        fields = [{"name": name, "type": twin} for name, (twin, _) in walked.items()]
        columns = {name: column for name, (_, column) in walked.items()}
        twin = {"type": "record", "name": f"t{next(self._names)}", "fields": fields}
        return twin, partial(_objects, columns)

    def _union(self, branches: list[Any], depth: int) -> tuple[Any, Column]:
        several = sum(_label(branch) != "null" for branch in branches) > 1
        twins, columns = [], dict[str, Column]()
        self._extent.add(depth + several, len(branches) * several)
        for branch in branches:
            twin: Any = (label := _label(branch))
            if label != "null":
                while label in columns:
                    label += "_"
                twin, columns[label] = self._walk(branch, depth + several)
                if several:
                    fields = [{"name": label, "type": twin}]
                    twin = {"type": "record", "name": f"t{next(self._names)}", "fields": fields}
            twins.append(twin)
        only = next(iter(columns.values()), partial(_values, {"type": "null"}))
        return twins, partial(_objects, columns) if several else only


class _Rationed(io.BytesIO):
    """Each item of a list needs a read, so this ends a list before it fills the memory."""

    def __init__(self, data: bytes, reads: int) -> None:
        super().__init__(data)
        self._left = reads

    def read(self, size: int | None = -1, /) -> bytes:
        self._left -= 1
        if self._left < 0:
            raise InputError("a record's lists may unpack to more than 256 MiB. Split them.")
        return io.BytesIO.read(self, size)


def _label(schema: Any) -> str:
    name = schema.get("name", schema["type"]) if isinstance(schema, dict) else schema
    return str(name).rpartition(".")[2]


def _objects(columns: dict[str, Column], values: list[Any]) -> pl.Series:
    if not columns:
        return pl.Series(dtype=pl.Null).clear(len(values))
    given = [value or {} for value in values]
    fields = {name: make([row.get(name) for row in given]) for name, make in columns.items()}
    return as_objects(
        pl.DataFrame(fields), pl.Series([v is None for v in values], dtype=pl.Boolean)
    )


def _lists(column: Column, values: list[Any]) -> pl.Series:
    sizes = pl.Series([None if value is None else len(value) for value in values], dtype=pl.Int64)
    return as_lists(column(list(chain.from_iterable(filter(None, values)))), sizes)


def _values(schema: dict[str, Any], values: list[Any]) -> pl.Series:
    kind, logical = schema["type"], schema.get("logicalType")
    try:
        if logical == "decimal" and kind in ("bytes", "fixed"):
            scale = schema.get("scale", 0)
            whole = [None if v is None else int.from_bytes(v, signed=True) for v in values]
            if not scale:
                return pl.Series(whole, dtype=pl.Int128)
            texts = pl.Series(
                [None if v is None else f"{v}e-{scale}" for v in whole], dtype=pl.String
            )
            return texts.cast(pl.Decimal(38, scale))
        column = pl.Series(values, dtype=_PLAIN[kind])
        if kind == "enum":
            return pl.Series(schema["symbols"], dtype=pl.String).gather(column.cast(pl.UInt32))
        if logical == "uuid" and kind == "fixed":
            return column.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
        if kind not in ("int", "long"):
            return column
        if logical in ("time-millis", "time-micros"):
            step = 10**6 if logical == "time-millis" else 10**3
            if not column.is_between(0, 86_400 * 10**9 // step, "left").all():
                raise OverflowError
            return (column * step).cast(pl.Time)
        if logical in _TIMES or logical == "date":
            column = column.cast(_TIMES.get(logical, pl.Date))
            if column.dt.year().null_count() > column.null_count():
                raise OverflowError
        return column
    except (pl.exceptions.PolarsError, OverflowError, TypeError, RuntimeError, ValueError):
        cause = f"a value is out of range for the type {logical or kind}"
        raise InputError(f"{cause}. Save it as null, or in a plain type.") from None
