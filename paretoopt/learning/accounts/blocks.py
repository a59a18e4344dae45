"""Step 3 of the round: how many results of each arm the next block is to have. No proof depends on this."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from paretoopt.learning.accounts.descent import OpenQuestion
from paretoopt.learning.accounts.equalities import concentrate
from paretoopt.learning.accounts.needs import OpenRows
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
        statistics, available = self.design.visible(statistics), left > 0
        committed = statistics.counts + statistics.pending
        if not committed.all() and (untried := available & (committed == 0)).any():
            return untried.astype(float)
        wanted = self.decision.demand > 0
        needed = wanted & available
        if found is None or not needed.any():
            if not available.any() or (found is not None and statistics.pending[wanted].any()):
                return np.zeros(len(left))
            found, needed = None, available

        prices = self.design.settings.prices
        spent = float(committed @ prices)
        doubt = _doubt(float(self.decision.demand @ prices), spent, budget)
        guessing = doubt is not None
        needs = found and found.needs.aimed(statistics.pending, doubt)
        oracle = OpenRows(needs, lambda: self.answer(statistics), self.chooser)
        size = self._size(statistics, found, needed, spent, budget)
        sampler = planner.sampler
        wishes = planner.block(
            statistics, self.decision, oracle, size, available if sampler.literal else needed
        )
        if self.design.settings.items is not None and not (sampler.literal or guessing):
            wishes = _evened(wishes, needed, left)
        if sampler.literal or guessing or not self.design.whole:
            return np.minimum(wishes, left)
        counts = np.maximum(wishes, needed)  # A row has no bet unless all its arms are in the block.
        if found and found.equalities and sampler.uses_oracle:
            return concentrate(counts, wishes, found.wanted, found.equalities, found.estimates)
        return counts

    def _size(
        self,
        statistics: ArmStatistics,
        found: OpenQuestion | None,
        needed: Bools,
        spent: float,
        budget: float,
    ) -> int:
        """Blocks are long while the end is far, which saves time, and short near it, which saves samples."""
        prices = self.design.settings.prices
        demand = self.decision.demand * needed if found else needed
        to_go = float(demand @ prices)
        money = POLICY.to_end * min(to_go, budget - spent)
        money = min(max(money, POLICY.least_block * spent), POLICY.most_block * spent)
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


def _evened(counts: Floats, needed: Bools, left: Floats) -> Floats:
    """The same total, moved towards one rate for all arms. What items share cancels only then."""
    alike = needed * np.where(left < np.inf, left, 1.0)
    evened = (counts + 1e-3 * counts.max()) ** (1 - POLICY.evenness) * alike**POLICY.evenness
    return evened * (counts.sum() / evened.sum())
