"""Finds the table in a file's first lines: its separator, its header and its first row.

The rules rest on one observation: rows hold values (numbers, dates, times) in the same columns,
while titles, headers and units have words there.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile

from taktline.formats.csv.values import is_marker

SEPARATORS = "\t;|,"
"""In the order of preference: the earlier one is less likely to be part of a value."""

_JUDGED = 100
"""The columns that are looked at. The rest of a wide row tells nothing new."""

_VALUE = re.compile(
    r"[+\-\u2212]?(?:\d[\d.,'\u2019 \xa0\u202f\uff0e]*|[.,]\d+)(?:e[+-]?\d+|-)?"
    r"|\d{1,4}[-/.](?:\d\d?|[a-z]{3})[-/.]\d{1,4}(?:[ t_][\d.:\-+z ]*)?"
    r"|(?:[\w/.+\- ]*[ t_])?\d\d?:\d\d(?:,\d+|[\w:.+\- ])*"
    r"|true|false|[+-]?(?:inf|infinity|nan)|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"[\[(].*[\])]|[°%µμ].{0,4}|.{1,4}[/²³].{0,4}|deg ?[CF]?|-|(?i:units?|rpm|psi|ppm|min|sec|pcs)"
    r"|[numckMG]?(?:s|m|g|l|A|V|W|Wh|N|Nm|Pa|Hz|bar|J)|[CFKh]"
)


@lru_cache(maxsize=4096)
def _matches_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time, in any spelling."""
    return len(cell) <= 48 and _matches_value(cell)


@dataclass
class Row:
    """A record that is not empty, on the lines from `line` to before `stop`."""

    line: int
    stop: int
    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip(",;")]

    @cached_property
    def used(self) -> int:
        """The number of cells without the empty ones at the end."""
        places = range(len(self.cells), 0, -1)
        return next((place for place in places if self.cells[place - 1].strip(",;")), 0)

    @cached_property
    def values(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells[:_JUDGED]) if is_value(cell)]

    @cached_property
    def words(self) -> list[int]:
        cells = enumerate(self.cells[:_JUDGED])
        return [i for i, cell in cells if cell and not is_value(cell) and not is_marker(cell)]

    @property
    def labelled(self) -> bool:
        return 0 not in self.values

    @property
    def pair(self) -> bool:
        """Whether it may be a detail of the export, such as "Interval, 60"."""
        return 0 in self.words and len(self.filled) <= 2

    @property
    def units(self) -> bool:
        return 2 * sum(bool(_UNIT.fullmatch(c[:20])) for c in self.filled) >= len(self.filled)


def find_separator(split: Callable[[str], list[Row]], candidates: Sequence[str]) -> str:
    """The separator that lays bare the most values, or else gives the most rows of one width."""

    def score(separator: str) -> tuple[int, int]:
        rows = [row for row in split(separator) if len(row.cells) > 1]
        widths = Counter(len(row.cells) for row in rows)
        bared = sum(len(row.cells[index]) + 1 for row in rows for index in row.values)
        return bared, max(widths.values(), default=0)

    return max(candidates, key=score) if len(candidates) > 1 else candidates[0]


def is_one_column(rows: list[Row]) -> bool:
    """Whether rows split at commas are in truth numbers with a decimal comma, under one name."""
    first = next((index for index, row in enumerate(rows) if row.values), 0)
    numbers = (re.fullmatch(r"[+-]?[\d.]+(,\d+)?", ",".join(row.cells)) for row in rows[first:])
    mostly = 2 * sum(map(bool, numbers)) > len(rows) - first
    return first > 0 and len(rows[first - 1].cells) == 1 and mostly


def find_width(rows: list[Row]) -> int:
    """The number of cells in the table's rows. Wide rows under a header of words count most."""
    weights: Counter[int] = Counter()
    headed: set[int] = set()
    labels = Counter((len(row.cells), row.cells[0]) for row in rows)
    for row in rows:
        width = len(row.cells)
        # Each detail of an export has a label of its own.
        detail = 0 in row.words and labels[width, row.cells[0]] == 1
        weights[width] += 1 if row.pair else 3 if detail else 5 * (1 + len(row.values))
        if not row.values and len(row.filled) >= min(2, width):
            headed |= {width, row.used}

    def score(width: int) -> int:
        used = {row.used for row in rows if len(row.cells) == width and row.values}
        return weights[width] * width * (4 if headed & {width, max(used, default=0)} else 1)

    return max(weights, key=score)


