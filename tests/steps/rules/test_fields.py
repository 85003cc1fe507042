from datetime import date

import polars as pl
import pytest

from taktline.model.batch import REASON, Field
from taktline.model.errors import PipelineError
from taktline.model.options import OptionError
from taktline.model.step import Step
from taktline.testing import assert_batch_invariant, run_steps

BIG = 2882429806056571124


def after(entry, frame, **options):
    return run_steps([entry], frame, **options).frame.drop("time").to_dict(as_series=False)


def test_renamed_fields_keep_their_place_and_can_swap(rows):
    result = after({"rename": {"a": "c", "c": "a", "b": "z"}}, rows(a=[1], b=[2], c=[3]))
    assert list(result.items()) == [("c", [1]), ("z", [2]), ("a", [3])]


def test_a_path_moves_a_field_out_of_an_object_which_goes_once_it_is_empty(rows):
    frame = rows(s=[{"id": "007", "site": "ulm"}, None], t=[{"only": 1}, {"only": 2}])
    assert after({"rename": {"s.id": "id", "t.only": "n"}}, frame) == {
        "s": [{"site": "ulm"}, None],
        "id": ["007", None],
        "n": [1, 2],
    }


def test_a_path_moves_a_field_into_an_object_old_or_new(rows):
    frame = rows(s=[{"id": 1}, None, None], a=[5, 6, None], b=[7, None, 9])
    assert after({"rename": {"a": "s.a", "b": "x.y.b"}}, frame) == {
        "s": [{"id": 1, "a": 5}, {"id": None, "a": 6}, None],
        "x": [{"y": {"b": 7}}, None, {"y": {"b": 9}}],
    }


def test_an_object_and_one_of_its_fields_can_be_renamed_together(rows):
    frame = rows(s=[{"id": 1, "site": "ulm"}])
    assert after({"rename": {"s": "t", "s.id": "n"}}, frame) == {"t": [{"site": "ulm"}], "n": [1]}


def test_no_field_moves_into_a_number(rows):
    with pytest.raises(PipelineError, match='"a" is not an object'):
        after({"rename": {"b": "a.b"}}, rows(a=[1], b=[2]))


@pytest.mark.parametrize("name", ["*", "^a$", "s.id", "oil temperature"])
def test_a_name_is_found_as_it_is_before_it_is_a_path_and_is_never_a_pattern(rows, name):
    frame = rows({name: [1, 1]}, a=[2, 3], s=[{"id": 4}] * 2, time=[0, 1])
    rest = {"a": [2, 3], "s": [{"id": 4}] * 2}
    assert after({"rename": {name: "z"}}, frame) == {"z": [1, 1], **rest}
    assert after({"drop": name}, frame) == rest
    assert after({"select": name}, frame) == {name: [1, 1]}
    assert after({"set": {name: 9}}, frame) == {name: [9, 9], **rest}
    assert after({"filter": f'"{name}" + a = 4'}, frame)[name] == [1]
    assert after({"dedupe": {"within": "5s", "by": name}}, frame)["a"] == [2]
    assert after({"convert": {name: {"from": "m", "to": "mm"}}}, frame) == {name: [1e3] * 2, **rest}


def test_renaming_onto_a_field_joins_them_and_rejects_rows_that_would_lose_a_value(rows):
    frame = rows(Temp=[1, None, 3, 4, BIG], temp=[None, 2.5, 3.0, 4.5, None])
    run = run_steps([{"rename": {"Temp": "temp"}}], frame)
    assert run.frame["temp"].to_list() == [1.0, 2.5, 3.0]
    assert run.rejected["Temp"].to_list() == [4, BIG]
    assert "would lose a value" in run.rejected[REASON][0]
    assert_batch_invariant([{"rename": {"Temp": "temp"}}], frame, examples=5)


def test_text_is_not_joined_with_numbers_nor_one_unit_with_another(rows):
    with pytest.raises(PipelineError, match='"b" exists and is text, but "a" is a number'):
        after({"rename": {"a": "b"}}, rows(a=[1], b=["x"]))
    units = {"a": Field(unit="degF"), "b": Field(unit="degC")}
    with pytest.raises(PipelineError, match="would mix values in degF and degC"):
        after({"rename": {"a": "b"}}, rows(a=[1]), fields=units)


def test_key_and_meaning_follow_a_rename(rows):
    fields = {"s.t": Field(unit="degF"), "u": Field(unit="V"), "i": Field(unit="A")}
    frame = rows(s=[{"id": "a", "t": 1}], u=[1])
    entry = {"rename": {"s.id": "machine", "s": "sensor", "u": "voltage"}}
    run = run_steps([entry], frame, key=["s.id"], fields=fields, progress=True)
    assert run.shape.key == ("machine",)
    assert run.shape.ordered
    assert run.batches[0].progress is not None
    assert run.shape.fields["sensor.t"] == Field(unit="degF", lineage=("rename",))
    assert run.shape.fields["voltage"].unit == "V"
    assert run.shape.fields["i"] == Field(unit="A")
    assert "u" not in run.shape.fields


