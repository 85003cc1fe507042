"""What an inspection found, as plain data."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import polars as pl

from taktline.model.batch import TIME
from taktline.model.schema import as_text
from taktline.model.time import ISO_8601


@dataclass
class Column:
    """A field, nested or not. `missing` is the share of rows without a value.

    `mixed` has examples of values of another type, which are kept in `<name>_text`. `marker` is
    a value that seems to stand for "no value".
    """

    name: str
    type: str
    unit: str | None
    missing: float
    examples: list[str]
    mixed: list[str] = field(default_factory=list)
    marker: float | None = None


@dataclass
class Clock:
    """Where time comes from: `options` is the stream option `time`, and empty for arrival time.

    `others` could hold the time as well. A `warning` says that times are made up in some way.
    A `doubt` is one that the data cannot settle, between the formats in `choices`.
    """

    options: dict[str, Any] = field(default_factory=dict)
    kind: Literal["stamps", "relative", "stand-in", "arrival"] = "stamps"
    spelling: str = ""
    local: bool = False
    others: list[str] = field(default_factory=list)
    warning: str | None = None
    doubt: str | None = None
    choices: dict[str, str] = field(default_factory=dict)

    @property
    def fields(self) -> list[str]:
        """Those that become `time`."""
        named = self.options.get("field", [])
        return [named] if isinstance(named, str) else list(named)


@dataclass
class Pace:
    """How time goes on in the sample. Spans are in seconds, and `rate` is in Hz for each key."""

    first: str
    last: str
    order: Literal["oldest first", "newest first", "restarts", "unsorted"]
    restarts: int = 0
    interval: float | None = None
    rate: float | None = None
    regular: bool = False
    gaps: int = 0
    longest_gap: float | None = None


@dataclass
class Cycle:
    """A signal that repeats every so many `seconds`, or rows where there is no clock."""

    signal: str
    kind: Literal["sawtooth", "counter", "edge"]
    trigger: dict[str, Any]
    rows: int
    seconds: float | None


@dataclass
class Table:
    """One stream's findings, all from the `sampled` first records.

    `rows` is the number in the whole source: exact if `complete`, else an estimate or unknown.
    `key` is what keeps rows with equal times apart; `likely_keys` are all fields that group rows.
    `questions` must be answered in the pipeline before it runs.
    """

    stream: str
    format: str | None
    dialect: dict[str, Any]
    sampled: int = 0
    rows: int | None = None
    complete: bool = False
    fields: list[Column] = field(default_factory=list)
    time: Clock = field(default_factory=Clock)
    pace: Pace | None = None
    key: str | None = None
    likely_keys: list[str] = field(default_factory=list)
    tags: dict[str, str] | None = None
    quality: dict[str, Any] | None = None
    cycles: list[Cycle] = field(default_factory=list)
    rejected: int = 0
    rejects: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    sample: pl.DataFrame = field(default_factory=pl.DataFrame)

    def plain(self) -> dict[str, Any]:
        """The findings as JSON data, with the sample's values as text."""
        rows = pl.DataFrame([texts(values) for values in self.sample]).to_dicts()
        return asdict(replace(self, sample=pl.DataFrame())) | {"sample": rows}


@dataclass
class Inspection:
    """What a source holds. `yaml` is a pipeline that stores it; nothing here has a password."""

    source: str
    tables: list[Table]
    yaml: str


def texts(values: pl.Series) -> pl.Series:
    """Values of any type as people read them."""
    name, values = values.name, values.alias(TIME)
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        values = values.dt.strftime(ISO_8601)
    elif values.dtype == pl.Duration:
        values = values.dt.to_string("polars")
    return as_text(values).alias(name)
