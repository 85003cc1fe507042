"""A checked pipeline: streams in an order in which each follows those that it reads."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from taktline.model.errors import nearest
from taktline.model.options import Location
from taktline.model.sink import Keeps
from taktline.model.source import PushSource
from taktline.spec.document import Document
from taktline.spec.options import StreamOptions


def digest(value: object) -> str:
    """A short name that is equal for equal JSON."""
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Graph:
    """Everything that a run needs to know.

    `arguments` are the parameters and variables that were filled in, and may hold secrets.
    `code` is a digest of the pipeline's own plugins.
    """

    name: str
    streams: Mapping[str, StreamOptions]
    document: Document
    outbox: int = 2**30
    arguments: Mapping[str, Any] = field(default_factory=dict)
    code: str = ""
    path: str = ""

    @property
    def roots(self) -> dict[str, StreamOptions]:
        """The streams that read a source."""
        return {name: stream for name, stream in self.streams.items() if stream.read}

    @property
    def live(self) -> bool:
        """Whether any input has no end."""
        return any(stream.read and stream.read.live for stream in self.streams.values())

    @property
    def version(self) -> str:
        """Equal for pipelines that do the same, whatever their layout and their inputs' names."""
        described = {
            name: stream.model_dump(
                mode="json",
                exclude=None if isinstance(stream.read, PushSource) else {"read"},
                exclude_defaults=True,
                warnings=False,
            )
            for name, stream in sorted(self.streams.items())
        }
        return digest([described, self.code])

    def place(self, stream: str, *within: str | int) -> str:
        """`file:line` of a stream, or of something in it."""
        return self.document.place(("streams", stream, *within))


def arranged(streams: Mapping[str, StreamOptions], document: Document) -> dict[str, StreamOptions]:
    """The streams in running order. Refuses references that lead nowhere or in a circle."""
    needs: dict[str, list[str]] = {}
    for name, stream in streams.items():
        at = ("streams", name)
        _check_origin(stream, at, document)
        named: list[tuple[str, Location]] = [(stream.parent, ("from",))] if stream.parent else []
        for index, step in enumerate(stream.steps):
            named += [(other, ("steps", index)) for other in step.other_streams() if other != name]
        for other, within in named:
            if other not in streams:
                hint = nearest(other, streams.keys() - {name})
                raise document.error((*at, *within), f'there is no stream "{other}". {hint}')
        needs[name] = [other for other, _ in named]
        if any(name.casefold() == other.casefold() for other in needs if other != name):
            raise document.error(at, f'"{name}" differs from another stream by case only.')
    _check_sinks(streams, document)
    try:
        return {name: streams[name] for name in TopologicalSorter(needs).static_order()}
    except CycleError as error:
        circle = error.args[1]
        message = f'streams feed each other in a circle: {" -> ".join(circle)}. Let one "read".'
        raise document.error(("streams", circle[0]), message) from None


def _check_origin(stream: StreamOptions, at: Location, document: Document) -> None:
    if (stream.read is None) == (stream.parent is None):
        raise document.error(
            at, f'stream "{at[-1]}" needs either "read" (a source) or "from" (another stream).'
        )
    for option in ("format", "time", "quality", "arrival", "order"):
        if stream.parent and option in stream.model_fields_set:
            raise document.error(
                (*at, option), f'"{option}" belongs to the stream that reads. Move it there.'
            )


def _check_sinks(streams: Mapping[str, StreamOptions], document: Document) -> None:
    sources = [stream.read for stream in streams.values() if stream.read]
    written: set[tuple[str, str]] = set()
    for name, stream in streams.items():
        for index, sink in enumerate(stream.write):
            at, address = ("streams", name, "write", index), sink.address()
            target = "" if sink.keeps is Keeps.LAST_RESULT else name, address
            if target in written:
                raise document.error(at, f"{address} is written twice. Remove or change one.")
            written.add(target)
            for source in sources:
                if source.name == sink.name and source.would_read(address):
                    raise document.error(
                        at, f"{address} is among this pipeline's inputs. Write to another folder."
                    )
