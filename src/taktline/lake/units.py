"""Keeps values in different units out of one column."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from taktline.lake.layout import Layout
from taktline.model.paths import Route
from taktline.model.units import known_unit, same_unit


def unmixed(new: Layout, table: Layout) -> Layout:
    """The layout of new rows, in which a field has another name if its column has another unit.

    That name is `<name>_<unit>`. Nothing is converted, as the old label may have been the mistake.
    """
    stored, own = {column.name: column for column in table}, {column.name for column in new}
    columns = []
    for column in new:
        old, unit = stored.get(column.name), column.notes.get("unit")
        if old and unit and not same_unit(old.notes.get("unit", unit), unit):
            spelled = (known_unit(unit) or unit).replace("%", "percent").replace("^", "")
            wish = re.sub(r"\W+", "_", spelled).strip("_")
            names = (f"{column.name}_{wish}" + f"_{n}" * (n > 1) for n in count(1))
            name = next(
                name
                for name in names
                if name not in own
                and (name not in stored or same_unit(stored[name].notes.get("unit", ""), unit))
            )
            column = replace(column, name=name)
            own.add(name)
        elif old and column.members:
            column = replace(column, members=unmixed(column.members, old.members))
        columns.append(column)
    return tuple(columns)


def moves(before: Layout, after: Layout, outer: Route = ()) -> Mapping[str, str]:
    """The path of each field that `unmixed` renamed, with its new path."""
    found: dict[str, str] = {}
    for old, new in zip(before, after, strict=True):
        if old.name != new.name:
            found[".".join((*outer, old.name))] = ".".join((*outer, new.name))
        else:
            found |= moves(old.members, new.members, (*outer, old.name))
    return found


def units_within(layout: Layout, outer: str = "") -> list[str]:
    """The units within an object, each with the path of its field."""
    return [
        said
        for column in layout
        for said in (
            [f"{outer}{column.name}: {column.notes['unit']}"]
            if "unit" in column.notes
            else units_within(column.members, f"{outer}{column.name}.")
        )
    ]
