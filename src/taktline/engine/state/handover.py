"""Keeps finite and live runs of one pipeline, whose states lie apart, from storing a file twice."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

from taktline.engine.state.store import FILE, Store, refuse_newer
from taktline.model.batch import State
from taktline.model.state import unpack


def peek(folder: Path, prefix: str) -> Iterator[tuple[str, State]]:
    """The states under a prefix in another run's folder, as far as they can be read."""
    uri = f"{(folder / FILE).as_uri()}?mode=ro"
    with suppress(sqlite3.DatabaseError, ValueError), closing(sqlite3.connect(uri, uri=True)) as db:
        refuse_newer(db, folder / FILE)
        for key, value in db.execute(
            "select key, value from state where key glob ?", [f"{prefix}*"]
        ):
            yield key.removeprefix(prefix), unpack(value)


def inherit_positions(store: Store, feeds: Mapping[str, str]) -> None:
    """Let followed streams, given with their keys, begin where finite runs of them ended."""
    finite = store.folder.with_name("files")
    jobs = sorted((job for _, job in peek(finite, "job/")), key=lambda job: job["serial"])
    for stream, key in feeds.items():
        if store.has(f"read/{key}/"):
            continue
        with store.transaction():
            for job in (job for job in jobs if job["done"]):
                store.put(
                    dict(peek(finite, f"checkpoint/{job['id']}/read/{stream}/")), f"read/{key}/"
                )
            store.put(dict(peek(finite, "input/")), f"input/{key}/")


def followed_inputs(store: Store) -> Iterator[State]:
    """The inputs that live runs with a lake sink have read further than any finite run."""
    read = {(known["id"], known["size"]) for known in store.under("input/").values()}
    for folder in store.folder.parent.glob("live-*"):
        outlets = (outlet for _, known in peek(folder, "outlets") for outlet in known.values())
        if any(kind == "lake" for _, kind, _ in outlets):
            yield from (k for _, k in peek(folder, "input/") if (k["id"], k["size"]) not in read)
