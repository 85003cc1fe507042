"""Turns bad values into nulls and marker rows into gaps, as the stream option `quality` says."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from taktline.model.batch import REASON, RECORD, TIME, State
from taktline.model.errors import PipelineError, StateError, nearest
from taktline.model.format import GUESS_FROM
from taktline.model.paths import Route, all_names, fetch, locate
from taktline.model.quality import guess
from taktline.model.quality.codes import is_bad, number_of, spelt
from taktline.model.quality.options import Flag, QualityOptions
from taktline.model.schema import sibling

__all__ = ["QualityOptions", "QualityReader", "Screened", "guess_quality"]

_SYSTEM_TAG = "$*$"
_CHOICES = "codes: one-good, zero-good, opc-da or opc-ua"


@dataclass
class Screened:
    """The rows that go on, and the marker rows (`time`, `RECORD`, `REASON`) that left."""

    frame: pl.DataFrame
    gaps: pl.DataFrame | None = None
    notes: list[str] = field(default_factory=list)


def guess_quality(frame: pl.DataFrame, key: tuple[str, ...] = ()) -> dict[str, Any] | None:
    """What a run would guess from an input's first rows, as a value for the option; or None."""
    reader = QualityReader(None, key)
    numbers = pl.int_range(1, frame.height + 1, eager=True).alias(RECORD)
    reader.read(frame if RECORD in frame else frame.hstack([numbers]))
    return reader.guessed()


