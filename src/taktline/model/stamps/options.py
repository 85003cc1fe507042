"""The stream option `time`."""

from datetime import date
from typing import Annotated, Literal, Self

import polars as pl
from pydantic import BeforeValidator, field_validator, model_validator

from taktline.model.options import Names, Settings
from taktline.model.stamps.spellings import USUAL_ORDERS, pattern_of
from taktline.model.stamps.text import read_text
from taktline.model.stamps.values import TICKS, Fault
from taktline.model.stamps.zones import WallClock, zone_of
from taktline.model.time import Rate

_Unit = Literal["s", "ms", "us", "ns", "min", "h", "d", "ole", "filetime"]
_CONTRADICTIONS = (
    ("rate", "field", "a rate is for rows that have no stamps"),
    ("rate", "format", "a rate is for rows that have no stamps"),
    ("rate", "unit", "a rate is for rows that have no stamps"),
    ("format", "unit", "stamps are either text or numbers"),
    ("format", "start", "stamps in a format have their own date"),
)


def _spelt(value: object) -> object:
    """YAML reads a date without quotes as an object."""
    return value.isoformat() if isinstance(value, date) else value


class TimeOptions(Settings):
    """Where each row's time comes from. A name or a list alone is `field`."""

    field: Names = ()
    """The field that holds the stamps, or a date field and a time field. By default, the one
    that evidently does."""

    format: str | None = None
    """How stamps are spelt, such as `%d/%m/%Y %H:%M:%S`, where the data leave doubt. The fields
    of a list are joined by a space."""

    unit: _Unit | None = None
    """What numbers count, since 1970 or since `start`. Not needed for s, ms, us or ns since 1970
    that fall in the years 2000 to 2099. `ole` is Excel's and WinCC's days since 1899, in local
    time, to the millisecond; `filetime` is Windows' 100 ns since 1601."""

    zone: str | None = None
    """The zone of stamps without an offset, such as `Europe/Berlin`, or `+01:00` for a clock
    that knows no summer time. By default UTC."""

    start: Annotated[str | None, BeforeValidator(_spelt)] = None
    """When the recording began: the time of its first row with `rate`, or of zero with `unit`."""

    rate: Rate | None = None
    """The rate of rows that have no stamps, counted for each key and on through all files."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        return {"field": value} if isinstance(value, str | int | list | tuple) else value

    @field_validator("format")
    @classmethod
    def _known_format(cls, value: str | None) -> str | None:
        return value if value is None or pattern_of(value) else None

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, value: str | None) -> str | None:
        return value if value is None or zone_of(value) else None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for one, other, why in _CONTRADICTIONS:
            if getattr(self, one) and getattr(self, other):
                raise ValueError(f'"{one}" and "{other}" do not go together: {why}. Remove one.')
        if self.rate and not self.start:
            raise ValueError('"rate" needs "start", the time of the first row. Add it.')
        if self.start and not self.rate and not (self.field and self.unit in TICKS):
            raise ValueError(
                '"start" needs "rate", or else "field" and a "unit" such as s or ms. Add them.'
            )
        if self.unit and len(self.field) > 1:
            raise ValueError('"unit" is for one field of numbers, not a list. Name one field.')
        if len(set(self.field)) < len(self.field):
            raise ValueError('"field" names a field twice. Remove one.')
        self.origin()
        return self

    def origin(self) -> tuple[int, bool]:
        """`start` in nanoseconds since 1970 (0 without one), and whether it lacks an offset."""
        if self.start is None:
            return 0, False
        start = read_text(pl.Series([self.start]), None, USUAL_ORDERS)
        twice = WallClock(self.zone or "UTC").place(start, lambda rows: [""] * len(rows), 1)
        if twice or start.fault[0] == Fault.SKIPPED:
            raise ValueError(f'"start" falls in a clock change of {self.zone}. Add its offset.')
        if start.fault[0]:
            raise ValueError(
                f'expected a "start" such as 2026-03-02T08:00:00Z, not "{self.start}".'
            )
        return int(start.times[0]), bool(start.local[0])
