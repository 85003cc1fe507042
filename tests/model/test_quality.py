import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shop import event, stamp

from taktline import PipelineError
from taktline.testing import run_bytes, run_messages


def table(header, rows):
    lines = (f"{stamp(n)},{','.join(map(str, row))}\n" for n, row in enumerate(rows))
    return "".join([f"ts,{header}\n", *lines]).encode()


def values(header, codes, **options):
    """The first field, which counts from 1, under these codes in the second."""
    data = table(header, enumerate(codes, 1))
    return run_bytes({"format": "csv", **options}, data).rows[header.split(",")[0]].to_list()


@pytest.mark.parametrize(
    ("header", "codes"),
    [
        ("value,quality", ["Good", "Bad", "Uncertain"]),
        ("Value,Quality", [192, 0, 216]),
        ("value,quality", [192, 24, 64]),
        ("temp,temp_quality", ["good", "bad_comm_failure", "GOOD"]),
        ("Value,StatusCode", [0, 0x80340000, 0x00000480]),
        ("VarValue,Validity", [1, 0, 1]),
        ("value,valid", ["true", "false", "true"]),
    ],
)
def test_a_bad_value_becomes_null(header, codes):
    assert values(header, codes) == [1, None, 3]
    assert values(header, codes, quality="none") == [1, 2, 3]


@pytest.mark.parametrize(
    ("header", "codes"),
    [
        ("speed,status", ["run", "off", "run"]),
        ("speed,status", [192, 0, 192]),
        ("P,Q", [192, 0, 3]),
        ("weight,quality", ["A", "B", "A"]),
        ("weight,quality", [1, 0, 1]),
        ("value,quality", [97, 0, 85]),
    ],
)
def test_a_field_that_only_resembles_a_flag_changes_nothing(header, codes):
    assert values(header, codes) == [1, 2, 3]


def test_the_grade_of_a_part_is_no_flag():
    data = table("part,weight,quality", [("a", 1, "good"), ("b", 2, "bad")])
    assert run_bytes({"format": "csv"}, data).rows["weight"].to_list() == [1, 2]


def test_the_user_can_name_the_flag_and_its_codes():
    assert values("x,f", [7, 8, 7], quality={"field": "f", "good": [7]}) == [1, None, 3]
    assert values("x,f", [0, 1, 0], quality={"field": "f", "codes": "zero-good"}) == [1, None, 3]
    with pytest.raises(PipelineError, match="do not tell which values are good"):
        values("x,f", [7, 8, 7], quality="f")
    with pytest.raises(PipelineError, match='Did you mean "flag"'):
        values("x,flag", [1], quality="flg")


def test_a_marker_row_becomes_a_gap(shop):
    rows = [("speed", 5, 1), ("$RT_OFF$", 0, 2), ("speed", 6, 1)]
    shop.write("in.csv", table("VarName,VarValue,Validity", rows).decode())
    shop.write("p.yaml", "streams: {log: {read: {file: in.csv}, write: lake}}")
    assert shop.run().filtered == 1
    assert shop.column("p.log", "VarValue") == [5, 6]
    [gap] = json.loads(shop.command("gaps", "--format", "json").stdout)
    assert (gap["time"], "$RT_OFF$" in gap["reason"]) == (stamp(1), True)


@given(
    st.lists(st.tuples(st.sampled_from(["a", "$OFF$"]), st.sampled_from([0, 192, 24, None]))),
    st.lists(st.integers(0, 10), max_size=4),
)
def test_the_result_does_not_depend_on_cuts_or_restarts(rows, cuts):
    messages = [event(n, tag=t, value=n, quality=q).encode() for n, (t, q) in enumerate(rows)]
    whole, cut = (run_messages({"time": "ts"}, messages, at) for at in ((), cuts))
    assert cut.rows.to_dicts() == whole.rows.to_dicts()
    assert sorted(cut.findings) == sorted(whole.findings)
