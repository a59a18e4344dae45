"""Lemma 6: the mean of each bet, on actions and on endless items, as the rule places and pays it."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

import paretoopt as po
from paretoopt.learning.accounts.bets import BY_CELL, BY_ITEM, SYMMETRIC, Outcomes, log_factors
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.observations import Observations
from support.bets import bet_on
from support.declared import Declared
from support.learners import learner_of

MEANS = np.array([[0.4, 0.5], [0.6, 0.3]])
MIXING = np.array([[1.0, -0.5], [-1.0, 2.0]])
"""A row that takes two objectives of each arm."""
SIMPLE = np.array([[1.0, 0.0], [0.0, -2.0]])
SIGMA = np.array([[0.3, 0.6], [0.5, 0.2]])
UNKNOWN = po.Gaussian("unknown")


class Bet(NamedTuple):
    learner: object
    bets: object
    block: object

    @property
    def kind(self):
        return self.bets.kinds.item()

    def factor(self, values):
        outcomes = Outcomes(np.array(values, float))
        return np.exp(log_factors(self.bets, self.block, outcomes, self.learner.rule.design.noise)[0].item())


def placed(noise, row, counts, items=None):
    """The row has `MEANS` on its boundary. The earlier samples fell short of it."""
    problem = Declared(lambda lam: lam[0] @ row[0] + lam[1] @ row[1] >= (row * MEANS).sum())
    learner = learner_of(MEANS, noise=noise, problem=problem, items=items, seed=0)
    arms, numbers = np.divmod(np.arange(400), 200)
    scatter = 0.2 * np.random.default_rng(0).choice([1.0, -1.0], (400, 2)) - 0.1 * np.sign(row)[arms]
    values = MEANS[arms] + scatter * (learner.settings.noise.sigma != 0)[arms]
    learner.rule.design.draw(np.full(2, 200.0), None)
    _, bets, block = bet_on(learner, Observations(arms, values, numbers if items else None), counts)
    return Bet(learner, bets, block)


def mean_factor(bet, laws):
    """A law lists the values of one sample of an arm, each with its probability."""
    outcomes = itertools.product(*(laws[arm] for arm in bet.block.arms))
    return mean_of(bet, (([x for x, _ in one], np.prod([chance for _, chance in one])) for one in outcomes))


def mean_on_items(bet, law):
    """The law lists the K×d outcomes of one item, each with its probability."""
    items, places = np.unique(bet.block.items, return_inverse=True)
    outcomes = (
        (np.array([x for x, _ in one])[places, bet.block.arms], np.prod([chance for _, chance in one]))
        for one in itertools.product(law, repeat=len(items))
    )
    return mean_of(bet, outcomes)


def mean_of(bet, outcomes):
    factors, chances = np.transpose([(bet.factor(values), chance) for values, chance in outcomes if chance])
    assert chances.sum() == pytest.approx(1)
    assert factors.min() > 0
    assert np.ptp(factors) > 0.05
    return chances @ factors


def normal_quadrature(size):
    nodes, weights = np.polynomial.hermite_e.hermegauss(size)
    return nodes, weights / weights.sum()


def gaussian(means, roots):
    """Each arm's sample is its mean plus its root times standard normal noise."""
    nodes, weights = normal_quadrature(10 if roots.shape[2] == 1 else 4)
    grid = [list(places) for places in itertools.product(range(len(nodes)), repeat=roots.shape[2])]
    return [
        [(mean + root @ nodes[places], weights[places].prod()) for places in grid]
        for mean, root in zip(means, roots, strict=True)
    ]


def apart(sigma):
    return sigma[:, :, None] * np.eye(2)


def together(sigma, row):
    """One noise moves both objectives, in the way that spreads the row most."""
    return (sigma * np.sign(row))[:, :, None]


def inside(row):
    return MEANS + 0.05 * np.sign(row)


COV = np.array([[[0.09, -0.12], [-0.12, 0.36]], [[0.25, 0.06], [0.06, 0.04]]])
EXACT = SIGMA * [[1, 0], [1, 1]]
SINGULAR = together(SIGMA, np.ones((2, 2)))
TIGHT = {
    "independent": (po.Gaussian(SIGMA), MIXING, apart(SIGMA)),
    "correlated": (po.Gaussian(cov=COV), MIXING, np.linalg.cholesky(COV)),
    "singular": (po.Gaussian(cov=SINGULAR * SIGMA[:, None]), MIXING * [1, 3], SINGULAR),
    "any dependence": (po.Gaussian(SIGMA, independent=False), MIXING, together(SIGMA, MIXING)),
    "an exact entry": (po.Gaussian(EXACT, independent=False), MIXING, together(EXACT, MIXING)),
    "tanh": (UNKNOWN, SIMPLE, together(5 * SIGMA, SIMPLE)),
    "tanh, independent": (po.Gaussian("unknown", independent=True), MIXING, apart(5 * SIGMA)),
    "tanh, one sigma known": ([po.Gaussian(0.4), UNKNOWN], SIMPLE, together(np.full((2, 2), 0.4), SIMPLE)),
}


