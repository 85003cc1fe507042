"""The command that shows what a source holds."""

import sys
from enum import StrEnum
from typing import Annotated

import typer


class Shown(StrEnum):
    """How findings are printed."""

    TABLE = "table"
    JSON = "json"


def inspect(
    where: Annotated[
        str,
        typer.Argument(
            metavar="PATH-OR-URL", help="A file, a folder, a pattern, or mqtt://host/topic."
        ),
    ],
    yaml: Annotated[bool, typer.Option("--yaml", help="Print a pipeline that stores it.")] = False,
    format: Annotated[
        Shown, typer.Option(case_sensitive=False, help="How to print the findings.")
    ] = Shown.TABLE,
    topic: Annotated[str | None, typer.Option(help="A broker's topic. Default: all.")] = None,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=86_400, help="How long to listen to a broker.")
    ] = 5,
    read_as: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="As in a pipeline: 'csv: {decimal: \",\"}'."),
    ] = None,
    data: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Show what a source holds: fields, types, units, rate and sample rows.

    With --yaml the exit status is 2 if the pipeline has a question that only you can answer.
    """
    import json

    from taktline.cli.findings import print_findings
    from taktline.engine.notices import printable
    from taktline.services import inspecting

    found = inspecting.inspect(where, topic, seconds, read_as)
    if yaml:
        sys.stdout.buffer.write(found.yaml.encode())
        for table in found.tables:
            lost = [f"{table.rejected:,} of {table.sampled:,} sampled records would be rejected"]
            said = [f"{lost[0]}. The first: {why}" for why in table.rejects[:1]]
            for message in (*table.warnings, *said, *table.questions):
                print(f"warning: {table.stream}: {printable(message)}", file=sys.stderr)
        if any(table.questions for table in found.tables):
            raise typer.Exit(2)
    elif format is Shown.JSON:
        print(json.dumps([{"source": found.source} | t.plain() for t in found.tables], indent=2))
    else:
        print_findings(found)
