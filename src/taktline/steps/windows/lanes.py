"""Dead times. Fields that share one form a lane, whose samples a cut meets at the same row."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from taktline.model.batch import TIME, Shape
from taktline.model.instants import instants
from taktline.model.keys import Ints
from taktline.model.trigger import BY_TIME, Spans
from taktline.steps.windows.backlog import STAMP, Backlog
from taktline.steps.windows.clocks import shifted
from taktline.steps.windows.lists import has_values
from taktline.steps.windows.runs import Flags, bounds_of


def dead_times(shape: Shape) -> dict[str, int]:
    """The signals that have a dead time."""
    fields = shape.fields.items()
    return {n: f.dead_time for n, f in fields if f.dead_time and n not in (TIME, *shape.key)}


def dead_time_of(name: str, declared: Mapping[str, int]) -> int:
    """A field's own dead time, or that of the object it is nested in."""
    while declared and name and name not in declared:
        name = name.rpartition(".")[0]
    return declared.get(name, 0)


@dataclass(frozen=True)
class Lane:
    """Samples, window by window. `filled` tells the windows in which the lane takes part."""

    times: pl.Series
    signals: list[pl.Series]
    bounds: Ints
    filled: Flags


@dataclass(frozen=True)
class Windows:
    """Closed windows, key by key. `first:stop` are the rows that count as their samples."""

    spans: Spans
    first: Ints
    stop: Ints
    labels: list[pl.Series]
    lanes: dict[int, Lane]


class Lanes:
    """Finds cuts in a backlog, and takes the samples between them.

    `watched` is the dead time of the lane that the trigger itself reads, and cuts by row; None if
    it reads another stream.
    """

    def __init__(self, backlog: Backlog, declared: Mapping[str, int], watched: int | None) -> None:
        self._backlog, self._declared, self._watched = backlog, declared, watched
        self.dead_times = list(dict.fromkeys([watched or 0, 0, *sorted(declared.values())]))
        self.main = self.dead_times[0]
        self.least, self.most = min(self.dead_times), max(self.dead_times)

    def row(self, lane: int, keys: Ints, time: Ints, row: Ints) -> Ints:
        """The number of the first waiting row behind each cut."""
        queues = self._backlog.queues
        if lane != self._watched:
            return queues.search(STAMP, keys, shifted(time, lane))
        found = np.maximum(row, queues.first[keys])
        if len(timed := (row == BY_TIME).nonzero()[0]):
            found[timed] = queues.search(STAMP, keys[timed], shifted(time[timed], lane))
        return found

    def rows(self, lane: int, spans: Spans) -> tuple[Ints, Ints]:
        """The numbers of each span's first row, and of the one behind its last."""
        pairs = (spans.key, spans.key), (spans.start, spans.end), (spans.start_row, spans.end_row)
        found = self.row(lane, *map(np.concatenate, pairs))
        return found[: len(spans.key)], found[len(spans.key) :]

    def take(self, spans: Spans, first: Ints, stop: Ints) -> Windows | None:
        """The windows of those spans that have samples, given their `rows` in the main lane.

        Among several lanes, one takes part only where it has values, as it may have no fields at
        all. The first that takes part says which rows are a window's samples.
        """
        log = self._backlog.log
        names: dict[int, list[str]] = {lane: [] for lane in self.dead_times}
        for name in log.columns:
            if name != TIME:
                names[dead_time_of(name, self._declared)].append(name)
        rows = {lane: self.rows(lane, spans) for lane in self.dead_times[1:]}
        rows[self.main] = first, stop
        filled = {self.main: stop > first}
        if len(rows) > 1:
            stop = first
            for lane in reversed(self.dead_times):
                filled[lane] = self._has_values(names[lane], spans.key, *rows[lane])
                first, stop = np.where(filled[lane], rows[lane], (first, stop))

        [kept] = (stop > first).nonzero()
        if not len(kept):
            return None
        spans, first, stop = spans.only(kept), first[kept], stop[kept]
        lanes = {}
        for lane, (starts, stops) in rows.items():
            starts, stops = starts[kept], stops[kept]
            stamps, chosen = self._backlog.find(spans.key, starts, stops)
            times, signals = instants(TIME, stamps - lane), [log[n][chosen] for n in names[lane]]
            lanes[lane] = Lane(times, signals, bounds_of(stops - starts), filled[lane][kept])
        return Windows(spans, first, stop, self._backlog.labels(spans.key), lanes)

    def _has_values(self, names: list[str], keys: Ints, starts: Ints, stops: Ints) -> Flags:
        _, chosen = self._backlog.find(keys, starts, stops)
        bounds = bounds_of(stops - starts)
        filled = np.zeros(len(keys), np.bool_)
        for name in names:
            filled |= has_values(self._backlog.log[name][chosen], bounds)
            if (filled | (starts == stops)).all():
                break
        return filled
