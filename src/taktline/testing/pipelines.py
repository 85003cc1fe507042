"""Drives one stream from bytes to the rows that its sinks would get, without files or brokers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import polars as pl

from taktline.engine.flow import Flow
from taktline.engine.intake.inputs import Known
from taktline.engine.intake.reading import ARRIVAL, Reading
from taktline.engine.intake.scan import Chunk, Position
from taktline.engine.order.checked import Order
from taktline.engine.order.live import LiveOrder
from taktline.engine.rejects import Reject
from taktline.engine.wiring import MakeOrder
from taktline.model.batch import State
from taktline.model.checking import checked
from taktline.model.format import Supply
from taktline.model.options import Scope
from taktline.model.schema import concat
from taktline.model.source import ORIGIN, PAYLOAD
from taktline.model.state import pack, unpack
from taktline.model.time import SECOND
from taktline.spec.document import Document
from taktline.spec.graph import Graph
from taktline.spec.options import StreamOptions

_STREAM = "test"


@dataclass
class Result:
    """What came out of a stream."""

    frames: list[pl.DataFrame] = field(default_factory=list)
    findings: list[Reject] = field(default_factory=list)
    """Rejects, changes of columns and marked gaps."""

    @property
    def rejects(self) -> list[Reject]:
        """The rows that were set aside, and the values that became null."""
        return [found for found in self.findings if found.kind in ("row", "value")]

    @property
    def rows(self) -> pl.DataFrame:
        """All rows, in the order in which they came."""
        return concat(self.frames)


def run_bytes(stream: Mapping[str, Any], data: bytes, cuts: Sequence[int] = ()) -> Result:
    """Read a sorted file, with a stop and a restart from stored state at each byte offset.

    `stream` has a stream's options as in a pipeline file, with `format` and without `read`.
    """
    bench, position = _Bench(stream, lambda key, _: Order(key)), Position()
    for end in [*sorted(cuts), None]:
        bench.restart()
        format, decoder = bench.reading.decoder(None)
        cursor, supply = position.cursor, Supply.END if end is None else Supply.MORE
        decoded = decoder.decode(data[position.offset : end], cursor, supply)
        position = Position(position.offset + decoded.consumed, cursor)
        chunk = Chunk(_STREAM, Known("", "input"), format, decoded, position, decoder.snapshot())
        bench.result.findings += bench.reading.take_chunk(chunk, bench.flow)
    bench.flow.finish()
    return bench.restart()


def run_messages(
    stream: Mapping[str, Any], payloads: Sequence[bytes], cuts: Sequence[int] = ()
) -> Result:
    """Receive messages one second apart, with a stop and a restart before each index in `cuts`.

    As in a live run, what is still held at the end does not come out.
    """
    bench = _Bench(stream, LiveOrder.of)
    for piece in _pieces(payloads, cuts):
        bench.restart()
        bench.result.findings += bench.reading.take_messages(piece, bench.flow)
    return bench.restart()


def _pieces(payloads: Sequence[bytes], cuts: Sequence[int]) -> Iterator[pl.DataFrame]:
    index = pl.int_range(pl.len())
    messages = pl.DataFrame({PAYLOAD: list(payloads)}, {PAYLOAD: pl.Binary}).with_columns(
        pl.format("message {}", index).alias(ORIGIN), (index * SECOND).alias(ARRIVAL)
    )
    for start, end in pairwise([0, *sorted(cuts), len(payloads)]):
        if (piece := messages[start:end]).height:
            yield piece


class _Bench:
    """A reading and a flow that are rebuilt from packed state at each restart."""

    def __init__(self, stream: Mapping[str, Any], make_order: MakeOrder) -> None:
        options = checked(StreamOptions, stream, Scope())
        self._graph = Graph(_STREAM, {_STREAM: options}, Document(_STREAM))
        self._make_order = make_order
        self._read: dict[str, bytes] = {}
        self._stages: dict[str, bytes] = {}
        self.result = Result()
        self._start()

    def restart(self) -> Result:
        made = self.flow.collect()
        self.result.frames += [frame for _, frame in made.frames]
        self.result.findings += made.rejects
        self._read |= {key: pack(state) for key, state in self.reading.changes().items()}
        self._stages |= {key: pack(state) for key, state in self.flow.changes().items()}
        self._start()
        return self.result

    def _start(self) -> None:
        self.flow = Flow(self._graph, self._make_order)
        self.flow.restore(_unpacked(self._stages))
        self.reading = Reading(self._graph, _STREAM, _unpacked(self._read))


def _unpacked(states: Mapping[str, bytes]) -> dict[str, State]:
    return {key: unpack(blob) for key, blob in states.items()}
