"""Time new processes: with no kernel on disk, with each compiled at its first call, and with them on disk.

    python benchmarks/first_call.py --soybean soybean.tsv --release PYTHON

Times are CPU time, and all three must print the same, to six digits. See docs/performance.md.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SMALL = "print(po.best_response([[0, 1], [1, 0], [-1, -1]], [1, 2, 3]))"
STUDY = """
study = po.Study(3, 2, noise=po.Gaussian(), storage="trial.db")
for values in [0, 1], [1, 0], [-1, -1]:
    study.tell(study.ask(), values)
print(study.result().log_evidence)
"""
LARGE = "print(po.best_response(np.random.default_rng(0).normal(size=(100_000, 3)), np.ones(100_000)).value)"
LONG = """
rng = np.random.default_rng(0)
means = np.abs(rng.normal(size=(129, 5)))
for row in means:
    row[rng.choice(5, 2, replace=False)] = rng.uniform(1e-4, 2e-4, 2)
    row *= 10 / np.linalg.norm(row)
means[-1] = 0
print(po.best_response(means, np.append(np.ones(128), 30)).value)
"""
PAUSE = """
import time
from numba.core import event

class Pauses(event.Listener):
    starts, longest = [], 0.0

    def on_start(self, event):
        self.starts.append(time.process_time())

    def on_end(self, event):
        Pauses.longest = max(self.longest, time.process_time() - self.starts.pop())

event.register("numba:compile", Pauses())
means, ones = np.array([[0.9, 0.2], [0.6, 0.6], [0.2, 0.9], [0.3, 0.3]]), np.ones(4)
{work}
print(Pauses.longest)
"""
BALL = """
import cvxpy as cp

class InBall(po.ParetoFront):
    def domain(self, lam):
        return [cp.norm(lam - means, "fro") <= 0.2]

po.best_response(means, ones, problem=InBall())
"""
PAUSES = {
    "A run under the default rule": "po.simulate(means, noise=po.Gaussian(0.2), runs=1)",
    "A simulation that is all one kernel": (
        "po.simulate(means, noise=po.Gaussian(0.2), runs=1, stopping='heuristic', sampler='game')"
    ),
    "The front under a covariance": "po.best_response(means, ones, noise=po.Gaussian(cov=[[2, 1], [1, 2]]))",
    "A domain that is a ball": BALL,
}
"""The work with the largest kernels."""


def script(code):
    return ["-c", f"import numpy as np, paretoopt as po\n{code}"]


def children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def run(arguments, mode, cache, python=sys.executable):
    """The seconds that a new process takes, and what it prints."""
    settings = os.environ | {"PARETOOPT_JIT": mode, "NUMBA_CACHE_DIR": cache}
    with tempfile.TemporaryDirectory() as folder:
        start = children_seconds()
        done = subprocess.run(
            [python, *arguments], cwd=folder, env=settings, stdout=subprocess.PIPE, check=True
        )
        return children_seconds() - start, re.sub(
            rb"\d+\.\d{7,}", lambda x: b"%.6g" % float(x[0]), done.stdout
        )


def report(work, arguments):
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as filled:
        runs = run(arguments, "auto", empty), run(arguments, "always", filled), run(arguments, "auto", filled)
    (first, compiling, later), printed = zip(*runs, strict=True)
    assert len(set(printed)) == 1, printed
    print(
        f"| {work} | {first:.1f} s | {compiling:.1f} s | {compiling / first:.1f} | {later:.1f} s |",
        flush=True,
    )


def longest_pause(work, python):
    with tempfile.TemporaryDirectory() as empty:
        return float(run(script(PAUSE.format(work=work)), "always", empty, python)[1])


def report_pauses(release):
    print("\n| The longest pause to compile | Now | Version 0.1.0 |\n|---|---|---|")
    for name, work in PAUSES.items():
        before = f"{longest_pause(work, release):.0f} s" if release else "not run"
        print(f"| {name} | {longest_pause(work, sys.executable):.0f} s | {before} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soybean", type=Path, help="the soybean trial of kwstat/agridat, with tabs")
    parser.add_argument("--release", help="a Python that has version 0.1.0 installed")
    given = parser.parse_args()
    soybean = given.soybean
    print(
        "| A new process | First time | Compiling at once | Ratio | Kernels on disk |\n|---|---|---|---|---|"
    )
    report("A 3×2 `best_response`", script(SMALL))
    if soybean:
        columns = ["--arm", "gen", "--objectives", "yield,protein"]
        report(
            "`paretoopt analyze`, 58 soybean lines",
            ["-m", "paretoopt", "analyze", soybean.resolve(), *columns],
        )
    report("A stored study's first three asks and tells", script(STUDY))
    report("`paretoopt demo`", ["-m", "paretoopt", "demo"])
    report("A `best_response` on 100,000 arms", script(LARGE))
    report("One long search: a heavy arm below 128 rivals", script(LONG))
    report_pauses(given.release)


if __name__ == "__main__":
    main()
