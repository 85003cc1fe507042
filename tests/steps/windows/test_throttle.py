from fractions import Fraction
from itertools import groupby
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from steps.windows.by_hand import axes, by_machine, cuts_in, in_key_order, plain, stream

from taktline.model.batch import Field
from taktline.testing import assert_batch_invariant, run_steps

BY_HAND = {
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    **{work.__name__: work for work in (mean, min, max, sum)},
}


def throttle(keep):
    return [{"throttle": {"every": "10ns", "keep": keep}}]


@pytest.mark.parametrize("keep", BY_HAND)
@settings(max_examples=8)
@given(axes(), st.data())
def test_each_interval_gives_the_row_worked_out_by_hand(keep, frame, data):
    expected, work = [], BY_HAND[keep]
    for machine, times, rows in by_machine(frame):
        samples = zip(times, rows["position"], strict=True)
        for number, members in groupby(samples, lambda sample: sample[0] // 10):
            stamps, values = zip(*members, strict=True)
            there = [value for value in values if value is not None]
            time = work(stamps) if keep in ("first", "last") else 10 * number
            expected.append((machine, time, work(there) if there else None))
    run = run_steps(throttle(keep), frame, key=["machine"], cuts=data.draw(cuts_in(frame)))
    assert in_key_order(run.frame, "time", "position") == expected


@pytest.mark.parametrize("keep", ["last", "mean"])
def test_batches_and_restarts_are_invisible(keep):
    assert_batch_invariant(throttle(keep), axes(), key=["machine"], examples=10)


def test_the_short_form_keeps_the_last():
    found = run_steps([{"throttle": "10ns"}], stream([1, 2], x=[5, 6])).frame
    assert plain(found, "time", "x") == [(2, 6)]


def test_keys_and_text_are_not_added_up_and_objects_keep_their_nesting():
    drive = [{"id": 7, "load": 1, "mode": "a"}, {"id": 7, "load": 2, "mode": "b"}]
    frame = stream([1, 2], drive=drive, on=[True, False], spare=[{"x": None}, None])
    found = run_steps(throttle("sum"), frame, key=["drive.id"]).frame
    assert found.columns == frame.columns
    assert found.row(0)[1:] == ({"id": 7, "load": 3, "mode": "b"}, False, None)


def test_a_dead_time_stays_for_a_later_window_and_the_rate_drops():
    fields = {"x": Field(unit="A", rate=Fraction(1000), dead_time=5)}
    run = run_steps([{"throttle": "1s"}], stream([1, 7], x=[1, 2]), fields=fields)
    assert plain(run.frame, "time", "x") == [(7, 2)]
    assert run.shape.fields["x"] == Field("A", rate=1, dead_time=5, lineage=("throttle",))
