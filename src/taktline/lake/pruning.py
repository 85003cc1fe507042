"""Which period of a table a query can see, so that other files stay closed.

DuckDB cannot work this out, as the `time` that it filters is computed from two columns.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import duckdb

from taktline.lake.files import DataFile
from taktline.lake.statement import Statement
from taktline.lake.syntax import Node, expression_sql, walk
from taktline.lake.views import Period
from taktline.model.batch import TIME

_LOWER, _UPPER = 0, 1
_SIDES = {
    "COMPARE_GREATERTHAN": [_LOWER],
    "COMPARE_GREATERTHANOREQUALTO": [_LOWER],
    "COMPARE_LESSTHAN": [_UPPER],
    "COMPARE_LESSTHANOREQUALTO": [_UPPER],
    "COMPARE_EQUAL": [_LOWER, _UPPER],
}
_ARITHMETIC = {"+", "-", "*", "trunc", "date_trunc", "time_bucket", "timezone"}
_CLOCKS = {"now", "today", "current_date", "current_timestamp"}
_SLACK = timedelta(milliseconds=1)
"""Other Delta writers cut the times in their statistics to this."""


def period(connection: duckdb.DuckDBPyConnection, statement: Statement, table: str) -> Period:
    """The times outside which no row of the table can matter to the query.

    The query must run in the same transaction, so that `now()` stands still.
    """
    selects = {id(node.get("from_table")): node for node in walk(statement.tree)}
    periods = []
    for use in statement.uses[table]:
        bounds: tuple[list[datetime], list[datetime]] = ([], [])
        select = selects.get(id(use), {})
        if not (use["column_name_alias"] or use["sample"] or select.get("sample")):
            for side, node in _limits(select.get("where_clause"), use):
                if moment := _evaluate(connection, node):
                    bounds[side].append(moment + (_SLACK if side == _UPPER else -_SLACK))
        periods.append((max(bounds[_LOWER], default=None), min(bounds[_UPPER], default=None)))
    starts, ends = zip(*periods, strict=True)
    return None if None in starts else min(starts), None if None in ends else max(ends)


def overlaps(file: DataFile, period: Period) -> bool:
    """Whether a file may have rows in the period."""
    start, end = period
    return not file.times or not (
        (start and file.times[1] < start) or (end and file.times[0] > end)
    )


def _limits(condition: Node | None, use: Node) -> Iterator[tuple[int, Node]]:
    def is_time(node: Node) -> bool:
        names = [name.lower() for name in node.get("column_names", ())]
        return names in ([TIME], [(use["alias"] or use["table_name"]).lower(), TIME])

    match condition:
        case {"type": "CONJUNCTION_AND", "children": children}:
            for child in children:
                yield from _limits(child, use)
        case {"type": "COMPARE_BETWEEN", "input": value, "lower": lower, "upper": upper}:
            if is_time(value):
                yield from ((_LOWER, lower), (_UPPER, upper))
        case {"type": kind, "left": left, "right": right} if kind in _SIDES:
            if is_time(left):
                yield from ((side, right) for side in _SIDES[kind])
            elif is_time(right):
                yield from ((1 - side, left) for side in _SIDES[kind])


def _is_steady(node: Node) -> bool:
    if node.get("class") == "FUNCTION":
        name: str = node["function_name"].lower()
        return name in _ARITHMETIC | _CLOCKS or name.startswith(("to_", "make_"))
    if node.get("class") == "COLUMN_REF":
        return ".".join(node["column_names"]).lower() in _CLOCKS
    return node.get("class") in (None, "CONSTANT", "CAST", "TYPE")


def _evaluate(connection: duckdb.DuckDBPyConnection, expression: Node) -> datetime | None:
    """The time that an expression stands for, if it is the same for every row."""
    if not all(map(_is_steady, walk(expression))):
        return None
    moment = f"TRY_CAST({expression_sql(connection, expression)} AS TIMESTAMPTZ)"
    [(micros,)] = connection.execute(f"SELECT epoch_us({moment})").fetchall()
    if micros is None or abs(micros) > 2**63 // 1000:
        return None
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=micros)
