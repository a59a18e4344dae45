"""A user's `Family` against the built-in model with the same divergence, and against formulas."""

import math

import cvxpy as cp
import numpy as np
import pytest

import paretoopt as po
from support.families import Coin, Counts, Normal

BEST = po.problems.BestArm()


def family(divergence):
    return type("Mine", (po.Family,), {"divergence": lambda self, mean, lam: divergence(mean, lam)})()


@pytest.mark.parametrize(
    ("own", "built_in", "means", "weights"),
    [
        (Counts(), po.Poisson(), [[3, 1], [1, 2], [0.5, 0.7]], [1, 20, 3]),
        (Counts(), po.Poisson(), [[2e6], [1.99e6]], [1, 1e4]),
        (Counts(), po.Poisson(), [[2], [0]], [1, 3]),
        (Counts(), po.Poisson(), [[2], [1]], [1, 0]),
        (Normal(1e-6), po.Gaussian(1e-6), [[0], [-1e-9]], [1, 3]),
        (Coin(), po.Bernoulli(), [[0.5], [0.499], [0]], [1, 3, 1]),
        ([Coin(), po.Gaussian(2)], [po.Bernoulli(), po.Gaussian(2)], [[0.9, 1], [0.2, 0]], [2, 1]),
    ],
)
def test_it_agrees_with_the_built_in_model(own, built_in, means, weights):
    got, expected = (po.best_response(means, weights, noise=noise) for noise in (own, built_in))
    assert got.value == pytest.approx(expected.value, rel=1e-7, abs=1e-20)
    assert got.gradient @ weights == pytest.approx(got.value)


def test_a_divergence_that_no_model_has():
    """Exponential waiting times, by their rates. Two arms meet at the weighted mean of their times."""
    rates = family(lambda rate, lam: lam / rate - cp.log(lam / rate) - 1)
    response = po.best_response([[2.0], [0.5]], [1, 2], noise=rates, problem=BEST)
    assert response.value == pytest.approx(3 * math.log(1.5) - math.log(0.5) - 2 * math.log(2), rel=1e-9)
    assert response.piece.program.solve(solver="CLARABEL") == pytest.approx(response.value, rel=1e-5)
    absolute = family(lambda mean, lam: cp.abs(lam - mean))
    assert po.best_response([[2.0], [0.5]], [3, 2], noise=absolute).value == pytest.approx(3, rel=1e-6)


def test_an_end_that_costs_infinitely_much_is_out_of_reach():
    settings = {"noise": Coin(), "problem": po.problems.Thresholding(1.0)}
    assert po.best_response([[0.5]], [1], **settings).value == math.inf


def test_it_serves_the_characteristic_time_and_the_unproved_stops():
    means = np.array([[9.0], [1.0]])
    times = [po.characteristic_time(means, noise=noise).value for noise in (Counts(), po.Poisson())]
    assert times[0] == pytest.approx(times[1], rel=1e-6)

    def draw(arm, rng):
        return rng.poisson(means[arm])

    settings = {"problem": BEST, "stopping": "heuristic", "runs": 2, "workers": 1, "delta": 1e-4}
    own = po.simulate(means, noise=Counts(), sampler="uniform", **settings)
    built_in = po.simulate(means, noise=po.Poisson(), draw=draw, sampler="uniform", **settings)
    np.testing.assert_array_equal(own.counts, built_in.counts)
    result = po.identify(lambda arm: means[arm], 2, 1, noise=Counts(), stopping="heuristic")
    assert (result.answer, result.done, result.proven) == ((0,), True, False)


@pytest.mark.parametrize("stopping", ["proven", "general", "accounts"])
def test_a_proved_stop_is_refused(stopping):
    with pytest.raises(ValueError, match=r'no stop is proven for a Family.*stopping="heuristic"'):
        po.Study(2, 2, noise=[po.Gaussian(), Counts()], stopping=stopping)


def test_what_it_cannot_do_is_refused(tmp_path):
    with pytest.raises(ValueError, match="cannot hold a Family"):
        po.Study(2, 1, noise=Counts(), stopping="heuristic", storage=tmp_path / "s.db")
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match="fixes no law"):
        po.simulate([[1], [0]], noise=Normal(1), stopping="heuristic")
    with pytest.raises(ValueError, match="outside the noise model's range"):
        po.best_response([[2], [0]], [1, 1], noise=Coin())


@pytest.mark.parametrize(
    ("divergence", "error", "message"),
    [
        (lambda mean, lam: mean * cp.inv_pos(lam) + cp.log(lam / mean) - 1, ValueError, "must be convex"),
        (lambda mean, lam: cp.sum_squares(lam - mean), ValueError, "entry by entry"),
        (lambda mean, lam: cp.square(lam), ValueError, "must be 0 where lam is the mean"),
        (lambda mean, lam: cp.rel_entr(mean, lam), ValueError, "must not be negative"),
        (lambda mean, lam: 1.0, TypeError, "must return a CVXPY expression"),
    ],
)
def test_what_is_no_divergence_is_refused(divergence, error, message):
    with pytest.raises(error, match=f"Mine.divergence.*{message}"):
        po.best_response([[2], [1]], [1, 1], noise=family(divergence))
