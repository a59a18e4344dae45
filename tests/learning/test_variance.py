"""The bounds on variances, the proxies and the intervals."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import chi2

import paretoopt as po
from paretoopt.learning.statistics import new_statistics, record_rows, scatters
from paretoopt.learning.variance import (
    bound_variances,
    gaussian_bound,
    new_variance_model,
    proxy,
)
from paretoopt.noise.resolved import resolve_noise
from support.martingales import discrete_cgf

LAWS = {  # The model, a draw, and its mean and variance.
    "known": (po.Gaussian(3), lambda rng, n: rng.normal(1, 3, n), 1, 9),
    "unknown": (po.Gaussian("unknown"), lambda rng, n: rng.normal(1, 3, n), 1, 9),
    "rare": (po.Bernoulli(), lambda rng, n: 1.0 * (rng.random(n) < 0.02), 0.02, 0.0196),
    "skewed": (po.Bounded(-1, 3), lambda rng, n: 4 * rng.beta(0.2, 3.8, n) - 1, -0.8, 0.152),
}


def intervals(statistics, noise, delta):
    return noise.intervals(statistics.counts, statistics.means, scatters(statistics), delta)


def grown(draw, arms, steps):
    """The statistics of many independent arms, as they grow."""
    statistics, rng = new_statistics(arms, 1), np.random.default_rng(0)
    for step in steps:
        record_rows(statistics, np.tile(np.arange(arms), step), draw(rng, arms * step)[:, None])
        yield statistics


@pytest.mark.parametrize("name", ["unknown", "rare", "skewed"])
def test_a_bound_seldom_fails_and_closes_in(name):
    noise, draw, _, variance = LAWS[name]
    model = new_variance_model(resolve_noise(noise, 1000, 1), 0.5)._replace(level=math.log(1 / 0.2))
    bounds, failed = np.empty((1000, 1)), np.zeros((1000, 1), bool)
    for statistics in grown(draw, 1000, [1] * 60 + [40] * 60):
        bound_variances(model, statistics, bounds)
        failed |= bounds < variance
    assert failed.mean() <= 0.2
    assert np.median(bounds) < 3 * variance


def test_the_gaussian_bound_spends_no_more_than_its_epochs_level():
    for n in range(2, 400):
        epoch = math.floor(2 * math.log2(n - 1))
        chance = chi2.cdf(1 / gaussian_bound(n, 1.0, 3.0), n - 1)
        assert chance <= math.exp(-3.0) / ((epoch + 1) * (epoch + 2))


@pytest.mark.parametrize("other", [[0.0, 0.0], [1.0, 1.0], [0.0, 1.0]], ids=["same", "apart", "varying"])
def test_equal_values_are_never_taken_for_a_constant(other):
    statistics, bounds = new_statistics(2, 1), np.empty((2, 1))
    record_rows(statistics, np.repeat([0, 1], 1000), np.r_[np.zeros(1000), other * 500][:, None])
    bound_variances(new_variance_model(resolve_noise(po.Gaussian("unknown"), 2, 1), 0.05), statistics, bounds)
    assert bounds[0, 0] > max(np.var(other), 1e-3)
    assert (bounds[0, 0] == math.inf) == (not any(other))


@pytest.mark.parametrize("noise", [po.Gaussian(1e-161), po.Gaussian(1e161), po.Bounded(0, 1e-170)], ids=repr)
def test_a_scale_that_cannot_be_squared_is_refused(noise):
    with pytest.raises(ValueError, match="rescale"):
        po.identify(lambda arm: [0.0], 2, 1, noise=noise)


@given(st.floats(0.001, 0.999), st.floats(0, 1), st.integers(1, 10**5), st.floats(1, 700), st.floats(-1, 1))
def test_a_proxy_bounds_the_moment_generating_function(chance, low, n, cap, share):
    values = 3 * np.array([low, 1.0])
    bound = proxy(n, chance * (1 - chance) * np.ptp(values) ** 2, 3.0, cap)
    bet = share * (math.sqrt(2 * cap) + 3) / math.sqrt(bound)
    assert n * discrete_cgf(values, [1 - chance, chance])(bet) <= bet**2 * bound / 2 + 1e-9


@pytest.mark.parametrize("name", LAWS)
def test_intervals_hold_at_all_times_and_shrink(name):
    noise, draw, mean, variance = LAWS[name]
    noise, failed = resolve_noise(noise, 100, 1), np.zeros(100, bool)
    for statistics in grown(draw, 100, [1] * 10 + [10] * 10 + [500] * 4):
        low, high = intervals(statistics, noise, 100 * 0.2)  # So each of the 100 arms gets 0.2.
        failed |= ~((low <= mean) & (mean <= high))[:, 0]
    assert failed.mean() <= 0.2
    assert (high - low).max() / 2 < 7 * math.sqrt(variance / 2110)


@pytest.mark.parametrize("n", [4, 8, 200])
def test_an_interval_of_unknown_sigma_ends_where_the_t_mixture_reaches_its_level(n):
    (statistics,) = grown(lambda rng, size: np.linspace(0, 1, size) ** 2, 1, [n])
    high = intervals(statistics, resolve_noise(po.Gaussian("unknown"), 1, 1), 0.05)[1].item()
    direction = np.linspace(0, 1, n) ** 2 - high
    direction /= np.linalg.norm(direction)
    densities = [
        -np.linalg.slogdet(cov)[1] / 2 - n / 2 * np.log(direction @ np.linalg.solve(cov, direction))
        for cov in (np.eye(n) + 4.0**power for power in range(-5, 3))
    ]
    assert logsumexp(densities) == pytest.approx(math.log(8 / 0.05))


def test_an_offset_costs_no_digits():
    model, bounds = new_variance_model(resolve_noise(po.Gaussian("unknown"), 1, 1), 0.05), np.empty((2, 1, 1))
    for offset, bound in zip((0, 1e9), bounds, strict=True):
        (statistics,) = grown(lambda rng, n, offset=offset: offset + rng.standard_normal(n), 1, [20_000])
        bound_variances(model, statistics, bound)
    assert bounds[1].item() == pytest.approx(bounds[0].item(), rel=1e-6)
    assert 1 < bounds[1].item() < 1.1
