"""Passes batches through a pipeline's stages. It does no I/O, so every way to run shares it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from taktline.engine.order.checked import Ordered
from taktline.engine.order.live import LiveOrder
from taktline.engine.order.sorted import SortedOrder
from taktline.engine.rejects import Origin, Reject, untraced
from taktline.engine.stages import FieldsStage, OrderStage, Stage, abandoned, placed
from taktline.engine.summary import Tally
from taktline.engine.wiring import MakeOrder, Wiring
from taktline.model.batch import TIME, Batch, Shape, State
from taktline.model.errors import PipelineError
from taktline.model.instants import NEVER
from taktline.spec.graph import Graph


@dataclass
class Yield:
    """What a flow has made: frames with their stream's name, in order, and rejects."""

    frames: list[tuple[str, pl.DataFrame]] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)


class Flow:
    """The stages of one run, with their state."""

    def __init__(self, graph: Graph, make_order: MakeOrder) -> None:
        wiring = Wiring(graph, make_order)
        self.stages = wiring.stages
        self._inputs, self._outputs = wiring.inputs, wiring.outputs
        self._orders = [stage for stage in self.stages if isinstance(stage, OrderStage)]
        self._made = Yield()
        self._emptied: dict[object, pl.DataFrame] = {}

    @property
    def spans(self) -> bool:
        """Whether a result can depend on more than one row."""
        return bool(self._orders)

    @property
    def tallies(self) -> list[Tally]:
        """The counts of the stages that rows pass through."""
        return [stage.tally for stage in self.stages if not isinstance(stage, FieldsStage)]

    def warn_of_absent_fields(self) -> None:
        """Say once of each field that a user named and that has not appeared."""
        for stage in self.stages:
            stage.warn_of_absent_fields()

    def shape(self, stream: str) -> Shape:
        """What a stream's sinks get."""
        return self._outputs[stream].shape

    def no_rows(self, stream: str) -> pl.DataFrame:
        """An empty result of a stream, with its columns as far as they are known."""
        return untraced(self._emptied.get(self._outputs[stream].channel, _NOTHING.frame))

    def push(self, stream: str, frame: pl.DataFrame, origin: Origin | None = None) -> None:
        """Process rows that a stream has read."""
        self._pass({self._inputs[stream].channel: Batch(frame)}, origin)

    def finish(self) -> None:
        """End all input, so that stages give what they hold."""
        self._pass({tap.channel: Batch(last=True) for tap in self._inputs.values()}, None)

    def tick(self, listening_since: Mapping[str, int | None]) -> None:
        """Let quiet keys follow the clock, given since when each stream's source is heard."""
        for stage in self._orders:
            if isinstance(stage.order, LiveOrder):
                self._release(stage, stage.order.tick(listening_since[stage.output.root]))

    def drain(self) -> Iterator[None]:
        """Pass on what was sorted on disk, keeping streams abreast. Pauses after each batch."""
        drains = {s: s.order.drain() for s in self._orders if isinstance(s.order, SortedOrder)}
        reached = dict.fromkeys(drains, NEVER)
        while reached:
            stage = min(reached, key=reached.__getitem__)
            with placed(stage.place.removesuffix(": key")):
                ordered = next(drains[stage], None)
            if ordered is None:
                del reached[stage]
                continue
            reached[stage] = latest(ordered.batch.frame, reached[stage])
            self._release(stage, ordered)
            yield

    def collect(self) -> Yield:
        """What was made since the last call."""
        made, self._made = self._made, Yield()
        return made

    def changes(self) -> dict[str, State]:
        """A snapshot of each stage that has run since the last call."""
        changed = [stage for stage in self.stages if stage.changed]
        for stage in changed:
            stage.changed = False
        return {stage.identity: stage.snapshot() for stage in changed}

    def restore(self, states: Mapping[str, State]) -> list[str]:
        """Give stages their state; return the keys that none has. Orphaned rows are rejected."""
        spare = dict(states)
        bare = [stage for stage in self.stages if stage.identity not in spare]
        for stage in self.stages:
            if stage not in bare and stage.restore(spare[stage.identity]):
                del spare[stage.identity]
        unused = list(spare)
        for stage in bare:
            if alike := next((key for key in spare if stage.resembles(spare[key])), None):
                stage.changed = stage.restore(spare.pop(alike))
        for state in spare.values():
            self._made.rejects += abandoned(state)
        return unused

    def refuse_absent_fields(self) -> None:
        """At the end of the input: raise if a step needs a field that never appeared."""
        for stage in self.stages:
            for message in () if stage.tolerates_absence else stage.absent_fields().values():
                raise PipelineError(message)

    def close(self) -> None:
        """Free the disk that sorting took."""
        for stage in self._orders:
            if isinstance(stage.order, SortedOrder):
                stage.order.close()

    def _release(self, stage: OrderStage, ordered: Ordered) -> None:
        batch = stage.count(ordered, None, self._made.rejects)
        if _is_news(batch):
            stage.changed = True
            self._pass({stage.output.channel: batch}, None)

    def _pass(self, batches: dict[object, Batch], origin: Origin | None) -> None:
        for stage in self.stages:
            if any(tap.channel in batches for tap in stage.taps):
                self._run(stage, batches, origin)
        for stream, tap in self._outputs.items():
            if tap.channel in batches and batches[tap.channel].frame.height:
                self._made.frames.append((stream, untraced(batches[tap.channel].frame)))

    def _run(self, stage: Stage, batches: dict[object, Batch], origin: Origin | None) -> None:
        given = [batches.get(tap.channel, _NOTHING) for tap in stage.taps]
        stage.changed = True
        if _is_news(batch := stage.run(given, origin, self._made.rejects)):
            batches[stage.output.channel] = batch
        elif batch.frame.width > 1:
            self._emptied[stage.output.channel] = batch.frame


_NOTHING = Batch()


def latest(frame: pl.DataFrame, otherwise: int) -> int:
    """The time of a frame's last row."""
    return int(frame[TIME].to_physical()[-1]) if frame.height else otherwise


def _is_news(batch: Batch) -> bool:
    return bool(batch.frame.height) or batch.progress is not None or batch.last
