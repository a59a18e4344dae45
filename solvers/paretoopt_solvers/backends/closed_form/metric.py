"""What it costs to close a gap between two means. Every move of the front is made of these."""

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit_helper, jit_inline


class Metric(NamedTuple):
    """A divergence with independent objectives, as the kernels read it."""

    scale: Floats
    """Turns a difference of means into a gap: larger is better, and the unit is σ or the range."""
    low: Floats
    high: Floats
    """An objective's range; `low` is NaN if it is Gaussian."""
    epsilon: Floats
    """The tolerance, in the means' units, negated for an objective to minimise."""
    precision: Floats
    """K×d: (the objective's unit / σ)², and inf for an entry that cannot move.

    Under weights by cell, it is multiplied by the entry's weight over its arm's."""
    softest: float
    """No precision is less than this."""
    tolerant: bool
    """Whether any ε is positive."""
    movable: bool
    """Whether every entry can move."""
    cells: bool
    """Whether a rival's cheapest objective is that of its smallest gap, so that only admissible φ matter."""


def new_metric(divergence: Divergence, sign: Floats, epsilon: Floats, parts: Floats | None = None) -> Metric:
    """Under weights by cell, `parts` has each entry's weight over its arm's, from 0 to 1."""
    largest = divergence.sigma.max(axis=0)
    unit = np.where(largest > 0, largest, 1.0)
    with np.errstate(divide="ignore"):
        precision = (unit / divergence.sigma) ** 2
    if parts is not None:
        np.multiply(precision, parts, out=precision, where=divergence.sigma > 0)
    noisy = precision[:, largest > 0]
    return Metric(
        scale=sign / unit,
        low=np.where(divergence.ranged, divergence.low, np.nan),
        high=divergence.high,
        epsilon=sign * epsilon,
        precision=precision,
        softest=float(precision.min(initial=1.0)),
        tolerant=bool(epsilon.any()),
        movable=bool(divergence.sigma.all()),
        cells=bool(not divergence.ranged.any() and (noisy == noisy[:, :1]).all()),
    )


@jit_inline
def stiffness(weight: float, precision: float) -> float:
    """How hard an entry is to move. One that cannot move stays put even at weight 0."""
    return weight * precision if precision < math.inf else math.inf


@jit_inline
def rate(mean: float, low: float, scale: float) -> float:
    """A mean's place in its range, from 0 to 1; NaN for a Gaussian objective."""
    return (mean - low) * abs(scale)


@jit_inline
def share(a: float, b: float) -> float:
    """The part of a gap that a point of stiffness a covers to meet one of stiffness b."""
    return 1.0 if a == 0 or b == math.inf else b / (a + b)


@jit_inline
def meeting_cost(a: float, b: float, gap: float, start: float, scale: float) -> float:
    """The cost for a point of stiffness a to meet one of stiffness b, `gap` above it, at their weighted mean.

    It is ½·h(a, b)·gap² with h(a, b) = ab/(a+b) or, if the lower point has the rate `start`, the weighted
    sum of two kl. For a pool of points at its mean it is what joining adds, as in Ward's formula.
    This is the midpoint lemma of `docs/oracle.md`.
    """
    if not math.isnan(start):
        return _kl_meeting_cost(a, b, start, math.copysign(gap, scale))
    return 0.5 * gap * gap * (b if a == math.inf else a * share(a, b))


@jit_helper
def _kl_meeting_cost(a: float, b: float, p: float, move: float) -> float:
    if a == 0 or b == 0:
        return 0.0
    to_q, to_p = share(a, b), share(b, a)
    q = min(max(p + move, 0.0), 1.0)
    p = min(max(p, 0.0), 1.0)
    x = to_p * p + to_q * q
    rest = to_p * (1 - p) + to_q * (1 - q)
    return a * _kl(p, x, rest, to_q * move) + b * _kl(q, x, rest, -to_p * move)


@jit_inline
def _kl(p: float, x: float, rest: float, move: float) -> float:
    """Returns kl(p, x), given 1 − x and x − p as well, so that nothing cancels."""
    return bregman(p, x, move) + bregman(1 - p, rest, -move)


@jit_inline
def bregman(p: float, x: float, move: float) -> float:
    """Returns p·ln(p/x) + x − p, by its series where the move is small."""
    if p <= 0:
        return max(move, 0.0)
    t = move / p
    if abs(t) < 1e-3:
        return p * t * t * (1 / 2 - t * (1 / 3 - t * (1 / 4 - t * (1 / 5 - t / 6))))
    return move - p * (math.log1p(t) if t > -0.5 else np.log(x / p))


@jit_helper
def kl(p: float, x: float) -> float:
    """The Bernoulli divergence from p to x."""
    x = min(max(x, 0.0), 1.0)
    return _kl(min(max(p, 0.0), 1.0), x, 1 - x, x - p)


@jit_helper
def kl_margin(a: float, p: float, b: float, q: float, margin: float) -> tuple[float, float]:
    """The least a·kl(p, x) + b·kl(q, x + margin) and its x, given q < p + margin. Bisects on the slope."""
    if margin > 1:
        return math.inf, p
    low, high = max(q - margin, 0.0), min(p, 1 - margin)
    x = low if a == 0 else high
    if a > 0 and b > 0:
        for _ in range(64):
            x = 0.5 * (low + high)
            y = x + margin
            if a * (x - p) * y * (1 - y) + b * (y - q) * x * (1 - x) > 0:
                high = x
            else:
                low = x
    return (a * kl(p, x) if a > 0 else 0.0) + (b * kl(q, x + margin) if b > 0 else 0.0), x


class Pool(NamedTuple):
    """Points that end at one level in one objective. Levels are gaps from the added arm's own mean."""

    stiffness: float
    level: float
    cost: float


@jit_inline
def merged(lower: Pool, upper: Pool, start: float, scale: float) -> Pool:
    """Both pools at their common mean. `start` is the rate at level 0, or NaN for a Gaussian objective.

    Merging an arm with each rival that is still above it gives the optimum, by the pooling lemma.
    """
    gap = upper.level - lower.level
    here = start + math.copysign(lower.level, scale)
    cost = lower.cost + upper.cost + meeting_cost(lower.stiffness, upper.stiffness, gap, here, scale)
    part = share(lower.stiffness, upper.stiffness)
    level = upper.level if part == 1 else lower.level + part * gap
    return Pool(lower.stiffness + upper.stiffness, level, cost)
