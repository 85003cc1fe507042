"""A workbook's sheets as tab-separated text that loses nothing. Runs in the reading process."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from copy import copy
from functools import cache, partial
from typing import IO, Any, NamedTuple
from xml.parsers import expat

import polars as pl

from taktline.formats.whole.apart import MAX_UNPACKED, Content, broken, opened
from taktline.formats.whole.types import Extent
from taktline.model.errors import InputError, nearest

LINE_BREAK = "\u2028"
"""Stands for a line break in a cell, so that lines count as the sheet's rows do."""

_BLOCK = 2**22
_DATE = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$"
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c\s(?:[^<>]*\s)?t=")e"')
_ODS_TIME = re.compile(rb'office:time-value="(-?)PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S"')
_ODS_ERROR = b'office:string-value="" calcext:value-type="error"'


class Text(NamedTuple):
    """Some bytes of a sheet's text, and what holds for all of it."""

    sheet: str
    data: bytes
    decimal: str
    breaks: bool
    notes: list[str]


def chosen(content: Content, name: str | None, mark: str | None, extent: Extent) -> Iterator[Text]:
    """The named sheet, or the only one that is not empty, in pieces."""
    book, notes = _workbook(content)
    if name is not None and name not in book.sheet_names:
        raise InputError(f'it has no sheet "{name}". {nearest(name, book.sheet_names)}')
    filled = _filled(book, name)
    if found := next(filled, None):
        if others := [other for other, _ in filled]:
            names = ", ".join([found[0], *others])
            raise InputError(f'it has several sheets. Set the option "sheet" to one of: {names}.')
        text = _text(book, *found, mark, extent)
        for start in range(0, len(text.data), _BLOCK):
            yield text._replace(data=text.data[start : start + _BLOCK], notes=notes)


def heads(content: Content, name: str | None, mark: str | None, extent: Extent) -> Iterator[Text]:
    """The first lines of each sheet that is not empty, or of the named one."""
    book, _ = _workbook(content)
    for sheet, cells in _filled(book, name):
        text = _text(book, sheet, cells, mark, copy(extent))
        yield text._replace(data=text.data[: text.data.find(b"\n", _BLOCK) + 1 or None])


def _workbook(content: Content) -> tuple[Any, list[str]]:
    import fastexcel

    with opened(content) as file:
        data = file.read()
    if data.startswith(b"PK"):
        data, notes = _readable(data), []
    elif "EncryptedPackage".encode("utf-16-le") in data:
        raise InputError("it is protected by a password. Save it without one.")
    else:
        notes = ["Error cells such as #DIV/0! are read as empty. Save it as .xlsx to keep them."]
    try:
        return fastexcel.read_excel(data), notes
    except fastexcel.CalamineError:  # which names no cause
        raise broken("Excel", "it is damaged, no workbook, or has too many cells") from None


