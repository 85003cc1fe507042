"""A text file that grows by rows, and is a valid file of its format whenever it is settled."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl

from taktline.connectors.file.disk import Appender
from taktline.connectors.file.reading import BLOCK
from taktline.model.errors import OutputLost
from taktline.model.format import MAX_RECORD, Format


@dataclass
class Body:
    """A file short of its closing: `size` bytes before compression, and `length` after."""

    columns: list[str] = field(default_factory=list)
    rows: int = 0
    size: int = 0
    length: int = 0


def columns_for(format: Format, held: list[str], frame: pl.DataFrame) -> list[str]:
    """The columns that rows are laid out in from this frame on; none if each row names its own."""
    if type(format).widen_file is Format.widen_file:
        return []
    return list(dict.fromkeys([*held, *frame.columns]))


def laid_out(frame: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """The frame in the columns that `columns_for` gave."""
    if not columns or frame.columns == columns:
        return frame
    given = frame.to_dict()
    return pl.DataFrame({n: given.get(n, pl.Series().clear(frame.height)) for n in columns})


class TextFile:
    """Appends rows behind a body, and drops whatever else the file holds."""

    def __init__(self, path: Path, compression: str | None, format: Format, body: Body) -> None:
        self.body, self._format = body, format
        self.out = Appender(path, compression, body.length)
        self.out.taken = body.size
        self._settled = False

    @classmethod
    @contextmanager
    def draft(cls, path: Path, compression: str | None, format: Format) -> Iterator["TextFile"]:
        """An empty file to fill, which is then settled and closed; or removed if that fails."""
        file = cls(path, compression, format, Body())
        try:
            yield file
            file.settle()
        except Exception:
            with suppress(OSError):
                path.unlink()
            raise
        finally:
            file.out.close()

    def takes(self, frame: pl.DataFrame) -> bool:
        """Whether the file's opening also holds for these rows."""
        held, opening = self.body.columns, self._format.opening
        columns = columns_for(self._format, held, frame)
        return columns == held or opening(columns) == opening(held)

    def begin(self, columns: list[str]) -> None:
        """Start an empty file."""
        self.body.columns = columns
        self.out.write(self._format.opening(columns))

    def copy(self, old: BinaryIO, body: Body, columns: list[str]) -> None:
        """Start an empty file with a body that `old` has, in whatever columns it has it now."""
        self.body = replace(body, columns=columns)
        self._format.widen_file(old, cast(BinaryIO, self.out), columns, body.rows)

    def copy_as_is(self, old: BinaryIO, body: Body) -> None:
        """Start an empty file with the bytes of a body that `old` begins with."""
        self.body = replace(body)
        while left := body.size - self.out.taken:
            if not self.out.write(old.read(min(left, BLOCK))):
                raise OutputLost("the file lacks rows that were written to it.")

    def add(self, frame: pl.DataFrame) -> None:
        """Append rows that the file `takes`."""
        self.body.columns = columns_for(self._format, self.body.columns, frame)
        data = self._format.encode(laid_out(frame, self.body.columns))
        if self._settled and self._format.closing:
            self.out.cut(self.body.length)
        self._settled = False
        if self.body.rows:
            self.out.write(self._format.between)
        self.out.write(data)
        self.body.rows += frame.height

    def settle(self) -> None:
        """Close the file off, make it safe from a crash, and bring `body` up to date."""
        if not self._settled:
            self.out.drain()
            self.body.size, self.body.length = self.out.taken, self.out.length
            self.out.write(self._format.closing)
            self.out.sync()
            self.out.taken, self._settled = self.body.size, True


def survey(old: BinaryIO, format: Format, frame: pl.DataFrame) -> tuple[Body, bytes] | None:
    """The body of a file that came from elsewhere, and the line end that it lacks, if any.

    None if this format's rows cannot go behind it. Without a header, `rows` is at most 1.
    """
    if format.opening(["a"]) != format.opening(["b"]):
        return _survey_table(old, format, frame.columns)
    head = tail = old.read(BLOCK)
    size = len(head)
    while block := old.read(BLOCK):
        size, tail = size + len(block), tail[-BLOCK:] + block
    columns = columns_for(format, [], frame)
    if not format.closing:
        return Body(columns, 1, size), b"" if tail.rstrip(b"\0").endswith(b"\n") else b"\n"
    opening, closing = format.opening([]).strip(), format.closing.strip()
    if not head.lstrip().startswith(opening) or not tail.rstrip().endswith(closing):
        return None
    kept = tail.rstrip().removesuffix(closing).rstrip()
    return Body(columns, int(kept.strip() != opening), size - len(tail) + len(kept)), b""


def _survey_table(old: BinaryIO, format: Format, ours: list[str]) -> tuple[Body, bytes] | None:
    header, probe = old.readline(MAX_RECORD), format.opening(["a", "b"])
    if len(probe) != len("a,b\n"):  # lines cannot be counted in a wide encoding
        return None
    columns = ours
    if header != format.opening(ours):
        with suppress(UnicodeError, csv.Error):
            columns = next(csv.reader([header.decode()], delimiter=chr(probe[1])))
    if header != format.opening(columns) or len(set(columns)) < len(columns):
        return None
    body, quoted, line = Body(columns, 0, len(header)), 0, header
    for line in old:
        quoted ^= line.count(b'"') % 2
        body.rows += not quoted
        body.size += len(line)
    return None if quoted else (body, b"" if line.endswith(b"\n") else b"\n")
