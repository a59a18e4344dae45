"""The bets and the book of docs/guarantees.md in slow loops, and a record of a learner's bets."""

import dataclasses
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from paretoopt.learning.accounts.bets import BY_CELL, BY_ITEM, Bets, Block
from paretoopt.learning.accounts.book import Order


class Placed(NamedTuple):
    order: Order
    bets: Bets
    block: Block


class Record:
    """Every block with bets that a learner draws from now on."""

    def __init__(self, learner):
        self.placed, self.orders = [], []
        wagers = learner.rule.wagers
        add, place = wagers.add, wagers.book.place

        def adding(order, bets, block, *others, **named):
            self.placed.append(Placed(order, bets, block))
            add(order, bets, block, *others, **named)

        def placing(*arguments):
            self.orders.append(place(*arguments))
            return self.orders[-1]

        wagers.add, wagers.book.place = adding, placing

    def fixed(self):
        """For each block, the bytes of all that is fixed when it is drawn."""
        parts = (
            (order.keys, order.limits, *dataclasses.astuple(bets), *dataclasses.astuple(block))
            for order, bets, block in self.placed
        )
        return [[np.asarray(part).tobytes() for part in own] for own in parts]


def bet_on(learner, earlier, counts):
    """Let a learner know results on which it has not bet, and then open a block of these counts."""
    learner._enter(earlier)
    learner.rule.assess(learner.statistics)
    record = Record(learner)
    learner.rule._open_block(np.array(counts, float), learner.statistics)
    (placed,) = record.placed
    return placed


def slow_log_factor(bets, row, block, told, noise, pool=None):
    """The least that one bet pays. `told` maps pairs of an arm and an item to their results."""
    kind, opening, gains, paid = bets.kinds[row], bets.openings[row], defaultdict(float), 0.0
    for term in np.flatnonzero(bets.rows == row):
        arm, c, slope, reach = bets.arms[term], bets.objectives[term], bets.slopes[term], bets.reaches[term]
        worst = noise.high[c] if slope > 0 else noise.low[c]
        for item in block.awaited_items[block.awaited_arms == arm]:
            opening -= slope * (told[arm, item][c] if (arm, item) in told else worst) / pool
        for number, n in enumerate(np.flatnonzero((block.arms == arm) & (block.places < reach))):
            item, centre = block.items[n], block.predictions[n, c]
            x = told[arm, item][c] if (arm, item) in told else None
            if kind == BY_ITEM:
                gains[item] -= slope * ((worst if x is None else x) - centre) / reach
            elif kind != BY_CELL:
                run = number * bets.groups[row] // reach
                gains[run] -= math.inf if x is None else slope * (x - centre) / reach
            elif x is None:
                return -math.inf
            else:
                power = bets.powers[term]
                paid += power * _log_g(
                    noise.families[c], x, centre, slope / reach / power, bets.variances[term]
                )
    if kind == BY_CELL:
        return opening + paid
    if kind == BY_ITEM:
        return opening + sum(math.log(1 + gain) for gain in gains.values())
    return sum(math.log(1 + 0.99 * math.tanh(opening / len(gains) + gain)) for gain in gains.values())


def _log_g(family, x, centre, stake, variance):
    """Lemma 5."""
    if family.gaussian:
        return -stake * (x - centre) - stake**2 * variance / 2
    return math.log(1 - stake * (x - centre)) if family.ranged else stake * centre + x * math.log(1 - stake)


def slow_book(orders, delta):
    """The balances and the refuted keys after orders, each of which is keys, limits and log factors."""
    balances, refuted = defaultdict(float), set()
    for order in orders:
        for key, limit, log_factor in zip(*order, strict=True):
            stake = max(balances[key] + limit, 0.0)
            payout = stake * math.exp(min(log_factor, 300))
            balances[key] += payout - stake
            if payout >= 1 / delta:
                refuted.add(key)
    return balances, refuted


def slow_reserve(balances):
    return 1 + sum(min(balance, 0.0) for balance in balances.values())
