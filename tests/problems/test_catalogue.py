"""The catalogue's answers, declarations and settings."""

import math
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paretoopt as po
from paretoopt.problems import (
    BeatsControl,
    BestArm,
    ConstrainedParetoFront,
    FeasibleBestArm,
    ParetoSubset,
    Thresholding,
    TopM,
)
from support.catalogue import CATALOGUE, each_problem

MEANS = np.array([[5.0, 1.0], [4.0, 3.0], [2.0, 4.0], [1.0, 2.0]])
FRAME = pd.DataFrame(MEANS, index=list("abcd"), columns=["gain", "price"])
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize(
    ("problem", "answers", "value"),
    [
        (BestArm(), [0], 1 / 4),
        (BestArm(1.0), [0, 1], 1),
        (BestArm(minimize=True), [3], 1 / 4),
        (TopM(2), [(0, 1)], 1),
        (TopM(3, minimize=[0]), [(1, 2, 3)], 1 / 4),
        (TopM(2, epsilon=2), [(0, 1), (0, 2)], 4),
        (TopM(4), [(0, 1, 2, 3)], math.inf),
        (Thresholding(2.5), [(1,)], 1 / 8),
        (Thresholding([3, 2], minimize=[1]), [(0,)], 1 / 2),
        (Thresholding(6), [()], 13 / 2),
        (FeasibleBestArm([0, -1], -2.5), [1], 1 / 8),
        (FeasibleBestArm([[1, 1]], [1]), [None], 1),
        (FeasibleBestArm([1, 0], 9, minimize=True), [3], 1 / 4),
        (ConstrainedParetoFront([1, 0], 4.5), [(1, 2)], 1 / 8),
        (ConstrainedParetoFront([1, 1], 1), [()], 1),
        (ConstrainedParetoFront([0, -1], -2.5, on=[0]), [(1,)], 1 / 8),
        (ConstrainedParetoFront([1, 0], 9, on=1, minimize=[1]), [(0,)], 1 / 4),
        (BeatsControl(3), [(1, 2)], 1 / 4),
        (BeatsControl(3, [0, -1.5]), [(0, 1, 2)], 1 / 16),
        (BeatsControl(1, 0.5, minimize=[1]), [(0,)], 1 / 16),
        (ParetoSubset(3), [(0, 1, 2)], 1 / 4),
        (ParetoSubset(2, minimize=True), [(0, 3)], 1 / 4),
        (ParetoSubset(9), [(0, 1, 2)], 1 / 4),
    ],
    ids=repr,
)
def test_worked_examples(problem, answers, value):
    found = po.best_response(MEANS, np.ones(4), problem=problem)
    assert list(problem.answers(MEANS)) == answers
    assert repr(found.answer) == repr(answers[0])
    assert found.value == pytest.approx(value)
    assert found.stats.backend == "active-set"


def test_every_right_answer_is_listed_once():
    tied = np.array([[1.0, 0], [2, 0], [1, 0], [2, 0], [1, 9]])
    assert list(BestArm().answers(tied)) == [1, 3]
    assert list(TopM(3).answers(tied)) == [(0, 1, 3), (1, 2, 3), (1, 3, 4)]
    assert list(FeasibleBestArm([1, 1], 1.5).answers(tied)) == [0, 2]
    assert sorted(ParetoSubset(2).answers(MEANS)) == [(0, 1), (0, 2), (1, 2)]


@given(seed=seeds)
def test_the_top_m_within_a_tolerance_are_the_sets_that_no_other_arm_beats_by_more(seed):
    rng = np.random.default_rng(seed)
    first, m, epsilon = rng.integers(0, 5, 6), int(rng.integers(1, 7)), int(rng.integers(0, 4))
    right = [
        arms
        for arms in combinations(range(6), m)
        if np.delete(first, arms).max(initial=0) <= first[list(arms)].min() + epsilon
    ]
    assert sorted(TopM(m, epsilon=epsilon).answers(first[:, None])) == right


def test_a_subset_starts_with_the_arms_that_stand_out():
    assert ParetoSubset(1).answer(np.array([[1, 0.0], [0.99, 0.01], [0, 1]])) == (2,)


@each_problem
@settings(max_examples=15)
@given(seed=seeds)
def test_it_matches_exact_arithmetic(problem, seed):
    rng = np.random.default_rng(seed)
    means, weights = rng.normal(size=(4, 2)), 10 ** rng.uniform(-9, 0, 4)
    noise = po.Gaussian(cov=[[1, 0.5], [0.5, 2]]) if seed % 2 else po.Gaussian(rng.uniform(0.3, 3, (4, 2)))
    found, expected = (
        po.best_response(means, weights, problem=problem, noise=noise, backend=name).value
        for name in ("auto", "rational")
    )
    assert found == pytest.approx(expected, rel=1e-9, abs=0)


