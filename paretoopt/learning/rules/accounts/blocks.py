"""Plan a block: how many samples each arm should get, and how the reserve is shared among the rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import plan
from paretoopt.learning.rules.accounts.book import Book, slot_of
from paretoopt.learning.rules.accounts.policy import POLICY
from paretoopt.learning.rules.accounts.rows import (
    Estimates,
    Wanted,
    arm_part,
    cost_of,
    precision_needed,
    row_errors,
)
from paretoopt.learning.statistics import ArmStatistics, committed, record
from paretoopt.learning.tracking import is_starved
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit, jit_helper, jit_inline, same_types

ROUNDS = 4
"""How often the rows' prices are adjusted."""
LONGEST = 4096
"""The most samples in a block, unless it has more arms than that."""
MEMORY = 0.8
"""A forecast of the next block's counts weighs each earlier block by this much less."""


class Needs(NamedTuple):
    """What each wanted row needs of its arms, in units of the row's squared standard error now.

    Samples are counted by what they cost.
    """

    starts: Ints
    """Row r has the parts from `starts[r]` up to `starts[r + 1]`, one for each of its noisy arms."""
    arms: Ints
    variances: Floats
    """Of what a unit of cost buys, for each part."""
    alone: Floats
    """For each row, the variance of a unit of cost that is shared out at best."""
    precisions: Floats
    """Row r is likely to be refuted by counts n with Σ variances/n ≤ 1/precisions[r]."""
    z_scores: Floats


