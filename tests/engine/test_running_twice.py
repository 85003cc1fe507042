import gzip
import shutil

import pytest
from servers import wait_until
from shop import ramp

from taktline import InputError, PipelineError, StateError

ROWS = """
    params: {input: in/*, add: 0}
    streams:
      rows:
        read: {file: "${input}"}
        time: ts
        steps: [{compute: {n: "n + ${add}"}}]
        write: [lake, {file: out.csv}]
"""
WINDOWS = ROWS.replace("}}]", "}}, {window: {every: 10s}}, {stats: {n: [sum]}}]")
both = pytest.mark.parametrize("text", [ROWS, WINDOWS], ids=["rows", "windows"])


def expected(text, numbers):
    if text is ROWS:
        return list(numbers)
    return [sum(n for n in numbers if n // 10 == w) for w in sorted({n // 10 for n in numbers})]


def assert_holds(shop, text, lake, file=None):
    name = "n" if text is ROWS else "n_sum"
    assert shop.column("p.rows", name) == sorted(expected(text, lake))
    assert shop.cells(column=name) == expected(text, file or lake)


@both
def test_the_same_input_adds_nothing_under_any_name_or_compression(shop, text):
    shop.write("p.yaml", text)
    first = shop.write("in/a.jsonl", ramp(0, 25))
    assert shop.run().rows_in == 25
    assert shop.run().rows_in == 0
    (shop.folder / "in/b.jsonl.gz").write_bytes(gzip.compress(first.read_bytes()))
    assert shop.run().rows_in == 0
    first.unlink()
    assert shop.run().rows_in == 0
    assert_holds(shop, text, range(25))


@both
def test_a_grown_file_resumes_and_completes_its_last_window(shop, text):
    shop.write("p.yaml", text)
    shop.write("in/a.jsonl", ramp(0, 25))
    shop.run()
    for start in (25, 32):
        shop.append("in/a.jsonl", ramp(start, start + 7))
        assert shop.run().rows_in == 7
        assert_holds(shop, text, range(start + 7))


@both
def test_a_half_written_last_line_is_read_again_when_it_is_whole(shop, text):
    shop.write("p.yaml", text)
    shop.write("in/a.jsonl", ramp(0, 25)[:-9])
    assert shop.run().rejected == 1
    shop.append("in/a.jsonl", ramp(0, 25)[-9:])
    shop.run()
    assert_holds(shop, text, range(25))
    assert shop.rejects().is_empty()


@both
def test_other_content_under_the_same_name_adds_to_the_lake_and_replaces_the_file(shop, text):
    shop.write("p.yaml", text)
    for start in (0, 20):
        shop.write("in/a.jsonl", ramp(start, start + 20))
        shop.run()
    assert_holds(shop, text, range(40), range(20, 40))
    shop.write("in/a.jsonl", ramp(0, 20))
    shop.run()
    assert_holds(shop, text, range(40), range(20))


@both
def test_a_folder_whose_old_files_are_archived_goes_on_across_them(shop, text):
    shop.write("p.yaml", text)
    old = shop.write("in/1.jsonl", ramp(0, 15))
    shop.write("in/2.jsonl", ramp(15, 25))
    shop.run()
    old.unlink()
    shop.write("in/3.jsonl", ramp(25, 40))
    shop.run()
    assert_holds(shop, text, range(40), range(15, 40))


@both
def test_an_earlier_file_that_turns_up_later_takes_its_place(shop, text):
    shop.write("p.yaml", text)
    shop.write("in/2.jsonl", ramp(15, 30))
    shop.run()
    shop.write("in/1.jsonl", ramp(0, 15))
    shop.run()
    name = "n" if text is ROWS else "n_sum"
    assert shop.column("p.rows", name) == sorted(shop.cells(column=name))
    assert shop.column("p.rows", name) == expected(text, range(30))


@both
def test_deleted_results_are_rebuilt(shop, text):
    shop.write("p.yaml", text)
    shop.write("in/a.jsonl", ramp(0, 25))
    shop.run()
    runs = shop.column("p.rows", "_run")
    (shop.folder / "out.csv").unlink()
    shop.run()
    assert_holds(shop, text, range(25))
    assert shop.column("p.rows", "_run") == runs
    shop.append("in/a.jsonl", ramp(25, 30))
    assert shop.run().rows_in == 5
    assert_holds(shop, text, range(30))
    (shop.folder / "out.csv").unlink()
    shop.append("in/a.jsonl", ramp(30, 35))
    shop.run()
    assert_holds(shop, text, range(35))
    shutil.rmtree(shop.data / "lake")
    shop.run()
    assert_holds(shop, text, range(35))


def test_a_changed_parameter_replaces_the_rows_of_that_input_alone(shop):
    shop.write("p.yaml", ROWS)
    shop.write("in/a.jsonl", ramp(0, 3))
    second = shop.write("in/b.jsonl", ramp(3, 6))
    shop.run()
    shop.run(input=second, add=100)
    assert shop.column("p.rows") == [0, 1, 2, 103, 104, 105]
    shop.run()
    assert_holds(shop, ROWS, range(6))


def test_windows_that_span_other_inputs_are_not_replaced(shop):
    shop.write("p.yaml", WINDOWS)
    shop.write("in/a.jsonl", ramp(0, 15))
    second = shop.write("in/b.jsonl", ramp(15, 30))
    shop.run()
    with pytest.raises(StateError, match=r"windows also span other inputs \(.*a.jsonl\)"):
        shop.run(input=second, add=1)
    assert_holds(shop, WINDOWS, range(30))
    shop.run(add=1)
    assert shop.column("p.rows", "n_sum") == [55, 155, 255]


@both
@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('"n + ', '"nn + ', PipelineError),
        ("time: ts", "time: {field: ts, format: '%d'}", Exception),
    ],
)
def test_a_change_that_fails_replaces_nothing(shop, text, old, new, error):
    shop.write("p.yaml", text)
    shop.write("in/a.jsonl", ramp(0, 25))
    shop.run()
    shop.write("p.yaml", text.replace(old, new))
    for _ in range(2):
        with pytest.raises(error, match=r'no field "nn". Did you mean "n"|rejects|format'):
            shop.run()
    assert_holds(shop, text, range(25))
    shop.write("p.yaml", text)
    assert shop.run().rows_in == 0
    assert not list(shop.folder.glob(".*"))


