"""Gaussian and bounded noise, reduced to an upper bound on each variance that holds at all times."""

import math
from typing import NamedTuple

import numpy as np

from paretoopt.learning.statistics import ArmStatistics, scatter, scatters
from paretoopt.noise.gaussian import LARGEST, SMALLEST
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit, jit_inline

VARIANCE_SHARE = 0.1
"""The part of δ with which some bound on a variance may fail, where any is needed."""
TRUNCATION = 0.003
"""What the logarithm of a mixture loses for each ranged entry, by leaving out its largest bets."""


class VarianceModel(NamedTuple):
    """What is known of the noise before any observation."""

    variance: Floats
    """K×d: σ², NaN if it is unknown, and width²/4 for an objective with a range."""
    width: Floats
    """The width of each objective's range; 0 if it is Gaussian."""
    level: float
    """ln(1/α), α being the chance with which the bound for one entry may ever fail."""
    log_share: float
    """The logarithm of the part of δ that is left for the means."""


def check_scale(noise: ResolvedNoise) -> None:
    """Refuse a sigma or a range whose square would underflow or overflow."""
    extreme = ((noise.sigma > 0) & (noise.sigma < SMALLEST)) | (noise.sigma > LARGEST)
    if extreme.any():
        raise ValueError(
            f"a sigma or range of {noise.sigma[extreme][0]:g} cannot be squared; rescale the objective so "
            f"that it lies between {SMALLEST:g} and {LARGEST:g}"
        )


def new_variance_model(noise: ResolvedNoise, delta: float) -> VarianceModel:
    """The model for the objectives that are Gaussian or have a range. It says nothing true of others."""
    width = np.where([family.ranged for family in noise.families], noise.high - noise.low, 0.0)
    check_scale(noise)
    variance = np.where(width > 0, width**2 / 4, noise.sigma**2)
    entries = np.count_nonzero(np.isnan(variance) | (width > 0))
    if entries:
        level = math.log(entries / VARIANCE_SHARE) - math.log(delta)
        return VarianceModel(variance, width, level, math.log1p(-VARIANCE_SHARE))
    return VarianceModel(variance, width, math.inf, 0.0)


@jit_inline
def _epoch(n: int, level: float) -> tuple[float, float]:
    """The start 2^(j/2) of the epoch that holds n, and its level: it gets 1/((j+1)(j+2)) of α."""
    j = math.floor(2 * math.log2(n))
    return 2.0 ** (j / 2), level + math.log((j + 1) * (j + 2))


@jit_inline
def gaussian_bound(n: int, squares: float, level: float) -> float:
    """The bound a·Q/(ν·ln(1+a) − 2β) of Lemma 1 on an unknown σ², where ν = n − 1."""
    if n < 2 or squares < SMALLEST**2:
        return math.inf
    start, beta = _epoch(n - 1, level)
    ratio = 2 * beta / start
    u = ratio + 1 - math.exp(-math.sqrt(2 * ratio))  # ln(1+a), near its best at the epoch's start.
    if u > 709:  # Its exponential would overflow.
        return math.inf
    return squares * math.expm1(u) / ((n - 1) * u - 2 * beta)


@jit_inline
def _ranged_bound(n: int, squares: float, level: float) -> float:
    """The bound of Lemma 1 on the variance of a law on [0, 1]."""
    beta = 1.04 * _epoch(n, level + math.log(3.0))[1]
    return min((math.sqrt(beta / 2) + math.sqrt(beta + squares)) ** 2 / n, 0.25)


@jit_inline
def _spread(statistics: ArmStatistics, c: int) -> tuple[float, float]:
    """In one objective: the squared range of the arms' means, and their largest empirical variance."""
    low, high = math.inf, -math.inf
    variance = 0.0
    for k, n in enumerate(statistics.counts):
        if n > 0:
            low = min(low, statistics.means[k, c])
            high = max(high, statistics.means[k, c])
            variance = max(variance, scatter(statistics, k, c) / n)
    return (high - low) ** 2, variance


@jit
def bound_variances(model: VarianceModel, statistics: ArmStatistics, bounds: Floats) -> None:
    """Fill `bounds`. With probability 1 − `VARIANCE_SHARE`·δ no variance ever exceeds its entry (Lemma 1).

    A Gaussian whose samples are all equal is a constant, and any bound holds. But such samples more often
    come from rounding or a rare event, so they are taken to vary as much as the other arms suggest.
    """
    for c, width in enumerate(model.width):
        distance, widest = _spread(statistics, c) if math.isnan(model.variance[0, c]) else (0.0, 0.0)
        for k, n in enumerate(statistics.counts):
            bounds[k, c] = model.variance[k, c]
            if math.isnan(bounds[k, c]):
                squares = scatter(statistics, k, c)
                bounds[k, c] = gaussian_bound(
                    n, squares if squares else max(distance, n * widest), model.level
                )
            elif width > 0 and n > 0:
                bounds[k, c] = width**2 * _ranged_bound(n, scatter(statistics, k, c) / width**2, model.level)


def proxy(n: Floats, variance: Floats, width: Floats, cap: float) -> Floats:
    """The V of Lemma 2: a sum of n samples has a log moment generating function of at most a²V/2.

    The objective has a range, and this is Hoeffding's bound or, if less, Bernstein's. The latter holds for
    |a|·√V ≤ √(2·cap) + 3, so a cost that is computed from it counts only up to `cap`.
    """
    reach = (math.sqrt(2 * cap) + 3) * width / 6
    return np.minimum((reach + np.sqrt(reach * reach + n * variance)) ** 2, n * width * width / 4)


def bounded_divergence(noise: ResolvedNoise, delta: float, statistics: ArmStatistics) -> Divergence | None:
    """The divergence of a known Gaussian, and else the Gaussian one at the bounds on the variances.

    It is None while some variance has no bound. Noise that has none at all is charged by its guesses.
    """
    if noise.known_gaussian:
        return noise.divergence
    if noise.sub_gaussian:
        variances = np.empty(noise.sigma.shape)
        bound_variances(new_variance_model(noise, delta), statistics, variances)
    else:
        variances = noise.guess_variances(statistics.counts, statistics.means, scatters(statistics))
    return Divergence.gaussian(np.sqrt(variances)) if variances.max() < math.inf else None
