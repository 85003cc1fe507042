"""Decorators that let a pipeline name a user's own function or class."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, TypeVar, get_type_hints

import polars as pl
from pydantic import create_model

from taktline.model import registry
from taktline.model.batch import RECORD, TIME, Batch, Shape, no_rows
from taktline.model.errors import PipelineError
from taktline.model.options import Settings
from taktline.model.paths import key_columns
from taktline.model.plugin import Plugin
from taktline.model.step import Outcome, Step
from taktline.model.time import INSTANT

PluginClass = TypeVar("PluginClass", bound=type[Plugin])
Function = TypeVar("Function", bound=Callable[..., Any])


def register(plugin: PluginClass) -> PluginClass:
    """Make a source, format, trigger, step or sink known to this process under its `name`.

    The name of another package's plugin is refused, as it would change every pipeline here.
    One in a pipeline's own `plugins` is known to that pipeline alone, and may take any name.
    """
    if not hasattr(plugin, "role") or not hasattr(plugin, "name"):
        raise PipelineError(
            f'{plugin.__name__} must derive from a role, such as Step, and set name = "...".'
        )
    if registry.within_pipeline.get():
        return plugin
    point = registry.installed(plugin.role).get(plugin.name)
    if point and point.module != plugin.__module__:
        raise PipelineError(f'there is a {plugin.role} "{plugin.name}" already. Rename yours.')
    registry.register(plugin.role, plugin.name, plugin)
    return plugin


def step(function: Function) -> Function:
    """Make a step of a function `(frame, **options) -> frame`, under the function's name.

    The function must be row-wise: it is given a batch of any size, so what it makes of a row
    must depend on that row alone. It may change, add and drop columns and rows, but must keep
    `time`, and once rows are in time order it must leave their times and keys as they are. For
    a mean, a difference or anything else across rows, write a `Step` class.

    Its further parameters are the step's options, checked by their annotations; `kind: value`
    sets the first. The function stays callable, and its attribute `plugin` is the step's class.

    ```python
    @step
    def amplify(frame, factor: float = 1.0):
        return frame.with_columns(pl.col("current") * factor)
    ```
    """
    parameters = list(inspect.signature(function).parameters.values())
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    if not parameters or any(parameter.kind not in named for parameter in parameters[1:]):
        raise PipelineError(f"{function.__name__} must take a frame, then each option by name.")
    hints = get_type_hints(function, include_extras=True)
    options: dict[str, Any] = {
        p.name: (hints.get(p.name, Any), ... if p.default is p.empty else p.default)
        for p in parameters[1:]
    }
    members = {
        "name": function.__name__,
        "main": next(iter(options), None),
        "Options": create_model("Options", __base__=Settings, **options),
        "function": staticmethod(function),
        "__doc__": function.__doc__,
        "__module__": function.__module__,
    }
    vars(function)["plugin"] = register(type(function.__name__, (FunctionStep,), members))
    return function


class FunctionStep(Step):
    """The base of the classes that `step` makes."""

    function: ClassVar[Any]

    def bind(self, shape: Shape, others: Mapping[str, Shape]) -> Shape:
        self._shape = shape
        return shape

    def process(self, batch: Batch, others: Mapping[str, Batch]) -> Outcome:
        given = batch.frame
        if given.is_empty():
            return Outcome(replace(batch, frame=no_rows()))
        made = self._call(given.drop(RECORD, strict=False))
        if self._shape.ordered and made.height:
            made = self._in_order(given, made)
        if RECORD in given.columns and made.height:
            made = made.with_columns(_records(given, made[TIME]))
        used = min(made.height, given.height)
        progress = batch.progress if self._shape.ordered else None
        return Outcome(Batch(made, progress, batch.last), used, filtered=given.height - used)

    def _in_order(self, given: pl.DataFrame, made: pl.DataFrame) -> pl.DataFrame:
        """The rows made, which keep the time order and the progress of those given."""
        before, after = (
            pl.DataFrame([*key_columns(frame, self._shape.key), frame[TIME]])
            for frame in (given, made)
        )
        if after.equals(before):
            return made
        if after.join(before, before.columns, "anti", nulls_equal=True).height:
            raise PipelineError(
                f"{self._place()} changes the time or key of rows that are in time order already. "
                "Put it before the steps that need order, such as dedupe and window."
            )
        return made.sort(TIME, maintain_order=True)

    def _call(self, frame: pl.DataFrame) -> pl.DataFrame:
        try:
            made = self.function(frame, **dict(self.options))
            made = made.collect() if isinstance(made, pl.LazyFrame) else made
        except Exception as error:
            cause = str(error).partition("\n\n")[0]
            raise PipelineError(
                f"{self._place(error)} raised {type(error).__name__}: {cause}"
            ) from error
        if not isinstance(made, pl.DataFrame):
            raise PipelineError(
                f"{self._place()} returned {type(made).__name__}. Return a Polars frame."
            )
        if made.is_empty():
            return no_rows()
        if made.schema.get(TIME) != INSTANT or made[TIME].has_nulls():
            raise PipelineError(
                f'{self._place()} must return a column "{TIME}" of type {INSTANT}, with no nulls.'
            )
        return made

    def _place(self, error: Exception | None = None) -> str:
        """The function, and the innermost line of its file that the error passed through."""
        code = inspect.unwrap(self.function).__code__
        passed = traceback.walk_tb(error.__traceback__ if error else None)
        lines = [line for frame, line in passed if frame.f_code.co_filename == code.co_filename]
        line = lines[-1] if lines else code.co_firstlineno
        return f"the function {self.name} ({code.co_filename}:{line})"


def _records(given: pl.DataFrame, times: pl.Series) -> pl.Series:
    """The record of each row made: by position, else by its time, else null rather than wrong."""
    moved = not times.equals(given[TIME]) and times.is_in(given[TIME].implode()).all()
    if len(times) == given.height and not moved:
        return given[RECORD]
    sole = given.select(TIME, RECORD).unique(TIME, keep="none")
    return times.to_frame().join(sole, TIME, "left", maintain_order="left")[RECORD]
