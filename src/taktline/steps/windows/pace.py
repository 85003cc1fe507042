"""The usual interval between a key's samples, judged from the past alone."""

import numpy as np

from taktline.model.keys import Ints
from taktline.steps.windows.runs import PerKey, Runs, ranges

UNKNOWN = 2**59
"""The usual interval before there was any. Ten of them still fit an integer."""

_PROBED = 15
_ROUND = 64


class Pace:
    """The median of the first 15 in each round of 64 intervals; at first, of those there are.

    Samples of equal time count as one. A median is not misled by the gaps that it is to find, and
    counting per key keeps it independent of batches.
    """

    def __init__(self) -> None:
        self.state = PerKey(usual=UNKNOWN, count=0, probed=[UNKNOWN] * _PROBED)

    def follow(self, runs: Runs, intervals: Ints) -> Ints:
        """The usual interval before each of these, of which zeros are passed over."""
        rows, medians = self._revise(runs, intervals)
        usual = np.zeros_like(intervals)
        usual[runs.heads] = self.state["usual"][runs.present]
        usual[rows] = medians
        [changes] = (usual > 0).nonzero()
        lasting = np.concatenate([changes[1:], [len(usual)]])[: len(changes)] - changes
        return runs.previous(usual[changes].repeat(lasting), self.state["usual"])

    def _revise(self, runs: Runs, intervals: Ints) -> tuple[Ints, Ints]:
        """The rows at which the median is revised, and to what."""
        [rows] = (intervals > 0).nonzero()
        counted = runs if len(rows) == len(intervals) else runs.only(rows)
        number = ranges(self.state["count"][runs.keys], counted.lengths)
        self.state["count"][runs.keys] += counted.lengths
        [probed] = (number & (_ROUND - 1) < _PROBED).nonzero()
        if not len(probed):
            return probed, probed
        rows, number, slots = rows[probed], number[probed], counted.slots(probed)
        keys, place, values = runs.keys[slots], number % _ROUND, intervals[rows]

        # A round's earlier intervals precede it in this batch, or were stored by another.
        [due] = ((place == _PROBED - 1) | (number < _PROBED)).nonzero()
        source = (due - place[due])[:, None] + np.arange(_PROBED)
        inside = (source >= slots.searchsorted(slots[due])[:, None]) & (source <= due[:, None])
        rounds = self.state["probed"][keys[due]]
        rounds[inside] = values[source[inside]]
        rounds.sort(axis=1)
        [newest] = (number + _ROUND >= self.state["count"][keys]).nonzero()
        self.state["probed"][keys[newest], place[newest]] = values[newest]
        return rows[due], np.minimum(rounds[np.arange(len(due)), place[due] // 2], UNKNOWN)
