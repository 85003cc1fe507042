import json
from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lake.lakeside import EIGHT, INSTANT, Lakeside, rows
from polars.testing import assert_frame_equal

from taktline.lake import upkeep
from taktline.model.batch import Field
from taktline.model.errors import StateError

NANOS = [EIGHT + 123_456_789, -1, None, EIGHT]
TIMES = pl.Series(NANOS).cast(INSTANT)
NESTED = pl.Struct({"at": pl.Int64, "log": pl.List(pl.Struct({"at": pl.List(pl.Int64)}))})
NESTED_TIMES = pl.Struct({"at": INSTANT, "log": pl.List(pl.Struct({"at": pl.List(INSTANT)}))})

KEPT = {
    "int8": pl.Series([-128, 127, None, 0], dtype=pl.Int8),
    "id": pl.Series([2882429806056571124, -(2**63), None, 0]),
    "uint8": pl.Series([255, 0, None, 1], dtype=pl.UInt8),
    "uint32": pl.Series([2**32 - 1, 0, None, 1], dtype=pl.UInt32),
    "uint64": pl.Series([2**64 - 1, 0, None, 1], dtype=pl.UInt64),
    "int128": pl.Series([2**127 - 1, -(2**127), None, 1], dtype=pl.Int128),
    "uint128": pl.Series([2**128 - 1, 0, None, 1], dtype=pl.UInt128),
    "float": pl.Series([float("nan"), float("inf"), None, 0.1]),
    "single": pl.Series([0.1, 1.0, None, 0.0], dtype=pl.Float32),
    "serial": pl.Series(["007", "", None, "ä'\"\n"]),
    "flag": pl.Series([True, False, None, True]),
    "bytes": pl.Series([b"\0\xff", b"", None, b"a"]),
    "day": pl.Series([date(2026, 3, 2), date(1, 1, 1), None, date(9999, 12, 31)]),
    "price": pl.Series([Decimal("1.50"), Decimal("-0.01"), None, Decimal("0.00")]),
    "clock": pl.Series([1, 86_399_999_999_999, None, 0]).cast(pl.Time),
    "took": pl.Series([1, -1_500_000_001, None, 0]).cast(pl.Duration("ns")),
    "nothing": pl.Series([None] * 4),
    "end": TIMES,
    "sample_times": pl.Series([NANOS, [], None, [None]]).cast(pl.List(INSTANT)),
    "grid": pl.Series([[NANOS, None, []], [], None, [[1]]]).cast(pl.List(pl.List(INSTANT))),
    "grids": pl.Series(
        [[{"g": [NANOS, None, []]}, {"g": [[5]]}, None], [], None, [{"g": []}]]
    ).cast(pl.List(pl.Struct({"g": pl.List(pl.List(INSTANT))}))),
    "tree": pl.Series(
        [
            {"at": 1, "log": [{"at": NANOS}, None, {"at": None}]},
            {"at": None, "log": []},
            None,
            {"at": None, "log": None},
        ],
        dtype=NESTED,
    ).cast(NESTED_TIMES),
    "ids": pl.Series([[2**64 - 1, None], [], None, [0]], dtype=pl.List(pl.UInt64)),
    "wide_ids": pl.Series([[2**127 - 1, None], [], None, [0]], dtype=pl.List(pl.Int128)),
    "no_items": pl.Series([[], [None], None, []], dtype=pl.List(pl.Null)),
    "hollow": pl.Series([{}, {}, None, {}], dtype=pl.Struct({})),
    "hollows": pl.Series([[{}, None], [], None, [{}]], dtype=pl.List(pl.Struct({}))),
    "vague": pl.Series([{"a": None, "b": {}}, None, {"a": None, "b": None}, {"a": None, "b": {}}]),
    "odd": pl.Series([{"*": 1, "^a$": 2, "a b.c": 3, "x'\"": 4}] * 3 + [None]),
}


def test_every_value_comes_back_as_it_was_written(side):
    frame = rows([EIGHT + 1, EIGHT + 999, -1001, 0], **KEPT)
    side.job(frame)
    assert_frame_equal(side.read(), frame, check_exact=True)
    assert side.outside().height == 4


def test_every_value_survives_a_rewrite_of_its_file(side):
    frame = rows(**KEPT, v=[1, 2, 3, 4])
    side.job(frame)
    side.job(rows(v=[0.5]))
    expected = frame.with_columns(pl.col("v").cast(pl.Float64))
    assert_frame_equal(side.read().head(4), expected, check_exact=True)
    assert side.outside().height == 5


