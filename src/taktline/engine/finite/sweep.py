"""One pass of a finite job over its input, from its checkpoint to publishing.

The last checkpoint is taken just before the input is declared ended. So a grown input, like a run
that was killed, goes on from a state that has not yet closed its last windows.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing

from taktline.engine.delivery.dispatch import STOP_PATIENCE, Dispatch, stuck
from taktline.engine.delivery.staging import Staging, staging_key
from taktline.engine.finite.jobs import Job, Jobs
from taktline.engine.flow import Flow
from taktline.engine.intake.inputs import Inputs
from taktline.engine.intake.listing import Listed, abreast, is_read
from taktline.engine.intake.reading import Reading
from taktline.engine.intake.scan import Chunk
from taktline.engine.notices import counted, warn
from taktline.engine.order.checked import Order
from taktline.engine.order.sorted import SortedOrder
from taktline.engine.run import Run
from taktline.model.errors import InputError, Unavailable
from taktline.model.format import COMPRESSIONS
from taktline.model.sink import Keeps, Mark, Sink
from taktline.spec.options import StreamOptions

CHECKPOINT_EVERY = 2.0
CHECKPOINT_BYTES = 16 * 2**20
PATIENCE = 20.0
"""For how many seconds a finite run waits for a sink that is down."""


class Sweep:
    """Reads what a job has not read yet. Without `jobs` it is a trial, and stores nothing."""

    def __init__(
        self, run: Run, job: Job, listing: Mapping[str, list[Listed]], inputs: Inputs
    ) -> None:
        self._run, self._store, self._job, self._inputs = run, run.store, job, inputs
        self._prefix = f"checkpoint/{job.id}/"
        self._readings = {
            name: Reading(run.graph, name, run.store.under(f"{self._prefix}read/{name}/"))
            for name in listing
        }
        self._unread = {
            name: [one for one in files if not is_read(one, self._readings[name], inputs)]
            for name, files in listing.items()
        }
        self._totals = run.store.get(f"{self._prefix}totals") or {"read": 0, "rejected": 0, "id": 0}
        self.marks: dict[str, Mark] = run.store.get(f"{self._prefix}marks")
        """Each staging sink's mark before the tail."""
        self.seals: dict[str, Mark] = run.store.get(f"{self._prefix}seals")
        """Each staging sink's mark as it was published."""
        self._ended: dict[str, bool] = {}
        self._offsets: dict[tuple[str, str], int] = {}
        self._bytes_read = 0
        files = [one.file for unread in self._unread.values() for one in unread]
        packed = any(file.name.lower().endswith(tuple(COMPRESSIONS)) for file in files)
        self._size = 0 if packed else sum(file.size for file in files)

    @property
    def has_news(self) -> bool:
        """Whether any input has unread bytes."""
        return any(self._unread.values())

    def execute(self, sinks: Sequence[tuple[str, Sink]], jobs: Jobs | None) -> bool:
        """Read, compute and publish to these sinks. False if the run was stopped before the end."""
        self._jobs = jobs
        with ExitStack() as stack:
            self._open(stack, sinks)
            if not self._read() or not self._drain():
                self._pause()
                return False
            self._checkpoint()
            self._flow.finish()
            self._hand_on(self._job.tail if self._job.spans else self._job.id)
            self._refuse_failure()
            self._publish()
            if jobs:
                with self._dispatch.commit():
                    self._store.put({"seals": self.seals}, self._prefix)
                    jobs.finish(self._job)
            deliver(self._dispatch, self._run)
        return True

    def bequeath(self, job: Job) -> None:
        """Within a transaction: let another job continue the files that this sweep published."""
        for name, marks in (("marks", self.marks), ("seals", self.seals)):
            key = f"checkpoint/{job.id}/{name}"
            self._store.put({key: self._store.get(key) | marks})

    def _open(self, stack: ExitStack, sinks: Sequence[tuple[str, Sink]]) -> None:
        run, job = self._run, self._job
        self._flow = stack.enter_context(closing(Flow(run.graph, self._order)))
        self._flow.restore(self._store.under(f"{self._prefix}stage/"))
        self._stagings: list[Staging] = []
        routes = []
        for stream, sink in sinks:
            if sink.keeps is Keeps.NOTHING:
                routes.append(run.route(stream, sink, self._flow, run.token))
            else:
                mark = self.marks.get(staging_key(stream, sink))
                staging = Staging(*run.route(stream, sink, self._flow, job.id), mark)
                self._stagings.append(stack.enter_context(closing(staging)))
        self._dispatch = Dispatch(self._store, run.id, routes, run.graph.outbox)
        stack.callback(self._dispatch.abandon)
        if self._jobs:
            with self._store.transaction():
                self._store.drop_rejects(job.parts(job.inputs), after=self._totals["id"])
                job.done = False
                self._inputs.save()
                self._jobs.save(job)
        summary = run.summary
        summary.reads = [reading.tally for reading in self._readings.values()]
        summary.steps = self._flow.tallies
        summary.writes = [each.tally for each in self._stagings] + [route[2] for route in routes]

    def _order(self, key: tuple[str, ...], stream: StreamOptions) -> Order:
        if self._job.sorts:
            return SortedOrder(key, self._store.folder, any_clock=stream.order == "sort")
        return Order(key)

    def _read(self) -> bool:
        last = time.monotonic()
        with closing(abreast(self._unread, self._readings)) as chunks:
            for chunk in chunks:
                self._take(chunk)
                if self._run.stop.is_set():
                    return False
                if time.monotonic() - last >= CHECKPOINT_EVERY or self._is_laden():
                    (self._unload if self._job.sorts else self._checkpoint)()
                    last = time.monotonic()
                    self._flow.warn_of_absent_fields()
        return True

    def _drain(self) -> bool:
        for _ in self._flow.drain():
            self._hand_on(self._job.id)
            if self._run.stop.is_set():
                return False
            if self._is_laden():
                self._unload()
        return True

    def _is_laden(self) -> bool:
        return self._dispatch.pending >= min(CHECKPOINT_BYTES, self._run.graph.outbox)

    def _take(self, chunk: Chunk) -> None:
        job, key = self._job, chunk.known.id
        rejects = self._readings[chunk.stream].take_chunk(chunk, self._flow)
        self._dispatch.reject(rejects, job.part(key))
        self._hand_on(job.part(key))
        if self._jobs:
            self._inputs.note(chunk.known)
        self._ended[key] = chunk.position.ended
        self._bytes_read += chunk.position.offset - self._offsets.get((chunk.stream, key), 0)
        self._offsets[chunk.stream, key] = chunk.position.offset
        if self._size and not chunk.format.whole:
            self._run.summary.share_done = min(self._bytes_read / self._size, 1)

    def _hand_on(self, part: str) -> None:
        made = self._flow.collect()
        self._dispatch.reject(made.rejects, part)
        for stream, frame in made.frames:
            entry = self._dispatch.add(stream, frame, part)
            for staging in self._stagings:
                if staging.tally.stream == stream:
                    staging.write(entry)

    def _flush(self) -> dict[str, Mark]:
        marks = {staging.key: staging.flush() for staging in self._stagings}
        for staging in self._stagings:
            while staging.rejects:
                self._dispatch.reject(*staging.rejects.pop(0))
        return marks

    def _checkpoint(self) -> None:
        self.marks |= self._flush()
        if not self._jobs:
            self._dispatch.drop()
            return
        job, store = self._job, self._store
        ended = dict.fromkeys(job.ended, True) | self._ended
        job.inputs = sorted({*job.inputs, *ended})
        job.ended = [key for key, is_ended in ended.items() if is_ended]
        with self._dispatch.commit():
            [(newest,)] = store.sql("select coalesce(max(id), 0) from rejects")
            store.put(
                {"marks": self.marks, "totals": self._counts() | {"id": newest}}, self._prefix
            )
            store.put(self._flow.changes(), f"{self._prefix}stage/")
            for name, reading in self._readings.items():
                store.put(reading.changes(), f"{self._prefix}read/{name}/")
            self._inputs.save()
            self._jobs.save(job)
        self._inputs.saved()
        self._wait_for_room()

    def _unload(self) -> None:
        """While sorting there is no checkpoint, but messages and rejects must leave memory."""
        if not self._jobs:
            self._dispatch.drop()
            return
        with self._dispatch.commit():
            pass
        self._wait_for_room()

    def _wait_for_room(self) -> None:
        while (full := self._dispatch.full()) and not self._run.stop.wait(0.02):
            if time.monotonic() - full.moved > PATIENCE:
                raise Unavailable(stuck(full))

    def _counts(self) -> dict[str, int]:
        summary = self._run.summary
        return {
            "read": self._totals["read"] + summary.rows_in,
            "rejected": self._totals["rejected"] + summary.rejected,
        }

    def _refuse_failure(self) -> None:
        """A run that fails shows nothing and replaces nothing, but keeps its rejects."""
        self._flow.refuse_absent_fields()
        if self._jobs:
            self._flow.warn_of_absent_fields()
        counts, summary = self._counts(), self._run.summary
        delivered = any(tally.rows_in for tally in summary.writes) or summary.filtered
        if counts["rejected"] >= counts["read"] > 0 and not delivered:
            query = "select position, reason from rejects where part glob ? and kind = 'row'"
            query += " order by id limit 1"
            first = "".join(
                f" The first, at {p}: {r}." for p, r in self._store.sql(query, f"{self._job.id}*")
            )
            records = counted(counts["read"], "record")
            raise InputError(
                f"{self._run.graph.name}: nothing but rejects, in {records}."
                f'{first} "taktline rejects" shows them all.'
            )

    def _publish(self, with_files: bool = True) -> None:
        job = self._job
        in_lake = [each for each in self._stagings if each.sink.keeps is Keeps.EVERY_INPUT]
        self.seals |= self._flush()
        if self._jobs:
            job.shown = list(job.inputs)
            job.tables = sorted({*job.tables, *(each.tally.stream for each in in_lake)})
            with self._store.transaction():
                self._dispatch.reserve()
                self._jobs.save(job)
        for staging in self._stagings if with_files else in_lake:
            staging.publish([*job.replaces, job.tail] if job.spans else job.replaces)

    def _pause(self) -> None:
        """On a stop, keep the work, and show it unless it is to replace a complete result."""
        if self._jobs and not self._job.sorts:
            self._checkpoint()
            if not self._job.succeeds:
                self._publish(with_files=not self._jobs.others_shown(self._job))
        deliver(self._dispatch, self._run)


def deliver(dispatch: Dispatch, run: Run) -> None:
    """Empty the outbox. A sink that stays down fails the run, unless that was stopped anyway."""
    for message in dispatch.finish(lambda: STOP_PATIENCE if run.stop.is_set() else PATIENCE):
        if not run.stop.is_set():
            raise Unavailable(message)
        warn(message)
