from datetime import timedelta

import polars as pl
import pytest
from shop import START, stamp

import taktline

STEPS = [{"window": {"every": "1s"}}, {"stats": {"current": ["rms"]}}]


def test_the_package_exports_these_names():
    assert dir(taktline) == [
        *["Batch", "InputError", "Inspection", "Lake", "Outcome", "Pipeline", "PipelineError"],
        *["QueryError", "Settings", "Shape", "StateError", "Step", "Summary", "TaktlineError"],
        *["Unavailable", "apply", "inspect", "load", "open_lake", "register", "rejects", "step"],
    ]
    assert all(getattr(taktline, name).__doc__ for name in dir(taktline))


@pytest.mark.parametrize("spell", [stamp, lambda s: START + timedelta(seconds=s)])
def test_steps_apply_to_a_frame_in_any_order(spell):
    frame = pl.DataFrame({"time": map(spell, [1, 0, 0.5]), "current": [2, 1, 7]})
    assert taktline.apply(frame, STEPS)["current_rms"].to_list() == [5, 2]


def test_a_filter_that_leaves_nothing_keeps_the_columns():
    frame = pl.DataFrame({"ts": [stamp(0)], "n": [1]})
    assert taktline.apply(frame, [{"filter": "n > 1"}]).columns == ["time", "n"]


def test_a_row_that_would_be_rejected_raises():
    frame = pl.DataFrame({"ts": [stamp(0), stamp(1), "never"], "current": [1, 2, 3]})
    with pytest.raises(taktline.InputError, match="row 2"):
        taktline.apply(frame, STEPS, time="ts")


def test_a_misspelt_field_raises():
    with pytest.raises(taktline.PipelineError, match='Did you mean "curent"'):
        taktline.apply(pl.DataFrame({"time": [START], "curent": [1]}), STEPS)


def test_a_lake_that_is_not_there_is_not_taken_for_an_empty_one(tmp_path):
    with pytest.raises(taktline.StateError, match="no data folder"):
        taktline.open_lake(tmp_path / "typo")
