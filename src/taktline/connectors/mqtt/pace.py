"""How long messages gather before they are stored and acknowledged."""

import time
from collections.abc import Callable

_NAP_PER_MESSAGE = 10e-6
_TRUST_FOR_LINGERS = 20


class Pace:
    """Lets a batch linger, unless the broker seems to be waiting for acknowledgements.

    Brokers do not say how many messages they send unacknowledged, and it may be 20, or one. So a
    batch that stood still for the second half of its linger is taken to have filled that window,
    and the next ones end as soon as they are as large. A wrong guess costs only smaller batches,
    and is tested by a full linger now and then.
    """

    def __init__(self) -> None:
        self._window = 0
        self._trusted_until = 0.0

    def gather(self, read: Callable[[float], int], count: int, linger: float) -> None:
        """Return when a batch of `count` messages so far is due.

        `read` waits at most the given seconds for more, and returns the size of the batch.
        """
        begun = time.monotonic()
        if begun < self._trusted_until:
            count = self._fill_window(read, count, begun + linger, linger / 2)
            if not self._window / 2 <= count <= self._window * 2:
                self._trusted_until = 0
            return
        time.sleep(linger / 2)
        self._window = read(0)
        time.sleep(linger / 2)
        if read(0) == self._window:
            self._trusted_until = time.monotonic() + _TRUST_FOR_LINGERS * linger

    def _fill_window(
        self, read: Callable[[float], int], count: int, deadline: float, longest_nap: float
    ) -> int:
        while count < self._window and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(self._window * _NAP_PER_MESSAGE, longest_nap, left))
            before, count = count, read(0)
            if count == before:
                if count >= self._window / 2:
                    break  # a window that is counted in bytes holds now more, now fewer
                count = read(max(deadline - time.monotonic(), 0))
        return count
