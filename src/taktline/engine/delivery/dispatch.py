"""Numbers a run's output, and hands it to the outlets in the transaction that commits its cause."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from taktline.engine.delivery.outbox import Outlet, Parcel
from taktline.engine.notices import counted, warn
from taktline.engine.rejects import Reject
from taktline.engine.state.naming import lasting_keys
from taktline.engine.state.store import Store
from taktline.engine.summary import Tally
from taktline.model.sink import Entry, Sink, Target

STOP_PATIENCE = 2.0
"""For how many seconds a stopping run waits for a sink that is down."""

_SLOW_SINK = 30.0

Route = tuple[Sink, Target, Tally]


def token_of(store: Store) -> str:
    """The random name of this state. Entry numbers never go back under it."""
    own = store.get("self")
    with store.transaction():
        if not own:
            store.put({"self": (own := {"token": secrets.token_hex(8)})})
        if store.salvaged:
            store.put({"number": {"last": time.time_ns() // 1000}})
    return str(own["token"])


class Dispatch:
    """The outlets of a run, and all that waits for the next commit."""

    def __init__(self, store: Store, run: str, routes: Sequence[Route], cap: int) -> None:
        self._store, self._run, self._cap = store, run, cap
        self._number: int = store.get("number").get("last", 0)
        wanted = [(tally.stream, sink.name, sink.address()) for sink, _, tally in routes]
        keys = lasting_keys(store, "outlets", wanted)
        self.outlets = [Outlet(store, key, *route) for key, route in zip(keys, routes, strict=True)]
        self._parcels: list[tuple[Outlet, Parcel]] = []
        self._rejects: list[tuple[Sequence[Reject], str]] = []
        self._said_full = False
        self.pending = 0
        """The bytes that wait for the next commit."""

    def add(self, stream: str, frame: pl.DataFrame, part: str) -> Entry:
        """Number some rows of a stream, and keep them for its outlets."""
        self._number += 1
        entry = Entry(self._number, frame, self._run, part)
        if outlets := [outlet for outlet in self.outlets if outlet.tally.stream == stream]:
            parcel = Parcel.of(entry)
            self._parcels += [(outlet, parcel) for outlet in outlets]
            self.pending += len(parcel.frame)
        return entry

    def reject(self, rejects: Sequence[Reject], part: str) -> None:
        """Keep rejects for the next commit."""
        if rejects:
            self._rejects.append((rejects, part))
            self.pending += sum(len(reject.raw) + 300 for reject in rejects)

    def reserve(self) -> None:
        """Make sure that no later run uses the numbers given so far."""
        self._store.put({"number": {"last": self._number}})

    @contextmanager
    def commit(self) -> Iterator[None]:
        """A transaction that also stores what waits. If it fails, that goes on waiting."""
        with self._store.transaction():
            self.reserve()
            for outlet, parcel in self._parcels:
                outlet.put(parcel)
            for rejects, part in self._rejects:
                self._store.add_rejects(rejects, self._run, part)
            yield
        for outlet, parcel in self._parcels:
            outlet.announce(parcel)
        self.drop()

    def drop(self) -> None:
        """Forget what waits for the next commit."""
        self._parcels, self._rejects, self.pending = [], [], 0

    def full(self) -> Outlet | None:
        """An outlet at the cap, if there is one. Says so when it is a sink's outage."""
        full = next((outlet for outlet in self.outlets if outlet.size >= self._cap), None)
        if full and full.outage.cause and not self._said_full:
            warn(
                f"{full.name}: its outbox is full, with {counted(full.rows, 'row')}. No input is "
                'taken until the sink works again, or "outbox" is raised. Nothing is dropped.'
            )
        self._said_full = bool(full and full.outage.cause)
        return full

    def finish(self, patience: Callable[[], float]) -> list[str]:
        """Deliver what waits, for as long as each sink moves within `patience` seconds.

        Returns a message for each sink whose rows stay in the outbox.
        """
        for outlet in self.outlets:
            outlet.end()
        for outlet in self.outlets:
            while not outlet.wait(0.05):
                allowed = patience() if outlet.outage.cause else max(patience(), _SLOW_SINK)
                if time.monotonic() - outlet.moved > (allowed if outlet.rows > 0 else 1):
                    break
        self.abandon()
        return [stuck(outlet) for outlet in self.outlets if outlet.rows > 0]

    def abandon(self) -> None:
        """Stop all outlets."""
        for outlet in self.outlets:
            outlet.abandon()


def stuck(outlet: Outlet) -> str:
    """What to tell the user of rows that could not be delivered."""
    return (
        f"{outlet.name}: {outlet.outage.cause or 'it does not answer'}. The outbox keeps "
        f"{counted(outlet.rows, 'row')} for the next run."
    )


def warn_of_stranded_rows(store: Store, routes: Sequence[tuple[str, Sink]]) -> None:
    """Say which rows wait for sinks that the pipeline no longer has."""
    known = store.get("outlets")
    present = lasting_keys(store, "outlets", [(s, sink.name, sink.address()) for s, sink in routes])
    for key, rows in store.sql("select outlet, sum(rows) from outbox group by 1"):
        stream, kind, address = known.get(key, ["?", "?", "?"])
        if key not in present:
            warn(
                f"{stream}: the outbox keeps {counted(rows, 'row')} for {kind} {address}, which "
                "the pipeline no longer has. Put that sink back to deliver them."
            )
