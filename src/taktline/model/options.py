"""The base of every options model, and the option types that several plugins share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo

Location: TypeAlias = tuple[str | int, ...]


class Settings(BaseModel):
    """Options that are checked once and never change. A docstring under a field describes it."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )


@dataclass(frozen=True)
class Scope:
    """What options may refer to: the pipeline file's folder, its triggers and its own plugins."""

    folder: Path = field(default_factory=Path.cwd)
    triggers: Mapping[str, Any] = field(default_factory=dict)
    plugins: Mapping[tuple[str, str], type] = field(default_factory=dict)


class Typed(str):
    """Text that begins with a value from the caller, so a path in it is not the file's."""


class OptionError(ValueError):
    """A wrong option, and the keys and indexes that lead to it."""

    def __init__(self, message: str, location: Location = ()) -> None:
        super().__init__(message)
        self.location = location


def _anchor(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or value == "":
        raise ValueError("expected a path")
    own = isinstance(info.context, Scope) and not isinstance(value, Typed)
    folder = info.context.folder if own and info.context else Path.cwd()
    return folder / Path(value).expanduser()


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


LocalPath = Annotated[Path, BeforeValidator(_anchor)]
"""An absolute path, from one relative to the pipeline file or given by the caller."""

Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""One name, or a list of them."""
