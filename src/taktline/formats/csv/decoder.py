"""Reads files and messages: guesses the dialect once, then scans the rows in blocks."""

import codecs
from collections.abc import Callable, Collection
from copy import copy
from dataclasses import dataclass, field
from functools import cache, partial
from typing import cast

import numpy as np
import polars as pl

from taktline.formats.csv.bits import Indexes
from taktline.formats.csv.clean import read_clean
from taktline.formats.csv.clocks import CHANGED_HEADER, follow, on_clock
from taktline.formats.csv.columns import Columns, guess_kinds
from taktline.formats.csv.dialect import Dialect, name_columns, sample, set_clock
from taktline.formats.csv.headings import drop_headings
from taktline.formats.csv.layout import is_value
from taktline.formats.csv.lines import Lines, as_utf8, codec_of, guess_codec
from taktline.formats.csv.marks import ambiguous, votes
from taktline.formats.csv.options import CsvOptions
from taktline.formats.csv.records import TOO_LONG, Records, bare
from taktline.formats.csv.scan import NUMERIC, Reader, Scan, scan
from taktline.formats.csv.values import meanings, plainly
from taktline.model.batch import Field, State
from taktline.model.errors import InputError, StateError, nearest
from taktline.model.format import MAX_RECORD, Cursor, Decoded, Decoder, Supply, Unread
from taktline.model.paths import respelt
from taktline.model.units import known_unit

_VERSION = 1
_WARY_CALLS = 15
_BLOCK_CELLS = 2**22


@dataclass
class _Reading:
    """One call's lines and results. `numbers` has the record number of each line."""

    lines: Lines
    numbers: Indexes
    messages: bool = False
    result: Decoded = field(default_factory=Decoded)
    stops: dict[int, int] = field(default_factory=dict)

    def raw(self, line: int) -> bytes:
        return _raw(self.lines, self.stops, 0, line)

    def end_of_message(self, line: int) -> int:
        return int(self.numbers.searchsorted(self.numbers[line], "right"))


