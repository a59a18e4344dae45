"""A prediction for every pair of an arm and an item of a pool, and the rate at which to draw each item.

Items are sorted into grades, so work grows with the results that are known and not with the size of the pool.
Any prediction within the range is fair, and so is any positive rate (Lemma 10).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from paretoopt.learning.designs.predictions import Fit
from paretoopt.learning.settings import Settings
from paretoopt.learning.sources import positions
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Floats, Ints

GRADES = 16
"""An item's effect is rounded to one of so many grades on each side of 0, ..."""
STRATA = 8
"""... and its score in the history to one of so many strata."""
_WIDTH = 2 * GRADES + 1
SURPRISE = 0.08
"""An item that looks certain is taken to have this share of the greatest variance that its range allows."""
IMAGINED = 20
"""The variance in a stratum is drawn towards that of its prediction as if by so many results."""


class Strata:
    """What is known of the items beforehand: their weights, and how easy a history says that they are."""

    def __init__(self, settings: Settings) -> None:
        assert settings.items is not None
        assert settings.items.size is not None
        self.size, given, d = settings.items.size, settings.items.relative_weights, settings.shape[1]
        self.is_weighted, self.has_history = given is not None, settings.history is not None
        self.is_uneven = self.is_weighted or self.has_history
        """Whether some items are drawn more often than others."""
        self.weights = np.broadcast_to(1.0, self.size) if given is None else given
        """They average 1."""
        self.of_items = np.broadcast_to(0, (self.size, d))
        """N×d: each item's stratum in each objective."""
        self.scores, self.masses = np.zeros((1, d)), np.full((1, d), float(self.size))
        """Each stratum's score, and the weight of its items."""
        if settings.history is not None:
            steps = np.abs(settings.history).max(axis=0, initial=1e-9) / STRATA
            self.of_items = np.rint(settings.history / steps).astype(np.int64) + STRATA
            self.scores = np.arange(-STRATA, STRATA + 1)[:, None] * steps
            masses = [np.bincount(column, self.weights, 2 * STRATA + 1) for column in self.of_items.T]
            self.masses = np.transpose(masses)

    def scores_of(self, items: Ints) -> Floats | None:
        return np.take_along_axis(self.scores, self.of_items[items], axis=0) if self.has_history else None

    @cached_property
    def _by_weight(self) -> tuple[Floats, Ints]:
        """The weights from the heaviest down and then a 0, and each item's rank."""
        order = np.argsort(-self.weights, kind="stable")
        return np.append(self.weights[order], 0.0), order.argsort()

    def heaviest_untold(self, fit: Fit) -> Floats:
        """For each source, the greatest weight of an item on which it has no result."""
        if not self.is_weighted:
            return (fit.counts < self.size).astype(float)
        weights, ranks = self._by_weight
        sources, own_ranks = np.divmod(np.sort(fit.told.arms * self.size + ranks[fit.told.items]), self.size)
        return weights[np.bincount(sources[own_ranks == positions(fit.counts)[1]], minlength=len(fit.counts))]


class Rates(NamedTuple):
    """An item is drawn in proportion to its weight times its rate."""

    of_items: Floats
    least: Floats
    """strata×d: no item of that stratum in that objective has a lower rate."""
    pulls: Floats
    """Each item's weight times its rate, ..."""
    total: float
    weakest: float
    strongest: float
    """... and their sum, their least and their greatest."""


