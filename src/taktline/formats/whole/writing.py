"""Writing a whole file from more rows than memory holds."""

import io
from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO

import polars as pl
from polars.exceptions import InvalidOperationError, PolarsError

from taktline.formats.whole.types import mapped, rows_in_piece
from taktline.model.format import Format


class Columnar(Format):
    """A format that Polars writes in groups of rows."""

    whole = True
    position = "row"

    @abstractmethod
    def sink(self, rows: pl.LazyFrame, file: BinaryIO, group: int) -> None:
        """Write the rows, `group` at a time."""

    def encode(self, frame: pl.DataFrame) -> bytes:
        file = io.BytesIO()
        self.write_whole(lambda: iter([frame]), file)
        return file.getvalue()

    def encode_messages(self, frame: pl.DataFrame) -> list[bytes]:
        return [self.encode(row) for row in frame.iter_slices(1)]

    def write_whole(self, frames: Callable[[], Iterator[pl.DataFrame]], file: BinaryIO) -> None:
        try:
            self._write(map(_portable, frames()), file)
        except InvalidOperationError:  # an integer has more digits than any decimal
            file.seek(0)
            file.truncate()
            self._write(frames(), file)

    def _write(self, frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
        from polars.io.plugins import register_io_source

        first, failures = next(frames), list[Exception]()

        def guarded(*_: object) -> Iterator[pl.DataFrame]:
            try:
                yield from chain([first], frames)
            except Exception as error:  # Polars would hide its kind
                failures.append(error)

        rows = register_io_source(guarded, schema=first.schema)
        try:
            self.sink(rows, file, min(rows_in_piece(first), 2**18))
        except PolarsError as error:
            if "IO error" in str(error) or "os error" in str(error):
                raise OSError(str(error).rpartition("IO error: ")[2]) from error
            raise
        if failures:
            raise failures[0]


def _portable(frame: pl.DataFrame) -> pl.DataFrame:
    """These formats have no 128-bit integers; only Polars could read the way it stores them."""

    def leaf(dtype: pl.DataType) -> pl.DataType:
        return pl.Decimal(38, 0) if dtype == pl.Int128 else dtype

    return pl.DataFrame([values.cast(mapped(values.dtype, leaf)) for values in frame])
