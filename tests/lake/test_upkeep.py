import os
import time
from pathlib import Path

import polars as pl
from lake.lakeside import rows

from taktline.lake import log, table, upkeep
from taktline.lake.files import DataFile
from taktline.model.sink import Sink

DAY = 86_400 * 10**9


def age(side, hours):
    for path in side.on_disk():
        then = path.stat().st_mtime - hours * 3600
        os.utime(path, (then, then))


def test_many_commits_leave_few_files_and_the_rows_in_order(side):
    writer = side.open(live=True)
    for value in range(70):
        side.write(writer, rows(v=[value]))
    assert len(side.delta().file_uris()) < 25
    assert side.values() == list(range(70))
    assert sorted(side.outside()["v"]) == list(range(70))


def test_files_stay_few_and_rows_are_seldom_rewritten_over_many_commits():
    files, written, most = [], 0, 0
    for number in range(20_000):
        files.append(DataFile(Path(str(number)), 10_000, 100))
        if group := upkeep.due(files, 32 * 2**20):
            start, size = files.index(group[0]), sum(file.size for file in group)
            files[start : start + len(group)] = [DataFile(group[0].path, size, size // 100)]
            written += size
        most = max(most, len(files))
    assert most < 50
    assert written < 7 * 20_000 * 10_000


def test_parts_of_merged_jobs_can_still_be_replaced(side, monkeypatch):
    monkeypatch.setattr(upkeep, "MERGE_AT", 6)
    jobs = [side.job(rows(v=[value]), part=f"p{value}") for value in range(6)]
    assert len(side.delta().file_uris()) == 1
    side.job(rows(v=[9]), replaces=["p2"])
    assert side.values() == [0, 1, 3, 4, 5, 9]
    assert [side.sink.shows(*job) for job in jobs] == [True, True, False, True, True, True]


def test_replaced_files_stay_for_running_queries_and_then_go(side):
    side.job(rows(v=[1]), part="old")
    [old] = side.folder.glob("*.parquet")
    (side.folder / "notes.parquet").touch()
    age(side, 48)
    side.job(rows(v=[2]), replaces=["old"])
    side.job(rows(v=[3]))
    assert old.exists()
    age(side, 2)
    side.job(rows(v=[4]))
    assert not old.exists()
    assert (side.folder / "notes.parquet").exists()
    assert side.values() == [2, 3, 4]


def test_the_old_log_goes_and_a_writer_that_slept_through_it_goes_on(side, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 5)
    sleepy, busy = (side.open(token=token, live=True) for token in "ab")
    side.write(sleepy, rows(v=[0]))
    for value in range(1, 17):
        side.write(busy, rows(v=[value]))
        age(side, 2)
    assert len(list(side.folder.glob("_delta_log/*.json"))) <= 7
    assert side.delta().transaction_version("a") == 1
    side.write(sleepy, rows(v=[17]))
    assert side.values() == list(range(18))


def test_a_merge_that_fails_does_not_hold_up_rows(side, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(upkeep, "MERGE_AT", 5)
    monkeypatch.setattr(table, "merge", full)
    writer = side.open(live=True)
    for value in range(8):
        side.write(writer, rows(v=[value]))
    assert side.values() == list(range(8))
    [warning] = side.warnings
    assert "No space left" in warning


def test_old_rows_go_only_when_that_is_asked_for(side):
    now = time.time_ns()
    side.job(rows([now - 400 * DAY], v=[1]))
    side.job(rows([now - 91 * DAY, now - 89 * DAY, None], v=[2, 3, 4]))
    assert side.values() == [1, 2, 3, 4]
    side.sink = Sink.build({"lake": {"keep": "90d"}})
    side.job(rows([now], v=[5]))
    assert side.values() == [3, 4, 5]
    assert "2 rows are older than 90d" in side.warnings[0]


def test_a_table_that_another_tool_has_compacted_goes_on(side):
    writer = side.open(live=True)
    side.write(writer, rows([1], v=[1]), "a")
    side.write(writer, rows([2], v=[2], s=[{"x": [1]}]), "b")
    side.delta().optimize.compact()
    side.write(writer, rows([3], v=[2.5]), "c")
    side.job(replaces=["a"])
    found = side.read().with_columns(pl.col("time").dt.epoch("ns")).sort("v")
    assert found.rows() == [(2, 2.0, {"x": [1]}), (3, 2.5, None)]
