"""Protocol Buffers."""

from bisect import bisect
from collections.abc import Collection
from functools import cached_property
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Literal

import polars as pl

from taktline.formats.whole.decoder import TypedDecoder
from taktline.model.errors import InputError
from taktline.model.format import (
    GUESS_FROM,
    MAX_RECORD,
    Cursor,
    Decoded,
    Decoder,
    Format,
    Supply,
    Unread,
)
from taktline.model.options import LocalPath, Settings

if TYPE_CHECKING:
    from taktline.formats.protobuf.schema import Messages

_AT_ONCE = 2**18
"""The values that are Python objects at a time."""
_MAX_CELLS = 60_000_000


class Protobuf(Format):
    """Protocol Buffers, by a descriptor set and the name of a message. Read only.

    Make the descriptor set with `protoc --include_imports --descriptor_set_out=plant.desc
    plant.proto`. A broker's payload is one message. In a file, each message follows its length.

    A proto3 field that was not sent is `0`, `false` or `""`, as its sender meant; one that can be
    absent (`optional`, in a `oneof`, or a message) is null, or its proto2 default. Enums are read
    by name; a proto3 value without one is its number in text. 64-bit integers are exact, and bytes
    are bytes. A map is a list of objects with `key` and `value`, by key. `Timestamp` is a time in
    nanoseconds (null for the year 1), `Duration` is seconds, wrappers are their value, and `Struct`
    is JSON text.

    A message that cannot be parsed, has a field of another type than the descriptor says, or has
    only unknown fields, is a reject; so is the last one of a file that was cut short. Other unknown
    fields are passed over, with a note.

    **Limits.** A message has 16 MiB, or less if it lists messages of many fields (1 MiB at 120).
    A list may take 256 MiB of memory, which is 6 million numbers, and a `Struct` has 1 MiB. A type
    has 10,000 fields and 32 levels, and does not contain itself. Timestamps lie between the years
    1678 and 2262. A file of nearly empty messages may give 60,000,000 cells at once.

    ```yaml
    format: {protobuf: {descriptor: plant.desc, message: plant.Reading}}
    ```
    """

    name = "protobuf"
    main = "descriptor"
    writes = False
    position = "message"

    class Options(Settings):
        descriptor: LocalPath
        """The descriptor set file."""

        message: str | None = None
        """The message's name, with or without its package. By default, the only one."""

        length: Literal["varint", "big-endian", "little-endian"] = "varint"
        """How a file spells each message's length: as a varint, or in four bytes."""

    options: Options

    def decoder(self, verbatim: Collection[str] = ()) -> Decoder:
        return _ProtobufDecoder(self.options)


class _ProtobufDecoder(TypedDecoder):
    """A cursor holds `row`, the messages read so far."""

    def __init__(self, options: Protobuf.Options) -> None:
        super().__init__()
        self._options = options

    @cached_property
    def _messages(self) -> "Messages":
        from taktline.formats.protobuf.schema import Messages

        return Messages(self._options.descriptor, self._options.message)

    def decode(self, data: bytes, cursor: Cursor, supply: Supply) -> Decoded:
        first = cursor.get("row", 0) + 1
        payloads, consumed = _split(data, self._options.length, first)
        few = first == 1 and len(payloads) < GUESS_FROM and len(data) < MAX_RECORD
        if few and supply is Supply.MORE:  # the time is guessed from the first rows
            return Decoded()
        if len(payloads) * self._messages.cells > max(_MAX_CELLS, 100 * consumed):
            raise InputError(
                f"its nearly empty messages make more than {_MAX_CELLS:,} cells at once. Check the "
                'option "length", or use a descriptor with only the fields that you need.'
            )
        decoded = self._read(payloads, first)
        cursor["row"], decoded.consumed = first + len(payloads) - 1, consumed
        if consumed < len(data) and supply is Supply.END:
            cursor["row"], decoded.consumed = cursor["row"] + 1, len(data)
            reason = 'the file ends within it. Copy the file again, or check the option "length".'
            decoded.unread.append(Unread(cursor["row"], data[consumed:], reason))
        return decoded

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        return self._read(payloads.fill_null(b"").to_list(), 0)

    def _read(self, payloads: list[bytes], first: int) -> Decoded:
        decoded, messages = Decoded(raw=lambda number: payloads[number - first]), self._messages
        ends, step = list(accumulate(map(len, payloads))), _AT_ONCE // messages.cells + 100
        start = 0
        while start < len(payloads):
            end = min(start + step, bisect(ends, ends[start] + messages.most // 8))
            rows = messages.parse(enumerate(payloads[start:end], first + start), decoded)
            self.add_records(decoded, rows, messages.frame)
            start = end
        if messages.has_strays:
            decoded.notes += [
                "Messages have fields that the descriptor lacks. Renew it to read them."
            ]
        decoded.frames = [
            pl.concat(run) for _, run in groupby(decoded.frames, key=lambda frame: frame.schema)
        ]
        return decoded


def _split(data: bytes, length: str, first: int) -> tuple[list[bytes], int]:
    """The whole messages at the start of the bytes, and where they end."""
    payloads, at, end = list[bytes](), 0, len(data)
    while at < end:
        if length != "varint":
            order: Literal["big", "little"] = "big" if length == "big-endian" else "little"
            size, start = int.from_bytes(data[at : at + 4], order), at + 4
        elif (size := data[at]) < 128:
            start = at + 1
        else:
            size, start = 0, end + 1
            for place, byte in enumerate(data[at : at + 5]):
                size |= (byte if place == 4 else byte & 127) << 7 * place
                if byte < 128:
                    start = at + place + 1
                    break
        if size > MAX_RECORD:
            raise InputError(
                f"message {first + len(payloads)} claims more than 16 MiB. Copy the file again, or "
                'check the option "length".'
            )
        if start + size > end:
            break
        payloads.append(data[start : (at := start + size)])
    return payloads, at
