"""Conversions between units, which Pint resolves once to exact fractions.

Loading Pint costs more than a small job does, so what it resolved is kept in a JSON file in the
user's cache folder. The file may be deleted at any time.
"""

import json
import os
import re
from contextlib import suppress
from fractions import Fraction
from functools import cache
from importlib.metadata import version
from math import lcm
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from taktline.model.errors import PipelineError

_RULES = 1
"""Part of the cache's name. Raise it when `_resolve` changes its answers."""

_NAME = r"(?:1|[^\W\d]+(?:[0-9][^\W\d]+)?|[%‰°][^\W\d]*)"
_FACTOR = rf"\(*{_NAME}\)*(?:(?:\^|\*\*)?-?[0-9](?:\.5)?|[⁻²³]+)?\)*"
_UNIT = re.compile(rf"{_FACTOR}(?:(?: ?[*/·] ?| ){_FACTOR}){{0,7}}")
"""Names with small powers. Pint would work out any arithmetic, however long that takes."""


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
    """How to get from one unit to another. Raises PipelineError if there is no such way."""
    name, known = json.dumps([source, target]), {}
    with suppress(OSError, RuntimeError, ValueError, LookupError, TypeError, ZeroDivisionError):
        known = dict(json.loads(_cache_file().read_bytes()))
        return Conversion(*(Fraction(*pair) for pair in known[name]))
    found = _resolve(source, target)
    known[name] = [part.as_integer_ratio() for part in found]
    with suppress(OSError, RuntimeError):
        file = _cache_file()
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.urandom(8).hex()}")
        try:
            draft.write_text(json.dumps(known))
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    return found


def _cache_file() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return folder / "taktline" / f"units-{_RULES}-pint-{_pint_version()}.json"


@cache
def _pint_version() -> str:
    return version("pint")


@cache
def _registry() -> Any:
    import pint

    # Loading into an empty registry skips working out every unit in advance: half the time.
    registry: Any = pint.UnitRegistry(None, non_int_type=Fraction)
    registry.load_definitions(Path(pint.__file__).with_name("default_en.txt"))
    return registry


@cache
def _resolve(source: str, target: str) -> Conversion:
    registry, old, new = _registry(), _parse(source), _parse(target)
    if old == new:
        return UNCHANGED
    if old.dimensionality != new.dimensionality:
        hint = " Temperatures are degC and degF." if {source, target} & {"C", "F"} else ""
        raise PipelineError(
            f'"{source}" ({old}) cannot become "{target}" ({new}), '
            f"as they measure different things.{hint}"
        )
    try:
        zero, one, two = (registry.convert(Fraction(x), old, new) for x in (0, 1, 2))
        linear = two - one == one - zero
    except (TypeError, ValueError, ArithmeticError):
        linear = False
    if not linear:
        raise PipelineError(
            f'no factor and offset turn "{source}" into "{target}". A temperature (degC) is not '
            "a difference of two (delta_degC), and a level in dB needs compute."
        )
    factor = Fraction(one - zero)
    if old.dimensionality == {"[time]": -1}:
        # To Pint 1 Hz is 1 rad/s, and so 9.55 rpm. On a shop floor it is one turn a second.
        turn = registry.convert(Fraction(1), "turn", "radian")
        factor *= turn ** (_angles(new) - _angles(old))
    return Conversion(factor, Fraction(zero))


def _angles(unit: Any) -> int:
    root = _registry().Quantity(1, unit).to_root_units()
    return int(dict(root.unit_items()).get("radian", 0))


def _parse(text: str) -> Any:
    import pint

    if len(text) <= 60 and _UNIT.fullmatch(text):
        # Pint reads neither m3/h nor s-1, and takes Nm for a yarn count.
        spelled = re.sub(r"(?<=[a-zA-Z])(-?[0-9])(?![\w.])", r"**\1", text)
        spelled = re.sub(r"\b([mk]?N)m\b(?!\*\*)", r"(\1*m)", spelled)
        with suppress(pint.PintError, ValueError, TypeError, SyntaxError, AssertionError):
            if "Nm" not in spelled and text.count("(") == text.count(")"):
                return _registry().parse_units(spelled)
    raise PipelineError(f'there is no unit "{text[:60]}". Write units like degC, mm/s or m^3/h.')
