"""Each rule alone, and growing chains of rules.

A rule alone runs the example of its reference page over the harmonising workload's events, which
get the further fields that the examples name. They come in batches as from a file, with 50 keys.
Events in are counted, however many rows come out: 2 each from `explode`, 3 from `unpivot`. `pivot`
gets tag/value rows, in scans of 10 tags, and counts those. Reading and writing are left out; the
chains are whole runs, and include both.
"""

import inspect
import json
import re
import time

import polars as pl
from ruamel.yaml import YAML

from benchmarks.events import count_lines, events, events_file
from benchmarks.measuring import WORK, report, taktline
from taktline.model import registry
from taktline.model.batch import Batch, Shape
from taktline.model.options import Scope
from taktline.model.step import Step
from taktline.model.time import INSTANT

BATCH = 32_000
"""About the events in one chunk of the workload's file."""


def plant(count):
    n = pl.col("counter")
    numbers = dict.fromkeys(["current", "voltage", "speed", "force"], (n * 7919 % 1000) / 10)
    frame = events(0, count).with_columns(
        **numbers,
        time=pl.col("ts").str.to_datetime("%+").cast(INSTANT),
        status=pl.when(n % 2 == 0).then(pl.lit("run")).otherwise(pl.lit("off")),
        level=pl.format("{},5", n),
        started=pl.format("02/03/2026 08:{}", 10 + n % 50),
        operator=pl.format("op{}", n % 1000),
        part=pl.format("L1-{}", n),
        samples=pl.concat_list(n, n),
        track=pl.concat_list(n, n, n),
    )
    gaps = pl.when(n % 10 > 0).then("current")  # so that fill has work
    return frame.drop("ts").with_columns(gaps).rechunk()


def tag_rows(frame):
    n = pl.col("counter")
    scan = pl.col("time", "sensor").gather(n - n % 10)
    return frame.select(scan, tag=pl.format("tag{}", n % 10), value="temp_f")


def rate(entry, frame):
    """Millions of rows per CPU second, after a first batch that loads libraries."""
    step, seconds = Step.build(entry), []
    step.bind(Shape("events", key=("sensor.id",), ordered=True), {})
    for part in frame.iter_slices(BATCH):
        began = time.process_time()
        outcome = step.process(Batch(part), {})
        seconds.append(time.process_time() - began)
        assert outcome.batch.frame.height
        assert outcome.rejected is None
        assert outcome.nulled is None
    return (frame.height - BATCH) / sum(seconds[1:]) / 1e6


def alone():
    frame = plant(15 * BATCH)
    for name in registry.installed("step"):
        kind = registry.find("step", name, Scope())
        if ".rules." not in kind.__module__:
            continue
        if name == "pivot":
            speed, counted = rate(name, tag_rows(frame)), "tag/value rows"
        else:
            example = re.search(r"```yaml\n(.*?)```", inspect.getdoc(kind), re.DOTALL)[1]
            speed, counted = rate(YAML(typ="safe").load(example)[0], frame), "events"
        report(f"{name} alone", f"{speed:.1f}M {counted} per CPU s", "2M", speed >= 2)


CHAIN = [
    {"flatten": "sensor"},
    {"drop": "counter"},
    {"convert": {"temp_f": {"from": "degF", "to": "degC"}}},
    {"scale": {"pressure": 100}},
    {"map": {"status": {"ok": 1}}},
    {"strip": {"fields": "sensor_id", "prefix": "s"}},
]


def chains(count=2_000_000):
    stream = {"read": {"file": str(events_file(count))}, "time": "ts"}
    for length in range(1, len(CHAIN) + 1):
        stream |= {"steps": CHAIN[:length], "write": [{"file": "out.jsonl"}]}
        (path := WORK / "chain.yaml").write_text(json.dumps({"streams": {"events": stream}}))
        usage = taktline(path).wait()
        assert count_lines(WORK / "out.jsonl") == count
        report(f"Chain of {length}", f"{usage}: {count / usage.wall / 1e6:.2f}M events/s")
