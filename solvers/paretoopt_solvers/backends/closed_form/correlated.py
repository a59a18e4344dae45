"""The front under a covariance. Bounds dismiss nearly every piece, and the rest are searched as small trees.

A row of the front compares two arms in one objective, so the cost of meeting it alone depends on their
variances only. The bounds for independent objectives therefore hold here too.
"""

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.backends.closed_form.addition import dominates, gap_to, passing_cost
from paretoopt_solvers.backends.closed_form.metric import Metric, meeting_cost, stiffness
from paretoopt_solvers.backends.closed_form.moves import NODE_WORK, Moves, move_arm, new_moves
from paretoopt_solvers.backends.closed_form.removal import lead_over, removal_cost
from paretoopt_solvers.backends.closed_form.search import ARM, RIVAL, SOLVED, Arms, arms_of, search_under
from paretoopt_solvers.backends.closed_form.small_trees import Found, solve_small_tree
from paretoopt_solvers.backends.flat_tree import ALL, ANY
from paretoopt_solvers.jit import jit, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals

SWEEPS = 4
"""Passes of coordinate ascent towards the direction that bounds a removal best."""
ROUNDING = 1e-10
"""A direction's variance is raised by this share of its terms, so that rounding never dismisses a piece."""


class Correlations(NamedTuple):
    factors: Floats
    covariances: Floats
    """K×d×d each: the divergence's L_k, and the covariances of the gaps in the metric's units."""


class CorrelatedSearch(NamedTuple):
    """The fields of a `FrontSearch`, whose metric has the variances alone, and the correlations."""

    metric: Metric
    alternative: Floats
    gradient: Floats
    found: Ints
    phi: Ints
    correlations: Correlations
    direction: Floats
    """Work space for d numbers."""


def new_correlations(metric: Metric, factors: Floats) -> Correlations:
    scaled = factors * metric.scale[:, None]
    return Correlations(np.array(factors, float, order="C"), scaled @ scaled.transpose(0, 2, 1))


def correlated_search(metric: Metric, correlations: Correlations) -> CorrelatedSearch:
    return CorrelatedSearch(*search_under(metric), correlations, np.empty(len(metric.scale)))


@jit_inline
def _error(search: CorrelatedSearch, weights: Floats, arm: int, rival: int, c: int, other: int) -> float:
    """The covariance of two gaps between these arms, at these weights."""
    covariances = search.correlations.covariances
    return covariances[arm, c, other] / weights[arm] + covariances[rival, c, other] / weights[rival]


@jit_inline
def _one_row_is_too_dear(
    metric: Metric, means: Floats, weights: Floats, arm: int, rival: int, cutoff: float
) -> bool:
    for c in range(means.shape[1]):
        lead = lead_over(metric, means, arm, rival, c)
        a = stiffness(weights[rival], metric.precision[rival, c])
        b = stiffness(weights[arm], metric.precision[arm, c])
        if meeting_cost(a, b, max(lead, 0.0), math.nan, 1.0) >= cutoff:
            return True
    return False


@jit_helper
def _removal_bound(search: CorrelatedSearch, means: Floats, weights: Floats, arm: int, rival: int) -> float:
    """The cost of one combination u ≥ 0 of the removal's rows, which it must meet. NaN is no bound."""
    metric, direction, d = search.metric, search.direction, means.shape[1]
    for c in range(d):
        direction[c] = 0.0
    for _ in range(SWEEPS):
        for c in range(d):
            slope = lead_over(metric, means, arm, rival, c)
            for other in range(d):
                if direction[other] > 0:
                    slope -= direction[other] * _error(search, weights, arm, rival, c, other)
            if _error(search, weights, arm, rival, c, c) > 0:
                direction[c] = max(direction[c] + slope / _error(search, weights, arm, rival, c, c), 0.0)
    lead = variance = 0.0
    for c in range(d):
        lead += direction[c] * lead_over(metric, means, arm, rival, c)
        for other in range(d):
            term = direction[c] * direction[other] * _error(search, weights, arm, rival, c, other)
            variance += term + ROUNDING * abs(term)
    return 0.5 * max(lead, 0.0) ** 2 / variance


@jit_helper
def _remove(
    search: CorrelatedSearch,
    means: Floats,
    weights: Floats,
    arm: int,
    rivals: Ints,
    cutoff: float,
    moves: Moves,
    j: int,
) -> float:
    metric, factors = search.metric, search.correlations.factors
    for rival in rivals:
        if rival == arm or _one_row_is_too_dear(metric, means, weights, arm, rival, cutoff):
            continue
        if _removal_bound(search, means, weights, arm, rival) >= cutoff:
            continue
        if removal_cost(metric, means, weights, arm, rival, math.inf) == math.inf:  # They cannot move.
            continue
        pair = np.empty(2, np.int64)
        pair[0], pair[1] = arm, rival
        found = solve_small_tree(metric, factors, means, weights, pair, int(ALL), cutoff)
        search.found[SOLVED] += found.nodes
        if math.isnan(found.value):
            return found.value
        if found.value < cutoff:
            cutoff = found.value
            _keep(found, pair, moves, j)
    return cutoff


