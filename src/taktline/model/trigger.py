"""The contract of a trigger: samples in, the spans of windows out. It never holds a sample."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import PositiveInt

from taktline.model.batch import State
from taktline.model.keys import Ints
from taktline.model.options import Settings
from taktline.model.plugin import Plugin

BY_TIME = -1
"""In place of a row: the cut lies before the first sample at or after its time."""


@dataclass(frozen=True)
class Samples:
    """What is new on the trigger's stream, key by key and in time order. Times are nanoseconds.

    The rows of `keys[i]` are `bounds[i]:bounds[i + 1]`, and may be none. `seen[i]` rows of that
    key came before them, and no later one is earlier than `clock[i]`. Keys are numbers, ascending.
    The dead time of the `signals` is already taken off `time` and `clock`.
    """

    keys: Ints
    bounds: Ints
    seen: Ints
    clock: Ints
    time: Ints
    signals: tuple[pl.Series, ...]
    spread: tuple[int, int]
    """How long before `time`, at least and at most, the values to be cut in a row were true."""


class Ending(IntEnum):
    """How a span ended. An unfinished one becomes a window only by outgrowing `max_samples`."""

    UNFINISHED = 0
    CUT_SHORT = 1
    COMPLETE = 2


class Spans(NamedTuple):
    """Stretches `[start, end)`. They may overlap, but a key's starts and ends never decrease.

    Rows are counted per key from the first one ever. They tell samples of equal time apart.
    """

    key: Ints
    start: Ints
    end: Ints
    start_row: Ints
    end_row: Ints
    ending: Ints

    @classmethod
    def by_time(cls, key: Ints, start: Ints, end: Ints, ending: Ending) -> Self:
        """Spans that are cut by time alone."""
        rows = np.full(len(key), BY_TIME)
        return cls(key, start, end, rows, rows, np.full(len(key), int(ending)))

    @classmethod
    def join(cls, *parts: Self) -> Self:
        """The spans of all parts, in order."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, chosen: Ints) -> Self:
        """The spans at these places."""
        return type(self)(*(column[chosen] for column in self))


class TriggerOptions(Settings):
    """What every trigger can be told."""

    stream: str | None = None
    """The stream that the trigger watches; by default, the one being cut."""

    max_samples: PositiveInt = 1_000_000
    """A cycle that outgrows this is closed with `complete` false, and its rest is filtered."""


class Trigger(Plugin, ABC):
    """Says where windows begin and end, with no I/O and no clock.

    Its spans never depend on where batches were cut, or on a `snapshot` and `restore`.
    """

    role = "trigger"
    Options: ClassVar[type[TriggerOptions]] = TriggerOptions
    options: TriggerOptions

    truncates: ClassVar[bool] = True
    """Whether a window that outgrows `max_samples` is closed there, rather than refused."""

    def signals(self) -> tuple[str, ...]:
        """The fields that it reads. One that is absent comes as nulls."""
        return ()

    @abstractmethod
    def cut(self, samples: Samples) -> tuple[Spans, Spans]:
        """The spans that are now settled, and one unfinished span for each of `samples.keys`.

        A span may be settled before its end has come. The unfinished one is the key's next span
        as far as it is certain to reach. If none has begun it is empty, and lies at the earliest
        place where one still can.
        """

    def snapshot(self) -> State:
        """The state, which later samples leave unchanged. Its size per key is fixed."""
        return {}

    def restore(self, state: State) -> None:
        """Go on from a snapshot."""
        return
