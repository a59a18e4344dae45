"""Weights by cell, in every backend, against the exact references, which take them with no reduction."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import paretoopt as po

MEANS = np.array([[0.7, 0.3], [0.2, 0.8], [0.4, 0.15]])
WEIGHTS = np.array([[3.0, 0.5], [1.0, 2.0], [0.25, 4.0]])
MIXED = [po.Gaussian(0.5), po.Bernoulli()]


@pytest.mark.parametrize("backend", ["closed-form", "active-set", "osqp", "cvxpy", "miqp", "rational"])
def test_a_weight_by_cell_is_a_smaller_variance(backend):
    if backend == "miqp":
        pytest.importorskip("pyscipopt")
    response = po.best_response(MEANS, WEIGHTS, backend=backend)
    folded = po.best_response(MEANS, np.ones(3), noise=po.Gaussian(WEIGHTS**-0.5))
    assert response.value == pytest.approx(folded.value, rel=1e-7)
    assert response.gradient == pytest.approx((folded.alternative - MEANS) ** 2 / 2, abs=1e-7)
    assert response.piece.solve().value == pytest.approx(folded.value, rel=1e-7)


@pytest.mark.parametrize(
    ("backend", "settings"),
    [
        ("closed-form", {"shapes": [(5, 3), (4, 2)]}),
        ("closed-form", {"noise": po.Bernoulli(), "problem": po.ParetoFront([1], epsilon=0.05)}),
        ("active-set", {"noise": po.Gaussian([1.0, 0.0])}),
        ("newton", {"noise": [po.Poisson(), po.Bernoulli()]}),
    ],
)
def test_backends_agree_with_the_references(backend, settings):
    report = po.verify(backend, by_cell=True, cases=8, **({"shapes": [(3, 2)]} | settings))
    assert report.ok, report
    assert not report.skipped


def test_verify_catches_an_oracle_that_averages_an_arms_weights():
    def averaging(means, weights):
        return po.best_response(means, weights.mean(axis=1)).value

    assert po.verify(averaging, by_cell=True, cases=4, shapes=[(2, 2)]).counterexample.check == "value"
    assert po.verify(po.best_response, cases=[(MEANS, WEIGHTS)]).ok


def test_a_cell_of_weight_zero_moves_for_free():
    response = po.best_response([[1.0, 1.0], [0.0, 0.0]], [[1, 1], [1, 0]])
    assert response.value == 0
    assert response.alternative.tolist() == [[1, 1], [0, 1]]
    assert response.gradient.tolist() == [[0, 0], [0, 0.5]]


def test_objectives_measured_apart_are_not_correlated():
    correlated = po.best_response(MEANS, WEIGHTS, noise=po.Gaussian(cov=[[1, 2], [2, 4]]))
    assert correlated.value == pytest.approx(
        po.best_response(MEANS, WEIGHTS, noise=po.Gaussian([1, 2])).value
    )


def test_the_pieces_and_their_programs_have_the_weights():
    response = po.best_response(MEANS, WEIGHTS, noise=MIXED)
    values = [piece.solve().value for piece in po.pieces(MEANS, WEIGHTS, noise=MIXED)]
    assert min(values) == pytest.approx(response.value, rel=1e-7)
    assert response.piece.program.solve() == pytest.approx(response.value, rel=1e-4)


class InBall(po.problems.BestArm):
    def domain(self, lam):
        theta = cp.Variable((2, 2))
        return [lam == np.array([[1, 0], [0, 1], [0.3, 0.2]]) @ theta, cp.norm(theta, "fro") <= 1]


class FarFromHalf(po.Problem):
    def answer(self, means):
        return None

    def alternatives(self, lam, answer):
        return cp.sum(cp.abs(lam - 0.5)) >= 2.5


@pytest.mark.parametrize("problem", [InBall(), FarFromHalf()])
def test_curved_sets_auxiliary_variables_and_sums_of_maxima(problem):
    response = po.best_response(MEANS, WEIGHTS, problem=problem)
    folded = po.best_response(MEANS, np.ones(3), problem=problem, noise=po.Gaussian(WEIGHTS**-0.5))
    assert (response.value, response.baseline) == pytest.approx((folded.value, folded.baseline), rel=1e-6)
    assert np.vdot(response.gradient, WEIGHTS) == pytest.approx(response.value, rel=1e-6)


def test_a_frame_of_weights_is_matched_by_name():
    means, weights = (pd.DataFrame(table, list("abc"), ["x", "y"]) for table in (MEANS, WEIGHTS))
    assert po.Oracle()(means, weights.iloc[::-1, ::-1]).value == po.best_response(MEANS, WEIGHTS).value
    with pytest.raises(ValueError, match=r"arm 0 \('a'\), objective 1 \('y'\) has -0.5"):
        po.best_response(means, weights * [1, -1])
    with pytest.raises(ValueError, match=r"3×2 by cell; got shape \(2, 3\)"):
        po.best_response(MEANS, WEIGHTS.T)
