"""The files of a live run.

Rows that are appended after the last mark are cut off again. A file that appears by rename cannot
be taken back, since a reader may have moved it. So a note beside the output says beforehand which
entries it holds, and those are skipped when they come again.
"""

import os
import re
from abc import abstractmethod
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from taktline.connectors.file import disk
from taktline.connectors.file.reading import open_content
from taktline.connectors.file.text import Body, TextFile, columns_for, survey
from taktline.model.errors import InputError, Unavailable
from taktline.model.format import Format
from taktline.model.schema import concat
from taktline.model.sink import Entry, Mark, Target, Writer

_CHANGED = "something else changed the file while it was written"


class _LiveWriter(Writer):
    """Gathers entries, and keeps the note.

    Notes and marks have one form: the entries `through` a number are safe, and `file` describes
    what holds the last of them. Each note has a higher `serial`, and a mark follows its note.
    """

    gathers: int
    """How many bytes of rows may wait in memory."""

    def __init__(self, path: Path, format: Format, target: Target, mark: Mark | None) -> None:
        self._path, self._format = path, format
        self._owner = disk.short(f"{target.token} {target.shape.stream}")
        self._waiting: list[Entry] = []
        self._weight = 0.0
        self._note = disk.beside(path, "state")
        self._claim = disk.Claim(path)
        try:
            self._recover(disk.readable(mark or {}))
        except BaseException:
            self.close()
            raise

    def write(self, entry: Entry) -> None:
        if entry.number > self._through:
            self._waiting.append(entry)
            self._weight += entry.frame.estimated_size()
            if self._weight >= self.gathers:
                self._drain()

    def close(self) -> None:
        self._claim.release()

    @abstractmethod
    def _resume(self, file: dict[str, Any] | None) -> None:
        """Go on from the `file` of the latest note or mark."""

    @abstractmethod
    def _store(self, entries: list[Entry]) -> None:
        """Write entries, and move `_through` past them."""

    def _drain(self) -> None:
        entries, self._waiting, self._weight = self._waiting, [], 0
        if entries:
            self._store(entries)

    def _recover(self, mark: Mark) -> None:
        note = disk.load_note(self._note)
        self._serial: int = max(note.get("serial", 0), mark.get("serial", 0))
        ours = bool(mark) and note.get("owner") == self._owner
        latest = note if ours and note["serial"] > mark["serial"] else mark
        self._through: int = latest.get("through", -1)
        # Whoever else has written here since has rows behind ours.
        file = latest.get("file") if ours or not note else None
        if latest is note and (move := note.get("move")) and self._draft(0).exists():
            path = self._path.with_name(move["to"])
            if disk.signature(path) == move["over"]:
                disk.put_in_place(self._draft(0), path)
            else:
                self._through, file = move["after"], None
                self._record(None)
        disk.remove_all(self._path, ".draft")
        self._resume(file)

    def _mark(self, file: dict[str, Any] | None) -> Mark:
        mark = {"version": disk.VERSION, "serial": self._serial, "through": self._through}
        return mark | {"file": file}

    def _record(self, file: dict[str, Any] | None, move: dict[str, Any] | None = None) -> None:
        self._serial += 1
        disk.save_note(self._note, self._mark(file) | {"owner": self._owner, "move": move})

    def _draft(self, ahead: int = 1) -> Path:
        """The hidden name of the file that the next note will announce."""
        return disk.beside(self._path, f"{self._serial + ahead}.draft")

    def _announce(self, path: Path, over: object, through: int, file: dict[str, Any]) -> None:
        """Put the finished draft in place of the file whose signature was `over`."""
        move = {"to": path.name, "over": over, "after": self._through}
        self._through = through
        self._record(file, move)
        if disk.signature(path) != over:
            raise Unavailable(_CHANGED)
        disk.put_in_place(self._draft(0), path)


class NumberingWriter(_LiveWriter):
    """Adds a complete, numbered file at each flush."""

    gathers = 2**26

    def flush(self) -> Mark:
        self._drain()
        return self._mark({"number": self._number})

    def _resume(self, file: dict[str, Any] | None) -> None:
        pattern = re.compile(rf"{re.escape(self._path.stem)}-(\d+){re.escape(self._path.suffix)}")
        found = (pattern.fullmatch(other.name) for other in self._path.parent.iterdir())
        numbers = [int(match[1]) for match in found if match]
        self._number: int = max([(file or {}).get("number", 0), *numbers])

    def _store(self, entries: list[Entry]) -> None:
        data = self._format.encode(concat(entry.frame for entry in entries))
        draft = disk.Appender(self._draft())
        try:
            draft.write(data)
            draft.sync()
        finally:
            draft.close()
        self._number += 1
        path = self._path.with_stem(f"{self._path.stem}-{self._number:06}")
        self._announce(path, None, entries[-1].number, {"number": self._number})


