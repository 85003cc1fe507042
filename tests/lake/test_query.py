import time
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from lake.lakeside import EIGHT, INSTANT, Lakeside, rows

from taktline.model.errors import QueryError

HOUR = 3600 * 10**9
ID = 2882429806056571124


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    side = Lakeside(tmp_path_factory.mktemp("lake"), stream="strokes")
    starts = [EIGHT, EIGHT + 1, EIGHT + HOUR - 1, EIGHT + HOUR]
    ends = pl.Series([start + 1_500_000_000 for start in starts]).cast(INSTANT)
    side.job(rows(starts, end=ends, current=[1, 2, 3, 4], id=[ID, ID + 1, ID + 2, ID + 3]))
    return side.lake


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("time > '2026-03-02T08:00:00Z'", [2, 3, 4]),
        ("time = '2026-03-02T09:00:00.000000001+01:00'", [2]),
        ("time >= '2026-03-02 04:00:00-05'", [4]),
        ("time < timestamp '2026-03-02 09:00'", [1, 2, 3]),
        ("time between '2026-03-02' and '2026-03-02T08:59:59.999999999Z'", [1, 2, 3]),
        ("time < '2026-03-02T08:00:00.000000001Z' or current = 4", [1, 4]),
        ("not time > '2026-03-02T08:00:00Z'", [1]),
        ("time < now() + interval 100 years and time > '-infinity'", [1, 2, 3, 4]),
        ("time > (select max(time) - interval 1 second from press.strokes)", [3, 4]),
        (f"id = {ID + 1}", [2]),
    ],
)
def test_conditions_are_exact(lake, condition, expected):
    found = lake.sql(f"select current from press.strokes where {condition}")
    assert found["current"].to_list() == expected


@pytest.mark.parametrize("hour", ["time_bucket(interval 1 hour, time)", "date_trunc('hour', time)"])
def test_rows_group_by_time_and_their_sum_is_an_integer(lake, hour):
    found = lake.sql(f"select {hour} h, sum(current) s from press.strokes group by h order by h")
    assert found.schema == {"h": INSTANT, "s": pl.Int64}
    assert found.rows() == [(datetime(2026, 3, 2, h, tzinfo=UTC), s) for h, s in [(8, 6), (9, 4)]]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("sum(id)", 4 * ID + 6),
        ("max(end - time)", timedelta(seconds=1.5)),
        ('[{"d": max("end" - time), "s": sum(current)}]', [{"d": timedelta(0, 1.5), "s": 10}]),
        ("max(case when end > time then end - time end) /* end */", timedelta(seconds=1.5)),
        ("max(case when 'end' = 'ä' then time else end end) - max(end)", timedelta(0)),
        ("min(epoch(end - time)) - (date '2026-01-02' - date '2026-01-01') - -1", 1.5),
        ("max(end) - interval 1 second - max(time)", timedelta(seconds=0.5)),
        ("min(epoch_ms(time))", EIGHT // 10**6),
        ("min(epoch_us(time))", EIGHT // 10**3),
        ("max(age(end, time))", timedelta(seconds=1.5)),
        ("date_sub('minute', min(time), max(time))", 60),
        ("epoch_ns(arg_min(time, abs(current - 2)))", EIGHT + 1),
        ("arg_min(current, time) + arg_max(current, time) filter (current < 3)", 3),
        ("min(time) at time zone 'Europe/Berlin'", datetime(2026, 3, 2, 9)),
    ],
)
def test_times_and_integers_can_be_computed_with(lake, expression, expected):
    assert lake.sql(f"select {expression} from press.strokes").rows() == [(expected,)]


def test_a_difference_of_times_keeps_its_name_and_can_be_grouped_by(lake):
    found = lake.sql(
        "select end - time, max(current) - min(current) as d from press.strokes "
        "where end - time > interval 1 second group by end - time"
    )
    assert found.rows(named=True) == [{'("end" - "time")': timedelta(seconds=1.5), "d": 3}]


def test_a_series_can_span_a_table(lake):
    first, last = (f"(select {end}(time) from press.strokes)" for end in ("min", "max"))
    assert lake.sql(f"from generate_series({first}, {last}, interval 30 minutes)").height == 3


def test_types_that_polars_lacks_come_as_text(lake):
    found = lake.sql("select union_value(a := 1), map {1: interval 1 day}, (1, interval 1 day)")
    assert found.row(0) == ("1", "{1=1 day}", "(1, 1 day)")


def test_columns_of_one_name_are_all_returned(lake):
    found = lake.sql(
        "select a.current, b.current from press.strokes a join PRESS.Strokes b using (id)"
    )
    assert found.columns == ["current", "current_2"]


def test_tables_can_be_listed_described_and_summarized(lake):
    assert lake.tables() == lake.sql("show tables")["name"].to_list() == ["press.strokes"]
    assert [lake.sql(f"show tables from {name}").height for name in ("press", "oven")] == [1, 0]
    columns = ["time", "end", "current", "id", "_run"]
    assert lake.sql("describe press.strokes")["column_name"].to_list() == columns
    assert lake.sql("summarize press.strokes;")["max"][2] == "4"


