"""What finite and live runs share: a name, a record in the store, and a summary."""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from taktline.engine.delivery.dispatch import Route, token_of, warn_of_stranded_rows
from taktline.engine.flow import Flow
from taktline.engine.notices import warn
from taktline.engine.state.store import Store
from taktline.engine.summary import Summary, Tally
from taktline.model.errors import Unavailable
from taktline.model.secrets import scrub
from taktline.model.sink import Sink, Target
from taktline.spec.graph import Graph, digest


class Run:
    """One execution of a pipeline. Its `id` stands in the lake's column `_run`."""

    def __init__(
        self, graph: Graph, data: Path, store: Store, stop: threading.Event, summary: Summary
    ) -> None:
        self.graph, self.data, self.store, self.stop = graph, data, store, stop
        self.summary = summary
        self.id = summary.run = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"
        self.token = token_of(store)
        self.sinks = [(name, sink) for name, s in graph.streams.items() for sink in s.write]
        self.inputs: list[str] = []

    def route(self, stream: str, sink: Sink, flow: Flow, token: str) -> Route:
        """A sink with its target and a new tally."""
        shape, live = flow.shape(stream), self.graph.live
        target = Target(self.data, self.graph.name, shape, token, live, warn)
        return sink, target, Tally(stream, f"write {sink.name}")

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Keep the pipeline's text and arguments, without secrets, and later the outcome."""
        graph, store, began = self.graph, self.store, time.monotonic()
        text = scrub(graph.document.text)
        arguments = {
            k: scrub(str(v)) for k, v in graph.arguments.items() if not k.startswith("env:")
        }
        with store.transaction():
            store.sql("insert or ignore into texts values (?, ?)", digest(text), text)
            values = self.id, time.time_ns(), digest(text), graph.path, json.dumps(arguments)
            store.sql("insert into runs values (?, ?, null, ?, ?, ?, null, null)", *values)
        warn_of_stranded_rows(store, self.sinks)
        try:
            yield
        finally:
            self.summary.seconds = time.monotonic() - began
            stages = json.dumps([asdict(tally) for tally in self.summary.stages])
            with suppress(Unavailable):
                query = "update runs set ended = ?, inputs = ?, summary = ? where id = ?"
                store.sql(query, time.time_ns(), scrub(json.dumps(self.inputs)), stages, self.id)
                store.tidy()
