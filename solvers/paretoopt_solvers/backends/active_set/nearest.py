"""The nearest point of a polyhedral union under Gaussian noise, from the means and weights of one call."""

from __future__ import annotations

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.graph import Graph
from paretoopt_solvers.backends.active_set.relaxation import new_relaxation
from paretoopt_solvers.backends.active_set.rows import rows_at
from paretoopt_solvers.backends.active_set.tree import GaussianTree
from paretoopt_solvers.backends.branch_and_bound import search
from paretoopt_solvers.backends.flat_tree import WEIGHTLESS, weight_range
from paretoopt_solvers.jit import jit, jit_helper, jit_inline


@jit_helper
def inverse_weights(weights: Floats, d: int) -> tuple[Floats, float]:
    """Returns unit/weight for each entry of z, and that unit."""
    lightest, unit = weight_range(weights)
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
    tree: GaussianTree,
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

    The value is exact if the bound equals it; see `search`. A finite value is reached at `alternative`, with
    the divergences `gradient`. The value is inf if no point costs less than `cutoff`.
    """
    d = means.shape[1]
    z = np.zeros(means.size)
    inverse_weight, unit = inverse_weights(weights, d)
    rows = rows_at(tree.flat, tree.normals, means.ravel(), inverse_weight)
    relaxation = new_relaxation(tree.flat, graph, rows, z)
    lower, upper, nodes = search(relaxation, tree.flat, last, node_limit, cutoff / unit)
    bounds = lower * unit, upper * unit
    value, bound = write_solution(tree.factors, means, weights, z, bounds, alternative, gradient)
    return value, bound, nodes
