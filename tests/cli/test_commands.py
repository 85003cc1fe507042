import io
import json
import subprocess
import sys

import polars as pl
import pytest
from shop import event, lines, ramp

PIPELINE = """
    params: {least: 0}
    streams:
      rows:
        read: {file: in.jsonl}
        time: ts
        steps:
          - filter: "n >= ${least}"
        write: [lake]
"""


@pytest.fixture(autouse=True)
def _pipeline(shop):
    shop.write("p.yaml", PIPELINE)
    shop.write("in.jsonl", ramp(0, 5) + "\x1b[2Jjunk\n")


def test_a_run_ends_with_a_summary_on_standard_error(shop):
    done = shop.command("run", "p.yaml", "--set", "least=2")
    assert (done.returncode, done.stdout) == (0, "")
    assert "p: 6 rows in, 3 out, 2 filtered, 0 late, 1 rejected" in done.stderr
    assert ["rows", "filter", "5", "3", "2", "0", "0", "0", "3"] in map(
        str.split, done.stderr.split("\n")
    )


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_misspelt_field_is_a_mistake_with_status_2(shop, command):
    shop.write("p.yaml", PIPELINE.replace('"n >', '"nn >'))
    done = shop.command(command, "p.yaml")
    assert done.returncode == 2
    assert done.stderr.endswith(
        'p.yaml:8: filter: stream "rows" has no field "nn". Did you mean "n"?\n'
    )


def test_a_field_that_appears_late_is_no_mistake(shop):
    shop.write("in.jsonl", lines(event(s, other=1) for s in range(1500)) + ramp(1500, 1502))
    assert shop.run().filtered == 1500
    assert shop.column("p.rows") == [1500, 1501]


def test_check_writes_nothing(shop):
    done = shop.command("check", "p.yaml")
    assert (done.returncode, done.stdout.split("\n")[0]) == (0, "p.yaml: ok")
    assert not shop.data.exists()


def test_a_missing_input_fails_a_run_with_its_line(shop):
    (shop.folder / "in.jsonl").unlink()
    done = shop.command("run", "p.yaml")
    assert (done.returncode, done.stderr[:10]) == (1, "p.yaml:5: ")


def test_a_query_prints_each_format(shop):
    shop.run()
    sql = "select time, n from p.rows where n = 1"
    spelled = "2026-03-02T08:00:01+00:00"
    assert shop.command("query", sql, "--format", "csv").stdout == f"time,n\n{spelled},1\n"
    printed = shop.command("query", sql, "--format", "json").stdout
    assert json.loads(printed) == [{"time": spelled, "n": 1}]
    assert json.loads(shop.command("query", f"{sql} and false", "--format", "json").stdout) == []
    assert shop.command("query", sql).stdout.split()[-2:] == [spelled, "1"]
    call = [sys.executable, "-m", "taktline", "--data", shop.data, "query", sql, "--format=parquet"]
    assert pl.read_parquet(io.BytesIO(subprocess.check_output(call)))["n"].to_list() == [1]


def test_rejects_show_place_reason_and_bytes_without_steering_the_terminal(shop):
    shop.run()
    [reject] = json.loads(shop.command("rejects", "--format", "json").stdout)
    assert (reject["raw"], reject["position"][-16:]) == ("\x1b[2Jjunk", "in.jsonl, line 6")
    assert "JSON" in reject["reason"]
    assert r"\x1b[2Jjunk" in shop.command("rejects").stdout


def test_the_demo_finds_the_strokes_and_the_wear(shop):
    done = shop.command("demo")
    assert done.returncode == 0
    assert "Peak current" in done.stdout
    strokes = shop.sql("select per_minute, current_max from demo.strokes order by time")
    assert {60, 75} <= set(strokes["per_minute"])
    assert strokes["current_max"][-1] > 8 > 6 > strokes["current_max"][:100].max()
