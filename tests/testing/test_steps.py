import sys
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import strategies as st

from taktline.model.batch import Batch
from taktline.model.step import Outcome, Step
from taktline.model.time import INSTANT
from taktline.testing import assert_batch_invariant, run_steps


def rows(count, **columns):
    return pl.DataFrame({"time": pl.Series(range(count), dtype=INSTANT), **columns})


class Count(Step):
    """Numbers the rows, correctly."""

    name = "count"
    needs_order = True
    seen = 0

    def process(self, batch, others):
        start, self.seen = self.seen, self.seen + batch.frame.height
        numbered = batch.frame.with_columns(n=pl.int_range(start, self.seen))
        return Outcome(replace(batch, frame=numbered))

    def snapshot(self):
        return {"seen": self.seen}

    def restore(self, state):
        self.seen = state["seen"]


class CountsPerBatch(Count):
    def process(self, batch, others):
        self.seen = 0
        return super().process(batch, others)


class Forgetful(Count):
    def restore(self, state):
        pass


class CountsProgress(Count):
    def process(self, batch, others):
        self.seen += batch.progress is not None
        return super().process(batch, others)


class CountsEmptyBatches(Count):
    def process(self, batch, others):
        self.seen += batch.frame.is_empty()
        return super().process(batch, others)


class LosesRows(Count):
    def process(self, batch, others):
        return Outcome(replace(batch, frame=batch.frame.head(1)))


class Reverses(Count):
    def process(self, batch, others):
        return Outcome(replace(batch, frame=batch.frame.reverse()))


class NeverEnds(Count):
    def process(self, batch, others):
        return Outcome(Batch(batch.frame))


class SharesItsState(Count):
    def bind(self, shape, others):
        self.heights = []
        return shape

    def process(self, batch, others):
        self.heights.append(batch.frame.height)
        return Outcome(batch)

    def snapshot(self):
        return {"seen": self.heights}


class Listens(Count):
    def other_streams(self):
        return ("data", "drive")

    def process(self, batch, others):
        self.heard = [*getattr(self, "heard", []), others["drive"].frame.height]
        assert list(others) == ["drive"]
        return Outcome(batch)


def test_a_sound_step_passes_on_a_frame_on_changing_frames_and_on_a_strategy():
    assert_batch_invariant([Count(None)], rows(6, m=list("ababab")), key=["m"])
    assert_batch_invariant([Count(None)], [rows(1, x=[1]), rows(2, x=[0.5, 1.5], y=["a", "b"])])
    assert_batch_invariant([Count(None)], st.integers(0, 9).map(rows))


@pytest.mark.parametrize("faulty", [CountsPerBatch, Forgetful, CountsProgress, CountsEmptyBatches])
def test_a_step_that_depends_on_its_batches_is_found_out(faulty):
    with pytest.raises(AssertionError, match="DataFrames are different"):
        assert_batch_invariant([faulty(None)], rows(6))


@pytest.mark.parametrize(
    ("faulty", "complaint"),
    [
        (LosesRows, "2 are neither used, filtered nor rejected"),
        (Reverses, "broke its time order"),
        (NeverEnds, "did not pass on the end"),
        (SharesItsState, "changed a snapshot"),
    ],
)
def test_a_breach_of_the_contract_is_named(faulty, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run_steps([faulty(None)], rows(3), restore=True)


def test_cuts_count_rows_across_frames_and_a_repeated_one_gives_an_empty_batch():
    run = run_steps([], [rows(3), rows(2)], cuts=[1, 1, 4])
    assert [batch.frame.height for batch in run.batches] == [1, 0, 2, 1, 1, 0]


def test_progress_is_the_time_of_each_keys_next_row_or_else_of_its_last():
    run = run_steps([], rows(4, m=list("abba")), key=["m"], cuts=[3], progress=True)
    promised = run.batches[0].progress.cast({"time": pl.Int64})
    assert promised.rows(named=True) == [{"key0": "a", "time": 3}, {"key0": "b", "time": 2}]


def test_other_streams_are_cut_by_themselves():
    run = run_steps([Listens(None)], rows(2), others={"drive": rows(5)}, other_cuts={"drive": [2]})
    assert run.steps[0].heard == [2, 3, 0]


def test_unsorted_input_is_refused_for_a_step_that_needs_order():
    with pytest.raises(ValueError, match="time order"):
        run_steps([Count(None)], rows(3).reverse())


def test_without_hypothesis_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    with pytest.raises(ImportError, match=r"taktline\[testing\]"):
        assert_batch_invariant([], rows(1))
