"""Units and lineage through the rules, and mistakes in their options."""

import pytest

from taktline.model.batch import Field
from taktline.model.checking import OptionError
from taktline.model.errors import PipelineError
from taktline.model.step import Step
from taktline.testing import run_steps

KEY = "k" * 16


@pytest.mark.parametrize(
    ("rule", "source", "made", "unit"),
    [
        ({"cast": {"a": "decimal"}}, "a", "a", "bar"),
        ({"parse_time": {"a": {"unit": "s"}}}, "a", "a", None),
        ({"scale": {"a": 2}}, "a", "a", "bar"),
        ({"scale": {"a": {"factor": 100, "unit": "kPa"}}}, "a", "a", "kPa"),
        ({"map": {"a": {1: "low"}}}, "a", "a", None),
        ({"map": {"a": {"values": {0: None}, "others": "keep"}}}, "a", "a", "bar"),
        ({"split": {"field": "a", "pattern": "(?<b>.)"}}, "a", "b", None),
        ({"strip": {"fields": "a", "suffix": "x"}}, "a", "a", "bar"),
        ({"strip": {"names": True, "prefix": "p_"}}, "p_b", "b", "bar"),
        ({"anonymise": {"fields": "a", "key": KEY}}, "a", "a", None),
        ({"nest": {"n": ["a"]}}, "a", "n.a", "bar"),
        ({"flatten": "o"}, "o.x", "o_x", "bar"),
        ({"explode": "l"}, "l", "l", "bar"),
        ({"regroup": {"field": "l", "each": "x"}}, "l", "l.x", "bar"),
        ({"pivot": {"value": "a", "types": {"t": "decimal"}}}, "a", "t", "bar"),
        ({"pivot": {"value": "a"}}, "t", "t", "bar"),
        ({"unpivot": {"fields": "a", "tag": "name"}}, "a", "value", "bar"),
        ({"fill": "a"}, "a", "a", "bar"),
        ({"deadband": "a"}, "a", "a", "bar"),
    ],
)
def test_unit_and_lineage_follow_a_field(rows, rule, source, made, unit):
    given = rows(a=[1], p_b=[1], o=[{"x": 1}], l=[[1]], tag=["t"])
    field = run_steps([rule], given, fields={source: Field(unit="bar")}).shape.fields[made]
    assert field.unit == unit
    assert field.lineage == tuple(rule)


def test_unpivot_gives_each_row_its_unit_and_pivot_gives_it_back(rows):
    given, fields = rows(a=[1], b=[2]), {"a": Field(unit="V"), "b": Field(unit="A")}
    run = run_steps(["unpivot"], given, fields=fields)
    assert run.frame["tag", "unit"].rows() == [("a", "V"), ("b", "A")]
    assert run.shape.fields["value"].unit is None
    back = run_steps(["unpivot", "pivot"], given, fields=fields).frame
    assert back["a_unit", "b_unit"].row(0) == ("V", "A")


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ({"cast": {"a": "colour"}}, "integer"),
        ({"cast": {"time": "text"}}, "every row keeps"),
        ({"parse_time": {"a": {"zone": "Europe/Ulm"}}}, "expected a zone"),
        ({"scale": {"a": "double"}}, "number"),
        ({"map": {"a": {1: "x", 2: 3}}}, "all numbers, all text"),
        ({"split": {"field": "a"}}, '"pattern" or "separator"'),
        ({"split": {"field": "a", "pattern": "(?<b>"}}, "the pattern is wrong"),
        ({"split": {"field": "a", "pattern": "(.)", "into": ["b", "c"]}}, "has 1 group"),
        ({"strip": {"fields": "a"}}, "nothing to strip"),
        ({"anonymise": {"fields": "a", "key": "hunter2"}}, "can be guessed"),
        ({"nest": {"o": []}}, "at least one"),
        ({"flatten": {"separator": ""}}, "at least 1|empty"),
        ({"explode": {"fields": "a", "time": "t", "every": "1s"}}, 'no "every"'),
        ({"explode": {"fields": "a", "index": "a"}}, '"index"'),
        ({"regroup": {"field": "a"}}, "no pattern"),
        ({"regroup": {"field": "a", "each": ["x", "y", "x"]}}, '"x" .* twice'),
        ({"split": {"field": "a", "separator": "-", "into": ["x", "x", "y"]}}, '"x" .* twice'),
        ({"pivot": {"duplicates": "mean"}}, "first"),
        ({"pivot": {"max_tags": 0}}, "max_tags: .* 1"),
        ({"fill": {"value": 0}}, 'needs "fields"'),
        ({"deadband": {"fields": {"a": "-2%"}}}, "such as 0.5 or 2%"),
    ],
)
def test_a_mistake_in_the_options_is_explained(rule, complaint):
    with pytest.raises(OptionError, match=complaint) as caught:
        Step.build(rule)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("rule", [{"pivot": {"tag": "k"}}, {"unpivot": "k"}, {"fill": "k"}])
def test_a_rule_that_cannot_work_on_the_key_says_so(rows, rule):
    with pytest.raises(PipelineError, match=r'"k" is (in )?the key'):
        run_steps([rule], rows(k=[1]), key=["k"])
