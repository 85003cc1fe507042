"""How rows follow one another: which fields group them, and at what pace they come."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from taktline.inspection.findings import Pace, texts
from taktline.model.keys import Ints
from taktline.model.time import INSTANT, SECOND

_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_THINGS = {"id", "machine", "device", "sensor", "station", "line", "asset", "serial", "topic"}
_TAGS = {"tag", "name", "variable", "var", "signal", "parameter", "metric", "item", "channel"}
_VALUES = {"value", "val", "wert", "reading"}
_JUDGED = 100
"""So many fields are tried as keys."""


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORDS.split(name)} | {
        word for word in ("tag", "value") if name.lower().startswith(word) or name.endswith(word)
    }


def groups_of(values: pl.Series) -> Ints:
    """A number for each row, equal for equal values."""
    return values.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def likely_keys(
    fields: Mapping[str, pl.Series], times: Ints | None
) -> tuple[list[str], str | None]:
    """The fields that seem to name what a row is about, best first; and the one, if any, that
    tells apart rows with the same time."""
    repeats = len(times) - len(np.unique(times)) if times is not None else 0
    scores = {}
    for name, values in fields.items():
        named, rows = bool(_words(name) & (_THINGS | _TAGS)), len(values)
        if values.dtype != pl.String and not (named and values.dtype.is_integer()):
            continue
        if values.null_count() > rows / 10 or not 1 < (count := values.n_unique()) <= rows / 2:
            continue
        explains = False
        if repeats >= rows / 4:
            pairs = pl.DataFrame({"key": values, "time": times}).n_unique()
            explains = rows - pairs <= repeats / 20
        if named or explains:
            scores[name] = (not explains, not _words(name) & _THINGS, not named, count)
        if len(scores) == _JUDGED:
            break
    ranked = sorted(scores, key=scores.__getitem__)[:3]
    return ranked, ranked[0] if ranked and not scores[ranked[0]][0] else None


def tag_layout(fields: Mapping[str, pl.Series], keys: list[str]) -> dict[str, str] | None:
    """The fields that hold a tag's name and its value, if rows are laid out that way."""
    tags = [name for name in keys if _words(name) & _TAGS and fields[name].dtype == pl.String]
    values = [name for name in fields if _words(name) & _VALUES and name not in tags]
    values = [name for name in values if name.removesuffix("_text") not in set(values) - {name}]
    return {"tag": tags[0], "value": values[0]} if tags and len(values) == 1 else None


def pace_of(times: Ints, groups: Ints) -> Pace:
    """Order, rate and gaps within each group of rows."""
    rows = np.argsort(groups, kind="stable")
    own, together = times[rows], np.diff(groups[rows]) == 0
    steps = np.diff(own)[together]
    first, last = texts(pl.Series([times.min(), times.max()]).cast(INSTANT))
    pace, back = Pace(first, last, "oldest first"), int((steps < 0).sum())
    if back > 9 * (steps > 0).sum():
        pace.order = "newest first"
    elif back:
        fell, start = together & (np.diff(own) < 0), times.min()
        returned = np.mean(own[1:][fell] - start <= (own[:-1][fell] - start) // 20) >= 0.9
        pace.order = "restarts" if returned and len(steps) >= 4 * back else "unsorted"
    if pace.order == "restarts":
        pace.restarts = back
    else:
        steps = np.diff(times[np.lexsort((times, groups))])[together]
    if len(steps := steps[steps > 0] / SECOND):
        usual = float(np.median(steps))
        pace.regular = bool(np.mean(np.abs(steps - usual) <= usual / 4) >= 0.8)
        gaps = steps[steps > usual * (2.5 if pace.regular else 10)]
        pace.interval, pace.rate = float(f"{usual:.4g}"), float(f"{1 / usual:.4g}")
        pace.gaps, pace.longest_gap = len(gaps), float(gaps.max()) if len(gaps) else None
    return pace