def test_nothing_but_rejects_is_a_failure_that_keeps_them(shop):
    shop.write("p.yaml", ROWS)
    shop.write("in/a.jsonl", "one\ntwo\n")
    for _ in range(2):
        with pytest.raises(InputError, match=r"nothing but rejects.*a.jsonl, line 1"):
            shop.run()
    assert shop.rejects()["raw"].to_list() == [b"one", b"two"]


def test_a_lake_row_leads_back_to_the_pipeline_that_made_it(shop):
    shop.write("p.yaml", ROWS)
    shop.write("in/a.jsonl", ramp(0, 1))
    shop.run(add=5)
    shop.write("p.yaml", "edited")
    shown = shop.command("runs", shop.column("p.rows", "_run")[0]).stdout
    assert "# add = '5'" in shown
    assert "compute: {n:" in shown


@both
def test_taking_the_lake_out_and_putting_it_back_doubles_nothing(shop, text):
    shop.write("in/a.jsonl", ramp(0, 25))
    for version in (text, text.replace("lake, ", ""), text.replace("lake, ", "console, "), text):
        shop.write("p.yaml", version)
        shop.run()
    assert_holds(shop, text, range(25))


def test_new_rows_that_overlap_archived_ones_are_added_beside_them(shop):
    shop.write("p.yaml", WINDOWS)
    old = shop.write("in/1.jsonl", ramp(0, 10))
    shop.write("in/2.jsonl", ramp(10, 20))
    shop.run()
    old.unlink()
    overlapping = shop.write("in/3.jsonl", ramp(3, 6))
    for _ in range(2):
        shop.run()
        assert shop.column("p.rows", "n_sum") == [12, 45, 145]
        assert shop.cells(column="n_sum") == [12, 145]
    shop.write("in/4.jsonl", ramp(20, 30))
    shop.run()
    overlapping.unlink()
    shop.run()
    assert shop.column("p.rows", "n_sum") == [12, 45, 145, 245]
    assert shop.cells(column="n_sum") == [145, 245]


def test_mending_two_swapped_paths_replaces_the_rows(shop):
    shop.write("a.jsonl", ramp(0, 2))
    shop.write("b.jsonl", ramp(5, 7))
    for files in ("ba", "ab"):
        pairs = zip("ab", files, strict=True)
        streams = (f"  {s}: {{read: {{file: {f}.jsonl}}, write: lake}}\n" for s, f in pairs)
        shop.write("p.yaml", "streams:\n" + "".join(streams))
        shop.run()
    assert (shop.column("p.a"), shop.column("p.b")) == ([0, 1], [5, 6])


def test_following_goes_on_where_a_finite_run_ended_and_cannot_be_undone_silently(shop):
    shop.write("p.yaml", ROWS)
    shop.write("in/a.jsonl", ramp(0, 5))
    shop.run()
    shop.write("live/p.yaml", ROWS.replace('"${input}"', "{path: ../in, follow: true}"))
    shop.append("in/a.jsonl", ramp(5, 8))
    with shop.running("live/p.yaml"):
        wait_until(lambda: shop.cells("live/out.csv"))
    with pytest.raises(StateError, match="a live run has stored"):
        shop.run()
    assert shop.column("p.rows") == list(range(8))


def test_a_stopped_run_says_so_and_leaves_a_complete_result_file_alone(shop, caplog):
    shop.write("p.yaml", ROWS)
    shop.write("in/a.jsonl", ramp(0, 5))
    shop.run()
    shop.write("in/a.jsonl", ramp(10, 20))
    pipeline = shop.load()
    pipeline.stop()
    assert pipeline.run(shop.data).stopped
    assert "stopped before the end" in caplog.text
    assert shop.cells() == list(range(5))
    shop.run()
    assert_holds(shop, ROWS, [*range(5), *range(10, 20)], range(10, 20))


@both
def test_a_file_that_failed_halfway_can_be_removed(shop, text, monkeypatch):
    monkeypatch.setattr("taktline.engine.intake.scan.CHUNK", 4096)
    monkeypatch.setattr("taktline.engine.finite.sweep.CHECKPOINT_EVERY", 0)
    shop.write("p.yaml", text)
    shop.write("in/a.jsonl", ramp(0, 25))
    shop.run()
    broken = shop.folder / "in/b.jsonl.gz"
    broken.write_bytes(gzip.compress(ramp(25, 50_000).encode())[:-99])
    with pytest.raises(InputError, match="cut short"):
        shop.run()
    broken.unlink()
    shop.run()
    assert_holds(shop, text, range(25))
