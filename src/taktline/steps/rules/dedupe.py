"""The rule that drops repeated rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taktline.model.batch import TIME, Batch, Shape, State, no_rows
from taktline.model.errors import PipelineError
from taktline.model.keys import Ints
from taktline.model.options import Names, Settings
from taktline.model.paths import Route, key_columns
from taktline.model.schema import conform, grow, sibling
from taktline.model.step import Outcome, Step
from taktline.model.time import Duration
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.hash_index import Hashes, HashIndex
from taktline.steps.rules.rule import kept

MAX_REMEMBERED = 5_000_000
_FEW = 2048
_KEY = "__key"


class Dedupe(Step):
    """Drops a row that equals one seen at most `within` earlier, under the same key.

    Rows are equal in every field, time included, or else in the fields of `by`. A dropped row
    counts as seen, so a value that keeps repeating passes again only after a pause. Values are
    compared exactly; 1 equals 1.0, and null equals null or an absent field.

    It remembers each key's different rows of the last `within`, and only those of the latest
    time where time is compared. More than 5,000,000 of them are refused.

    ```yaml
    - dedupe: {within: 10s}
    ```
    """

    name = "dedupe"
    main = "within"
    needs_order = True

    class Options(Settings):
        within: Duration
        """How long a row is remembered, by the rows' own times."""

        by: Names = ()
        """The fields to compare. By default, all."""

    options: Options
    _seen: pl.DataFrame
    _index: HashIndex
    _tidy_at: int
    _newest: int

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._key = shape.key
        self._timed = not self.options.by or TIME in self.options.by
        self._span = 0 if self._timed else self.options.within
        self._remember(no_rows())
        return shape

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        if not batch.frame.height:
            return Outcome(batch)
        rows = self._compared(batch.frame)
        times, frame = _times(rows), batch.frame
        # Where time is compared, rows whose times keep rising are all different.
        if not (self._timed and times[0] > self._newest and (times[1:] > times[:-1]).all()):
            if len(self._index) < self._seen.height:
                self._index.add(self._hash(self._seen.slice(len(self._index))))
            hashes = self._hash(rows)
            repeated, superseded = self._compare(rows, hashes)
            rows, frame = _without(rows, superseded), _without(frame, repeated)
            self._index.add(hashes[~superseded])
        self._seen, self._newest = self._seen.vstack(rows), max(self._newest, times.max())
        if self._seen.height > self._tidy_at:
            self._remember(self._recent())
        elif self._seen.n_chunks() > 256:
            self._seen = self._seen.rechunk()
        return Outcome(replace(batch, frame=frame), filtered=batch.frame.height - frame.height)

    def snapshot(self) -> State:
        return {"seen": self._unexpired()}

    def restore(self, state: State) -> None:
        self._remember(state["seen"])

    def _compared(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Time, key and the fields that count, in the same columns as the rows seen."""
        chosen = frame.get_columns()
        if self.options.by:
            columns, chosen = Columns(chosen, frame.height), [frame[TIME]]
            for name in dict.fromkeys([*self.options.by, *map(sibling, self.options.by)]):
                route = columns.find(name, self.wanted if name in self.options.by else None)
                if route and name != TIME:
                    chosen.append(self._counted(columns, name, route).alias(name))
        keys = [column.alias(_KEY + column.name) for column in key_columns(frame, self._key)]
        rows = pl.DataFrame(chosen + keys) if keys or self.options.by else frame
        if rows.columns != self._seen.columns or rows.dtypes != self._seen.dtypes:
            rows = conform(rows, grow(self._seen, rows.schema))
            if rows.schema != self._seen.schema:
                self._remember(conform(self._seen, rows.schema))
        return rows

    def _counted(self, columns: Columns, name: str, route: Route) -> pl.Series:
        """A field's values. A sibling column counts only where it stands in for its field."""
        values = columns.get(route)
        if name not in self.options.by and (field := columns.find(name[: -len(sibling(""))])):
            return values.zip_with(columns.get(field).is_null(), values.clear(len(values)))
        return values

    def _values(self, rows: pl.DataFrame) -> pl.Series:
        """What must be equal, as one column."""
        if not self._timed:
            rows = rows.clone()
            rows.replace_column(0, pl.Series(TIME, dtype=pl.Boolean).clear(rows.height))
        return rows.to_struct()

    def _hash(self, rows: pl.DataFrame) -> Hashes:
        """Hashes only say which rows are worth comparing, and are never stored."""
        return self._values(rows).hash().to_numpy()

    def _compare(
        self, rows: pl.DataFrame, hashes: Hashes
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which rows repeat an earlier one within the span, and which a later one equals."""
        repeated, superseded = np.zeros((2, rows.height), np.bool_)
        ordered = np.sort(hashes)
        distinct = np.append(True, ordered[1:] != ordered[:-1])
        matches = self._index.find(ordered[distinct])
        if len(matches):
            old = self._seen.gather(pl.Series(matches))
            rows, hashes = old.vstack(rows), np.concatenate([self._hash(old), hashes])
        elif distinct.all():
            return repeated, superseded
        earlier, later = self._equal_pairs(rows, hashes)
        times = _times(rows)
        soon = later[times[later] - times[earlier] <= self._span]
        repeated[soon[soon >= len(matches)] - len(matches)] = True
        superseded[earlier[earlier >= len(matches)] - len(matches)] = True
        return repeated, superseded

    def _equal_pairs(self, rows: pl.DataFrame, hashes: Hashes) -> tuple[Ints, Ints]:
        """Each row that has an equal one before it, and the last such one."""
        earlier, later = _neighbours(hashes)
        values = self._values(rows)
        paired = values.gather(np.concatenate([earlier, later]))
        if not paired.head(len(later)).equals(paired.slice(len(later))):  # two hashes collide
            numbered = values.alias("row").to_frame().with_row_index()
            firsts = numbered.select(pl.col("index").first().over("row"))
            return _neighbours(firsts.to_series().to_numpy())
        return earlier, later

    def _unexpired(self) -> pl.DataFrame:
        """The rows that their key's next row could still repeat."""
        seen = self._seen
        if not seen.height:
            return seen
        time = pl.col(TIME).cast(pl.Int64)
        keys = [name for name in seen.columns if name.startswith(f"{_KEY}key")]
        return seen.filter((time.max().over(keys) if keys else time.max()) - time <= self._span)

    def _recent(self) -> pl.DataFrame:
        """The last of each kind of unexpired row."""
        rows = self._unexpired()
        superseded = np.zeros(rows.height, np.bool_)
        superseded[self._equal_pairs(rows, self._hash(rows))[0]] = True
        if rows.height - superseded.sum() > MAX_REMEMBERED:
            raise PipelineError(
                f'more than {MAX_REMEMBERED:,} different rows fall "within" the span. Shorten it.'
            )
        return _without(rows, superseded)

    def _remember(self, rows: pl.DataFrame) -> None:
        self._seen, self._index = rows.rechunk(), HashIndex()
        self._tidy_at = min(max(2 * rows.height, _FEW), MAX_REMEMBERED * 9 // 8)
        self._newest = _times(rows).max(initial=-(2**63))


def _without(rows: pl.DataFrame, marked: NDArray[np.bool_]) -> pl.DataFrame:
    return kept(rows, pl.Series(~marked)) if marked.any() else rows


def _times(rows: pl.DataFrame) -> Ints:
    return rows[TIME].cast(pl.Int64).to_numpy()


def _neighbours(labels: NDArray[np.integer]) -> tuple[Ints, Ints]:
    """The positions of each two successive equal labels."""
    order = labels.argsort(kind="stable")
    same = labels[order[1:]] == labels[order[:-1]]
    return order[:-1][same], order[1:][same]
