"""Reads a pipeline file into a checked graph."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from taktline.model.checking import checked
from taktline.model.errors import PipelineError, nearest
from taktline.model.options import OptionError, Scope
from taktline.model.trigger import Trigger
from taktline.spec.document import MAX_SIZE, Document
from taktline.spec.graph import Graph, arranged, digest
from taktline.spec.options import PipelineOptions, Preamble
from taktline.spec.own_plugins import load_plugins
from taktline.spec.parameters import Parameters


def load_graph(
    path: Path, given: Mapping[str, object] | None = None, variant: str | None = None
) -> Graph:
    """The pipeline in a file. Raises PipelineError, with file and line, for any mistake."""
    document = Document(str(path), _text(path))
    data = document.parse()
    if not isinstance(data, dict):
        raise document.error((), 'expected a pipeline, which begins with "streams:".')
    folder = path.absolute().parent
    try:
        declared = checked(Preamble, _only(data, "params", "variants"), Scope(folder))
        parameters = Parameters(document, declared.params, declared.variants, variant, given or {})
        filled = parameters.fill(_only(data, *data.keys() - {"params", "variants"}), ())
        preamble = checked(Preamble, filled, Scope(folder))
        scope = Scope(folder, preamble.triggers, load_plugins(preamble.plugins))
        for name, entry in preamble.triggers.items():
            _check_trigger(name, entry, scope)
        options = checked(PipelineOptions, filled, scope)
    except OptionError as error:
        raise document.error(error.location, str(error)) from None
    return Graph(
        name=options.name or re.sub(r"[^\w-]|^-", "_", path.stem)[:100],
        streams=arranged(options.streams, document),
        document=document,
        outbox=options.outbox,
        arguments=parameters.used,
        code=digest([file.read_bytes() for file in options.plugins]),
        path=str(path.resolve()),
    )


def _only(data: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in data.items() if name in names and value is not None}


def _check_trigger(name: str, entry: object, scope: Scope) -> None:
    try:
        Trigger.build(entry, Scope(scope.folder, plugins=scope.plugins))
    except OptionError as error:
        raise OptionError(str(error), ("triggers", name, *error.location)) from None


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_SIZE + 1)
    except OSError as error:
        others = [other.name for other in path.parent.glob("*.y*ml")]
        hint = f" {nearest(path.name, others)}" if others else ""
        raise PipelineError(f"{path}: {error.strerror}.{hint}") from None
    except UnicodeDecodeError:
        raise PipelineError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_SIZE:
        raise PipelineError(f"{path}: a pipeline file holds at most 4 MiB. Is this a data file?")
    return text
