"""Rows that are set aside, and the way back from a row to the bytes it was read from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from taktline.model.batch import REASON, RECORD, TIME
from taktline.model.schema import as_text
from taktline.model.time import ISO_8601

RAW = "__raw"
POSITION = "__position"
TRACES = (RECORD, RAW, POSITION)


class Reject(NamedTuple):
    """A record that was set aside, or another finding about one that is kept in the same way.

    Of a `row`, nothing went on. A `value` became null, and its row went on. A `change` of the
    stream's columns took effect at the record. A `gap` in the data began at its `time`.
    """

    stream: str
    position: str
    reason: str
    raw: bytes
    kind: Literal["row", "value", "change", "gap"] = "row"
    time: int | None = None


@dataclass(frozen=True)
class Origin:
    """The records of the bytes at hand, by their `RECORD` number."""

    raw: Callable[[int], bytes]
    position: Callable[[int], str]


def pinned(frame: pl.DataFrame, origin: Origin | None) -> pl.DataFrame:
    """The rows with `RAW` and `POSITION`, which stay true when the bytes are gone.

    A row that cannot be traced, such as a window, stands for itself: as JSON, and by its time.
    """
    raws = frame[RAW].to_list() if RAW in frame else [None] * frame.height
    positions = frame[POSITION].to_list() if POSITION in frame else [None] * frame.height
    if origin and RECORD in frame:
        for row, record in enumerate(frame[RECORD]):
            if raws[row] is None and record is not None:
                raws[row], positions[row] = origin.raw(record), origin.position(record)
    raw, position = pl.Series(RAW, raws, pl.Binary), pl.Series(POSITION, positions, pl.String)
    if raw.has_nulls():
        shown = [c for c in frame if c.name not in (*TRACES, REASON)]
        spelled = as_text(pl.DataFrame(shown).to_struct()).cast(pl.Binary)
        raw = raw.zip_with(raw.is_not_null(), spelled)
        position = position.fill_null("the row at " + frame[TIME].dt.strftime(ISO_8601))
    return frame.with_columns(raw, position)


def rejects_of(
    stream: str, frame: pl.DataFrame | None, origin: Origin | None = None
) -> list[Reject]:
    """The rejects for rows that have a `REASON`."""
    if frame is None or frame.is_empty():
        return []
    rows = pinned(frame, origin).select(POSITION, REASON, RAW).iter_rows()
    return [Reject(stream, *row) for row in rows]


def untraced(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows without the columns that lead back to their bytes."""
    rest = frame.clone()  # dropping in place spares a query plan for every batch
    for name in set(TRACES).intersection(frame.columns):
        rest.drop_in_place(name)
    return rest
