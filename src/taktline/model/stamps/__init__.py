"""Gives each row of a stream its `time`, as the stream option `time` says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from taktline.model.batch import REASON, RECORD, TIME, State
from taktline.model.errors import PipelineError, nearest
from taktline.model.format import GUESS_FROM
from taktline.model.keys import Ints, Keys, group
from taktline.model.paths import Route, all_names, fetch, key_columns, locate
from taktline.model.schema import as_text, sibling
from taktline.model.stamps import guess, pairs
from taktline.model.stamps.options import TimeOptions
from taktline.model.stamps.spellings import USUAL_ORDERS
from taktline.model.stamps.text import read_text
from taktline.model.stamps.values import FIRST_YEAR, LAST_YEAR, Fault, Readings, read_numbers
from taktline.model.stamps.zones import WallClock
from taktline.model.time import INSTANT, SECOND

__all__ = ["StampReader", "Stamped", "TimeOptions", "with_time"]

_REASONS = {
    Fault.UNREADABLE: 'cannot be read. If it is a time, set "format" under "time"',
    Fault.OUTSIDE: f"is outside the years {FIRST_YEAR} to {LAST_YEAR}",
    Fault.SKIPPED: "does not exist in {zone}: the clocks skipped it. "
    'For a clock without summer time, set "zone" to its offset',
    Fault.NO_UNIT: 'is a number of no evident unit. If it is a time, set "unit" under "time"',
    Fault.NO_ORDER: 'does not tell which number is the day. Set "format" under "time"',
}
_AS_UTC = 'Stamps have no offset and were read as UTC; set "zone" under "time" if they are local.'


@dataclass(frozen=True)
class Stamped:
    """The rows that have a time, those that have none (`RECORD`, `REASON`), and what to tell."""

    frame: pl.DataFrame
    rejected: pl.DataFrame | None
    notes: list[str]


def with_time(frame: pl.DataFrame, times: pl.Series) -> Stamped:
    """The frame with `times` first, as `time`. A field of that name is kept under another."""
    notes, columns = [], frame.get_columns()
    if TIME in (names := frame.columns):
        spare = f"{TIME}_field"
        while spare in names:
            spare += "_"
        columns[names.index(TIME)] = frame[TIME].alias(spare)
        notes.append(f'The field "{TIME}" is not the row\'s time, and is kept as "{spare}".')
    return Stamped(pl.DataFrame([times.alias(TIME), *columns]), None, notes)


class StampReader:
    """Reads the stamps of one stream. The result does not depend on where frames are cut, if
    each input's first frame holds its first `GUESS_FROM` records, or its first message alone.
    """

    def __init__(self, options: TimeOptions, key: tuple[str, ...]) -> None:
        self._options, self._key = options, key
        self._start, self._start_is_local = options.origin()
        self._clock = WallClock(options.zone or "UTC")
        self._keys = Keys(len(key))
        self._counts, self._lost = np.zeros((2, 0), np.int64)
        self._fields = list(options.field)
        self._found = False
        self._evident: dict[str, str] = {}
        self._orders = dict(USUAL_ORDERS)
        self._said: list[str] = []

    def read(self, frame: pl.DataFrame, cursor: dict[str, Any]) -> Stamped:
        """Replace the stamp fields by `time`. `cursor` is one dict for all frames of a file, or
        of a source of messages. Raises PipelineError where the first rows leave doubt."""
        notes: list[str] = []
        if not frame.height:
            return Stamped(pl.DataFrame(schema={TIME: INSTANT, RECORD: pl.Int64}), None, notes)
        if self._options.rate:
            routes = []
            stamps = self._count(frame, SECOND / self._options.rate)
            readings = read_numbers(stamps, "ns", self._start)
        else:
            if "stamps" not in cursor:
                cursor["stamps"] = self._guess(frame, notes)
            routes = [_route(frame, name) for name in self._fields]
            stamps = self._stamps(frame, routes)
            readings = self.parse(stamps, cursor["stamps"]["orders"])
        if not self._options.zone:
            local = self._start_is_local or (readings.local & (readings.fault == 0)).any()
            if local and not any(map(guess.says_utc, self._fields)):
                notes.append(_AS_UTC)
        elif readings.local.any() and self._clock.place(
            readings, lambda rows: self._key_texts(frame[rows]), cursor["stamps"]["direction"]
        ):
            notes.append(
                f"Stamps fall in an hour that {self._options.zone} has twice. Row order tells "
                "the two apart; where it cannot, the one that the rows reach first is taken."
            )
        rest = frame
        for route in filter(None, routes):
            rest = _without(rest, route)
        timed = with_time(rest, pl.Series(readings.times).cast(INSTANT))
        notes = [note for note in notes + timed.notes if note not in self._said]
        self._said += notes
        if not readings.fault.any():
            return Stamped(timed.frame, None, notes)
        rejected = self._rejects(frame, stamps, readings)
        return Stamped(timed.frame.filter(readings.fault == 0), rejected, notes)

    def has_guessed(self, cursor: dict[str, Any]) -> bool:
        """Whether `read` has settled how this input spells its stamps, or need not."""
        return bool(self._options.rate) or "stamps" in cursor

    def pass_over(self, records: Sequence[int]) -> None:
        """Name the unreadable records among the next frames; call again behind those frames.

        At a fixed rate each was a sample, so later rows keep their time. Its key cannot be known,
        so this holds only without one.
        """
        if self._options.rate and not self._key:
            self._counts = np.array([self._counts.sum() + len(self._lost)])
            self._lost = np.sort(np.array(records, np.int64))

    def snapshot(self) -> State:
        """The guesses and the state per key, as JSON that later calls leave unchanged."""
        return {
            "version": 1,
            "fields": self._fields,
            "found": self._found,
            "evident": self._evident,
            "orders": self._orders,
            "said": list(self._said),
            "trails": dict(self._clock.trails),
            "keys": self._keys.table.to_dict(as_series=False),
            "counts": self._counts.tolist(),
        }

    def restore(self, state: State) -> None:
        """Go on from the snapshot of a reader with the same options and key."""
        self._fields, self._found, self._orders = state["fields"], state["found"], state["orders"]
        self._said = list(state["said"])
        self._adopt(state["evident"])
        self._clock.trails = dict(state["trails"])
        self._keys.table = pl.DataFrame(state["keys"], self._keys.table.schema)
        self._counts = np.array(state["counts"], np.int64)

    def _guess(self, frame: pl.DataFrame, notes: list[str]) -> dict[str, Any]:
        """What holds for one input, from the rows that every first frame of it has."""
        sample = frame.head(GUESS_FROM)
        if (certain := sample.filter(sample[RECORD] <= GUESS_FROM)).height:
            sample = certain
        if not self._fields:
            self._fields = guess.evident_fields(sample, self._options)
            notes.append(f'The time is taken from {self._spelt()}; set "time" to choose another.')
        self._require_fields(sample)
        stamps = self._stamps(sample, [_route(sample, name) for name in self._fields])
        if not stamps.dtype.is_nested() and stamps.dtype != pl.Binary:
            found = guess.evident_options(self._fields[-1], stamps, self._options)
            notes += [f'{self._spelt()} is read with "{k}: {v}".' for k, v in found.items()]
            self._adopt(self._evident | found)
        if stamps.dtype == pl.String and not self._options.format:
            others = guess.witnesses(sample, self._fields)
            settled = guess.settle_orders(stamps, self._orders, others)
            notes += [f'Dates with "{mark}" are read {order}.' for mark, order in settled.items()]
            self._orders = self._orders | settled
        readings = self.parse(stamps, self._orders)
        guess.require_unit(self._fields[0], stamps, readings)
        direction = 0
        if self._options.zone:
            direction = guess.direction_of(readings, self._key_texts(sample))
            self._clock.begin_file(direction)
        return {"orders": self._orders, "direction": direction}

    def _adopt(self, evident: dict[str, str]) -> None:
        """Go on as if the options said this."""
        if "zone" in evident.keys() - self._evident.keys():
            self._clock = WallClock(evident["zone"])
        self._evident, self._options = evident, self._options.model_copy(update=evident)

    def _require_fields(self, sample: pl.DataFrame) -> None:
        """A field that the stream never had is a mistake, unless one odd message lacks it."""
        absent = [name for name in self._fields if not _route(sample, name)]
        self._found |= not absent
        if not self._found:
            names = list(all_names(sample.schema))
            misspelt = get_close_matches(absent[0].casefold(), map(str.casefold, names))
            if misspelt or sample[RECORD].n_unique() > 1:
                raise PipelineError(f'there is no field "{absent[0]}". {nearest(absent[0], names)}')

    def _stamps(self, frame: pl.DataFrame, routes: list[Route | None]) -> pl.Series:
        """The stamps as one column; those of several fields as text, joined by a space."""
        parts = [_values(frame, route) for route in routes]
        if len(parts) == 1:
            return parts[0]
        return pairs.joined([as_text(_plain(part)) for part in parts], self._options.format)

    def parse(self, stamps: pl.Series, orders: dict[str, str]) -> Readings:
        """What each stamp says, before local times are placed in their zone."""
        options, dtype = self._options, stamps.dtype
        if dtype == pl.Date:
            stamps = stamps.cast(dtype := pl.Datetime("ms"), strict=False)
        if isinstance(dtype, pl.Datetime):
            readings = read_numbers(stamps.to_physical(), dtype.time_unit)
            readings.local[:] = dtype.time_zone is None
            return readings
        if isinstance(dtype, pl.Duration) and options.start:
            return read_numbers(stamps.to_physical(), dtype.time_unit, self._start)
        if dtype.is_numeric() and not options.format:
            return read_numbers(stamps, options.unit, self._start)
        text = as_text(_plain(stamps))
        if options.format:
            return read_text(text, options.format, orders)
        # No text is both a number and a date, so the first stamp only decides what is quicker.
        readers: list[Callable[[pl.Series], Readings]] = [
            lambda part: read_text(part, None, orders),
            lambda part: read_numbers(part, options.unit, self._start),
        ]
        first, second = readers[:: -1 if (text[0] or "").replace(".", "", 1).isdigit() else 1]
        readings = first(text)
        if readings.fault.any() and len(rest := np.flatnonzero(readings.fault == Fault.UNREADABLE)):
            readings.put(rest, second(text.gather(rest)))
        return readings

    def _count(self, frame: pl.DataFrame, period: Fraction) -> pl.Series:
        """Each row's nanoseconds since the start, from how many rows its key had before."""
        numbers = self._keys.number(key_columns(frame, self._key), frame.height)
        added = np.bincount(numbers, minlength=len(self._keys))
        counts = np.append(self._counts, np.zeros(len(added) - len(self._counts), np.int64))
        index = np.empty_like(numbers)
        index[group(numbers)] = np.arange(frame.height)
        index += (counts + added - added.cumsum())[numbers]
        self._counts = counts + added
        if len(self._lost):
            index += (lost := np.searchsorted(self._lost, frame[RECORD].to_numpy()))
            self._counts, self._lost = self._counts + lost[-1], self._lost[lost[-1] :]
        if period.denominator == 1 and int(index.max()) * period < 2**63:
            return pl.Series(index * int(period))
        above, below = (
            pl.Series([part], dtype=pl.Int128)
            for part in period.limit_denominator(10**15).as_integer_ratio()
        )
        return (pl.Series(index).cast(pl.Int128) * above + below // 2) // below

    def _key_texts(self, frame: pl.DataFrame) -> list[str]:
        if not self._key:
            return [""] * frame.height
        return (
            pl.DataFrame(key_columns(frame, self._key)).to_struct().struct.json_encode().to_list()
        )

    def _rejects(self, frame: pl.DataFrame, stamps: pl.Series, readings: Readings) -> pl.DataFrame:
        rows: Ints = np.flatnonzero(readings.fault)
        stamps = stamps.gather(rows)
        if stamps.dtype.is_temporal() and (readings.fault == Fault.OUTSIDE).any():
            stamps = stamps.to_physical()  # the calendar may not reach that far
        text = as_text(_plain(stamps)).str.strip_chars().str.slice(0, 60).replace("", None)
        causes = [_REASONS.get(fault, "").format(zone=self._options.zone) for fault in Fault]
        reasons = 'the time "' + text + '" ' + pl.Series(causes).gather(readings.fault[rows]) + "."
        missing = f"the time is missing: {self._spelt()} has no value."
        return pl.DataFrame(
            {RECORD: frame[RECORD].gather(rows), REASON: reasons.fill_null(missing)}
        )

    def _spelt(self) -> str:
        return " with ".join(f'"{name}"' for name in self._fields)


def _route(frame: pl.DataFrame, name: str) -> Route | None:
    return (name,) if name in frame else locate(frame.schema, name)


def _values(frame: pl.DataFrame, route: Route | None) -> pl.Series:
    """A field's values, with those that its type could not hold."""
    if route is None:
        return pl.Series(dtype=pl.String).clear(frame.height)
    values = fetch(frame, route).alias("stamps")  # Polars would read some names as patterns
    if values.has_nulls() and len(route) == 1 and sibling(route[0]) in frame:
        return as_text(_plain(values)).fill_null(as_text(frame[sibling(route[0])].alias("text")))
    return values


def _plain(values: pl.Series) -> pl.Series:
    """Values whose cast to text loses nothing and never fails."""
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    return values


def _without(frame: pl.DataFrame, route: Route) -> pl.DataFrame:
    """The frame less one field, and less the objects that held nothing else."""
    rest = frame.clone()
    index, outer = rest.get_column_index(route[0]), rest.drop_in_place(route[0])
    if len(route) > 1 and (inner := _without(outer.struct.unnest(), route[1:])).width:
        values = inner.to_struct("values")
        kept = values.zip_with(outer.alias("outer").is_not_null(), values.clear(len(values)))
        rest.insert_column(index, kept.alias(outer.name))
    return rest
