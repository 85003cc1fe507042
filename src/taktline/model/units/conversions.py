"""Conversions between units, as far as they make sense."""

from collections import Counter
from fractions import Fraction
from math import lcm
from typing import NamedTuple

import polars as pl

from taktline.model.errors import PipelineError, nearest
from taktline.model.units.codes import find
from taktline.model.units.sizes import size
from taktline.model.units.spelling import Term, Unit, name, spell, usual_symbols
from taktline.model.units.table import ATOMS

_FORCE, _PRESSURE = (1, 1, -2, 0, 0, 0, 0), (-1, 1, -2, 0, 0, 0, 0)
_ENERGY, _POWER = (2, 1, -2, 0, 0, 0, 0), (2, 1, -3, 0, 0, 0, 0)
_ACCELERATION, _TEMPERATURE = (1, 0, -2, 0, 0, 0, 0), (0, 0, 0, 0, 1, 0, 0)
_SCALES = ("degC", "degF")
_DIFFERENCES = {
    **{scale: f"delta_{scale}" for scale in (*_SCALES, "K")},
    **{unit + end: unit for unit in ("bar", "psi", "Pa") for end in "ag"},
    "degR": "delta_degF",
    "dBA": "dB",
    "dBm": "dB",
}
_HINTS = {
    "temperature difference": "A temperature (degC) is not a difference of two (delta_degC).",
    "gauge pressure": (
        "Gauge (barg) and absolute pressure (bara) differ by that of the air, which compute can "
        'add. To say which of them a field holds, name it in "from".'
    ),
    "level": "A level in dB needs compute.",
}
_HINTS |= {"absolute pressure": _HINTS["gauge pressure"], "power level": _HINTS["level"]}


class Conversion(NamedTuple):
    """`new = old * factor + offset`."""

    factor: Fraction
    offset: Fraction

    def apply(self, values: pl.Series) -> pl.Series:
        """Numbers, or lists of them, as decimals in the new unit.

        Whole coefficients and one division keep round values round: 212 degF is 100 degC.
        """
        divisor = lcm(self.factor.denominator, self.offset.denominator)
        if max(Fraction(1), *map(abs, self)) * divisor > 2**53:
            divisor = 1
        times, plus = float(self.factor * divisor), float(self.offset * divisor)
        # A full column, as Polars divides by a constant through its inexact reciprocal.
        over = pl.Series([float(divisor)]).new_from_index(0, len(values))
        nested = isinstance(values.dtype, pl.List | pl.Array)
        return (values.cast(pl.List(pl.Float64) if nested else pl.Float64) * times + plus) / over


UNCHANGED = Conversion(Fraction(1), Fraction(0))


def conversion(source: str, target: str) -> Conversion:
    """How to get from one unit to another. Raises PipelineError if no way makes sense."""
    old, new = require(source), require(target)
    old, new = _beside(old, new), _beside(new, old)
    if found := between(old, new):
        return found
    own, other = _senses(old), _senses(new)
    differing = [sense for sense in own | other if own.get(sense) != other.get(sense)]
    hint = next((_HINTS[sense] for sense in differing if sense in _HINTS), "")
    if size(old).dimension != size(new).dimension:
        hint = hint if hint == _HINTS["level"] else ""
        hint = "Temperatures are degC and degF." if {source, target} & {"C", "F"} else hint
    elif not hint and not differing[0].startswith("ratio"):
        hint = f"Only one of them is a measure of {differing[0]}."
    raise PipelineError(
        f'"{source}" ({name(old)}) cannot become "{target}" ({name(new)}), as they measure '
        f'different things. {hint + " " if hint else ""}See: taktline units "{spell(old)}"'
    )


def require(text: str) -> Unit:
    """The unit with this symbol, name or code. Raises PipelineError, with the nearest one."""
    if (unit := find(text)) is not None:
        return unit
    hint = nearest(text[:60], [*usual_symbols(), *(atom.name for atom in ATOMS.values())])
    if ":" in text or not hint.startswith("Did"):
        hint = "Write units like degC, mm/s or W/(m^2*K)."
    raise PipelineError(f'there is no unit "{text[:100]}". {hint} For all, see: taktline units')


