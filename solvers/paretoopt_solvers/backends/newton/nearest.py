"""The nearest point of a polyhedral union under kl, from the means and weights of one call."""

from __future__ import annotations

import math

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.branch_and_bound import search
from paretoopt_solvers.backends.newton.costs import divergence_of
from paretoopt_solvers.backends.newton.relaxation import Expansions, new_relaxation
from paretoopt_solvers.backends.newton.tree import RangedTree
from paretoopt_solvers.jit import jit, jit_inline

MAX_NODES = 200_000


@jit_inline
def write_best(
    tree: RangedTree, relaxation: Expansions, means: Floats, alternative: Floats, gradient: Floats
) -> None:
    """Write the best point found, and its K divergences."""
    arms, d = means.shape
    for arm in range(arms):
        gradient[arm] = 0.0
        for c in range(d):
            n = arm * d + c
            alternative[arm, c] = min(max(means[arm, c] + relaxation.best[n], tree.low[n]), tree.high[n])
            gradient[arm] += divergence_of(relaxation.costs, n, relaxation.best[n])


@jit_inline
def value_of(weights: Floats, gradient: Floats, lower: float, upper: float) -> float:
    """The cost of the point with these divergences, from a search that ended with these bounds."""
    if lower != upper:
        return math.nan
    if upper == math.inf:
        return upper
    value = 0.0
    for arm in range(len(weights)):
        value += weights[arm] * gradient[arm] if weights[arm] > 0 else 0.0
    return value


@jit
def nearest(
    tree: RangedTree, means: Floats, weights: Floats, alternative: Floats, gradient: Floats
) -> tuple[float, int]:
    """Minimise Σ_k weights[k]·KL(means[k], λ_k) over a tree: the value, and the number of nodes solved.

    A finite value is reached at `alternative`, with the divergences `gradient`. It is nan if rounding hides
    the solution of a node, or after `MAX_NODES` of them.
    """
    relaxation = new_relaxation(tree, tree.flat.rows, tree.sigma, means, weights)
    last = np.zeros(len(tree.flat.end), np.int64)
    lower, upper, nodes = search(relaxation, tree.flat, last, MAX_NODES, math.inf)
    write_best(tree, relaxation, means, alternative, gradient)
    return value_of(weights, gradient, lower, upper), nodes
