"""Prints an inspection for people, within the width of their terminal."""

import shutil
import textwrap
from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size

from taktline.engine.notices import counted, printable
from taktline.inspection.findings import Inspection, Pace, Table, texts
from taktline.inspection.proposal import spelt

_FIELDS = 60
_LABEL = 10


def print_findings(found: Inspection) -> None:
    """Each table's facts, fields and first rows."""
    width = max(60, min(shutil.get_terminal_size((100, 0)).columns, 120))
    print(printable(found.source))
    for table in found.tables:
        print()
        facts = [("Stream", table.stream)] * (len(found.tables) > 1) + list(_facts(table))
        for label, text in facts:
            lead, hang = label.ljust(_LABEL), " " * _LABEL
            print(
                textwrap.fill(printable(text), width, initial_indent=lead, subsequent_indent=hang)
            )
        for block in (_fields(table, width), _rows(table, width)):
            if lines := list(block):
                print("", *lines, sep="\n")
    print("\nFor a pipeline that stores this, add --yaml.")


def _facts(table: Table) -> Iterator[tuple[str, str]]:
    yield "Format", f"{table.format or 'several'} {spelt(table.dialect)[1:-1][:400]}"
    if table.sampled:
        total = f"about {float(f'{table.rows:.3g}'):,.0f}; " if table.rows else ""
        part = f"{total}the first {table.sampled:,} were looked at"
        yield "Records", f"{table.sampled:,}" if table.complete else part
        clock = table.time
        zone = "; no offset, so read as UTC" if clock.local else ""
        others = f". Times are also in: {'; '.join(clock.others[:5])}" if clock.others else ""
        source = " with ".join(clock.fields) + ": " * bool(clock.fields)
        yield "Time", f"{source}{clock.spelling}{zone}{others}"
    if pace := table.pace:
        yield "Span", f"{pace.first} to {pace.last}, {pace.order}"
        if pace.interval:
            yield "Rate", _rate(pace, table.tags["tag"] if table.tags else table.key)
    if table.likely_keys:
        yield "Keys", ", ".join(table.likely_keys)
    if table.quality:
        yield "Quality", spelt(table.quality)
    if table.tags:
        yield "Layout", f"a row per tag and time. For a column per tag: pivot: {spelt(table.tags)}"
    for index, cycle in enumerate(table.cycles):
        every = _span(cycle.seconds) if cycle.seconds else f"{cycle.rows:,} rows"
        [options] = cycle.trigger.values()
        levels = ", ".join(f"{k} {v}" for k, v in options.items() if k != "signal")
        yield "Cycles" * (not index), f"{cycle.signal}: {cycle.kind}, {levels}, every {every}"
    for marker in sorted({c.marker for c in table.fields if c.marker is not None}):
        names = [column.name for column in table.fields if column.marker == marker]
        where = f'"{names[0]}"' if len(names) == 1 else counted(len(names), "field")
        yield "Missing", f"{marker} may stand for no value in {where}. It is kept; see --yaml."
    for column in [column for column in table.fields if column.mixed][:10]:
        strays = ", ".join(f'"{text[:20]}"' for text in column.mixed)
        yield "Mixed", f"{column.name} is {column.type}, but {strays} go to {column.name}_text"
    if table.rejected:
        yield "Rejects", f"{table.rejected:,} of {table.sampled:,}"
        yield from (("", reason) for reason in table.rejects)
    yield from (("Note", note) for note in table.notes[:5])
    yield from (("Warning", warning) for warning in table.warnings)
    yield from (("To decide", question) for question in table.questions)


def _rate(pace: Pace, key: str | None) -> str:
    rate = f"{pace.rate:g} Hz, " if pace.rate and pace.rate >= 1 else ""
    each = f" for each {key}" if key else ""
    how = "" if pace.regular else "irregular, "
    gaps = "no gaps"
    if pace.longest_gap:
        gaps = f"{counted(pace.gaps, 'gap')}, the longest {_span(pace.longest_gap)}"
    return f"{how}{rate}every {_span(pace.interval or 0)}{each}; {gaps}"


def _span(seconds: float) -> str:
    units = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("us", 1e-6))
    unit, size = next((pair for pair in units if seconds >= pair[1]), units[-1])
    return f"{seconds / size:.4g} {unit}"


def _fields(table: Table, width: int) -> Iterator[str]:
    if not table.fields:
        return
    rows = [("field", "type", "unit", "missing", "examples")]
    for one in table.fields[:_FIELDS]:
        missing = (
            "" if one.missing < 1e-9 else "<1%" if one.missing < 0.01 else f"{one.missing:.0%}"
        )
        kind = one.type + ", mixed" * bool(one.mixed)
        rows.append((one.name, kind, one.unit or "", missing, ", ".join(one.examples)))
    columns = [list(map(printable, cells)) for cells in zip(*rows, strict=True)]
    limits = (width * 2 // 5, 16, 10, 7)
    columns[0] = [_short(name, limits[0]) for name in columns[0]]
    sizes = [min(max(map(cell_len, c)), most) for c, most in zip(columns, limits, strict=False)]
    yield from _grid(columns, [*sizes, width - sum(sizes) - 2 * len(sizes)])
    if (more := len(table.fields) - _FIELDS) > 0:
        yield f"and {counted(more, 'more field')}; --format json lists them all"


def _rows(table: Table, width: int) -> Iterator[str]:
    columns, sizes = [], list[int]()
    for values in table.sample:
        cells = [printable((text or "")[:100]) for text in (values.name[-100:], *texts(values))]
        size = min(max(min(cell_len(cells[0]), 20), *map(cell_len, cells[1:])), 35)
        if sum(sizes) + 2 * len(sizes) + size > width:
            break
        columns.append([_short(cells[0], size), *cells[1:]])
        sizes.append(size)
    yield from _grid(columns, sizes)
    if more := table.sample.width - len(columns):
        yield f"and {counted(more, 'more column')}"


def _grid(columns: list[list[str]], sizes: list[int]) -> Iterator[str]:
    for index, row in enumerate(zip(*columns, strict=True)):
        yield "  ".join(map(_fitted, row, sizes)).rstrip()
        if not index:
            yield "  ".join("-" * size for size in sizes)


def _short(name: str, size: int) -> str:
    """Long names tend to share their middle, and differ at the ends."""
    head = size // 4
    return name if len(name) <= size else f"{name[:head]}...{name[head + 3 - size :]}"


def _fitted(text: str, size: int) -> str:
    return (
        set_cell_size(text, size)
        if cell_len(text) <= size
        else set_cell_size(text, size - 3) + "..."
    )
