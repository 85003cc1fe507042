import errno
import os
import shutil
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest
from lake.lakeside import Lakeside, rows

from taktline.lake import stage, table
from taktline.model.errors import OutputLost, PipelineError, StateError, Unavailable
from taktline.model.sink import Entry


def test_live_rows_show_at_each_flush_with_their_run(side):
    writer = side.open(live=True)
    writer.flush()
    writer.write(Entry(1, rows(v=[1]), "r1", "p"))
    writer.write(Entry(5, rows(v=[2, 3]), "r2", "p"))
    assert side.lake.tables() == []
    writer.flush()
    found = side.lake.sql("select * from press.drive")
    assert found.columns == ["time", "v", "_run"]
    assert found.drop("time").rows() == [(1, "r1"), (2, "r2"), (3, "r2")]
    assert side.lake.sql("select count(*) from press.drive where _run = 'r2'").item() == 2
    writer.flush()
    assert side.delta().version() == 0


def test_live_entries_that_were_committed_after_the_mark_are_skipped(side):
    entries = [Entry(number, rows(v=[number]), "r1", "p") for number in (0, 2, 7)]
    with closing(side.open(live=True)) as writer:
        mark = writer.flush()
        writer.write(entries[0])
        writer.write(entries[1])
        writer.flush()
        writer.write(entries[2])
    with closing(side.open(mark, live=True)) as writer:
        for entry in entries:
            writer.write(entry)
        writer.flush()
    assert side.values() == [0, 2, 7]


def test_a_full_buffer_goes_to_disk_unseen(side, monkeypatch):
    monkeypatch.setattr(stage, "BUFFER_BYTES", 50_000)
    writer = side.open(live=True)
    for number in range(4):
        writer.write(Entry(number, rows(v=[number] * 1000), "r1", "p"))
    assert len(list(side.folder.rglob("*.parquet"))) == 4
    assert side.lake.tables() == []
    writer.flush()
    assert side.values() == sorted([0, 1, 2, 3] * 1000)
    assert side.delta().version() == 0


def test_a_live_table_that_was_deleted_begins_anew(side):
    writer = side.open(live=True)
    side.write(writer, rows(v=[1]))
    shutil.rmtree(side.folder)
    mark = side.write(writer, rows(v=[2]))
    assert side.values() == [2]
    shutil.rmtree(side.folder)
    side.write(side.open(mark, live=True), rows(v=[3]))
    assert side.values() == [3]
    assert "was deleted" in side.warnings[0]


def test_a_writer_that_gets_no_turn_says_so(side, monkeypatch):
    monkeypatch.setattr(table, "PATIENCE", 0.01)
    writer = side.open(live=True)
    with table.Table(side.folder, "other").turn(), pytest.raises(Unavailable, match="rewriting"):
        side.write(writer, rows(v=[1]))


def test_finite_rows_show_only_when_published_and_in_one_commit(side):
    side.job(rows(v=[1]), part="old")
    side.job(rows(v=[2]), part="other")
    writer = side.open()
    side.write(writer, rows(v=[3]))
    side.write(writer, rows(v=[4.5], w=["new"]), "tail")
    assert side.values() == [1, 2]
    writer.publish(["old", "tail"])
    assert side.values() == [2, 3, 4.5]
    assert side.delta().version() == 2
    assert not list(side.folder.glob("_taktline/**/*.parquet"))


def test_what_was_staged_after_the_mark_is_dropped(side):
    with closing(side.open()) as writer:
        mark = side.write(writer, rows(v=[1]))
        side.write(writer, rows(v=[2]))
        side.write(writer, rows(v=[3]))
    with closing(side.open(mark)) as writer:
        side.write(writer, rows(v=[4]))
        writer.publish([])
    assert side.values() == [1, 4]


@pytest.fixture
def marks(side):
    """A published job: the mark before its tail, and the one after."""
    with closing(side.open()) as writer:
        both = side.write(writer, rows(v=[1, 2])), side.write(writer, rows(v=[-1]), "tail")
        writer.publish(["tail"])
    return both


def test_publishing_the_same_mark_again_changes_nothing(side, marks):
    side.open(marks[1]).publish(["tail"])
    assert side.values() == [1, 2, -1]
    assert side.delta().version() == 0


def test_a_grown_input_replaces_the_tail_and_leaves_the_other_files(side, marks):
    main = min(side.delta().file_uris())
    mark = marks[0]
    for value in (3, 4):
        with closing(side.open(mark)) as writer:
            mark = side.write(writer, rows(v=[value]))
            side.write(writer, rows(v=[-value]), "tail")
            writer.publish(["tail"])
    assert side.values() == [1, 2, 3, 4, -4]
    assert main in side.delta().file_uris()


def test_a_tail_goes_even_if_nothing_takes_its_place(side, marks):
    writer = side.open(marks[0])
    writer.flush()
    writer.publish(["tail"])
    assert side.values() == [1, 2]


