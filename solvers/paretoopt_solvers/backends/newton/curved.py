"""The nearest point of a union of rows and ellipsoids, from the means and weights of one call."""

from __future__ import annotations

import math

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.active_set.nearest import write_alternative
from paretoopt_solvers.backends.branch_and_bound import search
from paretoopt_solvers.backends.newton.ellipsoids import CurvedTree
from paretoopt_solvers.backends.newton.nearest import MAX_NODES, value_of, write_best
from paretoopt_solvers.backends.newton.relaxation import new_relaxation
from paretoopt_solvers.backends.newton.tangents import new_tangents
from paretoopt_solvers.jit import jit


@jit
def nearest_curved(
    tree: CurvedTree, means: Floats, weights: Floats, alternative: Floats, gradient: Floats
) -> tuple[float, int]:
    """As `nearest`."""
    ranged, correlated = tree.ranged, len(tree.factors) > 0
    arms, d = means.shape
    all_means, all_weights = np.zeros((len(ranged.sigma) // d, d)), np.zeros(len(ranged.sigma) // d)
    for arm in range(arms):
        all_weights[arm] = weights[arm]
        for c in range(d):
            all_means[arm, c] = means[arm, c]
    # Rows that cancel in z need not cancel in λ, so under a covariance every mean counts in their bounds.
    sigma = np.zeros(len(ranged.sigma)) if correlated else ranged.sigma
    inner = new_relaxation(ranged, tree.normals, sigma, all_means, all_weights)
    last = np.zeros(len(ranged.flat.end), np.int64)
    lower, upper, nodes = search(new_tangents(inner, tree.ellipsoids), ranged.flat, last, MAX_NODES, math.inf)
    if correlated:
        write_alternative(tree.factors, means, inner.best, alternative, gradient)
    else:
        write_best(ranged, inner, means, alternative, gradient)
    return value_of(weights, gradient, lower, upper), nodes
