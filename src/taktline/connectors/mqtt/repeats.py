"""The three ways in which a broker repeats a message, each told from a new one. No I/O.

An equal payload alone never makes a repeat: a machine may well say the same thing twice.
"""

import time
import zlib
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
import polars as pl

from taktline.connectors.mqtt.packets import RECEIVE_MAXIMUM
from taktline.model.source import ORIGIN, PAYLOAD

PACKET_ID = "__packet_id"
"""The journal's column of packet ids; zero at QoS 0."""

MAX_TOPICS = 100_000

_IDS = 2**16 - 1
_NEXT_IDS = 1000
"""How far past the last stored id that of a new message may be, behind some that were dropped."""

_RESENDS_BEGIN_WITHIN = 10.0


class Resends:
    """Stored messages whose acknowledgement may not have reached the broker.

    It sends the end of this tail again, in order, marked DUP and under the old packet ids, and
    behind that what it sent but was never stored. Mosquitto overruns any window when it has a
    queue, so the tail may be longer than a round of ids.
    """

    def __init__(self, unconfirmed: Sequence[pl.DataFrame]) -> None:
        columns = [frame[PACKET_ID, ORIGIN, PAYLOAD] for frame in unconfirmed if frame.height]
        self._tail = pl.DataFrame()
        if columns:
            self._tail = pl.concat(columns).filter(pl.col(PACKET_ID) > 0).rechunk()
        self._next: list[int] = []
        """Each place in the tail that the resends so far may have reached."""
        self._active = time.monotonic()

    @property
    def expected(self) -> bool:
        """Whether some may yet come, so that the entries from before must stay unconfirmed."""
        return self._tail.height > 0 and time.monotonic() - self._active < _RESENDS_BEGIN_WITHIN

    def stored(self, id_: bytes, topic: str, payload: bytes) -> bool:
        """Whether a message that is marked DUP is in the journal."""
        if not self._tail.height:
            return False
        self._active, message = time.monotonic(), (int.from_bytes(id_), topic, payload)
        places = [at for at in self._next if self._tail.row(at) == message] or self._find(message)
        if places:
            self._next = [at + 1 for at in places]
            if self._next[-1] == self._tail.height:
                self.end()
        return bool(places)

    def end(self) -> None:
        """The broker has gone on to messages that were never stored."""
        self._tail = pl.DataFrame()

    def _find(self, message: tuple[int, str, bytes]) -> list[int]:
        """The places of a message, unless it may as well be a new one that looks the same."""
        ids, reached = self._tail[PACKET_ID].to_numpy(), min(self._next, default=0)
        with_id = (np.flatnonzero(ids[reached:] == message[0]) + reached).tolist()
        places = [at for at in with_id if self._tail.row(at) == message]
        # A broker that soon used an id again for an equal message may use it a third time.
        if any(later - earlier < RECEIVE_MAXIMUM for earlier, later in pairwise(places)):
            return []
        id_is_next = 0 < (message[0] - int(ids[-1])) % _IDS <= _NEXT_IDS
        if id_is_next and not self._next:
            equal = self._tail[PAYLOAD] == pl.Series([message[2]])
            if not places or equal.sum() > 1:
                self.end()
                return []
        return places


class Retained:
    """Checksums by topic, to know the retained messages that every subscribing brings.

    A message that arrives live does not show whether it is retained, so each topic's `last` is
    remembered, as well as the one that it last `replayed`. `earlier` is `last` from before the
    session or its filters changed. Beyond MAX_TOPICS, those seen first are forgotten.
    """

    def __init__(self, memory: Mapping[str, Any], unbroken: bool) -> None:
        self._last: dict[str, int] = dict(memory.get("last", {}))
        self._replayed: dict[str, int] = dict(memory.get("replayed", {}))
        self._earlier: dict[str, int] = dict(memory.get("earlier", {}))
        if not unbroken:
            self._earlier, self._last = self._earlier | self._last, {}
        self.changed = False

    def __len__(self) -> int:
        return len(self._last) + len(self._replayed) + len(self._earlier)

    def see(self, topic: str, payload: bytes) -> None:
        """Note a message that came live."""
        self._last[topic], self.changed = zlib.crc32(payload), True

    def stored(self, topic: str, payload: bytes, queued: bool) -> bool:
        """Note a retained message, and tell whether it came before.

        If it is of a QoS that is `queued`, a session that already had the topic got it then.
        """
        checksum = zlib.crc32(payload)
        latest = self._last.get(topic, self._earlier.get(topic))
        known = checksum in (latest, self._replayed.get(topic)) or (queued and topic in self._last)
        self._last[topic] = latest if known and latest is not None else checksum
        self._replayed[topic], self.changed = checksum, True
        return known

    def memory(self) -> dict[str, Any]:
        """What the next connection needs to know, as JSON."""
        tables = {"last": self._last, "replayed": self._replayed, "earlier": self._earlier}
        for table in tables.values():
            for topic in list(islice(table, max(len(table) - MAX_TOPICS, 0))):
                del table[topic]
        self.changed = False
        return {name: dict(table) for name, table in tables.items()}


class Copies:
    """Some brokers send a message once for each filter that it matches, one after the other."""

    def __init__(self) -> None:
        self._message = b"", b""
        self._served: set[int] = set()

    def stored(self, topic: bytes, payload: bytes, subscriptions: Sequence[int]) -> bool:
        """Whether this is the message before again, for another subscription."""
        same = (topic, payload) == self._message and bool(self._served and subscriptions)
        if same and self._served.isdisjoint(subscriptions):
            self._served.update(subscriptions)
            return True
        self._message, self._served = (topic, payload), set(subscriptions)
        return False
