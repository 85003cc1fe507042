"""The contract of a sink: numbered entries in, and recovery by mark."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import polars as pl

from taktline.model.batch import Shape
from taktline.model.plugin import Plugin

Mark: TypeAlias = dict[str, Any]
"""A writer's own note, in JSON, of how far its output is safe."""


class Keeps(Enum):
    """What a sink holds after several finite runs."""

    EVERY_INPUT = auto()
    LAST_RESULT = auto()
    NOTHING = auto()
    """It sends rows on, at least once, and cannot take them back."""


@dataclass(frozen=True)
class Entry:
    """One or more rows for a sink. Numbers rise, with gaps; columns may grow between entries.

    `run` names the run that made the rows, and `part` the set that they are replaced with.
    """

    number: int
    frame: pl.DataFrame
    run: str
    part: str


@dataclass(frozen=True)
class Target:
    """Whose rows a writer takes. `token` is random, and stays while entry numbers go on."""

    data: Path
    pipeline: str
    shape: Shape
    token: str
    live: bool
    warn: Callable[[str], None]


class Writer(ABC):
    """An open sink, used by one thread at a time.

    After any error the engine closes it, opens another at the last stored mark, and writes the
    entries since then again. Raise Unavailable or OSError for what may pass.

    In a live run, rows are there for readers by the end of `flush`. In a finite run, a sink that
    keeps rows only stages them, unseen, until `publish`.
    """

    @abstractmethod
    def write(self, entry: Entry) -> pl.DataFrame | None:
        """Take an entry. Return the rows that can never be taken, with a `REASON` column."""

    @abstractmethod
    def flush(self) -> Mark:
        """Make all that was written safe from a crash. The engine then stores the mark."""

    def publish(self, replaces: Collection[str]) -> None:
        """In a finite run, after the last `flush`: show what is staged, in one atomic step that
        also removes earlier rows of the parts in `replaces`. There may be no rows at all."""
        return

    @abstractmethod
    def close(self) -> None:
        """Let go of files and sockets, without flushing. Never raises."""


class Sink(Plugin, ABC):
    """Where a stream's rows go."""

    role = "sink"
    keeps: ClassVar[Keeps] = Keeps.NOTHING
    flush_every: ClassVar[float] = 0.2
    """The seconds for which written entries may wait for `flush` in a live run."""

    @abstractmethod
    def address(self) -> str:
        """Where rows go, without credentials. A mark is valid for one address."""

    @property
    def label(self) -> str:
        """How messages name it."""
        return self.name if (address := self.address()) == self.name else f"{self.name} {address}"

    @abstractmethod
    def open(self, target: Target, mark: Mark | None) -> Writer:
        """Go on from a mark, or begin if there is none.

        Live: the entries after the mark come again under their numbers, so undo them or skip
        them. The engine stores a first mark, from `flush`, before it writes anything.

        Finite: drop what was staged after the mark, as other rows may come under those numbers.
        The rows through the mark may be staged or published, and later ones may have been
        published behind them: those go when `publish` is next called, by their part or with the
        file. Raises OutputLost if the rows through the mark are gone.
        """

    def shows(self, target: Target, mark: Mark) -> bool:
        """Whether the result of a finite run, published at this mark, is still there."""
        return True

    def discard(self, target: Target) -> None:
        """Remove what a finite run staged and will never publish."""
        return
