import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shop import event, lines

from taktline import PipelineError
from taktline.engine.order import disk_sort
from taktline.model.time import INSTANT

PIPELINE = """
    streams:
      rows:
        read: {file: in.jsonl}
        time: ts
        steps: [{window: {every: 10s}}, {stats: {n: [first, last, count]}}]
        write: [{file: out.csv}]
"""
YEAR = 365 * 86400


@pytest.mark.parametrize("arrange", [reversed, lambda rows: random.Random(1).sample(rows, 50)])
@pytest.mark.parametrize("apart", [1, 7 * 86400])
def test_any_order_gives_the_result_of_a_sorted_file(shop, arrange, apart):
    shop.write("p.yaml", PIPELINE.replace("10s", f"{apart}s"))
    shop.write("in.jsonl", lines(arrange([event(n * apart, n=n) for n in range(50)])))
    summary = shop.run()
    assert shop.cells(column="n_first") == list(range(50))
    assert (summary.rows_in, summary.late, summary.rejected) == (50, 0, 0)


def test_a_file_grouped_by_tag_is_sorted_and_equal_times_keep_their_order(shop):
    shop.write("p.yaml", PIPELINE)
    shop.write("in.jsonl", lines(event(s, tag=f"t{n}", n=n) for n in range(4) for s in range(20)))
    shop.run()
    assert [shop.cells(column=f"n_{what}") for what in ("first", "last", "count")] == [
        [0, 0],
        [3, 3],
        [40, 40],
    ]


def test_a_clock_that_keeps_restarting_is_refused_until_the_user_decides(shop):
    shop.write("p.yaml", PIPELINE)
    rounds = (event(s, n=s * turn, mode=turn % 2) for turn in range(4) for s in range(20))
    shop.write("in.jsonl", lines(rounds))
    with pytest.raises(PipelineError, match=r'returning to its start, first in record 21.*"order'):
        shop.run()
    shop.write("p.yaml", PIPELINE + "        order: sort\n")
    shop.run()
    assert shop.cells(column="n_count") == [40, 40]


def test_a_row_stamped_years_ahead_is_set_aside_with_its_bytes(shop):
    shop.write("p.yaml", PIPELINE)
    rows = [event(n, n=n) for n in range(20)]
    shop.write("in.jsonl", lines([*rows[:5], stray := event(9 * YEAR, n=-1), *rows[5:]]))
    assert shop.run().rejected == 1
    assert shop.cells(column="n_count") == [10, 10]
    [(position, raw)] = shop.rejects().select("position", "raw").rows()
    assert position.endswith("in.jsonl, line 6")
    assert raw == stray.encode()


def test_a_real_jump_in_an_unsorted_file_is_followed(shop):
    shop.write("p.yaml", PIPELINE)
    shop.write("in.jsonl", lines(event(s, n=1) for s in [1, 0, 2, 3, YEAR, YEAR + 1]))
    assert shop.run().rejected == 0
    assert shop.cells(column="n_count") == [4, 2]


def test_no_message_is_sent_from_rows_that_then_prove_unsorted(shop, capfd, monkeypatch):
    monkeypatch.setattr("taktline.engine.intake.scan.CHUNK", 4096)
    monkeypatch.setattr("taktline.engine.finite.sweep.CHECKPOINT_EVERY", 0)
    shop.write("p.yaml", PIPELINE.replace("{file: out.csv}", "console"))
    shop.write("in.jsonl", lines(event(s, n=1) for s in [*range(1, 2000), 0]))
    shop.run()
    assert capfd.readouterr().out.count('"n_count":10}') == 200


@given(st.lists(st.lists(st.integers(0, 9), max_size=6), max_size=6))
def test_the_sort_on_disk_is_stable(tmp_path_factory, batches):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk_sort, "RUN_BYTES", 1)
        sort, times = disk_sort.DiskSort(tmp_path_factory.mktemp("sort")), []
        for batch in batches:
            batch = batch * 150
            rows = {"time": batch, "n": range(len(times), len(times) + len(batch))}
            sort.add(pl.DataFrame(rows, {"time": INSTANT, "n": pl.Int64}))
            times += batch
        order = [n for frame in sort.sorted() if frame.height for n in frame["n"]]
        sort.close()
    assert order == sorted(range(len(times)), key=times.__getitem__)
