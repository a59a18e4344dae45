"""Pieces that are not polyhedral, not Gaussian, badly conditioned or empty."""

import math

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.verification.scenarios import BoundedLeader
from support.declared import Declared
from support.fronts import close, instance

BALLS = {
    "norm": lambda x, r: cp.norm(x) <= r,
    "squares": lambda x, r: cp.sum_squares(x) <= r**2,
    "cone": lambda x, r: cp.SOC(cp.Constant(r), x),
}


@pytest.mark.parametrize("ball", BALLS)
@pytest.mark.parametrize(("scale", "shift", "decades"), [(1e-6, 0, 1), (1e6, 0, 1), (1, 1e6, 1), (1, 0, 9)])
@pytest.mark.parametrize("backend", ["cvxpy", "newton"])
def test_balls_at_any_scale(backend, ball, scale, shift, decades):
    rng = np.random.default_rng(0)
    means, weights = rng.normal(size=(3, 3)) * 2 * scale + shift, 10 ** rng.uniform(-decades, 0, 3)
    near = Declared(lambda lam: po.any_of(BALLS[ball](lam[k] - lam[0], scale / 2) for k in (1, 2)))
    gaps = np.linalg.norm(means[1:] - means[0], axis=1) - scale / 2
    response = po.best_response(means, weights, problem=near, backend=backend)
    assert response.value == close((gaps**2 / (1 / weights[0] + 1 / weights[1:])).min() / 2, 1e-6)


