"""The Parquet files of a table, written and read in pieces of bounded size.

The footer of each gives its layout and its parts, so neither takes a look at the rows.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from taktline.lake.codec import decode, encode, stored_schema
from taktline.lake.layout import PART, RUN, Layout, from_delta, only, schema_of, to_delta
from taktline.lake.types import MICROS
from taktline.model.batch import TIME
from taktline.model.disk import new_file
from taktline.model.errors import Unavailable
from taktline.model.schema import conform

GROUP_BYTES = 4 * 2**20
"""The size in memory of a row group, which is what a rewrite reads at a time."""

_FOOTER, _ARROW = "taktline", "ARROW:schema"
_ORIGIN = {RUN: pl.String(), PART: pl.String()}


@dataclass(frozen=True)
class DataFile:
    """A file, with the least and greatest time and part in it where these are known."""

    path: Path
    size: int
    rows: int
    times: tuple[datetime, datetime] | None = None
    parts: tuple[str, str] | None = None

    @classmethod
    def of(cls, path: Path, size: int, stats: dict[str, Any]) -> "DataFile":
        """The file that Delta statistics describe."""

        def bounds(name: str) -> Any:
            pair = tuple((stats.get(end) or {}).get(name) for end in ("minValues", "maxValues"))
            return None if None in pair else pair

        times = bounds(TIME)
        times = times and tuple(datetime.fromisoformat(str(time)) for time in times)
        return cls(path, size, stats.get("numRecords") or 0, times, bounds(PART))

    def stats(self) -> dict[str, Any]:
        """Its Delta statistics."""
        times = self.times and [time.strftime("%Y-%m-%dT%H:%M:%S.%fZ") for time in self.times]
        known = {name: pair for name, pair in ((TIME, times), (PART, self.parts)) if pair}
        return {
            "numRecords": self.rows,
            "minValues": {name: pair[0] for name, pair in known.items()},
            "maxValues": {name: pair[1] for name, pair in known.items()},
        }


class Content(NamedTuple):
    """A file with what its footer says. `step` is the number of rows in a row group."""

    file: DataFile
    layout: Layout
    parts: frozenset[str]
    step: int

    def stored(self, layout: Layout) -> Iterator[pl.DataFrame]:
        """Its rows as a file with this layout holds them. The layout must lose none of them."""
        for piece in self._pieces(stored_schema(self.layout) | _ORIGIN):
            if layout != self.layout:
                frame = conform(decode(piece, self.layout), schema_of(layout))
                piece = pl.DataFrame([*encode(frame, layout), piece[RUN], piece[PART]])
            yield piece

    def values(self, name: str) -> Iterator[pl.Series]:
        """The values of one field, unless they are all null for want of a column."""
        layout = only(self.layout, [name])
        if schema := stored_schema(layout):
            yield from (decode(piece, layout)[name] for piece in self._pieces(schema))

    def _pieces(self, schema: dict[str, pl.DataType]) -> Iterator[pl.DataFrame]:
        with _translated("read", self.file.path):
            scan = _scan(self.file.path)
            found = scan.collect_schema()
            rows = self.file.rows or scan.select(pl.len()).collect().item()
            if any(found.get(name) != dtype for name, dtype in schema.items()):
                # Another Delta tool wrote this file, with the columns that the table had then.
                scan = scan.with_columns(
                    (pl.col(name) if name in found else pl.lit(None))
                    .cast(dtype, strict=False)
                    .alias(name)
                    for name, dtype in schema.items()
                )
            scan = scan.select(pl.col(list(schema)))
            for start in range(0, rows, self.step):
                yield scan.slice(start, self.step).collect()


def look_into(file: DataFile, table: Layout) -> Content:
    """What a file of a table holds."""
    with _translated("read", file.path):
        if footer := _footer(file.path):
            return _content(file, footer)
        parts = _scan(file.path).select(pl.col(PART).drop_nulls().unique()).collect()
    return Content(file, table, frozenset(parts[PART]), 10_000)


def reopen(path: Path) -> Content:
    """A file that `write` made."""
    with _translated("read", path):
        footer = _footer(path)
    return _content(DataFile.of(path, path.stat().st_size, footer["stats"]), footer)


def write(path: Path, layout: Layout, frame: pl.DataFrame, origin: Sequence[pl.Series]) -> Content:
    """Put rows on disk that have the layout's fields and types. `origin` is their run and part."""
    stored = pl.DataFrame([*encode(frame, layout), *origin])
    # Row groups of a very wide table need more room, or the footer outweighs them.
    room = max(GROUP_BYTES, stored.width * 2**14)
    step = max(1, stored.height * room // weight(stored))
    return _write(path, layout, stored, step)


def merge(
    path: Path, layout: Layout, contents: Collection[Content], keep: pl.Expr | None = None
) -> Content:
    """Put the rows of some files on disk as one, in order. `keep` filters the stored columns."""
    layout = only(layout, {column.name for content in contents for column in content.layout})
    rows = [max(1, content.file.rows) for content in contents]
    groups = sum(count / content.step for count, content in zip(rows, contents, strict=True))
    pieces = (
        piece if keep is None else piece.filter(keep)
        for content in contents
        for piece in content.stored(layout)
    )
    return _write(path, layout, pieces, max(1, round(sum(rows) / groups)))


def weight(frame: pl.DataFrame) -> int:
    """The bytes that a frame takes, with what Polars leaves out of its estimate."""
    return int(frame.estimated_size()) + frame.width * (256 + 4 * frame.height)


def _write(
    path: Path, layout: Layout, stored: pl.DataFrame | Iterable[pl.DataFrame], step: int
) -> Content:
    schema = stored_schema(layout) | _ORIGIN
    # Readers must find run and part declared as text, also where they are written as categories.
    pl.DataFrame(schema=schema).write_parquet(empty := BytesIO())
    types = pl.read_parquet_metadata(empty.getvalue())[_ARROW]
    rows = 0
    times: list[Any] = []
    parts: set[str] = set()

    def noted(piece: pl.DataFrame) -> pl.DataFrame:
        nonlocal rows
        rows += piece.height
        parts.update(piece[PART].unique().drop_nulls())
        if (time := piece.get_column(TIME, default=None)) is not None and time.dtype == MICROS:
            times.extend(filter(None, (time.min(), time.max())))
        return piece

    def summary() -> DataFile:
        return DataFile(path, 0, rows, _range(times), _range(parts))

    def footer(_: object) -> dict[str, str]:
        said = {"schema": to_delta(layout), "parts": sorted(parts), "step": step}
        return {_FOOTER: json.dumps(said | {"stats": summary().stats()}), _ARROW: types}

    with _translated("write", path), new_file(path) as file:
        if isinstance(stored, pl.DataFrame):
            noted(stored).write_parquet(file, row_group_size=step, metadata=footer)
        else:
            from polars.io.plugins import register_io_source

            source = register_io_source(lambda *_: map(noted, stored), schema=schema)
            source.sink_parquet(file, row_group_size=step, metadata=footer)
    return Content(replace(summary(), size=path.stat().st_size), layout, frozenset(parts), step)


def _range(values: Collection[Any]) -> tuple[Any, Any] | None:
    return (min(values), max(values)) if values else None


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _footer(path: Path) -> dict[str, Any]:
    footer: dict[str, Any] = json.loads(pl.read_parquet_metadata(path).get(_FOOTER, "{}"))
    return footer


def _content(file: DataFile, footer: dict[str, Any]) -> Content:
    return Content(file, from_delta(footer["schema"]), frozenset(footer["parts"]), footer["step"])


@contextmanager
def _translated(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = str(error).partition("\n")[0]
        raise Unavailable(
            f'cannot {verb} the lake\'s file "{path}": {cause}. Check the disk and its free space.'
        ) from error
