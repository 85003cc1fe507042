"""Flat samples to one list per window, and back.

Polars runs many methods of a series as a query, in which a name like `^a$` is a pattern. So a
series sheds its name before those.
"""

import numpy as np
import polars as pl
from arro3.core import Array, list_array

from taktline.model.keys import Ints
from taktline.steps.windows.runs import Flags, bounds_of, picks, ranges


def kind_of(dtype: pl.DataType) -> str:
    """A type that is not a number's, in a user's words."""
    if dtype.is_nested():
        return "objects" if dtype == pl.Struct else "lists"
    return "times" if dtype.is_temporal() else "text"


def nulls(name: str, dtype: pl.DataType, count: int) -> pl.Series:
    """A column without values."""
    return pl.Series(dtype=dtype).clear(count).alias(name)


def not_null(values: pl.Series) -> Flags:
    """Whether each value is there."""
    return values.alias("").is_not_null().to_numpy()


def has_values(values: pl.Series, bounds: Ints) -> Flags:
    """Whether each stretch holds anything but nulls."""
    if values.has_nulls():
        bounds = not_null(values).nonzero()[0].searchsorted(bounds)
    return bounds[1:] > bounds[:-1]


def listed(values: pl.Series, bounds: Ints, filled: Flags | None = None) -> pl.Series:
    """The stretches as lists that share the samples' memory. Only those `filled` are not null.

    By default a stretch of nulls is null as a whole, just as if its column had not yet appeared.
    """
    filled = has_values(values, bounds) if filled is None else filled
    if filled.all():
        return _lists(values, bounds)
    if not filled.any():
        return nulls(values.name, pl.List(values.dtype), len(filled))
    starts, lengths = bounds[:-1][filled], np.diff(bounds)[filled]
    return scattered(_lists(values[picks(ranges(starts, lengths))], bounds_of(lengths)), filled)


def unlisted(lists: pl.Series) -> tuple[pl.Series, Ints]:
    """The samples of all lists end to end, and their bounds."""
    lists = lists.alias("")
    lengths = lists.list.len()
    lengths = lengths.fill_null(0) if lengths.has_nulls() else lengths
    values = lists.explode(empty_as_null=False, keep_nulls=False)
    return values, bounds_of(lengths.to_numpy().astype(np.int64))


def scattered(values: pl.Series, filled: Flags) -> pl.Series:
    """The values at the places that are `filled`, with nulls between."""
    if len(values) == len(filled):
        return values
    padded = nulls(values.name, values.dtype, 1).append(values)
    return padded[picks(np.where(filled, filled.cumsum(), 0))]


def _lists(values: pl.Series, bounds: Ints) -> pl.Series:
    if values.dtype.is_nested() or values.dtype in (pl.Int128, pl.UInt128):
        # Arrow's interface has no 128-bit integers, and fails on a Null type within another.
        windows = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
        frame = pl.DataFrame({"window": windows, "values": values})
        lists = frame.group_by("window", maintain_order=True).agg("values")["values"]
    else:
        lists = pl.Series(list_array(Array.from_numpy(bounds), Array.from_arrow(values.rechunk())))
    return lists.alias(values.name)
