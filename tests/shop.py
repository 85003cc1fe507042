"""A folder in which tests write pipelines and run them, in this process or in one of their own."""

import csv
import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from textwrap import dedent

from servers import wait_until

import taktline

START = datetime(2026, 3, 2, 8, tzinfo=UTC)

# Small chunks and a checkpoint after each, so that a short run has many moments worth a kill.
RESTLESS = """
from taktline.cli import main
from taktline.engine.finite import planning, sweep
from taktline.engine.intake import scan
import sys, taktline.services.pipelines, taktline.lake.sink
scan.CHUNK, sweep.CHECKPOINT_EVERY, sweep.PATIENCE = 2**15, 0, 1
print("ready", flush=True)
main()
"""


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def event(seconds, **fields):
    return json.dumps({"ts": stamp(seconds), **fields})


def lines(events):
    return "".join(f"{line}\n" for line in events)


def ramp(start, stop, step=1.0):
    """JSON lines whose field `n` counts up, `step` seconds apart."""
    return lines(event(n * step, n=n) for n in range(start, stop))


class Shop:
    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data"
        self._processes = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def load(self, name="p.yaml", **parameters):
        return taktline.load(self.folder / name, **parameters)

    def run(self, name="p.yaml", **parameters):
        return self.load(name, **parameters).run(self.data)

    @contextmanager
    def running(self, name="p.yaml", **parameters):
        """A live pipeline in a thread, stopped cleanly at the end."""
        pipeline, errors = self.load(name, **parameters), []

        def run():
            try:
                pipeline.run(self.data)
            except Exception as error:
                errors.append(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield pipeline
        finally:
            pipeline.stop()
            thread.join(60)
            if errors:
                raise errors[0]

    def command(self, *words, **options):
        call = [sys.executable, "-m", "taktline", *map(str, words), "--data", self.data]
        return subprocess.run(call, cwd=self.folder, capture_output=True, text=True, **options)

    def start(self, *words, **options):
        """`taktline run p.yaml` in a process of its own, once that has loaded its libraries."""
        call = [sys.executable, "-c", RESTLESS, "run", "p.yaml", *words, "--data", self.data]
        process = subprocess.Popen(
            call, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
        )
        process.said = []
        process.listener = threading.Thread(target=process.said.extend, args=[process.stderr])
        process.listener.start()
        self._processes.append(process)
        assert process.stdout.readline() == b"ready\n"
        return process

    def hear(self, process, words):
        wait_until(lambda: words in said(process))

    def end(self, process, how=signal.SIGTERM):
        """Send a signal, if any, and return the exit status."""
        if how:
            process.send_signal(how)
        process.wait(90)
        process.listener.join()
        return process.returncode

    def sql(self, query):
        return taktline.open_lake(self.data).sql(query)

    def column(self, table, name="n"):
        """A column of a lake table in ascending order; empty while there is no such table."""
        if table not in taktline.open_lake(self.data).tables():
            return []
        return self.sql(f"select {name} from {table} order by 1").to_series().to_list()

    def cells(self, name="out.csv", column="n"):
        if not (self.folder / name).exists():
            return []
        with (self.folder / name).open(newline="") as file:
            return [int(row[column]) for row in csv.DictReader(file) if row[column]]

    def rejects(self):
        return taktline.rejects(self.data)

    def close(self):
        for process in self._processes:
            self.end(process, signal.SIGKILL)
            process.stdout.close()
            process.stderr.close()


def said(process):
    return b"".join(process.said).decode()
