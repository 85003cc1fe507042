"""Runs a pipeline whose input has no end.

One thread per source receives, this one computes, and one per sink delivers. They meet in the
store: each turn commits the positions reached, the stages' state and the output, all at once.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import groupby

import polars as pl

from taktline.engine.delivery.dispatch import STOP_PATIENCE, Dispatch
from taktline.engine.flow import Flow
from taktline.engine.intake.follow import Follower
from taktline.engine.intake.inputs import Inputs
from taktline.engine.intake.journal import Journal
from taktline.engine.intake.prefetch import Prefetch
from taktline.engine.intake.reading import Reading
from taktline.engine.intake.scan import Chunk
from taktline.engine.notices import Outage, warn
from taktline.engine.order.live import LiveOrder
from taktline.engine.run import Run
from taktline.engine.state.handover import inherit_positions
from taktline.engine.state.naming import lasting_keys
from taktline.model.batch import State
from taktline.model.errors import InputError, Unavailable
from taktline.model.schema import concat
from taktline.model.sink import Keeps
from taktline.model.source import FileStore, PushSource

PROMPT, RELAXED = 0.005, 0.05
"""For how many seconds messages gather: with a sink that sends rows on, and without."""

BATCH_EVERY = 0.25
TICK = 0.5
TIDY = 600.0


class LiveRun:
    """A live pipeline from its start to its stop."""

    def __init__(self, run: Run) -> None:
        self._run, self._store = run, run.store
        self._wake = threading.Event()
        self._flow = Flow(run.graph, LiveOrder.of)
        self._unused = self._flow.restore(run.store.under("stage/"))
        sources = {name: stream.read for name, stream in run.graph.roots.items() if stream.read}
        wanted = [(name, source.name, source.address()) for name, source in sources.items()]
        self._keys = dict(zip(sources, lasting_keys(run.store, "feeds", wanted), strict=True))
        followed = (name for name, source in sources.items() if isinstance(source, FileStore))
        inherit_positions(run.store, {name: self._keys[name] for name in followed})
        self._readings = {
            name: Reading(run.graph, name, run.store.under(f"read/{key}/"))
            for name, key in self._keys.items()
        }
        self._prompt = any(sink.keeps is Keeps.NOTHING for _, sink in run.sinks)
        self._journals: dict[str, Journal] = {}
        self._followers: dict[str, tuple[Follower, Prefetch[Chunk], Inputs]] = {}
        self._unblocked = 0
        self._moved = False
        self._disk = Outage(run.graph.name, "No input is taken until it can; nothing is lost.")

    def execute(self) -> None:
        """Run until the stop is set, then deliver what is pending. Open windows stay as state."""
        run = self._run
        routes = [run.route(stream, sink, self._flow, run.token) for stream, sink in run.sinks]
        run.summary.reads = [reading.tally for reading in self._readings.values()]
        run.summary.steps = self._flow.tallies
        run.summary.writes = [tally for _, _, tally in routes]
        self._dispatch = Dispatch(self._store, run.id, routes, run.graph.outbox)
        try:
            with ExitStack() as sources:
                self._start_sources(sources)
                self._store.tidy()
                self._keep_turning()
            while not self._dispatch.full() and self._take_messages():
                self._commit()
            self._commit()
        finally:
            for message in self._dispatch.finish(lambda: STOP_PATIENCE):
                warn(message)
        reads = run.summary.reads
        if any(t.rejected for t in reads) and not any(r.has_rows for r in self._readings.values()):
            raise InputError(f'{run.graph.name}: nothing but rejects. "taktline rejects" says why.')

    def _start_sources(self, stack: ExitStack) -> None:
        run, linger = self._run, PROMPT if self._prompt else RELAXED
        for name, stream in run.graph.roots.items():
            if isinstance(stream.read, PushSource):
                journal = Journal(
                    self._store, name, self._keys[name], run.token, linger, self._wake.set
                )
                self._journals[name] = journal
                journal.listen(stream.read)
                stack.callback(journal.close)
            elif isinstance(stream.read, FileStore):
                ahead, stored = (
                    Inputs(self._store, f"input/{self._keys[name]}/") for _ in range(2)
                )
                follower = Follower(stream.read, self._readings[name], ahead)
                chunks = Prefetch(follower.chunks(), self._wake.set)
                self._followers[name] = follower, chunks, stored
                stack.callback(chunks.close)
                stack.callback(follower.stopping.set)
            run.inputs += [stream.read.address()] if stream.read else []

    def _keep_turning(self) -> None:
        stop, ticked, tidied = self._run.stop, 0.0, time.monotonic()
        while not stop.is_set():
            began = time.monotonic()
            self._wake.clear()
            if self._block(self._dispatch.full() is not None):
                stop.wait(0.05)
                continue
            busy = self._take_messages() | self._take_chunks()
            if (unticked := time.monotonic() - ticked) >= TICK:
                ticked += unticked
                self._tick(stalled=unticked > 3 * TICK)
            if began - tidied >= TIDY:
                tidied = began
                with suppress(Unavailable):
                    self._store.tidy()
            computed = time.monotonic()
            self._commit()
            if not busy:
                self._wake.wait(TICK)
            elif not self._followers and not any(j.pressing for j in self._journals.values()):
                # Large batches are cheap, and a large state is not worth writing at every message.
                now = time.monotonic()
                rest = (
                    2 * (now - computed) - PROMPT if self._prompt else BATCH_EVERY - (now - began)
                )
                stop.wait(min(max(rest, 0), TICK))

    def _block(self, blocked: bool) -> bool:
        for journal in self._journals.values():
            journal.blocked = blocked
        if blocked:
            self._unblocked = time.monotonic_ns()
        return blocked

    def _take_messages(self) -> bool:
        busy = False
        for name, journal in self._journals.items():
            if (messages := journal.take()) is not None:
                self._dispatch.reject(self._readings[name].take_messages(messages, self._flow), "")
                busy = self._moved = True
        return busy

    def _take_chunks(self) -> bool:
        busy = False
        for name, (_, chunks, inputs) in self._followers.items():
            if chunk := chunks.take(wait=False):
                self._dispatch.reject(self._readings[name].take_chunk(chunk, self._flow), "")
                inputs.note(chunk.known)
                busy = self._moved = True
        return busy

    def _tick(self, stalled: bool) -> None:
        """Silence counts only while the engine itself keeps up."""
        if stalled or any(journal.pressing for journal in self._journals.values()):
            self._unblocked = time.monotonic_ns()
        heard = {name: journal.listening_since for name, journal in self._journals.items()}
        heard |= {name: feed[0].listening_since for name, feed in self._followers.items()}
        self._flow.tick({k: at and max(at, self._unblocked) for k, at in heard.items()})

    def _commit(self) -> None:
        """Store this turn's work. While the disk is full, hold it and take no input."""
        made = self._flow.collect()
        for stream in dict.fromkeys(stream for stream, _ in made.frames):
            for frame in _joined([frame for name, frame in made.frames if name == stream]):
                self._dispatch.add(stream, frame, self._run.token)
        self._dispatch.reject(made.rejects, "")
        confirmed = any(journal.unsaved for journal in self._journals.values())
        if not (self._moved or self._dispatch.pending or self._unused or confirmed):
            return
        changes = {f"stage/{key}": state for key, state in self._flow.changes().items()}
        for name, reading in self._readings.items():
            changes |= {
                f"read/{self._keys[name]}/{key}": state for key, state in reading.changes().items()
            }
        while True:
            try:
                self._write(changes)
                break
            except Unavailable as error:
                self._block(True)
                if self._run.stop.wait(self._disk.failed(error)):
                    raise
        self._disk.ended()
        self._flow.warn_of_absent_fields()

    def _write(self, changes: dict[str, State]) -> None:
        with self._dispatch.commit():
            for identity in self._unused:
                self._store.sql("delete from state where key = ?", f"stage/{identity}")
            self._store.put(changes)
            for journal in self._journals.values():
                journal.save()
            for _, _, inputs in self._followers.values():
                inputs.save()
        for _, _, inputs in self._followers.values():
            inputs.saved()
        self._unused, self._moved = [], False


def _joined(frames: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Neighbouring frames with the same columns, as one."""
    for _, alike in groupby(frames, lambda frame: frame.schema):
        yield concat(alike)
