"""Apache Parquet."""

from collections.abc import Collection
from typing import BinaryIO

import polars as pl

from taktline.formats.whole.decoder import ColumnarDecoder
from taktline.formats.whole.writing import Columnar
from taktline.model.format import Decoder


class Parquet(Columnar):
    """Apache Parquet: typed, compressed columns that every analyst's tool reads.

    Files are read and written in pieces, so memory follows the size of a row group, not of the
    file. A stopped run goes on at its row. Narrow and unsigned integers are read as 64-bit ones
    (128-bit where needed), categories as text, and times in nanoseconds, with zones as UTC.

    Files may differ in their columns: new ones are added, integers widen to decimals, and a value
    that cannot widen exactly is kept as text in `<field>_text`.

    Files are written with zstd and nanosecond times, and integers beyond 64 bits as decimals. A
    message is a whole file.

    **Limits.** 10,000 fields, 32 levels of nesting, 128 MiB in a row and 256 MiB in an unpacked
    message. Files are read by a second process, so a damaged one is an error and never a crash. On
    Linux it may take 1 GiB of memory and 64 times the file's size, at most 8 GiB.

    ```yaml
    format: parquet
    ```
    """

    name = "parquet"
    endings = ("pq",)

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return head.startswith(b"PAR1\x15")

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        return ColumnarDecoder("Parquet")

    def sink(self, rows: pl.LazyFrame, file: BinaryIO, group: int) -> None:
        rows.sink_parquet(file, row_group_size=group)
