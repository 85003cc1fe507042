import random
from collections import Counter

import polars as pl
import pytest

from taktline.model.errors import PipelineError
from taktline.model.time import SECOND
from taktline.steps.rules import grid
from taktline.testing import assert_batch_invariant, run_steps


def filled(frame):
    """Each row's values that are not null, with the time in seconds."""
    frame = frame.with_columns(pl.col("time").to_physical() // SECOND)
    return [{n: v for n, v in row.items() if v is not None} for row in frame.to_dicts()]


def pivoted(records, tolerance, duplicates):
    scans = {}
    for record in records:
        own = scans.setdefault(record["k"], [])
        if not own or record["time"] > own[-1][0]["time"] + tolerance:
            own.append([])
        own[-1].append(record)
    for key in sorted(scans):
        for scan in scans[key]:
            lines, seen = {}, Counter()
            for record in scan:
                tag = record["tag"]
                if duplicates != "first" or not seen[tag]:
                    lines.setdefault(seen[tag] if duplicates == "all" else 0, {})[tag] = record
                seen[tag] += 1
            for line in lines.values():
                row = {tag: record["value"] for tag, record in line.items()}
                marks = {f"{tag}_q": record["q"] for tag, record in line.items()}
                row |= {"q": marks.popitem()[1]} if len(set(marks.values())) == 1 else marks
                yield row, key, min(record["time"] for record in line.values()), scan[0]["time"]


@pytest.mark.parametrize("duplicates", ["all", "first", "last"])
@pytest.mark.parametrize("tolerance", [0, 2])
def test_pivot_agrees_with_a_loop_over_the_rows(rows, tolerance, duplicates):
    draw = random.Random(tolerance).choices
    given = rows(
        time=sorted(draw(range(40), k=300)),
        k=draw("xyz", k=300),
        tag=draw("abc", k=300),
        value=range(300),
        q=draw([0, 192, 192], k=300),
    )
    expected = [
        row | {"k": key, "time": own if duplicates == "all" else begun}
        for row, key, own, begun in pivoted(filled(given), tolerance, duplicates)
    ]
    rule = {"pivot": {"tolerance": f"{tolerance}s", "duplicates": duplicates}}
    run = run_steps([rule], given, key=["k"], cuts=[1, 90, 91, 200], restore=True, progress=True)
    assert filled(run.frame.sort("k", maintain_order=True)) == expected
    assert run.filtered == 300 - sum(tag in row for row in expected for tag in "abc")
    assert_batch_invariant([rule], given.head(40), key=["k"], examples=4)


def test_each_tag_keeps_a_type_of_its_own(rows):
    values = {
        "count": ["1", "2", "broken"],
        "level": ["1", "2.5", "3"],
        "serial": ["007", "8", "1.50"],
        "open": ["TRUE", "false", "7"],
        "order": ["9007199254740993", "1", "0.5"],
        "code": ["1", "2", "3"],
    }
    given = rows(
        time=[n for n in range(3) for _ in values],
        tag=[*values] * 3,
        value=[own[n] for n in range(3) for own in values.values()],
    )
    rule = {"pivot": {"types": {"code": "text"}}}
    assert run_steps([rule], given).frame.drop("time").to_dict(as_series=False) == {
        "count": [1, 2, None],
        "count_text": [None, None, "broken"],
        "level": [1, 2.5, 3],
        "serial": ["007", "8", "1.50"],
        "open": [True, False, None],
        "open_text": [None, None, "7"],
        "order": [2**53 + 1, 1, None],
        "order_text": [None, None, "0.5"],
        "code": ["1", "2", "3"],
    }
    assert_batch_invariant([rule], given, examples=8)


def test_rows_without_a_tag_or_beyond_max_tags_are_rejected(rows):
    given = rows(tag=["a", None, "b", "c", "a", ""], value=range(6))
    run = run_steps([{"pivot": {"max_tags": 2}}], given, cuts=[3], restore=True)
    assert [row.get("a", row.get("b")) for row in filled(run.frame)] == [0, 2, 4]
    assert run.rejected["value"].to_list() == [1, 3, 5]
    assert 'Raise "max_tags"' in run.rejected["__reason"][1]


def test_any_text_can_be_a_tag(rows):
    tags = ["*", "^a$", "a.b", "time", "k"]
    given = rows(time=[0] * 5, k=["m"] * 5, tag=tags, value=range(5))
    assert filled(run_steps(["pivot"], given, key=["k"]).frame) == [
        {"time": 0, "k": "m", "*": 0, "^a$": 1, "a.b": 2, "time_tag": 3, "k_tag": 4}
    ]


def test_too_many_cells_at_once_are_refused_but_silent_tags_cost_nothing(rows, monkeypatch):
    monkeypatch.setattr(grid, "MAX_VALUES", 99)
    tags = [*"abcdefghij"]
    with pytest.raises(PipelineError, match=r'10 scans of 10 tags .* "tolerance"'):
        run_steps(["pivot"], rows(tag=tags, value=range(10)))
    given = rows(time=[0] * 10 + [*range(1, 51)], tag=tags + ["a"] * 50, value=range(60))
    assert run_steps(["pivot"], given, cuts=[11]).frame.shape == (51, 11)


def test_pivot_undoes_unpivot(rows):
    given = rows(k=["m", "n", "m"], a=[1.5, None, 3], b=["x", "007", None], c=[True, None, False])
    run = run_steps(["unpivot", "pivot"], given, key=["k"])
    assert filled(run.frame.sort("time")) == filled(given)
