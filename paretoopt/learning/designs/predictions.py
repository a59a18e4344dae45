"""Predict each arm's results from what the other arms made of the same items. No proof depends on this.

In each objective, a result is taken to be the arm's level, plus its slope times the item's effect, plus noise
of its own. The effects are standard normal. This is factor analysis with one factor, fitted by EM.
What a history's score of the item explains is taken out first, by the arm's *trend* in that score. So a
useless history does no harm.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paretoopt.learning.accounts.terms import Terms
from paretoopt.learning.observations import Observations
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Floats, Ints

STEPS = 4
GAUSSIAN_STEPS = 20
"""With no range, what the items share may dwarf the gaps, and EM is then slow to take it out."""
IMAGINED = 4.0
"""An arm's slope is drawn towards the common one as if by so many items."""
WINDOW = 256
"""On so many items the variance of a row's contrast is guessed."""


@dataclass(frozen=True, eq=False)
class Fit:
    told: Observations
    """By source. A cell's row has one value."""
    items: Ints
    """The T items that have a result, sorted."""
    columns: Ints
    """For each result, the place of its item among those."""
    counts: Ints
    """Of each source."""
    levels: Floats
    trends: Floats
    slopes: Floats
    scatters: Floats
    """K×d: the sums of squares that the effects leave."""
    effects: Floats
    doubts: Floats
    """T×d: the mean and the variance of each effect, given the results."""

    def by_arm(self, values: Floats) -> Floats:
        """K×d sums of values that have a row for each result."""
        if values.shape[1] > self.told.values.shape[1]:  # A cell's result has only its own objective.
            values = np.take_along_axis(values, self.told.arms[:, None] % values.shape[1], axis=1)
        return _sums(self.told.arms, values, len(self.counts)).reshape(self.levels.shape)

    @cached_property
    def cell_counts(self) -> Ints:
        """K×1, or K×d if the sources are cells."""
        return self.counts.reshape(len(self.levels), -1)

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = self.told.arms * len(self.items) + self.columns
        order = keys.argsort()
        return keys[order], order

    def contrasts(self, terms: Terms) -> tuple[Ints, Floats]:
        """For each row, a count of items on which all its arms have results, and the scatter of a·X."""
        keys, order = self._sorted
        count, width = len(terms.keys), len(self.items)
        if not (width and len(terms.rows)):
            return np.zeros(count, np.int64), np.zeros(count)
        rarest = np.zeros(count, np.int64)
        by_count = np.argsort(-self.counts[terms.sources], kind="stable")
        rarest[terms.rows[by_count]] = terms.sources[by_count]
        steps = np.arange(min(WINDOW, self.counts[rarest].max(), max(2_000_000 // len(terms.rows), 16)))
        # Evenly through the rarest arm's items, as their numbers may be sorted by subject.
        own = self.counts[rarest, None]
        places = np.where(own > len(steps), steps * own // max(len(steps), 1), steps)
        columns = keys[np.minimum(keys.searchsorted(rarest * width)[:, None] + places, len(keys) - 1)] % width
        wanted = terms.sources[:, None] * width + columns[terms.rows]
        found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        centred = (
            self.told.values[order[found], terms.objectives[:, None] % self.told.values.shape[1]]
            - self.levels[terms.arms, terms.objectives, None]
        )
        parts = np.where(keys[found] == wanted, terms.coefficients[:, None] * centred, np.nan)
        sums = np.where(steps < own, 0.0, np.nan)
        np.add.at(sums, terms.rows, parts)
        shared = np.count_nonzero(~np.isnan(sums), axis=1)
        centres = np.nansum(sums, axis=1) / np.maximum(shared, 1)
        return shared, np.nansum((sums - centres[:, None]) ** 2, axis=1)


def has_gaussian_noise(noise: ResolvedNoise) -> bool:
    return bool((noise.gaussian & (noise.sigma != 0)).any())


def fit(told: Observations, noise: ResolvedNoise, scores: Floats | None = None) -> Fit:
    """`scores` has the history's score of each result's item."""
    assert told.items is not None
    arms, (size, objectives) = told.arms, noise.sigma.shape
    items, columns = np.unique(told.items, return_inverse=True)
    counts = np.bincount(arms, minlength=size)
    at_least_one = np.maximum(counts, 1)[:, None]
    means = _sums(arms, told.values, size) / at_least_one
    means[counts == 0] = means[counts > 0].mean(axis=0) if len(arms) else np.clip(0.0, noise.low, noise.high)
    centred = told.values - means[arms]
    trends = np.zeros((size, objectives))
    if scores is not None:
        mean_scores = _sums(arms, scores, size) / at_least_one
        trends = _trends(arms, scores - mean_scores[arms], centred, size)
        centred -= trends[arms] * (scores - mean_scores[arms])
        means -= trends * mean_scores
    squares = _sums(arms, centred**2, size)
    pooled = squares.sum(axis=0) / max(len(arms) - np.count_nonzero(counts), 1)
    floor = 1e-6 * pooled + 1e-280

    shifts, slopes = np.zeros((size, objectives)), np.tile(np.sqrt(0.6 * pooled), (size, 1))
    scatters = 0.4 * squares
    for _ in range(GAUSSIAN_STEPS if has_gaussian_noise(noise) else STEPS):
        common = scatters.sum(axis=0) / max(len(arms), 1) + floor
        weights = slopes * (at_least_one + IMAGINED) / (scatters + IMAGINED * common)
        doubts = 1 / (1 + _sums(columns, (weights * slopes)[arms], len(items)))
        effects = doubts * _sums(columns, weights[arms] * (centred - shifts[arms]), len(items))
        # Regress each arm on the effects of its items.
        own = effects[columns]
        mean_effects = _sums(arms, own, size) / at_least_one
        spreads = _sums(arms, own**2 + doubts[columns], size) - at_least_one * mean_effects**2
        products = _sums(arms, own * centred, size)
        common_slope = products.sum(axis=0) / (spreads.sum(axis=0) + 1e-9)
        slopes = np.maximum(products + IMAGINED * common_slope, 0.0) / (spreads + IMAGINED)
        scatters = np.maximum(squares - 2 * slopes * products + slopes**2 * spreads, 0.0)
        # The effects of all items average 0, whichever arms have seen them.
        mean_effect = effects.sum(axis=0) / max(len(items), 1)
        effects -= mean_effect
        shifts = -slopes * (mean_effects - mean_effect) * (counts > 0)[:, None]
    levels = np.clip(means + shifts, noise.low, noise.high)
    return Fit(told, items, columns, counts, levels, trends, slopes, scatters, effects, doubts)


def _trends(arms: Ints, scores: Floats, values: Floats, size: int) -> Floats:
    """Each arm's regression on the scores, drawn towards the common one. Both are centred within each arm."""
    products, spreads = _sums(arms, scores * values, size), _sums(arms, scores**2, size)
    common = products.sum(axis=0) / (spreads.sum(axis=0) + 1)
    return (products + IMAGINED * common) / (spreads + IMAGINED)


def fit_by_cell(told: Observations, noise: ResolvedNoise, scores: Floats | None = None) -> Fit:
    """The same for results of single cells. Each objective is fitted alone, as it is in any case."""
    assert told.items is not None
    d = noise.sigma.shape[1]
    items, columns = np.unique(told.items, return_inverse=True)
    by_arm = told._replace(arms=told.arms // d)
    fits = []
    for c in range(d):
        own = told.arms % d == c
        fits.append(
            fit(by_arm.only(own), noise.of_objective(c), None if scores is None else scores[own][:, [c]])
        )
    effects, doubts = np.zeros((len(items), d)), np.ones((len(items), d))
    for c, one in enumerate(fits):
        rows = items.searchsorted(one.items)
        effects[rows, c], doubts[rows, c] = one.effects[:, 0], one.doubts[:, 0]
    by_cell = [
        np.hstack([getattr(one, name) for one in fits]) for name in ("levels", "trends", "slopes", "scatters")
    ]
    counts = np.bincount(told.arms, minlength=noise.sigma.size)
    levels, trends, slopes, scatters = by_cell
    return Fit(told, items, columns, counts, levels, trends, slopes, scatters, effects, doubts)


def _sums(groups: Ints, values: Floats, size: int) -> Floats:
    return np.stack([np.bincount(groups, column, size) for column in values.T], axis=1, dtype=float)
