"""What it costs to write a set with `max`, `min` or auxiliary variables, against expanding it by hand.

Every figure is CPU time through `Oracle`. The means and weights change from call to call, and the values of
the two sides must agree. The target is a call within 3 times of the hand-written set's.
"""

import argparse
import itertools
import os
import time
from contextlib import ExitStack
from unittest import mock

import cvxpy as cp
import numpy as np
from scipy.linalg import null_space

import paretoopt as po
from declared import nearby, timed
from paretoopt.model import checking, compile, translate
from paretoopt.model import linear as reading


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


def first_call(problem, given):
    start = time.process_time()
    po.best_response(*given, problem=problem)
    return time.process_time() - start


def compile_time(problem, shape, answer, checked):
    with ExitStack() as stack:
        for check in (checking.Checker, "check"), (reading, "check_atom"), (translate, "check_copies"):
            if not checked:
                stack.enter_context(mock.patch.object(*check, lambda *arguments: None))
        start = time.process_time()
        compile._union(problem, shape, answer)
        return time.process_time() - start


def cost_of_checking(rng):
    """Compiling one answer, with and without the check at random points: the least of 20 times each."""
    balls = Fixed(lambda lam: po.any_of(cp.norm(lam[k] - lam[0]) <= 1 for k in range(1, 20)))
    cases = {
        "a front of 4 among 20 arms, d = 3": (po.ParetoFront(), (20, 3), (0, 1, 2, 3)),
        "the best of 20 arms": (po.problems.BestArm(), (20, 1), 0),
        "min ≥ min, 20 arms, d = 3": (maximin(rng)[1], (20, 3), None),
        "19 balls, d = 3": (balls, (20, 3), None),
    }
    print("| Compiling | Checked | Unchecked | Ratio |\n|---|---|---|---|")
    for name, case in cases.items():
        times = [[compile_time(*case, checked) for checked in (True, False)] for _ in range(20)]
        checked, unchecked = 1e3 * np.min(times, axis=0)
        print(f"| {name} | {checked:.1f} ms | {unchecked:.1f} ms | {checked / unchecked:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.3, help="CPU time for each measurement")
    parser.add_argument("--checking", action="store_true", help="time the check of a declaration instead")
    arguments = parser.parse_args()
    seconds, rng = arguments.seconds, np.random.default_rng(0)
    if arguments.checking:
        cost_of_checking(rng)
        return
    means, problem, _ = maximin(rng)
    first_call(problem, (means, np.ones(20)))  # It compiles the kernels.
    print("| Set | A call | By hand | Ratio | First call | By hand |\n|---|---|---|---|---|---|")
    for name, case in CASES.items():
        means, *problems = case(rng)
        inputs = nearby(means, np.ones(len(means)), 20, rng)
        first = [first_call(problem, inputs[0]) for problem in problems]
        (ours, values), (theirs, expected) = (timed(po.Oracle(problem=p), inputs, seconds) for p in problems)
        np.testing.assert_allclose(values, expected, rtol=1e-6)
        calls = f"{1e6 * ours:,.0f} µs | {1e6 * theirs:,.0f} µs | {ours / theirs:.2f}"
        print(f"| {name} | {calls} | {1e3 * first[0]:,.0f} ms | {1e3 * first[1]:,.0f} ms |", flush=True)


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