def _readable(data: bytes) -> bytes:
    """A zipped workbook of bearable size, with text for the cells that the library would drop."""
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        most = min(2**28 + 100 * len(data), MAX_UNPACKED)
        if sum(part.file_size for part in book.infolist()) > most:
            raise InputError(f"it unpacks to more than {most >> 20:,} MiB. Save it as CSV.")
        if "content.xml" in book.namelist():  # the library never returns from an unclosed tag
            with book.open("content.xml") as file:
                expat.ParserCreate().ParseFile(file)
        dropped = False
        for part in book.infolist():
            with book.open(part) as file:
                for block in _blocks(file):
                    dropped = dropped or _as_text(block) != block
        if not dropped:
            return data
        with zipfile.ZipFile(mended := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as twin:
            for part in book.infolist():
                with book.open(part) as old, twin.open(part.filename, "w", force_zip64=True) as new:
                    new.writelines(map(_as_text, _blocks(old)))
        return mended.getvalue()


def _as_text(block: bytes) -> bytes:
    """XML in which error cells and OpenDocument's times of day are text."""
    if b' t="e"' in block:
        block = _ERROR_CELL.sub(rb'\1str"', block)
    if b"office:" in block:
        block = _ODS_TIME.sub(rb'office:string-value="\1\2:\3:\4"', block.replace(_ODS_ERROR, b""))
        block = block.replace(b"office:time-value=", b"office:string-value=")
    return block


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Blocks that do not end within a tag."""
    rest = b""
    while block := file.read(_BLOCK):
        cut = block.rfind(b">") + 1 or len(block)
        yield rest + block[:cut]
        rest = block[cut:]
    yield rest


def _load(book: Any, name: str, kind: str) -> pl.DataFrame:
    """The cells as one kind of value. The library cannot give each in its own."""
    cells: pl.DataFrame = book.load_sheet(
        name, header_row=None, skip_rows=0, dtypes=kind
    ).to_polars()
    return cells


def _filled(book: Any, only: str | None) -> Iterator[tuple[str, pl.DataFrame]]:
    for name in (name for name in book.sheet_names if only in (None, name)):
        cells = _load(book, name, "string")
        if any((texts.str.strip_chars() != "").any() for texts in cells):
            yield name, cells


def _text(book: Any, name: str, cells: pl.DataFrame, mark: str | None, extent: Extent) -> Text:
    extent.add(1, cells.width)
    load = cache(partial(_load, book, name))
    numbers = cells.cast(pl.Float64, strict=False)
    worded = [t.filter(n.is_null()).drop_nulls() for t, n in zip(cells, numbers, strict=True)]
    mark = mark or _mark(cells, numbers, worded, load)
    headings = cache(partial(_headings, cells, numbers))
    columns, breaks = [], False
    for texts, shown, words in zip(cells, numbers, worded, strict=True):
        if shown.null_count() < len(shown):
            texts = _exact(texts, shown, load("float")[texts.name])
            if mark == ",":
                is_number = load("boolean")[texts.name].is_not_null()
                texts = texts.str.replace(".", ",", literal=True).zip_with(is_number, texts)
        if (dates := words.filter(words.str.contains(_DATE))).len():
            texts = _dated(texts, dates, load)
        if words.str.contains("[\r\n]").any():
            spaced = texts.str.replace_all(r"\s*[\r\n]\s*", " ")
            texts = spaced.zip_with(headings(), texts.str.replace_all("\r*\n|\r", LINE_BREAK))
            breaks = True
        columns.append(texts)
    pl.DataFrame(columns).write_csv(text := io.BytesIO(), include_header=False, separator="\t")
    return Text(name, text.getvalue(), mark, breaks, [])


def _headings(cells: pl.DataFrame, numbers: pl.DataFrame) -> pl.Series:
    """The rows that may hold names: those without a number, down to the first of the fullest."""
    filled, valued = (
        frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
        for frame in (cells, numbers)
    )
    return (valued == 0) & (pl.int_range(cells.height, eager=True) <= filled[:1000].arg_max())


def _exact(texts: pl.Series, shown: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library's text has nine decimals at most, and huge numbers with all their digits."""
    wrong = (shown != numbers).fill_null(False)
    if (huge := (numbers.abs() >= 2.0**63).fill_null(False)).any():
        pairs = zip(texts.filter(huge), numbers.filter(huge), strict=True)
        if all(text == f"{number:.0f}" for text, number in pairs):  # ids in text cells differ
            wrong |= huge
    return numbers.cast(pl.String).zip_with(wrong, texts) if wrong.any() else texts


def _dated(texts: pl.Series, dates: pl.Series, load: Callable[[str], pl.DataFrame]) -> pl.Series:
    """Dates without a midnight that all have, and times and spans without their made-up day."""
    if (dates < "1910").all():
        span = load("duration")[texts.name].dt.total_milliseconds()
        size = pl.lit(span).abs()
        spelled = pl.concat_str(
            pl.when(span < 0).then(pl.lit("-")).otherwise(pl.lit("")),
            (size // 3_600_000).cast(pl.String).str.zfill(2),
            (size % 3_600_000 * 10**6).cast(pl.Time).dt.to_string(":%M:%S%.f"),
        )
        return pl.select(pl.coalesce(spelled, pl.lit(texts)).alias(texts.name)).to_series()
    texts = texts.str.replace("^1899-12-31 ", "")
    if dates.str.ends_with(" 00:00:00").all():
        return texts.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return texts


def _mark(
    cells: pl.DataFrame,
    numbers: pl.DataFrame,
    worded: list[pl.Series],
    load: Callable[[str], pl.DataFrame],
) -> str:
    """The decimal mark of the numbers that are stored as text."""
    doubts = []
    for shown, words in zip(numbers, worded, strict=True):
        commas = words.filter(words.str.contains(r"^[-+\d. ']*\d,[\d.,]+([eE][-+]?\d+)?\s*$"))
        if len(commas) and 2 * len(commas) + shown.count() >= len(words):
            doubts.append(commas)
    if not doubts:
        return "."
    from taktline.formats.csv.marks import ambiguous, votes

    pointed = [
        texts.filter(shown.is_not_null() & flags.is_null())
        for texts, shown, flags in zip(cells, numbers, load("boolean"), strict=True)
    ]
    texts = pl.concat([*doubts, *pointed]).unique(maintain_order=True)
    vote = votes(texts, None)["vote"]
    comma, point, unsure = (int((vote == sign).sum()) for sign in ",.?")
    if unsure and not comma and not point:
        raise InputError(ambiguous(texts.filter(vote == "?")[0]))
    return "," if comma > point else "."
