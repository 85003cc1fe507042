"""A lake in a folder, driven as the engine drives it."""

from contextlib import closing
from itertools import count

import polars as pl
from deltalake import DeltaTable

from taktline.lake.query import Lake
from taktline.model.batch import Shape
from taktline.model.sink import Entry, Sink, Target

INSTANT = pl.Datetime("ns", "UTC")
EIGHT = 1_772_438_400 * 10**9  # 2026-03-02T08:00:00Z


def rows(times=None, **columns):
    """A frame whose times, unless given in nanoseconds, count seconds from eight o'clock."""
    frame = pl.DataFrame(columns)
    times = [EIGHT + i * 10**9 for i in range(frame.height)] if times is None else times
    return pl.DataFrame([pl.Series("time", times, pl.Int64).cast(INSTANT), *frame])


class Lakeside:
    def __init__(self, data, pipeline="press", stream="drive"):
        self.data, self.pipeline, self.stream = data, pipeline, stream
        self.folder = data / "lake" / pipeline / stream
        self.lake = Lake(data)
        self.sink = Sink.build("lake")
        self.fields = {}
        self.warnings = []
        self.numbers = count(1)

    def target(self, token="job", live=False):
        shape = Shape(self.stream, fields=self.fields)
        return Target(self.data, self.pipeline, shape, token, live, self.warnings.append)

    def open(self, mark=None, token="job", live=False):
        return self.sink.open(self.target(token, live), mark)

    def write(self, writer, frame, part="main", run="r1"):
        """Write one entry and flush."""
        writer.write(Entry(next(self.numbers), frame, run, part))
        return writer.flush()

    def job(self, *frames, part=None, replaces=()):
        """A whole finite run under a token of its own. Returns its target and its mark."""
        token = f"job{next(self.numbers)}"
        with closing(self.open(token=token)) as writer:
            for frame in frames:
                writer.write(Entry(next(self.numbers), frame, "r1", part or token))
            mark = writer.flush()
            writer.publish(replaces)
        return self.target(token), mark

    def read(self):
        return self.lake.sql(f'select * exclude (_run) from "{self.pipeline}"."{self.stream}"')

    def values(self, name="v"):
        return self.read()[name].to_list()

    def delta(self):
        return DeltaTable(self.folder)

    def outside(self):
        """The table as another Delta reader sees it."""
        return pl.DataFrame(self.delta().scan())

    def on_disk(self):
        return sorted(self.folder.rglob("*"))
