"""Rows on their way through a pipeline, and what is known about them before they flow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

import polars as pl

from taktline.model.time import INSTANT

TIME = "time"

RECORD = "__record"
"""A hidden Int64 column that leads a row back to its raw bytes.

Steps that need no order carry it along. Steps that need order, and sinks, never see it.
"""

REASON = "__reason"
"""The text column that says why a row is rejected."""

State: TypeAlias = dict[str, Any]
"""Plain data that outlives the process: each value is a Polars frame or fits in JSON."""


@dataclass(frozen=True)
class Field:
    """What a field means. `dead_time` is in nanoseconds; `lineage` names the steps that made it."""

    unit: str | None = None
    concept: str | None = None
    description: str | None = None
    rate: Fraction | None = None
    dead_time: int = 0
    lineage: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shape:
    """A stream at one point of a pipeline.

    `fields` holds only the fields that something is known about; columns come from the data.
    `ordered` promises time order within each key. A step that overwrites a key field clears it,
    and one that renames a key field renames it in `key`. `windows` says that rows are windows.
    """

    stream: str
    key: tuple[str, ...] = ()
    fields: Mapping[str, Field] = field(default_factory=dict)
    ordered: bool = False
    windows: bool = False


def no_rows() -> pl.DataFrame:
    """A frame that has neither rows nor known fields."""
    return pl.DataFrame(schema={TIME: INSTANT})


@dataclass(frozen=True)
class Batch:
    """Some rows of a stream, and how far its time has come.

    Between batches a column may appear, or widen from Null or from integers to decimals. An
    empty frame may lack any column but `time`. Rows of different keys are interleaved freely.

    `progress` promises, for the keys that it lists, that no later batch has an earlier row. Its
    columns are those of `key_columns`, then `time`. It only hastens results: withholding it
    changes when a row comes out, never what it holds. `last` says that the input has ended.
    """

    frame: pl.DataFrame = field(default_factory=no_rows)
    progress: pl.DataFrame | None = None
    last: bool = False
