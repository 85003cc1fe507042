"""The rule that reports by exception."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np
import polars as pl
import pydantic
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator

from taktline.model.batch import TIME, Batch, Shape, State
from taktline.model.options import Settings
from taktline.model.step import Outcome, Step
from taktline.model.time import Interval
from taktline.steps.rules.carried import Carried
from taktline.steps.rules.casts import only
from taktline.steps.rules.chains import first_outside, next_marked, visited
from taktline.steps.rules.columns import Columns
from taktline.steps.rules.rule import Editable, kept, siblings, taken
from taktline.steps.windows.runs import picks

_SLICE = 2**14  # rows whose tables stay in the processor's cache
_ROUNDING = 2**-51


def _width(band: str) -> float:
    return float(band.removesuffix("%"))


def _band(band: str) -> str:
    try:
        if 0 <= _width(band) < np.inf:
            return band
    except ValueError:
        pass
    raise ValueError(f'expected a band such as 0.5 or 2%, not "{band}"')


def _any_change(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    return dict.fromkeys(map(str, names), 0) if isinstance(names, list) else value


Bands = dict[Editable, Annotated[str, AfterValidator(_band)]]


class Deadband(Step):
    """Lets a row pass only if a field has moved out of its band since the last row that passed.

    A band is a difference, as `0.5`, or a share of the last value sent, as `2%`; a move must exceed
    it. As that value is the measure, a slow drift is reported too. With a band of 0, or a list of
    names alone, any change counts, and so it does for what is not a number. A change to or from
    null or NaN always counts. Fields that are not named have no say.

    Each key's first row passes. With `heartbeat`, so does the first row that comes at least that
    long after the last one sent; no row is made up. The state is one row for each key.

    ```yaml
    - deadband: {fields: {temp_f: 0.5, voltage: 2%}, heartbeat: 1min}
    ```
    """

    name = "deadband"
    main = "fields"
    needs_order = True

    class Options(Settings):
        fields: Annotated[
            Bands,
            BeforeValidator(
                _any_change, json_schema_input_type=str | list[str] | dict[str, float | str]
            ),
        ] = pydantic.Field(min_length=1)
        """Each field to watch, with its band."""

        heartbeat: Interval | None = None
        """After how long a row passes although nothing has moved."""

    options: Options

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._sent = Carried(shape.key)
        texts = siblings(self.options.fields, shape).values()
        self._bands = self.options.fields | dict.fromkeys(texts, "0")
        fields = {
            name: replace(field, rate=None, lineage=(*field.lineage, self.name))
            for name, field in shape.fields.items()
            if name not in shape.key
        }
        return replace(shape, fields={**shape.fields, **fields})

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        if not batch.frame.height:
            return Outcome(batch)
        passing = np.concatenate([self._passing(part) for part in batch.frame.iter_slices(_SLICE)])
        frame = kept(batch.frame, pl.Series(passing))
        return Outcome(replace(batch, frame=frame), filtered=len(passing) - frame.height)

    def snapshot(self) -> State:
        return self._sent.snapshot()

    def restore(self, state: State) -> None:
        self._sent.restore(state)

    @np.errstate(over="ignore")
    def _passing(self, frame: pl.DataFrame) -> NDArray[np.bool_]:
        columns, watched = Columns(frame, frame.height), [frame[TIME].to_physical()]
        for name in self._bands:
            if route := columns.find(name, self.wanted if name in self.options.fields else None):
                watched.append(columns.get(route).alias(name))
        line = self._sent.line_up(frame, pl.DataFrame(watched))
        rows, count = picks(line.order), len(line.order)
        time = line.pool[TIME][rows]
        breaks, following = np.zeros(count, np.bool_), np.full(count, count)
        breaks[line.heads] = True
        breaks[1:] |= time.is_null().to_numpy()[:-1]
        for column in line.pool.drop(TIME):
            band, values = self._bands.get(column.name, "0"), column[rows].alias("")
            if _width(band) and values.dtype.is_numeric():
                values = values.cast(pl.Float64)
                finite = values.is_finite().fill_null(False)
                numbers = values.set(~finite, 0).to_numpy()
                reach = np.abs(numbers) * (_width(band) / 100) if "%" in band else _width(band)
                # 0.7 + 0.1 falls short of 0.8 in binary, yet 0.8 does not exceed that band.
                reach += np.minimum(np.abs(numbers) * _ROUNDING + reach * _ROUNDING, reach * 1e-7)
                moved = first_outside(numbers, numbers - reach, numbers + reach)
                following = np.minimum(following, moved)
                values = only(values, ~finite).set(finite, 0)
            breaks[1:] |= values[1:].ne_missing(values[:-1]).to_numpy()
        if heartbeat := self.options.heartbeat:
            times = time.fill_null(0).to_numpy()
            due = np.minimum(times, 2**63 - heartbeat) + (heartbeat - 1)
            following = np.minimum(following, first_outside(times, times, due))
        [sent] = visited(np.minimum(following, next_marked(breaks))).nonzero()
        last = sent[sent.searchsorted(line.tails, "right") - 1]
        self._sent.table = taken(line.pool, line.latest(line.order[last]))
        passing = np.zeros(line.pool.height, np.bool_)
        passing[line.order[sent]] = True
        return passing[line.carried :]
