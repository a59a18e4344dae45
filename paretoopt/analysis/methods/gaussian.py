"""Intervals of an estimate plus or minus a multiple of its standard error: z, t, Welch's and Tukey's."""

from __future__ import annotations

import functools
import math
from abc import abstractmethod

import numpy as np
from scipy.special import ndtri, stdtrit

from paretoopt.analysis.blocks import EVERY_PAIR, Index
from paretoopt.analysis.methods.base import Level, Method
from paretoopt.analysis.samples import Score
from paretoopt_solvers.arrays import Floats, Ints

_ROUNDING = 1e-14
"""No standard error counts as less than this share of the score's size, so rounding is never a lead."""
_LEAST_TUKEY_RISK = 1e-6
"""SciPy's studentized range has an absolute error near 1e-11. Below this risk, Bonferroni's bound is used."""
_MOST_FREEDOM = 99_999
"""Beyond this, SciPy would take the variance for known."""


def t_quantile(tail: float, freedom: Floats | float) -> Floats:
    """The value that Student's t exceeds with this chance; infinite with no degree of freedom."""
    quantile = stdtrit(np.maximum(freedom, 1), tail)  # Far in the tail it overflows, to either sign.
    return np.where(np.greater(freedom, 0), np.abs(quantile), np.inf)


@functools.lru_cache(maxsize=64)
def tukey_quantile(risk: float, arms: int, freedom: float) -> float:
    """The value that the largest |t| among all pairs of equally precise means exceeds with this chance.

    It lies below Bonferroni's quantile, and is found by counting ever fewer pairs in that. This takes a few
    integrals, where SciPy's own quantile takes dozens, some so far from the tail that they do not converge.
    """
    ends = float(arms * (arms - 1))
    high = float(t_quantile(risk / ends, freedom))
    if arms < 3 or risk < _LEAST_TUKEY_RISK or not freedom:
        return high
    from scipy.optimize import brentq
    from scipy.stats import studentized_range

    @functools.cache
    def excess(t: float) -> float:
        chance = studentized_range.sf(math.sqrt(2) * t, arms, min(freedom, _MOST_FREEDOM))
        return math.log(max(chance, 1e-300) / risk)

    while ends > 2 and excess(high) < 0:
        ends = max(ends / 4, 2)
        low = float(t_quantile(risk / ends, freedom))
        if excess(low) > 0:
            return brentq(excess, low, high, rtol=1e-9)
        high = low
    return high


class Student(Method):
    """A method whose standard errors are estimated from the data."""

    name_for_means = "t intervals for the means"
    assumes = "Gaussian"

    def __init__(self, score: Score, level: Level) -> None:
        super().__init__(score, level)
        own = score.own
        self._floor = _ROUNDING * np.max(np.abs(own.means) + np.sqrt(own.scatters)) + np.finfo(float).tiny
        self._own_freedom = own.counts - 1
        self._own_variances = _per_freedom(own.scatters / own.counts, self._own_freedom)
        """Of each arm's mean, from that arm alone."""

    @abstractmethod
    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        """For each pair, the estimate of a − b and that of its variance; infinite if there is none."""

    @abstractmethod
    def _multiples(self, a: Ints, b: Ints) -> Floats | float:
        """By how many standard errors each pair's interval reaches out."""

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        gaps, variances = self._variances(a, b)
        errors = np.sqrt(variances)
        return gaps, np.maximum(errors, self._floor, out=errors)

    def lower(self, a: Ints, b: Ints) -> Floats:
        gaps, errors = self.estimates(a, b)
        if (flat := errors == self._floor).any():
            self.flat = [int(a[flat][0]), int(b[flat][0])]
        with np.errstate(over="ignore"):
            return np.where(np.isinf(errors), -np.inf, gaps - self._multiples(a, b) * errors)

    def means(self) -> tuple[Floats, Floats]:
        """With blocks, these take in the spread between blocks, and are widened to hold the fitted means."""
        score = self.score
        errors = np.maximum(np.sqrt(self._own_variances), self._floor)
        self.flat = np.flatnonzero(errors == self._floor)[:1].tolist()
        radius = t_quantile(self.level.tail, self._own_freedom) * errors
        return np.minimum(score.own.means - radius, score.means), np.maximum(
            score.own.means + radius, score.means
        )


def _per_freedom(scatters: Floats, freedom: Floats) -> Floats:
    """An estimate of a variance; infinite where there is no degree of freedom for it."""
    return np.where(freedom > 0, scatters / np.maximum(freedom, 1), np.inf)


