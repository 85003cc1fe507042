import gzip
import json
import shutil

import pytest
from servers import wait_until
from shop import Shop, event, lines, ramp

PIPELINE = """
    streams:
      rows:
        read: {file: {path: "in/*.jsonl*", follow: true}}
        time: ts
        write: [{file: out.csv}]
"""
WINDOWS = """\
      sums:
        from: rows
        steps: [{window: {every: 10s}}, {stats: {n: [sum]}}]
        write: [{file: sums.csv}]
"""


@pytest.fixture(autouse=True)
def _pipeline(shop, monkeypatch):
    monkeypatch.setattr("taktline.engine.intake.follow.SETTLE", 0.3)
    shop.write("p.yaml", PIPELINE)


def await_rows(shop, count):
    wait_until(lambda: len(shop.cells()) >= count)


def test_a_half_written_line_waits_for_its_end(shop):
    text = ramp(0, 12)
    shop.write("in/a.jsonl", text[:-3])
    with shop.running() as pipeline:
        await_rows(shop, 11)
        shop.append("in/a.jsonl", text[-3:])
        await_rows(shop, 12)
    assert shop.cells() == list(range(12))
    assert pipeline.summary.rejected == 0


def test_rotation_copies_and_compression_lose_and_double_nothing(shop):
    log = shop.write("in/a.jsonl", ramp(0, 20))
    with shop.running():
        await_rows(shop, 20)
        with log.open("a") as file:
            log.rename(shop.folder / "archived")
            file.write(ramp(20, 30))
        shop.write("in/a.jsonl", ramp(30, 50))
        await_rows(shop, 50)
        shutil.copy(log, shop.folder / "in/copy.jsonl")
        (shop.folder / "in/old.jsonl.gz").write_bytes(gzip.compress(ramp(0, 30).encode()))
        log.rename(shop.folder / "in/b.jsonl")
        shop.append("in/b.jsonl", ramp(50, 60))
        await_rows(shop, 60)
    shop.write("in/a.jsonl", ramp(60, 70))
    with shop.running():
        await_rows(shop, 70)
    assert sorted(shop.cells()) == list(range(70))


def test_a_damaged_file_holds_up_no_other(shop, caplog, monkeypatch):
    monkeypatch.setattr("taktline.engine.intake.follow.PATIENCE", 0)
    shop.write("in/a.jsonl.gz", "not gzip")
    shop.write("in/b.jsonl", ramp(0, 3))
    with shop.running():
        await_rows(shop, 3)
        wait_until(lambda: "a.jsonl.gz" in caplog.text)
    assert shop.cells() == [0, 1, 2]


def test_a_late_row_is_a_reject_only_where_order_matters(shop):
    shop.write("p.yaml", PIPELINE + WINDOWS)
    shop.write("in/a.jsonl", ramp(0, 15) + lines([late := event(3, n=1000)]) + ramp(15, 22))
    with shop.running() as pipeline:
        await_rows(shop, 23)
    assert shop.cells("sums.csv", "n_sum") == [45, 145]
    assert pipeline.summary.late == 1
    [(stream, position, raw)] = shop.rejects().select("stream", "position", "raw").rows()
    assert (stream, position[-16:], raw) == ("sums", "a.jsonl, line 16", late.encode())


def test_the_last_window_of_a_quiet_source_closes(shop):
    shop.write("p.yaml", PIPELINE + WINDOWS + "        idle: 200ms\n")
    shop.write("in/a.jsonl", ramp(0, 10) + lines([event(9.9, n=5)]))
    with shop.running():
        assert wait_until(lambda: shop.cells("sums.csv", "n_sum")) == [50]


def test_an_edit_keeps_the_position_and_the_open_window_of_an_unchanged_step(shop):
    shop.write("p.yaml", PIPELINE + WINDOWS)
    shop.write("in/a.jsonl", ramp(0, 15))
    with shop.running():
        await_rows(shop, 15)
    shop.write("p.yaml", PIPELINE + WINDOWS.replace("[sum]", "[sum, max]"))
    shop.append("in/a.jsonl", ramp(15, 22))
    with shop.running():
        await_rows(shop, 22)
    assert shop.cells() == list(range(22))
    assert shop.cells("sums.csv", "n_sum") == [45, 145]
    assert shop.cells("sums.csv", "n_max") == [19]


