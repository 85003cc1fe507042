"""The first records of a source, decoded and timed by the code that a run uses."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from taktline.engine.flow import Flow
from taktline.engine.intake.inputs import Known, about
from taktline.engine.intake.listing import Listed, chunks_of
from taktline.engine.intake.reading import Reading
from taktline.engine.intake.scan import Chunk, Position
from taktline.engine.order.checked import Order
from taktline.engine.rejects import Reject
from taktline.model.batch import Field
from taktline.model.checking import checked
from taktline.model.format import COMPRESSIONS, Decoded
from taktline.model.options import Scope
from taktline.model.schema import concat
from taktline.model.source import PAYLOAD, InputFile
from taktline.spec.document import Document
from taktline.spec.graph import Graph
from taktline.spec.options import StreamOptions

_BYTES, _ROWS, _FILES = 3 * 2**20, 100_000, 20
"""Reading stops at the end of the chunk with which one of these is reached."""


@dataclass
class Sample:
    """Rows, and what reading them told. `total` is exact if `complete`, else an estimate."""

    rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    records: int = 0
    rejects: list[Reject] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fields: dict[str, Field] = field(default_factory=dict)
    quality: dict[str, Any] | None = None
    complete: bool = False
    total: int | None = None


def first_chunks(file: InputFile, reading: Reading) -> Generator[Chunk, None, None]:
    """A file's chunks as a run gets them, but without hashing a whole file before the first."""
    known, (format, decoder) = Known(file.name, file.name), reading.decoder(file)
    if not format.whole:
        yield from chunks_of([Listed(file, known)], reading)
        return
    with about(file), file.open() as handle:
        for decoded in decoder.decode_whole(handle, {}):
            yield Chunk(reading.name, known, format, decoded, Position(), {})


def take(given: list[InputFile] | pl.DataFrame, stream: dict[str, Any], timed: bool) -> Sample:
    """Sample files or messages under a stream's options. Unless `timed`, they are only decoded."""
    graph = Graph("inspected", {"data": checked(StreamOptions, stream, Scope())}, Document("data"))
    reading, flow, sample = Reading(graph, "data", {}), Flow(graph, lambda k, _: Order(k)), Sample()
    frames: list[pl.DataFrame] = []

    def note(decoded: Decoded) -> None:
        frames.extend(decoded.frames)
        sample.records += len(decoded.unread) + sum(map(len, decoded.frames))
        sample.notes += [note for note in decoded.notes if note not in sample.notes]
        sample.fields |= decoded.fields
        if not timed:
            place = "record {}".format
            sample.rejects += [Reject("", place(n), why, raw) for n, raw, why in decoded.unread]

    if isinstance(given, list):
        for chunk in _chunks(given, reading, sample):
            note(chunk.decoded)
            sample.rejects += reading.take_chunk(chunk, flow) if timed else []
    elif timed:
        sample.rejects = reading.take_messages(given, flow)
    else:
        note(reading.decoder(None)[1].decode_messages(given[PAYLOAD]))
    sample.rows = concat([frame for _, frame in flow.collect().frames] if timed else frames)
    sample.quality = reading.quality.guessed()
    return sample


def _chunks(files: list[InputFile], reading: Reading, sample: Sample) -> Iterator[Chunk]:
    done = 0
    for file in files[:_FILES]:
        with closing(first_chunks(file, reading)) as chunks:
            for chunk in chunks:
                yield chunk
                read = done + chunk.position.offset
                enough = sample.records >= _ROWS or (read >= _BYTES and sample.records)
                if enough and not chunk.position.ended:
                    return _estimate(sample, files, 0 if chunk.format.whole else read)
        done += file.size
        if (done >= _BYTES or sample.records >= _ROWS) and file is not files[-1]:
            return _estimate(sample, files, done)
    _estimate(sample, files, done)
    if len(files) <= _FILES:
        sample.complete, sample.total = True, sample.records
    return None


def _estimate(sample: Sample, files: list[InputFile], read: int) -> None:
    if read and not any(file.name.lower().endswith(tuple(COMPRESSIONS)) for file in files):
        sample.total = round(sample.records * sum(file.size for file in files) / read)