def test_a_query_may_have_tables_of_its_own(lake):
    query = "with s as (from press.strokes) select count(*) from s, range(2) -- twice"
    assert lake.sql(query).item() == 8


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select * from press.stroke", 'no table "press.stroke". Did you mean "press.strokes"?'),
        ("select * from strokes", 'no table "strokes". Did you mean "press.strokes"?'),
        ("select curent from press.strokes", 'no column "curent". Did you mean "current"?'),
        ("select s.curent from press.strokes s", 'no column "curent". Did you mean "current"?'),
        ("select _part from press.strokes", 'no column "_part"'),
        ("select order from press.strokes", "double quotes"),
        ("select ('x' || current)::int from press.strokes", "Could not convert string 'x1'"),
        ("select * from press.strokes where time > 'noon'", "noon"),
        ("select upper(time) from press.strokes", "No function matches"),
        ("select 1; select 2", "one SELECT"),
        ("", "one SELECT"),
        ("drop view press.strokes", "one SELECT"),
        ("set enable_external_access = true", "one SELECT"),
    ],
)
def test_a_mistake_is_named(lake, query, message):
    with pytest.raises(QueryError) as error:
        lake.sql(query)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "query",
    [
        "from '{file}'",
        "from read_csv('{file}')",
        "select (select content from read_text('{file}'))",
        "from query('from ''{file}''')",
        "from (with \"{file}\" as (select 1) select 1), '{file}'",
        "copy (select 2) to '{file}'",
    ],
)
def test_a_query_reaches_no_other_file(lake, tmp_path, query):
    file = tmp_path / "other.csv"
    file.write_text("a\n1\n")
    with pytest.raises(QueryError):
        lake.sql(query.format(file=file))
    assert file.read_text() == "a\n1\n"


def test_an_empty_lake_says_so(side):
    with pytest.raises(QueryError, match="The lake is empty"):
        side.read()
    assert not list(side.data.iterdir())


@pytest.mark.parametrize("name", ["line-1.drive-a", "temp.order", "memory.x", "main.x", "7.up"])
def test_any_table_name_works_without_quotes(tmp_path, name):
    side = Lakeside(tmp_path, *name.split("."))
    side.job(rows(v=[1]))
    assert side.lake.sql(f"select 'ä {name}', v from {name}").row(0) == (f"ä {name}", 1)


def test_any_data_folder_works(tmp_path):
    side = Lakeside(tmp_path / "it's [1] 100%25 #ä*" / "v=7")
    side.job(rows(v=[1]))
    side.job(rows(v=[1.5]))
    assert side.values() == [1, 1.5]


def test_only_the_tables_and_files_that_matter_are_opened(side):
    now = time.time_ns()
    side.job(rows([now - 48 * HOUR], v=[1]))
    [old] = side.folder.glob("*.parquet")
    side.job(rows([now + 1], v=[2]))
    old.write_bytes(b"damaged")
    other = Lakeside(side.data, stream="other")
    other.job(rows(v=[1]))
    next(other.folder.glob("_delta_log/*.json")).write_text("damaged")

    yesterday = datetime.now(UTC) - timedelta(days=1)
    for condition in (
        f"time > '{yesterday.isoformat()}'",
        "v > 0 and now() - interval 1 hour <= d.time",
        "time between current_date - 1 and current_date + 2",
    ):
        assert side.lake.sql(f"select v from press.drive d where {condition}").item() == 2
    with pytest.raises(QueryError, match=old.name):
        side.read()


def test_a_table_that_is_used_twice_is_not_cut_to_one_use(lake):
    late = "select count(*) from press.strokes where time >= '2026-03-02T09:00:00Z'"
    assert lake.sql(f"select ({late}), count(*) from press.strokes").row(0) == (1, 4)
    swapped = "select count(*) from press.strokes s(a, time) where time > '2026-03-02T08:00:01Z'"
    assert lake.sql(swapped).item() == 4


def test_an_answer_without_rows_has_its_columns(lake):
    [frame] = lake.batches("select time, id from press.strokes where time > '2030-01-01'")
    assert (frame.height, frame.schema) == (0, {"time": INSTANT, "id": pl.Int64})


def test_a_large_answer_comes_in_pieces_as_of_one_commit(side):
    side.job(rows(v=pl.int_range(5000, eager=True).reshape((-1, 1)).arr.to_list()), part="old")
    batches = side.lake.batches("select v from press.drive")
    first = next(batches)
    side.job(rows(v=["new"]), replaces=["old"])
    assert first.height < 5000
    assert pl.concat([first, *batches])["v"].to_list() == [[v] for v in range(5000)]


def test_an_endless_answer_can_be_begun_and_left(lake):
    assert next(lake.batches("from range(1000000000000)")).item(0, 0) == 0


def test_a_failure_late_in_an_answer_is_an_error_and_not_its_end(lake):
    with pytest.raises(QueryError, match="late"):
        lake.sql("select if(range < 3000000, range, error('late')) from range(3000001)")
