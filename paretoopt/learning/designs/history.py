"""How easy other arms found each item of a pool. No proof depends on this."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.designs.predictions import fit
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt_solvers.arrays import Floats, Ints


class Earlier(NamedTuple):
    """Results of any arms on a study's items, a row each."""

    names: Any
    """An array of the arms' names."""
    arms: Ints
    items: Ints
    values: Floats
    """n×d, with NaN for what is missing."""

    def only(self, rows: Any) -> Earlier:
        return Earlier(self.names, self.arms[rows], self.items[rows], self.values[rows])

    def after(self, stored: Earlier | None) -> Earlier:
        """These rows and the stored ones of other pairs, sorted by name and item."""
        old = self.only(slice(0)) if stored is None else stored
        names, codes = np.unique(np.append(self.names, old.names), return_inverse=True)
        arms = codes[np.append(self.arms, len(self.names) + old.arms)]
        items = np.append(self.items, old.items)
        order = np.lexsort((items, arms))
        both = Earlier(names, arms, items, np.vstack([self.values, old.values])).only(order)
        # The sort is stable, so a pair that has a new row starts with one.
        is_new, starts = order < len(self.arms), np.ones(len(order), bool)
        starts[1:] = (np.diff(both.arms) != 0) | (np.diff(both.items) != 0)
        return both.only(is_new | ~is_new[starts][starts.cumsum() - 1])

    def equals(self, other: Earlier | None) -> bool:
        return (
            other is not None
            and all(map(np.array_equal, self[:3], other[:3]))
            and np.array_equal(self.values, other.values, equal_nan=True)
        )


def item_scores(history: Earlier | None, settings: Settings) -> Floats | None:
    """N×d: each item's effect on those arms, and 0 for an item that none has had."""
    items = settings.items
    if history is None or items is None or items.size is None or items.generalize:
        return None
    scores = np.zeros((items.size, settings.shape[1]))
    for c in np.flatnonzero(settings.noise.ranged).tolist():
        noise = replace(settings.noise.of_objective(c), sigma=np.ones((len(history.names), 1)))
        own = history.only(~np.isnan(history.values[:, c]))
        values = np.clip(own.values[:, [c]], noise.low, noise.high)
        fitted = fit(Observations(own.arms, values, own.items), noise)
        scores[fitted.items, c] = fitted.effects[:, 0]
    return scores if np.abs(scores).max() > 1e-9 else None
