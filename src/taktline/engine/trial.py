"""Tries a pipeline on the start of its files, and keeps nothing."""

from contextlib import closing

from taktline.engine.flow import Flow
from taktline.engine.intake.inputs import Known
from taktline.engine.intake.listing import Listed, chunks_of
from taktline.engine.intake.reading import Reading
from taktline.engine.notices import counted, warn
from taktline.engine.order.live import LiveOrder
from taktline.model.errors import InputError
from taktline.model.source import FileStore
from taktline.spec.graph import Graph


def try_out(graph: Graph) -> None:
    """Raise the mistakes that only data shows, such as a misspelt field. Connects to nothing."""
    # An order without patience accepts any file; what it calls late, a run would sort.
    flow = Flow(graph, lambda key, _: LiveOrder(key, 0, None))
    for name, stream in graph.roots.items():
        if not isinstance(stream.read, FileStore):
            continue
        reading = Reading(graph, name, {})
        try:
            files = [Listed(file, Known("", file.name)) for file in stream.read.files()[:1]]
        except InputError as error:
            warn(f"{graph.place(name, 'read')}: {error} Its fields were not checked.")
            continue
        with closing(chunks_of(files, reading)) as chunks:
            for chunk in chunks:
                if rejects := [r for r in reading.take_chunk(chunk, flow) if r.kind == "row"]:
                    warn(
                        f"{name}: {counted(len(rejects), 'record')} of the first "
                        f"{reading.tally.rows_in:,} would be rejected. {rejects[0].position}: "
                        f"{rejects[0].reason}."
                    )
                if reading.tally.rows_in:
                    break
    flow.finish()
    flow.refuse_absent_fields()
    flow.warn_of_absent_fields()