class Table:
    """Rows of one width, and what stands above them."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows, self.width = rows, find_width(rows)
        self.full = [row for row in rows if len(row.cells) == self.width]
        lower = self.full[len(self.full) // 2 :]
        values = Counter(index for row in lower for index in row.values)
        words = Counter(index for row in lower for index in row.words)
        self.valued = {index for index, count in values.items() if count >= words[index]}
        self.used = max(row.used for row in lower)

    def is_heading(self, row: Row) -> bool:
        """Whether a row has no values where the table has them."""
        return (
            bool(self.valued and row.words) and self.valued.isdisjoint(row.values) and row.labelled
        )

    @cached_property
    def body(self) -> Row | None:
        """The first row that surely holds data."""
        held = [row for row in self.full if not self.valued.isdisjoint(row.values)]
        fitting = [row for row in held if self.valued.isdisjoint(row.words)] or held
        solid = [row for row in fitting if not row.pair]
        if fitting and 2 * len(solid) >= len(fitting):
            return solid[0]
        # Rows of a label and a value look like export details, which end at an empty line.
        for above, row in zip(self.rows, self.rows[1:30], strict=False):
            named = self.is_heading(row) and len(row.filled) >= self.used
            if row.line > above.stop and named:
                fitting = [later for later in fitting if later.line > row.line] or fitting
                break
        return next(iter(fitting), None)

    def find_header(self) -> Row | None:
        """The row that names the columns. In a table of words only, it is the first full one."""
        if self.body is None:
            return max(self.full[:30], key=lambda row: 2 * len(row.filled) > self.used)
        above = [row for row in self.rows if row.line < self.body.line]
        ranked, block, last = [], 0, None
        for row in above:
            if not self.is_heading(row):
                block, last = block + 1, None
                continue
            below = last is not None and last.stop == row.line
            block += not below
            if not (last and below and row.units and 2 * len(last.filled) > len(row.filled)):
                fits = row.used <= self.width and len(row.cells) >= self.used
                # In a narrow table, a title is as wide as the header, and so is "about 21.5".
                plain = self.width > 1 or not re.search(r" \d+[.,]?\d*$", row.filled[-1])
                order = (plain, row.line) if self.used <= 2 else (True, -row.line)
                size = min(len(row.filled), self.used)
                ranked.append(((size, block, fits, len(set(row.filled)), order), row))
            last = row
        best = max(ranked, key=lambda entry: entry[0])[1] if ranked else None
        if best and len(best.cells) == self.width and 2 * len(best.filled) >= self.used:
            return best
        numbered = above[-1] if above else None
        if (
            numbered
            and len(numbered.cells) == self.width
            and numbered.labelled
            and not numbered.pair
        ):
            words = self.valued.intersection(numbered.words)
            if min(self.valued) in words or len(words) > 1:
                return numbered
        return best if best and len(best.filled) > min(1, self.width - 1) else None

    def find_notes(self, header: Row) -> list[Row]:
        """The rows between the header and the data: units, or remarks up to an empty line."""
        end = self.body.line if self.body else 0
        between = [row for row in self.rows if header.line < row.line < end]
        if self.body is None:
            below = [row for row in self.rows if row.line == header.stop]
            return [row for row in below if row.units and row is self.rows[-1]]
        closed = bool(between) and between[-1].stop < end

        def is_note(row: Row) -> bool:
            worded = self.width > 1 and (0 in self.valued or not row.cells[0])
            if self.is_heading(row) and (row.units or (worded and len(row.cells) == self.width)):
                return True
            return closed and not row.cells[0][:1].isdigit() and len(row.values) < len(self.valued)

        return list(takewhile(is_note, between))

    def find_first(self) -> Row:
        """Where a table without a header begins."""
        for row in self.rows:
            if row is self.body or not (row.pair or self.is_heading(row)):
                return row
        return self.full[0]
