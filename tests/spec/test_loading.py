from pathlib import Path

import pytest

from taktline import PipelineError

HEAD = "streams:\n  a:\n    read: {file: in.csv}\n"

MISTAKES = [
    (HEAD + "    stepz: []\n", 4, 'there is no option "stepz". Did you mean "steps"?'),
    (HEAD + "    steps:\n      - renam: {a: b}\n", 5, 'Did you mean "rename"?'),
    (HEAD + "    steps:\n      - dedupe:\n          withn: 1s\n", 6, 'Did you mean "within"?'),
    (HEAD + "    steps:\n      - dedupe: {within: 10}\n", 5, "expected a duration such as"),
    (HEAD + "    steps:\n      - dedupe:\n        within: 1s\n", 5, "Indent options under"),
    (HEAD + "    steps:\n      - stats: {x: [mean]}\n", 5, "window"),
    (HEAD + "    steps: [{window: strok}]\ntriggers: {stroke: {every: 1s}}\n", 4, '"stroke"?'),
    (HEAD + "triggers:\n  t: {sawtooth: {signal: x}}\n", 5, '"period" is missing'),
    (HEAD + "    fields:\n      x: {unti: A}\n", 5, 'Did you mean "unit"?'),
    (HEAD + "    write: [lake, lake]\n", 4, "twice"),
    (HEAD + "    write: {file: ./in.csv}\n", 4, "among this pipeline's inputs"),
    (HEAD.replace("in.csv", "'**/*.csv'") + "    write: {file: a/b.csv}\n", 4, "inputs. Write to"),
    (HEAD + "    read: {file: b.csv}\n", 4, "stands in line 3 already"),
    (HEAD + "  b:\n    from: aa\n", 5, 'there is no stream "aa". Did you mean "a"?'),
    (HEAD + "  b:\n    from: a\n    time: ts\n", 6, "belongs to the stream that reads"),
    (HEAD + "  A: {from: a}\n", 4, "by case only"),
    (HEAD + "  b: {from: c}\n  c: {from: b}\n", 4, "in a circle"),
    (HEAD + "  b: {write: [lake]}\n", 4, 'needs either "read"'),
    (HEAD + "  ../b: {from: a}\n", 4, "cannot name a table"),
    (HEAD + "    key: ${mashine}\nparams: {machine: 1}\n", 4, 'Did you mean "machine"?'),
    (HEAD + "    key: ${env:TAKTLINE_UNSET}\n", 4, "TAKTLINE_UNSET is not set"),
    (HEAD + "    key: ${k}\nparams: {k: }\n", 4, "--set k=VALUE"),
    (HEAD + "    key: ${k}\nparams: {k: 'x${k}'}\n", 5, "refers to itself"),
    (HEAD + "params: {k: 1}\nvariants: {v: {j: 2}}\n", 5, 'no parameter "j"'),
    (HEAD + "\tkey: x\n", 4, "not valid YAML"),
    (HEAD + "    key: &k [*k]\n", 4, "32 levels"),
    (HEAD + "plugins: [absent.py]\n", 4, "absent.py"),
    ("- a\n", 1, 'begins with "streams:"'),
]


@pytest.mark.parametrize(("text", "line", "words"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_is_given_with_line_and_remedy(shop, text, line, words):
    shop.write("p.yaml", text)
    with pytest.raises(PipelineError) as raised:
        shop.load()
    assert f"p.yaml:{line}: " in str(raised.value)
    assert words in str(raised.value)


def test_aliases_cannot_blow_up_a_small_file(shop):
    levels = "".join(f"  l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(12))
    shop.write("p.yaml", f"params:\n  l0: &l0 x\n{levels}{HEAD}")
    with pytest.raises(PipelineError, match="at most 200,000 values"):
        shop.load()


PARAMETERS = """
    params: {input: in.jsonl, machine: b1, limit: 1}
    variants: {trial: {machine: b2, limit: 2}}
    streams:
      a:
        read: {file: ${input}}
        steps: [{set: {machine: "${machine}", limit: ${limit}, serial: 007, note: "$${x}"}}]
        write: lake
"""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("b1", 1)),
        ({"variant": "trial"}, ("b2", 2)),
        ({"variant": "trial", "machine": "12", "limit": "2.5"}, ("12", 2.5)),
    ],
)
def test_the_caller_wins_over_the_variant_and_that_over_the_file(shop, given, expected):
    shop.write("p.yaml", PARAMETERS)
    shop.write("in.jsonl", '{"ts": "2026-03-02T08:00:00Z"}\n')
    shop.run(**given)
    rows = shop.sql('select machine, "limit", serial, note from p.a').rows()
    assert rows == [(*expected, "007", "${x}")]


def test_a_path_is_relative_to_whoever_gave_it(shop):
    shop.write("p.yaml", PARAMETERS)
    assert shop.load().graph.streams["a"].read.address() == str(shop.folder / "in.jsonl")
    given = shop.load(input="in.jsonl").graph.streams["a"].read.address()
    assert given == str(Path.cwd() / "in.jsonl")


def test_layout_and_input_names_are_no_change_but_a_parameter_is(shop):
    shop.write("p.yaml", PARAMETERS)
    shop.write("q.yaml", PARAMETERS.replace("write: lake", "write: [lake]  # all rows"))
    version = shop.load().graph.version
    assert shop.load("q.yaml", input="other.jsonl").graph.version == version
    assert shop.load(limit=3).graph.version != version


def test_a_secret_does_not_show_in_an_error(shop, monkeypatch):
    monkeypatch.setenv("PLANT_SECRET", "hunter2-hunter2")
    shop.write("p.yaml", HEAD + "    lateness: ${env:PLANT_SECRET}\n")
    with pytest.raises(PipelineError, match=r'not "\$\{env:PLANT_SECRET\}"'):
        shop.load()


def test_the_password_of_a_variant_is_not_stored(shop):
    shop.write(
        "p.yaml",
        PARAMETERS.replace("b2", "b2, password: sesame77").replace("1}", "1, password: x}"),
    )
    shop.write("in.jsonl", '{"ts": "2026-03-02T08:00:00Z"}\n')
    stored = shop.command("runs", shop.run().run).stdout
    assert stored.count("password: ***") == 2


def test_a_pipeline_can_name_its_own_step_and_an_edit_to_that_replaces_rows(shop):
    code = """
        import taktline

        @taktline.step
        def scale(frame, factor: int = 2):
            return frame.with_columns(n=frame["n"] * factor + {})
    """
    shop.write("in.jsonl", '{"ts": "2026-03-02T08:00:00Z", "n": 3}\n')
    shop.write(
        "p.yaml",
        "plugins: [mine.py]\nstreams:\n"
        "  a: {read: {file: in.jsonl}, steps: [{scale: {factor: 10}}], write: lake}",
    )
    for offset in (0, 1):
        shop.write("mine.py", code.format(offset))
        shop.run()
        assert shop.column("p.a") == [30 + offset]
