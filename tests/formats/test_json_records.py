import io
import json

import polars as pl
import pytest
from formats.json_reading import lines, read, receive
from hypothesis import given
from hypothesis import strategies as st

from taktline.formats.json import Json, JsonLines
from taktline.model.format import Format

T = ["2026-03-02T08:00:00Z", "2026-03-02T08:00:01Z"]


def unwrap(*documents, verbatim=(), **options):
    return read(lines(*documents), {"jsonl": options}, verbatim=verbatim)


def surveyed(*documents):
    data = "\n".join(json.dumps(document, indent=1) for document in documents).encode()
    return Format.build("json").survey(io.BytesIO(data))["data"]


def test_records_are_found_through_lists_with_the_fields_around_them():
    steps = [{"id": "a", "points": [{"v": 1}, {"v": 2}]}, {"id": "b", "points": [{"v": 3}]}]
    result = unwrap(
        {"id": 7, "at": {"line": 1}, "log": [0], "steps": steps}, records="steps.points"
    )
    around = {"document_id": 7, "at": {"line": 1}}
    assert result.rows == [{"v": v, "id": i, **around} for v, i in [(1, "a"), (2, "a"), (3, "b")]]
    assert result.numbers == [1, 1, 1]
    assert result.notes == ['"log" holds a list beside "records", and is left out.']


def test_equally_long_arrays_give_a_row_for_each_index():
    curve = {"t": [0, 0.5], "force": [3, 4], "spare": [], "unit": "N"}
    rows = [{"t": t, "force": f, "spare": None, "unit": "N"} for t, f in [(0, 3), (0.5, 4)]]
    assert unwrap({"max. graph": curve}, records="max. graph").rows == rows
    assert unwrap(curve, records=".").rows == rows
    assert unwrap({"curves": [curve, curve]}, records="curves.").rows == rows * 2


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        ({"dat": []}, 'no field "data" (option "records"). Did you mean "dat"?'),
        ({"data": 5}, "neither a list nor an object"),
        ({"data": {"a": [1], "b": [1, 2]}}, 'differ in length ("a" 1, "b" 2)'),
        ({"note": "x" * 5000, "data": [0] * 5000}, "200 times its size"),
    ],
)
def test_a_document_without_its_rows_is_a_reject_and_its_neighbours_go_on(odd, reason):
    result = unwrap({"data": [1]}, odd, {"data": []}, {"data": [2]}, records="data")
    assert result.rows == [{"value": 1}, {"value": 2}]
    [unread] = result.unread
    assert (unread.record, json.loads(unread.raw)) == (2, odd)
    assert reason in unread.reason


def test_unwrapping_changes_no_digit():
    document = b'{"r":[{"t":1772438400.123456789,"id":2882429806056571124,"s":"3.30"}]}'
    row = {"t": "1772438400.123456789", "id": 2882429806056571124, "s": "3.30"}
    assert unwrap(document, records="r", verbatim=["t"]).rows == [row]


def test_embedded_json_becomes_fields_and_other_text_is_kept():
    texts = ['{"v":1}', '{"v":2}', '{"v":3}', "offline", '1,"":2']
    result = unwrap(*({"p": text} for text in texts), embedded="p")
    assert [row["p"] for row in result.rows] == [{"v": 1}, {"v": 2}, {"v": 3}, None, None]
    assert [row["p_text"] for row in result.rows][3:] == texts[3:]


def test_records_may_lie_within_embedded_json_of_a_message():
    decoder = Format.build({"json": {"embedded": "m.body", "records": "m.body.r"}}).decoder()
    message = json.dumps({"m": [{"body": '{"r":[{"v":1},{"v":2}]}'}]}).encode()
    [frame] = decoder.decode_messages(pl.Series([b'{"m":[]}', message])).frames
    assert frame.rows() == [(1, 1), (2, 1)]


@pytest.mark.parametrize(
    ("document", "options"),
    [
        ({"ok": True, "data": [{"ts": T[0], "v": 1}]}, {"records": "data"}),
        ({"sent": T[0], "r": {"rows": [{"ts": t} for t in T]}}, {"records": "r.rows"}),
        ({"date": T[0], "s": [{"g": {"time": [0, 0.1], "f": [5, 6]}}]}, {"records": "s.g"}),
        ({"at": T, "v": [1, 2]}, {"records": "."}),
        ({"rows": [{"v": 1}, {"v": 2}]}, {"records": "rows"}),
        ({"ts": T[0], "payload": '{"v":1}', "n": "12"}, {"embedded": ["payload"]}),
        ({"ts": T[0], "values": [{"kind": "P1"}, {"kind": "P2"}]}, {}),
        ({"ts": T[0], "sensors": [{"ts": T[1]}, {"ts": T[1]}]}, {}),
        ({"ts": T[0], "pose": {"x": [1, 2], "y": [3, 4]}}, {}),
        ({"order": 4, "units": [{"id": 1}, {"id": 2}]}, {}),
        ({"a": [{"ts": t} for t in T], "b": [{"ts": t} for t in T]}, {}),
    ],
)
def test_only_an_evident_wrapper_around_one_series_is_unwrapped(document, options):
    assert surveyed(document) == surveyed(document, document) == options


def test_lines_and_documents_are_told_apart():
    heads = [b'{"a":1}\r\n{"a"', b'[\n {"a"', '{"a":1}'.encode("utf-16"), b"[a];[b]\n", b""]
    assert [JsonLines.recognises(head) for head in heads] == [True, False, False, False, False]
    assert [Json.recognises(head) for head in heads] == [False, True, True, False, False]


KEYS = st.sampled_from(["a", "b", "a.b", "", "time"])
VALUES = st.recursive(
    st.sampled_from([None, 1, 0.5, 2**63, "x", "[1", '{"b":[1]}', T[0], True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=10,
)


@given(
    documents=st.lists(st.dictionaries(KEYS, VALUES, min_size=1), max_size=6),
    records=st.sampled_from([None, "a", "a.b", ".", "a."]),
    cuts=st.lists(st.floats(0, 1), max_size=3),
)
def test_any_documents_unwrap_the_same_in_any_pieces(documents, records, cuts):
    kind, data = {"json": {"records": records, "embedded": ["a", "b.a"]}}, lines(*documents)
    offsets = [int(cut * len(data)) for cut in cuts]
    assert read(data, kind, offsets).outcome() == read(data, kind).outcome()
    messages = data.splitlines()
    singly = receive(*([message] for message in messages), kind=kind)
    assert singly.rows == receive(messages, kind=kind).rows
    assert surveyed(*documents).keys() <= {"records", "embedded"}
