"""Finds rows by their hash, at a cost that barely grows with the rows that are held."""

import numpy as np
from numpy.typing import NDArray

from taktline.model.keys import Ints

Hashes = NDArray[np.uint64]

_SHORT = 256


class HashIndex:
    """Numbers hashes as they are added. They lie in sorted runs, each at most half the last."""

    def __init__(self) -> None:
        self._runs: list[tuple[Hashes, Ints]] = []
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, hashes: Hashes) -> None:
        order = hashes.argsort()
        hashes, numbers = hashes[order], order + self._count
        self._count += len(hashes)
        while self._runs and len(self._runs[-1][0]) < max(2 * len(hashes), _SHORT):
            older, their_numbers = self._runs.pop()
            hashes = np.concatenate([older, hashes])
            order = hashes.argsort(kind="stable")  # merges two sorted runs in one pass
            hashes, numbers = hashes[order], np.concatenate([their_numbers, numbers])[order]
        self._runs.append((hashes, numbers))

    def find(self, wanted: Hashes) -> Ints:
        """The numbers, ascending, of all that equal one of these sorted and distinct hashes."""
        found = [np.zeros(0, np.int64)]
        for hashes, numbers in self._runs:
            starts = hashes.searchsorted(wanted)
            there = hashes.take(starts, mode="clip") == wanted
            if there.any():
                starts = starts[there]
                counts = hashes.searchsorted(wanted[there], "right") - starts
                ends = counts.cumsum()
                found.append(
                    numbers[np.repeat(starts - ends + counts, counts) + np.arange(ends[-1])]
                )
        return np.sort(np.concatenate(found)) if found[1:] else found[0]
