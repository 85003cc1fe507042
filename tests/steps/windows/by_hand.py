"""Windows worked out one sample at a time, and small streams to try them on."""

import math
from fractions import Fraction
from statistics import median_low

import polars as pl
from hypothesis import strategies as st

from taktline.model.time import INSTANT
from taktline.testing import run_steps


def stream(time, **columns):
    """A frame with times in nanoseconds."""
    return pl.DataFrame({"time": pl.Series(time, dtype=pl.Int64).cast(INSTANT), **columns})


def plain(frame, *names):
    """The rows of some columns, with times in nanoseconds."""
    if frame.is_empty():
        return []
    return pl.DataFrame([frame[name].to_physical() for name in names]).rows()


def cut(trigger, frame, **how):
    return run_steps([{"window": trigger}], frame, **how)


def cuts_in(frame):
    return st.lists(st.integers(0, frame.height), max_size=5)


def usual_intervals(times):
    """The usual interval before each sample, or None."""
    usual, seen = None, []
    for before, now in zip(times[:1] + times, times, strict=False):
        yield usual
        if now > before:
            seen.append(now - before)
            if len(seen) <= 15 or len(seen) % 64 == 15:
                usual = median_low(seen[-15:])
    yield usual


def sawtooth_cycles(times, values, period, gap=None):
    """(start, end, first row, row behind the last, complete) of one key's cycles."""
    rows = [row for row, value in enumerate(values) if value is not None]
    usuals = list(usual_intervals([times[row] for row in rows]))
    cycles, opened, before = [], None, None
    for row, usual in zip([*rows, None], usuals, strict=True):
        now = times[-1 if row is None else row] if times else 0
        limit = gap or (10 * usual if usual else math.inf)
        if before is not None and now - times[before] > limit:
            if opened is not None:
                end = times[before] + min(usual or limit, limit)
                cycles.append((times[opened], end, opened, sum(t < end for t in times), False))
            opened = before = None
        if row is None:
            break
        if before is None:
            unwrapped, ways = Fraction(values[row]), []
            reached = {unwrapped // period}
        else:
            move = Fraction(values[row]) - Fraction(values[before])
            unwrapped += move - round(move / period) * period
        if (turn := unwrapped // period) not in reached:
            ways.append(turn > max(reached))
            reached.add(turn)
            if len(ways) > 2 or ways in ([True, True], [False, False]):
                cycles.append((times[opened], now, opened, row, ways[-1] == ways[-2]))
            opened = row
        before = row
    return cycles


def edge_starts(values, above, below):
    armed = False
    for row, value in enumerate(values):
        if value is not None and value <= below:
            armed = True
        elif value is not None and value > above and armed:
            armed = False
            yield row


@st.composite
def axes(draw, keys="ab", rows=150):
    """Axes of period 12 that run, dither, reverse, pause and drop out, with rows numbered `n`."""
    random = draw(st.randoms(use_true_random=True))
    records = []
    for key in keys:
        time, position, way = random.randrange(50), random.randrange(12), random.choice([1, -1])
        pace = random.choice([1, 3])
        for _ in range(random.randrange(rows)):
            time += pace * random.choices([0, 1, 2, 10, 11, 40], [8, 80, 8, 1, 1, 1])[0]
            position += way * random.choice([-1, 0, 1, 2, 3, 5])
            way *= -1 if random.random() < 0.02 else 1
            records.append((time, key, None if random.random() < 0.1 else position % 12))
    records.sort(key=lambda record: record[0])
    time, machine, position = ([record[i] for record in records] for i in range(3))
    return stream(
        time,
        machine=pl.Series(machine, dtype=pl.String),
        position=pl.Series(position, dtype=pl.Int64),
        n=pl.Series(range(len(time)), dtype=pl.Int64),
    )


def by_machine(frame):
    """Each machine with its times and its rows."""
    for (machine,), rows in frame.sort("machine", maintain_order=True).group_by(
        "machine", maintain_order=True
    ):
        yield machine, rows["time"].to_physical().to_list(), rows


def in_key_order(frame, *names):
    return sorted(plain(frame, "machine", *names), key=lambda row: row[0])
