"""Keeps a table quick and small: merges small files, and removes rows that have expired."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby

import polars as pl

from taktline.lake.files import DataFile
from taktline.lake.table import Table
from taktline.model.batch import TIME
from taktline.model.time import HOUR

MERGE_AT = 20
"""So many small files in a row are worth merging."""


def compact(table: Table, enough: int) -> None:
    """Merge one run of neighbouring files that are smaller than `enough` bytes, if one is due."""
    if group := due(table.log.files, enough):
        merged = table.rewrite(group, table.log.layout)
        table.commit(table.log.layout, {**dict.fromkeys(group), group[0]: merged}, same_rows=True)


def due(files: Sequence[DataFile], enough: int) -> list[DataFile]:
    """The neighbours to merge next: less than three times `enough` in all.

    A run starts with a file only when those behind it weigh three times as much, so a row is
    rewritten a few times in its life, however many commits follow it.
    """
    for small, neighbours in groupby(files, lambda file: _weight(file) < enough):
        run = list(neighbours) if small else []
        left = sum(map(_weight, run))
        for start, first in enumerate(run):
            many = len(run) - start >= MERGE_AT and left >= 4 * _weight(first)
            if many or left >= 2 * enough:
                return _leading(run[start : start + 10 * MERGE_AT], 2 * enough)
            left -= _weight(first)
    return []


def expire(table: Table, keep: int) -> int:
    """Remove rows whose time is more than `keep` nanoseconds ago, and count them.

    A file with newer rows too waits a little, or it would be rewritten at every commit.
    """
    limit = datetime.now(UTC) - timedelta(microseconds=keep // 1000)
    overdue = limit - timedelta(microseconds=min(keep // 20, HOUR) // 1000)
    young = (pl.col(TIME) >= limit).fill_null(True)
    changed: dict[DataFile, DataFile | None] = {}
    for file in table.log.files:
        if file.times and file.times[1] < limit:
            changed[file] = None
        elif file.times and file.times[0] < overdue:
            changed[file] = table.rewrite([file], table.log.layout, young)
    if changed:
        table.commit(table.log.layout, changed)
    return sum(old.rows - (new.rows if new else 0) for old, new in changed.items())


def _weight(file: DataFile) -> int:
    return file.size + file.rows  # rows that compress to nothing still take time to rewrite


def _leading(files: list[DataFile], limit: int) -> list[DataFile]:
    for index, file in enumerate(files):
        limit -= _weight(file)
        if limit <= 0:
            return files[: index + 1]
    return files
