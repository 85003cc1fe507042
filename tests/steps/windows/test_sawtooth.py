from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from steps.windows.by_hand import (
    axes,
    by_machine,
    cut,
    cuts_in,
    in_key_order,
    plain,
    sawtooth_cycles,
    stream,
)

from taktline.model.batch import Batch, Shape
from taktline.model.errors import PipelineError
from taktline.model.options import OptionError
from taktline.model.step import Step
from taktline.testing import assert_batch_invariant

SHRINKWRAPPER = Path(__file__).parents[4] / "shared/data/machines/shrinkwrapper.csv"


def sawtooth(period=12, **options):
    return {"sawtooth": {"signal": "position", "period": period, **options}}


def cycles(positions, time=None, **options):
    frame = stream(time or range(len(positions)), position=positions)
    return plain(cut(sawtooth(**options), frame).frame, "time", "end", "samples", "complete")


@given(axes(), st.sampled_from([None, 25]), st.data())
def test_cycles_are_those_found_one_sample_at_a_time(frame, gap, data):
    trigger = sawtooth(gap=gap and f"{gap}ns")
    run = cut(trigger, frame, key=["machine"], cuts=data.draw(cuts_in(frame)))
    expected = [
        (machine, start, end, rows["n"][first:stop].to_list(), times[first:stop], complete)
        for machine, times, rows in by_machine(frame)
        for start, end, first, stop, complete in sawtooth_cycles(
            times, rows["position"].to_list(), 12, gap
        )
    ]
    assert in_key_order(run.frame, "time", "end", "n", "times", "complete") == expected
    assert run.filtered == frame.height - sum(len(cycle[3]) for cycle in expected)


@pytest.mark.parametrize("options", [{}, {"max_samples": 5}])
def test_batches_and_restarts_are_invisible(options):
    assert_batch_invariant([{"window": sawtooth(**options)}], axes(), key=["machine"], examples=15)


def test_dither_at_a_standstill_starts_no_cycle():
    assert cycles([8, 11, 0, 11, 0, 11, 0, 4, 8, 0]) == [(2, 9, 7, True)]


def test_a_reversal_starts_no_cycle():
    assert cycles([8, 0, 4, 8, 0, 8, 4, 0, 8, 0, 4, 8, 0, 4, 8, 0]) == [
        (1, 4, 3, True),
        (4, 15, 11, True),
    ]


def test_an_axis_may_count_down():
    assert cycles([6, 2, 10, 6, 2, 10, 6]) == [(2, 5, 3, True)]


def test_a_first_step_backwards_makes_no_cycle():
    assert cycles([1, 11, 2, 6, 10, 2, 6, 10, 2]) == [(5, 8, 3, True)]


def test_a_cycle_in_which_the_axis_turns_back_for_good_is_incomplete():
    there, back = [8, 0, 4, 8, 0], [8, 4, 0, 8, 4, 0, 8, 4, 0, 8]
    assert cycles(there + back) == [(1, 4, 3, True), (4, 11, 7, False), (11, 14, 3, True)]


def test_nulls_and_nan_are_skipped_but_their_rows_stay_in_the_cycle():
    assert cycles([8.0, None, 0.0, 4.0, float("nan"), 8.0, None, 0.0]) == [(2, 7, 5, True)]


