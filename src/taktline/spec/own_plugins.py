"""Loads the Python files that a pipeline names under `plugins`."""

import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import FunctionType, ModuleType

from taktline.model.options import OptionError
from taktline.model.plugin import Plugin
from taktline.model.registry import within_pipeline
from taktline.spec.graph import digest


def load_plugins(files: Sequence[Path]) -> dict[tuple[str, str], type]:
    """The named plugin classes in these files, by role and name."""
    found: dict[tuple[str, str], type] = {}
    for index, file in enumerate(files):
        try:
            module = _execute(file)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(file)]
            message = f"{file.name}{''.join(lines[-1:])}: {type(error).__name__}: {error}"
            raise OptionError(message, ("plugins", index)) from error
        for value in vars(module).values():
            value = getattr(value, "plugin", value) if isinstance(value, FunctionType) else value
            if isinstance(value, type) and issubclass(value, Plugin) and "name" in vars(value):
                found[value.role, value.name] = value
    return found


def _execute(file: Path) -> ModuleType:
    """Compiled anew each time, as cached bytecode misses an edit within the same second."""
    module = ModuleType(f"taktline_plugins_{digest(file)}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    token = within_pipeline.set(True)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    finally:
        within_pipeline.reset(token)
    return module
