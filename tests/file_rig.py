"""Drives a file sink as the engine does, and reads its output with other code."""

import csv
import gzip
import io
import json

import polars as pl
import zstandard

from taktline.model.batch import Shape
from taktline.model.options import Scope
from taktline.model.sink import Entry, Sink, Target


def sink_at(path, **options):
    return Sink.build({"file": {"path": str(path), **options}}, Scope())


def target_in(folder, live=False, token="a"):
    return Target(folder / "data", "press", Shape("strokes"), token, live, print)


def entry(number, **columns):
    """Two rows, whose `n` are the number and the number plus 100."""
    frame = pl.DataFrame(
        {"n": [number, number + 100]} | {name: [value] * 2 for name, value in columns.items()}
    )
    return Entry(number, frame, "run", "part")


def rows_of(*entries):
    return texts(row for each in entries for row in each.frame.to_dicts())


def texts(rows):
    """Rows as all formats agree on them."""
    return [{k: str(v) for k, v in row.items() if v not in (None, "")} for row in rows]


def stored(mark):
    return json.loads(json.dumps(mark))


def read(path):
    if path.suffix == ".parquet":
        return texts(pl.read_parquet(path).to_dicts())
    data = path.read_bytes()
    if path.suffix == ".gz":
        data = gzip.decompress(data)
    if path.suffix == ".zst":
        data = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
    if ".csv" in path.name:
        header, *rows = csv.reader(io.StringIO(data.decode(), newline=""))
        return texts(dict(zip(header, row, strict=True)) for row in rows)
    return texts(map(json.loads, data.splitlines()) if ".jsonl" in path.name else json.loads(data))
