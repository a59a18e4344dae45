"""The rows read from a constraint against CVXPY's own evaluation of it."""

import math

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import paretoopt as po
from paretoopt.model.sets import as_declaration
from paretoopt.model.translate import translate
from paretoopt_solvers.pruning.expand import violation
from paretoopt_solvers.union import Union
from support.declared import Declared

A = np.random.default_rng(0).normal(size=(4, 3))
POLYHEDRAL = [
    lambda x: x[1, 2],
    lambda x: x[::-1, 1:] - 2 * x[0, 0],
    lambda x: x[-1, -2::-1],
    lambda x: x[:-1, ::2],
    lambda x: x[..., 0],
    lambda x: x[0][:, None] - x[1][None, :],
    lambda x: x[[2, 0]] / 4,
    lambda x: x[[0, 1], [2, 0]],
    lambda x: x[A[:3] > 0],
    lambda x: x - A[0],
    lambda x: x - x[0],
    lambda x: x - x[:, [1]],
    lambda x: A @ x,
    lambda x: x @ A[0],
    lambda x: x[0] @ A[1],
    lambda x: sparse.csr_array(A) @ x.T,
    lambda x: cp.multiply(A[:3], x),
    lambda x: cp.sum(x, axis=0) - cp.sum(x),
    lambda x: cp.sum(x, axis=1, keepdims=True),
    lambda x: cp.mean(x, axis=1),
    lambda x: cp.reshape(x[:2], (3, 2), order="F"),
    lambda x: cp.vec(x, order="C"),
    lambda x: cp.hstack([x[0], A[0], x[:, 1]]),
    lambda x: cp.vstack([x, x[0] + 1]),
    lambda x: cp.diff(x, axis=1),
    lambda x: cp.cumsum(x[0]),
    lambda x: cp.diag(x) + cp.trace(x),
    lambda x: cp.kron(A[:2, :2], x),
    lambda x: cp.exp(cp.Constant(0.5)) * x[0],
    lambda x: cp.abs(x[0] - x[1]) - 1,
    lambda x: cp.max(x, axis=1) - cp.min(x),
    lambda x: cp.maximum(x[0], x[1], 0.2) - 3 * cp.minimum(x[2], 0),
    lambda x: cp.pos(x[0]) + cp.neg(x[1]),
    lambda x: cp.norm(x[0] - x[1], 1) + cp.norm(x[2], "inf"),
    lambda x: cp.sum(cp.abs(x), axis=0),
]
WHOLE = [
    lambda x: cp.square(x[0]),
    lambda x: cp.norm(x, axis=1),
    lambda x: cp.abs(cp.pos(x[0])),
    cp.norm1,
    lambda x: cp.sum_largest(x, 2),
]
"""Convex constraints that stay one leaf."""


