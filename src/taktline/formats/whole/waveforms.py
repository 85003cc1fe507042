"""The tables of a TDMS file, with exact times. This runs in the reading process."""

# mypy: disable-error-code="import-untyped"

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from nptdms import TdmsFile
from nptdms.log import log_manager
from nptdms.reader import TdmsReader
from nptdms.timestamp import TdmsTimestamp, TimestampArray

from taktline.formats.whole.apart import Content, broken, opened
from taktline.formats.whole.types import PIECE, Extent, safe
from taktline.model.errors import InputError, nearest

_EPOCH = -2_082_844_800
"""1904, in seconds since 1970. LabVIEW writes it where there is no time."""

_TIMING = ("wf_start_time", "wf_start_offset", "wf_increment")

Run: TypeAlias = tuple[int, Fraction, Fraction]
"""From a sample on: its time and the step to the next, in nanoseconds since 1904."""


@dataclass
class _Table:
    group: str
    channels: list[Any]
    runs: tuple[Run, ...]


def tables(content: Content, unfinished: bool) -> Iterator[tuple[str, str, bool]]:
    """Each table's group, its first channel, and whether the group has other tables."""
    with _tables(content, unfinished) as found:
        for table in found:
            several = sum(other.group == table.group for other in found) > 1
            yield table.group, table.channels[0].name, several


