"""Finds damage in a state file, and carries over what can still be read."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from taktline.model.state import is_intact

SPARE = "spare.json"
"""Who a pipeline is and which inputs it has stored. Without them it would store rows twice."""

_SPARED = ("self", "feeds", "input/", "job/")
_BLOBS = {"state": "value", "journal": "messages", "outbox": "frame"}
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def is_sound(path: Path) -> bool:
    """Whether a state file's pages and checksums hold, or there has never been one."""
    if not path.exists() or not path.stat().st_size:
        return not path.with_name(SPARE).exists()
    with closing(sqlite3.connect(path)) as db:
        db.text_factory = bytes
        db.create_function("intact", 1, is_intact)
        try:
            if db.execute("pragma user_version").fetchone()[0] != 1:
                return True
            queries = (f"select 1 from {t} where not intact({blob})" for t, blob in _BLOBS.items())
            return db.execute("pragma quick_check").fetchone()[0] == b"ok" and not any(
                db.execute(query).fetchone() for query in queries
            )
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in _DAMAGE:
                return False
            raise


def keep_spare(db: sqlite3.Connection, folder: Path) -> None:
    """Write the spare copy."""
    query = "select key, hex(value) from state where key glob ?"
    spared = [row for prefix in _SPARED for row in db.execute(query, [f"{prefix}*"])]
    fresh = folder / f"{SPARE}.new"
    fresh.write_text(json.dumps(spared))
    fresh.replace(folder / SPARE)


def salvage(damaged: Path, db: sqlite3.Connection) -> None:
    """Fill an empty state file from the spare copy, and then from a damaged file."""
    db.execute("begin")
    with suppress(OSError, ValueError):
        for key, value in json.loads(damaged.with_name(SPARE).read_text()):
            if is_intact(blob := bytes.fromhex(value)):
                db.execute("replace into state values (?, ?)", [key, blob])
    tables = db.execute("select name from sqlite_schema where type = 'table'").fetchall()
    with closing(sqlite3.connect(damaged)) as old:
        for (table,) in tables:
            for row in _readable(old, table):
                if table not in _BLOBS or is_intact(row[-1]):
                    with suppress(sqlite3.IntegrityError):
                        db.execute(
                            f"replace into {table} values ({', '.join('?' * len(row))})", row
                        )
    db.execute("commit")


def _readable(old: sqlite3.Connection, table: str) -> Iterator[Any]:
    """A table's rows from both ends, as far as the damage. Each is fetched by itself, as a row
    whose value lies on a broken page would otherwise hide all behind it."""
    found: set[int] = set()
    for direction in ("asc", "desc"):
        with suppress(sqlite3.DatabaseError):
            for (rowid,) in old.execute(f"select rowid from {table} order by 1 {direction}"):
                found.add(rowid)
    for rowid in sorted(found):
        with suppress(sqlite3.DatabaseError):
            yield from old.execute(f"select * from {table} where rowid = ?", [rowid]).fetchall()
