"""The rule that converts between units."""

from collections.abc import Mapping
from typing import Annotated

import polars as pl
import pydantic

from taktline.model.batch import Field, Shape
from taktline.model.errors import PipelineError
from taktline.model.options import Settings
from taktline.model.units import Conversion, contradicts, conversion, difference, is_difference
from taktline.steps.rules.casts import decimals
from taktline.steps.rules.converting import Converting
from taktline.steps.rules.rule import PerField, checked_by, short_for


class Units(Settings):
    source: str | None = pydantic.Field(None, alias="from")
    """The unit that the values have. By default, the one that the field is known to have."""

    to: str
    """The unit that they get."""


Change = Annotated[
    Units,
    short_for("to", str | int | Units),
    checked_by(lambda units: conversion(units.source or units.to, units.to)),
]


class Convert(Converting):
    """Converts fields to other units. `{field: unit}` is enough where the field's unit is known.

    A unit is a symbol (`degC`, `mm/s`, `m³/h`), a name, a QUDT IRI or a UNECE code, and
    `taktline units bar` lists what one can become. A conversion that makes no sense, such as
    torque to energy, is refused. A temperature (`degF`) is converted with its offset, a difference
    (`delta_degF`) without. 1 Hz is 60 rpm.

    The result is a decimal; in a window, each sample is converted. A value that is no number
    becomes null and is recorded with its text; its row goes on.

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
        changes = {}
        for name, units in self.options.root.items():
            try:
                source = _source(units, shape.fields.get(name, Field()))
                self._conversions[name] = conversion(source, units.to)
            except PipelineError as error:
                raise PipelineError(f"{name}: {error}") from None
            # A difference in K stays one, so that no later step gives it an offset.
            stays = is_difference(source)
            changes[name] = {"unit": difference(units.to) if stays else units.to}
        return self.converted(shape, changes)

    def convert(self, name: str, values: pl.Series) -> pl.Series:
        return self._conversions[name].apply(decimals(values))

    def why_null(self, name: str, values: pl.Series) -> str:
        return "is not a number"


def _source(units: Units, field: Field) -> str:
    source = units.source or field.unit
    if source is None:
        raise PipelineError(
            f'its unit is not known. Write {{from: ..., to: {units.to}}}, or give it in "fields".'
        )
    if field.unit and contradicts(field.unit, source):
        raise PipelineError(f'it is in {field.unit} here, not in {source}. Mend or remove "from".')
    return source
