"""Real processes, killed at random moments, with a file in place of the engine's state."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

PROGRAM = """
import json, sys
from pathlib import Path
from lake.lakeside import Lakeside, rows
from taktline.lake import log, upkeep
from taktline.model.sink import Entry

log.CHECKPOINT_EVERY, upkeep.MERGE_AT = 10, 5
data, token, kind, last = Path(sys.argv[1]), sys.argv[2], sys.argv[3], int(sys.argv[4])
side, state = Lakeside(data), data / token
done, mark = json.loads(state.read_text()) if state.exists() else (0, None)
writer = side.open(mark, token, kind == "live")
for n in range(done + 1, last + 1):
    extra = {f"{token}{n // 10}": [n], "v": [n if n < 12 else n + 0.5]}
    writer.write(Entry(2 * n, rows(who=[token], n=[n], **extra), "r1", token))
    state.with_suffix(".new").write_text(json.dumps([n, mark := writer.flush()]))
    state.with_suffix(".new").replace(state)
    if kind == "finite" and n % 3 == 0:
        side.write(writer, rows(who=["tail"], n=[n]), "tail")
        writer.publish(["tail"])
        writer = side.open(mark, token)
    print(n, flush=True)
if kind == "finite":
    side.write(writer, rows(who=["tail"], n=[last]), "tail")
    writer.publish(["tail"])
"""
WRITERS = {"a": "live", "b": "live", "c": "finite"}
LAST = 30


def start(side, token, last):
    return subprocess.Popen(
        [sys.executable, "-c", PROGRAM, side.data, token, WRITERS[token], str(last)],
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
    )


def test_writers_that_share_a_table_and_are_killed_leave_each_row_once(side):
    chance = random.Random(2)
    for _ in range(3):
        for process in [start(side, token, LAST) for token in WRITERS]:
            with process:
                process.stdout.readline()
                time.sleep(chance.uniform(0, 0.03))
                process.kill()

    processes = [start(side, token, LAST + 20) for token in WRITERS]
    while any(process.poll() is None for process in processes):
        seen = side.lake.sql("select who, list(n) n from press.drive group by who")
        for who, numbers in seen.rows():
            assert len(numbers) == 1 if who == "tail" else max(numbers) == len(numbers)
    for process in processes:
        process.communicate()
        assert process.returncode == 0

    numbers = range(1, LAST + 21)
    expected = [(who, n, n if n < 12 else n + 0.5) for who in WRITERS for n in numbers]
    expected.append(("tail", LAST + 20, None))
    assert side.read().select("who", "n", "v").sort("who", "n").rows() == expected
    assert side.outside().height == len(expected)
