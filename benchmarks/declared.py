"""How fast a declared problem is solved, through `Oracle`, with the problem's own `answer`."""

import numpy as np

import paretoopt as po
from questions import UserFront
from timing import Seconds, beside, nearby, time_backend, time_calls, timed

TRIAL = po.datasets.covboost()
MEANS = np.asarray(TRIAL.means)


def catalogue(options):
    """A call for each question of the catalogue on COV-BOOST, beside `cvxpy`"""
    limits, inputs = ([[0, 1, 0], [0, 0, 1]], [7.45, 4.85]), nearby(MEANS, 50)
    problems = (
        po.problems.BestArm(),
        po.problems.TopM(5),
        po.problems.Thresholding([9.0, 6.5, 4.2]),
        po.problems.FeasibleBestArm(*limits),
        po.problems.ConstrainedParetoFront(*limits),
        po.problems.ParetoSubset(2),
    )
    cases = {type(problem).__name__: {"problem": problem, "noise": TRIAL.noise} for problem in problems}
    cone = [[2, 0, 0], [0, 2, 0], [0, 0, 2], [1, 1, -1]]
    cases["the front, with a cone of four rows"] = {"problem": po.ParetoFront(cone=cone)}
    for name, settings in cases.items():
        ours, values = time_calls(options, po.Oracle(backend="active-set", **settings), inputs)
        theirs = time_backend(options, po.Oracle(backend="cvxpy", **settings), inputs[:2], values[:2])
        yield name, ours, beside("cvxpy", theirs, ours)


def user_front(options, name, inputs, noise=None):
    oracle = po.Oracle(problem=UserFront(), noise=noise, backend="active-set")
    first, _ = timed(oracle, *inputs[0])
    ours, values = time_calls(options, oracle, inputs)
    closed, expected = time_calls(options, po.Oracle(noise=noise, backend="closed-form"), inputs)
    np.testing.assert_allclose(values, expected, rtol=1e-9)
    return name, ours, f"{ours.over(closed)} that of closed-form; the first call takes {Seconds(first)}"


class Undominated(po.Problem):
    """Could the last arm escape all the others? No removal bounds this search, so it is the hard case."""

    def answer(self, means):
        return len(means) - 1

    def alternatives(self, lam, answer):
        return po.all_of(po.any_entry(lam[answer] >= lam[k]) for k in range(answer))


def fronts(options):
    """A call for the front, declared as a plain `Problem`"""
    po.best_response(MEANS[:5], np.ones(5), problem=UserFront())  # Loads the kernels.
    yield user_front(options, "COV-BOOST", nearby(MEANS, 50), TRIAL.noise)
    rng = np.random.default_rng(0)
    sphere = np.abs(rng.normal(size=(32, 4)))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    means = np.vstack([sphere, rng.uniform(-0.3, 0.0, (8, 4))])
    for name, weight in {"a removal wins": 1.0, "an addition wins": 1e-5}.items():
        inputs = nearby(means, 10, 1e-5, np.r_[np.ones(32), np.full(8, weight)])
        yield user_front(options, f"32 front arms of 40, d = 4, {name}", inputs)
    for depth in (0.0, 0.3, 3.0):
        inputs = nearby(np.vstack([sphere, np.full(4, -depth)]), 2, 1e-5, np.r_[np.ones(32), 1e3])
        ours, _ = time_calls(options, po.Oracle(problem=Undominated(), backend="active-set"), inputs)
        yield f"one heavy arm below 32 rivals, at {-depth or 0}", ours
