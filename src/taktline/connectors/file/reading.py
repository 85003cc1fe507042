"""A file's content, decompressed if its ending says so."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from taktline.connectors.file.disk import compression_of
from taktline.model.errors import InputError

BLOCK = 2**20
MAX_RATIO = 500
ANY_RATIO = 64 * 2**20
"""Beyond this size, content may be at most `MAX_RATIO` times the bytes that it came from."""

_SIP = 2048  # zstd unpacks all that it is given at once, and this much can be 64 MiB


def open_content(path: Path, compression: str | None = None, torn: bool = False) -> BinaryIO:
    """Reading raises InputError for damage, and EOFError if a compressed file is cut short.

    With `torn`, the content just ends there.
    """
    compression = compression or compression_of(path)
    file = path.open("rb")
    if not compression:
        return file
    blocks = _gzip_blocks(file) if compression == "gzip" else _zstd_blocks(file)
    blocks = _within_limit(_until_damage(blocks) if torn else blocks, file)
    return io.BufferedReader(_Unpacked(blocks, file.close))


class _Unpacked(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes], release: Callable[[], None]) -> None:
        self._blocks, self._release, self._rest = blocks, release, memoryview(b"")
        self._failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._failure:  # a failed generator would look like a complete file
            raise self._failure
        try:
            self._rest = self._rest or memoryview(next(filter(None, self._blocks), b""))
        except (InputError, EOFError, OSError) as error:
            self._failure = error
            raise
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        self._release()
        super().close()


def _gzip_blocks(file: BinaryIO) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=file) as members:
            while block := members.read1(BLOCK):
                yield block
    except (gzip.BadGzipFile, zlib.error) as error:
        raise _damaged("gzip", error) from error


def _zstd_blocks(file: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, since the library's own reader takes a cut file for a whole one."""
    import zstandard

    decompressor, frame = zstandard.ZstdDecompressor(), None
    try:
        while data := file.read(_SIP):
            while data:
                frame = frame or decompressor.decompressobj()
                yield frame.decompress(data)
                data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError as error:
        raise _damaged("zstd", error) from error
    if frame:
        raise EOFError("the zstd file ends within a frame")


def _within_limit(blocks: Iterator[bytes], file: BinaryIO) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        if (size := size + len(block)) > ANY_RATIO and size > MAX_RATIO * file.tell():
            raise InputError(
                f"it unpacks to more than the limit of {MAX_RATIO} times its size, which "
                "recorded data hardly do. If it is sound, unpack it first."
            )
        yield block


def _until_damage(blocks: Iterator[bytes]) -> Iterator[bytes]:
    with suppress(InputError, EOFError):
        yield from blocks


def _damaged(kind: str, error: Exception) -> InputError:
    return InputError(
        f"it is damaged, or not a {kind} file ({error}). Copy it again, or correct its ending."
    )
