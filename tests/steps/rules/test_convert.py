import polars as pl
import pytest

from taktline.model.batch import Field
from taktline.model.errors import PipelineError
from taktline.model.options import OptionError
from taktline.model.step import Step
from taktline.testing import run_steps

TO_CELSIUS = {"convert": {"t": {"from": "degF", "to": "degC"}}}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([212, 32, None, -40], [100.0, 0.0, None, -40.0]),
        ([[212.0, None], None, [], [50.0]], [[100.0, None], None, [], [10.0]]),
        ([[212], [32]], [[100.0], [0.0]]),
        (pl.Series([[212], [32]], dtype=pl.Array(pl.Int16, 1)), [[100.0], [0.0]]),
        ([None, None], [None, None]),
        ([[None], []], [[None], []]),
    ],
)
def test_numbers_lists_and_nulls_are_converted(rows, given, expected):
    assert run_steps([TO_CELSIUS], rows(t=given)).frame["t"].to_list() == expected


def test_samples_in_lists_get_the_very_values_of_plain_rows(rows):
    samples = [n / 10 for n in range(200)]
    plain = run_steps([TO_CELSIUS], rows(t=samples), cuts=[1, 2]).frame["t"].to_list()
    listed = run_steps([TO_CELSIUS], rows(t=[samples] * 3), cuts=[1]).frame["t"].to_list()
    assert listed == [plain] * 3


def test_a_known_unit_need_not_be_repeated_and_is_kept_up_to_date(rows):
    entries = [{"convert": {"s.p": "kPa"}}, {"convert": {"s.p": "Pa"}}]
    run = run_steps(entries, rows(s=[{"p": 2}]), fields={"s.p": Field(unit="bar", concept="oil")})
    assert run.frame["s"].to_list() == [{"p": 200_000.0}]
    assert run.shape.fields["s.p"] == Field(unit="Pa", concept="oil", lineage=("convert",) * 2)


@pytest.mark.parametrize(
    ("entry", "unit", "complaint"),
    [
        ({"convert": {"t": "degC"}}, None, "t: its unit is not known"),
        ({"convert": {"t": "degC"}}, "bar", "measure different things"),
        (TO_CELSIUS, "degC", "it is in degC here, not in degF"),
        (TO_CELSIUS, "°F", '"t" holds text, not numbers'),
    ],
)
def test_a_field_that_does_not_suit_the_conversion_is_refused(rows, entry, unit, complaint):
    with pytest.raises(PipelineError, match=complaint):
        run_steps([entry], rows(t=["1"]), fields={"t": Field(unit=unit)})


@pytest.mark.parametrize(
    ("units", "complaint"),
    [
        ("degrees_warm", 'no unit "degrees_warm"'),
        ({"from": "bar", "to": "degC"}, "measure different things"),
        ({"form": "degF", "to": "degC"}, 'no option "form"'),
    ],
)
def test_units_are_checked_with_the_options(units, complaint):
    with pytest.raises(OptionError, match=complaint):
        Step.build({"convert": {"t": units}})
