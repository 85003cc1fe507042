"""Reads a unit's symbols or names into terms, and spells terms in one way."""

import re
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

from taktline.model.units.table import AMBIGUOUS, ATOMS, PREFIXES, SHORTHANDS

LONGEST = 100


class Term(NamedTuple):
    """The `cm^3` of `g/cm^3`, whose power is -3."""

    prefix: str
    atom: str
    power: int = 1


Unit: TypeAlias = tuple[Term, ...]

_ALIKE = str.maketrans(
    {"\N{MICRO SIGN}": "u", "\N{GREEK SMALL LETTER MU}": "u", "\N{OHM SIGN}": "Ω"}
    | {"º": "°", "˚": "°", "℃": "°C", "℉": "°F", "·": "*", "⋅": "*", "\N{NO-BREAK SPACE}": " "}
    | dict(zip("⁻¹²³⁴", "-1234", strict=True))
)
_TIMES = re.compile(r"\*|(?<!degree) |[.-](?=[a-zA-Z])")
_POWER = re.compile(r"(.+?)(?:\^(-?[1-9])|(-[1-4])|([2-4]))")
_WORDS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"(?:^| )per ", "/"),
        (r"\bsquare ([a-z]+)", r"\1^2"),
        (r"\bcubic ([a-z]+)", r"\1^3"),
        (r" squared\b", "^2"),
        (r" cubed\b", "^3"),
    ]
]


def parse(text: str) -> Unit | None:
    """The terms of a unit that is given by symbols or names, or None."""
    return _parse(text) if 0 < len(text) <= LONGEST else None


@lru_cache(maxsize=4096)
def _parse(text: str) -> Unit | None:
    if text.isascii() and text.isalnum():
        return _factor(text)
    text = re.sub(r"(?<=[^-⁻])([²³⁴])", r"^\1", text).translate(_ALIKE).replace("**", "^")
    text = re.sub(r" ?([*/^]) ?|(?<=°) ", r"\1", " ".join(text.split()))
    if (whole := _factor(text)) is not None:
        return whole
    for pattern, replacement in _WORDS if " " in text else ():
        text = pattern.sub(replacement, text)
    above, *below = text.split("/")
    # Whether `J/kg*K` divides or multiplies by K depends on who wrote it.
    if any("*" in part and not part.startswith("(") for part in below):
        return None
    terms: list[Term] = []
    for index, part in enumerate([above or "1", *below] if below else [above]):
        if (found := _product(part)) is None:
            return None
        terms += [t._replace(power=-t.power) for t in found] if index else found
    return tuple(terms)


def _product(text: str) -> Unit | None:
    text = text[1:-1] if text[:1] + text[-1:] == "()" else text
    if (whole := _factor(text)) is not None:
        return whole
    factors = [_factor(part) for part in _TIMES.split(text)]
    return None if None in factors else tuple(t for factor in factors for t in factor or ())


def _factor(text: str) -> Unit | None:
    if text == "1":
        return ()
    if term := _term(text):
        return (term,)
    if short := SHORTHANDS.get(text) or (len(text) > 2 and SHORTHANDS.get(text.lower())):
        return _parse(short)
    if (raised := _POWER.fullmatch(text)) and (term := _term(raised[1])):
        # L2 is a phase and N2 a gas. Nm^2 is not the square of Nm.
        bare = raised[4] and term.atom not in ("m", "in", "ft", "yd", "s")
        if not bare and term.atom not in ("Nm", "Ncm", "Nmm"):
            return (term._replace(power=int(raised[2] or raised[3] or raised[4])),)
    return None


def _term(text: str) -> Term | None:
    exact, folded = _spellings()
    if text in exact or text in AMBIGUOUS:
        return exact.get(text)
    for cut in (1, 2):
        prefix, rest = text[:cut], exact.get(text[cut:])
        if prefix in PREFIXES and rest and not rest.prefix and ATOMS[rest.atom].prefixes:
            return Term(prefix, rest.atom)
    return folded.get(text.lower().replace("_", " "))


@cache
def _spellings() -> tuple[dict[str, Term], dict[str, Term | None]]:
    """Usual symbols, and the spellings in which case does not matter."""
    exact: dict[str, Term] = {}
    names: dict[str, Term | None] = {}
    for symbol, atom in ATOMS.items():
        for prefix in ["", *(p for p in atom.prefixes if p != "-")]:
            for spelling in (symbol, *atom.spellings):
                if not prefix or prefix + spelling not in exact:
                    exact[prefix + spelling] = Term(prefix, symbol)
        words = [atom.name, *(s for s in atom.spellings if s.islower() and len(s) > 3)]
        words += [plural for w in words for plural in (f"{w}s", w.replace(" ", "s ", 1))]
        for prefix in PREFIXES if atom.prefixes else [""]:
            term, start = Term(prefix, symbol), PREFIXES[prefix][0]
            names |= {start + word.lower(): term for word in words}
    folded: dict[str, Term | None] = {}
    for spelling, term in exact.items():
        if len(spelling) > 2:
            key = spelling.lower().replace("_", " ")
            folded[key] = term if folded.get(key, term) == term else None
    return exact, folded | names


def usual(term: Term) -> bool:
    """Whether plants use this prefix with this unit: `mT`, but not `GT`."""
    return not term.prefix or term.prefix in ATOMS[term.atom].prefixes


def usual_symbols() -> list[str]:
    """Every unit of one term that plants use."""
    return [p + s for s, atom in ATOMS.items() for p in ("", *atom.prefixes) if p != "-"]


def spell(unit: Unit) -> str:
    """A unit as Taktline writes it, such as `W/(m^2*K)`."""

    def side(sign: int) -> list[str]:
        terms = [t for t in unit if t.power * sign > 0]
        return [t.prefix + t.atom + f"^{abs(t.power)}" * (abs(t.power) > 1) for t in terms]

    above, below = "*".join(side(1)) or "1", side(-1)
    if len(below) > 1:
        return f"{above}/({'*'.join(below)})"
    return "/".join([above, *below])


def name(unit: Unit) -> str:
    """A unit in words."""
    words = []
    for prefix, atom, power in sorted(unit, key=lambda term: term.power < 0):
        raised = {1: "", 2: " squared", 3: " cubed"}.get(abs(power), f"^{abs(power)}")
        word = PREFIXES[prefix][0] + ATOMS[atom].name
        if atom in ("m", "in", "ft", "yd", "mi") and abs(power) in (2, 3):
            word, raised = f"{'square' if abs(power) == 2 else 'cubic'} {word}", ""
        words.append("per " * (power < 0) + word + raised)
    return " ".join(words) or "fraction"
