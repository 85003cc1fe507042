"""Times as integer nanoseconds in NumPy, and back."""

import numpy as np
import polars as pl

from taktline.model.batch import TIME
from taktline.model.keys import Ints
from taktline.model.time import INSTANT

NEVER = -(2**63)
"""The time of a key of which nothing is known yet."""


def nanoseconds(frame: pl.DataFrame) -> Ints:
    """The time of each row."""
    return frame[TIME].to_numpy().view(np.int64)


def instants(name: str, time: Ints) -> pl.Series:
    """Nanoseconds as a column of times."""
    return pl.Series(name, time, INSTANT)
