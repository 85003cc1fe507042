"""Follows files that grow, appear, are renamed or are replaced."""

import os
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from taktline.engine.intake.inputs import Inputs, about
from taktline.engine.intake.reading import Reading
from taktline.engine.intake.scan import Chunk, Position, Scan, Torn
from taktline.engine.notices import cause, warn
from taktline.model.errors import InputError, PipelineError
from taktline.model.source import FileStore, InputFile

POLL = 0.2
SETTLE = 3.0
"""For how long a new file that starts like a known one must be still, as it may be a copy."""

PATIENCE = 10.0
"""After how long the user hears of a file that stays unreadable, or ends in half a record."""

OPEN_FILES = 0 if os.name == "nt" else 32
"""Files are kept open so that their last lines can be read after they were renamed away.
On Windows that would forbid the renaming."""


@dataclass
class _Watch:
    """What is known of one name."""

    file: InputFile
    changed: float = field(default_factory=time.monotonic)
    appeared: float = field(default_factory=time.monotonic)
    read: str = ""
    scan: Scan | None = None
    trouble: str = ""


class Follower:
    """Reads what is new in a store's files, from a thread of its own.

    `inputs` is its own picture, which runs ahead of what the engine has processed and stored.
    """

    def __init__(self, source: FileStore, reading: Reading, inputs: Inputs) -> None:
        self._source, self._reading, self._inputs = source, reading, inputs
        self._watches: dict[str, _Watch] = {}
        self._handles: dict[str, BinaryIO] = {}
        self._positions: dict[str, Position] = {}
        self.stopping = threading.Event()
        self.listening_since: int | None = None

    def chunks(self) -> Generator[Chunk, None, None]:
        """New records for ever; or, if the source is not live, those there now."""
        try:
            while not self.stopping.is_set():
                began = time.thread_time()
                files = self._source.files()
                cost = time.thread_time() - began
                for chunk in self._look(files):
                    self._inputs.note(chunk.known)
                    self._positions[chunk.known.id] = chunk.position
                    yield chunk
                self.listening_since = self.listening_since or time.monotonic_ns()
                if not self._source.live:
                    return
                self.stopping.wait(min(max(POLL, 200 * cost), 30))
        finally:
            for handle in self._handles.values():
                handle.close()

    def _look(self, files: list[InputFile]) -> Iterator[Chunk]:
        listed, now = {file.name: file for file in files}, time.monotonic()
        for name in self._watches.keys() - listed.keys():
            yield from self._guarded(self._watches[name], self._drain(self._watches[name]))
            del self._watches[name]
        strangers = []
        for name, file in listed.items():
            watch = self._watches.setdefault(name, _Watch(file))
            if watch.file.stamp != file.stamp:
                watch.file, watch.changed, watch.trouble = file, now, ""
            if watch.read != file.stamp and watch.scan:
                yield from self._guarded(watch, self._grown(watch))
            if watch.read != file.stamp:
                strangers.append(watch)
            elif watch.trouble and now - watch.changed > PATIENCE:
                warn(watch.trouble)
                watch.trouble = ""
        if strangers:
            copies = self._copies()
            for watch in strangers:
                if watch.file.name in copies or not watch.file.size:
                    watch.read = watch.file.stamp
                else:
                    yield from self._guarded(watch, self._stranger(watch))

    def _copies(self) -> dict[str, str]:
        """Without the files that cannot be read yet, which are found out in their turn."""
        files = [w.file for w in self._watches.values() if self._inputs.is_readable(w.file)]
        try:
            return self._inputs.copies(files)
        except InputError:
            return {}

    def _guarded(self, watch: _Watch, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """A bad file waits for its next change; the others go on."""
        try:
            yield from chunks
        except (InputError, PipelineError, Torn) as error:
            if not self._source.live:
                raise InputError(f"{cause(error)}.") from error
            watch.read, watch.scan = watch.file.stamp, None
            watch.trouble = f"{cause(error)}. It is tried again when it changes."

    def _drain(self, watch: _Watch) -> Iterator[Chunk]:
        """Read the rest of the file that was open under this name, wherever it is now."""
        if handle := self._handles.pop(watch.file.name, None):
            with about(watch.file), handle:
                if watch.scan and watch.scan.continues_in(handle):
                    yield from watch.scan.chunks(watch.file, handle, finished=False, named=False)

    def _grown(self, watch: _Watch) -> Iterator[Chunk]:
        yield from self._drain(watch)
        with about(watch.file):
            handle = self._handles[watch.file.name] = watch.file.open()
            if watch.scan and watch.scan.continues_in(handle):
                yield from self._read(watch, watch.scan, handle)
            else:
                watch.scan, watch.appeared = None, time.monotonic()

    def _stranger(self, watch: _Watch) -> Iterator[Chunk]:
        file, now = watch.file, time.monotonic()
        taken = {other.scan.known.id for other in self._watches.values() if other.scan}
        known = self._inputs.recognise(file, set())
        if known.id in taken:
            # The name that had this input may not have been looked at since it was renamed.
            if now - watch.appeared < SETTLE:
                return
            known = self._inputs.recognise(file, taken)
        unsettled = now - watch.changed < SETTLE and now - watch.appeared < 20 * SETTLE
        if (
            self._source.live
            and not known.size
            and unsettled
            and self._inputs.resembles_another(file)
        ):
            return
        position = self._positions.get(known.id) or self._reading.position(known.id)
        watch.scan = Scan(self._reading.name, known, position, *self._reading.decoder(file))
        if self._inputs.is_unchanged(file) and position.offset == known.size:
            watch.read = file.stamp
            return
        with about(file):
            if stale := self._handles.pop(file.name, None):
                stale.close()
            handle = self._handles[file.name] = file.open()
        yield from self._read(watch, watch.scan, handle)

    def _read(self, watch: _Watch, scan: Scan, handle: BinaryIO) -> Iterator[Chunk]:
        yield from scan.chunks(watch.file, handle, finished=not self._source.live)
        watch.read = watch.file.stamp
        if scan.unfinished:
            watch.trouble = (
                f"{watch.file.name}: its last record has no line end, and waits for one. "
                "If the file is complete, add an empty line to it."
            )
        while len(self._handles) > OPEN_FILES:
            self._handles.pop(next(iter(self._handles))).close()
