"""What the first rows of an input tell about its stamps. What they leave open is an error."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from taktline.model.errors import PipelineError
from taktline.model.paths import all_names, fetch, locate
from taktline.model.stamps import spellings
from taktline.model.stamps.options import TimeOptions
from taktline.model.stamps.text import LONGEST, read_text
from taktline.model.stamps.values import Fault, Readings, read_numbers

_TIMELY = re.compile(r"^t$|(?<![a-z])(?:ts|epoch|unix|utc)(?![a-z])|time|stamp|date|zeit|datum")
_LOOKS = 9  # values that tell what a column holds


def fields_by_kind(sample: pl.DataFrame, options: TimeOptions) -> dict[str | None, list[str]]:
    """The fields that hold a whole `stamp`, a `date`, a `clock` time or a time-like `number`."""
    kinds: dict[str | None, list[str]] = {}
    schema = sample.schema
    for name in all_names(schema):
        values = fetch(sample, locate(schema, name) or (name,)).alias("values")
        kinds.setdefault(_kind(name, values, options), []).append(name)
    return kinds


def evident_fields(sample: pl.DataFrame, options: TimeOptions) -> list[str]:
    """The one field, or date and time pair, that evidently holds the stamps."""
    kinds, schema = fields_by_kind(sample, options), sample.schema
    stamps, dates, clocks, numbers = (
        kinds.get(kind, []) for kind in ("stamp", "date", "clock", "number")
    )
    if "time" in stamps:
        return ["time"]
    choices = [[name] for name in stamps] + [[date, clock] for date in dates for clock in clocks]
    choices = choices or [[name] for name in dates + numbers]
    if len(choices) == 1:
        return choices[0]
    if choices:
        spelt = [names[0] if len(names) == 1 else f"[{', '.join(names)}]" for names in choices]
        raise PipelineError(
            f"several fields may hold the time: {', '.join(spelt[:20])}. "
            f'Choose one, as in "time: {spelt[0]}".'
        )
    cause = f'"{clocks[0]}" has no date' if clocks else "no field evidently holds the time"
    raise PipelineError(
        f"{cause}; the fields are: {', '.join(list(all_names(schema))[:20])}. "
        'Name one with "time: FIELD", or, if rows have no stamps, '
        'write "time: {start: 2026-03-02T08:00:00Z, rate: 100Hz}".'
    )


def _kind(name: str, values: pl.Series, options: TimeOptions) -> str | None:
    """Whether a field holds a whole stamp, a date, a clock time, or a number that may be one."""
    dtype = values.dtype
    if dtype.is_temporal():
        return {pl.Datetime: "stamp", pl.Date: "date", pl.Time: "clock"}.get(type(dtype))
    timely = _TIMELY.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    if dtype != pl.String and not (timely and dtype.is_numeric()):
        return None
    texts = values.drop_nulls().cast(pl.String).replace("", None).drop_nulls()[:_LOOKS].to_list()
    kinds = [_kind_of_text(text[: LONGEST + 1], options.format) for text in texts]
    kind = max(kinds, key=kinds.count, default=None)
    if kind == "dotted":  # 18.03.26 may be a date, a time of day or a version
        return ("date" if "dat" in name.lower() else "clock") if timely else None
    if kind != "number":
        return kind
    if not timely:
        return None
    epochs = read_numbers(pl.Series(texts), None).fault == 0
    return "stamp" if epochs.mean() > 0.5 else "number"


def _kind_of_text(text: str, strftime: str | None) -> str | None:
    if strftime and spellings.match(spellings.pattern_of(strftime), text):
        return "stamp"
    if re.fullmatch(r"\s*[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?\s*", text):
        return "number"
    parts = spellings.spelling_of(text, dict.fromkeys("-/.", "day first"))
    if parts and parts["hour"]:
        return "stamp"
    if re.fullmatch(r"\d+\.\d+\.\d\d", text):
        return "dotted"
    if spellings.match(spellings.TIME_OF_DAY, text):
        return "clock"
    return "date" if parts else None


def settle_orders(text: pl.Series, earlier: Mapping[str, str]) -> dict[str, str]:
    """The order of day, month and year for each mark that these stamps use between them.

    `earlier` decides where the stamps allow several.
    """
    outlines = text.str.slice(0, LONGEST).str.replace_all("[0-9]", "0")
    marks = {outline: spellings.mark_of(outline) for outline in outlines.drop_nulls().unique()}
    orders = {}
    for mark in sorted(set(filter(None, marks.values()))):
        dates = text.filter(outlines.is_in([key for key in marks if marks[key] == mark]))
        read = {name: read_text(dates, None, {mark: name}).fault == 0 for name in spellings.ORDERS}
        # Nearly any date can be read year first, so that order raises doubt but never wins.
        readable = read["day first"] | read["month first"]
        fitting = [name for name, fits in read.items() if fits[readable].all()]
        if not readable.any():
            continue
        if earlier.get(mark) in fitting:
            orders[mark] = earlier[mark]
        elif len(fitting) == 1 and fitting != ["year first"]:
            orders[mark] = fitting[0]
        elif readable.sum() * 2 > text.count():  # else they are strays, and become rejects
            raise _undecided(dates[int(readable.argmax())], fitting if len(fitting) > 1 else [])
    return orders


def _undecided(stamp: str, fitting: list[str]) -> PipelineError:
    formats = [
        f'"{spellings.strftime_of(parts)}" ({name})'
        for name in fitting or spellings.ORDERS
        if (parts := spellings.match(spellings.ORDERS[name], stamp))
    ]
    cause = "do not tell" if fitting else "disagree on"
    return PipelineError(
        f'the first stamps, such as "{stamp}", {cause} which number is the day. '
        f'Under "time", set "format" to {" or ".join(formats)}.'
    )


def require_unit(name: str, stamps: pl.Series, readings: Readings) -> None:
    """Refuse stamps that are mostly numbers of no evident unit."""
    unknown = readings.fault == Fault.NO_UNIT
    if unknown.sum() > (readings.fault == 0).sum():
        raise PipelineError(
            f'"{name}" holds numbers such as {stamps[int(unknown.argmax())]}, which do not tell '
            'what they count. Under "time", set "unit" (s, ms, us, ns, ole or filetime), with '
            '"start" if they count from the start of the recording; or set "format" if they '
            "spell a date."
        )


def direction_of(readings: Readings, keys: list[str]) -> int:
    """1 if most rows are later than the previous row of their key, -1 if earlier, else 0."""
    rows = pl.DataFrame({"key": keys, "time": readings.times}).filter(readings.fault == 0)
    steps = rows.select(pl.col("time").diff().sign().over("key").sum()).item()
    return int(np.sign(steps))
