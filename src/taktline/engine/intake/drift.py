"""Words the changes of a stream's columns."""

from collections.abc import Iterator, Mapping

import polars as pl

from taktline.model.batch import RECORD
from taktline.model.paths import members
from taktline.model.schema import kind_of, sibling


def kinds_of(schema: Mapping[str, pl.DataType], outer: str = "") -> dict[str, str]:
    """Each field, also within objects and lists of them, with its type in words."""
    kinds = {}
    for name, dtype in schema.items():
        kinds[outer + name] = kind_of(dtype)
        inner = dtype.inner if isinstance(dtype, pl.List) else dtype
        if isinstance(inner, pl.Struct):
            kinds |= kinds_of(members(inner), f"{outer}{name}.")
    kinds.pop(RECORD, None)
    return kinds


def changes_between(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    """A sentence for each field that is new or has another type."""
    owners = {sibling(name): name for name in old}
    for name, kind in new.items():
        if name in owners and name not in old and kind == "text":
            owner = owners[name]
            yield f'"{owner}" has a value that is not {old[owner]}, kept as text in "{name}"'
        elif name not in old:
            yield f'"{name}" is new, as {kind}'
        elif kind not in (old[name], kind_of(pl.Null())):
            yield f'"{name}" changes from {old[name]} to {kind}'
