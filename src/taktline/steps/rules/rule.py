"""What the rules that work on one row at a time have in common."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
import polars as pl
import pydantic
from pydantic import AfterValidator, ConfigDict, RootModel

from taktline.model.batch import REASON, RECORD, TIME, Batch, Field, Shape, no_rows
from taktline.model.errors import PipelineError
from taktline.model.expressions.evaluation import Failure
from taktline.model.keys import Ints
from taktline.model.options import Names
from taktline.model.schema import sibling
from taktline.model.step import Outcome, Step
from taktline.steps.rules.columns import Columns

Value = TypeVar("Value")

MAX_VALUES = 250_000_000
"""The most values that a rule which multiplies them makes of one batch: 2 GB of numbers."""


def within(name: str, outer: str) -> bool:
    """Whether a name is that of a field, or of something inside it."""
    return name == outer or name.startswith(f"{outer}.")


def overlap(one: str, other: str) -> bool:
    return within(one, other) or within(other, one)


def editable(name: str) -> str:
    """The name, if a rule may change that field."""
    if name == TIME:
        raise ValueError(
            f'every row keeps its "{TIME}", so it cannot be dropped, renamed or overwritten. '
            "Use the stream's time option to choose it, or compute to copy it"
        )
    if name in ("", RECORD, REASON):
        raise ValueError(f'"{name}" cannot be the name of a field. Choose another')
    if name.count(".") > 32:
        raise ValueError("a path may lead through at most 32 objects")
    return name


def _all_editable(names: Names) -> Names:
    return tuple(map(editable, dict.fromkeys(names)))


def _each_once(names: Names) -> Names:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f'"{name}" is given twice. Give each part a name of its own')
    return _all_editable(names)


Editable = Annotated[str, AfterValidator(editable)]
Editables = Annotated[Names, AfterValidator(_all_editable)]
Parts = Annotated[Names, AfterValidator(_each_once)]
"""New fields whose places count, so that none may be left out as a repeat."""


def siblings(names: Iterable[str], shape: Shape) -> dict[str, str]:
    """Each name's text column, unless the user treats that as a field in its own right."""
    named = dict.fromkeys(names)
    own = {*named, *shape.fields, *shape.key}
    return {name: sibling(name) for name in named if sibling(name) not in own}


def outward(name: str) -> list[str]:
    """A name, then those of the objects around it."""
    return [name, *(name[:index] for index in range(len(name) - 1, 0, -1) if name[index] == ".")]


def short_for(option: str, spelling: object = object) -> pydantic.BeforeValidator:
    """Let a value that is no mapping stand for this one option."""
    return pydantic.BeforeValidator(
        lambda value: value if isinstance(value, Mapping) else {option: value},
        json_schema_input_type=spelling,
    )


def checked_by(check: Callable[[Any], object]) -> AfterValidator:
    """Try an option when options are checked, so that a mistake is reported with its line."""

    def validate(value: object) -> object:
        try:
            check(value)
        except PipelineError as error:
            raise ValueError(str(error)) from None
        return value

    return AfterValidator(validate)


class PerField(RootModel[dict[Editable, Value]], Generic[Value]):
    """Options that give something for each of some fields."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)
    root: dict[Editable, Value] = pydantic.Field(min_length=1)


class Rule(Step):
    """A step that edits the columns of each batch, and has no state."""

    _rekeys = False
    _nulled: list[tuple[Ints, pl.Series]]

    @abstractmethod
    def edit(self, columns: Columns, failures: list[Failure]) -> pl.Series | None:
        """Change the columns, and note the rows to reject. A filter gives the rows to keep."""

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        given, progress = batch.frame, None if self._rekeys else batch.progress
        if not given.height:
            return Outcome(Batch(no_rows(), progress, batch.last))
        columns, failures = Columns(given.get_columns(), given.height), list[Failure]()
        self._nulled = []
        keep, rejected = self.edit(columns, failures), None
        if failures:
            reasons = pl.Series(REASON, dtype=pl.String).clear(given.height)
            for rows, why in reversed(failures):
                reasons = reasons.set(rows, why)
            sound = reasons.is_null()
            rejected = given.hstack([reasons]).filter(~sound)
            keep = sound if keep is None else keep & sound
        frame = columns.frame() if keep is None else kept(columns.frame(), keep)
        filtered = given.height - frame.height - (0 if rejected is None else rejected.height)
        made = Batch(frame, progress, batch.last)
        return Outcome(made, None, filtered, rejected, explained(given, self._nulled))

    def record(self, name: str, rows: Ints, texts: pl.Series, why: str | pl.Series) -> None:
        """Note that these values of a field became null, in rows that go on."""
        self._nulled.append((rows, quoted(name, texts, why)))

    def read(self, columns: Columns, name: str) -> pl.Series | None:
        """The values of a field that the user named, or None while it is absent."""
        route = columns.find(name, self.wanted)
        return columns.get(route) if route else None

    def written(self, shape: Shape, name: str, field: Field, lineage: Iterable[str] = ()) -> Shape:
        """The shape once this rule has given a field new values."""
        self._rekeys |= any(overlap(name, part) for part in shape.key)
        fields = {other: known for other, known in shape.fields.items() if not within(other, name)}
        fields[name] = replace(field, lineage=(*lineage, self.name))
        return replace(shape, fields=fields, ordered=shape.ordered and not self._rekeys)


def quoted(name: str, texts: pl.Series, why: str | pl.Series) -> pl.Series:
    """Reasons that name a field, its value and what is wrong with that."""
    return f'{name}: "' + texts.alias("").fill_null("").str.slice(0, 1000) + '" ' + why + "."


def explained(given: pl.DataFrame, found: list[tuple[Ints, pl.Series]]) -> pl.DataFrame | None:
    """A row of the input for each reason, in the input's order."""
    if not found:
        return None
    rows = np.concatenate([rows for rows, _ in found])
    reasons = pl.concat([reasons.alias(REASON) for _, reasons in found])
    order = rows.argsort(kind="stable")
    return taken(given, rows[order]).hstack([reasons.gather(order)])


def taken(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """The rows with these numbers."""
    chosen = pl.Series(rows.astype(np.uint32))
    return pl.DataFrame([column[chosen] for column in frame])


def kept(frame: pl.DataFrame, keep: pl.Series) -> pl.DataFrame:
    """The rows to keep. Filtering them as one column skips Polars' query planner."""
    return frame if keep.all() else frame.to_struct().filter(keep).struct.unnest()
