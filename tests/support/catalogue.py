"""The catalogue, set up for two objectives with means near 0."""

import numpy as np
import pytest

from paretoopt import problems

LIMITS = [[0, 1], [1, -1]], [0.5, 0.5]
CATALOGUE = [
    problems.BestArm(),
    problems.BestArm(0.5, minimize=True),
    problems.TopM(2),
    problems.TopM(2, epsilon=0.5, minimize=True),
    problems.Thresholding([0, 0.5], minimize=[1]),
    problems.FeasibleBestArm(*LIMITS),
    problems.ConstrainedParetoFront(*LIMITS, minimize=[0]),
    problems.ParetoSubset(2),
    problems.BeatsControl(0, [0.5, -0.5], minimize=[1]),
]
each_problem = pytest.mark.parametrize("problem", CATALOGUE, ids=lambda problem: type(problem).__name__)


def assert_statuses_hold(status, answer, problem, means, done=False):
    """Each is on its side of the answer, and of some right answer. Once `done`, none is open."""

    def arms(answer):
        return set(np.ravel(() if answer is None else answer).tolist())

    right = list(map(arms, problem.answers(means)))
    assert not done or ("open" not in status and arms(answer) in right)
    for arm, its in enumerate(status):
        if its in ("in", "out"):
            assert (arm in arms(answer)) == (its == "in")
            assert any((arm in one) == (its == "in") for one in right)
