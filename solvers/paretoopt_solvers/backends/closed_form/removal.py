"""Take an arm off the front: a rival comes to dominate it, by the margin ε."""

import math

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.closed_form.metric import (
    Metric,
    kl_margin,
    meeting_cost,
    rate,
    share,
    stiffness,
)
from paretoopt_solvers.jit import jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals


@jit_inline
def lead_over(metric: Metric, means: Floats, arm: int, rival: int, c: int) -> float:
    """How far the rival is from leading the arm by ε."""
    return (means[arm, c] - means[rival, c] + metric.epsilon[c]) * metric.scale[c]


@jit_helper
def _rates_meet(
    metric: Metric, means: Floats, weights: Floats, arm: int, rival: int, c: int
) -> tuple[float, float]:
    """The cost of a margin between two rates, and the mean at which the arm ends."""
    low, scale = metric.low[c], metric.scale[c]
    p = rate(means[arm, c], low, scale)
    q = rate(means[rival, c], low, scale)
    margin = metric.epsilon[c] * scale
    a, b = weights[arm] * metric.precision[arm, c], weights[rival] * metric.precision[rival, c]
    if scale > 0:
        cost, x = kl_margin(a, p, b, q, margin)
        return cost, low + x / scale
    cost, x = kl_margin(b, q, a, p, margin)
    return cost, low - (x + margin) / scale


@jit_inline
def removal_cost(
    metric: Metric, means: Floats, weights: Floats, arm: int, rival: int, cutoff: float
) -> float:
    """The cost for a rival to dominate an arm, added up only as far as `cutoff`.

    They meet at their weighted mean wherever the arm is ahead, by the midpoint lemma.
    """
    cost = 0.0
    twins = not (metric.tolerant or metric.movable)  # Equal arms that cannot move never dominate each other.
    for c in range(means.shape[1]):
        lead = lead_over(metric, means, arm, rival, c)
        twins = twins and lead == 0 and min(metric.precision[arm, c], metric.precision[rival, c]) == math.inf
        if lead > 0:
            start = rate(means[rival, c], metric.low[c], metric.scale[c])
            if metric.epsilon[c] != 0 and not math.isnan(start):
                cost += _rates_meet(metric, means, weights, arm, rival, c)[0]
            else:
                a = stiffness(weights[rival], metric.precision[rival, c])
                b = stiffness(weights[arm], metric.precision[arm, c])
                cost += meeting_cost(a, b, lead, start, metric.scale[c])
            if cost >= cutoff:
                break
    return math.inf if twins else cost


@jit_inline
def _cost_bound(metric: Metric, means: Floats, weights: Floats, arm: int, rival: int) -> float:
    """The cost if every entry were as noisy as the noisiest: a lower bound that needs no branch."""
    squares = 0.0
    for c in range(means.shape[1]):
        squares += max(lead_over(metric, means, arm, rival, c), 0.0) ** 2
    return 0.5 * metric.softest * squares * weights[arm] * (weights[rival] / (weights[arm] + weights[rival]))


@jit_inline
def cheapest_removal(
    metric: Metric, means: Floats, weights: Floats, front: Ints, rivals: Ints, reach: int
) -> tuple[float, int, int]:
    """The cost, the arm and the rival, over pairs at most `reach` places apart in `front` and `rivals`."""
    best, removed, by = math.inf, -1, -1
    work = 0
    for n, arm in enumerate(front):
        work = heed_signals(work + min(2 * reach, len(rivals)) * means.shape[1])
        for m in range(max(n - reach, 0), min(n + reach + 1, len(rivals))):
            if rivals[m] != arm and not _cost_bound(metric, means, weights, arm, rivals[m]) > best:
                cost = removal_cost(metric, means, weights, arm, rivals[m], best)
                if cost < best:
                    best, removed, by = cost, arm, rivals[m]
    return best, removed, by


@jit_inline
def remove(metric: Metric, means: Floats, weights: Floats, arm: int, rival: int, lam: Floats) -> None:
    """Move the two arms in `lam`, which holds the means."""
    for c in range(means.shape[1]):
        if lead_over(metric, means, arm, rival, c) > 0:
            margin = metric.epsilon[c]
            a = stiffness(weights[arm], metric.precision[arm, c])
            b = stiffness(weights[rival], metric.precision[rival, c])
            if margin != 0 and not math.isnan(metric.low[c]):
                lam[arm, c] = _rates_meet(metric, means, weights, arm, rival, c)[1]
                lam[rival, c] = lam[arm, c] + margin
            elif a >= b:  # Start from the stiffer arm, whose small move would otherwise be rounded away.
                lam[arm, c] += share(a, b) * (means[rival, c] - means[arm, c] - margin)
                lam[rival, c] = lam[arm, c] + margin
            else:
                lam[rival, c] += share(b, a) * (means[arm, c] - means[rival, c] + margin)
                lam[arm, c] = lam[rival, c] - margin
