"""Branch and bound over unions, and the backend around it."""

import json
import math
import pickle
import re
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretoopt as po
from paretoopt_solvers.backends.active_set import backend
from paretoopt_solvers.backends.active_set.backend import ActiveSet
from paretoopt_solvers.union import AllOf, AnyOf, Row
from support.declared import Escape
from support.fronts import instance
from support.raw_tasks import brute_force, random_task, raw_task

CASES = json.loads((Path(__file__).parents[2] / "data" / "best_response.json").read_text())
seeds = st.integers(0, 10**6)


class Ball(po.Problem):
    def answer(self, means):
        return 0

    def alternatives(self, lam, answer):
        return cp.norm(lam[0] - 3) <= 1


def below_a_sphere(rng, rivals, d, depth=0.3):
    """A heavy arm under many rivals, where a partial cost says little about the whole."""
    sphere = np.abs(rng.normal(size=(rivals, d)))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    return np.vstack([sphere, np.full(d, -depth)]), np.r_[rng.uniform(0.5, 2, rivals), 100.0]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, 0), (1e-6, 0), (1, 1e6)])
def test_the_stored_cases(scale, shift):
    for case in CASES:
        found = po.best_response(
            np.array(case["means"]) * scale + shift,
            case["weights"],
            problem=po.ParetoFront(epsilon=case.get("epsilon", 0) * scale, cone=case.get("cone")),
            noise=po.Gaussian(cov=case["cov"]) if "cov" in case else po.Gaussian(case.get("sigma", 1)),
            answer=case["answer"],
            backend="active-set",
        )
        assert found.value / scale**2 == pytest.approx(case["value"], rel=1e-9, abs=1e-18), case["kind"]


@settings(max_examples=100)
@given(seeds)
def test_nested_unions_match_every_active_set_of_every_piece(seed):
    task = random_task(seed)
    assert ActiveSet().solve(task).value == pytest.approx(brute_force(task), abs=1e-9)


@settings(max_examples=100)
@given(seeds)
def test_the_front_matches_the_closed_form(seed):
    means, weights, rng = instance(seed, arms=10, objectives=4)
    sigma = rng.uniform(0.3, 3, means.shape) * (rng.random(means.shape) > rng.choice([0, 0.3]))
    found, expected = (
        po.best_response(means, weights, noise=po.Gaussian(sigma), backend=name)
        for name in ("active-set", "closed-form")
    )
    assert found.value == pytest.approx(expected.value, rel=1e-9, abs=0)
    if found.value < math.inf:
        moves = np.divide(found.alternative - means, sigma, out=np.zeros(means.shape), where=sigma > 0)
        assert found.gradient == pytest.approx(0.5 * (moves**2).sum(axis=1), abs=1e-9)
        assert found.piece.label in ("add", "remove")


@given(seeds)
def test_the_front_under_any_covariance_matches_exact_arithmetic(seed):
    means, weights, rng = instance(seed, arms=5)
    d = means.shape[1]
    roots = rng.integers(-3, 4, (rng.choice([1, len(means)]), d, rng.integers(1, d + 2))).astype(float)
    cov = np.broadcast_to(roots @ roots.transpose(0, 2, 1), (len(means), d, d))
    found, expected = (
        po.best_response(means, weights, noise=po.Gaussian(cov=cov), backend=name).value
        for name in ("active-set", "rational")
    )
    assert found == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("setting", ["plain", "ties", "covariance", "cone", "per-arm", "exact"])
@settings(max_examples=12)
@given(seed=seeds)
def test_the_cycle_test_never_changes_the_value(setting, seed):
    rng = np.random.default_rng(seed)
    means, weights = below_a_sphere(rng, 7, 3)
    means = np.round(3 * means) if setting == "ties" else means
    cone = np.eye(3) if setting != "cone" else np.vstack([np.eye(3), rng.uniform(-0.3, 1, 3)])
    root = rng.normal(size=(3, 3))
    noise = {
        "covariance": po.Gaussian(cov=root @ root.T),
        "per-arm": po.Gaussian(rng.uniform(0.2, 5, means.shape)),
        "exact": po.Gaussian([0, 1, 2]),
    }.get(setting, po.Gaussian([1, 2, 0.5]))
    values, problem = [], Escape(cone)
    for short_search in (1, 10**6):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(backend, "SHORT_SEARCH", short_search)
            values.append(po.best_response(means, weights, problem=problem, noise=noise).value)
    assert values[0] == pytest.approx(values[1], rel=1e-10)


