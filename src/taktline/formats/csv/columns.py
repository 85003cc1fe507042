"""A stream's columns and their types, which change at exactly the row that calls for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from taktline.formats.csv.bits import Indexes, Mask
from taktline.formats.csv.dialect import unnamed
from taktline.formats.csv.marks import holds_numbers
from taktline.formats.csv.scan import DTYPES
from taktline.model.batch import RECORD
from taktline.model.errors import InputError
from taktline.model.format import MAX_FIELDS
from taktline.model.schema import EXACT_IN_FLOAT, sibling

_WHOLE, _NUMBER = pl.col("whole"), pl.col("number")
_NUMERIC = _WHOLE.is_not_null() | _NUMBER.is_not_null()
_FRACTION = _WHOLE.is_null() & _NUMBER.is_not_null()
_INEXACT = _WHOLE.is_not_null() & _NUMBER.is_null()
_SIGNED = _WHOLE.cast(pl.Int64, strict=False)
_UNSIGNED = _WHOLE.cast(pl.UInt64, strict=False)


def guess_kinds(cells: pl.DataFrame) -> dict[int, str]:
    """The kind of each column that has a value among these cells, which come with `meanings`."""
    unsigned = _SIGNED.is_null() & _UNSIGNED.is_not_null()
    huge = _WHOLE.is_not_null() & _SIGNED.is_null() & _UNSIGNED.is_null()
    codes = pl.col("text").str.contains(r"^[0-9]{2,}E[0-9]+$").all()  # such as the batch 12E3
    kind = (
        pl.when(pl.col("flag").is_not_null().all())
        .then(pl.lit("boolean"))
        .when(pl.col("padded").any() | codes | ~holds_numbers(_NUMERIC & ~huge))
        .then(pl.lit("text"))
        .when(_FRACTION.sum() > _INEXACT.sum())
        .then(pl.lit("decimal"))
        .when(unsigned.any() & (_WHOLE >= 0).all())
        .then(pl.lit("unsigned"))
        .otherwise(pl.lit("integer"))
    )
    return dict(
        cells.lazy().filter(~pl.col("absent")).group_by("column").agg(kind).collect().rows()
    )


@dataclass
class _Block:
    """Some rows' columns. Those in `changes` take the place of others, or join, from a row on."""

    columns: dict[str, pl.Series]
    records: Indexes
    notes: list[tuple[int, str]] = field(default_factory=list)
    changes: list[tuple[int, str, pl.Series]] = field(default_factory=list)


