import json

import polars as pl
import pytest
from formats.json_reading import read, receive
from hypothesis import given
from hypothesis import strategies as st

from taktline.formats.influx import Influx
from taktline.model.batch import RECORD
from taktline.model.format import Format
from taktline.model.time import INSTANT

NS = 1772438400123456789


def point(line, **options):
    result = read(line.encode(), {"influx": options})
    assert not result.unread
    [frame] = result.frames
    [row] = frame.drop(RECORD).cast({"time": pl.Int64}).to_dicts()
    return row


def written(frame, **options):
    return Format.build({"influx": options}).encode(frame)


def test_a_line_has_an_exact_time_tags_as_text_and_typed_fields():
    row = point(f'press,line=007 f=1,e=-1.5e+78,i=-12i,u={2**64 - 1}u,s="1",b=T,c=false {NS}\r\n')
    fields = {"f": 1.0, "e": -1.5e78, "i": -12, "u": 2**64 - 1, "s": "1", "b": True, "c": False}
    assert repr(row) == repr({"time": NS, "measurement": "press", "line": "007", **fields})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (r"a\ b\,c=d v=1", {"measurement": "a b,c=d"}),
        (r"m,k\ 1=a\,b\=c v\=\ =1", {"k 1": "a,b=c", "v= ": 1}),
        (r'm s="say \"a, b=c\" 12"', {"s": 'say "a, b=c" 12', "time": None}),
        (r'm a="\\",b="C:\new",c="\\\x",d="\ \,"', {"a": "\\", "b": r"C:\new", "c": r"\\x"}),
        ('"m","k"=🍭 "v"=""', {"measurement": '"m"', '"k"': "🍭", '"v"': ""}),
        ("m,x=a,time=b x=1,measurement=2", {"x": "a", "x_": 1, "time_": "b", "measurement_": 2}),
    ],
)
def test_escapes_quotes_and_taken_names(line, expected):
    assert point(line).items() >= expected.items()


@pytest.mark.parametrize(("precision", "digits"), [("s", 9), ("ms", 6), ("us", 3), ("ns", 0)])
def test_the_precision_is_given_or_evident(precision, digits):
    assert point("m v=1 -5", precision=precision)["time"] == -5 * 10**digits
    assert point(f"m v=1 {NS // 10**digits}")["time"] == NS - NS % 10**digits


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"m,k= v=1", "measurement and tags"),
        (b"m,k=1 17", "no fields"),
        (b"m v=NaN", "malformed"),
        (b'm v="open', "malformed"),
        (b"m v=-1u", "malformed"),
        (b"m v=1 1.5", "whole number"),
        (b"m v=9223372036854775808i", "64 bits"),
        (b"m w=1,v=1e999", "64 bits"),
        (b"m v=1 12", '"precision"'),
        (b"m,k=\xb0C v=1", "UTF-8"),
    ],
)
def test_a_bad_line_is_unread_and_its_neighbours_go_on(line, reason):
    result = read(b"# note\nm v=1\n\n%b\nm v=2" % line, "influx")
    assert result.numbers == [2, 5]
    [unread] = result.unread
    assert unread[:2] == (4, line)
    assert reason in unread.reason


def test_a_message_holds_any_number_of_lines_whose_types_may_drift():
    result = receive(
        [b"# no", b"m v=1i\nbad\nm v=2i\n", b"", b"m v=2.5", b'm v="x"'], kind="influx"
    )
    assert [(row["v"], row.get("v_text")) for row in result.rows[1:]] == [
        (2, None),
        (2.5, None),
        (None, "x"),
    ]
    assert result.numbers == [1, 1, 3, 4]
    assert [unread[:2] for unread in result.unread] == [(1, b"bad")]


def test_rows_are_written_with_sorted_tags_and_without_what_the_protocol_lacks():
    frame = pl.DataFrame(
        {
            "time": pl.Series([NS, NS], dtype=INSTANT),
            "z": ["a b", ""],
            "*": [1, None],
            "^f$": [2.0, float("nan")],
            "n": [3, None],
            "s": ['"\n', None],
            "l": [[1], None],
        }
    )
    assert written(frame, measurement="m 1", tags=["z", "*"], precision="ms").splitlines() == [
        rb'm\ 1,*=1,z=a\ b ^f$=2.0,n=3i,s="\"\n",l="[1]" 1772438400123',
        rb"# m\ 1  1772438400123",
    ]


def test_a_file_needs_neither_format_nor_time(shop):
    shop.write("in.lp", f"m v=1i {NS}\nm v=2i\n")
    shop.write("p.yaml", "streams: {s: {read: {file: in.lp}, write: [{file: out.jsonl}]}}")
    shop.run()
    row = json.loads((shop.folder / "out.jsonl").read_text())
    assert row == {"time": "2026-03-02T08:00:00.123456789+00:00", "measurement": "m", "v": 1}


def test_points_are_recognised():
    heads = [b"# DML\nm,k=1 v=1 5\nm v=2i\nm v", b"a,b\n1,x=2\n", b'{"a": "b c=1"}', b""]
    assert [Influx.recognises(head) for head in heads] == [True, False, False, False]


TEXT = st.text(' ,="\\aé#1i\t', min_size=1, max_size=6)


@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(2**63) + 2, 2**63 - 2),
            TEXT.map("m".__add__),
            TEXT,
            TEXT,
            st.floats(allow_nan=False, allow_infinity=False),
            st.integers(-(2**63), 2**63 - 1),
            st.booleans(),
        ),
        min_size=1,
        max_size=5,
    ),
    name=TEXT,
)
def test_what_is_written_reads_back(rows, name):
    names = ["time", "measurement", f"t{name}", f"s{name}", name, "n", "b"]
    frame = pl.DataFrame(rows, names, orient="row").cast({"time": INSTANT})
    result = read(written(frame, tags=names[2]), {"influx": {"precision": "ns"}})
    assert pl.concat(result.frames).drop(RECORD).equals(frame)


PIECES = [b"m ", b"v=", b"1", b"i", b",", b" ", b'"', b"\\", b"=", b"\nm v=1", b"\n", b"\xff", b"."]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join), st.floats(0, 1))
def test_each_line_of_any_bytes_is_a_row_or_unread_wherever_they_are_cut(data, cut):
    result = read(data, "influx")
    filled = [number for number, line in enumerate(data.split(b"\n"), 1) if line.strip()]
    assert sorted(result.numbers + [unread.record for unread in result.unread]) == filled
    assert not any("JSON" in unread.reason for unread in result.unread)
    assert read(data, "influx", [int(cut * len(data))]).outcome() == result.outcome()
