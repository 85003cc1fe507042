"""The two kinds of stage in a flow: one that puts rows in order, and one that runs a step."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import polars as pl

from taktline.engine.notices import counted, warn
from taktline.engine.order.checked import Order, Ordered
from taktline.engine.rejects import Origin, Reject, rejects_of
from taktline.engine.spelling import StepSpelling
from taktline.engine.summary import Tally
from taktline.model.batch import REASON, TIME, Batch, Shape, State, no_rows
from taktline.model.errors import PipelineError, nearest
from taktline.model.step import Outcome, Step, Wanted


@contextmanager
def placed(place: str) -> Iterator[None]:
    """Put a place in the pipeline file in front of the mistakes that a plugin finds."""
    try:
        yield
    except PipelineError as error:
        raise PipelineError(f"{place}: {error}") from error


@dataclass(frozen=True)
class Tap:
    """A point in a flow where rows can be taken: the rows as read, or a stage's output.

    Taps with the same `channel` carry the same rows, under the names and keys of different streams.
    `root` is the stream that read them, and `sorted` says that an order lies on the way.
    """

    shape: Shape
    root: str
    channel: object
    sorted: bool = False


class Stage(ABC):
    """Something between two taps. `identity` finds its state again in an edited pipeline."""

    tolerates_absence = False

    def __init__(self, part: Step | Order, tally: Tally, place: str, taps: list[Tap], output: Tap):
        self._part = part
        self.tally, self.place, self.taps, self.output = tally, place, taps, output
        self.identity = ""
        self.wanted = part.wanted if isinstance(part, Step) else Wanted()
        self.changed = False
        self._version = part.state_version if isinstance(part, Step) else 1
        self._held = 0
        self._warned: set[str] = set()

    @abstractmethod
    def run(self, batches: list[Batch], origin: Origin | None, rejects: list[Reject]) -> Batch:
        """Take what is new at each of `taps`, and give what is new at `output`."""

    def absent_fields(self) -> dict[str, str]:
        """A message for each field that the user named and that has not appeared."""
        stream = self.tally.stream
        return {
            name: f'{self.place}: stream "{stream}" has no field "{name}". {nearest(name, there)}'
            for name, there in self.wanted.missing.items()
        }

    def warn_of_absent_fields(self) -> None:
        """Say once of each absent field that it counts as null."""
        if self.wanted.missing.keys() - self._warned:
            for name, message in self.absent_fields().items():
                if name not in self._warned:
                    self._warned.add(name)
                    warn(
                        message
                        if self.tolerates_absence
                        else f"{message} It counts as null for now."
                    )

    def snapshot(self) -> State:
        """The state of the step or the order, with what the stage knows besides."""
        about = {
            "version": self._version,
            "stream": self.tally.stream,
            "stage": self.tally.stage,
            "key": list(self.taps[0].shape.key),
            "held": self._part.held,
            "found": sorted(self.wanted.found),
            "missing": dict(self.wanted.missing),
        }
        return self._part.snapshot() | {"__stage": about}

    def resembles(self, state: State) -> bool:
        """Whether a snapshot under another identity serves this stage all the same."""
        return False

    def restore(self, state: State) -> bool:
        """Go on from a snapshot, unless the step has since changed how it keeps state."""
        about = state["__stage"]
        if about["version"] != self._version:
            return False
        self._part.restore({name: value for name, value in state.items() if name != "__stage"})
        self.wanted.found, self.wanted.missing = set(about["found"]), dict(about["missing"])
        self._held = self._part.held
        return True

    def _count_held(self) -> None:
        held = self._part.held
        self.tally.held += held - self._held
        self._held = held

    def _set_aside(
        self, rows: pl.DataFrame | None, origin: Origin | None, rejects: list[Reject]
    ) -> int:
        rejects += rejects_of(self.tally.stream, rows, origin)
        return 0 if rows is None else rows.height


class StepStage(Stage):
    """Runs a step on its own stream and on the others that it names."""

    def __init__(self, step: Step, tally: Tally, place: str, tap: Tap, others: Mapping[str, Tap]):
        shapes = {name: other.shape for name, other in others.items()}
        with placed(place):
            shape = step.bind(tap.shape, shapes)
        self._spelling = StepSpelling(step, tap.shape, shapes)
        output = replace(tap, shape=replace(shape, stream=tally.stream), channel=self)
        super().__init__(step, tally, place, [tap, *others.values()], output)
        self.step, self._others = step, list(others)
        self.tolerates_absence = step.tolerates_absence
        self.forgives = self._warned_of_failure = False

    def run(self, batches: list[Batch], origin: Origin | None, rejects: list[Reject]) -> Batch:
        with placed(self.place):
            batch = replace(batches[0], frame=self._spelling.applied(batches[0].frame))
            outcome = self._attempt(batch, dict(zip(self._others, batches[1:], strict=True)))
        tally, made = self.tally, outcome.batch.frame.height
        tally.rows_in += batches[0].frame.height
        tally.rows_out += made
        tally.used += made if outcome.used is None else outcome.used
        tally.filtered += outcome.filtered
        tally.rejected += self._set_aside(outcome.rejected, origin, rejects)
        nulled = rejects_of(tally.stream, outcome.nulled, origin)
        rejects += [reject._replace(kind="value") for reject in nulled]
        tally.nulled += len(nulled)
        self._count_held()
        return outcome.batch

    def _attempt(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        """A live stream would meet a failing row again at each restart, so it rejects that row."""
        try:
            return self.step.process(batch, others)
        except PipelineError as error:
            frame = batch.frame
            if not self.forgives or self.step.needs_order or frame.is_empty():
                raise
            if frame.height == 1:
                if not self._warned_of_failure:
                    warn(f"{self.place}: {error} Such rows are rejected.")
                self._warned_of_failure = True
                reason = pl.lit(f"{self.step.name}: {error}").alias(REASON)
                return Outcome(replace(batch, frame=no_rows()), rejected=frame.with_columns(reason))
        middle = frame.height // 2
        first = self._attempt(Batch(frame[:middle]), others)
        return first.then(self._attempt(replace(batch, frame=frame[middle:]), others))


class OrderStage(Stage):
    """Puts the rows of a tap in time order within each key."""

    def __init__(self, order: Order, tally: Tally, place: str, tap: Tap):
        output = Tap(replace(tap.shape, ordered=True), tap.root, self, sorted=True)
        super().__init__(order, tally, place, [tap], output)
        self.order = order

    def run(self, batches: list[Batch], origin: Origin | None, rejects: list[Reject]) -> Batch:
        self.tally.rows_in += batches[0].frame.height
        for name in self.output.shape.key:
            self.wanted.locate(batches[0].frame, name)
        with placed(self.place):
            return self.count(self.order.take(batches[0], origin), origin, rejects)

    def resembles(self, state: State) -> bool:
        about, own = state["__stage"], (self.tally.stream, self.tally.stage)
        return (about["stream"], about["stage"]) == own and about["key"] == [*self.output.shape.key]

    def count(self, ordered: Ordered, origin: Origin | None, rejects: list[Reject]) -> Batch:
        """Account for what the order gave, whether for new rows or by itself."""
        tally = self.tally
        tally.used = tally.rows_out = tally.rows_out + ordered.batch.frame.height
        tally.late += self._set_aside(ordered.late, origin, rejects)
        tally.rejected += self._set_aside(ordered.rejected, origin, rejects)
        self._count_held()
        return ordered.batch


class FieldsStage(Stage):
    """Looks out for the fields that a stream describes, before and behind its steps."""

    tolerates_absence = True

    def __init__(self, names: Iterable[str], tally: Tally, place: str, taps: list[Tap]):
        super().__init__(Order(()), tally, place, taps, replace(taps[0], channel=self))
        self._names = set(names)

    def run(self, batches: list[Batch], origin: Origin | None, rejects: list[Reject]) -> Batch:
        for batch in batches:
            for name in self._names - self.wanted.found:
                self.wanted.locate(batch.frame, name)
        return Batch()


def abandoned(state: State) -> list[Reject]:
    """The rows held in the snapshot of a stage that no longer exists, as rejects."""
    about = state["__stage"]
    if not about["held"]:
        return []
    reason = f"it waited in {about['stage']}, which was then changed or removed"
    warn(
        f"{about['stream']}: {about['stage']} was changed or removed while it held "
        f"{counted(about['held'], 'row')}. They are now among the rejects."
    )
    frames = [v for v in state.values() if isinstance(v, pl.DataFrame) and TIME in v.columns]
    marked = (frame.with_columns(pl.lit(reason).alias(REASON)) for frame in frames)
    return [reject for frame in marked for reject in rejects_of(about["stream"], frame)]