@pytest.mark.parametrize("case", TIGHT)
def test_a_gaussian_bet_is_even_on_the_boundary_and_loses_inside(case):
    noise, row, roots = TIGHT[case]
    bet = placed(noise, row, (2, 1) if roots.shape[2] == 1 else (1, 1))
    assert (bet.kind == SYMMETRIC) == case.startswith("tanh")
    assert mean_factor(bet, gaussian(MEANS, roots)) == pytest.approx(1, abs=2e-4)
    assert mean_factor(bet, gaussian(inside(row), roots)) < 0.995


def test_a_bet_for_any_dependence_loses_under_a_milder_one():
    bet = placed(po.Gaussian(SIGMA, independent=False), MIXING, (1, 1))
    assert mean_factor(bet, gaussian(MEANS, apart(SIGMA))) < 0.995


def test_a_row_that_may_be_skewed_is_bet_on_at_the_bounds_of_lemma_1():
    bet = placed(UNKNOWN, MIXING, (1, 2))
    assert bet.kind == BY_CELL
    bounds = bet.learner.rule._ceilings(bet.learner.statistics)
    assert (bounds > 0.2**2).all()
    worst = together(np.sqrt(bounds), MIXING)
    assert mean_factor(bet, gaussian(MEANS, worst)) == pytest.approx(1, abs=1e-5)
    assert mean_factor(bet, gaussian(MEANS, 0.7 * worst)) < 0.995
    assert mean_factor(bet, gaussian(inside(MIXING), worst)) < 0.995


def coins(means, dependence, low=0.0, high=1.0):
    """Both objectives lie at the ends of their range, and agree as seldom (0) or as often (1) as they can."""
    laws = []
    for p, q in (means - low) / (high - low):
        both = dependence * min(p, q) + (1 - dependence) * max(p + q - 1, 0)
        values = [[high, high], [high, low], [low, high], [low, low]]
        laws.append(list(zip(values, [both, p - both, q - both, 1 - p - q + both], strict=True)))
    return laws


@pytest.mark.parametrize(("noise", "ends"), [(po.Bernoulli(), (0.0, 1.0)), (po.Bounded(-1, 2), (-1.0, 2.0))])
@pytest.mark.parametrize("row", [SIMPLE, MIXING], ids=["simple", "mixing"])
@pytest.mark.parametrize("counts", [(1, 1), (1, 2)])
def test_a_bounded_bet_is_fair_under_any_dependence(noise, ends, row, counts):
    bet = placed(noise, row, counts)
    along_the_boundary = MEANS + 0.1 * np.array([[row[1, 1], 0], [0, -row[0, 0]]])
    for dependence in (0, 0.5, 1):
        for means in (MEANS, along_the_boundary):
            assert mean_factor(bet, coins(means, dependence, *ends)) <= 1 + 1e-12
        assert mean_factor(bet, coins(inside(row), dependence, *ends)) < 0.99


