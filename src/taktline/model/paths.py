"""Finding a field by name, or by a dotted path into nested objects."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import reduce

import polars as pl

from taktline.model.batch import RECORD

Route = tuple[str, ...]


def locate(schema: Mapping[str, pl.DataType], name: str) -> Route | None:
    """The column and nested fields that lead to `name`. A field's own name wins over a path."""
    if name in schema:
        return (name,)
    for dot in (i for i in range(len(name) - 1, 0, -1) if name[i] == "."):
        outer = schema.get(name[:dot])
        if isinstance(outer, pl.Struct) and (rest := locate(members(outer), name[dot + 1 :])):
            return (name[:dot], *rest)
    return None


def respelt(columns: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """For each absent name, the one column that differs from it by case alone, with that name.

    A single letter is left alone, as `t` and `T` are different quantities.
    """
    if not (absent := [name for name in set(wanted).difference(columns) if len(name) > 1]):
        return {}
    folded = Counter(name.casefold() for name in (*columns, *absent))
    names = {name.casefold(): name for name in absent if folded[name.casefold()] == 2}
    spare = set(columns).difference(wanted)
    return {column: names[column.casefold()] for column in spare if column.casefold() in names}


def members(struct: pl.Struct) -> dict[str, pl.DataType]:
    """The fields of a nested object with their types."""
    return dict(pl.Schema(struct.to_schema()))


def fetch(frame: pl.DataFrame, route: Route) -> pl.Series:
    """The values at the end of a route. Names are never read as patterns."""
    return reduce(lambda outer, name: outer.struct.unnest()[name], route[1:], frame[route[0]])


def all_names(schema: Mapping[str, pl.DataType]) -> Iterator[str]:
    """Every name that `locate` finds."""
    for name, dtype in schema.items():
        if name != RECORD:
            yield name
        if isinstance(dtype, pl.Struct):
            yield from (f"{name}.{inner}" for inner in all_names(members(dtype)))


def key_columns(frame: pl.DataFrame, key: Sequence[str]) -> list[pl.Series]:
    """Each row's key as text columns `key0`, `key1`, ..., which survive renaming and widening.

    A missing key field is null, and null is a key like any other.
    """
    columns = []
    for index, name in enumerate(key):
        route = locate(frame.schema, name)
        values = fetch(frame, route) if route else pl.Series(dtype=pl.String).clear(frame.height)
        if values.dtype == pl.Binary:
            values = values.bin.encode("base64")
        text = values.cast(pl.String).alias(f"key{index}")
        if values.dtype.is_float():
            text = text.str.strip_suffix(".0")
        columns.append(text)
    return columns
