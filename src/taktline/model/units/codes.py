"""Units by the names that vocabularies give them: QUDT, UNECE and OPC UA."""

import re
from functools import cache

from taktline.model.units.spelling import LONGEST, Term, Unit, parse, spell
from taktline.model.units.table import ATOMS, PREFIXES

_QUDT = re.compile(r"(?:<?https?://qudt\.org/(?:[\d.]+/)?vocab/unit[/#]|unit:|qudt:)([\w-]+)>?")
_UNECE = re.compile(r"(?:unece|uncefact):(\w+)", re.IGNORECASE)
_QUDT_TERM = re.compile(
    rf"({'|'.join(name.title() for name, _ in PREFIXES.values() if name)})?(\w+?)([2-9])?"
)
_PREFIX_NAMED = {name.title(): symbol for symbol, (name, _) in PREFIXES.items()}
_QUDT_ATOMS = {name: symbol for symbol, atom in ATOMS.items() for name in atom.qudt}

_QUDT_WHOLE = {"UNITLESS": "1", "FRACTION": "1", "KN": "nmi/h", "REV-PER-MIN": "rpm", "DeciB": "dB"}
"""Names that the rule does not explain."""


def find(text: str) -> Unit | None:
    """The unit with this symbol, name or code. A symbol goes before a code that looks the same."""
    text = text.strip()
    unit = prefixed(text)
    if unit is None:
        unit = parse(text)
    return _unece(text) if unit is None else unit


def prefixed(text: str) -> Unit | None:
    """The unit of a QUDT IRI, or of a UNECE code that says that it is one."""
    if len(text) <= 2 * LONGEST and (found := _QUDT.fullmatch(text)):
        return _qudt(found[1])
    return _unece(found[1].upper()) if (found := _UNECE.fullmatch(text)) else None


def codes_of(unit: Unit) -> list[str]:
    """The UNECE codes of a unit that is spelled just so."""
    spelled = spell(unit)
    return [code for code, text in _codes().items() if text == spelled]


def _qudt(name: str) -> Unit | None:
    """QUDT joins prefixed atoms with `-`, and all that follow `PER` divide."""
    if name in _QUDT_WHOLE:
        return parse(_QUDT_WHOLE[name])
    terms: list[Term] = []
    name = re.sub(r"V-A(_Reactive)?\b", lambda va: "VAR" if va[1] else "VA", name)
    parts, sign = name.split("-"), 1
    if parts.count("PER") > 1 or parts[-1] == "PER":
        return None
    for part in parts:
        if part == "PER":
            sign = -1
        elif part in _QUDT_ATOMS:
            terms.append(Term("", _QUDT_ATOMS[part], sign))
        elif (found := _QUDT_TERM.fullmatch(part)) and found[2] in _QUDT_ATOMS:
            prefix, power = _PREFIX_NAMED[found[1] or ""], sign * int(found[3] or 1)
            terms.append(Term(prefix, _QUDT_ATOMS[found[2]], power))
        else:
            return None
    spelled = spell(tuple(terms))
    # A prefix may make the symbol of another unit: a petasiemens is no PS.
    if parse(spelled) != tuple(terms):
        return None
    joined = re.sub(r"(N\*m|(W|A|var)\*h)(?![\w^])", lambda two: two[0].replace("*", ""), spelled)
    return parse(joined) or tuple(terms)


def _unece(code: str) -> Unit | None:
    if re.fullmatch("[0-9]{5,7}", code):
        # OPC UA's unit id holds the code's characters as the bytes of an integer.
        code = int(code).to_bytes(3).lstrip(b"\0").decode("latin-1")
    return parse(_codes().get(code, ""))


@cache
def _codes() -> dict[str, str]:
    from taktline.model.units.unece import CODES

    return dict(entry.split("=") for entry in CODES.split())
