import math
import statistics
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from steps.windows.by_hand import plain, stream

from taktline.model.batch import Field
from taktline.model.errors import PipelineError
from taktline.model.options import OptionError
from taktline.model.step import Step
from taktline.testing import assert_batch_invariant, run_steps

WINDOW = {"window": {"every": "1000ns"}}


def rms(values):
    return math.sqrt(sum(Fraction(value) ** 2 for value in values) / len(values))


def percentile(values, percent):
    rank, ordered = (len(values) - 1) * Fraction(percent) / 100, sorted(map(Fraction, values))
    below, above = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return float(below + (above - below) * (rank % 1))


BY_HAND = {
    "mean": statistics.mean,
    "min": min,
    "max": max,
    "sum": sum,
    "count": len,
    "first": lambda v: v[0],
    "last": lambda v: v[-1],
    "range": lambda v: max(v) - min(v),
    "median": statistics.median,
    "p0": min,
    "p95": lambda v: percentile(v, 95),
    "p99.9": lambda v: percentile(v, "99.9"),
    "p100": max,
    "std": lambda v: statistics.stdev(v) if len(v) > 1 else None,
    "rms": rms,
    "crest": lambda v: max(map(abs, v)) / rms(v) if any(v) else None,
    "variation": lambda v: (max(v) - min(v)) / max(v) if max(v) else None,
}


def of(windows, asked, dtype=None):
    """The statistics of each of some lists of samples."""
    time = [1000 * number for number, window in enumerate(windows) for _ in window]
    values = pl.Series([value for window in windows for value in window], dtype=dtype)
    frame = run_steps([WINDOW, {"stats": {"x": asked}}], stream(time, x=values)).frame
    return plain(frame, *(f"x_{statistic}" for statistic in asked))


def windows_of(values):
    return st.lists(st.lists(values | st.none(), min_size=1, max_size=20), min_size=1, max_size=5)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (st.integers(-(10**6), 10**6).map(lambda n: n / 64) | st.just(math.nan), pl.Float64),
        (st.integers(-(10**4), 10**4).map(lambda n: n / 64), pl.Float32),
        (st.integers(-128, 127), pl.Int8),
        (st.booleans(), pl.Boolean),
    ],
)
@given(data=st.data())
def test_each_statistic_is_that_worked_out_by_hand_without_nulls_and_nan(values, dtype, data):
    windows = data.draw(windows_of(values))
    for window, found in zip(windows, of(windows, list(BY_HAND), dtype), strict=True):
        there = [value for value in window if value is not None and not math.isnan(value)]
        for (name, work), value in zip(BY_HAND.items(), found, strict=True):
            expected = work(there) if there or name == "count" else None
            assert value == expected or value == pytest.approx(expected, abs=1e-9), name


@pytest.mark.parametrize(("least", "dtype"), [(-(2**63), pl.Int64), (0, pl.UInt64)])
@given(data=st.data())
def test_integers_stay_exact_and_never_wrap(least, dtype, data):
    near_the_ends = st.integers(-50, 50).map(lambda n: least + n % 2**64)
    windows = data.draw(windows_of(near_the_ends))
    asked = ["min", "max", "first", "last", "sum", "range"]
    for window, found in zip(windows, of(windows, asked, dtype), strict=True):
        there = [value for value in window if value is not None]
        assert found == tuple(BY_HAND[name](there) if there else None for name in asked)


def test_a_sum_widens_only_the_column_that_needs_it():
    frame = stream([0, 1], a=[2**62, 2**62], b=[2**62, 1])
    found = run_steps([WINDOW, {"stats": {"a": "sum", "b": "sum"}}], frame).frame
    assert (found["a_sum"].dtype, found["b_sum"].dtype) == (pl.Int128, pl.Int64)


def test_std_loses_nothing_to_an_offset():
    assert of([[1e15 + 1, 1e15 + 2, 1e15 + 3], [0.1] * 7], ["std"]) == [(1.0,), (0.0,)]
    assert of([[2**62 + 1, 2**62 + 2, 2**62 + 3]], ["std"]) == [(1.0,)]


def test_infinity_is_a_value():
    found = of([[1.0, 2.0, math.inf]], ["max", "mean", "median", "std", "count"])
    assert found == [(math.inf, math.inf, 2.0, None, 3)]


def test_the_bits_of_a_result_depend_on_neither_batches_nor_neighbours():
    random = np.random.default_rng(2)
    signals = {name: random.normal(5, 3, 1500) for name in "abc"}
    frame = stream(np.sort(random.integers(0, 5000, 1500)), **signals)
    together = [WINDOW, {"stats": dict.fromkeys(signals, tuple(BY_HAND))}]
    assert_batch_invariant(together, frame, examples=10)
    alone = run_steps([WINDOW, {"stats": {"b": list(BY_HAND)}}], frame).frame
    assert run_steps(together, frame).frame[alone.columns].equals(alone)


