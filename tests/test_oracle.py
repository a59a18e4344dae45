"""Every backend against stored cases, awkward inputs and a plain enumeration."""

import json
import math
import pickle
from dataclasses import FrozenInstanceError
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paretoopt as po
from support.fronts import close, gaussian_value, instance, plain_front

CASES = json.loads((Path(__file__).parent / "data" / "best_response.json").read_text())
PRECISION = {"auto": 1e-9, "closed-form": 1e-9, "active-set": 1e-9, "osqp": 1e-6, "cvxpy": 1e-6}
EVERY = pytest.mark.parametrize("backend", [*PRECISION, "miqp", "rational"])


@pytest.mark.parametrize("backend", PRECISION)
def test_stored_cases(backend):
    for case in CASES:
        if backend == "cvxpy" and len(case["means"][0]) ** len(case["answer"]) > 64:
            continue  # It solves every piece afresh. Each kind of case has smaller ones.
        noise = po.Gaussian(cov=case["cov"]) if "cov" in case else po.Gaussian(case.get("sigma", 1.0))
        problem = po.ParetoFront(epsilon=case.get("epsilon", 0.0), cone=case.get("cone"))
        oracle = po.Oracle(problem=problem, noise=noise, backend=backend)
        if backend == "closed-form" and "cone" in case:
            with pytest.raises(po.SolverError, match="Try 'active-set'"):
                oracle(case["means"], case["weights"])
            continue
        response = oracle(case["means"], case["weights"], answer=case["answer"])
        expected = float(Fraction(case["exact"])) if "exact" in case else case["value"]
        assert response.value == close(expected, PRECISION[backend]), case["kind"]
        assert response.gradient @ case["weights"] == close(expected, 1e-6)
        if "epsilon" not in case:
            assert problem.answer(case["means"]) == tuple(case["answer"])
        if case["kind"] in ("add", "remove"):
            assert response.piece.label == case["kind"]


@pytest.mark.parametrize("backend", ["closed-form", "active-set", "osqp", "cvxpy"])
@given(seed=st.integers(0, 10**6), move=st.sampled_from([(1, 0), (1e6, 0), (1e-6, 0), (1, 1e6)]))
def test_against_every_piece(backend, seed, move):
    means, weights, rng = instance(seed, arms=4 if backend == "cvxpy" else 6)
    means = means * move[0] + move[1]
    sigma = np.exp(rng.normal(size=means.shape if seed % 2 else means.shape[1]))
    epsilon = move[0] * (seed % 3 == 0) * rng.choice([0, 0.5], means.shape[1])
    sign = rng.choice([1, -1], means.shape[1])
    problem = po.ParetoFront(np.flatnonzero(sign < 0), epsilon=epsilon)
    response = po.best_response(
        means * sign, weights, problem=problem, noise=po.Gaussian(sigma), backend=backend
    )
    assert response.answer == plain_front(means)
    assert response.value == close(
        gaussian_value(means, weights, response.answer, sigma, epsilon), PRECISION[backend]
    )
    grain = 4 * np.spacing(np.abs(means).max())
    moves = np.abs(response.alternative - means * sign)
    assert (response.gradient <= ((moves + grain) ** 2 / sigma**2).sum(axis=1) / 2 * (1 + 1e-9)).all()
    assert (
        response.gradient >= (np.maximum(moves - grain, 0) ** 2 / sigma**2).sum(axis=1) / 2 * (1 - 1e-9)
    ).all()
    lam, piece = response.alternative * sign, response.piece
    slack = grain + 1e-9 * moves.max()
    if piece.label == "add":
        assert piece.arm not in response.answer
        assert all(lam[piece.arm, piece.phi[k]] >= lam[k, piece.phi[k]] - slack for k in response.answer)
    else:
        pairs = [(i, j) for i in response.answer for j in range(len(lam)) if i != j]
        assert any((lam[j] >= lam[i] + epsilon - slack).all() for i, j in pairs)


