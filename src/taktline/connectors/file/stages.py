"""The rows of a finite run while they wait to be published, for each kind of format."""

import os
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import polars as pl

from taktline.connectors.file.disk import Appender, put_in_place, seam
from taktline.connectors.file.reading import open_content
from taktline.connectors.file.text import Body, TextFile, columns_for
from taktline.model.batch import RECORD, no_rows
from taktline.model.columns import Columns
from taktline.model.errors import InputError, OutputLost, Unavailable
from taktline.model.format import Format
from taktline.model.sink import Mark
from taktline.model.state import pack, unpack

_LENGTH = struct.Struct("<Q")


class Stage(ABC):
    """A hidden file of rows. One of `begin`, `resume` and `recover` opens it."""

    def __init__(self, path: Path, compression: str | None, format: Format) -> None:
        self._path, self._compression, self._format = path, compression, format
        self._draft = path.with_suffix(".draft")
        self._out: Appender | None = None

    @abstractmethod
    def begin(self) -> None:
        """Start with no rows."""

    @abstractmethod
    def resume(self, mark: Mark) -> None:
        """Keep the staged rows through a mark. Raises OutputLost if they are not all there."""

    @abstractmethod
    def recover(self, published: Path, mark: Mark) -> None:
        """Start with the rows through a mark, from a file that begins with them."""

    @abstractmethod
    def add(self, frame: pl.DataFrame) -> None:
        """Append rows, whose columns may be new."""

    @abstractmethod
    def settle(self) -> Mark:
        """Make the rows safe, and describe them; `rows` is their number."""

    @abstractmethod
    def finish(self) -> Path:
        """After `settle`: the complete file, under a hidden name."""

    def close(self) -> None:
        """Never raises."""
        if self._out:
            self._out.close()

    def _holds(self, mark: Mark, length: int) -> bool:
        return bool(seam(self._path, length) == mark["seam"])

    def _seam(self, length: int) -> str:
        if (found := seam(self._path, length)) is None:
            raise Unavailable("its hidden file was deleted while it was written")
        return found


class TextStage(Stage):
    """The staged file is the result itself."""

    def begin(self) -> None:
        self._begin(columns_for(self._format, [], no_rows()))

    def resume(self, mark: Mark) -> None:
        if self._holds(mark, mark["body"]["length"]):
            self._open(Body(**mark["body"]))
        elif self._path.exists():  # it was rewritten after the mark
            self.recover(self._path, mark)
        else:
            raise OutputLost("nothing is staged.")

    def recover(self, published: Path, mark: Mark) -> None:
        body = Body(**mark["body"])
        self._rewrite(published, body, body.columns)
        if not self._compression and not self._holds(mark, body.length):
            raise OutputLost("the rows are not those that were written.")

    def add(self, frame: pl.DataFrame) -> None:
        if not self._file.body.rows:
            self._begin(columns_for(self._format, [], frame))
        elif not self._file.takes(frame):
            self._file.settle()
            body = self._file.body
            self._rewrite(self._path, body, columns_for(self._format, body.columns, frame))
        self._file.add(frame)

    def settle(self) -> Mark:
        self._file.settle()
        body = self._file.body
        return {"rows": body.rows, "body": asdict(body), "seam": self._seam(body.length)}

    def finish(self) -> Path:
        self.close()
        return self._path

    def _begin(self, columns: list[str]) -> None:
        self._open(Body())
        self._file.begin(columns)

    def _open(self, body: Body) -> None:
        self.close()
        self._file = TextFile(self._path, self._compression, self._format, body)
        self._out = self._file.out

    def _rewrite(self, source: Path, body: Body, columns: list[str]) -> None:
        opening = self._format.opening(columns)
        with open_content(source, self._compression, torn=True) as old:
            same = old.read(len(opening)) == opening
        with (
            open_content(source, self._compression, torn=True) as old,
            TextFile.draft(self._draft, self._compression, self._format) as draft,
        ):
            if same:
                draft.copy_as_is(old, body)
            elif columns:
                draft.copy(old, body, columns)
            if columns == body.columns and draft.out.taken != body.size:
                raise OutputLost("the rows are not those that were written.")
        self.close()
        put_in_place(self._draft, self._path)
        self._open(draft.body)


class WholeStage(Stage):
    """Frames are staged one behind the other, and become one file when all columns are known."""

    def begin(self) -> None:
        self._open(0, 0, Columns())

    def resume(self, mark: Mark) -> None:
        if not self._holds(mark, mark["length"]):
            raise OutputLost("nothing is staged.")
        self._open(mark["length"], mark["rows"], Columns(mark["columns"]))

    def recover(self, published: Path, mark: Mark) -> None:
        self._open(0, 0, Columns(mark["columns"]))
        schema = self._columns.schema
        with suppress(InputError), published.open("rb") as file:
            pieces = self._format.decoder().decode_whole(file, {})
            for frame in (frame for piece in pieces for frame in piece.frames):
                kept = frame.head(mark["rows"] - self._rows).drop(RECORD).to_dict()
                # Later rows only widened these, so going back to the mark's types is exact.
                self.add(pl.DataFrame([kept[n].cast(t, strict=False) for n, t in schema.items()]))
                if self._rows == mark["rows"]:
                    return
        raise OutputLost("the file lacks rows that were written to it.")

    def add(self, frame: pl.DataFrame) -> None:
        blob = pack({"rows": self._columns.fit(frame)})
        self._file.write(_LENGTH.pack(len(blob)))
        self._file.write(blob)
        self._rows += frame.height

    def settle(self) -> Mark:
        self._file.sync()
        length, columns = self._file.length, self._columns.snapshot()
        return {
            "rows": self._rows,
            "length": length,
            "seam": self._seam(length),
            "columns": columns,
        }

    def finish(self) -> Path:
        try:
            with self._draft.open("wb") as file:
                self._format.write_whole(self._frames, file)
                file.flush()
                os.fsync(file.fileno())
        except Exception:
            self._draft.unlink(missing_ok=True)
            raise
        self.close()
        return self._draft

    def _open(self, length: int, rows: int, columns: Columns) -> None:
        self.close()
        self._out = self._file = Appender(self._path, None, length)
        self._rows, self._columns = rows, columns

    def _frames(self) -> Iterator[pl.DataFrame]:
        if not self._rows:
            yield no_rows()
        with self._path.open("rb") as file:
            while size := file.read(_LENGTH.size):
                try:
                    frame = unpack(file.read(min(*_LENGTH.unpack(size), self._file.length)))["rows"]
                except (ValueError, struct.error):
                    raise OutputLost(f"{self._path} is damaged.") from None
                yield self._columns.conform(frame)
