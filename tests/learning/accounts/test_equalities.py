"""Rows that are rewritten for a block say the same of every point of the domain."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.linalg import null_space

import paretoopt as po
from paretoopt.learning.accounts.coordinates import can_fit
from paretoopt.learning.accounts.equalities import least_squares, refit
from paretoopt.learning.accounts.rows import Estimates, Rows, Wanted
from paretoopt_solvers.subspace import subspace_of
from paretoopt_solvers.union import AllOf, Row


def dense(matrix, bounds):
    count, size = matrix.shape
    rows = Rows(np.arange(count + 1) * size, np.tile(np.arange(size), count), matrix.flatten(), bounds)
    return Wanted(rows, np.arange(1, count + 1), np.zeros(count))


@pytest.mark.parametrize("projector", [False, True], ids=["independent equalities", "redundant ones"])
@pytest.mark.parametrize("present", [2, 3, 5, 8])
def test_a_refitted_row_is_the_least_squares_one(present, projector):
    rng = np.random.default_rng(present)
    features, offset = rng.normal(size=(8, 3)), rng.normal(size=8)
    normals = null_space(features.T).T
    matrix = normals.T @ normals if projector else normals
    rates = np.r_[rng.integers(1, 9, present), np.zeros(8 - present)]
    estimates = Estimates(
        np.full(8, 5), rng.normal(size=(8, 1)), np.ones((8, 1)), np.empty((0, 0, 0)), True, np.ones(8)
    )
    before, bounds = rng.normal(size=(4, 8)), rng.normal(size=4)
    rows = refit(dense(before, bounds), rates, (matrix, matrix @ offset), estimates).rows
    after = rows.coefficients.reshape(4, 8)
    points = offset[:, None] + features @ rng.normal(size=(3, 20))
    slack = (after @ points - rows.bounds[:, None]) - (before @ points - bounds[:, None])
    assert slack.min() >= 0
    assert slack.max() < 1e-6
    if present < 3:  # Two arms cannot stand for the others.
        np.testing.assert_array_equal(after, before)
        return
    information = features.T * rates @ features
    np.testing.assert_allclose(
        after, before @ features @ np.linalg.solve(information, features.T * rates), atol=1e-8
    )
    assert not after[:, present:].any()


def written_out(rows, size):
    matrix = np.zeros((len(rows.bounds), size))
    matrix[np.repeat(np.arange(len(matrix)), np.diff(rows.starts)), rows.entries] = rows.coefficients
    return matrix


@pytest.mark.parametrize("present", [2, 4, 24])
@pytest.mark.parametrize(("tied", "correlated"), [([0, 1], False), ([1], False), ([0, 1], True)])
def test_the_coordinates_give_the_rows_that_the_equalities_do(tied, correlated, present):
    rng = np.random.default_rng(present)
    features, offset = rng.normal(size=(24, 3)), rng.normal(size=48)
    matrix = np.kron(null_space(features.T).T, np.eye(2)[tied])
    equalities = matrix, matrix @ offset
    domain = [Row(tuple(a.nonzero()[0]), tuple(a[a != 0]), b, True) for a, b in zip(*equalities, strict=True)]
    subspace = subspace_of(AllOf(tuple(domain)), 48)
    roots = rng.normal(size=(24, 2, 3))
    covariances = roots @ roots.transpose(0, 2, 1)
    variances, means = np.einsum("kcc->kc", covariances).copy(), rng.normal(size=(24, 2))
    estimates = Estimates(
        rng.integers(1, 9, 24), means, variances, covariances[: 24 * correlated], not correlated, np.ones(24)
    )
    assert can_fit(subspace, estimates)
    before = rng.normal(size=(4, 48))
    wanted, rates = (
        dense(before, rng.normal(size=4)),
        np.r_[rng.integers(1, 9, present), np.zeros(24 - present)],
    )
    fits = [least_squares(form, estimates) for form in (subspace, equalities)]
    np.testing.assert_allclose(*(fit.point(means.ravel()) for fit in fits), atol=1e-9)
    refitted = [refit(wanted, rates, form, estimates).rows for form in (subspace, equalities)]
    points = offset[:, None] + null_space(matrix) @ rng.normal(size=(48 - len(matrix), 20))
    for fast, slow in ([fit.rows(wanted.rows) for fit in fits], refitted):
        np.testing.assert_allclose(written_out(fast, 48), written_out(slow, 48), atol=1e-7)
        slack = (written_out(fast, 48) - before) @ points - (fast.bounds - wanted.rows.bounds)[:, None]
        assert 0 <= slack.min() <= slack.max() < 1e-5


def test_many_linear_arms_are_learnt_from_far_fewer_samples_than_free_ones():
    class Quadratic(po.problems.BestArm):
        def domain(self, lam):
            return [lam == np.vander(doses, 3) @ cp.Variable((3, 1))]

    doses = np.linspace(0, 1, 24)
    means, settings = (4 * doses**2)[:, None], {"noise": po.Gaussian(1), "runs": 2, "workers": 1}
    linear, free = (
        po.simulate(means, problem=one, **settings) for one in (Quadratic(), po.problems.BestArm())
    )
    assert linear.correct.all()
    assert linear.samples.sum() < free.samples.sum() / 2


def test_a_linear_bandit_is_sampled_where_it_says_most():
    class Line(po.problems.BestArm):
        def domain(self, lam):
            return [lam[:-2] - 2 * lam[1:-1] + lam[2:] == 0]

    runs = po.simulate(
        np.linspace(0, 0.25, 9)[:, None], problem=Line(), noise=po.Gaussian(1), runs=4, workers=1
    )
    assert runs.correct.all()
    assert runs.counts[:, [0, -1]].sum() > 0.7 * runs.samples.sum()