@EVERY
@pytest.mark.parametrize(
    ("means", "weights", "minimize", "answer", "value"),
    [
        ([[4, 1], [1, 4], [4, 1]], None, False, (0, 1, 2), 0),
        ([[2, 2], [2, 2], [2, 2]], None, False, (0, 1, 2), 0),
        ([[3, 7], [2, 7]], None, False, (0,), 0),
        ([[1, 2], [3, 5]], None, False, (1,), 1),
        ([[1, 2], [3, 5]], None, True, (0,), 1),
        ([[1, 2], [3, 5]], None, [0], (0, 1), 1),
        (np.array([[0, 1], [1, 0]], np.uint8), None, False, (0, 1), 0.25),
        (np.array([[-128, 127], [127, -128]], np.int8), None, True, (0, 1), 255**2 / 4),
        ([[2], [5], [4]], None, False, (1,), 0.25),
        ([[0, 1], [1, 0]], [0, 1], False, (0, 1), 0),
        ([[0, 1], [1, 0]], [0, 0], False, (0, 1), 0),
        ([[0, 1e-6], [1e-6, 0]], None, False, (0, 1), 2.5e-13),
        ([[0, 1], [1, 0]], [1e-9, 1], False, (0, 1), 0.5e-9 / (1 + 1e-9)),
    ],
)
def test_awkward_inputs(backend, means, weights, minimize, answer, value):
    response = po.best_response(means, weights or [1] * len(means), minimize=minimize, backend=backend)
    assert response.answer == answer == po.pareto_front(means, minimize=minimize)
    assert response.value == close(value, 1e-9)
    assert np.isfinite(response.gradient).all()


@EVERY
def test_one_arm_has_no_alternative(backend):
    response = po.best_response([[1, 2]], [1], backend=backend)
    assert (response.value, response.answer) == (math.inf, (0,))
    assert response.alternative is response.gradient is response.piece is None


def test_views_and_frames_are_read_as_copies_and_left_alone():
    means, weights = np.array([[0.0, 3], [2, 1], [0.5, 0.5]]), np.array([1.0, 2, 5])
    frozen = means.copy()
    frozen.setflags(write=False)
    views = [
        means[::-1].copy()[::-1],
        means.T.copy().T,
        frozen,
        means.astype(">f8"),
        means.astype(np.float32),
    ]
    views += [pd.DataFrame(means, index=[2, 0, 1]), pd.DataFrame(means).convert_dtypes(), np.ma.array(means)]
    for view in views:
        response = po.best_response(view, weights[::-1].copy()[::-1])
        assert (response.value, response.answer) == (po.best_response(means, weights).value, (0, 1))
        assert (np.asarray(view, float) == means).all()


def test_names_match_weights_noise_directions_and_answers():
    frame = pd.DataFrame({"gain": [1, 3, 0], "cost": [2, 5, 9]}, index=["a", "b", "c"])
    named = po.best_response(
        frame,
        pd.Series({"c": 3, "a": 1, "b": 2}),
        problem=po.ParetoFront(epsilon={"cost": 0.5, "gain": 0.1}),
        noise=po.Gaussian({"cost": 2, "gain": 1}),
        minimize=["cost"],
        answer=["b", "a"],
    )
    problem = po.ParetoFront([1], epsilon=[0.1, 0.5])
    plain = po.best_response(frame.to_numpy(), [1, 2, 3], problem=problem, noise=po.Gaussian([1, 2]))
    assert (named.value, named.answer, named.answer_names) == (plain.value, (0, 1), ("a", "b"))
    assert plain.answer_names is None


