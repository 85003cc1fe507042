"""Every mapped unit is held against QUDT and the UNECE list, which are not part of the project."""

import csv
import gzip
import re
from pathlib import Path

import pytest

from taktline.model.units import same_unit
from taktline.model.units.codes import find
from taktline.model.units.sizes import size
from taktline.model.units.spelling import spell

ROOT = Path(__file__).parents[3]
FOLDER = ROOT.parent / "shared/data/vocabularies"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="../shared is absent")

BY_NAME = """
NM3=Nm3 J63=bbl/s Q37=Sm3/d Q38=Sm3/h Q39=Nm3/d Q40=Nm3/h KWN=kWh/Nm3 KWS=kWh/Sm3 Q41=J/Nm3
Q42=J/Sm3 MNJ=MJ/Nm3 J43=Btu/(lb*degF) A21=Btu/(lb*degR) M35=mVA OPM=1/min 64=psig E16=MMBtu/h
EA=pcs
"""
"""Codes that QUDT lacks or gives to another unit, and whose symbol in the list is not plain. They
were read from their descriptions."""


@pytest.fixture(scope="module")
def qudt():
    text = gzip.decompress((FOLDER / "qudt_units.ttl.gz").read_bytes()).decode()
    blocks = re.split(r"\n(?=\S)", re.sub(r'(?s)""".*?"""', '""', text))
    return {
        block.split()[0]: re.findall(r'qudt:(\w+) "?([^\s"]+)', block)
        for block in blocks
        if block.startswith("unit:")
    }


@pytest.fixture(scope="module")
def unece():
    with (FOLDER / "UNECE_to_OPCUA.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["UNECECode"]: row for row in csv.DictReader(file)}


def agrees(unit, facts):
    said, own = dict(facts), size(unit)
    powers = dict(re.findall(r"([A-Z])(-?[\ddot]+)", said["hasDimensionVector"]))
    # QUDT rounds some factors to seven digits, and has none for levels and some reactive powers.
    factor = float(said.get("conversionMultiplier", 0)) or float(own.factor)
    return (
        [powers[base] for base in "LMTEHAI"] == list(map(str, own.dimension))
        and float(own.factor) == pytest.approx(factor, rel=5e-7, abs=0)
        and float(own.offset) == pytest.approx(float(said.get("conversionOffset", 0)) * factor)
    )


def test_each_qudt_unit_has_its_factor_offset_and_dimension(qudt):
    mapped = {name: unit for name in qudt if (unit := find(name)) is not None}
    assert [name for name, unit in mapped.items() if not agrees(unit, qudt[name])] == []
    assert f"{len(mapped):,} of the {len(qudt):,} QUDT" in (ROOT / "docs/units.md").read_text()


def test_each_unece_code_is_its_qudt_unit_or_what_the_list_says(qudt, unece):
    linked = {}
    for facts in qudt.values():
        for code in (value for key, value in facts if key == "uneceCommonCode"):
            linked.setdefault(code, []).append(facts)
    mapped = {code: unit for code in unece if (unit := find(f"unece:{code}")) is not None}
    unconfirmed = {
        f"{code}={spell(unit)}"
        for code, unit in mapped.items()
        if not any(agrees(unit, facts) for facts in linked.get(code, ()))
        and not any(same_unit(spell(unit), unece[code][c]) for c in ("DisplayName", "Description"))
    }
    assert unconfirmed == set(BY_NAME.split())
    assert [code for code, unit in mapped.items() if find(unece[code]["UnitId"]) != unit] == []
    assert f"{len(mapped):,} of the {len(unece):,} UNECE" in (ROOT / "docs/units.md").read_text()
