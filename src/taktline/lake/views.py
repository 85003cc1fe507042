"""The SQL that shows a table's files as the rows that were written."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from taktline.lake.layout import RUN, Column, Layout, claim
from taktline.lake.types import spelling
from taktline.model.batch import TIME
from taktline.model.time import INSTANT

Period = tuple[datetime | None, datetime | None]
"""The least and the greatest time that a query asks for."""


def name_sql(name: str) -> str:
    """A name, as SQL."""
    return '"' + name.replace('"', '""') + '"'


def text_sql(text: object) -> str:
    """A text, as SQL."""
    return "'" + str(text).replace("'", "''") + "'"


def shown_names(layout: Layout, *, top: bool = True) -> dict[str, Column]:
    """The columns by their names in SQL, which cannot tell letter case, and has no empty name."""
    taken = {TIME, RUN} if top else set()
    return {
        TIME if top and c.name == TIME else claim(c.name.replace("\0", "_") or "_", taken): c
        for c in layout
    }


def view(layout: Layout, paths: Sequence[Path], period: Period) -> str:
    """A SELECT of the rows in these files, or at least of those in the period."""
    types = _stored_types(layout) | {RUN: "VARCHAR"}
    if paths:
        # Files lack the columns that came after them. Told the schema, DuckDB fills in nulls.
        schema = ", ".join(
            f"{text_sql(name)}: {{name: {text_sql(name)}, type: {text_sql(sql)}, "
            "default_value: NULL}"
            for name, sql in types.items()
        )
        source = (
            f"read_parquet([{', '.join(map(text_sql, paths))}], "
            f"schema = MAP {{{schema}}}, hive_partitioning = false)"
        )
    else:
        nulls = ", ".join(f"NULL::{sql} AS {name_sql(name)}" for name, sql in types.items())
        source = f"(SELECT {nulls} LIMIT 0)"
    columns = [
        f"{_rejoined(lambda stored: f'stored.{name_sql(stored)}', column, 0)} AS {name_sql(name)}"
        for name, column in shown_names(layout).items()
    ]
    # On the stored column, a bound lets DuckDB skip row groups.
    bounds = [
        f"stored.{TIME} {relation} {text_sql(bound)}::TIMESTAMPTZ"
        for relation, bound in zip((">=", "<="), period, strict=True)
        if bound
    ]
    where = " AND ".join(bounds) or "true"
    return f"SELECT {', '.join(columns)}, stored.{RUN} FROM {source} AS stored WHERE {where}"


def _stored_types(layout: Layout) -> dict[str, str]:
    types = {}
    for column in layout:
        if column.leaf is None:
            inner = _stored_types(column.members).items()
            sql = f"STRUCT({', '.join(f'{name_sql(name)} {sql}' for name, sql in inner)})"
        else:
            sql = spelling(column.leaf).sql
        types[column.stored] = sql + "[]" * column.depth
        if column.nanos:
            types[column.nanos] = "SMALLINT" + "[]" * column.depth
    return types


def _is_plain(column: Column) -> bool:
    if column.leaf is not None:
        return column.leaf != INSTANT and spelling(column.leaf).rejoin == "{}"
    inner = shown_names(column.members, top=False)
    return all(name == member.stored and _is_plain(member) for name, member in inner.items())


def _rejoined(fetch: Callable[[str], str], column: Column, level: int) -> str:
    values = fetch(column.stored)
    if _is_plain(column):
        return values
    nanos = fetch(column.nanos) if column.nanos else None
    return _items(values, nanos, column, column.depth, level)


def _items(value: str, nanos: str | None, column: Column, depth: int, level: int) -> str:
    if depth:
        item = f"item{level}"
        if nanos:
            inner = _items(f"{item}[1]", f"{item}[2]", column, depth - 1, level + 1)
            pairs = f"CASE WHEN {value} NOTNULL THEN list_zip({value}, {nanos}) END"
            return f"list_transform({pairs}, lambda {item}: {inner})"
        inner = _items(item, None, column, depth - 1, level + 1)
        return f"list_transform({value}, lambda {item}: {inner})"
    if column.leaf is None:

        def fetch(stored: str) -> str:
            return f"struct_extract({value}, {text_sql(stored)})"

        members = ", ".join(
            f"{name_sql(name)} := {_rejoined(fetch, member, level)}"
            for name, member in shown_names(column.members, top=False).items()
        )
        return f"CASE WHEN {value} NOTNULL THEN struct_pack({members}) END"
    if column.leaf == INSTANT:
        # The general way goes through the calendar, and takes six times as long.
        exact = f"make_timestamp_ns(epoch_ns({value}) + {nanos or 0})::TIMESTAMPTZ_NS"
        return f"CASE WHEN {nanos or 0} <> 0 THEN {exact} ELSE {value}::TIMESTAMPTZ_NS END"
    return spelling(column.leaf).rejoin.format(value)
