"""How staged rows join a table: old parts go, columns grow, and no value changes."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from taktline.lake.codec import decode
from taktline.lake.files import Content, DataFile, write
from taktline.lake.layout import PART, RUN, Layout, describe, fits, grow, only, schema_of
from taktline.lake.table import Table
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

    def land(self, staged: Iterable[Content], through: int, replaces: Collection[str] = ()) -> None:
        """In one commit: remove the rows of some parts, add the staged ones, record `through`."""
        table, log = self.table, self.table.log
        changed = self._without(replaces)
        kept = {old: new for old in log.files if (new := changed.get(old, old))}
        layout, appended = log.layout, list[DataFile]()
        for content in staged:
            if not kept and not appended:
                layout = ()  # no row is left that needs the old columns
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
        self._described = describe(layout, self.target.shape.fields)
        if mixes:
            self._warn_of_units(layout, self._described)
        return self._described

    def _warn_of_units(self, before: Layout, after: Layout) -> None:
        for old, new in zip(before, after, strict=True):
            self._warn_of_units(old.members, new.members)
            if (unit := old.notes.get("unit")) and unit != new.notes["unit"]:
                self.target.warn(
                    f'the lake has earlier rows of "{old.name}" in {unit}, and the new ones are '
                    f"in {new.notes['unit']}. Convert the field to {unit}, or rename it."
                )
