"""Each rule alone, on the example in its reference page."""

import inspect
import re
import time

import polars as pl
from ruamel.yaml import YAML

from benchmarks.measuring import report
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
