"""Rules that compute and filter with SQL expressions."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated

import polars as pl

from taktline.model.batch import Field, Shape
from taktline.model.errors import PipelineError
from taktline.model.expressions import Expression
from taktline.model.expressions.evaluation import Failure
from taktline.model.options import Settings
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.rule import PerField, Rule, checked_by


class Compute(Rule):
    """Adds or overwrites fields with SQL expressions over one row. Later entries see earlier ones.

    - Fields: `speed`, `sensor.id`, `"oil temperature"`. An absent field is null.
    - Constants: `12`, `0xFF`, `1.5`, `'text'`, `true`, `null`, `timestamp '2026-03-02T08:00Z'`.
    - Operators: `+ - * / // %`, `& |` on bits, `||` on text, `= <> < <= > >=`, `and or not`,
      `is null`, `is distinct from`, `in`, `between`, `like`, `ilike`, `~`, `case`, `list[1]`.
    - Types: `cast(x as integer)`, `double`, `text` or `boolean`. `try_cast` gives null on failure.
    - Numbers: `abs acos asin atan atan2 cbrt ceil ceiling cos degrees exp floor ln log10 log2 mod
      pi pow power radians round sign sin sqrt tan trunc`.
    - Text: `concat ends_with left length lower ltrim regexp_like replace right rtrim split_part
      starts_with strpos substr substring trim upper`.
    - Others: `array_length coalesce date_part extract greatest if ifnull least nullif strftime`.

    `7 / 2` is 3.5; `//` and a cast to integer cut towards zero; `//` and `%` by zero give null.
    An integer that meets a decimal becomes one. NaN is neither above nor below a number. Times
    are in UTC and count in seconds: `end - time` is a number, and
    `time + 60` equals `time + interval '1 minute'`.

    Integers never wrap: a row whose result is too large, or whose cast fails, is rejected, unless
    a `case`, `and` or `or` guards it. A new field has the unit that `fields` gives it; one that
    is computed from itself loses its unit. An expression has at most
    20,000 characters, 50 levels of nesting and 200 operators in a chain.

    ```yaml
    - compute: {power: "voltage * current", overload: "power > 1500"}
    ```
    """

    name = "compute"

    class Options(PerField[Annotated[str, checked_by(Expression)]]):
        """Each field with its expression."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._expressions = {name: Expression(text) for name, text in self.options.root.items()}
        for name, expression in self._expressions.items():
            read = [shape.fields.get(source, Field()) for source in expression.fields]
            old = shape.fields.get(name, Field())
            rates, delays = {field.rate for field in read}, {field.dead_time for field in read}
            field = Field(
                unit=None if old.lineage or name in expression.fields else old.unit,
                concept=old.concept,
                description=old.description,
                rate=rates.pop() if len(rates) == 1 else None,
                dead_time=delays.pop() if len(delays) == 1 else 0,
            )
            lineage = dict.fromkeys(step for source in read for step in source.lineage)
            shape = self.written(shape, name, field, lineage)
        return shape

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        for name, expression in self._expressions.items():
            try:
                values, failed = expression.evaluate(partial(self.read, columns), columns.rows)
            except PipelineError as error:
                raise PipelineError(f"{name}: {error}") from None
            failures += failed
            columns.put(columns.place(name), values)


class Filter(Rule):
    """Keeps the rows for which a SQL condition is true; false and null are filtered.

    The condition is written as for `compute`. A row for which it fails is rejected.

    ```yaml
    - filter: "speed > 0 and status <> 'off'"
    ```
    """

    name = "filter"
    main = "where"

    class Options(Settings):
        where: Annotated[str, checked_by(partial(Expression, condition=True))]
        """The condition that a row must meet."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._condition = Expression(self.options.where, condition=True)
        return shape

    def edit(self, columns: Columns, failures: list[Failure]) -> pl.Series:
        keep, failed = self._condition.evaluate(partial(self.read, columns), columns.rows)
        failures += failed
        return keep
