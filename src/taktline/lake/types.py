"""The types that the lake holds, and how each is spelled for Delta and for SQL."""

from typing import NamedTuple

import polars as pl

from taktline.model.format import MAX_DEPTH
from taktline.model.paths import members
from taktline.model.schema import as_text, conform, inner_type
from taktline.model.time import INSTANT

SPAN = pl.Duration("ns")
EMPTY = pl.Struct({})
MICROS = pl.Datetime("us", "UTC")


class Spelling(NamedTuple):
    """A type without inner parts, as files hold it. `rejoin` is SQL for the original value."""

    stored: pl.DataType
    delta: str
    sql: str
    rejoin: str = "{}"


_TEXT = Spelling(pl.String(), "string", "VARCHAR")
_LONG = Spelling(pl.Int64(), "long", "BIGINT")

_AS_THEY_ARE: dict[pl.DataType, Spelling] = {
    pl.Boolean(): Spelling(pl.Boolean(), "boolean", "BOOLEAN"),
    pl.Int8(): Spelling(pl.Int8(), "byte", "TINYINT"),
    pl.Int16(): Spelling(pl.Int16(), "short", "SMALLINT"),
    pl.Int32(): Spelling(pl.Int32(), "integer", "INTEGER"),
    pl.Int64(): _LONG,
    pl.Float32(): Spelling(pl.Float32(), "float", "FLOAT"),
    pl.Float64(): Spelling(pl.Float64(), "double", "DOUBLE"),
    pl.String(): _TEXT,
    pl.Binary(): Spelling(pl.Binary(), "binary", "BLOB"),
    pl.Date(): Spelling(pl.Date(), "date", "DATE"),
    INSTANT: Spelling(MICROS, "timestamp", "TIMESTAMPTZ"),
}

# Delta has none of these. Their names here are part of the stored layout.
_MAPPED: dict[str, tuple[pl.DataType, Spelling]] = {
    "uint8": (pl.UInt8(), Spelling(pl.Int16(), "short", "SMALLINT", "{}::UTINYINT")),
    "uint16": (pl.UInt16(), Spelling(pl.Int32(), "integer", "INTEGER", "{}::USMALLINT")),
    "uint32": (pl.UInt32(), _LONG._replace(rejoin="{}::UINTEGER")),
    "uint64": (
        pl.UInt64(),
        Spelling(pl.Decimal(20, 0), "decimal(20,0)", "DECIMAL(20,0)", "{}::UBIGINT"),
    ),
    "int128": (pl.Int128(), _TEXT._replace(rejoin="{}::HUGEINT")),  # decimals lack the 39th digit
    "uint128": (pl.UInt128(), _TEXT._replace(rejoin="{}::UHUGEINT")),
    "nanoseconds": (SPAN, _LONG),
    "time of day": (pl.Time(), _LONG._replace(rejoin="make_timestamp_ns({})::TIME_NS")),
    "null": (pl.Null(), _TEXT._replace(rejoin="NULL")),
    "empty object": (EMPTY, _TEXT._replace(rejoin="CASE WHEN {} NOTNULL THEN struct_pack() END")),
}

_SPELLINGS = _AS_THEY_ARE | dict(_MAPPED.values())
_LABELS = {dtype: label for label, (dtype, _) in _MAPPED.items()}
_BY_DELTA = {spelling.delta: dtype for dtype, spelling in _AS_THEY_ARE.items()}


def spelling(dtype: pl.DataType) -> Spelling:
    """How a type without inner parts is stored."""
    if isinstance(dtype, pl.Decimal):
        name = f"decimal({dtype.precision},{dtype.scale})"
        return Spelling(dtype, name, name)
    return _SPELLINGS[dtype]


def label(dtype: pl.DataType) -> str | None:
    """The note that tells a mapped type from the Delta type that stands in for it."""
    return _LABELS.get(dtype)


def spelled(delta: str, label: str | None) -> pl.DataType:
    """The type that a Delta type and its label stand for."""
    if delta.startswith("decimal") and not label:
        return pl.Decimal(*map(int, delta[8:-1].split(",")))
    return _MAPPED[label][0] if label else _BY_DELTA[delta]


def storable(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows in types that the lake holds: times in nanoseconds and UTC, categories as text.

    A time outside the years 1678 to 2261 moves to the sibling column. A column of a type that
    has no equal here, or that is nested too deeply, becomes text. One without a name is `_`.
    """
    if "" in frame.columns:  # Polars would name it anew each time a frame is built
        frame = frame.rename({"": "_" * (1 + max(map(_underscores, frame.columns)))})
    for name, dtype in frame.schema.items():
        if dtype in _SPELLINGS or (plain := _plain(dtype, MAX_DEPTH)) == dtype:
            continue
        values = frame[name]
        if plain is None:
            frame = _with(frame, as_text(values))
            continue
        cast = values.cast(plain, strict=False)
        exact = cast.cast(dtype, strict=False).eq_missing(values)
        if not exact.all():
            text = as_text(values).set(exact, None)
            frame = conform(_with(frame, text), {**frame.schema, name: plain})
            cast = cast.zip_with(exact, cast.clear(len(cast)))
        frame = _with(frame, cast)
    return frame


def _underscores(name: str) -> int:
    return 0 if name.strip("_") else len(name)


def _with(frame: pl.DataFrame, values: pl.Series) -> pl.DataFrame:
    return frame.clone().replace_column(frame.get_column_index(values.name), values)


def _plain(dtype: pl.DataType, room: int) -> pl.DataType | None:
    match dtype:
        case pl.List() | pl.Array() | pl.Struct() if room == 0:
            return None
        case pl.List() | pl.Array():
            inner = _plain(inner_type(dtype), room - 1)
            return None if inner is None else pl.List(inner)
        case pl.Struct():
            fields = {name: _plain(inner, room - 1) for name, inner in members(dtype).items()}
            known = {name: inner for name, inner in fields.items() if inner is not None}
            return pl.Struct(known) if len(known) == len(fields) else None
        case pl.Datetime():
            return INSTANT
        case pl.Duration():
            return SPAN
        case pl.Categorical() | pl.Enum():
            return pl.String()
        case pl.Float16():
            return pl.Float32()
    return dtype if dtype in _SPELLINGS or dtype.is_decimal() else None
