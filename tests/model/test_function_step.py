import inspect

import polars as pl
import pytest

from taktline.model import registry
from taktline.model.batch import RECORD
from taktline.model.errors import PipelineError
from taktline.model.function_step import register, step
from taktline.model.options import OptionError
from taktline.model.step import Outcome, Step
from taktline.model.time import INSTANT, Duration
from taktline.testing import assert_batch_invariant, run_steps

FRAME = pl.DataFrame({"time": pl.Series([0, 1, 1, 2], dtype=INSTANT), "v": [1, 2, 3, 4]})


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def test_a_function_becomes_a_step_with_checked_options_and_stays_callable():
    @step
    def amplify(frame, factor: float, *, plus: "Duration" = 0, label=None):
        """Scales v."""
        assert frame.columns == ["time", "v"]
        return frame.with_columns(pl.col("v") * factor + plus)

    assert run_steps([{"amplify": 2}], FRAME).frame["v"].to_list() == [2, 4, 6, 8]
    assert run_steps([{"amplify": {"factor": 1, "plus": "1us"}}], FRAME).frame["v"][0] == 1001
    assert amplify(FRAME, 3)["v"][0] == 3
    assert amplify.plugin.__doc__ == "Scales v."
    assert_batch_invariant([{"amplify": 2}], FRAME, examples=5)
    with pytest.raises(OptionError, match='Did you mean "factor"'):
        Step.build({"amplify": {"facter": 2}})
    with pytest.raises(OptionError, match="factor: expected a valid number"):
        Step.build({"amplify": "twice"})


def test_a_function_may_drop_or_add_rows_which_never_lead_to_a_wrong_record():
    @step
    def above(frame, limit: int):
        return frame.lazy().filter(pl.col("v") > limit)

    @step
    def twice(frame):
        return pl.concat([frame, frame])

    run = run_steps([{"above": 2}], FRAME)
    assert run.filtered == 2
    assert run.shape.ordered
    assert run.batches[0].frame[RECORD].to_list() == [None, 4]
    assert run_steps([{"above": 9}], FRAME).filtered == 4
    assert run_steps(["twice"], FRAME).frame.height == 8


def test_a_function_that_keeps_the_number_of_rows_but_not_their_order_keeps_their_records():
    @step
    def backwards(frame):
        return frame.reverse()

    records = run_steps(["backwards"], FRAME.reverse()).batches[0].frame[RECORD]
    assert (records[0], records[3]) == (4, 1)


def test_a_function_may_change_times_only_before_rows_are_put_in_order():
    @step
    def later(frame):
        return frame.with_columns(pl.col("time") + pl.duration(nanoseconds=5))

    run = run_steps(["later"], FRAME.reverse(), progress=True)
    assert run.batches[0].frame[RECORD].to_list() == [1, 2, 3, 4]
    assert run.batches[0].progress is None
    with pytest.raises(PipelineError, match="changes the time or key"):
        run_steps(["later"], FRAME)


def test_an_exception_names_the_function_and_its_line():
    @step
    def faulty(frame):
        return frame.select("curent")

    line = inspect.currentframe().f_lineno - 2
    with pytest.raises(PipelineError, match=rf"faulty \(.*py:{line}\) raised ColumnNotFound"):
        run_steps(["faulty"], FRAME)


@pytest.mark.parametrize(
    ("result", "complaint"),
    [
        (None, "returned NoneType"),
        (FRAME.drop("time"), 'must return a column "time"'),
        (FRAME.cast({"time": pl.Datetime("us")}), 'must return a column "time"'),
        (FRAME.shift(), "with no nulls"),
    ],
)
def test_a_result_without_proper_times_is_refused(result, complaint):
    @step
    def careless(frame):
        return result

    with pytest.raises(PipelineError, match=complaint):
        run_steps(["careless"], FRAME)


def test_a_function_needs_named_options_and_a_name_of_its_own():
    def vague(frame, **options): ...

    def rename(frame): ...

    with pytest.raises(PipelineError, match="each option by name"):
        step(vague)
    with pytest.raises(PipelineError, match='a step "rename" already'):
        step(rename)


def test_a_class_is_registered_by_its_role_and_name():
    @register
    class Idle(Step):
        name = "idle"

        def process(self, batch, others):
            return Outcome(batch)

    assert isinstance(Step.build("idle"), Idle)
    with pytest.raises(PipelineError, match="must derive from a role"):
        register(dict)
