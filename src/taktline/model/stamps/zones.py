"""From a wall clock to UTC, through both clock changes."""

import re
from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from taktline.model.errors import nearest
from taktline.model.keys import Ints
from taktline.model.stamps.values import Fault, Readings
from taktline.model.time import DAY, HOUR, SECOND

_ERA = 256 * DAY  # clock changes are looked up in stretches of this length
_NEAR = 2 * HOUR
_SAME_SCAN = 5 * SECOND
_AGAINST_ORDER = 30  # how much less likely a step against the order of rows is than one with it


@cache
def zone_of(name: str) -> tzinfo:
    """The zone for an IANA name or a fixed offset. Raises ValueError for any other text."""
    if name.upper() in ("UTC", "Z"):
        return UTC
    if fixed := re.fullmatch(r"(?:UTC)?([+-])([01]?\d)(?::?([0-5]\d))?", name):
        offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
        return timezone(offset if fixed[1] == "+" else -offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = available_timezones()
        cities = [zone for zone in zones if zone.lower().endswith(f"/{name.lower()}")]
        hint = f'Did you mean "{min(cities)}"?' if cities else nearest(name, zones)
        raise ValueError(f'expected a zone such as Europe/Berlin or "+01:00". {hint}') from None


class _Trail(NamedTuple):
    """How a key came to its last row near a repeated hour. A scan is the rows of one moment."""

    time: int
    direction: int
    step: int = 0
    scan: int = 1
    scan_before: int = 0


class WallClock:
    """Places local times. The state is one short list per key that met a repeated hour.

    A time that came twice is taken as the one that follows best on its key's previous row.
    """

    def __init__(self, zone: str) -> None:
        self._zone = zone_of(zone)
        self.trails: dict[str, tuple[int, ...]] = {}

    def begin_file(self, direction: int) -> None:
        """Forget the keys that went against a new file's direction: 1, -1, or 0 if unknown."""
        self.trails = {
            key: trail
            for key, trail in self.trails.items()
            if _Trail(*trail).direction != -direction
        }

    def place(self, readings: Readings, keys: Callable[[Ints], list[str]], direction: int) -> bool:
        """Turn the local times into UTC. Returns whether any lay in a repeated hour."""
        rows = np.flatnonzero(readings.local & (readings.fault == 0))
        if not len(rows):
            return False
        wall = readings.times[rows]
        eras = (int(wall.min()) - 2 * DAY) // _ERA, (int(wall.max()) + 2 * DAY) // _ERA
        starts, ends, offsets = _table(self._zone, *eras)
        period = ends.searchsorted(wall, "right")
        readings.times[rows] = wall - offsets[period]
        change = (ends + _NEAR).searchsorted(wall, "right")
        near = wall >= starts[change] - _NEAR
        if not near.any():
            return False
        rows, wall, change = rows[near], wall[near], change[near]
        side = (wall < starts[change]).astype(np.int64) - (wall >= ends[change])
        repeat = offsets[change] - offsets[change + 1]
        readings.fault[rows[(side == 0) & (repeat < 0)]] = Fault.SKIPPED
        rows, side, repeat = rows[repeat > 0], side[repeat > 0], repeat[repeat > 0]
        columns = keys(rows), readings.times[rows].tolist(), side.tolist(), repeat.tolist()
        readings.times[rows] = [
            self._follow(key, time, side, repeat, direction or 1)
            for key, time, side, repeat in zip(*columns, strict=True)
        ]
        return not side.all()

    def _follow(self, key: str, time: int, side: int, repeat: int, direction: int) -> int:
        """The instant of a row before (`side` 1), within (0) or after (-1) a repeated hour."""
        known = self.trails.get(key)
        if known is None or abs(time - known[0]) > DAY:
            time += repeat if not side and direction < 0 else 0
            self.trails[key] = _Trail(time, side or direction)
            return time
        last, direction, step, scan, scan_before = known
        if not side:
            first, second = (time, time + repeat)[::direction]
            ahead = (first - last) * direction
            # Hourly rows repeat their stamp without stepping back: only their count tells.
            hourly = abs(step - repeat) <= _SAME_SCAN and scan >= scan_before
            again = hourly and abs(ahead) <= _SAME_SCAN
            time = second if again or -ahead * _AGAINST_ORDER > ahead + repeat else first
        if abs(time - last) > _SAME_SCAN:
            step, scan, scan_before = abs(time - last), 0, scan
        self.trails[key] = time, side or direction, step, scan + 1, scan_before
        return time


@lru_cache(16)
def _table(zone: tzinfo, first: int, last: int) -> tuple[Ints, Ints, Ints]:
    """Where on the wall clock each change starts and ends, and the offsets around the changes.

    `starts` has one more entry, which no time reaches.
    """
    moments = [moment for era in range(first, last + 1) for moment in _changes(zone, era)]
    seconds = [first * _ERA // SECOND, *moments]
    offsets = np.array([_offset(zone, moment) for moment in seconds], np.int64) * SECOND
    instants = np.array(moments, np.int64) * SECOND
    starts = instants + np.minimum(offsets[:-1], offsets[1:])
    return np.append(starts, 2**63 - 1), instants + np.maximum(offsets[:-1], offsets[1:]), offsets


@cache
def _changes(zone: tzinfo, era: int) -> list[int]:
    """The seconds since 1970 at which the zone's offset changes in one era."""
    length, found = DAY // SECOND, []
    for day in range(era * _ERA // SECOND, (era + 1) * _ERA // SECOND, length):
        if (before := _offset(zone, day)) != _offset(zone, day + length) and day < 2**63 // SECOND:
            seconds = range(day, day + length + 1)
            found.append(day + bisect_left(seconds, True, key=_differs(zone, before)))
    return found


def _differs(zone: tzinfo, offset: int) -> Callable[[int], bool]:
    return lambda second: _offset(zone, second) != offset


def _offset(zone: tzinfo, second: int) -> int:
    moment = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=second)).astimezone(zone)
    return (moment.utcoffset() or timedelta()) // timedelta(seconds=1)