def test_other_readers_see_microseconds_and_the_remainder(side):
    side.job(rows([EIGHT + 123_456_789, -1], v=[1, 2]), part="p")
    outside = side.outside()
    assert outside.columns == ["time", "v", "time__ns", "_run", "_part"]
    assert outside["time"].dt.epoch("us").to_list() == [EIGHT // 1000 + 123_456, -1]
    assert outside.drop("time").rows() == [(1, 789, "r1", "p"), (2, 999, "r1", "p")]
    [file] = side.delta().file_uris()
    assert pl.read_parquet(file)["_run", "_part"].dtypes == [pl.String, pl.String]


def test_near_relatives_of_a_type_are_stored_as_that_type(side):
    local = pl.Series([datetime(2026, 3, 2, 9)]).dt.replace_time_zone("Europe/Berlin")
    side.job(
        rows(
            local=local,
            naive=pl.Series([datetime(2026, 3, 2, 8)], dtype=pl.Datetime("ms")),
            state=pl.Series(["run"], dtype=pl.Categorical),
            mode=pl.Series([["auto"]], dtype=pl.List(pl.Enum(["auto"]))),
            pair=pl.Series([[1, 2]], dtype=pl.Array(pl.Int64, 2)),
            clock=[time(8)],
            tags=pl.Series([{"a": 1}], dtype=pl.Map(pl.String, pl.Int64)),
        )
    )
    found = side.read()
    assert [found[name].dt.epoch("ns").item() for name in ("local", "naive")] == [EIGHT, EIGHT]
    assert found.row(0)[3:7] == ("run", ["auto"], [1, 2], time(8))
    assert json.loads(found["tags"].item()) == {"a": 1}


def test_a_time_beyond_the_range_of_nanoseconds_is_kept_as_text(side):
    side.job(rows(until=[datetime(9999, 12, 31), datetime(2026, 3, 2, 8)]))
    found = side.read()
    assert found["until"].dt.epoch("ns").to_list() == [None, EIGHT]
    assert found["until_text"].to_list() == ["9999-12-31 00:00:00.000000", None]


def test_odd_names_are_names_and_none_collides_with_another(side):
    names = ["*", "^a$", "a.b", "a b", "a_b", 'Strom (A); "x"=', "温度", "time__ns", "_part"]
    alike = ["a", "A", "Time", "_run", "_"]
    side.job(rows([1], **{name: [i] for i, name in enumerate(names + alike)}))
    side.job(rows([2], **{name: [i] for i, name in reversed(list(enumerate(names + alike)))}))
    found = side.lake.sql("select * from press.drive")
    assert found.columns == ["time", *names, "a", "A_2", "Time_2", "_run_2", "_", "_run"]
    assert [row[1:] for row in found.rows()] == [(*range(14), "r1")] * 2
    assert found["time"].dt.epoch("ns").to_list() == [1, 2]
    assert side.outside().height == 2


def test_a_field_without_a_name_is_kept(side):
    for value in (1, 0.5):
        side.job(rows(v=[value], _=[2], s=[{"": value}]).rename({"v": ""}))
    assert side.read().drop("time").rows(named=True)[0] == {"__": 1, "_": 2, "s": {"_": 1}}


def test_members_that_differ_only_in_case_are_both_kept(side):
    side.job(rows(s=[{"a": 1, "A": 2}]))
    assert side.values("s") == [{"a": 1, "A_2": 2}]


@pytest.mark.parametrize("wrap", [lambda v: {"a": v}, lambda v: [v]], ids=["objects", "lists"])
def test_nesting_as_deep_as_the_formats_allow_is_kept(side, wrap):
    value = 1
    for _ in range(32):
        value = wrap(value)
    side.job(rows(v=[value]))
    assert side.values() == [value]


def test_new_columns_and_members_rewrite_nothing(side):
    side.job(rows(v=[1], later=[None], s=[{"x": 1}]))
    before = side.delta().file_uris()
    side.job(rows(w=["a"], later=[[1.5]], s=[{"y": True, "x": 2}]))
    assert side.read().drop("time").rows() == [
        (1, None, {"x": 1, "y": None}, None),
        (None, [1.5], {"x": 2, "y": True}, "a"),
    ]
    assert set(before) < set(side.delta().file_uris())
    assert side.outside().height == 2


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        (pl.Series([1]), pl.Series([1.3]), pl.Float64),
        (pl.Series([1.3]), pl.Series([1]), pl.Float64),
        (pl.Series([1], dtype=pl.UInt8), pl.Series([-(2**40)]), pl.Int64),
        (pl.Series([-1]), pl.Series([2**64 - 1], dtype=pl.UInt64), pl.Int128),
        (pl.Series([[]]), pl.Series([[1.5]]), pl.List(pl.Float64)),
        (pl.Series([{"a": None}]), pl.Series([{"a": "x"}]), pl.Struct({"a": pl.String})),
        (pl.Series([[{"a": 1}]]), pl.Series([[{"a": 0.5}]]), pl.List(pl.Struct({"a": pl.Float64}))),
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_a_column_widens_in_the_commit_that_needs_it(side, first, second, dtype, together):
    if together:
        side.job(rows(v=first), rows(v=second))
    else:
        side.job(rows(v=first))
        side.job(rows(v=second))
    assert side.read().schema["v"] == dtype
    assert side.values() == first.to_list() + second.to_list()
    assert side.delta().version() == (0 if together else 1)
    assert side.outside().height == 2


def test_an_empty_object_gains_members(side):
    side.job(rows(v=pl.Series([{}, None], dtype=pl.Struct({}))))
    side.job(rows(v=[{"a": 1}]))
    assert side.values() == [{"a": None}, None, {"a": 1}]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([2**53 + 1], [2.0, 0.5], [(2**53 + 1, None), (2, None), (None, "0.5")]),
        ([0.5], [2**53 + 1, 3], [(0.5, None), (None, "9007199254740993"), (3.0, None)]),
        ([7], ["007"], [(7, None), (None, "007")]),
        ([True], [5], [(True, None), (None, "5")]),
        ([1], [{"a": [1]}], [(1, None), (None, '{"a":[1]}')]),
    ],
)
def test_what_cannot_widen_exactly_is_kept_as_text(side, first, second, expected):
    side.job(rows(v=first))
    side.job(rows(v=second))
    assert side.read().select("v", "v_text").rows() == expected


