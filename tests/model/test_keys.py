import numpy as np
import polars as pl
import pytest

from taktline.model import keys as numbering


@pytest.mark.parametrize("colliding", [False, True])
def test_keys_are_numbered_in_order_of_first_appearance(colliding, monkeypatch):
    if colliding:
        hashed = numbering._hashed
        monkeypatch.setattr(numbering, "_hashed", lambda columns: hashed(columns) % 50)
    random, keys, expected = np.random.default_rng(3), numbering.Keys(2), {}
    for size in range(1, 30):
        pairs = [
            tuple(str(n) if n else None for n in random.integers(0, size, 2)) for _ in range(60)
        ]
        given = pl.DataFrame(pairs, {"key0": pl.String, "key1": pl.String}, orient="row")
        numbers = [expected.setdefault(pair, len(expected)) for pair in pairs]
        for _ in range(2):
            assert keys.number(given.get_columns(), 60).tolist() == numbers
