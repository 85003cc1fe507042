"""Runs an iterator in a thread of its own, a little ahead of its consumer."""

import queue
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Prefetch(Generic[Item]):
    """At most two finished items wait, so a slow consumer holds the producer back.

    An error in the producer is raised by `take`, in its place among the items.
    """

    def __init__(
        self, items: Generator[Item, None, None], ready: Callable[[], None] = lambda: None
    ) -> None:
        self._queue: queue.Queue[Item | BaseException] = queue.Queue(maxsize=2)
        self._closed = False
        self.ended = False
        self._thread = threading.Thread(target=self._produce, args=(items, ready), daemon=True)
        self._thread.start()

    def take(self, wait: bool = True) -> Item | None:
        """The next item. None at the end, or if none is ready and `wait` is off."""
        try:
            item = self._queue.get(wait and not self.ended)
        except queue.Empty:
            return None
        if not isinstance(item, BaseException):
            return item
        self.ended = True
        if isinstance(item, StopIteration):
            return None
        raise item

    def close(self) -> None:
        """Stop the producer behind the item that it is working on, and drop what waits."""
        self._closed = True
        while self._thread.is_alive():
            with suppress(queue.Empty):
                self._queue.get_nowait()
            self._thread.join(0.005)

    def _produce(self, items: Generator[Item, None, None], ready: Callable[[], None]) -> None:
        end: BaseException = StopIteration()
        try:
            with closing(items):
                for item in items:
                    self._queue.put(item)
                    ready()
                    if self._closed:
                        break
        except BaseException as error:
            end = error
        self._queue.put(end)
        ready()