def test_changes_of_a_live_stream_are_recorded_and_lose_no_value(shop):
    shop.write("p.yaml", PIPELINE.replace("write: [", "write: [lake, "))
    for second, fields in enumerate([{"x": 1}, {"x": 1.5, "o": {"y": True}}, {"x": "off"}]):
        shop.write(f"in/{second}.jsonl", lines([event(second, n=second, **fields)]))
        with shop.running():
            await_rows(shop, second + 1)
    stored = shop.sql("select x, x_text from p.rows order by time").rows()
    assert stored == [(1, None), (1.5, None), (None, "off")]
    shown = json.loads(shop.command("changes", "--format", "json").stdout)
    assert [(change["time"][17:19], change["change"]) for change in shown] == [
        ("01", '"x" changes from integer to decimal'),
        ("01", '"o" is new, as object'),
        ("01", '"o.y" is new, as boolean'),
        ("02", '"x" has a value that is not decimal, kept as text in "x_text"'),
    ]


def test_rows_held_by_a_removed_step_become_rejects(shop):
    shop.write("p.yaml", PIPELINE + WINDOWS)
    shop.write("in/a.jsonl", ramp(0, 15))
    with shop.running():
        await_rows(shop, 15)
    shop.write("p.yaml", PIPELINE)
    with shop.running():
        wait_until(lambda: shop.rejects().height)
    assert shop.rejects().height == 5


def test_a_stream_added_above_leaves_an_open_window_whole(shop):
    added = "      fewer: {from: rows, steps: [{throttle: {every: 5s}}]}\n"
    for text, start, stop in ((WINDOWS, 0, 15), (added + WINDOWS, 15, 22)):
        shop.write("p.yaml", PIPELINE + text)
        shop.write(f"in/{start}.jsonl", ramp(start, stop))
        with shop.running():
            await_rows(shop, stop)
    assert shop.cells("sums.csv", "n_sum") == [45, 145]


def test_a_project_that_is_moved_with_its_data_goes_on(shop, tmp_path_factory):
    shop.write("in/a.jsonl", ramp(0, 5))
    with shop.running():
        await_rows(shop, 5)
    moved = Shop(shutil.copytree(shop.folder, tmp_path_factory.mktemp("moved") / "project"))
    moved.append("in/a.jsonl", ramp(5, 7))
    with moved.running():
        await_rows(moved, 7)
    assert moved.cells() == list(range(7))


def test_stray_files_do_not_end_a_followed_folder(shop):
    shop.write("p.yaml", PIPELINE.replace("in/*.jsonl*", "in"))
    shop.write("in/a.jsonl", ramp(0, 3))
    shop.write("in/b.pdf", "%PDF-1.7\0\0")
    shop.write("in/c.jsonl", '{"order": 1}\n{"order": 2}\n')
    shop.write("in/d.jsonl", ramp(3, 6))
    with shop.running():
        await_rows(shop, 6)
    assert shop.cells() == list(range(6))


def test_a_row_on_which_a_step_fails_is_rejected_and_its_neighbours_go_on(shop):
    code = "import taktline\n@taktline.step\ndef fussy(frame):\n"
    shop.write("mine.py", code + "    assert 3 not in frame['n']\n    return frame\n")
    shop.write("p.yaml", PIPELINE + "        steps: [fussy]\n    plugins: [mine.py]\n")
    shop.write("in/a.jsonl", ramp(0, 6))
    with shop.running():
        await_rows(shop, 5)
    assert shop.cells() == [0, 1, 2, 4, 5]
    assert shop.rejects()["raw"].to_list() == [event(3, n=3).encode()]


def test_a_later_file_in_another_unit_is_not_mixed_in(shop):
    shop.write("p.yaml", PIPELINE.replace("*.jsonl*", "*.csv"))
    table = "ts,n\n,{}\n2026-03-02T08:00:00Z,{}\n2026-03-02T08:00:01Z,{}\n".format
    shop.write("in/a.csv", table("degC", 1, 2))
    with shop.running():
        await_rows(shop, 2)
        shop.write("in/b.csv", table("degF", 3, 4))
        wait_until(lambda: shop.rejects().height == 2)
    assert shop.cells() == [1, 2]
    assert "is in degF here" in shop.rejects()["reason"][0]
