"""What it costs to write a set with `max`, `min` or auxiliary variables, against expanding it by hand."""

import itertools

import cvxpy as cp
import numpy as np
from scipy.linalg import null_space

import paretoopt as po
from timing import Seconds, nearby, time_calls, timed


class Fixed(po.Problem):
    """One answer, whose alternatives are `declare(lam)`."""

    def __init__(self, declare):
        self.declare = declare

    def answer(self, means):
        return None

    def alternatives(self, lam, answer):
        return self.declare(lam)


class Structured(po.problems.BestArm):
    def __init__(self, known):
        super().__init__()
        self.known = known

    def domain(self, lam):
        return self.known(lam)


def maximin(rng):
    means = rng.uniform(size=(20, 3))
    means[0] += 1
    return (
        means,
        Fixed(lambda lam: po.any_of(cp.min(lam[k]) >= cp.min(lam[0]) for k in range(1, 20))),
        Fixed(lambda lam: po.any_of(lam[k] >= lam[0, c] for k in range(1, 20) for c in range(3))),
    )


def any_far(rng):
    return (
        rng.uniform(-1, 1, size=(30, 2)),
        Fixed(lambda lam: cp.max(cp.abs(lam)) >= 2),
        Fixed(lambda lam: po.any_entry(lam >= 2) | po.any_entry(lam <= -2)),
    )


def level(rng):
    def declare(lam):
        t = cp.Variable()
        return po.all_of([lam[:10] >= t, lam[10:] <= t])

    by_hand = Fixed(lambda lam: po.all_of(lam[k] >= lam[10:] for k in range(10)))
    return rng.normal(size=(20, 1)), Fixed(declare), by_hand


def largest(rng, arms, count, sign):
    join = po.all_of if sign < 0 else po.any_of

    def by_hand(lam):
        subsets = itertools.combinations(range(arms), count)
        matrix = np.array([np.isin(np.arange(arms), subset) for subset in subsets], float)
        rows = sign * (matrix @ lam - count * (1 + sign)) >= 0
        return join([rows if sign < 0 else po.any_entry(rows)])

    declared = Fixed(lambda lam: sign * (cp.sum_largest(lam, count) - count * (1 + sign)) >= 0)
    return rng.uniform(-1, 1, size=(arms, 1)), declared, Fixed(by_hand)


def one_norm(rng, arms, sign):
    limit = arms * (2 if sign > 0 else 0.25)

    def by_hand(lam):
        sums = np.array(list(itertools.product([-1.0, 1.0], repeat=arms))) @ lam
        return po.any_entry(sums >= limit) if sign > 0 else sums <= limit

    return rng.normal(size=(arms, 1)), Fixed(lambda lam: sign * (cp.norm1(lam) - limit) >= 0), Fixed(by_hand)


def linear(rng, arms):
    features = rng.normal(size=(arms, 5))
    return (
        features @ rng.normal(size=(5, 1)),
        Structured(lambda lam: [lam == features @ cp.Variable((5, 1))]),
        Structured(lambda lam: [null_space(features.T).T @ lam == 0]),
    )


CASES = {
    "min ≥ min, 20 arms, d = 3": maximin,
    "max of abs ≥ t, 30 arms, d = 2": any_far,
    "a level between 10 arms and 10": level,
    "sum of the 3 largest of 10 ≥ t": lambda rng: largest(rng, 10, 3, 1),
    "sum of the 6 largest of 18 ≥ t": lambda rng: largest(rng, 18, 6, 1),
    "sum of the 3 largest of 10 ≤ t": lambda rng: largest(rng, 10, 3, -1),
    "sum of the 4 largest of 12 ≤ t": lambda rng: largest(rng, 12, 4, -1),
    "1-norm of 9 ≤ t": lambda rng: one_norm(rng, 9, -1),
    "1-norm of 12 ≤ t": lambda rng: one_norm(rng, 12, -1),
    "1-norm of 10 ≥ t": lambda rng: one_norm(rng, 10, 1),
    "1-norm of 15 ≥ t": lambda rng: one_norm(rng, 15, 1),
    "lam == X @ theta, 30 arms": lambda rng: linear(rng, 30),
    "lam == X @ theta, 300 arms": lambda rng: linear(rng, 300),
}


def sets(options):
    """A call for a set written with maxima, minima or auxiliary variables, beside one expanded by hand"""
    rng = np.random.default_rng(0)
    means, problem, _ = maximin(rng)
    po.best_response(means, np.ones(20), problem=problem)  # Loads the kernels.
    for name, case in CASES.items():
        means, *problems = case(rng)
        inputs = nearby(means, 20)
        first = [Seconds(timed(po.best_response, *inputs[0], problem=problem)[0]) for problem in problems]
        (ours, values), (theirs, expected) = (
            time_calls(options, po.Oracle(problem=problem), inputs, 0.15) for problem in problems
        )
        np.testing.assert_allclose(values, expected, rtol=1e-6)
        yield name, ours, f"{ours.over(theirs)} the {theirs} by hand; first calls: {first[0]} and {first[1]}"
