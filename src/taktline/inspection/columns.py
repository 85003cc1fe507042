"""Describes each field of a sample."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from taktline.inspection.findings import Column, texts
from taktline.model.batch import RECORD
from taktline.model.schema import kind_of, sibling

_MARKER = re.compile(r"-9{2,}(\.9+|\.0)?|9{4,}(\.9+|\.0)?|-[1-9]0{2,}(\.0)?|-?[\d.]+e\+[23]\d")
_NUMBER = r"^-?(0|[1-9]\d*)([.,]\d+)?$"
_LIMITS = {-(2**15), 2**15 - 1, 1 - 2**15, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1}


def leaves(frame: pl.DataFrame, prefix: str = "") -> Iterator[tuple[str, pl.Series]]:
    """Each field that is no object, by its dotted path. The series themselves have no name."""
    for values in frame:
        if isinstance(values.dtype, pl.Struct):
            yield from leaves(values.alias("").struct.unnest(), f"{prefix}{values.name}.")
        elif values.name != RECORD:
            yield prefix + values.name, values.alias("")


def describe(fields: Mapping[str, pl.Series], units: Mapping[str, str]) -> list[Column]:
    """The fields, each with its sibling column folded into it."""
    strays = {
        name: other
        for name, values in fields.items()
        if (other := fields.get(sibling(name))) is not None
        and not (values.is_not_null() & other.is_not_null()).any()
    }
    folded = set(map(sibling, strays))
    columns = []
    for name, values in fields.items():
        if name not in folded:
            missing = values.null_count() / len(values)
            column = Column(name, kind_of(values.dtype), units.get(name), missing, _some(values))
            if name in strays:
                column.mixed = _some(strays[name])
                column.missing -= strays[name].count() / len(values)
            elif values.dtype == pl.String and (numeric := values.str.contains(_NUMBER)).any():
                column.mixed = [] if numeric.all() else _some(values.filter(numeric))
            column.marker = _marker(values) if values.dtype.is_numeric() else None
            columns.append(column)
    return columns


def _some(values: pl.Series) -> list[str]:
    """Some different values from the start, the middle and the end."""
    values = values.drop_nulls()
    spread = values[:: max(len(values) // (3 if values.dtype.is_nested() else 20), 1)]
    plain = values.dtype.is_numeric() or values.dtype == pl.String
    shown = (spread if plain else texts(spread)).to_list()
    return [str(value)[:200] for value in dict.fromkeys(shown)][:3]


def _marker(values: pl.Series) -> float | None:
    """A round value or a type's limit that lies far outside all others."""
    numbers = values.to_physical().cast(pl.Float64).to_numpy()
    numbers = numbers[np.isfinite(numbers)]
    for end in (numbers.min(), numbers.max()) if len(numbers) else ():
        if end in _LIMITS or _MARKER.fullmatch(str(end)):
            rest = numbers[numbers != end]
            if len(np.unique(rest)) < 4:
                continue
            gap = np.abs(rest - end).min()
            if gap > np.ptp(rest) / 2 or end < 0 <= rest.min():
                return int(end) if end.is_integer() and abs(end) < 2**53 else float(end)
    return None
