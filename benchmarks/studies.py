"""Time studies and the command's start: python benchmarks/studies.py [--observations N]"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import paretoopt as po

TRIAL = po.datasets.covboost()


def timed(function, *arguments, clock=time.process_time):
    start = clock()
    function(*arguments)
    return clock() - start


def observations(arms, rng):
    return rng.normal(TRIAL.means[arms], TRIAL.noise.sigma)


def new_study(storage=None):
    # So small a δ keeps the study open throughout.
    return po.Study(
        TRIAL.arms, TRIAL.objectives, noise=TRIAL.noise, delta=1e-300, stopping="accounts", storage=storage
    )


def commands():
    for word in ("--help", "demo"):
        line = [sys.executable, "-m", "paretoopt", word]
        run = functools.partial(subprocess.run, line, capture_output=True, check=True)
        times = [timed(run, clock=time.perf_counter) for _ in range(4)]
        print(f"paretoopt {word}: {np.median(times[1:]):.2f} s")


def rounds(study, count, rng):
    noise = rng.normal(size=(count, 3)) * TRIAL.noise.sigma
    start = time.perf_counter()
    for error in noise:
        k = study.ask()
        study.tell(k, TRIAL.means[k] + error)
    return (time.perf_counter() - start) / count


def studies(folder, count, rng):
    rounds(new_study(), 1000, rng)
    print(f"ask and tell in memory: {1e6 * rounds(new_study(), 20_000, rng):.0f} µs")
    print(f"ask and tell in a file: {1e3 * rounds(new_study(folder / 'rounds.db'), 1000, rng):.1f} ms")

    arms = rng.integers(20, size=count)
    values = observations(arms, rng)
    print(f"tell {count:,} rows at once: {timed(new_study(folder / 'batch.db').tell, arms, values):.1f} s")
    print(f"load them: {timed(po.Study.load, folder / 'batch.db'):.3f} s")
    print(
        f"their first result, which reads them all: {timed(po.Study.load(folder / 'batch.db').result):.1f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observations", type=int, default=1_000_000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    commands()
    with tempfile.TemporaryDirectory() as folder:
        studies(Path(folder), options.observations, rng)


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
