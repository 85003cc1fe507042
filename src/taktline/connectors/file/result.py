"""The result file of a finite run: staged under a hidden name, and published by rename.

A mark is a number of rows in one writer's turn. Publishing moves the staged rows away, so a
receipt in the data folder says which marks the published file begins with.
"""

import secrets
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from taktline.connectors.file import disk
from taktline.connectors.file.stages import TextStage, WholeStage
from taktline.model.disk import sync_folder
from taktline.model.errors import OutputLost
from taktline.model.format import Format
from taktline.model.sink import Entry, Mark, Target, Writer


class ResultWriter(Writer):
    """Leaves the file as it is until `publish`."""

    def __init__(self, path: Path, format: Format, target: Target, mark: Mark | None) -> None:
        self._path, self._target = path, target
        self._turn = secrets.token_hex(6)
        self._begins_with = {mark["turn"]: mark["rows"]} if mark else {}
        self._published = False
        kind = WholeStage if format.whole else TextStage
        self._stage = kind(_staged(path, target), disk.compression_of(path), format)
        self._claim = disk.Claim(path)
        try:
            self._resume(disk.readable(mark) if mark and mark["rows"] else None)
            sync_folder(path.parent)
        except BaseException:
            self.close()
            raise

    def write(self, entry: Entry) -> None:
        self._stage.add(entry.frame)

    def flush(self) -> Mark:
        if not self._published:
            self._mark = self._stage.settle() | {"version": disk.VERSION, "turn": self._turn}
        return self._mark

    def publish(self, replaces: Collection[str]) -> None:
        if self._published:
            return
        rows = self.flush()["rows"]
        finished = self._stage.finish()
        receipt = {
            "file": disk.signature(finished),
            "rows": rows,
            "marks": self._begins_with | {self._turn: rows},
        }
        # The old receipt must hold until the rename has happened.
        receipts = _receipts(self._path, self._target)
        receipts.parent.mkdir(parents=True, exist_ok=True)
        disk.save_note(receipts, {"receipts": [receipt, *_valid(self._path, self._target)[:2]]})
        disk.put_in_place(finished, self._path)
        self._published = True
        disk.remove_all(self._path, ".staged")
        disk.remove_all(self._path, ".draft")

    def close(self) -> None:
        self._stage.close()
        self._claim.release()

    def _resume(self, mark: Mark | None) -> None:
        if mark is None:
            return self._stage.begin()
        with suppress(OutputLost):
            return self._stage.resume(mark)
        with suppress(OutputLost):
            if _showing(self._path, self._target, mark):
                return self._stage.recover(self._path, mark)
        raise OutputLost(f"{self._path} was deleted or changed since it was written.")


def shows(path: Path, target: Target, mark: Mark) -> bool:
    """Whether the file is untouched since it was published with the rows through this mark."""
    return any(receipt["rows"] == mark["rows"] for receipt in _showing(path, target, mark))


def discard(path: Path, target: Target) -> None:
    """Remove what is staged under the target's token."""
    for ending in (".staged", ".draft"):
        _staged(path, target).with_suffix(ending).unlink(missing_ok=True)


def _staged(path: Path, target: Target) -> Path:
    return disk.beside(path, f"{disk.short(f'{target.token} {target.shape.stream}')}.staged")


def _receipts(path: Path, target: Target) -> Path:
    return target.data / "receipts" / f"{disk.short(str(path))}.json"


def _valid(path: Path, target: Target) -> list[dict[str, Any]]:
    signature = disk.signature(path)
    receipts = disk.load_note(_receipts(path, target)).get("receipts", [])
    return [receipt for receipt in receipts if receipt["file"] == signature]


def _showing(path: Path, target: Target, mark: Mark) -> list[dict[str, Any]]:
    return [r for r in _valid(path, target) if r["marks"].get(mark["turn"], -1) >= mark["rows"]]
