"""Finds signals from which cycles can be cut."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taktline.inspection.findings import Cycle
from taktline.model.keys import Ints
from taktline.model.time import SECOND

Floats = NDArray[np.float64]
_Found = tuple[Literal["sawtooth", "counter", "edge"], dict[str, Any], int]

_SHORTEST = 4
"""Rows in a cycle."""

_CELLS, _SIGNALS = 2_000_000, 500
"""Signals are tried from the left up to so many samples in all, or so many signals."""


def find_cycles(fields: Mapping[str, pl.Series], rows: Ints, times: Ints | None) -> list[Cycle]:
    """The five likeliest signals, judged by these rows in this order."""
    cycles = []
    signals = [name for name, v in fields.items() if v.dtype.is_numeric() or v.dtype == pl.Boolean]
    for name in signals[: min(_CELLS // len(rows), _SIGNALS)]:
        values = fields[name].cast(pl.Float64).to_numpy()[rows]
        present = np.abs(values) < 1e18
        if len(values := values[present]) < 3 * _SHORTEST or not np.ptp(values):
            continue
        if found := _sawtooth(values) or _counter(values) or _edge(values):
            kind, options, length = found
            seconds = None
            if times is not None:
                own = times[rows][present]
                seconds = float(f"{np.median(own[length:] - own[:-length]) / SECOND:.4g}")
            trigger = {"edge" if kind == "edge" else "sawtooth": {"signal": name, **options}}
            cycles.append(Cycle(name, kind, trigger, length, seconds))
    return sorted(cycles, key=lambda cycle: ("sawtooth", "counter", "edge").index(cycle.kind))[:5]


def _sawtooth(values: Floats) -> _Found | None:
    """A ramp that jumps back over its whole range."""
    steps, span = np.diff(values), np.ptp(values)
    wraps = np.abs(steps) > span / 2
    jumps, ramp = steps[wraps], steps[~wraps]
    if len(jumps) < 2 or np.median(np.abs(jumps)) < 0.7 * span:
        return None
    # It climbs as far as it falls, and with little going to and fro.
    if ramp.sum() * jumps.sum() >= 0 or abs(ramp.sum()) < np.abs(jumps).sum() / 2:
        return None
    length = int(np.median(np.diff(np.flatnonzero(wraps))))
    if length < _SHORTEST or abs(ramp.sum()) < 0.7 * np.abs(ramp).sum():
        return None
    # A jump falls short of the period by one step: the one before it, unless it stood still.
    before = np.flatnonzero(wraps[1:])
    strides = np.where(steps[before], steps[before], np.median(ramp[ramp != 0]))
    low, period, high = np.percentile(np.abs(strides - steps[before + 1]), [10, 50, 90])
    return "sawtooth", {"period": _round(period, high - low + period / 1e5)}, length


def _counter(values: Floats) -> _Found | None:
    """A position that runs on, at a speed whose pattern repeats."""
    steps = np.diff(values)
    if abs(values[-1] - values[0]) < 0.7 * np.ptp(values) or steps.std() < 0.05 * abs(steps.mean()):
        return None
    size, speed = len(steps), steps - steps.mean()
    power = np.abs(np.fft.rfft(speed, 1 << (2 * size).bit_length())) ** 2
    alike = np.fft.irfft(power)[: size // 2] / np.arange(size, size - size // 2, -1)
    alike /= alike[0]
    alike[: max(int(np.argmax(alike < 0)), _SHORTEST)] = 0
    if not (alike < 0).any() or alike.max() < 0.7:
        return None
    near = int(np.argmax(alike > 0.9 * alike.max()))
    length = near + int(alike[near : near + near // 2].argmax())
    advance = np.abs(values[length:] - values[:-length])
    low, period, high = np.percentile(advance, [25, 50, 75])
    if period <= 2 * np.abs(steps).max() or high - low > period / 10:
        return None
    return "counter", {"period": _round(period, max(high - low, period / 200))}, length


def _edge(values: Floats) -> _Found | None:
    """A level that is crossed upwards at regular intervals."""
    low, high = np.percentile(values, [2, 98])
    if low == high:
        low, high = values.min(), values.max()
    span = high - low
    below, above = (_round(low + share * span, span / 20) for share in (0.3, 0.7))
    decided = np.flatnonzero((values <= below) | (values > above))
    rises = decided[1:][np.diff((values[decided] > above).astype(np.int8)) > 0]
    if len(rises) < 4 or (length := int(np.median(spans := np.diff(rises)))) < _SHORTEST:
        return None
    if np.mean(np.abs(spans - length) <= length / 5) < 0.8:
        return None
    return "edge", {"above": above, "below": below}, length


def _round(value: float, slack: float) -> float:
    """The number with the fewest digits that is as near as the evidence goes."""
    near = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    best = next(number for number in near if abs(number - value) <= slack)
    return int(best) if best.is_integer() else best
