"""Time order on a live stream: lateness, jumps ahead, and keys that fall quiet.

Each key has a floor: its greatest time minus the lateness. Rows under the floor are late, and held
rows at or under it go on. Both depend only on the rows before, never on where batches were cut.
While a key is quiet its floor rises with the clock, counted from its greatest time, so a device
whose clock is off, or a backlog that arrives faster than it was made, loses nothing.
"""

import time
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taktline.engine.order.checked import Order, Ordered, greatest_before, lengthened
from taktline.engine.rejects import Origin, pinned, untraced
from taktline.model.batch import REASON, TIME, Batch, State, no_rows
from taktline.model.instants import NEVER, nanoseconds
from taktline.model.keys import Ints
from taktline.model.schema import concat
from taktline.model.source import PushSource
from taktline.model.time import DAY, HOUR, MINUTE, SECOND, spell_duration
from taktline.spec.options import StreamOptions

Flags = NDArray[np.bool_]

MAX_HELD = 2_000_000
"""More held rows than this go on without waiting, as when a device's clock stands still."""

WITNESSES = 3
"""A jump ahead is real if the row this many places behind it has not returned."""

_AHEAD = "it is stamped more than a day ahead, and the following rows return"


def _minus(times: Ints, span: int) -> Ints:
    return np.maximum(times, NEVER + span) - span


