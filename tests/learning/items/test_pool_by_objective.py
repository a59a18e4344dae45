"""A pool whose objectives are measured apart."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import paretoopt as po
from paretoopt.learning.accounts.bets import log_factors, most_stakes, write_bets
from paretoopt.learning.accounts.rows import Rows, Wanted
from paretoopt.learning.accounts.terms import terms_of
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from support.items import FRONT, UNIT, study_of, table_of

DESIGN = po.Design.by_objective([1, 20])


def test_a_cheap_objective_does_not_pay_for_a_dear_one():
    table, calls = table_of([[0.5, 0.9], [0.49, 0.1], [0.3, 0.15]], items=400, shared=0.05), []

    def measure(arm, objective, item):
        calls.append((arm, objective, item))
        return table[arm, item, objective]

    result = po.identify(measure, 3, 2, noise=UNIT, items=400, design=DESIGN, seed=0)
    assert (result.answer, result.proven) == ((0,), True)
    assert len(set(calls)) == len(calls) == result.samples
    assert result.counts[:2, 0].min() > 5 * result.counts[:, 1].max()
    means = table.mean(axis=1)
    assert ((result.low <= means) & (means <= result.high)).all()
    lead = result.differences.query("a == 0 and b == 1 and objective == 0").iloc[0]
    assert lead["low"] <= means[0, 0] - means[1, 0] <= lead["high"] <= result.high[0, 0] - result.low[1, 0]


def test_a_tie_ends_on_the_exact_means():
    table = table_of([[0.5, 0.8], [0.5, 0.2]], items=30)
    table[1, :, 0] = table[0, ::-1, 0]
    result = po.identify(lambda k, c, i: table[k, i, c], 2, 2, noise=UNIT, items=30, design=DESIGN, seed=0)
    assert (result.answer, result.done) == ((0,), True)
    assert result.counts[:, 0].tolist() == [30, 30]


def test_a_stored_study_goes_on_with_asks_in_flight(tmp_path):
    table = table_of()
    memory = study_of(table, design=DESIGN)
    study_of(table, design=DESIGN, storage=tmp_path / "s")
    while not memory.done:
        stored = po.Study.load(tmp_path / "s")
        assert stored.ask(30) == memory.ask(30)
        arms, objectives, items = np.transpose(memory.pending[5:] or memory.pending)
        values = np.where(objectives[:, None] == range(2), table[arms, items], np.nan)
        frame = pd.DataFrame(values).assign(arm=arms, item=items)
        assert memory.tell(frame) == stored.tell(frame) == len(frame)
        assert memory.tell(frame) == 0
    assert po.Study.load(tmp_path / "s").result().answer == memory.result().answer == FRONT
    memory.cancel(memory.pending)
    assert not memory.pending


@pytest.mark.parametrize("is_uneven", [False, True])
def test_a_bet_on_a_true_row_is_fair(is_uneven):
    """Some cells are known, and one is pending. At a tiny stake the mean gain is the gap, which is 0."""
    table = np.random.default_rng(0).uniform(0.2, 0.8, (4, 6))
    weights = np.array([1, 0.5, 3, 2, 0.3, 1]) if is_uneven else None
    history = np.random.default_rng(1).normal(size=(6, 2)) if is_uneven else None
    settings = Settings.of(2, 2, noise=UNIT, items=6, item_weights=weights, design=DESIGN, seed=0)
    learner = Learner(dataclasses.replace(settings, history=history))
    cells, items = np.array([0, 0, 1, 3]), np.array([0, 1, 1, 4])
    learner.record(Observations(cells, table[cells, items][:, None], items))
    learner.hand_out((1, 2))
    pool, a, counts = learner.rule.design, np.array([1.0, -0.5, -1.0, 2.0]), np.array([3.0, 2.5, 4.0, 3.5])
    estimates = pool.estimates(learner.statistics)
    row = Rows(np.array([0, 4]), np.arange(4), a, np.array([a @ np.average(table, axis=1, weights=weights)]))
    terms = terms_of(Wanted(row, np.array([1]), np.zeros(1)), estimates)
    offer = pool.offer(counts, terms, estimates)
    stakes = most_stakes(terms, offer, pool.noise)
    blocks = [pool.draw(counts, offer.centres) for _ in range(600)]
    untold = [(cell, item) for cell in range(4) for item in range(6) if (cell, item) not in pool.table]
    cells, items = np.transpose(untold)
    pool.table.add(Observations(cells, table[cells, items][:, None], items))
    outcomes = pool.outcomes(blocks, [np.full(block.predictions.shape, np.nan) for block in blocks])
    for share in (1, 1e-4):
        bets = write_bets(terms, offer, share * stakes, np.zeros(1, int), np.ones((2, 2)), np.array([True]))
        paid = [log_factors(bets, *each, pool.noise)[0] for each in zip(blocks, outcomes, strict=True)]
        gains = np.expm1(paid) / share
        assert gains.mean() < 3 * gains.std() / np.sqrt(len(gains)) < 0.05
    assert gains.mean() > -3 * gains.std() / np.sqrt(len(gains))


@pytest.mark.parametrize(
    "design", [po.Design([[0, 1]]), po.Design.by_objective(constraints=lambda w: [w >= 0.1])]
)
def test_other_designs_are_refused(design):
    with pytest.raises(ValueError, match="the only design"):
        po.Study(2, 2, noise=UNIT, items=10, design=design)
