"""The arms' scores: their means in the coordinates in which dominance is plain."""

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.jit import jit_helper, jit_inline

SWEEPS = 8


class Scores(NamedTuple):
    counts: Floats
    means: Floats
    """K×m empirical means, larger being better; −inf for an arm with no observation."""
    variances: Floats
    """K×m bounds on the variance of one sample."""


def new_scores(arms: int, columns: int) -> Scores:
    return Scores(np.zeros(arms), np.zeros((arms, columns)), np.zeros((arms, columns)))


@jit_inline
def set_scores(scores: Scores, counts: np.ndarray, means: Floats, axes: Floats) -> None:
    """Set the counts, and the scores to `axes` times the means."""
    for k in range(len(counts)):
        scores.counts[k] = counts[k]
        for row in range(len(axes)):
            score = 0.0 if counts[k] else -math.inf
            for c in range(axes.shape[1]):
                score += axes[row, c] * means[k, c]
            scores.means[k, row] = score


@jit_inline
def squared_error(scores: Scores, arm: int, c: int) -> float:
    """The variance of an arm's mean score."""
    return scores.variances[arm, c] / scores.counts[arm] if scores.counts[arm] else math.inf


@jit_inline
def are_twins(scores: Scores, a: int, b: int) -> bool:
    """Whether two arms are known to be equal, so that neither dominates the other."""
    for c in range(scores.means.shape[1]):
        exact = squared_error(scores, a, c) + squared_error(scores, b, c) == 0
        if not exact or scores.means[a, c] != scores.means[b, c]:
            return False
    return True


@jit_helper
def positions(marked: Bools) -> Ints:
    """The positions that are marked. NumPy's own function takes Numba seconds to compile."""
    found = np.empty(len(marked), np.int64)
    size = 0
    for position in range(len(marked)):
        if marked[position]:
            found[size] = position
            size += 1
    return found[:size]


@jit_inline
def _covariance(scores: Scores, covariance: Floats, arm: int, c: int, other: int) -> float:
    if len(covariance):
        return covariance[arm, c, other]
    return scores.variances[arm, c] if c == other else 0.0


@jit_inline
def widest_direction(
    scores: Scores, covariance: Floats, a: int, b: int, margin: Floats, direction: Floats
) -> tuple[float, float, float]:
    """Fill `direction` with about the u ≥ 0 along which a + margin leads b by the most standard errors.

    `covariance` is that of the scores, or empty if they are independent. Returns the lead along u, and the
    variance along u of one sample of a and of b.
    """
    counts, means, columns = scores.counts, scores.means, len(margin)
    for c in range(columns):
        direction[c] = 0.0
    for _ in range(SWEEPS if len(covariance) else 1):
        for c in range(columns):
            slope = means[a, c] - means[b, c] + margin[c]
            if len(covariance):
                for n in range(columns):
                    shared = covariance[a, c, n] / counts[a] + covariance[b, c, n] / counts[b]
                    slope -= direction[n] * shared
            error = squared_error(scores, a, c) + squared_error(scores, b, c)
            if error > 0:
                direction[c] = max(direction[c] + slope / error, 0.0)
    gap = of_a = of_b = 0.0
    for c in range(columns):
        gap += direction[c] * (means[a, c] - means[b, c] + margin[c])
        first, end = (0, columns) if len(covariance) else (c, c + 1)
        for n in range(first, end if direction[c] != 0 else first):
            of_a += direction[c] * direction[n] * _covariance(scores, covariance, a, c, n)
            of_b += direction[c] * direction[n] * _covariance(scores, covariance, b, c, n)
    return gap, of_a, of_b
