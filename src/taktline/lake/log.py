"""The Delta log of a table: what it holds now, and the next commit.

`deltalake` reads checkpoints, writes them and clears the old log. Commits are written here,
because it cannot change some of a table's files and its schema in a single one.
"""

import json
import os
import re
import time
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import polars as pl

from taktline.lake.files import DataFile
from taktline.lake.layout import PART, Layout, from_delta, to_delta
from taktline.model.batch import TIME
from taktline.model.disk import make_folder, new_file, sync_folder
from taktline.model.errors import StateError, Unavailable

LAYOUT_VERSION = 1

GRACE = 3600
"""The seconds for which replaced files and old commits stay, for queries that still read them."""

CHECKPOINT_EVERY = 50

_LOG = "_delta_log"
_LAYOUT = "taktline.layout"
_PROTOCOL = {"minReaderVersion": 1, "minWriterVersion": 2}
_PROPERTIES = {
    _LAYOUT: str(LAYOUT_VERSION),
    "delta.dataSkippingStatsColumns": f"{TIME},{PART}",
    "delta.logRetentionDuration": f"interval {GRACE} seconds",
    "delta.deletedFileRetentionDuration": f"interval {GRACE} seconds",
}


def is_name(name: str) -> bool:
    """Whether a pipeline or a stream of this name can have a folder in the lake."""
    return bool(re.fullmatch(r"[\w-]+", name))


def has_log(folder: Path) -> bool:
    """Whether a folder is a table with at least one commit."""
    return any((folder / _LOG).glob("*.json"))


def _cause(error: Exception) -> str:
    """The message of a `deltalake` error, in one line and without its colours."""
    return re.sub(r"\s*\x1b\[31m↳\x1b\[0m\s*", ": ", str(error)).strip()


