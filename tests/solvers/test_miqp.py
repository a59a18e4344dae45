import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretoopt as po
from paretoopt_solvers.backends.miqp import backend as miqp
from paretoopt_solvers.backends.miqp import model as miqp_model
from paretoopt_solvers.backends.rational.backend import Rational
from paretoopt_solvers.union import AllOf, AnyOf, Row
from support.raw_tasks import random_task, raw_task


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_agrees_with_exact_arithmetic(seed):
    task = random_task(seed)
    assert miqp.Miqp().solve(task).value == pytest.approx(Rational().solve(task).value, rel=1e-6, abs=0)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e6)])
def test_sixteen_front_arms_in_any_units(scale, shift, capfd):
    front = np.abs(np.random.default_rng(3).normal(size=(16, 5)))
    means = np.vstack([front / np.linalg.norm(front, axis=1, keepdims=True), np.zeros(5)]) * scale + shift
    weights = np.r_[np.full(16, 1e3), 1]
    result = po.best_response(means, weights, backend="miqp")
    assert result.piece.label == "add"
    assert result.value == pytest.approx(po.best_response(means, weights).value, rel=1e-6, abs=0)
    assert capfd.readouterr() == ("", "")


def test_a_piece_that_is_empty_by_less_than_scips_tolerance_is_not_taken():
    nearly = AllOf((Row((0,), (1.0,), 1.0), Row((0, 1), (-1.0, 1.0), 0.0), Row((1,), (-1.0,), -1 + 1e-8)))
    task = raw_task(AnyOf((nearly, Row((0,), (-1.0,), 2.0))), [[0], [1]], [1, 1])
    assert miqp.Miqp().solve(task).value == pytest.approx(2.0)


def test_an_arm_of_weight_zero_may_have_to_move_very_far():
    far = AllOf(
        (
            Row((0,), (1.0,), 1e9),
            Row((1,), (1.0,), 1.0),
            AnyOf((Row((0, 1), (-1.0, 1.0), 0), Row((1,), (1.0,), 2))),
        )
    )
    solution = miqp.Miqp().solve(raw_task(AnyOf((far, Row((1,), (-1.0,), 3.0))), [[0], [0]], [0, 1]))
    assert solution.value == pytest.approx(2.0)


def test_a_search_that_is_cut_short_raises(monkeypatch):
    monkeypatch.setattr(miqp_model, "SECONDS", 0.0)
    with pytest.raises(po.SolverError, match="timelimit"):
        po.best_response([[1, 0], [0, 1]], [1, 1], backend="miqp")


def test_without_scip_it_names_the_extra(monkeypatch):
    monkeypatch.setattr(miqp, "find_spec", lambda name: None)
    with pytest.raises(po.SolverError, match=r"paretoopt\[exact\]"):
        po.best_response([[1, 0], [0, 1]], [1, 1], backend="miqp")


def test_a_long_front_is_refused_before_it_is_compiled(monkeypatch):
    monkeypatch.delattr("paretoopt.oracle.question.compiled")
    with pytest.raises(po.SolverError, match="rows are more than"):
        po.best_response([[k, -k] for k in range(1000)], np.ones(1000), backend="miqp")


@pytest.mark.parametrize("backend", ["miqp", "rational"])
def test_a_cost_beyond_floats_is_an_error_and_not_inf(backend):
    with pytest.raises(po.SolverError, match="too large for a float"):
        po.best_response([[1e170, 0], [0, 1e170]], [1, 1], backend=backend)
