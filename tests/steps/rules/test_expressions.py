import pytest

from taktline.model.batch import REASON, Field
from taktline.model.errors import PipelineError
from taktline.model.options import OptionError
from taktline.model.step import Step
from taktline.testing import assert_batch_invariant, run_steps


def test_later_entries_see_earlier_ones(rows):
    entry = {"compute": {"p": "u * i", "u": "p + 1", "s.kw": "u / 1000", "one": 1}}
    result = run_steps([entry], rows(u=[230], i=[2])).frame.drop("time")
    assert result.rows(named=True) == [{"u": 461, "i": 2, "p": 460, "s": {"kw": 0.461}, "one": 1}]


def test_a_failing_row_is_rejected_as_it_came_with_its_first_reason(rows):
    frame = rows(n=[1, 2**62, 2**62, 3], code=["7", "8", "x", "y"])
    entry = {"compute": {"n": "n * 2", "code": "cast(code as integer)"}}
    run = run_steps([entry], frame)
    assert run.frame.drop("time").rows() == [(2, 7)]
    assert run.rejected.drop("time").rows() == [
        (2**62, "8", "n * 2 is too large for an integer"),
        (2**62, "x", "n * 2 is too large for an integer"),
        (3, "y", "code does not fit the type integer"),
    ]
    assert_batch_invariant([entry], frame, examples=10)


def test_a_filter_counts_false_and_null_as_filtered_and_a_failure_as_rejected(rows):
    run = run_steps([{"filter": "cast(v as double) > 0"}], rows(v=["1", "0", None, "x", "nan"]))
    assert run.frame["v"].to_list() == ["1"]
    assert run.filtered == 3
    assert run.rejected[REASON].to_list() == ["v does not fit the type double"]


def test_an_absent_field_is_null_and_is_noted(rows):
    run = run_steps([{"compute": {"a": "sped * 2"}}, {"filter": "sped is null"}], rows(speed=[1]))
    assert run.frame["a"].to_list() == [None]
    assert list(run.steps[0].wanted.missing) == ["sped"]
    assert run_steps([{"filter": "on"}], rows(speed=[1])).filtered == 1


def test_a_computed_field_has_no_stale_unit_but_the_timing_and_lineage_of_its_sources(rows):
    fields = {"i": Field(unit="A", concept="current", dead_time=3, lineage=("rename",))}
    shape = run_steps([{"compute": {"i": "i * 1000"}}], rows(i=[1]), fields=fields).shape
    assert shape.fields["i"] == Field(concept="current", dead_time=3, lineage=("rename", "compute"))


def test_a_type_mismatch_names_the_entry_and_the_field(rows):
    with pytest.raises(PipelineError, match="load: status is text, where a number is needed"):
        run_steps([{"compute": {"load": "status * 2"}}], rows(status=["on"]))
    with pytest.raises(PipelineError, match="speed <> 0"):
        run_steps([{"filter": "speed"}], rows(speed=[1]))


@pytest.mark.parametrize(
    ("entry", "location"),
    [({"compute": {"m": "avg(x)"}}, ("compute", "m")), ({"filter": "1 + 1"}, ("filter", "where"))],
)
def test_an_expression_is_checked_with_the_options(entry, location):
    with pytest.raises(OptionError) as refusal:
        Step.build(entry)
    assert refusal.value.location == location
