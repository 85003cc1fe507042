"""Reads lines that hold no surprise, at nearly the speed of the parser alone.

It proves that the careful way (`Records`, then `scan`) would find nothing to do, or else declines.
"""

import numpy as np
import polars as pl

from taktline.formats.csv.bits import Bits
from taktline.formats.csv.dialect import Dialect
from taktline.formats.csv.layout import is_value
from taktline.formats.csv.lines import CR, LF
from taktline.formats.csv.records import lead, parse
from taktline.formats.csv.scan import NUMERIC, Reader


def read_clean(
    lines: memoryview, dialect: Dialect, reader: Reader, quote: str
) -> pl.DataFrame | None:
    """A row for each of these whole UTF-8 lines, with columns as in a `Scan`; or None."""
    separator, kinds, width = dialect["separator"], reader.kinds, len(reader.kinds)
    # In these columns, an empty line or a header leaves a null or fails to parse.
    witnesses = [
        index
        for index, kind in enumerate(kinds)
        if kind in NUMERIC
        and not any(is_value(row[index]) for row in dialect["headings"] if index < len(row))
    ]
    text = lead(separator, width) + lines
    if not witnesses or width not in dialect["widths"] or (quote and b'"' in text):
        return None
    codes = np.frombuffer(text, np.uint8)
    ends, separators = Bits.of(codes, LF), Bits.of(codes, ord(separator))
    # The parser refuses a long line, so with this total there is no short one either.
    if len(separators) != len(ends) * (width - 1):
        return None
    if b"\r" in text and Bits.of(codes, CR).next() - ends:
        return None
    edges = separators | ends
    suspects = reader.suspect_spellings(text, edges)
    if suspects and reader.watched[edges.before(suspects.positions()) % width].any():
        return None
    try:
        values = parse(text, reader.schema, separator, comma=reader.mark == ",")
    except pl.exceptions.ComputeError:
        return None
    nulls = [column.null_count() for column in values.get_columns()]
    if any(kind is None and n < values.height for kind, n in zip(kinds, nulls, strict=True)):
        return None
    if all(nulls[index] for index in witnesses):
        unwitnessed = values[:, witnesses].select(pl.all_horizontal(pl.all().is_null()).any())
        if unwitnessed.item():
            return None
    if any(suspect.any() for _, suspect in reader.suspect_numbers(values)):
        return None
    return reader.tidied(values, text, separator)
