"""Decides between the decimal point and the decimal comma, by the numbers that fit only one."""

from collections.abc import Sequence

import polars as pl

from taktline.formats.csv.options import CsvOptions
from taktline.formats.csv.values import MARKER, plainly
from taktline.model.errors import InputError

_AMBIGUOUS = r"^[+\-\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}-?$"
_COLUMN, _VOTE = pl.col("column"), pl.col("vote")


def votes(texts: pl.Series, thousands: str | None) -> pl.DataFrame:
    """For each text, whether it is a missing value's `marker` or a `number`, and its `vote`.

    That is the only decimal mark with which it is a number, or "?" if the two marks disagree.
    """
    point, comma = pl.col("point").is_not_null(), pl.col("comma").is_not_null()
    unsure = point & comma & pl.col("text").str.contains(_AMBIGUOUS)
    vote = pl.when(unsure).then(pl.lit("?")).when(point & ~comma).then(pl.lit("."))
    both = pl.LazyFrame({"text": texts}).with_columns(
        point=plainly(".", thousands), comma=plainly(",", thousands)
    )
    vote = vote.when(comma & ~point).then(pl.lit(","))
    marker = pl.col("text").str.contains(MARKER).fill_null(True)
    return both.select(marker=marker, number=point | comma, vote=vote).collect()


def holds_numbers(number: pl.Expr) -> pl.Expr:
    """Whether a column's cells are mostly numbers. A sensor that is mostly "Bad" counts too: it
    repeats that word, and not its numbers."""
    text = pl.col("text")
    return (number.mean() > 0.5) | (
        text.filter(number).n_unique() > 2 * text.filter(~number).n_unique()
    )


def numbers_among(cells: pl.DataFrame, names: Sequence[str], options: CsvOptions) -> pl.DataFrame:
    """The cells of the columns that hold mostly numbers, with their votes, in reading order."""
    types = [options.types.get(name) for name in names]
    declared = [index for index, kind in enumerate(types) if kind in ("integer", "decimal")]
    exempt = [index for index, kind in enumerate(types) if kind in ("text", "boolean")]
    voted = cells.hstack(votes(cells["text"], options.thousands)).filter(~pl.col("marker"))
    numeric = holds_numbers(pl.col("number")).over("column") | _COLUMN.is_in(declared)
    return voted.filter(numeric & ~_COLUMN.is_in(exempt)).sort("row", "column")


def shown_mark(numbers: pl.DataFrame, stamps: list[int], separator: str) -> str | None:
    """The mark that most columns have. The columns of `stamps` count only if no other does."""
    sure = numbers.filter(_VOTE != "?")
    if not (measured := sure.filter(~_COLUMN.is_in(stamps))).is_empty():
        sure = measured
    if sure.is_empty():
        return None
    sides = sure.group_by("column").agg((_VOTE == ",").mean() > 0.5)["vote"]
    commas, points = int(sides.sum()), int((~sides).sum())
    if points > commas or (points and separator == ","):
        return "."
    if commas > points:
        return ","
    point, comma = (sure.filter(mark == _VOTE).row(0, named=True) for mark in ".,")
    raise InputError(
        f'line {point["line"]} has "{point["text"]}" and line {comma["line"]} has '
        f'"{comma["text"]}". Set the option decimal: "." or decimal: "," to say which is a number.'
    )


def assumed_mark(numbers: pl.DataFrame, plain_point: bool) -> str | None:
    """The mark where no number shows it. Raises InputError if a value depends on a guess."""
    unsure = numbers.filter(_VOTE == "?")
    if unsure.is_empty():
        return None
    unsure = unsure.filter(pl.col("text").str.contains(",") | (not plain_point))
    if unsure.is_empty():
        return "."
    raise InputError(f"line {unsure['line'][0]}: {ambiguous(unsure['text'][0])}")


def mark_notes(
    numbers: pl.DataFrame, shown: str | None, names: Sequence[str], stamps: list[int]
) -> list[str]:
    """What the user should know about the mark that the numbers showed."""
    if shown is None:
        return []
    notes = ['Numbers have a decimal comma (option "decimal").'] if shown == "," else []
    against = numbers.filter(~_VOTE.is_in(["?", shown]), ~_COLUMN.is_in(stamps))
    return notes + [
        f'"{text}" in "{names[index]}" is kept as text, as the decimal mark is "{shown}".'
        for index, text in against.select("column", "text").head(1).rows()
    ]


def ambiguous(text: str) -> str:
    """Cause and remedy for a number such as 1,234."""
    own, other = (",", ".") if "," in text else (".", ",")
    return (
        f'"{text}" may have a decimal mark or a thousands mark, and no other number tells which. '
        f'Set the option decimal: "{own}" if it has three decimals, or decimal: "{other}" if it is '
        f"{text.replace(own, '')}."
    )
