"""Apache Arrow IPC."""

from collections.abc import Collection
from typing import BinaryIO

import polars as pl

from taktline.formats.whole.decoder import ColumnarDecoder
from taktline.formats.whole.writing import Columnar
from taktline.model.format import Decoder


class Arrow(Columnar):
    """Apache Arrow IPC files and streams, and Feather files of version 2, compressed or not.

    Types, widening, resuming and limits are those of `parquet`; memory follows the size of a
    record batch. Dictionaries that grow by deltas are refused.

    Sinks write uncompressed IPC files, in types that old releases of Arrow read too. A message is
    a whole file or stream.

    ```yaml
    format: arrow
    ```
    """

    name = "arrow"
    endings = ("arrows", "feather", "ipc")

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        stream = head.startswith(b"\xff" * 4) and head[7:8] == b"\0" and head[9:12] == bytes(3)
        return stream or head.startswith(b"ARROW1\0\0")

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        return ColumnarDecoder("Arrow")

    def sink(self, rows: pl.LazyFrame, file: BinaryIO, group: int) -> None:
        rows.sink_ipc(file, record_batch_size=group, compat_level=pl.CompatLevel.oldest())