@pytest.mark.parametrize("expression", POLYHEDRAL + WHOLE)
def test_each_entry_changes_truth_where_cvxpy_says(expression):
    lam = cp.Variable((3, 3))
    lam.value = point = np.random.default_rng(1).normal(size=(3, 3))
    values = np.asarray(expression(lam).value)

    def holds(constraint):
        union = Union(translate(as_declaration(constraint, ""), lam), (3, 3), lam)
        assert union.polyhedral == (expression in POLYHEDRAL)
        return violation(union.root, union, point, np.ones((3, 3))) <= 0

    assert holds(expression(lam) <= values + 1e-9)
    assert not holds(po.any_entry(expression(lam) <= values - 1e-9))
    for n in {0, values.size // 2, values.size - 1}:
        flip = np.where(np.arange(values.size) == n, -1e-9, 1e-9).reshape(values.shape)
        assert not holds(expression(lam) <= values + flip)
        assert holds(po.any_entry(expression(lam) <= values - flip))


@pytest.mark.parametrize("backend", ["auto", "osqp", "cvxpy"])
@pytest.mark.parametrize(
    ("declare", "value"),
    [
        (lambda lam: po.any_of([]), math.inf),
        (lambda lam: po.all_of([]), 0),
        (lambda lam: po.all_of([lam >= 9, po.any_of([])]), math.inf),
        (lambda lam: po.any_of([lam >= 9, po.all_of([])]), 0),
        (lambda lam: lam[0] >= [2, 3], 6.5),
        (lambda lam: po.any_entry(lam[0] >= [2, 3]), 2),
        (lambda lam: po.any_entry(lam[0] == [-2, 3]), 2),
        (lambda lam: lam[0] >= [-math.inf, 3], 4.5),
        (lambda lam: lam[0] >= [math.inf, 3], math.inf),
        (lambda lam: lam[0] - lam[0] >= 0, 0),
        (lambda lam: po.strict(lam[0] - lam[0] >= 0), math.inf),
        (lambda lam: cp.NonNeg(lam[0, 0] - 2), 2),
        (lambda lam: cp.Zero(lam[0, 0] + 2), 2),
    ],
)
def test_edge_cases(declare, value, backend):
    response = po.best_response([[0, 0]], [1], problem=Declared(declare), backend=backend)
    assert response.value == pytest.approx(value)


@pytest.mark.parametrize(
    ("declare", "error", "message"),
    [
        (lambda lam: cp.square(lam[0, 0]) >= 1, ValueError, r"lam\[0, 0\].* is not convex"),
        (lambda lam: cp.square(lam[0, 0]) == 1, ValueError, r"== 1.* is not convex"),
        (lambda lam: lam[0, 0] * lam[1, 0] >= 1, ValueError, "not convex"),
        (lambda lam: lam[0] @ lam[1] >= 1, ValueError, "not convex"),
        (lambda lam: 1 / lam[0, 0] <= 1, ValueError, "not convex"),
        (lambda lam: lam[0, 0] * cp.Variable() >= 1, ValueError, "not convex"),
        (lambda lam: cp.norm(lam[0]) <= cp.max(lam[1]), ValueError, "not convex.* nor piecewise linear"),
        (lambda lam: cp.Variable((2, 2), name="x") >= 1, ValueError, "variable x, but never uses the lam"),
        (lambda lam: lam[0, 0] >= cp.Variable(name="n", integer=True), ValueError, "n is an integer"),
        (lambda lam: lam[0, 0] >= cp.abs(cp.Variable(name="z", complex=True)), ValueError, "z is complex"),
        (lambda lam: lam[:, :1] == np.eye(2) @ cp.Variable(2), ValueError, "a column with a vector"),
        (lambda lam: lam[0, 0] >= cp.Parameter(name="p"), ValueError, "parameter p .* has no value"),
        (lambda lam: (lam >= 1) | (lam <= 0), TypeError, "two bare constraints"),
        (lambda lam: lam >= 1 | po.any_of([]), TypeError, "bracket each constraint"),
        (lambda lam: lam[0] >= [1, 2, 3], ValueError, r"lam\[0\] >= \[1, 2, 3\].*shape \(2, 2\)"),
        (lambda lam: lam[5, 0] >= 1, ValueError, r"lam\[5, 0\] >= 1.*shape \(2, 2\)"),
        (lambda lam: lam[0, 0] > 1, ValueError, r"lam\[0, 0\] > 1"),
        (lambda lam: lam[0, 0] >= math.nan, ValueError, "NaN"),
        (lambda lam: po.strict(lam[0, 0] == 1), ValueError, "strict needs an inequality"),
        (lambda lam: [lam[0, 0] >= 1], TypeError, "wrap several in any_of or all_of"),
        (lambda lam: None, TypeError, "Declared.alternatives needs CVXPY constraints"),
        (lambda lam: po.any_of([lam[0, 0]]), TypeError, r"lam\[0, 0\]"),
        (lambda lam: po.any_of(lam[0] >= 1), TypeError, "use any_entry"),
        (lambda lam: po.any_of([lam >= 1], lam >= 2), TypeError, "must be a string"),
        (lambda lam: po.any_of([]) or po.all_of([]), TypeError, "no truth value"),
    ],
)
def test_a_bad_declaration_is_shown(declare, error, message):
    with pytest.raises(error, match=message):
        po.best_response([[0, 0], [1, 1]], [1, 1], problem=Declared(declare))


@pytest.mark.parametrize("backend", ["auto", "osqp", "cvxpy"])
def test_strict_matters_only_where_nothing_can_move(backend):
    def value(wrap, sigma):
        problem = Declared(lambda lam: wrap(lam[0, 0] >= lam[1, 0]))
        return po.best_response(
            [[5], [5]], [0, 1], problem=problem, noise=po.Gaussian(sigma), backend=backend
        ).value

    assert value(po.strict, 0) == math.inf
    assert value(po.strict, [[0], [1]]) == value(lambda constraint: constraint, 0) == 0


def test_the_outermost_label_names_a_piece():
    def declare(lam):
        inner = po.all_of([lam[0, 0] >= 1], label="inner")
        return po.any_of([po.any_of([inner], label="outer"), inner, lam[0, 0] <= -1])

    assert [piece.label for piece in po.pieces([[0]], [1], problem=Declared(declare))] == [
        "outer",
        "inner",
        None,
    ]


def test_printing_shows_the_tree_and_the_pieces():
    text = str(po.ParetoFront().alternatives(cp.Variable((8, 3), name="lam"), (0, 1, 2, 3, 4)))
    assert text.startswith("any_of: 749 pieces, 83 after pruning\n├─ any_of 'remove': 20 pieces\n")
    assert "all_of: 243 pieces, 21 after pruning" in text
    assert "… 17 more" in text
    assert "not convex" in str(po.any_of([cp.norm(cp.Variable((2, 2))) >= 1]))


@pytest.mark.parametrize(
    "near",
    [
        lambda x: cp.square(x - [5, 0]) <= 1,
        lambda x: 2 * cp.square(x - [5, 0])[::-1] + 1 <= 3,
        lambda x: cp.norm(cp.vstack([x - [5, 0], np.zeros(2)]), axis=0) <= 1,
    ],
)
def test_a_curved_entry_that_cannot_move_is_decided_alone(near):
    problem = Declared(lambda lam: po.any_entry(po.strict(near(lam[0]))))
    assert po.best_response([[1, 1]], [1], problem=problem, noise=po.Gaussian([1, 0])).value == pytest.approx(
        4.5
    )


def test_deep_nesting():
    def chain(lam, joins):
        declared = lam[0, 0] >= 2
        for n, join in enumerate(joins):
            declared = join([declared, lam[0, 0] >= (3 + n if join is po.any_of else 1)])
        return declared

    for joins in [po.any_of] * 2000, [po.any_of, po.all_of] * 100:
        for backend in "auto", "osqp":
            response = po.best_response(
                [[0]], [1], problem=Declared(lambda lam, j=joins: chain(lam, j)), backend=backend
            )
            assert response.value == pytest.approx(2) == response.piece.solve().value
    with pytest.raises(ValueError, match="alternate at most 200 times"):
        chain(cp.Variable((1, 1)), [po.any_of, po.all_of] * 101)


def test_rounding_does_not_break_a_tie_between_noises_that_cancel():
    problem, noise = Declared(lambda lam: lam[0, 1] - lam[0, 0] <= 1), po.Gaussian(cov=np.ones((2, 2)))
    assert po.best_response([[2, 3 + 1e-15]], [1], problem=problem, noise=noise).value == 0
    assert po.best_response([[2, 3 + 1e-9]], [1], problem=problem, noise=noise).value == math.inf


@pytest.mark.parametrize("backend", ["auto", "osqp", "cvxpy", "miqp", "rational"])
@pytest.mark.parametrize(
    "wrap", [lambda row: row, lambda row: po.all_of([row]), lambda row: po.any_of([row])]
)
def test_a_rounded_zero_in_a_lone_equality_gives_a_free_arm_no_lever(wrap, backend):
    problem = Declared(lambda lam: wrap(lam[0, 0] + 1e-17 * lam[1, 0] == 1))
    assert po.best_response([[0], [0]], [1, 0], problem=problem, backend=backend).value == pytest.approx(0.5)
