"""Splits one record into cells, forgiving stray spaces and quotes.

This is the slow way, for a file's first lines and for records that Polars would misread.
"""

import re
from enum import Enum, auto
from functools import cache

from taktline.model.format import MAX_FIELDS

MAX_LINES = 1000
"""A quote that is not closed within this many lines is taken for a stray one."""


class Unclosed(Enum):
    """Why a record has no cells."""

    SO_FAR = auto()
    FOR_GOOD = auto()


def split_record(
    text: bytes, start: int, limit: int, separator: str, quote: str, width: int = MAX_FIELDS
) -> tuple[list[bytes], int] | Unclosed:
    """The cells of the record at `start`, and the offset of its line end.

    `limit` must follow a line end. Past MAX_FIELDS, the rest of the line is one more cell.
    A record that runs over a line end and past `width` cells is taken for a stray quote's work.
    """
    end = first_end = _run(b"\r\n", text, start)
    between = separator.encode()
    if not quote or text.find(b'"', start, end) < 0:
        return text[start:end].split(between, MAX_FIELDS), end
    cells: list[bytes] = []
    while len(cells) < MAX_FIELDS:
        quoted = _quoted(between).match(text, start, limit)
        if quoted and quoted[2]:
            cell, end = quoted[1].replace(b'""', b'"'), quoted.end()
        elif quoted and quoted.end() == limit:
            return Unclosed.SO_FAR
        else:
            end = _run(b"\r\n" + between, text, start)
            cell = text[start:end]
            if quoted and cell.count(b'"') % 2:
                return Unclosed.FOR_GOOD
        cells.append(cell)
        if text[end] in b"\r\n":
            return cells, end
        if end > first_end and len(cells) >= width:
            return Unclosed.FOR_GOOD
        start = end + 1
    return [*cells, b""], _run(b"\r\n", text, start)


def _run(ends: bytes, text: bytes, start: int) -> int:
    found = _any_of(ends).search(text, start)
    return found.start() if found else len(text)


@cache
def _any_of(characters: bytes) -> re.Pattern[bytes]:
    return re.compile(b"[%b]" % re.escape(characters))


@cache
def _quoted(separator: bytes) -> re.Pattern[bytes]:
    spaces = b"[%b]*+" % b" \t".replace(separator, b"")
    opening = rb'(?:\xef\xbb\xbf)?%b"' % spaces
    closing = rb'"%b(?=[%b\r\n])' % (spaces, re.escape(separator))
    return re.compile(rb'%b((?:[^"]++|"")*+)(%b)?' % (opening, closing))
