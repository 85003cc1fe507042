"""Finds the numbers of known keys without a join, which would hash all keys for every batch."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from taktline.model.keys import Ints, Keys
from taktline.steps.windows.runs import picks

_FREE = -1


class HashedKeys(Keys):
    """Keeps a hash table beside `table`. Answers are checked, so a collision only costs time."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self._hashes = np.zeros(0, np.int64)
        self._numbers = np.full(1, _FREE)

    def number(self, columns: Sequence[pl.Series], rows: int) -> Ints:
        if rows and self.table.height:
            self._catch_up()
            numbers = self._numbers[self._places(_hashed(columns))]
            if numbers.min() != _FREE:
                found, pairs = picks(numbers), zip(self.table, columns, strict=True)
                if all(known[found].equals(given) for known, given in pairs):
                    return numbers
        return super().number(columns, rows)

    def _catch_up(self) -> None:
        known = len(self._hashes)
        if known == self.table.height:
            return
        self._hashes = np.concatenate([self._hashes, _hashed(self.table[known:].get_columns())])
        if len(self._numbers) < 4 * len(self._hashes):
            known, self._numbers = 0, np.full(8 << len(self._hashes).bit_length(), _FREE)
        new = np.arange(known, len(self._hashes))
        while len(new):  # of those that want the same place, one gets it
            places = self._places(self._hashes[new])
            self._numbers[places] = new
            new = new[self._hashes[self._numbers[places]] != self._hashes[new]]

    def _places(self, hashes: Ints) -> Ints:
        """For each hash, the next place that holds it or is free."""
        mask = len(self._numbers) - 1
        places, rows = hashes & mask, np.arange(len(hashes))
        while len(rows):
            there = self._numbers[places[rows]]
            rows = rows[(there != _FREE) & (self._hashes[there] != hashes[rows])]
            places[rows] = (places[rows] + 1) & mask
        return places


def _hashed(columns: Sequence[pl.Series]) -> Ints:
    hashes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        hashes = 31 * hashes + column.hash().to_numpy().view(np.int64)
    return hashes