@pytest.mark.parametrize(
    ("base", "dtype"), [(0, pl.Int64), (2**62, pl.Int64), (-(2**62), pl.Int64), (2**63, pl.UInt64)]
)
@pytest.mark.parametrize("period", [12, 7.5])
def test_a_running_counter_of_any_size_is_cut_exactly(base, dtype, period):
    counts = list(range(base, base + 60))
    turns = [2 * count // int(2 * period) for count in counts]
    starts = [row for row in range(1, 60) if turns[row] > turns[row - 1]]
    found = cycles(pl.Series(counts, dtype=dtype), period=period)
    assert [start for start, *_ in found] == starts[:-1]


def test_samples_of_equal_time_are_cut_by_row():
    frame = stream([0, 1, 1, 1, 1, 1, 2], position=[4, 8, 0, 4, 8, 0, 4])
    assert plain(cut(sawtooth(), frame).frame, "time", "end", "position") == [(1, 1, [0, 4, 8])]


def test_a_gap_ends_the_cycle_and_restarts_the_unwrapping():
    time = [0, 10, 20, 30, 131, 141, 151, 161, 171, 181]
    assert cycles([8, 0, 4, 8, 0, 4, 8, 0, 5, 10], time) == [(10, 40, 3, False)]


def test_a_pause_of_ten_usual_intervals_is_no_gap():
    assert cycles([8, 0, 4, 8, 0], [0, 10, 20, 30, 130]) == [(10, 130, 3, True)]


def test_a_long_gap_does_not_hide_a_shorter_one_soon_after():
    time = [0, 1, 2, 3, 4, 10_000, 10_001, 10_002, 10_050]
    found = cycles([4, 8, 0, 4, 8, 8, 0, 4, 8], time)
    assert found == [(2, 5, 3, False), (10_001, 10_003, 2, False)]


def test_the_usual_interval_follows_a_slower_rate():
    time = [*range(100), *range(200, 10_200, 100)]
    found = cycles([4 * row % 12 for row in range(200)], time)
    assert found[-15:] == [(start, start + 300, 3, True) for start in time[153:198:3]]


def test_progress_closes_a_cycle_once_it_proves_a_gap_and_gives_the_same_row():
    step = Step.build({"window": sawtooth()})
    step.bind(Shape("drive", ordered=True), {})
    frame = stream([0, 10, 20, 30, 500], position=[8, 0, 4, 8, 8])
    assert step.process(Batch(frame[:4], stream([130])), {}).batch.frame.is_empty()
    closed = step.process(Batch(progress=stream([131])), {}).batch
    assert closed.frame.equals(cut(sawtooth(), frame).frame)
    assert plain(closed.frame, "samples", "complete") == [(3, False)]
    assert plain(closed.progress, "time") == [(131,)]
    assert step.process(Batch(frame[4:], last=True), {}).batch.frame.is_empty()


def test_a_cycle_that_never_ends_is_closed_at_its_limit_and_its_rest_is_not_held():
    frame = stream(range(106), position=[8, *[0] * 99, 4, 8, 0, 4, 8, 0])
    run = cut(sawtooth(max_samples=10), frame, cuts=[50])
    assert plain(run.batches[0].frame, "time", "end", "samples", "complete") == [(1, 11, 10, False)]
    assert plain(run.batches[1].frame, "time", "end", "complete") == [(102, 105, True)]

    step = run.steps[0].fresh()
    step.bind(Shape("drive", ordered=True), {})
    assert (step.process(Batch(frame[:50]), {}).filtered, step.held) == (40, 0)


def test_a_cycle_of_exactly_the_limit_is_complete():
    assert cycles([8, 0, 4, 8, 0], max_samples=3) == [(1, 4, 3, True)]


def test_a_signal_of_text_is_refused():
    with pytest.raises(PipelineError, match='"position" holds text, but sawtooth needs numbers'):
        cycles(["up", "down"])


def test_a_misspelt_signal_is_noted_with_the_names_that_there_are():
    run = cut(sawtooth(), stream([0], postion=[1]))
    assert run.steps[0].wanted.missing == {"position": ["time", "postion"]}


def test_the_period_must_be_positive():
    with pytest.raises(OptionError, match="period: expected greater than 0"):
        Step.build({"window": sawtooth(period=0)})


@pytest.mark.skipif(not SHRINKWRAPPER.exists(), reason="../shared is absent")
def test_a_real_blade_that_runs_backwards_a_third_of_the_time_makes_two_whole_cycles():
    recording = pl.read_csv(SHRINKWRAPPER)
    time = (recording["timestamp"] * 1e9).round().cast(pl.Int64).to_list()
    found = cycles(recording[:, 3], time, period=3600)
    assert [complete for *_, complete in found] == [True, True]
