"""One row of values for each key, carried from batch to batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from taktline.model.batch import State
from taktline.model.keys import Ints, Keys, group
from taktline.model.paths import key_columns
from taktline.model.schema import concat
from taktline.steps.windows.runs import bounds_of


class Lineup(NamedTuple):
    """`pool` has the `carried` rows, one for each key, and then the new ones.

    `order` lists its rows for the `keys` with news: the carried row, at `heads`, and then the new
    ones, up to `tails`.
    """

    pool: pl.DataFrame
    carried: int
    order: Ints
    keys: Ints
    heads: Ints
    tails: Ints

    def latest(self, rows: Ints) -> Ints:
        """The pool's row for every key, given those for the keys with news."""
        chosen = np.arange(self.carried)
        chosen[self.keys] = rows
        return chosen


class Carried:
    """`table` has a row for each key. That of a new key is null."""

    def __init__(self, key: Sequence[str]) -> None:
        self._key, self._keys = key, Keys(len(key))
        self.table = pl.DataFrame()

    def line_up(self, frame: pl.DataFrame, values: pl.DataFrame) -> Lineup:
        """Put the values of a frame's rows behind those that their keys carry."""
        numbers = self._keys.number(key_columns(frame, self._key), frame.height)
        known = len(self._keys)
        fresh = [values.clear(known - self.table.height)] if known > self.table.height else []
        counts = np.bincount(numbers)
        keys = np.flatnonzero(counts)
        order = np.concatenate([keys, np.arange(known, known + frame.height)])
        if len(keys) > 1:
            order = order[group(np.concatenate([keys, numbers]))]
        bounds = bounds_of(counts[keys] + 1)
        pool = concat([self.table, *fresh, values])
        return Lineup(pool, known, order, keys, bounds[:-1], bounds[1:] - 1)

    def snapshot(self) -> State:
        return {"keys": self._keys.table, "carried": self.table}

    def restore(self, state: State) -> None:
        self._keys.table, self.table = state["keys"], state["carried"]
