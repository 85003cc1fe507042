"""Rules that convert values: to another type, to times, by a factor or by a table."""

from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

import polars as pl
import pydantic
from pydantic import BeforeValidator, FiniteFloat, model_validator

from taktline.model.batch import Shape
from taktline.model.options import Settings
from taktline.model.schema import widen
from taktline.model.stamps import TimeOptions
from taktline.model.units import Conversion
from taktline.steps.rules.casts import Kind, Mark, cast, decimals, spelt
from taktline.steps.rules.converting import Converting
from taktline.steps.rules.fields import Constant
from taktline.steps.rules.rule import PerField, short_for
from taktline.steps.rules.times import Times

_NO_NUMBER = "is not a number"
_COMMA = '. If it has a decimal comma, cast it with decimal: ","'


class Type(Settings):
    to: Kind
    """The new type."""

    decimal: Mark = "."
    """The decimal mark of numbers in text. Beside a comma, points may mark thousands."""


class Cast(Converting):
    """Changes the type of fields to `integer`, `decimal`, `text` or `boolean`.

    A value that the type cannot hold becomes null and is recorded with its text; its row goes on.
    Nothing is cut to an integer: 2.0 is 2, but 2.5 and numbers beyond 64 bits are such values.
    Blank text is null. Booleans are 1 and 0, `true`, `t`, `yes`, `y`, `on`, their opposites and
    their German, French, Spanish and Italian words, in any letter case.

    Values in the field's `<name>_text` column, which did not fit its type, are converted too and
    return to the field. In a list, each element is converted.

    ```yaml
    - cast: {speed: decimal, level: {to: decimal, decimal: ","}}
    ```
    """

    name = "cast"

    class Options(PerField[Annotated[Type, short_for("to", Kind | Type)]]):
        """Each field with its type, or with `to` and `decimal`."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        return self.converted(shape, {name: {} for name in self.options.root})

    def convert(self, name: str, values: pl.Series) -> pl.Series:
        return cast(values, self.options.root[name].to, self.options.root[name].decimal)

    def why_null(self, name: str, values: pl.Series) -> str | pl.Series:
        wanted = self.options.root[name]
        if wanted.to == "boolean":
            return "is neither true nor false. Use map for other words"
        why = "is not a whole number of 64 bits" if wanted.to == "integer" else _NO_NUMBER
        return _hinted(why, values) if wanted.decimal == "." else f"{why} with a decimal comma"


def _hinted(why: str, values: pl.Series) -> pl.Series:
    commas = spelt(values).str.contains("[0-9],[0-9]")
    return pl.Series([why, why + _COMMA])[commas.cast(pl.UInt32)]


def _with_field(value: object) -> object:
    """The options of `time` ask for a field, which the name in front of them gives here."""
    given = {} if value is None else {"format": value} if isinstance(value, str) else value
    if not isinstance(given, Mapping):
        return given
    if "field" in given or "rate" in given:
        raise ValueError('expected a field\'s name with its "format", "unit", "zone" or "start"')
    return {"field": "stamps", **given}


class ParseTime(Converting):
    """Reads further timestamps, in all the spellings that the stream option `time` reads.

    Give the fields' names, each with its `format`, or each with `format`, `unit`, `zone` and
    `start` as for `time`. Stamps without an offset are in UTC unless `zone` is set.

    Each stamp is read by itself, so nothing is guessed: `03/04/2026` needs a `format`. A stamp that
    cannot be read, or whose local time was skipped or came twice, becomes null and is recorded
    with its text; its row goes on.

    ```yaml
    - parse_time: {started: {format: "%d/%m/%Y %H:%M", zone: Europe/Berlin}}
    ```
    """

    name = "parse_time"

    class Options(
        PerField[
            Annotated[
                TimeOptions,
                BeforeValidator(_with_field, json_schema_input_type=str | TimeOptions | None),
            ]
        ]
    ):
        """Each field with how its stamps are spelt."""

        @model_validator(mode="before")
        @classmethod
        def _names_alone(cls, value: object) -> object:
            names = [value] if isinstance(value, str) else value
            return dict.fromkeys(map(str, names)) if isinstance(names, list) else value

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._times = {name: Times(options) for name, options in self.options.root.items()}
        return self.converted(shape, {name: {"unit": None} for name in self._times})

    def convert(self, name: str, values: pl.Series) -> pl.Series:
        return self._times[name].of(values)

    def why_null(self, name: str, values: pl.Series) -> pl.Series:
        return self._times[name].why_not(values)


class Line(Settings):
    factor: FiniteFloat = 1
    """What values are multiplied by."""

    offset: FiniteFloat = 0
    """What is added then."""

    unit: str | None = None
    """The unit of the result. By default the field keeps its unit, as in a calibration."""


class Scale(Converting):
    """Makes `value * factor + offset` of each value, as for the raw counts of a PLC.

    The result is a decimal, and round values stay round: 3 times 0.1 is 0.3. Text that spells a
    number counts as one. Any other value becomes null and is recorded with its text; its row goes
    on. In a list, each element is scaled. Between two known units, use `convert`.

    ```yaml
    - scale: {force: 0.1, pressure: {factor: 0.25, offset: -1, unit: bar}}
    ```
    """

    name = "scale"

    class Options(PerField[Annotated[Line, short_for("factor", float | Line)]]):
        """Each field with its factor, or with `factor`, `offset` and `unit`."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        lines = self.options.root
        self._lines = {
            name: Conversion(Fraction(str(line.factor)), Fraction(str(line.offset)))
            for name, line in lines.items()
        }
        units = {name: {"unit": line.unit} if line.unit else {} for name, line in lines.items()}
        return self.converted(shape, units)

    def convert(self, name: str, values: pl.Series) -> pl.Series:
        return self._lines[name].apply(decimals(values))

    def why_null(self, name: str, values: pl.Series) -> pl.Series:
        return _hinted(_NO_NUMBER, values)


