"""JSON bytes as an array, and the places of records within them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import polars as pl

Places: TypeAlias = npt.NDArray[np.intp]
Mask: TypeAlias = npt.NDArray[np.bool_]

QUOTE, NEWLINE = b'"\n'
_BLOCK = 2**17


class Text:
    """Some bytes, with what several readers want to know about them."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.codes = np.frombuffer(data, np.uint8)

    @cached_property
    def has_escapes(self) -> bool:
        return b"\\" in self.data

    @cached_property
    def _legible(self) -> bytes:
        """The bytes with a zero, which no valid record holds, for each that is not UTF-8."""
        if self.data.isascii():
            return self.data
        mended = self.data.decode(errors="surrogateescape").encode(errors="replace")
        return bytes((self.codes * (self.codes == np.frombuffer(mended, np.uint8))).data)

    @cached_property
    def masked(self) -> bytes:
        """The bytes with escaped quotes and backslashes blotted out, each in its place."""
        if not self.has_escapes:
            return self._legible
        return self._legible.replace(b"\\\\", b"__").replace(b'\\"', b"__")

    @cached_property
    def marks(self) -> Places:
        """Where the quotes and control characters are, which no valid value holds."""
        codes = np.frombuffer(self.masked, np.uint8)
        # With one bit flipped, the quote is the neighbour of the control characters.
        blocks = [
            np.flatnonzero(codes[at : at + _BLOCK] ^ 2 <= QUOTE ^ 2).astype(np.int32) + at
            for at in range(0, len(codes), _BLOCK)
        ]
        return np.concatenate(blocks)

    def count_marks(self, before: Places) -> Places:
        """How many marks lie before each of some rising places."""
        marks, before = self.marks, before.astype(np.int32)
        first, last = marks.searchsorted(before[[0, -1]])
        step, rest = divmod(last - first, max(len(before) - 1, 1))
        if step and not rest and last < len(marks):
            even = np.arange(first, last + 1, step)
            if (marks[even] >= before).all() and (marks[even[1:] - 1] < before[1:]).all():
                return even
        return marks.searchsorted(before)

    @cached_property
    def _whole(self) -> pl.Expr:
        return pl.lit(pl.Series([self._legible]))

    def cut(self, starts: Places, ends: Places) -> pl.Series:
        """The pieces as text. They must not start or end within a character."""
        sizes = pl.Series(np.maximum(ends - starts, 0).view(np.uint64))
        pieces = pl.select(self._whole.bin.slice(pl.Series(starts), sizes)).to_series()
        return pieces.cast(pl.String)


@dataclass(frozen=True)
class Spans:
    """Records in a text, in order: where each starts and ends, and its number in the input."""

    text: Text
    starts: Places
    ends: Places
    numbers: Places

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: slice | Places | Mask) -> "Spans":
        return Spans(self.text, self.starts[which], self.ends[which], self.numbers[which])

    def __iter__(self) -> Iterator[bytes]:
        data = self.text.data
        return (data[a:b] for a, b in zip(self.starts.tolist(), self.ends.tolist(), strict=True))

    @property
    def sizes(self) -> Places:
        return self.ends - self.starts
