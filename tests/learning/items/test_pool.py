"""Lemma 10 in a pool, by a sum over all the draws of a tiny one, and the draws themselves."""

import dataclasses
import itertools

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.accounts.bets import log_factors
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.rows import Rows, Wanted
from paretoopt.learning.accounts.terms import terms_of
from paretoopt.learning.designs import intervals
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from support.bets import bet_on
from support.declared import Declared
from support.items import UNIT, study_of, table_of
from support.learners import learner_of

SIZE = 5
ROW = np.array([[1.0, -0.5], [-1.0, 2.0]])
KNOWN = [(0, 0), (1, 0), (1, 1)]
PENDING = {"none pending": [], "two pending": [(0, 1), (1, 2)]}
WEIGHTS = np.array([1.0, 0.3, 0.5, 6.0, 1.2])
HISTORY = np.array([[1.0, -1.0], [0.5, 0.0], [-2.0, 0.3], [0.0, 2.0], [1.5, -1.0]])
POOLS = {
    "even": (None, None),
    "weights": (WEIGHTS, None),
    "history": (None, HISTORY),
    "both": (WEIGHTS, HISTORY),
}


class Rigged:
    """Stands for a generator that gives each item these places, and notes how likely it was to."""

    def __init__(self, bands):
        """Each item's place lies between two numbers."""
        self.bands, self.chance = np.array(bands), None

    def binomial(self, size, share):
        self._below = self.bands[:, 1] <= size * share + 1e-9
        self.chance = np.where(self._below, share, 1 - share).prod()
        return self._below.sum()

    def choice(self, size, count, replace):
        assert (size, count, replace) == (SIZE, self._below.sum(), False)
        return np.flatnonzero(self._below)

    def uniform(self, low, high, count):
        self.chance *= (np.diff(self.bands[self._below]) / (high - low)).prod()
        return self.bands[self._below].mean(axis=1)


def every_draw(seed, pending, counts, gap, monkeypatch, pool):
    """A bet against a row with this true gap, its blocks, and the means of its factor and of a bound."""
    rng = np.random.default_rng(seed)
    table = rng.random((2, SIZE, 2)).round(seed % 2)
    weights, history = POOLS[pool]
    truth = np.average(table, axis=1, weights=weights)
    bound = (ROW * truth).sum() + gap
    problem = Declared(lambda lam: lam[0] @ ROW[0] + lam[1] @ ROW[1] >= bound)
    settings = Settings.of(2, 2, noise=UNIT, problem=problem, items=SIZE, item_weights=weights, seed=0)
    learner = Learner(dataclasses.replace(settings, history=history))
    design, (arms, items) = learner.rule.design, np.transpose(KNOWN)
    for pair in pending:
        learner.hand_out(pair)
    _, bets, block = bet_on(learner, Observations(arms, table[arms, items], items), counts)
    blocks, chances = [], []
    pulls = design.forecast().rates.pulls
    ends = [[0, *(block.reaches * pull), block.reaches.max() * pulls.max(), SIZE] for pull in pulls]
    for bands in itertools.product(*(itertools.pairwise(np.unique(np.minimum(own, SIZE))) for own in ends)):
        rigged = Rigged(bands)
        monkeypatch.setattr(design, "_new_generator", lambda rigged=rigged: rigged)
        blocks.append(design.draw(np.array(counts, float), block.centres))
        chances.append(rigged.chance)
    assert sum(chances) == pytest.approx(1)
    arms, items = np.transpose(sorted(set(np.ndindex(2, SIZE)) - set(KNOWN)))
    design.table.add(Observations(arms, table[arms, items], items))
    outcomes = design.outcomes(blocks, [np.full(block.predictions.shape, np.nan) for block in blocks])

    def mean_factor(bets):
        factors = [
            log_factors(bets, *one, design.noise)[0].item() for one in zip(blocks, outcomes, strict=True)
        ]
        return np.exp(factors) @ chances

    def mean_error(arms, sign):
        """Of a lower bound in the first objective, which pays nothing for its confidence."""
        bounds = []
        for block, own in zip(blocks, outcomes, strict=True):
            one = intervals.PoolIntervals([block], [True], [own], (truth,) * 3, design.noise, 0.5)
            bounds.append(one._least_of(arms, [sign, -sign], 0, block.reaches[arms].min(keepdims=True), 0.0))
        return np.dot(bounds, chances) - truth[arms, 0] @ [sign, -sign][: len(arms)]

    return bets, blocks, mean_factor, mean_error


