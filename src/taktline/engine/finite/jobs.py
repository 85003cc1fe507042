"""The rules for running twice: which earlier work a finite run continues, and which it replaces.

A job is one version of a pipeline over a set of inputs, however many runs that takes. Its rows are
labelled with parts, which are replaced whole. Where every row stands alone, each input is a part.
Where results span rows, and so may span inputs, the job is one part. What only the end of the input
brought out, such as a last window, is the job's tail, and is replaced when the input has grown.
"""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field

from taktline.engine.state.store import Store


@dataclass
class Job:
    """What the store remembers of a job, besides its checkpoint."""

    version: str
    spans: bool
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    serial: int = 0
    inputs: list[str] = field(default_factory=list)
    ended: list[str] = field(default_factory=list)
    """The inputs that were read to their end."""
    sorts: bool = False
    succeeds: list[str] = field(default_factory=list)
    """The jobs whose parts, listed in `replaces`, go when this one is done."""
    replaces: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    """The streams whose lake tables may have rows of it."""
    leftovers: dict[str, list[list[str]]] = field(default_factory=dict)
    """Earlier jobs' parts in tables that this one does not write, each with inputs and tables."""
    readers: dict[str, list[str]] = field(default_factory=dict)
    """The streams that read each input."""
    done: bool = False
    shown: list[str] = field(default_factory=list)
    """Its inputs when it last published; none if it never has."""
    resumable: bool = True
    continues_files: bool = True
    """Whether its marks for result files stand for all that it has read."""

    @property
    def tail(self) -> str:
        """The part for what the end of the input brought out."""
        return f"{self.id}/tail"

    def fits(self, version: str, readers: Mapping[str, list[str]]) -> bool:
        """Whether it did the same with these inputs as a run of this version would."""
        alike = all(self.readers.get(key, streams) == streams for key, streams in readers.items())
        return self.version == version and self.resumable and alike

    def part(self, input_id: str) -> str:
        """The part for an input's rows."""
        return self.id if self.spans else f"{self.id}/{input_id}"

    def parts(self, inputs: Collection[str]) -> list[str]:
        """All parts with rows of these inputs."""
        own = [self.part(key) for key in self.inputs if key in inputs]
        return [self.id, self.tail] if self.spans else own

    def stored(self, inputs: set[str]) -> dict[str, list[list[str]]]:
        """The parts in the lake that it answers for and that have rows of these inputs."""
        own = {self.part(k): [self.shown if self.spans else [k], self.tables] for k in self.shown}
        own |= {self.tail: [self.shown, self.tables]} if self.spans else {}
        every = (own if self.tables else {}) | self.leftovers
        return {part: what for part, what in every.items() if not inputs.isdisjoint(what[0])}


class Spanned(Exception):
    """An earlier job's results cannot be replaced, as they also span these absent inputs."""

    def __init__(self, job: Job, absent: list[str]) -> None:
        self.job, self.absent = job, absent


class Jobs:
    """All finite jobs of one pipeline name."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._jobs = {key: Job(**state) for key, state in store.under("job/").items()}
        if store.salvaged:
            with store.transaction():
                for job in self._jobs.values():
                    job.resumable = False
                    self.save(job)

    def resumable(self, version: str, readers: Mapping[str, list[str]]) -> Job | None:
        """The job that a run of this version goes on with, given the streams of each input."""
        inputs = set(readers)
        related = [job for job in self._related(inputs) if job.shown or job.version == version]
        if not related:
            return None
        *earlier, job = related
        fits = job.fits(version, readers)
        settled = all(other.id in job.succeeds for other in earlier)
        if not (fits and settled and set(job.inputs) <= {*inputs, *job.ended}):
            return None
        job.replaces = sorted({*job.replaces, *_parts_in_lake(earlier, inputs)})
        return job

    def successor(self, version: str, spans: bool, inputs: set[str]) -> Job:
        """A new job over these inputs, to replace what earlier ones made of them."""
        related = self._related(inputs)
        for job in related:
            for spanned, _ in job.stored(inputs).values():
                if absent := [key for key in spanned if key not in inputs]:
                    raise Spanned(job, absent)
        return Job(
            version,
            spans,
            serial=1 + max((job.serial for job in self._jobs.values()), default=0),
            succeeds=[job.id for job in related],
            replaces=_parts_in_lake(related, inputs),
        )

    def others_shown(self, current: Job) -> bool:
        """Whether the result files may hold another job's result."""
        return any(job.shown for job in self._jobs.values() if job is not current)

    def abandoned(self, current: Job) -> list[Job]:
        """Other jobs that have never shown anything. Remove them with `drop`."""
        others = (job for job in self._jobs.values() if job is not current)
        return [job for job in others if not job.shown]

    def save(self, job: Job) -> None:
        """Store a job, within a transaction."""
        self._jobs[job.id] = job
        self._store.put({f"job/{job.id}": asdict(job)})

    def drop(self, job: Job) -> None:
        """Forget a job with its checkpoint and rejects, within a transaction."""
        self._store.drop_rejects(job.parts(job.inputs))
        self._store.forget(f"job/{job.id}")
        self._store.forget(f"checkpoint/{job.id}/")
        del self._jobs[job.id]

    def superseded(self, job: Job) -> list[Job]:
        """The jobs that lose inputs to this one."""
        return [self._jobs[key] for key in job.succeeds if key in self._jobs]

    def finish(self, job: Job) -> None:
        """Within a transaction: the job is done, and its inputs are no longer those of others."""
        taken = set(job.inputs)
        for earlier in self.superseded(job):
            for part, (inputs, tables) in earlier.stored(taken).items():
                earlier.leftovers.pop(part, None)
                if unwritten := [table for table in tables if table not in job.tables]:
                    job.leftovers[part] = [list(inputs), unwritten]
            if earlier.spans or taken.issuperset(earlier.inputs):
                self.drop(earlier)
                continue
            self._store.drop_rejects(earlier.parts(taken))
            earlier.inputs = [key for key in earlier.inputs if key not in taken]
            earlier.shown = [key for key in earlier.shown if key not in taken]
            earlier.continues_files = False
            earlier.resumable &= earlier.done
            self.save(earlier)
        job.done, job.succeeds, job.replaces = True, [], []
        self.save(job)

    def _related(self, inputs: set[str]) -> list[Job]:
        related = (job for job in self._jobs.values() if not inputs.isdisjoint(job.inputs))
        return sorted(related, key=lambda job: job.serial)


def _parts_in_lake(jobs: list[Job], inputs: set[str]) -> list[str]:
    return [part for job in jobs for part in job.stored(inputs)]
