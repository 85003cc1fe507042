"""Runs the jobs that are named, or all, and prints a Markdown table."""

import sys

from benchmarks import exports, files, live, rules
from benchmarks.measuring import WORK

JOBS = [files.harmonise, files.large, files.lake, files.small, live.mqtt, live.latency, live.idle]
JOBS += [rules.alone, rules.chains]
JOBS += [exports.exports, exports.inspect]

if __name__ == "__main__":
    by_name = {job.__name__: job for job in JOBS}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"There is no job {unknown.pop()}. Choose from: {', '.join(by_name)}.")
    WORK.mkdir(exist_ok=True)
    print("| Job | Measured | Target | |\n|---|---|---|---|")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