@each_problem
def test_it_matches_the_mixed_integer_program(problem):
    rng = np.random.default_rng(0)
    for _ in range(3):
        means, weights = rng.normal(size=(7, 2)), rng.uniform(0.1, 10, 7)
        expected = po.best_response(means, weights, problem=problem, backend="miqp").value
        assert po.best_response(means, weights, problem=problem).value == pytest.approx(expected, rel=1e-6)


@each_problem
@given(seed=seeds)
def test_with_no_noise_exactly_the_wrong_answers_are_refuted(problem, seed):
    """On a coarse grid, arms tie with each other and sit on the limits, so this checks every `strict`."""
    means, elsewhere = np.random.default_rng(seed).integers(-1, 2, (2, 4, 2)) / 2
    oracle, right = po.Oracle(problem=problem, noise=po.Gaussian(0)), list(problem.answers(means))
    for answer in [*right, *problem.answers(elsewhere)]:
        assert oracle(means, np.ones(4), answer=answer).value == (math.inf if answer in right else 0)


@each_problem
def test_one_arm(problem):
    means = np.array([[0.1, 0.2]])
    if isinstance(problem, TopM):
        with pytest.raises(ValueError, match="at least 2 arms"):
            po.best_response(means, [1], problem=problem)
    else:
        has_limits = hasattr(problem, "A") or hasattr(problem, "threshold")
        assert (po.best_response(means, [1], problem=problem).value < math.inf) == has_limits


def test_every_class_is_covered_and_survives_pickling():
    assert {type(problem).__name__ for problem in CATALOGUE} == set(po.problems.__all__) - {"ParetoFront"}
    for problem in CATALOGUE:
        assert pickle.loads(pickle.dumps(problem)).answer(MEANS) == problem.answer(MEANS)


@pytest.mark.parametrize(
    ("named", "plain"),
    [
        (Thresholding({"price": 2, "gain": 3}, minimize="price"), Thresholding([3, 2], minimize=[1])),
        (BeatsControl("d", {"price": -1.5, "gain": 0}), BeatsControl(3, [0, -1.5])),
        (ConstrainedParetoFront({"price": -1}, -2.5, on="gain"), ConstrainedParetoFront([0, -1], -2.5, on=0)),
        (FeasibleBestArm({"price": -1}, -2.5), FeasibleBestArm([0, -1], -2.5)),
        (
            ConstrainedParetoFront([{"price": 1}, [1, 0]], [3.5, 4.2]),
            ConstrainedParetoFront([[0, 1], [1, 0]], [3.5, 4.2]),
        ),
        (
            FeasibleBestArm(
                pd.DataFrame([[1, 0], [0, 1]], ["budget", "cap"], ["price", "gain"]),
                {"cap": 4.2, "budget": 3.5},
            ),
            FeasibleBestArm([[0, 1], [1, 0]], [3.5, 4.2]),
        ),
    ],
)
def test_settings_may_name_the_objectives(named, plain):
    found, expected = (
        po.best_response(FRAME, [1] * 4, problem=named),
        po.best_response(MEANS, [1] * 4, problem=plain),
    )
    assert (found.answer, found.value) == (expected.answer, expected.value)


@pytest.mark.parametrize("sigma", [1.0, [1.0, 0.0, 0.0]])
@pytest.mark.parametrize(
    "problem",
    [BeatsControl(1, [0.5, 0, -0.5], minimize=[2]), ConstrainedParetoFront([0, 1, 0], 0.5, on=[0, 2])],
    ids=repr,
)
def test_controls_and_guardrails_declare_their_own_answers(problem, sigma):
    report = po.verify_problem(problem, shape=(4, 3), noise=po.Gaussian(sigma), cases=4)
    assert report.ok, report


def test_a_guardrail_that_is_never_near_leaves_the_front_of_the_other_objectives():
    rng = np.random.default_rng(0)
    means, weights = rng.normal(size=(7, 3)), rng.uniform(0.1, 10, 7)
    means[:, 1] = -means[:, 0]  # As an objective, it would keep more arms on the front.
    found = po.best_response(means, weights, problem=ConstrainedParetoFront([0, 1, 0], 99, on=[0, 2]))
    expected = po.best_response(means[:, [0, 2]], weights)
    assert found.answer == expected.answer != po.pareto_front(means)
    assert found.value == pytest.approx(expected.value, rel=1e-9)


