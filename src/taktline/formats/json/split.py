"""Cuts files and messages into records, without reading their values."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, getincrementaldecoder
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from taktline.formats.json.document import Document, Place, past
from taktline.formats.json.syntax import BOOLEAN, MAX_NESTED, NOT_FINITE, SPACE, STRING, is_crowded
from taktline.formats.json.text import NEWLINE, Mask, Spans, Text
from taktline.model.format import MAX_RECORD, Cursor

_WIDE = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}
_BRACE, _BRACKET, _RETURN = b"{[\r"
_BLANK = re.compile(rb"(?:[ \t\r\n]|\xef\xbb\xbf)*+")
_MAY_BE_BLANK = np.isin(np.arange(256), list(b" \t\r\n\xef"))
_OTHER_ARRAY = re.compile(rb"\[[ \t\r\n]*+(?!\{)")
_ANY_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_SCALAR = f"{SPACE}(?:{_ANY_NUMBER}|{STRING}|{BOOLEAN}|{NOT_FINITE}|null){SPACE}"
_BARE = rf"\A\x{{FEFF}}?(?:{_SCALAR}|{SPACE}\[{_SCALAR}(?:,{_SCALAR})*\]{SPACE})\z"


class Split(NamedTuple):
    """The records at the start of some bytes, the objects in them, and the cursor behind them."""

    records: Spans
    objects: Spans
    consumed: int
    cursor: Cursor
    size: int
    """What was consumed, counted in UTF-8."""


def split_file(
    data: bytes, cursor: Cursor, last: bool, by_line: bool, arrays: bool = True
) -> Split:
    """The whole records in a file's next bytes.

    A record that outgrows the limit is given once, unfinished. The cursor then holds a stand-in
    for it, which is put before the following bytes until its end is found.
    """
    given, wide = len(data), cursor.get("encoding") if cursor else _WIDE.get(data[:2])
    if wide:
        characters = getincrementaldecoder(wide)("surrogatepass").decode(data)
        data = characters.encode(errors="surrogatepass")
    stand_in = cursor.get("skipping", "").encode()
    text = Text(stand_in + data)
    records, consumed, moved = (_lines if by_line else _document)(text, cursor, last)
    if stand_in:
        records, consumed = records[1:], consumed - len(stand_in)
    objects = records
    if text.data:
        objects = filled(records) if by_line else records
        objects = _taken_apart(objects) if arrays else objects
    size = consumed
    if wide:
        taken = data[:size].decode(errors="surrogatepass").encode(wide, "surrogatepass")
        consumed, moved = given if last else len(taken), moved | {"encoding": wide}
    return Split(records, objects, consumed, moved if consumed else cursor, size)


def _lines(text: Text, cursor: Cursor, last: bool) -> tuple[Spans, int, Cursor]:
    """One record for each line, numbered by line."""
    ends, size = np.flatnonzero(text.codes == NEWLINE), len(text.data)
    starts = np.append(0, ends + 1)
    before, rest = cursor.get("lines", 0), int(starts[-1])
    skipping = _overlong(rest, size, cursor) and not last
    moved = {"lines": before + len(ends), "skipping": "x" * skipping}
    if rest < size and (last or skipping):
        ends, rest = np.append(ends, size), size
    numbers = np.arange(before + 1, before + 1 + len(ends))
    return Spans(text, starts[: len(ends)], ends, numbers), rest, moved


def _document(text: Text, cursor: Cursor, last: bool) -> tuple[Spans, int, Cursor]:
    """One record for each object at the top level or in an array there, numbered in turn."""
    document, place, size = Document(text, True), Place(**cursor.get("place", {})), len(text.data)
    starts, ends, rest = document.split(0, size, place, last)
    skipping = ""
    if _overlong(rest, size, cursor):
        skipping = document.stand_in(rest)
        starts, ends, rest = np.append(starts, rest), np.append(ends, size), size
    before = cursor.get("records", 0) - bool(cursor.get("skipping"))
    moved = {"records": before + len(ends), "skipping": skipping, "place": asdict(place)}
    numbers = np.arange(before + 1, before + 1 + len(ends))
    return Spans(text, starts, ends, numbers), rest, moved


def split_messages(messages: list[bytes]) -> Spans:
    """The records in messages, numbered by message. A bare value becomes the field `value`."""
    spans = joined(messages)
    if (spans.text.codes[spans.starts] != _BRACE).any():
        bare = spans.text.cut(spans.starts, spans.ends).str.contains(_BARE)
        if bare.any():
            wrapped = [
                b'{"value":%b}' % message.removeprefix(BOM_UTF8) if wrap else message
                for message, wrap in zip(messages, bare.to_list(), strict=True)
            ]
            spans = joined(wrapped)
    codes, spans = spans.text.codes, filled(spans)
    lines = np.flatnonzero(codes == NEWLINE)
    if len(lines) == len(messages):
        return _taken_apart(spans)
    fresh = lines[codes.take(lines + 1, mode="clip") == _BRACE]
    return _taken_apart(spans, fresh.searchsorted(spans.ends) > fresh.searchsorted(spans.starts))


def joined(messages: list[bytes]) -> Spans:
    """One span for each message, numbered from 0."""
    sizes = np.fromiter(map(len, messages), np.intp, len(messages))
    ends = np.cumsum(sizes + 1) - 1
    return Spans(Text(b"\n".join([*messages, b""])), ends - sizes, ends, np.arange(len(ends)))


def filled(spans: Spans) -> Spans:
    """The spans without the blanks in front of them, and less those that hold nothing else."""
    firsts = spans.text.codes.take(spans.starts, mode="clip")
    starts = spans.starts + (firsts == _RETURN)
    for index in np.flatnonzero(_MAY_BE_BLANK[firsts] & (starts < spans.ends)).tolist():
        starts[index] = past(_BLANK, spans.text.data, starts[index], spans.ends[index])
    starts = np.where(spans.sizes > MAX_RECORD, spans.starts, starts)
    return replace(spans, starts=starts)[starts < spans.ends]


def _taken_apart(spans: Spans, several: Mask | bool = False) -> Spans:
    """The spans with each array of objects, and each that holds `several`, cut into its objects."""
    text, parts, done = spans.text, [], 0
    arrays = text.codes.take(spans.starts, mode="clip") == _BRACKET
    if not (wanted := (arrays | several) & (spans.sizes <= MAX_RECORD)).any():
        return spans
    tame = bytearray(text.data)  # without the records whose brackets would fill the memory
    for index in np.flatnonzero(spans.sizes > MAX_NESTED).tolist():
        start, end = int(spans.starts[index]), int(spans.ends[index])
        if end - start > MAX_RECORD or is_crowded(text.data, start, end):
            wanted[index], tame[start:end] = False, bytes(end - start)
    chosen = np.flatnonzero(wanted)
    document, counts = Document(Text(bytes(tame))), np.ones(len(spans), np.intp)
    for index in chosen.tolist():
        start, end = int(spans.starts[index]), int(spans.ends[index])
        if not _OTHER_ARRAY.match(text.data, start, end):
            starts, ends, _ = document.split(start, end, Place(indent=0), last=True)
            parts += [(spans.starts[done:index], spans.ends[done:index]), (starts, ends)]
            counts[index], done = len(starts), index + 1
    parts.append((spans.starts[done:], spans.ends[done:]))
    starts, ends = map(np.concatenate, zip(*parts, strict=True))
    return Spans(text, starts, ends, spans.numbers.repeat(counts))


def _overlong(start: int, end: int, cursor: Cursor) -> bool:
    """Whether the unfinished record is beyond the limit, or the stand-in for one that is."""
    return end - start > MAX_RECORD or (start == 0 < end and bool(cursor.get("skipping")))