@dataclass(frozen=True, eq=False)
class Forecast:
    """Grade s·33 + g holds the items of stratum s whose effect has the grade g."""

    fit: Fit
    strata: Strata
    noise: ResolvedNoise

    @cached_property
    def _steps(self) -> Floats:
        return np.abs(self.fit.effects).max(axis=0, initial=1e-9) / GRADES

    @cached_property
    def _effect_grades(self) -> Ints:
        """(T + 1)×d: for each item that has a result, and last for all the others."""
        rounded = np.rint(self.fit.effects / self._steps)
        return np.vstack([rounded, np.zeros(len(self._steps))]).astype(np.int64) + GRADES

    @cached_property
    def values(self) -> Floats:
        """K×grades×d: the predictions."""
        fit, effects = self.fit, np.arange(-GRADES, GRADES + 1)[:, None] * self._steps
        by_stratum = fit.levels[:, None] + fit.trends[:, None] * self.strata.scores
        values = by_stratum[:, :, None] + (fit.slopes[:, None] * effects)[:, None]
        return np.clip(values.reshape(len(values), -1, len(self._steps)), self.noise.low, self.noise.high)

    def by_grade(self, of_strata: Floats) -> Floats:
        return of_strata.repeat(_WIDTH, axis=0)

    def _grades_of(self, items: Ints) -> Ints:
        known = self.fit.items
        columns = known.searchsorted(items)
        effects = self._effect_grades[np.where(np.append(known, -1)[columns] == items, columns, len(known))]
        return self.strata.of_items[items] * _WIDTH + effects

    def predict(self, sources: Ints, items: Ints) -> Floats:
        d, grades = len(self._steps), self._grades_of(items)
        if self.fit.told.values.shape[1] == d:
            return self.values[sources[:, None], grades, np.arange(d)]
        arms, objectives = np.divmod(sources, d)
        return self.values[arms, grades[np.arange(len(arms)), objectives], objectives][:, None]

    @cached_property
    def _told_weights(self) -> Floats:
        return self.strata.weights[self.fit.told.items]

    @cached_property
    def sums(self) -> Floats:
        """K×d weighted sums of the known results."""
        return self.fit.by_arm(self.fit.told.values * self._told_weights[:, None])

    @cached_property
    def untold(self) -> Floats:
        """The weight of the items that have no result: K×1, or K×d if the sources are cells."""
        fit, size = self.fit, self.strata.size
        untold = np.maximum(size - np.bincount(fit.told.arms, self._told_weights, len(fit.counts)), 1e-12)
        return np.where(fit.counts < size, untold, 0.0).reshape(len(fit.levels), -1)

    def _results_in(self, c: int) -> tuple[np.ndarray | slice, Ints]:
        """The results that have a value in an objective, and their arms."""
        sources, (arms, d) = self.fit.told.arms, self.fit.levels.shape
        if len(self.fit.counts) == arms:
            return slice(None), sources
        own = sources % d == c
        return own, sources[own] // d

    @cached_property
    def totals(self) -> Floats:
        """K×d weighted sums of the known results, and of the predictions of all the others."""
        fit, strata, (arms, count, d) = self.fit, self.strata, self.values.shape
        grades, weights, untold = (
            self._grades_of(fit.items),
            strata.weights[fit.items],
            np.empty((arms, count, d)),
        )
        for c in range(d):
            masses = np.bincount(grades[:, c], weights, count).astype(float).reshape(-1, _WIDTH)
            masses[:, GRADES] += strata.masses[:, c] - masses.sum(axis=1)
            own, told_arms = self._results_in(c)
            cells = told_arms * count + grades[fit.columns[own], c]
            told = np.bincount(cells, self._told_weights[own], arms * count)
            untold[:, :, c] = masses.ravel() - told.reshape(arms, count)
        return self.sums + (self.values * untold).sum(axis=1)

    @cached_property
    def rates(self) -> Rates:
        """Items on which the arms are hard to predict are drawn more often."""
        strata, size = self.strata, self.strata.size
        of_items, least, pulls = np.broadcast_to(1.0, size), np.ones(strata.scores.shape), strata.weights
        if strata.has_history:
            variances = self._variances()
            of_items = np.sqrt(np.take_along_axis(variances, strata.of_items, axis=0).mean(axis=1))
            # So that a result that is drawn has about the variance that those before it had.
            scale = np.sqrt(np.average(of_items**2, weights=pulls * of_items))
            lowest = variances.min(axis=0)
            least = np.sqrt((variances - lowest + lowest.sum()) / len(lowest)) / scale * (1 - 1e-12)
            of_items = of_items / scale
            pulls = pulls * of_items
        if not strata.is_uneven:
            return Rates(of_items, least, pulls, size, 1.0, 1.0)
        return Rates(of_items, least, pulls, pulls.sum(), pulls.min(), pulls.max())

    def _variances(self) -> Floats:
        """strata×d: the variance of the arms that still lack results, over its mean."""
        fit, strata, noise = self.fit, self.strata, self.noise
        variances = np.ones(strata.scores.shape)
        is_open = np.broadcast_to(fit.cell_counts < strata.size, fit.levels.shape) & (noise.sigma != 0)
        for c in np.flatnonzero(noise.ranged & is_open.any(axis=0)).tolist():
            width, own_strata = noise.high[c] - noise.low[c], len(variances)
            shares = (self.values[:, GRADES::_WIDTH, c] - noise.low[c]) / width
            weights = is_open[:, c] * (np.broadcast_to(fit.cell_counts, is_open.shape)[:, c] + 1.0)
            expected = np.average(shares * (1 - shares), axis=0, weights=weights) + SURPRISE / 4
            own, arms = self._results_in(c)
            kept = is_open[arms, c]
            groups = strata.of_items[fit.items[fit.columns[own][kept]], c]
            values = (fit.told.values[own, c % fit.told.values.shape[1]][kept] - noise.low[c]) / width
            counts = np.bincount(groups, minlength=own_strata)
            squares = np.bincount(groups, (values - shares[arms[kept], groups]) ** 2, own_strata)
            scale = (squares.sum() + expected.mean()) / (counts @ expected + expected.mean())
            seen = (squares / scale + counts * SURPRISE / 4 + IMAGINED * expected) / (counts + IMAGINED)
            variances[:, c] = seen / np.average(seen, weights=strata.masses[:, c])
        return variances
