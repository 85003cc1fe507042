"""Apache Avro."""

import bz2
import json
import lzma
import zlib
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, BinaryIO

import polars as pl
from pydantic import ConfigDict, Field

from taktline.formats.avro.schema import MEMORY, Records
from taktline.formats.whole.apart import broken
from taktline.formats.whole.decoder import TypedDecoder
from taktline.model.errors import InputError, PipelineError
from taktline.model.format import GUESS_FROM, MAX_RECORD, Decoded, Decoder, Format, Unread
from taktline.model.options import LocalPath, Settings

_MAGIC = b"Obj\1"
_MAX_BLOCK = 64 * 2**20


class Avro(Format):
    """Apache Avro: container files, and single records as messages. Read only.

    Files bring their schema, and may be packed with deflate, snappy, zstandard, bzip2 or xz. They
    are read block by block, a stopped run goes on at its row, and columns widen as in `parquet`.

    A message is a container file, or one record of `schema`, with or without the five bytes that a
    schema registry puts in front. No registry is asked. A message that the schema does not explain
    to its last byte is a reject.

    Timestamps, dates, times, decimals and UUIDs are read as such, enums as text, and bytes as
    bytes. A map is a list of objects with `key` and `value`. A union of several types besides null
    is an object with a field for each, such as `value.double` and `value.string`.

    **Limits.** A block may unpack to 64 MiB and hold 4 million records; a message has 16 MiB. The
    lists of one record may take 256 MiB of memory: some 6 million floats, or 200,000 pairs of time
    and value. A schema has 10,000 fields and 32 levels, and does not contain itself. Decimals have
    38 digits; a value beyond its type refuses its file or message.

    ```yaml
    format: {avro: {schema: reading.avsc}}
    ```
    """

    name = "avro"
    main = "schema"
    whole = True
    writes = False
    position = "row"

    class Options(Settings):
        model_config = ConfigDict(serialize_by_alias=True)

        schema_file: LocalPath | None = Field(None, alias="schema")
        """The .avsc file for messages that are single records."""

        prefix: bool | None = None
        """Whether messages begin with a registry's five bytes. By default, whichever fits."""

    options: Options

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return head.startswith(_MAGIC)

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        return _AvroDecoder(self.options)


class _AvroDecoder(TypedDecoder):
    def __init__(self, options: Avro.Options) -> None:
        super().__init__()
        self._options = options

    def pieces(self, file: BinaryIO, row: int) -> Iterator[Decoded]:
        try:
            yield from _container(file, row)
        except InputError:
            raise
        except Exception as error:  # fastavro and the codecs have no common kind
            if isinstance(error, OSError) and error.errno:
                raise
            raise broken("Avro", error) from error

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        if self._options.schema_file is None:
            decoded = super().decode_messages(payloads)
            hint = 'it is a single record, or no Avro. Set the option "schema" to its .avsc file.'
            decoded.unread = [
                u if u.raw.startswith(_MAGIC) else u._replace(reason=hint) for u in decoded.unread
            ]
            return decoded
        records, messages = self._records, payloads.fill_null(b"").to_list()
        decoded = Decoded(raw=messages.__getitem__, fields=records.fields)
        rows, size = dict[int, Any](), 0
        for index, payload in enumerate(messages):
            is_file = payload.startswith(_MAGIC)
            if is_file or records.load(len(rows), size) > MEMORY // 8:
                self.add_records(decoded, rows, records.frame)
                size = 0
            if is_file:
                self.add_file(decoded, index, payload)
                continue
            try:
                rows[index], size = self._record(payload), size + len(payload)
            except (ValueError, InputError) as error:
                decoded.unread.append(Unread(index, payload, str(error)))
        self.add_records(decoded, rows, records.frame)
        return decoded

    @cached_property
    def _records(self) -> Records:
        path = self._options.schema_file
        assert path
        try:
            return Records(json.loads(path.read_bytes()))
        except Exception as error:
            cause = str(error).rstrip(".")
            raise PipelineError(f'"schema": {path} is no usable Avro schema: {cause}.') from error

    def _record(self, payload: bytes) -> Any:
        if len(payload) > MAX_RECORD:
            raise ValueError("it has more than 16 MiB. Send smaller messages.")
        prefix, found = self._options.prefix, []
        starts = [5] * (prefix is not False and payload[:1] == b"\0") + [0] * (not prefix)
        for start in starts:
            try:
                found.append(self._records.read(payload[start:]))
            except InputError:
                raise
            except Exception:  # fastavro has no kind of its own
                continue
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError('it fits with and without a registry prefix. Set the option "prefix".')
        raise ValueError('it is not a record of the schema. Check the options "schema", "prefix".')


