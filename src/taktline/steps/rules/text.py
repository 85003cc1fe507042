"""Rules that take text apart."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import polars as pl
import pydantic
from pydantic import model_validator

from taktline.model.batch import REASON, RECORD, TIME, Field, Shape
from taktline.model.errors import PipelineError
from taktline.model.expressions.evaluation import Failure
from taktline.model.options import Names, Settings
from taktline.model.schema import sibling
from taktline.steps.rules.casts import either, spelt
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.converting import Converting
from taktline.steps.rules.rule import Editable, Editables, Parts, Rule, editable, overlap, siblings
from taktline.steps.rules.structure import add


class Split(Rule):
    """Splits a field's text into several fields, by a regular expression or at a separator.

    The groups of `pattern` become the fields: named, as in `(?<line>L[0-9])`, or in the order of
    `into`. The first match counts; write `^` and `$` to match the whole text. Matching takes
    linear time, so there are no look-arounds or back-references. With `separator`, the last field
    takes the rest of the text.

    The parts are text; `cast` makes numbers of them. Text that does not match gives nulls and is
    recorded; its row goes on. The field itself is removed, unless it is a key or `keep` is set.

    ```yaml
    - split: {field: part, pattern: '^(?<line>\\w+)-(?<serial>\\d+)$'}
    ```
    """

    name = "split"

    class Options(Settings):
        field: Editable
        """The field to split."""

        pattern: str | None = pydantic.Field(None, min_length=1, max_length=10_000)
        """A regular expression with a group for each new field."""

        separator: str | None = pydantic.Field(None, min_length=1)
        """The plain text between the parts, in place of a pattern."""

        into: Parts = ()
        """The names of the new fields. By default, those of the groups."""

        keep: bool = False
        """Whether the field itself stays."""

        @model_validator(mode="after")
        def _consistent(self) -> Self:
            if (self.pattern is None) == (self.separator is None):
                raise ValueError('expected either "pattern" or "separator"')
            self.parts()
            return self

        def parts(self) -> tuple[str, ...]:
            """The names of the new fields."""
            if self.pattern is None:
                if not self.into:
                    raise ValueError('"separator" needs "into", the names of the parts. Add it')
                return self.into
            try:
                groups = pl.Series([""]).str.extract_groups(self.pattern).struct.fields
            except pl.exceptions.PolarsError as error:
                cause = str(error).partition("error: ")[2].split("\n\n")[0].split("error: ")[-1]
                raise ValueError(f"the pattern is wrong: {cause or error}") from None
            names = self.into or tuple(editable(name) for name in groups if not name.isdigit())
            if not names:
                raise ValueError('the pattern names no group. Write (?<name>...), or add "into"')
            if self.into and len(self.into) != len(groups):
                raise ValueError(
                    f'the pattern has {len(groups)} groups, but "into" has {len(names)} names. '
                    'Put each part in brackets, or use "separator"'
                )
            return names

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        name, self._parts = self.options.field, self.options.parts()
        self._sibling, old = siblings([name], shape).get(name), shape.fields.get(name, Field())
        self._keeps = self.options.keep or any(overlap(name, part) for part in shape.key)
        declared = shape.fields
        if not self._keeps:
            shape = replace(shape, fields={n: f for n, f in declared.items() if n != name})
        for part in self._parts:
            field = replace(declared.get(part, Field()), rate=old.rate, dead_time=old.dead_time)
            shape = self.written(shape, part, field, old.lineage)
        return shape

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        options = self.options
        source = Columns(columns.named.values(), columns.rows) if self._keeps else columns
        route = source.find(options.field, self.wanted)
        text = spelt(source.take(route) if route else pl.Series().clear(columns.rows))
        if (strays := source.strays(self._sibling, text)) is not None:
            text = either(text, strays)
        if options.pattern:
            groups = text.str.extract_groups(options.pattern).struct.unnest().get_columns()
            parts = [group for group in groups if options.into or not group.name.isdigit()]
            lost, why = parts[0].is_null() & (text != ""), "does not match the pattern"
            if lost.any():  # a group may be optional
                lost &= ~text.str.contains(options.pattern)
        else:
            count = len(self._parts)
            parts = text.str.splitn(options.separator or "", count).struct.unnest().get_columns()
            short, why = parts[-1].is_null(), f"has fewer than {count} parts"
            lost, parts = short & (text != ""), [part.set(short, None) for part in parts]
        if len(rows := lost.arg_true()):
            self.record(options.field, rows.to_numpy(), text[rows], why)
        for name, part in zip(self._parts, parts, strict=True):
            columns.put(columns.place(name), part)


class Strip(Converting):
    """Removes a prefix, a suffix or both from the values of `fields`, or from field names.

    Of several prefixes or suffixes, the longest that fits is removed, once. They are plain text,
    not patterns. Values become text, to be `cast` where `12 mm` was a number.

    With `names: true` the names of `fields`, or of all fields, are stripped instead; units and the
    role as key follow. A name that would vanish or become `time` stays. Fields that get the same
    name are joined, and a row in which they have different values is rejected.

    ```yaml
    - strip: {fields: part, prefix: [L1-, L2-]}
    - strip: {names: true, suffix: _f}
    ```
    """

    name = "strip"

    class Options(Settings):
        fields: Editables = ()
        """The fields to strip."""

        prefix: Names = ()
        """What to remove from the start."""

        suffix: Names = ()
        """What to remove from the end."""

        names: bool = False
        """Whether to strip the fields' names in place of their values."""

        @model_validator(mode="after")
        def _consistent(self) -> Self:
            if not self.prefix and not self.suffix:
                raise ValueError('there is nothing to strip. Add "prefix" or "suffix"')
            if not self.fields and not self.names:
                raise ValueError('name the "fields" whose values to strip, or set "names: true"')
            return self

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._prefixes = sorted(self.options.prefix, key=len, reverse=True)
        self._suffixes = sorted(self.options.suffix, key=len, reverse=True)
        if not self.options.names:
            return self.converted(shape, {name: {} for name in self.options.fields})
        self._key, fields = shape.key, dict(shape.fields)
        for old, field in shape.fields.items():
            if (new := self._renamed(old)) != old:
                there = fields.get(new, field)
                if field.unit and there.unit and field.unit != there.unit:
                    raise PipelineError(
                        f'"{new}" would mix values in {there.unit} and {field.unit}. Convert first.'
                    )
                unit, lineage = field.unit or there.unit, (*field.lineage, self.name)
                fields[new] = replace(fields.pop(old), unit=unit, lineage=lineage)
        return replace(shape, key=tuple(map(self._renamed, shape.key)), fields=fields)

    def convert(self, name: str, values: pl.Series) -> pl.Series:
        text = spelt(values)
        for affixes, start in ((self._prefixes, True), (self._suffixes, False)):
            given = text
            for index, affix in enumerate(reversed(affixes)):
                short = given.str.strip_prefix(affix) if start else given.str.strip_suffix(affix)
                text = short.zip_with(short != given, text) if index else short
        return text

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        if not self.options.names:
            super().edit(columns, failures)
            return
        for name in self.options.fields:
            columns.find(name, self.wanted)
        key = [part for part in self._key if columns.find(part)]
        given, columns.named = columns.named, {}
        for old, values in given.items():
            field = old.removesuffix(sibling(""))
            new = self._renamed(field) + old[len(field) :] if field in given else self._renamed(old)
            add(columns, old, new, values.alias(""), failures)
        for part in key:
            if not columns.find(self._renamed(part)):
                raise PipelineError(f'the key "{part}" lies in an object. Use flatten first.')

    def _renamed(self, old: str) -> str:
        if old in (TIME, RECORD) or (self.options.fields and old not in self.options.fields):
            return old
        new = old.removeprefix(next(filter(old.startswith, self._prefixes), ""))
        new = new.removesuffix(next(filter(new.endswith, self._suffixes), ""))
        return old if new in ("", TIME, RECORD, REASON) else new
