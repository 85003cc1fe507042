"""Recordings: tables side by side with a clock each, and clocks that count from a stated start."""

import re
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple, TypedDict

import numpy as np
import polars as pl

from taktline.formats.csv.details import (
    Details,
    axis_tick,
    cell_of,
    details_in,
    labelled,
    number_in,
    start_of,
    tick_in,
)
from taktline.formats.csv.headings import is_footer
from taktline.formats.csv.layout import Row
from taktline.formats.csv.records import Records
from taktline.model.batch import RECORD, TIME
from taktline.model.errors import InputError, nearest
from taktline.model.keys import Ints
from taktline.model.schema import sibling
from taktline.model.stamps.guess import is_lasting, is_timely
from taktline.model.stamps.values import TICKS, read_numbers
from taktline.model.time import MINUTE

CHANGED_HEADER = (
    "the header changes within a recording, so its clocks are no longer known. "
    "Save each recording as a file of its own."
)
_UNITS = {tick: unit for unit, tick in TICKS.items()}
_TIMING = ("start", "start date", "date", "time", "offset", "step")
_NEVER = np.iinfo(np.int64).min


class Clock(TypedDict):
    """Some columns, and the one that holds their time."""

    column: int
    channels: list[int]
    tick: int | None
    """The nanoseconds in its unit, if it counts from a start that the file gives."""
    counted: bool
    """Whether the column is empty, so that a row's time follows from the number of rows."""
    local: bool


class Recording(TypedDict):
    """The chosen clock, and what the file has said of it so far."""

    clock: Clock
    others: list[str]
    """The columns of the other clocks."""
    header: list[str]
    labels: list[str]
    details: Details
    count: int
    """The samples since the last start."""


class Head(NamedTuple):
    """The top of a table. `stacked` says that its first name is a label, such as "Name"."""

    header: Row
    rows: list[Row]
    details: Details
    units: list[str]
    stacked: bool

    def cells(self, column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in self.rows]


def find_clocks(head: Head) -> list[Clock]:
    """A clock for each repeat of the first column, or for each start and step that is stated."""
    names, details = head.header.cells[: head.header.used], head.details
    timed = cell_of(details, "axis", 1).lower() == "time"
    if len(names) < 2 or not head.rows:
        return []
    if "step" in details and not any(head.cells(0)) and (timed or is_timely(names[0])):
        alike: dict[tuple[str, ...], list[int]] = {}
        for column in range(1, len(names)):
            alike.setdefault(_timing(details, column), []).append(column)
        return [_clock(head, 0, channels) for channels in alike.values()]
    if not (timed or head.stacked or is_timely(names[0])):
        return []
    firsts = [index for index, name in enumerate(names) if name == names[0]]
    spans = list(pairwise([*firsts, len(names)]))
    distinct = {(*head.cells(first), *_timing(details, first + 1)) for first in firsts}
    if len(distinct) == 1 or any(stop - first < 2 for first, stop in spans):
        spans = [(0, len(names))]
    return [_clock(head, first, list(range(first + 1, stop))) for first, stop in spans]


def _timing(details: Details, column: int) -> tuple[str, ...]:
    return tuple(cell_of(details, kind, column) for kind in _TIMING if kind != "start")


def _clock(head: Head, column: int, channels: list[int]) -> Clock:
    details, cells = head.details, [cell for cell in head.cells(column) if cell]
    clock = Clock(column=column, channels=channels, tick=None, counted=not cells, local=False)
    stamped = any(re.search(r"\d:\d\d", cell) for cell in head.rows[0].cells)
    if stamped or is_lasting(head.header.cells[column]):
        return clock
    if not (start := start_of(details, channels[0])):
        return clock
    numbers = [number for cell in cells[:2] if (number := number_in(cell)) is not None]
    step = number_in(cell_of(details, "step", channels[0]))
    stride = numbers[-1] - numbers[0] if numbers else Decimal()
    tick = axis_tick(details, channels[0])
    if cells:
        # The step's unit is the column's only if the column goes up by that step.
        if "axis" not in details and len(numbers) > 1 and stride != step:
            tick = None
        own = [head.header.cells[column], *head.units[column : column + 1]]
        tick = next(filter(None, map(tick_in, own)), tick)
    offset = number_in(cell_of(details, "offset", channels[0])) or Decimal()
    if not tick or not (numbers if cells else step) or abs(offset) * tick > 10**17:
        return clock
    # A column that begins far from zero counts from something else, such as midnight.
    if cells and (numbers[0] - offset) * tick > max(Decimal(MINUTE), 2 * stride * tick):
        return clock
    clock["tick"], clock["local"] = tick, start[1]
    return clock


