"""Whether an ordinary call stays on the oracle's fast paths: `best_response`, and curved constraints.

Every figure is CPU time. The two sides of a ratio are timed in turns, and must agree on the values.
"""

import argparse
import os
import time
from functools import partial

import cvxpy as cp
import numpy as np

import paretoopt as po
from declared import MEANS, TRIAL, nearby

TURNS = 9


def seconds_a_call(call, inputs):
    start = time.process_time()
    for given in inputs:
        call(*given)
    return (time.process_time() - start) / len(inputs)


def side_by_side(first, second, turns):
    """For two pairs of a function and its inputs: the median time of a call of each, and the median ratio."""
    values = [[call(*given).value for given in inputs] for call, inputs in (first, second)]
    count = min(map(len, values))
    np.testing.assert_allclose(values[0][:count], values[1][:count], rtol=1e-6)
    times = np.array([[seconds_a_call(*side) for side in (first, second)] for _ in range(turns)])
    return *np.median(times, axis=0), np.median(times[:, 0] / times[:, 1])


def plain_calls(rng):
    print("best_response beside an Oracle that is given arrays, on COV-BOOST; target: 4 times")
    inputs = nearby(MEANS, np.ones(20), 200, rng)
    lists = [(means.tolist(), weights.tolist()) for means, weights in inputs]
    for name, settings, given in (
        ("no settings", {}, inputs),
        ("noise=", {"noise": TRIAL.noise}, inputs),
        ("noise=, minimize=", {"noise": TRIAL.noise, "minimize": [1]}, inputs),
        ("noise=, problem=TopM(5)", {"noise": TRIAL.noise, "problem": po.problems.TopM(5)}, inputs),
        ("a covariance", {"noise": po.Gaussian(cov=0.5 + 0.5 * np.eye(3))}, inputs),
        ("noise=, and lists", {"noise": TRIAL.noise}, lists),
    ):
        sides = (partial(po.best_response, **settings), given), (po.Oracle(**settings), inputs)
        ours, oracle, ratio = side_by_side(*sides, TURNS)
        print(f"  {name:34}{ours * 1e6:7.1f} µs   Oracle {oracle * 1e6:6.1f} µs {ratio:6.1f}×")


class Front(po.ParetoFront):
    """The front as a declaration, within a domain."""

    def __init__(self, constraints=lambda lam: []):
        super().__init__()
        self.constraints = constraints

    def domain(self, lam):
        return self.constraints(lam)


def slack(rng):
    print("A slack constraint in the domain of the front, on COV-BOOST; target: 10 times the call without it")
    inputs = nearby(MEANS, np.ones(20), 100, rng)
    for name, constraints in {
        "one cp.norm": lambda lam: [cp.norm(lam, "fro") <= 1000],
        "a cp.norm for each arm": lambda lam: [cp.norm(lam[k]) <= 1000 for k in range(20)],
        "cp.log_sum_exp": lambda lam: [cp.log_sum_exp(lam) <= 1000],
    }.items():
        curved, declared, closed = (
            (po.Oracle(problem=problem, noise=TRIAL.noise), inputs)
            for problem in (Front(constraints), Front(), po.ParetoFront())
        )
        ours, _, ratio = side_by_side(curved, declared, TURNS)
        to_closed = side_by_side(curved, closed, TURNS)[2]
        print(
            f"  {name:34}{ours * 1e6:7.1f} µs {ratio:6.1f}× the declared front {to_closed:6.1f}× closed-form"
        )


class Avoids(po.Problem):
    """No arm is in a region. It is for means at which that is so."""

    def __init__(self, region):
        self.region = region

    def answer(self, means):
        return None

    def alternatives(self, lam, answer):
        return po.any_of(self.region(lam[k]) for k in range(lam.shape[0]))


class BoundedBest(po.problems.BestArm):
    """The means are known to lie in the unit ball."""

    def domain(self, lam):
        return [cp.norm(lam, "fro") <= 1]


SMALL = np.array([[1.5, 0.5], [0.3, 1.7], [-1.2, -1.3], [2.0, -1.0], [-1.8, 0.4]])
TILT = np.array([[2.0, 0.7], [0.7, 1.0]])
DISC = Avoids(lambda arm: cp.norm(arm) <= 1)
LENS = Avoids(lambda arm: po.all_of([cp.quad_form(arm, TILT) <= 1, cp.norm(arm - 0.5) <= 1, arm[0] <= 0.6]))


def binding(rng):
    print("Ellipsoids that bind, d = 2; target: 30 times faster than cvxpy")
    for name, problem, noise, means in (
        ("one arm and a disc", DISC, None, SMALL[:1]),
        ("5 arms and a disc", DISC, None, SMALL),
        ("… and two ellipses and a row", LENS, None, SMALL),
        ("… under a covariance", LENS, po.Gaussian(cov=TILT), SMALL),
        ("… under kl", LENS, po.Bounded(-3, 3), SMALL),
        ("the best of 5, all within a ball", BoundedBest(), None, SMALL),
    ):
        inputs = nearby(means, np.ones(len(means)), 50, rng)
        oracles = [po.Oracle(problem=problem, noise=noise, backend=each) for each in ("cvxpy", "auto")]
        theirs, ours, ratio = side_by_side((oracles[0], inputs[:2]), (oracles[1], inputs), 3)
        print(f"  {name:34}{ours * 1e6:7.1f} µs   cvxpy {theirs * 1e3:6.0f} ms {ratio:8,.0f}×")


def runs(rng):
    print("A whole simulated run of the 5 arms, at δ = 0.01; target: 30 times faster than cvxpy")
    for name, problem, settings in (
        ("a disc", DISC, {}),
        ('a disc, sampler="game"', DISC, {"sampler": "game"}),
        ("two ellipses and a row", LENS, {}),
    ):
        seed = int(rng.integers(2**32))
        run = partial(po.simulate, SMALL, problem=problem, noise=po.Gaussian(), delta=0.01, runs=1, seed=seed)
        run(**settings)
        ours, theirs = (
            seconds_a_call(partial(run, backend=backend, **settings), [()] * repeats)
            for backend, repeats in (("auto", 5), ("cvxpy", 1))
        )
        print(f"  {name:34}{ours * 1e3:7.1f} ms   cvxpy {theirs * 1e3:6.0f} ms {theirs / ours:8,.0f}×")


PARTS = {part.__name__: part for part in (plain_calls, slack, binding, runs)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.only:
        PARTS[name](np.random.default_rng(options.seed))


if __name__ == "__main__":
    os.environ.setdefault("PARETOOPT_JIT", "always")
    main()
