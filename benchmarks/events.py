"""The harmonising workload: its input, and the comparison of two outputs."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.measuring import WORK


def events(start, count):
    random, numbers = np.random.default_rng(start), np.arange(start, start + count)
    raw = {
        "ts": 1_772_352_000_000 + 3 * numbers,
        "id": random.integers(0, 50, count),
        "temp_f": random.normal(70, 5, count).round(1),
        "pressure": random.normal(1, 0.05, count).round(3),
        "counter": numbers,
    }
    return pl.DataFrame(raw).select(
        pl.col("ts").cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"),
        pl.struct(id=pl.format("s{}", "id"), site=pl.lit("ulm")).alias("sensor"),
        *["temp_f", "pressure", "counter"],
        status=pl.lit("ok"),
    )


def events_file(count):
    path = WORK / f"events-{count}.jsonl"
    if not path.exists():
        with (partial := path.with_suffix(".part")).open("wb") as file:
            for start in range(0, count, 1_000_000):
                events(start, min(count - start, 1_000_000)).write_ndjson(file)
        partial.rename(path)
    return path


def assert_same_rows(one, other):
    frames = [
        pl.read_ndjson(path).with_columns(pl.col("time").str.to_datetime("%+"))
        for path in (one, other)
    ]
    assert_frame_equal(*frames, check_column_order=False, rel_tol=1e-12, abs_tol=1e-12)


def count_lines(path):
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(2**24), b""))
