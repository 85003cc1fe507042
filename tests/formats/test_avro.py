"""Avro files and messages, as fastavro writes them or spelt by hand."""

import bz2
import io
import json
import lzma
import random
import subprocess
import sys
import uuid
import zlib
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import fastavro
import polars as pl
import pytest
import zstandard
from shop import START

from taktline.model.errors import InputError, PipelineError
from taktline.model.format import Format
from taktline.model.schema import concat
from taktline.services.inspecting import inspect
from taktline.testing import run_messages

CODECS = ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]
MEASURED = """
import atexit, pathlib
from taktline.cli import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text(), flush=True))
main()
"""
PREFIX = b"\0\0\0\0\7"


def record(name="R", /, **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def array(items):
    return {"type": "array", "items": items}


READING = record(ts=logical("long", "timestamp-millis"), n="long", tag="string")


def readings(count):
    return [{"ts": START + timedelta(seconds=n), "n": n, "tag": f"t{n % 3}"} for n in range(count)]


def single(schema, value):
    fastavro.schemaless_writer(out := io.BytesIO(), schema, value)
    return out.getvalue()


def container(schema, rows, codec="null"):
    if codec == "zstandard":  # fastavro would need one more library to write it
        block = b"".join(single(schema, row) for row in rows)
        return by_hand(schema, len(rows), zstandard.compress(block), codec)
    fastavro.writer(out := io.BytesIO(), schema, rows, codec, 200, sync_marker=b"s" * 16)
    return out.getvalue()


def by_hand(schema, count, block, codec="null"):
    header = {"avro.schema": json.dumps(schema).encode(), "avro.codec": codec.encode()}
    head = b"Obj\1" + single({"type": "map", "values": "bytes"}, header) + b"s" * 16
    return head + single("long", count) + single("bytes", block) + b"s" * 16


def read(data, row=0):
    pieces = Format.build("avro").decoder().decode_whole(io.BytesIO(data), {"row": row})
    return concat(frame for piece in pieces for frame in piece.frames).drop(
        "__record", strict=False
    )


def stream(folder, schema, **options):
    (path := folder / "r.avsc").write_text(json.dumps(schema))
    return {"format": {"avro": {"schema": str(path), **options}}}


@pytest.mark.parametrize("codec", CODECS)
def test_each_codec_is_read_from_any_row(codec):
    data = container(READING, rows := readings(100), codec)
    assert read(data).to_dicts() == rows
    assert read(data, 57).to_dicts() == rows[57:]


def test_what_inspect_proposes_stores_files_whose_columns_widen(shop):
    first = record(ts=logical("long", "timestamp-millis"), n="int")
    first["fields"][1]["unit"] = "bar"
    (shop.folder / "a.avro").write_bytes(container(first, readings(3)))
    found = inspect(shop.folder / "*.avro")
    assert [(f.type, f.unit) for f in found.tables[0].fields if f.name == "n"] == [
        ("integer", "bar")
    ]
    later = record(ts=logical("long", "timestamp-micros"), n="double", tag="string")
    rows = [{"ts": START + timedelta(seconds=9), "n": 2.5, "tag": "x"}]
    (shop.folder / "b.avro").write_bytes(container(later, rows, "deflate"))
    shop.write("p.yaml", found.yaml)
    shop.run()
    stored = shop.sql("select time, n, tag from inspected.data order by time")
    assert stored.rows()[2:] == [(START + timedelta(seconds=2), 2, None), tuple(rows[0].values())]


SAME = object()
ID = uuid.UUID(int=2**127 + 5)
TYPES = [
    ("long", -(2**63), SAME),
    ("float", 1.5, SAME),
    ("boolean", False, SAME),
    ("bytes", b"\xff\0", SAME),
    ({"type": "fixed", "name": "F", "size": 2}, b"\xff\0", SAME),
    ({"type": "enum", "name": "E", "symbols": ["OFF", "ON"]}, "ON", SAME),
    (logical("int", "date"), date(2026, 3, 2), SAME),
    (logical("int", "time-millis"), time(8, 1, 2, 3000), SAME),
    (logical("long", "time-micros"), time(8, 1, 2, 3), SAME),
    (logical("long", "timestamp-micros"), START.replace(microsecond=7), SAME),
    (logical("long", "timestamp-millis"), datetime(9999, 1, 1, tzinfo=UTC), SAME),
    (logical("long", "local-timestamp-millis"), START.replace(tzinfo=None), SAME),
    (logical("bytes", "decimal", precision=38, scale=4), Decimal("-" + "9" * 34 + ".0001"), SAME),
    (logical("bytes", "decimal", precision=30), Decimal(10**25 + 1), SAME),
    (logical("string", "uuid"), ID, str(ID)),
    (logical("fixed", "uuid") | {"name": "U", "size": 16}, ID.bytes, str(ID)),
    (logical("long", "unheard-of"), 5, SAME),
    (array(array(["null", "int"])), [[1, None], []], SAME),
    (array(record("P", at=logical("long", "timestamp-millis"))), [{"at": START}], SAME),
    ({"type": "map", "values": "int"}, {"a": 1}, [{"key": "a", "value": 1}]),
    (record("Q", a=record("Twice", b="int"), c="Twice"), {"a": {"b": 1}, "c": {"b": 2}}, SAME),
]


@pytest.mark.parametrize(("kind", "value", "expected"), TYPES)
def test_a_value_of_each_type_is_read_as_such_beside_a_null(kind, value, expected):
    frame = read(container(record(v=["null", kind]), [{"v": value}, {"v": None}]))
    assert frame["v"].to_list() == [value if expected is SAME else expected, None]


def test_nanoseconds_are_kept():
    data = by_hand(logical("long", "timestamp-nanos"), 1, single("long", 1772438400_000000001))
    assert read(data)["value"].dt.epoch("ns").to_list() == [1772438400_000000001]


def test_a_union_of_several_types_has_a_field_for_each():
    schema = record(v=["null", "double", "string", record("a.P", x="int")])
    frame = read(container(schema, [{"v": v} for v in (1.5, "1.5", {"x": 1}, None)]))
    empty = dict.fromkeys(["double", "string", "P"])
    chosen = [{"double": 1.5}, {"string": "1.5"}, {"P": {"x": 1}}]
    assert frame["v"].to_list() == [*(empty | one for one in chosen), None]


@pytest.mark.parametrize("cuts", [(), (1, 2, 5)])
def test_messages_are_records_with_or_without_a_prefix_or_files_and_the_rest_rejects(
    cuts, tmp_path
):
    rows = readings(5)
    a, b, c = (single(READING, row) for row in (rows[0], rows[1], rows[4]))
    bad = [a[:-1], a + b"\0", b"", b"Obj\1\2", b"\xfe" * 9 + b"\1\0\0", b"\0" * (2**24 + 1)]
    payloads = [a, *bad[:3], PREFIX + b, container(READING, rows[2:4]), *bad[3:], c]
    result = run_messages(stream(tmp_path, READING) | {"time": "ts"}, payloads, cuts)
    assert result.rows.select("time", "n", "tag").rows() == [tuple(row.values()) for row in rows]
    assert [reject.raw for reject in result.rejects] == bad
    assert "out of range" in result.rejects[-2].reason
    assert "16 MiB" in result.rejects[-1].reason


def test_a_message_that_fits_both_ways_needs_the_option(tmp_path):
    schema, payload = record(a="int", b="bytes"), b"\0\x0a\0\0\0\2\0"
    assert '"prefix"' in run_messages(stream(tmp_path, schema), [payload]).rejects[0].reason
    for prefix, row in ((True, (1, b"")), (False, (0, b"\0\0\0\2\0"))):
        rows = run_messages(stream(tmp_path, schema, prefix=prefix), [payload]).rows
        assert rows.select("a", "b").rows() == [row]


def test_single_records_need_a_usable_schema(tmp_path):
    assert '"schema"' in run_messages({"format": "avro"}, [b"\2"]).rejects[0].reason
    with pytest.raises(PipelineError, match="no usable Avro schema"):
        run_messages(stream(tmp_path, {"type": "nope"}), [b"\2"])


def nested(levels):
    return record(f"L{levels}", a=nested(levels - 1)) if levels else "int"


def wide(fields):
    return record("W", **{f"f{n}": "boolean" for n in range(fields)})


def test_what_is_within_the_limits_is_read():
    assert read(by_hand(nested(32), 1, b"\2")).height == 1
    assert read(by_hand(wide(10_000), 0, b"")).is_empty()
    image = {"image": bytes(5 * 2**20), "marks": [{"x": 1}]}
    schema = record(image="bytes", marks=array(record("M", x="int")))
    assert read(container(schema, [image] * 2)).to_dicts() == [image] * 2


@pytest.mark.parametrize(
    ("schema", "count", "block", "cause"),
    [
        (nested(33), 1, b"\2", "32 levels"),
        (record(next=["null", "R"]), 1, b"\0", "contains itself"),
        (wide(10_001), 0, b"", "10,000 fields"),
        (array("null"), 1, single("long", 2**60), "array of nothing"),
        (record(a="null"), 2**22, b"", "no field with a value"),
        ({"type": "enum", "name": "E", "symbols": ["A"]}, 1, b"\1", "range for the type enum"),
        ({"type": "enum", "name": "E", "symbols": ["A"]}, 1, b"\2", "range for the type enum"),
        ("int", 2**22 + 1, b"", "4 million"),
        ("int", 1, b"\2\2", "more bytes than records"),
        ("int", 3, b"\2\2", "not a complete Avro file"),
        (
            logical("bytes", "decimal", precision=50, scale=1),
            1,
            single("bytes", b"\1" * 20),
            "range",
        ),
        (logical("int", "time-millis"), 1, single("int", 86_400_001), "range"),
    ],
)
def test_what_is_beyond_them_is_refused_by_name(schema, count, block, cause):
    with pytest.raises(InputError, match=cause):
        read(by_hand(schema, count, block))


def test_a_block_that_unpacks_too_far_is_refused_with_each_codec():
    zeros = bytes(2**26 + 1)
    blocks = {
        "deflate": zlib.compress(zeros, 1, -15),
        "zstandard": zstandard.compress(zeros),
        "snappy": b"\xff\xff\xff\x7f" + bytes(9),
        "xz": lzma.compress(zeros, preset=0),
        "bzip2": bz2.compress(zeros, 1),
    }
    for codec, block in blocks.items():
        with pytest.raises(InputError, match="64 MiB"):
            read(by_hand("int", 1, block, codec))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_list_that_would_fill_the_memory_is_refused_in_little_of_it(shop):
    block = zstandard.compress(single("long", 10**7) + bytes(10**7 + 1))
    (shop.folder / "a.avro").write_bytes(by_hand(array(["null", wide(500)]), 1, block, "zstandard"))
    shop.write("p.yaml", "streams: {s: {read: {file: a.avro}, write: [lake]}}")
    call = [sys.executable, "-c", MEASURED, "run", "p.yaml", "--data", shop.data]
    done = subprocess.run(call, cwd=shop.folder, capture_output=True, text=True, timeout=60)
    assert "more than 256 MiB" in done.stderr
    assert int(done.stdout.partition("VmHWM:")[2].split()[0]) < 500 * 1024


def test_damaged_files_and_messages_are_refused_or_read_and_never_crash(tmp_path):
    schema = record(**{f"f{n}": ["null", kind] for n, (kind, _, _) in enumerate(TYPES)})
    row = {f"f{n}": value for n, (_, value, _) in enumerate(TYPES)}
    chance = random.Random(1)

    def damaged(data):
        at = chance.randrange(len(data))
        return data[:at] + chance.choice([b"", chance.randbytes(1) + data[at + 1 :]])

    files = [container(READING, readings(20), codec) for codec in CODECS]
    whole = [damaged(data) for data in [*files, container(schema, [row])] * 40]
    decoded = Format.build("avro").decoder().decode_messages(pl.Series(whole))
    assert len(decoded.unread) > 200
    result = run_messages(
        stream(tmp_path, schema), [damaged(single(schema, row)) for _ in range(60)]
    )
    assert result.rows.height + len(result.rejects) == 60
