"""Durations and rates as users spell them. Inside Taktline, time is integer nanoseconds."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated

import polars as pl
from pydantic import AfterValidator, BeforeValidator, PlainValidator, WithJsonSchema

INSTANT = pl.Datetime("ns", "UTC")
ISO_8601 = "%Y-%m-%dT%H:%M:%S%.f%:z"

MILLISECOND = 10**6
SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_DURATIONS = {
    "ns": 1,
    "us": 1000,
    "µs": 1000,
    "ms": MILLISECOND,
    "s": SECOND,
    "m": MINUTE,
    "min": MINUTE,
    "h": HOUR,
    "d": DAY,
}
_RATES = {"hz": 1, "khz": 10**3, "mhz": 10**6}
_SIZES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def _quantity(text: object, units: Mapping[str, int], expected: str) -> Fraction:
    match = re.fullmatch(r"\s*([+-]?\d{1,19}(?:\.\d{1,19})?)\s*(\D+?)\s*", str(text))
    if not match or match[2].lower() not in units:
        raise ValueError(f'expected {expected}, not "{text}"')
    return Fraction(match[1]) * units[match[2].lower()]


def parse_duration(text: object) -> int:
    """The nanoseconds in a duration such as `250ms`. Only zero may go without a unit."""
    if str(text) == "0":
        return 0
    span = round(_quantity(text, _DURATIONS, "a duration such as 250ms, 10s, 5min, 8h or 30d"))
    if abs(span) > 36_500 * DAY:
        raise ValueError(f'"{text}" is longer than the limit of 100 years')
    return span


def spell_duration(span: int) -> str:
    """A duration in the largest unit that holds it whole."""
    unit = next(u for u in ("d", "h", "min", "s", "ms", "us", "ns") if span % _DURATIONS[u] == 0)
    return f"{span // _DURATIONS[unit]}{unit}" if span else "0s"


def _parse_rate(text: object) -> Fraction:
    rate = _quantity(text, _RATES, "a rate such as 40Hz or 1kHz")
    if rate <= 0 or "mHz" in str(text):
        raise ValueError("expected a rate above zero, in Hz, kHz or MHz")
    return rate


def parse_size(text: object) -> int:
    """The bytes in a size such as `500MB`."""
    return int(_quantity(text, _SIZES, "a size such as 500MB or 2GiB"))


def _positive(value: int) -> int:
    if value <= 0:
        raise ValueError("expected more than zero")
    return value


def _not_negative(value: int) -> int:
    if value < 0:
        raise ValueError("expected zero or more")
    return value


def _spelled(title: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "format": title})


Offset = Annotated[int, BeforeValidator(parse_duration), _spelled("duration")]
Duration = Annotated[Offset, AfterValidator(_not_negative)]
Interval = Annotated[Offset, AfterValidator(_positive)]
Rate = Annotated[Fraction, PlainValidator(_parse_rate), _spelled("rate")]
Size = Annotated[int, BeforeValidator(parse_size), AfterValidator(_positive), _spelled("size")]
