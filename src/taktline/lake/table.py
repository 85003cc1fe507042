"""A table that writers change in turn, each change in one commit.

New files are made in a work folder and linked into the table just before their commit. A name
starts with the file's place among the rows, which a rewritten file inherits.
"""

import os
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from taktline.lake.files import Content, DataFile, look_into, merge
from taktline.lake.layout import Layout
from taktline.lake.log import GRACE, Log
from taktline.model.disk import make_folder, sync_folder
from taktline.model.errors import Unavailable

OWN = "_taktline"
"""The folder in a table for lock, work and staged rows. Delta tools pass over it."""

PATIENCE = 20
"""The seconds for which a writer waits for its turn, before it says so and tries anew."""

_PLACE = 19
_OUR_FILE = re.compile(r"[\w-]+-[0-9a-f]{32}\.parquet")


class Table:
    """One writer's hold on a table. All that changes it must run within `turn`."""

    def __init__(self, folder: Path, token: str) -> None:
        self.folder = folder
        self.log = Log(folder, token)
        self._work = folder / OWN / "work"

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other writers out, and see what they have done. Readers never wait."""
        make_folder(self.folder / OWN)
        try:
            held = FileLock(self.folder / OWN / "lock").acquire(PATIENCE, poll_interval=0.01)
        except Timeout:
            raise Unavailable(f'another pipeline is rewriting "{self.folder}".') from None
        with held:
            try:
                self.log.refresh()
                yield
            finally:
                shutil.rmtree(self._work, ignore_errors=True)

    def draft(self) -> Path:
        """A path for a new file, which lasts to the end of the turn unless it is committed."""
        return self._work / f"{uuid.uuid4().hex}.parquet"

    def look_into(self, file: DataFile) -> Content:
        """What one of the table's files, or a draft, holds."""
        return look_into(file, self.log.layout)

    def rewrite(
        self, files: Collection[DataFile], layout: Layout, keep: pl.Expr | None = None
    ) -> DataFile:
        """A draft with the rows of these files, or with those of them to `keep`."""
        return merge(self.draft(), layout, [self.look_into(file) for file in files], keep).file

    def holding(self, parts: Collection[str]) -> Iterator[tuple[DataFile, frozenset[str]]]:
        """The files with rows of these parts, and all parts in each."""
        wanted = frozenset(parts)
        for file in self.log.files if wanted else ():
            if file.parts and file.parts[0] == file.parts[1]:
                held = frozenset(file.parts)
            elif not file.parts or any(file.parts[0] <= part <= file.parts[1] for part in wanted):
                held = self.look_into(file).parts
            else:
                continue
            if held & wanted:
                yield file, held

    def commit(
        self,
        layout: Layout,
        changed: Mapping[DataFile, DataFile | None],
        appended: Collection[DataFile] = (),
        *,
        through: int | None = None,
        same_rows: bool = False,
    ) -> None:
        """Put drafts, or nothing, in the place of files, and add others behind them all."""
        version = self.log.version
        placed = [(old.path.name[:_PLACE], new) for old, new in changed.items() if new and new.rows]
        placed += [(f"{version + 1:012}-{i:06}", new) for i, new in enumerate(appended)]
        added = []
        try:
            for place, file in placed:
                name = re.sub(r"\W", "-", place) + f"-{uuid.uuid4().hex}.parquet"
                added.append(replace(file, path=self.folder / name))
                os.link(file.path, added[-1].path)
            sync_folder(self.folder)
            for file in changed:
                with suppress(FileNotFoundError):
                    os.utime(file.path)  # its time of grace starts now
            self.log.commit(
                self._work, layout, added, changed, through=through, same_rows=same_rows
            )
        except (OSError, Unavailable):
            # Only the log can tell whether the commit was made. If not, give the room back.
            self.log.refresh()
            for path in {file.path for file in added} - {file.path for file in self.log.files}:
                path.unlink(missing_ok=True)
            raise

    def vacuum(self) -> None:
        """Delete our files that the table has not held for the time of grace."""
        held = {file.path.name for file in self.log.files}
        expired = time.time() - GRACE
        for path in self.folder.iterdir():
            ours = path.name not in held and _OUR_FILE.fullmatch(path.name)
            if ours and path.stat().st_mtime < expired:
                path.unlink()
