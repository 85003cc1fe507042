"""Taktline: from shop-floor signals to per-cycle answers in an open lake.

Each name below is imported on first use, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from taktline.engine.summary import Summary as Summary
    from taktline.inspection.findings import Inspection as Inspection
    from taktline.lake.query import Lake as Lake
    from taktline.model.batch import Batch as Batch
    from taktline.model.batch import Shape as Shape
    from taktline.model.errors import InputError as InputError
    from taktline.model.errors import PipelineError as PipelineError
    from taktline.model.errors import QueryError as QueryError
    from taktline.model.errors import StateError as StateError
    from taktline.model.errors import TaktlineError as TaktlineError
    from taktline.model.errors import Unavailable as Unavailable
    from taktline.model.function_step import register as register
    from taktline.model.function_step import step as step
    from taktline.model.options import Settings as Settings
    from taktline.model.step import Outcome as Outcome
    from taktline.model.step import Step as Step
    from taktline.services.frames import apply as apply
    from taktline.services.inspecting import inspect as inspect
    from taktline.services.lake import open_lake as open_lake
    from taktline.services.pipelines import Pipeline as Pipeline
    from taktline.services.pipelines import load as load
    from taktline.services.records import rejects as rejects

_EXPORTS = {
    "engine.summary": "Summary",
    "inspection.findings": "Inspection",
    "lake.query": "Lake",
    "model.batch": "Batch Shape",
    "model.errors": "InputError PipelineError QueryError StateError TaktlineError Unavailable",
    "model.function_step": "register step",
    "model.options": "Settings",
    "model.step": "Outcome Step",
    "services.frames": "apply",
    "services.inspecting": "inspect",
    "services.lake": "open_lake",
    "services.pipelines": "Pipeline load",
    "services.records": "rejects",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __dir__() -> list[str]:
    return sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'taktline' has no attribute {name!r}")
    return getattr(import_module(f"taktline.{_MODULES[name]}"), name)
