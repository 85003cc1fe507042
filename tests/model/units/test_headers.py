import os
import subprocess
import sys

import pytest

from taktline.model.units import known_unit, split_unit

SPELLINGS = {
    "degC": ["°C", "Grad C", "℃", "° C", "degrees Celsius", "CELSIUS", "unit:DEG_C", "unece:CEL"],
    "1/min": ["1/min", "min-1", "min⁻¹"],
    "rpm": ["U/min", "RPM"],
    "m^3/h": ["m³/h", "m3/h", "m3 / hr", "m3/H", "cubic meters per hour"],
    "Nm": ["Nm", "newton metre"],
    "Nm3/h": ["Nm³/h"],
    "ug/m^3": ["µg/m3", "\N{GREEK SMALL LETTER MU}g/m³"],
    "%RH": ["%rH", "% RH", "%rF"],
    "mm": ["[mm]", " (mm) ", "MILLIMETER"],
    "kWh": ["KWH", "kilowatt hours"],
    "barg": ["bar(g)", "barü"],
    "W/(m^2*K)": ["W/(m²·K)"],
}


@pytest.mark.parametrize("unit", SPELLINGS)
def test_plant_spellings_have_one_spelling(unit):
    assert {known_unit(text) for text in SPELLINGS[unit]} == {unit}


def test_what_is_doubtful_is_no_unit():
    texts = "?C C F GT PT MV CO N/A n/a NA - 1 28 L2 N2 OK on at pm A-B mw Good Time"
    assert [text for text in [*texts.split(), "", "m" * 10**6] if known_unit(text)] == []


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("Temp [°C]", "Temp", "degC"),
        ("Speed (rpm)", "Speed", "rpm"),
        ("Druck in bar", "Druck", "bar"),
        ("flow/m3/h", "flow", "m^3/h"),
        ("temp_degC", "temp", "degC"),
        ("current_mA", "current", "mA"),
        ("flow_m3_h", "flow", "m^3/h"),
        ("oil_pressure_bar", "oil_pressure", "bar"),
        ("Humidity %", "Humidity", "%"),
        ("Current (A)", "Current", "A"),
        ("Motor (left) [A]", "Motor (left)", "A"),
        ("Time (s)", "Time", "s"),
        ("Laufzeit [min]", "Laufzeit", "min"),
        ("p (bar(g))", "p", "barg"),
    ],
)
def test_a_header_is_split_into_name_and_unit(header, name, unit):
    assert split_unit(header) == (name, unit)


def test_a_header_without_an_evident_unit_stays_whole():
    headers = """T [?C],CO(GT),PT08.S1(CO),Motor (A),Motor (B),Phase (V),Temp (C),temp_F,Part(s)
    Temp [min],Temp in min,temp_min,speed_var,x_bar,flow_in,motor_m2,torque_nm,value[1],km/h,[mm]
    Temp [°],Energy per kg,cost/kWh,plant/line/m,Total (day),Current (L2)"""
    for header in headers.replace("\n    ", ",").split(","):
        assert split_unit(header) == (header, None)


def test_headers_need_no_pint(tmp_path):
    script = (
        "import sys; from taktline.model.units import *;"
        "print(*split_unit('T [°C]'), known_unit('unit:BAR'), 'pint' in sys.modules)"
    )
    fresh = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", script], text=True, env=fresh)
    assert said == "T degC bar False\n"
