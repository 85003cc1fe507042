"""A packaging machine's main drive, sampled at 1 kHz.

One turn of the axis is one stroke. The current has a peak where the sealing jaws close, and a
load that rises with speed. From halfway on, a jaw begins to rub, more with every stroke.
"""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from taktline.model.time import INSTANT, MILLISECOND, SECOND

START = datetime(2026, 3, 2, 6, tzinfo=UTC)

_SPEEDS = {0.0: 60, 0.2: 60, 0.22: 90, 0.4: 90, 0.42: 75, 1.0: 75}
"""Strokes per minute, by share of the recording."""

_SEALING, _RUBBING = 120, 250
"""Angles in degrees."""


def drive(seconds: int = 180, seed: int = 1) -> pl.DataFrame:
    """`ts`, `position` in degrees and `current` in amperes. The same for the same arguments."""
    random = np.random.default_rng(seed)
    ticks = np.arange(seconds * 1000)
    share = ticks / len(ticks)
    speed = np.interp(share, list(_SPEEDS), list(_SPEEDS.values()))
    angle = (200 + np.cumsum(speed * 360 / 60_000)) % 360
    wear = np.clip(2 * share - 1, 0, None) ** 2
    current = (
        1.2
        + speed / 60
        + 3.0 * np.exp(-(((angle - _SEALING) / 25) ** 2))
        + 6.0 * wear * np.exp(-(((angle - _RUBBING) / 10) ** 2))
        + random.normal(0, 0.04, len(ticks))
    )
    stamps = pl.Series(int(START.timestamp()) * SECOND + ticks * MILLISECOND).cast(INSTANT)
    return pl.DataFrame(
        {"ts": stamps, "position": angle.round(2) % 360, "current": current.round(3)}
    )
