"""JSON lines and JSON."""

import io
import re
from collections.abc import Collection
from json import detect_encoding
from typing import Any, BinaryIO, ClassVar, Literal

import polars as pl

from taktline.model.format import Decoder, Format
from taktline.model.options import Names, Settings
from taktline.model.paths import members
from taktline.model.schema import printable

_LINES = re.compile(r'\s*\{\s*".*\}[ \t\r]*\n\s*\{')
_DOCUMENT = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')


class JsonLines(Format):
    """One JSON object on each line. Files that end in `.jsonl` or `.ndjson` are this.

    Files are UTF-8, or UTF-16 with a byte-order mark. Blank lines and CRLF are fine, and a line
    that is an array of objects gives a row for each. A line that cannot be read is a reject, and
    its neighbours go on.

    With `records`, each object is a document that holds rows. The fields of the enclosing objects
    come along, except those that hold lists; one whose name is taken gets its object's name, or
    `document`, in front. A document without the path is a reject, and so is one whose rows would
    take 200 times its size, or 256 MiB. `taktline inspect` guesses `records` and `embedded`.

    Types are guessed from the first 1,000 records (at most 4 MiB), or from the first message. A
    field of mixed kinds takes the kind with the most distinct values. From then on:

    - A new field, nested or not, becomes a column at the record that brings it.
    - Integers are exact up to 128 bits. They widen to decimals if none so far was beyond 2^53.
    - Any other value that does not fit, such as "n/a" among numbers or a list of mixed kinds, is
      kept as text in the column `<field>_text`. Text stays text: "007" never becomes 7.
    - "n/a" and "NaN" in a field that has no type yet are null, and leave its type open.
    - `NaN` and `Infinity` are read as decimals, and written as `null`.
    - An empty object is null until its field has fields. Of a key that an object holds twice, the
      last value that is not null counts.
    - A field whose name is empty, or taken by such a text column or by Taktline, gets a `_` added.

    A record or document may have 16 MiB, 32 levels of nesting and a million objects and lists, and
    a stream 10,000 fields; a record beyond that is a reject. A file is refused if the rows in 4 MiB
    of it, times the stream's fields, exceed 60 million. Where hundreds of fields are new in one
    piece of input, their columns may appear, and widen, some records early; no value changes.

    Times are written as ISO 8601 with an offset, and bytes as Base64.

    ```yaml
    format: jsonl
    ```
    """

    name = "jsonl"
    endings: ClassVar[tuple[str, ...]] = ("ndjson",)

    class Options(Settings):
        records: str | None = None
        """The dotted path, through lists too, to the records within each document. An object of
        equally long arrays there gives a row for each index. `.` is the document itself, and
        `curves.` each object in the list `curves`."""

        embedded: Names = ()
        """Fields whose text is JSON, by their dotted path from the top of the document. They
        become nested fields; text that is not JSON is kept."""

        types: dict[str, Literal["integer", "decimal", "text", "boolean"]] = {}  # noqa: RUF012
        """The types of some fields, by their dotted path, where the first record misleads."""

    options: Options

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        text = head.decode(detect_encoding(head), "replace")
        by_line = bool(_LINES.match(text))
        return by_line if cls.position == "line" else not by_line and bool(_DOCUMENT.match(text))

    def survey(self, file: BinaryIO) -> dict[str, dict[str, Any]]:
        from taktline.formats.json.survey import guess_options

        return {"data": guess_options(file, self.position == "line", super().survey(file)["data"])}

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        from taktline.formats.json.decoder import JsonDecoder
        from taktline.formats.json.records import Unwrapping

        records, embedded = self.options.records, self.options.embedded
        unwrapping = Unwrapping(records, embedded) if records or embedded else None
        return JsonDecoder(verbatim, self.position == "line", unwrapping, self.options.types)

    def encode(self, frame: pl.DataFrame) -> bytes:
        return _lines(frame)

    def encode_messages(self, frame: pl.DataFrame) -> list[bytes]:
        return _lines(frame).split(b"\n")[:-1]


class Json(JsonLines):
    """JSON, and the default for brokers.

    A file is an array of objects, of any size, or one or more objects, pretty-printed or not. Each
    object is a record and a row. After a broken one, reading goes on at the next line that starts
    with a brace and is indented no more than the first record. A file is written as one array.

    A message is an object, an array of objects, or several lines of objects. One that is a bare
    number, text or boolean, or a list of them, gives the field `value`. Each row is written as one
    object.

    Encodings, options, types and limits are those of `jsonl`.

    ```yaml
    format: {json: {records: result.readings}}
    ```
    """

    name = "json"
    endings = ()
    position = "record"
    between = b",\n"
    closing = b"\n]\n"

    def opening(self, columns: list[str]) -> bytes:
        return b"[\n"

    def encode(self, frame: pl.DataFrame) -> bytes:
        return _lines(frame)[:-1].replace(b"\n", self.between)


def _lines(frame: pl.DataFrame) -> bytes:
    if any(map(_needs_spelling, frame.dtypes)):
        frame = pl.DataFrame({values.name: spelled(values) for values in frame})
    buffer = io.BytesIO()
    frame.write_ndjson(buffer)
    return buffer.getvalue()


def _needs_spelling(dtype: object) -> bool:
    """Whether a type holds bytes, which Polars cannot write, or times that lack an offset."""
    if isinstance(dtype, pl.Struct):
        return any(map(_needs_spelling, members(dtype).values()))
    if isinstance(dtype, pl.List | pl.Array):
        return _needs_spelling(dtype.inner)
    return isinstance(dtype, pl.Binary) or (isinstance(dtype, pl.Datetime) and not dtype.time_zone)


def spelled(values: pl.Series) -> pl.Series:
    """The values with bytes as Base64, and with an offset on every time."""
    return printable(values, "UTC")
