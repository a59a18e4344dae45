"""The multipliers of a best response against those of CVXPY's own solve."""

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from support.declared import Declared

MEANS, WEIGHTS = np.array([[0.6, 0.3], [0.2, 0.7], [0.1, 0.2]]), np.array([3.0, 2.0, 1.0])


@pytest.mark.parametrize(
    ("problem", "noise"),
    [
        (None, None),
        (None, po.Gaussian(cov=[[1, 0.5], [0.5, 2]])),
        (None, po.Gaussian([1, 0])),
        (None, po.Bernoulli()),
        (Declared(lambda lam: po.all_of([lam[0] == lam[1], lam[2] >= 0.15])), None),
        (Declared(lambda lam: cp.norm(lam, axis=1) <= 0.5), None),
        (Declared(lambda lam: cp.sum_largest(lam, 2) <= 0.5), None),
    ],
)
def test_they_are_cvxpys(problem, noise):
    response = po.best_response(MEANS, WEIGHTS, problem=problem, noise=noise)
    program = response.piece.program
    program.solve(cp.CLARABEL)
    assert any(np.any(dual) for dual in response.duals)
    for dual, constraint in zip(response.duals, program.constraints, strict=True):
        assert np.shape(dual) == constraint.shape
        assert dual == pytest.approx(constraint.dual_value, abs=2e-4)


@pytest.mark.parametrize("gap", [1e-9, 1, 1e9])
def test_they_are_exact_at_any_scale(gap):
    response = po.best_response([gap, 0], [3, 1], problem=po.problems.BestArm())
    assert response.duals == pytest.approx([0.75 * gap], rel=1e-9, abs=0)


def test_with_no_alternative_there_are_none():
    assert po.best_response([0], [1], problem=po.problems.BestArm()).duals is None
