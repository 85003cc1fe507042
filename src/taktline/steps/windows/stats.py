"""The step that replaces each window's samples with their statistics."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import polars as pl
import pydantic
from pydantic import AfterValidator, ConfigDict, RootModel

from taktline.model.batch import Batch, Field, Shape, no_rows
from taktline.model.errors import PipelineError
from taktline.model.options import Names
from taktline.model.paths import fetch
from taktline.model.step import Outcome, Step
from taktline.model.units import difference, has_offset
from taktline.steps.windows import names
from taktline.steps.windows.lists import nulls
from taktline.steps.windows.statistics import known, summarise

_WITHOUT_UNIT = ("count", "crest", "variation")
_DIFFERENCES = ("range", "std")
"""A spread of temperatures must not be given the offset of their scale when it is converted."""
_FROM_ZERO = ("sum", "rms")
"""Of degC or degF, these are in no unit: no factor and offset would convert them."""


def _all_known(statistics: tuple[str, ...]) -> tuple[str, ...]:
    if not statistics:
        raise ValueError("expected at least one statistic, such as [mean, max]")
    return tuple(dict.fromkeys(map(known, statistics)))


Asked = Annotated[
    dict[str, Annotated[Names, AfterValidator(_all_known)]], pydantic.Field(min_length=1)
]


class Stats(Step):
    """Replaces the lists of a window with `<field>_<statistic>`; columns of one value stay.

    | Statistic | Meaning |
    |---|---|
    | `count`, `first`, `last` | Also of text |
    | `min`, `max` | Also of times |
    | `mean`, `sum`, `rms` | |
    | `range` | max - min |
    | `median`, `p0` to `p100`, `p99.9` | Linear between the two nearest samples |
    | `std` | With n - 1 |
    | `crest` | Largest magnitude / rms |
    | `variation` | (max - min) / max |

    Nulls and NaN are skipped, and booleans count as 0 and 1. A statistic that has no value, such as
    the `std` of one sample or a division by zero, is null; a `count` is never. For integers, `min`,
    `max`, `first`, `last`, `sum` and `range` are exact, and widen to 128 bits rather than wrap.

    ```yaml
    - stats: {current: [mean, rms, max], force: p95}
    ```
    """

    name = "stats"

    class Options(RootModel[Asked]):
        """For each field, a statistic or a list of them."""

        model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        if not shape.windows:
            raise PipelineError(
                f'stream "{shape.stream}" is not cut into windows here. '
                'Put a step such as "window: {every: 1s}" before this one.'
            )
        asked = self.options.root
        fields = {
            name: field
            for name, field in shape.fields.items()
            if name not in asked and field.lineage[-1:] != ("window",)
        }
        for name, statistics in asked.items():
            source = shape.fields.get(names.escaped(name)) or shape.fields.get(name) or Field()
            for statistic in statistics:
                fields[f"{name}_{statistic}"] = self._describe(name, source, statistic)
        return replace(shape, fields=fields)

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        frame, asked = batch.frame, self.options.root
        if frame.is_empty():
            return Outcome(replace(batch, frame=no_rows()))
        present = {column.name: column for column in frame.get_columns()}
        lists = [(self._lists(frame, present, name), asked[name]) for name in asked]
        columns = {name: column for name, column in present.items() if column.dtype != pl.List}
        for name, results in zip(asked, summarise(lists), strict=True):
            for statistic, result in zip(asked[name], results, strict=True):
                columns[f"{name}_{statistic}"] = result.alias(f"{name}_{statistic}")
        return Outcome(replace(batch, frame=pl.DataFrame(list(columns.values()))))

    def _lists(self, frame: pl.DataFrame, present: dict[str, pl.Series], name: str) -> pl.Series:
        """The samples of a field."""
        lists = present.get(names.escaped(name)) if name in names.OWN_COLUMNS else None
        lists = present.get(name) if lists is None else lists
        if name not in self.wanted.found or lists is None:
            # A search reads the whole schema, which for each of many signals would be slow.
            within = frame if lists is None else lists.alias(name).to_frame()
            route = self.wanted.locate(within, name)
            lists = fetch(within, route) if route else None
        if lists is None or lists.dtype == pl.Null:
            return nulls(name, pl.List(pl.Null), frame.height)
        if lists.dtype != pl.List:
            raise PipelineError(
                f'"{name}" has one value per window, not a list of samples. '
                "It stays as it is, so leave it out here."
            )
        return lists

    def _describe(self, name: str, source: Field, statistic: str) -> Field:
        unit = None if statistic in _WITHOUT_UNIT else source.unit
        if unit and statistic in _FROM_ZERO and has_offset(unit):
            unit = None
        return Field(
            unit=difference(unit) if unit and statistic in _DIFFERENCES else unit,
            concept=source.concept,
            description=f"{statistic} of {source.description or name}",
            lineage=(*source.lineage, self.name),
        )
