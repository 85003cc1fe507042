import json

from hypothesis import given
from hypothesis import strategies as st
from shop import stamp

from taktline.testing import run_bytes, run_messages

STEPS = [
    {"dedupe": {"within": "2s"}},
    {"compute": {"double": "x * 2"}},
    {"window": {"every": "3s"}},
    {"stats": {"x": ["sum", "last"], "double": ["max"]}},
]
STREAM = {"time": "ts", "key": "m", "steps": STEPS}
VALUES = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from("ab"), st.sampled_from([1, 2, 2.5, None, "junk"])),
    max_size=25,
)
SHARES = st.lists(st.floats(0, 1), min_size=1, max_size=4)


def records(values, lead, jitter=0):
    rows = [{"ts": stamp(0), "m": "a", "x": n} for n in range(lead)]
    for n, (_, machine, x) in enumerate(values):
        second = sum(step for step, _, _ in values[: n + 1]) - jitter * (n % 3)
        rows.append({"ts": "never" if x == "junk" else stamp(second), "m": machine, "x": x})
    return rows


def assert_same(cut, whole):
    rows = [r.rows.sort("m", maintain_order=True) if r.frames else r.rows for r in (cut, whole)]
    assert rows[0].to_dicts() == rows[1].to_dicts()
    assert sorted(cut.findings) == sorted(whole.findings)


@given(VALUES, SHARES, st.sampled_from(["jsonl", "csv"]))
def test_a_file_gives_one_result_wherever_it_is_cut_and_restarted(values, shares, format):
    def spelled(rows):
        if format == "jsonl":
            return "".join(json.dumps(row) + "\n" for row in rows).encode()
        cells = (f"{row['ts']},{row['m']},{row['x'] or ''}\n" for row in rows)
        return "".join(["ts,m,x\n", *cells]).encode()

    data, lead = spelled(records(values, 1000)), len(spelled(records([], 999)))
    cuts = [lead + int(share * (len(data) - lead)) for share in shares]
    stream = STREAM | {"format": format}
    whole = run_bytes(stream, data)
    assert whole.rows.height
    assert_same(run_bytes(stream, data, cuts), whole)


@given(VALUES, SHARES)
def test_messages_give_one_result_wherever_they_are_cut_and_restarted(values, shares):
    payloads = [json.dumps(row).encode() for row in records(values, 1, jitter=1)]
    cuts = [int(share * len(payloads)) for share in shares]
    assert_same(run_messages(STREAM, payloads, cuts), run_messages(STREAM, payloads))


def test_a_stray_first_message_does_not_stop_the_stream():
    payloads = [b'{"hello": 1}', json.dumps({"ts": stamp(0), "x": 1}).encode()]
    result = run_messages({"time": "ts"}, payloads)
    assert result.rows["x"].to_list() == [1]
    assert [(r.position, r.raw) for r in result.rejects] == [("message 0", payloads[0])]


@given(st.lists(st.integers(0, 60), max_size=3))
def test_an_unreadable_sample_does_not_shift_those_behind_it(cuts):
    stream = {"format": "jsonl", "time": {"start": "1970-01-01T00:00:00Z", "rate": "1Hz"}}
    data = b'{"n":0}\n' * 1000 + b'{"n":1000}\njunk\n{"n":1002}\njunk\njunk\n{"n":1005.0}\n'
    rows = run_bytes(stream, data, [8000 + cut for cut in cuts]).rows[1000:]
    assert rows["time"].dt.epoch("s").to_list() == [1000, 1002, 1005]


def test_arrival_time_can_be_kept_beside_the_stamp():
    payloads = [json.dumps({"ts": stamp(9)}).encode()] * 2
    rows = run_messages({"time": "ts", "arrival": "received"}, payloads).rows
    assert rows["received"].dt.epoch("s").to_list() == [0, 1]


def test_without_a_time_option_messages_are_timed_by_arrival():
    rows = run_messages({}, [b'{"time": "noon"}', b'{"time": "one"}']).rows
    assert rows["time"].dt.epoch("s").to_list() == [0, 1]
    assert rows["time_field"].to_list() == ["noon", "one"]


def test_a_placeholder_in_the_first_message_does_not_settle_a_type():
    rows = run_messages({"steps": [{"filter": "v > 0"}]}, [b'{"v": "n/a"}', b'{"v": 2}']).rows
    assert rows["v"].to_list() == [2]


def test_a_declared_type_overrules_the_first_message():
    stream = {"format": {"json": {"types": {"v": "decimal"}}}}
    rows = run_messages(stream, [b'{"v": "ERR"}', b'{"v": 2}']).rows
    assert rows.select("v", "v_text").rows() == [(None, "ERR"), (2, None)]


def test_a_format_that_carries_time_needs_no_option_for_it():
    rows = run_messages({"format": "influx"}, [b"m v=1 1772438400000000137", b"m v=2"]).rows
    assert rows["time"].dt.epoch("ns").to_list() == [1772438400000000137, 10**9]


def test_a_damaged_csv_message_is_rejected_and_not_taken_for_a_header():
    result = run_messages({"format": "csv"}, [b"2026-0310:00:00,1.x", b"a,b", b"1,2"])
    assert [reject.raw for reject in result.rejects] == [b"2026-0310:00:00,1.x"]
    assert result.rows.drop("time").to_dicts() == [{"a": 1, "b": 2}]
