"""The contracts of a source: one that offers files, and one that pushes messages."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol

import polars as pl

from taktline.model.plugin import Plugin

PAYLOAD = "__payload"
"""The Binary column of a frame of messages."""

ORIGIN = "__origin"
"""The text column that says where a message came from, such as its topic."""


class Source(Plugin, ABC):
    """Where a stream's bytes come from."""

    role = "source"

    @property
    @abstractmethod
    def live(self) -> bool:
        """Whether the input has no end."""

    @abstractmethod
    def address(self) -> str:
        """What is read, without credentials. A live pipeline's state belongs to it."""

    def would_read(self, address: str) -> bool:
        """Whether it would read what a sink of the same name writes to this address."""
        return False


@dataclass(frozen=True)
class InputFile:
    """A file as it was when listed.

    `stamp` differs whenever the content may. `open` gives the content, decompressed; reading it
    raises InputError if it is damaged, and EOFError if a compressed file is cut short.
    """

    name: str
    size: int
    stamp: str
    open: Callable[[], BinaryIO]


class FileStore(Source):
    """Offers files. The engine knows each by its content, and keeps the position in it."""

    @abstractmethod
    def files(self) -> list[InputFile]:
        """The files there now, in reading order. If not live, having none is an InputError."""


class Inlet(Protocol):
    """The engine's side of a push source: a journal on disk.

    A frame of messages has `PAYLOAD` and `ORIGIN`. Further columns become fields of each message's
    rows, but for those whose names start with `__`, which are the source's own.
    """

    token: str
    """Random, and the same in every run of this stream."""

    linger: float
    """For how many seconds messages may gather before they are stored."""

    stopping: threading.Event

    def has_room(self) -> bool:
        """False while the engine takes no input. Keep the link alive, and acknowledge nothing."""

    def store(self, messages: pl.DataFrame, memory: dict[str, Any] | None = None) -> int:
        """Put messages on disk, with a new `memory` if given, and return their entry's number.

        Acknowledge only afterwards. Raises Unavailable, with nothing stored, on a full disk.
        An empty frame stores the memory alone.
        """

    def memory(self) -> dict[str, Any]:
        """The JSON last given to `store`; empty at first."""

    def confirm(self, number: int) -> None:
        """The sender has the acknowledgements through this entry, and will not resend them."""

    def unconfirmed(self) -> list[tuple[int, pl.DataFrame]]:
        """The entries that may be resent, oldest first. After a crash, some more than that."""

    def connected(self) -> None:
        """The subscription stands."""

    def warn(self, message: str) -> None:
        """Tell the user something that does not end the connection."""


class PushSource(Source):
    """Receives messages that cannot be asked for again once they are acknowledged."""

    @property
    def live(self) -> bool:
        return True

    @abstractmethod
    def receive(self, inlet: Inlet) -> None:
        """Connect once, and store messages until `inlet.stopping` is set.

        Runs in a thread of its own. Raise Unavailable when the link fails: the engine says so,
        records the gap, and calls again for ever, with back-off.
        """
