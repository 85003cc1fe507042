"""Every step that touches the disk fails in turn, and each row must still come out once."""

import errno
import os
from contextlib import closing, suppress
from itertools import count

import pytest
from file_rig import entry, read, rows_of, sink_at, stored, target_in

NAMES = ["out.jsonl", "out.csv", "out.csv.gz", "out.json.zst", "out.parquet"]
ENTRIES = [entry(1), entry(2), entry(4, a="x,\ny"), entry(5, a="z"), entry(7, a="z", b=1)]


class Disk:
    """Fails at given steps. After a kill nothing more reaches the disk until the restart."""

    def __init__(self, monkeypatch, kills):
        self.kills = kills
        self.plan(())
        monkeypatch.setattr(os, "fsync", lambda descriptor: self.step())
        for name in ("write", "ftruncate", "replace", "unlink"):
            monkeypatch.setattr(os, name, self._guarded(name, getattr(os, name)))

    def plan(self, failing):
        self.failing, self.steps, self.dead = failing, 0, False

    def step(self):
        self.steps += 1
        if self.dead or self.steps in self.failing:
            self.dead = self.kills
            raise OSError(errno.ENOSPC, "No space left on device")

    def _guarded(self, name, call):
        def guarded(*arguments, **options):
            if name == "write" and self.steps + 1 in self.failing and not self.dead:
                call(arguments[0], arguments[1][: len(arguments[1]) // 2])
            self.step()
            return call(*arguments, **options)

        return guarded

    def trials(self, tmp_path):
        """A folder for each step, which fails, as does one of the recovery from it."""
        for step in count(1):
            self.plan({step, step + 1 + step % 7})
            (folder := tmp_path / str(step)).mkdir()
            yield folder
            if self.steps < step:
                self.plan(())
                assert step > 15
                return


@pytest.fixture(params=["killed", "full"])
def disk(request, monkeypatch):
    return Disk(monkeypatch, kills=request.param == "killed")


class Run:
    """Writes two entries between marks, and starts again from the stored mark after a fault."""

    def __init__(self, disk, path, live):
        self.disk, self.sink, self.target = disk, sink_at(path), target_in(path.parent, live)
        self.mark, self.done = None, 0

    def until_done(self, entries, tail=(), between=lambda: None):
        for _ in range(3):
            self.disk.dead = False
            with suppress(OSError), closing(self.sink.open(self.target, self.mark)) as writer:
                self._store(writer, 0)
                while pair := entries[self.done : self.done + 2]:
                    for each in pair:
                        writer.write(each)
                    self._store(writer, len(pair))
                for each in tail:
                    writer.write(each)
                seal = stored(writer.flush())
                if not self.target.live:
                    writer.publish([])
                    self.disk.step()
                return seal
            between()
        pytest.fail("two faults stopped three runs")

    def _store(self, writer, written):
        mark = stored(writer.flush())
        self.disk.step()
        self.mark, self.done = mark, self.done + written


@pytest.mark.parametrize("name", NAMES)
def test_a_finite_run_and_its_continuation_show_whole_results_only(disk, tmp_path, name):
    tail = [entry(3, window="open")]
    results = [rows_of(*ENTRIES[:2], *tail), rows_of(*ENTRIES)]
    for folder in disk.trials(tmp_path):
        path = folder / name

        def nothing_partial(path=path):
            assert not path.exists() or read(path) in results

        run = Run(disk, path, live=False)
        run.until_done(ENTRIES[:2], tail, nothing_partial)
        assert read(path) == results[0]
        seal = run.until_done(ENTRIES, (), nothing_partial)
        assert read(path) == results[1]
        assert run.sink.shows(run.target, seal)
        assert [other.name for other in folder.glob(".*") if other.suffix != ".lock"] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_live_run_writes_each_row_once(disk, tmp_path, name):
    for folder in disk.trials(tmp_path):
        run = Run(disk, folder / name, live=True)
        run.until_done(ENTRIES[:3])
        run.until_done(ENTRIES[:4])
        found = [row for path in sorted(folder.glob("out*")) for row in read(path)]
        assert found == rows_of(*ENTRIES[:4])


@pytest.mark.parametrize("name", ["out.json", "out.csv", "out.parquet"])
def test_rotating_the_file_after_a_fault_loses_and_doubles_nothing(disk, tmp_path, name):
    for folder in disk.trials(tmp_path):

        def rotate(folder=folder):
            for path in sorted(folder.glob("out*")):
                path.rename(folder / f"old{len(list(folder.glob('old*')))}{path.suffix}")

        Run(disk, folder / name, live=True).until_done(ENTRIES[:4], between=rotate)
        found = [row for path in sorted(folder.glob("o*")) for row in read(path)]
        assert found == rows_of(*ENTRIES[:4])


@pytest.mark.parametrize(
    ("name", "text"),
    [("out.csv", "n,z\n9,"), ("out.json", '[{"n": 9}]'), ("out.jsonl", '{"n": 9}')],
)
def test_the_rows_of_a_file_that_was_there_survive(disk, tmp_path, name, text):
    for folder in disk.trials(tmp_path):
        (folder / name).write_text(text)
        Run(disk, folder / name, live=True).until_done(ENTRIES[:3])
        assert read(folder / name) == [{"n": "9"}, *rows_of(*ENTRIES[:3])]
