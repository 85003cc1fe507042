"""The columns of a window's row, and the names that signals take there."""

from collections.abc import Iterable, Iterator

import polars as pl

from taktline.model.batch import TIME

END = "end"
SAMPLES = "samples"
COMPLETE = "complete"
TIMES = "times"

OWN_COLUMNS = (TIME, END, SAMPLES, COMPLETE, TIMES)


def times_of(signal: str) -> str:
    """The list of true times for a signal that has a dead time."""
    return f"{signal}_{TIMES}"


def escaped(signal: str) -> str:
    """The name of a signal whose own is taken."""
    return f"each_{signal}"


def leaves(columns: Iterable[pl.Series]) -> Iterator[pl.Series]:
    """The columns, with each nested object replaced by its fields under their dotted paths."""
    for column in columns:
        if column.dtype == pl.Struct:
            members = column.struct.unnest()
            yield from leaves(member.alias(f"{column.name}.{member.name}") for member in members)
        else:
            yield column
