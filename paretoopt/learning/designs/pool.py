"""A finite pool of items, sampled by fresh draws (Lemma 10).

A pair of an arm and an item is *known*, *pending* or *unseen*. Each block gives every item a new place,
uniform on [0, N) and divided by the item's weight and rate. It asks for the unseen pairs whose place is below
their arm's reach. The draw is the only randomness, so an arm may pause or join, and a result that nobody
asked for only makes one more pair known.

Where objectives are measured apart, read "cell" for "arm": each has its own reach, and all share the places.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paretoopt.learning.accounts.bets import BY_ITEM, NO_BET, Block, Offer, Outcomes
from paretoopt.learning.accounts.rows import Estimates
from paretoopt.learning.accounts.terms import Terms
from paretoopt.learning.asks import Asks
from paretoopt.learning.designs.forecast import Forecast, Strata
from paretoopt.learning.designs.intervals import PoolIntervals
from paretoopt.learning.designs.shared import SharedItems
from paretoopt.learning.differences import Intervals
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.learning.sources import positions
from paretoopt.learning.spending import Spending
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.learning.table import ROUNDING, exact_means, tied
from paretoopt.model.problem import overrides
from paretoopt_solvers.arrays import Floats, Ints


class Pool(SharedItems):
    whole = False

    def __init__(self, settings: Settings, asks: Asks, spending: Spending) -> None:
        super().__init__(settings, asks, spending)
        self._strata = Strata(settings)
        self.size = self._strata.size
        self._forecast: Forecast | None = None
        self._exact: dict[int, tuple[Floats, Floats]] = {}
        """The means of each complete source, and their roundings."""

    def _readable(self) -> Observations:
        return self.table.all()

    def _scores(self, told: Observations) -> Floats | None:
        assert told.items is not None
        return self._strata.scores_of(told.items)

    def forecast(self) -> Forecast:
        fit = self.fitted()
        if self._forecast is None or self._forecast.fit is not fit:
            self._forecast = Forecast(fit, self._strata, self.noise)
        return self._forecast

    def means(self) -> Floats:
        """The predicted means. Those of complete arms are exact, and tied if within rounding."""
        fit = self.fitted()
        means = np.clip(self.forecast().totals / self.size, self.noise.low, self.noise.high)
        complete = np.flatnonzero(fit.counts == self.size)
        if not len(complete):
            return means
        noisy = self.noise.sigma.reshape(len(fit.counts), -1) != 0
        for source in set(complete.tolist()) - self._exact.keys():
            own = fit.told.only(fit.told.arms == source)
            weights = self._strata.weights[own.items] if self._strata.is_weighted else None
            self._exact[source] = exact_means(own.values, noisy[source], weights)
        known = np.full((2, *noisy.shape), np.nan)
        known[:, complete] = np.transpose([self._exact[source] for source in complete.tolist()], (1, 0, 2))
        exact, roundings = known.reshape(2, *means.shape)
        return np.where(np.isnan(exact), means, tied(exact, roundings, self.settings))

    def estimates(self, statistics: ArmStatistics) -> Estimates:
        untold = self.forecast().untold / self.size
        if overrides(self.settings.problem, "domain") and untold[self.settings.in_play].any():
            untold = np.maximum(untold, 0.01 / self.size)  # Exact means would seldom fit a domain.
        return self._estimates(self.means(), self._own_variances() * untold)

    def limits(self) -> tuple[Floats, Floats]:
        """They give way by what rounding can do to a sum, so that a tie is never taken for a lead."""
        noise, untold = self.noise, self.forecast().untold
        rounding = max(1e-13, self.size * ROUNDING)
        slack = np.where(noise.ranged, rounding * np.maximum(np.abs(noise.low), np.abs(noise.high)), 0.0)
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
        """Each arm's share of the items that a draw may take, its reach, and its centres."""
        forecast, (arms, items) = self.forecast(), self._pending()
        told, rates, sources = forecast.fit.told, forecast.rates, len(counts)
        assert told.items is not None
        unseen = self.size - forecast.fit.counts - np.bincount(arms, minlength=sources)
        seen = np.bincount(np.append(told.arms, arms), rates.pulls[np.append(told.items, items)], sources)
        pulls = np.where(unseen > 0, np.maximum(rates.total - seen, rates.weakest), 0.0)
        shares = np.minimum(
            np.where(counts < unseen, counts / np.maximum(pulls, 1e-300), np.inf), 1 / rates.weakest
        )
        totals = np.array(forecast.totals, order="C")
        awaited = forecast.predict(arms, items) * self._strata.weights[items, None]
        np.subtract.at(totals.reshape(sources, -1), arms, awaited)
        return pulls / self.size, np.where(unseen > 0, self.size * shares, np.inf), totals / self.size

    def _least_caps(self, reaches: Floats) -> Floats:
        """For each source, the least cap of an item that it may draw."""
        with np.errstate(divide="ignore"):
            return self.size / (self._strata.heaviest_untold(self.fitted()) * (reaches < np.inf))

    def offer(self, counts: Floats, terms: Terms, estimates: Estimates) -> Offer:
        forecast, noise = self.forecast(), self.noise
        fit, (unseen, reaches, centres) = forecast.fit, self._layout(counts)
        caps = self._least_caps(reaches)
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
        least_rates = forecast.by_grade(forecast.rates.least).T[terms.objectives]
        least_reaches = np.minimum(reaches[:, None] * least_rates, caps[terms.sources, None])
        with np.errstate(divide="ignore", invalid="ignore"):
            losses = (worst[:, None] - forecast.values[terms.arms, :, terms.objectives]) * (
                terms.coefficients[:, None] / least_reaches
            )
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
        """Only the items that may come below the greatest reach get places: their number, and then which."""
        (_, reaches, own_centres), rates = self._layout(counts), self.forecast().rates
        rng, finite = self._new_generator(), np.where(reaches < np.inf, reaches, 0.0)
        top = min(finite.max() * rates.strongest, self.size)
        drawn = rng.choice(self.size, rng.binomial(self.size, top / self.size), replace=False)
        places = rng.uniform(0, top, len(drawn)) / rates.pulls[drawn]
        order = places.argsort(kind="stable")
        drawn, places = drawn[order], places[order]
        arms, units = positions(places.searchsorted(finite))
        pairs = zip(arms.tolist(), drawn[units].tolist(), strict=True)
        unseen = np.array([pair not in self.table and pair not in self.asks.pending for pair in pairs], bool)
        arms, units = arms[unseen], units[unseen]
        items = drawn[units]
        predictions = self.forecast().predict(arms, items)
        block = Block(arms, items, units, places[units], predictions, reaches, own_centres, *self._pending())
        if self._strata.is_uneven:
            least = np.minimum(rates.least.min(), self._least_caps(reaches) / np.maximum(finite, 1e-9))
            caps = self.size / self._strata.weights[items]
            block = replace(block, rates=rates.of_items[items], caps=caps, least_rates=least)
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
        weights = self._strata.weights[block.awaited_items, None]
        bounds, count = np.zeros((2, *self.settings.shape)), self.settings.sources.count
        for sums, end in zip(bounds, (self.noise.low, self.noise.high), strict=True):
            ends = np.broadcast_to(end, sums.shape).reshape(count, -1)[block.awaited_arms]
            np.add.at(
                sums.reshape(count, -1),
                block.awaited_arms,
                np.where(np.isnan(values), ends, values) * weights / self.size,
            )
        return bounds

    def intervals(self, statistics: ArmStatistics) -> Intervals:
        outcomes = self.outcomes(
            self._blocks, [np.full(block.predictions.shape, np.nan) for block in self._blocks]
        )
        known = self._estimates(self.means(), self._own_variances() * (self.fitted().cell_counts < self.size))
        low, high = (np.where(known.variances == 0, known.means, end) for end in self.limits())
        intervals = PoolIntervals(
            self._blocks, self._backed, outcomes, (known.means, low, high), self.noise, self.settings.delta
        )
        if self._strata.is_uneven or self.spending.free.any():
            intervals.means = np.clip(known.means, *intervals.of_means)
        return intervals
