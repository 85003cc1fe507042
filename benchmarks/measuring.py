"""Times whole commands, and words the outcome."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
WORK = HERE / "work"
PEERS = WORK / "peers/bin/python"
TAKTLINE = Path(sys.executable).with_name("taktline")


@dataclass(frozen=True, order=True)
class Usage:
    wall: float
    cpu: float
    mib: float

    def __str__(self):
        return f"{self.wall:.2f} s, {self.cpu:.2f} CPU s, {self.mib:.0f} MiB"


# A child's peak memory starts from its parent's, so a small process stands between the two.
_STOPWATCH = """
import os, signal, sys, time
began = time.perf_counter()
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
open(sys.argv[1] + ".pid", "w").write(str(child))
_, status, used = os.wait4(child, 0)
wall, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
open(sys.argv[1], "w").write(f"{wall} {cpu} {used.ru_maxrss / 1024}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Timed:
    """A running command. Its standard error goes to `log`."""

    def __init__(self, *words, **options):
        self.log, self._usage = WORK / "log.txt", WORK / "usage.txt"
        call = [sys.executable, "-S", "-c", _STOPWATCH, self._usage, *words]
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(list(map(str, call)), stderr=log, **options)

    def cpu_so_far(self):
        pid = self._usage.with_suffix(".txt.pid").read_text()
        tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def wait(self):
        if self._process.wait(900):
            raise SystemExit(f"{self._process.args[5:]} failed:\n{self.log.read_text()}")
        return Usage(*map(float, self._usage.read_text().split()))

    def stop(self):
        self._process.terminate()
        return self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait(60)


def taktline(pipeline, variant=None, **parameters):
    """Start a run with an empty data folder and no earlier output."""
    shutil.rmtree(data := WORK / "data", ignore_errors=True)
    (WORK / "out.jsonl").unlink(missing_ok=True)
    settle()
    words = [word for name, value in parameters.items() for word in ("--set", f"{name}={value}")]
    words += ["--variant", variant] if variant else []
    return Timed(TAKTLINE, "run", HERE / pipeline, *words, "--data", data)


def settle():
    """Let the disk finish what the last command left it."""
    os.sync()
    time.sleep(0.2)


def median(values):
    return sorted(values)[len(values) // 2]


def report(job, measured, target="", met=None):
    verdict = {True: "met", False: "MISSED", None: ""}[met]
    print(f"| {job} | {measured} | {target} | {verdict} |", flush=True)
