"""Time new processes: with no kernel on disk, with each compiled at its first call, and with them on disk.

    python benchmarks/first_call.py --soybean soybean.tsv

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


def script(code):
    return ["-c", f"import numpy as np, paretoopt as po\n{code}"]


def children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def run(arguments, mode, cache):
    """The seconds that a new process takes, and what it prints."""
    settings = os.environ | {"PARETOOPT_JIT": mode, "NUMBA_CACHE_DIR": cache}
    with tempfile.TemporaryDirectory() as folder:
        start = children_seconds()
        done = subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=settings, stdout=subprocess.PIPE, check=True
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soybean", type=Path, help="the soybean trial of kwstat/agridat, with tabs")
    soybean = parser.parse_args().soybean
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


if __name__ == "__main__":
    main()
