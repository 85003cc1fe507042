"""Runs steps without an engine, and holds them to their contract."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeAlias

import polars as pl

from taktline.model.batch import REASON, RECORD, TIME, Batch, Field, Shape, no_rows
from taktline.model.options import Scope
from taktline.model.paths import key_columns
from taktline.model.schema import concat
from taktline.model.state import pack, unpack
from taktline.model.step import Step
from taktline.model.time import INSTANT

Frames: TypeAlias = pl.DataFrame | Sequence[pl.DataFrame]
"""A stream's rows: one frame, or several whose columns change from one to the next."""

Label: TypeAlias = tuple[object, ...]


@dataclass
class StepRun:
    """What steps made of their input. `batches` are the last step's, one per input batch."""

    shape: Shape
    batches: list[Batch]
    filtered: int = 0
    rejected: pl.DataFrame = field(default_factory=no_rows)
    steps: list[Step] = field(default_factory=list)
    nulled: pl.DataFrame = field(default_factory=no_rows)
    """An input row, with its reason, for each value that could not be converted."""

    @property
    def frame(self) -> pl.DataFrame:
        """All rows that came out."""
        return _visible(concat(batch.frame for batch in self.batches))


def run_steps(
    entries: Iterable[object],
    frame: Frames,
    *,
    key: Sequence[str] = (),
    fields: Mapping[str, Field] | None = None,
    cuts: Sequence[int] = (),
    restore: bool = False,
    others: Mapping[str, Frames] | None = None,
    other_cuts: Mapping[str, Sequence[int]] | None = None,
    progress: bool | Sequence[bool] = False,
    stream: str = "data",
    scope: Scope | None = None,
) -> StepRun:
    """Run steps, written as in a pipeline file, and assert their contract after every batch.

    A batch ends before each row number in `cuts`, and a repeated cut makes an empty batch.
    `others` holds the further streams that steps read; they share the key if they have its
    fields, and are cut at `other_cuts`, or else at `cuts`. With `restore`, each batch goes to a
    fresh step that has only the stored snapshot of the one before. `progress` tells steps when
    each key's next row is due: after every batch, or by a pattern of booleans that repeats.
    """
    pattern = [progress] if isinstance(progress, bool) else progress
    shape, batches = _stream(stream, frame, key, cuts, pattern)
    shapes, feeds = {}, {}
    for name, rows in (others or {}).items():
        shared = [part for part in key if any(part in one.columns for one in _listed(rows))]
        places = (other_cuts or {}).get(name, cuts)
        shapes[name], feeds[name] = _stream(name, rows, shared, places, pattern)
    # One round more than any stream has batches, as empty ones may follow the end.
    rounds = 1 + max(map(len, [batches, *feeds.values()]))
    for feed in (batches, *feeds.values()):
        feed += [Batch(last=True)] * (rounds - len(feed))

    run = StepRun(replace(shape, fields=fields or {}), _with_records(batches))
    for entry in entries:
        step = entry.fresh() if isinstance(entry, Step) else Step.build(entry, scope)
        names = [name for name in step.other_streams() if name != stream]
        if missing := set(names) - set(feeds):
            raise ValueError(f"{step.name} reads {sorted(missing)} too. Give them in `others`.")
        _drive(run, step, {name: shapes[name] for name in names}, feeds, restore)
    return run


def count_rows(frames: Frames) -> int:
    """The rows in a stream."""
    return sum(frame.height for frame in _listed(frames))


def _drive(
    run: StepRun,
    step: Step,
    shapes: Mapping[str, Shape],
    feeds: Mapping[str, list[Batch]],
    restore: bool,
) -> None:
    """Put all of the run's batches through one more step."""
    if step.needs_order and not run.shape.ordered:
        ordered = _in_order(_times_by_key(_marks(run.frame, run.shape.key)))
        run.shape = replace(run.shape, ordered=ordered)
    if step.needs_order and not all(shape.ordered for shape in (run.shape, *shapes.values())):
        raise ValueError(f"{step.name} needs the rows of each key in time order. Sort them.")
    shape, batches, owed = step.bind(run.shape, shapes), [], 0
    for index, batch in enumerate(run.batches):
        if restore:
            stored, step = pack(step.snapshot()), step.fresh()
            step.bind(run.shape, shapes)
            step.restore(unpack(stored))
            snapshot = step.snapshot()
            stored = pack(snapshot)
        if step.needs_order:
            batch = replace(batch, frame=_visible(batch.frame))
        outcome = step.process(batch, {name: feeds[name][index] for name in shapes})
        rows = outcome.batch.frame
        if restore:
            assert pack(snapshot) == stored, f"{step.name} changed a snapshot after taking it"
        assert rows.schema.get(TIME) == INSTANT, f"{step.name} gave no proper time column"
        if RECORD in batch.frame.columns and rows.height:
            assert RECORD in rows.columns, f"{step.name} did not carry the RECORD column along"
        owed += batch.frame.height - outcome.filtered
        owed -= rows.height if outcome.used is None else outcome.used
        if outcome.rejected is not None and outcome.rejected.height:
            assert REASON in outcome.rejected.columns, f"{step.name} rejected rows with no reason"
            owed -= outcome.rejected.height
            run.rejected = concat([run.rejected, _visible(outcome.rejected)])
        if outcome.nulled is not None and outcome.nulled.height:
            assert REASON in outcome.nulled.columns, f"{step.name} nulled values with no reason"
            run.nulled = concat([run.nulled, _visible(outcome.nulled)])
        assert owed == step.held, (
            f"{step.name} says that it holds {step.held} rows, "
            f"but {owed} are neither used, filtered nor rejected"
        )
        run.filtered += outcome.filtered
        batches.append(outcome.batch)
    _assert_promises_kept(step.name, shape, batches)
    run.shape, run.batches = shape, batches
    run.steps.append(step)


