import numpy as np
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

from taktline.model.batch import REASON, Batch, Field, Shape
from taktline.model.errors import PipelineError
from taktline.model.options import Scope
from taktline.model.step import Step
from taktline.steps.windows import cutter, timetable
from taktline.testing import assert_batch_invariant, run_steps

EVERY = {"every": "10ns"}
STROKE = {"sawtooth": {"signal": "position", "period": 12}}
SHARED = {"sawtooth": {**STROKE["sawtooth"], "stream": "axis"}}


def turning(rows):
    """An axis with a sample per nanosecond, and a cycle from each time that four divides."""
    return stream(range(rows), position=[3 * row % 12 for row in range(rows)])


def bound(trigger, key=(), axis_key=()):
    step = Step.build({"window": trigger})
    step.bind(Shape("force", key, ordered=True), {"axis": Shape("axis", axis_key, ordered=True)})
    return step


def test_a_row_has_its_span_its_key_and_a_list_for_each_signal():
    frame = stream([1, 2], current=[1.5, None], machine=[7, 7], note=["a", "b"])
    found = cut(EVERY, frame, key=["machine"]).frame
    assert found.columns == [
        "time",
        "end",
        "machine",
        "samples",
        "complete",
        "times",
        "current",
        "note",
    ]
    assert plain(found, *found.columns) == [(0, 10, 7, 2, True, [1, 2], [1.5, None], ["a", "b"])]


def test_lists_share_the_memory_of_the_samples():
    frame = stream(range(100), current=np.arange(100.0))
    found = cut(EVERY, frame).batches[0].frame
    assert np.shares_memory(found["current"].explode().to_numpy(), frame["current"].to_numpy())


def test_a_named_trigger_serves_several_streams_with_state_of_their_own():
    step = Step.build({"window": "stroke"}, Scope(triggers={"stroke": STROKE}))
    for _ in range(2):
        assert plain(run_steps([step], turning(10)).frame, "time", "end") == [(4, 8)]


def test_the_shape_keeps_key_and_units_and_has_no_dead_time_left():
    fields = {"force": Field(unit="kN", dead_time=3, lineage=("convert",))}
    shape = cut(EVERY, stream([]), key=["machine"], fields=fields).shape
    assert (shape.windows, shape.key) == (True, ("machine",))
    assert shape.fields == {"force": Field(unit="kN", lineage=("convert", "window"))}


def test_nested_fields_are_listed_by_their_paths_and_may_be_key_and_signal():
    drive = [{"id": "a", "position": 3 * row % 12, "spare": None} for row in range(9)]
    trigger = {"sawtooth": {"signal": "drive.position", "period": 12}}
    found = cut(trigger, stream(range(9), drive=drive), key=["drive.id"]).frame
    assert plain(found, "drive.id", "drive.position", "drive.spare") == [("a", [0, 3, 6, 9], None)]


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([2**100, None, 3], dtype=pl.Int128),
        pl.Series([[1], [], [None, 2]]),
        pl.Series([[{"a": None}], None, []]),
        pl.Series([True, None, False]),
    ],
)
@pytest.mark.parametrize("name", ["*", "^a.*$"])
def test_signals_of_any_type_and_name_are_listed(name, values):
    found = cut(EVERY, stream([0, 1, 10], **{name: values}), cuts=[1]).frame
    assert found[name].to_list() == [values[:2].to_list(), values[2:].to_list()]


def test_a_signal_gives_way_to_a_column_of_the_window():
    found = cut(EVERY, stream([1], end=["left"], samples=[40])).frame
    assert plain(found, "end", "samples", "each_end", "each_samples") == [(10, 1, ["left"], [40])]


def test_a_key_cannot_give_way():
    with pytest.raises(PipelineError, match='key field "end"'):
        cut(EVERY, stream([1], end=["left"]), key=["end"])


def test_columns_may_appear_and_widen_within_a_window():
    frames = [
        stream([0, 10], a=[1, 2], b=[None, None]),
        stream([11, 20], a=[2.5, 3.5], b=["x", None], c=[True, False]),
    ]
    assert plain(cut(EVERY, frames).frame, "a", "b", "c") == [
        ([1.0], None, None),
        ([2.0, 2.5], [None, "x"], [None, True]),
        ([3.5], None, [False]),
    ]
    assert cut(EVERY, frames).frame.equals(
        cut(EVERY, pl.concat(frames, how="diagonal_relaxed")).frame
    )
    assert_batch_invariant([{"window": EVERY}], frames, examples=8)


