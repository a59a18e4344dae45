"""Put an arm on the front: it comes to beat each of its rivals in some objective."""

import math

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.closed_form.branching import Addition, branch_and_bound
from paretoopt_solvers.backends.closed_form.metric import Metric, kl, meeting_cost, rate, stiffness
from paretoopt_solvers.backends.closed_form.sweep import sweep
from paretoopt_solvers.jit import jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals


@jit_inline
def gap_to(metric: Metric, means: Floats, arm: int, rival: int, c: int) -> float:
    """How far the rival is above the arm; inf if neither can move and the arm is not strictly ahead."""
    gap = (means[rival, c] - means[arm, c]) * metric.scale[c]
    if (
        not metric.movable
        and gap >= 0
        and min(metric.precision[arm, c], metric.precision[rival, c]) == math.inf
    ):
        return math.inf
    return gap


@jit_inline
def dominates(metric: Metric, means: Floats, arm: int, rival: int) -> bool:
    """Whether the rival is in the arm's way. Only such rivals matter, as the arm only rises."""
    above = equal = True
    for c in range(means.shape[1]):
        above &= gap_to(metric, means, arm, rival, c) > 0
        equal &= means[rival, c] == means[arm, c]
    return above and not equal


@jit_inline
def passing_cost(metric: Metric, means: Floats, weights: Floats, arm: int, rival: int) -> float:
    """The cost of passing one dominator, which bounds the cost of passing them all."""
    cost = math.inf
    for c in range(means.shape[1]):
        gap = gap_to(metric, means, arm, rival, c)
        if gap < math.inf:
            a = stiffness(weights[arm], metric.precision[arm, c])
            b = stiffness(weights[rival], metric.precision[rival, c])
            start = rate(means[arm, c], metric.low[c], metric.scale[c])
            cost = min(cost, meeting_cost(a, b, gap, start, metric.scale[c]))
    return cost


@jit_inline
def _staircase_under(metric: Metric, means: Floats, arm: int, rivals: Ints, c: int) -> int:
    """How many steps of a staircase are not above the arm in objective c."""
    low, high = 0, len(rivals)
    while low < high:
        middle = (low + high) // 2
        if gap_to(metric, means, arm, rivals[middle if c == 0 else len(rivals) - 1 - middle], c) > 0:
            high = middle
        else:
            low = middle + 1
    return low


@jit_inline
def cheapest_addition(
    metric: Metric,
    means: Floats,
    weights: Floats,
    outsiders: Ints,
    rivals: Ints,
    staircase: bool,
    cutoff: float,
    reached: Floats,
    dominators: Ints,
) -> tuple[float, int, int]:
    """The least cost below `cutoff` of adding one of the outsiders, that arm or −1, and the pieces solved.

    The levels that it reaches are written to `reached`. With `staircase`, d is 2 and the rivals rise in
    objective 0 and fall in objective 1. `dominators` is work space.
    """
    best, added = cutoff, -1
    pieces = work = 0
    blocker = -1  # The last rival that was too costly to pass. It is likely to be so for the next arm too.
    for arm in outsiders:
        if blocker >= 0 and dominates(metric, means, arm, blocker):  # noqa: SIM102
            if passing_cost(metric, means, weights, arm, blocker) >= best:
                continue
        first, last = 0, len(rivals)
        count = 0
        work = heed_signals(work + len(rivals) * means.shape[1])
        if staircase:
            first = _staircase_under(metric, means, arm, rivals, 0)
            last -= _staircase_under(metric, means, arm, rivals, 1)
        for n in range(first, last):
            if dominates(metric, means, arm, rivals[n]):
                if passing_cost(metric, means, weights, arm, rivals[n]) >= best:
                    blocker = rivals[n]
                    break
                dominators[count] = rivals[n]
                count += 1
        else:
            cost, solved = _solve_addition(
                metric, means, weights, arm, dominators[:count], staircase, best, reached
            )
            pieces += solved
            work += solved * count * means.shape[1]
            if math.isnan(cost):
                return cost, -1, pieces
            if cost < best:
                best, added = cost, arm
    return best, added, pieces


@jit_helper
def _solve_addition(
    metric: Metric,
    means: Floats,
    weights: Floats,
    arm: int,
    dominators: Ints,
    staircase: bool,
    cutoff: float,
    reached: Floats,
) -> tuple[float, int]:
    m, d = len(dominators), means.shape[1]
    addition = Addition(
        gaps=np.empty((m, d)), stiffness=np.empty((m + 1, d)), start=np.empty(d), scale=metric.scale
    )
    their_weights = np.empty(m)
    for c in range(d):
        addition.start[c] = rate(means[arm, c], metric.low[c], metric.scale[c])
        addition.stiffness[m, c] = stiffness(weights[arm], metric.precision[arm, c])
        for n, rival in enumerate(dominators):
            addition.gaps[n, c] = gap_to(metric, means, arm, rival, c)
            addition.stiffness[n, c] = stiffness(weights[rival], metric.precision[rival, c])
            their_weights[n] = weights[rival]
    if staircase:
        return sweep(addition, cutoff, reached)
    return branch_and_bound(addition, their_weights, metric.cells, cutoff, reached)


@jit_inline
def add(
    metric: Metric, means: Floats, arm: int, rivals: Ints, reached: Floats, lam: Floats, phi: Ints
) -> None:
    """Raise the arm in `lam`, which holds the means, and bring each rival down in its cheapest objective."""
    d = means.shape[1]
    for c in range(d):
        lam[arm, c] += reached[c] / metric.scale[c]
    for rival in rivals:
        least = nearest = math.inf
        phi[rival] = 0
        for c in range(d):
            left = gap_to(metric, means, arm, rival, c) - reached[c]
            low, scale = metric.low[c], metric.scale[c]
            if not left > 0 or metric.precision[rival, c] == 0:
                cost = 0.0
            elif math.isnan(low):
                cost = 0.5 * left * left * metric.precision[rival, c]
            else:
                cost = kl(rate(means[rival, c], low, scale), rate(lam[arm, c], low, scale))
                cost *= metric.precision[rival, c]
            if cost < least or (cost == least and left < nearest):
                least, nearest = cost, left
                phi[rival] = c
        c = phi[rival]
        if nearest <= 0 and (means[rival, c] - lam[arm, c]) * metric.scale[c] > 0:
            lam[arm, c] = means[rival, c]  # Rounding left the arm just short of a rival that stays put.
    for rival in rivals:
        c = phi[rival]
        if (means[rival, c] - lam[arm, c]) * metric.scale[c] > 0:
            lam[rival, c] = lam[arm, c]
