"""The example in each step's and trigger's docstring runs, and does not depend on its batches."""

import inspect
import math
import re

import polars as pl
import pytest
from ruamel.yaml import YAML

from taktline.model import registry
from taktline.model.options import Scope
from taktline.model.time import INSTANT, MILLISECOND
from taktline.testing import assert_batch_invariant, run_steps

PLUGINS = [(role, name) for role in ("step", "trigger") for name in registry.installed(role)]

BEFORE = {"stats": [{"window": {"every": "1s"}}]}
"""The steps that must come before an example."""

SCOPE = Scope(triggers={"stroke": {"sawtooth": {"signal": "position", "period": 360}}})


def plant():
    """Two machines, each with a pause and a repeated row, in every field that examples name."""
    ticks = [*range(30), 29, *range(60, 80)]
    return pl.DataFrame(
        {
            "time": tick * 100 * MILLISECOND + lag,
            "machine": machine,
            "sensor": {"id": f"00{lag}", "site": "ulm"},
            "position": (tick + lag) * 50 % 360,
            "current": None if tick == 12 else 5 + 4 * math.sin(tick + lag),
            "force": tick * tick % 11,
            "pressure": 10 * (tick % 8 > 3),
            "voltage": 230 + tick % 3,
            "temp_f": 70 + tick / 10,
            "speed": tick % 7,
            "counter": tick,
            "status": "run" if tick % 5 else "off",
            "level": f"{tick},5" if tick % 9 else "n/a",
            "started": f"02/03/2026 08:{tick:02}",
            "operator": f"op{tick % 4}",
            "part": f"L{lag + 1}-{tick:04}" if tick % 9 else "scrap",
            "samples": [tick / 2] * (tick % 3),
            "track": [float(tick)] * (tick % 6),
        }
        for tick in ticks
        for lag, machine in enumerate(["b1", "b2"])
    ).cast({"time": INSTANT})


def examples(role, name):
    text = inspect.getdoc(registry.find(role, name, SCOPE))
    for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        example = YAML(typ="safe").load(block)
        yield example if isinstance(example, list) else [example]


@pytest.mark.parametrize(("role", "name"), PLUGINS)
def test_the_example_runs_and_is_batch_invariant(role, name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    found, frame = list(examples(role, name)), plant()
    assert found, f"the docstring of {name} has no yaml example"
    for example in found:
        assert name in str(example)
        windowed = any("window" in entry for entry in example)
        entries = example if windowed else BEFORE.get(name, []) + example
        setting = {"key": ["machine"], "others": {"drive": frame}, "scope": SCOPE}
        run = run_steps(entries, frame, **setting)
        missing = [field for step in run.steps for field in step.wanted.missing]
        assert not missing, f"add {missing} to the sample plant"
        assert run.frame.height
        assert not run.frame.equals(frame), "the example does nothing to the sample plant"
        assert_batch_invariant(entries, frame, **setting, examples=10)
