"""How long a stored study takes."""

import tempfile
import time
from pathlib import Path

import numpy as np

import paretoopt as po
from figures import scaled
from timing import Seconds, timed

TRIAL = po.datasets.covboost()


def new_study(storage=None):
    # So small a δ keeps the study open throughout.
    return po.Study(
        TRIAL.arms, TRIAL.objectives, noise=TRIAL.noise, delta=1e-300, stopping="accounts", storage=storage
    )


def ask_and_tell(study, errors):
    for error in errors:
        arm = study.ask()
        study.tell(arm, TRIAL.means[arm] + error)


def stored(options):
    """A study of 20 arms and 3 objectives, in a file"""
    rng, rounds, rows = np.random.default_rng(0), scaled(options, 1000), scaled(options, 1_000_000)
    errors = rng.normal(0, TRIAL.noise.sigma, (max(rows, 1000), 3))
    ask_and_tell(new_study(), errors[:1000])
    with tempfile.TemporaryDirectory() as folder:
        study = new_study(Path(folder) / "rounds.db")
        seconds, _ = timed(ask_and_tell, study, errors[:rounds], clock=time.perf_counter)
        yield "an ask and a tell, by the clock", Seconds(seconds / rounds)
        file, arms = Path(folder) / "batch.db", rng.integers(20, size=rows)
        seconds, _ = timed(new_study(file).tell, arms, TRIAL.means[arms] + errors[:rows])
        yield f"tell {rows:,} rows at once", Seconds(seconds)
        seconds, study = timed(po.Study.load, file)
        yield "load them", Seconds(seconds)
        yield "their first result, which reads them all", Seconds(timed(study.result)[0])