@pytest.mark.parametrize("backend", ["cvxpy", "newton"])
def test_a_union_of_a_million_curved_pieces_is_searched_lazily(backend):
    def each_near_a_centre(lam):
        return po.all_of(po.any_of(cp.norm(lam[k] - at) <= 1 for at in (0, 10)) for k in range(20))

    means = np.zeros((20, 2))
    means[3], means[7] = (3, 4), (10, 7)
    response = po.best_response(means, np.ones(20), problem=Declared(each_near_a_centre), backend=backend)
    assert response.value == close(4**2 / 2 + 2**2 / 2, 1e-6)
    assert response.stats.pieces < 20
    assert response.piece.program.solve(solver=cp.CLARABEL) == close(10, 1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_exponential_cones_against_the_closed_form(seed):
    means, weights, _ = instance(seed, arms=4)
    means = np.clip((means + 1) / 10, 0, 1) * (0.01 if seed % 2 else 1)
    settings = {"noise": po.Bernoulli(), "problem": po.ParetoFront(epsilon=0.002 * (seed % 3))}
    slow, fast = (po.best_response(means, weights, backend=b, **settings) for b in ("cvxpy", "closed-form"))
    assert slow.value == pytest.approx(fast.value, rel=1e-6, abs=1e-20)


@pytest.mark.parametrize("backend", ["cvxpy", "osqp"])
def test_a_thin_wedge_is_not_taken_for_empty(backend):
    """A light arm must end between two heavy ones that are in the wrong order, so they have to move."""
    between = Declared(lambda lam: po.all_of([lam[0] >= lam[1], lam[2] >= lam[0]]))
    response = po.best_response([[0.5], [1], [0]], [1e-9, 1, 1], problem=between, backend=backend)
    assert response.value == close(0.25, 1e-6)


@pytest.mark.parametrize("backend", ["cvxpy", "osqp"])
def test_a_row_missed_by_a_hair_beside_one_with_room(backend):
    problem = Declared(lambda lam: po.all_of([lam[0, 0] >= 1 + 2.0**-50, lam[0, 1] >= -1, lam[0, 1] <= 1]))
    assert po.best_response([[1, 0]], [1], problem=problem, backend=backend).value / 2.0**-101 == close(
        1, 1e-9
    )


@pytest.mark.parametrize(
    ("declare", "noise"),
    [
        (lambda lam: po.all_of([lam[0] >= 1, lam[0] <= 0.9]), po.Gaussian()),
        (lambda lam: po.all_of([cp.norm(lam[0]) <= 1, lam[0, 0] >= 2]), po.Gaussian()),
        (lambda lam: lam[0] >= 1.5, po.Bernoulli()),
        (lambda lam: lam[0] >= 1, po.Bernoulli()),
        (lambda lam: lam[0, 0] - lam[0, 1] >= 1, po.Gaussian(cov=np.ones((2, 2)))),
    ],
)
def test_a_piece_out_of_reach_costs_inf(declare, noise):
    response = po.best_response([[0.5, 0.5]], [1], problem=Declared(declare), noise=noise, backend="cvxpy")
    assert response.value == math.inf


@pytest.mark.parametrize(
    ("rates", "weights"), [([0, 1e-4], [1, 1e-9]), ([1e-17, 3e-17], [1, 1]), ([1, 0], [1e-9, 1])]
)
def test_rates_at_the_edge(rates, weights):
    means = np.transpose([rates])
    declared = po.best_response(means, weights, noise=po.Bernoulli(), problem=po.problems.BestArm())
    assert declared.value == close(po.best_response(means, weights, noise=po.Bernoulli()).value, 1e-6)


def test_a_piece_that_needs_rates_of_0_and_1_costs_inf():
    mixed = {"noise": [po.Bernoulli(), po.Gaussian(0)], "problem": po.ParetoFront(cone=[[1, 2]])}
    assert po.best_response([[1, 0.25], [1, 0.75]], [1, 1], **mixed).value == math.inf
    tolerant = {"noise": po.Bernoulli(), "problem": po.problems.BestArm(1.0)}
    assert po.best_response([[0.5], [0.3]], [1, 0], **tolerant).value == math.inf


@pytest.mark.parametrize("gap", [2.0**-30, 2.0**-34, 2.0**-40])
def test_rates_between_rows_that_are_nearly_parallel(gap):
    """The rows cross at (0.75, 0.25) in the first piece, and outside the range in the second."""

    def value(bound):
        rows = Declared(lambda lam: po.all_of([lam[0] @ [1, 1] >= 1, lam[0] @ [1, 1 + gap] <= bound]))
        return po.best_response([[0.25, 0.25]], [1], problem=rows, noise=po.Bernoulli()).value

    assert value(1 + gap / 4) == close(math.log(3) / 2, 1e-4)
    assert value(1 - gap) == math.inf


@pytest.mark.parametrize("backend", ["cvxpy", "osqp"])
def test_rows_that_cross_far_away_are_not_taken_for_an_empty_piece(backend):
    rows = Declared(lambda lam: po.all_of([lam[0] @ [1, 1] >= 1, lam[0] @ [1, 1 + 1e-10] <= 0]))
    with pytest.raises(po.SolverError, match="could not be solved"):
        po.best_response([[0, 0]], [1], problem=rows, backend=backend)


@pytest.mark.parametrize("noise", [po.Gaussian(1), po.Bernoulli()])
def test_another_solver_gets_the_pieces_and_its_options(noise, monkeypatch):
    calls, solve = [], cp.Problem.solve
    monkeypatch.setattr(
        cp.Problem, "solve", lambda self, **given: calls.append(given) or solve(self, **given)
    )
    settings = {"problem": po.problems.BestArm(), "noise": noise}
    response = po.best_response([0.5, 0.4], [1, 2], backend=po.solvers.Cvxpy("scs", eps=1e-3), **settings)
    assert calls == [{"solver": "SCS", "eps": 1e-3}]
    assert response.value == pytest.approx(po.best_response([0.5, 0.4], [1, 2], **settings).value, rel=1e-8)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"solver": "nonesuch"}, ValueError, "not installed; CVXPY has .*CLARABEL"),
        ({"solver": "SCS", "nonesuch": 1}, ValueError, "SCS failed with the options {'nonesuch'"),
        ({"solver": "OSQP"}, po.SolverError, "OSQP could not solve a piece"),
    ],
)
def test_a_solver_that_cannot_serve_says_so(arguments, error, message):
    with pytest.raises(error, match=message):
        po.best_response([0.5, 0.4], [1, 2], noise=po.Bernoulli(), backend=po.solvers.Cvxpy(**arguments))


def test_a_small_cost_beside_weightless_entries_of_a_ball():
    """Tangents cannot pin those down. The two arms meet at the x for which (x − 1)² + x² = 3.5."""
    settings = {"problem": BoundedLeader(), "noise": [po.Gaussian(2), po.Bounded(-1, 4)], "backend": "cvxpy"}
    response = po.best_response([[0, 1], [1.8, 0]], [[0, 0], [1, 0]], **settings)
    assert response.value == close((1.3 - math.sqrt(1.5)) ** 2 / 8, 1e-7)
