"""CSV and TSV, as machines, historians and spreadsheets save them."""

from collections.abc import Collection
from typing import Any, BinaryIO, ClassVar

import polars as pl

from taktline.formats.csv.decoder import CsvDecoder
from taktline.formats.csv.dialect import guess_dialect
from taktline.formats.csv.lines import guess_codec
from taktline.formats.csv.options import CsvOptions
from taktline.formats.csv.writing import CsvWriting
from taktline.formats.whole.decoder import table_names
from taktline.model.format import Decoder, Format, Supply


class Csv(Format):
    """Rows of cells between separators, as machines, historians and spreadsheets save them.

    **Reading.** What the options leave out is guessed from each file's first lines: the separator,
    the decimal mark, titles above the header and units below it. Empty lines, repeated headers,
    spaces around cells and empty columns without a name are passed over. Below a changed header,
    rows go to the columns that it names. Where nothing tells whether `1,234` has decimals, reading
    stops with a message that names the line and the option.

    Types come from the first 1,000 lines of rows. Dates stay text, and so does a column with
    numbers such as `007`. Integers widen to decimals at the row that has one, unless an earlier
    value would be rounded. Any other value that does not fit is kept in the column `<field>_text`.
    Booleans are true/false, yes/no and on/off, also in German and French. An empty cell is null;
    so are `NA`, `n/a`, `NaN`, `null`, `None`, `-` and the like, except in a text column.

    A line with too many or too few cells, an unclosed quote or wrong bytes is a reject, and its
    neighbours go on. Messages may each have a header, or share the first one's, or use `columns`.

    **Recordings.** Where the lines above the table give a start (a date and time, or a FILETIME)
    and the first column counts from it in a stated unit, that column becomes `time`, exact to the
    nanosecond; an empty one is counted in the stated step. A later block of such lines starts
    anew. To keep the counts, name their column under `time`. Tables side by side, each with its
    own clock, need `clock`; `inspect` gives a stream for each. A footer such as `EOF` is no row.

    **Writing** follows `separator`, `decimal`, `encoding` and `header`. Times are ISO 8601 with
    all their digits, lists and objects are JSON, and bytes are Base64. Text that a spreadsheet
    would run, such as `=cmd()`, gets an apostrophe in front. Each message has its own header.

    **Limits.** A record has at most 16 MiB and 1,000 lines, and a stream 10,000 columns. Guesses
    rest on at most 4 MiB and 300,000 cells. The table must begin within 300 lines, or at `skip`.
    Times from a start without an offset are wall-clock times: for a recording that spans a clock
    change, set the stream's `zone` to the offset at its start.

    ```yaml
    format: {csv: {separator: ";", decimal: ",", missing: [-200], types: {batch: text}}}
    ```
    """

    name = "csv"
    main = "separator"
    endings: ClassVar[tuple[str, ...]] = ("txt", "dat", "lvm", "log", "asc")
    usual_separator: ClassVar[str] = ","

    class Options(CsvOptions):
        pass

    options: Options

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        return CsvDecoder(self.options, verbatim)

    def survey(self, file: BinaryIO) -> dict[str, dict[str, Any]]:
        start, dialect, supply = b"", None, Supply.MORE
        while dialect is None and supply is Supply.MORE:
            start += (more := file.read(max(2**17, len(start))))
            supply = Supply.MORE if more else Supply.END
            dialect = guess_dialect(start, self.options, supply)
        found = dict(dialect or {}, encoding=guess_codec(start, supply, True))
        names = ("encoding", "separator", "decimal", "skip", "header", "unit_rows")
        guessed = {name: found[name] for name in names if found.get(name) is not None}
        guessed |= super().survey(file)["data"]
        clocks = dialect.get("clocks", []) if dialect else []
        if not dialect or len(clocks) < 2 or self.options.clock is not None:
            return {"data": guessed}
        firsts = [dialect["columns"][clock["channels"][0]] for clock in clocks]
        return table_names([(first, guessed | {"clock": first}) for first in firsts])

    def opening(self, columns: list[str]) -> bytes:
        return self._writing().opening(columns)

    def encode(self, frame: pl.DataFrame) -> bytes:
        return self._writing().rows(frame)

    def encode_messages(self, frame: pl.DataFrame) -> list[bytes]:
        return self._writing().messages(frame)

    def widen_file(self, old: BinaryIO, new: BinaryIO, columns: list[str], rows: int) -> None:
        self._writing().widen(old, new, columns, rows)

    def _writing(self) -> CsvWriting:
        return CsvWriting(self.options, self.options.separator or self.usual_separator)


class Tsv(Csv):
    """Rows of cells between tabs. It reads as `csv` does, has the same options, and writes tabs.

    ```yaml
    format: {tsv: {columns: [ts, index, power], types: {index: integer}}}
    ```
    """

    name = "tsv"
    endings = ("tab",)
    usual_separator = "\t"
