from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from steps.windows.by_hand import (
    axes,
    by_machine,
    cut,
    cuts_in,
    edge_starts,
    in_key_order,
    plain,
    stream,
)

from taktline.model.options import OptionError
from taktline.model.step import Step
from taktline.testing import assert_batch_invariant


def edge(**options):
    return {"edge": {"signal": "position", **options}}


@given(axes(), st.sampled_from([None, 3]), st.data())
def test_cycles_are_those_found_one_sample_at_a_time(frame, below, data):
    run = cut(edge(above=7, below=below), frame, key=["machine"], cuts=data.draw(cuts_in(frame)))
    assert in_key_order(run.frame, "time", "end", "n") == [
        (machine, times[first], times[stop], rows["n"][first:stop].to_list())
        for machine, times, rows in by_machine(frame)
        for first, stop in pairwise(edge_starts(rows["position"], 7, below or 7))
    ]


def test_batches_and_restarts_are_invisible():
    trigger = edge(above=7, below=3, gap="20ns", max_samples=8)
    assert_batch_invariant([{"window": trigger}], axes(), key=["machine"], examples=15)


def test_a_boolean_that_begins_true_has_not_risen_and_may_pause_for_long():
    frame = stream([0, 1, 2, 3, 900], position=[True, False, True, False, True])
    assert plain(cut(edge(above=0), frame).frame, "time", "end", "complete") == [(2, 900, True)]


def test_a_rise_within_a_gap_starts_nothing():
    frame = stream([0, 1, 2, 900, 901, 902], position=[0, 1, 0, 1, 0, 1])
    found = cut(edge(above=0, gap="50ns"), frame).frame
    assert plain(found, "time", "end", "complete") == [(1, 3, False)]


def test_levels_the_wrong_way_round_are_refused():
    with pytest.raises(OptionError, match='"below" is greater than "above"'):
        Step.build({"window": edge(above=1, below=2)})
