"""A finite run's way to a sink that keeps rows.

Such a sink stages rows unseen and can drop them again, and a file can be read again. So its rows
skip the outbox, and a checkpoint waits for the sink instead.
"""

from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from taktline.engine.notices import cause
from taktline.engine.rejects import Reject, rejects_of
from taktline.engine.summary import Tally
from taktline.model.errors import Unavailable
from taktline.model.sink import Entry, Mark, Sink, Target


def staging_key(stream: str, sink: Sink) -> str:
    """Names a sink's mark within a job."""
    return f"{stream} {sink.name} {sink.address()}"


class Staging:
    """Writes in a thread of its own, at most two entries behind."""

    def __init__(self, sink: Sink, target: Target, tally: Tally, mark: Mark | None) -> None:
        self.sink, self.tally = sink, tally
        self.key = staging_key(tally.stream, sink)
        with self._explained():
            self._writer = sink.open(target, mark)
        self._thread = ThreadPoolExecutor(1)
        self._writing: deque[Future[tuple[list[Reject], str]]] = deque()
        self.rejects: list[tuple[list[Reject], str]] = []
        """The rows that the sink refused, with their part."""

    def write(self, entry: Entry) -> None:
        """Hand over an entry. Raises the failure of an earlier one."""
        self._catch_up(1)
        self.tally.rows_in += entry.frame.height
        self.tally.held += entry.frame.height
        self._writing.append(self._thread.submit(self._write, entry))

    def flush(self) -> Mark:
        """Wait until all entries are safe on disk."""
        self._catch_up(0)
        with self._explained():
            return self._writer.flush()

    def publish(self, replaces: Collection[str]) -> None:
        """Show what was flushed."""
        with self._explained():
            self._writer.publish(replaces)
        self.tally.used = self.tally.rows_out = self.tally.used + self.tally.held
        self.tally.held = 0

    def close(self) -> None:
        """Stop, leaving what is staged."""
        self._thread.shutdown(cancel_futures=True)
        self._writer.close()

    def _write(self, entry: Entry) -> tuple[list[Reject], str]:
        refused = self._writer.write(entry)
        return rejects_of(self.tally.stream, refused), entry.part

    def _catch_up(self, behind: int) -> None:
        while len(self._writing) > behind:
            with self._explained():
                rejects, part = self._writing.popleft().result()
            if rejects:
                self.rejects.append((rejects, part))
                self.tally.rejected += len(rejects)
                self.tally.held -= len(rejects)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, Unavailable) as error:
            raise Unavailable(
                f"{self.tally.stream}: {self.sink.label}: {cause(error)}. "
                "Nothing is lost: mend that and run again, and the run goes on where it stopped."
            ) from error
