"""Finds plugins by role and name, through the entry points `taktline.<role>s`."""

from contextvars import ContextVar
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points

from taktline.model.errors import nearest
from taktline.model.options import OptionError, Scope

ROLES = ("source", "format", "trigger", "step", "sink")

within_pipeline = ContextVar("within_pipeline", default=False)
"""Set while a pipeline's own plugin files run."""

_registered: dict[tuple[str, str], type] = {}


def register(role: str, name: str, plugin: type) -> None:
    """Make a plugin known to this process, without an entry point."""
    _registered[role, name] = plugin


def installed(role: str) -> dict[str, EntryPoint]:
    """The plugins of one role that installed packages offer. None is imported."""
    return {point.name: point for point in _entry_points().select(group=f"taktline.{role}s")}


def find(role: str, name: str, scope: Scope) -> type:
    """The class of a plugin, imported on first use."""
    own = {**_registered, **scope.plugins}
    if (role, name) in own:
        return own[role, name]
    if point := installed(role).get(name):
        try:
            plugin: type = point.load()
        except ImportError as error:
            raise OptionError(
                f'the {role} "{name}" is installed but cannot be loaded: {error}.'
            ) from error
        return plugin
    names = [*installed(role), *(known for kind, known in own if kind == role)]
    if role == "trigger":
        names += scope.triggers
    raise OptionError(f'there is no {role} "{name}". {nearest(name, names)}')


@cache
def _entry_points() -> EntryPoints:
    groups = {f"taktline.{role}s" for role in ROLES}
    found = entry_points()
    return EntryPoints(point for group in groups for point in found.select(group=group))
