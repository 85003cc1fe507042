"""Reads what pipelines have recorded in a data folder, also while they run."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import polars as pl

from taktline.engine.state.store import FILE, refuse_newer
from taktline.model.errors import StateError, nearest
from taktline.model.time import INSTANT

_PAGE = 20_000


def rejects(data: Path, pipeline: str | None = None) -> Iterator[pl.DataFrame]:
    """Every row that was set aside and every value that became null, with the raw bytes."""
    schema = _text("stream", "kind", "position", "reason") | {"raw": pl.Binary()} | _text("run")
    query = "select at, stream, kind, position, reason, raw, run from rejects"
    query += " where kind in ('row', 'value') order by id"
    return _select(data, pipeline, query, {"time": INSTANT} | schema)


def changes(data: Path, pipeline: str | None = None) -> Iterator[pl.DataFrame]:
    """Every change of a stream's columns, with the time of the row at which it took effect."""
    schema = {"time": INSTANT} | _text("stream", "change", "position", "run")
    query = "select time, stream, reason, position, run from rejects where kind = 'change'"
    return _select(data, pipeline, f"{query} order by id", schema)


def gaps(data: Path, pipeline: str | None = None) -> Iterator[pl.DataFrame]:
    """Every span in which a live source was out of reach, and each gap that a row marked."""
    schema = {"time": INSTANT, "end": INSTANT} | _text("stream", "reason")
    query = "select since, until, stream, reason from gaps union all"
    query += " select time, null, stream, reason from rejects where kind = 'gap' order by 1"
    return _select(data, pipeline, query, schema)


def runs(data: Path, pipeline: str | None = None) -> Iterator[pl.DataFrame]:
    """Every run. One that was killed, or still goes on, has no `end`."""
    names = ("run", "version", "file", "arguments", "inputs")
    query = "select started, ended, id, version, file, arguments, inputs from runs order by 1"
    return _select(data, pipeline, query, {"time": INSTANT, "end": INSTANT} | _text(*names))


def pipeline_text(data: Path, run: str) -> str:
    """The pipeline file as it was in a run, under a comment that names its arguments."""
    query = "select text, arguments from runs join texts on version = texts.id where runs.id = ?"
    for frame in _select(data, None, query, _text("text", "arguments"), run):
        for _, text, arguments in frame.iter_rows():
            given = json.loads(arguments).items()
            return "".join(f"# {name} = {value!r}\n" for name, value in given) + str(text)
    raise StateError(f'there is no run "{run}" in {data}. "taktline runs" lists them.')


def _text(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.String())


def _select(
    data: Path, pipeline: str | None, query: str, schema: Mapping[str, pl.DataType], *values: str
) -> Iterator[pl.DataFrame]:
    """The rows from each state file, in pages; at least one frame."""
    files = sorted(data.glob(f"state/*/*/{FILE}"))
    names = {file.parent.parent.name for file in files}
    if pipeline is not None and pipeline not in names:
        raise StateError(f'no pipeline "{pipeline}" has run in {data}. {nearest(pipeline, names)}')
    yield pl.DataFrame(schema=_text("pipeline") | dict(schema))
    for file in files:
        if pipeline not in (None, name := file.parent.parent.name):
            continue
        try:
            with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as db:
                rows = db.execute(query if refuse_newer(db, file) else "select 1 where 0", values)
                while page := rows.fetchmany(_PAGE):
                    frame = pl.DataFrame(page, dict(schema), orient="row")
                    yield frame.select(pl.lit(name).alias("pipeline"), pl.all())
        except sqlite3.DatabaseError as error:
            raise StateError(
                f"cannot read {file}: {error}. If it is damaged, the pipeline's next run mends it."
            ) from error