def test_a_study_finds_its_control_by_name_or_by_position(tmp_path):
    settings = {"noise": po.Gaussian(1), "storage": tmp_path / "trial.db"}
    po.Study(["new", "placebo"], 2, problem=BeatsControl("placebo", 0.1), **settings)
    po.Study(["new", "placebo"], 2, problem=BeatsControl(1, [0.1, 0.1]), **settings)
    po.Study.load(settings["storage"], problem=BeatsControl("placebo", 0.1))
    with pytest.raises(ValueError, match="holds a study with problem="):
        po.Study.load(settings["storage"], problem=BeatsControl("new", 0.1))


def test_minimize_is_short_for_the_setting():
    assert po.best_response(FRAME, [1] * 4, problem=TopM(1), minimize=["gain"]).answer == (3,)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: BestArm(-1), ValueError, "epsilon"),
        (lambda: BestArm(math.nan), ValueError, "epsilon"),
        (lambda: BestArm([0.1, 0.2]), TypeError, "epsilon"),
        (lambda: TopM(1, epsilon=-1), ValueError, "epsilon must"),
        (lambda: TopM(0), ValueError, "m must"),
        (lambda: TopM(1.5), TypeError, "m must"),
        (lambda: ParetoSubset(True), TypeError, "k must"),
        (lambda: Thresholding([[1, 2]]), ValueError, "threshold"),
        (lambda: Thresholding([1, 2, 3]), ValueError, "threshold"),
        (lambda: Thresholding({"cost": 1}), ValueError, "'cost'"),
        (lambda: BeatsControl("placebo"), ValueError, "control uses the unknown name 'placebo'"),
        (lambda: BeatsControl(4), ValueError, "control uses position 4"),
        (lambda: BeatsControl([0, 1]), TypeError, "control must"),
        (lambda: BeatsControl(0, [1, 2, 3]), ValueError, "margin has shape"),
        (lambda: BeatsControl(0, math.inf), ValueError, "margin must be finite"),
        (lambda: ConstrainedParetoFront([1, 0], 1, on=[]), ValueError, "on must list"),
        (lambda: ConstrainedParetoFront([1, 0], 1, on=[True, False]), TypeError, "on lists"),
        (lambda: ConstrainedParetoFront([1, 0], 0, on=[2]), ValueError, "on uses position 2"),
        (lambda: ConstrainedParetoFront([1, 0], 1, on="cost"), ValueError, "on uses the unknown name"),
        (lambda: FeasibleBestArm(1, 1), ValueError, "A must"),
        (lambda: FeasibleBestArm([], []), ValueError, "A must"),
        (lambda: FeasibleBestArm({}, 1), ValueError, "A must"),
        (lambda: FeasibleBestArm([1, 2, 3], 1), ValueError, "3 columns"),
        (lambda: FeasibleBestArm([1, 2], [1, 2]), ValueError, "b has shape"),
        (lambda: ConstrainedParetoFront([1, math.nan], 1), ValueError, "A must be finite"),
        (lambda: ConstrainedParetoFront({"cost": 1}, 1), ValueError, "'cost'"),
    ],
)
def test_bad_settings_are_named(make, error, message):
    with pytest.raises(error, match=message):
        po.best_response(FRAME, [1] * 4, problem=make())


@pytest.mark.parametrize(
    ("problem", "answer", "error"),
    [
        (BestArm(), (0, 1), TypeError),
        (BestArm(), None, TypeError),
        (BestArm(), 4, ValueError),
        (TopM(2), (0,), ValueError),
        (Thresholding(0), 1, TypeError),
        (BeatsControl(0), (0, 1), ValueError),
        (ParetoSubset(1), (0, 1), ValueError),
    ],
)
def test_an_answer_of_the_wrong_form_is_refused(problem, answer, error):
    with pytest.raises(error, match="answer"):
        po.best_response(MEANS, [1] * 4, problem=problem, answer=answer)


@pytest.mark.parametrize(
    "problem",
    [po.ParetoFront(cone=np.eye(2)), ConstrainedParetoFront([0, 1], 1), ParetoSubset(3000), TopM(1500)],
    ids=lambda problem: type(problem).__name__,
)
def test_a_declaration_that_is_too_large_is_refused_before_it_is_written(problem):
    line = np.arange(3000.0)
    with pytest.raises(ValueError, match="the limit is 2,000,000"):
        po.best_response(np.c_[line, -line], np.ones(3000), problem=problem)