class AppendingWriter(_LiveWriter):
    """Appends to one text file, and to whatever takes its name."""

    gathers = 2**22
    _file: TextFile | None = None
    _safe: dict[str, Any] | None = None
    """The file as it was last settled; None while it has rows that are not."""

    def flush(self) -> Mark:
        self._drain()
        self._settle()
        return self._mark(self._safe)

    def close(self) -> None:
        if self._file and self._safe:
            # What is appended from now on is someone else's, and must not be cut off.
            with suppress(OSError):
                self._record(self._safe | {"closed": True})
        self._let_go()
        super().close()

    def _resume(self, file: dict[str, Any] | None) -> None:
        if not file or "body" not in file:
            return
        body = Body(**file["body"])
        if file.get("closed"):
            untouched = _state_of(self._path) == file["state"]
            self._record(file | {"closed": False} if untouched else None)
            if untouched:
                self._open(self._path, body)
            return
        for path in self._names_of(file["inode"]):
            if disk.seam(path, body.length) == file["seam"]:
                self._open(path, body)
        if not self._file or self._file.out.path != self._path:
            self._let_go()
            self._record(None)

    def _names_of(self, inode: int) -> list[Path]:
        """Where a file is now, if it is still in the folder."""
        if _state_of(self._path)[0] == inode:
            return [self._path]
        with os.scandir(self._path.parent) as entries:
            return [Path(e.path) for e in entries if e.inode() == inode and e.is_file()]

    def _store(self, entries: list[Entry]) -> None:
        for entry in entries:
            if self._file and not self._file.takes(entry.frame):
                self._settle()
            if self._safe and _state_of(self._path) != self._safe["state"]:
                self._let_go()
            if not self._file and not self._is_vacant(over := disk.signature(self._path)):
                self._adopt(over, entry.frame)
                if not self._file:
                    raise Unavailable(_CHANGED)
            if not self._file:
                self._replace(over, entry)
            elif not self._file.takes(entry.frame):
                self._replace(disk.signature(self._path), entry)
            else:
                self._safe = None
                self._file.add(entry.frame)
                self._through = entry.number

    def _is_vacant(self, signature: object) -> bool:
        if signature is None:
            return True
        with suppress(InputError, EOFError), open_content(self._path) as old:
            return not old.read(1)
        return False

    def _adopt(self, over: object, frame: pl.DataFrame) -> None:
        """Open a file that something else wrote or changed, and whose signature is `over`."""
        found, length = None, self._path.stat().st_size
        with suppress(InputError, EOFError), open_content(self._path) as old:
            found = survey(old, self._format, frame)
        if not found:
            raise Unavailable(
                f"the file is not complete {self._format.name} as this sink writes it, so rows "
                "cannot be added. Move it away, or choose another path"
            )
        body, line_end = found
        if self._format.closing:
            with open_content(self._path) as old, self._new_file() as draft:
                draft.copy_as_is(old, body)
            self._take_over(draft, over, self._through)
        elif disk.signature(self._path) == over:
            body.length = length
            self._open(self._path, body, line_end)
            self._record(self._safe)

    def _replace(self, over: object, entry: Entry) -> None:
        """Put a new file in place: the rows that there are, if any, and then the entry."""
        held = self._file.body if self._file else Body()
        columns = columns_for(self._format, held.columns, entry.frame)
        with self._new_file() as draft:
            if self._file:
                with open_content(self._path) as old:
                    draft.copy(old, held, columns)
            else:
                draft.begin(columns)
            draft.add(entry.frame)
        self._take_over(draft, over, entry.number)

    def _new_file(self) -> AbstractContextManager[TextFile]:
        return TextFile.draft(self._draft(), disk.compression_of(self._path), self._format)

    def _take_over(self, draft: TextFile, over: object, through: int) -> None:
        self._let_go()
        self._announce(self._path, over, through, _described(draft.out.path, draft.body))
        self._open(self._path, draft.body)

    def _open(self, path: Path, body: Body, line_end: bytes = b"") -> None:
        self._safe = None
        self._file = TextFile(path, disk.compression_of(self._path), self._format, body)
        self._file.out.write(line_end)
        self._settle()

    def _settle(self) -> None:
        if self._file and not self._safe:
            self._file.settle()
            out, status = self._file.out, self._file.out.status()
            if _state_of(out.path)[:2] == [status.st_ino, out.length]:
                self._safe = _described(out.path, self._file.body)
            else:  # rotated just now, and the rows went with it
                self._let_go()
                self._record(None)

    def _let_go(self) -> None:
        if self._file:
            self._file.out.close()
        self._file = self._safe = None


def _state_of(path: Path) -> list[int]:
    with suppress(FileNotFoundError):
        status = path.stat()
        return [status.st_ino, status.st_size, status.st_mtime_ns]
    return [-1, -1, -1]


def _described(path: Path, body: Body) -> dict[str, Any]:
    state = _state_of(path)
    seam = disk.seam(path, body.length) or ""
    return {"inode": state[0], "state": state, "body": asdict(body), "seam": seam}
