"""Random trees of rows under mixed noise, with all that makes kl awkward."""

import numpy as np

from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.task import Task
from paretoopt_solvers.union import AllOf, AnyOf, Row, Union

RANGES = {"bernoulli": (0, 1), "bounded": (-1, 4), "poisson": (0, np.inf), "gaussian": (-np.inf, np.inf)}


def random_task(seed):
    """Half are made of round numbers, so that rows tie, repeat, oppose each other and meet at the ends."""
    rng = np.random.default_rng(seed)
    arms, d, coarse = rng.integers(2, 5), rng.integers(1, 3), rng.random() < 0.5
    kinds = [rng.choice(list(RANGES)[:3]), *rng.choice(list(RANGES), d - 1)]
    low, high = np.array([RANGES[kind] for kind in kinds], float).T
    sigma = np.where(np.isfinite(high), high - low, 1.0) * np.ones((arms, 1))
    sigma[:, np.isinf(low)] = rng.choice([0.0, 0.1, 1.0, 3.0], (arms, 1))

    def table():
        places = rng.integers(0, 5, (arms, d)) / 4 if coarse else rng.random((arms, d)) ** rng.choice([1, 6])
        return np.where(np.isfinite(low), low, 0) + places * np.where(np.isfinite(high), high - low, 3.0)

    means = table()
    if rng.random() < 0.3:
        means = np.where((rng.random(means.shape) < 0.4) & np.isfinite(low), low, means)
    weights = rng.integers(1, 3, arms) * 10 ** (rng.uniform(-4.5, 4.5, arms) * (rng.random() < 0.4))
    weights *= rng.random(arms) > rng.choice([0, 0, 0.4])

    def node(depth):
        if depth and rng.random() < 0.85:
            return (AllOf if depth % 2 else AnyOf)(tuple(node(depth - 1) for _ in range(rng.integers(1, 4))))
        entries = np.sort(rng.choice(arms * d, rng.integers(1, min(arms * d, 3) + 1), replace=False))
        coefficients = rng.choice([-1.0, 1.0], len(entries)) * (
            1 if coarse else rng.uniform(0.2, 2, len(entries))
        )
        bound = coefficients @ table().flat[entries] if rng.random() < 0.7 else 0.0
        return Row(tuple(entries.tolist()), tuple(coefficients.tolist()), float(bound), rng.random() < 0.1)

    union = Union(AllOf((node(2), node(1), node(rng.integers(3)))), means.shape)
    return Task(means, weights, Divergence(sigma, low, high), lambda: union)
