"""What `paretoopt run` adds to a call.

It is set beside the same commands started from a thread pool. The arms are tied, so a run ends at its budget.
The time counts all that `run` does after its imports, with the commits to a study in the temporary folder.
"""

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
from figures import scaled
from paretoopt import cli
from timing import Seconds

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


def a_call(way, calls, workers):
    with tempfile.TemporaryDirectory() as folder:
        start = clocks()
        way(calls, workers, f"{folder}/study.db")
        return (clocks() - start) / calls


def overhead(options):
    """What `paretoopt run` adds to a call, beside starting the same commands from a thread pool"""
    calls = max(20, scaled(options, 1000))
    a_call(with_run, min(calls, 200), 1)  # Imports and kernels.
    yield "a bare commit on this disk, by the clock", Seconds(a_call(bare_commits, 200, 1)[0])
    for workers in (1, 8):
        turns = [[a_call(way, calls, workers) for way in (with_threads, with_run)] for _ in range(3)]
        for clock, (pool, run) in zip(("by the clock", "processor time"), np.transpose(turns), strict=True):
            remark = f"{Seconds(run)} a call, and {Seconds(pool)} from the thread pool"
            yield f"workers={workers}, {clock}", Seconds(run - pool), remark
