"""Rows from records of any layout that leave the stream's types as they are.

Polars parses JSON quickly, but drops unknown fields, rounds and converts without a word, and fails
all records for one. JSON of known types is a regular language, so a pattern picks the records for
which none of that can happen.
"""

import json

import numpy as np
import polars as pl

from taktline.formats.json.syntax import NUMBER, SPACE, STRING, spell
from taktline.formats.json.text import QUOTE, Places, Spans, Text
from taktline.formats.json.types import STAMP, TEXT, Items, Members, Type, objects, unquoted

_MAX_PATTERN = 12_000
"""A longer pattern outgrows its automaton's cache, and is then slower than Python."""

_NULL_MEMBER = rf'[^\s\\:,\[{{]"{SPACE}:{SPACE}null'


def read_conforming(spans: Spans, types: Members) -> tuple[Places, pl.DataFrame] | None:
    """Which spans fit the types without a sibling column, and their rows."""
    pattern = _pattern(types)
    if not 0 < len(pattern) <= _MAX_PATTERN:
        return None
    pattern = rf"\A{pattern}{SPACE}\z"
    records = spans.text.cut(spans.starts, spans.ends)
    try:
        fits = records.str.contains(pattern)
        if not fits.all() and (stamp := _unquoted_stamp(types)):
            others = (~fits).arg_true()
            quoted = records.gather(others).str.replace_all(stamp, '$1"$2"$3')
            records.scatter(others, quoted)
            fits.scatter(others, quoted.str.contains(pattern))
        if not fits.any():
            return None
        records = records.filter(fits)
        lines = _as_lines(records)
        frame = pl.scan_ndjson(lines, schema=types.schema).collect(engine="in-memory")
    except pl.exceptions.PolarsError:
        return None  # A comma is amiss, which the pattern does not check.
    # Polars picks any one of a repeated key's values. Then the text has more strings than the rows.
    strings = np.count_nonzero(np.frombuffer(Text(lines).masked, np.uint8) == QUOTE) // 2
    missing = strings - _count_strings(frame.to_struct())
    if missing and missing != records.str.count_matches(_NULL_MEMBER).sum():
        return None
    return np.flatnonzero(fits.to_numpy()), frame


def _pattern(kind: Type) -> str:
    if plain := unquoted(kind):
        return plain
    # Requiring a comma between any two items or members would double the pattern at each level.
    if isinstance(kind, Items):
        return rf"\[{SPACE}(?:(?:{_or_null(kind.inner)}){SPACE}(?:,{SPACE})?)*\]"
    if isinstance(kind, Members):
        keys: dict[str, list[str]] = {}
        for key, name in kind.homes.items():
            if key == name:
                keys.setdefault(_or_null(kind.columns[name]), []).append(key)
        members = "|".join(f"{_any_of(same)}{SPACE}:{SPACE}(?:{v})" for v, same in keys.items())
        return rf"\{{{SPACE}(?:(?:{members}){SPACE}(?:,{SPACE})?)*\}}" if members else ""
    return STRING if kind in (TEXT, STAMP) else ""


def _or_null(kind: Type) -> str:
    return "|".join(filter(None, [_pattern(kind), "null"]))


def _any_of(keys: list[str]) -> str:
    """A pattern of these keys in quotes, with characters beyond ASCII escaped or not."""
    spellings = {text for key in keys for text in (spell(key), json.dumps(key))}
    return f"(?:{'|'.join(map(pl.escape_regex, sorted(spellings)))})"


def _unquoted_stamp(types: Members) -> str:
    """A pattern of a stamp that is a number, and needs quotes to keep its digits."""
    keys: dict[Type, set[str]] = {STAMP: set(), TEXT: set()}
    for _, members in objects(types):
        for key, name in members.homes.items():
            keys.get(members.columns[name], set()).add(key)
    if not (stamps := keys[STAMP] - keys[TEXT]):
        return ""
    return rf"([{{,]{SPACE}{_any_of(list(stamps))}{SPACE}:{SPACE})({NUMBER})([ \t\r\n,}}])"


def _as_lines(records: pl.Series) -> bytes:
    if records.str.contains("\n", literal=True).any():
        records = records.str.replace_all("\n", " ", literal=True)
    lines: bytes = records.str.join("\n").cast(pl.Binary).item()
    return lines


def _count_strings(values: pl.Series) -> int:
    """The keys and texts that it takes to spell these values, leaving out null members."""
    if isinstance(values.dtype, pl.Struct):
        return sum(_filled(inner) + _count_strings(inner) for inner in values.struct.unnest())
    if isinstance(values.dtype, pl.List):
        return _count_strings(values.alias("items").explode())
    return _filled(values) if values.dtype == pl.String else 0


def _filled(values: pl.Series) -> int:
    return len(values) - values.null_count()
