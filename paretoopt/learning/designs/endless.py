"""Items that stand for others: endless seeds, or a shuffled test set. An action
evaluates some arms on a new item (Lemma 10).

A block names its items, the next of 0, 1, 2, …, since the order in which results arrive may depend on them. A
result on an item that no block has reached is kept from the policy until one does.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paretoopt.learning.accounts.bets import BY_CELL, BY_ITEM, NO_BET, SYMMETRIC, Block, Offer, Outcomes
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.rows import Estimates
from paretoopt.learning.accounts.terms import Terms
from paretoopt.learning.asks import Asks
from paretoopt.learning.designs.design import Design
from paretoopt.learning.designs.intervals import EndlessIntervals
from paretoopt.learning.designs.predictions import has_gaussian_noise
from paretoopt.learning.designs.shared import SharedItems
from paretoopt.learning.differences import Intervals
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.learning.sources import positions
from paretoopt.learning.spending import Spending
from paretoopt.learning.statistics import ArmStatistics, new_statistics, record_rows
from paretoopt_solvers.arrays import Bools, Floats, Ints

_NO_PAIRS = np.empty(0, np.int64)


class Endless(SharedItems):
    def __init__(self, settings: Settings, asks: Asks, spending: Spending) -> None:
        super().__init__(settings, asks, spending)
        assert settings.items is not None
        self._size = settings.items.size or math.inf
        self._next_item = np.zeros(1, np.int64)

    @property
    def _items_left(self) -> float:
        return self._size - self._next_item.item()

    def left(self, statistics: ArmStatistics) -> Floats:
        return np.where(self.settings.playable, self._items_left, 0.0)

    def is_exhausted(self) -> bool:
        return not (self._items_left or self.asks.pending or self.asks.first())

    def evened(self, counts: Floats, needed: Bools) -> Floats:
        """The same total, moved towards one count for all arms, as what items share cancels only then.

        A bet on Gaussians takes only the items that all its arms have. And where the items can run out, an
        arm that skips one has lost it.
        """
        if not counts.any():
            return counts
        evenness = 1.0 if has_gaussian_noise(self.noise) or self._size < math.inf else POLICY.evenness
        evened = (counts + 1e-3 * counts.max()) ** (1 - evenness) * needed
        return evened * (counts.sum() / evened.sum())

    def _rounded(self, counts: Floats) -> Ints:
        return np.minimum(super()._rounded(counts), self._items_left).astype(np.int64)

    def _readable(self) -> Observations:
        told = self.table.all()
        return told.only(np.asarray(told.items) < self._next_item.item())

    def visible(self, statistics: ArmStatistics) -> ArmStatistics:
        told = self.fitted().told
        if len(told.arms) == len(self.table):
            return statistics
        visible = new_statistics(*self.settings.shape)
        record_rows(visible, told.arms, told.values)
        return visible._replace(pending=statistics.pending)

    def estimates(self, statistics: ArmStatistics) -> Estimates:
        return self._estimates(self.fitted().levels, self._own_variances())

    def for_ties(self, statistics: ArmStatistics) -> ArmStatistics:
        """Only the scatter that the items do not explain can hide a gap."""
        fit = self.fitted()
        return self.visible(statistics)._replace(
            means=fit.levels, sums=np.zeros(fit.levels.shape), squares=fit.scatters
        )

    def record(self, told: Observations) -> bool:
        return not (self.asks.planned or self.asks.pending)

    def has_block_waiting(self) -> bool:
        """Only once all before it is in, so that the block does not depend on when results came."""
        item, arms = self._next_item.item(), np.flatnonzero(self.settings.in_play).tolist()
        return not (self.asks.planned or self.asks.pending) and any((arm, item) in self.table for arm in arms)

    def offer(self, counts: Floats, terms: Terms, estimates: Estimates) -> Offer:
        noise, kinds, cells = self.noise, self._kinds(terms), (terms.arms, terms.objectives)
        variances = self._own_variances() + self.fitted().slopes ** 2
        reaches, of_rows, errors = self._pair(
            terms, counts, np.ones(len(counts)), variances, kinds != BY_ITEM
        )
        deviations = np.abs(terms.coefficients) * np.sqrt(variances[cells])
        worst = np.where(terms.coefficients > 0, noise.high[terms.objectives], noise.low[terms.objectives])
        with np.errstate(divide="ignore", invalid="ignore"):
            losses = terms.by_row((worst - estimates.means[cells]) * terms.coefficients / reaches)
            of_rows = np.where(kinds == BY_CELL, terms.by_row(deviations / np.sqrt(reaches)) ** 2, of_rows)
        powers = deviations / terms.by_row(deviations)[terms.rows]
        return Offer(
            kinds, of_rows, errors, reaches, powers, estimates.means, losses, self._items_left / counts.max()
        )

    def _kinds(self, terms: Terms) -> Ints:
        ranged, gaussian = self.noise.ranged, self.noise.gaussian
        conditions = [self._throughout(terms, marked) for marked in (ranged, gaussian, ~gaussian)]
        kinds = np.select(conditions, [BY_ITEM, SYMMETRIC, BY_CELL], NO_BET)
        if len(kinds) and (kinds == NO_BET).all() and self.fitted().counts[terms.arms].all():
            raise ValueError(
                "the question cannot be settled on endless items: it adds a Gaussian objective to one that "
                "is not, and no bet on such a sum is fair. Give every objective a range, or ask about a "
                "finite pool alone"
            )
        return kinds

    def draw(self, counts: Floats, centres: Floats | None) -> Block:
        arms, units = positions(counts.astype(np.int64))
        items = self._next_item.item() + units
        self._next_item[0] += int(counts.max())
        own = np.zeros(self.settings.shape) if centres is None else centres
        block = Block(arms, items, units, units.astype(float), own[arms], counts, own, _NO_PAIRS, _NO_PAIRS)
        return self._keep(block, centres is not None)

    def outcomes(self, blocks: Sequence[Block], earlier: Sequence[Floats]) -> list[Outcomes]:
        return [Outcomes(self._values(block, values)) for block, values in zip(blocks, earlier, strict=True)]

    def intervals(self, statistics: ArmStatistics) -> Intervals:
        values = [self.table.values(block.arms, block.items) for block in self._blocks]
        known = self.estimates(statistics)
        low, high = (
            np.where(known.variances == 0, known.means, end) for end in (self.noise.low, self.noise.high)
        )
        return EndlessIntervals(
            self._blocks,
            self._backed,
            list(map(Outcomes, values)),
            (known.means, low, high),
            self.noise,
            self.settings.delta,
        )

    def take_over(self, earlier: Design) -> None:
        """The change may rest on any item that was told or asked for, so later bets skip those."""
        super().take_over(earlier)
        last = max(
            [-1, *np.asarray(self.table.all().items).tolist(), *(item for _, item in earlier.asks.pending)]
        )
        self._next_item[0] = max(self._next_item.item(), last + 1)
        if not self._items_left:
            raise ValueError(
                "under generalize, a change of the arms needs items that no arm has had, and none is left. "
                "Start a new study of all the arms"
            )

    def state(self) -> dict[str, Any]:
        return super().state() | {"next_item": self._next_item}
