"""Inspects a source: finds its tables, and samples and describes each."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from taktline.engine.intake.inputs import about
from taktline.engine.notices import counted
from taktline.inspection import clocks, rhythm
from taktline.inspection.columns import describe, leaves
from taktline.inspection.cycles import find_cycles
from taktline.inspection.declared import units_of
from taktline.inspection.findings import Table
from taktline.inspection.listening import listen
from taktline.inspection.sampling import Sample, take
from taktline.model import registry
from taktline.model.batch import RECORD, TIME
from taktline.model.errors import InputError, PipelineError
from taktline.model.format import HEAD, Format, format_in, format_of
from taktline.model.instants import nanoseconds
from taktline.model.options import Scope
from taktline.model.source import PAYLOAD, FileStore, InputFile, PushSource, Source

_SURVEYED = 4
"""So many files, from first to last, must agree on an option for it to be written out."""

_SHOWN = 5


def tables_of(source: Source, seconds: float, chosen: Format | None = None) -> list[Table]:
    """The findings for each table in a source. A live one is heard for at most `seconds`."""
    given: list[InputFile] | pl.DataFrame
    if isinstance(source, PushSource):
        given = listen(source, seconds)
        format = format_in(given[PAYLOAD][0][:HEAD])
        tables = [Table("data", format.name.replace("jsonl", "json") if format else "json", {})]
        tables = [Table("data", chosen.name, chosen.written())] if chosen else tables
    elif isinstance(source, FileStore):
        if not (given := [file for file in source.files() if file.size]):
            raise InputError(f"{source.address()} is empty. Name a file that has records.")
        tables = _surveyed(given, chosen)
    else:
        raise PipelineError(f"{source.name} cannot be inspected. Write its pipeline by hand.")
    for table in tables:
        try:
            if not table.questions:
                _examine(table, given, source.address())
        except InputError as error:
            _ask(table, error)
    return tables


def _surveyed(files: list[InputFile], chosen: Format | None) -> list[Table]:
    some = [files[i] for i in np.unique(np.linspace(0, len(files) - 1, _SURVEYED, dtype=int))]
    endings = {PurePath(file.name).suffix: file for file in files}
    formats = [
        chosen or format_of(PurePath(file.name), file.open) for file in (some[0], *endings.values())
    ]
    if len({format.name for format in formats}) > 1:
        return [Table("data", None, {}, notes=["The files are in several formats."])]
    surveys = []
    for file in some:
        try:
            with about(file), file.open() as handle:
                surveys.append(formats[0].survey(handle))
        except InputError as error:
            _ask(table := Table("data", formats[0].name, formats[0].written()), error)
            return [table]
    tables = []
    for name, options in surveys[0].items():
        others = [survey[name] for survey in surveys if name in survey]
        agreed = {k: v for k, v in options.items() if all(one.get(k) == v for one in others)}
        tables.append(Table(name, formats[0].name, formats[0].written() | agreed))
    return tables


def _ask(table: Table, error: InputError) -> None:
    """An error that an option of the format would mend is a question for the pipeline."""
    plugin: Any = table.format and registry.find("format", table.format, Scope())
    options = plugin.Options.model_fields if plugin else {}
    if not any(f'"{option}"' in str(error) or f"{option}: " in str(error) for option in options):
        raise error
    table.questions.append(str(error))


def _examine(table: Table, given: list[InputFile] | pl.DataFrame, address: str) -> None:
    stream: dict[str, Any] = {"format": {table.format: table.dialect}} if table.format else {}
    sample = take(given, stream, timed=False)
    table.sampled, table.rows, table.complete = sample.records, sample.total, sample.complete
    table.notes += sample.notes
    if sample.rows.is_empty():
        why = "".join(f" At {one.position}: {one.reason}." for one in sample.rejects[:1])
        raise InputError(f"{address}: no rows could be read as {table.format}.{why}")
    fields = dict(leaves(sample.rows))
    units = units_of(fields, sample.fields)
    live = not isinstance(given, list)
    clock = table.time = clocks.choose(fields, units, live, sample.complete and len(given) == 1)
    table.warnings += [clock.warning] if clock.warning else []
    if clock.doubt:
        table.questions.append(clock.doubt)
    else:
        try:
            sample = take(given, stream | {"time": clock.options or None}, timed=True)
        except PipelineError as error:
            table.questions.append(str(error).removeprefix("data: "))
    _describe(table, sample, units)


def _describe(table: Table, sample: Sample, units: Mapping[str, str]) -> None:
    rejects = [reject for reject in sample.rejects if reject.kind == "row"]
    table.rejected, table.quality = len(rejects), sample.quality
    if gaps := sum(reject.kind == "gap" for reject in sample.rejects):
        table.notes.append(f"Gaps are marked by {counted(gaps, 'record')} without data.")
    table.rejects = [f"{PurePath(one.position).name}: {one.reason}" for one in rejects[:3]]
    if (rows := sample.rows).is_empty():
        return
    table.sample = pl.DataFrame([values[:_SHOWN] for values in rows if values.name != RECORD])
    fields, times = dict(leaves(rows)), None
    if not table.questions:
        del fields[TIME]
        times = None if table.time.kind == "stand-in" else nanoseconds(rows)
    table.fields = describe(fields, units)
    keyed = times if table.time.kind != "arrival" else None
    table.likely_keys, key = rhythm.likely_keys(fields, keyed)
    table.tags = rhythm.tag_layout(fields, table.likely_keys)
    table.key = None if table.tags else key
    key = table.tags["tag"] if table.tags else key
    groups = rhythm.groups_of(fields[key]) if key else np.zeros(rows.height, np.int64)
    own = np.flatnonzero(groups == groups[0])
    if times is not None:
        pace = table.pace = rhythm.pace_of(times, groups)
        if pace.order == "restarts":
            table.warnings.append(_restarts(table, pace.restarts, pace.rate or 1))
        else:
            own = own[np.argsort(times[own], kind="stable")]
    if not table.tags:
        marked = {column.name for column in table.fields if column.marker is not None}
        signals = {name: values for name, values in fields.items() if name not in marked}
        restarts = table.pace and table.pace.restarts
        table.cycles = find_cycles(signals, own, None if restarts else times)


def _restarts(table: Table, count: int, rate: float) -> str:
    return (
        f"The clock returns to its start {counted(count, 'time')}, so the rounds overlap in time. "
        f'To lay them end to end, write "time: {{start: {clocks.EPOCH}, rate: '
        f'{np.format_float_positional(rate, trim="-")}Hz}}" with the true start; '
        f'"{table.time.fields[0]}" then stays a field. If a field tells the rounds apart, name it '
        'as "key"; if they belong together, add "order: sort".'
    )
