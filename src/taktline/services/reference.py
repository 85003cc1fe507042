"""The reference pages, made from the plugins' own docstrings and options."""

import inspect
import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, RootModel
from pydantic.fields import FieldInfo

from taktline.model import registry
from taktline.model.errors import PipelineError, nearest
from taktline.model.options import Scope
from taktline.model.quality.options import Flag, QualityOptions
from taktline.model.stamps import TimeOptions
from taktline.model.time import parse_duration, parse_size, spell_duration
from taktline.spec.options import FieldOptions, PipelineOptions, StreamOptions

_GENERATED = "<!-- Made by `make docs` from the docstrings. Edit those. -->"


def plugin_page(role: str, name: str) -> str:
    """One plugin, in Markdown."""
    plugin: Any = registry.find(role, name, Scope())
    parts = [f"## {name}", inspect.getdoc(plugin) or ""]
    if not issubclass(plugin.Options, RootModel) and plugin.Options.model_fields:
        parts.append(_options_table(plugin.Options, plugin.main))
    return "\n\n".join(parts) + "\n"


def pages_named(name: str) -> str:
    """The pages of all plugins of one name, such as the source and the sink `file`."""
    roles = [role for role in registry.ROLES if name in registry.installed(role)]
    if not roles:
        known = {each for role in registry.ROLES for each in registry.installed(role)}
        raise PipelineError(f'there is no plugin "{name}". {nearest(name, known)}')
    return "\n".join(plugin_page(role, name).replace("\n", f" ({role})\n", 1) for role in roles)


def overview() -> Iterator[tuple[str, str, str]]:
    """Each installed plugin's role, name and first sentence."""
    for role in registry.ROLES:
        for name in sorted(registry.installed(role)):
            text = inspect.getdoc(registry.find(role, name, Scope())) or ""
            yield role, name, " ".join(text.partition("\n\n")[0].split())


def manual() -> dict[str, str]:
    """The reference's files, by name."""
    pages = {}
    for role in registry.ROLES:
        plugins = (plugin_page(role, name) for name in sorted(registry.installed(role)))
        pages[f"{role}s.md"] = "\n".join([f"{_GENERATED}\n# {role.title()}s\n", *plugins])
    sections: dict[str, type[BaseModel]] = {
        "Top level": PipelineOptions,
        "A stream": StreamOptions,
        "time": TimeOptions,
        "quality": QualityOptions,
        "A quality flag": Flag,
        "A field": FieldOptions,
    }
    tables = (f"## {title}\n\n{_options_table(model)}\n" for title, model in sections.items())
    pages["pipeline.md"] = "\n".join([f"{_GENERATED}\n# Pipeline file options\n", *tables])
    return pages


def _options_table(model: type[BaseModel], main: str | None = None) -> str:
    model.model_rebuild()
    rows = ["| Option | Default | Meaning |", "|---|---|---|"]
    for name, option in model.model_fields.items():
        label = f"`{option.alias or name}`{' (main)' * (name == main)}"
        meaning = " ".join((option.description or "").split()).replace("|", r"\|")
        rows.append(f"| {label} | {_default(option)} | {meaning} |")
    return "\n".join(rows)


def _default(option: FieldInfo) -> str:
    if option.is_required():
        return "required"
    value = option.default
    if option.default_factory or value is None or value == () or value == {}:
        return ""
    if isinstance(value, str):
        return f"`{value}`"
    if any(getattr(each, "func", None) is parse_duration for each in option.metadata):
        return f"`{spell_duration(value)}`"
    if any(getattr(each, "func", None) is parse_size for each in option.metadata):
        return f"`{value / 2**20:g}MiB`"
    if isinstance(value, BaseModel):
        return ""
    return f"`{json.dumps(value, default=str)}`"
