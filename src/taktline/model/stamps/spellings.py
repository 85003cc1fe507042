"""The ways to spell a date and a time, as patterns whose groups name the parts.

Patterns are matched against a stamp's outline, in which every digit is 0. A million stamps have
a handful of outlines, so the patterns need not be fast.
"""

import re
from collections.abc import Mapping
from functools import cache

_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio",
    "february februar février févr febrero febbraio",
    "march märz mrz mars marzo",
    "april avril abril aprile",
    "may mai mayo maggio",
    "june juni juin junio giugno",
    "july juli juillet juil julio luglio",
    "august août agosto",
    "september sept septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember décembre diciembre dicembre",
)
MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3])
    if spelling != "jui"
}
ZONES = {"wet": 0, "west": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "eet": 2, "eest": 3}
ZONES |= {"jst": 9, "edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
"""Hours east of UTC, for the abbreviations that only one zone uses."""

_YEAR = r"(?P<year>\d{4})"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_MONTH = r"(?P<month>\d\d?)"
_NAME = rf"(?P<name>{'|'.join(MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)"
_HOUR = r"(?P<hour>\d\d?)"
_MINUTE = r"(?P<minute>\d\d?)"
_SECOND = r"(?P<second>\d\d?)"
_DIGITS = r"(?P<fraction>\d+)"
_FRACTION = rf"(?:[.,]{_DIGITS})?"
_HALF = r"(?P<half>[ap])\.?m\.?"
_WEEKDAY = r"[^\W\d]{2,10}\.?"
_OFFSET = (
    rf"(?P<offset>z|utc|gmt|{'|'.join(ZONES)}|(?:utc|gmt)?(?P<sign>[-+\u2212])"
    r"(?P<offset_hour>\d\d?)(?::?(?P<offset_minute>\d\d))?)"
)
_REGION = r"(?:\[[\w/+-]+\]| \([\w ]+\)| utc)?"
_SECONDS = rf"(?:(?P=colon){_SECOND}(?:(?:[.,]|:(?=\d{{3}})){_DIGITS})?)?"
_CLOCK = rf"{_HOUR}(?:(?P<colon>[:.-]){_MINUTE}{_SECONDS})?"
_TIME = rf"(?:(?:[t_:-]|,?\s+){_CLOCK}(?:\s*{_HALF})?(?:\s*{_OFFSET}{_REGION})?)?"
_COMPACT = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?" + rf"(?(second){_FRACTION})"
_COMPACT_DATE = rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)"
_LEAD = rf"(?:{_WEEKDAY},?\s+)??"

_PLAIN = (
    rf"(?:l?dtl?#)?{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",
    rf"{_COMPACT_DATE}[t_ -]{_COMPACT}\s*{_OFFSET}?",
    rf"{_COMPACT_DATE}(?=[t ]\d\d?:){_TIME}",
    rf"{_LEAD}{_DAY}\.?[-/ ]?{_NAME}[-/ ]?{_ANY_YEAR}{_TIME}",
    rf"{_LEAD}{_NAME}[-/ ]+{_DAY}(?:st|nd|rd|th)?,?[-/ ]{_YEAR}{_TIME}",
    rf"{_LEAD}{_NAME} +{_DAY} {_CLOCK}(?: {_OFFSET})? {_YEAR}",
    rf"{_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}{_TIME}",
)
ORDERS = {
    "day first": rf"{_LEAD}{_DAY}(?P<mark>[-/.]) ?{_MONTH}(?P=mark) ?{_ANY_YEAR}{_TIME}",
    "month first": rf"{_LEAD}{_MONTH}(?P<mark>[-/.]) ?{_DAY}(?P=mark) ?{_ANY_YEAR}{_TIME}",
    "year first": rf"(?P<year>\d\d)(?P<mark>[-/.]){_MONTH}(?P=mark){_DAY}{_TIME}",
}
"""Spellings that look alike. Which one holds is settled for each `mark` between the numbers."""

USUAL_ORDERS = {".": "day first"}
"""No country writes the month first with dots."""

TIME_OF_DAY = rf"\d\d?(?::\d\d|[:.]\d\d[:.]\d\d(?:[.,:]\d+)?)(?:\s*{_HALF})?(?:\s*{_OFFSET})?"

