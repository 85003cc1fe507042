"""Entries on their way to a table: a few in memory, the rest in numbered files."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from taktline.lake.files import Content, reopen, weight, write
from taktline.lake.layout import PART, RUN, grow
from taktline.lake.types import storable
from taktline.model.disk import sync_folder
from taktline.model.sink import Entry

BUFFER_BYTES = 24 * 2**20


class Stage:
    """Holds the files numbered above `landed` and through `last`.

    A file is laid out for its own rows alone, as the table may change before it lands.
    """

    def __init__(self, folder: Path, landed: int = 0, last: int = 0) -> None:
        self.folder = folder
        self.landed = landed
        self.last = max(landed, last)
        self._entries: list[Entry] = []
        self._schema = pl.Schema()
        self._bytes = 0

    @property
    def paths(self) -> list[Path]:
        """The files that wait."""
        return [self._path(number) for number in range(self.landed + 1, self.last + 1)]

    def contents(self) -> Iterator[Content]:
        """The files that wait, in order."""
        return map(reopen, self.paths)

    def add(self, entry: Entry) -> None:
        """Take an entry that has rows."""
        if (schema := entry.frame.schema) != self._schema:
            self.spill()
            self._schema = schema
        self._entries.append(entry)
        self._bytes += weight(entry.frame) + 32 * entry.frame.height  # with run and part
        if self._bytes >= BUFFER_BYTES:
            self.spill()

    def spill(self) -> None:
        """Move what is in memory to a file."""
        entries, self._entries, self._bytes = self._entries, [], 0
        if entries:
            frame = storable(pl.concat([entry.frame for entry in entries]))
            write(self._path(self.last + 1), grow((), frame.schema), frame, _origin(entries))
            self.last += 1

    def secure(self) -> None:
        """Make every entry safe from a crash."""
        self.spill()
        if self.last > self.landed:
            sync_folder(self.folder)

    def tidy(self) -> None:
        """Delete every file but those that wait."""
        if not (waiting := set(self.paths)):
            shutil.rmtree(self.folder, ignore_errors=True)
        for path in set(self.folder.glob("*")) - waiting:
            path.unlink()

    def clear(self) -> None:
        """Let go of all that waits."""
        self._entries, self._bytes, self.landed = [], 0, self.last
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:012}.parquet"


def _origin(entries: list[Entry]) -> list[pl.Series]:
    """Each row's run and part. As categories, they cost a fifth of the time to write."""
    heights = pl.lit(pl.Series([entry.frame.height for entry in entries]))
    numbers = pl.int_range(len(entries), dtype=pl.UInt32)
    index = pl.select(numbers.repeat_by(heights).explode()).to_series()
    named = {RUN: [entry.run for entry in entries], PART: [entry.part for entry in entries]}
    return [
        pl.Series(name, values, pl.Enum(sorted(set(values)))).gather(index)
        for name, values in named.items()
    ]
