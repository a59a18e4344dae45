"""Step 3 of the round: how many plays of each action the next block is to have. No proof depends on this."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from paretoopt.learning.accounts.descent import OpenQuestion
from paretoopt.learning.accounts.equalities import concentrate
from paretoopt.learning.accounts.needs import OpenRows
from paretoopt.learning.accounts.plays import covering, steered, systematic
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.decision import Decision
from paretoopt.learning.designs.design import Design
from paretoopt.learning.planner import Planner
from paretoopt.learning.statistics import ArmStatistics
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.registry import Chooser


@dataclass
class Blocks:
    design: Design
    decision: Decision
    answer: Callable[[ArmStatistics], Hashable]
    chooser: Chooser | None

    def next_counts(
        self, planner: Planner, statistics: ArmStatistics, found: OpenQuestion | None, budget: float
    ) -> Floats:
        """All are 0 if there is nothing to do but wait for results."""
        left = self.design.left(statistics)
        settings, sources = self.design.settings, self.design.settings.sources
        statistics, available = self.design.visible(statistics), left > 0
        seen, in_reach = sources.view(statistics), sources.by_source(available) > 0
        committed = seen.counts + seen.pending
        if not committed.all() and (untried := in_reach & (committed == 0)).any():
            return covering(sources, np.zeros(len(left)), untried, available)
        wanted = self.decision.demand > 0
        needed = wanted & in_reach
        if found is None or not needed.any():
            if not available.any() or (found is not None and seen.pending[wanted].any()):
                return np.zeros(len(left))
            found, needed = None, in_reach

        plays = statistics.counts + statistics.pending
        spending = self.design.spending
        spent = spending.expected(plays)
        doubt = _doubt(float(self.decision.demand @ spending.source_prices), spent, budget)
        guessing = doubt is not None
        needs = found and found.needs.aimed(seen.pending, doubt)
        oracle = OpenRows(needs, lambda: self.answer(statistics), self.chooser, sources)
        # In a pool, what was known beforehand says nothing of how long the run will be.
        work = float(plays @ spending.prices) if self.design.whole else spent
        size = self._size(seen, found, needed, work, budget - spent)
        if not sources.one_to_one:  # So far it counts results, of which a play gives several.
            size = math.ceil(size * plays.sum() / committed.sum())
        sampler = planner.sampler
        if sampler.literal:
            useful = available
        elif found is None:
            useful = covering(sources, np.zeros(len(left)), needed, available) > 0
        else:
            useful = available & (sources.by_action(needed) > 0)
        wishes = planner.block(statistics, self.decision, oracle, size, useful)
        as_wished = sampler.literal or guessing
        wishes = wishes if as_wished else self.design.evened(wishes, needed)
        counts = wishes if sources.one_to_one else systematic(wishes, int(plays.sum()))
        if as_wished or not self.design.whole:
            counts = np.minimum(counts if counts.any() else wishes, left)
        else:  # A row has no bet unless all its sources are in the block.
            counts = covering(sources, counts, needed, available)
            if found and found.equalities and sampler.uses_oracle and sources.one_to_one:
                counts = concentrate(counts, wishes, found.wanted, found.equalities, found.estimates)
        allowed = settings.design.allowed if settings.design else None
        return counts if allowed is None else steered(allowed, settings.prices, plays, counts)

    def _size(
        self,
        statistics: ArmStatistics,
        found: OpenQuestion | None,
        needed: Bools,
        work: float,
        budget_left: float,
    ) -> int:
        """Blocks are long while the end is far, which saves time, and short near it, which saves samples."""
        prices = self.design.spending.source_prices
        demand = self.decision.demand * needed if found else needed
        to_go = float(demand @ prices)
        money = POLICY.to_end * min(to_go, budget_left)
        money = min(max(money, POLICY.least_block * work), POLICY.most_block * work)
        if found and not self.design.whole:  # Once a pool's dear arms are complete, little may be left to do.
            money = min(money, to_go / 2)
        money = min(money, POLICY.longest_block * to_go / float(demand.sum()))
        money = max(money, POLICY.ahead * float(statistics.pending @ prices), float(needed @ prices))
        rows = len(found.wanted.keys) if found else 0
        for_rows = min(rows / POLICY.rows_per_sample, POLICY.long_block * statistics.samples.item())
        return max(round(money * float(demand.sum()) / to_go), int(for_rows), 1)


def _doubt(to_go: float, spent: float, budget: float) -> float | None:
    """How sharply a block should turn to the doubtful rows; None while the budget may buy a certificate."""
    if to_go <= (budget - spent) / 2:
        return None
    share_left = 1 - spent / budget if spent < budget else 0.0
    return POLICY.doubt / max(share_left, 0.05) ** POLICY.haste
