import random
import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from servers import wait_until
from shop import ramp, said

from taktline import StateError

PIPELINE = """
    params: {follow: false, add: 0}
    streams:
      rows:
        read: {file: {path: in.jsonl, follow: ${follow}}}
        time: ts
        steps: [{compute: {n: "n + ${add}"}}]
        write: [lake, {file: out.csv}]
      sums:
        from: rows
        lateness: 0s
        steps: [{window: {every: 100s}}, {stats: {n: [sum]}}]
        write: [lake, {file: sums.csv}]
"""
COUNT = 30_000


@pytest.fixture(autouse=True)
def _pipeline(shop):
    shop.write("p.yaml", PIPELINE)


def assert_each_row_once(shop, count=COUNT, add=0, open_window=False):
    numbers = [n + add for n in range(count)]
    sums = [sum(numbers[n : n + 100]) for n in range(0, count, 100)][: -1 if open_window else None]
    assert shop.column("p.rows") == shop.cells() == numbers
    assert shop.column("p.sums", "n_sum") == shop.cells("sums.csv", "n_sum") == sums


def killed_until_done(shop, seed, *words):
    """Yields after each kill. Later runs live longer, so that a slow machine gets there too."""
    chance = random.Random(seed)
    for attempt in range(200):
        process = shop.start(*words)
        time.sleep(chance.uniform(0, 0.25 + 0.04 * attempt) if attempt else 0.02)
        if (status := shop.end(process, signal.SIGKILL)) != -signal.SIGKILL:
            assert status == 0, said(process)
            assert attempt
            return
        yield
    pytest.fail("the run never got to its end")


@pytest.mark.parametrize("seed", range(2))
def test_kills_at_random_moments_leave_each_row_exactly_once(shop, seed):
    shop.write("in.jsonl", ramp(0, COUNT - 5050) + "not a record\n")
    for _ in killed_until_done(shop, seed):
        assert shop.cells() in ([], list(range(COUNT - 5050)))
    shop.append("in.jsonl", ramp(COUNT - 5050, COUNT))
    list(killed_until_done(shop, seed + 1))
    assert_each_row_once(shop)
    assert shop.rejects()["raw"].to_list() == [b"not a record"]


def test_a_replacement_that_is_killed_shows_all_old_rows_or_all_new_ones(shop):
    shop.write("in.jsonl", ramp(0, COUNT))
    shop.run()
    for _ in killed_until_done(shop, 3, "--set", "add=7"):
        assert shop.column("p.rows") in (list(range(COUNT)), list(range(7, COUNT + 7)))
    assert_each_row_once(shop, add=7)


def test_kills_while_following_a_file_leave_each_row_exactly_once(shop):
    chance, text = random.Random(4), ramp(0, COUNT)
    cuts = sorted(chance.sample(range(len(text)), 7))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        shop.append("in.jsonl", text[start:end])
        process = shop.start("--set", "follow=true")
        time.sleep(chance.uniform(0.1, 0.9))
        assert shop.end(process, signal.SIGKILL) == -signal.SIGKILL, said(process)
    with shop.running(follow=True):
        wait_until(lambda: len(shop.cells()) >= COUNT)
    assert_each_row_once(shop, open_window=True)


def test_a_stopped_run_shows_what_it_has_and_the_next_completes_it(shop):
    shop.write("in.jsonl", ramp(0, 5 * COUNT))
    process = shop.start()
    wait_until(lambda: any(file.stat().st_size > 999 for file in shop.folder.glob(".out.csv*")))
    assert shop.end(process, signal.SIGINT) == 0
    shown = shop.cells()
    assert shop.column("p.rows") == shown == list(range(len(shown)))
    assert shop.run().rows_in == 5 * COUNT - len(shown) > 0
    assert_each_row_once(shop, 5 * COUNT)


def test_a_second_writer_is_told_who_holds_the_pipeline(shop):
    shop.write("in.jsonl", ramp(0, 10))
    process = shop.start("--set", "follow=true")
    wait_until(shop.cells)
    with pytest.raises(StateError, match=f"already running: process {process.pid} on"):
        shop.run(follow=True)


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("room", [20_000, 400_000])
def test_a_full_disk_ends_a_finite_run_clearly_and_loses_nothing(shop, room):
    shop.write("in.jsonl", ramp(0, COUNT))
    process = shop.start(preexec_fn=limit_files(room))
    assert shop.end(process, None) == 1
    assert "free space" in said(process) or "Nothing is lost" in said(process)
    assert "Traceback" not in said(process)
    shop.run()
    assert_each_row_once(shop)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_live_run_waits_out_a_full_disk(shop):
    shop.write("in.jsonl", ramp(0, COUNT))
    process = shop.start("--set", "follow=true", preexec_fn=limit_files(600_000))
    shop.hear(process, "cannot write")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: len(shop.cells()) >= COUNT)
    assert shop.end(process) == 0
    assert_each_row_once(shop, open_window=True)


def overwrite(path):
    path.write_bytes(b"\xff" * 5000)


def spoil_a_value(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("update state set value = zeroblob(40) where key like '%/stage/%'")


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("damage", [overwrite, spoil_a_value, cut_short, lambda p: p.unlink()])
def test_a_damaged_state_file_is_set_aside_and_doubles_no_row(shop, caplog, damage):
    shop.write("in.jsonl", ramp(0, 250))
    shop.run()
    damage(shop.data / "state/p/files/state.db")
    shop.append("in.jsonl", ramp(250, 500))
    shop.run()
    assert "is damaged" in caplog.text
    assert_each_row_once(shop, 500)


def test_state_from_a_newer_release_is_refused_untouched(shop):
    shop.write("in.jsonl", ramp(0, 5))
    shop.run()
    with closing(sqlite3.connect(path := shop.data / "state/p/files/state.db")) as db:
        db.execute("pragma user_version = 99")
    before = path.read_bytes()
    with pytest.raises(StateError, match="newer Taktline"):
        shop.run()
    assert path.read_bytes() == before
