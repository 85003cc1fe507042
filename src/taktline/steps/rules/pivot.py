"""The rule that turns tag/value rows into columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
import pydantic

from taktline.model.batch import REASON, RECORD, TIME, Batch, Field, Shape, State, no_rows
from taktline.model.errors import PipelineError
from taktline.model.format import MAX_FIELDS
from taktline.model.instants import instants, nanoseconds
from taktline.model.keys import Ints, Keys, group
from taktline.model.options import Settings
from taktline.model.paths import key_columns
from taktline.model.schema import concat, sibling
from taktline.model.step import Outcome, Step
from taktline.model.time import Duration
from taktline.steps.rules.casts import Kind, Mark, either, spelt
from taktline.steps.rules.chains import first_outside, next_marked, visited
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.grid import Grid
from taktline.steps.rules.rule import Editable, explained, kept, overlap, quoted, siblings, taken
from taktline.steps.rules.tags import READ, TAG, Tags, read
from taktline.steps.windows.lists import not_null
from taktline.steps.windows.runs import Flags, picks

MAX_HELD = 5_000_000
_KEY = "__key"


class Pivot(Step):
    """Turns rows of a tag and its value into one row per scan, with a field for each tag.

    A scan is a key's rows of one time or, with `tolerance`, those up to that long after its first,
    whose time it gets. A tag that is not in a scan is null; `fill` can carry it forward.

    **Two values of a tag in one scan** are both kept: the second starts a further row. With
    `duplicates: first` or `last`, the others are counted as filtered.

    **Each tag has its own type**, that of its first value, whether the values are numbers, text
    or both (`<value>_text`). Integers widen to decimals, `007` stays text, and a later value that
    does not fit goes to `<tag>_text`. `types` settles it beforehand. A tag has the unit that
    the stream's `fields` give its name or else, if it is in `types`, that of `value`.

    **Other fields**, such as a quality, are kept once where a scan's rows agree, and otherwise as
    `<tag>_<field>`. Drop those that are not needed, and make the key of one that names a machine.

    A tag named like `time` or the key becomes `<tag>_tag`, and a field named like a tag
    `<field>_field`. Rows with no tag, or a new one beyond `max_tags`, are rejected. The state
    is the tags and each key's open scan, at most 5,000,000 rows in all. A batch of input, some
    4 MiB, may give 250,000,000 cells (scans times tags, 8 bytes for a number); more are refused.

    ```yaml
    - pivot: {tag: status, value: current, tolerance: 200ms}
    ```
    """

    name = "pivot"
    needs_order = True

    class Options(Settings):
        tag: Editable = "tag"
        """The field that names the tag."""

        value: Editable = "value"
        """The field that holds its value."""

        tolerance: Duration = 0
        """How much later than its first row a scan's last one may be stamped."""

        duplicates: Literal["all", "first", "last"] = "all"
        """Which values to keep of a tag that a scan has more than once."""

        types: dict[str, Kind] = pydantic.Field(default_factory=dict)
        """The types of those tags whose first value would mislead."""

        decimal: Mark = "."
        """The decimal mark of numbers in text."""

        max_tags: int = pydantic.Field(2000, ge=1, le=MAX_FIELDS)
        """The most tags."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        tag, value = self.options.tag, self.options.value
        if tag == value:
            raise PipelineError('"tag" and "value" name the same field. Change one.')
        for part in shape.key:
            if overlap(part, tag) or overlap(part, value):
                raise PipelineError(
                    f'"{part}" is in the key, which keeps its rows apart. Remove it from "key".'
                )
        self._key, self._keys, self._open = shape.key, Keys(len(shape.key)), no_rows()
        self._tags = Tags(self.options.max_tags, self.options.types)
        self._siblings = siblings([tag, value], shape)
        fields = {n: f for n, f in shape.fields.items() if n not in (tag, value)}
        old = shape.fields.get(value, Field())
        for name in self.options.types:
            fields[name] = replace(fields.get(name, replace(old, rate=None)), lineage=old.lineage)
        for name in fields.keys() - {*shape.key}:
            fields[name] = replace(fields[name], lineage=(*fields[name].lineage, self.name))
        return replace(shape, fields=fields, ordered=True, windows=False)

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        new, rejected = self._admit(batch.frame) if batch.frame.height else (no_rows(), None)
        progress, tolerance, promised = batch.progress, self.options.tolerance, np.zeros(0, int)
        if progress is not None:
            promised = self._keys.number(progress.get_columns()[:-1], progress.height)
            earliest = instants(TIME, nanoseconds(progress) - tolerance)
            progress = progress.with_columns(earliest)
        rows = concat([self._open, new])
        if not rows.height:
            return Outcome(Batch(no_rows(), progress, batch.last), rejected=rejected)
        keys, times = rows[_KEY].to_numpy(), nanoseconds(rows)
        news = np.full(len(self._keys), batch.last)
        news[keys[self._open.height :]] = news[promised] = True
        [order] = news[keys].nonzero()
        order = order[group(keys[order])]
        keys, times = keys[order], times[order]
        starts = self._starts(keys, times)
        # A key's last scan is open, unless no row can join it any more.
        reached = np.full(len(news), 2**63 - 1 if batch.last else -(2**63))
        if progress is not None and not batch.last:
            reached[promised] = nanoseconds(progress)
        [heads] = starts.nonzero()
        closed = reached[keys[heads]] > times[heads]
        closed[:-1] |= keys[heads[1:]] == keys[heads[:-1]]
        scans = starts.cumsum() - 1
        order, scans = order[closed[scans]], scans[closed[scans]]
        waiting = np.ones(rows.height, np.bool_)
        waiting[order] = False
        self._open = taken(rows, waiting.nonzero()[0]).rechunk()
        if self.held > MAX_HELD:
            raise PipelineError(
                f'more than {MAX_HELD:,} rows wait for their scan to end. Shorten "tolerance", '
                "or check that the stream's time moves on."
            )
        frame, used = self._spread(rows, order, scans) if len(order) else (no_rows(), 0)
        return Outcome(Batch(frame, progress, batch.last), used, len(order) - used, rejected)

    @property
    def held(self) -> int:
        return self._open.height

    def snapshot(self) -> State:
        return self._tags.snapshot() | {"keys": self._keys.table, "open": self._open}

    def restore(self, state: State) -> None:
        self._tags.restore(state)
        self._keys.table, self._open = state["keys"], state["open"]

    def _admit(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """The rows with their key's and tag's number and their value read, and the rejects."""
        options, columns = self.options, Columns(frame, frame.height)
        keys = self._keys.number(key_columns(frame, self._key), frame.height)
        tags, strays = self._take(columns, options.tag)
        tags = spelt(tags) if strays is None else either(spelt(tags), strays)
        values, strays = self._take(columns, options.value)
        parts = read(values, options.decimal)
        if strays is not None:
            pairs = zip(read(strays, options.decimal), parts, strict=True)
            parts = [stray.zip_with(strays.is_not_null(), own) for stray, own in pairs]
        for part in self._key:  # a key inside an object must not depend on the rest of it
            if (route := columns.find(part)) and len(route) > 1:
                columns.put((part,), columns.take(route))
        rows = columns.frame().hstack([pl.Series(_KEY, keys), *parts])
        admitted, rejected = self._tags.admit(tags), None
        if len(lost := (~admitted).arg_true()):
            causes = pl.Series(
                ["is no tag", f'is beyond the first {options.max_tags:,} tags. Raise "max_tags"']
            )
            why = causes[(tags[lost] != "").fill_null(False).cast(pl.UInt32)]
            rejected = explained(frame, [(lost.to_numpy(), quoted(options.tag, tags[lost], why))])
            rows, tags = kept(rows, admitted), tags.filter(admitted)
        return rows.hstack([self._tags.learn(tags, rows[parts[0].name])]), rejected

    def _take(self, columns: Columns, name: str) -> tuple[pl.Series, pl.Series | None]:
        route = columns.find(name, self.wanted)
        values = columns.take(route) if route else pl.Series().clear(columns.rows)
        return values, columns.strays(self._siblings.get(name), values)

    def _starts(self, keys: Ints, times: Ints) -> Flags:
        """Which rows begin a scan."""
        starts, tolerance = np.ones(len(keys), np.bool_), self.options.tolerance
        starts[1:] = (keys[1:] != keys[:-1]) | (times[1:] - tolerance > times[:-1])
        if not tolerance or not len(keys):
            return starts
        beyond = first_outside(times, times, np.minimum(times, 2**63 - 1 - tolerance) + tolerance)
        return visited(np.minimum(beyond, next_marked(starts)))

    def _lines(self, scans: Ints, tags: Ints) -> tuple[Ints, Ints]:
        """The rows to use, and the line of the output that each goes to."""
        order = (cells := scans * MAX_FIELDS + tags).argsort(kind="stable")
        again = np.append(False, np.diff(cells[order]) == 0)
        used = np.arange(len(scans))
        if again.any() and self.options.duplicates == "all":
            repeats = np.empty_like(used)
            repeats[order] = used - np.maximum.accumulate(used * ~again)
            return used, np.unique(scans * len(scans) + repeats, return_inverse=True)[1]
        if again.any():
            used = np.sort(
                order[~(np.roll(again, -1) if self.options.duplicates == "last" else again)]
            )
        return used, (np.append(False, np.diff(scans) > 0)).cumsum()[used]

    def _spread(self, rows: pl.DataFrame, order: Ints, scans: Ints) -> tuple[pl.DataFrame, int]:
        """The output for the rows of closed scans, and how many of those it holds."""
        used, lines = self._lines(scans, rows[TAG].to_numpy()[order])
        time, rows = rows[TIME][picks(order)], taken(rows, order[used])
        tags, names = rows[TAG].to_numpy(), self._tags.names
        firsts = np.full(lines.max() + 1, rows.height)
        np.minimum.at(firsts, lines, np.arange(rows.height))
        begun = used[firsts] if len(used) == len(order) else scans.searchsorted(scans[used[firsts]])
        made = {TIME: time[picks(begun)]}
        grid = Grid(lines, tags, len(names))

        def add(name: str, spare: str, values: pl.Series) -> str:
            while name in made or name in (RECORD, REASON, *self._key):
                name += spare
            made[name] = values
            return name

        made |= {name: rows[name][picks(firsts)] for name in self._key if name in rows}
        sources, texts, strays = self._tags.typed(rows)
        columns = grid.columns(dict(enumerate(sources)))
        names = [add(name, "_tag", columns[tag]) for tag, name in enumerate(names)]
        for tag, values in grid.columns(dict.fromkeys(strays.tolist(), texts)).items():
            add(sibling(names[tag]), sibling(""), values)
        leaders = picks(firsts[lines])
        for column in rows:
            if column.name not in (TIME, _KEY, *READ, *self._key):
                values, disputed = column.alias(""), np.zeros(len(firsts), np.bool_)
                disputed[lines[values.ne_missing(values[leaders]).to_numpy()]] = True
                add(column.name, "_field", values[picks(firsts).set(pl.Series(disputed), None)])
                if disputed.any():
                    own = disputed[lines] & not_null(values)
                    present = dict.fromkeys(np.bincount(tags[own]).nonzero()[0].tolist(), values)
                    for tag, cells in grid.columns(present, own).items():
                        add(f"{names[tag]}_{column.name}", "_field", cells)
        return pl.DataFrame([values.alias(name) for name, values in made.items()]), rows.height
