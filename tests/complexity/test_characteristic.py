import math
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize_scalar
from scipy.special import rel_entr

import paretoopt as po
from paretoopt.complexity import characteristic, gram, mixture, probe, tolerance
from paretoopt.complexity import planes as search
from paretoopt.noise.resolved import resolve_noise


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def check_certificate(means, t, problem=None, noise=None, backend="rational", costs=None):
    """Both bounds, from the result's own fields and a backend that did not compute them."""
    means, oracle = np.array(means, float), po.Oracle(problem=problem, noise=noise, backend=backend)
    costs = np.ones(len(means)) if costs is None else costs
    assert t.converged
    assert t.lower <= t.value == t.upper <= t.lower * (1 + 1e-6)
    assert (t.weights.sum(), t.mixture.sum()) == pytest.approx((1, 1))
    assert min(t.weights.min(), t.mixture.min()) >= 0
    value = oracle(means, t.weights, answer=t.answer).value
    assert t.weights @ costs / value == pytest.approx(t.upper, rel=1e-7)
    divergence = resolve_noise(noise or po.Gaussian(), *means.shape).divergence
    terms = np.array([divergence.terms(means, lam) for lam in t.alternatives])
    assert 1 / (t.mixture @ terms / costs).max() >= t.lower * (1 - 1e-8)
    for lam, own in zip(t.alternatives, terms, strict=True):
        assert oracle(lam, np.ones(len(means)), answer=t.answer).value <= 1e-12 * own.sum()


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_two_arms(scale):
    t = po.characteristic_time([[0.5 * scale], [0]], noise=po.Gaussian([[1], [2]]))
    assert t.value == pytest.approx(2 * (1 + 2) ** 2 / (0.5 * scale) ** 2, rel=1e-9, abs=0)
    assert t.weights == pytest.approx([1 / 3, 2 / 3])


def test_best_arm_matches_the_equation_of_garivier_and_kaufmann():
    means = np.array([1.0, 0.85, 0.8, 0.75, -2.0])
    costs = (means[0] - means[1:]) ** 2 / 2
    level = brentq(lambda y: ((y / (costs - y)) ** 2).sum() - 1, 0, costs.min() * (1 - 1e-9), xtol=1e-16)
    ratios = np.r_[1, level / (costs - level)]
    t = po.characteristic_time(means[:, None], problem=po.problems.BestArm())
    assert t.value == pytest.approx(ratios.sum() / level, rel=1e-7)
    assert t.weights == pytest.approx(ratios / ratios.sum(), abs=1e-4)


@pytest.mark.parametrize(("p", "q"), [(0.6, 0.1), (0.03, 0.02), (1.0, 0.0), (0.5, 0.0)])
def test_two_bernoulli_arms(p, q):
    def cost(w):
        return -w * kl(p, w * p + (1 - w) * q) - (1 - w) * kl(q, w * p + (1 - w) * q)

    best = minimize_scalar(cost, bounds=(0, 1), options={"xatol": 1e-9})
    assert po.characteristic_time([[p], [q]], noise=po.Bernoulli()).value == pytest.approx(-1 / best.fun)
    assert po.characteristic_time([[5 * p], [5 * q]], noise=po.Bounded(0, 5)).value == pytest.approx(
        -1 / best.fun
    )


def test_a_rate_of_exactly_one_among_several():
    means, noise = [[0.4], [0.7], [1.0], [0.7]], po.Bernoulli()
    check_certificate(means, po.characteristic_time(means, noise=noise), noise=noise, backend="closed-form")


def test_covboost():
    trial = po.datasets.covboost()
    t = po.characteristic_time(trial.means, noise=trial.noise)
    assert t.value == pytest.approx(2043.2277, abs=1e-4)
    assert t.answer == (8, 18)
    check_certificate(trial.means, t, noise=trial.noise)


SETTINGS = [
    (po.ParetoFront(), None),
    (po.ParetoFront([0], epsilon=0.4), po.Gaussian([[1, 2], [3, 1], [0.5, 1], [1, 1]])),
    (po.ParetoFront(cone=[[2, -1], [1, 1], [-1, 3]]), po.Gaussian(cov=[[1, 0.5], [0.5, 2]])),
    (po.ParetoFront(), po.Gaussian([1, 0])),
    (po.problems.FeasibleBestArm([[0, 1]], [0.3]), None),
    (po.problems.ParetoSubset(1), None),
]


