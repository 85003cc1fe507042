"""Finds the objects in an array, or in a series of objects that may span lines.

A record ends at its matching bracket. One that is broken would swallow its neighbours, so it ends
before the next *fresh* line: one that starts with a brace, indented no more than the first record.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from taktline.formats.json.syntax import MAX_NESTED, is_whole
from taktline.formats.json.text import NEWLINE, QUOTE, Mask, Places, Text
from taktline.model.errors import InputError
from taktline.model.format import MAX_DEPTH, MAX_RECORD

_BRACE, _BRACKET, _CLOSING_BRACKET = b"{[]"
_GAP = re.compile(rb"(?:[ \t\r\n,]|\xef\xbb\xbf)*+")
_OTHER_LINE = re.compile(rb"[^\n]*+")
_OTHER_ITEM = re.compile(rb'(?:"[^"\n]*+"?|[^,{\]\n"])*+')
_IS_GAP = np.isin(np.arange(256), list(b" \t\r\n,"))
_IS_INDENT = np.isin(np.arange(256), list(b" \t"))
_MAX_INDENT = 32
_MAX_REOPENED = 1000
_MAX_BRACKETS = 3 * MAX_NESTED


@dataclass
class Place:
    """What a search must know of the bytes before it."""

    in_array: bool = False
    indent: int | None = None
    column: int = 0


class Document:
    """The matching brackets of a text. Strings end with their line, so a lost quote stays local.

    Opening brackets are kept sorted by depth, which makes the items of an array neighbours.
    """

    def __init__(self, text: Text, may_refuse: bool = False) -> None:
        self._text = text
        self._runs: dict[int, tuple[Places, Places]] = {}
        codes = np.frombuffer(text.masked, np.uint8)
        folded = codes | 32
        marked = (codes == QUOTE) | (codes == NEWLINE) | (folded == _BRACE) | (folded == _BRACE + 2)
        if may_refuse and np.count_nonzero(marked) > 4 * _MAX_BRACKETS:
            raise _crowded()
        places = np.flatnonzero(marked)
        tokens = codes[places]
        quoted = np.logical_xor.accumulate(tokens == QUOTE)
        lines = np.flatnonzero(tokens == NEWLINE)
        if quoted[lines].any():
            quoted[lines[0] :] ^= np.repeat(quoted[lines], np.diff(lines, append=len(tokens)))
        brackets = np.flatnonzero((tokens > QUOTE) & ~quoted)
        if may_refuse and len(brackets) > _MAX_BRACKETS:
            raise _crowded()
        self._newlines, self._brackets = places[lines], places[brackets]
        opens = tokens[brackets] | 32 == _BRACE
        self._depths = np.cumsum(opens.view(np.int8) * 2 - 1, dtype=np.int32)
        levels = self._depths + ~opens
        order = np.argsort(levels, kind="stable")
        opening = np.flatnonzero(opens[order])
        first, then = order[opening], np.append(order, order[-1:])[opening + 1]
        closed = (levels[then] == levels[first]) & ~opens[then]
        self._starts = self._brackets[first]
        self._ends = np.where(closed, self._brackets[then] + 1, len(codes) + 1)
        self._ranks = np.zeros(len(order), np.intp)
        self._ranks[first] = np.arange(len(first))

    def split(self, at: int, end: int, place: Place, last: bool) -> tuple[Places, Places, int]:
        """The starts and ends of the whole records between two offsets, and where the rest starts.

        An array that is still open at the `last` byte is reported as an empty record.
        """
        data, start = self._text.data, at
        starts: list[Places] = [np.empty(0, np.intp)]
        ends = starts.copy()
        while (at := past(_GAP, data, at, end)) < end:
            if data[at] == (_CLOSING_BRACKET if place.in_array else _BRACKET):
                place.in_array, at = not place.in_array, at + 1
                continue
            if data[at] in (_BRACE, _BRACKET):
                if place.indent is None:
                    column = self._column(start, at, place)
                    place.indent = column if column <= _MAX_INDENT else 0
                rank = int(self._ranks[self._brackets.searchsorted(at)])
                if (run := self._run(rank, end, place.indent)).stop > rank:
                    starts.append(self._starts[run])
                    ends.append(self._ends[run])
                    at = int(ends[-1][-1])
                    continue
                stop = self._doubtful_end(rank, end, place.indent, last)
            else:
                other = _OTHER_ITEM if place.in_array else _OTHER_LINE
                stop = past(other, self._text.masked, at, end)
                stop = stop if stop < end else None
            if stop is None:
                if not last:
                    break
                stop, place.in_array = end, False
            starts.append(np.array([at]))
            ends.append(np.array([stop]))
            at = stop
        if last and place.in_array:
            starts.append(np.array([end]))
            ends.append(np.array([end]))
            place.in_array = False
        place.column = self._column(start, at, place)
        return np.concatenate(starts), np.concatenate(ends), at

    def stand_in(self, at: int) -> str:
        """A few invalid characters that end where the unfinished record from `at` will."""
        masked = self._text.masked
        depth = 0
        if masked[at] in (_BRACE, _BRACKET):
            depth = 1 + int(self._depths[-1] - self._depths[self._brackets.searchsorted(at)])
        line = max(at, masked.rfind(b"\n"))
        if len(masked) - line <= _MAX_INDENT + 1 and masked[line:].isspace():
            tail = masked[line:].decode()
        else:
            tail = '"' * (masked.count(b'"', line) % 2) + "\\" * masked.endswith(b"\\")
        return f"{'{' * min(depth, _MAX_REOPENED)}x{tail}"

    def _column(self, start: int, at: int, place: Place) -> int:
        newline = self._text.data.rfind(b"\n", start, at)
        return at - newline - 1 if newline >= 0 else place.column + at - start

    def _run(self, rank: int, end: int, indent: int) -> slice:
        """The neighbours from this one on that close before `end` and hold no fresh line."""
        if indent not in self._runs:
            codes = self._text.codes
            leads = self._newlines + 1
            for _ in range(indent):
                leads += _IS_INDENT[codes.take(leads, mode="clip")]
            fresh = np.append(leads[codes.take(leads, mode="clip") == _BRACE], len(codes))
            limits = fresh[fresh.searchsorted(self._starts, "right")]
            sound = self._ends <= limits
            joined = sound & np.append(sound[1:] & self._adjacent, False)
            self._runs[indent] = limits, np.flatnonzero(~joined)
        limits, breaks = self._runs[indent]
        if self._ends[rank] > limits[rank]:
            return slice(rank, rank)
        stop = breaks[breaks.searchsorted(rank)] + 1
        return slice(rank, rank + int(self._ends[rank:stop].searchsorted(end, "right")))

    @cached_property
    def _adjacent(self) -> Mask:
        """Whether only a gap lies between a closing bracket and the next object of its depth."""
        codes, at, goal = self._text.codes, self._ends[:-1].copy(), self._starts[1:]
        moving = np.flatnonzero((at < goal) & (goal - at <= 2 * _MAX_INDENT))
        while len(moving := moving[_IS_GAP[codes[at[moving]]]]):
            at[moving] += 1
        adjacent: Mask = (at == goal) & (codes[goal] == _BRACE)
        return adjacent

    def _doubtful_end(self, rank: int, end: int, indent: int, last: bool) -> int | None:
        """Where a record ends that is unclosed or holds a fresh line; None if bytes are lacking."""
        data = self._text.data
        start, close = int(self._starts[rank]), int(self._ends[rank])
        fresh = int(self._runs[indent][0][rank])
        if fresh >= end:
            return None
        limit, reach = min(end, start + MAX_RECORD), 2 * (fresh - start)
        while True:
            reach *= 2
            stop = min(start + reach, limit)
            lines = data[start : close if close <= stop else data.rfind(b"\n", start, stop) + 1]
            if (whole := is_whole(lines)) is not None:
                return close if whole else fresh
            if stop == limit:
                return fresh if last or end > limit else None


def _crowded() -> InputError:
    return InputError(
        "it has millions of brackets, quotes or line ends with next to nothing between them. The "
        f"limits for a record are {MAX_DEPTH} levels and {MAX_NESTED:,} objects and lists. Check "
        "that it is JSON, and save the rows as JSON lines."
    )


def past(pattern: re.Pattern[bytes], data: bytes, at: int, end: int) -> int:
    """The offset behind what the pattern matches there."""
    match = pattern.match(data, at, end)
    return match.end() if match else at
