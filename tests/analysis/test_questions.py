"""What one look settles, against the declarations and against the truth."""

import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy import stats

import paretoopt as po
from paretoopt.analysis import settle, tree
from paretoopt.problems import (
    BeatsControl,
    BestArm,
    ConstrainedParetoFront,
    FeasibleBestArm,
    ParetoSubset,
    Thresholding,
    TopM,
)
from support.catalogue import assert_statuses_hold
from support.finished import UNKNOWN, analyzed, ends, table_of

TRUTH = np.array([[3.0, 1.0], [2.0, 3.0], [1.0, 2.0], [4.0, 5.0]])
PROBLEMS = [
    po.ParetoFront([1]),
    po.ParetoFront([1], epsilon=0.5),
    ConstrainedParetoFront([0, 1], 4),
    ConstrainedParetoFront([[0.1, 1], [-1, 0]], [4, -1.5], on=[0]),
    Thresholding([1.5, 4], minimize=[1]),
    BeatsControl(2, [0.5, -2], minimize=[1]),
    ParetoSubset(1, minimize=[1]),
    BestArm(minimize=True),
    BestArm(1.5),
    TopM(2),
    TopM(2, epsilon=1.5),
    FeasibleBestArm([[0, 2]], [8]),
]


def holds(fact, means):
    if fact.options:
        return any(holds(option, means) for option in fact.options)
    return not fact.terms or sum(weight * means[k, c] for k, c, weight in fact.terms) >= fact.bound


@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
def test_the_catalogue_settles_just_what_refutes_its_declaration(problem, monkeypatch):
    rng, outcomes = np.random.default_rng(0), set()
    for sigma in (0.02, 0.25, 0.35, 0.5, 3):
        table = table_of(rng.normal(TRUTH[:, None], sigma, (4, 8, 2)))
        options = {"problem": problem, "block": "field", "delta": 0.01, "noise": UNKNOWN}
        result = analyzed(table, **options)
        with monkeypatch.context() as patch:
            patch.setattr(settle, "_verdict", tree.refute_tree)
            assert analyzed(table, **options).done == result.done
        assert result.proven == result.done == (not result.open)
        assert not result.done or (result.facts and result.answer in result.problem.answers(TRUTH))
        assert all(holds(fact, TRUTH) for fact in result.facts)
        assert_statuses_hold(result.status, result.answer, problem, TRUTH, result.done)
        outcomes.add(result.done)
    assert outcomes == {True, False}


def test_an_arm_is_dominated_only_by_one_that_is_shown_to_be_feasible():
    values = np.random.default_rng(0).normal(size=(3, 30, 2))
    values += np.array([[9, 0], [5, -9], [0, -9]])[:, None] - values.mean(axis=1, keepdims=True)
    result = analyzed(table_of(values), problem=ConstrainedParetoFront([0, 1], 0.01, on=[0]))
    assert result.status == ("open", "open", "out")
    assert list(map(str, result.facts)) == [
        "the mean y of B is below 0.01",
        "the mean x of B is above that of C",
    ]


def test_a_threshold_is_held_against_the_intervals_that_are_shown():
    table = table_of(np.random.default_rng(0).normal(size=(3, 6)))
    low = analyzed(table).low[1, 0]
    assert [analyzed(table, problem=Thresholding(low + step)).status[1] for step in (-1e-9, 1e-9)] == [
        "in",
        "open",
    ]


class Inside(po.Problem):
    """Whether the means lie outside a set."""

    def __init__(self, declare):
        self.declare = declare

    def answer(self, means):
        return "outside"

    def alternatives(self, lam, answer):
        return self.declare(lam)


@pytest.mark.parametrize("sign", [1, -1])
def test_any_declared_row_is_bounded_by_differences_and_single_means(sign):
    table, noise = table_of(sign * TRUTH[:, None]), po.Gaussian(0.1)
    pair, single = 0.1 * 2**0.5 * stats.norm.isf(0.05 / 4 / 12), 0.1 * stats.norm.isf(0.05 / 4 / 8)
    most = sign * (2 * 3 - 2 - 1 - 0.5 * 5) + 2 * pair + 0.5 * single

    def done(bound):
        problem = Inside(lambda lam: 2 * lam[0, 0] - lam[1, 0] - lam[2, 0] - 0.5 * lam[3, 1] >= bound)
        return analyzed(table, noise=noise, problem=problem).done

    assert (done(most + 1e-9), done(most - 1e-9)) == (True, False)


