"""Protocol Buffers, as Google's library writes them or spelt by hand."""

import json
import random

import pytest
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    duration_pb2,
    message_factory,
    struct_pb2,
    text_format,
    timestamp_pb2,
    wrappers_pb2,
)
from shop import START

from taktline.model.errors import InputError, PipelineError
from taktline.testing import run_bytes, run_messages

KNOWN = [module.DESCRIPTOR for module in (duration_pb2, struct_pb2, timestamp_pb2, wrappers_pb2)]
SECONDS = int(START.timestamp())


def message(name, more="", /, **fields):
    """Fields are numbered from 1. Each is a type, then perhaps more in the text format."""
    spelt = ""
    for number, (field, told) in enumerate(fields.items(), 1):
        kind, _, rest = told.partition(" ")
        kind = f'type_name: "{kind}"' if kind[0] == "." else f"type: TYPE_{kind.upper()}"
        spelt += f'field {{name: "{field}" number: {number} {kind} {rest}}} '
    return f'message_type {{name: "{name}" {spelt} {more}}} '


MANY = "label: LABEL_REPEATED"
ENTRY = message("PartsEntry", "options {map_entry: true}", key="string", value=".plant.Part")
PLANT = (
    'enum_type {name: "Mode" value {name: "OFF" number: 0} value {name: "ON" number: 1}}'
    + message("Part", size="int32", at=".google.protobuf.Timestamp", code="bytes")
    + message(
        "Reading",
        'oneof_decl {name: "one"} oneof_decl {name: "_spare"}' + ENTRY.replace("message", "nested"),
        ts=".google.protobuf.Timestamp",
        n="int64",
        part=".plant.Part",
        count="uint64",
        tag="string",
        on="bool",
        mode=".plant.Mode",
        wave=f"float {MANY}",
        made=f".plant.Part {MANY}",
        parts=f".plant.Reading.PartsEntry {MANY}",
        took=".google.protobuf.Duration",
        limit=".google.protobuf.UInt64Value",
        extra=".google.protobuf.Struct",
        blob="bytes oneof_index: 0",
        word="string oneof_index: 0",
        spare="double oneof_index: 1 proto3_optional: true",
    )
)


def described(types, syntax="proto3"):
    file = descriptor_pb2.FileDescriptorProto(dependency=[known.name for known in KNOWN])
    return text_format.Merge(f'name: "p.proto" package: "plant" syntax: "{syntax}" {types}', file)


def stream(folder, types=PLANT, syntax="proto3", **options):
    files = descriptor_pb2.FileDescriptorSet(file=[described(types, syntax)])
    (path := folder / "p.desc").write_bytes(files.SerializeToString())
    options = {"descriptor": str(path), "message": "Reading"} | options
    return {"format": {"protobuf": options}}


POOL = descriptor_pool.DescriptorPool()
for known in KNOWN:
    POOL.AddSerializedFile(known.serialized_pb)
POOL.Add(described(PLANT))
Reading = message_factory.GetMessageClass(POOL.FindMessageTypeByName("plant.Reading"))


def sent(n=0, **fields):
    return Reading(ts={"seconds": SECONDS + n}, n=n, **fields).SerializeToString()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def framed(payloads, length="varint"):
    if length == "varint":
        return b"".join(varint(len(one)) + one for one in payloads)
    return b"".join(len(one).to_bytes(4, length.removesuffix("-endian")) + one for one in payloads)


FULL = {
    "part": {"size": -1, "code": b"\xff"},
    "count": 2**64 - 1,
    "tag": "Öl",
    "on": True,
    "mode": 1,
    "wave": [0.5, 0],
    "made": [{"at": {"seconds": SECONDS}}, {}],
    "parts": {"b": {"size": 2}, "a": {}},
    "took": {"seconds": -1, "nanos": -500_000_000},
    "limit": {"value": 0},
    "extra": {"a": [1, "x"]},
    "blob": b"\xff\0",
    "spare": 0,
}


def test_each_kind_of_field_is_read_as_its_sender_meant_it(tmp_path):
    payloads = [sent(**FULL), b"", Reading(mode=7, n=1 - 2**63).SerializeToString()]
    full, empty, odd = run_messages(stream(tmp_path), payloads).rows.drop("time").to_dicts()
    part = {"size": 0, "at": None, "code": b""}
    assert json.loads(full.pop("extra")) == {"a": [1, "x"]}
    assert full == {name: FULL[name] for name in FULL if name != "extra"} | {
        "ts": START,
        "n": 0,
        "part": part | FULL["part"],
        "mode": "ON",
        "made": [part | {"at": START}, part],
        "parts": [{"key": "a", "value": part}, {"key": "b", "value": part | {"size": 2}}],
        "took": -1.5,
        "limit": 0,
        "word": None,
    }
    zeros = {"n": 0, "count": 0, "tag": "", "on": False, "mode": "OFF"}
    assert {name: value for name, value in empty.items() if value not in (None, [])} == zeros
    assert (odd["mode"], odd["n"]) == ("7", 1 - 2**63)


def test_timestamps_keep_nanoseconds_and_the_year_one_is_null(tmp_path):
    stamps = [{"seconds": SECONDS, "nanos": 1}, {"seconds": -62_135_596_800}, {"seconds": 2**34}]
    result = run_messages(stream(tmp_path), [Reading(ts=ts).SerializeToString() for ts in stamps])
    assert result.rows["ts"].dt.epoch("ns").to_list() == [SECONDS * 10**9 + 1, None]
    assert "2262" in result.rejects[0].reason


