"""Whether an ordinary call stays on the oracle's fast paths: `best_response`, and curved constraints."""

from functools import partial

import cvxpy as cp
import numpy as np

import paretoopt as po
from declared import MEANS, TRIAL
from figures import scaled
from timing import Seconds, beside, nearby, time_backend, time_calls, timed


def side_by_side(options, *sides):
    """The time of a call for each pair of an oracle and its inputs. They must agree on the values."""
    times, values = zip(*(time_calls(options, *side) for side in sides), strict=True)
    for others in values[1:]:
        np.testing.assert_allclose(values[0], others, rtol=1e-6)
    return times


def plain_calls(options):
    """`best_response` on COV-BOOST, beside an `Oracle` that is given arrays"""
    inputs = nearby(MEANS, 200)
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
        ours, oracle = side_by_side(options, *sides)
        yield name, ours, f"{ours.over(oracle)} the {oracle} of an Oracle"


class Front(po.ParetoFront):
    """The front as a declaration, within a domain."""

    def __init__(self, constraints=lambda lam: []):
        super().__init__()
        self.constraints = constraints

    def domain(self, lam):
        return self.constraints(lam)


def slack(options):
    """A slack constraint in the domain of the front on COV-BOOST, beside the same problem without it"""
    inputs = nearby(MEANS, 100)
    for name, constraints in {
        "one cp.norm": lambda lam: [cp.norm(lam, "fro") <= 1000],
        "a cp.norm for each arm": lambda lam: [cp.norm(lam[k]) <= 1000 for k in range(20)],
        "cp.log_sum_exp": lambda lam: [cp.log_sum_exp(lam) <= 1000],
    }.items():
        problems = Front(constraints), Front(), po.ParetoFront()
        sides = ((po.Oracle(problem=problem, noise=TRIAL.noise), inputs) for problem in problems)
        ours, declared, closed = side_by_side(options, *sides)
        yield name, ours, f"{ours.over(declared)} the declared front's", f"{ours.over(closed)} closed-form's"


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


def binding(options):
    """A call for ellipsoids that bind, d = 2, beside `cvxpy`"""
    for name, problem, noise, means in (
        ("one arm and a disc", DISC, None, SMALL[:1]),
        ("5 arms and a disc", DISC, None, SMALL),
        ("… and two ellipses and a row", LENS, None, SMALL),
        ("… under a covariance", LENS, po.Gaussian(cov=TILT), SMALL),
        ("… under kl", LENS, po.Bounded(-3, 3), SMALL),
        ("the best of 5, all within a ball", BoundedBest(), None, SMALL),
    ):
        inputs, oracle = nearby(means, 50), partial(po.Oracle, problem=problem, noise=noise)
        ours, values = time_calls(options, oracle(), inputs)
        yield (
            name,
            ours,
            beside("cvxpy", time_backend(options, oracle(backend="cvxpy"), inputs, values), ours),
        )


def runs(options):
    """A simulated run of 5 arms outside a disc, δ = 0.01, beside `cvxpy`"""
    settings = {"problem": DISC, "noise": po.Gaussian(), "delta": 0.01, "workers": 1}
    for sampler in ("auto", "game"):
        run = partial(po.simulate, SMALL, sampler=sampler, runs=scaled(options, 2), **settings)
        run()
        (ours, fast), (theirs, slow) = timed(run), timed(run, backend="cvxpy")
        ours, theirs = Seconds(ours / len(fast.samples)), Seconds(theirs / len(slow.samples))
        samples = f"{fast.samples.mean():.0f} and {slow.samples.mean():.0f} samples"
        yield f"sampled by {sampler}", ours, beside("cvxpy", theirs, ours), samples
