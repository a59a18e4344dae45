"""Ellipsoids on `newton`, and curved constraints that are slack."""

import math
import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import brentq

import paretoopt as po
from paretoopt_solvers.backends.newton.backend import Newton
from support.declared import Declared
from support.ellipsoids import conic_value, random_piece
from support.fronts import close

MEANS, WEIGHTS = np.array([[0.2, 0.4], [0.5, 0.1], [0.9, 0.6]]), np.array([1.0, 20.0, 3.0])
TILT = np.array([[2.0, 0.7], [0.7, 1.0]])


def test_random_pieces_against_a_conic_solver():
    outcomes = []
    for task in map(random_piece, range(200)):
        if (expected := conic_value(task)) is not None:
            try:
                value = Newton().solve(task).value
            except po.SolverError:
                value = None
            assert value in (None, pytest.approx(expected, rel=1e-7, abs=1e-7))
            outcomes.append(value)
    assert outcomes.count(None) <= 2
    assert 50 < outcomes.count(math.inf) < len(outcomes) - 50


@pytest.mark.parametrize("distance", [1e-4, 1, 1e6])
@pytest.mark.parametrize("seed", range(5))
def test_a_ball_against_its_secular_equation(seed, distance):
    """At the multiplier y, each entry shrinks by the factor w/(w + y)."""
    rng = np.random.default_rng(seed)
    means, weights = rng.normal(size=5), 10 ** rng.uniform(-5, 5, 5)
    means *= (1 + distance) / np.linalg.norm(means)
    y = math.exp(brentq(lambda t: np.linalg.norm(means * weights / (weights + math.exp(t))) - 1, -40, 40))
    response = po.best_response(means, weights, problem=Declared(lambda lam: cp.sum_squares(lam) <= 1))
    assert response.stats.backend == "newton"
    assert response.value == close(weights @ (means * y / (weights + y)) ** 2 / 2, 1e-10)
    np.testing.assert_allclose(response.alternative[:, 0], means * weights / (weights + y), atol=1e-7)


def lens(lam):
    tilted = cp.quad_form(lam[0] - lam[1] - 0.3, TILT) <= 0.01
    return po.all_of([tilted, cp.norm(lam - 0.5, "fro") <= 0.5, po.any_entry(lam[2] <= 0.4)])


def with_a_variable(lam):
    centre = cp.Variable(2)
    return po.all_of(cp.norm(lam[k] - centre) <= 0.1 for k in range(3))


def linear(lam):
    theta = cp.Variable(2)
    return po.all_of([lam[:, 0] == np.array([[1, 0], [0, 1], [1, 1]]) @ theta, cp.norm(theta) <= 0.1])


@pytest.mark.parametrize(
    ("declare", "noise", "weights"),
    [
        (lens, po.Gaussian(cov=[[1, -0.8], [-0.8, 4]]), WEIGHTS),
        (lens, po.Bernoulli(), WEIGHTS),
        (lens, [po.Poisson(), po.Gaussian()], [[1, 0], [2, 5], [3, 0.1]]),
        (lens, po.Gaussian([[1, 1], [2, 0], [1, 3]]), [0, 1, 2]),
        (with_a_variable, None, WEIGHTS),
        (linear, None, [[1, 0], [2, 5], [3, 0.1]]),
    ],
)
def test_declarations_against_cvxpy(declare, noise, weights):
    settings = {"problem": Declared(declare), "noise": noise}
    found, expected = (po.best_response(MEANS, weights, backend=b, **settings) for b in ("auto", "cvxpy"))
    assert found.stats.backend == "newton"
    assert 0 < found.value == close(expected.value, 1e-7)
    assert np.vdot(found.gradient, weights) == close(found.value, 1e-12)


@pytest.mark.parametrize(("gap", "value"), [(1e-6, math.inf), (0, 8.5), (-1e-10, 8.5)])
@pytest.mark.parametrize("other", ["ball", "row"])
def test_sets_that_barely_touch_or_miss(other, gap, value):
    def declare(lam):
        second = cp.norm(lam[0] - [2 + gap, 0]) <= 1 if other == "ball" else lam[0, 0] >= 1 + gap
        return po.all_of([cp.norm(lam[0]) <= 1, second])

    assert po.best_response([[0, 4]], [1], problem=Declared(declare)).value == pytest.approx(value, rel=1e-5)


def test_an_arm_of_weight_zero_moves_no_further_than_it_must():
    response = po.best_response([[3, 4]], [0], problem=Declared(lambda lam: cp.norm(lam[0]) <= 1))
    assert response.value == 0
    np.testing.assert_allclose(response.alternative, [[0.6, 0.8]])


def test_one_union_serves_each_noise_in_turn():
    problem = Declared(lambda lam: cp.norm(lam[0]) <= 5)
    noises = po.Gaussian(), po.Gaussian(2), po.Gaussian([1, 0]), po.Gaussian(cov=[[1, 1], [1, 1]]), None
    values = [po.best_response([[12, 5]], [1], problem=problem, noise=noise).value for noise in noises]
    assert values == pytest.approx([32, 8, 72, 32, 32])


class Within(po.ParetoFront):
    def __init__(self, curve):
        super().__init__()
        self.curve = curve

    def domain(self, lam):
        return [self.curve(lam) <= 50]


@pytest.mark.parametrize(("noise", "backend"), [(None, "active-set"), (po.Bernoulli(), "newton")])
@pytest.mark.parametrize("curve", [cp.sum_squares, cp.log_sum_exp, lambda lam: -cp.sum(cp.log(lam))])
def test_a_slack_constraint_changes_nothing(curve, noise, backend):
    response = po.best_response(MEANS, WEIGHTS, problem=Within(curve), noise=noise)
    assert response.stats.backend == backend
    assert response.value == close(po.best_response(MEANS, WEIGHTS, noise=noise).value, 1e-10)


@pytest.mark.parametrize(
    ("declare", "value", "backend"),
    [
        (lambda x: po.all_of([x >= 1, cp.exp(x) <= 9]), 0.5, "active-set"),
        (lambda x: po.all_of([x >= 1, x <= 0, cp.exp(x) <= 9]), math.inf, "active-set"),
        (lambda x: po.any_of([x <= -1, po.all_of([x >= 2, cp.exp(-x) <= 0.5])]), 0.5, "active-set"),
        (lambda x: po.any_of([x <= -3, po.all_of([x >= 1, cp.exp(2 - x) <= 1])]), 2, "cvxpy"),
        (lambda x: cp.power(x - 1, 3) <= 8, 0.5, "cvxpy"),  # Its value is small at 0, outside its domain.
    ],
)
def test_the_polyhedral_part_answers_only_if_its_point_is_in_the_union(declare, value, backend):
    response = po.best_response([0], [1], problem=Declared(lambda lam: declare(lam[0, 0])))
    assert (response.value, response.stats.backend) == (pytest.approx(value, rel=1e-6), backend)


def test_a_curved_response_can_be_pickled():
    response = po.best_response(MEANS, WEIGHTS, problem=Declared(lens))
    assert pickle.loads(pickle.dumps(response)).piece.solve().value == close(response.value, 1e-7)
