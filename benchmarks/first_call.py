"""New processes: how long they take to start, and to compile. Times are CPU time."""

import os
import re
import subprocess
import sys
import tempfile

from figures import data
from timing import Seconds, beside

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


def start(name, arguments):
    """All three ways must print the same, to six digits."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as filled:
        runs = run(arguments, "auto", empty), run(arguments, "always", filled), run(arguments, "auto", filled)
    seconds, printed = zip(*runs, strict=True)
    assert len(set(printed)) == 1, printed
    first, compiling, later = map(Seconds, seconds)
    return name, first, beside("compiling at once", compiling, first), f"with kernels on disk: {later}"


def starts(options):
    """A new process with no kernel on disk, beside compiling each at once, and having them on disk"""
    yield start("a 3×2 best_response", script(SMALL))
    yield start("a stored study's first three asks and tells", script(STUDY))
    yield start("paretoopt demo", ["-m", "paretoopt", "demo"])
    yield start("a best_response on 100,000 arms", script(LARGE))
    yield start("one long search: a heavy arm below 128 rivals", script(LONG))
    soybean = [data(options, "soybean.tsv"), "--arm", "gen", "--objectives", "yield,protein"]
    yield start("paretoopt analyze, 58 soybean lines", ["-m", "paretoopt", "analyze", *soybean])


def pauses(options):
    """The longest pause to compile, with no kernel on disk"""
    for name, work in PAUSES.items():
        with tempfile.TemporaryDirectory() as empty:
            yield name, Seconds(float(run(script(PAUSE.format(work=work)), "always", empty)[1]))
