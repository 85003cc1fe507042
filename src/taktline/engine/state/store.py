"""One SQLite file with all that a pipeline must remember, so that it can change all at once."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from taktline.engine.notices import warn
from taktline.engine.rejects import Reject
from taktline.engine.state.salvage import is_sound, keep_spare, salvage
from taktline.model.batch import State
from taktline.model.errors import StateError, Unavailable
from taktline.model.secrets import scrub
from taktline.model.state import pack, unpack

FILE = "state.db"
FORMAT = 1

_TABLES = f"""
pragma auto_vacuum = incremental;
pragma journal_mode = wal;
begin;
create table state (key text primary key, value blob not null);
create table journal (
    number integer primary key autoincrement, stream text, arrival integer, messages blob);
create table outbox (
    outlet text, number integer, run text, part text, rows integer, size integer, frame blob);
create unique index outbox_order on outbox (outlet, number);
create table rejects (
    id integer primary key autoincrement, at integer, run text, part text, stream text,
    position text, reason text, raw blob, kind text, time integer);
create index rejects_part on rejects (part);
create table runs (
    id text primary key, started integer, ended integer, version text, file text, arguments text,
    inputs text, summary text);
create table texts (id text primary key, text text);
create table gaps (stream text, since integer, until integer, reason text);
pragma user_version = {FORMAT};
commit;
"""


def refuse_newer(db: sqlite3.Connection, path: Path) -> int:
    """The format of a state file, which is 0 while it is empty."""
    found: int = db.execute("pragma user_version").fetchone()[0]
    if found > FORMAT:
        raise StateError(f"{path} was written by a newer Taktline. Upgrade to open it.")
    return found


class Store:
    """Safe to share between threads. A commit is on disk when its transaction ends.

    A damaged file is set aside and what is readable is carried over; `salvaged` then says so.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / FILE
        self._lock = threading.RLock()
        with self._disk():
            self.salvaged = not is_sound(self._path)
            aside = self._set_aside() if self.salvaged else None
            self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            try:
                if not refuse_newer(self._db, self._path):
                    self._db.executescript(_TABLES)
                self._db.executescript(
                    "pragma synchronous = full; pragma journal_size_limit = 33554432"
                )
                if aside:
                    salvage(aside, self._db)
            except BaseException:
                self._db.close()
                raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All changes within are made together, or none. Raises Unavailable if the disk fails."""
        with self._lock, self._disk():
            self._db.execute("begin immediate")
            try:
                yield
                self._db.execute("commit")
            finally:
                if self._db.in_transaction:
                    self._db.execute("rollback")

    def sql(self, statement: str, *values: object) -> list[Any]:
        """Run one statement, and return its rows."""
        with self._lock, self._disk():
            return self._db.execute(statement, values).fetchall()

    def get(self, key: str) -> State:
        """The state under a key; empty if there is none."""
        rows = self.sql("select value from state where key = ?", key)
        return unpack(rows[0][0]) if rows else {}

    def under(self, prefix: str) -> dict[str, State]:
        """The states whose keys begin with `prefix`, by the rest of their keys."""
        rows = self.sql("select key, value from state where key between ? and ?", *_range(prefix))
        return {key.removeprefix(prefix): unpack(value) for key, value in rows}

    def has(self, prefix: str) -> bool:
        """Whether any key begins with `prefix`."""
        return bool(
            self.sql("select 1 from state where key between ? and ? limit 1", *_range(prefix))
        )

    def put(self, states: Mapping[str, State], prefix: str = "") -> None:
        """Keep states under their keys."""
        for key, state in states.items():
            self.sql("replace into state values (?, ?)", prefix + key, pack(state))

    def forget(self, prefix: str) -> None:
        """Remove the states whose keys begin with `prefix`."""
        self.sql("delete from state where key between ? and ?", *_range(prefix))

    def add_rejects(self, rejects: Sequence[Reject], run: str, part: str) -> None:
        """Keep rejects, within a transaction."""
        now = time.time_ns()
        rows = ((now, run, part, s, scrub(at), scrub(why), *rest) for s, at, why, *rest in rejects)
        self._db.executemany("insert into rejects values (null, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def drop_rejects(self, parts: Iterable[str], after: int = 0) -> None:
        """Remove the rejects of parts that are made anew, from an id on."""
        for part in parts:
            self.sql("delete from rejects where part = ? and id > ?", part, after)

    def tidy(self) -> None:
        """Give free pages back to the disk, and renew the spare copy that salvage draws on."""
        with self._lock, self._disk():
            self._db.executescript("pragma incremental_vacuum")
            keep_spare(self._db, self.folder)

    def close(self) -> None:
        """Close the file."""
        with self._lock:
            self._db.close()

    def _set_aside(self) -> Path:
        aside = self.folder / f"damaged-{time.time_ns()}.db"
        for ending in ("-shm", "-wal", ""):
            if (file := self.folder / f"{FILE}{ending}").exists():
                file.rename(f"{aside}{ending}")
        warn(
            f"{self._path} is damaged. It is kept as {aside.name}, and the run goes on with what "
            "is readable. Rows that waited in it may be missing, or come twice."
        )
        return aside

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            full = "full" in str(error) or "space" in str(error)
            remedy = "Free some space" if full else "Check the disk's free space and permissions"
            raise Unavailable(f"cannot write {self._path}: {error}. {remedy}.") from error


def _range(prefix: str) -> tuple[str, str]:
    return prefix, prefix + "\U0010ffff"