def test_many_keys_stay_apart_while_their_rows_wait_over_many_batches():
    random = np.random.default_rng(1)
    frame = stream(range(12_000), machine=random.zipf(1.3, 12_000) % 300, n=np.arange(12_000))
    found = cut({"every": "1500ns"}, frame, key=["machine"], cuts=range(0, 12_000, 60)).frame
    expected = frame.group_by("machine", pl.col("time").to_physical() // 1500 * 1500).agg("n")
    names = "machine", "time", "n"
    assert sorted(plain(found, *names)) == sorted(plain(expected, *names))


def test_rows_that_wait_are_not_copied_again_with_each_batch():
    step, frame = bound({"every": "1h"}), stream(range(60_000), n=np.arange(60_000))
    step.process(Batch(frame[:50_000]), {})
    for start in range(50_000, 60_000, 20):
        step.process(Batch(frame[start : start + 20]), {})
    [rows] = [state for state in step.snapshot().values() if "n" in getattr(state, "columns", ())]
    assert rows.equals(frame)
    assert rows.n_chunks() < 25
    assert np.shares_memory(rows["n"][:50_000].to_numpy(), frame["n"].to_numpy())


class TestDeadTime:
    @given(axes(), st.integers(-30, 30), st.integers(-30, 30), st.data())
    def test_each_field_is_cut_where_it_was_true(self, frame, of_position, of_n, data):
        fields = {"position": Field(dead_time=of_position), "n": Field(dead_time=of_n)}
        how = {"key": ["machine"], "fields": fields, "cuts": data.draw(cuts_in(frame))}
        expected = []
        for machine, times, rows in by_machine(frame):
            true, numbers = [time - of_position for time in times], rows["n"].to_list()
            for start, end, first, stop, _ in sawtooth_cycles(true, rows["position"].to_list(), 12):
                within = [row for row, time in enumerate(times) if start <= time - of_n < end]
                within = range(first, stop) if of_n == of_position else within
                listed = [numbers[row] for row in within] or None
                expected.append((machine, start, end, stop - first, listed))
        found = cut(STROKE, frame, **how).frame
        assert in_key_order(found, "time", "end", "samples", "n") == expected

    def test_it_moves_samples_into_windows_in_which_no_stamp_lies(self):
        frame = stream([3, 12, 31], force=[1, 2, 3])
        run = cut(EVERY, frame, fields={"force": Field(dead_time=3)})
        assert plain(run.frame, "time", "samples", "force", "force_times") == [
            (0, 2, [1, 2], [0, 9]),
            (20, 1, [3], [28]),
        ]
        assert run.filtered == 0

    def test_that_of_an_object_holds_for_its_fields(self):
        frame = stream([8], probe=[{"force": 1}], speed=[2])
        found = cut(EVERY, frame, fields={"probe": Field(dead_time=-3)}).frame
        assert plain(found, "time", "probe.force", "speed") == [(0, None, [2]), (10, [1], None)]

    @pytest.mark.parametrize(
        "trigger", [EVERY, {"sawtooth": STROKE["sawtooth"] | {"max_samples": 6}}]
    )
    def test_batches_and_restarts_are_invisible(self, trigger):
        fields = {"position": Field(dead_time=4), "n": Field(dead_time=-13)}
        steps = [{"window": trigger}]
        assert_batch_invariant(steps, axes(rows=80), key=["machine"], fields=fields, examples=15)


class TestAnotherStream:
    @given(axes("abc"), st.booleans(), st.sampled_from([1, 25]), st.data())
    def test_it_cuts_by_time_its_own_key_or_else_all(self, frame, keyed, thinned, data):
        frame, axis = frame[::thinned], data.draw(axes("bcd" if keyed else "x"))
        spans = {
            machine: sawtooth_cycles(times, rows["position"].to_list(), 12)
            for machine, times, rows in by_machine(axis)
        }
        run = cut(
            SHARED,
            frame,
            key=["machine"],
            cuts=data.draw(cuts_in(frame)),
            others={"axis": axis if keyed else axis.drop("machine")},
            other_cuts={"axis": data.draw(cuts_in(axis))},
        )
        expected = [
            (machine, start, end, within, complete)
            for machine, times, rows in by_machine(frame)
            for start, end, _, _, complete in spans.get(machine if keyed else "x", [])
            if (within := [n for t, n in zip(times, rows["n"], strict=True) if start <= t < end])
        ]
        assert in_key_order(run.frame, "time", "end", "n", "complete") == expected
        assert run.filtered == frame.height - sum(len(window[3]) for window in expected)

    @pytest.mark.parametrize("limit", [1000, 3])
    def test_batches_and_restarts_are_invisible(self, limit):
        axis = turning(200).filter(~pl.int_range(200).is_between(70, 90))
        assert_batch_invariant(
            [{"window": {"sawtooth": SHARED["sawtooth"] | {"max_samples": limit}}}],
            axes(rows=80),
            key=["machine"],
            fields={"n": Field(dead_time=2)},
            others={"axis": axis},
            examples=15,
        )

    def test_it_may_have_a_part_of_the_key(self):
        axis = turning(10).with_columns(machine=pl.lit("a"))
        frame = stream([5, 5, 5], sensor=[1, 2, 1], machine=["a", "a", "b"])
        found = cut(SHARED, frame, key=["sensor", "machine"], others={"axis": axis}).frame
        assert plain(found, "sensor", "machine", "time") == [(1, "a", 4), (2, "a", 4)]

    def test_a_key_that_the_cut_stream_lacks_is_refused(self):
        with pytest.raises(PipelineError, match='Add "machine" to the key of "force"'):
            bound(SHARED, axis_key=("machine",))

    def test_the_own_name_means_the_stream_itself(self):
        assert plain(cut(SHARED, turning(10), stream="axis").frame, "time", "end") == [(4, 8)]

    def test_the_dead_time_of_its_signal_moves_the_cuts(self):
        step = Step.build({"window": SHARED})
        step.bind(Shape("force"), {"axis": Shape("axis", fields={"position": Field(dead_time=3)})})
        made = step.process(Batch(stream(range(9))), {"axis": Batch(turning(10))}).batch
        assert plain(made.frame, "time", "end", "times") == [(1, 5, [1, 2, 3, 4])]

    def test_a_cycle_that_never_ends_is_closed_by_the_samples_of_the_cut_stream(self):
        step = bound({"edge": {"stream": "axis", "signal": "on", "above": 0, "max_samples": 5}})
        axis = Batch(stream([0, 10], on=[0, 1]), progress=stream([90]))
        outcome = step.process(Batch(stream(range(100))), {"axis": axis})
        assert plain(outcome.batch.frame, "time", "end", "complete") == [(10, 15, False)]
        assert (outcome.used, outcome.filtered, step.held) == (5, 85, 10)

    def test_rows_beyond_those_that_can_wait_for_it_are_rejected(self, monkeypatch):
        monkeypatch.setattr(cutter, "MAX_WAITING", 4)
        step = bound({"sawtooth": SHARED["sawtooth"] | {"max_samples": 4}})
        rejected = step.process(Batch(stream(range(14))), {"axis": Batch()}).rejected
        assert plain(rejected, "time") == [(time,) for time in range(6)]
        assert "lags" in rejected[REASON][0]
        made = step.process(Batch(), {"axis": Batch(turning(14))}).batch.frame
        assert plain(made, "time", "samples", "complete") == [(4, 2, False), (8, 4, True)]

    def test_rows_whose_cycles_are_no_longer_known_are_rejected(self, monkeypatch):
        monkeypatch.setattr(timetable, "MAX_SPANS", 2)
        run = cut(
            SHARED,
            stream([5, 9, 13, 17]),
            cuts=[0],
            others={"axis": turning(21)},
            other_cuts={"axis": []},
            restore=True,
        )
        assert plain(run.rejected, "time") == [(5,), (9,)]
        assert plain(run.frame, "time", "complete") == [(12, True), (16, True)]

    def test_cycles_are_kept_for_keys_still_to_come_up_to_a_limit(self, monkeypatch):
        monkeypatch.setattr(cutter, "SPANS_FOR_NEW_KEYS", 2)
        frame = stream([20, 9, 13], machine=["a", "b", "b"])
        how = {"cuts": [1], "others": {"axis": turning(22)}, "other_cuts": {"axis": []}}
        run = cut(SHARED, frame, key=["machine"], **how)
        assert plain(run.frame, "machine", "time") == [("b", 12)]
        assert plain(run.rejected, "machine", "time") == [("b", 9)]
