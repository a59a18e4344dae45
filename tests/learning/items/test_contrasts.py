"""Every bet on a contrast is fair, and a pool's intervals hold, by exact sums over all outcomes."""

import itertools

import numpy as np
import pytest
from scipy import stats

import paretoopt as po
from paretoopt.learning.rules.accounts.rows import Rows, Wanted
from paretoopt.learning.rules.items import contrasts as bets
from paretoopt.learning.rules.items.intervals import unit_interval
from paretoopt.learning.rules.items.rule import SharedItems
from paretoopt.learning.settings import Settings
from paretoopt.noise.resolved import resolve_noise


def contrast(noise, bound, pool=False, coefficients=(1.0, -2.0), entries=(0, 1)):
    """A keen bet against a·λ ≥ bound, and the estimates that go with it."""
    shape = noise.sigma.shape
    rows = Rows(np.array([0, 2]), np.array(entries), np.array(coefficients), np.array([bound]))
    estimates = np.full(shape, 0.5), np.full(shape, 0.1)
    wanted, recent = Wanted(rows, np.array([1]), np.array([0.4])), np.empty((shape[0], 0, shape[1]))
    return bets.new_contrasts(wanted, noise, pool, np.full(shape[0], 9), *estimates, recent), estimates


def factor(noise, bound, outcome, **row):
    bet, estimates = contrast(noise, bound, **row)
    values = np.array(outcome, float).reshape(len(noise.sigma), 1, -1)
    return np.exp(bets.log_factors(bet, values, np.zeros((1, 1)), noise, *estimates)[0])


@pytest.mark.parametrize("seed", range(3))
def test_a_pools_bet_is_fair_over_all_orders_whichever_item_came_first(seed):
    table = np.random.default_rng(seed).random((2, 5, 1)).round(seed)
    rule = SharedItems(Settings.of(2, 1, noise=po.Bounded(0, 1), items=5))
    noise, tight = rule.settings.noise, table[0].mean() - 2 * table[1].mean()

    def mean_factor(bound):
        """The greatest of its means given the first item. Their average would hide a wrong limit."""
        bet, estimates = contrast(noise, bound, pool=True)
        factors = []
        for first, *block in itertools.permutations(range(5), 4):
            rule.course.place[0], rule.course.sums[:] = 1, table[:, first]
            limits = rule.course.limits(bet, table[:, block])
            factors.append(np.exp(bets.log_factors(bet, table[:, block], limits, noise, *estimates)[0]))
        return np.reshape(factors, (5, -1)).mean(axis=1).max()

    assert mean_factor(tight) <= 1 + 1e-12
    assert mean_factor(tight - 0.1) < 1 < mean_factor(tight + 0.1)


@pytest.mark.parametrize("correlation", [-0.9, 0.0, 0.99])
def test_the_gaussian_bet_is_fair_under_any_correlation_between_arms(correlation):
    noise = resolve_noise(po.Gaussian(1), 2, 1)
    nodes, weights = np.polynomial.hermite_e.hermegauss(12)
    root = np.linalg.cholesky([[1, correlation], [correlation, 1]])
    outcomes = [[0.7, 0.1] + root @ pair for pair in itertools.product(nodes, repeat=2)]
    chances = np.outer(weights, weights).ravel() / weights.sum() ** 2
    assert chances @ [factor(noise, 0.5, outcome) for outcome in outcomes] == pytest.approx(1, abs=1e-9)
    assert chances @ [factor(noise, 0.8, outcome) for outcome in outcomes] > 1.001


@pytest.mark.parametrize("together", [False, True])
def test_the_bet_on_a_mix_of_families_is_fair_however_they_depend(together):
    """A count and a yes or no, which is yes for the lowest counts or for the highest."""
    noise = resolve_noise([po.Poisson(), po.Bernoulli()], 1, 2)
    counts = np.arange(25)
    chances = stats.poisson.pmf(counts, 1.5)
    yes = (counts >= 2) == together
    tight = 1.5 - 2 * chances @ yes
    assert contrast(noise, tight)[0].kinds == bets.BY_ENTRY

    def mean_factor(bound):
        return chances @ [factor(noise, bound, pair) for pair in zip(counts, yes, strict=True)]

    assert mean_factor(tight) <= 1 < mean_factor(tight + 2)


@pytest.mark.parametrize("ones", [1, 8, 15])
def test_a_pools_interval_seldom_ever_misses_and_closes_on_the_mean(ones):
    rng, missed = np.random.default_rng(ones), 0
    for _ in range(40):
        pool = rng.permutation(np.arange(16) < ones).astype(float)
        ends = np.array([unit_interval(pool[:n], pool[:n], 16, 0.0) for n in range(17)])
        missed += ((ends[:, 0] > ones / 16 + 1e-12) | (ends[:, 1] < ones / 16 - 1e-12)).any()
        assert ends[-1] == pytest.approx(ones / 16)
    assert missed <= 8


def test_a_large_pools_interval_is_far_narrower_than_what_is_certain():
    first = np.random.default_rng(0).beta(10, 30, 400)
    low, high = unit_interval(first, first, 10_000, np.log(20))
    assert low < 0.25 < high < low + 0.05
