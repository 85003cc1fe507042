"""Sorts a run of lines into rows, empty lines and bad records, without parsing the usual ones."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl

from taktline.formats.csv.bits import Bits, Codes, Indexes, Mask
from taktline.formats.csv.lines import CR, LF, Lines, wrong_bytes
from taktline.formats.csv.quotes import MAX_LINES, Unclosed, split_record
from taktline.formats.csv.values import PADDING
from taktline.model.format import MAX_RECORD

TOO_LONG = f"the line is longer than the limit of {MAX_RECORD >> 20} MiB. Check its line ends."
_UNCLOSED = 'a quote is not closed. Close it, or set the option quote: "" if quotes are plain text.'
_QUOTE = ord('"')


class Records:
    """The records that start on some lines, each known by its first line, counted from `first`.

    `text` has those lines with one row of Polars on each. Records that Polars would misread are
    blanked in it, and have their cells in `split` or a reason in `bad`. `good` marks the rows.
    If a quote is open where the input ends for now, the lines from there on are `waiting`.
    `limit` gives the line before which a record must end, where lines are of several messages.
    """

    def __init__(
        self,
        lines: Lines,
        span: range,
        separator: str,
        quote: str,
        widths: list[int],
        limit: Callable[[int], int] | None = None,
    ) -> None:
        self.lines, self.first, self.stop = lines, span.start, span.stop
        self.separator, self.quote, self.widths, self._limit = separator, quote, widths, limit
        self.split: dict[int, list[str]] = {}
        self.bad: dict[int, str] = {}
        self.stops: dict[int, int] = {}
        self.waiting = False

        self._lead = lead(separator, max(widths))
        offsets = lines.offsets[span.start : span.stop + 1]
        self.text = self._lead + memoryview(lines.text)[offsets[0] : offsets[-1]]
        self.offsets = offsets + (len(self._lead) - offsets[0])
        self.codes = np.frombuffer(self.text, np.uint8)
        self.quoted = bool(quote) and b'"' in self.text
        covered = self._take_apart(self._find_odd())
        self._blank_out(covered)
        self.quoted = self.quoted and b'"' in self.text

        self.separators = Bits.of(self.codes, ord(separator))
        if self.quoted:
            self.separators -= Bits.of(self.codes, _QUOTE).enclosed()
        self._cells_before = self.separators.before(self.offsets)
        counts = np.diff(self._cells_before) + 1
        filled = self._find_filled() & ~covered
        for row, cells in self.split.items():
            counts[row], filled[row] = len(cells), any(cells)
        self.good = filled & np.logical_or.reduce([counts == width for width in widths])
        self.misshapen = np.flatnonzero(filled & ~self.good).tolist()
        for row, count in zip(self.misshapen, counts[self.misshapen].tolist(), strict=True):
            self.bad[row] = (
                f"the line has {count} {'cell' if count == 1 else 'cells'} where the table has "
                f"{widths[0]}. It may be cut short, joined to another, or lack quotes around a "
                "cell that holds the separator."
            )

    def cells(self, row: int) -> list[str]:
        """The cells of one record that is not blanked as bad."""
        if row in self.split:
            return self.split[row]
        start, end = self.offsets[row : row + 2]
        found = split_record(self.text, start, end, self.separator, self.quote)
        return [] if isinstance(found, Unclosed) else bare(found[0])

    def end_at(self, row: int) -> None:
        """Go no further than this record, and take it for neither good nor bad."""
        self.stop, self.waiting = self.stops.get(row, self.first + row + 1), False
        self.good[row:] = False
        self.bad = {earlier: reason for earlier, reason in self.bad.items() if earlier < row}
        self.stops = {earlier: stop for earlier, stop in self.stops.items() if earlier < row}

    def of_good_rows(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The cells whose `row` is good."""
        return cells.filter(self.good[cells["row"].to_numpy()]) if cells.height else cells

    def locate(self, positions: Bits) -> tuple[Indexes, Indexes]:
        """The column and the row of each position in `text`."""
        places = positions.positions()
        rows = self.offsets.searchsorted(places, "right") - 1
        return self.separators.before(places) - self._cells_before[rows], rows

    @cached_property
    def line_ends(self) -> Bits:
        return Bits.where(self.codes, lambda codes: (codes == LF) | (codes == CR))

    def parse(
        self, schema: Mapping[str, pl.DataType], rows: Indexes | None = None, comma: bool = False
    ) -> pl.DataFrame:
        """One row for each line, or for each of `rows`. What does not fit its type is null."""
        text = self.text
        if rows is not None:
            spans = zip(self.offsets[rows].tolist(), self.offsets[rows + 1].tolist(), strict=True)
            text = b"".join([self._lead, *(text[start:end] for start, end in spans)])
        return parse(text, schema, self.separator, comma, self.quoted, lenient=True)

    def _find_odd(self) -> Mask:
        """The lines that are overlong, have wrong bytes, or quote other than whole cells."""
        odd = np.diff(self.lines.bounds[self.first : self.stop + 1]) > MAX_RECORD
        if not self.text.isascii() and not _is_utf8(self.text):
            high = np.diff(Bits.where(self.codes, lambda codes: codes > 127).before(self.offsets))
            for row in np.flatnonzero(high).tolist():
                odd[row] |= not _is_utf8(self.text[self.offsets[row] : self.offsets[row + 1]])
        if self.quoted:
            quotes = Bits.of(self.codes, _QUOTE)
            counts = np.diff(quotes.before(self.offsets))
            unpaired = (counts & 1).astype(np.bool_)
            if counts.max() == 1:
                return odd | unpaired
            if unpaired.any():
                quotes = self._evened(quotes, self.offsets[1:][unpaired] - 1)
            edges = Bits.of(self.codes, ord(self.separator))
            edges |= self.line_ends | quotes
            opening = quotes & quotes.enclosed()
            stray = (opening - edges.next()) | (
                ((quotes - opening) - self.line_ends).next() - edges
            )
            odd |= unpaired | (np.diff(stray.before(self.offsets)) > 0)
        return odd

    @staticmethod
    def _evened(quotes: Bits, ends: Indexes) -> Bits:
        """The quotes, with one more at each of these line ends so that the next line starts out."""
        words = quotes.words.copy()
        np.bitwise_or.at(words, ends >> 6, np.uint64(1) << (ends & 63).view(np.uint64))
        return Bits(words)

    def _take_apart(self, odd: Mask) -> Mask:
        """Split the records on odd lines. Returns all the lines that they cover."""
        covered, done = odd.copy(), 0
        for row in np.flatnonzero(odd).tolist():
            if row < done:
                continue
            found = self._split(self.first + row)
            if found is None:
                self.stop, self.waiting, covered[row:] = self.first + row, True, True
                break
            cells, stop = found
            if isinstance(cells, str):
                self.bad[row] = cells
            else:
                self.split[row] = cells
            done = stop - self.first
            self.stops[row], self.stop, covered[row:done] = stop, max(self.stop, stop), True
        return covered

    def _split(self, line: int) -> tuple[list[str] | str, int] | None:
        """A record's cells or what is wrong with it, and the line after it; None if unfinished."""
        lines = self.lines
        stop, settled = lines.reach(line, MAX_LINES, MAX_RECORD)
        if stop == line:
            return TOO_LONG, line + 1
        if self._limit:
            stop = min(stop, self._limit(line))
        start, limit = lines.offsets.item(line), lines.offsets.item(stop)
        found = split_record(lines.text, start, limit, self.separator, self.quote, max(self.widths))
        if found is Unclosed.SO_FAR and not settled:
            return None
        if isinstance(found, Unclosed):
            return _UNCLOSED, line + 1
        cells, end = found
        stop = int(lines.offsets.searchsorted(end, "right"))
        if stop > line + 1 and len(cells) not in self.widths:
            return _UNCLOSED, line + 1
        if not _is_utf8(lines.text[start:end]):
            return wrong_bytes(lines.codec), stop
        return bare(cells), stop

    def _blank_out(self, covered: Mask) -> None:
        """End every line in LF, and overwrite the covered ones. No offset changes."""
        ends = self.offsets[1:] - 1
        if b"\r" in self.text and (self.codes[ends] == CR).any():
            self.codes = self.codes.copy()
            self.codes[ends] = LF
            self.text = self.codes.tobytes()
        if covered.any():
            parts: list[bytes | memoryview] = []
            view, done, starts = memoryview(self.text), 0, self.offsets[:-1][covered]
            for start, end in zip(starts.tolist(), ends[covered].tolist(), strict=True):
                parts += [view[done:start], b"x" * (end - start)]
                done = end
            self.text = b"".join([*parts, view[done:]])
        self.codes = np.frombuffer(self.text, np.uint8)

    def _find_filled(self) -> Mask:
        """The lines with more than spaces and separators. In one column, "" is a null."""
        marks = {*b",;", ord(self.separator), *(b'"' if self.widths != [1] else b"")}

        def content(codes: Codes) -> Mask:
            found = codes > ord(" ")
            for mark in marks:
                found &= codes != mark
            return found

        filled = content(self.codes.take(self.offsets[:-1]))
        if not filled.all():
            filled = np.diff(Bits.where(self.codes, content).before(self.offsets)) > 0
        return filled


def lead(separator: str, width: int) -> bytes:
    """A line to put first, as Polars takes the width and any compression from the first line."""
    return separator.encode() * (width - 1) + b"\n"


def parse(
    text: bytes,
    schema: Mapping[str, pl.DataType],
    separator: str,
    comma: bool,
    quoted: bool = False,
    lenient: bool = False,
) -> pl.DataFrame:
    """A row for each line after the `lead`. If lenient, a cell that does not fit is null."""
    frame = pl.read_csv(
        text,
        has_header=False,
        schema=schema,
        separator=separator,
        quote_char='"' if quoted else None,
        decimal_comma=comma and separator != ",",
        ignore_errors=lenient,
        truncate_ragged_lines=lenient,
    )
    return frame.slice(1)


def bare(cells: list[bytes]) -> list[str]:
    """Cells as text without padding."""
    return [cell.decode(errors="replace").strip(PADDING) for cell in cells]


def _is_utf8(text: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        text.decode()
        return True
    return False
