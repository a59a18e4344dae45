"""Which curved constraints are read as ellipsoids, and that they are the same sets."""

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.atoms.quad_form import QuadForm
from scipy import sparse

from paretoopt.model.sets import as_declaration
from paretoopt.model.translate import translate
from paretoopt_solvers.union import Piece

LAM = cp.Variable((3, 2))
X, Y = LAM[0], LAM[1]
TILT = np.array([[2.0, 0.7], [0.7, 1.0]])


def leaf_of(constraint):
    return translate(as_declaration(constraint, "test"), LAM)


@pytest.mark.parametrize(
    "constraint",
    [
        cp.norm(X - 0.5) <= 1,
        4 - 2 * cp.norm(TILT @ (X - Y) + 1) >= 0,
        cp.norm(LAM, "fro") / 2 <= 1,
        cp.norm(LAM, axis=0) <= [1, 2],
        cp.norm(cp.norm(LAM, axis=1, keepdims=True)) <= 2,
        cp.norm(cp.hstack([X, 1])) <= 1.5,
        cp.sum_squares(LAM, axis=1) <= 2,
        cp.quad_over_lin(X, 4) + 0.5 * cp.norm(Y) ** 2 <= 1,
        cp.square(X) <= 1,
        np.array([1, 3]) @ cp.square(X - Y) <= 4,
        cp.sum(cp.square(LAM), axis=0) <= 3,
        cp.quad_form(X - 1, TILT) <= 2,
        cp.quad_form(X, np.ones((2, 2))) <= 2,
        cp.quad_form(X, -TILT) >= -2,
        cp.quad_form(X, sparse.diags_array([0.0, 3.0])) <= 2,
        cp.quad_form(X, TILT) - np.array([1, 2]) @ X <= 1,
        cp.SOC(cp.Constant(1.0), X),
        cp.SOC(np.array([1.0, 2.0]), LAM),
        cp.SOC(np.array([1.0, 2.0, 3.0]), LAM, axis=1),
    ],
    ids=str,
)
def test_an_ellipsoid_holds_the_points_that_its_constraint_does(constraint):
    leaf, inside = leaf_of(constraint), []
    for point in np.random.default_rng(0).normal(size=(40, 3, 2)):
        lines = ((Piece(each.lines).matrix(6), each.radius) for each in leaf.ellipsoids)
        inside.append(all(np.linalg.norm(a @ point.ravel() - b) <= radius for (a, b, _), radius in lines))
        assert inside[-1] == (constraint.tree_copy({id(LAM): cp.Constant(point)}).violation().max() == 0)
    assert 0 < sum(inside) < 40


@pytest.mark.parametrize(
    "constraint",
    [
        cp.norm(X) <= Y[0],
        cp.sum_squares(X) <= Y[0],
        cp.square(X[0] + X[1]) <= X[0],
        cp.norm(X) + cp.norm(Y) <= 1,
        cp.norm(X) + cp.sum_squares(Y) <= 1,
        cp.norm(X, 3) <= 1,
        cp.norm(LAM) <= 1,
        cp.norm(X) <= 0,
        cp.sum_squares(X) <= -1,
        cp.quad_over_lin(X, Y[0]) <= 1,
        cp.square(cp.norm(X) + 1) <= 4,
        cp.sum_squares(cp.pos(X)) <= 1,
        cp.sum_squares(X) - 2e6 * X[0] <= 1 - 1e12,
    ],
    ids=str,
)
def test_any_other_set_is_left_to_cvxpy(constraint):
    assert leaf_of(constraint).ellipsoids == ()


def test_a_reading_that_lacks_the_values_of_cvxpy_is_not_used(monkeypatch):
    right = QuadForm.numeric
    monkeypatch.setattr(QuadForm, "numeric", lambda self, values: 1.000001 * right(self, values))
    assert leaf_of(cp.quad_form(X, TILT) <= 1).ellipsoids == ()
