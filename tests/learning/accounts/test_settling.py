"""Whole runs with delays, losses and cancelled asks. Every bet and the book are worked out again, slowly."""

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


def pairs_of(block):
    return set(zip(block.arms.tolist(), block.items.tolist(), strict=True))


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
        elif learner.samples > 30 and not self.lost and self.table[self.flight[0]][0] < 0.5:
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
        for (order, _, block), own in zip(record.placed, factors, strict=True):
            # A bet counts as lost until the first of its results is in.
            if any(pair in self.told for pair in pairs_of(block)) or np.isfinite(order.log_factors).any():
                np.testing.assert_allclose(order.log_factors, own, atol=1e-9)
            else:
                own[:] = -np.inf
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
            pairs = pairs_of(block)
            assert len(pairs) == len(block.arms)
            assert not pairs & known
            # A pool's draw is new, so a pair that is neither told nor pending may come again.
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
    learner = run.learner
    assert learner.rule.wagers.book.orders
    learner.change(learner.settings.without(2))
    learner.change(learner.settings.with_arm(None, None))
    run.check()


@pytest.mark.parametrize("items", [None, "endless"])
def test_many_changes_in_the_middle_of_blocks_do_not_empty_the_reserve(items):
    rng, means = np.random.default_rng(0), [0.1] + [0.0] * 10 + [-3.0]
    study = po.Study(2, 1, noise=po.Gaussian(1), items=items, seed=0)

    def go_on(samples):
        for _ in range(samples):
            if not study.done:
                arm, item = study.ask() if items else (study.ask(), None)
                study.tell(arm, [rng.normal(means[arm])], item=item)

    for _ in range(10):
        go_on(41)
        study.retire(study.add() - 1)
    go_on(400)
    assert (study.done, study.result().answer) == (True, (0,))
