"""The `newton` backend."""

from __future__ import annotations

import math

import numpy as np

from paretoopt_solvers.backends.newton.curved import nearest_curved
from paretoopt_solvers.backends.newton.ellipsoids import curved_tree
from paretoopt_solvers.backends.newton.nearest import MAX_NODES, nearest
from paretoopt_solvers.backends.newton.tree import tree_of
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import same_types
from paretoopt_solvers.task import Solution, SolverError, Task

_KL = frozenset({"bernoulli", "poisson"})
_nearest, _nearest_curved = same_types(nearest), same_types(nearest_curved)


class Newton:
    """Compiled branch and bound for Bernoulli, bounded or Poisson objectives, and for ellipsoids."""

    name = "newton"
    features = frozenset(
        {"per-arm-noise", "exact-objectives", "covariance", "bernoulli", "poisson", "nonlinear"}
    )

    @classmethod
    def serves(cls, divergence: Divergence) -> bool:
        """Whether it takes the polyhedral unions under this divergence."""
        return divergence.features <= cls.features and not divergence.features.isdisjoint(_KL)

    def accepts(self, task: Task) -> bool:
        features = task.features
        if "nonlinear" in features:
            if not task.union.ellipsoidal:
                raise SolverError("it takes no curved set but balls and ellipsoids of positive radius")
        elif features.isdisjoint(_KL):
            raise SolverError("it is for ellipsoids, and for objectives that are not all Gaussian")
        return features <= self.features

    def solve(self, task: Task) -> Solution:
        alternative, gradient = np.empty(task.means.shape), np.empty(len(task.means))
        arrays = task.means, task.weights, alternative, gradient
        if task.union.polyhedral:
            value, nodes = _nearest(tree_of(task.union, task.divergence), *arrays)
        else:
            value, nodes = _nearest_curved(curved_tree(task.union, task.divergence), *arrays)
        if math.isnan(value) and nodes == MAX_NODES:
            raise SolverError(f"newton gave up after {nodes:,} nodes")
        if math.isnan(value) and not task.union.polyhedral:
            raise SolverError("newton did not converge on a curved piece; try backend='cvxpy'")
        if math.isnan(value):
            raise SolverError(
                "newton stalled on a piece whose rows are dependent, or that holds a mean at an end of its "
                "range, to within rounding; try backend='decimal'"
            )
        if value == math.inf:
            return Solution(value, pieces=nodes)
        return Solution(value, alternative, gradient, pieces=nodes)
