"""Fills `${name}` from parameters and variants, and `${env:NAME}` from the environment."""

import os
import re
from collections.abc import Mapping
from os import PathLike
from typing import Any

from taktline.model.errors import PipelineError, nearest
from taktline.model.options import Location, Typed
from taktline.model.secrets import conceal
from taktline.spec.document import MAX_SIZE, MAX_VALUES, Document, scalar

_REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")
_SECRET_NAME = re.compile(r"password|passphrase|secret|token$", re.IGNORECASE)


class Parameters:
    """The caller's values, over a variant's, over the file's. `$${` is a literal `${`."""

    def __init__(
        self,
        document: Document,
        declared: Mapping[str, Any],
        variants: Mapping[str, Mapping[str, Any]],
        variant: str | None,
        given: Mapping[str, object],
    ) -> None:
        self._document = document
        self._values = {name: (value, ("params", name)) for name, value in declared.items()}
        self._filled = 0
        self.used: dict[str, Any] = {}
        """Every parameter and variable that was filled in, with its value."""

        for values in (declared, *variants.values(), given):
            _conceal_within(values)
        for title, values in variants.items():
            for name, value in values.items():
                where = ("variants", title, name)
                if name not in declared:
                    raise document.error(where, self._unknown(name))
                if title == variant:
                    self._values[name] = value, where  # type: ignore[assignment]
        if variant is not None and variant not in variants:
            hint = nearest(variant, variants)
            raise document.error(("variants",), f'there is no variant "{variant}". {hint}')
        for name in given.keys() - declared.keys():
            raise document.error(("params",), self._unknown(name))
        self._given = {name: _typed(value, declared[name]) for name, value in given.items()}

    def fill(self, value: Any, location: Location, chain: tuple[str, ...] = ()) -> Any:
        """The value with all references replaced. One that stands alone keeps its type."""
        self._filled += 1
        if self._filled > 2 * MAX_VALUES:
            raise self._document.error(location, f"parameters expand past {MAX_VALUES:,} values.")
        if isinstance(value, list):
            return [self.fill(item, (*location, i), chain) for i, item in enumerate(value)]
        if isinstance(value, dict):
            return {
                str(self.fill(name, location, chain)): self.fill(item, (*location, name), chain)
                for name, item in value.items()
            }
        if isinstance(value, str):
            value = self._text(value, location, chain)
        if location and _SECRET_NAME.search(str(location[-1])):
            conceal(str(value))
        return value

    def _text(self, text: str, location: Location, chain: tuple[str, ...]) -> Any:
        def resolve(match: re.Match[str]) -> Any:
            return match[0][1:] if match[1] else self._look_up(match[2], location, chain)

        def spell(match: re.Match[str]) -> str:
            value = resolve(match)
            if isinstance(value, dict | list):
                raise self._document.error(location, f"{match[0]} is not text. Let it stand alone.")
            return str(value).lower() if isinstance(value, bool) else str(value)

        if whole := _REFERENCE.fullmatch(text):
            return resolve(whole)
        filled = _REFERENCE.sub(spell, text)
        if len(filled) > MAX_SIZE:
            raise self._document.error(location, f"parameters expand past {MAX_SIZE:,} letters.")
        first = _REFERENCE.match(text)
        return Typed(filled) if first and isinstance(resolve(first), Typed) else filled

    def _look_up(self, name: str, location: Location, chain: tuple[str, ...]) -> Any:
        value: Any
        if name.startswith("env:"):
            if (value := os.environ.get(name[4:])) is None:
                raise self._document.error(
                    location, f"the environment variable {name[4:]} is not set. Set it."
                )
            conceal(value, f"${{{name}}}")
        elif name in self._given:
            value = self._given[name]
        elif name not in self._values:
            raise self._document.error(location, self._unknown(name))
        elif name in chain:
            raise self._document.error(location, f'the parameter "{name}" refers to itself.')
        else:
            value = self.fill(*self._values[name], (*chain, name))
        if value is None:
            raise self._document.error(
                location, f'the parameter "{name}" has no value. Give one with --set {name}=VALUE.'
            )
        self.used[name] = value
        return value

    def _unknown(self, name: str) -> str:
        hint = nearest(name, self._values) if self._values else 'Declare it under "params".'
        return f'there is no parameter "{name}". {hint}'


def assignments(words: list[str]) -> dict[str, str]:
    """The values in `--set NAME=VALUE` options."""
    if wrong := [word for word in words if "=" not in word]:
        raise PipelineError(f'--set: expected NAME=VALUE, not "{wrong[0]}".')
    return dict(word.split("=", 1) for word in words)


def _conceal_within(value: object, name: str = "") -> None:
    if isinstance(value, Mapping):
        for key, item in value.items():
            _conceal_within(item, key)
    elif isinstance(value, list):
        for item in value:
            _conceal_within(item, name)
    elif value is not None and _SECRET_NAME.search(name) and "${" not in str(value):
        conceal(str(value))


def _typed(value: object, default: object) -> object:
    """Text from the caller is a number or boolean only where the file's default is not text."""
    if isinstance(value, str) and value and not isinstance(default, str):
        meant = scalar(value)
        # With no default to go by, a number that would be spelt otherwise, such as 1.10, is text.
        value = (
            value if default is None and isinstance(meant, float) and str(meant) != value else meant
        )
    return Typed(os.fspath(value)) if isinstance(value, str | PathLike) else value
