import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretoopt as po
from paretoopt_solvers.backends.closed_form import backend as closed_form
from paretoopt_solvers.backends.closed_form import branching
from paretoopt_solvers.backends.closed_form.search import addition_cost, new_search
from paretoopt_solvers.divergence import Divergence
from support.fronts import bernoulli_value, close, gaussian_value, instance, plain_front

SEEDS = st.integers(0, 10**6)


def long_front(seed, d, size):
    rng = np.random.default_rng(seed)
    front = np.abs(rng.normal(size=(size, d)))
    means = np.vstack([front / np.linalg.norm(front, axis=1, keepdims=True), rng.uniform(0, 0.3, (2, d))])
    if seed % 3 == 0:
        means = np.round(means * 32) / 32
    weights = np.exp(rng.normal(size=size + 2) * rng.choice([0, 1, 4]))
    weights[size:] *= 10.0 ** rng.uniform(-10, -2)
    return means, weights, rng


@settings(max_examples=80)
@given(SEEDS)
def test_any_given_answer(seed):
    means, weights, rng = instance(seed)
    answer = tuple(np.flatnonzero(rng.random(len(means)) < 0.6))
    epsilon = rng.choice([0, 3.0])
    response = po.best_response(means, weights, problem=po.ParetoFront(epsilon=epsilon), answer=answer)
    assert response.value == close(gaussian_value(means, weights, answer, epsilon=epsilon), 1e-9)


@given(SEEDS, st.sampled_from([(2, 40), (2, 12), (3, 12), (4, 8)]))
def test_long_fronts_against_the_general_search(seed, shape):
    means, weights, rng = long_front(seed, *shape)
    noise = po.Gaussian(np.exp(rng.normal(size=means.shape if seed % 2 else shape[0])))
    fast, general = (
        po.best_response(means, weights, noise=noise, backend=b) for b in ("closed-form", "active-set")
    )
    assert fast.answer == plain_front(means)
    assert fast.value == close(general.value, 1e-9)
    assert fast.gradient @ weights == close(fast.value, 1e-9)


@given(SEEDS, st.sampled_from([1e-3, 1, 30, 1e6]), st.booleans())
def test_an_addition_alone_with_a_light_or_heavy_arm(seed, weight, ties):
    """With no removal to cut it short, the search goes deep, and its bounds and cycle test decide."""
    rng = np.random.default_rng(seed)
    rivals = rng.integers(1, 4, (5, 3)) if ties else 10 ** rng.uniform(-6 * (seed % 2), 1, (5, 3))
    means, weights = np.vstack([rivals, np.zeros(3)]), np.array([*np.exp(rng.normal(size=5)), weight])
    search = new_search(Divergence.gaussian(np.ones((6, 3))), np.ones(3), np.zeros(3))
    cost = addition_cost(search, means, weights, 5, np.arange(6) < 5, math.inf)
    assert cost == close(gaussian_value(means, weights, range(5), removals=False), 1e-9)


@given(SEEDS, st.booleans())
def test_the_sweep_against_branch_and_bound(seed, rates):
    """A third objective in which nobody can be passed turns the sweep off and changes nothing else."""
    means, weights, _ = long_front(seed * 3 + 1, 2, 30)
    model = po.Bernoulli() if rates else po.Gaussian()
    flat = po.best_response(means, weights, noise=model)
    padded = po.best_response(np.c_[means, np.zeros(32)], weights, noise=[model, model, po.Gaussian(0)])
    assert flat.value == close(padded.value, 1e-9)


@given(SEEDS, st.sampled_from([0, 0.07]))
def test_rates_against_numerical_minimisation(seed, epsilon):
    means, _, rng = instance(seed, arms=4)
    means, weights = np.clip((means + 1) / 10, 0, 1), np.exp(rng.normal(size=len(means)))
    flipped = rng.random(means.shape[1]) < 0.5
    problem = po.ParetoFront(np.flatnonzero(flipped), epsilon=epsilon * 4)
    response = po.best_response(
        np.where(flipped, 5 - 4 * means, 1 + 4 * means), weights, problem=problem, noise=po.Bounded(1, 5)
    )
    assert response.stats.backend == "closed-form"
    assert response.value == pytest.approx(
        bernoulli_value(means, weights, response.answer, epsilon), rel=1e-6, abs=1e-15
    )
    assert response.gradient @ weights == pytest.approx(response.value, rel=1e-9, abs=1e-15)


@settings(max_examples=80)
@given(SEEDS)
def test_exact_entries_against_the_declaration(seed):
    means, weights, rng = instance(seed)
    sigma = rng.choice([0, 1, 2], means.shape if seed % 2 else means.shape[1])
    settings = {"noise": po.Gaussian(sigma), "problem": po.ParetoFront(epsilon=float(seed % 3 == 0))}
    fast, slow = (po.best_response(means, weights, backend=b, **settings) for b in ("closed-form", "osqp"))
    assert fast.value == close(slow.value, 1e-9)
    if fast.alternative is not None:
        assert ((fast.alternative == means) | (sigma > 0)).all()