class Table(Settings):
    values: dict[str, Constant] = pydantic.Field(min_length=1)
    """Each old value with its new one."""

    others: Literal["record", "keep"] = "record"
    """What becomes of a value that is not listed: null and a record, or it stays."""

    default: Constant = None
    """The new value for all that are not listed."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> object:
        if not isinstance(given, Mapping):
            return given
        long = given if isinstance(given.get("values"), Mapping) else {"values": given}
        return {**long, "values": {str(old): new for old, new in long["values"].items()}}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.default is not None and self.others == "keep":
            raise ValueError('"default" and "others: keep" do not go together. Remove one')
        self.targets()
        return self

    def targets(self) -> pl.Series:
        """The new values, and behind them the default."""
        new = [*self.values.values(), self.default]
        kinds = {float if type(value) is int else type(value) for value in new if value is not None}
        if len(kinds) > 1:
            raise ValueError("the new values must be all numbers, all text or all true and false")
        return pl.Series(new, strict=False)


class Map(Converting):
    """Replaces values by those of a table, such as state codes by their names.

    Numbers match by value, so 1 is 1.0; text matches exactly. Null stays null. A value that is not
    listed becomes null and is recorded with its text, and its row goes on, unless the long form
    `{values: {...}, default: other}` or `{values: {-9999: null}, others: keep}` says otherwise.
    Values that are kept take the type of the new ones. The field keeps its unit only with `keep`.

    ```yaml
    - map: {status: {"off": 0, run: 1}, speed: {values: {0: null}, others: keep}}
    ```
    """

    name = "map"

    class Options(PerField[Table]):
        """Each field with its old and new values."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        tables = self.options.root
        self._targets = {name: table.targets() for name, table in tables.items()}
        self._places = {
            name: {
                kind: {spell(old): place for place, old in enumerate(table.values)}
                for kind, spell in (("text", str), ("other", _as_spelt))
            }
            for name, table in tables.items()
        }
        units = {name: {} if t.others == "keep" else {"unit": None} for name, t in tables.items()}
        return self.converted(shape, units)

    def convert(self, name: str, values: pl.Series) -> pl.Series:
        targets, places = self._targets[name], self._look_up(name, values)
        new = targets[places.fill_null(len(targets) - 1)]
        if self.options.root[name].others != "keep":
            return new.zip_with(values.is_not_null(), new.clear(len(new)))
        if not widen(values.dtype, new.dtype):
            kinds = {pl.String(): "text", pl.Boolean(): "boolean"}
            values = cast(values, kinds.get(new.dtype, "decimal"))
        dtype = widen(values.dtype, new.dtype) or new.dtype
        return new.cast(dtype).zip_with(places.is_not_null(), values.cast(dtype))

    def why_null(self, name: str, values: pl.Series) -> pl.Series:
        why = pl.Series([None, 'is not in the map. Add it, or set "default" or "others"'])
        return why[self._look_up(name, values).is_null().cast(pl.UInt32)]

    def _look_up(self, name: str, values: pl.Series) -> pl.Series:
        places = self._places[name]["text" if values.dtype == pl.String else "other"]
        return spelt(values).replace_strict(places, default=None, return_dtype=pl.UInt32)


def _as_spelt(old: str) -> str:
    """A table's entry as `spelt` would give that number or boolean."""
    with suppress(ValueError):
        return str(int(old))
    with suppress(ValueError):
        return str(spelt(pl.Series([float(old)])).item())
    return old.lower() if old.lower() in ("true", "false") else old