class Welch(Student):
    """Independent arms, each with its own variance."""

    name = "Welch's t intervals"

    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        means = self.score.means
        return means[a] - means[b], self._own_variances[a] + self._own_variances[b]

    def _multiples(self, a: Ints, b: Ints) -> Floats:
        variances = np.clip(self._own_variances, np.finfo(float).tiny, 1e300)
        share = variances[a] / (variances[a] + variances[b])
        freedom = np.maximum(self._own_freedom, 1)
        return t_quantile(self.level.tail, 1 / (share**2 / freedom[a] + (1 - share) ** 2 / freedom[b]))

    def _thresholds(self) -> tuple[float, float]:
        freedom = np.maximum(self._own_freedom, 1)
        least, most = t_quantile(self.level.tail, np.array([2 * freedom.max(), freedom.min()]))
        return least, most

    def caveat(self, at_zero: bool) -> str:
        return "Welch's degrees of freedom are an approximation"


class Paired(Student):
    """Each pair of arms on the blocks that it shares, with its own variance."""

    name = "paired t intervals"

    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        assert self.score.blocked is not None
        counts, gaps, scatters = self.score.blocked.paired(a, b)
        return gaps, _per_freedom(scatters, counts * (counts - 1))

    def _multiples(self, a: Ints, b: Ints) -> Floats:
        assert self.score.blocked is not None
        counts, place = np.unique(self.score.blocked.layout.shared(a, b), return_inverse=True)
        return t_quantile(self.level.tail, counts - 1)[place]

    def _thresholds(self) -> tuple[float, float]:
        assert self.score.blocked is not None
        most = self._own_freedom.max()
        fewest = most if self.score.blocked.layout.complete else 1
        return float(t_quantile(self.level.tail, most)), float(t_quantile(self.level.tail, fewest))

    def unpaired(self) -> Ints:
        """A row for each pair of arms that share too few blocks for an interval."""
        assert self.score.blocked is not None
        return np.argwhere(np.triu(self.score.blocked.layout.shared(*EVERY_PAIR) < 2, 1))


class Pooled(Student):
    """One variance for all arms, from a one-way analysis of variance or, with blocks, a two-way one."""

    assumes = "Gaussian, with one variance for all arms"

    def __init__(self, score: Score, level: Level) -> None:
        super().__init__(score, level)
        own, blocked, arms = score.own, score.blocked, len(score.means)
        if blocked is None:
            self.freedom, scatter = (own.counts - 1).sum(), own.scatters.sum()
        else:
            self.freedom, scatter = blocked.layout.freedom, (blocked.residuals**2).sum()
            self.assumes = (
                "an arm's effect plus a block's plus Gaussian noise, with one variance for all arms"
            )
        self._variance = scatter / self.freedom if self.freedom else math.inf
        if blocked is None:
            self._own_freedom, self._own_variances = np.full(arms, self.freedom), self._variance / own.counts
        # Tukey's quantile is proved for independent means of any precision, and for balanced blocks.
        all_pairs = level.intervals == arms * (arms - 1) // 2 > 0
        self._by_tukey = all_pairs and (blocked is None or blocked.layout.balanced)
        kind, ways = "Tukey's" if self._by_tukey else "t", "one" if blocked is None else "two"
        self.name = f"{kind} intervals from a {ways}-way analysis of variance"

    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        means, blocked = self.score.means, self.score.blocked
        if blocked is None:
            return means[a] - means[b], self._own_variances[a] + self._own_variances[b]
        factors = blocked.layout.variances[a, b] if isinstance(a, np.ndarray) else blocked.layout.variances
        with np.errstate(invalid="ignore"):
            return means[a] - means[b], factors * max(self._variance, np.finfo(float).tiny)

    def _multiples(self, a: Ints, b: Ints) -> float:
        return self._thresholds()[0]

    def _thresholds(self) -> tuple[float, float]:
        if self._by_tukey:
            multiple = tukey_quantile(self.level.risk, len(self.score.means), float(self.freedom))
        else:
            multiple = float(t_quantile(self.level.tail, self.freedom))
        return multiple, multiple

    def caveat(self, at_zero: bool) -> str | None:
        fewest, most = self.score.cell_sizes
        return None if fewest == most else "the arms' means in the blocks are of unequally many samples"


class KnownVariance(Method):
    """Independent arms with declared variances, which may be 0."""

    name = "z intervals"
    name_for_means = "z intervals for the means"
    assumes = "Gaussian, with the declared sigma"

    def __init__(self, score: Score, level: Level, variances: Floats) -> None:
        super().__init__(score, level)
        self.centres = score.own.means
        self.exact = variances == 0
        self._variances = variances / score.own.counts
        self._multiple = -ndtri(level.tail)

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        means = self.score.own.means
        return means[a] - means[b], np.sqrt(self._variances[a] + self._variances[b])

    def lower(self, a: Ints, b: Ints) -> Floats:
        gaps, errors = self.estimates(a, b)
        return gaps - self._multiple * errors

    def means(self) -> tuple[Floats, Floats]:
        radius = self._multiple * np.sqrt(self._variances)
        return self.score.own.means - radius, self.score.own.means + radius

    def _thresholds(self) -> tuple[float, float]:
        return self._multiple, self._multiple
