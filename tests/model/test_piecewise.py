"""Piecewise-linear constraints against CVXPY's evaluation of them, and against the exact references."""

import itertools

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.complexity.membership import contains
from paretoopt.model import translate
from paretoopt.model.compile import compiled
from paretoopt_solvers.lifting import lift
from paretoopt_solvers.union import leaves
from support.declared import Declared

SHAPE = (3, 2)
REDUCTIONS = [
    cp.max,
    cp.min,
    cp.norm1,
    cp.norm_inf,
    cp.ptp,
    lambda x: cp.sum_largest(x, 2),
    lambda x: cp.sum_smallest(x, 1.5),
    lambda x: cp.dotsort(x, [2.0, -1.0]),
    lambda x: cp.cummax(x)[1],
    lambda x: cp.sum(cp.pos(x)),
    lambda x: cp.abs(x[0]),
    lambda x: cp.maximum(x[0], x[1], 0.5),
    lambda x: cp.minimum(x, x[::-1] + 1)[0],
]


def expression(rng, lam, depth):
    """A random scalar, with up to `depth` atoms inside each other."""
    if depth == 0:
        first, second = (lam[divmod(n, 2)] for n in rng.permutation(6)[:2])
        return first + rng.integers(-2, 3) * second + rng.normal()
    depths = [depth - 1] + [0] * rng.integers(1, 3)
    inner = cp.hstack([expression(rng, lam, n) for n in rng.permutation(depths)])
    return rng.choice([-2, -1, 0.5, 1]) * REDUCTIONS[rng.integers(len(REDUCTIONS))](inner)


def excess(seed, lam):
    rng = np.random.default_rng(seed)
    return expression(rng, lam, 1 + seed % 2) - expression(rng, lam, rng.integers(2))


def value_at(seed, point):
    return float(excess(seed, cp.Constant(point)).value)


