"""Where every row of a run went."""

from dataclasses import dataclass, field


@dataclass
class Tally:
    """The rows of one stage in this run: rows_in = used + filtered + late + rejected + held.

    `held` is the change since the run began, so it is negative if rows that an earlier run held
    have gone on. `rows_out` differs from `used` where a stage joins or splits rows.
    """

    stream: str
    stage: str
    rows_in: int = 0
    used: int = 0
    filtered: int = 0
    late: int = 0
    rejected: int = 0
    held: int = 0
    rows_out: int = 0
    nulled: int = 0
    """The values that became null, in rows that went on."""


@dataclass
class Summary:
    """A run so far. Reading, steps and sinks each have a tally."""

    pipeline: str
    run: str = ""
    reads: list[Tally] = field(default_factory=list)
    steps: list[Tally] = field(default_factory=list)
    writes: list[Tally] = field(default_factory=list)
    seconds: float = 0.0
    stopped: bool = False
    """Whether a finite run was stopped before the end of its input."""
    share_done: float | None = None
    """How much of a finite input has been read, where that is known."""

    @property
    def stages(self) -> list[Tally]:
        """All tallies."""
        return [*self.reads, *self.steps, *self.writes]

    @property
    def rows_in(self) -> int:
        """The records read, readable or not."""
        return sum(tally.rows_in for tally in self.reads)

    @property
    def rows_out(self) -> int:
        """The rows delivered, each counted once however many sinks its stream has."""
        streams = {tally.stream for tally in self.writes}
        return sum(max(t.rows_out for t in self.writes if t.stream == name) for name in streams)

    @property
    def filtered(self) -> int:
        """The rows that steps dropped on purpose."""
        return sum(tally.filtered for tally in self.stages)

    @property
    def nulled(self) -> int:
        """The values that could not be converted. Their rows went on; the rejects quote them."""
        return sum(tally.nulled for tally in self.steps)

    @property
    def late(self) -> int:
        """The rows that came too late for steps that need order. They are among the rejects."""
        return sum(tally.late for tally in self.stages)

    @property
    def rejected(self) -> int:
        """The records set aside for any other reason."""
        return sum(tally.rejected for tally in self.stages)
