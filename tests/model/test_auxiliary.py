"""Auxiliary variables against CVXPY, which solves each declared piece with its variables left in."""

import itertools
import math

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from paretoopt.model import elimination
from paretoopt.model.compile import compiled, compiled_domain
from paretoopt.model.declaration import Entries
from paretoopt.model.sets import as_declaration
from paretoopt_solvers.union import Row, leaves
from support.declared import Declared

MEANS = np.array([[0.2, 0.7], [0.5, 0.4], [0.9, 0.3]])
WEIGHTS = np.array([1.0, 2.0, 3.0])
FEATURES = np.array([[1.0, 0.1], [0.3, 0.8], [0.6, 0.7]])


def declared_pieces(item):
    if isinstance(item, Entries):
        return [[item.constraint]]
    below = [declared_pieces(child) for child in item.items]
    if item.some:
        return [piece for pieces in below for piece in pieces]
    return [list(itertools.chain(*parts)) for parts in itertools.product(*below)]


def directly(declare, means=MEANS, bernoulli=False):
    lam = cp.Variable(means.shape)
    terms = cp.rel_entr(means, lam) + cp.rel_entr(1 - means, 1 - lam) if bernoulli else (lam - means) ** 2 / 2
    cost = cp.Minimize(cp.sum(WEIGHTS @ terms))
    pieces = declared_pieces(as_declaration(declare(lam), ""))
    return min(cp.Problem(cost, piece).solve(cp.CLARABEL) for piece in pieces)


def random_tree(seed, lam):
    rng = np.random.default_rng(seed)
    t = cp.Variable(1 + seed % 3, nonneg=seed % 4 == 0)

    def row():
        side = rng.choice([-1, 1]) * lam[divmod(rng.integers(6), 2)]
        side += rng.choice([-2, -1, 0, 1, 0.3], t.size) @ t
        return side == rng.normal() if rng.random() < 0.15 else side >= rng.normal(1.5)

    def node(depth):
        if depth == 0 or rng.random() < 0.5:
            return row()
        return (po.all_of if depth % 2 else po.any_of)([node(depth - 1), node(depth - 1)])

    return po.all_of([row(), row(), node(2), node(2), node(2)])


@pytest.mark.parametrize("seed", range(12))
def test_a_random_tree_keeps_its_value(seed, monkeypatch):
    def declare(lam):
        return random_tree(seed, lam)

    expected = pytest.approx(directly(declare), rel=1e-6, abs=1e-7)
    assert po.best_response(MEANS, WEIGHTS, problem=Declared(declare)).value == expected
    monkeypatch.setattr(elimination, "paired", lambda parts, size: None)
    monkeypatch.setattr(elimination, "MAX_PIECES", 0)
    assert po.best_response(MEANS, WEIGHTS, problem=Declared(declare)).value == expected


def level(lam):
    t = cp.Variable()
    return po.all_of([lam[0] >= t, lam[1:] <= t])


def hull(lam):
    shares = cp.Variable(12, nonneg=True)
    corners = np.random.default_rng(0).uniform(0.1, 0.9, size=(6, 12))
    return po.all_of([cp.vec(lam, order="C") == corners @ shares, cp.sum(shares) == 1])


def small_model(lam):
    theta = cp.Variable((2, 2))
    return po.all_of([lam == FEATURES @ theta, cp.norm(theta, "fro") <= 0.5])


def in_one_ball(lam):
    centre = cp.Variable(2)
    return po.all_of(cp.norm(lam[k] - centre) <= 0.1 for k in range(3))


def signed(lam):
    t = cp.Variable(nonneg=True)
    return po.all_of([cp.square(cp.abs(lam[0, 0] - lam[2, 0]) + t) <= 0.1, t >= lam[1, 0] - 0.3])


SETS = {
    "level": level,
    "hull": hull,
    "small model": small_model,
    "one ball": in_one_ball,
    "signed": signed,
    "nonpos": lambda lam: lam[0] == 0.5 + cp.Variable(2, nonpos=True),
    "bounds": lambda lam: lam[0] == cp.Variable(2, bounds=[np.array([0.3, -np.inf]), np.array([1, 0.5])]),
    "symmetric": lambda lam: lam[:2] == cp.Variable((2, 2), symmetric=True),
    "diag": lambda lam: lam[:2] == 0.5 + cp.Variable((2, 2), diag=True),
    "PSD": lambda lam: lam[:2] == cp.Variable((2, 2), PSD=True),
}


