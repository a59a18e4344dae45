"""A bet on endless items names its items, and does not see them."""

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from support.bets import Record
from support.items import UNIT, table_of
from support.learners import Declared, learner_of, tell_pair

MEANS = np.array([[0.52, 0.5], [0.5, 0.52], [0.5, 0.5]])


@pytest.mark.parametrize("noise", [UNIT, po.Gaussian("unknown")], ids=["range", "gaussian"])
@pytest.mark.parametrize(
    "settings", [{}, {"problem": Declared()}, {"sampler": "top-two"}, {"sampler": "ape"}], ids=str
)
@pytest.mark.parametrize("way", ["asked", "one batch", "backwards", "ahead of the asks"])
def test_no_bet_depends_on_its_own_items_or_later_ones(way, settings, noise):
    def blocks(table):
        learner = learner_of(MEANS, noise=noise, items="endless", delta=1e-9, seed=0, **settings)
        record, (items, arms) = Record(learner), np.divmod(np.arange(60), 3)
        if way == "one batch":
            learner.record(Observations(arms, table[arms, items], items), together=True)
        if way == "backwards":
            learner.record(Observations(arms, table[arms, items], items).only(slice(None, None, -1)))
        if way == "ahead of the asks":
            learner.record(Observations(arms, table[arms, items], items).only(arms == 0), together=True)
        while learner.samples < 60:
            tell_pair(learner, table, learner.ask())
        return record

    table = table_of(MEANS, own=0.2)
    plain = blocks(table)
    last = len(plain.placed) // 2
    start = plain.placed[last].block.items.min()
    table[:, start:] = table_of(MEANS[::-1] + 0.1, own=0.2, seed=1)[:, start:]
    same, other = plain.fixed(), blocks(table).fixed()
    assert same[: last + 1] == other[: last + 1]
    assert same != other


def test_after_a_change_of_the_arms_no_bet_is_on_an_item_that_was_told_before():
    table, learner = table_of(MEANS), learner_of(MEANS, noise=UNIT, items="endless", seed=0)
    for item in range(5, 12):
        tell_pair(learner, table, (2, item))
    learner.change(learner.settings.without(1))
    record = Record(learner)
    for _ in range(20):
        tell_pair(learner, table, learner.ask())
    assert min(one.block.items.min() for one in record.placed) >= 12


def test_no_bet_reads_a_known_result_or_its_cost_before_its_item_is_reached():
    def blocks(table):
        settings = {"noise": UNIT, "items": 60, "generalize": True, "costs": "cost", "delta": 1e-9, "seed": 0}
        learner = Learner(Settings.of(3, ["score", "cost"], **settings))
        record, (items, arms) = Record(learner), np.divmod(np.arange(180), 3)
        learner.record(
            Observations(arms, table[arms, items], items).only(arms < 2), together=True, known=True
        )
        while (ask := learner.next_ask(budget=20)) is not None and learner.affords(ask, budget=20):
            learner.hand_out(ask)
            tell_pair(learner, table, ask)
        return record

    table = table_of(MEANS, own=0.2)
    plain = blocks(table)
    last = len(plain.placed) // 2
    start = plain.placed[last].block.items.min()
    table[:, start:] = table_of(MEANS - [[0.15], [0], [0.1]], own=0.2, seed=1)[:, start:]
    same, other = plain.fixed(), blocks(table).fixed()
    assert same[: last + 1] == other[: last + 1]
    assert same != other
