"""The cycle test of `pruning.cells`, applied to the patterns that `pruning.rule` recognises."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.flat_tree import FlatTree, flat_tree, preorder
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit_helper, jit_inline
from paretoopt_solvers.pruning.cells import add_edges, clear_edges, has_cell
from paretoopt_solvers.pruning.rule import Pattern, patterns
from paretoopt_solvers.union import AllOf, Union

_FAR = 2**61
"""The length of a missing edge. No path reaches a tenth of it, and twice it does not overflow."""


class Graph(NamedTuple):
    """The patterns of a tree, node by node."""

    pattern: Ints
    """For a rival's union and for its rows, the node of their pattern; −1 elsewhere."""
    axis: Ints
    scale: Floats
    """For such a row: its axis, and what to divide its violation by to get P_kc."""
    axes: int


NO_GRAPH = Graph(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), 0)


def graph_of(union: Union, divergence: Divergence) -> Graph:
    """Where the cycle test is valid; `NO_GRAPH` if nowhere. The union keeps the last one made."""
    before, graph = union.cache.get(__name__, (None, NO_GRAPH))
    if before is not divergence:
        found = patterns(union, divergence)
        graph = _marked(union, flat_tree(union), found) if found else NO_GRAPH
        union.cache[__name__] = divergence, graph
    return graph


def _marked(union: Union, tree: FlatTree, found: dict[AllOf, Pattern]) -> Graph:
    size = len(tree.kind)
    owner = np.full(size, -1, np.int64)
    axes, scales = np.zeros(size, np.int64), np.zeros(size)
    for top, node in enumerate(preorder(union.root)[0]):
        if isinstance(node, AllOf) and node in found:
            children = [top + 1]
            for _ in node.children:
                children.append(tree.end[children[-1]])
            for rival in found[node].rivals:
                owner[children[rival.place] : children[rival.place + 1]] = top
                # Flattening drops a union's empty children, and keeps its rows in order.
                in_order = sorted(rival.options.items(), key=lambda option: option[1])
                for row, (axis, (_, scale)) in enumerate(in_order, children[rival.place] + 1):
                    axes[row], scales[row] = axis, scale
    return Graph(owner, axes, scales, max(pattern.axes for pattern in found.values()))


@jit_helper
def grid_points(graph: Graph, offset: Floats) -> Ints:
    """The P_kc on a grid of integers. Sums of them are exact, so the cells that are kept cover every x."""
    size = len(graph.pattern)
    largest, points = np.zeros(size), np.zeros(size, np.int64)
    for row in range(size):
        if graph.scale[row] > 0:
            largest[graph.pattern[row]] = max(
                largest[graph.pattern[row]], abs(offset[row] / graph.scale[row])
            )
    for row in range(size):
        if graph.scale[row] > 0 and offset[row] != 0:
            points[row] = -offset[row] / graph.scale[row] / largest[graph.pattern[row]] * 2.0**56 / graph.axes
    return points


@jit_inline
def _load_point(graph: Graph, points: Ints, end: Ints, union: int, point: Ints) -> None:
    """Write the P_kc of one rival's union by axis."""
    for axis in range(graph.axes):
        point[axis] = _FAR
    for row in range(union + 1, end[union]):
        point[graph.axis[row]] = points[row]


@jit_helper
def cut_cycles(
    graph: Graph, points: Ints, end: Ints, unions: Ints, entered: Ints, depth: int, lower_bound: Floats
) -> None:
    """Raise to inf the bound of each option at this depth that the cell lemma rules out."""
    union = unions[depth]
    point = np.empty(graph.axes, np.int64)
    distances = np.empty((graph.axes, graph.axes), np.int64)
    clear_edges(distances, _FAR)
    for level in range(depth):
        if graph.pattern[unions[level]] == graph.pattern[union]:
            _load_point(graph, points, end, unions[level], point)
            add_edges(point, distances, graph.axis[entered[level + 1]], distances)
    _load_point(graph, points, end, union, point)
    for option in range(union + 1, end[union]):
        if not has_cell(point, distances, graph.axis[option], 0):
            lower_bound[option] = np.inf
