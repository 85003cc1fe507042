import math
import subprocess
import sys
from fractions import Fraction

import polars as pl
import pytest

from taktline.model.errors import PipelineError
from taktline.model.units import conversion


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "taktline"


def convert(value, source, target):
    return conversion(source, target).apply(pl.Series([value] * 3))[0]


@pytest.mark.parametrize(
    ("value", "source", "expected", "target"),
    [
        (212, "degF", 100, "degC"),
        (100, "°C", 212, "°F"),
        (300, "K", 26.85, "degC"),
        (18, "delta_degF", 10, "delta_degC"),
        (18, "delta_degF", 10, "K"),
        (9, "degF/min", 5, "K/min"),
        (3, "mm", 0.003, "m"),
        (1, "inch", 25.4, "mm"),
        (1, "kWh", 3.6, "MJ"),
        (6, "m3/h", 100, "l/min"),
        (6, "m³/h", 100, "dm^3 / min"),
        (1, "m/s**2", 1000, "mm s-2"),
        (1, "kNm", 1000, "N*m"),
        (1, "W/(m*K)", 10, "mW/(cm*K)"),
        (1, "µm", 1000, "nm"),
        (50, "%", 0.5, "1"),
        (3000, "rpm", 50, "Hz"),
        (1, "1/min", 1, "rpm"),
        (60, "rpm", 360, "deg/s"),
        (1, "mmH2O", 9.80665, "Pa"),
        (3, "dB", 3, "dB"),
    ],
)
def test_round_values_convert_exactly(value, source, expected, target):
    assert convert(value, source, target) == expected


def test_irrational_and_long_factors_are_as_close_as_floats_allow():
    assert convert(1, "Hz", "rad/s") == pytest.approx(2 * math.pi, rel=1e-15)
    assert convert(1, "psi", "Pa") == pytest.approx(0.45359237 * 9.80665 / 0.0254**2, rel=1e-15)


@pytest.mark.parametrize(
    ("source", "target", "complaint"),
    [
        ("bar", "degC", "measure different things"),
        ("F", "C", "Temperatures are degC and degF"),
        ("degC", "delta_degC", "not a difference"),
        ("dBm", "mW", "needs compute"),
        ("barg", "bar", 'no unit "barg"'),
        ("Nm3/h", "m3/h", 'no unit "Nm3/h"'),
        ("m**9**9**9", "m", "no unit"),
        ("10 m", "m", "no unit"),
        ("m)/(s", "m/s", "no unit"),
        ("", "m", "no unit"),
    ],
)
def test_what_cannot_be_converted_is_refused(source, target, complaint):
    with pytest.raises(PipelineError, match=complaint):
        conversion(source, target)


def test_a_later_process_converts_without_importing_pint():
    conversion("degF", "degC")
    script = (
        "import sys; from taktline.model.units import conversion;"
        "print(*conversion('degF', 'degC'), 'pint' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True) == "5/9 -160/9 False\n"
    )


@pytest.mark.parametrize(
    "damage", ["{", "[1]", "null", '{"[\\"m\\", \\"mm\\"]": [[1, 0], [0, 1]]}', "\0\0"]
)
def test_a_damaged_cache_is_rebuilt(cache, damage):
    conversion("m", "mm")
    [file] = cache.iterdir()
    sound = file.read_text()
    file.write_text(damage)
    assert conversion("m", "mm").factor == Fraction(1000)
    assert file.read_text() == sound


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file in place of the folder")
    assert convert(1, "m", "mm") == 1000
