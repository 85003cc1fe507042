"""Reads the line protocol, and leaves line ends and types to the JSON reader."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from taktline.formats.influx.lines import as_json
from taktline.formats.json.decoder import JsonDecoder
from taktline.formats.json.split import Split, filled, joined, split_file
from taktline.formats.json.text import NEWLINE, Spans
from taktline.model.batch import TIME
from taktline.model.format import MAX_FIELDS, MAX_RECORD, Cursor, Decoded, Unread
from taktline.model.time import INSTANT

_TOO_LONG = f"longer than the limit of {MAX_RECORD >> 20} MiB, of which only the start is kept here"
_TOO_WIDE = f"it has more than the limit of {MAX_FIELDS:,} tags and fields"


class InfluxDecoder(JsonDecoder):
    """Gives `time` as a column of instants, null where a line has none."""

    def __init__(self, precision: str | None, verbatim: Collection[str]) -> None:
        super().__init__(set(verbatim) - {TIME}, by_line=True)
        self._precision = precision

    def _split_file(self, data: bytes, cursor: Cursor, last: bool) -> Split:
        return split_file(data, cursor, last, by_line=True, arrays=False)

    def _split_messages(self, messages: list[bytes]) -> Spans:
        whole = joined(messages)
        ends = np.flatnonzero(whole.text.codes == NEWLINE)
        starts = np.append(0, ends[:-1] + 1)
        return filled(Spans(whole.text, starts, ends, whole.ends.searchsorted(ends)))

    def _take(self, objects: Spans, sample: Spans | None, decoded: Decoded) -> None:
        objects = _within_limits(objects, decoded)
        if not len(objects):
            return
        lines = as_json(objects.text.cut(objects.starts, objects.ends), self._precision)
        faulty = lines["fault"].is_not_null()
        bad, good = lines.filter(faulty), lines.filter(~faulty)
        spans = objects[bad["index"].to_numpy()]
        for number, raw, fault in zip(spans.numbers.tolist(), spans, bad["fault"], strict=True):
            decoded.unread.append(Unread(number, raw.rstrip(b"\r"), fault))
        pieces, done = [], len(decoded.frames)
        if good.height:
            spelt = joined(good["json"].cast(pl.Binary).to_list())
            pieces.append(replace(spelt, numbers=objects.numbers[good["index"].to_numpy()]))
        self._read_spelt(pieces, int(sample.numbers[-1]) if sample else 0, decoded)
        for frame in decoded.frames[done:]:
            frame.replace_column(0, frame[TIME].cast(INSTANT))


def _within_limits(lines: Spans, decoded: Decoded) -> Spans:
    kept = np.ones(len(lines), np.bool_)
    for index in np.flatnonzero(lines.sizes > 4 * MAX_FIELDS).tolist():
        start, end, number = lines.starts[index], lines.ends[index], int(lines.numbers[index])
        if end - start > MAX_RECORD:
            decoded.unread.append(Unread(number, decoded.raw(number), _TOO_LONG))
        elif lines.text.data.count(b"=", start, end) > 10 * MAX_FIELDS:
            decoded.unread.append(Unread(number, lines.text.data[start:end], _TOO_WIDE))
        else:
            continue
        kept[index] = False
    return lines[kept]
