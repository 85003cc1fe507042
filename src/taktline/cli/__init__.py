"""The command line. Results go to standard output; notes and summaries to standard error.

Commands import what they need when they run, so that `--help` answers at once.
"""

import os
import sys
from typing import Annotated

import typer

from taktline.cli import inspecting, looking, running, units
from taktline.model.errors import PipelineError, TaktlineError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (running.demo, inspecting.inspect, running.run, running.check, *looking.COMMANDS):
    app.command()(command)
app.command()(units.units)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"taktline {version('taktline')}")
        raise typer.Exit


@app.callback()
def _begin(
    data: running.Data = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From shop-floor signals to per-cycle answers in an open lake."""
    if data:
        os.environ["TAKTLINE_DATA"] = str(data)


def main() -> None:
    """Exit with 2 for a mistake in a pipeline or a command, and with 1 for any other failure."""
    try:
        app(prog_name="taktline")
    except TaktlineError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, PipelineError) else 1)
