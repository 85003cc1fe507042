import math
from contextlib import suppress
from itertools import permutations

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taktline.model.errors import PipelineError
from taktline.model.units import conversion, difference, known_unit, split_unit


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
        (2, "g", 19.6133, "m/s²"),
        (5, "mg/kg", 5, "ppm"),
        (2, "pcs/min", 120, "1/h"),
        (1, "barg", 100, "kPa(g)"),
        (1, "Nm3/h", 1000, "Nl/h"),
        (36, "kilometres per hour", 10, "meter/second"),
        (1, "cubic metre", 1000, "LTR"),
        (100, "http://qudt.org/vocab/unit/DEG_C", 212, "unit:DEG_F"),
        (1, "unit:KiloGM-PER-M3", 1, "g/l"),
        (1, "unit:KiloN-M", 1000, "Nm"),
        (0, "4408652", 32, "FAH"),
        (1, "GJ", 1000, "MJ"),
        (1, "unece:GJ", 1, "kg/l"),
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
        ("mt", "kg", 'no unit "mt"'),
        ("ton", "kg", 'no unit "ton"'),
        ("J/kg*K", "J/(kg*K)", "no unit"),
        ("unit:CCY_EUR", "m", 'no unit "unit:CCY_EUR"'),
        ("unece:ZZZ", "m", "no unit"),
        ("milimetre", "m", "Did you mean"),
        ("m**9**9**9", "m", "no unit"),
        ("10 m", "m", "no unit"),
        ("m)/(s", "m/s", "no unit"),
        ("", "m", "no unit"),
    ],
)
def test_what_cannot_be_converted_is_refused(source, target, complaint):
    with pytest.raises(PipelineError, match=complaint):
        conversion(source, target)


UNLIKE = """Nm:J lbf*ft:kWh Hz:Bq deg:% rad:1 %:pcs %RH:% dB:% bit:pcs Gy:Sv Gy:J/kg VA:W var:VA
    kVAh:kWh barg:bara psig:kPa degC:delta_degF delta_K:degF mg/kg:ml/l %/s:Hz rpm:pcs/min
    kWh/m^3:bar lm:cd Nm3:m^3 Nm3:Sm3 pH:1"""


@pytest.mark.parametrize("pair", UNLIKE.split())
def test_units_of_one_dimension_that_measure_different_things_are_refused(pair):
    for source, target in permutations(pair.split(":")):
        with pytest.raises(PipelineError, match="measure different things"):
            conversion(source, target)


def test_a_pressure_is_not_taken_to_be_absolute():
    assert convert(1, "bara", "kPa") == 100
    with pytest.raises(PipelineError, match="differ by that of the air"):
        conversion("bar", "psia")


@pytest.mark.parametrize(
    ("unit", "spread"),
    [("°C", "delta_degC"), ("FAH", "delta_degF"), ("K", "delta_K"), ("mbarg", "mbar"), ("x", "x")],
)
def test_a_difference_has_no_zero_of_its_own(unit, spread):
    assert difference(unit) == spread


@given(st.text("mskNAhgl°CF%/*^()-.123²⁻ :", max_size=14) | st.text(max_size=30))
def test_any_text_is_a_unit_or_a_clear_error(text):
    with suppress(PipelineError):
        assert conversion(text, text) == (1, 0)
        conversion(text, "m/s")
    split_unit(f"a {text}")
    if unit := known_unit(text):
        assert conversion(unit, unit) == (1, 0)
