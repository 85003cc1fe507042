"""The contract of a step: frames and event time in, frames out, state as plain data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import polars as pl

from taktline.model.batch import Batch, Shape, State
from taktline.model.paths import Route, all_names, locate
from taktline.model.plugin import Plugin
from taktline.model.schema import concat


@dataclass(frozen=True)
class Outcome:
    """What a step made of one batch. Over a run, rows in = used + filtered + rejected + held.

    `used` counts the input rows that went into the output, where that is not one for one.
    `rejected` holds input rows, with a `REASON` column added. So does `nulled`, for rows that go on
    although one of their values could not be converted; the reason quotes that value.
    """

    batch: Batch
    used: int | None = None
    filtered: int = 0
    rejected: pl.DataFrame | None = None
    nulled: pl.DataFrame | None = None

    def then(self, later: "Outcome") -> "Outcome":
        """The outcome of this batch and the next together."""
        both = self, later
        rejected, nulled = (
            concat(frames) if (frames := [f for f in kind if f is not None]) else None
            for kind in ((self.rejected, later.rejected), (self.nulled, later.nulled))
        )
        batch = replace(later.batch, frame=concat(each.batch.frame for each in both))
        used = sum(each.batch.frame.height if each.used is None else each.used for each in both)
        return Outcome(batch, used, self.filtered + later.filtered, rejected, nulled)


class Wanted:
    """Tells a misspelt field from one that has not appeared yet.

    A step takes a field that is absent for null. The engine warns of it, and fails a finite run
    in which it never appears.
    """

    def __init__(self) -> None:
        self.found: set[str] = set()
        self.missing: dict[str, list[str]] = {}
        """For each name not found so far, the names that were there."""

    def locate(self, frame: pl.DataFrame, name: str) -> Route | None:
        """The route to a field that the user named, or None while it is absent."""
        if route := locate(frame.schema, name):
            self.found.add(name)
            self.missing.pop(name, None)
        elif frame.height and name not in self.found and name not in self.missing:
            self.missing[name] = list(all_names(frame.schema))
        return route


class Step(Plugin, ABC):
    """Turns batches into batches, with no I/O and no clock.

    The rows of each key, and their order, never depend on where batches were cut or on a
    `snapshot` and `restore` between two of them. Raise PipelineError for what only an edit mends.
    """

    role = "step"
    needs_order: ClassVar[bool] = False
    """Whether rows must come in time order within each key. Only such steps keep state."""

    state_version: ClassVar[int] = 1
    tolerates_absence: ClassVar[bool] = False
    """Whether a field that never appears is worth a warning only."""

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.wanted = Wanted()

    def other_streams(self) -> tuple[str, ...]:
        """The streams that this step reads besides its own. They come in time order too."""
        return ()

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        """Learn what comes in, once and before any batch, and say what goes out.

        A name from `other_streams` is left out of `others` if it is the step's own stream.
        """
        return shape

    @abstractmethod
    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        """Take what is new on each stream; any batch may be empty, and each ends by itself.

        The output's `last` is set once nothing more can come. Empty batches may still follow.
        """

    @property
    def held(self) -> int:
        """The input rows that wait in the state."""
        return 0

    def snapshot(self) -> State:
        """The state, which later batches leave unchanged. Its size has a stated bound."""
        return {}

    def restore(self, state: State) -> None:
        """Go on from a snapshot, after `bind`."""
        return
