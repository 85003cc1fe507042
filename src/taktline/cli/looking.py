"""Commands that show what is stored or installed."""

from enum import StrEnum
from typing import Annotated

import typer

from taktline.cli.running import Data


class Output(StrEnum):
    """How a result is printed."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"
    PARQUET = "parquet"


As = Annotated[Output, typer.Option("--format", case_sensitive=False, help="How to print it.")]
Only = Annotated[str | None, typer.Option(metavar="NAME", help="Show this pipeline alone.")]


def query(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT, or SHOW TABLES.")],
    format: As = Output.TABLE,
    data: Data = None,
) -> None:
    """Ask the lake, as in: select * from demo.strokes"""
    from taktline.cli.output import show
    from taktline.services.lake import open_lake

    show(open_lake(data).batches(sql), format)


def rejects(pipeline: Only = None, format: As = Output.TABLE, data: Data = None) -> None:
    """Show what was set aside, and why."""
    from taktline.cli.output import show
    from taktline.services.records import printable_rejects

    frames = printable_rejects(data, pipeline)
    hidden = ["time", "run", "raw_base64"] if format == "table" else []
    show((frame.drop(hidden) for frame in frames), format)


def runs(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A value of _run.")] = None,
    pipeline: Only = None,
    format: As = Output.TABLE,
    data: Data = None,
) -> None:
    """List all runs, or print the pipeline file as it was in one."""
    from taktline.cli.output import show
    from taktline.services import records
    from taktline.services.folder import existing_data_folder

    if run:
        print(records.pipeline_text(existing_data_folder(data), run), end="")
    else:
        show(records.runs(existing_data_folder(data), pipeline), format)


def gaps(pipeline: Only = None, format: As = Output.TABLE, data: Data = None) -> None:
    """Show when live sources were out of reach, and the gaps that inputs mark."""
    from taktline.cli.output import show
    from taktline.services import records
    from taktline.services.folder import existing_data_folder

    show(records.gaps(existing_data_folder(data), pipeline), format)


def changes(pipeline: Only = None, format: As = Output.TABLE, data: Data = None) -> None:
    """Show when fields appeared in a stream, or changed their type."""
    from taktline.cli.output import show
    from taktline.services import records
    from taktline.services.folder import existing_data_folder

    show(records.changes(existing_data_folder(data), pipeline), format)


def plugins(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Such as mqtt.")] = None,
) -> None:
    """List the sources, formats, triggers, steps and sinks, or explain one."""
    from taktline.services.reference import overview, pages_named

    if name:
        print(pages_named(name), end="")
    else:
        for role, plugin, sentence in overview():
            print(f"{role:8} {plugin:10} {sentence}")


COMMANDS = (query, rejects, runs, gaps, changes, plugins)