@pytest.mark.parametrize("second", [po.Gaussian(0.3), UNKNOWN], ids=["known", "unknown"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_coin_and_a_gaussian_that_decides_it_make_a_fair_bet(second, sign):
    bet = placed([po.Bernoulli(), second], MIXING, (1, 1))
    assert bet.kind == BY_CELL
    nodes, weights = normal_quadrature(12)

    def law(rate, mean):
        """The coin shows 1 for the lowest or the highest draws of the Gaussian."""
        ones = np.clip(rate - (np.cumsum(weights) - weights), 0, weights)
        values = [[coin, mean + sign * 0.3 * node] for coin in (1.0, 0.0) for node in nodes]
        return list(zip(values, [*ones, *(weights - ones)], strict=True))

    assert mean_factor(bet, [law(*arm) for arm in MEANS]) <= 1
    assert mean_factor(bet, [law(*arm) for arm in inside(MIXING)]) < 0.99


def coupled(means, signs, quantile):
    """One uniform number decides all the entries, each of which rises (1) or falls (−1) with it."""
    steps = quantile.cdf(np.arange(12)[:, None], np.ravel(means))
    edges = np.unique(np.r_[0, np.where(np.ravel(signs) > 0, steps, 1 - steps).ravel(), 1].round(13))
    middles = (edges[1:] + edges[:-1])[:, None] / 2
    values = quantile.ppf(np.where(np.ravel(signs) > 0, middles, 1 - middles), np.ravel(means))
    return list(zip(values.reshape(-1, *np.shape(means)), np.diff(edges), strict=True))


@pytest.mark.parametrize("row", [SIMPLE, MIXING], ids=["simple", "mixing"])
def test_a_bet_on_counts_is_fair_under_any_dependence(row):
    bet = placed(po.Poisson(), row, (1, 1))

    def mean(means, sign):
        return mean_factor(bet, [coupled(arm, [1, sign], stats.poisson) for arm in means])

    assert (1 - 1e-6 if row is SIMPLE else 0.9) < max(mean(MEANS, 1), mean(MEANS, -1)) <= 1 + 1e-9
    assert mean(MEANS + 0.1 * np.sign(row), -1) < 0.98


@pytest.mark.parametrize("row", [SIMPLE, MIXING], ids=["simple", "mixing"])
@pytest.mark.parametrize("counts", [(1, 1), (2, 2), (1, 3)])
def test_on_endless_items_a_bounded_bet_is_fair_however_the_arms_depend(row, counts):
    bet = placed(po.Bernoulli(), row, counts, "endless")
    assert bet.kind == BY_ITEM
    for signs in (np.sign(row), np.ones((2, 2)), [[1, 1], [-1, -1]]):
        assert 0.9 < mean_on_items(bet, coupled(MEANS, signs, stats.bernoulli)) <= 1 + 1e-12
    assert mean_on_items(bet, coupled(inside(row), np.sign(row), stats.bernoulli)) < 0.99


@pytest.mark.parametrize("noise", [UNKNOWN, po.Gaussian(0.01)], ids=["unknown", "understated"])
@pytest.mark.parametrize("counts", [(1, 1), (2, 3)])
def test_on_endless_items_a_gaussian_bet_is_even_under_any_covariance(noise, counts):
    bet, (nodes, weights) = placed(noise, MIXING, counts, "endless"), normal_quadrature(6)
    assert bet.kind == SYMMETRIC
    assert (bet.bets.reaches == min(counts)).all()  # Else two of its units could share an item.
    for root in np.random.default_rng(0).normal(size=(3, 2, 2)):
        on, within = (
            mean_on_items(bet, [(means + root * z, w) for z, w in zip(nodes, weights, strict=True)])
            for means in (MEANS, inside(MIXING))
        )
        assert within < on == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("row", [SIMPLE, MIXING], ids=["simple", "mixing"])
def test_on_endless_items_a_bet_on_counts_is_fair_however_the_arms_depend(row):
    bet = placed(po.Poisson(), row, (1, 1), "endless")
    assert bet.kind == BY_CELL
    for signs in (np.sign(row), np.ones((2, 2))):
        assert mean_on_items(bet, coupled(MEANS, signs, stats.poisson)) <= 1 + 1e-9


@pytest.mark.parametrize("together", [False, True])
def test_on_endless_items_a_count_and_a_coin_that_it_decides_make_a_fair_bet(together):
    bet = placed([po.Poisson(), po.Bernoulli()], SIMPLE, (1, 1), "endless")
    counts = np.arange(14)
    chances = stats.poisson.pmf(counts, MEANS[0, 0])
    order = counts[::-1] if together else counts
    ones = np.empty(14)
    ones[order] = np.clip(MEANS[1, 1] - (chances[order].cumsum() - chances[order]), 0, chances[order])
    values = [[[count, 0], [0, coin]] for coin in (1, 0) for count in counts]
    assert mean_on_items(bet, list(zip(values, [*ones, *(chances - ones)], strict=True))) <= 1


@pytest.mark.parametrize("items", [None, "endless"])
@pytest.mark.parametrize("counts", [(1, 1), (1, 2)])
def test_the_keenest_stake_is_still_fair_and_never_loses_all(items, counts, monkeypatch):
    monkeypatch.setattr(POLICY, "bet_hope", 1e12)
    bet = placed(po.Bernoulli(), MIXING, counts, items)
    worst = bet.factor(MIXING[bet.block.arms] > 0) / np.exp(bet.bets.openings.item())
    assert 0.1 ** sum(counts) - 1e-12 <= worst < 0.4
    assert mean_factor(bet, coins(MEANS, 0)) <= 1 + 1e-12
