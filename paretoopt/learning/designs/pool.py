"""A finite pool of items, sampled by fresh draws (Lemma 10).

A pair of an arm and an item is *known*, *pending* or *unseen*. Each block gives every item a new place,
uniform on [0, N), and asks for the unseen pairs whose place is below their arm's reach. The draw is the only
randomness, so an arm may pause or join, and a result that nobody asked for only makes one more pair known.

Where objectives are measured apart, read "cell" for "arm": each has its own reach, and all share the places.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paretoopt.learning.accounts.bets import BY_ITEM, NO_BET, Block, Offer, Outcomes
from paretoopt.learning.accounts.rows import Estimates
from paretoopt.learning.accounts.terms import Terms
from paretoopt.learning.asks import Asks
from paretoopt.learning.designs.intervals import PoolIntervals
from paretoopt.learning.designs.predictions import Fit
from paretoopt.learning.designs.shared import SharedItems
from paretoopt.learning.differences import Intervals
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.learning.sources import positions
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.learning.table import exact_means
from paretoopt.model.problem import overrides
from paretoopt_solvers.arrays import Floats, Ints

GRADES = 16
"""An item's effect is rounded to one of so many grades on each side of 0. Work then grows with the results
that are known, and not with the size of the pool."""


class Forecast(NamedTuple):
    """The predictions, by the grade of the item."""

    fit: Fit
    grades: Ints
    """(T + 1)×d: for each item that has a result, and last for all the others."""
    values: Floats
    untold: Floats
    """K×grades×d: each prediction, and how many of the arm's items that have no result get it."""
    sums: Floats
    """K×d: of the known results."""

    def grades_of(self, items: Ints) -> Ints:
        known = self.fit.items
        columns = known.searchsorted(items)
        return self.grades[np.where(np.append(known, -1)[columns] == items, columns, len(known))]

    def predict(self, sources: Ints, items: Ints) -> Floats:
        d, grades = self.grades.shape[1], self.grades_of(items)
        if self.fit.told.values.shape[1] == d:
            return self.values[sources[:, None], grades, np.arange(d)]
        arms, objectives = np.divmod(sources, d)
        return self.values[arms, grades[np.arange(len(arms)), objectives], objectives][:, None]

    def totals(self) -> Floats:
        return self.sums + (self.values * self.untold).sum(axis=1)