def _assert_promises_kept(name: str, shape: Shape, batches: list[Batch]) -> None:
    assert batches[-1].last, f"{name} did not pass on the end of its input"
    reached: dict[Label, int] = {}
    ended = False
    for batch in batches:
        assert not (ended and batch.frame.height), f"{name} gave rows after its last batch"
        ended |= batch.last
        for key, time in _marks(batch.frame, shape.key):
            assert time >= reached.get(key, time), f"{name} broke its time order or its progress"
            if shape.ordered:
                reached[key] = time
        if batch.progress is not None:
            for key, time in _marks(batch.progress, batch.progress.columns[:-1]):
                reached[key] = max(time, reached.get(key, time))


def _stream(
    name: str, frames: Frames, key: Sequence[str], cuts: Sequence[int], pattern: Sequence[bool]
) -> tuple[Shape, list[Batch]]:
    pieces = _cut(_listed(frames), cuts)
    marks = [_marks(piece, key) for piece in pieces]
    times = _times_by_key(mark for piece in marks for mark in piece)
    schema = {f"key{index}": pl.String() for index in range(len(key))} | {TIME: INSTANT}
    batches, seen = [], dict[Label, int]()
    for index, piece in enumerate(pieces):
        for label, _ in marks[index]:
            seen[label] = seen.get(label, 0) + 1
        promise = None
        if pattern and pattern[index % len(pattern)]:
            due = [(*k, min(times[k][count:] or times[k][-1:])) for k, count in seen.items()]
            promise = pl.DataFrame(due, schema, orient="row")
        batches.append(Batch(piece, promise, last=index == len(pieces) - 1))
    return Shape(name, tuple(key), ordered=_in_order(times)), batches


def _times_by_key(marks: Iterable[tuple[Label, int]]) -> dict[Label, list[int]]:
    times: dict[Label, list[int]] = {}
    for label, time in marks:
        times.setdefault(label, []).append(time)
    return times


def _in_order(times: Mapping[Label, list[int]]) -> bool:
    return all(series == sorted(series) for series in times.values())


def _cut(frames: list[pl.DataFrame], cuts: Sequence[int]) -> list[pl.DataFrame]:
    pieces, start = list[pl.DataFrame](), 0
    for frame in frames:
        if frame.schema.get(TIME) != INSTANT:
            raise ValueError(f'the input needs a column "{TIME}" of type {INSTANT}.')
        inside = sorted(cut - start for cut in cuts if 0 <= cut - start <= frame.height)
        for first, end in pairwise([0, *inside, frame.height]):
            # Every other empty batch has no fields either, as the contract allows.
            bare = first == end and len(pieces) % 2 == 0
            pieces.append(no_rows() if bare else frame.slice(first, end - first))
        start += frame.height
    return pieces or [no_rows()]


def _marks(frame: pl.DataFrame, key: Sequence[str]) -> list[tuple[Label, int]]:
    """Each row's key and time."""
    rows = pl.DataFrame([*key_columns(frame, key), frame[TIME].to_physical()]).rows()
    return [(row[:-1], row[-1]) for row in rows]


def _with_records(batches: list[Batch]) -> list[Batch]:
    numbered, start = [], 1
    for batch in batches:
        if height := batch.frame.height:
            records = pl.int_range(start, start + height, eager=True).alias(RECORD)
            batch = replace(batch, frame=batch.frame.hstack([records]))
        numbered.append(batch)
        start += height
    return numbered


def _visible(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.drop(RECORD, strict=False)


def _listed(frames: Frames) -> list[pl.DataFrame]:
    return [frames] if isinstance(frames, pl.DataFrame) else list(frames)
