"""`identify` as a user meets it."""

import math

import numpy as np
import pytest

import paretoopt as po
from support.learners import FRONT, MEANS, NOISE, Declared, sampler_of


def identify(means=MEANS, sigma=0.5, **settings):
    return po.identify(sampler_of(means, sigma), *np.shape(means), **{"noise": po.Gaussian(sigma)} | settings)


def test_the_result_names_and_certifies_the_front(capsys):
    sample = sampler_of(MEANS * [1, -1])
    by_name = lambda arm: dict(zip(["cost", "gain"], sample(arm)[::-1], strict=True))  # noqa: E731
    settings = {"noise": NOISE, "minimize": ["cost"]}
    result = po.identify(by_name, list("abcde"), ["gain", "cost"], **settings)
    assert (result.answer, result.answer_names) == (FRONT, ("a", "b", "c"))
    assert (result.done, result.proven, result.rule, result.open) == (True, True, "accounts", ())
    assert result.status == ("in", "in", "in", "out", "out")
    assert (result.log_evidence >= math.log(20)).all()
    np.testing.assert_array_equal(result.history.log_evidence[-1], result.log_evidence)
    assert result.samples == result.counts.sum() == result.history.samples[-1]
    assert ((result.low < MEANS * [1, -1]) & (result.high > MEANS * [1, -1])).all()
    assert "('a', 'b', 'c')" in repr(result)
    assert capsys.readouterr() == ("", "")


def test_progress_goes_to_stderr(capsys):
    result = identify(progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert f"{result.samples:,} samples" in err


@pytest.mark.parametrize("problem", [None, Declared(), po.ParetoFront(epsilon=0.1)], ids=repr)
def test_the_heuristic_says_that_it_is_one(problem):
    result = identify(stopping="heuristic", problem=problem)
    assert (result.answer, result.done, result.proven, result.rule) == (FRONT, True, False, "heuristic")
    value = po.best_response(result.means, result.counts, noise=NOISE, problem=problem).value
    assert value >= math.log((1 + math.log(result.samples)) / 0.05)


@pytest.mark.parametrize(
    "settings", [{}, {"stopping": "heuristic"}, {"problem": po.problems.BestArm()}], ids=str
)
def test_one_arm_is_done_at_once(settings):
    result = identify([[1, 2]], **settings)
    assert (result.done, result.samples) == (True, 0)


def test_one_arm_may_still_be_a_question():
    result = identify([[1, 2]], problem=po.problems.Thresholding(0.5))
    assert (result.answer, result.done) == ((0,), True)
    assert result.samples > 1


@pytest.mark.parametrize("problem", [None, Declared()], ids=["front", "declared"])
def test_tied_arms_are_named_and_epsilon_is_suggested(problem):
    sample = sampler_of([[0, 0], [3, 1], [3, 1]])
    result = po.identify(sample, list("xyz"), 2, noise=NOISE, problem=problem, max_samples=3000)
    assert (result.done, result.proven, result.samples) == (False, False, 3000)
    assert set(result.open[0].arms) == {1, 2}
    assert "'y'" in str(result.open[0])
    assert all(word in result.advice for word in ("'y'", "'z'", "epsilon"))
    assert result.status in (None, ("out", "open", "open"))


@pytest.mark.parametrize("max_samples", [4, 40])
def test_arms_far_apart_are_not_called_tied(max_samples):
    result = identify([[0], [100]], noise=po.Gaussian("unknown"), delta=1e-300, max_samples=max_samples)
    assert (result.done, result.advice) == (False, None)


def test_epsilon_ends_a_tie_with_the_easiest_answer():
    result = identify([[3, 1], [3, 1], [2.95, 0.95], [2.55, 0.55]], problem=po.ParetoFront(epsilon=0.5))
    assert (result.answer, result.done) == ((0, 1, 2), True)


@pytest.mark.parametrize("noise", ["known", "unknown"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (np.array([1e-6, 1e6]), 0)], ids=["offset", "units"])
def test_units_and_offsets_change_nothing(scale, offset, noise):
    def run(scale, offset):
        sample, model = sampler_of(MEANS), po.Gaussian(0.5 * scale if noise == "known" else noise)
        return po.identify(lambda arm: sample(arm) * scale + offset, 5, 2, noise=model)

    np.testing.assert_array_equal(run(scale, offset).counts, run(1, 0).counts)


@pytest.mark.parametrize("problem", [None, Declared()], ids=["front", "declared"])
def test_a_tiny_delta_overflows_nothing(problem):
    result = identify(5 * MEANS, delta=1e-300, problem=problem)
    assert (result.answer, result.done) == (FRONT, True)
    assert np.isfinite(result.high).all()


@pytest.mark.parametrize("problem", [po.ParetoFront(), Declared()], ids=["front", "declared"])
@pytest.mark.parametrize(
    ("means", "sigma", "front"),
    [
        ([[1, 0], [0, 0], [2, -1], [0, -1]], [0.5, 0], (0, 2)),
        ([[1, 0], [1, 0], [2, -1], [1, -1]], [0, 0], (0, 1, 2)),
        ([[1, 0], [1, 0], [0, -1]], [[0, 0], [0, 0], [0.5, 0.5]], (0, 1)),
    ],
    ids=["equal prices", "all exact", "exact twins"],
)
def test_an_exact_tie_is_a_fact(means, sigma, front, problem):
    rng, sigmas = np.random.default_rng(0), np.broadcast_to(sigma, np.shape(means))
    sample = lambda arm: rng.normal(means[arm], sigmas[arm])  # noqa: E731
    result = po.identify(sample, len(means), 2, noise=po.Gaussian(sigma), problem=problem, max_samples=2000)
    assert (result.answer, result.done) == (front, True)


def test_an_objective_that_never_varies_at_all_is_named():
    result = identify([[1, 5], [0, 5]], np.array([0.5, 0]), noise=po.Gaussian("unknown"), max_samples=200)
    assert not result.done
    assert result.advice.startswith("objective 1 has had the same value")


def test_a_constant_objective_of_unknown_sigma_is_learnt():
    result = identify([[1, 5], [0, 4]], np.array([0.5, 0]), noise=po.Gaussian("unknown"), max_samples=2000)
    assert (result.answer, result.done) == ((0,), True)


@pytest.mark.parametrize("degrees", [60, 130])
def test_a_cone_is_proved(degrees):
    problem = po.ParetoFront(minimize=[1], cone=po.cone_from_angle(degrees))
    result = identify(problem=problem, max_samples=10**5)
    assert (result.answer, result.done, result.rule) == (problem.answer(MEANS), True, "accounts")


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"delta": 1}, ValueError, "delta"),
        ({"sampler": "best"}, ValueError, "unknown sampler 'best'; choose from auto"),
        ({"sampler": len}, TypeError, "allocate"),
        ({"sampler": "ape", "problem": Declared()}, ValueError, "ParetoFront"),
        ({"stopping": "soon"}, ValueError, "stopping"),
        ({"max_samples": -1}, ValueError, "max_samples"),
        ({"max_samples": 2.5}, TypeError, "max_samples"),
        ({"seed": "a"}, TypeError, "seed"),
        ({"noise": None}, TypeError, "noise"),
        ({"noise": po.Bernoulli()}, ValueError, "0 or 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_settings_are_named(settings, error, message):
    with pytest.raises(error, match=message):
        identify(**settings)


def test_a_sample_of_the_wrong_length_is_named():
    with pytest.raises(ValueError, match="the sample of arm 0 must have 3 values; got 2"):
        po.identify(sampler_of(MEANS), 5, 3, noise=NOISE)
