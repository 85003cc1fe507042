"""How staged rows join a table: old parts go, columns grow, and no value changes."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from taktline.lake.codec import decode
from taktline.lake.files import Content, DataFile, write
from taktline.lake.layout import PART, RUN, Layout, describe, fits, grow, only, schema_of
from taktline.lake.table import Table
from taktline.lake.units import moves, unmixed
from taktline.model.batch import TIME
from taktline.model.schema import cast_exactly, conform, widen
from taktline.model.sink import Target
from taktline.model.time import INSTANT


class Landing:
    """Commits one writer's rows. The caller holds the table's turn."""

    def __init__(self, table: Table, target: Target) -> None:
        self.table = table
        self.target = target
        self._described: Layout = ()
        self._refused: set[tuple[str, pl.DataType]] = set()
        """Widenings that a stored value rules out, so that it is searched for once."""
        self._moved: dict[str, str] = {}
        """The column of each field whose own column is in another unit."""

    def land(self, staged: Iterable[Content], through: int, replaces: Collection[str] = ()) -> None:
        """In one commit: remove the rows of some parts, add the staged ones, record `through`."""
        table, log = self.table, self.table.log
        changed = self._without(replaces)
        kept = {old: new for old in log.files if (new := changed.get(old, old))}
        layout, appended = log.layout, list[DataFile]()
        for content in staged:
            if not kept and not appended:
                layout = ()  # no row is left that needs the old columns
            content = self._unmixed(content, layout) if kept else content
            layout, content = self._fitted(content, layout, [*kept.values(), *appended])
            appended.append(content.file)
        if log.exists and not appended and not changed:
            return
        if not any(column.name == TIME for column in layout):
            layout = grow(layout, {TIME: INSTANT})
        layout = self._noted(layout, mixes=bool(kept))

        if layout is not log.layout:
            appended = [self._recast(file, layout) for file in appended]
            if not fits(log.layout, layout):
                recast = {old: self._recast(new, layout) for old, new in kept.items()}
                changed |= {old: new for old, new in recast.items() if new != old}
        table.commit(layout, changed, appended, through=through)

    def _without(self, parts: Collection[str]) -> dict[DataFile, DataFile | None]:
        table, gone = self.table, set(parts)
        others = ~pl.col(PART).is_in(list(gone)).fill_null(False)
        changed = {
            file: None if held <= gone else table.rewrite([file], table.log.layout, others)
            for file, held in table.holding(gone)
        }
        if changed:
            self._refused.clear()
        return changed

    def _unmixed(self, content: Content, layout: Layout) -> Content:
        """A staged file in which no field has the name of a column that is in another unit."""
        own = describe(content.layout, self.target.shape.fields)
        apart = unmixed(own, layout)
        if not (moved := moves(own, apart)):
            return content
        for old, new in moved.items() - self._moved.items():
            self.target.warn(
                f'the lake has earlier rows of "{old}" in another unit, so the new ones go to the '
                f'column "{new}". To have them in one, convert the field to the earlier unit.'
            )
        self._moved |= moved
        stored = pl.concat(content.stored(content.layout))
        frame, origin = decode(stored, apart), (stored[RUN], stored[PART])
        return write(self.table.draft(), grow((), frame.schema), frame, origin)

    def _fitted(
        self, content: Content, layout: Layout, held: Sequence[DataFile]
    ) -> tuple[Layout, Content]:
        """The layout grown for a staged file, and that file as the layout wants it."""
        layout = self._grown(layout, schema_of(content.layout), held)
        if fits(content.layout, layout):
            return layout, content
        stored = pl.concat(content.stored(content.layout))
        frame = decode(stored, content.layout)
        # A sibling column that conforming adds may be in the table already, with another type.
        while (wanted := schema_of(only(layout, frame.columns))) != dict(frame.schema):
            frame = conform(frame, wanted)
            layout = self._grown(layout, frame.schema, held)
        origin = stored[RUN], stored[PART]
        return layout, write(self.table.draft(), only(layout, frame.columns), frame, origin)

    def _grown(
        self, layout: Layout, new: Mapping[str, pl.DataType], held: Sequence[DataFile]
    ) -> Layout:
        schema, changes = schema_of(layout), {}
        for name, dtype in new.items():
            if name not in schema:
                changes[name] = dtype
            elif (both := widen(schema[name], dtype)) is not None and both != schema[name]:
                column = only(layout, [name])
                if fits(column, grow(column, {name: both})) or self._widens(name, both, held):
                    changes[name] = both
        return grow(layout, changes) if changes else layout

    def _widens(self, name: str, dtype: pl.DataType, held: Sequence[DataFile]) -> bool:
        if (name, dtype) in self._refused:
            return False
        pieces = (values for file in held for values in self.table.look_into(file).values(name))
        if all(cast_exactly(values, dtype) is not None for values in pieces):
            return True
        self._refused.add((name, dtype))
        return False

    def _recast(self, file: DataFile, layout: Layout) -> DataFile:
        if fits(self.table.look_into(file).layout, layout):
            return file
        return self.table.rewrite([file], layout)

    def _noted(self, layout: Layout, *, mixes: bool) -> Layout:
        """The layout with this stream's units and the like. Two writers that differ in these
        do not take turns at it: each has its say only when the columns have changed."""
        if mixes and layout == self._described:
            return layout
        fields = self.target.shape.fields
        stays = {name: field for name, field in fields.items() if name not in self._moved}
        moved = {new: fields[old] for old, new in self._moved.items() if old in fields}
        self._described = describe(layout, stays | moved if mixes else fields)
        return self._described
