"""Guesses how one file is spelled. The guess is plain data, and the options overrule each part."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import NotRequired, TypedDict

import polars as pl

from taktline.formats.csv.aligned import is_aligned
from taktline.formats.csv.clocks import Clock, Head, Recording, choose, find_clocks, follow
from taktline.formats.csv.details import Details, cell_of, details_in, find_names, labelled
from taktline.formats.csv.headings import drop_headings, first_table, is_footer
from taktline.formats.csv.layout import SEPARATORS, Row, Table, find_separator, is_one_column
from taktline.formats.csv.lines import Lines, codec_of, guess_codec, wrong_bytes
from taktline.formats.csv.marks import assumed_mark, mark_notes, numbers_among, shown_mark
from taktline.formats.csv.options import CsvOptions, is_separator
from taktline.formats.csv.quotes import Unclosed, split_record
from taktline.formats.csv.records import Records, bare
from taktline.formats.csv.scan import Reader, scan
from taktline.formats.csv.values import is_marker
from taktline.model.batch import RECORD
from taktline.model.errors import InputError
from taktline.model.format import GUESS_FROM, MAX_FIELDS, Supply

HEAD_LINES = 300
SAMPLE_SIZE = 4 * 2**20
_SAMPLE_CELLS = 300_000
"""Guesses rest on at most this many bytes and cells, so that very wide rows cost no more."""

_BLANK = re.compile(rb'[\0-\x20,;|"]*')
_FOR_PROGRAMS = re.compile(rb"\dT\d\d:\d\d|:\d\d\.\d")


class Dialect(TypedDict):
    """How one file is spelled. The first six entries are values for the options of their name."""

    separator: str
    decimal: str | None
    """None until a number shows it."""
    skip: int
    header: bool
    unit_rows: int
    columns: list[str]

    units: dict[str, str]
    start: int
    """The number of lines above the first row."""
    headings: list[list[str]]
    """The cells of the header and the unit rows, which are skipped where they come again."""
    widths: list[int]
    """The numbers of cells that a row may have, the usual one first."""
    plain_point: bool
    """Whether 1.234 has decimals even if no other number says so."""
    comma_stamps: list[str]
    """The verbatim fields that hold numbers with a decimal comma."""
    notes: list[str]
    clocks: NotRequired[list[Clock]]
    recording: NotRequired[Recording]
    """Only where there are several clocks, or one that counts from a stated start."""


def guess_dialect(
    start: bytes, options: CsvOptions, supply: Supply = Supply.END, verbatim: Collection[str] = ()
) -> Dialect | None:
    """The dialect of the file that begins with these bytes.

    None if it is empty, or if more of it is needed. Raises InputError where it is ambiguous.
    """
    codec = codec_of(options.encoding or guess_codec(start, supply, True), start)
    found = sample(Lines(start, codec, supply), options, verbatim, {})
    return found[0] if found else None


def sample(
    lines: Lines, options: CsvOptions, verbatim: Collection[str], earlier: Mapping[str, str]
) -> tuple[Dialect, pl.DataFrame] | None:
    """A file's dialect, and the `column`, `row` and `text` of its first rows' filled cells.

    `earlier` has the decimal marks of other files by separator, for one that shows none itself.
    """
    top = options.skip or 0
    stop, settled = lines.reach(top, HEAD_LINES, SAMPLE_SIZE)
    if not settled and lines.supply is Supply.MORE:
        return None
    dialect = _lay_out(lines, range(top, stop), options, settled)
    if dialect is None:
        return None
    start = dialect["start"]
    count = min(GUESS_FROM, _SAMPLE_CELLS // len(dialect["columns"]))
    stop, settled = lines.reach(start, count, SAMPLE_SIZE)
    if not settled and lines.supply is Supply.MORE:
        return None
    span = range(min(start, stop), stop)
    records = Records(lines, span, dialect["separator"], options.quote, dialect["widths"])
    names = dialect["columns"]
    scanned = scan(records, Reader(names, [None] * len(names), None, options))
    if "recording" in dialect:
        follow(records, dialect["recording"])
    drop_headings(records, scanned, dialect["headings"])
    cells = records.of_good_rows(scanned.doubts).drop_nulls()
    if cells.is_empty() and not settled:
        return None
    numbers = numbers_among(cells, names, options)
    stamps = [index for index, name in enumerate(names) if name in verbatim]
    if dialect["decimal"] is None:
        numbers = numbers.with_columns(line=pl.col("row") + start + 1)
        separator = dialect["separator"]
        shown = shown_mark(numbers, stamps, separator)
        mark = shown or earlier.get(separator) or assumed_mark(numbers, dialect["plain_point"])
        dialect["decimal"] = mark
        dialect["notes"] += mark_notes(numbers, shown, names, stamps)
    if dialect["decimal"] == ",":
        dialect["comma_stamps"] = [names[i] for i in stamps if (numbers["column"] == i).any()]
    return dialect, cells


def set_clock(dialect: Dialect, wanted: str | None, verbatim: Collection[str]) -> None:
    """Narrow a dialect to one clock. Counts that the user names as the time stay as they are."""
    names, clocks = dialect["columns"], dialect.pop("clocks", [])
    clock = choose(clocks, names, wanted)
    if clock is None or "recording" not in dialect:
        return
    name, own = names[clock["column"]], {clock["column"], *clock["channels"]}
    others = [name for index, name in enumerate(names) if len(clocks) > 1 and index not in own]
    if name in verbatim:
        clock["tick"] = None
    if clock["tick"]:
        dialect["notes"].append(f'"{name}" counts from the start that is given above the table.')
    dialect["recording"].update({"clock": clock, "others": others})
    for gone in [*others, name] if clock["tick"] else others:
        dialect["units"].pop(gone, None)


def name_columns(header: Sequence[str], width: int, given: Sequence[str]) -> list[str]:
    """A name of its own for each column. Of two equal ones, the second gets `_2`."""
    if width > MAX_FIELDS:
        raise InputError(f'there are more than {MAX_FIELDS} columns. Check the option "separator".')
    wanted = [*given, *header[len(given) :]]
    wanted += [""] * (width - len(wanted))
    wanted = [name if name.strip(",;") else unnamed(i) for i, name in enumerate(wanted)]
    names, taken, counts = [], {RECORD, *wanted}, {RECORD: 1}
    for name in wanted:
        counts[name] = counts.get(name, 0) + 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in taken:
            counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
        taken.add(names[-1])
    return names


def unnamed(index: int) -> str:
    """The name of a column that was given none."""
    return f"column_{index + 1}"


def _rows(lines: Lines, span: range, quote: str, separator: str) -> list[Row]:
    rows, line, offsets = [], span.start, lines.offsets[: span.stop + 1].tolist()
    while line < span.stop:
        start, stop = offsets[line], line + 1
        if not _BLANK.fullmatch(lines.text, start, offsets[stop]):
            found = split_record(lines.text, start, offsets[-1], separator, quote)
            if isinstance(found, Unclosed):
                found = split_record(lines.text, start, offsets[-1], separator, "")
                assert not isinstance(found, Unclosed)
                found = [cell.strip(b' "') for cell in found[0]], found[1]  # lest "1" be a word
            while offsets[stop] <= found[1]:
                stop += 1
            rows.append(Row(line, stop, bare(found[0])))
        line = stop
    return rows


def _split(lines: Lines, span: range, options: CsvOptions) -> tuple[str, list[Row]]:
    """The separator, and the rows that it gives."""
    head = lines.text[lines.offsets[0] : lines.offsets[span.stop]]
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) or 0 < len(head) < 3 * head[::2].count(0):
        raise InputError(f"line 1: {wrong_bytes(lines.codec)}")
    declared = re.match(rb'"?sep=([\t -~])"?[,;\t]*[\r\n]', head, re.IGNORECASE)
    separator = options.separator
    if declared and is_separator(declared[1].decode()):
        separator, span = separator or declared[1].decode(), range(span.start or 1, span.stop)
    if separator == " " or (not separator and is_aligned(head)):
        separator = " "
        lines.squeeze()
    split = cache(partial(_rows, lines, span, options.quote))
    if separator:
        return separator, split(separator)
    separator = find_separator(split, [s for s in SEPARATORS if s.encode() in head] or "\t")
    rows = split(separator)
    if separator == "," and len(options.columns) < 2 and is_one_column(rows):
        return "\t", split("\t")
    return separator, rows


def _lay_out(lines: Lines, span: range, options: CsvOptions, settled: bool) -> Dialect | None:
    separator, rows = _split(lines, span, options)
    if not rows:
        if settled and lines.bounds[span.stop] < len(lines.data):
            raise InputError(
                f"no table begins within {HEAD_LINES} lines and {SAMPLE_SIZE >> 20} MiB. Check the "
                'line ends, or set the option "skip" to the number of lines above the header.'
            )
        return None
    rows = [row for row in rows if not is_footer(row.cells)] or rows
    stack = find_names(rows) if options.header is not False else None
    if stack and options.skip is not None and stack[0] is not rows[0]:
        stack = None
    rows = rows if stack else first_table(rows)
    table = Table([row for row in rows if not stack or row.line >= stack[0].line])
    header = stack[0] if stack else _choose_header(table, options)
    notes = stack[1] if stack else table.find_notes(header) if header else []
    if header:
        start = notes[-1].stop if notes else header.stop
        if options.unit_rows is not None:
            start = header.stop + options.unit_rows
            notes = [row for row in rows if header.line < row.line < start]
    else:
        start = (table.find_first() if options.skip is None else rows[0]).line
    headings = [header, *notes] if header else []
    if header and not _readable(lines, header.line, min(start, span.stop)):
        raise InputError(f"line {header.line + 1}: {wrong_bytes(lines.codec)}")
    body = [row for row in rows if row.line >= start]
    widths = _allow_widths(header, body, table, options)
    if stack and stack[0].filled[-1].lower() == "comment":  # Only rows that have one reach it.
        widths = list(dict.fromkeys([*widths, stack[0].used - 1]))
    named = [header.cells[0].removeprefix("# "), *header.cells[1:]] if header else []
    columns = name_columns(named, max(widths), options.columns)
    if len(columns) > max(widths):
        raise InputError(
            f'line {rows[0].line + 1}: the option "columns" has {len(columns)} names, but the '
            f'table has {max(widths)} columns. Remove names, or set the option "separator".'
        )
    skipped = _rows(lines, range(max(0, span.start - HEAD_LINES), span.start), "", separator)
    around = [row.cells for row in skipped + rows if row.line < start and row is not header]
    details = details_in(around)
    units = next((row.cells for row in notes if len(row.cells) > 1 or widths == [1]), [])
    if stack or not units:
        units = _stated_units(details, len(columns), bool(stack))
    stated = cell_of(details, "decimal", 1)
    dialect = Dialect(
        separator=separator,
        decimal=options.mark or (stated if stated in (".", ",") else None),
        skip=header.line if header else start,
        header=bool(header),
        unit_rows=start - header.stop if header else 0,
        columns=columns,
        units={name: unit for name, unit in zip(columns, map(_unit, units), strict=False) if unit},
        start=start,
        headings=[row.cells for row in headings[: 1 if stack else 4]],
        widths=widths,
        plain_point=separator == "," or widths == [1],
        comma_stamps=[],
        notes=[],
    )
    if separator != ";" and _FOR_PROGRAMS.search(lines.text, 0, lines.offsets[span.stop]):
        dialect["plain_point"] = True
    if header:
        samples = [row for row in body if 0 not in row.words]
        _add_clocks(dialect, Head(header, samples, details, units, bool(stack)), around)
    dialect["notes"] = _remarks(dialect, options, titled=rows[0].line < dialect["skip"])
    return dialect


def _add_clocks(dialect: Dialect, head: Head, around: list[list[str]]) -> None:
    clocks = dialect["clocks"] = find_clocks(head)
    if len(clocks) > 1 or any(clock["tick"] for clock in clocks):
        labels = [label for cells in around if (label := labelled(cells)[0])]
        header = [cell for cell in head.header.cells if cell]
        dialect["recording"] = Recording(
            clock=clocks[0], others=[], header=header, labels=labels, details=head.details, count=0
        )
    if len(clocks) > 1:  # Rows end where the clocks that still have samples do.
        ends = [clock["channels"][-1] + 1 for clock in clocks]
        dialect["widths"] = list(dict.fromkeys([head.header.used, *dialect["widths"], *ends]))


def _stated_units(details: Details, width: int, stacked: bool) -> list[str]:
    """The cells of a line that is labelled as units. In a title, "Unit, A" may name a machine."""
    label, *cells = details.get("units", [""])
    if not (stacked or "axis" in details or len(cells) + 1 >= max(3, width)):
        return []
    return ["", *("" if cell == label else re.sub(r" \(\w+\)$", "", cell) for cell in cells)]


def _unit(cell: str) -> str:
    return "" if is_marker(cell) else re.sub(r"^\[(.*)\]$|^\((.*)\)$", r"\1\2", cell).strip(" -")


def _readable(lines: Lines, first: int, stop: int) -> bool:
    text = lines.text[lines.offsets[first] : lines.offsets[stop]]
    return text.decode(errors="replace").encode() == text


def _choose_header(table: Table, options: CsvOptions) -> Row | None:
    if options.header is False:
        return None
    first, found = table.rows[0], table.find_header()
    if options.header:
        return found if found and options.skip is None else first
    if options.skip is not None and found:
        found = first
    if found and options.columns:
        echoed = found.cells[: len(options.columns)] == list(options.columns)
        if not echoed and (table.body is None or len(found.cells) < table.used):
            return None
    return found


def _allow_widths(
    header: Row | None, rows: list[Row], table: Table, options: CsvOptions
) -> list[int]:
    """The header's width, and the rows' if they all end in a separator or omit the last cells."""
    if header is None:
        return [table.width]
    usual = [row for row in rows if len(row.cells) == table.width]
    widths = [len(header.cells), header.used]
    if table.width > len(header.cells):
        if 2 * sum(row.used <= len(header.cells) for row in usual) > len(usual):
            widths.insert(0, table.width)
        elif usual and not any(len(row.cells) in widths for row in rows):
            if not options.header:
                raise InputError(
                    f"line {header.line + 1} has {len(header.cells)} names, but line "
                    f"{usual[0].line + 1} has {table.width} cells. If numbers have a decimal "
                    "comma, save the file with semicolons. Otherwise set the option header: true "
                    "if that line names the first columns, or header: false if it is a title."
                )
            widths.insert(0, table.width)
    elif len(usual) >= max(3, 0.6 * len(rows)):
        widths.insert(0, table.width)
    return list(dict.fromkeys(widths))


def _remarks(dialect: Dialect, options: CsvOptions, titled: bool) -> list[str]:
    notes = []
    if titled and options.skip is None:
        notes.append(f'The table begins on line {dialect["skip"] + 1} (option "skip").')
    if not dialect["header"] and options.header is None and not options.columns:
        notes.append('There is no header: columns are column_1, ... (options "header", "columns").')
    if dialect["unit_rows"] and options.unit_rows is None:
        notes.append(
            f"The lines below the header, through line {dialect['start']}, were taken for units or "
            'remarks (option "unit_rows").'
        )
    if dialect["widths"][0] < len(dialect["columns"]):
        notes.append(f"Rows end after {dialect['widths'][0]} cells; the further ones are empty.")
    return notes
