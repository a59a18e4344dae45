"""By how many standard errors an interval reaches out: Student's, Lai's, Tukey's, Dunnett's and Hall's.

An undeclared law gets two safeguards. Hall's correction widens the long side of a skewed interval, and
never narrows the other; from 20 rows on, a skewness within 2.5 standard errors of 0 counts as none. And
Welch's degrees of freedom are capped, at the smaller arm's n − 1 up to five rows and at 2n − 6 beyond.
"""

from __future__ import annotations

import functools
import math

import numpy as np
from scipy.special import gammainccinv, ndtr, stdtrit

from paretoopt_solvers.arrays import Floats

_PRIORS = ((10.0, 0.94), (0.5, 0.04), (1 / 32, 0.02))
"""For how many samples each prior of a mixture counts, and its weight. The last two serve a few rows."""
_LEAST_EXACT_RISK = 1e-6
"""The integrals have an absolute error near 1e-10. Below this risk, Bonferroni's bound is used."""
_MOST_FREEDOM = 99_999
"""Beyond this, SciPy would take the variance for known."""
_FARTHEST_EXPANSION = 3.0
"""Hall's expansion is evaluated no farther out. Beyond, it magnifies the noise in a sample's skewness."""


def t_quantile(tail: float, freedom: Floats | float) -> Floats:
    """The value that Student's t exceeds with this chance; infinite with no degree of freedom."""
    quantile = stdtrit(np.maximum(freedom, 1), tail)  # Far in the tail it overflows, to either sign.
    return np.where(np.greater(freedom, 0), np.abs(quantile), np.inf)


def least_log_mixture(counts: Floats) -> Floats:
    """A lower bound on the logarithm of the normal or the t mixture, whatever the samples."""
    return np.max([math.log(weight) - np.log1p(counts / prior) / 2 for prior, weight in _PRIORS], axis=0)


def normal_boundary(level: Floats | float, counts: Floats) -> Floats:
    """The least |z| at which some term of Robbins's normal mixture reaches exp(level)."""
    squares = [
        (1 + prior / counts) * (2 * (level - math.log(weight)) + np.log1p(counts / prior))
        for prior, weight in _PRIORS
    ]
    return np.sqrt(np.maximum(np.min(squares, axis=0), 0.0))


def t_boundary(level: Floats | float, counts: Floats, freedom: Floats) -> Floats:
    """The least |t| at which some term of Lai's t mixture reaches exp(level); infinite if none can."""
    squares = []
    for prior, weight in _PRIORS:
        share = prior / (prior + counts)
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            excess = np.expm1((2 * (level - math.log(weight)) - np.log(share)) / (freedom + 1))
            room = 1 - share * (1 + excess)
            squares.append(np.where((room > 0) & (freedom > 0), freedom * excess / room, np.inf))
    return np.sqrt(np.maximum(np.min(squares, axis=0), 0.0))


def skew_allowance(multiple: Floats, skewness: Floats) -> Floats:
    """By how many standard errors Hall's transformation lowers a lower bound on an estimate this skewed.

    It is 0 unless the long tail is the lower one, so that no side of an interval is ever narrowed. An
    expansion is a small correction, so it is never taken to exceed the quantile that it corrects.
    """
    x, gamma = np.minimum(multiple, _FARTHEST_EXPANSION), np.minimum(skewness, -1e-6)
    corrected = 3 / gamma * (np.cbrt(1 + gamma * (x - gamma / 6)) - 1)
    return np.where(skewness < -1e-6, np.clip(corrected - x, 0.0, x), 0.0)


@functools.lru_cache(maxsize=64)
def tukey_quantile(risk: float, arms: int, freedom: float) -> float:
    """The value that the largest |t| among all pairs of equally precise means exceeds with this chance.

    It lies below Bonferroni's quantile, and is found by counting ever fewer pairs in that. This takes a few
    integrals, where SciPy's own quantile takes dozens, some so far from the tail that they do not converge.
    """
    ends = float(arms * (arms - 1))
    high = float(t_quantile(risk / ends, freedom))
    if arms < 3 or risk < _LEAST_EXACT_RISK or not freedom:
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


def dunnett_quantile(risk: float, shares: Floats, freedom: float) -> float:
    """The value that the largest |t| of the arms against one control exceeds with this chance.

    `shares` has, for each arm, the control's share of the variance of their difference. Given the control's
    error and the pooled variance, the arms are independent, so the chance is an integral over those two.
    """
    high = float(t_quantile(risk / (2 * len(shares)), freedom))
    if len(shares) < 2 or risk < _LEAST_EXACT_RISK or not freedom:
        return high
    from scipy.optimize import brentq

    # A smaller share only raises the quantile. Rounding down keeps the integrand smooth, and the shares few.
    shares, times = np.unique(np.floor(np.minimum(shares, 0.99) * 200 + 1e-9) / 200, return_counts=True)
    scores = np.linspace(-7, 7, 281)
    weights = np.exp(-(scores**2) / 2) / np.exp(-(scores**2) / 2).sum()
    sigmas = np.sqrt(2 * gammainccinv(freedom / 2, ndtr(scores)) / freedom)[:, None]

    def excess(t: float) -> float:
        inside = np.ones((len(scores), len(scores)))
        for share, arms in zip(shares, times, strict=True):
            shift, spread = math.sqrt(share) * scores, math.sqrt(1 - share)
            inside *= (ndtr((shift + t * sigmas) / spread) - ndtr((shift - t * sigmas) / spread)) ** arms
        return float(weights @ (1 - inside) @ weights) - risk

    if excess(high) >= 0:
        return high
    return brentq(excess, 0.99 * float(t_quantile(risk / 2, freedom)), high, rtol=1e-9)
