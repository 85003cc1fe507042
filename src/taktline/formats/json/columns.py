"""Makes columns of the values that layouts have found: the fastest way from JSON to rows.

All holes of one type are cut, checked and cast in one go, so the number of Polars calls does not
grow with the number of fields or layouts.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from taktline.formats.json.layout import Hole, Keys, Layout, Match
from taktline.formats.json.nesting import as_objects, filled_up
from taktline.formats.json.numbers import short_numbers
from taktline.formats.json.syntax import BOOLEAN, CHARACTERS, DECIMAL, NOT_FINITE, NUMBER
from taktline.formats.json.text import Mask, Places, Text
from taktline.formats.json.types import (
    BOOL,
    FLOAT,
    INT,
    INT64,
    INT128,
    NULL,
    STAMP,
    TEXT,
    Members,
    Type,
    dtype_of,
    unquoted,
)

_ANY = f"{NUMBER}|{NOT_FINITE}|{BOOLEAN}"
_CLASHING: dict[Type, str] = {
    NULL: "",
    BOOL: f"{NUMBER}|{NOT_FINITE}",
    STAMP: BOOLEAN,
    FLOAT: f"{BOOLEAN}|-?[1-9][0-9]{{16,37}}",
    INT: BOOLEAN,
    INT64: f"{BOOLEAN}|{DECIMAL}|{NOT_FINITE}",
    INT128: f"{BOOLEAN}|{DECIMAL}|{NOT_FINITE}",
}
"""Patterns of unquoted values that surely go to the sibling column; for other types, any does."""


class _Recipe(NamedTuple):
    """How to read a hole: as text in quotes, or by what fits its type and what clashes with it."""

    dtype: pl.DataType
    fitting: str | None = None
    clashing: str = ""


def has_columns(layout: Layout, types: Members) -> bool:
    """Whether the objects of an example that fits the types all have columns of their own."""
    for keys in layout.objects:
        members = _outer(keys, types)
        kind = members.columns[members.homes[keys[-1]]]
        if not isinstance(kind, Members) and kind is not NULL:
            return False
    return True


def read_matches(text: Text, matches: list[Match], types: Members) -> tuple[Places, pl.DataFrame]:
    """The matched records whose values all fit the types as they are, and their rows."""
    taken = np.sort(np.concatenate([match.taken for match in matches]))
    holes = list(dict.fromkeys(hole for match in matches for hole in match.layout.holes))
    starts, ends, objects = _merged(matches, taken, holes)
    by_recipe = defaultdict(list)
    for index, hole in enumerate(holes):
        recipe, home, spare = _plan(hole, types)
        by_recipe[recipe].append((index, home, spare))
    height, sound = len(taken), np.ones(len(taken), np.bool_)
    found: dict[Keys, pl.Series] = {}
    for recipe, planned in by_recipe.items():
        indexes = [index for index, _, _ in planned]
        values, spilled, valid = _read(text, starts[indexes].ravel(), ends[indexes].ravel(), recipe)
        if valid is not None and not valid.all():
            sound &= valid.to_numpy().reshape(-1, height).all(axis=0)
        for row, (_, *routes) in enumerate(planned):
            for route, series in zip(routes, (values, spilled), strict=True):
                if route and series is not None:
                    column = series.slice(row * height, height)
                    if route in found:
                        column = column.zip_with(column.is_not_null(), found[route])
                    found[route] = column
    frame = _assemble(types, (), found, objects, height)
    return (taken, frame) if sound.all() else (taken[sound], frame.filter(sound))


def _merged(
    matches: list[Match], taken: Places, holes: list[Hole]
) -> tuple[Places, Places, dict[Keys, Mask]]:
    """Starts and ends by hole and record, zero where it has none, and who has which object."""
    objects: dict[Keys, Mask] = defaultdict(lambda: np.zeros(len(taken), np.bool_))
    if len(matches) == 1:
        everywhere = np.ones(len(taken), np.bool_)
        [(layout, _, starts, ends)] = matches
        return starts, ends, dict.fromkeys(layout.objects, everywhere)
    starts, ends = np.zeros((2, len(holes), len(taken)), np.intp)
    rows, ranks = {hole: row for row, hole in enumerate(holes)}, np.zeros(taken[-1] + 1, np.intp)
    ranks[taken] = np.arange(len(taken))
    for match in matches:
        own = ranks[match.taken]
        cells = np.array([rows[hole] * len(taken) for hole in match.layout.holes])[:, None] + own
        starts.ravel()[cells], ends.ravel()[cells] = match.starts, match.ends
        for keys in match.layout.objects:
            objects[keys][own] = True
    return starts, ends, objects


def _plan(hole: Hole, types: Members) -> tuple[_Recipe, Keys, Keys]:
    """How to read a hole, and where its fitting and clashing values go: outer keys and column."""
    members, (*outer, key) = _outer(hole.keys, types), hole.keys
    home = (*outer, members.homes[key])
    spare = (*outer, members.siblings[key]) if key in members.siblings else ()
    kind = members.columns[home[-1]]
    if hole.quoted:
        return _Recipe(dtype_of(TEXT)), home if kind in (TEXT, STAMP) else spare, ()
    clashing = _CLASHING.get(kind, _ANY) if spare else ""
    if fitting := NUMBER if kind is STAMP else unquoted(kind):
        fitting += f"|{NOT_FINITE}" if kind is FLOAT else ""
        return _Recipe(dtype_of(kind), f"{fitting}|null", clashing), home, spare
    return _Recipe(dtype_of(NULL), "null", clashing), (), spare


def _outer(keys: Keys, members: Members) -> Members:
    for key in keys[:-1]:
        inner = members.columns[members.homes[key]]
        assert isinstance(inner, Members)
        members = inner
    return members


def _read(
    text: Text, starts: Places, ends: Places, recipe: _Recipe
) -> tuple[pl.Series, pl.Series | None, pl.Series | None]:
    """The values, those for the sibling column, and which are valid."""
    if recipe.dtype in (pl.Int64, pl.Float64):
        numbers = short_numbers(text, starts, ends, recipe.dtype == pl.Float64)
        if numbers is not None:
            return numbers, None, None
    cut = text.cut(starts, ends)
    if not starts.all():
        cut = cut.set(pl.Series(starts == 0), None)
    if recipe.fitting is None:
        return _unescaped(cut) if text.has_escapes else (cut, None, None)
    valid, spilled = _is(cut, recipe.fitting), None
    if not valid.all():
        if recipe.clashing:
            clashes = _is(cut, recipe.clashing)
            spilled = cut.set(~clashes, None)
        cut = cut.set(~valid, None)
        valid = valid | clashes if recipe.clashing else valid
    if isinstance(recipe.dtype, pl.List):
        return cut.str.json_decode(recipe.dtype), spilled, valid
    if recipe.dtype == pl.Boolean:
        return (cut == "true").set(cut == "null", None), spilled, valid
    if recipe.dtype == pl.String:
        return cut.set(cut == "null", None), spilled, valid
    return cut if recipe.dtype == pl.Null else cut.cast(recipe.dtype, strict=False), spilled, valid


def _unescaped(cut: pl.Series) -> tuple[pl.Series, None, pl.Series | None]:
    escaped = cut.str.contains("\\", literal=True).fill_null(False)
    if not escaped.any():
        return cut, None, None
    places, spelled = escaped.arg_true(), cut.filter(escaped)
    valid = _is(spelled, CHARACTERS)
    plain = ('"' + spelled.set(~valid, "") + '"').str.json_decode(pl.String)
    return cut.scatter(places, plain), None, (~escaped).scatter(places, valid)


def _is(values: pl.Series, pattern: str) -> pl.Series:
    """Whether each value is null or matches."""
    matches = values.str.contains(rf"\A(?:{pattern})\z")
    return matches.fill_null(True) if matches.has_nulls() else matches


def _assemble(
    members: Members,
    outer: Keys,
    found: dict[Keys, pl.Series],
    objects: dict[Keys, Mask],
    height: int,
) -> pl.DataFrame:
    columns = {name: found[*outer, name] for name in members.columns if (*outer, name) in found}
    for key, name in members.homes.items():
        kind, keys = members.columns[name], (*outer, key)
        if isinstance(kind, Members) and kind.columns and keys in objects:
            fields = _assemble(kind, keys, found, objects, height)
            columns[name] = as_objects(fields, pl.Series(~objects[keys]))
    return filled_up(columns, members.schema, height)
