"""Sets of positions in a text, at one bit per byte: checks on them cost far less than parsing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Codes: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Indexes: TypeAlias = NDArray[np.int64]

_CACHED = 2**18
"""Bytes to compare at a time, so that the result is still in the cache when it is used."""


@dataclass(frozen=True)
class Bits:
    """Positions in one text. The text's length counts as a position too."""

    words: NDArray[np.uint64]

    @staticmethod
    def where(codes: Codes, test: Callable[[Codes], Mask]) -> "Bits":
        """The positions of the bytes that pass a test."""
        packed = np.zeros((len(codes) // 64 + 1) * 8, np.uint8)
        for start in range(0, len(codes), _CACHED):
            part = np.packbits(test(codes[start : start + _CACHED]), bitorder="little")
            packed[start // 8 : start // 8 + len(part)] = part
        return Bits(packed.view("<u8"))

    @staticmethod
    def of(codes: Codes, code: int) -> "Bits":
        """The positions of one byte."""
        return Bits.where(codes, lambda part: part == code)

    def __len__(self) -> int:
        return int(np.bitwise_count(self.words).sum(dtype=np.uint32))

    def __and__(self, other: "Bits") -> "Bits":
        return Bits(self.words & other.words)

    def __or__(self, other: "Bits") -> "Bits":
        return Bits(self.words | other.words)

    def __sub__(self, other: "Bits") -> "Bits":
        return Bits(self.words & ~other.words)

    def __bool__(self) -> bool:
        return bool(self.words.max())

    def next(self) -> "Bits":
        """The positions just after these."""
        words = self.words << np.uint64(1)
        words[1:] |= self.words[:-1] >> 63
        return Bits(words)

    def enclosed(self) -> "Bits":
        """The positions from the first of these to the second, the third to the fourth, ..."""
        words = self.words.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            words ^= words << shift
        words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> 63)
        return Bits(words)

    def before(self, positions: Indexes) -> Indexes:
        """How many of these lie before each of the given positions."""
        totals = np.cumsum(np.bitwise_count(self.words), dtype=np.int64)
        word = positions >> 6
        later = self.words.take(word) >> (positions & 63).view(np.uint64)
        counts: Indexes = totals.take(word) - np.bitwise_count(later)
        return counts

    def positions(self) -> Indexes:
        """The positions in rising order."""
        packed = self.words.view(np.uint8)
        used = np.flatnonzero(packed != 0)
        found = np.flatnonzero(np.unpackbits(packed[used], bitorder="little").view(np.bool_))
        positions: Indexes = used[found >> 3] * 8 + (found & 7)
        return positions
