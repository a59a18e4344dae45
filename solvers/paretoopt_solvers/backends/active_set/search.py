"""Depth-first branch and bound over the unions of a tree, which is never expanded into its pieces."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.basis import new_basis
from paretoopt_solvers.backends.active_set.graph import Graph, cut_cycles, grid_points
from paretoopt_solvers.backends.active_set.relaxation import SearchStack, descend, new_stack, relax
from paretoopt_solvers.backends.active_set.rows import Rows, cost_bound, rows_at
from paretoopt_solvers.backends.active_set.tree import ALL, ANY, CANCELLED, FlatTree
from paretoopt_solvers.jit import jit, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals

WEIGHTLESS = 1e-60
"""A weight of zero is solved as this share of the least other weight: the limit, to every digit."""


class Frontier(NamedTuple):
    """What the search has yet to try. The options of a union are its children."""

    union: Ints
    """For each depth, the union branched on."""
    branched: Ints
    """For each node, 1 if it is one of those."""
    cost_bound: Floats
    """For each node, the least that entering it adds to the cost of the present point."""
    lower_bound: Floats
    """For each option of those unions, a lower bound on its cost; inf once it has been tried."""


@jit_inline
def _bound_subtree(tree: FlatTree, rows: Rows, bounds: Floats, top: int, z: Floats) -> None:
    """Fill in the cost bounds of a subtree: the least of the children's for `ANY`, the most for `ALL`."""
    for node in range(tree.end[top] - 1, top - 1, -1):
        kind = tree.kind[node]
        if kind > ALL:
            bounds[node] = cost_bound(rows, node, z)
            continue
        extra = np.inf if kind == ANY else 0.0
        child = node + 1
        while child < tree.end[node]:
            extra = min(extra, bounds[child]) if kind == ANY else max(extra, bounds[child])
            child = tree.end[child]
        bounds[node] = extra


@jit_inline
def _worst_union(tree: FlatTree, rows: Rows, stack: SearchStack, frontier: Frontier, depth: int) -> int:
    """The open union on the stack with the highest cost bound; −1 if the point lies in them all."""
    worst, highest = -1, 0.0
    z = stack.z[depth]
    for level in range(depth + 1):
        node = stack.node[level]
        while node < tree.end[stack.node[level]]:
            if tree.kind[node] == ANY and not frontier.branched[node]:
                _bound_subtree(tree, rows, frontier.cost_bound, node, z)
                if frontier.cost_bound[node] > highest:
                    worst, highest = node, frontier.cost_bound[node]
            node = tree.end[node] if tree.kind[node] == ANY else node + 1
    return worst


@jit_inline
def _next_option(tree: FlatTree, frontier: Frontier, union: int, last: Ints, cutoff: float) -> int:
    """The option to try next; −1 if none can get below `cutoff`.

    Convex options come first, since one solve of each gives an incumbent. Then comes the one that the last
    call ended in, and then the lowest bound.
    """
    chosen, first = -1, (4, np.inf)
    node = union + 1
    while node < tree.end[union]:
        if frontier.lower_bound[node] < cutoff:
            rank = (2 * (tree.choices[node] > 0) + 1 - last[node], frontier.lower_bound[node])
            if rank < first:
                chosen, first = node, rank
        node = tree.end[node]
    return chosen


@jit_inline
def _bound_options(tree: FlatTree, frontier: Frontier, union: int, cost: float) -> None:
    node = union + 1
    while node < tree.end[union]:
        frontier.lower_bound[node] = cost + frontier.cost_bound[node]
        node = tree.end[node]


@jit_inline
def _lowest_bound(tree: FlatTree, frontier: Frontier, depth: int) -> float:
    """A lower bound on all that is still untried."""
    lowest = np.inf
    for level in range(depth):
        node = frontier.union[level] + 1
        while node < tree.end[frontier.union[level]]:
            lowest = min(lowest, frontier.lower_bound[node])
            node = tree.end[node]
    return lowest