_DIRECTIVES = (
    {"Y": _YEAR, "y": r"(?P<year>\d\d)", "m": _MONTH, "d": _DAY, "e": rf" ?{_DAY}"}
    | {"b": _NAME, "B": _NAME, "h": _NAME, "a": _WEEKDAY, "A": _WEEKDAY}
    | {"H": _HOUR, "I": _HOUR, "k": rf" ?{_HOUR}", "l": rf" ?{_HOUR}", "p": _HALF, "P": _HALF}
    | {"M": _MINUTE, "S": _SECOND, "f": _DIGITS, ".f": _FRACTION, "z": _OFFSET, "Z": _OFFSET}
    | {"j": r"(?P<ordinal>\d{1,3})", "%": "%"}
)
_SHORTHANDS = {
    "%F": "%Y-%m-%d",
    "%T": "%H:%M:%S",
    "%R": "%H:%M",
    "%D": "%m/%d/%y",
    "%+": "%Y-%m-%dT%H:%M:%S%z",
}
_SUGGESTED = {
    "year": "%Y",
    "month": "%m",
    "day": "%d",
    "hour": "%H",
    "minute": "%M",
    "second": "%S",
    "fraction": "%f",
    "half": "%p",
    "offset": "%z",
}


def match(pattern: str, text: str) -> re.Match[str] | None:
    """The parts of a stamp in one spelling, whatever its letter case and the space around it."""
    return _compiled(pattern).fullmatch(text)


def spelling_of(text: str, orders: Mapping[str, str]) -> re.Match[str] | None:
    """The parts of a stamp in a spelling that leaves no doubt, or that `orders` settles."""
    for pattern in _PLAIN:
        if parts := match(pattern, text):
            return parts
    for mark, order in orders.items():
        if (parts := match(ORDERS[order], text)) and parts["mark"] == mark:
            return parts
    return None


def mark_of(text: str) -> str | None:
    """What stands between the numbers of a date whose order must be settled."""
    parts = match(ORDERS["day first"], text)
    return parts["mark"] if parts else None


@cache
def pattern_of(strftime: str) -> str:
    """The pattern for a strftime format. Raises ValueError if it cannot give an instant."""
    spelt = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), strftime)
    # Many writers leave out a fraction that is zero, and many formats forget one that is not.
    spelt = re.sub(r"%S[.,]%[369]?f", "%S%.f", spelt)
    if not re.search(r"%\.?[369]?f|%S[.,]", spelt):
        spelt = spelt.replace("%S", "%S%.f")
    pattern = re.sub(r"%[-_0:#]?(\.?)[369]?(.?)|\s+|.", _translated, spelt)
    try:
        parts = set(_compiled(pattern).groupindex)
    except re.error:
        raise ValueError(f'"{strftime}" names a part of the time twice') from None
    dated = "ordinal" in parts or ("day" in parts and parts & {"month", "name"})
    if "year" not in parts or not dated:
        raise ValueError(f'expected year, month and day, as in "%d/%m/%Y %H:%M", not "{strftime}"')
    if re.search("%-?[Il]", spelt) and "half" not in parts:
        raise ValueError("%I counts to 12, so add %p for AM and PM, or use %H")
    return pattern


def strftime_of(parts: re.Match[str]) -> str:
    """The format that reads a stamp as these parts."""
    text, found = parts.string, parts.groupdict()
    for name in sorted(filter(found.get, _SUGGESTED), key=parts.start, reverse=True):
        short = name == "year" and len(parts[name]) == 2
        directive = "%y" if short else _SUGGESTED[name]
        text = text[: parts.start(name)] + directive + text[parts.end(name) :]
    return text.replace("%H", "%I" if found["half"] else "%H").strip()


def _translated(token: re.Match[str]) -> str:
    if token[0].isspace():
        return r"\s+"
    if token[0].isdigit():
        raise ValueError(f'expected a directive such as %H in place of the digit "{token[0]}"')
    if not token[0].startswith("%"):
        return "(?P<offset>z)" if token[0] == "Z" else re.escape(token[0])
    if (directive := token[1] + token[2]) not in _DIRECTIVES:
        known = " ".join(f"%{name}" for name in _DIRECTIVES)
        raise ValueError(f'"{token[0]}" is not known. For numbers set "unit"; else use {known}')
    return _DIRECTIVES[directive]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\s*{pattern}\s*", re.IGNORECASE)
