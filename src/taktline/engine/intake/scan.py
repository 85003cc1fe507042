"""Reads one input file in chunks, from a position that survives a restart."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import BinaryIO

from xxhash import xxh3_128

from taktline.engine.intake.inputs import HEAD, Known, about, blocks, fingerprint, read_up_to
from taktline.model.batch import State
from taktline.model.errors import InputError
from taktline.model.format import Cursor, Decoded, Decoder, Format, Supply
from taktline.model.source import InputFile

CHUNK = 4 * 2**20
FIRST_CHUNK = 2**18
CELLS = 4_000_000
"""Chunks shrink to about this many cells, as a few bytes of a sparse stream fill a wide row."""

_SEAM = 4096


class Torn(Exception):
    """The last line of an input was read as a whole record, and has grown since."""


@dataclass(frozen=True)
class Position:
    """How far an input has been read. `ragged` says that it ended there without a line end."""

    offset: int = 0
    cursor: Cursor = field(default_factory=dict)
    ended: bool = False
    ragged: bool = False


@dataclass(frozen=True)
class Chunk:
    """Decoded records, and where reading stands behind them."""

    stream: str
    known: Known
    format: Format
    decoded: Decoded
    position: Position
    types: State


class Scan:
    """Reads a file from a position, and again as it grows."""

    def __init__(
        self, stream: str, known: Known, position: Position, format: Format, decoder: Decoder
    ) -> None:
        self._stream, self._format, self._decoder = stream, format, decoder
        self.known, self.position = known, position
        self._hasher = xxh3_128()
        self._hashed = 0
        self._head = self._seam = b""
        self.unfinished = False
        """Whether bytes behind the position wait for the end of their record."""

    def continues_in(self, handle: BinaryIO) -> bool:
        """Whether a file still has this input's first and last bytes; if so, go to the position.

        This spares a growing file from being hashed anew at every look.
        """
        if self._format.whole or not self._hashed or not handle.seekable():
            return False
        handle.seek(0)
        if read_up_to(handle, len(self._head)) != self._head:
            return False
        handle.seek(self._hashed - len(self._seam))
        return read_up_to(handle, len(self._seam)) == self._seam

    def chunks(
        self, file: InputFile, handle: BinaryIO, finished: bool, named: bool = True
    ) -> Iterator[Chunk]:
        """Read to the end of a handle that is new, or has passed `continues_in`.

        Without `named`, the file's name may by now stand for other content.
        """
        file = file if named else replace(file, stamp="")
        with about(file):
            if self._format.whole:
                yield from self._whole(file, handle)
            else:
                yield from self._streamed(file, handle, finished)

    def _streamed(self, file: InputFile, handle: BinaryIO, finished: bool) -> Iterator[Chunk]:
        for block in blocks(handle, self.position.offset - self._hashed):
            self._hash(block)
        if self._hashed != self.position.offset:
            raise InputError("it changed while it was read. Run again")
        data = read_up_to(handle, size := min(CHUNK, FIRST_CHUNK))
        if self.position.ragged and data and data[:1] not in b"\r\n":
            raise Torn
        if self.position.ended and not data:
            yield self._chunk(file, Decoded(), self.position, at_end=True)
            return
        cursor, more = copy.deepcopy(self.position.cursor), len(data) == size
        while True:
            supply = Supply.MORE if more else Supply.END if finished else Supply.PAUSE
            decoded = self._decoder.decode(data, cursor, supply)
            self._hash(memoryview(data)[: decoded.consumed])
            rest, ended = data[decoded.consumed :], supply is Supply.END
            ragged = ended and self._seam.rstrip(b"\0")[-1:] not in b"\r\n"
            position = Position(self._hashed, copy.deepcopy(cursor), ended, ragged)
            yield self._chunk(file, decoded, position, at_end=not more and not rest)
            if not more:
                self.unfinished = bool(rest.strip())
                return
            cells = sum(frame.height * frame.width for frame in decoded.frames)
            size = min(CHUNK, max(len(data) * CELLS // (cells + 1), FIRST_CHUNK // 4))
            fresh = read_up_to(handle, size)
            data, more = rest + fresh, len(fresh) == size

    def _whole(self, file: InputFile, handle: BinaryIO) -> Iterator[Chunk]:
        for block in blocks(handle, 2**63):
            self._hash(block)
        cursor = copy.deepcopy(self.position.cursor)
        if not self.position.ended:
            with file.open() as again:
                for decoded in self._decoder.decode_whole(again, cursor):
                    position = Position(self._hashed, copy.deepcopy(cursor))
                    yield self._chunk(file, decoded, position, at_end=False)
        yield self._chunk(file, Decoded(), Position(self._hashed, cursor, ended=True), at_end=True)

    def _hash(self, data: bytes | memoryview) -> None:
        self._hasher.update(data)
        self._hashed += len(data)
        self._head += data[: HEAD - len(self._head)]
        self._seam = (self._seam + data[-_SEAM:])[-_SEAM:]

    def _chunk(self, file: InputFile, decoded: Decoded, position: Position, at_end: bool) -> Chunk:
        self.position = position
        self.known = replace(
            self.known,
            name=file.name,
            size=self._hashed,
            digest=self._hasher.hexdigest(),
            head=fingerprint(self._head),
            stamp=file.stamp if at_end else "",
        )
        types = self._decoder.snapshot()
        return Chunk(self._stream, self.known, self._format, decoded, position, types)
