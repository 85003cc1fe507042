"""Columns that grow over more rows than memory holds."""

import base64
from collections.abc import Mapping
from typing import cast

import polars as pl

from taktline.model.paths import members
from taktline.model.schema import EXACT_IN_FLOAT, conform, grow, inner_type
from taktline.model.state import pack, unpack


class Columns:
    """Gives frames the columns that `concat` would, without keeping their rows.

    One row stands for them all. In each column it has a value that a float would round, if there
    was one, since only that can forbid a widening.
    """

    def __init__(self, snapshot: str = "") -> None:
        self._held = unpack(base64.b64decode(snapshot))["held"] if snapshot else pl.DataFrame()
        self._snapshot = snapshot

    @property
    def schema(self) -> Mapping[str, pl.DataType]:
        """The columns so far."""
        return dict(self._held.schema)

    def fit(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame in the columns so far, grown to take it."""
        if frame.schema != self._held.schema:
            frame = conform(frame, grow(self._held, frame.schema))
        if frame.schema != self._held.schema:
            held = self._held if self._held.width else pl.DataFrame(height=1)
            self._held, self._snapshot = conform(held, frame.schema), ""
        for index, values in enumerate(frame):
            if self._held.to_series(index).has_nulls() and (row := _rounded(values)) is not None:
                self._held.replace_column(index, values.slice(row, 1).rechunk())
                self._snapshot = ""
        return frame

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A frame that `fit` gave earlier, in the columns so far."""
        return frame if frame.schema == self._held.schema else conform(frame, self.schema)

    def snapshot(self) -> str:
        """The whole state as text."""
        self._snapshot = self._snapshot or base64.b64encode(pack({"held": self._held})).decode()
        return self._snapshot


def _rounded(values: pl.Series) -> int | None:
    """The first row with an integer that a float does not hold."""
    values, dtype = values.alias("v"), values.dtype
    if dtype.is_integer():
        least, most = cast(tuple[int, int], (values.min() or 0, values.max() or 0))
        if max(-least, most) <= EXACT_IN_FLOAT:
            return None
    if (floats := _in_floats(dtype)) == dtype:
        return None
    changed = values.cast(floats).cast(dtype, strict=False).ne_missing(values)
    return changed.arg_max() if changed.any() else None


def _in_floats(dtype: pl.DataType) -> pl.DataType:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: _in_floats(inner) for name, inner in members(dtype).items()})
    if isinstance(dtype, pl.List):
        return pl.List(_in_floats(inner_type(dtype)))
    return pl.Float64() if dtype.is_integer() else dtype