@pytest.mark.parametrize(("problem", "noise"), SETTINGS)
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_the_certificate_holds(problem, noise, seed):
    means = np.random.default_rng(seed).normal(size=(4, 2))
    check_certificate(means, po.characteristic_time(means, problem=problem, noise=noise), problem, noise)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_two_arms_at_a_price_are_sampled_as_neyman_says(unit):
    frame = pd.DataFrame({"gain": [0.5, 0]}, index=["large", "small"])
    t = po.characteristic_time(frame, costs={"small": unit, "large": 9 * unit})
    assert t.value == pytest.approx(2 * (3 + 1) ** 2 / 0.5**2 * unit, rel=1e-9, abs=0)
    assert t.weights == pytest.approx([1 / 4, 3 / 4])


@pytest.mark.parametrize(("problem", "noise"), SETTINGS)
def test_the_certificate_holds_with_costs(problem, noise):
    rng = np.random.default_rng(0)
    means, costs = rng.normal(size=(4, 2)), 10 ** rng.uniform(-2, 2, 4)
    t = po.characteristic_time(means, problem=problem, noise=noise, costs=costs)
    check_certificate(means, t, problem, noise, costs=costs)


def test_a_price_acts_on_an_epsilon_front_as_a_variance_does():
    rng = np.random.default_rng(1)
    means, costs, problem = rng.uniform(size=(8, 2)), 10 ** rng.uniform(-1, 1, 8), po.ParetoFront(epsilon=0.6)
    noisier = po.characteristic_time(
        means, problem=problem, noise=po.Gaussian(np.sqrt(costs)[:, None] * [1, 1])
    )
    priced = po.characteristic_time(means, problem=problem, costs=costs)
    assert priced.converged
    assert priced.value == pytest.approx(noisier.value, rel=2e-6)


@pytest.mark.parametrize(
    ("problem", "noise"),
    [
        (po.ParetoFront([0]), po.Gaussian([1, 2, 0.5])),
        (po.ParetoFront(epsilon=1e-3), po.Gaussian([1, 1, 0])),
        (po.ParetoFront(), po.Gaussian(cov=(np.eye(3) + 1) / 2)),
    ],
)
def test_the_planes_of_all_arms_at_once_give_a_certificate(problem, noise):
    rng = np.random.default_rng(0)
    means, costs = rng.normal(size=(14, 3)), rng.uniform(1, 9, 14)
    t = po.characteristic_time(means, problem=problem, noise=noise, costs=costs)
    check_certificate(means, t, problem, noise, "active-set", costs)


@pytest.mark.parametrize("on_the_front", [5, 150])
def test_many_arms_in_two_objectives(on_the_front):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, np.pi / 2, 150)
    radii = np.where(np.arange(150) < on_the_front, 1, rng.uniform(0.1, 0.7, 150))
    means = np.c_[np.cos(angles), np.sin(angles)] * radii[:, None]
    check_certificate(means, po.characteristic_time(means), backend="closed-form")


