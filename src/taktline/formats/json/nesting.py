"""Builds nested columns of exactly a given type. Polars would infer one for each Python list."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl


def frame_of(rows: Sequence[dict[str, Any] | None], schema: Mapping[str, Any]) -> pl.DataFrame:
    """Rows whose values already suit the schema. What a row lacks is null."""
    values: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    for index, row in enumerate(rows):
        if row:
            for name, value in row.items():
                values[name][index] = value
    columns = {
        name: _column(list(map(given.get, range(len(rows)))), schema[name])
        for name, given in values.items()
    }
    return filled_up(columns, schema, len(rows))


def filled_up(
    columns: Mapping[str, pl.Series], schema: Mapping[str, Any], height: int
) -> pl.DataFrame:
    """The schema's columns, with nulls for those not given. Equal ones share their memory."""
    lacking = {dtype for name, dtype in schema.items() if name not in columns}
    nulls = {dtype: pl.Series(dtype=dtype).clear(height) for dtype in lacking}
    named = [
        (columns[name] if name in columns else nulls[dtype]).alias(name)
        for name, dtype in schema.items()
    ]
    return pl.DataFrame(named, height=height)


def as_objects(fields: pl.DataFrame, absent: pl.Series) -> pl.Series:
    """One object for each row, and null where it is absent."""
    objects = fields.to_struct()
    return objects.set(absent, None) if absent.any() else objects


def as_lists(items: pl.Series, sizes: pl.Series) -> pl.Series:
    """The items dealt into lists of these sizes. A size of null gives null."""
    whole = pl.lit(items.alias("").implode())
    counts = pl.lit(sizes).fill_null(0)
    lists = whole.list.slice(counts.cum_sum() - counts, counts)
    dealt = pl.select(pl.when(pl.lit(sizes).is_not_null()).then(lists)).to_series()
    return dealt.cast(pl.List(items.dtype))  # On the way, times within objects became integers.


def _column(values: list[Any], dtype: Any) -> pl.Series:
    if isinstance(dtype, pl.Struct):
        absent = pl.Series([value is None for value in values], dtype=pl.Boolean)
        return as_objects(frame_of(values, dtype.to_schema()), absent)
    if isinstance(dtype, pl.List):
        items = _column([item for value in values if value for item in value], dtype.inner)
        sizes = [None if value is None else len(value) for value in values]
        return as_lists(items, pl.Series(sizes, dtype=pl.Int64))
    return pl.Series(values, dtype=dtype)
