import gzip
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shop import START, event, lines, ramp, stamp

import taktline
from taktline.inspection.proposal import spelt
from taktline.spec.document import Document
from taktline.spec.parameters import Parameters


def table_of(shop, text, name="in.csv"):
    [table] = taktline.inspect(shop.write(name, text)).tables
    return table


def stored(shop, path):
    """The rows that the proposed pipeline stores, when it is saved somewhere else."""
    shop.write("elsewhere/p.yaml", taktline.inspect(path).yaml)
    shop.run("elsewhere/p.yaml")
    return shop.sql("select * from inspected.data order by time")


def signal(values, step=0.01):
    return "ts,x\n" + lines(f"{stamp(n * step)},{value}" for n, value in enumerate(values))


def test_a_german_export_is_described_and_stored(shop):
    rows = (f"{13 + n // 4}.03.2026;{n % 4 * 6:02}:00:00;{n},5;{'x' * (n % 2)}" for n in range(8))
    table = table_of(shop, "Datum;Zeit;Temp [degC];Notiz\n" + lines(rows))
    assert [(f.name, f.type, f.unit, f.missing) for f in table.fields] == [
        ("Temp [degC]", "decimal", "degC", 0),
        ("Notiz", "text", None, 0.5),
    ]
    assert table.time.options == {"field": ["Datum", "Zeit"], "format": "%d.%m.%Y %H:%M:%S"}
    assert (table.rows, table.complete, table.pace.interval) == (8, True, 6 * 3600)
    rows = stored(shop, shop.folder / "in.csv")
    assert rows["time"][-1] == datetime(2026, 3, 14, 18, tzinfo=UTC)
    assert rows["Temp [degC]"].sum() == 32


def test_nested_fields_and_those_that_disagree_in_type_are_listed(shop):
    events = (event(n, motor={"rpm": n}, state="off" if n == 3 else n) for n in range(10))
    fields = {f.name: f for f in table_of(shop, lines(events), "in.jsonl").fields}
    assert {name: (f.type, f.mixed, f.missing) for name, f in fields.items()} == {
        "motor.rpm": ("integer", [], 0),
        "state": ("integer", ["off"], 0),
    }


def test_rate_gaps_and_order_are_found_for_each_key(shop):
    seconds = [*range(40), *range(70, 100)][::-1]
    events = (event(n / 10, unit=name, x=n) for n in seconds for name in ("a", "b"))
    table = table_of(shop, lines(events), "in.jsonl")
    assert (table.key, table.pace.order, table.pace.rate) == ("unit", "newest first", 10)
    assert (table.pace.gaps, table.pace.longest_gap) == (2, 3.1)


def test_tag_rows_are_stored_as_they_are_and_the_offered_pivot_works(shop):
    rows = (f"{stamp(n)},{tag},{n}" for n in range(5) for tag in ("speed", "load"))
    path = shop.write("in.csv", "ts,TagName,Value\n" + lines(rows))
    assert stored(shop, path).height == 10
    text = taktline.inspect(path).yaml.replace("# steps:", "steps:").replace("#   - ", "  - ")
    shop.write("p.yaml", text.replace("inspected", "wide"))
    shop.run()
    assert shop.column("wide.data", "speed") == [0, 1, 2, 3, 4]


TURNS = np.arange(2000) / 200


