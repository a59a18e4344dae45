"""Small results of many kinds, for the tests of reports and pictures."""

import numpy as np
import pandas as pd

import paretoopt as po

NAMES = ["a", "b", "c", "d", "e"]
MEANS = np.array([[4.0, 1.0], [1.0, 4.0], [3.0, 0.0], [0.0, 3.0], [2.0, 2.0]])
"""a, b and e are the front; a dominates c, and b dominates d."""


def identified(problem=None, arms=NAMES, means=MEANS, objectives=("gain", "speed"), **settings):
    rng, settings = np.random.default_rng(0), {"noise": po.Gaussian(0.2), "seed": 0} | settings
    return po.identify(lambda k: rng.normal(means[k], 0.2), arms, objectives, problem=problem, **settings)


def table(column="item", rows=12):
    """Each arm has a row for each value of the column."""
    values = np.random.default_rng(0).normal(MEANS, 0.2, (rows, *MEANS.shape)).reshape(-1, 2)
    labels = {"arm": NAMES * rows, column: [f"n{n}" for n in range(rows) for _ in NAMES]}
    return pd.DataFrame(values, columns=["gain", "speed"]).assign(**labels)


def analyzed(problem=None):
    return po.analyze(table(), arm="arm", block="item", problem=problem)


def on_a_pool(**settings):
    """Of 40 items, "new" solves one more than "old", and "poor" none."""
    solved = np.arange(40) < np.array([[21], [20], [0]])
    settings = {"noise": po.Bernoulli(), "items": 40, "seed": 0, "problem": po.problems.BestArm()} | settings
    return po.identify(lambda k, item: solved[k, item], ["new", "old", "poor"], ["solved"], **settings)
