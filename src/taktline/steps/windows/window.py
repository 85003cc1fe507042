"""The step that cuts a stream into windows."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl
from pydantic import ConfigDict, RootModel

from taktline.model.batch import TIME, Batch, Shape
from taktline.model.errors import PipelineError
from taktline.model.instants import instants
from taktline.model.step import Outcome
from taktline.model.trigger import Ending, Trigger
from taktline.steps.windows import names
from taktline.steps.windows.cutter import Cutter
from taktline.steps.windows.cutting import CuttingStep
from taktline.steps.windows.lanes import Windows, dead_times
from taktline.steps.windows.lists import listed


class Window(CuttingStep):
    """Cuts a stream where a trigger says so, into one row per window `[time, end)` and key.

    The row has `time`, `end`, the key, the number of `samples`, whether the window is `complete`,
    the samples' `times`, and each other field as a list. A nested field is listed under its dotted
    path, and one whose name is taken as `each_<name>`. A list of nothing but nulls is null. A
    window without samples is not emitted; samples outside all windows count as filtered.

    A field's `dead_time` is taken off its stamps before it is cut, and `<name>_times` lists the
    result. If that makes lists differ in length, `samples` counts the trigger's signal, or else
    the fields without a dead time.

    A trigger on another `stream` cuts by time. That stream's key must be part of this one's: each
    of its keys cuts the keys that match it, and without a key it cuts them all. Either stream may
    lag, by 5,000,000 rows or 1,000,000 cycles per key; a key that is new may lag the others by
    100,000 cycles. Beyond that the oldest rows are rejected, and a window that misses some is not
    `complete`. Apart from these, the state is the rows of each key's open window.

    ```yaml
    - window: {sawtooth: {signal: position, period: 360}}
    ```
    """

    name = "window"

    class Options(RootModel[Trigger]):
        """A trigger, or the name of one under `triggers`."""

        model_config = ConfigDict(frozen=True, defer_build=True)

    options: Options

    def other_streams(self) -> tuple[str, ...]:
        stream = self.options.root.options.stream
        return () if stream is None else (stream,)

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._source = next((name for name in self.other_streams() if name in others), None)
        source = None if self._source is None else others[self._source]
        _check_keys(shape, source)
        self._dead_times = dead_times(shape)
        self._taken = {*names.OWN_COLUMNS, *map(names.times_of, self._dead_times)}
        trigger = self.options.root
        self._cutter = Cutter(trigger, self.wanted, shape, self._rows, source, shape.key)

        fields = {}
        for name, field in shape.fields.items():
            if name in shape.key:
                fields[name] = field
            elif name != TIME:
                listing = replace(field, dead_time=0, lineage=(*field.lineage, self.name))
                fields[names.escaped(name) if name in self._taken else name] = listing
        return replace(shape, fields=fields, ordered=True, windows=True)

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        if pl.Struct in batch.frame.dtypes:
            batch = replace(batch, frame=_flattened(batch.frame))
        return self._cutter.advance(batch, None if self._source is None else others[self._source])

    def _rows(self, windows: Windows) -> pl.DataFrame:
        spans, times, signals = windows.spans, {}, []
        for dead_time, lane in sorted(windows.lanes.items()):
            times[dead_time] = listed(lane.times, lane.bounds, lane.filled)
            signals += [listed(values, lane.bounds) for values in lane.signals]
        own = [
            instants(TIME, spans.start),
            instants(names.END, spans.end),
            *windows.labels,
            pl.Series(names.SAMPLES, windows.stop - windows.first),
            pl.Series(names.COMPLETE, spans.ending == Ending.COMPLETE),
            times[0].alias(names.TIMES),
            *(times[delay].alias(names.times_of(n)) for n, delay in self._dead_times.items()),
        ]
        return _side_by_side(own, signals)


def _side_by_side(first: list[pl.Series], more: list[pl.Series]) -> pl.DataFrame:
    """All columns; those of `more` give way where a name is taken."""
    columns = {column.name: column for column in first}
    clashing = [column for column in more if columns.setdefault(column.name, column) is not column]
    for column in clashing:
        name = column.name
        while name in columns:
            name = names.escaped(name)
        columns[name] = column.alias(name)
    return pl.DataFrame(list(columns.values()))


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    plain = [column for column in frame if column.dtype != pl.Struct]
    return _side_by_side(plain, list(names.leaves(c for c in frame if c.dtype == pl.Struct)))


def _check_keys(shape: Shape, source: Shape | None) -> None:
    for name in shape.key:
        if name in names.OWN_COLUMNS:
            raise PipelineError(
                f'the key field "{name}" has the name of a column of every window. Rename it first.'
            )
    for name in source.key if source else ():
        if source and name not in shape.key:
            raise PipelineError(
                f'the trigger\'s stream "{source.stream}" is keyed by "{name}" and stream '
                f'"{shape.stream}" is not, so it is unclear whose cycles should cut it. '
                f'Add "{name}" to the key of "{shape.stream}".'
            )
