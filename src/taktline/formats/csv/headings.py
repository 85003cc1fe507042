"""Header lines among the rows, as in joined files or after a logger's restart."""

from itertools import pairwise

import numpy as np
import polars as pl

from taktline.formats.csv.layout import Row, is_value
from taktline.formats.csv.records import Records
from taktline.formats.csv.scan import Scan
from taktline.formats.csv.values import PADDING


def first_table(rows: list[Row]) -> list[Row]:
    """The rows above the first changed header."""
    header: list[str] = []
    for index, (above, row) in enumerate(pairwise([*rows[:1], *rows])):
        if row.values:
            continue
        if above.values and row.filled != header and _is_changed_header(row.cells, set(header)):
            return rows[:index]
        if len(row.filled) > len(header):
            header = row.filled
    return rows


def drop_headings(records: Records, scanned: Scan | None, headings: list[list[str]]) -> int | None:
    """Take repeats of the header and unit rows out of the records.

    Returns the row of a changed header, if there is one; the rows from there on are taken out too.
    """
    if not headings or not (scanned or records.misshapen):
        return None
    names = set(_words(headings[0]))
    known = [_trimmed(heading) for heading in headings]
    starts = {word for heading in headings for word in _words(heading)}
    suspects = set(_misshapen(records, starts))
    for heading in headings:
        if scanned and (words := _words(heading)):
            suspects.update(_rows_with(scanned, heading.index(words[0]), [words[0], *names]))
    for row in sorted(suspects):
        cells = _trimmed(records.cells(row))
        if cells in known:
            records.good[row] = False
            records.bad.pop(row, None)
        elif _is_changed_header(cells, names):
            records.end_at(row)
            return row
    return None


def _words(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell and not is_value(cell)]


def _trimmed(cells: list[str]) -> list[str]:
    filled = [index for index, cell in enumerate(cells) if cell]
    return cells[: filled[-1] + 1] if filled else []


def _is_changed_header(cells: list[str], names: set[str]) -> bool:
    shared = len(names.intersection(cells))
    return shared >= max(2, len(names) / 2) and not any(map(is_value, cells))


def _misshapen(records: Records, starts: set[str]) -> list[int]:
    """The rows of another width that begin with one of these words."""
    rows, separator = np.array(records.misshapen, np.int64), records.separator
    spans = zip(records.offsets[rows].tolist(), records.offsets[rows + 1].tolist(), strict=True)
    around = PADDING + '"' + separator
    lines = (records.text[start:end].decode().lstrip(around) for start, end in spans)
    return [
        row
        for row, line in zip(records.misshapen, lines, strict=True)
        if row in records.split or line.partition(separator)[0].rstrip(around) in starts
    ]


def _rows_with(scanned: Scan, column: int, words: list[str]) -> list[int]:
    """The rows that have one of these words in a column."""
    rows: list[int] = []
    if (values := scanned.values.to_series(column)).dtype == pl.String:
        rows += values.is_in(words).arg_true().to_list()
    if not scanned.doubts.is_empty():
        found = scanned.doubts.filter(pl.col("column") == column, pl.col("text").is_in(words))
        rows += found["row"].to_list()
    return rows