def test_a_curved_set_must_miss_the_box_of_the_means():
    single = 0.1 * stats.norm.isf(0.05 / 4 / 8)
    nearest = np.linalg.norm(TRUTH[0] - single)
    for radius, done in ((0.999 * nearest, True), (1.001 * nearest, False)):
        problem = Inside(lambda lam, radius=radius: cp.norm(lam[0]) <= radius)
        assert analyzed(table_of(TRUTH[:, None]), noise=po.Gaussian(0.1), problem=problem).proven == done


def test_exact_ties_in_a_declaration_are_decided():
    table = table_of(np.array([[1.0, 2], [1, 2], [1, 1]])[:, None])
    for problem in (type("Mine", (po.ParetoFront,), {})(), po.ParetoFront(), Thresholding([1, 2])):
        result = analyzed(table, noise=po.Gaussian(0), problem=problem)
        assert (result.answer, result.proven) == ((0, 1), True)


def test_many_arms_stand_beside_the_rival_that_decides_them(monkeypatch):
    means = np.array([[0, 9], [9, 0], [-3, 6], [6, -3], [8.9, -0.1]])
    table = table_of(np.random.default_rng(0).normal(means[:, None], 0.5, (5, 9, 2)))
    assert len(analyzed(table).differences) == 20
    monkeypatch.setattr("paretoopt.learning.differences.MOST_ROWS", 19)
    result = pickle.loads(pickle.dumps(analyzed(table)))
    assert result.status == ("in", "open", "out", "out", "open")
    rivals = dict(result.differences[["a", "b"]].values)
    assert (rivals["B"], rivals["C"], rivals["E"]) == ("E", "A", "B")


def test_a_large_front_gets_one_fact_an_arm(monkeypatch):
    monkeypatch.setattr("paretoopt.analysis.statuses.MOST_COMPARISONS", 0)
    result = analyzed(table_of(np.eye(2)[:, None]), noise=po.Gaussian(0.01))
    assert list(map(str, result.facts)) == ["no other arm dominates A", "no other arm dominates B"]


def test_a_large_ranking_gets_one_fact_an_arm(monkeypatch):
    monkeypatch.setattr("paretoopt.analysis.ranking.MOST_LEADS", 0)
    table, noise = table_of([[3], [2], [1]]), po.Gaussian(0.01)
    assert list(map(str, analyzed(table, noise=noise, problem=TopM(2, epsilon=0.1)).facts)) == [
        "fewer than 2 other arms beat A by more than the tolerance",
        "fewer than 2 other arms beat B by more than the tolerance",
        "2 other arms are at least as good as C, up to the tolerance",
    ]
    assert list(map(str, analyzed(table, noise=noise, problem=FeasibleBestArm([1], 2.5)).facts))[2:] == [
        "no other feasible arm beats B",
        "some other feasible arm is at least as good as C",
    ]


def test_an_arm_is_out_by_any_that_is_shown_to_lead_it():
    noise = po.Gaussian([[9.0], [0.01], [0.01]])
    result = analyzed(table_of([[3], [2], [1]]), noise=noise, problem=BestArm())
    assert (result.answer, result.status) == (0, ("open", "open", "out"))
    assert list(map(str, result.facts)) == ["the mean x of B is above that of C"]


def test_any_result_has_the_differences_that_its_intervals_allow():
    rng = np.random.default_rng(0)
    result = po.identify(lambda k: rng.normal(), 2, 1, noise=po.Gaussian(), max_samples=20)
    (low, high), (least, most) = result.low[:, 0], result.high[:, 0]
    np.testing.assert_allclose(ends(result), [[low - most, least - high]])
    assert replace(result, retired=(1,))._differences.rivals.tolist() == [-1, 0]


def test_one_look_from_a_file_loads_no_slow_library():
    path = Path(__file__).parents[1] / "data" / "field_trial.csv"
    script = (
        f"import sys, paretoopt as po; result = po.analyze({str(path)!r}, block='field', minimize=['days']);"
        "print(result.done, *sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert loaded.startswith("True")
    assert {"numba", "cvxpy", "scipy.stats"}.isdisjoint(loaded.split())
