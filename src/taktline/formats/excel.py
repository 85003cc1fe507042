"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Collection, Iterator
from typing import Any, BinaryIO, Literal

import polars as pl
from pydantic import Field

from taktline.formats.whole.apart import read_apart
from taktline.formats.whole.decoder import limits, table_names
from taktline.formats.whole.sheets import LINE_BREAK, Text
from taktline.model.batch import RECORD, State
from taktline.model.errors import InputError
from taktline.model.format import Cursor, Decoded, Decoder, Format, Supply, Unread
from taktline.model.options import Names, Settings


class Excel(Format):
    """A sheet of an .xlsx, .xlsm, .xls or .ods workbook, as people save it. Read only.

    Titles, headers, unit rows and types are found as in `csv`, and records are numbered as the
    sheet's rows. Numbers keep all their digits; those stored as text are read as numbers, but `007`
    stays text. A number is its value, not its looks: 50% is 0.5. A formula gives its saved value.
    Dates and times are ISO 8601 text without a zone, ready for `time`, also from two columns; spans
    are text such as `36:00:00`. A cell that does not fit its column, such as a remark or `#DIV/0!`,
    is kept in `<field>_text`; `#N/A` is null, as is any error cell of an .xls file.

    A workbook with several sheets that are not empty needs `sheet`; `inspect` gives a stream for
    each. A message is a whole workbook.

    **Limits.** 10,000 columns. A workbook may unpack to 256 MiB and 100 times its size, at most
    4 GiB. A sheet is read at once, by a second process, with the cap on memory of `parquet`;
    the empty cells between its first and its last value count too.

    ```yaml
    format: {excel: {sheet: Line 1, missing: [-200]}}
    ```
    """

    name = "excel"
    main = "sheet"
    whole = True
    writes = False
    position = "row"
    endings = ("xlsx", "xlsm", "xls", "ods")

    class Options(Settings):
        sheet: str | None = None
        """The sheet's name. By default, the only one that is not empty."""

        skip: int | None = Field(None, ge=0, le=100_000)
        """The number of rows above the header, or above the first row if there is no header."""

        header: bool | None = None
        """Whether there is a row that names the columns."""

        unit_rows: int | None = Field(None, ge=0, le=100)
        """The number of rows between the header and the data. The first gives the units."""

        columns: Names = ()
        """Names for the first columns that are in use, in place of the header's."""

        types: dict[str, Literal["integer", "decimal", "text", "boolean"]] = Field(
            default_factory=dict
        )
        """Fixed types by field. A value that does not fit goes to the column `<field>_text`."""

        missing: Names = ()
        """Further values that mean "no value", such as -200 or Bad."""

        decimal: Literal[".", ","] | None = None
        """The decimal mark of numbers that are stored as text."""

    options: Options

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        if head.startswith(b"PK\3\4"):
            return b"xl/w" in head or b"xl/_rels" in head or b"opendocument.spreadsheet" in head
        return head.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        return _SheetDecoder(self, verbatim)

    def survey(self, file: BinaryIO) -> dict[str, dict[str, Any]]:
        given, tables = super().survey(file)["data"], []
        for text in self.texts("heads", file):
            for guessed in self.as_csv(text.decimal).survey(io.BytesIO(text.data)).values():
                own = {key: guessed[key] for key in guessed if key in self.Options.model_fields}
                if text.decimal == ".":  # no more than a default, which a later file may belie
                    own.pop("decimal", None)
                tables.append((text.sheet, {"sheet": text.sheet} | own | given))
        return table_names(tables) or {"data": given}

    def texts(self, part: str, file: BinaryIO) -> Iterator[Text]:
        """The `chosen` sheet, or the `heads` of all."""
        sheet, mark = self.options.sheet, self.options.decimal
        return read_apart(f"sheets:{part}", "Excel", file, sheet, mark, limits())

    def as_csv(self, mark: str) -> Format:
        """The format of a sheet's text."""
        options = self.options.model_dump(exclude={"sheet"}, exclude_unset=True)
        fixed = {"separator": "\t", "decimal": mark, "encoding": "utf-8"}
        return Format.build({"csv": options | fixed})


class _SheetDecoder(Decoder):
    """A cursor holds `offset`, the bytes of the sheet's text that were read, and `text`."""

    def __init__(self, format: Excel, verbatim: Collection[str]) -> None:
        self._format, self._verbatim, self._mark = format, verbatim, "."
        self._csv = format.as_csv(self._mark).decoder(verbatim)

    def decode_whole(self, file: BinaryIO, cursor: Cursor) -> Iterator[Decoded]:
        passed, data, text = cursor.setdefault("offset", 0), b"", None
        for text in self._format.texts("chosen", file):
            data, passed = data + text.data[passed:], max(passed - len(text.data), 0)
            if not passed:
                decoded = self._decode(text, data, cursor, Supply.MORE)
                data = data[decoded.consumed :]
                yield decoded
        if text:
            yield self._decode(text, data, cursor, Supply.END)

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        decoded = Decoded(raw=lambda index: payloads[index] or b"")
        for index, payload in enumerate(payloads.fill_null(b"")):
            try:
                pieces = list(self.decode_whole(io.BytesIO(payload), {}))
            except InputError as error:
                decoded.unread.append(Unread(index, payload, str(error)))
                continue
            record = pl.lit(index, pl.Int64).alias(RECORD)
            for piece in pieces:
                decoded.frames += [frame.with_columns(record) for frame in piece.frames]
                decoded.unread += [unread._replace(record=index) for unread in piece.unread]
                decoded.notes += piece.notes
                decoded.fields |= piece.fields
        return decoded

    def snapshot(self) -> State:
        return self._csv.snapshot()

    def restore(self, state: State) -> None:
        self._csv.restore(state)

    def _decode(self, text: Text, data: bytes, cursor: Cursor, supply: Supply) -> Decoded:
        if text.decimal != self._mark:
            types, self._mark = self.snapshot(), text.decimal
            self._csv = self._format.as_csv(self._mark).decoder(self._verbatim)
            self.restore(types)
        decoded = self._csv.decode(data, cursor.setdefault("text", {}), supply)
        cursor["offset"] += decoded.consumed
        decoded.notes += text.notes if supply is Supply.END else []
        if text.breaks:
            mended = pl.col(pl.String).str.replace_all(LINE_BREAK, "\n", literal=True)
            decoded.frames = [frame.with_columns(mended) for frame in decoded.frames]
        return decoded
