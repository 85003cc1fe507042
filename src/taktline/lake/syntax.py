"""SQL as DuckDB's syntax tree, and back."""

import json
from collections.abc import Iterator
from typing import Any, TypeAlias

from duckdb import DuckDBPyConnection

from taktline.model.errors import QueryError

Node: TypeAlias = dict[str, Any]


def walk(tree: object) -> Iterator[Node]:
    """Every node of a tree."""
    waiting = [tree]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            yield item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item


def parse(connection: DuckDBPyConnection, query: str) -> Node:
    """The `statements` of a query, or its `error`."""
    try:
        parsed: Node = json.loads(call(connection, "json_serialize_sql", query))
    except RecursionError:
        raise QueryError("the query is nested too deeply. Split it with WITH.") from None
    return parsed


def unparse(connection: DuckDBPyConnection, parsed: Node) -> str:
    """The query that `parse` gave."""
    return call(connection, "json_deserialize_sql", json.dumps(parsed))


def expression_sql(connection: DuckDBPyConnection, expression: Node) -> str:
    """An expression as text."""
    parsed = parse(connection, "SELECT 1")
    parsed["statements"][0]["node"]["select_list"] = [expression]
    return unparse(connection, parsed).removeprefix("SELECT ")


def call(connection: DuckDBPyConnection, function: str, text: str) -> str:
    """The result of a SQL function from text to text."""
    [(result,)] = connection.execute(f"SELECT {function}(?)", [text]).fetchall()
    return str(result)
