"""Commands that run a pipeline."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taktline.model.secrets import scrub

if TYPE_CHECKING:
    from taktline.services.pipelines import Pipeline

Data = Annotated[
    Path | None,
    typer.Option(
        "--data",
        metavar="DIR",
        help="The folder for the lake and all state. Default: $TAKTLINE_DATA, or taktline-data.",
    ),
]
File = Annotated[Path, typer.Argument(metavar="FILE", help="A pipeline file.")]
Values = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter.")
]
Variant = Annotated[str | None, typer.Option(metavar="NAME", help="Use one of the variants.")]


def _load(file: Path, values: list[str] | None, variant: str | None) -> "Pipeline":
    from taktline.services.pipelines import Pipeline
    from taktline.spec.loading import load_graph
    from taktline.spec.parameters import assignments

    return Pipeline(load_graph(file, assignments(values or []), variant))


def run(file: File, values: Values = None, variant: Variant = None, data: Data = None) -> None:
    """Run a pipeline to the end of its input, or until Ctrl-C."""
    from taktline.cli.report import reported

    pipeline = _load(file, values, variant)
    gc.freeze()  # searching the libraries for garbage would stall a live run for tens of ms
    with reported(pipeline):
        pipeline.run(data)


def check(file: File, values: Values = None, variant: Variant = None, data: Data = None) -> None:
    """Check a pipeline without running it.

    Its steps are tried on the start of each input file. Nothing is written.
    """
    from taktline.cli.report import notices_shown

    pipeline = _load(file, values, variant)
    with notices_shown():
        pipeline.check()
    print(f"{file}: ok")
    for name, stream in pipeline.graph.streams.items():
        origin = f"{stream.read.name} {stream.read.address()}" if stream.read else stream.parent
        chain = [origin, *(step.name for step in stream.steps)]
        sinks = ", ".join(sink.name for sink in stream.write)
        print(scrub(f"  {name}: {' -> '.join(filter(None, [*chain, sinks]))}"))


def demo(data: Data = None) -> None:
    """Cut a simulated machine's signals into strokes, and show them."""
    from taktline.cli.demo import show_demo

    show_demo(data)
