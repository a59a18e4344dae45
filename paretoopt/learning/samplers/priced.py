"""Let a sampler that calls the oracle share out money, and not samples."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import Arrays, Sampler
from paretoopt.learning.settings import Settings
from paretoopt.learning.spending import Spending
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.learning.tracking import is_starved
from paretoopt_solvers.arrays import Floats


@dataclass
class _Response:
    value: float
    gradient: Floats


class Priced(Sampler):
    """Money m buys m/cost samples, so the best response to m is that to m/cost."""

    explores = False
    uses_oracle = True
    literal = False

    def __init__(self, sampler: Sampler, settings: Settings, spending: Spending) -> None:
        self._sampler, self._in_play = sampler, settings.in_play & (settings.design is None)
        """The arms that must not starve. Under a design, a block has each source that an open row needs."""
        self._spending = spending

    @property
    def _costs(self) -> Floats:
        return self._spending.prices / self._spending.prices.min()

    def plan(self, statistics: ArmStatistics, decision: Decision, oracle: Any, shares: Floats) -> int:
        committed = statistics.counts + statistics.pending
        affordable = np.minimum(committed @ self._costs / self._costs, committed.sum())
        if (
            self._in_play.any()
            and (starved := is_starved(committed, len(shares), affordable) & self._in_play).any()
        ):
            shares[:] = starved
            return 1
        spent = np.rint(committed * self._costs).astype(np.int64)
        in_money = statistics._replace(counts=spent, pending=np.zeros_like(spent))
        horizon = self._sampler.plan(in_money, decision, partial(self._respond, oracle), shares)
        money = shares.sum()
        shares /= self._costs
        return 1 + int(horizon * shares.sum() / money) if money > 0 else horizon

    def _respond(self, oracle: Any, means: Floats, money: Floats) -> _Response | None:
        response = oracle(means, money / self._costs)
        if response is None or response.value == np.inf:
            return None
        return _Response(response.value, response.gradient / self._costs)

    def start_block(self) -> None:
        self._sampler.start_block()

    def save(self) -> Arrays:
        return self._sampler.save()

    def restore(self, saved: Arrays) -> None:
        self._sampler.restore(saved)
