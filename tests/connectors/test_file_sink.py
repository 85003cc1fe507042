import gzip
import os
from contextlib import closing

import polars as pl
import pytest
from file_rig import entry, read, rows_of, sink_at, stored, target_in

from taktline.model.errors import OutputLost, StateError, Unavailable
from taktline.model.options import OptionError
from taktline.model.sink import Entry

TEXT = ["out.jsonl", "out.json", "out.csv", "out.csv.gz", "out.jsonl.zst", "out.json.gz"]
ALL = [*TEXT, "out.parquet"]


def run(path, entries, mark=None, live=False, token="a", publish=True, **options):
    target = target_in(path.parent, live, token)
    with closing(sink_at(path, **options).open(target, mark)) as writer:
        for each in entries:
            writer.write(each)
        mark = stored(writer.flush())
        if publish and not live:
            writer.publish([])
            writer.publish([])
    return mark


def crash(writer, monkeypatch):
    """End a writer without letting it write another byte."""

    def fail(*_):
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", fail)
        writer.close()


@pytest.mark.parametrize("name", ALL)
def test_a_result_replaces_the_last_one_only_when_published(tmp_path, name):
    path = tmp_path / "new" / "folder" / name
    run(path, [entry(1)])
    path.chmod(0o640)
    mark = run(path, [entry(2), entry(3, a="x")], token="b", publish=False)
    assert read(path) == rows_of(entry(1))
    run(path, [], mark, token="b")
    assert read(path) == rows_of(entry(2), entry(3, a="x"))
    assert path.stat().st_mode & 0o777 == 0o640
    assert not list(path.parent.glob(".*"))


@pytest.mark.parametrize("name", ALL)
def test_an_empty_result_is_a_valid_file(tmp_path, name):
    mark = run(tmp_path / name, [])
    assert read(tmp_path / name) == []
    assert sink_at(tmp_path / name).shows(target_in(tmp_path), mark)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("fate", ["deleted", "edited", "overwritten"])
def test_a_result_that_was_touched_is_neither_shown_nor_continued(tmp_path, name, fate):
    path, target = tmp_path / name, target_in(tmp_path)
    mark = run(path, [entry(1)])
    assert sink_at(path).shows(target, mark)
    if fate == "deleted":
        path.unlink()
    elif fate == "edited":
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    else:
        run(path, [entry(2)], token="b")
    assert not sink_at(path).shows(target, mark)
    with pytest.raises(OutputLost, match="deleted or changed"):
        run(path, [], mark)


def test_a_result_is_continued_under_another_token(tmp_path):
    mark = run(tmp_path / "out.csv", [entry(1)], token="rebuilt")
    run(tmp_path / "out.csv", [entry(2)], mark)
    assert read(tmp_path / "out.csv") == rows_of(entry(1), entry(2))


def test_discarded_rows_are_not_mistaken_for_the_published_ones(tmp_path):
    path = tmp_path / "out.jsonl"
    first = run(path, [entry(1)], publish=False)
    run(path, [entry(2), entry(3)], first)
    second = run(path, [entry(4)], first, publish=False)
    sink_at(path).discard(target_in(tmp_path))
    assert not list(tmp_path.glob(".*"))
    with pytest.raises(OutputLost):
        run(path, [], second)


def test_large_entries_and_small_ones_keep_their_order(tmp_path):
    large = Entry(2, pl.DataFrame({"n": range(10**6, 2 * 10**6 + 200_000)}), "run", "part")
    run(tmp_path / "out.csv", [entry(1), large, entry(3)])
    assert pl.read_csv(tmp_path / "out.csv")["n"].to_list() == [1, 101, *large.frame["n"], 3, 103]


def test_a_parquet_result_has_widened_columns_and_every_value(tmp_path):
    path, big = tmp_path / "out.parquet", 2**53 + 1
    early = [entry(1, v=1, id=big, s={"a": 1}, late=None)]
    mark = run(path, early, publish=False)
    run(path, [entry(2, v=1.5, id=0.5, s={"a": 2.5, "b": "x"}, late="y")], mark)
    assert pl.read_parquet(path).drop("n").to_dicts()[::2] == [
        {"v": 1.0, "id": big, "s": {"a": 1.0, "b": None}, "late": None, "id_text": None},
        {"v": 1.5, "id": None, "s": {"a": 2.5, "b": "x"}, "late": "y", "id_text": "0.5"},
    ]
    run(path, [], mark)
    assert pl.read_parquet(path).schema == early[0].frame.schema
    assert pl.read_parquet(path).equals(early[0].frame)