@pytest.mark.parametrize("seed", range(16))
def test_a_random_expression_is_the_set_that_it_means(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    means, weights = rng.normal(size=SHAPE), rng.uniform(0.5, 3, 3)
    start = value_at(seed, means)
    point = cp.Parameter(SHAPE)
    direct = excess(seed, point)
    tried = means + rng.normal(size=(20, *SHAPE))
    values = []
    for point.value in tried:
        values.append(direct.value)
    level = (start + max(values, key=lambda value: abs(value - start))) / 2
    sign = 1 if start > level else -1  # The means lie outside.

    def problem():
        return Declared(lambda lam: sign * excess(seed, lam) <= sign * level)

    inside = sign * (np.array(values) - level) <= 0
    assert (contains(compiled(problem(), SHAPE, None), tried, 0.0) == inside).all()
    response = po.best_response(means, weights, problem=problem())
    assert value_at(seed, response.alternative) == pytest.approx(level, abs=1e-9)
    assert 0 < response.value <= (((tried[inside] - means) ** 2).sum(axis=2) @ weights).min() / 2

    # The reference gets the other translation: a variable for each kink, and nothing written out.
    for limit in "MAX_ROWS", "MAX_FACETS", "MAX_PIECES":
        monkeypatch.setattr(translate, limit, 1)
    reference = po.best_response(means, weights, problem=problem(), backend="miqp")
    assert response.value == pytest.approx(reference.value, rel=1e-6)
    assert reference.piece.solve().value == pytest.approx(response.value, rel=1e-6)


@pytest.mark.parametrize("backend", ["auto", "osqp", "cvxpy", "miqp", "rational"])
@pytest.mark.parametrize(
    ("declare", "value"),
    [
        (lambda lam: cp.abs(lam[0, 0] - 1) == 3, 2),
        (lambda lam: cp.max(lam) >= 4, 2),
        (lambda lam: cp.min(lam[:2]) >= cp.max(lam[2:]) + 1, 7 / 3),
        (lambda lam: cp.sum_largest(lam, 2) <= 1, 1),
        (lambda lam: cp.sum_largest(lam, 2) >= 5, 1),
        (lambda lam: po.any_entry(cp.abs(lam - 0.5) >= 2), 1 / 8),
    ],
)
def test_every_backend_gives_the_value_worked_by_hand(declare, value, backend):
    response = po.best_response([0, 1, 2], [1, 1, 1], problem=Declared(declare), backend=backend)
    assert response.value == pytest.approx(value)


def test_comparing_two_minima_gives_the_pieces_that_one_would_write():
    problem = Declared(lambda lam: cp.min(lam[1]) >= cp.min(lam[0]))
    assert [len(piece.leaves) for piece in po.pieces(np.eye(2, 4), [1, 1], problem=problem)] == [4] * 4


@pytest.mark.parametrize(
    "declare",
    [
        lambda lam: cp.norm1(lam) <= 5,
        lambda lam: cp.sum_largest(lam, 12) <= 3,
        lambda lam: cp.sum(cp.max(lam, axis=1)) <= -1,
    ],
)
def test_a_long_convex_sum_stays_small_and_compiled(declare):
    means, problem = np.random.default_rng(0).normal(size=(12, 2)), Declared(declare)
    response = po.best_response(means, np.ones(12), problem=problem)
    lam = cp.Variable(means.shape)
    direct = cp.Problem(cp.Minimize(cp.sum_squares(lam - means) / 2), [declare(lam)])
    assert response.value == pytest.approx(direct.solve(cp.CLARABEL), rel=1e-6)
    assert response.stats.backend == "active-set"
    assert len(list(leaves(lift(response._task).union.root))) <= 50


def test_a_long_sum_that_is_not_convex_is_listed_lazily():
    problem = Declared(lambda lam: cp.norm1(lam) >= 50)
    means = np.ones(40)
    assert "10^12.0 pieces" in str(po.all_of([problem.declare(cp.Variable((40, 1)))]))
    first, second = itertools.islice(po.pieces(means, means, problem=problem), 2)
    assert first.solve().value == pytest.approx(10**2 / 80)
    assert second.program.solve(cp.CLARABEL) == pytest.approx(12**2 / 80)


def test_a_long_sum_that_is_not_convex_is_solved_without_trying_its_pieces():
    rng = np.random.default_rng(0)
    means, weights = rng.normal(size=(20, 3)), rng.uniform(1, 5, 20)
    response = po.best_response(
        means, weights, problem=Declared(lambda lam: cp.sum(cp.max(lam, axis=1)) >= 40)
    )
    assert response.value == pytest.approx((40 - means.max(axis=1).sum()) ** 2 / (2 * (1 / weights).sum()))
    assert response.stats.pieces <= 21


@pytest.mark.parametrize(
    "noise", [po.Gaussian([1, 4]), po.Gaussian(cov=[[1, -1.5], [-1.5, 4]]), po.Gaussian([0, 1])]
)
@pytest.mark.parametrize(
    "declare",
    [
        lambda lam: cp.sum(cp.max(lam, axis=1)) >= 9,
        lambda lam: cp.sum(cp.pos(lam)) >= 9,
        lambda lam: po.all_of([cp.norm1(lam) >= 9, lam[:2] <= 0.5]),
    ],
)
def test_dropping_dominated_rows_keeps_the_optimum(declare, noise, monkeypatch):
    arguments = [[0.4, 0.3], [0.2, -0.1], [-0.3, 0.5]], [1, 2, 3]
    expected = po.best_response(*arguments, problem=Declared(declare), noise=noise).value
    for limit in "MAX_ROWS", "MAX_PIECES":
        monkeypatch.setattr(translate, limit, 1)
    assert po.best_response(*arguments, problem=Declared(declare), noise=noise).value == pytest.approx(
        expected
    )


def test_a_sum_with_many_choices_left_is_written_out_or_refused(monkeypatch):
    monkeypatch.setattr(translate, "MAX_ROWS", 1)
    means = np.arange(40.0)
    response = po.best_response(
        means, np.ones(40), problem=Declared(lambda lam: cp.sum_largest(lam[:12], 3) >= 33)
    )
    assert response.value == pytest.approx(1.5) == response.piece.solve().value
    assert response.stats.pieces <= 3
    with pytest.raises(po.SolverError, match="choices to try one by one"):
        po.best_response(means, np.ones(40), problem=Declared(lambda lam: cp.sum_largest(lam, 20) >= 999))


def test_sets_join_by_operators():
    def declare(lam):
        return (
            (lam[0] >= 3)
            | po.all_of([lam[1] >= 1]) & (lam[2] >= 2)
            | (lam[0] <= -1) & po.any_entry(lam[1:] >= 4)
        )

    assert [piece.solve().value for piece in po.pieces([0, 0, 0], [1, 1, 1], problem=Declared(declare))] == (
        pytest.approx([4.5, 2.5, 8.5, 8.5])
    )