@pytest.mark.parametrize("name", SETS)
def test_a_set_has_the_value_that_cvxpy_gives(name):
    response = po.best_response(MEANS, WEIGHTS, problem=Declared(SETS[name]))
    assert 0 < response.value == pytest.approx(directly(SETS[name]), rel=1e-5)
    assert response.piece.program.solve(cp.CLARABEL) == pytest.approx(response.value, rel=1e-5)


@pytest.mark.parametrize("name", ["level", "hull", "one ball"])
def test_under_bernoulli_noise_too(name):
    response = po.best_response(MEANS, WEIGHTS, problem=Declared(SETS[name]), noise=po.Bernoulli())
    assert response.value == pytest.approx(directly(SETS[name], bernoulli=True), rel=1e-5)


def test_a_boolean_variable_is_a_union():
    problem = Declared(lambda lam: lam[:, 0] == cp.Variable(3, boolean=True))
    assert po.best_response([0.2, 0.7, 3], [1, 1, 1], problem=problem).value == pytest.approx(4.13 / 2)


def test_a_shared_level_becomes_the_pairs_that_one_would_write():
    rows = set(leaves(compiled(Declared(level), (3, 1), None).root))
    assert rows == {Row((0, 1), (1.0, -1.0), 0.0), Row((0, 2), (1.0, -1.0), 0.0)}


def test_an_exact_value_is_held_beside_a_variable():
    noise = po.Gaussian([1, 0])
    problem = Declared(lambda lam: po.all_of([hull(lam[:, [0, 0]]) | (cp.norm1(lam) <= 1.5), lam[0, 1] >= 0]))
    response = po.best_response(MEANS, WEIGHTS, problem=problem, noise=noise)
    assert (response.alternative[:, 1] == MEANS[:, 1]).all()
    held = directly(lambda lam: problem.declare(lam) & (lam[:, 1] == MEANS[:, 1]))
    assert response.value == pytest.approx(held, rel=1e-6)


class Linear(po.problems.BestArm):
    def __init__(self, features):
        super().__init__()
        self.features = features

    def domain(self, lam):
        return [lam[:, 0] == self.features @ cp.Variable(self.features.shape[1])]


class InTheta(Linear):
    """The same question, with one θ in both methods."""

    def domain(self, lam):
        self.theta = cp.Variable(self.features.shape[1])
        return [lam[:, 0] == self.features @ self.theta]

    def alternatives(self, lam, answer):
        others = np.delete(self.features, answer, axis=0)
        return po.any_entry((others - self.features[answer]) @ self.theta >= 0)


@pytest.mark.parametrize("kind", [Linear, InTheta])
@pytest.mark.parametrize("repeated", [False, True])
def test_a_linear_model_gives_the_least_squares_formula(kind, repeated):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(12, 3)), rng.uniform(1, 2, 12)
    means = features @ rng.normal(size=3)
    differences = np.delete(features[means.argmax()] - features, means.argmax(), axis=0)
    variances = np.sum(differences @ np.linalg.inv(features.T * weights @ features) * differences, axis=1)
    gaps = np.delete(means.max() - means, means.argmax())
    given = np.c_[features, features @ [0.1, 0.7, 0.3]] if repeated else features
    problem = kind(given * np.geomspace(1e-6, 1e6, given.shape[1]))
    assert po.best_response(means, weights, problem=problem).value == pytest.approx(
        min(gaps**2 / variances) / 2
    )


def test_the_learner_takes_alternatives_that_speak_only_of_the_domains_variable():
    runs = po.simulate(
        FEATURES @ [3, 0], problem=InTheta(FEATURES), noise=po.Gaussian(0.3), runs=1, workers=1, seed=0
    )
    assert runs.answers == (0,)
    assert runs.done.all()


def test_a_large_linear_model_is_short_equalities():
    features = np.random.default_rng(0).normal(size=(300, 5))
    rows = list(leaves(compiled_domain(Linear(features), (300, 1)).root))
    assert len(rows) == 295
    assert all(row.equal and len(row.entries) == 6 for row in rows)
    assert max(np.abs(row.coefficients @ features[list(row.entries)]).max() for row in rows) < 1e-13


def test_variables_that_contradict_each_other_leave_nothing():
    def declare(lam):
        t = cp.Variable(2)
        return po.all_of([cp.norm(t) <= 1, t >= 1, lam >= 0])

    assert po.best_response(MEANS, WEIGHTS, problem=Declared(declare)).value == math.inf
