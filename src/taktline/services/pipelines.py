"""Loading, checking and running a pipeline."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from taktline.engine.flow import Flow
from taktline.engine.order.checked import Order
from taktline.engine.runner import run_graph
from taktline.engine.summary import Summary
from taktline.inspection.declared import Declarations
from taktline.model.errors import PipelineError
from taktline.model.format import Format
from taktline.services.folder import data_folder
from taktline.spec.graph import Graph
from taktline.spec.loading import load_graph


class Pipeline:
    """A pipeline without mistakes in its file. `summary` follows its latest run."""

    def __init__(self, graph: Graph) -> None:
        _refuse_unwritable(graph)
        self._declarations = Declarations(graph)
        self.graph = self._declarations.graph()
        # Binding the steps finds what options alone hide.
        Flow(self.graph, lambda key, _: Order(key))
        self.summary = Summary(graph.name)
        self._stop = threading.Event()

    @property
    def name(self) -> str:
        """Its lake tables are `name.stream`."""
        return self.graph.name

    def check(self) -> None:
        """Try the steps on the start of each input file, writing nothing and connecting nowhere."""
        from taktline.engine.trial import try_out

        try_out(self._declarations.graph())

    def run(self, data: str | os.PathLike[str] | None = None) -> Summary:
        """Run to the end of the input, or until `stop`, SIGINT or SIGTERM.

        `data` is the folder for the lake and all state: by default `$TAKTLINE_DATA`, or else
        `taktline-data`. Notes and warnings go to the logger `taktline`.
        """
        self.summary = Summary(self.name)
        try:
            with self._stopped_by_signals():
                run_graph(self._declarations.graph(), data_folder(data), self._stop, self.summary)
        finally:
            self._stop = threading.Event()
        return self.summary

    def stop(self) -> None:
        """From another thread: have `run` deliver what is pending and return."""
        self._stop.set()

    @contextmanager
    def _stopped_by_signals(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def stop(*_: object) -> None:
            # Setting an event here could wait for a lock that this very thread holds.
            threading.Thread(target=self._stop.set).start()

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, action in before.items():
                signal.signal(number, action)


def _refuse_unwritable(graph: Graph) -> None:
    for name, stream in graph.streams.items():
        for index, sink in enumerate(stream.write):
            # A format is one of a sink's options, or what the sink made of a file's ending.
            for held in (*vars(sink.options).values(), *vars(sink).values()):
                if isinstance(held, Format) and not held.writes:
                    raise PipelineError(
                        f"{graph.place(name, 'write', index)}: {sink.name}: {held.name} can be "
                        "read, but not written. Choose a format such as csv, jsonl or parquet."
                    )


def load(
    path: str | os.PathLike[str], /, variant: str | None = None, **parameters: object
) -> Pipeline:
    """The pipeline in a file, with a variant and values for its parameters.

    Raises PipelineError, with file, line and remedy, for a mistake.
    """
    return Pipeline(load_graph(Path(path), parameters, variant))
