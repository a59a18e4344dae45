"""What it costs to move each entry of λ, and the second-order expansion of that cost.

With B(p, x) = p·ln(p/x) + x − p, a move m costs B(p, p + m) + B(q, q − m) over the width of the range, where
p and q are the distances from the mean to its ends. A Poisson mean has no upper end, and so no second term.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.closed_form.metric import bregman
from paretoopt_solvers.backends.flat_tree import WEIGHTLESS, weight_range
from paretoopt_solvers.backends.newton.tree import RangedTree
from paretoopt_solvers.jit import jit_helper, jit_inline

FLAT = 1e-30
"""The curvature given to a Poisson mean of 0, whose cost is linear."""


class Costs(NamedTuple):
    """Each array has a number for each entry of λ."""

    weight: Floats
    """In a unit that keeps the lightest and the heaviest from overflowing."""
    weightless: float
    """The weight that stands for zero. An entry that has it is solved as a Gaussian one."""
    sigma: Floats
    below: Floats
    above: Floats
    """The distances from the mean to the ends of its range; inf where there is no end."""
    move: Floats
    """λ − μ at the present point."""
    slope: Floats
    curvature: Floats
    """Those of the weighted cost there."""
    target: Floats
    """The move that is cheapest under that expansion."""


@jit_helper
def costs_at(tree: RangedTree, means: Floats, weights: Floats) -> Costs:
    """The costs from these K×d means, expanded at the means themselves."""
    lightest, unit = weight_range(weights)
    size, d = means.size, means.shape[1]
    costs = Costs(
        weight=np.zeros(size),
        weightless=WEIGHTLESS * (lightest / unit),
        sigma=tree.sigma,
        below=np.zeros(size),
        above=np.zeros(size),
        move=np.zeros(size),
        slope=np.zeros(size),
        curvature=np.zeros(size),
        target=np.zeros(size),
    )
    for arm in range(len(weights)):
        for c in range(d):
            n = arm * d + c
            costs.weight[n] = weights[arm] / unit
            costs.below[n] = max(means[arm, c] - tree.low[n], 0.0)
            costs.above[n] = max(tree.high[n] - means[arm, c], 0.0)
            expand_at(costs, n, 0.0)
    return costs


@jit_inline
def expand_at(costs: Costs, n: int, move: float) -> None:
    """Put an entry at this move, and find its slope and its curvature there."""
    weight, sigma, p, q = costs.weight[n], costs.sigma[n], costs.below[n], costs.above[n]
    costs.move[n] = costs.target[n] = move
    if weight == 0 or p == math.inf:
        costs.curvature[n] = (weight if weight > 0 else costs.weightless) / sigma / sigma
        costs.slope[n] = costs.curvature[n] * move
        return
    slope, curvature = 1.0, 0.0
    if p > 0:
        slope, curvature = move / (p + move), p / (p + move) / (p + move)
    if q == 0:
        slope -= 1.0
    elif q < math.inf:
        slope += move / (q - move)
        curvature += q / (q - move) / (q - move)
    costs.slope[n] = weight * slope / sigma
    costs.curvature[n] = weight * (curvature if curvature > 0 else FLAT) / sigma


@jit_inline
def rooms(costs: Costs, n: int) -> tuple[float, float]:
    """How far an entry is from an end at which its cost would be infinite, below it and above it."""
    paid, p, q = costs.weight[n] > 0, costs.below[n], costs.above[n]
    below = p + costs.move[n] if paid and p > 0 else math.inf
    above = q - costs.move[n] if paid and q > 0 else math.inf
    return below, above


@jit_inline
def divergence_of(costs: Costs, n: int, move: float) -> float:
    """The cost of a move, without its weight."""
    p, q = costs.below[n], costs.above[n]
    if move == 0:
        return 0.0
    if p == math.inf:
        return 0.5 * (move / costs.sigma[n]) ** 2
    upper = bregman(q, max(q - move, 0.0), -move) if q < math.inf else 0.0
    return (bregman(p, max(p + move, 0.0), move) + upper) / costs.sigma[n]
