import hmac
import json

import polars as pl
import pytest
from shop import event, lines, stamp


@pytest.mark.parametrize("first", ["", "- deadband: n"])
def test_values_that_become_null_are_recorded_with_their_text_and_their_rows_go_on(shop, first):
    good = {"a": "1", "b": stamp(0), "c": 2, "d": "on", "e": "x-y", "f": [1, 2]}
    bad = {"a": "1,50", "b": "Montag", "c": "n. def.", "d": "stör", "e": "xy", "f": [1, 2, 3]}
    records = [event(0, n=0, **good), event(1, n=1, **bad), event(2, n=2, **good)]
    shop.write("in.jsonl", lines(records))
    shop.write(
        "p.yaml",
        f"""
        streams:
          s:
            read: {{file: in.jsonl}}
            time: ts
            steps:
              {first}
              - cast: {{a: integer}}
              - parse_time: b
              - scale: {{c: 10}}
              - map: {{d: {{"on": 1}}}}
              - split: {{field: e, separator: "-", into: [e, g]}}
              - regroup: {{field: f, each: [x, y]}}
            write: [lake]
        """,
    )
    shop.run()
    stored = shop.sql("select a, b, c, d, e, f from p.s order by n")
    assert stored.row(1) == (None,) * 6
    assert stored.drop("b").row(2) == (1, 20, 1, "x", [{"x": 1, "y": 2}])
    shown = json.loads(shop.command("rejects", "--format", "json").stdout)
    texts = bad | {"f": "[1,2,3]"}
    for reject, (name, text) in zip(shown, texts.items(), strict=True):
        assert reject["kind"] == "value"
        assert reject["reason"].startswith(f'{name}: "{text}" ')
        assert first or reject["raw"].strip() == records[1]


@pytest.mark.parametrize("spelling", ["${env:PSEUDONYM_KEY}", "{}"])
def test_the_key_of_anonymise_is_kept_nowhere_and_a_new_one_replaces_the_rows(
    shop, monkeypatch, spelling
):
    shop.write("in.jsonl", lines(event(n, who=f"worker {n}") for n in range(3)))
    keys, said = ["first-secret-0123456789", "other-secret-0123456789"], ""
    for key in keys:
        monkeypatch.setenv("PSEUDONYM_KEY", key)
        shop.write(
            "p.yaml",
            f"""
            streams:
              s:
                read: {{file: in.jsonl}}
                time: ts
                steps: [anonymise: {{fields: who, key: "{spelling.replace("{}", key)}"}}]
                write: [lake, file: out/s.csv]
            """,
        )
        done = shop.command("run", "p.yaml", check=True)
        said += done.stdout + done.stderr
        hashes = [hmac.new(key.encode(), b"worker %d" % n, "sha256").hexdigest() for n in range(3)]
        assert shop.column("p.s", "who") == sorted(hashes)
        assert pl.read_csv(shop.folder / "out/s.csv")["who"].to_list() == hashes
    files = [p for p in shop.folder.rglob("*") if p.is_file() and p.name != "p.yaml"]
    kept = said.encode() + b"".join(path.read_bytes() for path in files)
    assert b"anonymise" in kept
    assert b"secret-0123" not in kept