@pytest.mark.parametrize(
    ("pending", "pool"), [("none pending", "even"), *(("two pending", pool) for pool in POOLS)]
)
@pytest.mark.parametrize("counts", [(1.0, 1.0), (0.4, 1.7), (9.0, 0.5)], ids=str)
@pytest.mark.parametrize(("seed", "gap"), [(0, 0.0), (1, -0.1)])
def test_a_bet_is_fair_and_its_residuals_make_up_the_true_gap(seed, gap, counts, pending, pool, monkeypatch):
    bets, _, mean_factor, _ = every_draw(seed, PENDING[pending], counts, gap, monkeypatch, pool)
    stake = bets.slopes[0] / ROW[0, 0]
    assert stake > 0
    assert mean_factor(bets) <= np.exp(stake * gap) + 1e-12
    timid = dataclasses.replace(bets, openings=bets.openings * 1e-6, slopes=bets.slopes * 1e-6)
    assert np.log(mean_factor(timid)) / (stake * 1e-6) == pytest.approx(gap, abs=1e-4)


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("counts", [(1.0, 1.0), (0.4, 1.7)], ids=str)
def test_the_keenest_stake_leaves_a_tenth_at_the_worst_outcome_of_any_item(counts, pool, monkeypatch):
    monkeypatch.setattr(POLICY, "bet_hope", 1e12)
    bets, blocks, mean_factor, _ = every_draw(0, PENDING["two pending"], counts, 0.0, monkeypatch, pool)
    assert mean_factor(bets) <= 1 + 1e-12
    least = 1.0
    for block in blocks:
        gains = np.zeros(SIZE)
        for arm, c, slope, reach in zip(bets.arms, bets.objectives, bets.slopes, bets.reaches, strict=True):
            own = (block.arms == arm) & (block.places < reach)
            loss = slope * ((slope > 0) - block.predictions[own, c])
            gains[block.items[own]] -= loss / block.own_reaches(own, reach)
        least = min(least, 1 + gains.min())
    assert 0.1 - 1e-12 <= least < 0.6


@pytest.mark.parametrize("design", [None, po.Design.by_objective()], ids=["arms", "cells"])
def test_no_item_can_lose_more_than_the_offer_says_where_rates_differ_widely(design):
    """Easy and hard items are all but certain, so they are seldom drawn, and count for much when they are."""
    rng, size = np.random.default_rng(0), 200
    history = rng.normal(size=(size, 1)) * [1, -1]
    table = 1.0 * (rng.logistic(size=(2, size, 2)) < 6 * history)
    settings = Settings.of(2, 2, noise=UNIT, items=size, item_weights=rng.uniform(1, 3, size), design=design)
    learner = Learner(dataclasses.replace(settings, history=history))
    pool, count = learner.rule.design, settings.sources.count
    by_source = table.transpose(0, 2, 1).reshape(4, size, 1) if design else table
    sources, items = np.divmod(np.arange(count * 120), 120)
    learner._enter(Observations(sources, by_source[sources, items], items))
    estimates, forecast, untold = pool.estimates(learner.statistics), pool.forecast(), np.arange(120, size)
    row = Rows(np.array([0, 4]), np.arange(4), ROW.ravel(), np.zeros(1))
    terms = terms_of(Wanted(row, np.array([1]), np.zeros(1)), estimates)
    offer, losses = pool.offer(np.full(count, 10.0), terms, estimates), 0
    for source, c, a, reach in zip(terms.sources, terms.objectives, ROW.ravel(), offer.reaches, strict=True):
        predictions = forecast.predict(np.full(len(untold), source), untold)[:, 0 if design else c]
        own = np.minimum(reach * forecast.rates.of_items, size / settings.items.relative_weights)
        losses += a * ((a > 0) - predictions) / own[untold]
    assert forecast.rates.of_items.min() < 0.6
    assert losses.max() <= offer.losses.item() < 2 * losses.max()


