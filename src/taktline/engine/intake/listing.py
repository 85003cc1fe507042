"""The files of a finite run, each recognised once, and their chunks in a fair order."""

from collections.abc import Generator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from taktline.engine.intake.inputs import Inputs, Known, about, blocks
from taktline.engine.intake.prefetch import Prefetch
from taktline.engine.intake.reading import Reading
from taktline.engine.intake.scan import Chunk, Scan
from taktline.engine.notices import tell
from taktline.model.errors import InputError
from taktline.model.source import FileStore, InputFile
from taktline.spec.graph import Graph


@dataclass(frozen=True)
class Listed:
    """A file, and the input that it is."""

    file: InputFile
    known: Known


def list_inputs(graph: Graph, inputs: Inputs) -> dict[str, list[Listed]]:
    """The files of each stream that reads files. Two streams' same file is the same input."""
    by_name: dict[str, Known] = {}
    listing: dict[str, list[Listed]] = {}
    for name, stream in graph.roots.items():
        if not isinstance(stream.read, FileStore):
            continue
        try:
            files = stream.read.files()
        except InputError as error:
            raise InputError(f"{graph.place(name, 'read')}: {error}") from error
        copies = inputs.copies(files)
        taken: set[str] = set()
        listing[name] = []
        for file in files:
            if file.name in copies:
                tell(f"{file.name} is passed over: {copies[file.name]} holds all that it holds.")
                continue
            if file.name not in by_name:
                by_name[file.name] = inputs.recognise(file, taken)
            taken.add(by_name[file.name].id)
            listing[name].append(Listed(file, by_name[file.name]))
    return listing


def is_read(listed: Listed, reading: Reading, inputs: Inputs) -> bool:
    """Whether a stream has read all that a file holds."""
    position = reading.position(listed.known.id)
    if not position.ended or position.offset != listed.known.size:
        return False
    if inputs.is_unchanged(listed.file):
        return True
    with about(listed.file), listed.file.open() as handle:
        return sum(map(len, blocks(handle, position.offset + 1))) == position.offset


def chunks_of(files: list[Listed], reading: Reading) -> Generator[Chunk, None, None]:
    """The unread records of a stream's files."""
    for listed in files:
        position = reading.position(listed.known.id)
        scan = Scan(reading.name, listed.known, position, *reading.decoder(listed.file))
        with ExitStack() as stack:
            with about(listed.file):
                handle = stack.enter_context(listed.file.open())
            yield from scan.chunks(listed.file, handle, finished=True)


def abreast(
    listing: Mapping[str, list[Listed]], readings: Mapping[str, Reading]
) -> Generator[Chunk, None, None]:
    """Chunks of all streams, read ahead, always from the stream whose time is furthest behind."""
    with ExitStack() as stack:
        feeds = {
            name: Prefetch(chunks_of(files, readings[name])) for name, files in listing.items()
        }
        for feed in feeds.values():
            stack.callback(feed.close)
        while feeds:
            name = min(feeds, key=lambda name: readings[name].reached)
            if chunk := feeds[name].take():
                yield chunk
            else:
                del feeds[name]
