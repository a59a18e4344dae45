"""Depth-first branch and bound over the unions of a tree, which is never expanded into its pieces.

A *relaxation* is the state of a method that solves one node. It is a `NamedTuple`, for whose class the four
dispatches below have a case.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.flat_tree import ALL, ANY, CANCELLED, FlatTree
from paretoopt_solvers.jit import jit_dispatch, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals


class Path(NamedTuple):
    """Where the search stands, and what it has yet to try. The options of a union are its children."""

    entered: Ints
    union: Ints
    """For each depth: the subtree entered, and the union that is branched on there."""
    branched: Ints
    """For each node, 1 if it is one of those unions."""
    added_cost: Floats
    """For each node, the least that entering it adds to the cost of the present point."""
    lower_bound: Floats
    """For each option of those unions, a lower bound on its cost; inf once it has been tried."""


@jit_dispatch
def solve_node(relaxation: Any, entered: Ints, depth: int, cutoff: float) -> tuple[float, int]:
    """Go to the cheapest point of the leaves that are entered and lie in no open union.

    Returns its cost and the work done. The cost may be inf once it is known to reach `cutoff`, and is nan
    if rounding hides it.
    """
    raise NotImplementedError


@jit_dispatch
def added_cost(relaxation: Any, leaf: int, depth: int) -> float:
    """The least that a leaf adds to the cost of that point. It is 0 exactly if the point lies in it."""
    raise NotImplementedError


@jit_dispatch
def keep_point(relaxation: Any, depth: int) -> None:
    """Note that the point is the best so far."""
    raise NotImplementedError


@jit_dispatch
def rule_out(relaxation: Any, path: Path, depth: int) -> None:
    """Raise to inf the bound of any option at this depth that no optimum needs."""
    raise NotImplementedError


@jit_inline
def _bound_subtree(relaxation: Any, tree: FlatTree, bounds: Floats, top: int, depth: int) -> None:
    """Fill in the added costs of a subtree: the least of the children's for `ANY`, the most for `ALL`."""
    for node in range(tree.end[top] - 1, top - 1, -1):
        kind = tree.kind[node]
        if kind > ALL:
            bounds[node] = added_cost(relaxation, node, depth)
            continue
        extra = np.inf if kind == ANY else 0.0
        child = node + 1
        while child < tree.end[node]:
            extra = min(extra, bounds[child]) if kind == ANY else max(extra, bounds[child])
            child = tree.end[child]
        bounds[node] = extra


@jit_inline
def _branch(relaxation: Any, tree: FlatTree, path: Path, depth: int, cost: float) -> bool:
    """Branch on the open union that adds the most. False if the point lies in them all."""
    worst, highest = -1, 0.0
    for level in range(depth + 1):
        node = path.entered[level]
        while node < tree.end[path.entered[level]]:
            if tree.kind[node] == ANY and not path.branched[node]:
                _bound_subtree(relaxation, tree, path.added_cost, node, depth)
                if path.added_cost[node] > highest:
                    worst, highest = node, path.added_cost[node]
            node = tree.end[node] if tree.kind[node] == ANY else node + 1
    if worst < 0:
        return False
    path.union[depth], path.branched[worst] = worst, 1
    option = worst + 1
    while option < tree.end[worst]:
        path.lower_bound[option] = cost + path.added_cost[option]
        option = tree.end[option]
    return True


@jit_inline
def _next_option(tree: FlatTree, path: Path, union: int, last: Ints, cutoff: float) -> int:
    """The option to try next; −1 if none can get below `cutoff`.

    Convex options come first, since one solve of each gives an incumbent. Then comes the one that the last
    call ended in, and then the lowest bound.
    """
    chosen, best_rank, lowest = -1, 4, np.inf
    node = union + 1
    while node < tree.end[union]:
        if path.lower_bound[node] < cutoff:
            rank = 2 * (tree.choices[node] > 0) + 1 - last[node]
            if rank < best_rank or (rank == best_rank and path.lower_bound[node] < lowest):
                chosen, best_rank, lowest = node, rank, path.lower_bound[node]
        node = tree.end[node]
    return chosen


@jit_helper
def search(
    relaxation: Any, tree: FlatTree, last: Ints, node_limit: int, ceiling: float
) -> tuple[float, float, int]:
    """Bounds on the least cost below `ceiling`, and the number of nodes solved.

    The bounds are equal unless the search met its limit or, if the lower one is nan, stalled. `last` has an
    entry for each node, 0 at first, and carries the piece found from one call to the next.
    """
    size, depths = len(tree.end), tree.choices[0] + 1
    path = Path(
        entered=np.zeros(depths, np.int64),
        union=np.zeros(depths, np.int64),
        branched=np.zeros(size, np.int64),
        added_cost=np.zeros(size),
        lower_bound=np.zeros(size),
    )
    piece = np.zeros(depths, np.int64)
    best, cutoff = np.inf, ceiling
    depth = nodes = work = 0
    while True:
        cost, done = solve_node(relaxation, path.entered, depth, cutoff)
        work = heed_signals(work + done)
        nodes += 1
        if np.isnan(cost):
            return np.nan, best, nodes
        if cost < cutoff:
            if _branch(relaxation, tree, path, depth, cost):
                rule_out(relaxation, path, depth)
                depth += 1
            else:
                best, cutoff = cost, cost * (1 - CANCELLED)
                keep_point(relaxation, depth)
                for level in range(depths):
                    piece[level] = path.entered[min(level, depth)]

        option = -1
        while depth > 0:
            option = _next_option(tree, path, path.union[depth - 1], last, cutoff)
            if option >= 0:
                break
            depth -= 1
            path.branched[path.union[depth]] = 0
        if depth == 0 or nodes >= node_limit:
            break
        path.entered[depth], path.lower_bound[option] = option, np.inf

    for node in range(size):
        last[node] = 0
    for level in range(depths):
        last[piece[level]] = 1
    lowest = best
    for level in range(depth):
        option = path.union[level] + 1
        while option < tree.end[path.union[level]]:
            lowest = min(lowest, path.lower_bound[option])
            option = tree.end[option]
    return lowest, best, nodes
