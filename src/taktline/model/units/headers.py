"""Finds units in what files say about their columns. What is doubtful is no unit."""

import re
from functools import lru_cache

from taktline.model.units.codes import prefixed
from taktline.model.units.spelling import LONGEST, parse, spell, usual
from taktline.model.units.table import ATOMS

_DOUBTFUL = {"1", "C", "F", "H", "T", "S", "P", "B", "N/A", "N*A", "St", "week", "yr"}
"""More often a temperature, a state or a label than the unit with that symbol."""

_TIME = "time|zeit|dur|dauer|period|elapsed|delay|interval|^t$"
_LENGTH = (
    "len|läng|laeng|dist|pos|height|höhe|width|breite|depth|tiefe|level|diam|thick|weg|^[xyz]$"
)
_MASS = "mass|weight|gewicht|load"
_NAMED = {
    "A": r"curr|strom|amp|^i(\b|_|l?\d)",
    "V": r"volt|spannung|^u(\b|_|l?\d)",
    "W": "power|leistung|^p$",
    "N": "force|kraft|load|thrust|tension|^f[xyz]?$",
    "K": "temp|^t$",
    "J": "energ|work|arbeit",
    **dict.fromkeys(["l", "m^3"], "vol"),
    "m^2": "area|fläche",
    "g": f"{_MASS}|acc|beschl|vib",
    "t": _MASS,
    "m": _LENGTH,
    "in": "len|height|width|depth|diam|thick",
    "var": "reactive|blind",
    "rev": "pos|angle|turn",
    "d": "dur|dauer|elapsed",
    "bar": r"press|druck|vacuum|^p(\b|_|\d)",
    "rad": "angle|winkel|phase|pos",
    "deg": "angle|winkel|phase|pos|dir",
    **dict.fromkeys(["s", "h"], _TIME),
    "min": "^(time|zeit|t|elapsed.*)$",
}
"""Units that are other things too (`Motor (A)`, `temp_min`), and names that settle it."""

_CLEAR_SUFFIX = re.compile(
    r"deg[CF]|%|%RH|[mk][AVW]|[kM]?Wh|MW|kVAh?|kvarh?|[kM]?Hz|rpm|[num]s|[umck]m|[mk]g|ml|k?Nm|kN"
    r"|[hkM]?Pa|mbar|bar[ag]|psi[ag]?|pp[mb]|dBA?|[kM]J|k?ohm|lx|.+/(s|s\^2|min|h|m\^3)"
)
_BRACKETS = re.compile(r"(.*?\S)[ _]*(?:\[([^\[\]]+)\]|\(((?:[^()]|\([^()]*\))+)\))")
_LOOSE = [
    re.compile(r"(.+\S) in (\S.*)"),
    re.compile(r"([^/]*[^/ ]) ?/ ?(.+)"),
    re.compile(r"(.+?)_((?:m3|[a-z]?[lgm]|t)_(?:per_)?(?:s2?|h|m3)|(?:l|[a-z]+_per)_min)"),
    re.compile(r"(.*[^ _,]),?[ _]+([^ _]+)"),
]
_NO_QUANTITY = re.compile(r"(^|[\W_])(per|pro|je)$|price|cost|preis|kosten", re.IGNORECASE)


def known_unit(text: str) -> str | None:
    """The unit as Taktline spells it, if a cell of a unit row or a file's metadata is one."""
    return _known(text.strip()) if len(text) <= LONGEST else None


@lru_cache(maxsize=4096)
def _known(text: str) -> str | None:
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1].strip()
    if (unit := prefixed(text)) is not None:
        return spell(unit)
    unit = parse(re.sub(r"/[HS]$", lambda time: time[0].lower(), text))
    if unit is None or not all(map(usual, unit)):
        return None
    spelled = spell(unit)
    if spelled in _DOUBTFUL:
        return spelled if spelled in ATOMS and text.lower() == ATOMS[spelled].name else None
    # Words that merely stand side by side, as in "min h" or "A-B", are no product.
    if re.search(r"[ .-][a-zA-Z]", text) and len(unit) > 1 and min(t.power for t in unit) > 0:
        return spelled if spelled in ("N*m", "Pa*s", "mPa*s", "kW*h", "lbf*ft", "lbf*in") else None
    return (
        None if len(unit) > 1 and any(t.atom in ("C", "F", "P", "B") for t in unit[1:]) else spelled
    )


def split_unit(header: str) -> tuple[str, str | None]:
    """A header's name and its unit, or the header as it is and None if it has no evident unit."""
    name, unit = _split(header.strip()) if len(header) <= 3 * LONGEST else ("", None)
    # The degrees of a temperature are no angle, and of no known scale.
    if not name or not unit or (unit == "deg" and _settles(name, "K")):
        return header, None
    if unit in ("min", "d") and not re.search(_TIME, name.lower()):
        return header, None  # a minimum, or a total of the day
    return name, unit


def _split(text: str) -> tuple[str, str | None]:
    if text.endswith((")", "]")) and (found := _BRACKETS.fullmatch(text)):
        name, unit = found[1].rstrip("_"), known_unit(found[2] or found[3])
        if unit:
            short = found[3] and (len(found[3]) == 1 or unit in ("min", "in", "var", "rev"))
            clear = not short or unit in ("%", "deg", "ohm") or _settles(name, unit)
            return name, unit if clear else None
    for pattern in _LOOSE:
        if not (found := pattern.fullmatch(text)):
            continue
        name, rest = found.groups()
        if not (unit := known_unit(re.sub("_(per_)?", "/", rest))):
            continue
        if _NO_QUANTITY.search(name) or ("/" in text and known_unit(text)):
            break
        stated = pattern is _LOOSE[0] and len(rest) > 1
        if stated or rest == "°" or _CLEAR_SUFFIX.fullmatch(unit) or _settles(name, unit):
            return name, unit
    return text, None


def _settles(name: str, unit: str) -> bool:
    return unit in _NAMED and re.search(_NAMED[unit], name.lower()) is not None
