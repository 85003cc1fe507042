"""The rule that converts between units."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import polars as pl
import pydantic
from pydantic import BeforeValidator

from taktline.model.batch import Field, Shape
from taktline.model.errors import PipelineError
from taktline.model.expressions.evaluation import Failure
from taktline.model.expressions.operators import kind, plain
from taktline.model.options import Settings
from taktline.model.units import UNCHANGED, Conversion, conversion
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.rule import PerField, Rule, checked_by


class Units(Settings):
    source: str | None = pydantic.Field(None, alias="from")
    """The unit that the values have. By default, the one that the field is known to have."""

    to: str
    """The unit that they get."""


def _spelled_out(value: object) -> object:
    return {"to": value} if isinstance(value, str) else value


Change = Annotated[
    Units,
    BeforeValidator(_spelled_out, json_schema_input_type=str | Units),
    checked_by(lambda units: conversion(units.source or units.to, units.to)),
]


class Convert(Rule):
    """Converts fields to other units. `{field: unit}` is enough where the field's unit is known.

    Units are those of the Pint library, such as `degC`, `bar`, `psi`, `mm/s`, `m^3/h` or `kWh`.
    A temperature (`degF`) is converted with its offset, a difference (`delta_degF`) without.
    1 Hz is 60 rpm. The result is a decimal; in a window, each sample is converted.

    ```yaml
    - convert: {temp_f: {from: degF, to: degC}}
    ```
    """

    name = "convert"

    class Options(PerField[Change]):
        """Each field with its new unit, or with `from` and `to`."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._conversions: dict[str, Conversion] = {}
        for name, units in self.options.root.items():
            field = shape.fields.get(name, Field())
            try:
                self._conversions[name] = conversion(_source(units, field), units.to)
            except PipelineError as error:
                raise PipelineError(f"{name}: {error}") from None
            shape = self.written(shape, name, replace(field, unit=units.to), field.lineage)
        return shape

    def edit(self, columns: Columns, failures: list[Failure]) -> None:
        for name, change in self._conversions.items():
            if not (route := columns.find(name, self.wanted)):
                continue
            values = columns.get(route)
            dtype = values.dtype
            if isinstance(dtype, pl.List | pl.Array):
                dtype = pl.Series(dtype=dtype.inner).dtype
            if not dtype.is_numeric() and dtype != pl.Null:
                raise PipelineError(
                    f'"{name}" holds {kind(plain(pl.Series(dtype=dtype)))}, not numbers. '
                    f"Make numbers of it first, with compute and cast({name} as double)."
                )
            columns.put(route, change.apply(values))


def _source(units: Units, field: Field) -> str:
    source = units.source or field.unit
    if source is None:
        raise PipelineError(
            f'its unit is not known. Write {{from: ..., to: {units.to}}}, or give it in "fields".'
        )
    if field.unit and field.unit != source and not _may_mean(field.unit, source):
        raise PipelineError(f'it is in {field.unit} here, not in {source}. Mend or remove "from".')
    return source


def _may_mean(label: str, unit: str) -> bool:
    """Whether a field's label is another spelling of a unit, or no unit of that kind at all."""
    with suppress(PipelineError):
        return conversion(label, unit) == UNCHANGED
    return True
