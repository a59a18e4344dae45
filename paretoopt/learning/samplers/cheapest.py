"""The accounts' own sampler: about the cheapest counts that would refute every open row."""

from __future__ import annotations

import numpy as np

from paretoopt.learning.accounts.needs import OpenRows
from paretoopt.learning.accounts.plays import cheapest_plays
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.terms import sums
from paretoopt.learning.decision import Decision, until_look
from paretoopt.learning.protocols import Sampler
from paretoopt.learning.statistics import ArmStatistics
from paretoopt_solvers.arrays import Floats


class Cheapest(Sampler):
    """At prices y_r on the rows, the cheapest counts are n_k = √(Σ_r y_r·load_rk / price_k).

    A row's price starts where it would be if the row stood alone, and falls if the row gets more than it
    needs. This plays the same game as `"game"`, against all the open rows at once in place of the nearest.
    """

    uses_oracle = True
    literal = False

    def plan(self, statistics: ArmStatistics, decision: Decision, oracle: OpenRows, shares: Floats) -> int:
        shares[:] = 1.0
        if needs := oracle.needs:
            rows, parts, prices = needs.terms.part_rows, needs.terms.part_sources, needs.costs
            sources = oracle.sources
            shares *= sources.usable
            for rounds_left in range(POLICY.rounds, -1, -1):
                pulls = sums(parts, prices[rows] * needs.loads, sources.count)
                shares[:] = cheapest_plays(sources, pulls, needs.prices, shares)
                if rounds_left:
                    counts = np.maximum(sources.weights(shares)[parts], 1e-150)
                    prices = prices * needs.terms.by_row_of_parts(needs.loads / counts) ** 2
        return int(until_look(statistics, decision))
