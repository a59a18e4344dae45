"""The compiled search under kl, its reference in decimals, and CVXPY, against each other and formulas."""

import math

import numpy as np
import pytest
from scipy.special import kl_div, ndtri, rel_entr

import paretoopt as po
from paretoopt.simulation import loop
from paretoopt_solvers.pruning.expand import violation
from paretoopt_solvers.registry import load
from support.declared import Declared
from support.kl_tasks import random_task

BEST = po.problems.BestArm()
KL = {
    "bernoulli": (po.Bernoulli(), lambda p, x: rel_entr(p, x) + rel_entr(1 - p, 1 - x)),
    "poisson": (po.Poisson(), kl_div),
}


def test_it_agrees_with_the_reference_on_random_trees():
    values = []
    for seed in range(120, 200):
        task = random_task(seed)
        found, expected = load("newton").solve(task), load("decimal").solve(task)
        assert found.value == pytest.approx(expected.value, rel=1e-9, abs=0), seed
        values.append(found.value)
        if found.value < math.inf:
            paid, terms = task.weights > 0, task.divergence.terms(task.means, found.alternative)
            assert (
                violation(task.union.root, task.union, found.alternative, np.ones(task.means.shape)) < 1e-12
            )
            np.testing.assert_allclose(found.gradient[paid], terms[paid], rtol=1e-5, atol=1e-14)
    assert {0.0, math.inf} < set(values)
    assert len(set(values)) > 30


def test_the_reference_agrees_with_cvxpy():
    for seed in range(6):
        task = random_task(seed)
        assert load("cvxpy").solve(task).value == pytest.approx(load("decimal").solve(task).value, rel=1e-6)


@pytest.mark.parametrize("backend", ["newton", "decimal"])
@pytest.mark.parametrize("law", KL)
@pytest.mark.parametrize(
    ("means", "weights"),
    [
        ([0.5, 0.45], [1, 2]),
        ([1, 0], [1, 1e6]),
        ([1e-6, 0], [3, 1]),
        ([0.9, 1e-9], [1e-3, 1e3]),
        ([0.7, 0], [0, 1]),
    ],
)
def test_two_arms_meet_at_their_weighted_mean(means, weights, law, backend):
    noise, kl = KL[law]
    middle, paid = np.average(means, weights=weights), np.greater(weights, 0)
    response = po.best_response(np.c_[means], weights, problem=BEST, noise=noise, backend=backend)
    expected = np.array(weights)[paid] @ kl(np.array(means)[paid], middle)
    assert response.value == pytest.approx(expected, rel=1e-8, abs=0)
    np.testing.assert_allclose(response.alternative, middle, rtol=1e-9, atol=0)


@pytest.mark.parametrize("backend", ["newton", "decimal"])
def test_counts_of_zero_cost_their_mean(backend):
    """The cost is linear, so the lighter arm bears it all."""
    problem = Declared(lambda lam: lam[0, 0] + lam[1, 0] >= 5)
    response = po.best_response([[0], [0]], [3, 2], problem=problem, noise=po.Poisson(), backend=backend)
    assert response.value == pytest.approx(10, rel=1e-12)
    np.testing.assert_allclose(response.alternative, [[0], [5]], atol=1e-12)


def test_a_mean_held_very_near_an_end_goes_to_the_reference():
    problem = Declared(lambda lam: lam[0, 0] <= 1e-20)
    response = po.best_response([[2.0]], [1], problem=problem, noise=po.Poisson())
    assert (response.value, response.stats.backend) == (pytest.approx(kl_div(2, 1e-20), rel=1e-12), "decimal")


def test_a_linear_domain_with_many_equalities():
    features = np.random.default_rng(0).uniform(0.1, 1, (8, 3))

    class Linear(po.problems.BestArm):
        def domain(self, lam):
            return [lam == features @ np.linalg.pinv(features) @ lam]

    means, weights = features @ [[0.2], [0.3], [0.1]], np.arange(1, 9)
    found, expected = (
        po.best_response(means, weights, problem=Linear(), noise=po.Bernoulli(), backend=backend).value
        for backend in ("newton", "cvxpy")
    )
    assert found == pytest.approx(expected, rel=1e-7)


def test_the_published_weights_of_a_bernoulli_best_arm():
    """From Garivier and Kaufmann (2016)."""
    time = po.characteristic_time([[0.5], [0.45], [0.43], [0.4]], problem=BEST, noise=po.Bernoulli())
    np.testing.assert_allclose(time.weights, [0.417, 0.390, 0.136, 0.057], atol=6e-4)


def test_the_compiled_sampler_is_that_of_ask_and_tell(monkeypatch):
    """The loop's own source runs as Python here, as it would compile anew."""
    monkeypatch.setattr(loop, "same_types", lambda kernel: kernel.py_func)
    trees, until_look = [], loop.Oracle.until_look
    monkeypatch.setattr(loop.Oracle, "until_look", lambda self: trees.append(until_look(self)) or trees[-1])
    rates = np.array([[0.4], [0.7], [0.3]])

    def draw(arm, rng):
        return rng.standard_normal(1) < ndtri(rates[arm])

    settings = {"noise": po.Bernoulli(), "problem": BEST, "stopping": "heuristic", "runs": 2, "workers": 1}
    compiled, told = (po.simulate(rates, sampler="game", draw=law, **settings) for law in (None, draw))
    np.testing.assert_array_equal(compiled.counts, told.counts)
    assert len({tree.tree.flat.rows.value.tobytes() for tree in trees if tree}) > 1
