"""Turns records into frames, each by the fastest way that is sure to read it rightly.

There are three: a shared layout, Polars' parser, and Python's. They give the same rows, so a result
does not depend on which one a record meets. Only the last can change the types or refuse a record.
"""

from typing import Any

import numpy as np
import polars as pl

from taktline.formats.json.columns import has_columns, read_matches
from taktline.formats.json.conforming import read_conforming
from taktline.formats.json.layout import Layout
from taktline.formats.json.nesting import frame_of
from taktline.formats.json.syntax import Unreadable, parse
from taktline.formats.json.text import Places, Spans
from taktline.formats.json.types import Members, Typing
from taktline.model.batch import RECORD
from taktline.model.errors import InputError
from taktline.model.format import MAX_RECORD

BULK_BYTES = 24_000
"""With fewer bytes, Python is done before Polars has started."""

BULK_RECORDS = 4

MAX_FRAME_COLUMNS = 250_000
"""Every frame has every column, so a flood of new fields takes quadratic time and memory. Once the
frames of one reading have this many columns together, the remaining rows share a last frame."""

MAX_CELLS = 60_000_000
"""An empty cell takes as much memory as a number, so sparse rows take far more than their bytes."""

_POOR_LAYOUTS = 3
_POOR_SHARE = 1 / 20


class Reading:
    """The frames, the refusals by span, and the types after them, for some spans."""

    def __init__(self, spans: Spans, types: Members, typing: Typing, may_refuse: bool) -> None:
        self.types = types
        self.frames: list[pl.DataFrame] = []
        self.refusals: list[tuple[int, str]] = []
        self._spans, self._sizes, self._typing = spans, spans.sizes, typing
        # Until a frame is closed, RECORD holds the index of a row's span.
        self._parts: list[pl.DataFrame] = []
        self._rows: list[dict[str, Any]] = []
        self._columns, self._may_refuse = 0, may_refuse
        self._read()

    def _read(self) -> None:
        # Bulk work beyond a change of types is wasted, so after one the window starts small.
        at, width = 0, len(self._spans)
        while at < len(self._spans):
            if self._may_refuse and self.types.size * len(self._spans) > MAX_CELLS:
                raise InputError(
                    f"{len(self._spans):,} short records from number {self._spans.numbers[0]} on "
                    f"spread over {self.types.size:,} or more fields, beyond the limit of "
                    f"{MAX_CELLS:,} cells at a time. Save each tag's name as a value, or split "
                    "the tags or the rows over several files."
                )
            stop = min(at + width, len(self._spans))
            window, flooded = np.arange(at, stop), self._columns > MAX_FRAME_COLUMNS
            parts, left = ([], window) if flooded else self._in_bulk(window)
            if change := self._singly(left):
                (at, grown), width = change, 1
                self._parts += [part.head(int(taken.searchsorted(at))) for taken, part in parts]
                if not flooded and grown.schema != self.types.schema:
                    self._close_frame()
                self.types = grown
            else:
                at, width = stop, width * 8
                self._parts += [part for _, part in parts]
        self._close_frame()

    def _in_bulk(self, left: Places) -> tuple[list[tuple[Places, pl.DataFrame]], Places]:
        """The rows that the fast ways find, with their spans, and the spans left over."""
        parts = []
        for way in (self._by_layout, read_conforming):
            offered = left[self._sizes[left] <= MAX_RECORD]
            if _is_bulk(self._sizes[offered]) and (found := way(self._spans[offered], self.types)):
                taken, frame = offered[found[0]], found[1]
                parts.append((taken, frame.hstack([pl.Series(RECORD, taken)])))
                left = _without(left, taken)
        return parts, left

    def _by_layout(self, spans: Spans, types: Members) -> tuple[Places, pl.DataFrame] | None:
        matches, free, poor = [], np.arange(len(spans)), 0
        marks: tuple[Places, Places] | None = None
        while poor < _POOR_LAYOUTS and _is_bulk(spans.sizes[free]):
            example = free[len(free) * (poor + 1) // (_POOR_LAYOUTS + 1)]
            before = len(free)
            if layout := self._layout(spans.text.data[spans.starts[example] : spans.ends[example]]):
                if marks is None:
                    firsts = spans.text.count_marks(spans.starts)
                    marks = firsts, spans.text.count_marks(spans.ends) - firsts
                firsts, counts = marks
                matches.append(layout.match(spans, free[counts[free] == counts[example]], firsts))
                free = _without(free, matches[-1].taken)
            poor += before - len(free) <= before * _POOR_SHARE
        return read_matches(spans.text, matches, types) if matches else None

    def _layout(self, example: bytes) -> Layout | None:
        """The layout of a record, if it has one and leaves the types as they are."""
        try:
            records = parse(example)
            if len(records) != 1 or self._typing.row(records[0], self.types)[0] is not self.types:
                return None
        except Unreadable:
            return None
        layout = Layout.of(example, records[0])
        return layout if layout and has_columns(layout, self.types) else None

    def _singly(self, which: Places) -> tuple[int, Members] | None:
        """Read spans in Python, up to the first that changes the types: give it, and those."""
        spans, data = self._spans[which], self._spans.text.data
        places = zip(which.tolist(), spans.starts.tolist(), spans.ends.tolist(), strict=True)
        for index, start, end in places:
            types, rows = self.types, []
            try:
                for record in parse(data[start:end]):
                    types, row = self._typing.row(record, types)
                    row[RECORD] = index
                    rows.append(row)
            except Unreadable as fault:
                self.refusals.append((index, str(fault)))
                continue
            if types is not self.types:
                return index, types
            self._rows += rows
        return None

    def _close_frame(self) -> None:
        parts = [part for part in self._parts if part.height]
        if self._rows:
            parts.append(frame_of(self._rows, self.types.schema | {RECORD: pl.Int64()}))
        self._parts, self._rows = [], []
        if not parts:
            return
        frame = parts[0]
        if len(parts) > 1:
            frame = pl.concat(parts, rechunk=True)
            frame = frame[np.argsort(frame[RECORD].to_numpy(), kind="stable")]
        numbers = pl.Series(RECORD, self._spans.numbers[frame[RECORD].to_numpy()])
        self._columns += self.types.size
        self.frames.append(frame.replace_column(frame.width - 1, numbers))


def _is_bulk(sizes: Places) -> bool:
    return len(sizes) >= BULK_RECORDS and bool(sizes.sum() >= BULK_BYTES)


def _without(indexes: Places, some: Places) -> Places:
    kept = np.ones(indexes[-1] + 1, np.bool_)
    kept[some] = False
    return indexes[kept[indexes]]
