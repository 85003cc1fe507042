"""Rules that take lists apart."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl
import pydantic
from pydantic import model_validator

from taktline.model.batch import TIME, Batch, Field, Shape, no_rows
from taktline.model.errors import PipelineError
from taktline.model.expressions.evaluation import Failure
from taktline.model.instants import instants, nanoseconds
from taktline.model.keys import Ints
from taktline.model.options import Settings
from taktline.model.schema import EXACT_IN_FLOAT, sibling
from taktline.model.stamps import TimeOptions
from taktline.model.step import Outcome, Step
from taktline.model.time import Interval
from taktline.steps.rules.casts import decimals, either, integers, only, padding, spelt
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.converting import as_list, relisted
from taktline.steps.rules.rule import (
    MAX_VALUES,
    Editable,
    Editables,
    Parts,
    Rule,
    explained,
    kept,
    overlap,
    quoted,
    siblings,
    taken,
    within,
)
from taktline.steps.rules.times import Times
from taktline.steps.windows.lists import unlisted
from taktline.steps.windows.runs import bounds_of, picks, ranges

MAX_REPEATED = 1_000_000

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_ELEMENT = rf'{_STRING}|[^\s,"\[\]{{}}]+'
_FLAT_LIST = rf"^\s*\[\s*(?:(?:{_ELEMENT})\s*(?:,\s*(?:{_ELEMENT})\s*)*)?\]\s*$"


def _lists(columns: Columns, values: pl.Series, beside: str | None) -> tuple[pl.Series, pl.Series]:
    """A field's lists, and as text whatever it has in their place."""
    strays, values = columns.strays(beside, values), as_list(values)
    strays = pl.Series(dtype=pl.String).clear(len(values)) if strays is None else strays
    if isinstance(values.dtype, pl.List):
        return values, strays
    return pl.Series(dtype=pl.List(pl.Null)).clear(len(values)), either(spelt(values), strays)


def _elements(columns: Iterable[pl.Series], rows: int) -> Ints:
    """How many values each row has in lists, at any depth."""
    counts = np.zeros(rows, np.int64)
    for values in (as_list(column.alias("")) for column in columns if column.dtype.is_nested()):
        if isinstance(values.dtype, pl.Struct):
            counts += _elements(values.struct.unnest(), rows)
        else:
            inner, bounds = unlisted(values)
            width = len(inner.dtype.fields) if isinstance(inner.dtype, pl.Struct) else 1
            counts += np.diff(bounds_of(width + _elements([inner], len(inner)))[bounds])
    return counts