class Columns:
    """The kinds by name, in the order of their first appearance.

    `inexact` has the integer columns that once held a value too large for a float.
    """

    def __init__(self, declared: Mapping[str, str], verbatim: Collection[str]) -> None:
        self.declared = {**declared, **dict.fromkeys(verbatim, "text")}
        self.kinds: dict[str, str | None] = {}
        self.inexact: set[str] = set()

    def admit(self, names: Sequence[str], guessed: Mapping[int, str]) -> None:
        """Take in a file's columns. One that has neither name nor values is left out."""
        kinds = dict(self.kinds)
        for index, name in enumerate(names):
            kind = self.declared.get(name, guessed.get(index))
            if kind == "integer" and guessed.get(index) == "unsigned":
                kind = "unsigned"
            if kinds.get(name) is None and (kind or name != unnamed(index)):
                kinds[name] = kind
        if len(kinds) > MAX_FIELDS:
            raise InputError(
                f"the stream has more than {MAX_FIELDS} columns. Give inputs with other headers "
                "a stream of their own."
            )
        self.kinds = kinds

    def frames(
        self, names: Sequence[str], values: pl.DataFrame, doubts: pl.DataFrame, records: Indexes
    ) -> tuple[list[pl.DataFrame], list[str]]:
        """Scanned rows with their doubts settled, in a frame for each schema; and notes."""
        scanned = dict(zip(names, values.get_columns(), strict=True))
        block = _Block({}, records)
        for name, kind in self.kinds.items():
            known = kind is not None and name in scanned
            block.columns[name] = scanned[name] if known else _nulls(kind, len(records))
        if not doubts.is_empty():
            self._settle_all(block, names, doubts)
        self._watch_integers(block)
        notes = [note for _, note in sorted(block.notes)]
        frames, columns = [], block.columns
        changes = sorted(block.changes, key=lambda change: change[0])[::-1]
        for start, stop in pairwise(sorted({0, len(records), *(row for row, _, _ in changes)})):
            while changes and changes[-1][0] == start:
                _, name, changed = changes.pop()
                columns[name] = changed
            frame = pl.DataFrame({**columns, RECORD: records})
            frames.append(frame if stop - start == len(records) else frame[start:stop])
        self.kinds = {name: self.kinds[name] for name in columns}
        return frames, notes

    def _settle_all(self, block: _Block, names: Sequence[str], doubts: pl.DataFrame) -> None:
        doubts = self._read_as_each_kind(names, doubts)
        columns, starts = np.unique(doubts["column"].to_numpy(), return_index=True)
        spans = pairwise([*starts.tolist(), doubts.height])
        own = set(names)
        for column, (start, stop) in zip(columns.tolist(), spans, strict=True):
            name, cells = names[column], doubts[start:stop]
            values = block.columns.get(name)
            first = 0
            if self.kinds.get(name) is None:
                if cells["absent"].all():
                    continue
                cells = cells[cells["absent"].arg_min() or 0 :]
                first, self.kinds[name] = cells["row"][0], guess_kinds(cells[0])[column]
                values = _nulls(self.kinds[name], len(block.records))
                block.changes.append((first, name, values))
            assert values is not None
            if misfits := self._settle(block, name, values, cells):
                self._set_aside(block, name, own, pl.concat(misfits))

    def _read_as_each_kind(self, names: Sequence[str], doubts: pl.DataFrame) -> pl.DataFrame:
        """The cells with their value in a column of each kind. A declared kind takes more."""
        fixed = pl.col("column").is_in([i for i, name in enumerate(names) if name in self.declared])
        taken = ~pl.col("absent") & (fixed | ~pl.col("padded"))
        round_ = fixed & (_NUMBER.abs() <= EXACT_IN_FLOAT) & (_NUMBER.floor() == _NUMBER)
        whole = _WHOLE.fill_null(pl.when(round_).then(_NUMBER).cast(pl.Int128, strict=False))
        letter = pl.col("text").str.to_lowercase()
        true = pl.when(fixed & letter.is_in(["1", "-1", "t", "y"])).then(True)
        flag = true.when(fixed & letter.is_in(["0", "f", "n"])).then(False).otherwise("flag")
        return doubts.with_columns(
            integer=pl.when(taken).then(whole.cast(pl.Int64, strict=False)),
            unsigned=pl.when(taken).then(whole.cast(pl.UInt64, strict=False)),
            decimal=pl.when(taken).then(_NUMBER),
            boolean=pl.when(taken).then(flag),
            fraction=taken & _FRACTION,
            aside=pl.when(_INEXACT & ~pl.col("padded"))
            .then(_WHOLE.cast(pl.String))
            .otherwise("text"),
        )

    def _settle(
        self, block: _Block, name: str, values: pl.Series, cells: pl.DataFrame
    ) -> list[pl.DataFrame]:
        """Put the cells into their column. Returns the `row` and `text` of those that misfit."""
        kind = self.kinds[name] or "text"
        values.scatter(cells["row"], cells[kind])
        if kind == "text":
            return []
        misfit = cells[kind].is_null().to_numpy() & ~cells["absent"].to_numpy()
        rounded = []
        if kind == "integer" and (row := self._widens_at(name, values, cells)) is not None:
            later: Mask = cells["row"].to_numpy() >= row
            misfit &= ~(later & cells["fraction"].to_numpy())
            large = (~values.is_between(-EXACT_IN_FLOAT, EXACT_IN_FLOAT)).arg_true().cast(pl.Int64)
            wide = values.cast(pl.Float64).scatter(cells["row"], cells["decimal"])
            if len(large):
                rounded = [pl.DataFrame({"row": large, "text": values[large].cast(pl.String)})]
                wide.scatter(large, None)
            self.kinds[name] = "decimal"
            block.changes.append((row, name, wide))
        if not misfit.any():
            return rounded
        return [
            pl.DataFrame({"row": cells["row"], "text": cells["aside"]})[np.flatnonzero(misfit)],
            *rounded,
        ]

    def _widens_at(self, name: str, values: pl.Series, cells: pl.DataFrame) -> int | None:
        if name in self.declared or name in self.inexact or not cells["fraction"].any():
            return None
        row: int = cells["row"].filter(cells["fraction"])[0]
        return row if values[:row].is_between(-EXACT_IN_FLOAT, EXACT_IN_FLOAT).all() else None

    def _set_aside(self, block: _Block, name: str, own: set[str], misfits: pl.DataFrame) -> None:
        """Keep misfits in the sibling column, passing over names that the input itself uses."""
        aside = sibling(name)
        while aside in own or self.kinds.get(aside, "text") != "text":
            aside = sibling(aside)
        texts = block.columns.get(aside)
        if texts is None:
            texts, self.kinds[aside] = _nulls("text", len(block.records)), "text"
            row, text = misfits.sort("row").row(0)
            block.changes.append((row, aside, texts))
            note = f'"{text[:40]}" does not fit the type of "{name}". Such values are in "{aside}"'
            block.notes.append((row, f'{note} (options "types", "missing").'))
        texts.scatter(misfits["row"], misfits["text"])

    def _watch_integers(self, block: _Block) -> None:
        latest = block.columns | {name: values for _, name, values in block.changes}
        for name, kind in self.kinds.items():
            if kind == "integer" and name not in self.inexact:
                extremes = (latest[name].min(), latest[name].max())
                if any(isinstance(end, int) and abs(end) > EXACT_IN_FLOAT for end in extremes):
                    self.inexact.add(name)


@cache
def _no_values(kind: str | None) -> pl.Series:
    return pl.Series(dtype=DTYPES[kind])


def _nulls(kind: str | None, height: int) -> pl.Series:
    return _no_values(kind).clear(height)