@jit_helper
def _add(
    search: CorrelatedSearch,
    means: Floats,
    weights: Floats,
    arm: int,
    front: Ints,
    cutoff: float,
    moves: Moves,
    j: int,
) -> float:
    """Pass a few rivals, and then also those that are in the way where the arm ends, until none is.

    As the arm rises in one objective it may fall in another, so a rival need not dominate it at first.
    """
    metric, lam = search.metric, search.alternative
    for rival in front:
        if (
            dominates(metric, means, arm, rival)
            and passing_cost(metric, means, weights, arm, rival) >= cutoff
        ):
            return cutoff
    chosen = np.empty(len(front) + 1, np.int64)
    chosen[0] = arm
    for n, rival in enumerate(front):
        chosen[n + 1] = rival
    size = _choose_rivals(metric, lam, weights, chosen, 1)
    while True:
        factors = search.correlations.factors
        found = solve_small_tree(metric, factors, means, weights, chosen[:size], int(ANY), cutoff)
        search.found[SOLVED] += found.nodes
        if not found.value < cutoff:
            return found.value
        for c in range(means.shape[1]):
            lam[arm, c] = found.means[0, c]
        more = _choose_rivals(metric, lam, weights, chosen, size)
        for c in range(means.shape[1]):
            lam[arm, c] = means[arm, c]
        if more == size:
            _keep(found, chosen[:size], moves, j)
            return found.value
        size = more


@jit_helper
def _choose_rivals(metric: Metric, lam: Floats, weights: Floats, chosen: Ints, size: int) -> int:
    """Bring the rivals that are most in the way of `chosen[0]` up to join the first `size`; the new size.

    It at most doubles, so the last tree is little larger than it must be, and the earlier ones cost little.
    """
    costs = np.empty(len(chosen))
    end = size
    for n in range(size, len(chosen)):
        if dominates(metric, lam, chosen[0], chosen[n]):
            chosen[n], chosen[end] = chosen[end], chosen[n]
            costs[end] = passing_cost(metric, lam, weights, chosen[0], chosen[end])
            end += 1
    most = min(end, 2 * max(size, lam.shape[1]))
    for place in range(size, most):
        for n in range(place + 1, end):
            if costs[n] > costs[place]:
                costs[n], costs[place] = costs[place], costs[n]
                chosen[n], chosen[place] = chosen[place], chosen[n]
    return most


@jit_inline
def _keep(found: Found, arms: Ints, moves: Moves, j: int) -> None:
    """Write alternative j. Its first entry is the arm that changes sides, and its second any remover."""
    entry = moves.starts[j]
    for n, arm in enumerate(arms):
        if n < 2 or found.terms[n] > 0:
            moves.arms[entry], moves.terms[entry] = arm, found.terms[n]
            for c in range(found.means.shape[1]):
                moves.means[entry, c] = found.means[n, c]
            entry += 1
    moves.starts[j + 1] = entry


@move_arm.register(CorrelatedSearch)
@jit
def _move_arm(
    search: CorrelatedSearch,
    means: Floats,
    weights: Floats,
    arms: Arms,
    place: int,
    cutoff: float,
    moves: Moves,
    j: int,
) -> float:
    if place < len(arms.front):
        return _remove(search, means, weights, arms.order[place], arms.rivals, cutoff, moves, j)
    return _add(search, means, weights, arms.order[place], arms.front, cutoff, moves, j)


@jit
def nearest_correlated(search: CorrelatedSearch, means: Floats, weights: Floats, member: Bools) -> float:
    """As `nearest_alternative`."""
    lam, d = search.alternative, means.shape[1]
    arms, moves = arms_of(search.metric, means, member), new_moves(1, len(means), d)
    for k in range(len(means)):
        search.gradient[k] = 0.0
        for c in range(d):
            lam[k, c] = means[k, c]
    best, work = math.inf, 0
    search.found[SOLVED] = 0
    for place in range(len(means)):
        solved = search.found[SOLVED]
        cost = _move_arm(search, means, weights, arms, place, best, moves, len(moves.values) - 1)
        if math.isnan(cost):
            return cost
        best = min(best, cost)
        if best == 0:
            break
        work = heed_signals(work + len(arms.rivals) * d + (search.found[SOLVED] - solved) * NODE_WORK)
    if best == math.inf:
        return best
    for entry in range(moves.starts[1]):
        search.gradient[moves.arms[entry]] = moves.terms[entry]
        for c in range(d):
            lam[moves.arms[entry], c] = moves.means[entry, c]
    arm = search.found[ARM] = moves.arms[0]
    search.found[RIVAL] = moves.arms[1] if member[arm] else -1
    for rival in arms.front:
        search.phi[rival] = 0
        for c in range(d):
            if gap_to(search.metric, lam, arm, rival, c) < gap_to(
                search.metric, lam, arm, rival, search.phi[rival]
            ):
                search.phi[rival] = c
    return best