def test_a_field_may_appear_and_widen():
    frames = [stream([0], y=[0]), stream([1000, 2000], x=[1, 2]), stream([2001], x=[2.5])]
    steps = [WINDOW, {"stats": {"x": ["count", "sum", "mean"]}}]
    found = run_steps(steps, frames).frame
    assert plain(found, "x_count", "x_sum", "x_mean") == [
        (0, None, None),
        (1, 1, 1),
        (2, 4.5, 2.25),
    ]
    assert_batch_invariant(steps, frames, examples=8)


def test_text_has_a_first_a_last_and_a_count():
    found = of([[None, "007", "b", None], [None]], ["first", "last", "count"])
    assert found == [("007", "b", 2), (None, None, 0)]


def test_times_have_extremes():
    found = run_steps([WINDOW, {"stats": {"times": ["min", "max"]}}], stream([3, 8])).frame
    assert plain(found, "times_min", "times_max") == [(3, 8)]


def test_lists_go_and_columns_of_one_value_stay():
    frame = stream([0], machine=["a"], x=[1], other=[{"y": 2, "z": 3}])
    steps = [WINDOW, {"stats": {"x": "max", "other.y": ["min", "min"]}}]
    columns = run_steps(steps, frame, key=["machine"]).frame.columns
    assert columns == ["time", "end", "machine", "samples", "complete", "x_max", "other.y_min"]


def test_statistics_can_be_cut_into_windows_again():
    steps = [
        *[{"window": {"every": "10ns"}}, {"stats": {"x": "mean"}}],
        *[WINDOW, {"stats": {"x_mean": "max", "samples": "sum"}}],
    ]
    frame = stream([0, 1, 10, 1000], x=[1, 3, 1, 9])
    found = run_steps(steps, frame).frame
    assert plain(found, "samples", "samples_sum", "x_mean_max") == [(2, 3, 2.0), (1, 1, 9.0)]
    assert_batch_invariant(steps, frame, examples=8)


def test_results_inherit_unit_and_lineage_where_they_apply():
    fields = {"i": Field("A", "motor current"), "t": Field("degC"), "other": Field("V")}
    steps = [WINDOW, {"stats": {"i": ["std", "crest", "count"], "t": ["mean", "range"]}}]
    made = run_steps(steps, stream([]), fields=fields).shape.fields
    assert {name: field.unit for name, field in made.items()} == {
        "i_std": "A",
        "i_crest": None,
        "i_count": None,
        "t_mean": "degC",
        "t_range": "delta_degC",
    }
    assert (made["i_std"].concept, made["i_std"].lineage) == ("motor current", ("window", "stats"))


def test_a_misspelt_field_is_noted_with_the_names_that_there_are():
    run = run_steps([WINDOW, {"stats": {"curent": "mean"}}], stream([0], current=[1]))
    assert "current" in run.steps[1].wanted.missing["curent"]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"x": ["maen"]}, 'no statistic "maen". Did you mean "mean"'),
        ({"x": "average"}, 'Did you mean "mean"'),
        ({"x": "p101"}, 'no statistic "p101"'),
        ({"x": []}, "at least one statistic"),
        ({}, "at least one entry"),
    ],
)
def test_wrong_options_are_refused(asked, message):
    with pytest.raises(OptionError, match=message):
        Step.build({"stats": asked})


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"stats": {"x": "count"}}], "not cut into windows here. Put a step such as"),
        ([WINDOW, {"stats": {"x": "mean"}}], '"x" holds text, but "mean" needs numbers'),
        ([WINDOW, {"stats": {"samples": "mean"}}], '"samples" has one value per window'),
    ],
)
def test_what_has_no_such_statistic_is_refused(steps, message):
    with pytest.raises(PipelineError, match=message):
        run_steps(steps, stream([0], x=["a"]))


@pytest.mark.parametrize("name", ["*", "^a.*$", "a b.c"])
def test_a_name_is_never_a_pattern(name):
    values = [count and 12 * 2**58 + count for count in (8, 12, 16, None, 20, 24)]
    frames = [stream([-1]), stream(range(6), **{name: values}, nested=[{name: 1}] * 6)]
    steps = [
        {"throttle": {"every": "1ns", "keep": "max"}},
        {"window": {"sawtooth": {"signal": name, "period": 12}}},
        {"stats": {name: list(BY_HAND), f"nested.{name}": "sum"}},
    ]
    frames[1] = frames[1].hstack([pl.Series(f"^{name}$", ["a"] * 6)])
    found = run_steps(steps, frames, key=[f"^{name}$"]).frame
    assert plain(found, f"{name}_range", f"{name}_count", f"nested.{name}_sum") == [(8, 3, 4)]