class QualityReader:
    """Screens the timed rows of one stream, wherever its frames are cut.

    A flag is judged once, when it first has a code other than 0: by a file's first `GUESS_FROM`
    records if it is among them, and else by that record alone.
    """

    def __init__(self, options: QualityOptions | None, key: tuple[str, ...]) -> None:
        self._options, self._key = options, key
        self._named = {flag.field: flag for flag in options.flags} if options else None
        self._markers = dict(options.markers) if options else {}
        self._judged: dict[str, Flag | None] = {}
        self._zeros: list[str] = []
        self._schema = pl.Schema()
        self._candidates: dict[str, guess.Candidate] = {}

    def read(self, frame: pl.DataFrame, messages: bool = False) -> Screened:
        """Raises PipelineError if a flag that the options name is absent or cannot be read."""
        result = Screened(frame)
        if not frame.height or not (self._named is None or self._named or self._markers):
            return result
        if (schema := frame.schema) != self._schema:
            self._candidates = guess.candidates(schema, self._key, self._named)
            if not messages and not self._judged and not self._zeros:
                self._require_fields(frame)
            if self._named is None:
                self._markers |= dict.fromkeys(guess.tag_fields(schema), (_SYSTEM_TAG,))
            self._schema = schema
        self._take_markers(result)
        frame = result.frame
        for name, candidate in self._candidates.items():
            flags, first = _codes(frame, name), 0
            if name not in self._judged:
                first = self._judge(name, flags, frame, messages, result.notes)
            if flag := self._judged.get(name):
                bad = [code for code in flags.drop_nulls().unique() if is_bad(spelt(code), flag)]
                if bad:
                    rows = flags.is_in(pl.Series(bad, dtype=flags.dtype).implode()).fill_null(False)
                    rows &= pl.int_range(len(rows), eager=True) >= first
                    result.frame = _without_values(result.frame, flag.of or candidate.of, rows)
        return result

    def guessed(self) -> dict[str, Any] | None:
        """What was settled so far, as a value for the option; None if no flag was."""
        flags = [
            flag.model_copy(update={"of": flag.of or self._candidates[name].of})
            for name, flag in self._judged.items()
            if flag and (flag.of or name in self._candidates)
        ]
        options = QualityOptions(flags=tuple(flags), markers=self._markers)
        return options.model_dump(mode="json", exclude_defaults=True) if flags else None

    def snapshot(self) -> State:
        """The guesses, as JSON that later calls leave unchanged."""
        judged = [[n, flag and flag.model_dump(mode="json")] for n, flag in self._judged.items()]
        return {"version": 1, "judged": judged, "zeros": list(self._zeros)}

    def restore(self, state: State) -> None:
        """Go on from the snapshot of a reader with the same options and key."""
        if state["version"] != 1:
            raise StateError("the stored quality flags are from another release. Upgrade Taktline.")
        self._judged = {name: flag and Flag(**flag) for name, flag in state["judged"]}
        self._zeros = list(state["zeros"])

    def _require_fields(self, frame: pl.DataFrame) -> None:
        names = list(all_names(frame.schema))
        for flag in (self._named or {}).values():
            for name in (name for name in (flag.field, *flag.of) if name not in names):
                raise PipelineError(f'there is no field "{name}". {nearest(name, names)}')

    def _take_markers(self, result: Screened) -> None:
        gaps = []
        for name, texts in self._markers.items():
            if route := locate(self._schema, name):
                values = fetch(result.frame, route).alias(REASON).cast(pl.String)
                spellings = (".*".join(map(pl.escape_regex, text.split("*"))) for text in texts)
                marked = values.str.contains(f"^(?:{'|'.join(spellings)})$").fill_null(False)
                if marked.any():
                    reasons = f'"{name}" has the marker "' + values + '".'
                    known = [column for column in result.frame if column.name in (TIME, RECORD)]
                    gaps.append(pl.DataFrame([*known, reasons.alias(REASON)]).filter(marked))
                    result.frame = result.frame.filter(~marked)
                    if self._named is None:
                        result.notes.append(
                            f'Rows with a name like $NAME$ in "{name}" are taken for gaps '
                            '(option "quality").'
                        )
        result.gaps = pl.concat(gaps).sort(RECORD, maintain_order=True) if gaps else None

    def _judge(
        self, name: str, flags: pl.Series, frame: pl.DataFrame, messages: bool, notes: list[str]
    ) -> int:
        """Settle what a field is, if these rows can. Returns the row from which that holds."""
        candidate, given = self._candidates[name], (self._named or {}).get(name)
        if given and (given.codes or given.good):
            self._judged[name] = given
            return 0
        seen = flags.drop_nulls().unique(maintain_order=True)
        telling = (c for c in seen if spelt(c) and number_of(spelt(c)) != 0)
        code = next(iter(seen) if candidate.word == "valid" else telling, None)
        if code is None:
            if len(seen) and name not in self._zeros:
                self._zeros.append(name)
                if given or (candidate.paired and candidate.word == "quality"):
                    notes.append(
                        f'"{name}" begins with 0, which may mean good or bad; such values are '
                        f'kept. Say which with quality: {{field: "{name}", {_CHOICES}}}.'
                    )
            return 0
        records, row = frame[RECORD], (flags == code).arg_true()[0]
        early = not messages and records[row] <= GUESS_FROM
        chosen = records <= GUESS_FROM if early else records == records[row]
        sample = frame.filter(chosen)
        codes, doubtful = guess.judge(flags.filter(chosen), sample, candidate, bool(given))
        if codes is None and given:
            raise PipelineError(
                f'the codes in "{name}", such as "{code}", do not tell which values are good. '
                f'Set {_CHOICES}, or list the good codes under "good".'
            )
        of = (given.of if given else ()) or (candidate.of if candidate.paired else ())
        self._judged[name] = codes and Flag(field=name, of=of, codes=codes)
        if codes and not given:
            judged = ", ".join(f'"{field}"' for field in candidate.of[:5])
            notes.append(
                f'"{name}" is taken for a quality flag ({codes}): where it is bad, {judged}'
                f"{', ...' * (len(candidate.of) > 5)} becomes null. Set quality: none to keep all."
            )
        elif doubtful and not codes:
            notes.append(
                f'"{name}" may be a quality flag or a result, so all values are kept. If it marks '
                f'bad values, set quality: {{field: "{name}"}} and its "codes".'
            )
        return chosen.arg_max() or 0


def _codes(frame: pl.DataFrame, name: str) -> pl.Series:
    """A flag's values, with those that its type could not hold."""
    flags = fetch(frame, locate(frame.schema, name) or (name,)).alias("")
    if flags.dtype.is_nested() or flags.dtype in (pl.Null, pl.Binary):
        return pl.Series(dtype=pl.String).clear(frame.height)
    if sibling(name) in frame:
        return flags.cast(pl.String).fill_null(frame[sibling(name)].alias("").cast(pl.String))
    return flags


def _without_values(frame: pl.DataFrame, names: tuple[str, ...], rows: pl.Series) -> pl.DataFrame:
    schema = frame.schema
    for name in (*names, *map(sibling, names)):
        if route := locate(schema, name):
            frame = _nulled(frame, route, rows)
    return frame


def _nulled(frame: pl.DataFrame, route: Route, rows: pl.Series) -> pl.DataFrame:
    values = changed = frame[route[0]].alias("")
    if len(route) > 1:
        changed, rows = (
            _nulled(values.struct.unnest(), route[1:], rows).to_struct(),
            values.is_null(),
        )
    changed = changed.zip_with(~rows, values.clear(len(values))).alias(route[0])
    return frame.clone().replace_column(frame.get_column_index(route[0]), changed)