class LiveOrder(Order):
    """Holds each row for `lateness`, and sets aside those that come later or far too early."""

    def __init__(
        self,
        key: tuple[str, ...],
        lateness: int,
        idle: int | None,
        stopwatch: Callable[[], int] = time.monotonic_ns,
        calendar: Callable[[], int] = time.time_ns,
    ) -> None:
        super().__init__(key)
        self._lateness, self._idle = lateness, idle
        self._stopwatch, self._calendar = stopwatch, calendar
        self._waiting, self._waiting_keys = no_rows(), np.zeros(0, np.int64)
        self._doubted = no_rows()
        self._floor, self._heard, self._pause, self._paused_at = np.zeros((4, 0), np.int64)
        self._listening_since = stopwatch()

    @classmethod
    def of(cls, key: tuple[str, ...], stream: StreamOptions) -> "LiveOrder":
        """The order that a stream asks for. Rows that are timed by arrival have no stragglers."""
        default = 0 if stream.time is None and isinstance(stream.read, PushSource) else SECOND
        return cls(key, default if stream.lateness is None else stream.lateness, stream.idle)

    @property
    def held(self) -> int:
        return self._waiting.height + self._doubted.height

    def take(self, batch: Batch, origin: Origin | None) -> Ordered:
        if batch.frame.is_empty():
            return Ordered(batch)
        return self._place(batch.frame, origin, None)

    def tick(self, listening_since: int | None) -> Ordered:
        """Let quiet keys follow the clock, if the source has been heard since that moment."""
        now = self._stopwatch()
        self._listening_since = now if listening_since is None else listening_since
        if not len(self._heard):
            return Ordered()
        idle = self._idle or np.maximum(MINUTE, 3 * self._pause)
        overdue = now - np.maximum(self._heard, self._listening_since) - idle
        return self._place(no_rows(), None, overdue) if (overdue >= 0).any() else Ordered()

    def snapshot(self) -> State:
        state = super().snapshot()
        clocks = pl.DataFrame({"floor": self._floor.copy(), "pause": self._pause.copy()})
        return state | {"clocks": clocks, "waiting": self._waiting, "doubted": self._doubted}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._floor, self._pause = (column.to_numpy().copy() for column in state["clocks"])
        self._heard = np.zeros_like(self._floor)
        self._paused_at = np.full_like(self._floor, self._stopwatch())
        self._waiting, self._doubted = state["waiting"], state["doubted"]
        self._waiting_keys = self._number(self._waiting)

    def _number(self, frame: pl.DataFrame) -> Ints:
        keys, count = super()._number(frame), len(self._keys)
        self._floor = lengthened(self._floor, count, NEVER)
        self._heard = lengthened(self._heard, count, 0)
        self._pause = lengthened(self._pause, count, 0)
        self._paused_at = lengthened(self._paused_at, count, 0)
        return keys

    def _place(self, fresh: pl.DataFrame, origin: Origin | None, overdue: Ints | None) -> Ordered:
        frame = concat([self._doubted, fresh]) if self._doubted.height else fresh
        keys, times = self._number(frame), nanoseconds(frame)
        self._hear(keys[frame.height - fresh.height :])
        earlier = greatest_before(times, keys, self._greatest)
        rejected = late = None
        jumps = _minus(times, DAY) > np.where(earlier == NEVER, self._calendar(), earlier)
        self._doubted = no_rows()
        if jumps.any():
            wrong, open_ = self._judge(times, keys, np.unique(keys[jumps]), overdue)
            rejected = frame.filter(wrong).with_columns(pl.lit(_AHEAD).alias(REASON))
            self._doubted = pinned(frame.filter(open_), origin)
            sound = ~(wrong | open_)
            frame, keys, times = frame.filter(sound), keys[sound], times[sound]
            earlier = greatest_before(times, keys, self._greatest)
        behind = times < np.maximum(_minus(earlier, self._lateness), self._floor[keys])
        if behind.any():
            reason = (
                f"late: its key's time had moved on by more than {spell_duration(self._lateness)}."
                ' Raise "lateness" (or "idle", after a pause) to wait longer'
            )
            late = frame.filter(behind).with_columns(pl.lit(reason).alias(REASON))
            frame, keys, times = frame.filter(~behind), keys[~behind], times[~behind]
        np.maximum.at(self._greatest, keys, times)

        before = self._floor
        patience = self._lateness if self.held + frame.height <= MAX_HELD else 0
        self._floor = np.maximum(before, _minus(self._greatest, patience))
        if overdue is not None:
            quiet = (overdue >= 0) & (self._greatest != NEVER)
            self._floor[quiet] = np.maximum(self._floor, self._greatest + overdue)[quiet]
        due = self._release(untraced(frame), keys)
        return Ordered(Batch(due, self._progress(before, self._floor)), late, rejected)

    def _release(self, frame: pl.DataFrame, keys: Ints) -> pl.DataFrame:
        if self._waiting.height:
            frame = concat([self._waiting, frame]).rechunk()
            keys = np.concatenate([self._waiting_keys, keys])
        due = nanoseconds(frame) <= self._floor[keys]
        self._waiting_keys = keys[~due]
        if len(self._waiting_keys):
            self._waiting, frame = frame.filter(~due), frame.filter(due)
        else:
            self._waiting = no_rows()
        return frame if frame[TIME].is_sorted() else frame.sort(TIME, maintain_order=True)

    def _hear(self, keys: Ints) -> None:
        """Remember each key's longest pause, for an hour or ten times its length."""
        now = self._stopwatch()
        keys = np.unique(keys) if len(self._keys) > 1 else keys[:1]
        heard, longest = self._heard[keys], self._pause[keys]
        pause = np.where(heard >= self._listening_since, now - heard, 0)
        renew = (pause >= longest) | (now - self._paused_at[keys] > np.maximum(HOUR, 10 * longest))
        self._pause[keys[renew]], self._paused_at[keys[renew]] = pause[renew], now
        self._heard[keys] = now

    def _judge(
        self, times: Ints, keys: Ints, jumping: Ints, overdue: Ints | None
    ) -> tuple[Flags, Flags]:
        """The rows whose jump is false, and those that must wait for more witnesses."""
        wrong, open_ = np.zeros((2, len(times)), np.bool_)
        today = self._calendar()
        for key in jumping:
            rows = np.flatnonzero(keys == key)
            stamps, greatest = times[rows].tolist(), int(self._greatest[key])
            quiet = overdue is not None and overdue[key] >= 0
            for index, stamp in enumerate(stamps):
                if stamp - DAY > (today if greatest == NEVER else greatest):
                    witnesses = stamps[index + 1 : index + 1 + WITNESSES]
                    plausible = bool(witnesses) or abs(stamp - today) <= DAY
                    if len(witnesses) < WITNESSES and not (quiet and plausible):
                        open_[rows[index:]] = True
                        break
                    if witnesses and witnesses[-1] < stamp - DAY:
                        wrong[rows[index]] = True
                        continue
                greatest = max(greatest, stamp)
        return wrong, open_
