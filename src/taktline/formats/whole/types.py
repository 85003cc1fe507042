"""Stored types as a stream's types, and the limits on their nesting and number."""

from collections.abc import Callable
from typing import Any

import polars as pl

from taktline.model.errors import InputError

PIECE = 2**24
"""The bytes of rows that are read at a time, or written as one row group."""


def safe(dtype: pl.DataType) -> pl.DataType:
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


def usual(dtype: pl.DataType) -> pl.DataType | None:
    """The type that is preferred to a safe one, for the values that it holds."""
    if isinstance(dtype, pl.Datetime) and dtype.time_unit != "ns":
        return pl.Datetime("ns", dtype.time_zone)
    return pl.Int64() if dtype == pl.Int128 else None


def misfits(values: pl.Series) -> pl.Series:
    """Which of the values their usual type cannot hold."""
    step = {"ms": 10**6, "us": 10**3}.get(getattr(values.dtype, "time_unit", ""), 1)
    most = (2**63 - 1) // step
    return ~values.alias("").to_physical().is_between(-most - (step == 1), most).fill_null(True)


def mapped(dtype: Any, leaf: Callable[[pl.DataType], pl.DataType]) -> pl.DataType:
    """A type with `leaf` applied to all that it holds."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: mapped(field.dtype, leaf) for field in dtype.fields})
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(mapped(dtype.inner, leaf))
    if isinstance(dtype, pl.Map):
        return pl.Map(mapped(dtype.key, leaf), mapped(dtype.value, leaf))
    return leaf(dtype() if isinstance(dtype, type) else dtype)


def rows_in_piece(sample: pl.DataFrame) -> int:
    """How many such rows make a piece."""
    row = sample.estimated_size() / max(sample.height, 1) + 8 * max(sample.width, 1)
    return int(PIECE / row) + 1


class Extent:
    """Counts a schema's fields while it is walked, and refuses one beyond the limits."""

    def __init__(self, depth: int, fields: int) -> None:
        self._depth, self._fields, self._count = depth, fields, 0

    def add(self, depth: int, fields: int = 1) -> None:
        """Count fields at this level; those of a row are at level 1."""
        self._count += fields
        if depth > self._depth:
            raise InputError(
                f"its fields are nested more than {self._depth} levels deep, or a type contains "
                "itself. Save the data with a flatter schema."
            )
        if self._count > self._fields:
            raise InputError(f"it has more than {self._fields:,} fields. Save fewer in one file.")

    def walk(self, dtype: object, depth: int = 0) -> None:
        """Count all that a type holds."""
        if isinstance(dtype, pl.Struct):
            for field in dtype.fields:
                self.add(depth + 1)
                self.walk(field.dtype, depth + 1)
        elif isinstance(dtype, pl.List | pl.Array | pl.Map):
            self.add(depth + 1, 0)
            self.walk(dtype.value if isinstance(dtype, pl.Map) else dtype.inner, depth + 1)