@jit
def search(
    tree: FlatTree, graph: Graph, rows: Rows, last: Ints, node_limit: int, ceiling: float, z: Floats
) -> tuple[float, float, int]:
    """Bounds on the least cost, and the number of nodes solved. The best point found is left in `z`.

    Only costs below `ceiling` are looked for.
    """
    size = len(tree.kind)
    depths = tree.choices[0] + 1
    lines = min(tree.most_rows, len(z)) + 1
    basis = new_basis(lines, len(z))
    stack = new_stack(depths, lines, len(z))
    frontier = Frontier(np.zeros(depths, np.int64), np.zeros(size, np.int64), np.zeros(size), np.zeros(size))
    piece = np.zeros(depths, np.int64)
    points = grid_points(graph, rows.offset)
    best = np.inf
    depth = nodes = work = 0
    while True:
        work = heed_signals(work + len(rows.normals.value) + len(z) * (1 + stack.lines[depth]))
        cutoff = min(best * (1 - CANCELLED), ceiling)
        cost = relax(rows, tree.end, basis, stack, depth, cutoff)
        nodes += 1
        if np.isnan(cost):
            return np.nan, best, nodes
        if cost < cutoff:
            union = _worst_union(tree, rows, stack, frontier, depth)
            if union < 0:
                best = cost
                cutoff = cost * (1 - CANCELLED)
                for entry in range(len(z)):
                    z[entry] = stack.z[depth, entry]
                for level in range(depths):
                    piece[level] = stack.node[min(level, depth)]
            else:
                _bound_options(tree, frontier, union, cost)
                frontier.union[depth] = union
                frontier.branched[union] = 1
                depth += 1
                if graph.axes and graph.pattern[union] >= 0:
                    unions = frontier.union[:depth]
                    cut_cycles(graph, points, tree.end, unions, stack.node[1:], frontier.lower_bound)

        option = -1
        while depth > 0:
            option = _next_option(tree, frontier, frontier.union[depth - 1], last, cutoff)
            if option >= 0:
                break
            depth -= 1
            frontier.branched[frontier.union[depth]] = 0
        if depth == 0 or nodes >= node_limit:
            break
        frontier.lower_bound[option] = np.inf
        descend(stack, depth, option)

    for node in range(size):
        last[node] = 0
    for node in piece:
        last[node] = 1
    return min(best, _lowest_bound(tree, frontier, depth)), best, nodes


@jit_helper
def inverse_weights(weights: Floats, d: int) -> tuple[Floats, float]:
    """Returns unit/weight for each entry of z, and that unit, which keeps both extremes from overflowing."""
    lightest, heaviest = np.inf, 0.0
    for weight in weights:
        if weight > 0:
            lightest, heaviest = min(lightest, weight), max(heaviest, weight)
    if heaviest == 0:
        lightest = heaviest = 1.0
    unit = np.sqrt(lightest) * np.sqrt(heaviest)
    inverse_weight = np.zeros(len(weights) * d)
    for entry in range(len(inverse_weight)):
        weight = weights[entry // d]
        inverse_weight[entry] = unit / weight if weight > 0 else unit / lightest / WEIGHTLESS
    return inverse_weight, unit


@jit_inline
def write_alternative(
    factors: Floats, means: Floats, z: Floats, alternative: Floats, gradient: Floats
) -> None:
    """Write λ_k = μ_k + L_k z_k, and its divergences ½‖z_k‖²."""
    arms, d = means.shape
    for arm in range(arms):
        gradient[arm] = 0.0
        for c in range(d):
            gradient[arm] += 0.5 * z[arm * d + c] ** 2
            move = 0.0
            for column in range(d):
                move += factors[arm, c, column] * z[arm * d + column]
            alternative[arm, c] = means[arm, c] + move


@jit_inline
def write_solution(
    factors: Floats,
    means: Floats,
    weights: Floats,
    z: Floats,
    bounds: tuple[float, float],
    alternative: Floats,
    gradient: Floats,
) -> tuple[float, float]:
    """Write the point at which a search ended with these bounds. Returns its value, and the lower bound."""
    lower, upper = bounds
    if upper == np.inf:
        return upper, lower
    d = means.shape[1]
    value = 0.0
    for entry in range(len(z)):
        value += 0.5 * weights[entry // d] * z[entry] ** 2
    # If weightless arms bear most of the cost, the others have moved only because WEIGHTLESS is not 0.
    if value < 0.5 * upper:
        value = 0.0
        for entry in range(len(z)):
            z[entry] *= weights[entry // d] == 0
    write_alternative(factors, means, z, alternative, gradient)
    return value, value if lower == upper else lower


@jit
def nearest(
    tree: FlatTree,
    graph: Graph,
    means: Floats,
    weights: Floats,
    last: Ints,
    node_limit: int,
    cutoff: float,
    alternative: Floats,
    gradient: Floats,
) -> tuple[float, float, int]:
    """Minimise Σ_k weights[k]·KL(means[k], λ_k) over a tree: (value, lower bound, nodes solved).

    The value is exact if the bound equals it. Otherwise the search met its node limit or, if the bound is
    nan, stalled. A finite value is reached at `alternative`, with the divergences `gradient`. `last` has an
    entry for each node, 0 at first, and carries the piece found from one call to the next. The value is inf
    if no point costs less than `cutoff`.
    """
    d = means.shape[1]
    z = np.zeros(means.size)
    inverse_weight, unit = inverse_weights(weights, d)
    rows = rows_at(tree, tree.normals, means.ravel(), inverse_weight)
    lower, upper, nodes = search(tree, graph, rows, last, node_limit, cutoff / unit, z)
    bounds = lower * unit, upper * unit
    value, bound = write_solution(tree.factors, means, weights, z, bounds, alternative, gradient)
    return value, bound, nodes