@pytest.mark.parametrize(
    "entry", [{"set": {"m": "x"}}, {"compute": {"m": "'x'"}}, {"rename": {"other": "m"}}]
)
def test_overwriting_the_key_withdraws_order_and_progress(rows, entry):
    run = run_steps([entry], rows(m=["a", "b"], time=[5, 1]), key=["m"], progress=True)
    assert not run.shape.ordered
    assert run.batches[0].progress is None


def test_the_text_of_values_that_did_not_fit_follows_its_field(rows):
    frame = rows(x=[1, None], y=[3, 4], x_text=[None, "n/a"])
    assert after({"rename": {"x": "z"}}, frame)["z_text"] == [None, "n/a"]
    assert after({"select": "x"}, frame) == {"x": [1, None], "x_text": [None, "n/a"]}
    assert after({"drop": "x"}, frame) == {"y": [3, 4]}


def test_a_users_own_text_field_is_not_taken_for_a_sibling(rows):
    frame = rows(status=[3], status_text=["running"])
    assert after({"drop": "status"}, frame) == {"status_text": ["running"]}
    assert list(after({"rename": {"status": "a", "status_text": "b"}}, frame)) == ["a", "b"]
    declared = {"status_text": Field(description="in words")}
    assert "status_text" in after({"rename": {"status": "code"}}, frame, fields=declared)


def test_drop_removes_parts_of_objects_and_their_meaning(rows):
    frame = rows(s=[{"id": 1, "site": "ulm"}], t=[{"v": 1}], n=[None])
    entry = {"drop": ["s.site", "t", "t.v", "n", "never"]}
    assert after(entry, frame) == {"s": [{"id": 1}]}
    assert run_steps([entry], frame, fields={"t.v": Field(unit="V")}).shape.fields == {}


def test_the_key_cannot_be_dropped(rows):
    with pytest.raises(PipelineError, match=r'"s\.id" is the key'):
        after({"drop": "s"}, rows(s=[{"id": 1}]), key=["s.id"])


def test_select_keeps_time_the_key_and_the_named_fields_in_order(rows):
    frame = rows(a=[1], b=[2], c=[3], m=["x"], s=[{"id": 1, "site": "ulm"}])
    fields = {name: Field(unit="V") for name in ("a", "b", "s.id", "s.site")}
    run = run_steps([{"select": ["c", "s.id", "a"]}], frame, key=["m"], fields=fields)
    assert run.frame.columns == ["time", "m", "c", "s", "a"]
    assert run.frame["s"].to_list() == [{"id": 1}]
    assert set(run.shape.fields) == {"a", "s.id"}


def test_a_misspelt_field_is_noted_with_the_names_there_are_until_it_appears(rows):
    entry = {"select": ["curent", "late"]}
    run = run_steps([entry], [rows(current=[1]), rows(current=[1], late=[2])])
    assert run.steps[0].wanted.missing == {"curent": ["time", "current"]}


def test_constants_keep_their_type(rows):
    given = {"serial": "007", "id": BIG, "on": False, "limit": 0.5, "none": None}
    result = after({"set": given | {"day": date(2026, 3, 2), "s.line": "L1"}}, rows(on=[1, 2]))
    assert {name: result[name][1] for name in given} == given
    assert result["on"][0] is False
    assert result["day"] == ["2026-03-02"] * 2
    assert result["s"] == [{"line": "L1"}] * 2


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"drop": ["a", "time"]}, 'keeps its "time"'),
        ({"rename": {"time": "t"}}, 'keeps its "time"'),
        ({"rename": {"t": "time"}}, 'keeps its "time"'),
        ({"set": {"time": 1}}, 'keeps its "time"'),
        ({"compute": {"time": "1"}}, 'keeps its "time"'),
        ({"convert": {"time": "s"}}, 'keeps its "time"'),
        ({"set": {"__record": 1}}, "cannot be the name"),
        ({"set": {"a": [1]}}, "a: expected text, a number"),
        ({"set": {"a": 2**64}}, "does not fit in 64 bits"),
        ({"rename": ["a"]}, "expected names with values"),
        ({"rename": {}}, "at least one entry"),
        ({"select": []}, "at least one entry"),
    ],
)
def test_a_mistake_is_refused_when_options_are_checked(entry, complaint):
    with pytest.raises(OptionError, match=complaint):
        Step.build(entry)


def test_rules_do_not_depend_on_cuts_while_columns_appear_and_widen(rows):
    frames = [
        rows(s=[None, None], n=[None, None]),
        rows(s=[{"id": "a"}, None], n=[1, 2], time=[2, 3]),
        rows(s=[{"id": "b", "site": "ulm"}] * 2, n=[0.5, None], n_text=[None, "?"], time=[4, 5]),
    ]
    entries = [
        {"rename": {"s.id": "id", "n": "t.n"}},
        {"drop": "s.site"},
        {"set": {"line": "L1"}},
        {"convert": {"t.n": {"from": "degF", "to": "degC"}}},
        {"compute": {"third": "t.n / 3", "name": "upper(id)"}},
        {"select": ["name", "third", "t", "line"]},
    ]
    assert_batch_invariant(entries, frames, examples=10)
    assert run_steps(entries, frames).frame.schema["third"] == pl.Float64
