"""The catalogue, set up for two objectives with means near 0."""

import pytest

from paretoopt import problems

LIMITS = [[0, 1], [1, -1]], [0.5, 0.5]
CATALOGUE = [
    problems.BestArm(),
    problems.BestArm(0.5, minimize=True),
    problems.TopM(2),
    problems.Thresholding([0, 0.5], minimize=[1]),
    problems.FeasibleBestArm(*LIMITS),
    problems.ConstrainedParetoFront(*LIMITS, minimize=[0]),
    problems.ParetoSubset(2),
    problems.BeatsControl(0, [0.5, -0.5], minimize=[1]),
]
each_problem = pytest.mark.parametrize("problem", CATALOGUE, ids=lambda problem: type(problem).__name__)