def any_covariance(rng, arms, d):
    """One for all the arms or one for each. Many are singular, and some have an exact objective."""
    roots = rng.integers(-3, 4, (rng.choice([1, arms]), d, rng.integers(1, d + 2))).astype(float)
    roots *= rng.random((len(roots), d, 1)) > rng.choice([0, 0.3])
    return po.Gaussian(cov=np.broadcast_to(roots @ roots.transpose(0, 2, 1), (arms, d, d)))


@settings(max_examples=80)
@given(SEEDS)
def test_a_covariance_against_the_declaration(seed):
    means, weights, rng = instance(seed, arms=8, objectives=4)
    arms, d = means.shape
    problem = po.ParetoFront(np.flatnonzero(rng.random(d) < 0.2), epsilon=float(seed % 4 == 0))
    given = {"answer": tuple(np.flatnonzero(rng.random(arms) < 0.6))} if seed % 5 == 0 else {}
    given |= {"problem": problem, "noise": any_covariance(rng, arms, d)}
    fast, slow = (po.best_response(means, weights, backend=b, **given) for b in ("closed-form", "active-set"))
    assert fast.value == close(slow.value, 1e-9)
    if fast.alternative is not None:
        assert fast.gradient @ weights == close(fast.value, 1e-9)
        rows, bounds, _ = fast.piece.matrix(means.size)
        assert (rows @ fast.alternative.ravel() >= bounds - 1e-9).all()


@settings(max_examples=12)
@given(SEEDS, st.sampled_from([2, 3]))
def test_a_correlated_arm_that_is_heavy_beside_its_many_rivals(seed, d):
    """The rivals are far from each other and just ahead of the arm, so it must pass them all."""
    rng = np.random.default_rng(seed)
    means = np.vstack([long_front(1, d, 14)[0][:14], np.zeros(d)])
    root, weights = rng.normal(size=(d, d)), np.append(rng.uniform(1, 2, 14), 10.0)
    problem, noise = po.ParetoFront(epsilon=50), po.Gaussian(cov=root @ root.T)
    fast, slow = (
        po.best_response(means, weights, problem=problem, noise=noise, backend=b)
        for b in ("closed-form", "active-set")
    )
    assert fast.piece.label == "add"
    assert fast.value == close(slow.value, 1e-9)


def test_a_covariance_needs_no_declaration(monkeypatch):
    monkeypatch.delattr("paretoopt.oracle.question.compiled")
    means, noise = np.random.default_rng(0).normal(size=(500, 10)), po.Gaussian(cov=(np.eye(10) + 1) / 2)
    response = po.best_response(means, np.ones(500), noise=noise)
    assert response.piece.solve().value == close(response.value, 1e-9)


@given(SEEDS, st.booleans())
def test_a_heavy_arm_below_rivals_that_are_barely_ahead_twice(seed, by_arm):
    """Here the bounds on the arm's levels bar most objectives."""
    rng = np.random.default_rng(seed)
    rivals = np.array([rng.permutation([*rng.uniform(1, 2, 2), 50]) for _ in range(6)])
    means, weights = np.vstack([rivals, np.zeros(3)]), np.append(rng.uniform(0.5, 1.5, 6), rng.uniform(1, 9))
    sigma = rng.uniform(0.7, 1.4, (7, 3)) if by_arm else np.ones((7, 3))
    search = new_search(Divergence.gaussian(sigma), np.ones(3), np.zeros(3))
    cost = addition_cost(search, means, weights, 6, np.arange(7) < 6, math.inf)
    assert cost == close(gaussian_value(means, weights, range(6), sigma=sigma, removals=False), 1e-9)


def test_many_arms_need_no_square_array():
    means = np.random.default_rng(0).normal(size=(100_000, 3))
    response = po.best_response(means, np.ones(100_000))
    front = means[list(response.answer)]
    assert plain_front(front) == tuple(range(len(front)))
    assert np.logical_or.reduce([(means <= best).all(axis=1) for best in front]).all()
    assert response.piece.solve().value == close(response.value, 1e-9)


def test_a_rate_that_rounds_to_1_keeps_a_finite_gradient():
    response = po.best_response([[0.4], [1.0]], [1e-9, 1e8], noise=po.Bernoulli())
    assert response.gradient[0] == pytest.approx(response.value / 1e-9, rel=0.2)


def test_a_search_that_gives_up_raises_and_returns_no_guess(monkeypatch):
    """As plain Python, since the limit is fixed when the kernel is compiled."""
    monkeypatch.setattr(closed_form, "nearest_alternative", closed_form.nearest_alternative.py_func)
    means, weights = [[1, 9, 9], [9, 1, 9], [9, 9, 1], [0, 0, 0]], [1, 1, 1, 1]
    assert po.Oracle()(means, weights).value == close(0.75, 1e-9)
    monkeypatch.setattr(branching, "MAX_WORK", 1)
    with pytest.raises(po.SolverError, match="gave up"):
        po.Oracle(backend="closed-form")(means, weights)
    assert po.Oracle()(means, weights).value == close(0.75, 1e-9)
