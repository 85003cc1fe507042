from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from steps.windows.by_hand import axes, by_machine, cut, cuts_in, in_key_order, plain, stream

from taktline.model.batch import Batch, Shape
from taktline.model.errors import PipelineError
from taktline.model.step import Step
from taktline.model.time import MILLISECOND
from taktline.testing import assert_batch_invariant


@given(axes("abc"), st.sampled_from([1, 7, 100]), st.data())
def test_windows_are_those_found_one_sample_at_a_time(frame, length, data):
    run = cut({"every": f"{length}ns"}, frame, key=["machine"], cuts=data.draw(cuts_in(frame)))
    assert in_key_order(run.frame, "time", "end", "n", "complete") == [
        (machine, number * length, (number + 1) * length, [n for _, n in members], True)
        for machine, times, rows in by_machine(frame)
        for number, members in groupby(zip(times, rows["n"], strict=True), lambda r: r[0] // length)
    ]
    assert run.filtered == 0


def test_batches_and_restarts_are_invisible():
    assert_batch_invariant([{"window": {"every": "20ns"}}], axes(), key=["machine"], examples=15)


def test_windows_before_1970_are_aligned_too():
    found = cut({"every": "10ns"}, stream([-11, -10, -1, 0])).frame
    assert plain(found, "time", "samples") == [(-20, 1), (-10, 2), (0, 1)]


def test_progress_closes_the_window_of_a_quiet_key_and_is_passed_on():
    step = Step.build({"window": {"every": "10ns"}})
    step.bind(Shape("drive", ("machine",), ordered=True), {})
    step.process(Batch(stream([1, 2], machine=["a", "b"])), {})
    progress = stream([9, 25, 47], key0=["a", "b", "c"]).select("key0", "time")
    made = step.process(Batch(progress=progress), {}).batch
    assert plain(made.frame, "machine", "time", "samples") == [("b", 0, 1)]
    assert plain(made.progress, "key0", "time") == [("b", 20), ("c", 40)]
    assert step.held == 1


def test_an_hour_at_a_kilohertz_is_one_window():
    window, stats = Step.build({"window": {"every": "1h"}}), Step.build({"stats": {"n": "sum"}})
    stats.bind(window.bind(Shape("drive", ordered=True), {}), {})
    for numbers in np.arange(3_600_000).reshape(60, -1):
        window.process(Batch(stream(numbers * MILLISECOND, n=numbers)), {})
    made = stats.process(window.process(Batch(last=True), {}).batch, {}).batch.frame
    assert plain(made, "samples", "complete", "n_sum") == [(3_600_000, True, sum(range(3_600_000)))]


def test_a_window_that_outgrows_its_limit_is_refused_before_it_ends():
    step = Step.build({"window": {"every": {"length": "1h", "max_samples": 5}}})
    step.bind(Shape("drive", ordered=True), {})
    step.process(Batch(stream(range(5))), {})
    with pytest.raises(PipelineError, match=r'more than 5 samples.*raise "max_samples"'):
        step.process(Batch(stream([5])), {})
