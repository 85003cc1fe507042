"""A batch's columns while a rule edits them, nested objects included."""

from collections.abc import Iterable

import polars as pl

from taktline.model.errors import PipelineError
from taktline.model.paths import Route, locate
from taktline.model.step import Wanted


class Columns:
    """An edit costs the same however many columns there are. Names are never patterns."""

    def __init__(self, columns: Iterable[pl.Series], rows: int) -> None:
        self.named = {column.name: column for column in columns}
        self.rows = rows

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(list(self.named.values()))

    def find(self, name: str, wanted: Wanted | None = None) -> Route | None:
        """The route to a field, if it is there. `wanted` learns of it, if the user named it."""
        route: Route | None = (name,)
        if name not in self.named:
            outer = (name[:index] for index, sign in enumerate(name) if sign == ".")
            route = locate({n: self.named[n].dtype for n in outer if n in self.named}, name)
        # Asking `wanted` reads a frame's whole schema, so it is asked only when there is news.
        if wanted and name not in wanted.found and (route or name not in wanted.missing):
            wanted.locate(self.named[route[0]].to_frame() if route else self.frame(), name)
        return route

    def get(self, route: Route) -> pl.Series:
        """A field's values, unnamed: the methods of a series take `^a$` for a pattern."""
        name, rest = route[0], route[1:]
        return self._inside(name).get(rest) if rest else self.named[name].alias("")

    def take(self, route: Route) -> pl.Series:
        """Remove a field, and an object that has no other."""
        name, rest = route[0], route[1:]
        if not rest:
            return self.named.pop(name).alias("")
        inner = self._inside(name)
        values = inner.take(rest)
        if inner.named:
            self._close(name, inner)
        else:
            del self.named[name]
        return values

    def put(self, route: Route, values: pl.Series) -> None:
        """Add or replace a field. An object is made for it, in the rows where it has a value."""
        name, rest = route[0], route[1:]
        if rest:
            inner = self._inside(name)
            inner.put(rest, values)
            self._close(name, inner, values)
        else:
            self.named[name] = values.alias(name)

    def strays(self, name: str | None, values: pl.Series) -> pl.Series | None:
        """Take the text that stands in for a field's nulls out of its sibling column, if any."""
        route = self.find(name) if name else None
        if not route or (text := self.get(route)).dtype != pl.String:
            return None
        absent = values.is_null()
        own, strays = text.set(absent, None), text.set(~absent, None)
        if own.null_count() == len(own):
            self.take(route)
        else:
            self.put(route, own)
        return None if strays.null_count() == len(strays) else strays

    def place(self, name: str) -> Route:
        """Where a field of this name is, or would be put: each dot leads into an object."""
        if route := self.find(name):
            return route
        outer, _, last = name.rpartition(".")
        return (*self.place(outer), last) if outer and last else (name,)

    def _inside(self, name: str) -> "Columns":
        outer = self.named.get(name)
        if outer is None or outer.dtype == pl.Null:
            return Columns((), self.rows)
        if not isinstance(outer.dtype, pl.Struct):
            raise PipelineError(
                f'"{name}" is not an object, so no field can go into it. Use a name without a dot.'
            )
        return Columns(outer.struct.unnest().get_columns(), self.rows)

    def _close(self, name: str, inner: "Columns", added: pl.Series | None = None) -> None:
        outer, old = inner.frame().to_struct(), self.named.get(name)
        marks = [column.alias("") for column in (old, added) if column is not None]
        if all(column.has_nulls() for column in marks):
            absent = marks[0].is_null() & marks[-1].is_null()
            outer = outer.clear(self.rows).zip_with(absent, outer)
        self.named[name] = outer.alias(name)
