"""Time order for finished files that are not sorted, and the two faults that only look like that:
a clock that keeps returning to its start, and a few rows stamped far ahead."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from taktline.engine.order.checked import Order, Ordered
from taktline.engine.order.disk_sort import DiskSort
from taktline.engine.rejects import Origin, pinned, untraced
from taktline.model.batch import REASON, RECORD, TIME, Batch, no_rows
from taktline.model.errors import PipelineError
from taktline.model.instants import NEVER, nanoseconds
from taktline.model.paths import all_names, key_columns
from taktline.model.schema import concat
from taktline.model.time import DAY

MAX_STRAYS = 100
"""More rows than this that lie far ahead of all others are taken at their word."""

_EXAMINED_RETURNS = 1000
_AHEAD = "it is stamped far ahead of all other rows, and the following rows return"


class SortedOrder(Order):
    """Takes all rows before it gives any, through `drain`. Its state holds none of them."""

    def __init__(self, key: tuple[str, ...], folder: Path, any_clock: bool) -> None:
        super().__init__(key)
        self._sort = DiskSort(folder)
        self._held = 0
        self._returns = None if any_clock else _Returns(key)
        self._strays = _Strays(key)

    @property
    def held(self) -> int:
        return self._held

    def take(self, batch: Batch, origin: Origin | None) -> Ordered:
        if batch.frame.height:
            if self._returns:
                self._returns.watch(batch.frame)
            self._strays.watch(batch.frame, origin)
            self._sort.add(untraced(batch.frame))
            self._held += batch.frame.height
        return Ordered(Batch(last=batch.last))

    def drain(self) -> Iterator[Ordered]:
        """All rows in order. Raises Unsorted if they begin before those of an earlier run end."""
        if self._returns:
            self._returns.refuse_restarts()
        strays = self._strays.found()
        limit = strays[TIME].to_physical().min()
        for frame in self._sort.sorted():
            self._held -= frame.height
            sound = frame if limit is None else frame.filter(frame[TIME].to_physical() < limit)
            yield super().take(Batch(sound), None)
        yield Ordered(rejected=strays.with_columns(pl.lit(_AHEAD).alias(REASON)))

    def close(self) -> None:
        """Free the disk."""
        self._sort.close()


class _Returns:
    """Collects the rows on both sides of each step back in time within one file."""

    def __init__(self, key: tuple[str, ...]) -> None:
        self._key = key
        self._last = no_rows()
        self._before: list[pl.DataFrame] = []
        self._after: list[pl.DataFrame] = []
        self._rows = self._steps_back = 0

    def watch(self, frame: pl.DataFrame) -> None:
        if self._steps_back >= _EXAMINED_RETURNS:
            return
        self._rows += frame.height
        frame = concat([self._last, frame])
        self._last = frame[-1:]
        back = np.diff(nanoseconds(frame)) < 0
        if RECORD in frame:
            back &= np.diff(frame[RECORD].to_numpy()) >= 0
        rows = np.flatnonzero(back)
        self._steps_back += len(rows)
        self._before.append(frame[rows[:_EXAMINED_RETURNS]])
        self._after.append(frame[rows[:_EXAMINED_RETURNS] + 1])

    def refuse_restarts(self) -> None:
        if self._steps_back < 2 or self._rows < 4 * self._steps_back:
            return
        before, after = concat(self._before), concat(self._after)
        starts, ends = nanoseconds(after), nanoseconds(before)
        if np.mean(starts - starts.min() <= (ends - starts.min()) // 20) < 0.9:
            return
        if self._explained(before, after):
            return
        first = f", first in record {after[RECORD][0]}" if RECORD in after else ""
        raise PipelineError(
            f"the clock keeps returning to its start{first}, and no field tells the rounds apart. "
            "Sorting would mix them. If the rows are evenly spaced, time them with "
            '"time: {start: ..., rate: ...}"; if they do belong together, add "order: sort".'
        )

    def _explained(self, before: pl.DataFrame, after: pl.DataFrame) -> bool:
        """Whether some fields hold still within each round, and never repeat in another."""
        flat = pl.DataFrame([c for c in after if not c.dtype.is_(pl.List) and c.name != RECORD])
        still = list(self._key)
        for name in all_names(flat.schema):
            try:
                ends, starts = (key_columns(side, [name])[0] for side in (before, after))
            except pl.exceptions.PolarsError:
                continue
            if name != TIME and ends[1:].equals(starts[:-1]):
                still.append(name)
        rounds = pl.DataFrame(key_columns(concat([before[:1], after]), still))
        return bool(still) and not rounds.is_duplicated().any()


class _Strays:
    """Finds the few rows that lie further beyond all others than those span, and a day at least."""

    def __init__(self, key: tuple[str, ...]) -> None:
        self._key = key
        self._latest = no_rows()
        self._keys = no_rows()
        self._first = self._last = NEVER
        self._rising = 0

    def watch(self, frame: pl.DataFrame, origin: Origin | None) -> None:
        times = nanoseconds(frame)
        self._first, self._last = int(times[0]) if self._first == NEVER else self._first, times[-1]
        self._rising += int(np.sign(np.diff(times)).sum())
        top = frame.top_k(MAX_STRAYS + 1, by=TIME)
        far = nanoseconds(top) - DAY > np.median(times)
        latest = concat([self._latest, pinned(top.filter(far), origin), untraced(top.filter(~far))])
        self._latest = latest.top_k(MAX_STRAYS + 1, by=TIME)
        keys = pl.DataFrame([frame[TIME], *key_columns(frame, self._key)])
        keys = concat([self._keys, keys])
        self._keys = keys.group_by(keys.columns[1:]).min() if self._key else keys.min()
        self._keys = self._keys.select(keys.columns)

    def found(self) -> pl.DataFrame:
        latest = self._latest.sort(TIME)
        times = nanoseconds(latest).tolist()
        earliest = int(nanoseconds(self._keys).min(initial=2**63 - 1))
        newest = self._last if self._rising >= 0 else self._first
        for index in range(1, len(times)):
            below, above = times[index - 1], times[index]
            if above - below > max(DAY, below - earliest) and earliest < below and newest < above:
                # A key whose rows all lie there has a clock of its own.
                return latest[index:] if nanoseconds(self._keys).max() < above else no_rows()
        return no_rows()
