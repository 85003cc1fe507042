"""SQL over the lake."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import duckdb
import polars as pl

from taktline.lake import pruning
from taktline.lake.binding import bind
from taktline.lake.layout import RUN, Column
from taktline.lake.log import Log, has_log, is_name
from taktline.lake.results import frames, narrowed
from taktline.lake.statement import Statement, table_sql
from taktline.lake.types import SPAN
from taktline.lake.units import units_within
from taktline.lake.views import name_sql, shown_names, text_sql, view
from taktline.model.batch import TIME
from taktline.model.errors import QueryError, nearest
from taktline.model.time import INSTANT

_NO_COLUMN = re.compile(r'(?:Referenced column|does not have a column named) "(.+?)"(?: |\n|$)')


class Lake:
    """The tables in a data folder. A query sees each as of one commit, while pipelines write.

    Queries are in DuckDB's SQL, with UTC as the time zone. Times keep their nanoseconds, but the
    difference of two is an interval, which counts microseconds; `epoch_ns` gives them all. A
    stored duration is an integer of nanoseconds within a query.
    """

    def __init__(self, data: Path) -> None:
        self.folder = Path(data).absolute() / "lake"

    def tables(self) -> list[str]:
        """The name of every table, as `pipeline.stream`, in alphabetical order."""
        found = ((path.parent.name, path.name) for path in self.folder.glob("*/*") if has_log(path))
        return sorted(".".join(names) for names in found if all(map(is_name, names)))

    def sql(self, query: str) -> pl.DataFrame:
        """The answer to one SELECT, DESCRIBE, SUMMARIZE or SHOW TABLES. Raises QueryError."""
        return narrowed(pl.concat(self._answer(query)))

    def batches(self, query: str) -> Iterator[pl.DataFrame]:
        """The same in one or more frames of equal types, for an answer larger than memory.

        Where there are several, a sum of integers has 128 bits, as a later one might need them.
        """
        answer = self._answer(query)
        first = next(answer)
        if (second := next(answer, None)) is None:
            yield narrowed(first)
        else:
            yield from chain((first, second), answer)

    def _answer(self, query: str) -> Iterator[pl.DataFrame]:
        columns: dict[str, Column] = {}
        try:
            with self._connect() as connection:
                statement = Statement(connection, query, self.tables())
                if statement.listed is not None:
                    yield pl.DataFrame({"name": statement.listed}, {"name": pl.String})
                    return
                for table in statement.uses:
                    columns |= self._open(connection, statement, table)
                spans = {name for name, column in columns.items() if column.dtype == SPAN}
                for frame in frames(bind(connection, statement.text), spans - statement.aliases):
                    yield _with_units(frame, columns) if statement.describes_table else frame
        except duckdb.Error as error:
            if missing := _NO_COLUMN.search(str(error)):
                hint = nearest(missing[1], [*columns, RUN])
                raise QueryError(f'there is no column "{missing[1]}". {hint}') from error
            raise QueryError(str(error)) from error

    @contextmanager
    def _connect(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A database that reads the lake, spills to a folder of its own, and reaches no further."""
        offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with (
            tempfile.TemporaryDirectory(prefix="taktline-query-") as spill,
            duckdb.connect(config={**offline, "temp_directory": spill}) as connection,
        ):
            for setting in (
                "TimeZone = 'UTC'",
                "Calendar = 'gregorian'",
                "enable_progress_bar = false",
                "python_enable_replacements = false",
                f"allowed_directories = [{text_sql(self.folder)}]",
                "enable_external_access = false",
                "lock_configuration = true",
            ):
                connection.execute(f"SET {setting}").fetchall()
            connection.begin()
            yield connection

    def _open(
        self, connection: duckdb.DuckDBPyConnection, statement: Statement, table: str
    ) -> dict[str, Column]:
        pipeline, stream = table.split(".")
        log = Log(self.folder / pipeline / stream)
        columns = shown_names(log.layout)
        timed = TIME in columns and columns[TIME].dtype == INSTANT
        period = pruning.period(connection, statement, table) if timed else (None, None)
        paths = [file.path for file in log.files if pruning.overlaps(file, period)]
        connection.sql(f"CREATE SCHEMA IF NOT EXISTS memory.{name_sql(pipeline)}")
        connection.sql(
            f"CREATE VIEW memory.{table_sql(table)} AS {view(log.layout, paths, period)}"
        )
        return columns


def _with_units(described: pl.DataFrame, columns: dict[str, Column]) -> pl.DataFrame:
    said = {
        name: column.notes.get("unit") or ", ".join(units_within(column.members)) or None
        for name, column in columns.items()
    }
    units = pl.Series("unit", [said.get(name) for name in described["column_name"]], pl.String)
    return described.insert_column(2, units)
