"""Tells which units there are, and what each can become."""

import polars as pl

from taktline.model.units.codes import codes_of
from taktline.model.units.conversions import between, require
from taktline.model.units.spelling import name, spell, usual_symbols
from taktline.model.units.table import ATOMS

_COMPOUNDS = """
    mm^2 cm^2 m^2 km^2 in^2 ft^2 mm^3 cm^3 dm^3 m^3 in^3 ft^3 um/s mm/s mm/min m/s m/min km/h in/s
    ft/s ft/min mi/h mm/s^2 m/s^2 in/s^2 ft/s^2 ml/min l/s l/min l/h m^3/s m^3/min m^3/h m^3/d
    gal/min ft^3/min Nl/min Nm3/h g/s kg/s kg/min kg/h t/h lb/h ug/m^3 mg/m^3 g/m^3 mg/l g/l kg/m^3
    g/cm^3 lb/ft^3 N/mm^2 lbf*in lbf*ft kgf*m Btu/h kcal/h MJ/h 1/s 1/min 1/h rev/s rad/s deg/s
    pcs/s pcs/min pcs/h mPa*s Pa*s mm^2/s m^2/s uS/cm mS/cm S/m K/s K/min degC/min degF/min mg/kg 1
"""
"""Those of the countless products of units that are worth offering."""


def all_units() -> pl.DataFrame:
    """The units that all others are made of, with the prefixes that are usual for each."""
    rows = [
        (symbol, atom.name, " ".join(atom.prefixes).strip("-"), ", ".join(atom.spellings))
        for symbol, atom in ATOMS.items()
    ]
    return pl.DataFrame(rows, ["unit", "name", "prefixes", "also"], orient="row")


def conversions_of(text: str) -> pl.DataFrame:
    """A unit, then the usual ones that it can become: `new = old * factor + offset`."""
    own = require(text)
    offered = dict.fromkeys([own, *map(require, [*usual_symbols(), *_COMPOUNDS.split()])])
    changes = {unit: change for unit in offered if (change := between(own, unit))}
    rows = [
        (spell(unit), name(unit), *map(float, changes[unit]), " ".join(codes_of(unit)))
        for unit in sorted(changes, key=lambda unit: (unit != own, -changes[unit].factor))
    ]
    return pl.DataFrame(rows, ["unit", "name", "factor", "offset", "unece"], orient="row")
