"""The command that explains units."""

from typing import Annotated

import typer

from taktline.cli.looking import As, Output


def units(
    unit: Annotated[
        str | None,
        typer.Argument(metavar="[UNIT]", help="A symbol, name, QUDT IRI or UNECE code."),
    ] = None,
    format: As = Output.TABLE,
) -> None:
    """List the units, or what one can be converted to: new = old * factor + offset."""
    from taktline.cli.output import show
    from taktline.services.units import all_units, conversions_of

    found = all_units() if unit is None else conversions_of(unit)
    show([found], format, most=found.height)
