"""Counts of events."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from paretoopt.noise.laws import Laws, Moments
from paretoopt.noise.resolved import Axis, Model, ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats

_LARGEST_STAKE = 0.5
"""Each event multiplies a bet's wealth by 1 − stake, so by no less than a half."""
_STEPS = np.arange(32)[:, None, None]
_LOG_RATIOS = 4 * 0.5**_STEPS
"""An interval mixes bets that the mean is larger, and smaller, by the exponentials of these."""
_LOG_WEIGHTS = -np.log(2 * (_STEPS + 1) * (_STEPS + 2))


@dataclass(frozen=True, eq=False)
class Poisson(Model):
    """Poisson counts, with any dependence between objectives.

    Moving a mean from μ to λ costs μ·ln(μ/λ) + λ − μ.

    Examples:
        >>> means = [[2], [0]]  # They meet at 1, which costs (2·ln 2 − 1) + 1.
        >>> round(po.best_response(means, [1, 1], noise=po.Poisson()).value, 4)
        1.3863
    """

    def _resolve(self, arms: Axis, objectives: Axis) -> ResolvedNoise:
        return ResolvedNoise((Counts(),) * objectives[0], np.ones((arms[0], objectives[0])))


@dataclass(frozen=True)
class Counts(Laws):
    low = 0.0
    poisson = True

    @property
    def support(self) -> str:
        return "a whole number from 0"

    def impossible(self, values: Floats) -> Bools:
        return (values < 0) | (values % 1 != 0)

    def log_factors(self, stakes: Floats, centres: Floats, values: Floats, variances: Floats) -> Floats:
        """The likelihood ratio of Lemma 5."""
        return stakes * centres + values * np.log1p(-stakes)

    def stake_limits(self, centres: Floats) -> tuple[float, float]:
        return -math.inf, _LARGEST_STAKE

    def guess_variances(self, moments: Moments) -> Floats:
        """The empirical mean, with half an imagined event."""
        return moments.means + 0.5 / moments.counts

    def intervals(self, moments: Moments, level: float) -> tuple[Floats, Floats]:
        """Where no term of a mixture of likelihood ratios has reached the level on its own (Theorem 5)."""
        gains, needed = moments.means * _LOG_RATIOS, (level - _LOG_WEIGHTS) / moments.counts
        low = ((gains - needed) / np.expm1(_LOG_RATIOS)).max(axis=0)
        high = ((gains + needed) / -np.expm1(-_LOG_RATIOS)).min(axis=0)
        return np.maximum(low, 0.0), high
