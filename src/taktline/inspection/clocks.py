"""Chooses where a sample's time comes from, and writes that out as the option `time`."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from taktline.inspection.findings import Clock, texts
from taktline.model.batch import RECORD, TIME
from taktline.model.errors import PipelineError
from taktline.model.stamps import StampReader, TimeOptions, guess, pairs, spellings
from taktline.model.stamps.spellings import USUAL_ORDERS
from taktline.model.stamps.text import read_text
from taktline.model.stamps.values import TICKS, Readings, read_numbers

EPOCH = "1970-01-01T00:00:00Z"

_COVERAGE = 0.9
"""The share of rows that must have a stamp. Rows without one become rejects."""

_PLAIN_NAME = re.compile(r"t|ts|(date[ _&]?)?time([ _]?stamp)?|date|zeit(stempel)?|datum", re.I)
_UNITS = {"sec": "s", "µs": "us", "μs": "us", "second": "s", "millisecond": "ms", "minute": "min"}

Fields = Mapping[str, pl.Series]


def choose(fields: Fields, units: Mapping[str, str], live: bool, whole: bool) -> Clock:
    """Stamps if there are any; else a clock that counts from its start; else a stand-in.

    `whole` says that the fields hold all rows of a single file.
    """
    flat = pl.DataFrame([values.alias(name) for name, values in fields.items()])
    kinds = guess.fields_by_kind(flat, TimeOptions())
    stamps, dates, clocks, numbers = (
        kinds.get(kind, []) for kind in ("stamp", "date", "clock", "number")
    )
    choices = [[name] for name in stamps] + [[date, clock] for date in dates for clock in clocks]
    first = list(fields)[:1]
    choices = choices or [[name] for name in dates or first if dates or _is_epoch(fields[name])]
    spelt = [", ".join(names) for names in choices]
    counters = numbers + [name for name in first if units.get(name) in TICKS]
    counters += [name for name, values in fields.items() if values.dtype == pl.Duration]
    tried = (_of_numbers(n, fields[n], units.get(n)) for n in counters if _covers(fields[n]))
    counting = (clock for clock in tried if clock and not (live and clock.kind == "relative"))
    if usable := [names for names in choices if all(_covers(fields[name]) for name in names)]:
        best = min(usable, key=lambda names: _rank(names[0], fields[names[0]]))
        if TIME not in best and (twin := guess.surest_twin({n: fields[n] for n in stamps})):
            best = [twin]
        clock = _of_stamps(best, fields, [*stamps, *dates, *numbers])
        clock.local &= not guess.says_utc(best[0]) and "zone" not in clock.options
        if len(best) == 1 and best[0] in dates and numbers:
            clock.warning = (
                f'"{best[0]}" has no time of day, and "{numbers[0]}" is not read as one.'
            )
        clock.others = [other for other in spelt if other != ", ".join(best)]
        still = whole and all(fields[name].n_unique() == 1 for name in best)
        finer = next(counting, None) if still and not clock.doubt else None
        return _begun(finer, clock, flat) if finer else clock
    if found := next(counting, None):
        return found
    if live:
        return Clock(kind="arrival", spelling="the time of arrival", others=spelt)
    cause = "No field holds the time"
    if choices:
        cause = f'Only some rows have a time, such as "{spelt[0]}"'
    elif clocks:
        cause = f'"{clocks[0]}" has no date'
    warning = (
        f"{cause}, so the times are a STAND-IN: one row a second from 1970. "
        'Under "time", set "start" and "rate" to those of the recording.'
    )
    return Clock({"start": EPOCH, "rate": "1Hz"}, "stand-in", "a stand-in", False, spelt, warning)


def _begun(counter: Clock, stamp: Clock, rows: pl.DataFrame) -> Clock:
    """A recording's own clock, which begins at the one stamp that all its rows share."""
    if counter.kind != "relative":
        return counter
    first = rows[:1].hstack([pl.Series(RECORD, [1])])
    timed = StampReader(TimeOptions(**stamp.options), ()).read(first, {}).frame
    if timed.is_empty():
        return counter
    start = texts(timed[TIME])[0]
    counter.options["start"] = start.removesuffix("+00:00") if stamp.local else start
    counter.local, counter.others = stamp.local, stamp.others
    counter.warning = (
        f'All rows have the same "{stamp.fields[0]}", which is taken for the moment from which '
        f'"{counter.fields[0]}" counts, in {counter.options["unit"]}. If not, change "time".'
    )
    return counter


def _is_epoch(values: pl.Series) -> bool:
    """Whether numbers go on like a clock and lie where its stamps do, whatever their name."""
    if not values.dtype.is_numeric() or values.n_unique() < 2:
        return False
    readings = read_numbers(values, None)
    return not readings.fault.any() and bool(abs(np.sign(np.diff(readings.times)).mean()) > 0.5)


def _covers(values: pl.Series) -> bool:
    """One record without a stamp may be a recording's own description, however short that is."""
    lacking = values.null_count() + (int((values == "").sum()) if values.dtype == pl.String else 0)
    return lacking <= max((1 - _COVERAGE) * len(values), len(values) > 3)


