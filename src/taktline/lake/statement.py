"""A query as DuckDB parses it: one SELECT, over tables of the lake and nothing else."""

import re
from collections.abc import Collection

import duckdb

from taktline.lake.syntax import Node, parse, walk
from taktline.lake.views import name_sql
from taktline.model.errors import QueryError, nearest

_ADMITTED = "the lake answers one SELECT, DESCRIBE, SUMMARIZE or SHOW TABLES."
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"}
_NOWHERE = 2**64 - 1
_CATALOGS = {"memory", "system", "temp"}
_BEFORE_A_VALUE = re.compile(
    rb"(case|when|then|else|and|or|not|between|from|by|distinct|select|where)\b|[^\w\s'\")\]}]",
    re.IGNORECASE,
)


def table_sql(table: str) -> str:
    """The name `pipeline.stream`, as SQL."""
    return ".".join(map(name_sql, table.split(".")))


class Statement:
    """An admitted query. `uses` gives, for each table that it names, the nodes that do so."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, query: str, tables: Collection[str]
    ) -> None:
        parsed = parse(connection, query)
        if parsed.get("error_type") == "parser":
            query = _quoted(query, tables)
            parsed = parse(connection, query)
        if parsed.get("error_type") == "parser":
            raise QueryError(
                f"{parsed['error_message']}. If that is a name, put it in double quotes."
            )
        if parsed["error"] or len(parsed["statements"]) != 1:
            raise QueryError(_ADMITTED)
        self.tree: Node = parsed["statements"][0]["node"]
        self.uses: dict[str, list[Node]] = {}
        self.aliases: set[str] = set()
        self.listed: list[str] | None = None
        """The answer to SHOW TABLES, which DuckDB cannot give, as it is shown only those in use."""
        nodes = list(walk(self.tree))
        own = {cte["key"].lower() for n in nodes for cte in n.get("cte_map", {}).get("map", ())}
        for node in nodes:
            self.aliases.update([node.get("alias", ""), *node.get("column_name_alias", ())])
            self.aliases.update(node.get("aliases", ()))
            if node.get("type") == "TABLE_FUNCTION":
                _admit_function(node["function"].get("function_name", ""))
            elif node.get("show_type") in ("SHOW_SPECIAL", "SHOW_FROM"):
                self.listed = _listed(node, tables, node is self.tree.get("from_table"))
            elif node.get("type") == "BASE_TABLE":
                name = ".".join(node["qualified_name"]["path"])
                if name.lower() not in own:
                    self.uses.setdefault(_find(name, tables), []).append(node)
        if len({table.lower() for table in self.uses}) < len(self.uses):
            raise QueryError("SQL cannot tell tables apart by letter case. Ask for one at a time.")
        self.text = self._unambiguous(query)

    @property
    def describes_table(self) -> bool:
        """Whether it is a plain DESCRIBE of a table, for which DuckDB makes up both SELECTs."""
        show = self.tree.get("from_table", {})
        if show.get("show_type") != "DESCRIBE" or len(self.uses) != 1:
            return False
        stars = [(select or {}).get("select_list") for select in (self.tree, show.get("query"))]
        return all(items and items[0]["query_location"] == _NOWHERE for items in stars)

    def _unambiguous(self, query: str) -> str:
        """The query with the catalogue spelled out for pipelines that are named like one."""
        starts = {
            node["query_location"]
            for table, nodes in self.uses.items()
            for node in nodes
            if table.partition(".")[0].lower() in _CATALOGS
        }
        text = query.encode()
        for start in sorted(starts, reverse=True):
            text = text[:start] + b"memory." + text[start:]
        return text.decode()


def _quoted(query: str, tables: Collection[str]) -> str:
    """The query with quotes around the column `end`, and around table names that need them."""
    text = query.encode()
    names = b"|".join(re.escape(table.encode()) for table in tables)
    table = re.compile(rb"(%b)(?![\w-])" % names, re.IGNORECASE) if tables else None
    pieces, done, open_cases, value_due = [], 0, 0, True
    for start, kind in duckdb.tokenize(query):
        if start < done or kind == duckdb.token_type.comment:
            continue
        word = re.compile(rb"\w*").match(text, start)
        keyword = word[0].lower() if word and kind == duckdb.token_type.keyword else b""
        found = table.match(text, start) if table else None
        if keyword == b"case":
            open_cases += 1
        elif keyword == b"end" and open_cases and not value_due:
            open_cases -= 1
        elif keyword == b"end":
            found = word
        if found:
            pieces += [text[done:start], table_sql(found[0].decode()).encode()]
            done = found.end()
        value_due = bool(_BEFORE_A_VALUE.match(text, start))
    return b"".join([*pieces, text[done:]]).decode()


def _listed(show: Node, tables: Collection[str], alone: bool) -> list[str]:
    pipeline = show.get("schema_name", "").lower()
    if not alone or not (pipeline or "tables" in show["table_name"].lower()):
        raise QueryError(_ADMITTED)
    return [table for table in tables if pipeline in ("", table.lower().partition(".")[0])]


def _admit_function(name: str) -> None:
    if name.lower() not in _TABLE_FUNCTIONS:
        raise QueryError(f"a query reads the lake and nothing else, so it cannot use {name}().")


def _find(name: str, tables: Collection[str]) -> str:
    if name in tables:
        return name
    alike = [table for table in tables if table.lower() == name.lower()]
    if len(alike) == 1:
        return alike[0]
    streams = [table for table in tables if table.lower().endswith(f".{name.lower()}")]
    if not tables:
        hint = 'The lake is empty: run a pipeline that writes to "lake", or check the data folder.'
    else:
        hint = nearest(streams[0] if len(streams) == 1 else name, streams or tables)
    raise QueryError(f'there is no table "{name}". {hint}')
