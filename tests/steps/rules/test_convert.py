import polars as pl
import pytest

from taktline.model.batch import REASON, Field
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
        (TO_CELSIUS, "bar", "it is in bar here, not in degF"),
        ({"convert": {"t": "degC"}}, "degFF", 'no unit "degFF". Did you mean "degF"'),
        ({"convert": {"t": "kPa"}}, "barg", 'name it in "from"'),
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


@pytest.mark.parametrize("label", ["°F", "FAH", "unit:DEG_F", "F", "as the gauge shows it"])
def test_from_may_respell_a_label_or_replace_one_that_is_no_clear_unit(rows, label):
    run = run_steps([TO_CELSIUS], rows(t=[212]), fields={"t": Field(unit=label)})
    assert run.frame["t"].to_list() == [100]


def test_from_says_that_a_pressure_is_a_gauge_pressure(rows):
    entry = {"convert": {"p": {"from": "barg", "to": "kPag"}}}
    assert run_steps([entry], rows(p=[2]), fields={"p": Field(unit="bar")}).frame["p"][0] == 200


def test_the_unit_ids_of_opc_ua_may_be_written_as_numbers(rows):
    entry = {"convert": {"t": {"from": int.from_bytes(b"FAH"), "to": int.from_bytes(b"CEL")}}}
    assert run_steps([entry], rows(t=[212])).frame["t"].to_list() == [100]


def test_a_difference_stays_one_in_kelvin(rows):
    entries, fields = [{"convert": {"t": "K"}}], {"t": Field(unit="delta_degF")}
    assert run_steps(entries, rows(t=[18]), fields=fields).frame["t"].to_list() == [10]
    with pytest.raises(PipelineError, match="not a difference"):
        run_steps([*entries, {"convert": {"t": "degC"}}], rows(t=[18]), fields=fields)


@pytest.mark.parametrize(
    "given",
    [{"t": [212, None, None], "t_text": [None, "ERR", "32"]}, {"t": ["212", "ERR", " 32"]}],
)
def test_text_that_is_no_number_becomes_null_and_is_recorded(rows, given):
    run = run_steps([TO_CELSIUS], rows(**given))
    assert run.frame["t"].to_list() == [100, None, 0]
    assert run.nulled[REASON].to_list() == ['t: "ERR" is not a number.']