def _container(file: BinaryIO, row: int) -> Iterator[Decoded]:
    """fastavro's own reader would unpack a block of any size."""
    if file.read(4) != _MAGIC:
        raise ValueError("it does not begin as one")
    header: dict[bytes, bytes] = {}
    while count := _long(file):
        if count < 0:
            _long(file)
        if len(header) + abs(count) > 1000:
            raise ValueError("its header is too long")
        header |= {_bytes(file, MAX_RECORD): _bytes(file, MAX_RECORD) for _ in range(abs(count))}
    records, sync = Records(json.loads(header[b"avro.schema"])), file.read(16)
    if len(sync) < 16:
        raise ValueError("it ends within its header")
    rows, size = list[Any](), 0
    while first := file.read(1):
        count, packed = _long(file, first), _bytes(file, _MAX_BLOCK)
        if file.read(16) != sync or count < 0:
            raise ValueError("a block does not end where it should")
        if count > 2**22:
            raise InputError("a block has more than 4 million records. Save it in smaller blocks.")
        if row < count:
            block = _unpacked(header.get(b"avro.codec", b"null").decode(), packed)
            for some, load in records.read_block(block, count):
                rows += some[row:]
                row, size = max(row - len(some), 0), size + load
                if size >= (MEMORY // 8 if len(rows) >= GUESS_FROM else MEMORY):
                    yield Decoded([records.frame(rows)], fields=records.fields)
                    rows, size = [], 0
        else:
            row -= count
    if rows:
        yield Decoded([records.frame(rows)], fields=records.fields)


def _long(file: BinaryIO, first: bytes = b"") -> int:
    number = 0
    for shift in range(0, 70, 7):
        if not (byte := (not shift and first) or file.read(1)):
            break
        number |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return (number >> 1) ^ -(number & 1)
    raise ValueError("it ends within a block")


def _bytes(file: BinaryIO, most: int) -> bytes:
    if not 0 <= (size := _long(file)) <= most:
        raise _too_large()
    if len(data := file.read(size)) < size:
        raise ValueError("it ends within a block")
    return data


def _unpacked(codec: str, data: bytes) -> bytes:
    most = _MAX_BLOCK + 1
    if codec == "deflate":
        data = zlib.decompressobj(-15).decompress(data, most)
    elif codec == "bzip2":
        data = bz2.BZ2Decompressor().decompress(data, most)
    elif codec == "xz":
        data = lzma.LZMADecompressor(memlimit=2**28).decompress(data, most)
    elif codec == "zstandard":
        import zstandard

        data = zstandard.ZstdDecompressor().stream_reader(data).read(most)
    elif codec == "snappy":
        import cramjam

        if cramjam.snappy.decompress_raw_len(data[:-4]) >= most:
            raise _too_large()
        data, check = bytes(cramjam.snappy.decompress_raw(data[:-4])), data[-4:]
        if zlib.crc32(data) != int.from_bytes(check):
            raise ValueError("a block fails its checksum")
    elif codec != "null":
        raise InputError(f'its codec "{codec[:20]}" is not known. Save it with deflate.')
    if len(data) >= most:
        raise _too_large()
    return data


def _too_large() -> InputError:
    return InputError(
        "it is damaged, or a block unpacks to more than 64 MiB. Copy it again, or save it in "
        "smaller blocks."
    )
