"""Run a sampler: for one ask at a time, or ahead for a whole block."""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import Sampler
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.learning.tracking import adopt_plan, ask_tracker, new_tracker
from paretoopt_solvers.arrays import Bools, Floats


class Planner:
    def __init__(self, sampler: Sampler, in_play: Bools, oracle: Any) -> None:
        """`oracle` gives the best response to the whole alternative, if the sampler wants it."""
        self.sampler, self.oracle = sampler, oracle
        self.tracker = new_tracker(in_play, sampler.explores)

    def renew(self, statistics: ArmStatistics, decision: Decision) -> None:
        """Ask the sampler for new shares, if the last ones have run out."""
        if self.tracker.left.item() <= 0:
            adopt_plan(
                self.tracker, self.sampler.plan(statistics, decision, self.oracle, self.tracker.shares)
            )

    def next_arm(self, statistics: ArmStatistics, decision: Decision) -> int:
        self.renew(statistics, decision)
        arm = ask_tracker(self.tracker, statistics)
        statistics.pending[arm] -= 1  # It is only planned so far.
        return arm

    def block(
        self, statistics: ArmStatistics, decision: Decision, oracle: Any, size: int, available: Bools
    ) -> Floats:
        """The sum of the sampler's plans for so many asks. Each counts as pending for the next."""
        self.sampler.start_block()
        counts, shares = np.zeros(len(available)), np.zeros(len(available))
        ahead, next_look = statistics._replace(pending=statistics.pending.copy()), np.zeros(1, np.int64)
        decision = decision._replace(next_look=next_look)
        while size > 0:
            next_look[0] = statistics.samples.item() + size
            horizon = min(
                max(
                    self.sampler.plan(ahead, decision, oracle if self.sampler.uses_oracle else None, shares),
                    1,
                ),
                size,
            )
            shares *= available
            total = shares.sum()
            counts += (
                shares * (horizon / total) if 0 < total < np.inf else available * (horizon / available.sum())
            )
            size -= horizon
            if size:
                ahead.pending[:] = statistics.pending + np.rint(counts)
        return counts
