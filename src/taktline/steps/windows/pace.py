"""The usual interval between a key's samples, judged from the past alone."""

import numpy as np

from taktline.model.keys import Ints
from taktline.steps.windows.runs import PerKey, Runs, ranges

UNKNOWN = 2**59
"""The usual interval before there was any. Ten of them still fit an integer."""

_RECENT = 15
_REVISED_EVERY = 32


class Pace:
    """The median of a key's last 15 intervals, revised at each of the first 15 and every 32nd.

    Samples of equal time count as one. A median is not misled by the gaps that it is to find, and
    counting per key keeps it independent of batches.
    """

    def __init__(self) -> None:
        self.state = PerKey(usual=UNKNOWN, count=0, recent=[UNKNOWN] * _RECENT)

    def follow(self, runs: Runs, intervals: Ints) -> Ints:
        """The usual interval before each of these, of which zeros are passed over."""
        self.state.cover(runs.keys)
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
        if len(rows) < len(intervals):
            runs, intervals = runs.only(rows), intervals[rows]
        ring, earlier = self.state["recent"], self.state["count"][runs.keys]
        count = ranges(earlier + 1, runs.lengths)
        [due] = ((count <= _RECENT) | (count & (_REVISED_EVERY - 1) == 0)).nonzero()
        medians = due
        if len(due):
            slots, back = runs.slots(due)[:, None], np.arange(_RECENT)
            places = due[:, None] - back
            stored = ring[runs.keys[slots], (count[due, None] - back) % _RECENT]
            recent = np.where(places < runs.bounds[slots], stored, intervals[places.clip(0)])
            recent.sort(axis=1)
            middle = (np.minimum(count[due], _RECENT) - 1) // 2
            medians = np.minimum(recent[np.arange(len(due)), middle], UNKNOWN)

        kept = np.minimum(runs.lengths, _RECENT)
        newest = ranges(runs.bounds[1:] - kept, kept)
        ring[runs.keys.repeat(kept), count[newest] % _RECENT] = intervals[newest]
        self.state["count"][runs.keys] += runs.lengths
        return rows[due], medians
