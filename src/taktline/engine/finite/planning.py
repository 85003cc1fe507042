"""Runs a pipeline over finished files: decides which sweeps that takes, and makes them."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy

from taktline.engine.delivery.dispatch import Dispatch
from taktline.engine.delivery.staging import staging_key
from taktline.engine.finite.jobs import Job, Jobs, Spanned
from taktline.engine.finite.sweep import Sweep, deliver
from taktline.engine.flow import Flow
from taktline.engine.intake.inputs import Inputs, Known
from taktline.engine.intake.listing import Listed, list_inputs
from taktline.engine.intake.scan import Torn
from taktline.engine.notices import tell, warn
from taktline.engine.order.checked import Order, Unsorted
from taktline.engine.run import Run
from taktline.engine.state.handover import followed_inputs
from taktline.model.errors import InputError, OutputLost, StateError, Unavailable
from taktline.model.sink import Keeps, Sink

Sinks = Sequence[tuple[str, Sink]]


class FiniteRun:
    """Leaves the lake with each input's rows once, and result files with this run's result."""

    def __init__(self, run: Run) -> None:
        self._run, self._store = run, run.store
        self._flow = Flow(run.graph, lambda key, _: Order(key))
        self._version = run.graph.version
        self._jobs, self._inputs = Jobs(run.store), Inputs(run.store)
        self._listing = list_inputs(run.graph, self._inputs)
        listed = [one for files in self._listing.values() for one in files]
        self._to_store = self._listing
        """The inputs for the lake: all but those of earlier jobs that are left as they are."""
        for one in listed:
            self._inputs.note(one.known)
        run.inputs = list(dict.fromkeys(one.file.name for one in listed))
        self._files = [pair for pair in run.sinks if pair[1].keeps is Keeps.LAST_RESULT]
        self._others = [pair for pair in run.sinks if pair not in self._files]
        wanted = any(stream.order == "sort" for stream in run.graph.streams.values())
        self._sorts = wanted and self._flow.spans

    def execute(self) -> None:
        """Run to the end of the input, or until the stop is set."""
        self._refuse_followed()
        job = self._choose()
        while True:
            before = deepcopy(job)
            try:
                if not self._complete(job):
                    self._run.summary.stopped = True
                    warn(f"{self._run.graph.name}: stopped before the end. Run it again to finish.")
                return
            except Unsorted:
                why = "the rows are not in time order"
                self._sorts = True
                if before.done and job.sorts:  # it has stored nothing, so it is as complete as ever
                    with self._store.transaction():
                        self._jobs.save(before)
            except Torn:
                why = "a last line without a line end has grown since it was read"
            except OutputLost as error:
                why = str(error).rstrip(".")
            self._sorts |= job.sorts
            job = self._successor(why)
            tell(f"{self._run.graph.name}: {why}, so it starts over{' and sorts' * job.sorts}.")

    @property
    def _readers(self) -> dict[str, list[str]]:
        readers: dict[str, list[str]] = {}
        for stream, files in sorted(self._to_store.items()):
            for one in files:
                readers.setdefault(one.known.id, []).append(stream)
        return readers

    def _choose(self) -> Job:
        job = self._jobs.resumable(self._version, self._readers)
        return job or self._successor("the pipeline or its parameters changed")

    def _successor(self, why: str) -> Job:
        try:
            job = self._jobs.successor(self._version, self._flow.spans, set(self._readers))
        except Spanned as error:
            if self._leave_as_it_is(error.job):
                return self._choose()
            names = ", ".join(self._inputs[key].name for key in error.absent[:3])
            more = f" and {len(error.absent) - 3} more" if len(error.absent) > 3 else ""
            raise StateError(
                f"{self._run.graph.name}: {why}, so earlier rows in the lake would have to be "
                f"replaced. But their windows also span other inputs ({names}{more}). "
                "Nothing was changed. Run over all those files together, or give the pipeline "
                'another "name".'
            ) from None
        job.sorts = self._sorts
        return job

    def _leave_as_it_is(self, job: Job) -> bool:
        """If a job that cannot be replaced is complete, further inputs make a job beside it."""

        def among(own: bool) -> dict[str, list[Listed]]:
            return {
                stream: [one for one in files if (one.known.id in job.inputs) == own]
                for stream, files in self._to_store.items()
            }

        sweep = Sweep(self._run, job, among(own=True), self._inputs)
        sound = job.done and job.fits(self._version, self._readers) and not sweep.has_news
        if sound := sound and self._shown(job, sweep, self._others):
            self._to_store = among(own=False)
        return sound

    def _refuse_followed(self) -> None:
        followed = Inputs(None)
        if any(sink.keeps is Keeps.EVERY_INPUT for _, sink in self._run.sinks):
            for state in followed_inputs(self._store):
                followed.note(Known(**state))
        for one in (one for files in self._listing.values() for one in files):
            if followed.recognise(one.file, set()).size:
                raise StateError(
                    f"{self._run.graph.name}: a live run has stored {one.file.name} already, and "
                    'this one would store it again. Go on with "follow: true", or give the '
                    'pipeline another "name".'
                )

    def _complete(self, job: Job) -> bool:
        """False if the run was stopped."""
        if not (readers := self._readers):
            return not self._files or self._rebuild_files(job, whole=False)
        self._clear_away(job)
        superseded = self._jobs.superseded(job)
        sweep = self._sweep(job)
        whole = readers.keys() >= set(job.inputs) and self._to_store is self._listing
        if job.done and not self._shown(job, sweep, self._others):
            raise OutputLost("rows of an earlier run are no longer in the lake")
        with_files = whole and (not sweep.marks or job.continues_files)
        if job.done and not sweep.has_news:
            tell(f"{self._run.graph.name}: this input is already processed; nothing is added.")
            with_files = with_files and self._shown(job, sweep, self._files)
            self._deliver_leftovers()
        else:
            if job.done and not self._shown(job, sweep, self._files):
                with_files = False
            if not sweep.marks or job.succeeds:  # otherwise an input joins once it is being read
                job.inputs = sorted({*job.inputs, *readers})
            job.readers |= readers
            job.continues_files = with_files
            # Without all of its inputs the job could not start over, should these prove unsorted.
            job.sorts |= job.spans and not readers.keys() >= set(job.inputs)
            if not self._advance(job, sweep, self._run.sinks if with_files else self._others):
                return False
            for earlier in superseded:
                self._discard(earlier)
        return with_files or not self._files or self._rebuild_files(job, whole)

    def _sweep(self, job: Job) -> Sweep:
        return Sweep(self._run, job, self._to_store, self._inputs)

    def _advance(self, job: Job, sweep: Sweep, sinks: Sinks) -> bool:
        if job.replaces:
            tell(f"{self._run.graph.name}: replaces the rows that earlier runs made of this input.")
        elif sweep.marks:
            tell(f"{self._run.graph.name}: goes on from where the last run stopped.")
        # Messages cannot be taken back, so the order of the input is proved before any is sent.
        sends = any(sink.keeps is Keeps.NOTHING for _, sink in sinks)
        if sends and job.spans and not job.sorts:
            with suppress(InputError):
                self._sweep(job).execute([], None)
        return sweep.execute(sinks, self._jobs)

    def _rebuild_files(self, job: Job, whole: bool) -> bool:
        """Compute the result files anew, leaving all other sinks as they are."""
        tell(f"{self._run.graph.name}: rebuilds its result files.")
        summary, self._to_store = self._run.summary, self._listing
        before = summary.writes
        spare = Job(self._version, job.spans, id=f"{job.id}-files", sorts=job.sorts)
        try:
            try:
                ended = (sweep := self._sweep(spare)).execute(self._files, None)
            except Unsorted:
                spare.sorts = True
                ended = (sweep := self._sweep(spare)).execute(self._files, None)
        finally:
            self._discard(spare)
        summary.writes = [*before, *summary.writes]
        if ended and whole:
            with self._store.transaction():
                sweep.bequeath(job)
                job.continues_files = True
                self._jobs.save(job)
        return ended

    def _shown(self, job: Job, sweep: Sweep, sinks: Sinks) -> bool:
        for stream, sink in sinks:
            if sink.keeps is not Keeps.NOTHING:
                seal = sweep.seals.get(staging_key(stream, sink))
                target = self._run.route(stream, sink, self._flow, job.id)[1]
                if seal is None or not sink.shows(target, seal):
                    return False
        return True

    def _deliver_leftovers(self) -> None:
        run = self._run
        if self._store.sql("select 1 from outbox limit 1"):
            sending = [pair for pair in run.sinks if pair[1].keeps is Keeps.NOTHING]
            routes = [run.route(stream, sink, self._flow, run.token) for stream, sink in sending]
            run.summary.writes = [tally for _, _, tally in routes]
            deliver(Dispatch(self._store, run.id, routes, run.graph.outbox), run)

    def _clear_away(self, current: Job) -> None:
        for job in self._jobs.abandoned(current):
            self._discard(job)
            with self._store.transaction():
                self._jobs.drop(job)

    def _discard(self, job: Job) -> None:
        for stream, sink in self._run.sinks:
            with suppress(OSError, Unavailable):
                sink.discard(self._run.route(stream, sink, self._flow, job.id)[1])
