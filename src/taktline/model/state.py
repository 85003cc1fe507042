"""State and frames as bytes: JSON and Arrow, never pickle."""

import json
import struct
import zlib

import polars as pl

from taktline.model.batch import State

_LENGTH = struct.Struct("<I")


def pack(state: State) -> bytes:
    """A checksum, the length of a JSON header, that header, and an Arrow stream per frame."""
    plain, frames = {}, {}
    for name, value in state.items():
        if isinstance(value, pl.DataFrame):
            large = value.height > 1000
            stream = value.write_ipc_stream(None, compression="lz4" if large else "uncompressed")
            frames[name] = stream.getvalue()
        else:
            plain[name] = value
    header = json.dumps([plain, {name: len(data) for name, data in frames.items()}]).encode()
    body = b"".join([_LENGTH.pack(len(header)), header, *frames.values()])
    return _LENGTH.pack(zlib.crc32(body)) + body


def is_intact(blob: object) -> bool:
    """Whether these are undamaged bytes from `pack`."""
    if not isinstance(blob, bytes) or len(blob) < 8:
        return False
    return bool(_LENGTH.unpack_from(blob)[0] == zlib.crc32(memoryview(blob)[4:]))


def unpack(blob: bytes) -> State:
    """The state that `pack` was given. Raises ValueError if the bytes are damaged."""
    if not is_intact(blob):
        raise ValueError("its checksum is wrong")
    start = 8 + _LENGTH.unpack_from(blob, 4)[0]

    plain, sizes = json.loads(blob[8:start])
    state: State = plain
    for name, size in sizes.items():
        state[name] = pl.read_ipc_stream(blob[start : start + size])
        start += size
    return state
