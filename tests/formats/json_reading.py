"""Feeds bytes to a JSON decoder as the engine does."""

import json
from dataclasses import dataclass, field

import polars as pl

from taktline.model.batch import RECORD
from taktline.model.format import Format, Supply


@dataclass
class Result:
    frames: list = field(default_factory=list)
    unread: list = field(default_factory=list)
    notes: list = field(default_factory=list)
    raws: list = field(default_factory=list)
    most_held: int = 0

    def add(self, decoded):
        self.frames += decoded.frames
        self.unread += decoded.unread
        self.notes += decoded.notes
        self.raws += [decoded.raw(number) for f in decoded.frames for number in f[RECORD]]

    @property
    def rows(self):
        return [row for frame in self.frames for row in frame.drop(RECORD).to_dicts()]

    @property
    def numbers(self):
        return [number for frame in self.frames for number in frame[RECORD]]

    def outcome(self):
        """All that must not depend on cuts, as text so that NaN equals NaN."""
        rows = [
            repr((schema, row))
            for frame in self.frames
            for schema in [frame.schema]
            for row in frame.rows()
        ]
        return rows, self.unread, self.raws, sorted(self.notes)


def resumed(decoder, kind, verbatim):
    again = Format.build(kind).decoder(verbatim)
    again.restore(json.loads(json.dumps(decoder.snapshot(), sort_keys=True)))
    return again


def read(data, kind="jsonl", cuts=(), verbatim=()):
    """Read a file that arrives in pieces, with a stop and restart at each cut."""
    decoder, cursor, result, done = Format.build(kind).decoder(verbatim), {}, Result(), 0
    for end, supply in [*((cut, Supply.MORE) for cut in sorted(cuts)), (len(data), Supply.END)]:
        decoded = decoder.decode(data[done:end], cursor, supply)
        result.add(decoded)
        done += decoded.consumed
        result.most_held = max(result.most_held, end - done)
        decoder, cursor = resumed(decoder, kind, verbatim), json.loads(json.dumps(cursor))
    assert done == len(data)
    return result


def receive(*batches, kind="json", verbatim=()):
    """Read batches of messages, with a stop and restart between them."""
    decoder, result = Format.build(kind).decoder(verbatim), Result()
    for batch in batches:
        result.add(decoder.decode_messages(pl.Series(batch, dtype=pl.Binary)))
        decoder = resumed(decoder, kind, verbatim)
    return result


def lines(*records):
    return b"".join(
        (record if isinstance(record, bytes) else json.dumps(record).encode()) + b"\n"
        for record in records
    )
