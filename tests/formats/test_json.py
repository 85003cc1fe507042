import json
import math
from datetime import UTC, datetime

import polars as pl
import pytest
from formats.json_reading import lines, read, receive

from taktline.model.format import MAX_DEPTH, MAX_FIELDS, MAX_RECORD, Format, Supply

RECORDS = [{"a": 1, "b": {"c": '}]"\\', "d": [{"e": 1}, {"e": 2}]}}, {"a": 2, "b": None}] * 2


def test_lines_may_have_a_byte_order_mark_crlf_blanks_and_no_last_newline():
    result = read(b'\xef\xbb\xbf{"a":1}\r\n\r\n  \n\t{"a":2} \r\n[{"a":3}, {"a":4}]\n[]\n{"a":5}')
    assert result.rows == [{"a": n} for n in (1, 2, 3, 4, 5)]
    assert result.numbers == [1, 4, 5, 5, 7]
    assert result.raws[2] == b'[{"a":3}, {"a":4}]'
    assert not result.unread


@pytest.mark.parametrize("kind", ["json", "jsonl"])
@pytest.mark.parametrize("data", [b"", b"\n", b"[]", b"\xef\xbb\xbf"])
def test_a_file_without_records_has_no_rows(kind, data):
    result = read(data, kind)
    assert (result.frames, result.unread) == ([], [])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"a":', "ends in the middle"),
        (b'{"a":"te', "ends in the middle"),
        (b' {"a":007}', "at character 7"),
        (b'{"a":1} oops', "'oops'"),
        (b'{"a":1},', "format: json"),
        (b"17", "not a number"),
        (b"[1,2]", "not a list"),
        (b'{"a":"\xb0C"}', "byte 7 is 0xB0"),
        (b'{"a":"\\ud800"}', "surrogate"),
        (b'{"\\udc00":1}', "surrogate"),
        (b'{"a":' + b"9" * 5000 + b"}", "thousands of digits"),
        (b'{"a":' + b"[" * MAX_DEPTH + b"]" * MAX_DEPTH + b"}", "32 levels"),
        (b'{"a":' * 100_000, "32 levels"),
        (json.dumps(dict.fromkeys(map(str, range(MAX_FIELDS)), 1)).encode(), "limit of 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_set_aside_with_its_bytes_and_leaves_no_trace(line, reason):
    result = read(lines({"a": 1}, line, {"a": 2}))
    assert result.rows == [{"a": 1}, {"a": 2}]
    [unread] = result.unread
    assert (unread.record, unread.raw) == (2, line)
    assert reason in unread.reason


def test_a_record_may_be_nested_as_deep_as_the_limit():
    record = 1
    for level in range(MAX_DEPTH):
        record = {"a": record} if level % 2 else [record]
    assert read(lines(*[record] * 300)).rows == [record] * 300


@pytest.mark.parametrize("kind", ["json", "jsonl"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_a_byte_order_mark_is_read_wherever_it_is_cut(kind, encoding):
    rows = [{"a": n, "b": "°C 🍭"} for n in range(1010)]
    text = "\ufeff" + "".join(json.dumps(row, ensure_ascii=False) + "\r\n" for row in rows)
    data = text.encode(encoding)
    assert read(data, kind, cuts=[1, *range(len(data) - 130, len(data), 3)]).rows == rows


@pytest.mark.parametrize("kind", ["json", "jsonl"])
def test_a_half_written_record_waits_for_its_end(kind):
    decoder, cursor, data = Format.build(kind).decoder(), {}, b'{"a":1}\n{"a":23}\n'
    assert decoder.decode(data[:14], cursor, Supply.MORE).consumed == 0
    first = decoder.decode(data[:14], cursor, Supply.PAUSE)
    second = decoder.decode(data[first.consumed :], cursor, Supply.PAUSE)
    assert [frame.rows() for frame in first.frames + second.frames] == [[(1, 1)], [(23, 2)]]
    assert not first.unread


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [("jsonl", b"\n", b"\n"), ("json", b"\n", b"\n"), ("json", b",", b",")],
)
def test_an_overlong_record_is_skipped_without_being_held(kind, before, after):
    overlong = b'{"b":[{"c":"' + (b"x" * 997 + b'\\"}') * (MAX_RECORD // 700) + b'"}]}'
    data = b'{"a":1}' + before + overlong + after + b'{"a":2}'
    result = read(data, kind, cuts=range(0, len(data), 4 * 2**20 + 1))
    assert (result.rows, result.numbers) == ([{"a": 1}, {"a": 2}], [1, 3])
    [unread] = result.unread
    assert unread.record == 2
    assert overlong.startswith(unread.raw)
    assert "16 MiB" in unread.reason
    assert result.most_held <= MAX_RECORD + 8


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps(RECORDS, indent=0),
        "\ufeff" + json.dumps(RECORDS, indent="\t").replace("\n", "\r\n"),
        "".join(map(json.dumps, RECORDS)),
        "\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record, indent=n or None) for n, record in enumerate(RECORDS)),
        f"{json.dumps(RECORDS[:2])}\n{json.dumps(RECORDS[2:])}\n",
    ],
)
def test_a_json_file_is_read_however_its_objects_are_laid_out(text):
    result = read(text.encode(), "json", cuts=range(0, len(text), 7))
    assert (result.rows, result.numbers, result.unread) == (RECORDS, [1, 2, 3, 4], [])
    assert list(map(json.loads, result.raws)) == RECORDS


@pytest.mark.parametrize(
    ("data", "bad"),
    [
        (b'[{"a":1},{"a":,},{"a":2}]', b'{"a":,}'),
        (b'[{"a":1},"x,{y",{"a":2}]', b'"x,{y"'),
        (b'{"a":1}\n{"a":"cut\n{"a":2}\n', b'{"a":"cut'),
        (b'{"a":1}\n{"a":\n{"a":2}\n', b'{"a":'),
        (b'3,"b":{"c":1}}\n{"a":1}\n{"a":2}\n', b'3,"b":{"c":1}}'),
        (b'[\n {\n  "a":1\n },\n {\n  "a":[\n {\n  "a":2\n }\n]', b'{\n  "a":[\n '),
        (b'[{"a":1},{"a":2},{"a', b'{"a'),
        (b'[{"a":1},{"a":2},', b""),
    ],
)
def test_the_neighbours_of_a_broken_record_in_a_json_file_go_on(data, bad):
    result = read(data, "json")
    assert result.rows == [{"a": 1}, {"a": 2}]
    assert [unread.raw for unread in result.unread] == [bad]


def test_a_message_holds_an_object_an_array_or_lines():
    result = receive(
        [
            b'{\n "a": 1\n}',
            b"",
            None,
            b' [{"a":2},{"a":3}]',
            b'{"a":4}\r\n{"a":\n{"a":5}\n',
            b"[]",
            b"\xff\xfe\n",
            b'\xef\xbb\xbf{"a":6}',
        ]
    )
    assert result.rows == [{"a": n} for n in range(1, 7)]
    assert result.numbers == [0, 3, 3, 4, 4, 7]
    assert [unread[:2] for unread in result.unread] == [(4, b'{"a":\n'), (6, b"\xff\xfe\n")]


def test_a_bare_message_gives_the_field_value():
    result = receive([b"21.5", b" 0\n", b"null", b'"off"', b"ON", b'1,"b":2'])
    assert [row["value"] for row in result.rows] == [21.5, 0, None, None]
    assert result.rows[-1]["value_text"] == "off"
    assert result.raws[0] == b"21.5"
    assert [unread.raw for unread in result.unread] == [b"ON", b'1,"b":2']
    assert receive([b"[1, 2.5]"]).rows == [{"value": [1, 2.5]}]
    assert receive([b"false"]).rows == [{"value": False}]


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_output_is_valid_json_in_files_and_messages():
    frame = pl.DataFrame({"*": [math.nan, -math.inf, 0.1], "s": ["a\nb", "", None], "n": 2**63 - 1})
    expected = [
        {"*": number, "s": text, "n": 9223372036854775807}
        for number, text in [(None, "a\nb"), (None, ""), (0.1, None)]
    ]
    jsonl, array = Format.build("jsonl"), Format.build("json")
    assert list(map(strictly, jsonl.encode(frame).splitlines())) == expected
    assert list(map(strictly, array.encode_messages(frame))) == expected
    body = array.encode(frame[:2]) + array.between + array.encode(frame[2:])
    assert strictly(array.opening(frame.columns) + body + array.closing) == expected
    assert strictly(array.opening([]) + array.closing) == []


@pytest.mark.parametrize("zone", ["UTC", None])
def test_times_are_written_with_offset_and_all_digits_wherever_they_are(zone):
    nanoseconds = int(datetime(2026, 3, 1, 8, tzinfo=UTC).timestamp()) * 10**9 + 137
    times = pl.Series([nanoseconds]).cast(pl.Datetime("ns", zone))
    inner = pl.DataFrame({"^t$": times, "*": [b"\xff"]}).to_struct()
    frame = pl.DataFrame({"^a$": times, "list": times.implode(), "*": inner, "in": inner.implode()})
    frame = pl.concat([frame, pl.DataFrame({"list": [None]})], how="diagonal_relaxed")
    time = "2026-03-01T08:00:00.000000137+00:00"
    nested = {"^t$": time, "*": "/w=="}
    assert list(map(json.loads, Format.build("jsonl").encode_messages(frame))) == [
        {"^a$": time, "list": [time], "*": nested, "in": [nested]},
        dict.fromkeys(frame.columns),
    ]
