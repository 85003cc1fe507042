import random

import numpy as np
import polars as pl
import pytest

from taktline.model.errors import PipelineError
from taktline.steps.rules import dedupe
from taktline.testing import assert_batch_invariant, run_steps

BIG = 2882429806056571124
ALL = {"dedupe": "10s"}
BY_V = {"dedupe": {"within": "10s", "by": "v"}}


def seconds(run):
    return run.frame["time"].dt.epoch("s").to_list()


def test_only_a_row_equal_in_every_field_and_in_time_is_dropped(rows):
    run = run_steps([ALL], rows(time=[0, 0, 0, 1, 1], v=[BIG, BIG + 1, BIG, BIG, BIG]))
    assert run.frame["v"].to_list() == [BIG, BIG + 1, BIG]
    assert run.filtered == 2


def test_a_repeat_is_found_after_batches_that_had_none(rows):
    frame = rows(time=[0, 1, 2, 2, 3, 4, 4], v=[1] * 7)
    for restore in (False, True):
        assert seconds(run_steps([ALL], frame, cuts=[2, 3, 4, 6], restore=restore)) == [*range(5)]


def test_a_repeating_value_passes_again_only_after_a_pause_longer_than_the_span(rows):
    assert seconds(run_steps([BY_V], rows(time=[0, 8, 18, 29], v=[1] * 4))) == [0, 29]


def test_keys_do_not_see_each_others_rows(rows):
    frame = rows(time=[100, 0, 1, 101], m=["a", "b", "b", None], v=[1] * 4)
    assert seconds(run_steps([BY_V], frame, key=["m"], cuts=[1, 2], restore=True)) == [100, 0, 101]


@pytest.mark.parametrize("entry", [ALL, {"dedupe": {"within": "10s", "by": ["v", "w", "s"]}}])
def test_a_row_is_known_again_after_its_columns_widen_and_others_appear(rows, entry):
    frames = [
        rows(time=[0, 0], v=[1, 2], s=[{"a": [1]}] * 2, n=[None] * 2),
        rows(time=[0] * 3, v=[1.0, 1.5, 2.0], s=[{"a": [1.0], "b": None}] * 3, w=[None, None, "x"]),
    ]
    assert run_steps([entry], frames).frame["v"].to_list() == [1, 2, 1.5, 2]
    assert_batch_invariant([entry], frames, examples=10)


def test_a_long_id_stays_distinct_when_decimals_follow(rows):
    frames = [rows(v=[BIG]), rows(time=[1, 2, 3], v=[float(BIG), 0.5, 0.5])]
    assert seconds(run_steps([BY_V], frames)) == [0, 1, 2]


def test_values_that_did_not_fit_are_compared_as_text_but_a_field_of_words_is_not(rows):
    frame = rows(v=[None, None, None, 1, 1], v_text=["a", "b", "a", "one", "uno"])
    assert seconds(run_steps([BY_V], frame)) == [0, 1, 3]


def test_nan_equals_nan_and_a_null_object_is_not_an_empty_one(rows):
    assert seconds(run_steps([BY_V], rows(v=[float("nan"), None, float("nan")]))) == [0, 1]
    assert seconds(run_steps([BY_V], rows(v=[[], None, [None], []]))) == [0, 1, 2]


def plain_dedupe(records, span, timed):
    last, passed = {}, []
    for time, key, value in records:
        identity = key, value, time * timed
        if time - last.get(identity, -99) > span:
            passed.append((time, key, value))
        last[identity] = time
    return passed


@pytest.mark.parametrize("entry", [ALL, BY_V])
@pytest.mark.parametrize("hashes", ["sound", "colliding"])
@pytest.mark.parametrize("restore", [False, True])
def test_it_agrees_with_a_plain_loop_even_if_hashes_collide(
    rows, monkeypatch, entry, hashes, restore
):
    if hashes == "colliding":
        sound = dedupe.Dedupe._hash
        monkeypatch.setattr(dedupe.Dedupe, "_hash", lambda *args: sound(*args) % np.uint64(3))
    dice, clocks, records = random.Random(1), {"a": 0, "b": 5000, "c": 0}, []
    for _ in range(6000):
        key = dice.choice("abc")
        clocks[key] += dice.random() < 0.1
        records.append((clocks[key], key, dice.randrange(60)))
    frame = rows(dict(zip(("time", "m", "v"), zip(*records, strict=True), strict=True)))
    run = run_steps([entry], frame, key=["m"], cuts=dice.sample(range(6000), 40), restore=restore)
    passed = list(zip(seconds(run), run.frame["m"], run.frame["v"], strict=True))
    assert passed == plain_dedupe(records, 10, entry is ALL)
    assert 0 < run.filtered < 6000


@pytest.mark.parametrize(("entry", "remembered"), [(ALL, 1), (BY_V, 11)])
def test_the_state_is_the_rows_of_one_span_and_no_hash(rows, entry, remembered):
    run = run_steps([entry], rows(v=range(5000)), cuts=range(0, 5000, 10))
    seen = run.steps[0].snapshot()["seen"]
    assert seen.equals(rows(v=range(5000)).tail(remembered))
    assert pl.UInt64 not in seen.dtypes


def test_too_many_rows_in_one_span_are_refused(rows, monkeypatch):
    monkeypatch.setattr(dedupe, "MAX_REMEMBERED", 100)
    with pytest.raises(PipelineError, match="more than 100 different rows"):
        run_steps([BY_V], rows(time=[0] * 200, v=range(200)))
