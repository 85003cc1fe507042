"""Each row exactly once: a live writer commits as it goes, and a finite one at its end."""

import hashlib
import time
from collections.abc import Collection
from pathlib import Path

from taktline.lake.landing import Landing
from taktline.lake.log import is_name
from taktline.lake.stage import Stage
from taktline.lake.table import OWN, Table
from taktline.lake.upkeep import compact, expire
from taktline.model.errors import OutputLost, PipelineError, StateError, Unavailable
from taktline.model.sink import Entry, Mark, Target, Writer
from taktline.model.time import spell_duration

MARK_VERSION = 1

SWEEP_EVERY = 300
"""The seconds between two looks for files to delete, and before upkeep that failed is retried."""


def table_folder(target: Target) -> Path:
    """Where a stream's table is."""
    for name in (target.pipeline, target.shape.stream):
        if not is_name(name):
            raise PipelineError(f'"{name}" cannot name a table. Use letters, digits, _ and -.')
    return target.data.absolute() / "lake" / target.pipeline / target.shape.stream


def stage_folder(target: Target) -> Path:
    """Where a writer's rows wait. It is inside the table, so that they can be linked into it."""
    name = hashlib.sha256(target.token.encode()).hexdigest()[:32]
    return table_folder(target) / OWN / f"staged-{name}"


class _LakeWriter(Writer):
    enough: int
    """The size in bytes from which a file is no longer merged with others."""

    def __init__(self, target: Target, mark: Mark | None, keep: int | None) -> None:
        if mark and mark["version"] != MARK_VERSION:
            raise StateError("this run was begun by a newer release. Upgrade Taktline.")
        self.target = target
        self.keep = keep
        self.table = Table(table_folder(target), target.token)
        self.landing = Landing(self.table, target)
        self._sweep_at = self._upkeep_at = 0.0

    def _begin(self, stage: Stage) -> None:
        """Give back the room that a crash, or a disk that filled up, has left in use."""
        stage.tidy()
        self.table.log.sync()
        if self.table.log.exists:
            with self.table.turn():
                self._sweep()

    def _sweep(self) -> None:
        if time.monotonic() >= self._sweep_at:
            self.table.vacuum()
            self._sweep_at = time.monotonic() + SWEEP_EVERY

    def _keep_up(self) -> int:
        """Tend the table after a commit, and count the rows that expired. Rows never wait for
        upkeep that fails: a merge needs more room than they do."""
        expired = 0
        if time.monotonic() >= self._upkeep_at:
            try:
                self._sweep()
                expired = expire(self.table, self.keep) if self.keep else 0
                compact(self.table, self.enough)
            except (OSError, Unavailable) as error:
                self._upkeep_at = time.monotonic() + SWEEP_EVERY
                self.target.warn(f"the rows are stored, but tidying the table must wait: {error}")
        return expired


class LiveWriter(_LakeWriter):
    """Commits at each flush, with its last entry number, and skips entries through that one."""

    enough = 32 * 2**20

    def __init__(self, target: Target, mark: Mark | None, keep: int | None) -> None:
        super().__init__(target, mark, keep)
        self.stage = Stage(stage_folder(target))
        self._begin(self.stage)
        self.through = self.table.log.through
        if mark and mark["through"] is not None and self.through is None:
            target.warn(f'the table "{self.table.folder}" was deleted, and begins anew.')

    def write(self, entry: Entry) -> None:
        if entry.frame.height and (self.through is None or entry.number > self.through):
            self.stage.add(entry)
            self.through = entry.number

    def flush(self) -> Mark:
        self.stage.spill()
        if self.stage.paths and self.through is not None:
            with self.table.turn():
                self.landing.land(self.stage.contents(), self.through)
                self.stage.clear()
                self._keep_up()
        return {"version": MARK_VERSION, "through": self.through}

    def close(self) -> None:
        self.stage.clear()


class FiniteWriter(_LakeWriter):
    """Stages numbered files, and publishes them with the last number.

    Numbers go on above the one published last. So the table tells which files through a mark
    have landed, even when later ones have landed behind them.
    """

    enough = 2**20
    """Small, so that a short job never pays for merging the files of a long one."""

    def __init__(self, target: Target, mark: Mark | None, keep: int | None) -> None:
        super().__init__(target, mark, keep)
        landed = self.table.log.through or 0
        self.stage = Stage(stage_folder(target), landed, mark["files"] if mark else 0)
        self.parts = set[str](mark["parts"] if mark else ())

    def resume(self) -> None:
        """Drop what was staged after the mark. Raises OutputLost if rows through it are gone."""
        if not self._is_whole():
            raise OutputLost(f'rows of this run were deleted from "{self.table.folder}".')
        self._begin(self.stage)

    def is_shown(self) -> bool:
        """Whether the rows through the mark are in the table."""
        return self.table.log.exists and not self.stage.paths and self._is_whole()

    def write(self, entry: Entry) -> None:
        if entry.frame.height:
            self.stage.add(entry)
            self.parts.add(entry.part)

    def flush(self) -> Mark:
        self.stage.secure()
        return {"version": MARK_VERSION, "files": self.stage.last, "parts": sorted(self.parts)}

    def publish(self, replaces: Collection[str]) -> None:
        self.stage.spill()
        # With nothing staged, this mark has been published before, and its rows are not "earlier".
        gone = set(replaces) if self.stage.paths else set(replaces) - self.parts
        with self.table.turn():
            self.landing.land(self.stage.contents(), self.stage.last, gone)
            self.stage.clear()
            if (expired := self._keep_up()) and self.keep:
                self.target.warn(
                    f"{expired:,} rows are older than {spell_duration(self.keep)}, "
                    'and were removed from the lake as "keep" asks.'
                )

    def close(self) -> None:
        return

    def _is_whole(self) -> bool:
        try:
            missing = self.parts.difference(*(content.parts for content in self.stage.contents()))
        except Unavailable:
            if all(path.exists() for path in self.stage.paths):
                raise
            return False
        if self.keep:
            return True  # the table may rightly have let them go
        for file, held in self.table.holding(missing):
            if not file.path.exists():
                return False
            missing -= held
        return not missing
