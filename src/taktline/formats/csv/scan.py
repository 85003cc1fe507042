"""Parses rows with the types known so far, and finds each cell whose result cannot be trusted.

Polars reads 007 as 7, rounds a long id in a decimal column, takes a point for a decimal comma and
gives null for what it cannot read. Such cells are doubts: they are read again, from their text.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from taktline.formats.csv.bits import Bits, Mask
from taktline.formats.csv.options import CsvOptions
from taktline.formats.csv.records import Records
from taktline.formats.csv.values import missing_numbers, tidy
from taktline.model.schema import EXACT_IN_FLOAT

DTYPES: dict[str | None, pl.DataType] = {
    "integer": pl.Int64(),
    "unsigned": pl.UInt64(),
    "decimal": pl.Float64(),
    "boolean": pl.Boolean(),
    "text": pl.String(),
    None: pl.Null(),
}
"""The kinds of column. A column has none until it has had a value."""

NUMERIC = ("integer", "unsigned", "decimal")

_DOUBTS = pl.DataFrame(schema={"column": pl.Int64, "row": pl.Int64, "text": pl.String})


class Scan(NamedTuple):
    """A row of `values` for each line, in columns "0", "1", ..., which are text if of no kind.

    `doubts` has `column`, `row` and tidy `text`, in that order, for good rows only.
    """

    values: pl.DataFrame
    doubts: pl.DataFrame


class Reader:
    """How the columns of one input are parsed, given their kinds and the decimal mark."""

    def __init__(
        self,
        names: Sequence[str],
        kinds: Sequence[str | None],
        mark: str | None,
        options: CsvOptions,
    ) -> None:
        self.kinds, self.mark, self.missing = kinds, mark, options.missing
        self.schema = {str(index): DTYPES[kind or "text"] for index, kind in enumerate(kinds)}
        # Where the user asks for numbers, 007 is one.
        self.watched = np.array(
            [
                kind in NUMERIC
                and (name not in options.types or (kind == "decimal" and mark != "."))
                for name, kind in zip(names, kinds, strict=True)
            ]
        )

    def tidied(self, values: pl.DataFrame, text: bytes, separator: str) -> pl.DataFrame:
        """The values that were parsed from `text`, with tidy text columns."""
        texts = [index for index, kind in enumerate(self.kinds) if kind == "text"]
        padding = b' "\t\0\xc2\xef'.replace(separator.encode(), b"")
        if texts and (self.missing or any(start in text for start in padding)):
            return values.with_columns(
                tidy(pl.col(str(i)), self.missing).alias(str(i)) for i in texts
            )
        return values

    def suspect_numbers(self, values: pl.DataFrame) -> Iterator[tuple[int, Mask]]:
        """By column: decimals that are not finite or may be rounded, and `missing` numbers."""
        listed = missing_numbers(self.missing)
        for index, (kind, column) in enumerate(zip(self.kinds, values.get_columns(), strict=True)):
            if kind in NUMERIC if listed else kind == "decimal" and not _is_modest(column):
                numbers = column.fill_null(0).to_numpy()
                large = ~(np.abs(numbers) < EXACT_IN_FLOAT) & (kind == "decimal")
                yield index, (large | np.isin(numbers, listed)) & column.is_not_null().to_numpy()

    def suspect_spellings(self, text: bytes, edges: Bits) -> Bits:
        """Positions in cells that begin like 007, or have a point that may not be decimal.

        `edges` are the separators and line ends. Only those in `watched` columns matter.
        """
        codes = np.frombuffer(text, np.uint8)
        # Signs, spaces and quotes are gaps. One gap alone may be the dash or space within a date.
        gaps = Bits.where(codes, lambda part: part <= ord("-")) | edges
        leading = Bits.of(codes, ord("0")) & (edges | (gaps & gaps.next())).next()
        suspects = leading.next() - gaps
        if self.mark != "." and "decimal" in self.kinds:
            return suspects | Bits.of(codes, ord("."))
        return suspects - Bits.of(codes, ord(".")) if suspects else suspects


def scan(records: Records, reader: Reader) -> Scan:
    """Parse the records. Every cell of a column without a kind is a doubt, unless it is empty."""
    values = records.parse(reader.schema, comma=reader.mark == ",")
    doubtful = _unexplained_nulls(records, values)
    for index, suspect in reader.suspect_numbers(values):
        doubtful[index] |= suspect
    if suspects := reader.suspect_spellings(records.text, records.separators | records.line_ends):
        columns, rows = records.locate(suspects)
        chosen = np.append(reader.watched, False).take(columns, mode="clip")
        doubtful[columns[chosen], rows[chosen]] = True
    if unknown := [index for index, kind in enumerate(reader.kinds) if kind is None]:
        doubtful[unknown] = ~_nulls(values[:, unknown])
    doubts = _reread(doubtful, records)
    if records.split:
        doubts = pl.concat([doubts, _already_split(records)]).sort("column", "row")
    if not doubts.is_empty():
        doubts = doubts.with_columns(text=tidy(pl.col("text"), reader.missing))
    return Scan(reader.tidied(values, records.text, records.separator), doubts)


def _is_modest(decimals: pl.Series) -> bool:
    ends = (decimals.min(), decimals.nan_max())
    return all(not isinstance(end, float) or abs(end) < EXACT_IN_FLOAT for end in ends)


def _nulls(values: pl.DataFrame) -> Mask:
    return np.array([column.is_null().to_numpy() for column in values.get_columns()])


def _unexplained_nulls(records: Records, values: pl.DataFrame) -> Mask:
    """By column and row, the nulls of the rows that have more of them than empty cells."""
    doubtful = np.zeros((values.width, values.height), np.bool_)
    counts = [column.null_count() for column in values.get_columns()]
    if some := [index for index, count in enumerate(counts) if count]:
        doubtful[some] = _nulls(values[:, some])
    if sum(counts) > values.height // 4:
        edges = records.separators | records.line_ends
        filled = np.diff((edges.next() - edges).before(records.offsets))
        doubtful &= doubtful.sum(axis=0, dtype=np.int16) + filled != values.width
    return doubtful


def _reread(doubtful: Mask, records: Records) -> pl.DataFrame:
    doubtful &= records.good
    doubtful[:, list(records.split)] = False
    columns, rows = np.divmod(np.flatnonzero(doubtful), doubtful.shape[1])
    if not len(rows):
        return _DOUBTS
    schema = {str(index): pl.String() for index in range(len(doubtful))}
    chosen = np.flatnonzero(doubtful.any(axis=0))
    few = 4 * len(chosen) < doubtful.shape[1]
    texts = records.parse(schema, chosen if few else None)
    places = columns * texts.height + (chosen.searchsorted(rows) if few else rows)
    text = pl.concat(texts.get_columns()).gather(places)
    return pl.DataFrame({"column": columns, "row": rows, "text": text})


def _already_split(records: Records) -> pl.DataFrame:
    cells = [
        (column, row, cell)
        for row, record in records.split.items()
        if records.good[row]
        for column, cell in enumerate(record)
    ]
    return pl.DataFrame(cells, _DOUBTS.schema, orient="row")