@pytest.mark.parametrize("pool", POOLS)
def test_an_intervals_bet_is_centred_on_the_truth_and_risks_no_more_than_its_stake(pool, monkeypatch):
    """Theorem 8. At a tiny stake a bound is the block's prediction plus its residuals."""
    monkeypatch.setattr(intervals, "STAKES", np.array([1e-7]))
    _, blocks, _, mean_error = every_draw(1, PENDING["two pending"], (1.9, 1.7), 0.0, monkeypatch, pool)
    assert [mean_error([0], 1), mean_error([0, 1], -1)] == pytest.approx([0, 0], abs=1e-5)
    for block in blocks:
        reaches, least = block.reaches[block.arms], block.least_rates[block.arms] if pool != "even" else 1
        assert (block.own_reaches(np.arange(len(reaches)), reaches) >= reaches * least * (1 - 1e-12)).all()


@pytest.mark.parametrize("size", [7, 14_042])
def test_the_certain_limits_are_the_weighted_means_at_the_ends_of_the_range(size):
    """Long sums are rounded, and the limits must hold all the same."""
    weights = np.where(np.arange(size) < size // 7, 1 / (size // 7), 1 / (size - size // 7))
    values = 1.0 * (np.arange(size) % 5 > 0)
    learner = Learner(Settings.of(2, 1, noise=UNIT, items=size, item_weights=weights))
    learner._enter(Observations(np.zeros(size - 1, np.int64), values[:-1, None], np.arange(size - 1)))
    low, high = (limit[0, 0] for limit in learner.rule.design.limits())
    least, most = (np.average([*values[:-1], end], weights=weights) for end in (0, 1))
    assert least - 1e-9 < low <= least
    assert most <= high < most + 1e-9


def test_draws_are_independent_and_take_each_unseen_pair_at_its_arms_rate():
    learner = learner_of(ROW, noise=UNIT, items=8, seed=0)
    learner._enter(Observations(np.array([0, 1]), np.full((2, 2), 0.5), np.array([0, 1])))
    learner.hand_out((1, 2))
    taken = np.zeros((1500, 2, 8))
    for own in taken:
        block = learner.rule.design.draw(np.array([1.75, 3.0]), None)
        own[block.arms, block.items] = 1
    rates = np.outer(block.reaches / 8, np.ones(8))
    rates[[0, 1, 1], [0, 1, 2]] = 0
    assert block.reaches / 8 == pytest.approx([0.25, 0.5])
    assert taken.mean(axis=0) == pytest.approx(rates, abs=0.045)
    assert not taken[:, rates == 0].any()
    assert (taken[:, 0, 3:] <= taken[:, 1, 3:]).all()
    with_the_next = np.c_[taken[1:, 1, 3:], taken[:-1, 1, 3:]]
    assert np.abs(np.corrcoef(with_the_next.T) - np.eye(10)).max() < 0.1


def items_asked(study, count=60):
    return {item for _, item in study.ask(count)}


def test_two_studies_with_one_seed_and_other_results_share_no_draw():
    """One that follows a screening must not get the items on which its winner was lucky."""
    table = table_of([[0.5], [0.5]], items=5000)
    studies = [study_of(table, seed=7) for _ in range(3)]
    for study, value in zip(studies, (0.4, 0.4, 0.6), strict=True):
        study.tell([0, 1], [[value], [0.5]], item=0)
    first, again, other = map(items_asked, studies)
    assert first == again
    assert len(first & other) < 4


def test_without_a_seed_each_study_has_its_own_draws():
    assert len(set.intersection(*(items_asked(po.Study(2, 1, noise=UNIT, items=5000)) for _ in range(2)))) < 8


def test_a_learner_that_is_restored_does_not_repeat_a_draw():
    first, second = (learner_of(ROW, noise=UNIT, items=5000, seed=0) for _ in range(2))
    earlier = first.rule.design.draw(np.full(2, 30.0), None)
    second.restore(first.save())
    assert len(np.intersect1d(earlier.items, second.rule.design.draw(np.full(2, 30.0), None).items)) < 4
