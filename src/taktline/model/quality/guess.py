"""Which fields are evidently quality flags, by their names and their first codes."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import polars as pl

from taktline.model.batch import TIME
from taktline.model.paths import all_names, fetch, locate
from taktline.model.quality.codes import evident_codes, good_digit, spelt
from taktline.model.quality.options import Codes

_FLAG = re.compile(
    r"(?P<stem>.*?)[ _.:(\[-]*(?:opc[ _]?|data[ _]?|is[ _]?)?"
    r"(?:(?P<valid>(?<!in)valid(?:ity)?|(?<!un)g(?:ü|ue)ltig(?:keit)?)"
    r"|(?P<quality>quality|qualit(?:ä|ae)t|(?<![a-z])(?:qual|qc|q))|status)"
    r"(?:[ _]?(?:code|flag))?[)\]]?(?P<repeat>_\d+)?",
    re.IGNORECASE,
)
_VALUE = re.compile(r"(?:var|tag|item|num|string|mess)?[ _]?(?:value|val|v|wert)", re.IGNORECASE)
_TAG = re.compile(r"(?:var|variable|tag|item|signal)?[ _]?name|tag|variable", re.IGNORECASE)


class Candidate(NamedTuple):
    """A field with a flag's name. It is `paired` if the names tell which values it is about."""

    of: tuple[str, ...]
    paired: bool
    word: str


def candidates(
    schema: Mapping[str, pl.DataType], key: Collection[str], named: Collection[str] | None
) -> dict[str, Candidate]:
    """The `named` fields, or else those that are named like flags, with what they would judge."""
    names = [name for name in all_names(schema) if name != TIME and name not in key]
    parts = {name: found for name in names if (found := _FLAG.fullmatch(name[-200:]))}
    if not parts and not named:
        return {}
    flags = {*parts, *(named or ())}
    empty = pl.DataFrame(schema=schema)
    types = {n: fetch(empty, locate(schema, n) or (n,)).dtype for n in names if n not in flags}
    by_letters = {_letters(name): name for name, t in types.items() if not t.is_nested()}
    measured = tuple(n for n, t in types.items() if t.is_numeric() or t in (pl.Boolean, pl.Null))
    values = tuple(name for name in types if _VALUE.fullmatch(name))
    found_for = {}
    for place, name in enumerate(names):
        if name not in (parts if named is None else named):
            continue
        part = parts[name].groupdict() if name in parts else {}
        word = next((word for word in ("valid", "quality") if part.get(word)), "status")
        word = "code" if word == "status" and name.lower().endswith("code") else word
        stem = _letters(part.get("stem") or "")
        own = [by_letters[n] for n in (stem + "value", stem + "v", stem) if n in by_letters]
        if stem and own:
            found_for[name] = Candidate((own[0],), True, word)
        elif named is None and (stem or (name.lower() == "q" and not values)):
            continue  # a lone Q is as likely reactive power or a flow
        elif (part.get("repeat") or f"{name}_2" in parts) and names[place - 1] in types:
            found_for[name] = Candidate((names[place - 1],), True, word)
        elif values or measured or named:
            found_for[name] = Candidate(values or measured, bool(values), word)
    return found_for


def tag_fields(schema: Mapping[str, pl.DataType]) -> list[str]:
    """The fields that name the tag in a table with a row for each tag and time."""
    if not any(map(_VALUE.fullmatch, schema)):
        return []
    return [name for name, dtype in schema.items() if dtype == pl.String and _TAG.fullmatch(name)]


def judge(
    flags: pl.Series, sample: pl.DataFrame, candidate: Candidate, named: bool
) -> tuple[Codes | None, bool]:
    """The codes of a flag. Without any: whether it may be one all the same."""
    seen = {spelt(code) for code in flags.drop_nulls().unique()} - {""}
    codes, technical = evident_codes(seen)
    alone = len(candidate.of) == 1 and not any(t == pl.String for t in _others(sample))
    status = candidate.word in ("status", "code")
    if codes:
        evident = (
            candidate.paired
            or (technical and candidate.word != "status")
            or candidate.word == "valid"
        )
        return (codes, False) if named or evident or (alone and not status) else (None, not status)
    if not seen <= {"0", "1", "true", "false", *"2" * (candidate.word == "valid")}:
        return None, False
    if not named and (status or not (candidate.paired or (alone and candidate.word == "valid"))):
        return None, not status
    if candidate.word == "valid" or seen <= {"true", "false"}:
        return "one-good", False
    route = locate(sample.schema, candidate.of[0]) if candidate.of else None
    values = fetch(sample, route) if route else flags
    ones = flags.cast(pl.String).str.starts_with("1")
    return good_digit(ones, values.alias("").is_null()), True


def _others(sample: pl.DataFrame) -> list[pl.DataType]:
    """The types of the fields that may name a part, whose grade the flag would then be."""
    schema = sample.schema
    return [t for n, t in schema.items() if not _FLAG.fullmatch(n) and not _TAG.fullmatch(n)]


def _letters(name: str) -> str:
    """A name without its unit, case and punctuation."""
    return re.sub(r"\[.*\]|[\W_]", "", name).lower()
