"""What every source, format, trigger, step and sink has in common."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, RootModel
from pydantic_core import core_schema

from taktline.model import registry
from taktline.model.checking import checked
from taktline.model.options import OptionError, Scope, Settings


class Plugin:
    """One class with an options model, and a docstring that ends in a YAML example.

    Declare the model as a nested class `Options`, and annotate `options: Options`. It derives
    from `Settings`, or from `RootModel` where the user chooses the names. Making a plugin does
    no I/O. A role such as `Format` can itself be the type of an option.
    """

    role: ClassVar[str]
    name: ClassVar[str]
    main: ClassVar[str | None] = None
    """The option that `kind: value` sets."""

    Options: ClassVar[type[BaseModel]] = Settings

    def __init__(self, options: Any) -> None:
        self.options = options

    @classmethod
    def build(cls, entry: object, scope: Scope | None = None) -> Self:
        """The plugin written as `kind`, `{kind: main option}` or `{kind: {options}}`."""
        scope = scope or Scope()
        if cls.role == "trigger" and isinstance(entry, str) and entry in scope.triggers:
            entry = scope.triggers[entry]
        if isinstance(entry, str):
            entry = {entry: None}
        if not isinstance(entry, Mapping) or len(entry) != 1:
            raise OptionError(
                f'expected one {cls.role}, written "kind", "kind: value" or "kind: {{options}}". '
                "Indent options under their kind, and start each entry of a list with a dash."
            )
        [(name, value)] = entry.items()
        plugin: Any = registry.find(cls.role, str(name), scope)
        if not issubclass(plugin.Options, RootModel) and not isinstance(value, Mapping):
            value = {} if value is None else {plugin.main: value} if plugin.main else value
        try:
            built: Self = plugin(checked(plugin.Options, value, scope))
        except OptionError as error:
            raise OptionError(f"{name}: {error}", (name, *error.location)) from None
        return built

    def fresh(self) -> Self:
        """The same plugin, with none of this one's state."""
        return type(self)(self.options)

    def describe(self) -> dict[str, Any]:
        """Kind and options as plain data, equal for equal plugins. Secrets are masked."""
        return {self.name: self.options.model_dump(mode="json", warnings=False)}

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.with_info_before_validator_function(
            lambda entry, info: entry if isinstance(entry, cls) else cls.build(entry, info.context),
            core_schema.any_schema(metadata={"pydantic_js_updates": {"format": cls.role}}),
            serialization=core_schema.plain_serializer_function_ser_schema(Plugin.describe),
        )