def between(old: Unit, new: Unit) -> Conversion | None:
    """The conversion, if the two measure the same thing."""
    was, now, own, other = size(old), size(new), _senses(old), _senses(new)
    if was.dimension != now.dimension:
        return None
    factor = was.factor / now.factor
    if own != other:
        if (allowance := _allowance(old, new, own, other)) is None:
            return None
        factor *= allowance
    return Conversion(factor, (was.offset - now.offset) / now.factor)


def same_unit(one: str, other: str) -> bool:
    """Whether two labels are spellings of one unit, so that their values may be mixed."""
    if one == other:
        return True
    old, new = find(one), find(other)
    if old is None or new is None:
        return False
    return old == new or UNCHANGED in (between(old, new), between(new, old))


def contradicts(label: str, meant: str) -> bool:
    """Whether a field with this label cannot be in the unit that is meant.

    A label may be no unit, be doubtful (`C`), or leave out what it measures (`bar` for `barg`).
    """
    said, unit = find(label), find(meant)
    if said is None or unit is None or spell(said) in ("C", "F"):
        return False
    return size(_beside(said, unit)) != size(unit) and not same_unit(label, meant)


def difference(label: str) -> str:
    """The unit of a difference of two values, to which no offset applies."""
    match find(label):
        case (Term(prefix, atom, 1),) if atom in _DIFFERENCES:
            return prefix + _DIFFERENCES[atom]
    return label


def is_difference(label: str) -> bool:
    """Whether it is the unit of a difference of temperatures."""
    return "temperature difference" in _senses(find(label) or ())


def has_offset(label: str) -> bool:
    """Whether the unit's zero is arbitrary, so that a sum of values is not in that unit."""
    return spell(find(label) or ()) in _SCALES


def _beside(unit: Unit, other: Unit) -> Unit:
    """Beside an acceleration, `g` is not the gram."""
    if len(unit) == 1 and unit[0][1:] == ("g", 1) and size(other).dimension == _ACCELERATION:
        return (unit[0]._replace(atom="gn"),)
    return unit


def _senses(unit: Unit) -> dict[str, int]:
    """What tells a unit from others of its dimension, each with a power, like a dimension."""
    senses = Counter[str]()
    for term in unit:
        senses[ATOMS[term.atom].sense] += term.power
    dimension = size(unit).dimension
    above, below = (
        {size((Term("", term.atom),)).dimension for term in unit if term.power * sign > 0}
        for sign in (1, -1)
    )
    if dimension == _ENERGY:
        senses["torque"] = _FORCE in above or any(t.atom in ("Nm", "Ncm", "Nmm") for t in unit)
    elif dimension in (_FORCE, _PRESSURE):
        senses["energy"] = bool(above & {_ENERGY, _POWER}) and "Nm" not in spell(unit)
    elif dimension == _TEMPERATURE:
        senses["temperature difference"] = len(unit) > 1 or unit[0].atom.startswith("delta")
    elif _only_time(dimension) and not senses["ratio"]:
        # A share by mass is not one by volume, though either is a number of percent.
        for shared in filter(any, above & below):
            senses[f"ratio of {shared}"] = 1
    return {sense: power for sense, power in senses.items() if sense and power}


def _allowance(old: Unit, new: Unit, own: dict[str, int], other: dict[str, int]) -> Fraction | None:
    """A further factor, where one unit only leaves unsaid what the other says."""
    dimension, said = size(old).dimension, own or other
    if own and other:
        both = sorted([*own, *other])
        shares = len(both) == 2 and both[0] == "ratio" and both[1].startswith("ratio of")
        return Fraction(1) if shares and {*own.values(), *other.values()} == {1} else None
    silent = new if own else old
    if said == {"angle": 1} and _only_time(dimension) and any(dimension):
        # In physics 1 Hz is 1 rad/s, and so 9.55 rpm. On a shop floor it is one turn a second.
        return size((Term("", "rev", -1 if own else 1),)).factor
    allowed = (
        (said == {"temperature difference": 1} and silent[0].atom in ("K", "degR"))
        or (set(said) == {"count"} and any(dimension))
        or (not silent and len(said) == 1 and next(iter(said)).startswith("ratio"))
        or own == {"absolute pressure": 1}
    )
    return Fraction(1) if allowed else None


def _only_time(dimension: tuple[int, ...]) -> bool:
    return not any(dimension[:2] + dimension[3:])