def test_a_field_that_is_named_like_a_sibling_loses_nothing(side):
    side.job(rows(status=[1], status_text=["running"], n=[1], n_text=[2]))
    side.job(rows(status=["E7"], status_text=["jammed"], n=["x"]))
    assert side.read().drop("time").rows(named=True)[1] == {
        **dict.fromkeys(["status", "n", "n_text"]),
        "status_text": "jammed",
        "status_text_text": "E7",
        "n_text_text": "x",
    }


CELLS = st.sampled_from([None, 1, 2**53 + 1, 0.5, "x", True, [1], [0.5], {"k": 1}, {"j": "y"}])


@settings(max_examples=15)
@given(st.lists(st.tuples(CELLS, st.booleans()), min_size=2, max_size=7))
def test_no_order_of_types_changes_a_value(tmp_path_factory, cells):
    side = Lakeside(tmp_path_factory.mktemp("lake"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(upkeep, "MERGE_AT", 4)
        writers = [side.open(token=token, live=True) for token in "ab"]
        for cell, second in cells:
            side.write(writers[second], rows(v=[cell]))
    for (cell, _), row in zip(cells, side.read().rows(named=True), strict=True):
        found, text = row["v"], row.get("v_text")
        if text is not None:
            assert found is None
            found = text if isinstance(cell, str) else json.loads(text)
        if isinstance(found, dict):
            found = {name: value for name, value in found.items() if value is not None}
        assert found == cell


def test_what_is_known_of_a_field_is_in_its_column_metadata(side):
    side.fields = {
        "motor current": Field("A", "current", "At the drive", lineage=("convert", "stats")),
        "oven.top": Field(unit="degC"),
    }
    side.job(rows(**{"motor current": [1.0], "oven": [{"top": 200}]}))
    _, current, oven, *_ = json.loads(side.delta().schema().to_json())["fields"]
    assert current["metadata"] == {
        "unit": "A",
        "concept": "current",
        "comment": "At the drive",
        "lineage": '["convert", "stats"]',
        "taktline.name": "motor current",
    }
    assert oven["type"]["fields"][0]["metadata"] == {"unit": "degC"}


def test_a_table_with_a_newer_layout_is_refused_untouched(side):
    running = side.open(token="live", live=True)
    side.write(running, rows(v=[1]))
    side.delta().alter.set_table_properties({"taktline.layout": "2"}, raise_if_not_exists=False)
    before = side.on_disk()
    for attempt in (side.open, lambda: side.open(live=True), side.read):
        with pytest.raises(StateError, match="layout 2, from a newer release"):
            attempt()
    assert side.on_disk() == before
    with pytest.raises(StateError, match="newer release"):
        side.write(running, rows(v=[2]))
    assert side.delta().version() == 1