class Explode(Step):
    """Makes a row of each element of a list, or of several lists side by side.

    The other fields are repeated in each row, so drop long lists that are not needed. Rows whose
    lists are all empty or null give nothing, and are counted as filtered. A null list beside others
    gives nulls. A row is rejected if its lists differ in length, or if a field is no list.

    `time` names the field with each element's own stamp, as the stream option does: a further
    list, or a part of the listed objects. An element whose stamp cannot be read is left out and
    recorded. For evenly spaced samples, `every` counts from the row's time. Both must come before
    the first step that needs time order.

    A row is also rejected if its other lists would be repeated to more than 1,000,000 elements. A
    batch of input, some 4 MiB, may give 250,000,000 values (elements times fields).

    ```yaml
    - explode: {fields: [samples], every: 10ms}
    ```
    """

    name = "explode"
    main = "fields"

    class Options(Settings):
        fields: Editables = pydantic.Field(min_length=1)
        """The lists."""

        time: TimeOptions | None = None
        """The field whose stamps become the rows' time, or its options."""

        every: Interval | None = None
        """The time from one element to the next, where they have no stamps."""

        index: Editable | None = None
        """A new field for each element's place in its list, counted from 1."""

        @model_validator(mode="after")
        def _consistent(self) -> Self:
            if self.time and (self.every or len(self.time.field) != 1 or TIME in self.time.field):
                raise ValueError('"time" needs one field of stamps, and no "every"')
            if self.index in self.fields:
                raise ValueError(f'"index" would overwrite "{self.index}". Choose another name')
            return self

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        options, fields = self.options, dict(shape.fields)
        self._names = list(options.fields)
        self._times = Times(options.time) if options.time else None
        self._stamp = options.time.field[0] if options.time else ""
        if self._stamp and not any(within(self._stamp, name) for name in self._names):
            self._names.append(self._stamp)
        self._siblings = siblings(self._names, shape)
        written = [*self._names, *filter(None, [options.index])]
        for name in written:
            field = fields.get(name, Field())
            fields[name] = replace(field, lineage=(*field.lineage, self.name))
        fields.pop(self._stamp, None)
        rekeys = any(overlap(name, part) for name in written for part in shape.key)
        self._shuffles = bool(rekeys or options.time or options.every)
        ordered = shape.ordered and not self._shuffles
        return replace(shape, fields=fields, ordered=ordered, windows=False)

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        given, progress = batch.frame, None if self._shuffles else batch.progress
        if not given.height:
            return Outcome(Batch(no_rows(), progress, batch.last))
        columns, elements = Columns(given, given.height), {}
        lengths, why = np.full(given.height, -1), np.full(given.height, None)
        for name in self._names:
            if not (route := columns.find(name, self.wanted)):
                continue
            lists, text = _lists(columns, columns.get(route), self._siblings.get(name))
            elements[route], there = unlisted(lists), lists.is_not_null().to_numpy()
            own = np.diff(elements[route][1])
            why[there & (lengths >= 0) & (own != lengths)] = (
                f'"{name}" is not as long as the lists beside it. Explode them in separate streams.'
            )
            why[text.is_not_null().to_numpy()] = f'"{name}" is not a list of one kind of value.'
            lengths = np.where(there, own, lengths)
            columns.put(route, pl.Series().clear(given.height))
        repeated = _elements(columns.named.values(), given.height)
        why[lengths * repeated > MAX_REPEATED] = (
            f"its other lists would be repeated to more than {MAX_REPEATED:,} elements. "
            "Drop them first, or explode them too."
        )
        lengths = np.where(why.astype(bool), 0, lengths.clip(0))
        if lengths @ (repeated + len(columns.named)) > MAX_VALUES:
            raise PipelineError(
                f"{lengths.sum():,} elements with their rows' other fields make more than "
                f"{MAX_VALUES:,} values at once. First drop the fields that are not needed."
            )
        rows, places = np.arange(given.height).repeat(lengths), ranges(0 * lengths, lengths)
        made = Columns(taken(columns.frame(), rows), len(rows))
        for route, (values, bounds) in elements.items():
            if not np.array_equal(np.diff(bounds), lengths):
                found = np.where(np.diff(bounds)[rows] > 0, bounds[rows] + places, len(values))
                values = padding(values)[picks(found)]
            made.put(route, values)
        if self.options.index:
            made.put(made.place(self.options.index), pl.Series(places + 1))
        if self.options.every:
            made.put((TIME,), instants("", nanoseconds(given)[rows] + places * self.options.every))
        lost = self._take_times(made, rows, self._times) if self._times and len(rows) else []
        frame = kept(made.frame(), made.named[TIME].is_not_null()) if lost else made.frame()
        [faulty] = why.astype(bool).nonzero()
        rejected = [(faulty, pl.Series(why[faulty].tolist()))] if len(faulty) else []
        used = int(np.count_nonzero(lengths))
        return Outcome(
            Batch(frame if frame.height else no_rows(), progress, batch.last),
            used,
            given.height - used - len(faulty),
            explained(given, rejected),
            explained(given, lost),
        )

    def _take_times(self, made: Columns, rows: Ints, times: Times) -> list[tuple[Ints, pl.Series]]:
        """Give the elements their own times. Returns the rows of those that have none, and why."""
        route = made.find(self._stamp, self.wanted)
        stamps = made.take(route) if route else pl.Series().clear(made.rows)
        if (strays := made.strays(sibling(self._stamp), stamps)) is not None:
            stamps = either(spelt(stamps), strays)
        made.put((TIME,), time := times.of(stamps))
        if not len(lost := time.is_null().arg_true()):
            return []
        why = times.why_not(stamps[lost]) + ". Its element is left out"
        return [(rows[lost.to_numpy()], quoted(self._stamp, spelt(stamps[lost]), why))]


