"""The best response for a Pareto front: the cheaper of a removal and an addition."""

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.backends.closed_form.addition import add, cheapest_addition
from paretoopt_solvers.backends.closed_form.membership import sort_by
from paretoopt_solvers.backends.closed_form.metric import Metric, kl, new_metric, rate
from paretoopt_solvers.backends.closed_form.removal import cheapest_removal, remove
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit, jit_helper, jit_inline

ARM, RIVAL, SOLVED = range(3)
LONG_FRONT = 8
"""From this many arms on, a front in two objectives is worth sorting."""


class FrontSearch(NamedTuple):
    """A metric, and the last best response under it."""

    metric: Metric
    alternative: Floats
    gradient: Floats
    found: Ints
    """The arm removed or added; the rival that removes it, or −1; and the number of pieces solved."""
    phi: Ints
    """After an addition, the objective in which the arm beats each member."""


class Arms(NamedTuple):
    """The arms, by their part in an answer."""

    order: Ints
    """All of them, members first."""
    front: Ints
    rivals: Ints
    """The members, and the arms that may remove one."""
    staircase: bool
    """Whether d is 2 and the members are sorted. Under independent noise only neighbours then count, since
    two arms cannot meet without one passing those between."""


def new_search(divergence: Divergence, sign: Floats, epsilon: Floats) -> FrontSearch:
    return search_under(new_metric(divergence, sign, epsilon))


def search_under(metric: Metric) -> FrontSearch:
    arms, objectives = metric.precision.shape
    found, phi = np.empty(3, np.int64), np.empty(arms, np.int64)
    return FrontSearch(metric, np.empty((arms, objectives)), np.empty(arms), found, phi)


@jit_helper
def _split(member: Bools) -> tuple[Ints, int]:
    """All the arms, members first, and the number of members."""
    arms = np.empty(len(member), np.int64)
    size = 0
    last = len(member) - 1
    for arm in range(len(member)):
        if member[arm]:
            arms[size] = arm
            size += 1
        else:
            arms[last] = arm
            last -= 1
    return arms, size


@jit_helper
def arms_of(metric: Metric, means: Floats, member: Bools) -> Arms:
    order, size = _split(member)
    staircase = means.shape[1] == 2 and size >= LONG_FRONT and metric.movable and not metric.tolerant
    if staircase:
        sort_by(means, metric.scale, order[:size])
    return Arms(order, order[:size], order[: len(order) if metric.tolerant else size], staircase)


@jit
def nearest_alternative(search: FrontSearch, means: Floats, weights: Floats, member: Bools) -> float:
    """The least cost at which `member` is a wrong answer. If it is finite, `search` holds the rest.

    NaN means that the search gave up.
    """
    metric, lam = search.metric, search.alternative
    arms, front, rivals, staircase = arms_of(metric, means, member)
    size = len(front)
    outsiders = arms[size:]
    best, arm, rival = cheapest_removal(metric, means, weights, front, rivals, 1 if staircase else len(arms))
    pieces = 2 * size - 2 if staircase else size * (len(rivals) - 1)
    added = -1
    reached = np.zeros(means.shape[1])
    if best > 0:
        best, added, solved = cheapest_addition(
            metric, means, weights, outsiders, front, staircase, best, reached, search.phi
        )
        pieces += solved
    search.found[SOLVED] = pieces
    if not best < math.inf:
        return best
    for k in range(len(means)):
        for c in range(means.shape[1]):
            lam[k, c] = means[k, c]
    if added >= 0:
        search.found[ARM], search.found[RIVAL] = added, -1
        add(metric, means, added, front, reached, lam, search.phi)
    else:
        search.found[ARM], search.found[RIVAL] = arm, rival
        remove(metric, means, weights, arm, rival, lam)
    for k in range(len(means)):
        search.gradient[k] = divergence_at(metric, means, weights, lam, k)
    return best


@jit_inline
def divergence_at(metric: Metric, means: Floats, weights: Floats, lam: Floats, k: int) -> float:
    """Arm k's divergence from its means to `lam`."""
    term = 0.0
    for c in range(means.shape[1]):
        if lam[k, c] != means[k, c]:
            low, scale = metric.low[c], metric.scale[c]
            if math.isnan(low):
                term += 0.5 * metric.precision[k, c] * ((lam[k, c] - means[k, c]) * scale) ** 2
            else:
                # A rate that pays for its move never reaches 0 or 1, although it may round to it.
                pays = weights[k] * metric.precision[k, c] > 0
                grain = 1e-15 * max(abs(low), abs(metric.high[c])) if pays else 0.0
                lam[k, c] = min(lam[k, c], max(metric.high[c] - grain, means[k, c]))
                lam[k, c] = max(lam[k, c], min(low + 1e-15 * abs(low) * (grain > 0), means[k, c]))
                term += kl(rate(means[k, c], low, scale), rate(lam[k, c], low, scale))
    return term


@jit
def addition_cost(
    search: FrontSearch, means: Floats, weights: Floats, arm: int, rivals: Bools, cutoff: float
) -> float:
    """The least cost at which no marked rival dominates the arm, or `cutoff` if that is less."""
    arms, size = _split(rivals)
    outsider = np.full(1, arm, np.int64)
    reached = np.empty(means.shape[1])
    staircase = size < 0  # A literal False would compile the whole search again.
    cost, _, _ = cheapest_addition(
        search.metric, means, weights, outsider, arms[:size], staircase, cutoff, reached, search.phi
    )
    return cost
