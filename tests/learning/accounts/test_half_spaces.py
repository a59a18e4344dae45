"""The keys of sets, and Lemma 7's half-spaces."""

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.accounts.half_spaces import tangent
from paretoopt.learning.accounts.rows import Estimates
from paretoopt.learning.accounts.tree import tree_of
from paretoopt.learning.statistics import record_rows
from paretoopt.model.compile import compiled
from paretoopt_solvers.registry import Chooser
from support.declared import Declared
from support.learners import learner_of


def keys_of(declare):
    return tuple(tree_of(compiled(Declared(declare), (2, 2), None)).sets.keys.tolist())


@pytest.mark.parametrize(
    "declare",
    [
        lambda lam, n: lam[0, 0] >= 1 + n * 1e-15,
        lambda lam, n: lam[0, 0] >= (2 + n) * lam[1, 0],
        lambda lam, n: lam[0, n] >= 0,
        lambda lam, n: lam[0, 0] == 0 if n else lam[0, 0] >= 0,
        lambda lam, n: cp.norm(lam[n]) <= 1,
        lambda lam, n: cp.norm(lam[0]) <= 1 + n * 1e-15,
        lambda lam, n: cp.pnorm(lam[0], 2 + n) <= 1,
        lambda lam, n: cp.power(lam[0, 0], 2 + 2 * n) <= 1,
        lambda lam, n: cp.huber(lam[0, 0], 1 + n) <= 9,
        lambda lam, n: cp.geo_mean(lam[0], [1, 2 + n]) >= 1,
        lambda lam, n: cp.log_sum_exp(lam, axis=n) <= 1,
        lambda lam, n: cp.sum_squares(lam[[0], [n]]) <= 1,
        lambda lam, n: cp.quad_form(lam[0], np.diag([1, 2 + n])) <= 1,
        lambda lam, n: cp.PowCone3D(lam[0, 0], lam[0, 1], 1, 0.2 + n / 10),
    ],
)
def test_a_key_tells_sets_apart_and_finds_the_same_one_again(declare):
    first, second, again = (keys_of(lambda lam, n=n: declare(lam, n)) for n in (0, 1, 0))
    assert first == again
    assert first != second


class InDomain(Declared):
    def __init__(self, declare, limits):
        super().__init__(declare)
        self.limits = limits

    def domain(self, lam):
        return self.limits(lam)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("domain", ["none", "inequalities", "equalities", "both"])
def test_a_half_space_holds_every_point_of_its_set_in_the_domain(seed, domain):
    """The set is a wedge with its tip at 0, and the points lie on its faces, on the domain's and inside."""
    rng = np.random.default_rng(seed)
    normals = rng.standard_normal((6, 6))
    slacks = rng.exponential(size=(300, 6)) * (rng.random((300, 6)) < 0.4)
    slacks[:, 5] *= domain in ("none", "inequalities")
    slacks[:, 4] *= rng.choice([1, -1], 300) if domain in ("none", "equalities") else 1
    sigma, offset = rng.uniform(0.5, 2, (3, 2)), 10.0 ** rng.integers(7)
    points = offset + np.linalg.solve(normals, slacks.T).T
    means = offset - np.linalg.solve(normals, [3, 3, 3, 3, 0.5, 0.5]).reshape(3, 2)

    def sides(lam):
        return normals @ (cp.vec(lam, order="C") - offset)

    def limits(lam):
        inequality, equality = [sides(lam)[4] >= 0], [sides(lam)[5] == 0]
        return {"none": [], "inequalities": inequality, "equalities": equality}.get(
            domain, inequality + equality
        )

    noise = po.Gaussian(cov=[[1, 0.6], [0.6, 2]]) if seed % 2 else po.Gaussian(sigma)
    learner = learner_of(means, noise=noise, problem=InDomain(lambda lam: sides(lam)[:4] >= 0, limits))
    rule = learner.rule
    arms = np.repeat([0, 1, 2], [2, 3, 5])
    record_rows(learner.statistics, arms, means[arms])
    rows = rule._question.descend(rule.wagers.book.standing(), rule.design.estimates(learner.statistics)).rows
    terms = slice(*rows.starts)
    coefficients, entries = rows.coefficients[terms], rows.entries[terms]
    assert (points[:, entries] @ coefficients >= rows.bounds[0] - 1e-14 * offset).all()
    assert means.ravel()[entries] @ coefficients < rows.bounds[0]


ANGLES = np.linspace(0.01, 2 * np.pi, 2000)
CURVES = {
    "ball": (lambda lam: cp.norm(lam[0]) <= 1, [np.cos(ANGLES), np.sin(ANGLES)]),
    "logarithm": (lambda lam: cp.log(-lam[0, 0]) >= lam[0, 1], [-ANGLES, np.log(ANGLES)]),
}


def tangent_at(curve, means, variances):
    tree = tree_of(compiled(Declared(CURVES[curve][0]), (1, 2), None))
    estimates = Estimates(
        np.ones(1, int), np.array([means]), np.array([variances]), np.empty((0, 0, 0)), True, np.ones(1)
    )
    return tangent(tree.curved[0][2], tree.variable, estimates, Chooser("auto"))


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize(
    "variances", [[1.0, 1.0], [1e-4, 0.1], [1e-30, 1e-30], [1e-280, 1e-280], [1e-280, 1.0]]
)
def test_a_tangent_holds_its_set_however_small_the_guess_at_the_variance(curve, variances):
    for means in ([3.0, 2.0], [1e4, -2e4], [2.0, 4.0]):
        normal, bound = tangent_at(curve, means, variances)
        assert (normal @ CURVES[curve][1] >= bound).all()
        assert normal @ means < bound


def test_a_curved_set_is_cut_at_the_exact_entries():
    normal, bound = tangent_at("ball", [0.6, 2.0], [0.0, 1.0])
    assert (normal[0], bound / normal[1]) == pytest.approx((0, 0.8), abs=0.01)
    normal, bound = tangent_at("ball", [1.5, 2.0], [0.0, 1.0])
    assert (normal.any(), bound) == (False, 1)