class Log:
    """A table as of its last `refresh`. `through` is the number last committed under `token`."""

    def __init__(self, folder: Path, token: str = "") -> None:
        self.folder = folder
        self.token = token
        self._refreshed = 0.0
        self._forget()
        self.refresh()

    @property
    def exists(self) -> bool:
        """Whether there has been a commit."""
        return self.version >= 0

    @property
    def files(self) -> list[DataFile]:
        """The table's files, in the order of their rows."""
        return [self._files[name] for name in sorted(self._files)]

    def refresh(self) -> None:
        """Catch up with other writers. Raises StateError for a table that is not ours to read."""
        # The next commit may be absent because it has expired, or the whole table is new.
        recent = abs(time.time() - self._refreshed) < GRACE / 10
        if not (recent and self._stamp and self._stamp == self._stamp_of(self.version)):
            self._load()
        while self.exists and (commit := self._commit_path(self.version + 1)).exists():
            self._apply(map(json.loads, commit.read_bytes().splitlines()))
        self._refreshed = time.time()

    def commit(
        self,
        scratch: Path,
        layout: Layout,
        added: Collection[DataFile],
        removed: Collection[DataFile],
        *,
        through: int | None = None,
        same_rows: bool = False,
    ) -> None:
        """Change the table in one step. The files must be on disk, and `scratch` on theirs."""
        now = time.time_ns() // 10**6
        operation = "OPTIMIZE" if same_rows else "WRITE"
        actions: list[dict[str, Any]] = [
            {"commitInfo": {"timestamp": now, "operation": operation, "engineInfo": "taktline"}}
        ]
        if not self.exists:
            actions.append({"protocol": _PROTOCOL})
        if layout is not self.layout and (schema := to_delta(layout)) != to_delta(self.layout):
            first = {"id": str(uuid.uuid4()), "createdTime": now, "configuration": _PROPERTIES}
            fixed = {"format": {"provider": "parquet", "options": {}}, "partitionColumns": []}
            actions.append({"metaData": first | self._about | fixed | {"schemaString": schema}})
        if through is not None:
            actions.append({"txn": {"appId": self.token, "version": through, "lastUpdated": now}})
        for file in removed:
            gone = {"deletionTimestamp": now, "extendedFileMetadata": True}
            actions.append({"remove": self._action(file, same_rows) | gone})
        for file in added:
            new = {"modificationTime": now, "stats": json.dumps(file.stats())}
            actions.append({"add": self._action(file, same_rows) | new})

        draft = scratch / f"{uuid.uuid4().hex}.json"
        with new_file(draft) as out:
            out.write("".join(json.dumps(action) + "\n" for action in actions).encode())
        make_folder(self.folder / _LOG)
        try:
            os.link(draft, self._commit_path(self.version + 1))
        except FileExistsError:
            raise Unavailable(f'another program is changing the table "{self.folder}".') from None
        self._apply(actions)
        self.sync()
        if self.version and self.version % CHECKPOINT_EVERY == 0:
            self._checkpoint()

    def sync(self) -> None:
        """Make every commit safe, also one whose writer died before it could."""
        if self.exists:
            sync_folder(self.folder / _LOG)

    def _action(self, file: DataFile, same_rows: bool) -> dict[str, Any]:
        path = quote(file.path.relative_to(self.folder).as_posix())
        return {"path": path, "size": file.size, "partitionValues": {}, "dataChange": not same_rows}

    def _forget(self) -> None:
        self.version = -1
        self.layout: Layout = ()
        self.through: int | None = None
        self._files: dict[str, DataFile] = {}
        self._about: dict[str, Any] = {}
        self._stamp: tuple[int, int] | None = None

    def _load(self) -> None:
        self._forget()
        if not has_log(self.folder):
            return
        from deltalake.exceptions import DeltaError

        # The first try can meet a writer that is clearing the log.
        with suppress(DeltaError, OSError):
            self._read()
            return
        try:
            self._read()
        except (DeltaError, OSError) as error:
            raise Unavailable(
                f'cannot read the log of the table "{self.folder}": {_cause(error)}. '
                "If it is damaged, restore the folder from a backup, or move it away."
            ) from error

    def _read(self) -> None:
        from deltalake import DeltaTable

        table = DeltaTable(self.folder.absolute().as_uri())
        about, protocol = table.metadata(), table.protocol()
        self._admit_protocol(protocol.min_reader_version, protocol.min_writer_version)
        self._admit(
            {
                "id": about.id,
                "name": about.name,
                "description": about.description,
                "createdTime": about.created_time,
                "configuration": about.configuration,
                "schemaString": table.schema().to_json(),
            }
        )
        self._files = {}
        for row in pl.DataFrame(table.get_add_actions()).iter_rows(named=True):
            stats = {"minValues": row.get("min"), "maxValues": row.get("max")}
            self._add(row["path"], row["size_bytes"], stats | {"numRecords": row["num_records"]})
        self.through = table.transaction_version(self.token) if self.token else None
        self.version = table.version()
        self._stamp = self._stamp_of(self.version)

    def _apply(self, actions: Iterable[dict[str, Any]]) -> None:
        self._stamp = None
        for action in actions:
            match action:
                case {"protocol": {"minReaderVersion": reader, "minWriterVersion": writer}}:
                    self._admit_protocol(reader, writer)
                case {"metaData": about}:
                    self._admit(about)
                case {"txn": {"appId": self.token, "version": through}}:
                    self.through = through
                case {"remove": {"path": path}}:
                    self._files.pop(unquote(path), None)
                case {"add": add}:
                    self._add(add["path"], add["size"], json.loads(add.get("stats") or "{}"))
        self.version += 1
        self._stamp = self._stamp_of(self.version)

    def _add(self, path: str, size: int, stats: dict[str, Any]) -> None:
        self._files[unquote(path)] = DataFile.of(self.folder / unquote(path), size, stats)

    def _admit(self, about: dict[str, Any]) -> None:
        version = about["configuration"].get(_LAYOUT)
        if version is None:
            raise StateError(
                f'the table "{self.folder}" was not made by Taktline. Move it out of the lake.'
            )
        if version != str(LAYOUT_VERSION):
            raise StateError(
                f'the table "{self.folder}" has layout {version}, from a newer release; '
                f"this one knows layout {LAYOUT_VERSION}. Upgrade Taktline."
            )
        self._about, self.layout = about, from_delta(about["schemaString"])

    def _admit_protocol(self, reader: int, writer: int) -> None:
        if reader > _PROTOCOL["minReaderVersion"] or writer > _PROTOCOL["minWriterVersion"]:
            raise StateError(
                f'the table "{self.folder}" uses Delta features that this release lacks. '
                "Upgrade Taktline, or drop them with the program that turned them on."
            )

    def _checkpoint(self) -> None:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError

        try:
            table = DeltaTable(self.folder.absolute().as_uri())
            table.create_checkpoint()
            table.cleanup_metadata()
        except (DeltaError, OSError) as error:
            raise Unavailable(
                f'cannot shorten the log of the table "{self.folder}": {_cause(error)}.'
            ) from error

    def _commit_path(self, version: int) -> Path:
        return self.folder / _LOG / f"{version:020}.json"

    def _stamp_of(self, version: int) -> tuple[int, int] | None:
        try:
            found = self._commit_path(version).stat()
        except FileNotFoundError:
            return None
        return found.st_ino, found.st_mtime_ns
