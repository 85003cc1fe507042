"""Numbers for a stream's keys, so that state per key can live in NumPy arrays."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taktline.model.errors import PipelineError

Ints = NDArray[np.int64]

MAX_KEYS = 1_000_000

_FREE = -1


class Keys:
    """Numbers keys from 0 in order of first appearance. A stream without a key has key 0 alone.

    `table` has one row per number, and is the whole state.
    """

    def __init__(self, width: int) -> None:
        self.table = pl.DataFrame(schema={f"key{index}": pl.String for index in range(width)})
        self._hashes = np.zeros(0, np.int64)
        self._numbers = np.full(1, _FREE)

    def __len__(self) -> int:
        return self.table.height if self.table.width else 1

    def number(self, columns: Sequence[pl.Series], rows: int) -> Ints:
        """The number of each row's key, given as `key_columns` or as the columns of a progress."""
        if not self.table.width or not rows:
            return np.zeros(rows, np.int64)
        if self.table.height and (known := self._by_hash(columns)) is not None:
            return known
        given = pl.DataFrame(columns)
        numbers = self._look_up(given)
        if numbers.has_nulls():
            fresh = given.filter(numbers.is_null()).unique(maintain_order=True)
            if self.table.height + fresh.height > MAX_KEYS:
                raise PipelineError(
                    f"the key has more than {MAX_KEYS:,} values. "
                    'Let "key" name a machine or a sensor, not a field that differs in every row.'
                )
            self.table = pl.concat([self.table, fresh], rechunk=True)
            numbers = self._look_up(given)
        return numbers.to_numpy().astype(np.int64)

    def columns(self, numbers: Ints) -> list[pl.Series]:
        """The key columns that these numbers stand for."""
        return [column.gather(numbers) for column in self.table]

    def _look_up(self, given: pl.DataFrame) -> pl.Series:
        known = self.table.with_row_index("number")
        found = given.join(known, given.columns, "left", nulls_equal=True, maintain_order="left")
        return found["number"]

    def _by_hash(self, columns: Sequence[pl.Series]) -> Ints | None:
        """The numbers, if all keys are known. A join would hash all known keys for every batch.

        The answer is checked, so a collision only costs time.
        """
        self._catch_up()
        numbers = self._numbers[self._places(_hashed(columns))]
        if numbers.min() == _FREE:
            return None
        found, pairs = pl.Series(numbers.astype(np.uint32)), zip(self.table, columns, strict=True)
        return numbers if all(known[found].equals(given) for known, given in pairs) else None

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


def group(numbers: Ints) -> Ints:
    """The row order that brings each key's rows together and keeps their order."""
    narrow = numbers.astype(np.uint16) if numbers.max(initial=0) < 2**16 else numbers
    return np.argsort(narrow, kind="stable")  # a radix sort for 16-bit numbers