def test_a_run_that_published_early_goes_on_from_there(side):
    side.job(rows(v=[0]), part="old")
    with closing(side.open()) as writer:
        mark = side.write(writer, rows(v=[1]))
        writer.publish([])
    with closing(side.open(mark)) as writer:
        mark = side.write(writer, rows(v=[2]))
    side.open(mark).publish(["old", "tail"])
    assert side.values() == [1, 2]


def test_a_part_is_cut_out_of_a_file_that_it_shares(side):
    writer = side.open()
    for number, part in enumerate("acab"):
        writer.write(Entry(number, rows(v=[number]), "r1", part))
    writer.flush()
    writer.publish([])
    side.job(replaces=["ab"])
    assert side.delta().version() == 0
    side.job(rows(v=[9]), replaces=["a"])
    assert side.values() == [1, 3, 9]


def test_replacing_every_row_replaces_the_columns_too(side):
    side.job(rows(v=["a"], gone=[1]), part="old")
    side.job(rows(v=[1]), replaces=["old"])
    assert side.read().drop("time").rows(named=True) == [{"v": 1}]
    assert side.outside().height == 1


def test_a_run_without_rows_leaves_a_table_without_rows(side):
    target, mark = side.job(rows(v=[1]).clear())
    assert side.lake.sql("select * from press.drive").shape == (0, 2)
    assert side.sink.shows(target, mark)


@pytest.mark.parametrize("loss", ["table", "file", "replaced"])
def test_a_result_that_is_gone_is_not_taken_for_present(side, loss):
    target, mark = side.job(rows(v=[1]), part="p")
    assert side.sink.shows(target, mark)
    if loss == "table":
        shutil.rmtree(side.folder)
    elif loss == "file":
        next(side.folder.glob("*.parquet")).unlink()
    else:
        side.job(rows(v=[2]), replaces=["p"])
    assert not side.sink.shows(target, mark)
    with pytest.raises(OutputLost):
        side.sink.open(target, mark)
    side.job(rows(v=[3]), replaces=["p"])
    assert side.values()[-1] == 3


def test_discarded_rows_are_gone_from_the_disk(side):
    mark = side.write(side.open(), rows(v=[1]))
    assert not side.sink.shows(side.target(), mark)
    side.sink.discard(side.target())
    assert not list(side.folder.rglob("*.parquet"))
    with pytest.raises(OutputLost):
        side.open(mark)


def test_a_mark_from_a_newer_release_is_refused(side):
    with pytest.raises(StateError, match="newer release"):
        side.open({"version": 2})


def test_a_name_cannot_lead_out_of_the_lake(tmp_path):
    with pytest.raises(PipelineError, match="cannot name a table"):
        Lakeside(tmp_path, pipeline="../up").open()


@pytest.mark.parametrize("live", [True, False])
def test_a_disk_that_fails_at_any_step_loses_and_doubles_nothing(tmp_path, monkeypatch, live):
    calls_left = -1

    def failing(real):
        def call(*arguments):
            nonlocal calls_left
            calls_left -= 1
            if calls_left == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        return call

    monkeypatch.setattr(os, "fsync", failing(os.fsync))
    monkeypatch.setattr(os, "link", failing(os.link))
    for step in range(1, 100):
        side = Lakeside(tmp_path / str(step))
        side.job(rows(v=[1]))
        calls_left, mark, failures = step, None, 0
        while True:
            try:
                with closing(side.open(mark, live=live)) as writer:
                    if mark is None:
                        writer.write(Entry(9, rows(v=[0.5]), "r1", "p"))
                        mark = writer.flush()
                    writer.publish([])
                break
            except (OSError, Unavailable) as error:
                assert "No space left" in str(error)
                failures += 1
        calls_left = -1
        assert side.values() == [1, 0.5]
        assert len(list(side.folder.glob("*.parquet"))) == 3  # replaced, rewritten and new
        if not failures:
            break
    assert step > 6


def test_files_are_on_disk_before_the_commit_that_names_them(side, monkeypatch):
    synced, checked = set(), []
    fsync, link = os.fsync, os.link

    def noting(descriptor):
        synced.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    def checking(source, target):
        assert source.stat().st_ino in synced
        if target.suffix == ".json":
            assert side.folder.stat().st_ino in synced
        synced.discard(target.parent.stat().st_ino)
        checked.append(target.suffix)
        link(source, target)

    monkeypatch.setattr(os, "fsync", noting)
    monkeypatch.setattr(os, "link", checking)
    side.write(side.open(live=True), rows(v=[1]))
    assert checked == [".parquet", ".json"]
    assert (side.folder / "_delta_log").stat().st_ino in synced


def test_two_thousand_columns_are_stored_and_read(side):
    frame = rows(**{f"tag {i}": [i] for i in range(2000)})
    side.job(frame, frame)
    assert side.read().equals(pl.concat([frame, frame]))


def test_the_sink_loads_neither_duckdb_nor_deltalake():
    code = "import sys, taktline.lake.sink; print({'duckdb', 'deltalake'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
