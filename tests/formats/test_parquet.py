import errno
import gzip
import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import polars as pl
import pytest

from taktline.model.batch import RECORD
from taktline.model.errors import InputError, OutputLost
from taktline.model.format import Format
from taktline.model.schema import concat
from taktline.model.source import Source
from taktline.model.time import INSTANT

PARQUET = Format.build("parquet")


def saved(columns, **options):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file, **options)
    return file.getvalue()


def frames(data, decoder=None):
    pieces = (decoder or PARQUET.decoder()).decode_whole(io.BytesIO(data), {})
    return [frame for piece in pieces for frame in piece.frames]


def restarted(decoder):
    fresh = PARQUET.decoder()
    fresh.restore(json.loads(json.dumps(decoder.snapshot())))
    return fresh


@pytest.mark.parametrize(
    ("values", "stored", "read"),
    [
        ([-3, None], pl.Int8, pl.Int64),
        ([2**32 - 1], pl.UInt32, pl.Int64),
        ([7], pl.UInt64, pl.Int64),
        ([2**64 - 1], pl.UInt64, pl.Int128),
        (["007"], pl.Categorical, pl.String),
        (["a"], pl.Enum(["a"]), pl.String),
        ([[1, 2]], pl.Array(pl.UInt8, 2), pl.List(pl.Int64)),
        ([{"a": [1]}], pl.Struct({"a": pl.List(pl.Int16)}), pl.Struct({"a": pl.List(pl.Int64)})),
        ([Decimal("1.25")], pl.Decimal(5, 2), pl.Decimal(38, 2)),
        ([datetime(2026, 3, 2, tzinfo=UTC)], pl.Datetime("ms", "Asia/Tokyo"), INSTANT),
        ([datetime(9999, 12, 31)], pl.Datetime("us"), pl.Datetime("us")),
    ],
)
def test_types_are_normalised_and_values_kept(values, stored, read):
    [frame] = frames(saved({"*": pl.Series(values, dtype=stored), "^a$": [0] * len(values)}))
    assert frame.schema == {"*": read, "^a$": pl.Int64, RECORD: pl.Int64}
    assert frame["*"].to_list() == values


def test_reading_goes_on_at_its_row_after_each_piece():
    data, cursor, found = saved({"n": range(2500)}, row_group_size=300), {}, []
    decoder = PARQUET.decoder()
    while piece := next(decoder.decode_whole(io.BytesIO(data), cursor), None):
        found += piece.frames
        assert json.loads(piece.raw(cursor["row"])) == {"n": cursor["row"] - 1}
        decoder = restarted(decoder)
    assert len(found) > 1
    assert concat(found).rows() == [(n, n + 1) for n in range(2500)]


def test_columns_widen_across_files_without_changing_a_value():
    decoder, big = PARQUET.decoder(), 2**53 + 1
    frames(saved({"v": [1], "id": [big], "gone": ["x"]}), decoder)
    decoder = restarted(decoder)
    [second] = frames(saved({"new": [True], "v": [1.5], "id": [0.5]}), decoder)
    assert second.drop(RECORD).to_dicts() == [
        {"v": 1.5, "id": None, "gone": None, "new": True, "id_text": "0.5"}
    ]
    before, after = frames(saved({"v": [2, big, 3]}), decoder)
    assert "v_text" not in before
    assert after.select("v", "v_text").rows() == [(None, str(big)), (3.0, None)]


def test_names_are_never_patterns():
    decoder = PARQUET.decoder()
    for value in (2**53 + 1, 0.5):
        [frame] = frames(saved({"^a$": [value], "*": [value]}), decoder)
    assert frame.rows() == [(None, None, "0.5", "0.5", 1)]


def test_a_compressed_file_is_read(tmp_path):
    (tmp_path / "a.parquet.gz").write_bytes(gzip.compress(saved({"n": [1, 2]})))
    with Source.build({"file": str(tmp_path)}).files()[0].open() as file:
        [piece] = PARQUET.decoder().decode_whole(file, {})
    assert piece.frames[0]["n"].to_list() == [1, 2]


@pytest.mark.parametrize("data", [b"", b"a,b\n1,2\n" * 9, saved({"n": [1]})[:-9]])
def test_a_broken_file_is_an_error_and_a_broken_message_a_reject(data):
    with pytest.raises(InputError, match="not a complete Parquet file"):
        frames(data)
    good = PARQUET.encode_messages(pl.DataFrame({"n": [5, 6]}))
    decoded = PARQUET.decoder().decode_messages(pl.Series([good[0], data, good[1]]))
    assert concat(decoded.frames).rows() == [(5, 0), (6, 2)]
    assert [unread.record for unread in decoded.unread] == [1]


def test_nanoseconds_and_large_integers_are_kept_also_for_other_readers(tmp_path):
    time = pl.Series([1774447509123456789]).cast(INSTANT)
    frame = pl.DataFrame({"time": time, "id": pl.Series([2**64], dtype=pl.Int128)})
    (tmp_path / "a.parquet").write_bytes(data := PARQUET.encode(frame))
    assert frames(data)[0].drop(RECORD).equals(frame)
    assert duckdb.read_parquet(str(tmp_path / "a.parquet")).select("id").fetchall() == [(2**64,)]
    huge = pl.DataFrame({"id": pl.Series([2**127 - 1], dtype=pl.Int128)})
    assert frames(PARQUET.encode(huge))[0]["id"].to_list() == [2**127 - 1]


def test_errors_keep_their_kind_while_a_file_is_written():
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    def failing():
        yield pl.DataFrame({"n": [1]})
        raise OutputLost("gone")

    with pytest.raises(OSError, match="No space left"):
        PARQUET.write_whole(lambda: iter([pl.DataFrame({"n": [1]})]), Full())
    with pytest.raises(OutputLost):
        PARQUET.write_whole(failing, io.BytesIO())
