"""MQTT packets as bytes, without I/O.

Version 5 differs from 3.1.1 by a block of properties in most packets, so one framing serves
both, and None stands for the block that 3.1.1 lacks. Messages are cut straight into columns,
at a quarter of the cost of an object for each; `mqtt5` reads properties where they matter.
"""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import mqtt5

CONNECT, CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP = 1, 2, 3, 4, 5, 6, 7
SUBSCRIBE, SUBACK, UNSUBSCRIBE, UNSUBACK, PINGREQ, PINGRESP, DISCONNECT = 8, 9, 10, 11, 12, 13, 14

RETAIN, QOS, DUP = 0b0001, 0b0110, 0b1000
"""The flags in the first byte of a PUBLISH."""

FAILURE = 0x80
"""Reason codes from this one up are refusals."""

PASSING = frozenset(
    {"unspecified error", "packet id in use", "quota exceeded", "message rate too high"}
    | {"server busy", "server shutting down", "administrative action"}
)
"""The reasons for a refusal that say nothing against the message."""

NO_ID = b"\0\0"
MAX_TEXT = 2**16 - 1
MAX_PACKET = 2**28 - 1
MAX_MESSAGE = 64 * 2**20

RECEIVE_MAXIMUM = 30_000
"""Under half of all packet ids, so that a broker which keeps to it does not soon reuse one."""


class Packet(NamedTuple):
    """Any packet but a PUBLISH."""

    kind: int
    body: bytes


@dataclass
class Messages:
    """PUBLISH packets as columns, and their size on the wire.

    By index, `properties` has the block of those that have any, and `oversize` the size
    of those whose payload was passed over.
    """

    flags: list[int] = field(default_factory=list)
    ids: list[bytes] = field(default_factory=list)
    topics: list[bytes] = field(default_factory=list)
    payloads: list[bytes] = field(default_factory=list)
    properties: dict[int, bytes] = field(default_factory=dict)
    oversize: dict[int, int] = field(default_factory=dict)
    size: int = 0

    def __len__(self) -> int:
        return len(self.flags)

    def subscriptions(self, index: int) -> list[int]:
        """The numbers of the subscriptions that a message says it was sent for."""
        bare = packet(PUBLISH, text(b"topic") + self.properties.get(index, block(b"")))
        with suppress(ValueError, IndexError):
            if isinstance(message := mqtt5.read(memoryview(bare))[0], mqtt5.PublishPacket):
                return message.subscription_ids
        return []

    def acknowledgements(self) -> bytes:
        """What the broker is owed for these messages, in their order."""
        heads = {1: bytes([PUBACK << 4, 2]), 2: bytes([PUBREC << 4, 2])}
        if {flags & QOS for flags in set(self.flags)} == {1 << 1}:
            return heads[1] + heads[1].join(self.ids)
        owed = zip(self.flags, self.ids, strict=True)
        return b"".join(heads[(flags & QOS) >> 1] + id_ for flags, id_ in owed if flags & QOS)


