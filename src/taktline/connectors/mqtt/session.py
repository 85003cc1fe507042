"""One connection of a source: subscribe, then gather, store and acknowledge until it ends."""

import struct
import time
from collections import deque
from collections.abc import Sequence
from itertools import compress
from typing import Any

import polars as pl

from taktline.connectors.mqtt import packets
from taktline.connectors.mqtt.link import GLANCE, Link, LinkError
from taktline.connectors.mqtt.pace import Pace
from taktline.connectors.mqtt.packets import DUP, QOS, RETAIN, Messages, packet
from taktline.connectors.mqtt.repeats import PACKET_ID, Copies, Resends, Retained
from taktline.connectors.mqtt.subscriptions import Place, Subscriptions
from taktline.model.source import ORIGIN, PAYLOAD, Inlet

MEMORY_VERSION = 1

_MAX_BATCH = 4 * 2**20
_PAUSE_PER_TOPIC = 100e-6
"""The seconds between two saves of the memory, so that saving takes a fixed share of the time."""


class Session:
    """Moves messages from a link into an inlet.

    A PINGREQ follows every batch of acknowledgements. The broker works in order, so its answer
    confirms them.
    """

    def __init__(
        self,
        link: Link,
        inlet: Inlet,
        subscriptions: Subscriptions,
        qos: int,
        topic_field: str | None,
    ) -> None:
        self._link, self._inlet, self._subscriptions = link, inlet, subscriptions
        self._qos, self._topic_field = qos, topic_field
        memory, resumed = inlet.memory(), link.welcome.session_present
        unbroken = resumed and memory.get("filters") == subscriptions.patterns
        self._retained = Retained(memory.get("retained", {}), unbroken)
        tail = dict(inlet.unconfirmed())
        self._entry = max(tail, default=0)
        self._resends = Resends(list(tail.values()) if resumed else [])
        self._copies = Copies()
        numbered = subscriptions.overlap and link.five and link.welcome.subscription_id_available
        self._requests = subscriptions.requests(qos, link.five, numbered)
        self._asked: tuple[str, float] | None = None
        self._pings: deque[tuple[float, int]] = deque()
        self._pinged = time.monotonic()
        self._memory_due = 0.0
        self._warned: set[str] = set()

    def run(self) -> None:
        """Return once `stopping` is set, with all that is stored acknowledged."""
        # The filters are on disk before the broker has them, so that none is ever forgotten.
        self._inlet.store(self._frame([], [], []), self._memory())
        try:
            self._ask()
            self._serve()
            self._settle(last=True)
        except LinkError:
            # At QoS 0, or if the session is lost too, these will not come again.
            if self._inlet.has_room():
                self._store(self._link.reader.take(), last=True)
            raise
        deadline = time.monotonic() + GLANCE
        while self._pings and (left := deadline - time.monotonic()) > 0:
            self._read(left)
            self._link.reader.take()  # not acknowledged, so the broker keeps them

    def _serve(self) -> None:
        link, inlet, pace = self._link, self._inlet, Pace()
        while not inlet.stopping.is_set():
            count = self._read(GLANCE)
            self._watch()
            if not inlet.has_room():
                inlet.stopping.wait(GLANCE)
                continue
            if count and link.reader.messages.size < _MAX_BATCH:
                pace.gather(self._read, count, min(inlet.linger, GLANCE))
            self._settle(last=False)

    def _read(self, timeout: float) -> int:
        """Take in what has arrived, and return how many messages wait to be stored."""
        link = self._link
        if link.reader.messages.size < _MAX_BATCH:
            link.read(timeout)
        else:
            link.heard = time.monotonic()  # its answers wait behind messages that are left unread
        while link.reader.packets:
            kind, body = link.reader.packets.popleft()
            if kind == packets.PINGRESP and self._pings:
                if entry := self._pings.popleft()[1]:
                    self._inlet.confirm(entry)
            elif kind == packets.PUBREL:
                link.send(packet(packets.PUBCOMP, body[:2]))
            elif kind in (packets.SUBACK, packets.UNSUBACK) and self._asked and body:
                self._check_answer(self._asked[0], kind, body[-1])
                self._ask()
        return len(link.reader.messages)

    def _ask(self) -> None:
        if request := next(self._requests, None):
            self._link.send(request[1])
            self._asked = request[0], time.monotonic()
        else:
            self._asked = None
            self._inlet.connected()

    def _check_answer(self, pattern: str, kind: int, code: int) -> None:
        if kind == packets.UNSUBACK:
            return  # if it was refused, the messages are still dropped here
        if code >= packets.FAILURE:
            why = f": {packets.reason(code)}" if self._link.five else ""
            raise self._link.error(
                f'the broker refused the subscription to "{pattern}"{why}. '
                'Check "topic", and this user\'s rights on the broker.'
            )
        if code < self._qos:
            loss = ", so messages are lost whenever the link is down" if code == 0 else ""
            self._warn(f'the broker grants "{pattern}" only QoS {code}{loss}.')

    def _watch(self) -> None:
        link, now = self._link, time.monotonic()
        if self._pings and now - max(self._pings[0][0], link.heard) > link.keep_alive:
            raise link.silence()
        if self._asked and link.reader.messages.size:
            self._asked = self._asked[0], now  # the answer may be behind a long queue
        if self._asked and now - self._asked[1] > link.keep_alive:
            raise link.silence()
        if now - self._pinged > link.keep_alive / 2:
            self._ping(b"")

    def _ping(self, acknowledgements: bytes) -> None:
        self._link.send(acknowledgements + packet(packets.PINGREQ))
        self._pinged = time.monotonic()
        settled = not self._resends.expected and not self._link.reader.messages
        self._pings.append((self._pinged, self._entry if settled else 0))

    def _settle(self, last: bool) -> None:
        if self._inlet.has_room():
            messages = self._link.reader.take()
            self._store(messages, last)
            if messages or last:
                self._ping(messages.acknowledgements())

    def _store(self, messages: Messages, last: bool) -> None:
        columns = self._sift(messages) if messages else ([], [], [])
        due = self._retained.changed and (last or time.monotonic() >= self._memory_due)
        if columns[0] or due:
            entry = self._inlet.store(self._frame(*columns), self._memory() if due else None)
            self._entry = max(entry, self._entry)

    def _sift(self, messages: Messages) -> tuple[list[Place], list[bytes], list[bytes]]:
        """Place, packet id and payload of the messages that are wanted and not stored yet."""
        latest = dict(zip(messages.topics, messages.payloads, strict=True))
        by_topic = {topic: self._subscriptions.place(topic) for topic in latest}
        places = list(map(by_topic.__getitem__, messages.topics))
        kinds = set(messages.flags)
        columns = places, messages.ids, messages.payloads
        if (
            messages.oversize
            or any(flags & (DUP | RETAIN) for flags in kinds)
            or any(place.dropped or place.overlapped for place in by_topic.values())
        ):
            new = [self._is_new(messages, index, place) for index, place in enumerate(places)]
            columns = _kept(places, new), _kept(messages.ids, new), _kept(messages.payloads, new)
        else:
            for topic, payload in latest.items():
                self._retained.see(by_topic[topic].topic, payload)
        if any(flags & QOS and not flags & (DUP | RETAIN) for flags in kinds):
            self._resends.end()
        return columns

    def _is_new(self, messages: Messages, index: int, place: Place) -> bool:
        flags, payload = messages.flags[index], messages.payloads[index]
        if place.dropped:
            self._warn('messages that the broker kept for an earlier "topic" are left out.')
            return False
        if size := messages.oversize.get(index):
            self._inlet.warn(
                f'a message of {size:,} bytes on "{place.topic}" is left out: the limit is '
                f"{packets.MAX_MESSAGE // 2**20} MiB. Have its sender split it."
            )
            return False
        replayed = False
        if flags & RETAIN:
            replayed = self._retained.stored(place.topic, payload, queued=bool(flags & QOS))
        elif place.overlapped and self._copies.stored(
            messages.topics[index], payload, messages.subscriptions(index)
        ):
            return False
        else:
            self._retained.see(place.topic, payload)
        resent = flags & DUP and self._resends.stored(messages.ids[index], place.topic, payload)
        return not (replayed or resent)

    def _frame(self, places: list[Place], ids: list[bytes], payloads: list[bytes]) -> pl.DataFrame:
        origins = pl.Series(ORIGIN, [place.topic for place in places], pl.String)
        numbers = struct.unpack(f">{len(ids)}H", b"".join(ids))
        columns = [
            pl.Series(PAYLOAD, payloads, pl.Binary),
            origins,
            pl.Series(PACKET_ID, numbers, pl.UInt16),
        ]
        for at, name in enumerate(self._subscriptions.fields):
            columns.append(pl.Series(name, [place.values[at] for place in places], pl.String))
        if self._topic_field:
            columns.append(origins.alias(self._topic_field))
        return pl.DataFrame(columns)

    def _memory(self) -> dict[str, Any]:
        self._memory_due = time.monotonic() + len(self._retained) * _PAUSE_PER_TOPIC
        retained = self._retained.memory()
        return {"version": MEMORY_VERSION, "retained": retained, **self._subscriptions.memory()}

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._inlet.warn(message)


def _kept(column: Sequence[Any], keep: Sequence[bool]) -> list[Any]:
    return list(compress(column, keep))
