"""What the first rows of an input tell about its stamps. What they leave open is an error."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from taktline.model.errors import PipelineError
from taktline.model.paths import all_names, fetch, locate
from taktline.model.stamps import pairs, spellings
from taktline.model.stamps.options import TimeOptions
from taktline.model.stamps.spellings import USUAL_ORDERS
from taktline.model.stamps.text import LONGEST, read_text
from taktline.model.stamps.values import Fault, Readings, read_numbers
from taktline.model.time import DAY, HOUR, MINUTE, SECOND

_TIMELY = re.compile(r"^t$|(?<![a-z])(?:ts|epoch|unix|utc)(?![a-z])|time|stamp|date|zeit|datum")
_LOOKS = 9  # values that tell what a column holds
_LASTING = re.compile(r"cycle|takt|total|dur|dwell|wait|lead|process|dead|down|out|delta", re.I)
_UTC = re.compile(r"(?<![a-z])(utc|gmt)(?![a-z]| ?[-+] ?\d)")
_OFFSET = re.compile(r"(?:utc|gmt) ?([-+]) ?(0?\d|1[0-4])(?::?([0-5]\d))?(?!\d)", re.IGNORECASE)
_COUNTS = re.compile(r"[ _\[(](ns|us|µs|ms|s|sec|min|h)[\])]?$")
_ZONES = 15 * HOUR  # no zone is this far from UTC
_MOST = 0.9


def _words(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def is_timely(name: str) -> bool:
    """Whether a field's name speaks of time."""
    return bool(_TIMELY.search(_words(name)))


def is_lasting(name: str) -> bool:
    """Whether a field's name speaks of how long something took, rather than when."""
    return bool(_LASTING.search(name))


def says_utc(name: str) -> bool:
    """Whether a field's name says that its stamps are in UTC."""
    return bool(_UTC.search(_words(name)))


def _values(sample: pl.DataFrame, name: str) -> pl.Series:
    return fetch(sample, locate(sample.schema, name) or (name,)).alias("values")


def fields_by_kind(sample: pl.DataFrame, options: TimeOptions) -> dict[str | None, list[str]]:
    """The fields that hold a whole `stamp`, a `date`, a `clock` time or a time-like `number`."""
    kinds: dict[str | None, list[str]] = {}
    schema = sample.schema
    for name in all_names(schema):
        values = fetch(sample, locate(schema, name) or (name,)).alias("values")
        kinds.setdefault(_kind(name, values, options), []).append(name)
    return _paired(kinds, sample)


def _paired(
    kinds: dict[str | None, list[str]], sample: pl.DataFrame
) -> dict[str | None, list[str]]:
    """Stamps and numbers count as a date or a time of day, if the other half is there too."""
    others = [name for kind in ("stamp", "number") for name in kinds.get(kind, [])]
    texts = {name: _values(sample, name).cast(pl.String).replace("", None) for name in others}
    clocks = [name for name in others if pairs.is_clock(texts[name])]
    dates = [name for name in others if name not in clocks and pairs.is_date(name, texts[name])]
    dates, clocks = kinds.get("date", []) + dates, kinds.get("clock", []) + clocks
    if not dates or not clocks:
        return kinds
    rest = {kind: [n for n in names if n not in dates + clocks] for kind, names in kinds.items()}
    return rest | {"date": dates, "clock": clocks}


def evident_options(name: str, values: pl.Series, options: TimeOptions) -> dict[str, str]:
    """What the options leave out, and a stamp field's name or its numbers show."""
    found = {}
    if not options.zone and (offset := _OFFSET.search(name)):
        found["zone"] = f"{offset[1]}{offset[2].zfill(2)}:{offset[3] or '00'}"
    if options.unit or options.format or options.start or values.dtype.is_temporal():
        return found
    text = values.cast(pl.String).str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy()
    if 2 * len(numbers) <= len(values):
        return found
    if 1.1e17 < np.median(numbers) < 1.6e17:
        found["unit"] = "filetime"
    elif 36_526 < numbers.min() <= numbers.max() < 73_050 and not _COUNTS.search(name):
        # Seconds after midnight lie there too, but those go up in round steps.
        steps = np.diff(numbers) * 1e3
        whole_days = not (numbers % 1).any() and "dat" in name.lower()
        if whole_days or not np.allclose(steps, np.rint(steps), atol=1e-4, rtol=0):
            found["unit"] = "ole"
    return found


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
    if len(choices) == len(stamps) > 1:
        fields = {name: _values(sample, name) for name in stamps}
        choices = [[name]] if (name := surest_twin(fields, bool(options.zone))) else choices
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


