"""Lets a query use the functions that DuckDB has for microseconds only, subtraction above all."""

import json
import re

import duckdb

from taktline.lake.syntax import Node, call, expression_sql, parse, unparse, walk

_NANOSECONDS = "TIMESTAMPTZ_NS"


def bind(connection: duckdb.DuckDBPyConnection, query: str) -> duckdb.DuckDBPyRelation:
    """The query as a relation. A time is cut to microseconds just where a function needs that."""
    while True:
        try:
            return connection.sql(query)
        except duckdb.BinderException as error:
            if _NANOSECONDS not in str(error) or not (mended := _mended(connection, query)):
                raise
            query = mended


def _mended(connection: duckdb.DuckDBPyConnection, query: str) -> str | None:
    failure = json.loads(call(connection, "json_serialize_plan", query))
    if failure.get("error_subtype") != "NO_MATCHING_FUNCTION" or "position" not in failure:
        return None
    kinds = re.sub(r"\([^()]*\)", "", failure["call"].partition("(")[2][:-1]).split(", ")
    parsed = parse(connection, query)
    at = (n for n in walk(parsed) if n.get("query_location") == int(failure["position"]))
    functions = (node.get("function", node) for node in at)
    function = next((f for f in functions if f.get("function_name") == failure["name"]), None)
    if not function or len(function["arguments"]) != len(kinds) or _NANOSECONDS not in kinds:
        return None

    for select in walk(parsed):
        for item in select.get("select_list", ()):
            if not (item["alias"] or item["class"] == "STAR") and _contains(item, function):
                item["alias"] = expression_sql(connection, item)  # the column keeps its name
    for argument, kind in zip(function["arguments"], kinds, strict=True):
        if kind == _NANOSECONDS:
            template = parse(connection, "SELECT date_trunc('microseconds', 0)")
            [cut] = template["statements"][0]["node"]["select_list"]
            cut["arguments"][1]["expression"] = argument["expression"]
            argument["expression"] = cut
    return unparse(connection, parsed)


def _contains(tree: Node, wanted: Node) -> bool:
    return any(node is wanted for node in walk(tree))
