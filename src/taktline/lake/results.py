"""DuckDB's results as Polars frames, a batch at a time, through the Arrow C stream interface."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import duckdb
import polars as pl
from arro3.core import RecordBatchReader

from taktline.lake.layout import claim
from taktline.lake.types import SPAN
from taktline.lake.views import name_sql
from taktline.model.errors import QueryError
from taktline.model.paths import members
from taktline.model.schema import cast_exactly, inner_type

_PORTABLE = {
    "timestamp with time zone": "{}::TIMESTAMPTZ_NS",
    "timestamp": "{}::TIMESTAMP_NS",
    "timestamp_ms": "{}::TIMESTAMP_NS",
    "timestamp_s": "{}::TIMESTAMP_NS",
    "interval": "epoch_ns({})",
    "hugeint": "{}::VARCHAR",
    "uhugeint": "{}::VARCHAR",
    "bignum": "{}::VARCHAR",
    "bit": "{}::VARCHAR",
    "enum": "{}::VARCHAR",
    "union": "{}::VARCHAR",
    "variant": "{}::JSON",
}
_RESTORED = {"interval": SPAN, "hugeint": pl.Int128(), "uhugeint": pl.UInt128()}


def frames(relation: duckdb.DuckDBPyRelation, spans: Collection[str]) -> Iterator[pl.DataFrame]:
    """The result, in at least one frame. The integer columns named in `spans` are durations."""
    taken: set[str] = set()
    names = [claim(name, taken) for name in relation.columns]
    kinds = dict(zip(names, relation.types, strict=True))
    portable = relation.project(
        ", ".join(
            f"{_portable(f'#{number}', kind, 0)} AS {name_sql(name)}"
            for number, (name, kind) in enumerate(kinds.items(), 1)
        )
    )
    reader = _reader(portable)
    empty = pl.DataFrame(reader.schema.empty_table())
    wanted = {
        name: SPAN if name in spans and dtype == pl.Int64 else _restored(dtype, kinds[name])
        for name, dtype in empty.schema.items()
    }

    def restored(frame: pl.DataFrame) -> pl.DataFrame:
        if frame.schema == wanted:
            return frame
        return pl.DataFrame([values.cast(wanted[values.name]) for values in frame])

    nothing = True
    for batch in _batches(reader):
        nothing = False
        yield restored(pl.DataFrame(batch))
    if nothing:
        yield restored(empty)


def narrowed(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with 64-bit integers in place of wider ones that fit, such as most sums."""
    for index, values in enumerate(frame.get_columns()):
        if values.dtype == pl.Int128 and (narrow := cast_exactly(values, pl.Int64())) is not None:
            frame.replace_column(index, narrow)
    return frame


def _reader(relation: duckdb.DuckDBPyRelation) -> RecordBatchReader:
    has_lists = any("[]" in str(kind) for kind in relation.types)
    if not has_lists and len(relation.types) <= 100:
        return RecordBatchReader.from_arrow(relation)
    # The usual 131,072 rows of these are gigabytes. The public way to ask for fewer needs pyarrow.
    private: Any = relation
    return RecordBatchReader.from_arrow_pycapsule(private._submit("stream", 1024).arrow_capsule())


def _batches(reader: RecordBatchReader) -> Iterator[Any]:
    try:
        yield from reader
    except Exception as error:  # the stream passes on DuckDB's message, but not its class
        raise QueryError(str(error).removeprefix("C Data interface error: ")) from error


def _parts(kind: Any) -> list[tuple[str, Any]]:
    if kind.id in ("list", "array"):
        return list(kind.children[:1])
    return list(kind.children) if kind.id == "struct" else []


def _portable(value: str, kind: Any, level: int) -> str:
    """SQL for a value in types that pass through Arrow unchanged."""
    if not (parts := _parts(kind)):
        foreign = kind.id in ("map", "tuple") and re.search("INTERVAL|UNION", str(kind))
        return _PORTABLE.get(kind.id, "{}::VARCHAR" if foreign else "{}").format(value)
    if kind.id != "struct":
        item = f"item{level}"
        inner = _portable(item, parts[0][1], level + 1)
        return value if inner == item else f"list_transform({value}, lambda {item}: {inner})"
    given = {name: f"({value}).{name_sql(name)}" for name, _ in parts}
    changed = {name: _portable(given[name], part, level) for name, part in parts}
    if changed == given:
        return value
    fields = ", ".join(f"{name_sql(name)} := {sql}" for name, sql in changed.items())
    return f"CASE WHEN {value} NOTNULL THEN struct_pack({fields}) END"


def _restored(dtype: pl.DataType, kind: Any) -> pl.DataType:
    parts = _parts(kind)
    if parts and isinstance(dtype, pl.List):
        return pl.List(_restored(inner_type(dtype), parts[0][1]))
    if parts and isinstance(dtype, pl.Struct):
        pairs = zip(members(dtype).items(), parts, strict=True)
        return pl.Struct({name: _restored(inner, part) for (name, inner), (_, part) in pairs})
    return _RESTORED.get(kind.id, dtype)
