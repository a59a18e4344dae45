"""Time what `paretoopt run` adds to a call: python benchmarks/run.py [--calls N] [--folder DIR]

It is set beside the same commands started from a thread pool. The arms are tied, so a run ends at its budget.
The time counts all that `run` does after its imports, the commits to the study in --folder included.
"""

import argparse
import contextlib
import functools
import io
import os
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import paretoopt as po
from paretoopt import cli

SCORE = "echo $(( ($1 * 7919 + $2 * 31) % 100 < 50 ))"


def words(arm, item):
    return ["sh", "-c", SCORE, "sh", str(arm), str(item)]


def with_threads(calls, workers, _):
    start = functools.partial(subprocess.run, capture_output=True, check=True)
    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(start, [words(n % 3, n) for n in range(calls)]))


def with_run(calls, workers, file):
    flags = f"--arms 0,1,2 --objectives right --noise bernoulli --items {10 * calls} --delta 1e-9 --seed 0"
    limits = f"--budget {calls} --workers {workers}"
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        cli.main(["run", file, *flags.split(), *limits.split(), "--", *words("{arm}", "{item}")])
    assert po.Study.load(file).samples == calls


def bare_commits(calls, _, file):
    """The least that it takes to have each call on the disk."""
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
        database.execute("CREATE TABLE calls (number)")
        for number in range(calls):
            database.execute("INSERT INTO calls VALUES (?)", [number])


def clocks():
    """The time on the wall, and that of the processor, for this process and its children."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def milliseconds(way, calls, workers, folder):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        start = clocks()
        way(calls, workers, f"{scratch}/study.db")
        return 1e3 * (clocks() - start) / calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", help="Where the study is kept. By default, the temporary folder.")
    options = parser.parse_args()
    os.environ.setdefault("PARETOOPT_JIT", "always")
    milliseconds(with_run, 200, 1, options.folder)  # Imports and kernels.
    print(f"A bare commit takes {milliseconds(bare_commits, 200, 1, options.folder)[0]:.1f} ms on this disk.")
    print("ms a call  workers  thread pool    run  added")
    for workers in (1, 8):
        rounds = [
            [milliseconds(way, options.calls, workers, options.folder) for way in (with_threads, with_run)]
            for _ in range(options.repeats)
        ]
        for clock, (pool, run) in zip(("wall", "processor"), np.median(rounds, axis=0).T, strict=True):
            print(f"{clock:9}  {workers:7}  {pool:11.1f}  {run:5.1f}  {run - pool:5.1f}")


if __name__ == "__main__":
    main()
