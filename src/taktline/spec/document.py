"""YAML as plain data that remembers its lines."""

import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from taktline.model.errors import PipelineError
from taktline.model.options import Location

MAX_SIZE = 4 * 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 32

# YAML ends a plain value at a brace, so `{file: ${input}}` is parsed with stand-ins for them.
_REFERENCE = re.compile(r"\$\{([\w:.-]+)\}")
_BRACES = str.maketrans("\ue000\ue001", "{}")

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,38})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


def scalar(text: str) -> object:
    """What an unquoted value means. Dates, `007` and `no` stay text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else text


@dataclass
class Document:
    """A pipeline file's text, and the line of each key and list entry in it."""

    name: str
    text: str = ""
    lines: dict[Location, int] = field(default_factory=dict)

    def place(self, location: Location) -> str:
        """`file:line` for a location, or for the nearest one around it."""
        while location and location not in self.lines:
            location = location[:-1]
        return f"{self.name}:{self.lines.get(location, 1)}" if self.text else self.name

    def error(self, location: Location, message: str) -> PipelineError:
        """An error that names its place."""
        return PipelineError(f"{self.place(location)}: {message}")

    def parse(self) -> Any:
        """The data, with all keys as text."""
        try:
            root = YAML(typ="safe", pure=True).compose(
                _REFERENCE.sub("$\ue000\\1\ue001", self.text)
            )
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            began = error.context_mark and error.context_mark.line != mark.line
            since = f" ({error.context} from line {error.context_mark.line + 1})" if began else ""
            raise PipelineError(
                f"{self.name}:{mark.line + 1}: this is not valid YAML: {error.problem}{since}. "
                "Check brackets and indentation (spaces, not tabs), and quote values that "
                "hold any of : # { } [ ] * &"
            ) from None
        except (YAMLError, RecursionError) as error:
            cause = str(error).partition("\n")[0]
            raise PipelineError(f"{self.name}: this is not valid YAML: {cause}.") from None
        return None if root is None else self._value(root, ())

    def _value(self, node: Node, location: Location) -> Any:
        self.lines.setdefault(location, node.start_mark.line + 1)
        if len(location) > MAX_DEPTH or len(self.lines) > MAX_VALUES:
            limits = f"{MAX_VALUES:,} values and {MAX_DEPTH} levels"
            raise self.error(location, f"a pipeline file holds at most {limits}. Split it.")
        if isinstance(node, SequenceNode):
            return [self._value(item, (*location, i)) for i, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, location)
        text = node.value.translate(_BRACES)
        return text if isinstance(node, ScalarNode) and node.style else scalar(text)

    def _mapping(self, node: MappingNode, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key.value, str):
                raise PipelineError(f"{self.name}:{line}: expected a name. Quote the value.")
            name = key.value.translate(_BRACES)
            if name in own:
                first = self.lines[(*location, name)]
                raise PipelineError(
                    f'{self.name}:{line}: "{name}" stands in line {first} already. Remove one.'
                )
            self.lines[(*location, name)] = line
            own[name] = self._value(value, (*location, name))
        merged = own.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self.error((*location, "<<"), "expected options to merge, such as *anchor.")
            own = base | own
        return own