def surest_twin(fields: Mapping[str, pl.Series], zoned: bool = False) -> str | None:
    """Of stamps that tell one time in several zones, the only one in UTC or with an offset.

    None if a further field moves on its own. A `zoned` stream would shift stamps that are UTC
    by name alone, so it gets their local twin.
    """
    read = {name: _plainly(values) for name, values in fields.items()}
    marked = [name for name, own in read.items() if not own.local.any() and not own.fault.all()]
    for name in marked + [name for name in read if says_utc(name)]:
        twins = [other for other in read if other != name and _agree(read[name], read[other])]
        rest = (fields[other] for other in read if other != name and other not in twins)
        rivals = [other for other in twins if other in marked or (says_utc(other) and not marked)]
        if twins and not rivals and all(values.n_unique() == 1 for values in rest):
            if zoned and name not in marked:
                return twins[0] if len(twins) == 1 else None
            return name
    return None


def _plainly(values: pl.Series) -> Readings:
    """Stamps as they read without options."""
    if isinstance(dtype := values.dtype, pl.Datetime):
        readings = read_numbers(values.to_physical(), dtype.time_unit)
        readings.local[:] = dtype.time_zone is None
        return readings
    text = values.cast(pl.String)
    orders = USUAL_ORDERS
    with suppress(PipelineError):
        orders = USUAL_ORDERS | settle_orders(text, USUAL_ORDERS)
    both = read_text(text, None, orders), read_numbers(text, None)
    return min(both, key=lambda readings: np.count_nonzero(readings.fault))


def _agree(one: Readings, other: Readings) -> bool:
    """Whether most rows differ by a zone's offset, give or take a dropped fraction."""
    apart = np.abs(one.times - other.times)
    offset = (apart < _ZONES) & ((apart + SECOND) % (15 * MINUTE) < 2 * SECOND)
    return bool(np.mean(offset & (one.fault | other.fault == 0)) > _MOST)


def witnessed_order(
    readings: Mapping[str, Readings], others: Iterable[tuple[str, pl.Series]]
) -> tuple[str, str] | None:
    """The only order in which stamps agree with another field, and that field's name."""
    for name, values in others:
        told = [_plainly(values)]
        numbers = values.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
        if isinstance(size := numbers.median(), float) and 1 < size < 1e19:
            # Some exports scale the OLE date, whose five digits last from 1927 to 2173.
            told.append(read_numbers(numbers / 10 ** (np.floor(np.log10(size)) - 4), "ole"))
            told.append(read_numbers(values, "filetime"))
        agreeing = {
            order
            for order, own in readings.items()
            for other in told
            if np.mean((own.fault | other.fault == 0) & (abs(own.times - other.times) < _ZONES))
            > _MOST
        }
        if len(agreeing) == 1:
            return agreeing.pop(), name
    return None


def witnesses(sample: pl.DataFrame, besides: list[str]) -> Iterator[tuple[str, pl.Series]]:
    """The other fields that may tell the time."""
    kinds = fields_by_kind(sample, TimeOptions())
    for name in (name for kind in ("stamp", "date", "number") for name in kinds.get(kind, [])):
        if name not in besides:
            yield name, _values(sample, name)


def _kind(name: str, values: pl.Series, options: TimeOptions) -> str | None:
    """Whether a field holds a whole stamp, a date, a clock time, or a number that may be one."""
    dtype = values.dtype
    if dtype.is_temporal():
        return {pl.Datetime: "stamp", pl.Date: "date", pl.Time: "clock"}.get(type(dtype))
    timely = is_timely(name)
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


def settle_orders(
    text: pl.Series, earlier: Mapping[str, str], others: Iterable[tuple[str, pl.Series]] = ()
) -> dict[str, str]:
    """The order of day, month and year for each mark that these stamps use between them.

    Where the stamps allow several, `earlier` decides, or else one of the `others` fields.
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
        if earlier.get(mark) in fitting and not _counts_years(dates, mark, earlier[mark], fitting):
            orders[mark] = earlier[mark]
        elif len(fitting) == 1 and fitting != ["year first"]:
            orders[mark] = fitting[0]
        elif len(fitting) > 1 and (
            proof := witnessed_order({o: read_text(text, None, {mark: o}) for o in fitting}, others)
        ):
            orders[mark] = proof[0]
        elif readable.sum() * 2 > text.count():  # else they are strays, and become rejects
            raise _undecided(dates[int(readable.argmax())], fitting if len(fitting) > 1 else [])
    return orders


def _counts_years(dates: pl.Series, mark: str, order: str, fitting: list[str]) -> bool:
    """Whether an order makes years of what would be days if the year came first."""
    if "year first" not in fitting:
        return False
    read = (read_text(dates, None, {mark: each}) for each in (order, "year first"))
    usual, other = (np.ptp(each.times[each.fault == 0]) for each in read)
    return bool(usual > 300 * DAY and other < usual // 30)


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
