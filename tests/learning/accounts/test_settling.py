"""Whole runs with delays, losses and cancelled asks. Every bet and the book are worked out again, slowly."""

import copy
import dataclasses
import itertools

import numpy as np
import pytest

import paretoopt as po
from paretoopt.learning.accounts.bets import BY_CELL, BY_ITEM, SYMMETRIC
from support.bets import Record, slow_book, slow_log_factor, slow_reserve
from support.learners import learner_of, tell_pair

MEANS = np.array([[0.6, 0.4], [0.4, 0.6], [0.35, 0.35]])
POOL = 150
CASES = {
    "known sigma": (po.Gaussian(0.5), None, BY_CELL),
    "unknown sigma": (po.Gaussian("unknown"), None, SYMMETRIC),
    "rates": (po.Bernoulli(), None, BY_CELL),
    "counts": (po.Poisson(), None, BY_CELL),
    "endless rates": (po.Bernoulli(), "endless", BY_ITEM),
    "endless Gaussians": (po.Gaussian("unknown"), "endless", SYMMETRIC),
    "endless counts": (po.Poisson(), "endless", BY_CELL),
    "pool": (po.Bernoulli(), POOL, BY_ITEM),
}
each_case = pytest.mark.parametrize("case", CASES)


class Run:
    """Bad results are slow. Some asks are cancelled, and the first bad one after a while is lost."""

    def __init__(self, case, delta=1e-3):
        noise, self.items, self.kind = CASES[case]
        self.rng = np.random.default_rng(0)
        self.table = 1.0 * (self.rng.random((3, 1000, 2)) < MEANS[:, None])
        if isinstance(noise, po.Gaussian):
            self.table += 0.1 * self.rng.standard_normal(self.table.shape)
        self.learner = learner_of(MEANS, noise=noise, items=self.items, delta=delta, seed=0)
        self.record, self.told, self.flight, self.lost = Record(self.learner), {}, [], []

    def step(self, budget=np.inf):
        learner = self.learner
        while len(self.flight) < 8 and (ask := learner.next_ask(budget)) is not None:
            learner.hand_out(ask)
            self.flight.append(ask)
        if not self.flight:
            return
        if self.rng.random() < 0.1:
            learner.cancel([self.flight.pop()])
        elif self.items is None:
            arm = self.flight.pop(self.rng.integers(len(self.flight)))
            self.tell((arm, learner.counts[arm].item()))
        elif learner.samples > 30 and not self.lost and not self.table[self.flight[0]][0]:
            self.lost.append(self.flight.pop(0))
        else:
            delays = [n - 4 * self.table[pair][0] for n, pair in enumerate(self.flight)]
            self.tell(self.flight.pop(np.argmin(delays)))

    def tell(self, pair):
        self.told[pair] = self.table[pair]
        if self.items is None:
            self.learner.tell(pair[0], self.table[pair])
        else:
            tell_pair(self.learner, self.table, pair)

    def log_factors(self, told):
        noise = self.learner.rule.design.noise
        return [
            np.array([slow_log_factor(bets, n, block, told, noise, POOL) for n in range(len(order.keys))])
            for order, bets, block in self.record.placed
        ]

    def check(self):
        self.learner.look()
        record, book = self.record, self.learner.rule.wagers.book
        assert record.orders == [one.order for one in record.placed]
        factors = self.log_factors(self.told)
        for order, own in zip(record.orders, factors, strict=True):
            np.testing.assert_allclose(order.log_factors, own, atol=1e-9)
        orders = [(order.keys, order.limits, own) for order, own in zip(record.orders, factors, strict=True)]
        balances, refuted = slow_book(orders, self.learner.settings.delta)
        assert slow_reserve(balances) >= -1e-9
        assert book.reserve == pytest.approx(slow_reserve(balances), abs=1e-9)
        assert refuted == set(book.refuted_keys().tolist())


@each_case
@pytest.mark.parametrize("budget", [np.inf, 100])
def test_every_block_that_is_drawn_is_settled_on_its_own_results(case, budget):
    run = Run(case)
    for step in range(150):
        run.step(budget)
        if step % 30 == 29:
            run.check()
    assert {kind for one in run.record.placed for kind in one.bets.kinds} == {run.kind}
    assert bool(run.lost) == (run.items is not None)
    for pair in run.lost:
        run.tell(pair)
    run.check()


@each_case
def test_a_missing_result_only_lowers_a_factor(case):
    run = Run(case)
    for _ in range(100):
        run.step()
    run.learner.look()
    whole = run.log_factors({pair: run.table[pair] for pair in itertools.product(range(3), range(1000))})
    slack = np.concatenate(whole) - np.concatenate([order.log_factors for order in run.record.orders])
    assert slack.min() > -1e-9
    assert slack.max() > 1e-3


@each_case
def test_no_result_serves_two_blocks_or_was_known_to_its_own(case):
    run, taken, blocks = Run(case), set(), 0
    for _ in range(150):
        known = set(run.told)
        run.step()
        for _, _, block in run.record.placed[blocks:]:
            pairs = set(zip(block.arms.tolist(), block.items.tolist(), strict=True))
            assert len(pairs) == len(block.arms)
            assert not pairs & known
            # In a pool the draw is new, so a pair that was drawn and is neither told nor pending may come again.
            own = {item for _, item in pairs} if run.items == "endless" else pairs
            assert run.items == POOL or not own & taken
            taken |= own
        blocks = len(run.record.placed)
    assert blocks > 5


@pytest.mark.parametrize("case", ["rates", "endless rates", "pool"])
def test_a_change_of_the_arms_takes_no_bet_back(case):
    run = Run(case)
    for _ in range(80):
        run.step()
    learner, book = run.learner, run.learner.rule.wagers.book
    run.check()
    before, reserve = copy.deepcopy(book.orders), book.reserve
    learner.change(learner.settings.without(2))
    learner.change(learner.settings.with_arm(None, None))
    book = learner.rule.wagers.book
    assert before
    np.testing.assert_equal(*([dataclasses.astuple(o)[:3] for o in one] for one in (book.orders, before)))
    assert book.reserve == pytest.approx(reserve)