def choose(clocks: list[Clock], names: list[str], wanted: str | None) -> Clock | None:
    """The clock of the column that the option names. It need not be named if it is the only one."""
    if wanted is not None and wanted not in names:
        raise InputError(
            f'the option "clock" names no column: "{wanted}". {nearest(wanted, names)}'
        )
    for clock in clocks:
        if len(clocks) == 1 or wanted in [names[i] for i in (clock["column"], *clock["channels"])]:
            return clock
    if clocks:
        firsts = ", ".join(f'"{names[clock["channels"][0]]}"' for clock in clocks[:20])
        raise InputError(
            f'the file has {len(clocks)} clocks. Set the option "clock" to a column on the one to '
            f"read, with a stream for each: {firsts}."
        )
    return None


def follow(records: Records, recording: Recording) -> tuple[Recording, Ints]:
    """Take labelled lines out of the records: they may give a new start for the rows below them.

    Returns the recording as it then stands, and for each line the time from which it counts.
    """
    clock, details, count = recording["clock"], recording["details"], recording["count"]
    initial = records.codes[records.offsets[:-1]]
    # A sample that is empty or unreadable still took its time.
    taken = records.good | (initial == ord(records.separator))
    taken[list(records.bad)] = True
    worded = (initial > ord("9")) | np.isin(initial, list(b'#*"'))
    changes: list[tuple[int, Details]] = [(0, {})]
    for row in np.flatnonzero(taken & worded).tolist():
        cells = records.cells(row) or [""]
        if _is_heading(cells, recording):
            records.good[row] = taken[row] = False
            records.bad.pop(row, None)
            changes += [(row, found)] if (found := details_in([cells])) else []
        elif clock["counted"] and cells[0] and records.good[row]:
            records.good[row], records.bad[row] = False, "the line is no sample of the recording."
    origins = np.full(len(taken), _NEVER)
    for (first, found), (stop, _) in pairwise([*changes, (len(taken), {})]):
        details = details | found
        count = 0 if found.keys() & _TIMING else count
        if clock["tick"] and (rows := np.flatnonzero(taken[first:stop]) + first).size:
            origins[rows] = _origins(clock, details, np.arange(count, count + len(rows)))
            count += len(rows)
    return {**recording, "details": details, "count": count}, origins


def _is_heading(cells: list[str], recording: Recording) -> bool:
    header, filled = recording["header"], [cell for cell in cells if cell]
    titled = labelled(cells)[0] in recording["labels"]
    if cells[0] != header[0]:
        return titled or is_footer(cells)
    if filled != header and not (titled and len(filled) <= 2):
        raise InputError(CHANGED_HEADER)
    return True


def _origins(clock: Clock, details: Details, index: Ints) -> Ints | int:
    column, tick = clock["channels"][0], clock["tick"] or 0
    start = start_of(details, column)
    if start is None or not clock["counted"]:
        return start[0] if start else _NEVER
    step, offset = (number_in(cell_of(details, kind, column)) for kind in ("step", "offset"))
    whole, part = divmod(min(abs(step or Decimal()) * tick, Decimal(2**63)), 1)
    first = start[0] + round((offset or 0) * tick)
    if len({_timing(details, channel) for channel in clock["channels"]}) > 1:
        return _NEVER
    if not step or step < 0 or abs(first) + whole + step * tick * int(index[-1]) >= 2**63:
        return _NEVER
    origins: Ints = first + index * int(whole) + np.rint(index * float(part)).astype(np.int64)
    return origins


def on_clock(
    frames: list[pl.DataFrame], recording: Recording, names: list[str], origins: Ints
) -> list[pl.DataFrame]:
    """The chosen clock's rows and columns, with its counts turned into times."""
    parts = np.split(origins, np.cumsum([frame.height for frame in frames], dtype=int))
    timed = (_timed(f, recording, names, part) for f, part in zip(frames, parts, strict=False))
    return [frame for frame in timed if frame.height]


def _timed(
    frame: pl.DataFrame, recording: Recording, names: list[str], origins: Ints
) -> pl.DataFrame:
    clock, others = recording["clock"], recording["others"]
    dropped = {*others, *({sibling(name) for name in others} - set(names))}
    columns = {values.name: values for values in frame if values.name not in dropped}
    filled = np.full(frame.height, not others)
    for name, values in columns.items() if others else ():
        filled |= values.is_not_null().to_numpy() & (name != RECORD)
    if tick := clock["tick"]:
        counts, times = columns.pop(names[clock["column"]], None), pl.Series(origins)
        lost = origins == _NEVER
        if counts is not None and not clock["counted"]:
            since = read_numbers(counts, _UNITS[tick])
            lost |= (since.fault != 0) | (np.abs(since.times + origins.astype(float)) > 9.2e18)
            times += pl.Series(since.times)
        times = times.scatter(np.flatnonzero(lost), None)
        name = TIME
        while name in names:
            name += "stamp"
        dtype = pl.Datetime("ns", None if clock["local"] else "UTC")
        columns = {name: times.cast(dtype), **columns}
    return pl.DataFrame(columns).filter(filled)
