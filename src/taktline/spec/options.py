"""What a pipeline file may say."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from taktline.model.format import Format
from taktline.model.options import LocalPath, Names, Settings
from taktline.model.quality import QualityOptions
from taktline.model.sink import Sink
from taktline.model.source import Source
from taktline.model.stamps import TimeOptions
from taktline.model.step import Step
from taktline.model.time import Duration, Interval, Offset, Rate, Size

NAME = re.compile(r"\w[\w-]{0,99}")


def _name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise ValueError(f'"{text}" cannot name a table. Use up to 100 letters, digits, _ and -')
    return text


def _entries(value: object) -> object:
    return [] if value is None else value if isinstance(value, list) else [value]


Name = Annotated[str, AfterValidator(_name)]


class FieldOptions(Settings):
    """What a field means."""

    unit: str | None = None
    """Its unit, such as `A`, `degC` or `mm/s`."""
    concept: str | None = None
    """What it measures, such as `motor current`."""
    description: str | None = None
    """Free text."""
    rate: Rate | None = None
    """How often it is sampled."""
    dead_time: Offset = 0
    """How long before its stamp a value was true. Applied before windows are cut."""


class StreamOptions(Settings):
    """A series of rows: where they come from, what is done to them, and where they go."""

    read: Source | None = None
    """The source. A stream has either this or `from`."""
    parent: str | None = Field(None, alias="from")
    """The stream whose output this one takes, with its key and field metadata."""
    format: Format | None = None
    """How the source's bytes are read. Default: by the file's ending, and JSON for brokers."""
    time: TimeOptions | None = None
    """The field that becomes `time`. Default: a file's evident time column, or arrival time."""
    quality: QualityOptions | None = None
    """The fields that mark bad values, which become null, and the rows that mark gaps. Default:
    those that are evident by name and codes. `none` keeps every value and row."""
    arrival: str | None = None
    """A new field for the time at which each row was received, or read from its file."""
    key: Names | None = None
    """The fields by which order, windows and state are kept apart."""
    lateness: Duration | None = None
    """How long a live stream waits for stragglers. Default: 1s."""
    idle: Interval | None = None
    """The silence after which a live key's time follows the clock. Default: a minute, or three
    times the longest recent pause if that is more."""
    order: Literal["check", "sort"] = "check"
    """`check` sorts finished files only if they prove unsorted. `sort` always does, even if
    their clock keeps returning to its start."""
    fields: dict[str, FieldOptions] = Field(default_factory=dict)
    """What the fields mean, by their names before the steps."""
    steps: Annotated[list[Step], BeforeValidator(_entries)] = Field(default_factory=list)
    """What is done to the rows, in order."""
    write: Annotated[list[Sink], BeforeValidator(_entries)] = Field(default_factory=list)
    """The sinks."""


class Preamble(Settings):
    """The part of a pipeline file that the rest may refer to."""

    model_config = ConfigDict(extra="ignore")

    params: dict[str, Any] = Field(default_factory=dict)
    """Values that are used as `${name}`. One without a default must be given with `--set`."""
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Named sets of parameter values, chosen with `--variant`."""
    plugins: Annotated[list[LocalPath], BeforeValidator(_entries)] = Field(default_factory=list)
    """Python files with your own steps or other plugins."""
    triggers: dict[str, Any] = Field(default_factory=dict)
    """Triggers by name, for any number of `window` steps."""


class PipelineOptions(Preamble):
    """A pipeline file."""

    model_config = ConfigDict(extra="forbid")

    name: Name | None = None
    """Lake tables are `name.stream`. Default: the file's name without its ending."""
    outbox: Size = 2**30
    """How much may wait on disk for one sink that is down, before input stops."""
    streams: dict[Name, StreamOptions] = Field(min_length=1)
    """The streams by name."""
