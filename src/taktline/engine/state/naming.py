"""Keys for the sources and sinks of a pipeline that outlast an edit of it."""

import secrets
from collections.abc import Sequence

from taktline.engine.state.store import Store


def lasting_keys(store: Store, kind: str, wanted: Sequence[Sequence[str]]) -> list[str]:
    """A key for each of some (stream, plugin, address): the one that it had before, also if its
    stream was renamed or its address edited; else a new one."""
    known: dict[str, list[str]] = store.get(kind)
    keys: dict[int, str] = {}
    for same in (slice(0, 3), slice(1, 3), slice(0, 2)):
        for index, now in enumerate(wanted):
            # Every stream's lake has one address, so there the name alone tells them apart.
            if index in keys or (same.start and now[1] == now[2]):
                continue
            alike = (key for key, was in known.items() if was[same] == list(now[same]))
            if key := next((key for key in alike if key not in keys.values()), ""):
                keys[index] = key
    chosen = [keys.get(index) or secrets.token_hex(4) for index in range(len(wanted))]
    if wanted:
        store.put({kind: known | dict(zip(chosen, map(list, wanted), strict=True))})
    return chosen
