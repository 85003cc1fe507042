"""What runs leave behind besides results: rejects, gaps, changes of columns, and their log."""

import os
from collections.abc import Iterator

import polars as pl

from taktline.engine.state import records
from taktline.engine.state.records import changes, gaps, pipeline_text, runs
from taktline.model.schema import as_text, concat
from taktline.services.folder import existing_data_folder

__all__ = ["changes", "gaps", "pipeline_text", "printable_rejects", "rejects", "runs"]


def rejects(
    data: str | os.PathLike[str] | None = None, pipeline: str | None = None
) -> pl.DataFrame:
    """Every record that was set aside: stream, position, reason, and its bytes in `raw`."""
    return concat(records.rejects(existing_data_folder(data), pipeline))


def printable_rejects(
    data: os.PathLike[str] | None, pipeline: str | None
) -> Iterator[pl.DataFrame]:
    """The same in pages, with `raw` as text. A byte that is not UTF-8 reads as `\\xNN` there, and
    its record is whole in `raw_base64`."""
    for frame in records.rejects(existing_data_folder(data), pipeline):
        texts = [raw.decode(errors="backslashreplace") for raw in frame["raw"]]
        raw = pl.Series("raw", texts, pl.String)
        whole = as_text(frame["raw"]).set(raw.cast(pl.Binary) == frame["raw"], None)
        yield frame.with_columns(raw, raw_base64=whole)
