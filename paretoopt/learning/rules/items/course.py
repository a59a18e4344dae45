"""How far each arm has come through the order of the items, and what it showed there.

Only what a block has taken is in here. An outcome that was told early, or is not needed, has no effect.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from paretoopt.learning.protocols import Arrays, Part, prefixed, under
from paretoopt.learning.rules.accounts.rows import Estimates, relative_costs
from paretoopt.learning.rules.items.contrasts import Contrasts
from paretoopt.learning.rules.items.effects import ItemEffects
from paretoopt.learning.rules.items.order import Order
from paretoopt.learning.rules.items.table import ItemTable
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import scatters
from paretoopt_solvers.arrays import Bools, Floats, Ints

WINDOW = 512
"""On so many of the latest items a contrast's variance is guessed. No block is longer."""


class Course(Part):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        arms, objectives = settings.shape
        self.table = ItemTable(arms, objectives)
        self.effects = ItemEffects(arms, objectives)
        self.order = Order(settings, 0)
        self.order_number = np.zeros(1, np.int64)
        self.place = np.zeros(1, np.int64)
        """How many items of the order are behind."""
        self.frontier = np.zeros(1, np.int64)
        """The user can have learnt nothing of the items from this place on."""
        self.reached = np.zeros(arms, np.int64)
        """In a pool, how many of the first items each arm has had."""
        self.sums = np.zeros((arms, objectives))
        """The sums of its outcomes on those."""
        self.complete = np.zeros(arms, bool)
        """The arms that have had the whole pool."""
        self.exact_means = np.zeros((arms, objectives))
        """Their means."""
        self.roundings = np.zeros((arms, objectives))
        """How far the rounding of the outcomes may have moved those."""
        self.recent = np.empty((arms, 0, objectives))
        """The outcomes on the latest items; NaN where an arm was not in play."""
        self._item_effects = np.empty((0, objectives))
        """In a pool, the effect of each item that is behind."""

    def reveal(self, item: int) -> None:
        """Note that the user may know how this item turns out, and where it stands in the order."""
        self.frontier[0] = max(self.frontier.item(), self.order.place_of(item) + 1)

    def pairs(self, arms: Ints, end: int) -> Iterator[tuple[int, int]]:
        """The evaluations that take these arms up to a place. In a pool they catch up first."""
        place = self.place.item()
        for arm in arms.tolist() if self.order.is_pool else ():
            yield from ((arm, item) for item in self.order.items(self.reached.item(arm), place))
        for item in self.order.items(place, end):
            yield from ((arm, item) for arm in arms.tolist())

    def catch_up(self, arms: Ints) -> None:
        """In a pool, take these arms' outcomes on the items that they missed."""
        place = self.place.item()
        for arm in arms[self.reached[arms] < place].tolist() if self.order.is_pool else ():
            start = self.reached.item(arm)
            values = self.table.values(arm, self.order.items(start, place))
            self.effects.add_late(arm, values, self._item_effects[start:place])
            latest = min(len(values), self.recent.shape[1])
            self.recent[arm, self.recent.shape[1] - latest :] = values[len(values) - latest :]
            self.sums[arm] += values.sum(axis=0)
            self.reached[arm] = place

    def outcomes(self, arms: Ints, end: int) -> Floats:
        """The K×n×d outcomes on the items up to a place; NaN for any arm but these."""
        items = self.order.items(self.place.item(), end)
        values = np.full((len(self.sums), len(items), self.sums.shape[1]), np.nan)
        for arm in arms.tolist():
            values[arm] = self.table.values(arm, items)
        return values

    def limits(self, bets: Contrasts, values: Floats) -> Floats:
        """The greatest mean that each item's contrast can have, given those before, if its row is true."""
        if not self.order.is_pool:
            return np.zeros((len(bets.keys), values.shape[1]))
        contrasts, place = bets.of(values), self.place.item()
        before = place * bets.bounds[:, None] - bets.combine(self.sums[:, None])
        left = self.order.size - place - np.arange(values.shape[1])
        return -(before + np.cumsum(contrasts, axis=1) - contrasts) / left

    def advance(self, arms: Ints, values: Floats) -> None:
        """Go past the items of `outcomes`."""
        self.place[0] += values.shape[1]
        self.recent = np.concatenate([self.recent, values], axis=1)[:, -WINDOW:]
        effects = self.effects.add_block(arms, values[arms]) if len(arms) else np.zeros(values.shape[1:])
        if self.order.is_pool:
            self._item_effects = np.concatenate([self._item_effects, effects])
            self.sums[arms] += values[arms].sum(axis=1)
            self.reached[arms] = self.place.item()
            self._complete(np.flatnonzero(self.reached == self.order.size))

    def raw_estimates(self) -> tuple[Floats, Floats]:
        """The mean and the variance of each entry on its own."""
        seen, noise = self.effects.seen, self._settings.noise
        means = np.clip(seen.means, noise.low, noise.high)
        return means, noise.guess_variances(seen.counts, means, scatters(seen))

    def estimates(self, exact: Bools) -> Estimates:
        """What the descent goes by: means and variances with the items' effects taken out."""
        seen, noise = self.effects.seen, self._settings.noise
        means, unexplained = self.effects.corrected()
        means = np.where(noise.sigma == 0, seen.means, np.clip(means, noise.low, noise.high))
        variances = noise.guess_variances(seen.counts, means, unexplained)
        means = np.where(self.complete[:, None], self.exact_means, means)
        variances = np.where(exact[:, None], 0.0, variances)
        counts = np.maximum(seen.counts, 1)
        return Estimates(counts, means, variances, np.empty((0, 0, 0)), False, relative_costs(self._settings))

    def shuffle(self) -> None:
        """Start a pool over in a new order, which is independent of all that has been told."""
        self.order_number[0] += 1
        self.order = Order(self._settings, self.order_number.item())
        self.place[0] = self.frontier[0] = 0
        self.reached[:] = 0
        self.sums[:] = 0.0
        self._item_effects = self._item_effects[:0]
        self.use_all_told()

    def use_all_told(self) -> None:
        """Count every arm that has been told the whole pool as complete."""
        self._complete(np.flatnonzero([len(told) == self.order.size for told in self.table.told]))

    def _complete(self, arms: Ints) -> None:
        for arm in arms[~self.complete[arms]].tolist():
            means, self.roundings[arm] = self.table.exact_means(arm, self._settings.noise.sigma[arm] != 0)
            # A mean within rounding of another arm's is tied with it.
            tied = self.complete[:, None] & (
                abs(self.exact_means - means) <= self.roundings + self.roundings[arm]
            )
            rivals = np.take_along_axis(self.exact_means, tied.argmax(axis=0)[None], axis=0)[0]
            self.exact_means[arm] = np.where(tied.any(axis=0), rivals, means)
            self.complete[arm] = True

    def take_over(self, earlier: Course) -> None:
        """Go on from the course of the same arms, or of all but the last."""
        arms = len(earlier.sums)
        self.table.told[:arms] = earlier.table.told
        self.order, self._item_effects = earlier.order, earlier._item_effects
        self.recent = np.full((len(self.sums), *earlier.recent.shape[1:]), np.nan)
        self.recent[:arms] = earlier.recent
        self.extend(earlier)
        self.effects.extend(earlier.effects)

    def state(self) -> dict[str, Any]:
        names = (
            "order_number",
            "place",
            "frontier",
            "reached",
            "sums",
            "complete",
            "exact_means",
            "roundings",
        )
        return {name: getattr(self, name) for name in names}

    def save(self) -> Arrays:
        growing = {"recent": self.recent.copy(), "item_effects": self._item_effects}
        parts = prefixed("table", self.table.save()) | prefixed("effects", self.effects.save())
        return {**super().save(), **growing, **parts}

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self.recent, self._item_effects = np.array(saved["recent"]), np.array(saved["item_effects"])
        self.table.restore(under("table", saved))
        self.effects.restore(under("effects", saved))
        if self.order_number.item():
            self.order = Order(self._settings, self.order_number.item())
