import gzip
import os
from pathlib import Path

import pytest
import zstandard

from taktline.model.errors import InputError
from taktline.model.options import Scope
from taktline.model.source import Source

PACKERS = {"gz": gzip.compress, "zst": zstandard.ZstdCompressor(write_checksum=True).compress}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "line [1]"
    names = ["p10.csv", "p2.csv", "P3.csv", "a[1].txt", "a1.txt", "old/p1.csv", ".git/p0.csv"]
    for name in [*names, ".p4.csv", "p5.csv.part", "~$p2.csv", "p2.csv~", "Thumbs.db"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def files(folder, path, **options):
    return Source.build({"file": {"path": path, **options}}, Scope(folder)).files()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (".", ["a1.txt", "a[1].txt", "p2.csv", "P3.csv", "p10.csv"]),
        ("p*", ["p2.csv", "p10.csv"]),
        ("**/p*.csv", ["old/p1.csv", "p2.csv", "p10.csv"]),
        ("old/**", ["old/p1.csv"]),
        ("a[1].txt", ["a[1].txt"]),
        ("a[0-9].txt", ["a1.txt"]),
        ("*.part", ["p5.csv.part"]),
        (".p4.csv", [".p4.csv"]),
    ],
)
def test_a_path_names_its_files_in_natural_order(folder, path, expected):
    assert [Path(file.name) for file in files(folder, path)] == [folder / n for n in expected]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("p10.cvs", r'there is no file .*p10\.cvs\. Did you mean "p10\.csv"'),
        ("odl/p1.csv", 'Did you mean "old"'),
        ("*.json", r"no file matches .*a1\.txt"),
        ("..", r"has no files to read.*\*\*"),
    ],
)
def test_having_no_file_is_an_error_unless_following(folder, path, words):
    with pytest.raises(InputError, match=words):
        files(folder, path)
    assert files(folder, path, follow=True) == []


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"):
        files(tmp_path, "pipe", follow=True)


def test_the_stamp_changes_when_a_file_is_replaced_by_one_of_equal_size_and_date(folder):
    [before] = files(folder, "p2.csv")
    status = (folder / "p2.csv").stat()
    os.utime((folder / "P3.csv").replace(folder / "p2.csv"), ns=(0, status.st_mtime_ns))
    [after] = files(folder, "p2.csv")
    assert before.size == after.size
    assert before.stamp != after.stamp


@pytest.mark.parametrize("ending", PACKERS)
def test_all_members_of_a_compressed_file_are_read(tmp_path, ending):
    parts = [b"first\n", b"", os.urandom(50_000), b"0" * 3_000_000]
    (tmp_path / f"a.{ending.upper()}").write_bytes(b"".join(map(PACKERS[ending], parts)))
    with files(tmp_path, "a.*")[0].open() as file:
        assert file.read(3) + file.read() == b"".join(parts)


@pytest.mark.parametrize("ending", PACKERS)
def test_a_cut_or_damaged_file_never_passes_for_a_whole_one(tmp_path, ending):
    packed = PACKERS[ending](bytes(range(256)) * 20)
    flipped = packed[:100] + bytes([packed[100] ^ 1]) + packed[101:]
    for data, error in [(packed[:-2], EOFError), (flipped, InputError), (b"a,b\n1,2", InputError)]:
        (tmp_path / f"a.{ending}").write_bytes(data)
        with files(tmp_path, "a.*")[0].open() as file:
            for _ in range(2):
                with pytest.raises(error):
                    file.read()