def test_proto2_gives_null_or_the_default_and_rejects_text_that_is_not_utf8(tmp_path):
    types = message("Reading", a="int32", b='int32 default_value: "7"', c="string")
    result = run_messages(stream(tmp_path, types, "proto2", message=None), [b"", b"\x1a\1\xff"])
    assert result.rows.select("a", "b", "c").rows() == [(None, 7, None)]
    assert "UTF-8" in result.rejects[0].reason


@pytest.mark.parametrize("length", ["varint", "big-endian", "little-endian"])
def test_a_file_gives_the_same_wherever_it_is_cut_and_a_torn_end_is_a_reject(length, tmp_path):
    payloads = [sent(n, tag="x" * (n % 200)) for n in range(1100)]
    data = framed([*payloads[:1050], b"\xff", *payloads[1050:]], length)[:-1]
    cuts = [1, 500, *range(len(data) - 4000, len(data), 997)]
    result = run_bytes(stream(tmp_path, length=length) | {"time": "ts"}, data, cuts)
    assert result.rows["n"].to_list() == list(range(1099))
    assert result.rows["time"][0] == START
    assert [reject.position for reject in result.rejects] == [
        "input, message 1051",
        "input, message 1101",
    ]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b'{"n": 1}', "not a plant.Reading"),
        (sent(1)[:-1], "not a plant.Reading"),
        (b"\x2a\1\xff", "not a plant.Reading"),
        (b"\x15\0\0\0\1", '"n" is not as described'),
        (b"\x1a\5\x0d\0\0\0\1", '"size" is not as described'),
        (b"\x4a\5\x0d\0\0\0\1", '"size" is not as described'),
        (b"\xf8\1\1", "no field of plant.Reading"),
        (b"\xfb\1" * 5000, "not a plant.Reading"),
        (sent(extra={"a": "x" * 2**20}), "1 MiB"),
        (b"\x4a\0" * 2**20, '"made" unpacks to more than 256 MiB'),
        (bytes(2**24 + 1), "MiB. Send smaller"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_a_reject_and_its_neighbours_go_on(payload, cause, tmp_path):
    result = run_messages(stream(tmp_path) | {"time": "ts"}, [sent(1), payload, sent(2)])
    assert result.rows["n"].to_list() == [1, 2]
    [reject] = result.rejects
    assert reject.raw == payload
    assert cause in reject.reason


def test_a_pipeline_stores_nested_fields_and_notes_unknown_ones(shop, caplog):
    caplog.set_level("INFO", "taktline")
    data = framed([sent(0, **FULL), sent(1) + b"\x1a\2\x78\1"])
    (shop.folder / "in.bin").write_bytes(data)
    options = stream(shop.folder, message="plant.Reading")
    options |= {"read": {"file": "in.bin"}, "time": "ts", "write": ["lake"]}
    shop.write("p.yaml", json.dumps({"streams": {"s": options}}))
    shop.run()
    stored = shop.sql("select count, part.code, parts[2].value.size from p.s order by time")
    assert stored.rows() == [(2**64 - 1, b"\xff", 2), (0, b"", None)]
    assert "descriptor lacks" in caplog.text


def chain(levels):
    inner = "".join(message(f"L{n}", a=f".plant.L{n + 1}") for n in range(2, levels))
    return message("Reading", a=".plant.L2") + inner + message(f"L{levels}", a="int32")


def wide(name, fields):
    return message(name, **{f"f{n}": "bool" for n in range(fields)})


@pytest.mark.parametrize(
    ("types", "cause"),
    [
        (chain(33), "32 levels"),
        (message("Reading", next=".plant.Reading"), "contains itself"),
        (wide("Reading", 10_001), "10,000 fields"),
        (message("Readings"), 'Did you mean "plant.Readings"'),
        (message("Reading", a=".plant.Lost"), "include_imports"),
    ],
    ids=lambda value: value[:20],
)
def test_a_type_that_cannot_be_used_is_refused_by_name(types, cause, tmp_path):
    with pytest.raises(PipelineError, match=cause):
        run_messages(stream(tmp_path, types), [b""])


def test_sizes_are_limited_by_what_they_could_unpack_to(tmp_path):
    assert run_messages(stream(tmp_path, chain(32)), [b""]).rows.height == 1
    with pytest.raises(InputError, match="message 2 claims more than 16 MiB"):
        run_bytes(stream(tmp_path), b"\0" + varint(2**24 + 1))
    with pytest.raises(InputError, match="60,000,000 cells"):
        run_bytes(stream(tmp_path, wide("Reading", 1000)), bytes(2**16))
    types = message("Reading", a=f".plant.W {MANY}") + wide("W", 119)
    [reject] = run_messages(stream(tmp_path, types), [b"\n\0" * 2**20]).rejects
    assert "more than 1 MiB" in reject.reason


def test_damaged_messages_and_files_are_rejected_or_read_and_never_crash(tmp_path):
    chance, options = random.Random(1), stream(tmp_path)

    def damaged(data):
        at = chance.randrange(len(data))
        return data[:at] + chance.choice([b"", chance.randbytes(1) + data[at + 1 :]])

    result = run_messages(options, [damaged(sent(**FULL)) for _ in range(100)])
    assert result.rows.height + len(result.rejects) == 100
    for _ in range(10):
        data = framed([sent(0), sent(1)]) + damaged(framed([sent(2), sent(3)]))
        assert run_bytes(options | {"time": "ts"}, data).rows["n"].to_list()[:2] == [0, 1]
