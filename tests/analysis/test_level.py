"""How often the intervals fail: by enumeration for rates, and else by simulation."""

import numpy as np
import pytest
from scipy import stats

import paretoopt as po
from paretoopt.analysis.blocks import EVERY_PAIR, Blocked, Layout
from paretoopt.analysis.methods.base import Level
from paretoopt.analysis.methods.gaussian import Paired, Pooled, Welch
from paretoopt.analysis.methods.ranges import Betting
from paretoopt.analysis.methods.rates import Fisher, McNemar
from paretoopt.analysis.samples import Score, moments_by
from paretoopt.problems import ConstrainedParetoFront
from support.finished import UNKNOWN, analyzed, table_of


def method(values, keep, model, level, blocked=False, pooled=False):
    arm, block = np.nonzero(keep)
    own = moments_by(arm, len(keep), values[keep], np.ones(len(arm)), 0.0)
    score = Score(np.ones(1), own, Blocked(Layout(arm, block, len(keep)), values[keep]) if blocked else None)
    if isinstance(model, po.Bernoulli):
        return (McNemar if blocked else Fisher)(score, level)
    if isinstance(model, po.Bounded):
        return Betting(score, level, model.low, model.high)
    if pooled:
        return Pooled(score, level, None, np.zeros(len(keep), bool))
    return (Paired if blocked else Welch)(score, level, gaussian=model is not None)


@pytest.mark.parametrize(
    ("blocked", "pooled", "holes", "least"),
    [
        (False, True, False, 0.2),
        (True, True, False, 0.2),
        (True, True, True, 0.12),
        (True, False, True, 0.12),
    ],
)
def test_gaussian_intervals_fail_about_as_often_as_they_may(blocked, pooled, holes, least):
    rng, runs, (a, b) = np.random.default_rng(0), 250, np.nonzero(~np.eye(4, dtype=bool))
    keep, truth = np.arange(32).reshape(4, 8) % 5 >= holes, np.arange(4.0)
    failures = 0
    for _ in range(runs):
        values = rng.normal(truth[:, None], size=(4, 8)) + blocked * 5 * rng.normal(size=8)
        bounds = method(values, keep, UNKNOWN, Level(0.2, 6), blocked, pooled).lower(a, b)
        failures += (bounds > truth[a] - truth[b]).any()
    assert stats.binom.ppf(0.002, runs, least) <= failures <= stats.binom.isf(0.002, runs, 0.2)


@pytest.mark.parametrize("tail", [0.025, 1e-4])
def test_the_bounds_on_a_difference_of_rates_by_enumeration(tail):
    n, m, grid = 25, 10, np.linspace(0.01, 0.99, 25)
    one = (np.ones((2, 1)), np.ones((2, 1), bool), po.Bernoulli(), Level(2 * tail, 1))
    x, y = np.indices((n + 1, m + 1), float).reshape(2, -1)
    bounds = method(*one)._bound(x, np.full(x.shape, n), y, np.full(x.shape, m))
    p, q = (rate[:, None] for rate in np.reshape(np.meshgrid(grid, grid), (2, -1)))
    chances = stats.binom.pmf(x, n, p) * stats.binom.pmf(y, m, q)
    assert tail / 5 < (chances * (bounds > p - q)).sum(axis=1).max() <= tail

    wins, losses = np.array([(i, j) for i in range(n + 1) for j in range(n + 1 - i)], float).T
    bounds = method(*one, blocked=True)._bound(wins, losses, np.full(wins.shape, n))
    p, q = p[p + q < 0.999, None], q[p + q < 0.999, None]
    chances = stats.binom.pmf(wins, n, p) * stats.binom.pmf(losses, n - wins, q / (1 - p))
    assert tail / 5 < (chances * (bounds > p - q)).sum(axis=1).max() <= tail


@pytest.mark.parametrize("blocked", [False, True])
def test_a_range_allows_for_an_outcome_that_has_not_come(blocked):
    """A pays 1 with the chance 0.1, so its 20 zeros, which come in 12% of tables, must not rule that out."""
    values = np.tile([[0.0], [0.08]], 20)
    result = analyzed(table_of(values), noise=po.Bounded(0, 1), block="field" if blocked else None)
    assert result.differences.high[0] > 0.1 - 0.08
    assert analyzed(table_of(np.tile(values, 20)), noise=po.Bounded(0, 1)).proven


@pytest.mark.parametrize(
    ("model", "blocked"),
    [
        (model, blocked)
        for model in (None, UNKNOWN, po.Bernoulli(), po.Bounded(0, 1))
        for blocked in (False, True)
    ],
)
def test_the_screen_by_standard_errors_misses_no_lead_and_adds_none(model, blocked):
    rng, (a, b) = np.random.default_rng(0), np.nonzero(~np.eye(30, dtype=bool))
    values = 1.0 * (rng.random((30, 80)) < np.linspace(0, 1, 30)[:, None])
    found = method(
        values, rng.random((30, 80)) < rng.uniform(0.3, 1, (30, 1)), model, Level(0.05, 435), blocked
    )
    for bound in (0.0, -0.2):
        shown = found.leads(bound, np.ones((30, 30), bool))[1]
        assert 0 < shown[a, b].sum() < len(a) / 2
        np.testing.assert_array_equal(shown[a, b], found.lower(a, b) > bound)
    np.testing.assert_allclose(found.estimates(*EVERY_PAIR)[1][a, b], found.estimates(a, b)[1])


def test_guardrails_and_comparisons_share_one_risk():
    """Both arms are equal and on the limit, so any lead, and any verdict on the limit, is an error."""
    rng, runs, problem = np.random.default_rng(0), 80, ConstrainedParetoFront([0, 1], 0, on=[0])
    failures = 0
    for _ in range(runs):
        result = analyzed(table_of(rng.normal(size=(2, 4, 2))), problem=problem, pooled=True, delta=0.4)
        _, low, high = result._differences.between(np.array([0]), np.array([1]))
        failures += bool(result.facts or low > 0 or high < 0)
    assert 0.15 * runs < failures < 0.4 * runs
