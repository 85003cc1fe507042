import random

import pytest

from taktline.model.step import Step
from taktline.testing import assert_batch_invariant, run_steps

CASES = [
    ({"cast": {"a": "integer"}}, {"a": [" 7", "2.0", "2.5"]}, {"a": [7, 2, None]}, 1),
    (
        {"cast": {"a": "boolean"}},
        {"a": [1, None], "a_text": [None, "Off"]},
        {"a": [True, False]},
        0,
    ),
    (
        {"cast": {"a": {"to": "decimal", "decimal": ","}}},
        {"a": ["1.234,5", "1.5"]},
        {"a": [1234.5, None]},
        1,
    ),
    (
        {"parse_time": {"a": {"zone": "Europe/Berlin"}}},
        {"a": ["2026-10-25 02:30:00"]},
        {"a": [None]},
        1,
    ),
    ({"scale": {"a": 0.1}}, {"a": ["3", "x"]}, {"a": [0.3, None]}, 1),
    ({"map": {"a": {1: "run"}}}, {"a": [1.0, 2.0, None]}, {"a": ["run", None, None]}, 1),
    (
        {"split": {"field": "a", "pattern": "(?<b>.)-(?<c>.)"}},
        {"a": ["x-1", "y"]},
        {"b": ["x", None], "c": ["1", None]},
        1,
    ),
    ({"strip": {"names": True, "prefix": "p_"}}, {"p_a": [1]}, {"a": [1]}, 0),
    ({"nest": {"o": ["a"]}}, {"a": [1]}, {"o": [{"a": 1}]}, 0),
    ("flatten", {"o": [{"p": {"a": 1}}]}, {"o_p_a": [1]}, 0),
    (
        {"explode": ["a", "b"]},
        {"a": [[1, 2], [], [3]], "b": [[4, 5], [], [6]]},
        {"a": [1, 2, 3], "b": [4, 5, 6]},
        0,
    ),
    (
        {"regroup": {"field": "a", "head": "h", "each": ["x", "y"]}},
        {"a": [[9, 1, 2], [9, 1]]},
        {"a": [[{"x": 1, "y": 2}], None], "h": [9, None]},
        1,
    ),
    (
        {"regroup": {"field": "a", "head": "h", "each": "x"}},
        {"a": [None], "a_text": ['["s",1.5]']},
        {"a": [[{"x": 1.5}]], "h": [None], "h_text": ["s"]},
        0,
    ),
    (
        "pivot",
        {"time": [0, 0, 0, 1], "tag": list("abab"), "value": ["1", "007", "2", "x"]},
        {"a": [1, 2, None], "b": ["007", None, "x"]},
        0,
    ),
    (
        {"pivot": {"tolerance": "1s", "duplicates": "last"}},
        {"tag": list("aab"), "value": [1, 2, 3]},
        {"a": [2, None], "b": [None, 3]},
        0,
    ),
    (
        "unpivot",
        {"a": [1], "b": ["x"]},
        {"tag": ["a", "b"], "value": [1, None], "value_text": [None, "x"]},
        0,
    ),
    ({"fill": {"within": "1s"}}, {"a": [None, 0, None, None]}, {"a": [None, 0, 0, None]}, 0),
    ({"fill": {"fields": "a", "value": 5}}, {"a": [None, 0]}, {"a": [5, 0]}, 0),
]


@pytest.mark.parametrize(("rule", "given", "expected", "nulled"), CASES)
def test_a_rule_gives_what_was_worked_out_by_hand(rows, rule, given, expected, nulled):
    run = run_steps([rule], rows(given))
    assert run.frame.drop("time").to_dict(as_series=False) == expected
    assert run.nulled.height == nulled
    assert_batch_invariant([rule], rows(given), examples=5)


def test_deadband_agrees_with_a_loop_over_the_rows(rows):
    values, sent = random.Random(1).choices(range(9), k=400), [0]
    for n, value in enumerate(values):
        if abs(value - values[sent[-1]]) > 5 or n - sent[-1] >= 9:
            sent.append(n)
    rule = {"deadband": {"fields": {"a": 5}, "heartbeat": "9s"}}
    run = run_steps([rule], rows(a=values, n=range(400)), cuts=[77], restore=True)
    assert run.frame["n"].to_list() == sent


def test_anonymise_gives_the_hash_of_rfc_4231_and_hides_its_key(rows):
    one, other = ({"anonymise": {"fields": "a", "key": sign * 20}} for sign in "\x0bk")
    assert run_steps([one], rows(a=["Hi There"])).frame["a"][0].startswith("b0344c61d8db38535ca8")
    assert Step.build(one).describe() != Step.build(other).describe()
    assert "kkkk" not in str(Step.build(other).describe())