class Regroup(Rule):
    """Reads a list that follows a pattern, such as `[time, lat, lon, lat, lon, ...]`.

    Its first elements become the fields of `head`. The rest become a list of objects with the
    parts of `each`, which takes the list's place and is ready for `explode`. A list that does not
    fit the pattern gives nulls and is recorded with its text; its row goes on.

    A list that mixes numbers and text is read too. Its text goes to `<name>_text`, as everywhere,
    and `parse_time` and `cast` find it there.

    ```yaml
    - regroup: {field: track, head: [fixed], each: [lat, lon]}
    ```
    """

    name = "regroup"

    class Options(Settings):
        field: Editable
        """The list."""

        head: Parts = ()
        """A new field for each element at its start."""

        each: Parts = ()
        """The names of the elements that repeat. Without them, the list is its head alone."""

        @model_validator(mode="after")
        def _consistent(self) -> Self:
            if not self.head and not self.each:
                raise ValueError('there is no pattern. Add "head", "each" or both')
            if self.each and any(overlap(self.field, name) for name in self.head):
                raise ValueError(f'"{self.field}" takes the objects. Name the head otherwise')
            return self

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        name, declared = self.options.field, shape.fields
        self._sibling, old = siblings([name], shape).get(name), declared.get(name, Field())
        shape = self.written(shape, name, replace(old, unit=None), old.lineage)
        if not self.options.each:
            shape = replace(shape, fields={n: f for n, f in shape.fields.items() if n != name})
        for part in self.options.head:
            shape = self.written(shape, part, declared.get(part, Field()), old.lineage)
        for part in (f"{name}.{part}" for part in self.options.each):
            field = declared.get(part, Field(unit=old.unit))
            shape = self.written(shape, part, field, old.lineage)
        return shape

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        name, head, each = self.options.field, self.options.head, self.options.each
        if not (route := columns.find(name, self.wanted)):
            return
        lists, text = _lists(columns, columns.get(route), self._sibling)
        values, bounds = unlisted(lists)
        starts, lengths, there = bounds[:-1], np.diff(bounds), lists.is_not_null().to_numpy()
        parts = {"": values}
        if text.null_count() < len(text):
            mixed = only(text, text.str.contains(_FLAT_LIST)).str.extract_all(_ELEMENT)
            tokens, more = unlisted(mixed)
            fitting, rest = _typed(tokens, values.dtype)
            parts[""] = pl.concat([values.cast(fitting.dtype), fitting])
            parts[sibling("")] = pl.concat([rest.clear(len(values)), rest])
            starts = np.where(there, starts, more[:-1] + len(values))
            lengths, there = lengths + np.diff(more), there | mixed.is_not_null().to_numpy()
        counts, spare = np.divmod(lengths - len(head), len(each) or 2**40)
        fits = there & (counts >= 0) & (spare == 0)
        if len(lost := np.flatnonzero((there | text.is_not_null().to_numpy()) & ~fits)):
            pattern = ", ".join([*head, *each, *["..."] * bool(each)])
            texts = either(text.gather(lost), spelt(lists.gather(lost)))
            self.record(name, lost, texts, f"does not fit the pattern [{pattern}]")
        padded = {suffix: padding(part) for suffix, part in parts.items()}
        if each:
            counts = counts * fits
            firsts = (starts + len(head)).repeat(counts) + ranges(0 * counts, counts) * len(each)
            members = [m for i, part in enumerate(each) for m in _picked(part, padded, firsts + i)]
            objects = pl.DataFrame(members).to_struct()
            columns.put(route, relisted(objects, bounds_of(counts), pl.Series(fits)))
        else:
            columns.take(route)
        for index, part in enumerate(head):
            for column in _picked(part, padded, np.where(fits, starts + index, len(parts[""]))):
                columns.put(columns.place(column.name), column.alias(""))


def _picked(name: str, parts: Mapping[str, pl.Series], rows: Ints) -> list[pl.Series]:
    """Some elements under a name, and their sibling column if it has any."""
    values, *texts = (part[picks(rows)].alias(name + suffix) for suffix, part in parts.items())
    return [values, *(text for text in texts if text.null_count() < len(text))]


def _typed(tokens: pl.Series, dtype: pl.DataType) -> tuple[pl.Series, pl.Series]:
    """JSON values in the type of the other lists' elements, and as text those that do not fit."""
    tokens = only(tokens, tokens != "null")
    text = either(only(tokens, tokens.str.starts_with('"')).str.json_path_match("$"), tokens)
    if dtype == pl.String:
        fitting = text
    elif dtype.is_integer():
        fitting = integers(tokens).cast(dtype, strict=False)
    elif dtype in (pl.Float64, pl.Null):
        numbers = decimals(tokens)
        fitting = only(numbers, (numbers.abs() < EXACT_IN_FLOAT) | tokens.str.contains("[.eE]"))
    else:
        fitting = pl.Series(dtype=dtype).clear(len(tokens))
    return fitting, only(text, fitting.is_null())