@same_types
@jit
def plan_block(book: Book, wanted: Wanted, estimates: Estimates, demand: Floats, block: Ints) -> Floats:
    """Fill `demand` and `block`, and return the share of the money that each wanted row is to get.

    Every arm that a wanted row needs has at least one sample in the block, and so has every starved arm.
    """
    needs = _needs(book, wanted, estimates)
    costs = _fewest_samples(needs, demand)
    # The guesses are rough, so the block goes only part of the way towards the rows that look dearest.
    for row in range(len(costs)):
        if needs.alone[row] > 0:
            needs.precisions[row] *= (needs.precisions[row] * needs.alone[row]) ** (POLICY.focus - 1)
    weights = np.empty(len(block))
    _fewest_samples(needs, weights)
    samples = 0
    spent = one_each = total = 0.0
    cheapest = math.inf
    for arm in range(len(block)):
        cost = cost_of(estimates, arm)
        samples += estimates.counts[arm]
        spent += estimates.counts[arm] * cost
        total += weights[arm]
        demand[arm] /= cost
        if weights[arm] > 0:
            one_each += cost
            cheapest = min(cheapest, cost)
    # Many arms make a large block in any case. An arm that all their rows share should get its part of that.
    price = max(block_size(spent / cheapest) * cheapest, one_each) if total > 0 else block_size(spent)
    for arm in range(len(block)):
        cost = cost_of(estimates, arm)
        size = min(price / cost, max(LONGEST, len(block)))
        if total == 0:
            block[arm] = max(int(size) // len(block), 1)
        else:
            block[arm] = max(int(size * weights[arm] / total + 0.5), 1 if weights[arm] > 0 else 0)
        affordable = min(samples, spent / cost)
        while is_starved(estimates.counts[arm] + block[arm], len(block), affordable) and block[arm] <= size:
            block[arm] += 1
    return money_shares(book, wanted.keys, costs, needs.z_scores)


@jit_helper
def block_size(samples: float) -> int:
    """The size that a block aims at, after this many samples."""
    return 1 + int(min(POLICY.block * samples, LONGEST - 1))


@jit_helper
def _needs(book: Book, wanted: Wanted, estimates: Estimates) -> Needs:
    rows, count = wanted.rows, len(wanted.keys)
    needs = Needs(
        starts=np.zeros(count + 1, np.int64),
        arms=np.empty(len(rows.entries), np.int64),
        variances=np.empty(len(rows.entries)),
        alone=np.zeros(count),
        precisions=np.zeros(count),
        z_scores=np.empty(count),
    )
    parts = 0
    for row in range(count):
        error, alone = row_errors(rows, row, estimates)
        needs.z_scores[row] = math.inf
        if error > 0:
            precision = precision_needed(book, wanted.keys[row], wanted.gaps[row], error)
            needs.z_scores[row] = wanted.gaps[row] / math.sqrt(error)
            needs.precisions[row] = max(min(precision * error, 1e6), 1e-6)
            needs.alone[row] = alone / error
            term = rows.starts[row]
            while term < rows.starts[row + 1]:
                arm, term, variance = arm_part(rows, term, rows.starts[row + 1], estimates)
                if variance > 0:
                    needs.arms[parts] = arm
                    needs.variances[parts] = variance * cost_of(estimates, arm) / error
                    parts += 1
        needs.starts[row + 1] = parts
    return needs


@jit_helper
def _fewest_samples(needs: Needs, counts: Floats) -> Floats:
    """Fill `counts` with about the fewest samples that meet every row's need, and return each row's part.

    At prices y_r on the rows, the cheapest counts are n_k = √(Σ_r y_r·v_rk). A row's price starts where it
    would be if the row stood alone, and falls if the row gets more than it needs.
    """
    rows = len(needs.alone)
    prices, costs = np.empty(rows), np.zeros(rows)
    for row in range(rows):
        prices[row] = needs.precisions[row] ** 2 * needs.alone[row]
    for _ in range(ROUNDS):
        for arm in range(len(counts)):
            counts[arm] = 0.0
        for row in range(rows):
            for part in range(needs.starts[row], needs.starts[row + 1]):
                counts[needs.arms[part]] += prices[row] * needs.variances[part]
        for arm in range(len(counts)):
            counts[arm] = math.sqrt(counts[arm])
        for row in range(rows):
            variance = 0.0
            for part in range(needs.starts[row], needs.starts[row + 1]):
                variance += needs.variances[part] / max(counts[needs.arms[part]], 1e-100)
            costs[row] = prices[row] * variance
            prices[row] *= (variance * needs.precisions[row]) ** 2
    return costs


@jit_helper
def money_shares(book: Book, keys: Ints, costs: Floats, z_scores: Floats) -> Floats:
    """Money goes to rows that look false, that are dear to refute, and that have little of their own."""
    count = len(costs)
    shares = np.empty(count)
    total = 0.0
    for row in range(count):
        shares[row] = (costs[row] + 1) ** POLICY.importance
        total += shares[row]
    spent = 0.0
    for row in range(count):
        wealth = book.accounts[slot_of(book, keys[row])]["wealth"]
        share = shares[row] / total
        shares[row] = share / (1 + wealth / (POLICY.rich * share * book.reserve[0]))
        spent += shares[row]
    for row in range(count):
        chance = 0.5 * math.erfc(-z_scores[row] / math.sqrt(2))
        shares[row] *= chance / max(spent, 1 / count)
    return shares


@jit
def record_block(seen: ArmStatistics, recent: Floats, block: Ints, arms: Ints, values: Floats) -> int:
    """Add observations to `seen` and to the `recent` counts, and return how many of them `block` planned."""
    counts = np.zeros(len(block), np.int64)
    for row in range(len(arms)):
        record(seen, arms[row], values[row])
        counts[arms[row]] += 1
    planned = 0
    for arm in range(len(block)):
        recent[arm] = MEMORY * recent[arm] + counts[arm]
        planned += min(counts[arm], block[arm])
    return planned


class NextBlock(NamedTuple):
    """Asks for the block that the rule has planned. Both arrays are the rule's own."""

    counts_before: Ints
    block: Ints


@plan.register(NextBlock)
@jit_inline
def _plan(
    sampler: NextBlock, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats
) -> int:
    """Asks that run ahead of the block repeat its proportions."""
    missing = 0
    for arm in range(len(shares)):
        shares[arm] = max(sampler.counts_before[arm] + sampler.block[arm] - committed(statistics, arm), 0)
        missing += int(shares[arm])
    if missing:
        return missing
    for arm in range(len(shares)):
        shares[arm] = sampler.block[arm]
        missing += sampler.block[arm]
    return missing
