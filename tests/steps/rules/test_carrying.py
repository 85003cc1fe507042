"""The rules that remember something of each key."""

import random
import sys
from fractions import Fraction

import polars as pl
import pytest

from taktline.testing import assert_batch_invariant, run_steps

SIZES = pytest.mark.parametrize(("keys", "count"), [(3, 600), (10_000, 40_000)])


def drawn(rows, keys, count, values):
    draw = random.Random(keys).choices
    columns = {name: draw(values, k=count) for name in "ab"}
    time = sorted(draw(range(count // keys * 2), k=count))
    return rows(columns, time=time, k=draw(range(keys), k=count), n=range(count), second=time)


def run(rule, given):
    cuts = [1, 2, given.height // 3, given.height // 2]
    return run_steps([rule], given, key=["k"], cuts=cuts, restore=True).frame


@SIZES
@pytest.mark.parametrize("heartbeat", [None, 4])
def test_a_percent_deadband_agrees_with_a_loop_over_the_rows(rows, keys, count, heartbeat):
    given, last, sent = drawn(rows, keys, count, [None, 0, -8, -9, *range(8, 14)]), {}, []
    for row in given.drop("time").to_dicts():
        old = last.get(row["k"])
        if (
            old is None
            or (heartbeat and row["second"] - old["second"] >= heartbeat)
            or (row["a"] is None) != (old["a"] is None)
            or (row["a"] is not None and abs(row["a"] - old["a"]) > abs(old["a"]) / 4)
        ):
            last[row["k"]] = row
            sent.append(row["n"])
    rule = {"deadband": {"fields": {"a": "25%"}, "heartbeat": heartbeat and f"{heartbeat}s"}}
    assert run(rule, given)["n"].to_list() == sent


@pytest.mark.parametrize("band", ["0.1", "0.3", "10%"])
def test_a_move_of_exactly_the_band_as_written_does_not_pass(rows, band):
    olds = [Fraction(n, 10) for n in range(-300, 300)]
    widths = [abs(old) / 10 if "%" in band else Fraction(band) for old in olds]
    moves = [0, 1, -1, Fraction("1.000001")]
    values = [float(o + m * w) for m in moves for o, w in zip(olds, widths, strict=True)]
    given = rows(a=values, k=[*range(600)] * 4, move=[n for n in range(4) for _ in olds])
    assert set(run({"deadband": {"fields": {"a": band}}}, given)["move"]) == {0, 3}


def test_the_greatest_decimal_as_a_fault_code_does_not_silence_a_percent_deadband(rows):
    values = [20.0, sys.float_info.max, 20.0]
    run = run_steps([{"deadband": {"fields": {"a": "2%"}}}], rows(a=values))
    assert run.frame["a"].to_list() == values


def test_deadband_sees_any_change_of_text_of_nan_and_of_a_long_counter(rows):
    nan = float("nan")
    given = rows(a=[1.0, nan, nan, 1, 1, 1], b=list("xxxxyy"), c=[2**60] * 5 + [2**60 + 1])
    rule = {"deadband": {"fields": {"a": 5, "b": 5, "c": 0}}}
    passed = run_steps([rule], given.with_row_index("n")).frame["n"]
    assert passed.to_list() == [0, 1, 3, 4, 5]


@SIZES
@pytest.mark.parametrize("within", [None, 0, 3])
def test_fill_agrees_with_a_loop_over_the_rows(rows, keys, count, within):
    given, last = drawn(rows, keys, count, [None, None, None, 0, 1, 2]), {}
    expected = {"a": [], "b": []}
    for row in given.drop("time").to_dicts():
        for name, values in expected.items():
            if row[name] is not None:
                last[row["k"], name] = row[name], row["second"]
            value, since = last.get((row["k"], name), (None, 0))
            values.append(value if within is None or row["second"] - since <= within else None)
    rule = {"fill": {"within": None if within is None else f"{within}s"}}
    assert run(rule, given)["a", "b"].to_dict(as_series=False) == expected


def test_fill_carries_a_field_through_batches_that_lack_it_or_widen_it(rows):
    frames = [
        rows(time=[0], a=[1]),
        rows(time=[1], b=["x"]),
        rows(time=[2, 3], a=[None, 2.5]),
        rows(time=[4, 5, 9], a=[None] * 3, a_text=["bad", None, None]),
    ]
    rule = {"fill": {"within": "2s"}}
    assert run_steps([rule], frames).frame.drop("time").to_dict(as_series=False) == {
        "a": [1, 1, 1, 2.5, None, None, None],
        "b": [None, "x", "x", "x", None, None, None],
        "a_text": [None, None, None, None, "bad", "bad", None],
    }
    assert_batch_invariant([rule], frames, examples=10)


def test_pivot_keeps_ten_thousand_keys_apart(rows):
    n = pl.int_range(40_000, eager=True)
    given = rows(time=list(n // 20_000), k=n % 10_000, tag=(n // 10_000 % 2).cast(str), value=n)
    expected = [(k, k + s, k + s + 10_000) for k in range(10_000) for s in (0, 20_000)]
    assert run("pivot", given).sort("k", "time")["k", "0", "1"].rows() == expected