def test_a_column_of_a_shuffled_frame_stays_with_its_rows():
    frame = pd.DataFrame({"x": [0, 2, 0.5], "y": [3, 1, 0.5], "n": [1, 2, 50]}, index=[2, 0, 1])
    expected = po.best_response(frame[["x", "y"]].to_numpy(), [1, 2, 50]).value
    assert po.best_response(frame[["x", "y"]], frame.n).value == expected
    assert po.best_response(frame[["x", "y"]], frame.n.sort_index()).value == expected


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: np.array(x, dtype=float)])
@pytest.mark.parametrize(
    ("means", "weights", "message"),
    [
        ([[1, 2], [math.nan, 0]], [1, 1], "arm 1, objective 0 is nan"),
        ([[1, 2], [math.inf, 0]], [1, 1], "arm 1, objective 0 is inf"),
        ([], [], "means must be K×d"),
        ([[]], [1], "means must be K×d"),
        ([[[1, 2]]], [1, 1], "means must be K×d"),
        ([[1], [2]], [1, 1, 1], "weights must have 2 values"),
        ([[1], [2]], [1, -1], "weights must not be negative; arm 1"),
        ([[1], [2]], [1, math.nan], "weights must be finite"),
    ],
)
def test_bad_numbers_are_named(wrap, means, weights, message):
    with pytest.raises(ValueError, match=message):
        po.best_response(wrap(means), wrap(weights))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"means": [[1, 2], [3]]}, ValueError, "means has rows of different lengths"),
        ({"means": [[1, "2"], [3, 4]]}, TypeError, r"means\[0, 1\] is '2'"),
        ({"means": [[1, None], [3, 4]]}, ValueError, "arm 0, objective 1"),
        ({"means": np.ma.masked_equal([[1, 2], [3, 4]], 3)}, ValueError, "arm 1, objective 0"),
        ({"means": [[1j, 2], [3, 4]]}, TypeError, "real numbers"),
        ({"means": pd.DataFrame([[1], [2]], index=["a", "a"])}, ValueError, "unique"),
        ({"means": [[0, 1e200], [1e200, 0]]}, po.SolverError, "overflows"),
        ({"weights": {"a": 1, "b": 2}}, ValueError, "no names"),
        ({"minimize": [True, False]}, TypeError, "not bools"),
        ({"means": [[0, 1e170], [1e170, 0]], "backend": "active-set"}, po.SolverError, "overflows"),
        ({"minimize": {"x": 1}}, TypeError, "minimize must be"),
        ({"minimize": [2]}, ValueError, "positions run from 0 to 1"),
        ({"minimize": [0], "problem": po.ParetoFront([1])}, ValueError, "contradicts"),
        ({"problem": po.ParetoFront}, TypeError, r"add \(\)"),
        ({"backend": "gurobi"}, ValueError, "unknown backend 'gurobi'; choose from auto"),
        ({"backend": object()}, TypeError, "lacks name"),
        ({"noise": 1.0}, TypeError, "noise must be"),
        ({"noise": po.Gaussian("unknown")}, ValueError, r"Gaussian\(sigma=...\)"),
        ({"noise": po.Bernoulli()}, ValueError, "arm 0, objective 1 is 2.0, outside"),
        ({"answer": (0, 7)}, ValueError, "answer uses position 7"),
        ({"answer": 0}, TypeError, "collection of arms"),
    ],
)
def test_bad_arguments_are_named(change, error, message):
    with pytest.raises(error, match=message):
        po.best_response(**{"means": [[1, 2], [3, 4]], "weights": [1, 1]} | change)


@pytest.mark.parametrize("backend", PRECISION)
def test_an_oracle_and_its_results_pickle_and_stay_as_they_were(backend):
    oracle, means = po.Oracle(minimize=[0], backend=backend), np.array([[1.0, 2], [3, 5], [4, 1]])
    first = oracle(means, np.ones(3))
    kept = first.alternative.copy()
    means *= 2
    assert pickle.loads(pickle.dumps(oracle))(means, np.ones(3)).value == close(4 * first.value, 1e-9)
    oracle(means, np.ones(3))
    assert (first.alternative == kept).all()
    assert pickle.loads(pickle.dumps(first)).piece.solve().value == close(first.value, 1e-9)
    with pytest.raises(FrozenInstanceError):
        first.value = 0


def test_covboost():
    data = po.datasets.covboost()
    response = po.best_response(data.means, np.full(20, 1 / 20), noise=data.noise)
    assert (response.answer, response.stats.backend) == ((8, 18), "closed-form")
    assert math.floor(1000 / response.value) == 14_737_207
    assert [data.arms[k] for k in response.answer] == ["BNT/BNT + m1273", "ChAd/ChAd + m1273"]
