import gzip
import shutil

import pytest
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
