import io
import json
import os
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from file_rig import entry, target_in

from taktline.model.options import OptionError
from taktline.model.sink import Sink


def show(target, entries, format=None):
    with closing(Sink.build({"console": format}).open(target, None)) as writer:
        for each in entries:
            writer.write(each)
            writer.flush()


def test_rows_are_json_lines_by_default_also_in_a_notebook(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    show(target_in(tmp_path), [entry(1, a="é")])
    assert sys.stdout.getvalue() == '{"n":1,"a":"é"}\n{"n":101,"a":"é"}\n'


def test_csv_gets_a_new_header_when_columns_are_added(tmp_path, capsys):
    show(target_in(tmp_path), [entry(1), entry(2, a="x"), entry(3)], "csv")
    assert capsys.readouterr().out == "n\n1\n101\nn,a\n2,x\n102,x\n3,\n103,\n"


@pytest.mark.parametrize(("numbers", "expected"), [([], []), ([1, 2], [1, 101, 2, 102])])
def test_json_is_one_array(tmp_path, capsys, numbers, expected):
    show(target_in(tmp_path), map(entry, numbers), "json")
    assert [row["n"] for row in json.loads(capsys.readouterr().out)] == expected


def test_a_closed_pipe_is_one_warning(tmp_path, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    warnings = []
    with os.fdopen(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        show(replace(target_in(tmp_path), warn=warnings.append), [entry(1), entry(2)], "json")
    assert warnings == ["standard output was closed, so no more rows are printed."]


def test_parquet_is_not_printed():
    with pytest.raises(OptionError, match="cannot be printed"):
        Sink.build({"console": "parquet"})
