"""Header lines among the rows, as in joined files or after a logger's restart; and footers."""

import re
from itertools import pairwise

import numpy as np
import polars as pl

from taktline.formats.csv.layout import Row, is_value
from taktline.formats.csv.records import Records
from taktline.formats.csv.scan import Scan
from taktline.formats.csv.values import PADDING
from taktline.model.errors import InputError

_FOOTER = re.compile(
    r"\W*(eof|end[ _]of[ _](file|data|export|log|report|measurement))\W*|[-*#=<\[]+ ?ende?\W*",
    re.IGNORECASE,
)


def is_footer(cells: list[str]) -> bool:
    """Whether a line says no more than that the table ends."""
    return bool(cells and _FOOTER.fullmatch(cells[0][:80])) and not any(cells[1:])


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
    """Take footers, and repeats of the header and unit rows, out of the records.

    Returns the row of a changed header, if there is one; the rows from there on are taken out too.
    """
    if not ((headings and scanned) or records.misshapen):
        return None
    names = set(_words(headings[0])) if headings else set()
    known = [_trimmed(heading) for heading in headings]
    starts = {word for heading in headings for word in _words(heading)}
    suspects = set(_misshapen(records, starts))
    for heading in headings:
        if scanned and (words := _words(heading)):
            sought = [words[0], *names, *["EOF"] * (len(names) > 1)]
            suspects.update(_rows_with(scanned, heading.index(words[0]), sought))
    for row in sorted(suspects):
        cells = _trimmed(records.cells(row))
        if cells in known or is_footer(cells):
            records.good[row] = False
            records.bad.pop(row, None)
            if len(known) > 1 and cells == known[0]:
                _refuse_other_units(records, row + 1, known)
        elif _is_changed_header(cells, names):
            records.end_at(row)
            return row
    return None


def _refuse_other_units(records: Records, row: int, known: list[list[str]]) -> None:
    cells = _trimmed(records.cells(row)) if row < len(records.good) and records.good[row] else []
    if cells and cells not in known and not any(map(is_value, cells)):
        raise InputError(
            f"below a repeated header, the units change to {', '.join(filter(None, cells))[:200]}. "
            "Split the file there, and convert one part."
        )


def _words(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell and not is_value(cell)]


def _trimmed(cells: list[str]) -> list[str]:
    filled = [index for index, cell in enumerate(cells) if cell]
    return cells[: filled[-1] + 1] if filled else []


def _is_changed_header(cells: list[str], names: set[str]) -> bool:
    shared = len(names.intersection(cells))
    return shared >= max(1 + (len(names) != 2), len(names) / 2) and not any(map(is_value, cells))


def _misshapen(records: Records, starts: set[str]) -> list[int]:
    """The rows of another width that begin with one of these words, or like a footer."""
    rows, separator = np.array(records.misshapen, np.int64), records.separator
    spans = zip(records.offsets[rows].tolist(), records.offsets[rows + 1].tolist(), strict=True)
    around = PADDING + '"' + separator
    lines = (records.text[start:end].decode().lstrip(around) for start, end in spans)
    return [
        row
        for row, line in zip(records.misshapen, lines, strict=True)
        if row in records.split
        or (first := line.partition(separator)[0].rstrip(around)) in starts
        or is_footer([first])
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
