"""InfluxDB's line protocol."""

from collections.abc import Collection
from typing import Literal

import polars as pl

from taktline.model.format import Decoder, Format
from taktline.model.options import Names, Settings

_CELLS = 2**21  # written at a time, as each is a text on the way


class Influx(Format):
    """InfluxDB's line protocol, as Telegraf sends it. Files that end in `.lp` are this.

    Each line is a row with `time`, `measurement`, its tags as text, and its fields in their own
    types. Nanoseconds and 64-bit integers are exact. A line without a stamp has no `time`, so in a
    file it is a reject unless the stream's `time` says how to time it. A tag or field called
    `time` or `measurement` gets a `_` added, and so does a field with the name of one of its tags.

    Comments and blank lines are skipped. A bad line is a reject, and its neighbours go on. Limits,
    and what happens when a field appears or changes its type, are as for `jsonl`.

    In writing, every column but `time`, `measurement` and the `tags` is a field; lists and objects
    become JSON text. The protocol has no null, NaN, infinity or line break: the first three are
    left out, a line break is written as `\\n`, and a row without any value becomes a comment.

    ```yaml
    format: {influx: {precision: ms, measurement: press, tags: [machine]}}
    ```
    """

    name = "influx"
    timed = True
    endings = ("lp",)

    class Options(Settings):
        precision: Literal["s", "ms", "us", "ns"] | None = None
        """What stamps count. By default ns are written, and in reading the size of a stamp tells,
        for the years 2000 to 2099. Writing cuts off what is finer."""

        measurement: str | None = None
        """The measurement to write. By default the column `measurement`, or else `taktline`."""

        tags: Names = ()
        """The columns to write as tags."""

    options: Options

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        if b"=" not in head:
            return False
        from taktline.formats.influx.lines import are_points

        return are_points(head)

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        from taktline.formats.influx.decoder import InfluxDecoder

        return InfluxDecoder(self.options.precision, verbatim)

    def encode(self, frame: pl.DataFrame) -> bytes:
        return b"".join(line + b"\n" for line in self.encode_messages(frame))

    def encode_messages(self, frame: pl.DataFrame) -> list[bytes]:
        from taktline.formats.influx.writing import lines_of

        options, lines = self.options, list[bytes]()
        for part in frame.iter_slices(_CELLS // (frame.width + 1) + 1):
            spelt = lines_of(part, options.measurement, options.tags, options.precision or "ns")
            lines += spelt.cast(pl.Binary).to_list()
        return lines