@pytest.mark.parametrize(
    ("noise", "priced"),
    [
        (None, True),
        (po.Gaussian(cov=[[1, 0.5], [0.5, 2]]), False),
        (po.Gaussian(np.arange(240).reshape(120, 2) // 2 % 7 / 3), False),
        (po.Bernoulli(), False),
    ],
    ids=["costs", "a covariance", "some exact arms", "rates"],
)
def test_a_search_that_starts_from_a_sample_of_the_arms_is_certified(monkeypatch, noise, priced):
    rng, starts = np.random.default_rng(0), []
    means, costs = rng.beta(4, 4, (120, 2)), rng.uniform(1, 9, 120) if priced else None
    expected = po.characteristic_time(means, noise=noise, costs=costs)
    from_a_sample = search._from_a_sample
    monkeypatch.setattr(
        search, "_from_a_sample", lambda *given: starts.append(from_a_sample(*given)) or starts[0]
    )
    monkeypatch.setattr(probe, "MANY_ARMS", 100)
    t = po.characteristic_time(means, noise=noise, costs=costs)
    assert 0 < starts[0].drawn.sum() < 60
    assert t.value == pytest.approx(expected.value, rel=1e-6)
    check_certificate(means, t, noise=noise, backend="closed-form", costs=costs)


@pytest.mark.parametrize(("full", "crowded"), [(0, 0), (0, 2), (2, 0)])
@pytest.mark.parametrize(("count", "density"), [(60, 0.1), (8, 1.0)])
def test_the_interior_method_matches_the_simplex_method(monkeypatch, full, crowded, count, density):
    rng = np.random.default_rng(0)
    planes = rng.random((count, 30)) * (rng.random((count, 30)) < density)
    planes[np.arange(count), rng.integers(0, 30, count)] = 1
    planes *= 10 ** rng.uniform(-4, 4, (count, 1))
    expected = mixture.best_mixture(planes, 1e-9).bound
    monkeypatch.setattr(mixture, "FEW_ARMS", 0)
    monkeypatch.setattr(gram, "FULL", full)
    monkeypatch.setattr(gram, "CROWDED", crowded)
    found = mixture.best_mixture(planes, 1e-9)
    assert (found.bound, found.counts.sum()) == pytest.approx((expected, expected), rel=1e-8)
    assert (planes @ found.counts).min() >= 1 - 1e-12


def test_too_many_alternatives_are_read_one_at_a_time(monkeypatch):
    means = po.datasets.covboost().means
    expected, t = po.characteristic_time(means).alternatives, po.characteristic_time(means)
    monkeypatch.setattr(characteristic, "MAX_ENTRIES", 100)
    with pytest.raises(ValueError, match=r"the limit is 100; .* alternative\(j\)"):
        _ = t.alternatives
    assert (t.alternative(-1) == expected[-1]).all()


def test_linear_structure_gives_an_optimal_design_with_unsampled_arms():
    class Linear(po.problems.BestArm):
        def domain(self, lam):
            return [lam[2] == (lam[0] + lam[1]) / 4]

    means = [[2], [1], [0.75]]
    t = po.characteristic_time(means, problem=Linear())
    assert t.value == pytest.approx(8)
    assert t.weights == pytest.approx([0.5, 0.5, 0], abs=1e-4)
    check_certificate(means, t, Linear())


def test_pieces_that_are_not_polyhedral():
    class NoneInTheBall(po.Problem):
        def answer(self, means):
            return None

        def alternatives(self, lam, answer):
            return po.any_of(cp.norm(lam[k]) <= 1 for k in range(lam.shape[0]))

    t = po.characteristic_time([[3, 4], [0, 2]], problem=NoneInTheBall())
    assert t.value == pytest.approx(2 / 4**2 + 2 / 1**2)


@pytest.mark.parametrize(
    ("problem", "noise"),
    [
        (po.ParetoFront(epsilon=1.5), None),
        (po.ParetoFront([1], epsilon=[2, 1]), po.Gaussian([1, 0])),
        (po.ParetoFront(epsilon=1.5, cone=[[2, 1], [1, 2]]), po.Gaussian(cov=[[1, -0.5], [-0.5, 1]])),
    ],
)
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6))
def test_the_search_over_an_epsilon_front_agrees_with_trying_every_answer(problem, noise, seed):
    means = np.random.default_rng(seed).integers(0, 5, (6, 2)) / 2
    found = []
    for few in (-1, 100):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(characteristic, "FEW_OPTIONAL", few)
            found.append(po.characteristic_time(means, problem=problem, noise=noise))
    assert found[0].converged
    assert (found[0].value, found[0].lower) == pytest.approx((found[1].value,) * 2, rel=2e-6)


def test_the_easiest_answer_may_hold_a_dominated_arm():
    t = po.characteristic_time([[1], [0.9]], problem=po.ParetoFront(epsilon=1))
    assert (t.answer, t.value) == ((0, 1), pytest.approx(8 / 0.9**2))


