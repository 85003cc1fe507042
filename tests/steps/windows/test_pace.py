import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from steps.windows.by_hand import usual_intervals

from taktline.steps.windows.pace import UNKNOWN, Pace
from taktline.steps.windows.runs import Runs, bounds_of


@given(st.integers(0, 1000), st.sampled_from([3, 40, 200]))
def test_the_usual_interval_is_the_same_however_the_keys_share_batches(seed, most):
    random, pace, keys = np.random.default_rng(seed), Pace(), np.arange(3)
    pace.state.cover(keys)
    intervals, found = [[], [], []], [[], [], []]
    for _ in range(10):
        lengths = random.integers(0, most, 3)
        new = random.integers(-100, 1000, lengths.sum()).clip(0)
        usual = pace.follow(Runs(keys, bounds_of(lengths)), new)
        for key, interval, value in zip(keys.repeat(lengths), new, usual, strict=True):
            intervals[key].append(interval)
            found[key].append(None if value == UNKNOWN else value)
    for key in keys:
        assert found[key] == list(usual_intervals(np.cumsum([0, *intervals[key]]).tolist()))[1:-1]