def _rank(name: str, values: pl.Series) -> tuple[bool, ...]:
    constant = len(values) > 1 and values.n_unique() == 1
    return name != TIME, constant, "." in name, not _PLAIN_NAME.fullmatch(name), values.has_nulls()


def _of_stamps(names: list[str], fields: Fields, timely: list[str]) -> Clock:
    clock, first = Clock({"field": names if len(names) > 1 else names[0]}), fields[names[0]]
    if zone := guess.evident_options(names[-1], first[:0], TimeOptions()).get("zone"):
        clock.options["zone"] = zone
    if first.dtype.is_temporal():
        clock.spelling, clock.local = "typed", not getattr(first.dtype, "time_zone", None)
        return clock
    parts = [texts(fields[name]) for name in names]
    stamps = pairs.joined(parts, None) if len(parts) > 1 else parts[0].replace("", None)
    clock.spelling = f"such as {stamps.drop_nulls()[0]}"
    if (epochs := read_numbers(stamps, None)).fault.mean() < 0.5:
        for unit in ("s", "ms", "us", "ns"):
            if _same(epochs, read_numbers(stamps, unit)):
                clock.options["unit"], clock.spelling = unit, f"{unit} since 1970"
        return clock
    orders = USUAL_ORDERS
    try:
        orders = USUAL_ORDERS | guess.settle_orders(stamps, USUAL_ORDERS)
    except PipelineError as error:
        clock.choices, clock.doubt = _formats(stamps), str(error)
        witnesses = [(name, fields[name]) for name in timely if name not in names]
        read = {order: read_text(stamps, format, {}) for order, format in clock.choices.items()}
        if proof := guess.witnessed_order(read, witnesses):
            order, name = proof
            clock.options["format"], clock.choices, clock.doubt = clock.choices[order], {}, None
            clock.spelling += f', {order} as "{name}" shows'
        clock.local = "%z" not in "".join(
            [*clock.choices.values(), *clock.options.get("format", "")]
        )
        return clock
    readings = read_text(stamps, None, orders)
    clock.local = bool((readings.local & (readings.fault == 0)).any())
    for order, format in _formats(stamps).items():
        if _same(readings, read_text(stamps, format, {})):
            clock.options["format"] = format
            clock.spelling += f", {order}"
            break
    return clock


def _same(one: Readings, other: Readings) -> bool:
    read = one.fault == 0
    return bool(read.any() and ((other.fault == 0) & (one.times == other.times))[read].all())


def _formats(stamps: pl.Series) -> dict[str, str]:
    """The formats that the fullest of the first stamps may be in, if its order can be in doubt."""
    doubtful = [text for text in stamps.drop_nulls()[:20] if spellings.mark_of(text)]
    formats = {}
    for order, pattern in spellings.ORDERS.items():
        if parts := spellings.match(pattern, max(doubtful, key=len, default="")):
            with suppress(ValueError):
                spellings.pattern_of(format := spellings.strftime_of(parts))
                formats[order] = format
    return formats


def _of_numbers(name: str, values: pl.Series, unit: str | None) -> Clock | None:
    """The clock in a field of numbers that are no evident epoch, if they behave like one."""
    lasting = values.dtype == pl.Duration
    plain = values.to_physical() if lasting else texts(values).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy()
    if not len(numbers):
        return None
    steps, middle = np.diff(numbers), float(np.median(numbers))
    evident = (
        None if unit or lasting else guess.evident_options(name, values, TimeOptions()).get("unit")
    )
    if evident:
        spelling = "OLE days" if evident == "ole" else "Windows FILETIME"
        return Clock({"field": name, "unit": evident}, spelling=spelling, local=evident == "ole")
    for format, digits in (("%Y%m%d%H%M%S", 14), ("%Y%m%d", 8)):
        if 1.97 < middle / 10 ** (digits - 1) < 2.1 and (
            read_text(texts(values), format, {}).fault.mean() < 1 - _COVERAGE
        ):
            return Clock({"field": name, "format": format}, spelling=format, local=True)
    suffix = re.search(r"[ _\[(](ns|us|µs|ms|s|sec|min|h)[\])]?$", name)
    unit = "s" if lasting else unit or (suffix[1] if suffix else None)
    unit = _UNITS.get(unit or "", unit)
    moved = steps[steps != 0]
    steady = len(moved) and abs(np.sign(moved).mean()) >= 0.5
    if not steady or guess.is_lasting(name) or (unit and unit not in TICKS):
        return None
    assumed = "" if unit else ' They are taken for seconds; if not, change "unit".'
    warning = (
        f'"{name}" counts from the start of the recording, and the data do not say when that was. '
        f'So the times begin in 1970: under "time", set "start" to the true one.{assumed}'
    )
    options = {"field": name, "unit": unit or "s", "start": EPOCH}
    return Clock(options, "relative", f"{unit or 's'} since the start", warning=warning)
