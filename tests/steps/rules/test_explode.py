import random

import polars as pl
import pytest
from shop import START, event, lines, stamp

from taktline.model.errors import PipelineError
from taktline.model.time import SECOND
from taktline.steps.rules import lists
from taktline.testing import assert_batch_invariant, run_steps


def seconds(frame):
    return (frame["time"].to_physical() // SECOND).to_list()


def test_explode_agrees_with_a_loop_over_the_rows(rows):
    draw = random.Random(1).choice
    a, b = ([draw([None, [], [n], [n, None], [1, 2, n]]) for n in range(200)] for _ in "ab")
    expected, uneven = [], []
    for n, pair in enumerate(zip(a, b, strict=True)):
        lengths = {len(each) for each in pair if each is not None}
        uneven += [n] * (len(lengths) > 1)
        for place in range(lengths.pop() if len(lengths) == 1 else 0):
            expected.append((n + 2 * place, *(each and each[place] for each in pair), place + 1))
    rule = {"explode": {"fields": ["a", "b"], "every": "2s", "index": "i"}}
    run = run_steps([rule], rows(a=a, b=b), cuts=[1, 2, 90])
    assert [*zip(seconds(run.frame), *run.frame["a", "b", "i"], strict=True)] == expected
    assert seconds(run.rejected) == uneven


@pytest.mark.parametrize("inside", [False, True])
def test_elements_take_their_own_time_and_an_unreadable_one_is_recorded(rows, inside):
    stamps, values = [[stamp(5), "soon"], [], [None, stamp(3)]], [[1, 2], [], [3, 4]]
    given, time, value = rows(v=values, t=stamps), "t", pl.col("v")
    if inside:
        pairs = map(zip, stamps, values)
        given = rows(v=[[{"t": t, "x": x} for t, x in pair] for pair in pairs])
        time, value = "v.t", pl.col("v").struct.field("x")
    rule = {"explode": {"fields": "v", "time": time}}
    run = run_steps([rule], given)
    assert [second - START.timestamp() for second in seconds(run.frame)] == [5, 3]
    assert run.frame.select(value).to_series().to_list() == [1, 4]
    assert seconds(run.nulled) == [0, 2]
    assert '"soon" cannot be read as a time' in run.nulled["__reason"][0]
    assert_batch_invariant([rule], given, examples=5)


PIPELINE = """
    streams:
      s:
        read: {{file: in.jsonl}}
        time: ts
        steps: [{}explode: {{fields: v, time: t}}, window: {{every: 10s}}, stats: {{v: [sum]}}]
        write: [lake]
"""


def test_a_window_follows_the_times_of_the_elements_in_whatever_order_they_come(shop):
    times = random.Random(1).sample(range(60), 60)
    parts = [times[n : n + 3] for n in range(0, 60, 3)]
    shop.write("in.jsonl", lines(event(99, v=part, t=[*map(stamp, part)]) for part in parts))
    shop.write("p.yaml", PIPELINE.format(""))
    shop.run()
    assert shop.column("p.s", "v_sum") == [sum(range(n, n + 10)) for n in range(0, 60, 10)]


def test_a_new_time_between_two_steps_that_need_order_is_named_as_the_cause(shop):
    shop.write("in.jsonl", lines([event(0, v=[1], t=[stamp(0)])]))
    shop.write("p.yaml", PIPELINE.format("fill, "))
    with pytest.raises(PipelineError, match=r"window: the key or the time changes .* explode"):
        shop.run()


@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: {"x": v}, lambda v: [v]])
def test_a_row_whose_other_lists_would_be_repeated_without_measure_is_rejected(rows, wrap):
    long = [*range(2000)]
    run = run_steps([{"explode": "a"}], rows(a=[long, [1, 2]], b=[wrap(long)] * 2))
    assert run.frame["a"].to_list() == [1, 2]
    assert "Drop them first" in run.rejected["__reason"].item()


def test_too_many_values_at_once_are_refused(rows, monkeypatch):
    monkeypatch.setattr(lists, "MAX_VALUES", 100)
    with pytest.raises(PipelineError, match=r"60 elements .* drop the fields"):
        run_steps([{"explode": "a"}], rows(a=[[*range(30)]] * 2, b=[1, 2]))