@pytest.mark.parametrize(
    ("values", "kind", "options"),
    [
        (TURNS * 360 % 360, "sawtooth", {"period": 360}),
        (-TURNS * 4096 % 4096, "sawtooth", {"period": 4096}),
        (np.arange(2000) // 8 % 25, "sawtooth", {"period": 25}),
        (1e6 + TURNS * 500 + 150 * np.sin(TURNS * 2 * np.pi), "counter", {"period": 500}),
        ((TURNS % 1 > 0.5) * 10, "edge", {"above": 7, "below": 3}),
    ],
)
def test_a_cycle_signal_is_found_with_its_period(shop, values, kind, options):
    [cycle] = table_of(shop, signal(values)).cycles
    assert (cycle.kind, cycle.seconds) == (kind, pytest.approx(2, rel=0.02))
    assert list(cycle.trigger.values()) == [{"signal": "x", **options}]


def test_noise_a_walk_and_a_row_number_are_no_cycles(shop):
    noise = np.random.default_rng(1).normal(size=2000)
    for values in (noise, noise.cumsum(), np.arange(2000), np.abs(noise).cumsum()):
        assert table_of(shop, signal(values)).cycles == []


def test_a_marker_for_missing_values_is_offered_and_not_applied(shop):
    path = shop.write("in.csv", signal([20, 21, -200, 22, 23, -200, 24]))
    assert "missing: [-200]" in taktline.inspect(path).yaml
    assert stored(shop, path)["x"].min() == -200
    assert table_of(shop, signal(range(-200, 0, 10))).fields[0].marker is None


def test_dates_that_can_be_read_two_ways_are_a_question(shop):
    shop.write("in.csv", "when,x\n03/04/2026 08:00,1\n03/04/2026 09:00,2\n")
    result = shop.command("inspect", "in.csv", "--yaml")
    assert result.returncode == 2
    assert '"format"' in result.stderr
    shop.write("p.yaml", result.stdout)
    with pytest.raises(taktline.PipelineError, match="which number is the day"):
        shop.run()
    shop.write("p.yaml", result.stdout.replace('# format: "%m', 'format: "%m'))
    shop.run()
    assert shop.column("inspected.data", "time")[0] == datetime(2026, 3, 4, 8, tzinfo=UTC)


def test_another_clock_or_a_later_row_settles_the_order_of_day_and_month(shop):
    text = "when,Time_ole\n03/04/2026 06:00,46085.25\n03/04/2026 12:00,46085.5\n"
    assert table_of(shop, text).time.options["format"] == "%m/%d/%Y %H:%M"
    times = (datetime(2026, 4, 12) + timedelta(minutes=n) for n in range(1500))
    path = shop.write("in.csv", "when,x\n" + lines(f"{t:%d/%m/%Y %H:%M},1" for t in times))
    assert stored(shop, path)["time"][0] == datetime(2026, 4, 12, tzinfo=UTC)


def test_a_number_that_can_be_read_two_ways_is_a_question(shop):
    [question] = table_of(shop, f"ts;x\n{stamp(0)};1,234\n{stamp(1)};2,345\n").questions
    assert "decimal" in question


@pytest.mark.parametrize(
    ("header", "cells", "second", "warns"),
    [
        ("t", ["0.0", "0.5", "1.0"], datetime(1970, 1, 1, 0, 0, 0, 500_000), True),
        ("Time [ms]", ["0", "20", "40"], datetime(1970, 1, 1, 0, 0, 0, 20_000), True),
        ("cycle_time", ["7.1", "7.2", "7.3"], datetime(1970, 1, 1, 0, 0, 1), True),
        ("force", ["5", "6", "7"], datetime(1970, 1, 1, 0, 0, 1), True),
        ("ts", ["1772438400000", "1772438400250"], datetime(2026, 3, 2, 8, 0, 0, 250_000), False),
        ("a", ["1772438400", "1772438460"], datetime(2026, 3, 2, 8, 1), False),
        ("time", ["46083.33333333", "46083.375"], datetime(2026, 3, 2, 9), False),
        ("time", ["20260302080000", "20260302080010"], datetime(2026, 3, 2, 8, 0, 10), False),
        (
            "time",
            ["134169120000000000", "134169120010000000"],
            datetime(2026, 3, 2, 8, 0, 1),
            False,
        ),
    ],
)
def test_every_kind_of_clock_gives_a_pipeline_that_runs(shop, header, cells, second, warns):
    path = shop.write("in.csv", f"{header},n\n" + lines(f"{c},{n}" for n, c in enumerate(cells)))
    assert ("WARNING" in taktline.inspect(path).yaml) == warns
    rows = stored(shop, path)
    assert (rows.height, rows["time"][1]) == (len(cells), second.replace(tzinfo=UTC))


def test_a_curve_with_one_stamp_is_timed_from_that_stamp_on(shop):
    rows = (f"02.03.2026 08:00,{n * 250},{n}" for n in range(4))
    times = stored(shop, shop.write("in.csv", "date,time_ms,n\n" + lines(rows)))["time"]
    assert times.to_list() == [START + timedelta(seconds=n / 4) for n in range(4)]


def test_a_clock_that_restarts_is_told_with_what_to_add(shop):
    shop.write("in.csv", "t,n\n" + lines(f"{n % 20 / 10},{n}" for n in range(60)))
    result = shop.command("inspect", "in.csv", "--yaml")
    assert "returns to its start 2 times" in result.stderr
    assert "time: {start: 1970-01-01T00:00:00Z, rate: 10Hz}" in result.stderr
    shop.write("p.yaml", result.stdout)
    shop.run()
    assert shop.column("inspected.data") == list(range(60))


def test_a_large_file_is_judged_by_its_start(shop):
    path = shop.write("in.csv", "ts,x\n" + f"{stamp(0)},{'a' * 200}\n" * 50_000)
    [table] = taktline.inspect(path).tables
    assert table.sampled < 25_000 and not table.complete
    assert table.rows == pytest.approx(50_000, rel=0.01)


def test_compressed_files_are_read_by_pattern_and_recognised_by_content(shop):
    for part in range(3):
        text = ramp(part * 5, part * 5 + 5)
        (shop.folder / f"log{part}.out.gz").write_bytes(gzip.compress(text.encode()))
    assert stored(shop, shop.folder / "log*.gz")["n"].to_list() == list(range(15))


def test_files_that_differ_in_dialect_are_each_read_in_their_own(shop):
    shop.write("in/a.csv", f"ts,x\n{stamp(0)},1.5\n")
    shop.write("in/b.csv", f"A title\n\nts;x\n{stamp(1)};2,5\n")
    assert stored(shop, shop.folder / "in")["x"].to_list() == [1.5, 2.5]


def test_a_typed_file_keeps_its_types(shop):
    frame = pl.DataFrame({"at": [START], "blob": [b"\xff"], "curve": [[1.5]], "^a$": [{"*": 1}]})
    frame.write_parquet(path := shop.folder / "in.parquet")
    [table] = taktline.inspect(path).tables
    assert [f.type for f in table.fields] == ["binary", "list of decimal", "integer"]
    assert table.plain()["sample"][0]["blob"] == "/w=="
    assert stored(shop, path)["time"].to_list() == [START]


def test_odd_names_and_paths_stay_text(shop):
    when, hot = 'when: "${x}"\n# now', "a'b ${env:HOME} [degC]"
    text = lines(json.dumps({when: stamp(n), hot: n}) for n in range(3))
    rows = stored(shop, shop.write("a ${b} #c [1]/d: e.jsonl", text))
    assert (rows["time"][0], rows[hot].to_list()) == (START, [0, 1, 2])


@given(
    st.text(st.sampled_from("${}\\\"'#: a1.-\n\t\x85\u2028\xe9") | st.characters(max_codepoint=999))
)
def test_any_text_is_read_back_from_a_pipeline_as_itself(text):
    document = Document("p", f"a: {spelt([text])}")
    assert Parameters(document, {}, {}, None, {}).fill(document.parse(), ()) == {"a": [text]}


def test_two_thousand_columns_fit_a_terminal_and_json_has_them_all(shop, monkeypatch):
    header = ",".join(f"\x1b[2Jstation {n} spindle temperature" for n in range(2000))
    rows = (stamp(n) + f",{n}.5" * 2000 for n in range(5))
    shop.write("in.csv", f"ts,{header}\n" + lines(rows) + "broken,1\n")
    monkeypatch.setenv("COLUMNS", "80")
    shown = shop.command("inspect", "in.csv").stdout.splitlines()[1:]
    assert len(shown) < 100 and max(map(len, shown)) <= 80 and "\x1b" not in "".join(shown)
    [found] = json.loads(shop.command("inspect", "in.csv", "--format", "json").stdout)
    assert (len(found["fields"]), found["rejected"]) == (2000, 1)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"ts,x\n", "no rows"),
        ("a.bin", bytes(range(256)), "names no format"),
        ("a.csv.gz", b"plain", "not a gzip file"),
    ],
)
def test_a_file_without_rows_says_why(shop, name, content, words):
    (shop.folder / name).write_bytes(content)
    with pytest.raises(taktline.TaktlineError, match=words):
        taktline.inspect(shop.folder / name)
