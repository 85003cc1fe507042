"""Writes findings as a pipeline file in which each guess can be corrected."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from taktline.engine.notices import printable
from taktline.inspection.findings import Clock, Table
from taktline.inspection.sources import Variable
from taktline.model.format import Format
from taktline.spec.document import scalar

_PLAIN = re.compile(r"[^\W\d][\w./-]*|\d+Hz|\d{4}-[\d-]+T[\d:]+Z?")
_REFERENCE = re.compile(r"\$\{[^{}]*\}")
_WIDTH = 92


def pipeline_text(read: Mapping[str, Any], tables: list[Table]) -> str:
    """A pipeline that stores every row and value. What would change them is only suggested."""
    lines = ["name: inspected", "streams:"]
    for table in tables:
        lines.append(f"  {spelt(table.stream)}:")
        lines += [f"    {line}" for line in _stream(read, table)]
    return "\n".join([*lines, ""])


def spelt(value: object) -> str:
    """A value on one line of a pipeline file. Text is read back as that very text."""
    if isinstance(value, Variable):
        return f'"${{env:{value}}}"'
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{spelt(k)}: {spelt(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spelt, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _PLAIN.fullmatch(value) and scalar(value) == value:
        return value
    text = _REFERENCE.sub(r"$\g<0>", value).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{printable(text)}"'


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(printable(text), _WIDTH, break_long_words=False)]


def _stream(read: Mapping[str, Any], table: Table) -> Iterator[str]:
    for question in table.questions:
        yield from _comment(f"TO DECIDE: {question}")
    yield f"read: {spelt(read)}"
    if table.format:
        yield from _format(table.format, table.dialect)
    for warning in table.warnings:
        yield from _comment(f"WARNING: {warning}")
    markers = sorted({c.marker for c in table.fields if c.marker is not None})
    if markers:
        yield from _comment(
            f"{spelt(markers)[1:-1]} may stand for no value. If so, {_remedy(table)}"
        )
    if table.sampled:
        yield from _time(table.time)
    if table.key:
        yield f"key: {spelt(table.key)}  # tells apart the rows that have the same time"
    elif table.likely_keys and not table.tags:
        yield f"# key: {spelt(table.likely_keys[0])}  # to keep order and windows apart by it"
    if table.quality:
        yield f"quality: {spelt(table.quality)}"
    if units := [column for column in table.fields if column.unit]:
        yield "fields:"
        yield from (f"  {spelt(column.name)}: {{unit: {spelt(column.unit)}}}" for column in units)
    for column in [column for column in table.fields if column.mixed][:10]:
        yield from _comment(
            f'"{column.name}" is {column.type}; values such as "{column.mixed[0][:30]}" '
            f'are kept in "{column.name}_text".'
        )
    if table.tags:
        yield from ("# steps:  # for a column per tag", f"#   - pivot: {spelt(table.tags)}")
    elif table.cycles:
        yield "# steps:  # for a row per cycle, with one of these"
        yield from (f"#   - window: {spelt(cycle.trigger)}" for cycle in table.cycles[:3])
    yield "write: [lake]"


def _format(name: str, dialect: Mapping[str, Any]) -> Iterator[str]:
    if not dialect:
        yield f"format: {name}"
        return
    yield from ("format:", f"  {name}:")
    yield from (f"    {option}: {spelt(value)}" for option, value in dialect.items())


def _remedy(table: Table) -> str:
    marked = [column for column in table.fields if column.marker is not None]
    if table.format and "missing" in type(Format.build(table.format).options).model_fields:
        markers = sorted({column.marker or 0 for column in marked})
        return f'add "missing: {spelt(markers)}" under "{table.format}".'
    name, marker = marked[0].name, marked[0].marker
    quoted = name.replace('"', '""')
    return "add steps such as compute: " + spelt({name: f'nullif("{quoted}", {marker})'})


def _time(clock: Clock) -> Iterator[str]:
    if clock.others:
        yield from _comment(f"Times are also in: {'; '.join(clock.others[:5])}.")
    if clock.kind == "arrival":
        yield "# No field evidently holds the time, so each row gets its time of arrival."
        return
    yield f"time:  # {printable(clock.spelling)}"
    yield from (f"  {option}: {spelt(value)}" for option, value in clock.options.items())
    for order, format in clock.choices.items():
        yield f"  # format: {spelt(format)}  # {order}"
    if clock.local:
        yield "  # zone: Europe/Berlin  # the stamps have no offset; without a zone they are UTC"
