"""Prints frames to standard output, for people or for programs."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from taktline.engine.notices import printable
from taktline.model.errors import PipelineError, Unavailable
from taktline.model.format import Format
from taktline.model.schema import as_text, concat
from taktline.model.time import INSTANT, ISO_8601

TABLE_ROWS = 100
CELL = 200


def show(frames: Iterable[pl.DataFrame], format: str, most: int = TABLE_ROWS) -> None:
    """Print one result, which comes as one or more frames with the same columns."""
    if format == "table":
        _table(frames, most)
        return
    if format == "parquet" and sys.stdout.isatty():
        raise PipelineError("Parquet is not text. Send it to a file, as in: > result.parquet")
    for data in _encoded(iter(frames), Format.build(str(format))):
        try:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise Unavailable(f"cannot write the result: {error.strerror}.") from error


def _encoded(frames: Iterator[pl.DataFrame], format: Format) -> Iterator[bytes]:
    if format.whole:
        yield format.encode(concat(frames))
        return
    first = next(frames)
    yield format.opening(first.columns)
    for index, frame in enumerate(frame for frame in chain([first], frames) if frame.height):
        yield format.between * bool(index) + format.encode(frame)
    yield format.closing


def _table(frames: Iterable[pl.DataFrame], most: int) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    heads, total = [], 0
    for frame in frames:
        heads += [frame.head(most - total)] if total < most else []
        total += frame.height
    shown = concat(heads)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in shown:
        numeric = column.dtype.is_numeric()
        table.add_column(Text(_plain(column.name)), justify="right" if numeric else "left")
    for row in zip(*map(_cells, shown), strict=True):
        table.add_row(*map(Text, row))
    # Lines may be longer than the terminal is wide: a number that is cut short would mislead.
    Console(width=1_000_000).print(table)
    if total > most:
        note = f"The first {most} of {total:,} rows. For all of them, add --format csv."
        print(note, file=sys.stderr)


def _cells(column: pl.Series) -> list[str]:
    if column.dtype == INSTANT:
        column = column.dt.strftime(ISO_8601)
    elif column.dtype == pl.Duration:
        column = column.dt.to_string("polars")
    return ["" if cell is None else _plain(cell) for cell in as_text(column)]


def _plain(text: str) -> str:
    """Text that cannot steer a terminal, and fits a line."""
    short = text if len(text) <= CELL else f"{text[:CELL]}..."
    return printable(short)
