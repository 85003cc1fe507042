"""Rows on disk that wait for a sink, and the thread that delivers them."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from taktline.engine.notices import Outage
from taktline.engine.rejects import Reject, rejects_of
from taktline.engine.state.store import Store
from taktline.engine.summary import Tally
from taktline.model.sink import Entry, Sink, Target, Writer
from taktline.model.state import pack, unpack

_FETCH = 8 * 2**20
_UNFLUSHED = 64 * 2**20


@dataclass(frozen=True)
class Parcel:
    """An entry as the outbox holds it."""

    number: int
    run: str
    part: str
    rows: int
    frame: bytes

    @classmethod
    def of(cls, entry: Entry) -> "Parcel":
        """Pack an entry, once for all of its stream's sinks."""
        frame = pack({"rows": entry.frame})
        return cls(entry.number, entry.run, entry.part, entry.frame.height, frame)


class Outlet:
    """Delivers one sink's entries in order, and tries for ever. Other outlets never wait for it.

    An entry leaves the outbox in the transaction that stores the sink's mark.
    """

    def __init__(self, store: Store, key: str, sink: Sink, target: Target, tally: Tally) -> None:
        self._store, self._key, self.sink, self._target = store, key, sink, target
        self.tally = tally
        self.name = f"{tally.stream}: {sink.label}"
        self.outage = Outage(self.name, "Its rows wait in the outbox; trying again.")
        self._wake, self._ending, self._abandon = (threading.Event() for _ in range(3))
        self._counts = threading.Lock()
        query = "select total(size), total(rows) from outbox where outlet = ?"
        self.size, self.rows = map(int, store.sql(query, key)[0])
        self.moved = time.monotonic()
        """When the sink last took rows, or had none to take."""
        self._thread = threading.Thread(target=self._keep_delivering, daemon=True)
        self._thread.start()

    def put(self, parcel: Parcel) -> None:
        """Add an entry, within a transaction. Call `announce` once that has succeeded."""
        values = parcel.number, parcel.run, parcel.part, parcel.rows, len(parcel.frame)
        query = "insert into outbox values (?, ?, ?, ?, ?, ?, ?)"
        self._store.sql(query, self._key, *values, parcel.frame)

    def announce(self, parcel: Parcel) -> None:
        """An entry is on disk."""
        with self._counts:
            self.moved = self.moved if self.rows > 0 else time.monotonic()
            self.size += len(parcel.frame)
            self.rows += parcel.rows
            self.tally.rows_in += parcel.rows
            self.tally.held += parcel.rows
        self._wake.set()

    def end(self) -> None:
        """No more entries will come: deliver the rest at once, and then stop."""
        self.moved = time.monotonic()
        self._ending.set()
        self._wake.set()

    def wait(self, seconds: float) -> bool:
        """After `end`: whether everything was delivered within this time."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def abandon(self) -> None:
        """Stop trying. What waits stays in the outbox."""
        self._abandon.set()
        self.end()
        self._thread.join(1)

    def _keep_delivering(self) -> None:
        while not self._abandon.is_set():
            try:
                self._deliver()
            except Exception as error:
                if self._abandon.is_set() or (self._ending.is_set() and self.rows <= 0):
                    return
                pause = self.outage.failed(error)
                if self._ending.is_set():
                    self._abandon.wait(min(pause, 1))
                else:
                    self._ending.wait(pause)
            else:
                return

    def _deliver(self) -> None:
        stored = self._store.get(f"mark/{self._key}")
        mark = stored["mark"] if stored.get("address") == self.sink.address() else None
        writer = self.sink.open(self._target, mark)
        try:
            self._settle(writer, [], [])
            sent, since = 0, 0.0
            written: list[Parcel] = []
            rejects: list[Reject] = []
            while not self._abandon.is_set():
                self._wake.clear()
                ending, idle = self._ending.is_set(), True
                for parcel in self._after(sent):
                    since = since if written else time.monotonic()
                    rejects += self._write(writer, parcel)
                    written.append(parcel)
                    sent, idle = parcel.number, False
                left = since + self.sink.flush_every - time.monotonic()
                heavy = sum(len(parcel.frame) for parcel in written) >= _UNFLUSHED
                if written and (left <= 0 or heavy or (ending and idle)):
                    self._settle(writer, written, rejects)
                    written, rejects = [], []
                if idle and ending:
                    return
                if idle:
                    self._wake.wait(left if written else None)
        finally:
            writer.close()

    def _after(self, number: int) -> Iterator[Parcel]:
        query = (
            "select number, size from outbox where outlet = ? and number > ? order by 1 limit 500"
        )
        room = _FETCH
        for following, size in self._store.sql(query, self._key, number):
            query = (
                "select number, run, part, rows, frame from outbox where outlet = ? and number = ?"
            )
            yield Parcel(*self._store.sql(query, self._key, following)[0])
            if (room := room - size) <= 0 or self._abandon.is_set():
                return

    def _write(self, writer: Writer, parcel: Parcel) -> list[Reject]:
        frame = unpack(parcel.frame)["rows"]
        refused = writer.write(Entry(parcel.number, frame, parcel.run, parcel.part))
        self.moved = self.moved if self.outage.cause else time.monotonic()
        return rejects_of(self.tally.stream, refused)

    def _settle(self, writer: Writer, written: list[Parcel], rejects: list[Reject]) -> None:
        mark = {"address": self.sink.address(), "mark": writer.flush()}
        with self._store.transaction():
            self._store.put({f"mark/{self._key}": mark})
            if written:
                query = "delete from outbox where outlet = ? and number <= ?"
                self._store.sql(query, self._key, written[-1].number)
                self._store.add_rejects(rejects, written[-1].run, "")
        rows = sum(parcel.rows for parcel in written)
        with self._counts:
            self.size -= sum(len(parcel.frame) for parcel in written)
            self.rows -= rows
            self.tally.held -= rows
            self.tally.rejected += len(rejects)
            self.tally.used = self.tally.rows_out = self.tally.used + rows - len(rejects)
        if written or self.rows <= 0:
            self.moved = time.monotonic()
            self.outage.ended()
