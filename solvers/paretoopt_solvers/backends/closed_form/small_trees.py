"""One removal or one addition as a tree over its own few arms, for the search of `active_set`."""

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.graph import Graph
from paretoopt_solvers.backends.active_set.nearest import nearest
from paretoopt_solvers.backends.active_set.tree import GaussianTree
from paretoopt_solvers.backends.closed_form.metric import Metric
from paretoopt_solvers.backends.flat_tree import ALL, ANY, INEQUALITY, CsrMatrix, new_tree, whiten
from paretoopt_solvers.jit import jit_helper

NODE_LIMIT = 1_000_000


class Found(NamedTuple):
    value: float
    """The least cost: inf if it is not below the cutoff, and NaN if the search gave up."""
    nodes: int
    means: Floats
    terms: Floats
    """Where each of the arms ends, and its divergence."""


@jit_helper
def solve_small_tree(
    metric: Metric, factors: Floats, means: Floats, weights: Floats, arms: Ints, joint: int, cutoff: float
) -> Found:
    """As `joint` says, `arms[0]` passes each other arm in `ANY` objective, or falls below one in `ALL`."""
    size, d = len(arms), means.shape[1]
    own_means, own_weights, own_factors = np.empty((size, d)), np.empty(size), np.empty((size, d, d))
    for n, arm in enumerate(arms):
        own_weights[n] = weights[arm]
        for c in range(d):
            own_means[n, c] = means[arm, c]
            for column in range(d):
                own_factors[n, c, column] = factors[arm, c, column]
    tree, graph = _tree(metric, own_factors, arms, joint == ANY)
    last, lam, terms = np.zeros(len(tree.flat.kind), np.int64), np.empty((size, d)), np.empty(size)
    limit = int(NODE_LIMIT)  # A literal would compile the search again.
    value, lower, nodes = nearest(tree, graph, own_means, own_weights, last, limit, cutoff, lam, terms)
    return Found(value if lower == value else math.nan, nodes, lam, terms)


@jit_helper
def _tree(metric: Metric, factors: Floats, arms: Ints, adds: bool) -> tuple[GaussianTree, Graph]:
    """A row that cannot move is left out. The caller has seen that it holds in a removal, and else fails."""
    d = len(metric.scale)
    room = 1 + len(arms) * (d + 1)
    kind, children, bound = np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros(room)
    start, column, value = np.zeros(room + 1, np.int64), np.zeros(2 * room, np.int64), np.zeros(2 * room)
    pattern, axis, scale = np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros(room)
    kind[0], pattern[0] = ALL, -1
    size = 1
    for n in range(1, len(arms)):
        parent = size
        kind[parent], start[parent + 1] = ANY if adds else ALL, start[parent]
        children[0] += 1
        size += 1
        for c in range(d):
            if min(metric.precision[arms[0], c], metric.precision[arms[n], c]) == math.inf:
                continue
            at, sign = start[size], math.copysign(1.0, metric.scale[c])
            column[at], value[at] = c, sign if adds else -sign
            column[at + 1], value[at + 1] = n * d + c, -value[at]
            kind[size], start[size + 1] = INEQUALITY, at + 2
            bound[size] = 0.0 if adds else sign * metric.epsilon[c]
            axis[size], scale[size] = c, 1 / abs(metric.scale[c])
            children[parent] += 1
            size += 1
    rows = CsrMatrix(start[: size + 1], column[: start[size]], value[: start[size]])
    marked = size if metric.cells and len(arms) > 3 else 0
    graph = Graph(pattern[:marked], axis[:marked], scale[:marked], d if marked else 0)
    flat = new_tree(kind[:size], children[:size], rows, bound[:size])
    return GaussianTree(flat, whiten(rows, factors), factors), graph
