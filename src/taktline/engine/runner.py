"""The engine's front door."""

import threading
from pathlib import Path

from taktline.engine.run import Run
from taktline.engine.state.home import occupied
from taktline.engine.summary import Summary
from taktline.spec.graph import Graph


def run_graph(graph: Graph, data: Path, stop: threading.Event, summary: Summary) -> None:
    """Run to the end of the input or until `stop` is set, keeping `summary` up to date."""
    with occupied(data, graph) as store:
        run = Run(graph, data, store, stop, summary)
        with run.recorded():
            if graph.live:
                from taktline.engine.live import LiveRun

                LiveRun(run).execute()
            else:
                from taktline.engine.finite.planning import FiniteRun

                FiniteRun(run).execute()
