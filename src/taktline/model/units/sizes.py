"""The size and dimension of a unit, from what Pint says of the table's atoms.

Loading Pint costs more than a small job does, so its answers are kept in a JSON file in the user's
cache folder. The file may be deleted at any time.
"""

import json
import os
from contextlib import suppress
from fractions import Fraction
from functools import cache
from importlib.metadata import version
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from taktline.model.units.spelling import Unit
from taktline.model.units.table import ATOMS, PREFIXES

_FORMAT = 2
_BASES = ("length", "mass", "time", "current", "temperature", "substance", "luminosity")
_ZEROS = {"degC": Fraction("273.15"), "degF": Fraction("459.67") * 5 / 9}


class Size(NamedTuple):
    """In SI units, a value is `value * factor + offset`. `dimension` has the powers of m, kg, s,
    A, K, mol and cd."""

    factor: Fraction
    offset: Fraction
    dimension: tuple[int, ...]


def size(unit: Unit) -> Size:
    """A degree Celsius has an offset only where it stands alone, so not in `degC/min`."""
    terms = [(PREFIXES[prefix][1], _atoms()[atom], power) for prefix, atom, power in unit]
    factor = prod(((times * atom.factor) ** n for times, atom, n in terms), start=Fraction(1))
    dimension = (sum(atom.dimension[i] * n for _, atom, n in terms) for i in range(len(_BASES)))
    alone = len(unit) == 1 and unit[0].power == 1
    return Size(factor, terms[0][1].offset if alone else Fraction(0), tuple(dimension))


@cache
def _atoms() -> dict[str, Size]:
    with suppress(OSError, RuntimeError, ValueError, LookupError, TypeError, ZeroDivisionError):
        return _sizes(json.loads(_cache_file().read_bytes()))
    found = _ask_pint()
    with suppress(OSError, RuntimeError):
        file = _cache_file()
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.urandom(8).hex()}")
        try:
            draft.write_text(json.dumps(found))
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    return _sizes(found)


def _sizes(found: dict[str, Any]) -> dict[str, Size]:
    return {
        atom: Size(Fraction(found[atom][0]), _ZEROS.get(atom, Fraction(0)), tuple(found[atom][1]))
        for atom in ATOMS
    }


def _cache_file() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    table = crc32(repr([(symbol, atom.size) for symbol, atom in ATOMS.items()]).encode())
    return folder / "taktline" / f"units-{_FORMAT}-{table:08x}-pint-{version('pint')}.json"


def _ask_pint() -> dict[str, Any]:
    import pint

    # Loading into an empty registry skips working out every unit in advance: half the time.
    registry: Any = pint.UnitRegistry(None, non_int_type=Fraction)
    registry.load_definitions(Path(pint.__file__).with_name("default_en.txt"))
    found = {}
    for symbol, atom in ATOMS.items():
        one = registry.Quantity(atom.size).to_root_units()
        powers = [int(one.dimensionality[f"[{base}]"]) for base in _BASES]
        # Pint's root of mass is the gram.
        found[symbol] = str(Fraction(one.magnitude) / Fraction(1000) ** powers[1]), powers
    return found
