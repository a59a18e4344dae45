"""One convex piece, against exact arithmetic."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space

from paretoopt.model.redundancy import essential
from paretoopt_solvers.backends.active_set.backend import ActiveSet
from paretoopt_solvers.backends.rational.backend import Rational
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.task import SolverError, Task
from paretoopt_solvers.union import AllOf, Piece, Row, Union
from support.raw_tasks import raw_task


def row_of(vector, bound, equal=False):
    entries = np.flatnonzero(vector)
    return Row(tuple(entries.tolist()), tuple(vector[entries].tolist()), float(bound), bool(equal))


def awkward_piece(seed):
    """Dependent rows, equalities, singular noise, weights over nine decades or zero, and far-off means."""
    rng = np.random.default_rng(seed)
    arms, d = rng.integers(1, 6), rng.integers(1, 4)
    scale, shift = [(1.0, 0.0), (2.0**-20, 0.0), (2.0**20, 0.0), (1.0, 2.0**20)][rng.integers(4)]
    means = np.round(2 * rng.normal(size=(arms, d)), rng.choice([0, 12])) * scale + shift
    weights = 10 ** rng.uniform(-9, 0, arms) * (rng.random(arms) > rng.choice([0, 0.4]))
    if rng.random() < 0.5:
        divergence = Divergence.gaussian(10 ** rng.uniform(-3, 3, (arms, d)))
    else:
        factor = np.tril(rng.integers(1, 4, (arms, d, d)) * rng.choice([-1.0, 1.0], (arms, d, d)))
        factor[:, :, 1:] *= rng.random((arms, 1, d - 1)) < 0.7
        cov, free = factor @ factor.transpose(0, 2, 1), np.full(d, np.inf)
        divergence = Divergence(np.linalg.norm(factor, axis=2), -free, free, factor, cov)

    vectors, largest = [], rng.choice([1, 3, 999])
    equalities = 0 if shift else 0.2
    for _ in range(rng.integers(1, 9)):
        if vectors and rng.random() < 0.3:
            vectors.append(rng.integers(-2, 3, len(vectors)) @ np.array(vectors))
        else:
            vectors.append(rng.integers(-largest, largest + 1, arms * d) * (rng.random(arms * d) < 0.6) / 4)
    rows = [
        row_of(vector, rng.choice([0, 0, 1, -1]) * scale + shift * vector.sum(), rng.random() < equalities)
        for vector in vectors
        if vector.any()
    ]
    union = Union(AllOf(tuple(rows)), means.shape)
    return Task(means, weights, divergence, lambda: union)


@settings(max_examples=200)
@given(st.integers(0, 10**6))
def test_a_piece_matches_exact_arithmetic(seed):
    task = awkward_piece(seed)
    found = ActiveSet().solve(task)
    assert found.value == pytest.approx(Rational().solve(task).value, rel=1e-9, abs=0)
    if found.value < math.inf:
        assert task.weights @ found.gradient == pytest.approx(found.value, rel=1e-12, abs=0)
        matrix, bounds, equal = Piece(task.union.root.children).matrix(task.means.size)
        spare = matrix @ found.alternative.ravel() - bounds
        reach = np.abs(found.alternative - task.means).max() * 1e-9 + np.abs(task.means).max() * 1e-14
        assert (np.where(equal, np.abs(spare), -spare) <= np.abs(matrix).sum(axis=1) * reach).all()


def ordered(*pairs):
    return AllOf(tuple(Row((a, b), (1.0, -1.0), margin) for a, b, margin in pairs))


def test_heavy_arms_move_when_a_weightless_one_is_caught_between_them():
    squeezed = AllOf((Row((0, 1), (-1.0, 1.0), 0.0), Row((1, 2), (-1.0, 1.0), 0.0)))
    found = ActiveSet().solve(raw_task(squeezed, [[2], [7], [0]], [1, 0, 3]))
    assert found.value == pytest.approx(1.5)
    assert found.alternative.ravel() == pytest.approx([0.5] * 3)


def test_a_weightless_arm_moves_alone_and_no_further_than_needed():
    found = ActiveSet().solve(raw_task(ordered((0, 1, 0.0)), [[-3], [0]], [0, 1]))
    assert found.value == 0
    assert found.alternative.tolist() == [[0], [0]]
    assert found.gradient.tolist() == [4.5, 0]


@pytest.mark.parametrize("weights", [[1e-300, 1], [1e-150, 1e150], [1e300, 1e300], [1e-300, 1e-300]])
def test_extreme_weights_neither_overflow_nor_vanish(weights):
    found = ActiveSet().solve(raw_task(ordered((0, 1, 0.0)), [[0], [1]], weights))
    assert found.value == pytest.approx(0.5 / (1 / weights[0] + 1 / weights[1]), rel=1e-12, abs=0)


@pytest.mark.parametrize(("gap", "value"), [(0.0, 1.0), (1e-9, math.inf)])
def test_a_flat_piece_is_told_from_an_empty_one(gap, value):
    flat = AllOf((Row((0, 1), (1.0, -1.0), gap), Row((0, 1), (-1.0, 1.0), 0.0)))
    assert ActiveSet().solve(raw_task(flat, [[0], [2]], [1, 1])).value == pytest.approx(value)


def linear_model(seed, arms=40):
    """Ill-conditioned features, some weights tiny or zero, and the cost of the weighted least-squares fit."""
    rng = np.random.default_rng(seed)
    features = np.vander(np.linspace(0, 1, arms), rng.integers(2, 6))
    if seed % 2:  # An arm with a feature of its own, whose row of the projector is all rounding error.
        features = np.c_[features, np.arange(arms) == 3]
    weights = rng.choice([0, 1.0], arms) if rng.random() < 0.5 else 10 ** rng.uniform(-9, 0, arms)
    means, root = rng.normal(size=(arms, 1)), np.sqrt(weights)[:, None]
    fit = features @ np.linalg.lstsq(root * features, root * means)[0]
    return features, means, weights, 0.5 * ((root * (fit - means)) ** 2).sum()


@pytest.mark.parametrize("form", ["projector", "null space"])
@pytest.mark.parametrize("shift", [0, 1e6])
@given(seed=st.integers(0, 10**6))
def test_a_linear_model_matches_least_squares(form, shift, seed):
    features, means, weights, expected = linear_model(seed)
    projector = np.eye(len(means)) - features @ np.linalg.pinv(features)
    lines = projector if form == "projector" else null_space(features.T).T
    root = essential(AllOf(tuple(row_of(line, 0, True) for line in lines if line.any())))
    found = ActiveSet().solve(raw_task(root, means + shift, weights))
    assert found.value == pytest.approx(expected, rel=1e-5 if shift else 1e-9)


def test_equalities_that_repeat_a_row_with_another_bound_are_empty():
    root = AllOf((row_of(np.array([0.1, 0.2]), 1, True), row_of(np.array([0.3, 0.6]), 3.001, True)))
    assert ActiveSet().solve(raw_task(root, [[0], [0]], [1, 1])).value == math.inf


def test_rows_too_nearly_parallel_to_trust_raise():
    wedge = AllOf((row_of(np.array([1.0, 1.0]), 1), row_of(np.array([-1.0, -1.0 - 1e-10]), 0)))
    with pytest.raises(SolverError, match="dependent to within rounding"):
        ActiveSet().solve(raw_task(wedge, [[0], [0]], [1, 1]))
