"""The units that files declare, or have in their headers, for a pipeline that leaves them out."""

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from taktline.engine.intake.reading import Reading
from taktline.inspection.sampling import first_chunks
from taktline.model.batch import TIME, Field
from taktline.model.errors import InputError, PipelineError, TaktlineError
from taktline.model.format import GUESS_FROM, HEAD, Decoded, Supply
from taktline.model.paths import all_names
from taktline.model.source import FileStore, InputFile
from taktline.model.stamps import TimeOptions
from taktline.model.stamps.guess import evident_fields
from taktline.model.units import known_unit, split_unit
from taktline.spec.graph import Graph
from taktline.spec.options import FieldOptions

_FIRST_BYTES, _FIRST_LINES = 2**14, 40


@dataclass(frozen=True)
class _Described(Graph):
    """A graph with what its files say. That belongs to the input, so it makes no new version."""

    written: str = field(default="", kw_only=True)

    @property
    def version(self) -> str:
        return self.written


def units_of(names: Iterable[str], declared: Mapping[str, Field]) -> dict[str, str]:
    """The unit of each field that has one: as the input declares it, or else as its name says."""
    units = {}
    for name in names:
        if said := declared.get(name, Field()).unit:
            units[name] = known_unit(said) or said
        elif unit := split_unit(name)[1]:
            units[name] = unit
    return units


class Declarations:
    """Gives a graph's streams the units and descriptions in their files, reading each file once."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._read: dict[tuple[str, str, str], tuple[dict[str, Field], bool]] = {}

    def graph(self) -> Graph:
        """The graph for the files there now. Raises InputError if two disagree on a unit."""
        graph, streams = self._graph, dict(self._graph.streams)
        for name, stream in graph.roots.items():
            fields = dict(stream.fields)
            for field_name, found in self._of_stream(name).items():
                said = {k: v for k in ("unit", "description") if (v := getattr(found, k))}
                own = fields.get(field_name, FieldOptions())
                fields[field_name] = own.model_copy(
                    update={k: v for k, v in said.items() if k not in own.model_fields_set}
                )
            if fields != stream.fields:
                streams[name] = stream.model_copy(update={"fields": fields})
        if all(streams[name] is stream for name, stream in graph.streams.items()):
            return graph
        return replace(_Described(**vars(graph), written=graph.version), streams=streams)

    def _of_stream(self, name: str) -> dict[str, Field]:
        source, files = self._graph.streams[name].read, []
        with suppress(InputError):  # the run says what is wrong
            files = source.files() if isinstance(source, FileStore) else []
        # Units in headers cannot clash, as they make other fields. So most folders are spared.
        ends = files[:1] + files[1:][-1:]
        declaring = any(self._of_file(name, file)[1] for file in ends)
        fields: dict[str, Field] = {}
        origins: dict[str, str] = {}
        for file in files if declaring else ends:
            for field_name, found in self._of_file(name, file)[0].items():
                if not (unit := fields.get(field_name, Field()).unit):
                    fields[field_name], origins[field_name] = found, file.name
                elif found.unit not in (None, unit):
                    raise InputError(
                        f'{self._graph.place(name, "read")}: "{field_name}" is in {unit} in '
                        f"{origins[field_name]}, but in {found.unit} in {file.name}. Read them "
                        "as two streams, and convert one."
                    )
        return fields

    def _of_file(self, name: str, file: InputFile) -> tuple[dict[str, Field], bool]:
        """What is known of a file's fields, and whether the file itself declares a unit."""
        if (key := (name, file.name, file.stamp)) not in self._read:
            start = Decoded()
            with suppress(InputError, PipelineError):
                start = _start_of(file, Reading(self._graph, name, {}))
            names = {n: None for frame in start.frames for n in all_names(frame.schema)}
            fields = {n: start.fields[n] for n in names if n in start.fields}
            for n, unit in units_of(names, start.fields).items():
                fields[n] = replace(fields.get(n, Field()), unit=unit)
            for n in _stamp_fields(start, self._graph.streams[name].time) if fields else ():
                fields.pop(n, None)
            self._read[key] = fields, any(one.unit for one in start.fields.values())
        return self._read[key]


def _stamp_fields(start: Decoded, time: TimeOptions | None) -> list[str]:
    """The names that no longer stand for the file's fields once rows have their time."""
    time = time or TimeOptions()
    if not time.field and not time.rate:
        with suppress(PipelineError):
            return [TIME, *evident_fields(start.frames[0].head(GUESS_FROM), time)]
    return [TIME, *time.field]


def _start_of(file: InputFile, reading: Reading) -> Decoded:
    """A file's first rows. A few whole lines mostly do, and are quicker than a run's chunk."""
    format = reading.decoder(file)[0]
    if not format.whole:
        with suppress(TaktlineError, EOFError, OSError), file.open() as handle:
            head = handle.read(_FIRST_BYTES)
            for _ in range(max(_FIRST_LINES - head.count(b"\n"), 1)):
                head += handle.readline(HEAD)
            if (decoded := format.decoder().decode(head, {}, Supply.END)).frames:
                return decoded
    with closing(first_chunks(file, reading)) as chunks:
        return next((c.decoded for c in chunks if c.decoded.frames or c.decoded.unread), Decoded())
