"""Applying steps to a frame in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from taktline.engine.flow import Flow
from taktline.engine.notices import counted
from taktline.engine.order.checked import Order, Unsorted
from taktline.engine.rejects import Reject
from taktline.engine.stages import placed
from taktline.model.batch import REASON, RECORD, TIME
from taktline.model.checking import checked
from taktline.model.errors import InputError, PipelineError
from taktline.model.options import OptionError, Scope
from taktline.model.schema import concat
from taktline.model.stamps import StampReader, TimeOptions
from taktline.model.time import INSTANT
from taktline.spec.document import Document
from taktline.spec.graph import Graph
from taktline.spec.options import StreamOptions

_STREAM = "frame"


def apply(
    frame: pl.DataFrame,
    steps: Sequence[object],
    *,
    time: str | Sequence[str] | Mapping[str, Any] | None = None,
    key: str | Sequence[str] | None = None,
    fields: Mapping[str, Mapping[str, Any]] | None = None,
) -> pl.DataFrame:
    """What a pipeline with these steps makes of a finished file with these rows.

    Steps and options are written as in a pipeline file. There is no place to keep rejects, so a
    row that would be one raises InputError.
    """
    given = {"steps": list(steps), "time": time, "key": key, "fields": fields or {}}
    try:
        stream = checked(StreamOptions, given, Scope())
    except OptionError as error:
        raise PipelineError(f"apply: {error}") from None
    for step in stream.steps:
        for other in set(step.other_streams()) - {_STREAM}:
            raise PipelineError(
                f'apply: {step.name}: there is no stream "{other}", only one frame.'
            )
    graph = Graph("apply", {_STREAM: stream}, Document("apply"))
    frame = _timed(pl.DataFrame(frame), stream)
    try:
        return _through(graph, frame)
    except Unsorted:
        return _through(graph, frame.sort(TIME, maintain_order=True))


def _timed(frame: pl.DataFrame, stream: StreamOptions) -> pl.DataFrame:
    if stream.time is None and frame.schema.get(TIME) == INSTANT and not frame[TIME].has_nulls():
        return frame
    options = stream.time or (TimeOptions(field=(TIME,)) if TIME in frame else TimeOptions())
    numbered = frame.with_columns(pl.int_range(frame.height).alias(RECORD))
    with placed("apply: time"):
        stamped = StampReader(options, stream.key or ()).read(numbered, {})
    if stamped.rejected is not None:
        rows = stamped.rejected.select(RECORD, REASON).iter_rows()
        _refuse([Reject(_STREAM, f"row {row}", reason, b"") for row, reason in rows])
    return stamped.frame


def _through(graph: Graph, frame: pl.DataFrame) -> pl.DataFrame:
    flow = Flow(graph, lambda key, _: Order(key))
    flow.push(_STREAM, frame)
    flow.finish()
    flow.refuse_absent_fields()
    flow.warn_of_absent_fields()
    made = flow.collect()
    _refuse(made.rejects)
    return concat([rows for _, rows in made.frames] or [flow.no_rows(_STREAM)])


def _refuse(rejects: list[Reject]) -> None:
    if rejects:
        raise InputError(
            f"apply: {counted(len(rejects), 'row')} would be rejected. "
            f"The first is {rejects[0].position}: {rejects[0].reason}."
        )
