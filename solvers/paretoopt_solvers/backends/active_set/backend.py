"""The `active-set` backend."""

from __future__ import annotations

import math
from numbers import Integral

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.graph import NO_GRAPH, Graph, graph_of
from paretoopt_solvers.backends.active_set.nearest import nearest
from paretoopt_solvers.backends.active_set.reduced import nearest_reduced, reduction_of
from paretoopt_solvers.backends.active_set.tree import GaussianTree, gaussian_tree
from paretoopt_solvers.jit import same_types
from paretoopt_solvers.task import Solution, SolverError, Task

SHORT_SEARCH = 500
"""Most searches end within this many nodes, before recognising their patterns would have paid for itself."""

_nearest, _nearest_reduced = same_types(nearest), same_types(nearest_reduced)


class ActiveSet:
    """Compiled branch and bound for any polyhedral union under Gaussian noise.

    A search that needs more than `node_limit` convex solves raises `SolverError`, with its bounds.

    Examples:
        >>> backend = po.solvers.ActiveSet(node_limit=100)
        >>> round(po.best_response([[2], [0]], [1, 1], backend=backend).value, 6)  # Both move by 1.
        1.0
    """

    name = "active-set"
    features = frozenset({"per-arm-noise", "exact-objectives", "covariance"})

    def __init__(self, *, node_limit: int = 1_000_000) -> None:
        if isinstance(node_limit, bool) or not isinstance(node_limit, Integral):
            raise TypeError(f"node_limit must be an integer, not {node_limit!r}")
        if node_limit < 1:
            raise ValueError(f"node_limit must be at least 1, not {node_limit}")
        self.node_limit: int = min(int(node_limit), np.iinfo(np.int64).max)
        self._last: Ints = np.zeros(0, np.int64)

    def accepts(self, task: Task) -> bool:
        return task.features <= self.features

    def solve(self, task: Task) -> Solution:
        alternative, gradient = np.empty(task.means.shape), np.empty(len(task.means))
        means, weights = np.ascontiguousarray(task.means, float), np.ascontiguousarray(task.weights, float)
        value, lower, nodes = math.inf, math.nan, 0
        if (reduced := reduction_of(task.union, task.divergence)) is not None:
            last = self._last_piece(reduced[0])
            value, lower, nodes = _nearest_reduced(
                *reduced, NO_GRAPH, means, weights, last, self.node_limit, alternative, gradient
            )
        if math.isnan(lower):
            value, lower, nodes = self._search(task, means, weights, alternative, gradient)

        if math.isnan(lower):
            raise SolverError(
                "active-set stalled on a piece whose rows are dependent to within rounding; "
                "try backend='cvxpy'"
            )
        if lower < value:
            raise SolverError(
                f"active-set reached its limit of {nodes:,} nodes with the value between {lower:.6g} and "
                f"{value:.6g}; pass backend=po.solvers.ActiveSet(node_limit=...) to search for longer, or "
                "try backend='miqp'"
            )
        if value == math.inf:
            return Solution(value, pieces=nodes)
        return Solution(value, alternative, gradient, pieces=nodes)

    def _search(
        self, task: Task, means: Floats, weights: Floats, alternative: Floats, gradient: Floats
    ) -> tuple[float, float, int]:
        """The result of `nearest`, with every equality as a row."""
        tree = gaussian_tree(task.union, task.divergence)
        last = self._last_piece(tree)

        def search(graph: Graph, limit: int) -> tuple[float, float, int]:
            return _nearest(tree, graph, means, weights, last, limit, math.inf, alternative, gradient)

        value, lower, nodes = search(NO_GRAPH, min(self.node_limit, SHORT_SEARCH))
        if lower < value and nodes < self.node_limit:
            value, lower, more = search(graph_of(task.union, task.divergence), self.node_limit - nodes)
            nodes += more
        return value, lower, nodes

    def _last_piece(self, tree: GaussianTree) -> Ints:
        """Only the order of the search depends on it, so another union's does no harm."""
        last = self._last  # It is read once, as another thread may replace it.
        if len(last) != len(tree.flat.kind):
            last = self._last = np.zeros(len(tree.flat.kind), np.int64)
        return last
