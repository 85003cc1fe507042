"""Knows input files by their content.

An input is known by the longest beginning of it that was ever read. A file is that input if it
begins with the same bytes, whatever its name and however it is compressed. Of two files present
together, one that is merely the beginning of the other is a copy, and is passed over.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cmp_to_key
from itertools import pairwise
from typing import BinaryIO

from xxhash import xxh3_128

from taktline.engine.notices import cause
from taktline.engine.state.store import Store
from taktline.model.errors import InputError
from taktline.model.source import InputFile

HEAD = 512
BLOCK = 2**20


@dataclass(frozen=True)
class Known:
    """The first `size` bytes of an input. `stamp` is set if they were all of the file `name`."""

    id: str
    name: str
    size: int = 0
    digest: str = ""
    head: str = ""
    stamp: str = ""


def fingerprint(data: bytes) -> str:
    """A short digest."""
    return xxh3_128(data).hexdigest()


@contextmanager
def about(file: InputFile) -> Iterator[None]:
    """Name the file in whatever goes wrong with it."""
    try:
        yield
    except EOFError as error:
        raise InputError(f"{file.name}: the file is cut short. Copy it again.") from error
    except (InputError, OSError) as error:
        text = error.strerror if isinstance(error, OSError) and error.strerror else cause(error)
        named = text if text.startswith(file.name) else f"{file.name}: {text}"
        raise InputError(named if named.endswith("?") else f"{named}.") from error


def read_up_to(handle: BinaryIO, size: int) -> bytes:
    """So many bytes, or fewer at the end; a decompressor may give less in one read."""
    data = handle.read(size)
    while len(data) < size and (more := handle.read(size - len(data))):
        data += more
    return data


def blocks(handle: BinaryIO, size: int) -> Iterator[bytes]:
    """The next `size` bytes, or as many as there are."""
    while size and (block := handle.read(min(size, BLOCK))):
        size -= len(block)
        yield block


class Inputs:
    """The inputs that a store remembers under a prefix."""

    def __init__(self, store: Store | None, prefix: str = "input/") -> None:
        self._store, self._prefix = store, prefix
        self._known: dict[str, Known] = {}
        self._by_head: defaultdict[str, set[str]] = defaultdict(set)
        self._head_sizes: set[int] = set()
        self._by_stamp: dict[tuple[str, str], str] = {}
        self._heads: dict[str, tuple[str, bytes]] = {}
        self._unsaved: set[str] = set()
        for state in store.under(prefix).values() if store else ():
            self.note(Known(**state))
        self._unsaved.clear()

    def __getitem__(self, input_id: str) -> Known:
        return self._known[input_id]

    def note(self, known: Known) -> None:
        """Remember an input, unless more of it is known already."""
        if known.id in self._known and self._known[known.id].size > known.size:
            return
        self._known[known.id] = known
        self._unsaved.add(known.id)
        if known.size:
            self._by_head[known.head].add(known.id)
            self._head_sizes.add(min(known.size, HEAD))
        if known.stamp:
            self._by_stamp[known.name, known.stamp] = known.id

    def save(self) -> None:
        """Write what was noted, within a transaction. Call `saved` once that has succeeded."""
        if self._store:
            self._store.put({key: asdict(self._known[key]) for key in self._unsaved}, self._prefix)

    def saved(self) -> None:
        """The last `save` is on disk."""
        self._unsaved.clear()

    def is_unchanged(self, file: InputFile) -> bool:
        """Whether the file has not been touched since it was read to its end."""
        known = self._known.get(self._by_stamp.get((file.name, file.stamp), ""))
        return known is not None and known.stamp == file.stamp

    def recognise(self, file: InputFile, taken: set[str]) -> Known:
        """The longest known input, not yet taken, that a file begins with; or else a new one."""
        if self.is_unchanged(file) and self._by_stamp[file.name, file.stamp] not in taken:
            return self._known[self._by_stamp[file.name, file.stamp]]
        best = Known(secrets.token_hex(6), file.name)
        candidates = sorted(self._resembling(file) - taken, key=lambda key: self._known[key].size)
        if candidates:
            hasher, done = xxh3_128(), 0
            with about(file), suppress(EOFError), file.open() as handle:
                for known in map(self._known.__getitem__, candidates):
                    for block in blocks(handle, known.size - done):
                        hasher.update(block)
                    done = known.size
                    best = known if hasher.hexdigest() == known.digest else best
        return best

    def is_readable(self, file: InputFile) -> bool:
        """Whether the start of a file can be read."""
        with suppress(InputError):
            return bool(self._head(file))
        return False

    def resembles_another(self, file: InputFile) -> bool:
        """Whether a file starts like a known input, so that it may be a copy in the making."""
        return bool(self._resembling(file))

    def copies(self, files: Sequence[InputFile]) -> dict[str, str]:
        """The names of the files that another file begins with, each with that other's name."""
        self._heads = {f.name: self._heads[f.name] for f in files if f.name in self._heads}
        if len(files) < 2:
            return {}

        def order(first: InputFile, second: InputFile) -> int:
            return self._compare(first, second)[0]

        by_content = sorted(files, key=cmp_to_key(order), reverse=True)
        return {a.name: b.name for b, a in pairwise(by_content) if self._compare(a, b)[1]}

    def _resembling(self, file: InputFile) -> set[str]:
        head = self._head(file) if self._head_sizes else b""
        prints = (fingerprint(head[:size]) for size in self._head_sizes if size <= len(head))
        return {key for each in prints for key in self._by_head.get(each, ())}

    def _head(self, file: InputFile) -> bytes:
        if self._heads.get(file.name, ("", b""))[0] != file.stamp:
            with about(file), file.open() as handle:
                self._heads[file.name] = file.stamp, read_up_to(handle, HEAD)
        return self._heads[file.name][1]

    def _compare(self, first: InputFile, second: InputFile) -> tuple[int, bool]:
        """Their order by content, and whether `second` begins with all of `first`."""
        one, other = self._head(first), self._head(second)
        if one == other and len(one) == HEAD:
            size = 8 * HEAD
            with about(first), first.open() as left, second.open() as right:
                while (one := read_up_to(left, size)) == (other := read_up_to(right, size)) and one:
                    size = min(2 * size, BLOCK)
        return (one > other) - (one < other), other.startswith(one)
