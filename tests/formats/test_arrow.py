import base64
import io
import zlib
from datetime import UTC, datetime

import polars as pl
import pytest
from whole_files import resumed, stored, table

from taktline.model.batch import RECORD
from taktline.model.errors import InputError
from taktline.model.format import Format
from taktline.model.schema import concat

AT = [datetime(2026, 3, 2, 8, 0, second, tzinfo=UTC) for second in range(2)]
ROWS = pl.DataFrame({"time": AT, "part": ["007", None], "n": [1, 2], "curve": [[1.5], []]})
DELTAS = zlib.decompress(  # a stream with the dictionary [a], and then the delta [b]
    base64.b64decode(
        "eNrFkksOgjAQhqdlgMY0hgUxLFh4EBcewEtoPIxLj+HSA3i3+k9bpDRCWJg4ZJjOsx8TnHPuTkQNiWzIUkUlGZwgiol"
        "hXqgRq6Ctr+1QUVGN6gaR0KtKyR2hPZQpiPRcoQaPROVtvW+htfelbO+z/OnDle4R7yPf00Yy6/tJc2QJEojD/OFbOl"
        "RyzJxiXNEoBc2LyWzapzI/jZ8T/tuEfzflLxh84/yc9/CFVy/w8gq+geu5xKUDV5NwbT1nHf4JjP7nfi8/3q9euV+Tc"
        "egZPuGS8xsaMibf"
    )
)
END = b"\xff" * 4 + bytes(4)


def file(frame, **options):
    return frame.write_ipc(None, **options).getvalue()


def stream(frame, **options):
    return frame.write_ipc_stream(None, **options).getvalue()


def joined(*frames):
    """One stream, in which each frame brings its own dictionaries."""
    first, *others = (stream(frame).removesuffix(END) for frame in frames)
    schema = 8 + int.from_bytes(first[4:8], "little")
    return first + b"".join(other[schema:] for other in others) + END


@pytest.mark.parametrize(
    ("name", "saved", "compression"),
    [("a.arrow", file, "zstd"), ("a.feather", file, "lz4"), ("a.bin", stream, "zstd")],
)
def test_files_and_streams_reach_the_lake(shop, name, saved, compression):
    narrow = ROWS.cast({"part": pl.Categorical, "n": pl.UInt8})
    stored(shop, name, saved(narrow, compression=compression))
    assert (
        shop.sql("select time, part, n, curve from inspected.data order by 1").rows() == ROWS.rows()
    )


def test_a_sink_writes_a_file_that_later_runs_add_to(shop):
    shop.write(
        "p.yaml", "name: p\nstreams: {s: {read: {file: in}, time: time, write: [file: o.arrow]}}"
    )
    (shop.folder / "in").mkdir()
    for n in range(2):
        (shop.folder / f"in/{n}.arrows").write_bytes(stream(ROWS[n]))
        shop.run()
    assert pl.read_ipc(shop.folder / "o.arrow").rows() == ROWS.rows()


@pytest.mark.parametrize("saved", [file, stream])
def test_reading_goes_on_at_its_row(saved):
    rows = pl.select(n=pl.int_range(600_000))
    data = (
        file(rows, record_batch_size=250_000)
        if saved is file
        else joined(rows[:500_000], rows[500_000:])
    )
    both = pl.concat(resumed("arrow", data))
    assert both.equals(rows.with_columns((pl.col("n") + 1).alias(RECORD)))


def test_a_stream_may_replace_its_dictionaries():
    parts = [pl.DataFrame({"k": list(keys)}, {"k": pl.Categorical}) for keys in ("ab", "cb")]
    assert table("arrow", joined(*parts))["k"].to_list() == list("abcb")


def test_extension_types_are_read_as_what_they_store():
    marked = pl.Series("v", ["{}"]).ext.to(pl.Extension("arrow.json", pl.String))
    for format in ("arrow", "parquet"):
        assert table(format, Format.build(format).encode(marked.to_frame())).schema == {
            "v": pl.String
        }


def test_a_message_is_a_file_or_a_stream():
    arrow = Format.build("arrow")
    [written] = arrow.encode_messages(ROWS[0])
    assert pl.read_ipc(io.BytesIO(written)).rows() == ROWS[0].rows()
    decoded = arrow.decoder().decode_messages(pl.Series([written, b"", stream(ROWS[1])]))
    assert concat(decoded.frames).select("n", RECORD).rows() == [(1, 0), (2, 2)]
    assert [unread.record for unread in decoded.unread] == [1]


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"FEA1" + bytes(20), "version 2"), (stream(ROWS) * 2, "follow the end"), (DELTAS, "deltas")],
    ids=["feather 1", "two streams", "deltas"],
)
def test_what_cannot_be_read_in_full_is_refused(data, words):
    with pytest.raises(InputError, match=words):
        table("arrow", data)