def pieces(
    content: Content, unfinished: bool, group: str | None, clock: str | None, row: int, most: Extent
) -> Iterator[tuple[pl.DataFrame, dict[str, Any]]]:
    """The rows from `row` on, and each channel's unit, description and rate."""
    with _tables(content, unfinished) as found:
        if not found:
            return
        table = _choose(found, group, clock)
        most.add(1, len(table.channels))
        rate = 10**9 / table.runs[-1][2] if table.runs else None
        about = {
            c.name: (*(c.properties.get(key) for key in ("unit_string", "description")), rate)
            for c in table.channels
        }
        size, height = max(PIECE // (8 + 8 * len(about)), 1000), max(map(len, table.channels))
        for start in range(row, height, size):
            count = min(size, height - start)
            columns = {c.name: _values(c, start, count) for c in table.channels}
            if table.runs:
                times = _times(table.runs, start, count)
                name = "time" if times.dtype.is_temporal() else "seconds"
                while name in columns:
                    name = f"waveform_{name}"
                columns = {name: times} | columns
            yield pl.DataFrame(columns), about


def _choose(found: list[_Table], group: str | None, clock: str | None) -> _Table:
    groups = list(dict.fromkeys(table.group for table in found))
    if group is not None and group not in groups:
        raise InputError(f'it has no group "{group}" with values. {nearest(group, groups)}')
    if group is None and len(groups) > 1:
        raise InputError(f'it has several groups. Set the option "group". {nearest("", groups)}')
    found = [table for table in found if group in (None, table.group)]
    by_channel = {channel.name: table for table in found for channel in table.channels}
    if clock is not None and clock not in by_channel:
        raise InputError(f'it has no channel "{clock}" with values. {nearest(clock, by_channel)}')
    if clock is None and len(found) > 1:
        firsts = nearest("", [table.channels[0].name for table in found])
        raise InputError(f'its channels have several clocks. Set the option "clock". {firsts}')
    return found[0] if clock is None else by_channel[clock]


@contextmanager
def _tables(content: Content, unfinished: bool) -> Iterator[list[_Table]]:
    with opened(content) as file, _watching(unfinished) as timings:
        if file.read(4) == b"TDSh":  # an index, which LabVIEW saves beside each file
            yield []
            return
        size, _ = file.seek(0, 2), file.seek(0)
        with TdmsFile.open(file, raw_timestamps=True) as tdms:
            ends = [segment.next_segment_pos for segment in tdms._reader._segments]
            if not unfinished and (
                tdms.file_status.incomplete_final_segment or ends[-1:] != [size]
            ):
                raise _cut_short()
            channels = [c for group in tdms.groups() for c in group.channels() if len(c)]
            if any(len(channel) > 8 * size for channel in channels):
                raise broken("TDMS", "a channel claims more values than the file holds")
            stamped = {(c.group_name, len(c)) for c in channels if c.dtype.kind == "M"}
            found = defaultdict(list)
            for channel in channels:
                runs = _runs(timings[channel.path])
                if runs and runs[0][1] < 10**18 and (channel.group_name, len(channel)) in stamped:
                    runs = ()  # a time channel says more than a waveform without a start
                found[channel.group_name, runs, 0 if runs else len(channel)].append(channel)
            yield [_Table(group, members, runs) for (group, runs, _), members in found.items()]


def _cut_short() -> InputError:
    return InputError(
        "it is not a complete TDMS file (its last segment is cut short). Copy it again, or set the "
        "option unfinished: true to read what there is."
    )


@contextmanager
def _watching(unfinished: bool) -> Iterator[dict[str, dict[int, Any]]]:
    """Each channel's timing by the sample from which it holds, while a file is opened.

    npTDMS keeps only the last value of a property, and merely logs that it cannot scale a channel.
    """
    timings: dict[str, dict[int, Any]] = defaultdict(dict)
    update, counts = TdmsReader._update_object_properties, dict[str, int]()

    def noting(reader: Any, properties: Any, *more: Any) -> None:
        update(reader, properties, *more)
        for path in properties or ():
            held = reader.object_metadata[path].properties
            timings[path][counts.get(path, 0)] = [held.get(key) for key in _TIMING]
        counts.update((path, known.num_values) for path, known in reader.object_metadata.items())

    TdmsReader._update_object_properties = noting
    log_manager.console_handler.addFilter(check := partial(_refuse, unfinished))
    try:
        yield timings
    finally:
        TdmsReader._update_object_properties = update
        log_manager.console_handler.removeFilter(check)


def _refuse(unfinished: bool, record: logging.LogRecord) -> bool:
    if (text := record.getMessage()).startswith("Unsupported scale"):
        raise InputError(f"{text}. Save the file with scaled values.")
    if text.startswith(("Last segment", "Data size", "Cropping")) and not unfinished:
        raise _cut_short()
    return False


def _runs(timings: dict[int, Any]) -> tuple[Run, ...]:
    """A new run begins where a waveform is given another start or increment."""
    runs: list[Run] = []
    stated = None
    for sample, (start, offset, increment) in timings.items():
        if not isinstance(increment, int | float) or not increment > 0:
            continue
        first, step = _meant(offset or 0) * 10**9, _meant(increment) * 10**9
        if isinstance(start, TdmsTimestamp):
            first += round((start.seconds + Fraction(start.second_fractions, 2**64)) * 10**9)
        if not runs:
            runs.append((0, first, step))
        else:
            at, time, pace = runs[-1]
            due = time + (sample - at) * pace
            if step != pace or (first != stated and abs(first - due) >= 1):
                runs.append((sample, due if first == stated else first, step))
        stated = first
    return tuple(runs)


def _meant(seconds: float) -> Fraction:
    """1/50000 for 1.9999999999999998e-05, so that a long recording does not drift."""
    exact = Fraction(seconds)
    simple = exact.limit_denominator(10**9)
    return simple if abs(simple - exact) <= abs(exact) / 2**50 else exact


def _times(runs: tuple[Run, ...], start: int, count: int) -> pl.Series:
    """Instants, or seconds if the waveform has no start."""
    dated, parts = runs[0][1] >= 10**18, []
    for (at, time, step), end in zip(runs, [*(run[0] for run in runs[1:]), 2**63], strict=True):
        if (first := max(at, start)) < (end := min(end, start + count)):
            whole, rest = divmod(time + (first - at) * step + dated * _EPOCH * 10**9, 1)
            if abs(whole) + (end - first) * step >= 2**63:
                raise broken("TDMS", "a waveform's times are beyond the year 2262")
            steps = np.arange(end - first)
            parts.append(whole + steps * (step // 1))
            if rest or step % 1:
                parts[-1] += (float(rest) + 0.5 + steps * float(step % 1)).astype(np.int64)
    times = np.concatenate(parts)
    return pl.Series(times).cast(pl.Datetime("ns", "UTC")) if dated else pl.Series(times / 1e9)


def _values(channel: Any, start: int, count: int) -> pl.Series:
    """A channel that ends early is filled with nulls."""
    stored = channel.read_data(min(start, len(channel) - 1), count)
    if isinstance(stored, TimestampArray):
        high, low = np.divmod(stored.second_fractions.astype(np.uint64), 2**32)
        nanos = ((high * 10**9 + (low * 10**9 >> 32) + 2**31) >> 32).astype(np.int64)
        seconds = stored.seconds.astype(np.int64) + _EPOCH
        if (np.abs(seconds) >= 2**63 // 10**9).any():
            raise broken("TDMS", f'the channel "{channel.name}" has times beyond 1678 to 2262')
        unset = pl.Series((seconds == _EPOCH) & (nanos == 0))
        values = pl.Series(seconds * 10**9 + nanos).set(unset, None).cast(pl.Datetime("ns", "UTC"))
    elif stored.dtype.kind == "c":
        values = pl.DataFrame({"real": stored.real, "imaginary": stored.imag}).to_struct()
    elif stored.dtype.kind == "O":
        values = pl.Series(stored.tolist(), dtype=pl.String)
    else:
        values = pl.Series(stored.astype(stored.dtype.newbyteorder("="), copy=False))
    values = values.cast(safe(values.dtype))[: max(len(channel) - start, 0)]
    return values.extend_constant(None, count - len(values))