class Pool(SharedItems):
    whole = False

    def __init__(self, settings: Settings, asks: Asks) -> None:
        super().__init__(settings, asks)
        assert isinstance(settings.items, int)
        self.size = settings.items
        self._forecast: Forecast | None = None
        self._exact: dict[int, tuple[Floats, Floats]] = {}
        """The means of each complete source, and their roundings."""

    def _readable(self) -> Observations:
        return self.table.all()

    def forecast(self) -> Forecast:
        fit = self.fitted()
        if self._forecast is None or self._forecast.fit is not fit:
            self._forecast = _forecast(fit, self.size, self.noise.low, self.noise.high)
        return self._forecast

    def means(self) -> Floats:
        """The predicted means. Those of complete arms are exact, and tied if within rounding."""
        fit = self.fitted()
        means = np.clip(self.forecast().totals() / self.size, self.noise.low, self.noise.high)
        complete = np.flatnonzero(fit.counts == self.size)
        if not len(complete):
            return means
        noisy = self.noise.sigma.reshape(len(fit.counts), -1) != 0
        for source in set(complete.tolist()) - self._exact.keys():
            self._exact[source] = exact_means(fit.told.values[fit.told.arms == source], noisy[source])
        known = np.full((2, *noisy.shape), np.nan)
        known[:, complete] = np.transpose([self._exact[source] for source in complete.tolist()], (1, 0, 2))
        exact, roundings = known.reshape(2, *means.shape)
        return np.where(np.isnan(exact), means, _tied(exact, roundings))

    def estimates(self, statistics: ArmStatistics) -> Estimates:
        untold = 1 - self.fitted().cell_counts / self.size
        if overrides(self.settings.problem, "domain") and untold[self.settings.in_play].any():
            untold = np.maximum(untold, 0.01 / self.size)  # Exact means would seldom fit a domain.
        return self._estimates(self.means(), self._own_variances() * untold)

    def limits(self) -> tuple[Floats, Floats]:
        """They give way by what rounding can do to a sum, so that a tie is never taken for a lead."""
        noise, untold = self.noise, self.size - self.fitted().cell_counts
        slack = np.where(noise.ranged, 1e-13 * np.maximum(np.abs(noise.low), np.abs(noise.high)), 0.0)
        low, high = (
            np.where(untold > 0, end, 0.0) * untold + self.forecast().sums for end in (noise.low, noise.high)
        )
        return np.maximum(low / self.size - slack, noise.low), np.minimum(
            high / self.size + slack, noise.high
        )

    def is_complete(self) -> bool:
        return bool((self.fitted().counts[self.settings.playable] == self.size).all())

    def for_ties(self, statistics: ArmStatistics) -> None:
        """A pool always ends."""

    def left(self, statistics: ArmStatistics) -> Floats:
        return (self.size - statistics.counts - statistics.pending) * self.settings.playable + 0.0

    def record(self, told: Observations) -> bool:
        return any(self.table.counts[arm] == self.size for arm in told.arms.tolist())

    def _pending(self) -> tuple[Ints, Ints]:
        arms, items = np.array(list(self.asks.pending), np.int64).reshape(-1, 2).T
        return arms, items

    def _layout(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """Each arm's share of unseen items, its reach, and its centres."""
        forecast, (arms, items) = self.forecast(), self._pending()
        unseen = self.size - forecast.fit.counts - np.bincount(arms, minlength=len(counts))
        reaches = np.where(unseen > 0, self.size * np.minimum(counts / np.maximum(unseen, 1), 1.0), np.inf)
        totals = np.ascontiguousarray(forecast.totals())
        np.subtract.at(totals.reshape(len(counts), -1), arms, forecast.predict(arms, items))
        return unseen / self.size, reaches, totals / self.size

    def offer(self, counts: Floats, terms: Terms, estimates: Estimates) -> Offer:
        forecast, noise = self.forecast(), self.noise
        fit, (unseen, reaches, centres) = forecast.fit, self._layout(counts)
        # An item's effect is the less sure, the fewer arms have had it.
        doubts = fit.doubts.sum(axis=0) + self.size - len(fit.items) - fit.by_arm(fit.doubts[fit.columns])
        variances = self._own_variances() + fit.slopes**2 * doubts / np.maximum(
            self.size - fit.cell_counts, 1
        )
        reaches, variances, errors = self._pair(
            terms, reaches, unseen, variances, np.zeros(len(terms.keys), bool)
        )

        ranged = self._throughout(terms, noise.ranged)
        worst = np.where(terms.coefficients > 0, noise.high[terms.objectives], noise.low[terms.objectives])
        by_grade = np.zeros((len(terms.keys), centres.shape[1], forecast.values.shape[1]))
        with np.errstate(divide="ignore", invalid="ignore"):
            losses = (worst[:, None] - forecast.values[terms.arms, :, terms.objectives]) * (
                terms.coefficients / reaches
            )[:, None]
            np.add.at(by_grade, (terms.rows, terms.objectives), losses)
        kinds = np.where(ranged, BY_ITEM, NO_BET)
        return Offer(
            kinds,
            variances,
            errors,
            reaches,
            np.ones(len(reaches)),
            centres,
            by_grade.max(axis=2).sum(axis=1),
        )

    def draw(self, counts: Floats, centres: Floats | None) -> Block:
        """Only the items below the greatest reach are given places: their number first, and then which."""
        _, reaches, own_centres = self._layout(counts)
        rng, finite = self._new_generator(), np.where(reaches < np.inf, reaches, 0.0)
        drawn = rng.choice(self.size, rng.binomial(self.size, finite.max() / self.size), replace=False)
        places = np.sort(rng.uniform(0, finite.max(), len(drawn)))
        arms, units = positions(places.searchsorted(finite))
        pairs = zip(arms.tolist(), drawn[units].tolist(), strict=True)
        unseen = np.array([pair not in self.table and pair not in self.asks.pending for pair in pairs], bool)
        arms, units = arms[unseen], units[unseen]
        predictions = self.forecast().predict(arms, drawn[units])
        block = Block(
            arms, drawn[units], units, places[units], predictions, reaches, own_centres, *self._pending()
        )
        return self._keep(block, centres is not None)

    def _new_generator(self) -> np.random.Generator:
        """No draw may be used twice, so each has its own stream, even where two studies share a seed."""
        checksum = 0
        for column in self.fitted().told:
            checksum = zlib.crc32(np.ascontiguousarray(column, "<f8").tobytes(), checksum)
        return np.random.default_rng([self.settings.seed, len(self._blocks), checksum])

    def outcomes(self, blocks: Sequence[Block], earlier: Sequence[Floats]) -> list[Outcomes]:
        return [
            Outcomes(self._values(block, values), self._awaited(block))
            for block, values in zip(blocks, earlier, strict=True)
        ]

    def _awaited(self, block: Block) -> Floats | None:
        if not len(block.awaited_arms):
            return None
        values = self.table.values(block.awaited_arms, block.awaited_items)
        bounds, count = np.zeros((2, *self.settings.shape)), self.settings.sources.count
        for sums, end in zip(bounds, (self.noise.low, self.noise.high), strict=True):
            ends = np.broadcast_to(end, sums.shape).reshape(count, -1)[block.awaited_arms]
            np.add.at(
                sums.reshape(count, -1),
                block.awaited_arms,
                np.where(np.isnan(values), ends, values) / self.size,
            )
        return bounds

    def intervals(self, statistics: ArmStatistics) -> Intervals:
        outcomes = self.outcomes(
            self._blocks, [np.full(block.predictions.shape, np.nan) for block in self._blocks]
        )
        known = self._estimates(self.means(), self._own_variances() * (self.fitted().cell_counts < self.size))
        low, high = (np.where(known.variances == 0, known.means, end) for end in self.limits())
        return PoolIntervals(
            self._blocks, self._backed, outcomes, (known.means, low, high), self.noise, self.settings.delta
        )


def _forecast(fit: Fit, size: int, low: Floats, high: Floats) -> Forecast:
    arms, objectives = fit.levels.shape
    steps = np.abs(fit.effects).max(axis=0, initial=1e-9) / GRADES
    grades = np.vstack([np.rint(fit.effects / steps), np.zeros(objectives)]).astype(np.int64) + GRADES
    count = 2 * GRADES + 1
    effects = np.arange(-GRADES, GRADES + 1)[:, None] * steps
    values = np.clip(fit.levels[:, None] + fit.slopes[:, None] * effects, low, high)
    untold = np.empty(values.shape)
    for c in range(objectives):
        items = np.bincount(grades[:-1, c], minlength=count)
        items[GRADES] += size - len(fit.items)
        told_arms, columns = fit.told.arms, fit.columns
        if len(fit.counts) > arms:
            own = told_arms % objectives == c
            told_arms, columns = told_arms[own] // objectives, columns[own]
        told = np.bincount(told_arms * count + grades[columns, c], minlength=arms * count)
        untold[:, :, c] = items - told.reshape(arms, count)
    return Forecast(fit, grades, values, untold, fit.by_arm(fit.told.values))


def _tied(means: Floats, roundings: Floats) -> Floats:
    """The same means, each run of which that lie within rounding of each other made equal. NaN sorts last."""
    order = means.argsort(axis=0)
    ranked, slack = np.take_along_axis(means, order, 0), np.take_along_axis(roundings, order, 0)
    starts = np.ones(means.shape, bool)
    starts[1:] = ranked[1:] - ranked[:-1] > slack[1:] + slack[:-1]
    firsts = np.maximum.accumulate(np.where(starts, np.arange(len(means))[:, None], 0), axis=0)
    tied = np.empty(means.shape)
    np.put_along_axis(tied, order, np.take_along_axis(ranked, firsts, 0), 0)
    return tied
