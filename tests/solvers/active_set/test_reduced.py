"""The search within a domain's subspace, against the same search with the equalities as rows."""

import math

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretoopt as po
from paretoopt_solvers.backends.active_set import backend

ARMS = 22
FEATURES = np.random.default_rng(0).integers(-3, 4, (ARMS, 3)).astype(float)
FEATURES[1], FEATURES[3] = FEATURES[0], 2 * FEATURES[2]


class Linear(po.Problem):
    """Arm 5 is dominated by one of the arms after it, or leads all those before it in some objective.

    Only the objectives in `tied` are linear in the features, up to a constant.
    """

    def __init__(self, tied, limit=None):
        self.tied, self.limit = tied, limit

    def answer(self, means):
        return None

    def alternatives(self, lam, answer):
        escapes = po.all_of(po.any_entry(lam[5] >= lam[k] + 1) for k in range(5))
        return po.any_of([escapes, *(lam[k] >= lam[5] + 3 for k in range(6, 9))])

    def domain(self, lam):
        linear = [lam[:, c] == FEATURES @ cp.Variable(3) + c * np.arange(ARMS) / 8 for c in self.tied]
        return linear + ([] if self.limit is None else [lam[:3] <= self.limit])


PROBLEMS = [Linear([0, 1]), Linear([0]), Linear([0, 1], limit=0.5)]


def by_rows(*arguments, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "reduction_of", lambda *_: None)
        return po.best_response(*arguments, backend="active-set", **settings)


def by_coordinates(*arguments, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(backend, "_nearest")
        return po.best_response(*arguments, backend="active-set", **settings)


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.sampled_from(PROBLEMS))
def test_it_matches_the_equalities_as_rows(seed, problem):
    rng = np.random.default_rng(seed)
    means = FEATURES @ rng.normal(size=(3, 2)) + rng.choice([0, 0.1, 3]) * rng.normal(size=(ARMS, 2))
    weights = 10 ** rng.uniform(rng.choice([-1, -9]), 0, ARMS) * (
        rng.random(ARMS) < rng.choice([1, 0.5, 0.1])
    )
    roots = rng.normal(size=(ARMS, 2, 3))
    noises = [po.Gaussian(rng.uniform(0.1, 10, (ARMS, 2))), po.Gaussian(cov=roots @ roots.transpose(0, 2, 1))]
    given = {"problem": problem, "noise": noises[seed % len(problem.tied)]}
    fast, slow = by_coordinates(means, weights, **given), by_rows(means, weights, **given)
    assert fast.value == pytest.approx(slow.value, rel=1e-9, abs=1e-22)
    if fast.value < math.inf:
        rows, bounds, equal = fast.piece.matrix(means.size)
        slack = rows @ fast.alternative.ravel() - bounds
        assert np.where(equal, -np.abs(slack), slack).min() > -1e-9
        assert fast.gradient @ weights == pytest.approx(fast.value, rel=1e-9, abs=0)


class LinearBestArm(po.problems.BestArm):
    def __init__(self, features, epsilon=0.0):
        super().__init__(epsilon)
        self.features = features

    def domain(self, lam):
        return [lam[:, 0] == self.features @ cp.Variable(self.features.shape[1])]


@pytest.mark.parametrize("shift", [0, 1e4])
def test_a_linear_best_arm_matches_least_squares(shift):
    rng = np.random.default_rng(0)
    features, weights = np.c_[np.ones(60), rng.normal(size=(60, 4))], rng.uniform(1, 9, 60)
    means = features @ rng.normal(size=5) + 0.1 * rng.normal(size=60)
    inverse = np.linalg.inv(features.T * weights @ features)
    fitted = features @ inverse @ features.T @ (weights * means)
    best = fitted.argmax()
    leads, gaps = np.delete(features[best] - features, best, 0), np.delete(fitted[best] - fitted, best)
    expected = (gaps**2 / (leads @ inverse * leads).sum(axis=1)).min() / 2
    found = by_coordinates(means + shift, weights, problem=LinearBestArm(features), answer=best)
    assert found.baseline == pytest.approx(weights @ (means - fitted) ** 2 / 2, rel=1e-9)
    assert found.value - found.baseline == pytest.approx(expected, rel=1e-8)


def test_arms_with_the_same_features_always_tie_and_never_part():
    means = FEATURES @ [0.3, -0.7, 0.1]
    assert by_coordinates(means, np.ones(ARMS), problem=LinearBestArm(FEATURES), answer=0).value < 1e-25
    same = LinearBestArm(np.ones((ARMS, 1)), epsilon=0.1)
    assert by_coordinates(np.ones(ARMS), np.ones(ARMS), problem=same).value == math.inf


@pytest.mark.parametrize(
    "noise", [po.Gaussian([1, 0, 2]), po.Gaussian(cov=[[1, 0, 1], [0, 0, 0], [1, 0, 4]])]
)
def test_an_exact_objective_leaves_the_others_reduced(noise):
    rng = np.random.default_rng(1)
    means = FEATURES @ rng.normal(size=(3, 3)) + rng.normal(size=(ARMS, 3))
    given = {"problem": Linear([0, 2]), "noise": noise}
    fast, slow = by_coordinates(means, np.ones(ARMS), **given), by_rows(means, np.ones(ARMS), **given)
    assert fast.value == pytest.approx(slow.value, rel=1e-9)


def test_an_exact_arm_within_the_equalities_stays_where_it_is():
    means, sigma = np.random.default_rng(2).normal(size=(ARMS, 2)), np.ones((ARMS, 2))
    sigma[7] = 0
    found = po.best_response(means, np.ones(ARMS), problem=PROBLEMS[0], noise=po.Gaussian(sigma))
    assert (found.alternative[7] == means[7]).all()
