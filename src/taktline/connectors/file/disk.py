"""The steps by which output reaches a disk and stays there. Each is safe to be interrupted."""

import gzip
import hashlib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from taktline.model.disk import sync_folder
from taktline.model.errors import StateError, Unavailable
from taktline.model.format import COMPRESSIONS

VERSION = 1
"""Of marks, and of the notes that are kept in files."""

_SAMPLE = 4096
_GATHER = 2**18
_WRITE_BACK = 2**23


def compression_of(path: Path) -> str | None:
    """The compression that a file's ending names."""
    return COMPRESSIONS.get(path.suffix.lower())


def short(text: str) -> str:
    """Any text as a few characters that are safe in a file's name."""
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def beside(path: Path, role: str) -> Path:
    """A hidden file that belongs to `path`, with a name that is never too long."""
    return path.with_name(f".{path.name[:40]}.{short(path.name)[:6]}.{role}")


def remove_all(path: Path, ending: str) -> None:
    """Remove the hidden files of `path` that have this ending."""
    start = beside(path, "").name
    for other in path.parent.iterdir():
        if other.name.startswith(start) and other.name.endswith(ending):
            other.unlink(missing_ok=True)


class Claim:
    """The sole right to write a path. It ends with the process, however that ends."""

    def __init__(self, path: Path) -> None:
        from filelock import FileLock, Timeout

        if path.exists() and not path.is_file():
            what = (
                "a folder" if path.is_dir() else 'not a regular file; to print rows, use "console"'
            )
            raise Unavailable(f"it is {what}. Name a file")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(beside(path, "lock"), timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise Unavailable(
                "another sink or pipeline is writing this file. Give each its own path"
            ) from None

    def release(self) -> None:
        """Never raises."""
        if self._lock.is_locked:
            with suppress(OSError):  # whoever locks a removed file notices, and tries again
                Path(self._lock.lock_file).unlink()
            with suppress(OSError):
                self._lock.release()


def seam(path: Path, length: int) -> str | None:
    """A digest of the first and last bytes before `length`; None if the file is not that long."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        head = file.read(min(length, _SAMPLE))
        file.seek(max(length - _SAMPLE, 0))
        if len(tail := file.read(len(head))) == min(length, _SAMPLE):
            return hashlib.sha256(head + tail).hexdigest()[:24]
    return None


def signature(path: Path) -> list[Any] | None:
    """What stays as long as a file is at most renamed; None if there is no file."""
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns, seam(path, status.st_size)]
    return None


def put_in_place(draft: Path, path: Path) -> None:
    """Give a finished file its name, and the rights of the file that it replaces."""
    with suppress(FileNotFoundError, PermissionError):
        shutil.copymode(path, draft)
    draft.replace(path)
    sync_folder(path.parent)


def save_note(path: Path, note: dict[str, Any]) -> None:
    """Replace a small JSON file in one step."""
    draft = Appender(path.with_name(f"{path.name}.draft"))
    try:
        draft.write(json.dumps(note | {"version": VERSION}).encode())
        draft.sync()
    finally:
        draft.close()
    put_in_place(draft.path, path)


def load_note(path: Path) -> dict[str, Any]:
    """What `save_note` stored; empty if that is gone or damaged."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        return readable(dict(json.loads(path.read_bytes())))
    return {}


def readable(note: dict[str, Any]) -> dict[str, Any]:
    """A mark or a note, unless a later release wrote it."""
    if note.get("version", VERSION) > VERSION:
        raise StateError("the file was written by a newer release of Taktline. Upgrade this one.")
    return note


class Appender:
    """Adds bytes to a file that is cut to `length`. Compressed, it grows by whole members."""

    def __init__(self, path: Path, compression: str | None = None, length: int = 0) -> None:
        self.path, self.length, self._compression = path, length, compression
        self.taken = 0
        """The bytes given to `write`."""
        self._gathered = bytearray()
        self._written_back = length
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._descriptor = os.open(path, flags, 0o666)
        try:
            self.cut(length)
        except OSError:
            self.close()
            raise

    def write(self, data: bytes) -> int:
        """Small pieces gather; large ones are not copied."""
        self.taken += len(data)
        if len(data) >= _GATHER:
            self.drain()
            self._append(data)
        else:
            self._gathered += data
            if len(self._gathered) >= _GATHER:
                self.drain()
        return len(data)

    def drain(self) -> None:
        """Bring the file, and `length`, up to date."""
        if self._gathered:
            data, self._gathered = bytes(self._gathered), bytearray()
            self._append(data)

    def sync(self) -> None:
        """Make all that was written safe. Even an empty compressed file is then valid."""
        self.drain()
        if not self.length:
            self._append(b"")
        os.fsync(self._descriptor)

    def cut(self, length: int) -> None:
        """Drop what lies behind `length`."""
        if self.status().st_size > length:
            os.ftruncate(self._descriptor, length)
        self.length = length

    def status(self) -> os.stat_result:
        """Of the open file, whatever its name is now."""
        return os.fstat(self._descriptor)

    def close(self) -> None:
        """Drops what has gathered. Never raises."""
        descriptor, self._descriptor = self._descriptor, -1
        with suppress(OSError):
            os.close(descriptor)

    def _append(self, data: bytes) -> None:
        rest = memoryview(self._compressed(data))
        self.length += len(rest)
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]
        if self.length - self._written_back >= _WRITE_BACK and hasattr(os, "posix_fadvise"):
            # This starts the disk on the new pages now, which keeps the next sync short.
            os.posix_fadvise(self._descriptor, self._written_back, 0, os.POSIX_FADV_DONTNEED)
            self._written_back = self.length

    def _compressed(self, data: bytes) -> bytes:
        if self._compression == "zstd":
            import zstandard

            return zstandard.ZstdCompressor(write_checksum=True).compress(data)
        return gzip.compress(data, 3, mtime=0) if self._compression else data
