"""The whole lines in some bytes, as they were saved and as UTF-8."""

import codecs
import re
from typing import Any

import numpy as np

from taktline.formats.csv.aligned import squeezed
from taktline.formats.csv.bits import Bits, Indexes
from taktline.model.format import MAX_RECORD, Supply

LF, CR = 10, 13
_KEPT_OF_LONG_LINE = 2**16

# Wrong bytes stay wrong in UTF-8, where they are found line by line.
codecs.register_error("taktline.spoil", lambda error: ("\udcff", getattr(error, "end", 0)))


def codec_of(encoding: str | None, start: bytes) -> str:
    """The encoding with its byte order, which only the start of an input tells."""
    if encoding != "utf-16":
        return encoding or "utf-8"
    return "utf-16-be" if start.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"


def guess_codec(data: bytes, supply: Supply, at_start: bool) -> str | None:
    """The encoding that the first whole line beyond ASCII shows; None until there is one."""
    start = data[:64] if at_start else b""
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) or (
        start[:2].count(0) == 1 and len(start) < 3 * start.count(0)
    ):
        sample = start[: len(start) // 2 * 2]
        candidates = ["utf_16_le", "utf_16_be"] if 0 in start[:2] else ["utf_16"]
    elif data.isascii():
        return None
    else:
        first = int((np.frombuffer(data, np.uint8) > 127).argmax())
        sample, *rest = re.split(rb"[\r\n]", data[first : first + MAX_RECORD], maxsplit=1)
        if not rest and supply is not Supply.END:
            return None
        if as_utf8(sample, "utf-8-sig") == sample.removeprefix(codecs.BOM_UTF8):
            return "utf-8"
        # Western text has few such bytes in a row; other scripts have little else.
        other_script = re.search(rb"[\x80-\xff]{5}", sample)
        candidates = ["cp1251", "cp1253", "cp932", "gb18030"] if other_script else ["cp1252"]
    from charset_normalizer import from_bytes

    # A lone degree sign counts as chaos, so no amount of that may rule a candidate out.
    best = from_bytes(sample, cp_isolation=candidates, threshold=100, enable_fallback=False).best()
    return codec_of(codecs.lookup(best.encoding).name, data) if best else "utf-8"


def as_utf8(data: bytes, codec: str) -> bytes:
    """The same text in UTF-8; invalid wherever `data` is."""
    if codec == "utf-8":
        return data
    return data.decode(codec, "taktline.spoil").encode(errors="surrogatepass")


def wrong_bytes(codec: str) -> str:
    """Cause and remedy for bytes that are not in the expected encoding."""
    return (
        f'the bytes are not {codec.upper()} text. Set the option "encoding" to the one that was '
        "used, such as utf-8, utf-16, cp1252 or latin-1."
    )


class Lines:
    """Lines that end in LF, CRLF or CR, counted from 0.

    Line `i` is `data[bounds[i]:bounds[i + 1]]` and `text[offsets[i]:offsets[i + 1]]`; in `text`
    the last one has a line end too.
    """

    def __init__(self, data: bytes, codec: str, supply: Supply, at_start: bool = True) -> None:
        self.data, self.codec, self.supply = data, codec, supply
        self._feed, self._return = "\n".encode(codec), "\r".encode(codec)
        self.unit = np.dtype({"utf-16-le": "<u2", "utf-16-be": ">u2"}.get(codec, "u1"))
        self.bounds = _bounds(data, self.unit, supply is Supply.END)
        unended = supply is Supply.END and bool(self.bounds[-1] < len(data))
        if unended:
            self.bounds = np.append(self.bounds, len(data))
        self.text, self.offsets, self._squeezed = data, self.bounds.copy(), False
        if unended or codec != "utf-8":
            self.text = as_utf8(data[: self.bounds[-1]], codec) + b"\n" * unended
            self.offsets = _bounds(self.text, np.dtype("u1"), final=True)
        if at_start and len(self) and self.text.startswith(codecs.BOM_UTF8):
            self.offsets[0] = len(codecs.BOM_UTF8)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def squeeze(self) -> None:
        """Let runs of spaces count as one in `text`."""
        if not self._squeezed:
            self.text, self._squeezed = (
                squeezed(self.text[self.offsets[0] : self.offsets[-1]]),
                True,
            )
            self.offsets = _bounds(self.text, np.dtype("u1"), final=True)

    def raw(self, first: int, stop: int) -> bytes:
        """Lines as they were saved, without the last line end. Of an overlong one, the start."""
        start = self.bounds.item(first)
        end = self.bounds.item(stop) if stop < len(self.bounds) else len(self.data)
        if end - start > MAX_RECORD:
            return self.data[start : start + _KEPT_OF_LONG_LINE]
        whole = self.data[start:end]
        return whole.removesuffix(self._feed).removesuffix(self._return)

    def reach(self, first: int, count: int, size: int) -> tuple[int, bool]:
        """The end of up to `count` lines within `size` bytes, and whether more input leaves it."""
        if first > len(self):
            return len(self), self.supply is Supply.END
        limit, stop = self.bounds.item(first) + size, min(first + count, len(self))
        if self.bounds.item(stop) > limit:
            stop = int(self.bounds.searchsorted(limit, "right")) - 1
        full = stop == first + count or len(self.data) > limit
        return stop, full or self.supply is Supply.END


def _bounds(data: bytes, unit: np.dtype[Any], final: bool) -> Indexes:
    """Zero, then the offset after each line end. A last CR counts only if no LF can follow."""
    codes = np.frombuffer(data, unit, len(data) // unit.itemsize)
    feeds = Bits.of(codes, LF)
    ends = feeds.next()
    if b"\r" in data:
        ends |= Bits.of(codes, CR).next() - feeds
    bounds = np.concatenate([[0], ends.positions() * unit.itemsize])
    return bounds[:-1] if not final and len(codes) and codes[-1] == CR else bounds
