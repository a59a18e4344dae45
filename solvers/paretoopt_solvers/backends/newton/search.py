"""Depth-first branch and bound over the unions of a tree, which is never expanded into its pieces."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.tree import ALL, ANY, CANCELLED
from paretoopt_solvers.backends.newton.costs import Costs, costs_at, divergence_of
from paretoopt_solvers.backends.newton.relaxation import commit, new_commitment, relax, release
from paretoopt_solvers.backends.newton.rows import Rows, cost_bound, rows_at
from paretoopt_solvers.backends.newton.tableau import new_tableau
from paretoopt_solvers.backends.newton.tree import Tree
from paretoopt_solvers.jit import jit, jit_inline
from paretoopt_solvers.jit.signals import heed_signals

MAX_NODES = 200_000


class Path(NamedTuple):
    """Where the search stands. The options of a union are its children."""

    entered: Ints
    union: Ints
    """For each depth: the subtree entered, and the union that is branched on there."""
    branched: Ints
    """For each node, 1 if it is one of those unions."""
    bound: Floats
    """For each node, the least that entering it adds to the cost of the present point."""
    lower_bound: Floats
    """For each option of those unions, a lower bound on its cost; inf once it has been tried."""


@jit_inline
def _bound_subtree(tree: Tree, rows: Rows, costs: Costs, bounds: Floats, top: int) -> None:
    """Fill in the bounds of a subtree: the least of the children's for `ANY`, the most for `ALL`."""
    for node in range(tree.end[top] - 1, top - 1, -1):
        kind = tree.kind[node]
        if kind > ALL:
            bounds[node] = cost_bound(tree, rows, costs, node)
            continue
        bounds[node] = math.inf if kind == ANY else 0.0
        child = node + 1
        while child < tree.end[node]:
            bounds[node] = (
                min(bounds[node], bounds[child]) if kind == ANY else max(bounds[node], bounds[child])
            )
            child = tree.end[child]


@jit_inline
def _branch(tree: Tree, rows: Rows, costs: Costs, path: Path, depth: int, cost: float) -> bool:
    """Branch on the open union with the highest bound. False if the point lies in them all."""
    worst, highest = -1, 0.0
    for level in range(depth + 1):
        node = path.entered[level]
        while node < tree.end[path.entered[level]]:
            if tree.kind[node] == ANY and not path.branched[node]:
                _bound_subtree(tree, rows, costs, path.bound, node)
                if path.bound[node] > highest:
                    worst, highest = node, path.bound[node]
            node = tree.end[node] if tree.kind[node] == ANY else node + 1
    if worst < 0:
        return False
    path.union[depth], path.branched[worst] = worst, 1
    option = worst + 1
    while option < tree.end[worst]:
        path.lower_bound[option] = cost + path.bound[option]
        option = tree.end[option]
    return True


@jit_inline
def _backtrack(tree: Tree, path: Path, depth: int, cutoff: float) -> int:
    """Enter the cheapest option of the deepest union that has one below `cutoff`. Returns its depth, or 0."""
    while depth > 0:
        union, chosen, lowest = path.union[depth - 1], -1, cutoff
        option = union + 1
        while option < tree.end[union]:
            if path.lower_bound[option] < lowest:
                chosen, lowest = option, path.lower_bound[option]
            option = tree.end[option]
        if chosen >= 0:
            path.entered[depth], path.lower_bound[chosen] = chosen, math.inf
            break
        path.branched[union] = 0
        depth -= 1
    return depth


@jit_inline
def _write(tree: Tree, costs: Costs, means: Floats, alternative: Floats, gradient: Floats) -> None:
    """Write the present point, and its K divergences."""
    arms, d = means.shape
    for arm in range(arms):
        gradient[arm] = 0.0
        for c in range(d):
            n = arm * d + c
            alternative[arm, c] = min(max(means[arm, c] + costs.move[n], tree.low[n]), tree.high[n])
            gradient[arm] += divergence_of(costs, n, costs.move[n])


@jit
def nearest(
    tree: Tree, means: Floats, weights: Floats, alternative: Floats, gradient: Floats
) -> tuple[float, int]:
    """Minimise Σ_k weights[k]·KL(means[k], λ_k) over a tree: the value, and the number of nodes solved.

    A finite value is reached at `alternative`, with the divergences `gradient`. It is nan if rounding hides
    the solution of a node, or after `MAX_NODES` of them.
    """
    costs = costs_at(tree, means, weights)
    rows, tableau, committed = rows_at(tree, costs, means), new_tableau(tree), new_commitment(tree)
    depths, size = tree.most_choices + 1, len(tree.end)
    path = Path(
        entered=np.zeros(depths, np.int64),
        union=np.zeros(depths, np.int64),
        branched=np.zeros(size, np.int64),
        bound=np.zeros(size),
        lower_bound=np.zeros(size),
    )
    best = math.inf
    depth = nodes = work = 0
    while depth > 0 or nodes == 0:
        release(committed, tableau, costs)
        for level in range(depth + 1):
            node = path.entered[level]
            while node < tree.end[path.entered[level]]:
                if tree.kind[node] > ALL:
                    commit(committed, tableau, tree, node)
                node = tree.end[node] if tree.kind[node] == ANY else node + 1
        cost = relax(committed, tableau, tree, rows, costs)
        nodes += 1
        work = heed_signals(work + len(tree.entry) + len(tableau.entry) * len(tableau.row))
        if math.isnan(cost) or nodes == MAX_NODES:
            return math.nan, nodes
        if cost < best:
            if _branch(tree, rows, costs, path, depth, cost):
                depth += 1
            else:
                best = cost
                _write(tree, costs, means, alternative, gradient)
        depth = _backtrack(tree, path, depth, best * (1 - CANCELLED))
    if best == math.inf:
        return best, nodes
    value = 0.0
    for arm in range(len(weights)):
        value += weights[arm] * gradient[arm] if weights[arm] > 0 else 0.0
    return value, nodes
