"""What the plays have cost, what the next are likely to, and how many of them a budget covers."""

from __future__ import annotations

import math

import numpy as np

from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt_solvers.arrays import Bools, Floats, Ints

LEAST_PRICE = 1e-3
"""In planning, an arm whose calls have been free costs this share of the dearest one."""


class Spending:
    """A price is declared, or is one objective as each call measures it. What was `known` costs nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._objective = settings, settings.cost_objective
        self.prices = settings.prices.copy()
        """Of one play of each action. Measured ones are guesses, as of the last look."""
        self.free = np.zeros(len(self.prices), np.int64)
        """How many plays of each action were known beforehand."""
        self._paid, self._dearest = np.zeros((2, len(self.prices)))
        """Of each arm's measured costs: the sum and the largest of those that were paid."""

    def state(self) -> dict[str, np.ndarray]:
        return {"prices": self.prices, "free": self.free, "paid": self._paid, "dearest": self._dearest}

    def take_over(self, earlier: Spending) -> None:
        """Go on from the same arms, or from all but the last."""
        for array, before in zip(self.state().values(), earlier.state().values(), strict=True):
            array[: len(before)] = before

    @property
    def source_prices(self) -> Floats:
        return self._settings.sources.prices if self._objective is None else self.prices

    def record(self, told: Observations, known: bool) -> None:
        """Take plays before they are clipped, since a call costs what it cost."""
        if known:
            np.add.at(self.free, told.arms, 1)
        elif self._objective is not None:
            costs = np.maximum(told.values[:, self._objective], 0.0)
            np.maximum.at(self._dearest, told.arms, costs)
            np.add.at(self._paid, told.arms, costs)

    def reprice(self, statistics: ArmStatistics) -> None:
        """Guess each arm's price from its calls so far. One with none gets that of the others."""
        if self._objective is None:
            return
        seen, means = statistics.counts > 0, np.maximum(statistics.means[:, self._objective], 0.0)
        if means.any():
            prices = np.where(seen, means, means[seen].mean())
            self.prices[:] = np.maximum(prices, LEAST_PRICE * prices.max())

    def spent(self, counts: Ints) -> float:
        """What the plays that were told have cost."""
        if self._objective is None:
            return self._settings.cost_of(counts - self.free)
        return float(f"{math.fsum(self._paid):.15g}")

    def expected(self, plays: Ints) -> float:
        """What so many plays of each action cost at the present prices, without those that were known."""
        return float(np.maximum(plays - self.free, 0) @ self.prices)

    def affordable(self, statistics: ArmStatistics, actions: Ints, budget: float) -> int:
        """How many of these plays, in order, fit in a budget beside those told and pending."""
        if budget == math.inf:
            return len(actions)
        most, unpriced = self._most_costs(statistics)[actions], self._unpriced(statistics)[actions]
        fitting = int(most.cumsum().searchsorted(self._left(statistics, budget), "right"))
        if not unpriced.any():
            return fitting
        goes_alone = budget > 0 and not statistics.pending.any()
        return min(fitting, int(unpriced.argmax()) or int(goes_alone))

    def is_within(self, statistics: ArmStatistics, budget: float) -> bool:
        """Whether the plays told and pending fit in a budget."""
        return self._left(statistics, budget) >= 0

    def obstacle(self, statistics: ArmStatistics, action: int, budget: float) -> str:
        """Why a budget does not cover this play."""
        text = f"the next sample would go beyond budget={budget:g}, pending asks included"
        if self._objective is None:
            return text
        if self._unpriced(statistics)[action] and statistics.pending.any():
            return (
                f"nothing bounds the next call's cost, so under budget={budget:g} it waits for those pending"
            )
        return f"{text}, if each call costs the {self._most_costs(statistics)[action]:g} that it may"

    def _left(self, statistics: ArmStatistics, budget: float) -> float:
        """What a budget leaves if each pending ask costs its most. An excess that is only rounding fits."""
        pending = float(statistics.pending @ self._most_costs(statistics))
        return budget * (1 + 1e-13) - self.spent(statistics.counts) - pending

    def _unpriced(self, statistics: ArmStatistics) -> Bools:
        """The arms whose measured cost has no range, and no call of their own to go by."""
        noise = self._settings.noise
        if self._objective is None or noise.high[self._objective] < math.inf:
            return np.zeros(len(self.prices), bool)
        has_paid = (statistics.counts > self.free) & self._dearest.any()
        return ~np.where(noise.sigma[:, self._objective] == 0, statistics.counts > 0, has_paid)

    def _most_costs(self, statistics: ArmStatistics) -> Floats:
        """What a budget holds back for a play: the top of the cost's range, or the dearest call so far."""
        if self._objective is None:
            return self.prices
        noise = self._settings.noise
        high = noise.high[self._objective]
        is_exact = (noise.sigma[:, self._objective] == 0) & (statistics.counts > 0)
        exact = np.maximum(statistics.means[:, self._objective], 0.0)
        return np.where(is_exact, exact, max(high if high < math.inf else 0.0, self._dearest.max()))
