"""Each rule alone, on the example in its reference page, and growing chains of rules."""

import inspect
import json
import re
import time

import polars as pl
from ruamel.yaml import YAML

from benchmarks.events import count_lines, events_file
from benchmarks.measuring import WORK, report, taktline
from taktline.model import registry
from taktline.model.batch import Batch, Shape
from taktline.model.options import Scope
from taktline.model.step import Step
from taktline.model.time import INSTANT

ROWS = 200_000


def plant():
    n = pl.int_range(ROWS)
    numbers = ["current", "voltage", "temp_f", "speed", "force", "pressure", "counter"]
    return pl.select(
        **dict.fromkeys(numbers, (n * 7919 % 1000) / 10),
        time=(n * 10**8).cast(INSTANT),
        sensor=pl.struct(id=n % 50, site=pl.lit("ulm")),
        status=pl.when(n % 2 == 0).then(pl.lit("run")).otherwise(pl.lit("off")),
        level=pl.format("{},5", n),
        started=pl.format("02/03/2026 08:{}", 10 + n % 50),
        operator=pl.format("op{}", n % 1000),
        part=pl.format("L1-{}", n),
        samples=pl.concat_list(n, n),
        track=pl.concat_list(n, n, n),
    )


def alone():
    frame = plant()
    for name in registry.installed("step"):
        kind = registry.find("step", name, Scope())
        if ".rules." in kind.__module__:
            example = re.search(r"```yaml\n(.*?)```", inspect.getdoc(kind), re.DOTALL)[1]
            step = Step.build(YAML(typ="safe").load(example)[0])
            step.bind(Shape("events", ordered=True), {})
            began = time.process_time()
            step.process(Batch(frame, last=True), {})
            rate = ROWS / (time.process_time() - began) / 1e6
            report(f"{name} alone", f"{rate:.1f}M events per CPU s", "2M", rate >= 2)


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
