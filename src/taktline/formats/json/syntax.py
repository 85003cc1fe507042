"""JSON's tokens as patterns, and the parser that has the last word on what a record holds.

The patterns are for Polars. Each admits only spellings that Polars and `parse` read alike.
"""

import json
import re
from typing import Any

from taktline.model.format import MAX_DEPTH, MAX_RECORD

SPACE = r"[ \t\r\n]*"
_CODE_POINT = (
    r"u(?:[0-9a-cefA-CEF][0-9a-fA-F]{3}|[dD][0-7][0-9a-fA-F]{2}"
    r"|[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})"
)
CHARACTERS = rf'(?:[^"\\\x00-\x1f]|\\(?:["\\/bfnrt]|{_CODE_POINT}))*'
STRING = f'"{CHARACTERS}"'
BOOLEAN = "true|false"
DECIMAL = r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+|(?:\.[0-9]+)?[eE][+-]?[0-9]{1,2})"
NUMBER = f"0|-?[1-9][0-9]{{0,37}}|{DECIMAL}"
NOT_FINITE = "NaN|-?Infinity"

MAX_NESTED = 1_000_000

Decimal = bytes
"""A parsed number with a fraction or exponent: its spelling, so that no digit is lost yet."""


class Unreadable(Exception):
    """A record that cannot become a row, with the reason."""


def _last_wins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        members.update(pair for pair in pairs if pair[1] is not None)
    return members


_scan = json.JSONDecoder(
    parse_float=str.encode, parse_constant=str.encode, object_pairs_hook=_last_wins
).raw_decode
# Lone surrogates, which `parse` lets into no text, mark the quotes that a decimal must shed.
_encode = json.JSONEncoder(
    ensure_ascii=False,
    check_circular=False,
    separators=(",", ":"),
    default=lambda decimal: f"\ud800\ud800{decimal.decode()}\udc00\udc00",
).encode
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_FILLED = re.compile(r"[^ \t\r\n]")
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_NAMES = {list: "a list", str: "a text", bool: "true or false", type(None): "null"}


def parse(raw: bytes) -> list[dict[str, Any]]:
    """The objects in one record's bytes, which are within all limits and valid Unicode."""
    if len(raw) > MAX_RECORD:
        raise Unreadable(
            f"longer than the limit of {MAX_RECORD >> 20} MiB for one record, of which only the "
            "start is kept here. Save the rows as JSON lines, or as an array at the top level."
        )
    if is_crowded(raw, 0, len(raw)):
        raise Unreadable(f"opens more than the limit of {MAX_NESTED:,} objects and lists")
    if not raw:
        raise Unreadable('the array has no closing "]", so the input may have been cut short')
    try:
        text = raw.decode()
        value, end = _scan(text)
        values = [value]
        while end < len(text) and (more := _FILLED.search(text, end)):
            value, end = _scan(text, more.start())
            values.append(value)
    except UnicodeDecodeError as error:
        raise Unreadable(
            f"not UTF-8: byte {error.start + 1} is 0x{raw[error.start]:02X}. Save or send as UTF-8."
        ) from None
    except json.JSONDecodeError as error:
        raise Unreadable(_fault(error)) from None
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except ValueError:
        raise Unreadable("holds an integer with thousands of digits") from None
    for value in values:
        if type(value) is not dict:
            if values == [[]]:
                return []
            raise Unreadable(f"expected an object, not {_NAMES.get(type(value), 'a number')}")
    if text.count("{") + text.count("[") > MAX_DEPTH and _depth(values) > MAX_DEPTH:
        raise Unreadable(_TOO_DEEP)
    if _SURROGATE.search(text) and re.search("[\ud800-\udfff]", _texts(values)):
        raise Unreadable(r"holds half of a surrogate pair (\ud800 to \udfff), which is no text")
    return values


def parse_value(text: str) -> Any:
    """The one value of any kind that a text spells."""
    text = text.strip(" \t\r\n")
    value = parse(b'{"":%b}' % text.encode())[0][""]
    if _scan(text)[1] < len(text):
        raise Unreadable("more than one value")
    return value


def is_whole(start: bytes) -> bool | None:
    """Whether these whole lines begin with a valid value; None if further lines must tell."""
    text = start.decode("latin-1")
    try:
        _scan(text)
    except json.JSONDecodeError as error:
        return None if error.pos >= len(text) else False
    except (RecursionError, ValueError):
        return False
    return True


def spell(value: Any) -> str:
    """A parsed value as compact JSON, with decimals as they were written."""
    return _encode(value).replace('"\ud800\ud800', "").replace('\udc00\udc00"', "")


def is_crowded(data: bytes, start: int, end: int) -> bool:
    """Whether some bytes open more objects and lists than one record may."""
    if end - start <= MAX_NESTED:
        return False
    return data.count(b"[", start, end) + data.count(b"{", start, end) > MAX_NESTED


def _texts(values: list[Any]) -> str:
    return json.dumps(values, ensure_ascii=False, default=bytes.decode)


def _depth(values: list[Any]) -> int:
    depth = 0
    while nested := [value for value in values if type(value) in (dict, list)]:
        values = [item for v in nested for item in (v.values() if type(v) is dict else v)]
        depth += 1
    return depth


def _fault(error: json.JSONDecodeError) -> str:
    text = error.doc.rstrip()
    if text in ("{", "[") or text.endswith("},"):
        return 'not a whole object. If objects span lines or stand in an array, use "format: json".'
    if error.pos >= len(text) or error.msg.startswith("Unterminated"):
        return "not valid JSON: it ends in the middle of a value"
    cause = error.msg.removesuffix(" at")
    found = text[error.pos : error.pos + 12]
    return f"not valid JSON: {cause[0].lower()}{cause[1:]} at character {error.pos + 1}, {found!r}"
