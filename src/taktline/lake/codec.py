"""A pipeline's rows as stored columns, and back, without changing a value."""

from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from taktline.lake.layout import Column, Layout
from taktline.lake.types import EMPTY, MICROS, spelling
from taktline.model.time import INSTANT


def stored_schema(layout: Layout, *, top: bool = True) -> dict[str, pl.DataType]:
    """The columns of a file with this layout, but for run and part."""
    schema = {}
    for column in layout:
        if not (top and column.is_blank):
            schema[column.stored] = _stored_type(column)
        if column.nanos:
            schema[column.nanos] = column.listed(pl.Int16())
    return schema


def encode(frame: pl.DataFrame, layout: Layout) -> list[pl.Series]:
    """The stored columns of a frame that has the layout's fields and types."""
    stored = []
    for column in layout:
        values = frame[column.name].alias(column.stored)
        if _is_plain(column):
            stored.append(values)
        elif not column.is_blank:
            stored += values.to_frame().select(_split(pl.first(), column)).get_columns()
    return stored


def decode(stored: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """The frame that `encode` was given."""
    columns = []
    for column in layout:
        if column.is_blank:
            values = pl.Series(dtype=pl.Null).clear(stored.height)
        elif _is_plain(column):
            values = stored[column.stored]
        else:
            values = stored.select(_joined(pl.col, column)).to_series()
        columns.append(values.alias(column.name))
    return pl.DataFrame(columns)


def _stored_type(column: Column) -> pl.DataType:
    if column.leaf is None:
        return column.listed(pl.Struct(stored_schema(column.members, top=False)))
    return column.listed(spelling(column.leaf).stored)


def _is_plain(column: Column) -> bool:
    return _stored_type(column) == column.dtype


def _within(values: pl.Expr, depth: int, change: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    return values.list.eval(_within(pl.element(), depth - 1, change)) if depth else change(values)


def _split(values: pl.Expr, column: Column) -> list[pl.Expr]:
    parts = [_within(values, column.depth, partial(_encoded, column)).alias(column.stored)]
    if column.nanos:
        rest = _within(values, column.depth, lambda t: (t.to_physical() % 1000).cast(pl.Int16))
        parts.append(rest.alias(column.nanos))
    return parts


def _encoded(column: Column, item: pl.Expr) -> pl.Expr:
    if column.leaf is None:
        # Renamed by position first, as Polars would take some names for patterns.
        item = item.struct.rename_fields([member.stored for member in column.members])
        parts = [part for m in column.members for part in _split(item.struct.field(m.stored), m)]
        return pl.when(item.is_not_null()).then(pl.struct(parts))
    if column.leaf == INSTANT:
        return (item.to_physical() // 1000).cast(MICROS)
    if column.leaf == EMPTY:
        return pl.when(item.is_not_null()).then(pl.lit("{}"))
    return item.cast(spelling(column.leaf).stored)


def _joined(fetch: Callable[[str], pl.Expr], column: Column) -> pl.Expr:
    values = fetch(column.stored)
    if column.leaf == INSTANT:
        whole = column.listed(pl.Int64())
        rest = fetch(column.nanos).cast(whole) if column.nanos else values.cast(whole) * 0
        return _added(values.cast(whole) * 1000, rest, column.depth).cast(column.dtype)
    return _within(values, column.depth, partial(_decoded, column))


def _added(left: pl.Expr, right: pl.Expr, depth: int) -> pl.Expr:
    if depth < 2:
        return left + right

    # Polars adds lists, but not lists of lists. Times are seldom nested like that.
    def add(one: Any, other: Any) -> Any:
        if isinstance(one, list):
            return [add(*pair) for pair in zip(one, other, strict=True)]
        return None if one is None else one + other

    def add_all(pairs: pl.Series) -> pl.Series:
        sides = pairs.struct.unnest()
        return pl.Series([add(*pair) for pair in sides.iter_rows()], dtype=sides.dtypes[0])

    pairs = pl.struct(left=left, right=right)
    return pairs.map_batches(add_all, pl.dtype_of(left), is_elementwise=True)


def _decoded(column: Column, item: pl.Expr) -> pl.Expr:
    if column.leaf is None:
        parts = [_joined(item.struct.field, m).alias(m.stored) for m in column.members]
        named = pl.struct(parts).struct.rename_fields([m.name for m in column.members])
        return pl.when(item.is_not_null()).then(named)
    if column.leaf == EMPTY:
        return pl.when(item.is_not_null()).then(pl.lit(pl.Series([{}], dtype=EMPTY)).first())
    return item.cast(column.leaf)
