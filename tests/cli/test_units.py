import json

import pytest
from typer.testing import CliRunner

from taktline.cli import app
from taktline.model.errors import PipelineError


def said(*words):
    return CliRunner().invoke(app, ["units", *words], catch_exceptions=False).stdout


def offered(unit):
    return {row["unit"]: row for row in json.loads(said(unit, "--format", "json"))}


def test_a_unit_comes_first_then_what_it_can_become():
    found = offered("CEL")
    assert next(iter(found)) == "degC"
    assert [found["degF"][key] for key in ("factor", "offset", "unece")] == [1.8, 32, "FAH"]
    assert "delta_degC" not in found


def test_only_what_makes_sense_is_offered():
    assert {"kPa", "psi", "N/mm^2"} <= set(offered("bar"))
    assert not {"barg", "psia"} & set(offered("bar"))
    assert not {"J", "kWh"} & set(offered("Nm"))


def test_the_list_of_all_units_is_not_cut_short():
    assert {"metre", "Brix"} <= set(said().split())


def test_a_misspelt_unit_is_an_error_with_the_nearest():
    with pytest.raises(PipelineError, match='Did you mean "degC"'):
        said("degCC")
