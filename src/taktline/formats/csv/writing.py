"""Rows as CSV text, and a written file again under a wider header."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import polars as pl

from taktline.formats.csv.lines import codec_of
from taktline.formats.csv.options import CsvOptions
from taktline.model.errors import OutputLost, PipelineError
from taktline.model.schema import as_text, printable
from taktline.model.time import ISO_8601

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"
_NUMBER = r"^[+-][0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?$"


class CsvWriting:
    """Spells headers and rows in one dialect."""

    def __init__(self, options: CsvOptions, separator: str) -> None:
        self._options, self._separator = options, separator
        self._codec = codec_of(options.encoding, b"")
        self._mark = "\ufeff" if options.encoding == "utf-16" else ""

    def opening(self, columns: list[str]) -> bytes:
        """The byte-order mark, if the encoding needs one, and the header."""
        header = ""
        if self._options.header is not False:
            header = self._separator.join(self._names(columns)) + "\n"
        return self._encoded(self._mark + header)

    def rows(self, frame: pl.DataFrame) -> bytes:
        """A line for each row."""
        text = self._spell(frame)
        return text if self._codec == "utf-8" else self._encoded(text.decode())

    def messages(self, frame: pl.DataFrame) -> list[bytes]:
        """Each row under a header of its own, since a reader may join at any message."""
        opening = self.opening(frame.columns)
        lines = io.StringIO(self._spell(frame).decode(), newline="\n")
        return [opening + self._encoded(record) for record in _records(lines)]

    def widen(self, old: BinaryIO, new: BinaryIO, columns: list[str], rows: int) -> None:
        """Copy rows under the header for `columns`, leaving the cells' bytes as they are."""
        text = io.TextIOWrapper(old, self._options.encoding or "utf-8", newline="\n")
        try:
            records = _records(text)
            had, wanted = self._cells(next(records, "")), self._names(columns)
            places = {name: index for index, name in enumerate(had)}
            order = [places.get(name, -1) for name in wanted]
            added = self._separator * (len(wanted) - len(had))
            appends = wanted[: len(had)] == had
            new.write(self.opening(columns))
            while batch := list(islice(records, min(rows, 10_000))):
                rows -= len(batch)
                if appends:
                    lines = [record + added for record in batch]
                else:
                    cells = ([*self._cells(record), ""] for record in batch)
                    lines = [self._separator.join([row[i] for i in order]) for row in cells]
                new.write(self._encoded("\n".join([*lines, ""])))
        except (UnicodeError, IndexError):
            raise OutputLost("the file was changed since it was written.") from None
        finally:
            text.detach()
        if rows:
            raise OutputLost(f"the file lacks {rows} of the rows that were written to it.")

    def _names(self, columns: list[str]) -> list[str]:
        spelled = self._spell(pl.DataFrame({"name": columns}, {"name": pl.String}))
        return list(_records(io.StringIO(spelled.decode(), newline="\n")))

    def _cells(self, record: str) -> list[str]:
        if '"' not in record:
            return record.split(self._separator)
        separator = re.escape(self._separator)
        return re.findall(f'((?:"[^"]*")+|[^{separator}]*){separator}', record + self._separator)

    def _spell(self, frame: pl.DataFrame) -> bytes:
        buffer = io.BytesIO()
        pl.DataFrame([self._plain(values) for values in frame]).write_csv(
            buffer,
            include_header=False,
            separator=self._separator,
            datetime_format=ISO_8601,
            decimal_comma=self._options.mark == ",",
            # An empty line would be no row at all.
            null_value='""' if frame.width == 1 else "",
        )
        return buffer.getvalue()

    def _plain(self, values: pl.Series) -> pl.Series:
        """Values in a type that fits a cell."""
        values = printable(values, "UTC")
        dtype = values.dtype
        if dtype.is_nested():
            return as_text(values)
        if isinstance(dtype, pl.Duration):
            return values.dt.to_string("iso")
        if dtype in (pl.String, pl.Categorical, pl.Enum) and self._options.escape_formulas:
            text = values.cast(pl.String)
            if (risky := text.str.contains(_FORMULA)).any():
                risky = (risky & ~text.str.contains(_NUMBER)).fill_null(False)
                return ("'" + text).zip_with(risky, text).alias(values.name)
        return values

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode(self._codec)
        except UnicodeEncodeError as error:
            raise PipelineError(
                f'"{text[error.start]}" cannot be written in {self._codec}. '
                'Set the option "encoding" to utf-8.'
            ) from None


def _records(lines: Iterator[str]) -> Iterator[str]:
    """Records without their line ends, from lines in which only whole cells are quoted."""
    for line in lines:
        parts, quotes = [line], line.count('"')
        while quotes % 2 and (line := next(lines, "")):
            parts.append(line)
            quotes += line.count('"')
        yield "".join(parts).removesuffix("\n")
