"""Intervals of an estimate plus or minus a multiple of its standard error: z, t, Welch's and Tukey's."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from paretoopt.analysis.blocks import EVERY_PAIR, Index
from paretoopt.analysis.methods.base import Level, Method
from paretoopt.analysis.methods.quantiles import (
    dunnett_quantile,
    skew_allowance,
    t_boundary,
    t_quantile,
    tukey_quantile,
)
from paretoopt.analysis.samples import Score, skewness_of_mean
from paretoopt_solvers.arrays import Bools, Floats, Ints

_ROUNDING = 1e-14
"""No standard error counts as less than this share of the score's size, so rounding is never a lead."""
_FEW = 4
"""Up to so many degrees of freedom, an arm's variance is too rough for Welch's approximation."""


class Student(Method):
    """A method whose standard errors are estimated from the data.

    Unless the values are declared `gaussian`, the long side of an interval is widened for their skew.
    """

    name_for_means = "t intervals for the means"

    def __init__(self, score: Score, level: Level, gaussian: bool = False) -> None:
        super().__init__(score, level)
        own = score.own
        self._gaussian = gaussian
        self.proved = gaussian and score.alike
        self.assumes = "the noise is Gaussian" if gaussian else "no rare outcome is still unseen"
        self._floor = _ROUNDING * np.max(np.abs(own.means) + np.sqrt(own.scatters)) + np.finfo(float).tiny
        self._own_means, self._own_skews, self._own_freedom = own.means, own.skews, own.counts - 1
        self._own_variances = _per_freedom(own.scatters / own.counts, self._own_freedom)
        """Of each arm's mean, from that arm alone."""

    @abstractmethod
    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        """For each pair, the estimate of a − b and that of its variance; infinite if there is none."""

    def counts(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        """For each pair, how many samples its estimate is worth, and its variance's degrees of freedom."""
        freedom = np.minimum(self._own_freedom[a], self._own_freedom[b])
        return freedom + 1, freedom

    def _skews(self, a: Ints, b: Ints) -> Floats:
        """For each pair, the skewness of the estimate."""
        return np.zeros(len(a))

    def _multiples(self, counts: Floats, freedom: Floats) -> Floats:
        """By how many standard errors an interval reaches out. One look and many differ in this alone."""
        if self.level.many_looks:
            return t_boundary(self.level.log_odds, counts, freedom)
        whole, place = np.unique(np.floor(freedom + 1e-9), return_inverse=True)
        return t_quantile(self.level.tail, whole)[place]

    def _pair_multiples(self, a: Ints, b: Ints) -> Floats:
        return self._multiples(*self.counts(a, b))

    def estimates(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        gaps, variances = self._variances(a, b)
        errors = np.sqrt(self.score.overlap * variances)
        return gaps, np.maximum(errors, self._floor, out=errors)

    def lower(self, a: Ints, b: Ints) -> Floats:
        (gaps, errors), multiples = self.estimates(a, b), self._pair_multiples(a, b)
        if not self._gaussian:
            multiples = multiples + skew_allowance(multiples, self._skews(a, b))
        with np.errstate(over="ignore"):
            return np.where(np.isinf(errors), -np.inf, gaps - multiples * errors)

    def means(self) -> tuple[Floats, Floats]:
        """With blocks, these take in the spread between blocks, about the plain and the adjusted mean."""
        errors = np.maximum(np.sqrt(self.score.overlap * self._own_variances), self._floor)
        multiples = self._multiples(
            np.minimum(self.score.own.counts, self._own_freedom + 1), self._own_freedom
        )
        skews = self._own_skews * (not self._gaussian)
        below, above = (errors * (multiples + skew_allowance(multiples, side * skews)) for side in (1, -1))
        return np.minimum(self._own_means, self.centres) - below, np.maximum(
            self._own_means, self.centres
        ) + above


def _per_freedom(scatters: Floats, freedom: Floats) -> Floats:
    """An estimate of a variance; infinite where there is no degree of freedom for it."""
    return np.where(freedom > 0, scatters / np.maximum(freedom, 1), np.inf)


class Welch(Student):
    """Independent arms, each with its own variance."""

    name = "Welch's t intervals"

    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        return self.centres[a] - self.centres[b], self._own_variances[a] + self._own_variances[b]

    def _share(self, a: Ints, b: Ints) -> Floats:
        """Of a, in the variance of each difference."""
        variances = np.clip(self._own_variances, np.finfo(float).tiny, 1e300)
        return variances[a] / (variances[a] + variances[b])

    def counts(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        """The smaller arm's degrees of freedom are proved safe. Welch's are trusted as that arm grows."""
        counts, fewest = super().counts(a, b)
        if self._gaussian:
            return counts, fewest
        share, freedom = self._share(a, b), np.maximum(self._own_freedom, 1)
        welch = 1 / (share**2 / freedom[a] + (1 - share) ** 2 / freedom[b])
        return counts, np.minimum(welch, fewest + np.maximum(fewest - _FEW, 0))

    def _skews(self, a: Ints, b: Ints) -> Floats:
        share = self._share(a, b)
        return share**1.5 * self._own_skews[a] - (1 - share) ** 1.5 * self._own_skews[b]


class Paired(Student):
    """Each pair of arms on the blocks that it shares, with its own variance."""

    name = "paired t intervals"

    def __init__(self, score: Score, level: Level, gaussian: bool) -> None:
        super().__init__(score, level, gaussian)
        assert score.blocked is not None
        self._blocked = score.blocked

    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        counts, gaps, scatters = self._blocked.paired(a, b)
        return gaps, _per_freedom(scatters, counts * (counts - 1))

    def counts(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        counts = np.maximum(self._blocked.layout.shared(a, b), 1)
        return counts, counts - 1

    def _skews(self, a: Ints, b: Ints) -> Floats:
        return skewness_of_mean(*self._blocked.paired_powers(a, b))

    def _hopeless(self) -> float:
        return float(t_quantile(self.level.tail, self._own_freedom.max()))

    def unpaired(self) -> Ints:
        """A row for each pair of arms that share too few blocks for an interval."""
        return np.argwhere(np.triu(self._blocked.layout.shared(*EVERY_PAIR) < 2, 1))


class Pooled(Student):
    """One variance for all arms, from a one-way analysis of variance or, with blocks, a two-way one."""

    def __init__(self, score: Score, level: Level, control: int | None, noisy: Bools) -> None:
        """An arm that is `noisy` was seen to vary more than the others, and keeps its own variance."""
        super().__init__(score, level, gaussian=True)
        own, blocked, arms = score.own, score.blocked, len(score.means)
        self.proved &= not level.many_looks
        scatters, freedom = score.spreads()
        self.freedom = round(freedom.sum())
        self._variance = scatters.sum() / self.freedom if self.freedom else math.inf
        self._excess = np.zeros(arms)
        """What the noisy arms add to the variances of their means."""
        self._excess[noisy] = (
            np.maximum(scatters[noisy] / freedom[noisy] - self._variance, 0) / own.counts[noisy]
        )
        if blocked is None:
            self._own_freedom, self._own_variances = (
                np.full(arms, self.freedom),
                self._variance / own.counts + self._excess,
            )
            self.assumes = "the noise is Gaussian with one variance for all arms"
        else:
            self.assumes = "each value is an arm's effect plus a block's plus Gaussian noise of one variance"
        # Both quantiles are proved for independent means of any precision, and for balanced blocks.
        joint = arms > 1 and not level.many_looks and (blocked is None or blocked.layout.balanced)
        self._joint, self._control = joint, control
        kind = "t" if not joint else "Tukey's" if control is None else "Dunnett's"
        self.name = f"{kind} intervals from a {'one' if blocked is None else 'two'}-way analysis of variance"

    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        means, blocked = self.centres, self.score.blocked
        if blocked is None:
            return means[a] - means[b], self._own_variances[a] + self._own_variances[b]
        factors = blocked.layout.variances[a, b] if isinstance(a, np.ndarray) else blocked.layout.variances
        with np.errstate(invalid="ignore"):
            return means[a] - means[b], factors * max(self._variance, np.finfo(float).tiny) + self._excess[
                a
            ] + self._excess[b]

    def _pair_multiples(self, a: Ints, b: Ints) -> Floats:
        if self._joint:
            return np.full(len(a), self._joint_quantile)
        counts = self.score.own.counts
        return self._multiples(np.minimum(counts[a], counts[b]), np.full(len(a), float(self.freedom)))

    @cached_property
    def _joint_quantile(self) -> float:
        counts, risk = self.score.own.counts, self.level.risk
        if self._control is None:
            return tukey_quantile(risk, len(counts), float(self.freedom))
        others = np.delete(counts, self._control)
        shares = others / (others + (counts[self._control] if self.score.blocked is None else others))
        return dunnett_quantile(risk, shares, float(self.freedom))


class KnownVariance(Method):
    """Independent arms with declared variances, which may be 0."""

    name = "z intervals"
    name_for_means = "z intervals for the means"
    assumes = "the noise is Gaussian with the declared sigma"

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
