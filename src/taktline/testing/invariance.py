"""Searches for batch cuts and restarts that change what steps give."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import polars as pl
from polars.testing import assert_frame_equal

from taktline.model.batch import TIME, Field
from taktline.model.options import Scope
from taktline.model.paths import key_columns
from taktline.testing.steps import Frames, StepRun, count_rows, run_steps

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def assert_batch_invariant(
    entries: Iterable[object],
    frames: "Frames | SearchStrategy[Frames]",
    *,
    key: Sequence[str] = (),
    fields: Mapping[str, Field] | None = None,
    others: Mapping[str, Frames] | None = None,
    stream: str = "data",
    scope: Scope | None = None,
    examples: int = 25,
) -> None:
    """Assert that each key's rows, rejects, nulled values and counts equal those of an uncut run.

    Hypothesis draws the cuts of each stream, empty batches, progress given or withheld, restarts
    from a snapshot, and the input if `frames` is a strategy. The search is the same every time.
    Values and types must match exactly; a column of nothing but nulls equals an absent one.
    """
    try:
        import hypothesis
        from hypothesis import strategies as st
    except ImportError as error:
        raise ImportError('this check needs Hypothesis: pip install "taktline[testing]"') from error

    run = partial(
        run_steps, list(entries), key=key, fields=fields, others=others, stream=stream, scope=scope
    )
    uncut = None if isinstance(frames, st.SearchStrategy) else run(frames)

    def cuts_in(rows: Frames) -> "SearchStrategy[list[int]]":
        return st.lists(st.integers(0, count_rows(rows)), max_size=8).map(sorted)

    @hypothesis.settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.data())
    def search(data: st.DataObject) -> None:
        rows = data.draw(frames, label="input") if isinstance(frames, st.SearchStrategy) else frames
        cut = run(
            rows,
            cuts=data.draw(cuts_in(rows), label="cuts"),
            other_cuts={
                n: data.draw(cuts_in(o), label=f"cuts of {n}") for n, o in (others or {}).items()
            },
            progress=data.draw(st.lists(st.booleans(), min_size=1, max_size=4), label="progress"),
            restore=not data.draw(st.booleans(), label="without restarts"),
        )
        _assert_same(uncut or run(rows), cut, key)

    search()


def _assert_same(uncut: StepRun, cut: StepRun, key: Sequence[str]) -> None:
    out = uncut.shape.key
    for left, right in (
        (_by_key(uncut.frame, out), _by_key(cut.frame, out)),
        (_by_key(uncut.rejected, key, TIME), _by_key(cut.rejected, key, TIME)),
        (_by_key(uncut.nulled, key, TIME), _by_key(cut.nulled, key, TIME)),
    ):
        assert_frame_equal(left, right, check_exact=True, check_column_order=False)
    assert uncut.filtered == cut.filtered, f"{cut.filtered} rows filtered, not {uncut.filtered}"


def _by_key(frame: pl.DataFrame, key: Sequence[str], *then: str) -> pl.DataFrame:
    """The columns that have values, with each key's rows together and in their order."""
    if order := [*key_columns(frame, key), *(frame[name] for name in then)]:
        labels = pl.DataFrame(order)
        frame = frame[labels.with_row_index().sort(*labels.columns, "index")["index"]]
    return pl.DataFrame([column for column in frame if column.null_count() < frame.height])
