"""Messages on disk between their arrival and their processing, and the thread that takes them."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from taktline.engine.intake.reading import ARRIVAL
from taktline.engine.notices import Outage, cause, tell, warn
from taktline.engine.state.store import Store
from taktline.model.errors import Unavailable
from taktline.model.secrets import scrub
from taktline.model.source import PushSource
from taktline.model.state import pack, unpack
from taktline.spec.graph import digest

BATCH = 4 * 2**20
BACKLOG = 64 * 2**20
"""With more than this waiting, no message is taken, and the sender keeps them."""


class Journal:
    """The inlet of one push source. An entry stays until it is both processed and confirmed."""

    def __init__(
        self, store: Store, name: str, key: str, token: str, linger: float, wake: Callable[[], None]
    ) -> None:
        self._store, self._name, self._feed, self._wake = store, name, key, wake
        self._key = f"journal/{key}"
        self.token, self.linger = digest([token, key]), linger
        self.stopping = threading.Event()
        self.blocked = False
        self.listening_since: int | None = None
        state = store.get(self._key)
        self._taken: int = state.get("taken", 0)
        self._confirmed: int = state.get("confirmed", 0)
        self._arrival: int = state.get("arrival", 0)
        self._stored = (self._taken, self._confirmed)
        query = "select number, length(messages) from journal where stream = ? and number > ?"
        self._waiting = deque[tuple[int, int]](store.sql(f"{query} order by 1", key, self._taken))
        self._bytes_in, self._bytes_out = sum(size for _, size in self._waiting), 0
        self._down_since: int | None = None
        self._thread: threading.Thread | None = None
        self._outage = Outage(name, "Trying again.")

    def has_room(self) -> bool:
        return not self.blocked and self._bytes_in - self._bytes_out < BACKLOG

    def store(self, messages: pl.DataFrame, memory: dict[str, Any] | None = None) -> int:
        blob, number = pack({"messages": messages}), 0
        self._arrival = max(self._arrival, time.time_ns())
        with self._store.transaction():
            if memory is not None:
                self._store.put({f"memory/{self._feed}": {"memory": memory}})
            if messages.height:
                query = "insert into journal values (null, ?, ?, ?) returning number"
                [(number,)] = self._store.sql(query, self._feed, self._arrival, blob)
        if number:
            self._bytes_in += len(blob)
            self._waiting.append((number, len(blob)))
            self._wake()
        return number

    def memory(self) -> dict[str, Any]:
        return dict(self._store.get(f"memory/{self._feed}").get("memory", {}))

    def confirm(self, number: int) -> None:
        self._confirmed = max(self._confirmed, number)

    def unconfirmed(self) -> list[tuple[int, pl.DataFrame]]:
        query = "select number, messages from journal where stream = ? and number > ? order by 1"
        rows = self._store.sql(query, self._feed, self._confirmed)
        return [(number, unpack(blob)["messages"]) for number, blob in rows]

    def connected(self) -> None:
        now = time.time_ns()
        with suppress(Unavailable):
            self._store.sql(
                "update gaps set until = ? where stream = ? and until is null", now, self._name
            )
        gap = (
            f", after a gap of {(now - self._down_since) / 1e9:,.1f} s" if self._down_since else ""
        )
        tell(f"{self._name}: connected{gap}.")
        self._outage = Outage(self._name, "Trying again.")
        self._down_since, self.listening_since = None, time.monotonic_ns()

    def warn(self, message: str) -> None:
        warn(f"{self._name}: {message}")

    def listen(self, source: PushSource) -> None:
        """Receive in a thread until `close`, and connect again whenever the link fails."""
        self._thread = threading.Thread(target=self._keep_receiving, args=[source], daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop receiving."""
        self.stopping.set()
        if self._thread:
            self._thread.join(3)

    @property
    def pressing(self) -> bool:
        """Whether a whole batch waits."""
        return self._bytes_in - self._bytes_out >= BATCH

    def take(self) -> pl.DataFrame | None:
        """The next batch of waiting messages, with their `ARRIVAL`."""
        first, size = self._taken, 0
        while self._waiting and size < BATCH:
            self._taken, more = self._waiting.popleft()
            size += more
        if not size:
            return None
        self._bytes_out += size
        query = (
            "select arrival, messages from journal where number > ? and number <= ? and stream = ?"
        )
        rows = self._store.sql(f"{query} order by number", first, self._taken, self._feed)
        frames: list[pl.DataFrame] = [unpack(blob)["messages"] for _, blob in rows]
        arrivals = np.repeat([arrival for arrival, _ in rows], [frame.height for frame in frames])
        return pl.concat(frames, how="diagonal_relaxed").with_columns(pl.Series(ARRIVAL, arrivals))

    @property
    def unsaved(self) -> bool:
        """Whether `save` has something to write."""
        return self._stored != (self._taken, self._confirmed)

    def save(self) -> None:
        """Within the transaction that holds their results: let go of the messages taken."""
        self._stored = taken, confirmed = self._taken, self._confirmed
        state = {"taken": taken, "confirmed": confirmed, "arrival": self._arrival}
        self._store.put({self._key: state})
        query = "delete from journal where number <= ? and stream = ?"
        self._store.sql(query, min(taken, confirmed), self._feed)

    def _keep_receiving(self, source: PushSource) -> None:
        while not self.stopping.is_set():
            try:
                source.receive(self)
            except Exception as error:
                self.listening_since = None
                if not self._down_since:
                    self._down_since = time.time_ns()
                    gap = self._name, self._down_since, scrub(cause(error))
                    with suppress(Unavailable):
                        self._store.sql("insert into gaps values (?, ?, null, ?)", *gap)
                self.stopping.wait(self._outage.failed(error))