@pytest.mark.parametrize("name", TEXT)
def test_a_live_file_is_valid_after_each_flush_and_grows_over_runs(tmp_path, name):
    path, entries = tmp_path / name, [entry(1), entry(2, a="x"), entry(3, b=1), entry(4)]
    with closing(sink_at(path).open(target_in(tmp_path, live=True), None)) as writer:
        for done, each in enumerate(entries, 1):
            writer.write(each)
            writer.flush()
            assert read(path) == rows_of(*entries[:done])
    run(path, [entry(1, c="y")], live=True, token="b")
    assert read(path) == rows_of(*entries, entry(1, c="y"))


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
@pytest.mark.parametrize("fate", ["deleted", "renamed", "emptied"])
def test_a_live_file_is_begun_anew_when_it_is_taken_away(tmp_path, name, fate):
    path, old = tmp_path / name, tmp_path / f"old-{name}"
    with closing(sink_at(path).open(target_in(tmp_path, live=True), None)) as writer:
        writer.write(entry(1))
        writer.flush()
        writer.write(entry(2))
        {
            "deleted": path.unlink,
            "renamed": lambda: path.rename(old),
            "emptied": lambda: path.write_text(""),
        }[fate]()
        writer.flush()
    assert read(path) == rows_of(entry(2))
    assert fate != "renamed" or read(old) == rows_of(entry(1))


@pytest.mark.parametrize("other", ["a longer copy", "other content", "another pipeline"])
def test_recovery_never_cuts_rows_that_are_not_its_own(tmp_path, monkeypatch, other):
    path = tmp_path / "out.jsonl"
    writer = sink_at(path).open(target_in(tmp_path, live=True), None)
    writer.write(entry(1))
    mark = stored(writer.flush())
    crash(writer, monkeypatch)
    if other == "a longer copy":
        (tmp_path / "copy").write_text(path.read_text() * 2)
        (tmp_path / "copy").replace(path)
    elif other == "other content":
        path.write_text('{"n":9}\n' * 50)
    else:
        run(path, [entry(9)], live=True, token="b")
    before = read(path)
    run(path, [entry(2)], mark, live=True)
    assert read(path) == before + rows_of(entry(2))


def test_lines_added_after_a_clean_stop_are_kept(tmp_path):
    path = tmp_path / "out.jsonl"
    mark = run(path, [entry(1)], live=True)
    with path.open("a") as file:
        file.write('{"n": 9}')
    run(path, [entry(2)], mark, live=True)
    assert read(path) == [*rows_of(entry(1)), {"n": "9"}, *rows_of(entry(2))]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("out.json", b'{"n": 9}'),
        ("out.csv", b"n\r\n9\r\n"),
        ("out.csv", b'n\n"9\n'),
        ("out.jsonl.gz", gzip.compress(b'{"n": 9}\n', mtime=0)[:-3]),
    ],
)
def test_a_file_that_cannot_take_rows_is_left_alone(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(Unavailable, match="Move it away"):
        run(tmp_path / name, [entry(1)], live=True)
    assert (tmp_path / name).read_bytes() == data


def test_live_parquet_files_are_numbered_on_after_readers_took_them(tmp_path):
    (tmp_path / "out-000007.parquet").write_text("earlier")
    mark = run(tmp_path / "out.parquet", [entry(1), entry(2, a="x")], live=True)
    assert read(tmp_path / "out-000008.parquet") == rows_of(entry(1), entry(2, a="x"))
    for path in tmp_path.glob("out*"):
        path.unlink()
    run(tmp_path / "out.parquet", [entry(3)], mark, live=True)
    assert [path.name for path in tmp_path.glob("out*")] == ["out-000009.parquet"]


@pytest.mark.parametrize("live", [False, True])
def test_a_second_writer_is_refused_also_through_a_link(tmp_path, live):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    link.symlink_to(path)
    with closing(sink_at(path).open(target_in(tmp_path, live), None)):
        for _ in range(2):
            with pytest.raises(Unavailable, match="another sink or pipeline"):
                run(link, [entry(1)], token="b")
    run(link, [entry(1)], token="b")
    assert link.is_symlink()
    assert read(path) == rows_of(entry(1))


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_only_a_regular_file_is_replaced(tmp_path, make):
    make(tmp_path / "out.csv")
    with pytest.raises(Unavailable, match="Name a file"):
        run(tmp_path / "out.csv", [entry(1)])


def test_the_format_option_wins_over_the_ending(tmp_path):
    run(tmp_path / "out.log", [entry(1), entry(2, a=0.5)], format={"csv": ";"})
    assert (tmp_path / "out.log").read_text() == "n;a\n1;\n101;\n2;0.5\n102;0.5\n"


@pytest.mark.parametrize(
    ("name", "words"), [("out.xyz", "names no format"), ("out.parquet.gz", "compresses itself")]
)
def test_a_path_that_cannot_be_written_is_refused_when_checked(name, words):
    with pytest.raises(OptionError, match=words):
        sink_at(name)


def test_a_mark_from_a_later_release_is_refused(tmp_path):
    mark = run(tmp_path / "out.csv", [entry(1)])
    with pytest.raises(StateError, match="newer release"):
        run(tmp_path / "out.csv", [], mark | {"version": 99})
