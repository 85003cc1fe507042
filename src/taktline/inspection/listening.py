"""Takes a few messages from a source that pushes them, and stores nothing."""

import secrets
import threading
import time
from typing import Any

import polars as pl

from taktline.engine.intake.reading import ARRIVAL
from taktline.engine.notices import cause, warn
from taktline.model.errors import InputError, Unavailable
from taktline.model.format import GUESS_FROM
from taktline.model.source import PAYLOAD, PushSource

_ENOUGH_BYTES = 4 * 2**20


class _Ear:
    """An inlet in memory, which has the source stop once it has heard enough."""

    linger = 0.0

    def __init__(self) -> None:
        self.token, self.stopping = secrets.token_hex(16), threading.Event()
        self.heard: list[pl.DataFrame] = []
        self.subscribed = False
        self._count = self._size = 0

    def has_room(self) -> bool:
        return not self.stopping.is_set()

    def store(self, messages: pl.DataFrame, memory: dict[str, Any] | None = None) -> int:
        if messages.height:
            self.heard.append(messages.with_columns(pl.lit(time.time_ns()).alias(ARRIVAL)))
            self._count += messages.height
            self._size += int(messages[PAYLOAD].bin.size().sum())
        if self._count >= GUESS_FROM or self._size >= _ENOUGH_BYTES:
            self.stopping.set()
        return len(self.heard)

    def memory(self) -> dict[str, Any]:
        return {}

    def confirm(self, number: int) -> None:
        pass

    def unconfirmed(self) -> list[tuple[int, pl.DataFrame]]:
        return []

    def connected(self) -> None:
        self.subscribed = True

    def warn(self, message: str) -> None:
        warn(message)


def listen(source: PushSource, seconds: float) -> pl.DataFrame:
    """The first 1,000 messages, or those that come in time. Having none is an error."""
    ear = _Ear()
    timer = threading.Timer(seconds, ear.stopping.set)
    timer.start()
    try:
        source.receive(ear)
    except Unavailable as error:
        if not ear.heard:
            raise Unavailable(f"{source.address()}: {cause(error)}.") from error
        warn(f"{source.address()}: {cause(error)}. The sample ends there.")
    finally:
        timer.cancel()
    if ear.heard:
        return pl.concat(ear.heard).head(GUESS_FROM)
    if not ear.subscribed:
        raise Unavailable(
            f"{source.address()}: no answer within {seconds:g} s. Check host and port."
        )
    raise InputError(
        f"{source.address()}: connected, but no message came within {seconds:g} s. "
        "Check the topic, or wait longer with --seconds."
    )