class CsvDecoder(Decoder):
    """A cursor holds `line`, the lines read so far, `codec`, `dialect` and `overlong`."""

    def __init__(self, options: CsvOptions, verbatim: Collection[str]) -> None:
        self._options, self._verbatim = options, verbatim
        self._columns = Columns(options.types, verbatim)
        self._marks: dict[str, str] = {}
        self._of_messages: Dialect | None = None
        self._wary = 0
        self._last: tuple[bytes, Dialect] | None = None

    def snapshot(self) -> State:
        return {
            "version": _VERSION,
            "kinds": [[name, kind] for name, kind in self._columns.kinds.items()],
            "inexact": sorted(self._columns.inexact),
            "marks": dict(self._marks),
            "messages": self._of_messages,
        }

    def restore(self, state: State) -> None:
        if state["version"] != _VERSION:
            raise StateError("the stored CSV types are from another release. Upgrade Taktline.")
        self._columns.kinds, self._columns.inexact = dict(state["kinds"]), set(state["inexact"])
        self._marks, self._of_messages = dict(state["marks"]), state["messages"]

    def decode(self, data: bytes, cursor: Cursor, supply: Supply) -> Decoded:
        if not cursor and supply is Supply.END and (alike := self._decode_alike(data, cursor)):
            return alike
        shown = None
        if not self._options.encoding and not cursor.get("shown"):
            shown = guess_codec(data, supply, "dialect" not in cursor)
        if not shown and (clean := self._decode_clean(data, cursor, supply)):
            return clean
        codec = shown or cursor.get("codec") or codec_of(self._options.encoding, data)
        lines = Lines(data, codec, supply, at_start="dialect" not in cursor)
        # The first line is the rest of an overlong one, which was counted when it began.
        first = int(cursor.get("overlong", False))
        before = cursor.get("line", 0) - first
        reading = _Reading(lines, np.arange(before + 1, before + len(lines) + 1))
        result = reading.result
        result.raw = partial(_raw, lines, reading.stops, before + 1)
        dialect = cursor.get("dialect")
        if dialect is None:
            if (dialect := self._begin(lines, result)) is None:
                result.consumed = len(data) if supply is Supply.END else 0
                return result
            first = min(dialect["start"], len(lines))
            plain = dialect["header"] and first == 1 and not dialect["units"] and codec == "utf-8"
            self._last = (data[: lines.bounds[1]], dialect) if plain else None
        if shown:
            cursor["shown"] = True
            if shown != "utf-8":
                result.notes.append(f'The text is read as {shown} (option "encoding").')
        stop, dialect = self._read(reading, range(first, len(lines)), dialect)
        overlong = stop > len(lines) and supply is not Supply.END
        if stop == len(lines) and len(data) - lines.bounds[stop] > MAX_RECORD:
            result.unread.append(Unread(before + stop + 1, lines.raw(stop, stop + 1), TOO_LONG))
            stop, overlong = stop + 1, True
        if overlong:
            # The last character stays, as it may be a CR that ends the line.
            result.consumed = max(0, (len(data) // lines.unit.itemsize - 1) * lines.unit.itemsize)
        else:
            result.consumed = int(lines.bounds[min(stop, len(lines))])
        cursor.update(line=before + stop, codec=codec, dialect=dialect, overlong=overlong)
        return result

    def decode_messages(self, payloads: pl.Series) -> Decoded:
        raw: list[bytes] = payloads.fill_null(b"").to_list()
        texts, data = raw, b"\n".join([*raw, b""])
        if (encoding := self._options.encoding or "utf-8") != "utf-8" or codecs.BOM_UTF8 in data:
            texts = [as_utf8(p, codec_of(encoding, p)).removeprefix(codecs.BOM_UTF8) for p in raw]
            data = b"\n".join([*texts, b""])
        lines = Lines(data, "utf-8", Supply.END, at_start=False)
        ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        reading = _Reading(lines, ends.searchsorted(lines.bounds[1:]), messages=True)
        result = reading.result
        result.raw, result.consumed = raw.__getitem__, len(raw)
        starts: list[int] = reading.numbers.searchsorted(np.arange(len(raw) + 1)).tolist()
        heads = {} if self._options.header is False else _heads(texts, starts)
        index, dialect = 0, self._of_messages
        while index < len(raw):
            first = starts[index]
            if dialect is None or (index in heads and _is_new_head(heads[index], dialect)):
                try:
                    dialect = self._begin(Lines(texts[index], "utf-8", Supply.END), result, True)
                except InputError as error:
                    result.unread.append(Unread(index, raw[index], str(error)))
                    dialect = None
                if dialect is None:
                    index, dialect = index + 1, self._of_messages
                    continue
                first += dialect["start"]
            is_new = cache(partial(_is_new_head, dialect=dialect))
            later = range(index + 1, len(raw))
            index = next((i for i in later if i in heads and is_new(heads[i])), len(raw))
            stop, dialect = self._read(reading, range(first, starts[index]), dialect)
            self._of_messages = dialect
            if stop < starts[index]:
                index = int(reading.numbers[stop])
        return result

    def _decode_alike(self, data: bytes, cursor: Cursor) -> Decoded | None:
        """A small, clean file under the last one's header. Guessing would take most of its time."""
        if not self._last or not data.startswith(self._last[0]) or not data.isascii():
            return None
        header, dialect = self._last
        if not all(map(self._columns.kinds.get, dialect["columns"])):
            return None
        tried: Cursor = {"line": 1, "codec": "utf-8", "dialect": dialect, "overlong": False}
        if result := self._decode_clean(data[len(header) :], tried, Supply.END):
            result.consumed += len(header)
            cursor.update(tried)
        return result

    def _decode_clean(self, data: bytes, cursor: Cursor, supply: Supply) -> Decoded | None:
        if self._wary:
            self._wary -= 1
            return None
        end = data.rfind(b"\n") + 1
        if (
            cursor.get("codec") != "utf-8"
            or cursor["overlong"]
            or "recording" in cursor["dialect"]
            or cursor["dialect"]["separator"] == " "
            or not 0 < end <= len(data) <= MAX_RECORD
        ):
            return None
        if data.find(b"\r", end, -1) >= 0 or (end < len(data) and supply is Supply.END):
            return None
        dialect, before = cursor["dialect"], cursor["line"]
        reader, quote = self._reader(dialect), self._options.quote
        values = read_clean(memoryview(data)[:end], dialect, reader, quote)
        if values is None:
            # Flaws come in company, and a try that fails costs as much as one that succeeds.
            self._wary = _WARY_CALLS
            return None
        lines = cache(lambda: Lines(data, "utf-8", supply))
        result = Decoded(consumed=end, raw=lambda n: lines().raw(n - before - 1, n - before))
        cursor["line"] += values.height
        self._add(result, dialect, values, pl.DataFrame(), np.arange(before, cursor["line"]) + 1)
        return result

    def _reader(self, dialect: Dialect) -> Reader:
        kinds = [self._columns.kinds.get(name) for name in dialect["columns"]]
        return Reader(dialect["columns"], kinds, dialect["decimal"], self._options)

    def _begin(self, lines: Lines, result: Decoded, message: bool = False) -> Dialect | None:
        """Guess an input's dialect, and the kinds of the columns that it brings."""
        options = self._options
        found = sample(lines, options, self._verbatim, self._marks)
        if found is None:
            return None
        dialect, cells = found
        set_clock(dialect, options.clock, self._verbatim)
        names, mark = dialect["columns"], dialect["decimal"]
        if message and dialect["header"] and len(names) == 1 and cells.is_empty():
            raise InputError('the message has no rows. If it is a value, set the option "columns".')
        if message and cells.is_empty():
            named = (cell[0].isalpha() for row in dialect["headings"][:1] for cell in row if cell)
            if len(lines) > 1 + dialect["unit_rows"] or not all(named):
                raise InputError("the message has no rows, and is not a header.")
        kinds = guess_kinds(meanings(cells, mark, options.thousands, options.missing))
        first = not self._columns.kinds
        if "recording" not in dialect:
            usual = respelt(names, {*self._columns.kinds, *self._verbatim})
            names = dialect["columns"] = [usual.get(name, name) for name in names]
            dialect["units"] = {usual.get(name, name): u for name, u in dialect["units"].items()}
        self._columns.admit(names, kinds)
        if mark:
            self._marks[dialect["separator"]] = mark
        result.notes += dialect["notes"]
        for name, text in dialect["units"].items():
            if unit := known_unit(text):
                result.fields[name] = Field(unit)
        for name in (name for name in options.types if first and name not in names):
            result.notes.append(f'"types" names no column: "{name}". {nearest(name, names)}')
        return dialect

    def _read(self, reading: _Reading, span: range, dialect: Dialect) -> tuple[int, Dialect]:
        """Read the records that start on these lines. Returns where it stopped, and the dialect."""
        if dialect["separator"] == " ":
            reading.lines.squeeze()
        line, options, reach = span.start, self._options, len(span)
        limit: Callable[[int], int] | None = reading.end_of_message if reading.messages else None
        while line < span.stop:
            dialect = copy(dialect)
            names, widths = dialect["columns"], dialect["widths"]
            block = range(line, min(span.stop, line + reach, line + _BLOCK_CELLS // len(names)))
            records = Records(
                reading.lines, block, dialect["separator"], options.quote, widths, limit
            )
            recording, origins = dialect.get("recording"), None
            if recording:
                dialect["recording"], origins = follow(records, recording)
            scanned = scan(records, self._reader(dialect)) if records.good.any() else None
            header = drop_headings(records, scanned, dialect["headings"])
            if scanned and records.good.any():
                frames, before = reading.result.frames, len(reading.result.frames)
                self._emit(reading, records, scanned, dialect)
                if recording and origins is not None:
                    frames[before:] = on_clock(
                        frames[before:], recording, names, origins[records.good]
                    )
            reading.stops |= {line + row: stop for row, stop in records.stops.items()}
            for row, reason in sorted(records.bad.items()):
                number = int(reading.numbers[line + row])
                reading.result.unread.append(Unread(number, reading.raw(line + row), reason))
            if header is not None:
                dialect = self._rename(dialect, records.cells(header))
                if limit:  # The next message's first line is to be judged by the new header.
                    span = range(line, limit(line + header))
            # What was scanned below a changed header is scanned again, so look less far then.
            line, reach = records.stop, 4 * (records.stop - line) + 64
            if records.waiting:
                break
        return line, dialect

    def _rename(self, dialect: Dialect, header: list[str]) -> Dialect:
        """The dialect below another header, as a logger writes it when its tags are changed."""
        names = name_columns(
            header, max(len(header), len(self._options.columns)), self._options.columns
        )
        self._columns.admit(names, {})
        changes = {"columns": names, "widths": [len(names)], "headings": [header]}
        if "recording" in dialect:
            raise InputError(CHANGED_HEADER)
        return cast(Dialect, dialect | changes)

    def _emit(self, reading: _Reading, records: Records, scanned: Scan, dialect: Dialect) -> None:
        options = self._options
        values, doubts = scanned
        good = records.good
        if not doubts.is_empty():
            doubts = records.of_good_rows(doubts)
            if dialect["decimal"] is None and doubts["text"].str.contains("[.,]").any():
                self._settle_mark(reading, records, doubts, dialect)
                doubts = records.of_good_rows(doubts)
            doubts = meanings(doubts, dialect["decimal"], options.thousands, options.missing)
        numbers = reading.numbers[records.first : records.first + len(good)]
        if not good.all():
            values, numbers = values.filter(good), numbers[good]
            doubts = doubts.with_columns(row=np.cumsum(good)[doubts["row"].to_numpy()] - 1)
        if len(numbers):
            self._add(reading.result, dialect, values, doubts, numbers)

    def _add(
        self,
        result: Decoded,
        dialect: Dialect,
        values: pl.DataFrame,
        doubts: pl.DataFrame,
        numbers: Indexes,
    ) -> None:
        frames, notes = self._columns.frames(dialect["columns"], values, doubts, numbers)
        if dialect["comma_stamps"]:
            frames = [self._with_points(frame, dialect["comma_stamps"]) for frame in frames]
        result.frames += frames
        result.notes += notes

    def _with_points(self, frame: pl.DataFrame, stamps: list[str]) -> pl.DataFrame:
        plain = pl.coalesce(plainly(",", self._options.thousands), "text")
        return frame.with_columns(
            frame[name].to_frame("text").select(plain).to_series().alias(name) for name in stamps
        )

    def _settle_mark(
        self, reading: _Reading, records: Records, doubts: pl.DataFrame, dialect: Dialect
    ) -> None:
        """Take the decimal mark from the first number that has one, if it is not ambiguous."""
        kinds = [self._columns.kinds.get(name) for name in dialect["columns"]]
        column = pl.col("column")
        numeric = column.is_in([index for index, kind in enumerate(kinds) if kind in NUMERIC])
        unknown = column.is_in([index for index, kind in enumerate(kinds) if kind is None])
        cells = doubts.hstack(votes(doubts["text"], self._options.thousands))
        cells = cells.filter(~pl.col("marker"))
        counted = (pl.col("number") & ~pl.col("text").str.contains(r"^[+-]?0[0-9]+$")).first()
        cells = cells.filter(numeric | (unknown & counted.over("column"))).drop_nulls("vote")
        for row, text, vote in (
            cells.sort("row", "column").select("row", "text", "vote").iter_rows()
        ):
            if vote != "?" or (dialect["plain_point"] and "." in text):
                if records.good[row]:
                    dialect["decimal"] = self._marks[dialect["separator"]] = vote.replace("?", ".")
                    return
            elif reading.messages:
                records.good[row], records.bad[row] = False, ambiguous(text)
            else:
                raise InputError(f"line {reading.numbers[records.first + row]}: {ambiguous(text)}")


def _raw(lines: Lines, stops: dict[int, int], first: int, record: int) -> bytes:
    """Not a method, as a result that led back to its `_Reading` would linger as a cycle."""
    return lines.raw(line := record - first, stops.get(line, line + 1))


def _heads(texts: list[bytes], starts: list[int]) -> dict[int, bytes]:
    """The first line of each message that has further lines."""
    several = np.flatnonzero(np.diff(starts) > 1).tolist()
    parts = ((index, texts[index].partition(b"\n")) for index in several)
    return {index: head for index, (head, _, rest) in parts if rest.strip()}


def _is_new_head(head: bytes, dialect: Dialect) -> bool:
    """Whether a message's first line has only words, and not those of the header."""
    cells = [cell.strip('"') for cell in bare(head.split(dialect["separator"].encode()))]
    return [cells] != dialect["headings"][:1] and not any(map(is_value, cells))
