"""The tags of a tag/value stream, and a type for each."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
import polars as pl

from taktline.model.batch import State
from taktline.model.keys import Ints, Keys
from taktline.model.schema import EXACT_IN_FLOAT
from taktline.steps.rules.casts import (
    Mark,
    booleans,
    decimals,
    either,
    integers,
    only,
    padding,
    spelt,
)
from taktline.steps.windows.runs import Flags, picks

TAG, SORT, WHOLE, NUMBER, TEXT = READ = ("__tag", "__sort", "__whole", "__number", "__text")
"""The columns of a tag's number and its value, in a form that never has to widen."""


class Sort(IntEnum):
    """What a value is, or a tag holds. A float would round a `LONG`, so that never widens."""

    NULL = 0
    INTEGER = 1
    LONG = 2
    DECIMAL = 3
    BOOLEAN = 4
    TEXT = 5


_DECLARED = {"integer": Sort.LONG, "decimal": Sort.DECIMAL, "boolean": Sort.BOOLEAN}
_CODE = r"^\s*[+-]?(?:0[0-9]|[0-9]{19,}\s*$)"  # a serial such as 007 is no number


def read(values: pl.Series, mark: Mark) -> list[pl.Series]:
    """The columns `SORT`, `WHOLE`, `NUMBER` and `TEXT` of some values."""
    if not values.dtype.is_numeric():
        values = spelt(values)
    text = values if values.dtype == pl.String else pl.Series(dtype=pl.String).clear(len(values))
    number = decimals(values, mark)
    if values.dtype == pl.String:
        whole = values.str.strip_chars().cast(pl.Int64, strict=False)
        code = values.str.contains(_CODE) & (whole.is_null() | (number.abs() < 1e18))
        number, whole = only(number, ~code), only(whole, ~code)
    elif values.dtype.is_float():
        whole = integers(only(number, number.abs() <= EXACT_IN_FLOAT))
    else:
        whole = integers(values)
        if values.dtype.is_integer() and whole.null_count() > values.null_count():
            number, text = only(number, whole.is_not_null()), spelt(values)
    sort = np.where(number.is_not_null().to_numpy(), Sort.DECIMAL, Sort.NULL).astype(np.uint8)
    sort[whole.is_not_null().to_numpy()] = Sort.LONG
    small = (whole >= -EXACT_IN_FLOAT) & (whole <= EXACT_IN_FLOAT)
    sort[small.fill_null(False).to_numpy()] = Sort.INTEGER
    if len(words := (number.is_null() & text.is_not_null()).arg_true()):
        word = text[words].str.strip_chars().str.to_lowercase()
        sort[words.to_numpy()] = np.where(word.is_in(["true", "false"]), Sort.BOOLEAN, Sort.TEXT)
        sort[words.filter(word == "").to_numpy()] = Sort.NULL
    return [pl.Series(SORT, sort), whole.alias(WHOLE), number.alias(NUMBER), text.alias(TEXT)]


class Tags:
    """Numbers tags as they appear, up to a limit. Each takes the sort of its first value."""

    def __init__(self, limit: int, declared: Mapping[str, str]) -> None:
        self._limit, self._declared = limit, declared
        self._keys, self._sorts = Keys(1), np.zeros(0, np.uint8)

    @property
    def names(self) -> list[str]:
        return self._keys.table["key0"].to_list()

    def admit(self, tags: pl.Series) -> pl.Series:
        """Take in new tags while there is room. Returns whether each row's tag is in."""
        known = self._keys.table["key0"]
        if not (admitted := tags.is_in(known.implode()).fill_null(False)).all():
            fresh = tags.filter(~admitted & (tags != "")).unique(maintain_order=True)
            fresh = fresh.head(self._limit - len(known))
            self._keys.number([fresh.alias("key0")], len(fresh))
            sorts = [
                _DECLARED.get(self._declared[tag], Sort.TEXT) if tag in self._declared else 0
                for tag in fresh
            ]
            self._sorts = np.append(self._sorts, np.array(sorts, np.uint8))
            admitted = tags.is_in(self._keys.table["key0"].implode()).fill_null(False)
        return admitted

    def learn(self, tags: pl.Series, sorts: pl.Series) -> pl.Series:
        """Note the sorts of some values. Returns the column `TAG`."""
        numbers, sort = self._keys.number([tags.alias("key0")], len(tags)), sorts.to_numpy()
        [untyped] = ((self._sorts[numbers] == Sort.NULL) & (sort != Sort.NULL)).nonzero()
        typed, firsts = np.unique(numbers[untyped], return_index=True)
        self._sorts[typed] = sort[untyped[firsts]]
        widened = (self._sorts[numbers] == Sort.INTEGER) & (sort == Sort.DECIMAL)
        self._sorts[numbers[widened]] = Sort.DECIMAL
        return pl.Series(TAG, numbers)

    def typed(self, rows: pl.DataFrame) -> tuple[list[pl.Series], pl.Series, Ints]:
        """For each tag, a column that has its values among these rows.

        Then the text of the values that do not fit their tag, and the tags that have such values.
        """
        tag, sort = rows[TAG].to_numpy(), rows[SORT].to_numpy()
        wanted, whole, number = self._sorts[tag], rows[WHOLE], rows[NUMBER]
        present = set(self._sorts.tolist())
        small = pl.Series(sort != Sort.LONG)
        sources = {
            Sort.NULL: pl.Series().clear(rows.height),
            Sort.INTEGER: only(whole, small),
            Sort.DECIMAL: only(number, small),
        }
        if Sort.LONG in present:
            sources[Sort.LONG] = either(whole, integers(only(number, number.abs() < 1e15)))
        if Sort.BOOLEAN in present:
            sources[Sort.BOOLEAN] = booleans(_text(rows, wanted == Sort.BOOLEAN))
        if Sort.TEXT in present:
            sources[Sort.TEXT] = _text(rows, wanted == Sort.TEXT)
        stray = np.zeros(rows.height, np.bool_)
        for kind in present:
            stray |= (wanted == kind) & sources[Sort(kind)].is_null().to_numpy()
        stray &= sort != Sort.NULL
        texts = _text(rows, stray) if stray.any() else pl.Series()
        return [sources[Sort(kind)] for kind in self._sorts.tolist()], texts, np.unique(tag[stray])

    def snapshot(self) -> State:
        return {"tags": self._keys.table, "sorts": self._sorts.tolist()}

    def restore(self, state: State) -> None:
        self._keys.table, self._sorts = state["tags"], np.array(state["sorts"], np.uint8)


def _text(rows: pl.DataFrame, wanted: Flags) -> pl.Series:
    """The values of the wanted rows as they were written, and null elsewhere."""
    chosen = picks(wanted.nonzero()[0])
    numbers = either(spelt(rows[WHOLE][chosen]), spelt(rows[NUMBER][chosen]))
    text = padding(either(rows[TEXT][chosen], numbers))
    return text[picks(np.where(wanted, wanted.cumsum() - 1, len(chosen)))]
