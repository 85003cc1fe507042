"""Where a pipeline keeps its state, and the lock that admits one writer to it.

<data>/state/<pipeline>/files/           every finite run of that name
<data>/state/<pipeline>/live-<digest>/   one for each set of resolved live sources
"""

import json
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from taktline.engine.notices import cause, tell
from taktline.engine.state.store import Store
from taktline.model.errors import StateError, Unavailable
from taktline.spec.graph import Graph, digest

_HOLDER = "holder.json"


@contextmanager
def occupied(data: Path, graph: Graph) -> Iterator[Store]:
    """The pipeline's store, for this run alone. The lock ends with the process, however it ends."""
    family = data / "state" / graph.name
    call = {
        "files": [graph.path, os.path.relpath(graph.path, data.resolve())],
        "arguments": {name: digest(value) for name, value in graph.arguments.items()},
    }
    with ExitStack() as stack:
        try:
            family.mkdir(parents=True, exist_ok=True)
            with FileLock(family / "lock"):
                folder = _live_folder(family, graph, call) if graph.live else family / "files"
                folder.mkdir(exist_ok=True)
                _lock(stack, folder, graph.name)
                holder = {
                    "process": os.getpid(),
                    "host": platform.node(),
                    "since": datetime.now().astimezone().isoformat(timespec="seconds"),
                    "call": call,
                }
                (folder / _HOLDER).write_text(json.dumps(holder))
        except OSError as error:
            raise Unavailable(
                f"cannot use the data folder {data}: {cause(error)}. Mend that, or choose "
                "another with --data."
            ) from error
        store = Store(folder)
        stack.callback(store.close)
        yield store


def _lock(stack: ExitStack, folder: Path, name: str) -> None:
    try:
        stack.enter_context(FileLock(folder / "lock", timeout=0))
    except Timeout:
        holder = _holder(folder)
        raise StateError(
            f'pipeline "{name}" is already running: process {holder.get("process")} on '
            f"{holder.get('host')} has held it since {holder.get('since')}. "
            'Stop that one, or give this one another "name".'
        ) from None


def _holder(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / _HOLDER).read_text()))
    return {}


def _live_folder(family: Path, graph: Graph, call: Mapping[str, Any]) -> Path:
    """The folder for these sources. If the same file, called in the same way, named other sources
    before, it was edited: its session, and what waits in its outbox, move along."""
    addresses = sorted(stream.read.address() for stream in graph.streams.values() if stream.read)
    folder = family / f"live-{digest(addresses)}"
    if not folder.exists():
        for earlier in family.glob("live-*"):
            if _is_same(call, _holder(earlier).get("call")) and _is_free(earlier):
                tell(
                    f"{graph.name}: its sources were edited or moved. It goes on from its position."
                )
                return earlier.rename(folder)
    return folder


def _is_same(call: Mapping[str, Any], other: Mapping[str, Any] | None) -> bool:
    """The file is where it was, or moved with its data, and no argument has another value."""
    if not other or set(call["files"]).isdisjoint(other["files"]):
        return False
    return all(
        other["arguments"].get(name, value) == value for name, value in call["arguments"].items()
    )


def _is_free(folder: Path) -> bool:
    with suppress(Timeout), FileLock(folder / "lock", timeout=0):
        return True
    return False