@pytest.mark.parametrize("problem", [po.ParetoFront, po.problems.BestArm])
def test_a_gap_that_equals_epsilon_up_to_rounding(problem):
    for high, low in combinations(range(10, 0, -1), 2):
        epsilon = (high - low) / 10
        t = po.characteristic_time([[high / 10], [low / 10]], problem=problem(epsilon=epsilon))
        margin = epsilon if problem is po.ParetoFront else 2 * epsilon
        assert (t.value, t.converged) == (pytest.approx(8 / margin**2), True)


def test_the_bounds_hold_when_means_differ_in_the_last_bit():
    t = po.characteristic_time([[1 + 2**-52], [1], [0]])
    assert 0 < t.lower <= 8 * 2.0**104 * (1 + 1e-9)
    assert t.upper >= 8 * 2.0**104 * (1 - 1e-9)


def test_a_search_that_is_cut_short_says_so_and_its_bounds_hold(monkeypatch):
    means = po.datasets.covboost().means
    for problem in (po.ParetoFront(epsilon=0.5), po.problems.ParetoSubset(1)):
        full = po.characteristic_time(means, problem=problem)
        with monkeypatch.context() as patch:
            patch.setattr(tolerance, "MAX_NODES", 1)
            patch.setattr(characteristic, "MAX_ANSWERS", 100 if isinstance(problem, po.ParetoFront) else 1)
            short = po.characteristic_time(means, problem=problem)
        assert full.converged
        assert not short.converged
        assert short.lower <= full.value <= short.upper * (1 + 1e-6)
        assert "not converged" in repr(short)


@pytest.mark.parametrize(
    ("means", "problem", "tied"),
    [
        ([[4, 1], [1, 4], [4, 1]], None, (0, 2)),
        ([[0, 0], [3, 7], [2, 7]], None, (1, 2)),
        ([[1], [5], [5], [1]], po.problems.BestArm(), (1, 2)),
        ([[1], [2], [3]], po.problems.Thresholding(2), (1,)),
    ],
)
def test_ties_give_inf_and_name_the_arms(means, problem, tied):
    t = po.characteristic_time(means, problem=problem)
    assert (t.value, t.lower, t.converged, t.tied) == (math.inf, math.inf, True, tied)


def test_tied_arms_are_shown_by_name_and_epsilon_unties_them():
    frame = pd.DataFrame([[1, 2], [1, 2]], index=["old", "new"], columns=["gain", "cost"])
    assert "arm 0 ('old'), arm 1 ('new')" in repr(po.characteristic_time(frame, minimize=["cost"]))
    assert po.characteristic_time(frame, problem=po.ParetoFront(epsilon=1)).value == pytest.approx(4)


def test_one_arm_needs_no_sample():
    t = po.characteristic_time([[1, 2]])
    assert (t.value, t.converged, t.weights.tolist(), t.alternatives.shape) == (0, True, [1], (0, 1, 2))


def test_a_tolerance_below_rounding_ends_with_valid_bounds():
    t = po.characteristic_time([[1], [0.5], [0.3]], rtol=1e-17)
    assert t.lower <= t.upper == pytest.approx(37.4524998)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"noise": po.Gaussian("unknown")}, ValueError, r"Gaussian\(sigma="),
        ({"noise": po.Bernoulli()}, ValueError, "arm 1"),
        ({"costs": [1, 0]}, ValueError, "costs must be positive; arm 1"),
        ({"costs": [1, math.inf]}, ValueError, "costs must be finite"),
        ({"costs": [1, 2, 3]}, ValueError, "costs must have 2 values"),
        ({"costs": {"a": 1, "b": 2}}, ValueError, "no names"),
        ({"rtol": 0}, ValueError, "rtol"),
        ({"rtol": "small"}, TypeError, "rtol"),
    ],
)
def test_bad_input(settings, error, message):
    with pytest.raises(error, match=message):
        po.characteristic_time([[1], [2]], **settings)


def test_a_tolerance_over_too_many_arms_is_refused():
    with pytest.raises(ValueError, match="at most 2,000 arms; got 2,001"):
        po.characteristic_time(np.linspace(0, 1, 2001)[:, None], problem=po.ParetoFront(epsilon=0.1))
