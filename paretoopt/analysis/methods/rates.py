"""Successes and events. Whether one rate is above another is decided by an exact test."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.special import betainc, betainccinv, betaincinv, gammainccinv, gammaincinv, ndtr, ndtri

from paretoopt.analysis.blocks import Index
from paretoopt.analysis.methods.base import Level, Method, pair_moments
from paretoopt.analysis.samples import Score
from paretoopt_solvers.arrays import Floats, Ints

_ANGLES = np.linspace(0, np.pi / 2, 17)[:, None]
"""The splits that are tried. Between two of them, a bound can gain at most 0.12% of its distance."""


def clopper_pearson(successes: Floats, counts: Floats, tail: Floats | float) -> tuple[Floats, Floats]:
    """The exact lower and upper bound on a rate, each of which fails with at most this chance."""
    failures = counts - successes
    low = np.where(successes > 0, betaincinv(np.maximum(successes, 1), failures + 1, tail), 0.0)
    high = np.where(failures > 0, betainccinv(successes + 1, np.maximum(failures, 1), tail), 1.0)
    return low, high


def garwood(successes: Floats, counts: Floats, tail: Floats | float) -> tuple[Floats, Floats]:
    """The same for the mean of Poisson counts, whose events are the successes."""
    low = np.where(successes > 0, gammaincinv(np.maximum(successes, 1), tail), 0.0)
    return low / counts, gammainccinv(successes + 1, tail) / counts


def _binomial_tail(wins: Floats, losses: Floats, chance: Floats | float) -> Floats:
    """The chance of so many wins or more, in as many trials as there were wins and losses."""
    return np.where(wins > 0, betainc(np.maximum(wins, 1), losses + 1, chance), 1.0)


def _each_once(function: Callable[..., Floats], *counts: Floats) -> Floats:
    """A costly function of some whole numbers, worked out once for each distinct set of them."""
    key = first = np.zeros(len(counts[0]), np.int64)
    for column in counts:
        values, place = np.unique(column, return_inverse=True)
        _, first, key = np.unique(key * len(values) + place, return_index=True, return_inverse=True)
    return function(*(column[first] for column in counts))[..., key]


class Rates(Method):
    """A score that is a multiple of one objective that counts successes or events.

    A bound on a difference joins exact bounds on two single rates. It is the least over all ways to split the
    level's normal score z between them, as z·cos t and z·sin t, which in large samples adds the squares of
    their distances. It is then moved, if need be, to the side of 0 that the exact test gives.
    """

    name_for_means = "Clopper and Pearson's exact intervals"
    assumes = ""
    _single = staticmethod(clopper_pearson)

    def __init__(self, score: Score, level: Level) -> None:
        super().__init__(score, level)
        self._factor = score.weights.sum()
        self._rates = score.scaled(1 / self._factor)
        self._counts = score.own.counts
        self._split_tails = ndtr(ndtri(level.tail) * np.cos(_ANGLES))
        """For each split, the tail of one of the two bounds. The other's are these in reverse."""
        self._successes = (self._rates.own.means * self._counts).round()

    @abstractmethod
    def _lower(self, a: Ints, b: Ints) -> Floats:
        """The lower bound on the rate of a less that of b."""

    def lower(self, a: Ints, b: Ints) -> Floats:
        return abs(self._factor) * (self._lower(a, b) if self._factor > 0 else self._lower(b, a))

    def means(self) -> tuple[Floats, Floats]:
        ends = self._factor * np.array(self._single(self._successes, self._counts, self.level.tail))
        return ends.min(axis=0), ends.max(axis=0)

    def is_proved(self, at_zero: bool) -> bool:
        """A test of two rates is exact against a difference of 0 only."""
        return at_zero

    def _agreeing(self, bounds: Floats, p_values: Floats) -> Floats:
        """Bounds that are above 0 just where the exact test rejects."""
        return np.where(p_values <= self.level.tail, np.maximum(bounds, 1e-150), np.minimum(bounds, 0.0))


class Independent(Rates):
    """Arms that share no blocks."""

    @abstractmethod
    def _p_values(self, x: Floats, n: Floats, y: Floats, m: Floats) -> Floats:
        """Of the exact test that x in n samples comes from a higher rate than y in m."""

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        """The guess is no larger than either the model's variance or the samples' own would make it."""
        own = self.score.own
        scatters = np.minimum(own.scatters, self._factor**2 * self._successes)
        variances = (scatters + self._factor**2 / 8) / own.counts**2
        return own.means[a] - own.means[b], np.sqrt(variances[a] + variances[b])

    def _lower(self, a: Ints, b: Ints) -> Floats:
        successes, counts = self._successes, self._counts
        return _each_once(self._bound, successes[a], counts[a], successes[b], counts[b])

    def _bound(self, x: Floats, n: Floats, y: Floats, m: Floats) -> Floats:
        low = _each_once(lambda x, n: self._single(x, n, self._split_tails)[0], x, n)
        high = _each_once(lambda y, m: self._single(y, m, self._split_tails)[1], y, m)
        return self._agreeing((low - high[::-1]).min(axis=0), self._p_values(x, n, y, m))


class Fisher(Independent):
    """Outcomes of 0 or 1."""

    name = "Fisher's exact tests"

    def _p_values(self, x: Floats, n: Floats, y: Floats, m: Floats) -> Floats:
        from scipy.stats import hypergeom

        return hypergeom.sf(x - 1, n + m, n, x + y)


class Events(Independent):
    """Poisson counts. Given the two arms' total, the events of one are binomial."""

    name = "exact conditional tests of Poisson rates"
    name_for_means = "Garwood's exact intervals"
    assumes = "the counts are Poisson"
    _single = staticmethod(garwood)

    def _p_values(self, x: Floats, n: Floats, y: Floats, m: Floats) -> Floats:
        return _binomial_tail(x, y, n / (n + m))


class McNemar(Rates):
    """Outcomes of 0 or 1, with each pair of arms on the blocks that it shares."""

    name = "McNemar's exact tests"

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        counts, gaps, variances = pair_moments(self.score, a, b)
        counts = np.maximum(counts, 1)
        return gaps, np.sqrt(variances / counts + (self._factor / counts) ** 2 / 8)

    def _lower(self, a: Ints, b: Ints) -> Floats:
        counts, gaps, variances = pair_moments(self._rates, a, b)
        discordant, net = np.nan_to_num([counts * (variances + gaps**2), counts * gaps]).round()
        return _each_once(self._bound, (discordant + net) / 2, (discordant - net) / 2, counts)

    def _bound(self, wins: Floats, losses: Floats, counts: Floats) -> Floats:
        """For so many blocks on which a alone succeeds, and so many on which b alone does.

        The difference is the share of such blocks among all, times the lead of a among them.
        """
        discordant = wins + losses
        lead = 2 * clopper_pearson(wins, discordant, self._split_tails)[0] - 1
        fewest, most = _each_once(self._shares, discordant, counts)
        bounds = (lead * np.where(lead > 0, fewest, most)).min(axis=0)
        return self._agreeing(bounds, _binomial_tail(wins, losses, 0.5))

    def _shares(self, discordant: Floats, counts: Floats) -> Floats:
        return np.array(clopper_pearson(discordant, counts, self._split_tails[::-1]))
