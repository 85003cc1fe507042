"""Joins a graph's steps into stages, with time order wherever a step first needs it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from taktline.engine.order.checked import Order
from taktline.engine.stages import FieldsStage, OrderStage, Stage, StepStage, Tap
from taktline.engine.summary import Tally
from taktline.model.batch import Field, Shape
from taktline.model.errors import PipelineError
from taktline.model.step import Step
from taktline.spec.graph import Graph, digest
from taktline.spec.options import StreamOptions

MakeOrder: TypeAlias = Callable[[tuple[str, ...], StreamOptions], Order]
"""Makes the order for a key, given the reading stream with the nearest `lateness` and `idle`."""


class Wiring:
    """`stages` in running order, a tap in `inputs` per source, and one in `outputs` per stream."""

    def __init__(self, graph: Graph, make_order: MakeOrder) -> None:
        self._graph, self._make_order = graph, make_order
        self.stages: list[Stage] = []
        self.inputs: dict[str, Tap] = {}
        self.outputs: dict[str, Tap] = {}
        self._timing: dict[str, StreamOptions] = {}
        self._orders: dict[object, Tap] = {}
        self._identities: Counter[str] = Counter()
        for name, stream in graph.streams.items():
            self.outputs[name] = self._wire(name, stream)

    def _wire(self, name: str, stream: StreamOptions) -> Tap:
        if stream.parent:
            tap = self.outputs[stream.parent]
            own = {o: v for o in ("lateness", "idle") if (v := getattr(stream, o)) is not None}
            self._timing[name] = self._timing[stream.parent].model_copy(update=own)
        else:
            tap = self.inputs[name] = Tap(Shape(name), name, name)
            self._timing[name] = stream
        tap = replace(tap, shape=_declared(tap.shape, name, stream))
        before = tap
        for index, step in enumerate(stream.steps):
            place = f"{self._graph.place(name, 'steps', index)}: {step.name}"
            tap = self._step(step.fresh(), name, place, tap)
        for option, names in (("fields", stream.fields), ("key", stream.key)):
            if names:
                place = f"{self._graph.place(name, option)}: {option}"
                self._add(FieldsStage(names, Tally(name, option), place, [before, tap]), option)
        return tap

    def _step(self, step: Step, stream: str, place: str, tap: Tap) -> Tap:
        others = {
            other: self._in_order(self.outputs[other], other, place)
            for other in step.other_streams()
            if other != stream and not _alike(self.outputs[other], tap)
        }
        if step.needs_order:
            tap = self._in_order(tap, stream, place)
        stage = StepStage(step, Tally(stream, step.name), place, tap, others)
        stage.forgives = self._graph.live
        delays = {name: f.dead_time for name, f in tap.shape.fields.items() if f.dead_time}
        return self._add(stage, [stream, step.describe(), delays])

    def _in_order(self, tap: Tap, stream: str, place: str) -> Tap:
        if tap.shape.ordered:
            return tap
        timing, key = self._timing[stream], tap.shape.key
        if tap.sorted:
            raise PipelineError(
                f"{place}: the key or the time changes after a step that needs time order, and "
                "this step needs it again. Set the key, or explode with a new time, before the "
                'first such step, or branch off with "from".'
            )
        shared = (tap.channel, key, timing.lateness, timing.idle)
        if shared not in self._orders:
            where = f"{self._graph.place(self._key_owner(stream), 'key')}: key"
            order = self._make_order(key, timing)
            stage = OrderStage(order, Tally(stream, "time order"), where, tap)
            # Named after the rows that it orders, as the streams that share it come and go.
            owner = tap.channel.tally.stream if isinstance(tap.channel, Stage) else tap.root
            self._orders[shared] = self._add(stage, [owner])
        return replace(self._orders[shared], shape=replace(tap.shape, ordered=True))

    def _key_owner(self, name: str) -> str:
        stream = self._graph.streams[name]
        return self._key_owner(stream.parent) if stream.parent and stream.key is None else name

    def _add(self, stage: Stage, essence: object) -> Tap:
        identity = digest([essence, stage.taps[0].shape.key])
        self._identities[identity] += 1
        stage.identity = f"{identity}-{self._identities[identity]}"
        self.stages.append(stage)
        return stage.output


def _alike(one: Tap, other: Tap) -> bool:
    return one.channel == other.channel and one.shape.key == other.shape.key


def _declared(shape: Shape, name: str, stream: StreamOptions) -> Shape:
    """The shape with what a stream says about its key and its fields."""
    fields = dict(shape.fields)
    for field, options in stream.fields.items():
        given = {option: getattr(options, option) for option in options.model_fields_set}
        fields[field] = replace(fields.get(field, Field()), **given)
    key = shape.key if stream.key is None else stream.key
    ordered = shape.ordered and key == shape.key
    return replace(shape, stream=name, key=key, fields=fields, ordered=ordered)
