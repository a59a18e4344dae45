"""Guess each arm's means as if it had seen all the items so far. No proof depends on this.

An arm that left play early saw few items, which may have been easy or hard ones. Its raw mean would then
misrank it beside the others, so it is corrected by a regression on what the other arms made of each item.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt.learning.protocols import Part
from paretoopt.learning.statistics import new_statistics, record_rows, scatters
from paretoopt_solvers.arrays import Floats, Ints

ENOUGH = 3
"""With fewer shared items than this, an arm is taken to follow the items' effects one for one."""


class ItemEffects(Part):
    def __init__(self, arms: int, objectives: int) -> None:
        self.seen = new_statistics(arms, objectives)
        """The outcomes that the rule has used."""
        self._effect_sums = np.zeros((arms, objectives))
        """For each arm, the sum of the effects of its items."""
        self._totals = np.zeros((2, objectives))
        """The number of items, and the sum of their effects."""
        self._moments = np.zeros((arms, 6, objectives))
        """The sums of 1, x, e, x², xe and e², for an arm's outcome x and the effect e on the other arms."""

    def add_block(self, arms: Ints, values: Floats) -> Floats:
        """Take the outcomes of m arms on n new items, as m×n×d, and return the n×d effects of the items."""
        counts = self.seen.counts[arms]
        known = counts > 0
        offsets = self.seen.means[arms] - self._effect_sums[arms] / np.maximum(counts, 1)[:, None]
        if not known.any():
            offsets, known = values[:, 0], ~known
        residuals = values - offsets[:, None]
        effects, sharing = residuals[known].mean(axis=0), known.sum()
        self._totals += [np.full(effects.shape[1], len(effects)), effects.sum(axis=0)]
        self._record(arms, values, effects)
        if sharing > 1:
            self._regress(arms[known], values[known], (sharing * effects - residuals[known]) / (sharing - 1))
        return effects

    def add_late(self, arm: int, values: Floats, effects: Floats) -> None:
        """Take the n×d outcomes of an arm that catches up on items whose effects are known."""
        self._record(np.array([arm]), values[None], effects)
        self._regress(np.array([arm]), values[None], effects[None])

    def _record(self, arms: Ints, values: Floats, effects: Floats) -> None:
        record_rows(self.seen, np.repeat(arms, len(effects)), values.reshape(-1, values.shape[2]).copy())
        self._effect_sums[arms] += effects.sum(axis=0)

    def _regress(self, arms: Ints, values: Floats, effects: Floats) -> None:
        outcomes = values - self.seen.origin[arms, None]
        terms = np.ones_like(outcomes), outcomes, effects, outcomes**2, outcomes * effects, effects**2
        self._moments[arms] += np.stack(terms, axis=1).sum(axis=2)

    def corrected(self) -> tuple[Floats, Floats]:
        """The K×d corrected means, and the part of the scatters that the items do not explain."""
        shared, outcomes, effects, of_outcomes, products, of_effects = self._moments.transpose(1, 0, 2)
        at_least_one = np.maximum(shared, 1)
        products = np.maximum(products - outcomes * effects / at_least_one, 0.0)
        slopes = _ratio(products, of_effects - effects**2 / at_least_one)
        explained = np.minimum(slopes * _ratio(products, of_outcomes - outcomes**2 / at_least_one), 1.0)
        explained *= np.maximum(shared - ENOUGH, 0) / at_least_one
        slopes[shared < ENOUGH] = 1.0
        own_effects = self._effect_sums / np.maximum(self.seen.counts, 1)[:, None]
        shift = self._totals[1] / np.maximum(self._totals[0], 1) - own_effects
        return self.seen.means + slopes * shift, scatters(self.seen) * (1 - explained)

    def state(self) -> dict[str, Any]:
        return {
            "seen": self.seen,
            "effect_sums": self._effect_sums,
            "totals": self._totals,
            "moments": self._moments,
        }


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
