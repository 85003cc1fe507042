"""Numbers for a stream's keys, so that state per key can live in NumPy arrays."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taktline.model.errors import PipelineError

Ints = NDArray[np.int64]

MAX_KEYS = 1_000_000


class Keys:
    """Numbers keys from 0 in order of first appearance. A stream without a key has key 0 alone.

    `table` has one row per number, and is the whole state.
    """

    def __init__(self, width: int) -> None:
        self.table = pl.DataFrame(schema={f"key{index}": pl.String for index in range(width)})

    def __len__(self) -> int:
        return self.table.height if self.table.width else 1

    def number(self, columns: Sequence[pl.Series], rows: int) -> Ints:
        """The number of each row's key, given as `key_columns` or as the columns of a progress."""
        if not self.table.width or not rows:
            return np.zeros(rows, np.int64)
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


def group(numbers: Ints) -> Ints:
    """The row order that brings each key's rows together and keeps their order."""
    narrow = numbers.astype(np.uint16) if numbers.max(initial=0) < 2**16 else numbers
    return np.argsort(narrow, kind="stable")  # a radix sort for 16-bit numbers