class Reader:
    """Cuts a stream of bytes into `messages` and other `packets`, wherever the reads end."""

    def __init__(self, five: bool) -> None:
        self.messages = Messages()
        self.packets: deque[Packet] = deque()
        self._five = five
        self._begun: list[bytes] = []
        self._missing = 0

    def take(self) -> Messages:
        """The messages since the last call."""
        taken, self.messages = self.messages, Messages()
        return taken

    def feed(self, data: bytes) -> None:
        """Raises ValueError if the bytes are not MQTT."""
        if self._begun:
            self._begun.append(data)
            self._missing -= len(data)
            if self._missing > 0:
                return
            data, at = b"".join(self._begun), 0
        else:
            at = self._missing  # the rest of an oversize message
        self._begun, self._missing = [], 0
        at = self._cut(data, at)
        if at < len(data):
            self._begun = [data[at:]]
        else:
            self._missing = at - len(data)

    def _cut(self, data: bytes, at: int) -> int:
        """Take the whole packets from `at` on, and return where the next one starts."""
        batch, five, end, begin = self.messages, self._five, len(data), at
        flags, ids, topics, payloads = batch.flags, batch.ids, batch.topics, batch.payloads
        while at + 1 < end:
            first, size, body = data[at], data[at + 1], at + 2
            if size > 127:
                if body < end and data[body] < 128:
                    size, body = size - 128 + 128 * data[body], body + 1
                elif end - at > 4:
                    size, body = read_number(data, at + 1)
                else:
                    break
            stop = body + size
            if stop > end:
                wanted = stop if size <= MAX_MESSAGE else body + MAX_TEXT + 8
                if wanted > end:
                    self._missing = wanted - end
                    break
                batch.oversize[len(flags)] = size
            if first >> 4 != PUBLISH:
                self.packets.append(Packet(first >> 4, data[body:stop]))
                at, begin = stop, begin + stop - at
                continue
            try:
                after_topic = body + 2 + 256 * data[body] + data[body + 1]
                start = after_id = after_topic + 2 if first & QOS else after_topic
                if five and data[after_id]:
                    start = sum(read_number(data, after_id))
                    batch.properties[len(flags)] = data[after_id:start]
                elif five:
                    start += 1
            except IndexError:
                start = stop + 1
            if start > stop or first & QOS == QOS:
                raise ValueError("a message is malformed")
            flags.append(first)
            topics.append(data[body + 2 : after_topic])
            ids.append(data[after_topic:after_id] or NO_ID)
            payloads.append(data[start:stop])
            at = stop
        batch.size += min(at, end) - min(begin, end)
        return at


def read_number(data: bytes, at: int) -> tuple[int, int]:
    """A variable byte integer, and the place behind it."""
    value = 0
    for index, byte in enumerate(data[at : at + 4]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, at + index + 1
    raise ValueError("a length is malformed")


def number(value: int) -> bytes:
    """A variable byte integer."""
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def text(data: bytes) -> bytes:
    """Bytes behind their length."""
    return len(data).to_bytes(2) + data


def block(properties: bytes | None) -> bytes:
    """Properties behind their length."""
    return b"" if properties is None else number(len(properties)) + properties


def user_property(name: str, value: str) -> bytes:
    """A name and a value, for a block of properties."""
    return b"\x26" + text(name.encode()) + text(value.encode())


def packet(kind: int, body: bytes = b"", flags: int = 0) -> bytes:
    """A body behind its fixed header."""
    required = 0b0010 if kind in (PUBREL, SUBSCRIBE, UNSUBSCRIBE) else 0
    return bytes([kind << 4 | flags | required]) + number(len(body)) + body


def connect(
    five: bool, client_id: str, login: tuple[bytes, bytes], keep_alive: int, expiry: int
) -> bytes:
    """A CONNECT. With an `expiry` of zero seconds, the session is clean and ends with the link."""
    username, password = login
    flags, payload = 0 if expiry else 0x02, text(client_id.encode())
    if username or password:
        flags, payload = flags | 0x80, payload + text(username)
    if password:
        flags, payload = flags | 0x40, payload + text(password)
    properties = b"\x11" + expiry.to_bytes(4) + b"\x21" + RECEIVE_MAXIMUM.to_bytes(2)
    head = text(b"MQTT") + bytes([5 if five else 4, flags]) + keep_alive.to_bytes(2)
    return packet(CONNECT, head + block(properties if five else None) + payload)


def read_connack(body: bytes) -> mqtt5.ConnAckPacket:
    """A CONNACK of either version, in the terms of version 5. Raises ValueError if malformed."""
    if len(body) == 2:
        # An old broker answers in its own version, whichever it was asked in.
        code = {1: 0x84, 2: 0x85, 3: 0x88, 4: 0x86, 5: 0x87}.get(body[1], body[1])
        body = bytes([body[0], code, 0])
    with suppress(IndexError):
        welcome = mqtt5.read(memoryview(packet(CONNACK, body)))[0]
        if isinstance(welcome, mqtt5.ConnAckPacket):
            return welcome
    raise ValueError("its answer is cut short")


def reason(code: int) -> str:
    """A refusal in words. A code means the same in every kind of packet."""
    kinds = (
        mqtt5.ConnAckReasonCode,
        mqtt5.DisconnectReasonCode,
        mqtt5.PubAckReasonCode,
        mqtt5.SubAckReasonCode,
    )
    for kind in kinds:
        with suppress(ValueError):
            return kind(code).name.lower().replace("_", " ")
    return f"code {code}"
