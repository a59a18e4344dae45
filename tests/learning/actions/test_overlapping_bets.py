"""The bet under a design is fair, summed exactly over all that a block can bring."""

import copy
import itertools

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.accounts.bets import log_factors, most_stakes, write_bets
from paretoopt.learning.accounts.rows import Rows, Wanted
from paretoopt.learning.accounts.terms import terms_of
from paretoopt.learning.accounts.trades import trade
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings

MEANS = np.array([[0.5, 0.4], [0.45, 0.55]])
DESIGNS = {
    "cells": (po.Design([[0, (1, 0)], [1, (0, 0)], [(0, 1)]]), [1, 1, 1]),
    "arms": (po.Design([[1, 0], [0], [1]]), [2, 1, 0]),
    "apart": (po.Design.by_objective(), [2, 1, 1, 1]),
}


def laws(arm):
    """An arm's samples and their chances. Its objectives depend on each other as much as they can."""
    low, high = sorted(MEANS[arm])
    return [(np.ones(2), low), (1.0 * (MEANS[arm] == high), high - low), (np.zeros(2), 1 - high)]


def mean_payout(name, powers=None):
    """Of a bet against a row that the means satisfy with equality."""
    design, counts = DESIGNS[name]
    learner = Learner(Settings.of(2, 2, noise=po.Bernoulli(), design=design))
    sampling, sources, counts = learner.rule.design, learner.settings.sources, np.array(counts, float)
    estimates = sampling.as_estimates(np.ones(sources.count, int), MEANS + 0.02, np.full((2, 2), 0.25))
    a = np.array([1.0, 1.0, -1.0, -1.0])
    row = Rows(np.array([0, 4]), np.arange(4), a, np.array([a @ MEANS.ravel()]))
    terms = terms_of(Wanted(row, np.array([1]), np.zeros(1)), estimates)
    offer = sampling.offer(counts, terms, estimates)
    stakes = 0.6 * most_stakes(terms, offer, sampling.noise)
    offer = offer if powers is None else offer._replace(powers=np.full(4, powers))
    bets = write_bets(terms, offer, stakes, np.zeros(1, int), np.full((2, 2), np.nan), np.array([True]))
    block = sampling.draw(counts, offer.centres)
    actions = np.arange(len(counts)).repeat(counts.astype(int))[::-1]
    cells = [learner.settings.design.cells_of(action) for action in actions]
    drawn = [(play, arm) for play, own in enumerate(cells) for arm in set(own // 2)]
    total = 0.0
    for outcome in itertools.product(*(laws(arm) for _, arm in drawn)):
        tables, values = np.zeros((len(actions), 2, 2)), np.zeros((len(actions), sources.play_width))
        for (play, arm), (sample, _) in zip(drawn, outcome, strict=True):
            tables[play, arm] = sample
        for play, own in enumerate(cells):
            values[play, : len(own)] = tables[play].ravel()[own]
        told = copy.copy(sampling)
        told._handed_over, told._fresh = np.zeros(len(counts), int), [Observations(actions, values)]
        [outcomes] = told.outcomes([block], [np.full(block.predictions.shape, np.nan)])
        paid, complete = log_factors(bets, block, outcomes, sampling.noise)
        assert complete.all()
        total += np.prod([chance for _, chance in outcome]) * np.exp(paid.item())
    return total


@pytest.mark.parametrize("name", DESIGNS)
def test_a_bet_on_a_true_row_is_fair(name):
    assert 0.9 < mean_payout(name) <= 1


def test_cells_that_are_measured_together_need_the_powers():
    assert mean_payout("cells", powers=1.0) > 1.01


def test_a_traded_row_holds_all_of_the_domain_that_the_row_did():
    """Cell 1 of each arm is dear, and lies within 0.1 of cell 0."""
    from scipy.optimize import linprog

    learner = Learner(Settings.of(2, 2, noise=po.Gaussian(1), design=po.Design.by_objective([1, 100])))
    means = np.array([[1.0, 1.0], [0.0, 0.0]])
    estimates = learner.rule.design.as_estimates(np.full(4, 20), means, np.ones((2, 2)))
    table = np.array([[0, -1, 0, 1], [1, -1, 0, 0], [-2, 2, 0, 0], [0, 0, 1, -1], [0, 0, -1, 1]], float)
    bounds = np.array([0, -0.1, -0.2, -0.1, -0.1])
    rows = Rows(2 * np.arange(6), table.nonzero()[1].copy(), table[table != 0], bounds)
    own, gaps = Rows(rows.starts[:2], rows.entries[:2], rows.coefficients[:2], bounds[:1]), np.ones(1)
    traded = Rows(*trade.py_func(own, own, rows, 4, estimates, means.ravel(), gaps))
    assert traded.entries[: traded.starts[1]].tolist() == [0, 2]
    least = linprog(
        [traded.coefficients[0], 0, traded.coefficients[1], 0], -table, -bounds, bounds=(-5, 5)
    ).fun
    assert least - 1e-6 < traded.bounds[0] <= least
    assert gaps[0] == pytest.approx(0.8)
