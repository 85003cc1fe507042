"""Checks options against their model, and words a failure for the user."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from taktline.model.errors import nearest
from taktline.model.options import Location, OptionError, Scope

Model = TypeVar("Model", bound=BaseModel)

_EXPECTED = {
    "dict_type": "expected names with values, such as {name: value}",
    "model_type": "expected options, such as {name: value}",
    "list_type": "expected a list, such as [a, b]",
    "tuple_type": "expected a list, such as [a, b]",
    "string_type": "expected text",
    "too_short": "expected at least one entry",
}


def checked(model: type[Model], value: object, scope: Scope) -> Model:
    """The options in `value`. Raises OptionError for the mistake most worth mending."""
    try:
        return model.model_validate(value, context=scope)
    except ValidationError as failure:
        # A misspelt option also leaves the right one missing; the spelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise _worded(error, model, value) from None


def _worded(error: ErrorDetails, model: type[BaseModel], value: object) -> OptionError:
    location, cause = error["loc"], error.get("ctx", {}).get("error")
    if isinstance(cause, OptionError):
        return OptionError(str(cause), (*location, *cause.location))
    if error["type"] == "extra_forbidden":
        hint = nearest(str(location[-1]), _option_names(model, location[:-1]))
        return OptionError(f'there is no option "{location[-1]}". {hint}', location)
    if error["type"] == "missing":
        return OptionError(f'the option "{location[-1]}" is missing. Add it.', location)
    message = str(cause or _EXPECTED.get(error["type"], error["msg"]))
    message = message.replace("Input should be", "expected", 1)
    if not message.endswith((".", "?")):
        message += "."
    name = _innermost_name(value, location)
    return OptionError(f"{name}: {message}" if name else message, location)


def _innermost_name(value: Any, location: Location) -> str | None:
    """The last name on the way that the user wrote; Pydantic adds names of its own for unions."""
    name = None
    for part in location:
        if isinstance(value, Mapping) and part in value:
            name, value = str(part), value[part]
    return name


def _option_names(model: type[BaseModel], location: Location) -> list[str]:
    for part in ("root", *location):
        if declared := model.model_fields.get(str(part)):
            model = _model_within(declared.annotation) or model
    return [declared.alias or name for name, declared in model.model_fields.items()]


def _model_within(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)
