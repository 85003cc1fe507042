"""Brings a session's subscriptions in line with the options, and places topics. No I/O."""

import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, cycle
from typing import Any, NamedTuple

from taktline.connectors.mqtt.packets import SUBSCRIBE, UNSUBSCRIBE, block, number, packet, text
from taktline.connectors.mqtt.repeats import MAX_TOPICS
from taktline.connectors.mqtt.topics import Filter, fewest


class Place(NamedTuple):
    """What a topic is to the options. `values` are those of the subscriptions' `fields`."""

    topic: str
    values: tuple[str | None, ...]
    dropped: bool
    overlapped: bool


class Subscriptions:
    """The filters that a session should have, and the former ones that it may still have."""

    def __init__(self, filters: Sequence[Filter], former: Sequence[str]) -> None:
        self._filters = filters
        self._wanted = fewest(filters)
        self.patterns = [wanted.pattern for wanted in self._wanted]
        self.former = [pattern for pattern in dict.fromkeys(former) if pattern not in self.patterns]
        self._former = [
            Filter.parse(pattern.replace("{", "{{").replace("}", "}}")) for pattern in self.former
        ]
        self.fields = list(dict.fromkeys(name for one in filters for name in one.fields))
        self.overlap = any(one.meets(other) for one, other in combinations(self._wanted, 2))
        self.place = lru_cache(MAX_TOPICS)(self._place)

    def memory(self) -> dict[str, Any]:
        """What the next connection needs to know, as JSON."""
        return {"filters": self.patterns, "former": self.former}

    def requests(self, qos: int, five: bool, numbered: bool) -> Iterator[tuple[str, bytes]]:
        """Each pattern with the packet that adds or ends it. Adding comes first, to leave no gap.

        If `numbered`, the broker is to say which subscription each message is for.
        """
        ids = (id_.to_bytes(2) for id_ in cycle(range(1, 2**16)))
        plain = block(b"" if five else None)
        for pattern in self.patterns:
            name = pattern.encode()
            own_number = block(b"\x0b" + number(zlib.crc32(name) % 2**27 + 1))
            head = next(ids) + (own_number if numbered else plain)
            yield pattern, packet(SUBSCRIBE, head + text(name) + bytes([qos]))
        for pattern in self.former:
            yield pattern, packet(UNSUBSCRIBE, next(ids) + plain + text(pattern.encode()))

    def _place(self, name: bytes) -> Place:
        topic = name.decode(errors="replace")
        levels = topic.split("/")
        matching = [one for one in self._filters if one.covers(levels)]
        found = {field: levels[at] for one in matching[::-1] for field, at in one.fields.items()}
        return Place(
            topic,
            tuple(map(found.get, self.fields)),
            # Brokers can rewrite topics, so matching no filter is not enough to be dropped.
            dropped=not matching and any(one.covers(levels) for one in self._former),
            overlapped=self.overlap and sum(one.covers(levels) for one in self._wanted) > 1,
        )
