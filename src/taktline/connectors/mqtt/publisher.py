"""The writer of the MQTT sink."""

import secrets
import threading
import time
from collections.abc import Iterator
from itertools import count, islice
from typing import TypeAlias

import polars as pl

from taktline.connectors.mqtt import packets
from taktline.connectors.mqtt.link import HungUp, Link
from taktline.connectors.mqtt.options import Connection
from taktline.connectors.mqtt.packets import FAILURE, block, packet, text, user_property
from taktline.connectors.mqtt.topics import Template
from taktline.model.batch import REASON
from taktline.model.format import Format
from taktline.model.sink import Entry, Mark, Writer

_Message: TypeAlias = tuple[bytes, int, bytes]
"""A packet id, a row's index, and its PUBLISH."""

_TRIES = 3


class Publisher(Writer):
    """Waits for the broker's answers within `write`, as only they tell which rows it refuses."""

    def __init__(
        self, options: Connection, topic: str, format: Format, retain: bool, token: str
    ) -> None:
        self._options, self._template, self._format = options, Template(topic), format
        self._retain, self._token = retain, token
        self._ids = ((n % 0xFFFF + 1).to_bytes(2) for n in count())
        self._faults: dict[int, str] = {}
        self._link = self._connect()
        # A packet that is made for one link must be good on the next.
        self._options = options.model_copy(update={"version": "5" if self._link.five else "3.1.1"})

    def write(self, entry: Entry) -> pl.DataFrame | None:
        topics, self._faults = self._template.fill(entry.frame)
        payloads = self._format.encode_messages(entry.frame)
        if time.monotonic() - self._link.heard > self._link.keep_alive:
            self._reconnect()  # nothing pings between writes, so the link may be dead by now
        self._deliver(self._messages(entry.number, topics, payloads))
        if not self._faults:
            return None
        rows = sorted(self._faults)
        return entry.frame[rows].hstack([pl.Series(REASON, [self._faults[row] for row in rows])])

    def flush(self) -> Mark:
        return {}

    def close(self) -> None:
        self._link.close()

    def _connect(self) -> Link:
        link = Link.open(self._options, "taktline" + secrets.token_hex(7), 0, threading.Event())
        if self._options.qos > (highest := int(link.welcome.max_qos)):
            lack = f'takes no QoS above {highest}. Lower "qos".'
        elif self._retain and not link.welcome.retain_available:
            lack = 'retains no messages. Remove "retain".'
        else:
            return link
        link.close()
        raise link.error(f"the broker {lack}")

    def _reconnect(self) -> None:
        self._link.close()
        self._link = self._connect()

    def _messages(
        self, entry: int, topics: list[bytes], payloads: list[bytes]
    ) -> Iterator[_Message]:
        five, qos = self._link.five, self._options.qos
        limit = min(self._link.welcome.max_packet_size or packets.MAX_PACKET, packets.MAX_PACKET)
        source = user_property("taktline-token", self._token)
        source += user_property("taktline-entry", str(entry))
        for row, (topic, payload) in enumerate(zip(topics, payloads, strict=True)):
            if row in self._faults:
                continue
            id_ = next(self._ids)
            origin = block(source + user_property("taktline-row", str(row)) if five else None)
            body = text(topic) + (id_ if qos else b"") + origin + payload
            message = packet(packets.PUBLISH, body, qos << 1 | self._retain)
            if (size := len(message)) <= limit:
                yield id_, row, message
            else:
                self._faults[row] = f"the message has {size:,} bytes, and the limit is {limit:,}"

    def _deliver(self, messages: Iterator[_Message]) -> None:
        """Hanging up is how many brokers refuse a message, so the suspects are tried singly."""
        while True:
            in_flight: dict[bytes, _Message] = {}
            if self._exchange(messages, in_flight):
                return
            for suspect in in_flight.values():
                if not any(self._exchange(iter([suspect]), {}) for _ in range(_TRIES)):
                    self._faults[suspect[1]] = (
                        "the broker hangs up on this message: it may be too large, or forbidden"
                    )

    def _exchange(self, messages: Iterator[_Message], in_flight: dict[bytes, _Message]) -> bool:
        """Send until all are answered. If the broker hangs up, connect anew and return False."""
        link, qos = self._link, self._options.qos
        # MQTT 3.1.1 has no way to state a window; common brokers bear these.
        window = min(link.welcome.receive_max, 1000) if link.five else 10 if qos == 2 else 100
        # At QoS 0, only the answer to a ping shows that the broker has read this far.
        question = b"" if qos else packet(packets.PINGREQ)
        try:
            while (burst := list(islice(messages, window - len(in_flight)))) or in_flight:
                in_flight.update((message[0], message) for message in burst)
                link.send(b"".join([message[2] for message in burst]) + question)
                self._take_answer(in_flight)
                while link.reader.packets:
                    self._take_answer(in_flight)
        except HungUp:
            self._reconnect()
            return False
        return True

    def _take_answer(self, in_flight: dict[bytes, _Message]) -> None:
        kind, body = self._link.next_packet()
        id_, code = body[:2], body[2] if len(body) > 2 else 0
        if kind == packets.PINGRESP:
            in_flight.clear()
        elif kind == packets.PUBREC and code < FAILURE:
            self._link.send(packet(packets.PUBREL, id_))
        elif (answered := in_flight.pop(id_, None)) and code >= FAILURE:
            if (why := packets.reason(code)) in packets.PASSING:
                raise self._link.error(f"the broker takes no messages for now: {why}. See its log.")
            self._faults[answered[1]] = f"the broker refused the message: {why}"
