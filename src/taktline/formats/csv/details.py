"""What the labelled lines around a header say: when a recording began, its step and its units.

A label is the first cell. The cells behind it hold one value for the file, or one for each column.
"""

import re
from contextlib import suppress
from decimal import Decimal

import polars as pl

from taktline.formats.csv.layout import Row, is_value
from taktline.model.errors import PipelineError
from taktline.model.stamps.guess import is_timely, settle_orders
from taktline.model.stamps.spellings import USUAL_ORDERS
from taktline.model.stamps.text import read_text
from taktline.model.stamps.values import TICKS, read_numbers

Details = dict[str, list[str]]
"""The cells of the last line of each kind."""

_KINDS = {
    "start date": r"start ?dat(e|um)",
    "start": r"((recording|measurement|test) )?(start(ed)?|beginn?) ?(date ?)?(time|zeit)?( of .*)?"
    r"|trigger ?time",
    "date": r"date|datum",
    "time": r"(date ?)?time|(uhr)?zeit",
    "offset": r"[xt] ?0",
    "step": r"delta ?[xt]|dt|(sampl(e|ing) ?)?interval|sampl(e|ing) ?(time|period)",
    "axis": r"x dimension",
    "axis unit": r"x units?( label)?",
    "units": r"(y )?units?( label)?|einheit(en)?",
    "decimal": r"decimal ?(separator|mark)",
}
_NAMES = re.compile(r".*names?|channels?|signals?|tags?|kanal", re.IGNORECASE)
_AXIS = re.compile(r"x(?![a-z])", re.IGNORECASE)


def labelled(cells: list[str]) -> list[str]:
    """The cells with the label alone in the first, also from `# Start: 08:00`."""
    label, *value = re.split(r"\s*(?::\s|=)\s*", cells[0].lstrip("# "), maxsplit=1)
    return [label.rstrip(": "), *filter(None, value), *cells[1:]]


def details_in(lines: list[list[str]]) -> Details:
    """Those of these lines whose label is understood."""
    found: Details = {}
    for cells in map(labelled, lines):
        label = re.sub(r"[\[(].*", "", cells[0][:80]).replace("_", " ").strip().lower()
        found |= {kind: cells for kind, form in _KINDS.items() if re.fullmatch(form, label)}
    return found


def find_names(rows: list[Row]) -> tuple[Row, list[Row]] | None:
    """Where each column has a stack of labelled lines: the one of names, and those below it."""
    first = next((i for i, row in enumerate(rows) if row.values and 0 not in row.words), 0)
    stack: list[Row] = []
    for row in reversed(rows[:first]):
        if 0 not in row.words or (stack and row.stop < stack[0].line):
            break
        stack.insert(0, row)
    if len(stack) > 1 and "step" in details_in([row.cells for row in stack[:-1]]):
        last = stack[-1]
        if not last.values and last.stop == rows[first].line and _AXIS.match(last.cells[0]):
            return last, []
    named = (i for i, row in enumerate(stack) if _NAMES.fullmatch(row.cells[0]) and not row.values)
    stack = stack[next(named, len(stack)) :]
    if len(stack) < 2 or stack[0].used < rows[first].used:
        return None
    header, *below = stack
    # Otherwise they may be rows that begin with a name.
    if 0 not in rows[first].values or not {"step", "units"} & set(
        details_in([r.cells for r in below])
    ):
        return None
    # A last line of words, right above the rows, is an ordinary header below a title.
    last = below[-1]
    apart = last.stop < rows[first].line and not is_timely(last.cells[0])
    closed = last.values or apart or "units" in details_in([last.cells])
    wide = all(len(row.cells) >= header.used - 1 for row in below)
    return (header, below) if closed and wide else None


def cell_of(details: Details, kind: str, column: int) -> str:
    """A column's own value, or else the file's."""
    values = details.get(kind, [])[1:]
    own = values[column - 1] if 0 < column <= len(values) else ""
    return own or next(filter(None, values), "")


def number_in(text: str) -> Decimal | None:
    """The number at the start of a cell, with either decimal mark."""
    found = re.match(r"[+-]?\d{1,20}([.,]\d+)?(e[+-]?\d\d?)?(?![\d.,:])", text[:60], re.IGNORECASE)
    return Decimal(found[0].replace(",", ".")) if found else None


def tick_in(text: str) -> int | None:
    """The nanoseconds in the unit of time that a name or a value ends in."""
    text = re.sub("[µμ]", "u", text.lower())
    text = re.sub("sec(onds?)?", "s", text).replace("millis", "ms")
    found = re.search(r"(?:^|[\d _/\[(])(ns|us|ms|s|min|h)[\])]?$", text)
    return TICKS[found[1]] if found else None


def axis_tick(details: Details, column: int) -> int | None:
    """The unit of the step and the offset. An axis that is declared as time counts seconds."""
    texts = [cell_of(details, kind, column) for kind in ("axis unit", "step")]
    texts += details.get("step", [])[:1]
    timed = cell_of(details, "axis", column).lower() == "time"
    return next(filter(None, map(tick_in, texts)), TICKS["s"] if timed else None)


def start_of(details: Details, column: int) -> tuple[int, bool] | None:
    """When a column's clock began, in nanoseconds, and whether that is on a wall clock."""
    cells = [cell for cell in details.get("start", [])[1:] if cell]
    if ticks := [cell for cell in cells if re.fullmatch(r"1[1-5]\d{16}", cell)]:
        return int(read_numbers(pl.Series(ticks), "filetime").times[0]), False
    date = cell_of(details, "start date", column) or cell_of(details, "date", column)
    time = cell_of(details, "start" if cells else "time", column)
    whole = " ".join(filter(is_value, cells))
    for text in (time, whole, f"{date} {time}".strip()) if time else (date,):
        if not re.search(r"\d:\d\d", text):
            continue
        stamp = pl.Series([text])
        with suppress(PipelineError):  # which number is the day is left to the user
            read = read_text(stamp, None, settle_orders(stamp, USUAL_ORDERS))
            if not read.fault[0]:
                return int(read.times[0]), bool(read.local[0])
    return None
