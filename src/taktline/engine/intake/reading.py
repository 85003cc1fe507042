"""Turns a stream's decoded records into timed rows, and keeps what reading must remember."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import PurePath

import polars as pl

from taktline.engine.flow import Flow, latest
from taktline.engine.intake.drift import changes_between, kinds_of
from taktline.engine.intake.scan import Chunk, Position
from taktline.engine.notices import tell, warn
from taktline.engine.rejects import Origin, Reject
from taktline.engine.stages import placed
from taktline.engine.summary import Tally
from taktline.model.batch import REASON, RECORD, TIME, State, no_rows
from taktline.model.errors import PipelineError
from taktline.model.format import Cursor, Decoded, Decoder, Format, format_of
from taktline.model.instants import NEVER
from taktline.model.paths import respelt
from taktline.model.quality import QualityReader
from taktline.model.source import ORIGIN, PAYLOAD, InputFile
from taktline.model.stamps import StampReader, TimeOptions, with_time
from taktline.model.time import INSTANT
from taktline.spec.graph import Graph, digest

ARRIVAL = "__arrival"


class Reading:
    """One reading stream. `decoder` may be used by another thread, ahead of the rest."""

    def __init__(self, graph: Graph, name: str, states: dict[str, State]) -> None:
        """`states` are the `changes` of earlier runs."""
        self.name, self._graph, self._stream = name, graph, graph.streams[name]
        self.tally = Tally(name, "read")
        self.reached = NEVER
        """The time of the last row."""
        self._stamps = StampReader(self._stream.time or TimeOptions(), self._stream.key or ())
        self._decoders: dict[str, tuple[Format, Decoder]] = {}
        self._said: set[str] = set()
        self._schema, self._takes_messages = pl.Schema(), False
        self._place = f"{graph.place(name, 'time')}: time"
        options = self._stream.model_dump(mode="json", include={"time", "key"}, warnings=False)
        self._stamps_key = f"stamps-{digest(options)}"
        if self._stamps_key in states:
            self._stamps.restore(states[self._stamps_key])
        self._quality_place = f"{graph.place(name, 'quality')}: quality"
        self.quality = QualityReader(self._stream.quality, self._stream.key or ())
        options = self._stream.model_dump(mode="json", include={"quality", "key"}, warnings=False)
        self._quality_key = f"quality-{digest(options)}"
        if self._quality_key in states:
            self.quality.restore(states[self._quality_key])
        self._states, self._changes = states, dict[str, State]()

    @property
    def has_rows(self) -> bool:
        """Whether the stream has ever read a row."""
        return "kinds" in self._states

    def decoder(self, file: InputFile | None) -> tuple[Format, Decoder]:
        """The format of a file, or of messages, and the stream's one decoder for it."""
        with placed(self._graph.place(self.name, "read")):
            format = self._stream.format
            format = format or (
                format_of(PurePath(file.name), file.open) if file else Format.build("json")
            )
        if (key := self._types_key(format)) not in self._decoders:
            decoder = format.decoder(self._verbatim)
            if key in self._states:
                decoder.restore(self._states[key])
            self._decoders[key] = format, decoder
        return self._decoders[key]

    def position(self, input_id: str) -> Position:
        """How far an input has been processed."""
        return Position(**self._states.get(f"at/{input_id}", {}).get("position", {}))

    def take_chunk(self, chunk: Chunk, flow: Flow) -> list[Reject]:
        """Pass a file's records on to the flow."""
        key, name = f"at/{chunk.known.id}", PurePath(chunk.known.name).name
        cursor = dict(self._states.get(key, {}).get(self._stamps_key, {}))
        origin = Origin(
            chunk.decoded.raw, lambda n: f"{chunk.known.name}, {chunk.format.position} {n}"
        )
        rejects = self._unread(chunk.decoded, origin, name)
        clash = self._states.get(key, {}).get("clash") or self._clash(chunk.decoded)
        for frame in map(self._spelt, chunk.decoded.frames):
            if clash:
                self._say(name, [f"{clash}. Its rows are rejected."], warn)
                self._reject(frame.with_columns(pl.lit(clash).alias(REASON)), origin, rejects)
                continue
            with placed(self._place):
                forgiving = self._graph.live and self.has_rows  # then the fault is this file's
                stamped = self._guessed if forgiving else self._stamped
                frame = stamped(frame, cursor, origin, rejects)
            if self._stream.arrival:
                now = pl.Series(self._stream.arrival, [time.time_ns()], INSTANT)
                frame = _added(frame, now.new_from_index(0, frame.height))
            self._push(frame, origin, flow, rejects)
        self._stamps.pass_over([])
        self._change(
            key, {"position": asdict(chunk.position), self._stamps_key: cursor, "clash": clash}
        )
        self._change(self._types_key(chunk.format), chunk.types)
        return rejects

    def take_messages(self, messages: pl.DataFrame, flow: Flow) -> list[Reject]:
        """Pass journalled messages, with their `ARRIVAL`, on to the flow."""
        self._takes_messages = True
        format, decoder = self.decoder(None)
        decoded = decoder.decode_messages(messages[PAYLOAD])
        origin = Origin(messages[PAYLOAD].__getitem__, messages[ORIGIN].__getitem__)
        rejects = self._unread(decoded, origin, self.name)
        cursor = dict(self._states.get(key := f"messages/{self._stamps_key}", {}))
        fields = [column for column in messages if not column.name.startswith("__")]
        if self._stream.arrival:
            fields.append(messages[ARRIVAL].cast(INSTANT).alias(self._stream.arrival))
        for frame in map(self._spelt, decoded.frames):
            for column in fields:
                frame = _added(frame, column.gather(frame[RECORD]))
            if self._stream.time is None:
                times = messages[ARRIVAL].gather(frame[RECORD]).cast(INSTANT)
                if format.timed and TIME in frame:
                    times, frame = frame[TIME].cast(INSTANT).fill_null(times), frame.drop(TIME)
                stamped = with_time(frame, times)
                self._say(self.name, stamped.notes)
                self._push(stamped.frame, origin, flow, rejects)
                continue
            while frame.height and not self._stamps.has_guessed(cursor):
                size = frame[RECORD].search_sorted(frame[RECORD][0], "right")
                self._push(
                    self._guessed(frame[:size], cursor, origin, rejects), origin, flow, rejects
                )
                frame = frame[size:]
            self._push(self._stamped(frame, cursor, origin, rejects), origin, flow, rejects)
        self._stamps.pass_over([])
        self._change(key, cursor)
        self._change(self._types_key(format), decoder.snapshot())
        return rejects

    def changes(self) -> dict[str, State]:
        """What has changed since the last call."""
        if self._changes:
            self._change(self._quality_key, self.quality.snapshot())
        changes, self._changes = self._changes, {}
        return changes | {self._stamps_key: self._stamps.snapshot()} if changes else {}

    @property
    def _verbatim(self) -> tuple[str, ...]:
        return tuple(self._stream.time.field or ()) if self._stream.time else ()

    def _types_key(self, format: Format) -> str:
        return f"types-{digest([format.describe(), self._verbatim])}"

    def _change(self, key: str, state: State) -> None:
        if self._states.get(key) != state:
            self._states[key] = self._changes[key] = state

    def _spelt(self, frame: pl.DataFrame) -> pl.DataFrame:
        renames = respelt(frame.columns, (*self._verbatim, *(self._stream.key or ())))
        return frame.rename(renames) if renames else frame

    def _clash(self, decoded: Decoded) -> str:
        """Why a file's rows must not join the stream's: it declares another unit for a field."""
        known = self._states.get("units", {})
        units = {name: field.unit for name, field in decoded.fields.items() if field.unit}
        for name, unit in units.items():
            if known.get(name, unit) != unit:
                return f'"{name}" is in {unit} here, but in {known[name]} in earlier files'
        if units:
            self._change("units", known | units)
        return ""

    def _unread(self, decoded: Decoded, origin: Origin, subject: str) -> list[Reject]:
        self._say(subject, decoded.notes)
        self._stamps.pass_over([unread.record for unread in decoded.unread])
        self.tally.rows_in += len(decoded.unread) + sum(map(len, decoded.frames))
        self.tally.rejected += len(decoded.unread)
        return [Reject(self.name, origin.position(n), why, raw) for n, raw, why in decoded.unread]

    def _stamped(
        self, frame: pl.DataFrame, cursor: Cursor, origin: Origin, rejects: list[Reject]
    ) -> pl.DataFrame:
        stamped = self._stamps.read(frame, cursor)
        self._say(self.name, stamped.notes)
        if stamped.rejected is not None:
            self._reject(stamped.rejected, origin, rejects)
        return stamped.frame

    def _guessed(
        self, frame: pl.DataFrame, cursor: Cursor, origin: Origin, rejects: list[Reject]
    ) -> pl.DataFrame:
        """A stray message or file must not stop the stream for good."""
        try:
            return self._stamped(frame, cursor, origin, rejects)
        except PipelineError as error:
            self._say(self._place, [f"{error} Such records are rejected."], warn)
            self._reject(frame.with_columns(pl.lit(str(error)).alias(REASON)), origin, rejects)
            return no_rows()

    def _reject(self, rows: pl.DataFrame, origin: Origin, rejects: list[Reject]) -> None:
        self.tally.rejected += rows.height
        for record, reason in rows.select(RECORD, REASON).iter_rows():
            rejects.append(Reject(self.name, origin.position(record), reason, origin.raw(record)))

    def _screened(self, frame: pl.DataFrame, origin: Origin, found: list[Reject]) -> pl.DataFrame:
        with placed(self._quality_place):
            screened = self.quality.read(frame, self._takes_messages)
        self._say(self.name, screened.notes)
        if (gaps := screened.gaps) is not None:
            self.tally.filtered += gaps.height
            for n, why, at in zip(
                gaps[RECORD], gaps[REASON], gaps[TIME].to_physical(), strict=True
            ):
                found.append(Reject(self.name, origin.position(n), why, origin.raw(n), "gap", at))
        return screened.frame

    def _push(self, frame: pl.DataFrame, origin: Origin, flow: Flow, found: list[Reject]) -> None:
        frame = self._screened(frame, origin, found)
        if frame.height:
            self._note_changes(frame, origin, found)
            self.tally.used = self.tally.rows_out = self.tally.rows_out + frame.height
            self.reached = latest(frame, self.reached)
            flow.push(self.name, frame, origin)

    def _note_changes(self, frame: pl.DataFrame, origin: Origin, found: list[Reject]) -> None:
        if (schema := frame.schema) == self._schema:
            return
        self._schema, known = schema, self._states.get("kinds", {}).get("fields")
        kinds, position = kinds_of(schema), origin.position(frame[RECORD][0])
        for change in changes_between(known, kinds) if known else ():
            found.append(Reject(self.name, position, change, b"", "change", latest(frame[:1], 0)))
            self._say(self.name, [f"{change} ({position})."] if self._graph.live else [])
        self._change("kinds", {"fields": (known or {}) | kinds})

    def _say(self, subject: str, notes: list[str], say: Callable[[str], None] = tell) -> None:
        for note in notes:
            if note not in self._said and len(self._said) < 100:
                self._said.add(note)
                say(f"{subject}: {note}")


def _added(frame: pl.DataFrame, column: pl.Series) -> pl.DataFrame:
    """The frame with one more column. A field of the same name steps aside."""
    if column.name in frame.columns:
        aside = f"{column.name}_payload"
        while aside in frame.columns:
            aside += "_"
        frame = frame.rename({column.name: aside})
    return frame.hstack([column])