@pytest.mark.parametrize("equal_rivals", [False, True])
def test_a_search_visits_no_more_than_the_enumeration_graph(equal_rivals):
    means, weights = below_a_sphere(np.random.default_rng(0), 24, 3, depth=3)
    if equal_rivals:
        means[:-1], weights[:-1] = 1.0, 1.0
    found = po.best_response(means, weights, problem=Escape(np.eye(3)))
    assert found.stats.backend == "active-set"
    assert found.stats.pieces <= backend.SHORT_SEARCH + math.comb(24 + 3, 3)
    costs = []
    for phi in map(np.array, po.admissible_assignments(means[:-1])):
        pools = [(np.r_[phi == c, True], means[:, c]) for c in range(3)]
        costs.append(sum(w @ (x - np.average(x, weights=w)) ** 2 for on, x in pools for w in [weights * on]))
    assert found.value == pytest.approx(min(costs) / 2)


@pytest.mark.parametrize("limit", [1, 30, 900])
def test_the_node_limit_raises_with_bounds_on_the_value(limit):
    means, weights = below_a_sphere(np.random.default_rng(1), 20, 4)
    problem = Escape(np.eye(4))
    with pytest.raises(po.SolverError, match=f"limit of {limit} nodes") as error:
        po.best_response(means, weights, problem=problem, backend=po.solvers.ActiveSet(node_limit=limit))
    lower, upper = map(float, re.search(r"between (\S+) and (\S+);", str(error.value)).groups())
    assert 0 < lower <= po.best_response(means, weights, problem=problem).value <= upper * (1 + 1e-5)


@pytest.mark.parametrize(("limit", "error"), [(0, ValueError), (1e6, TypeError), (True, TypeError)])
def test_a_bad_node_limit_is_refused(limit, error):
    with pytest.raises(error, match="node_limit"):
        ActiveSet(node_limit=limit)


def test_the_last_piece_speeds_a_search_and_never_changes_its_value():
    rng = np.random.default_rng(2)
    problem = Escape(np.eye(3))
    oracle, cold, warm = po.Oracle(problem=problem, backend=ActiveSet()), 0, 0
    for _ in range(20):
        means, weights = below_a_sphere(rng, 8, 3)
        fresh = po.best_response(means, weights, problem=problem)
        assert oracle(means, weights).value == pytest.approx(fresh.value, rel=1e-11)
        cold, warm = cold + fresh.stats.pieces, warm + oracle(means, weights).stats.pieces
    assert warm < cold
    assert pickle.loads(pickle.dumps(ActiveSet(node_limit=7))).node_limit == 7


def test_one_union_serves_each_noise_in_turn():
    task = raw_task(Row((0,), (1.0,), 2.0), [[0]], [1])
    other = raw_task(task.union.root, [[0]], [1], sigma=2)
    other._compile = task._compile
    assert [ActiveSet().solve(each).value for each in (task, other, task)] == [2, 0.5, 2]


@pytest.mark.parametrize(
    ("root", "value"),
    [(AnyOf(()), math.inf), (AllOf(()), 0), (AllOf((AnyOf(()),)), math.inf), (AnyOf((AllOf(()),)), 0)],
)
def test_empty_unions_and_intersections(root, value):
    found = ActiveSet().solve(raw_task(root, [[1, 2]], [1]))
    assert found.value == value
    assert (found.alternative is None) == (value == math.inf)


def test_deep_nesting():
    root = Row((0,), (1.0,), 2.0)
    for _ in range(100):
        root = AnyOf((AllOf((root,)), Row((0,), (-1.0,), 3.0)))
    assert ActiveSet().solve(raw_task(root, [[0]], [1])).value == 2


@pytest.mark.parametrize(
    ("given_settings", "reason"),
    [({"noise": po.Bernoulli()}, "bernoulli"), ({"problem": Ball()}, "nonlinear")],
)
def test_what_it_cannot_solve_is_refused(given_settings, reason):
    with pytest.raises(po.SolverError, match=reason):
        po.best_response([[0.2, 0.6], [0.5, 0.1]], [1, 1], backend="active-set", **given_settings)
