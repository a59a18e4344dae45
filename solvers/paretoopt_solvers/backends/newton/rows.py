"""The rows of a tree as one call sees them, from its means."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.flat_tree import EQUALITY, CsrMatrix, FlatTree
from paretoopt_solvers.backends.newton.costs import Costs, rooms
from paretoopt_solvers.jit import jit_helper, jit_inline

ROUNDING = 8 * np.finfo(float).eps
MARGIN = 1e-13
"""An entry keeps this share of its distance from an end at which its cost would be infinite."""


class Rows(NamedTuple):
    """Row n says offset[n] + Σ coefficient·move[entry] ≥ 0, over the terms from start[n] to start[n + 1]."""

    kind: Ints
    start: Ints
    entry: Ints
    coefficient: Floats
    offset: Floats
    bound: Floats
    """The row's own, less the terms of the entries that cannot move."""
    bound_size: Floats
    """The size of the terms of that difference."""
    margin: Floats
    """By how much the offset of an end is tighter than its bound."""
    first_end: int
    """The rows of the ranges start here."""


@jit_helper
def rows_at(tree: FlatTree, normals: CsrMatrix, sigma: Floats, costs: Costs, means: Floats) -> Rows:
    """Measure every row from the flat means. `normals` act on the moves; `sigma` is 0 where λ has none."""
    count = len(tree.kind)
    rows = Rows(
        kind=tree.kind,
        start=normals.start,
        entry=normals.column,
        coefficient=normals.value,
        offset=np.zeros(count),
        bound=np.zeros(count),
        bound_size=np.zeros(count),
        margin=np.zeros(count),
        first_end=len(tree.end),
    )
    for row in range(count):
        total = 0.0
        rows.bound[row], rows.bound_size[row] = tree.bound[row], abs(tree.bound[row])
        for at in range(tree.rows.start[row], tree.rows.start[row + 1]):
            n = tree.rows.column[at]
            term = tree.rows.value[at] * means[n]
            total += term
            if sigma[n] == 0:
                rows.bound[row] -= term
                rows.bound_size[row] += abs(term)
        rows.offset[row] = total - tree.bound[row]
    for end in range(2 * len(sigma)):
        row = rows.first_end + end
        distance = rows.offset[row] = max(rows.offset[row], 0.0)
        if distance < math.inf and costs.weight[end // 2] > 0:
            rows.margin[row] = min(MARGIN * distance + 4 * ROUNDING * abs(tree.bound[row]), distance / 2)
            rows.offset[row] -= rows.margin[row]
    return rows


@jit_inline
def slack(rows: Rows, row: int, moves: Floats) -> tuple[float, float]:
    """By how much these moves satisfy a row, and the size of the terms of that sum."""
    total, size = rows.offset[row], abs(rows.offset[row])
    for at in range(rows.start[row], rows.start[row + 1]):
        term = rows.coefficient[at] * moves[rows.entry[at]]
        total += term
        size += abs(term)
    return total, size


@jit_inline
def cost_bound(rows: Rows, costs: Costs, row: int) -> float:
    """If the point is the cheapest of a convex set, any point of that set on the row costs this much more.

    It is positive exactly if the row is violated. This is the kl growth lemma of `docs/backends.md`.
    """
    spare, size = slack(rows, row, costs.move)
    shortfall = abs(spare) if rows.kind[row] == EQUALITY else -spare
    if shortfall <= ROUNDING * size:
        return 0.0
    variance = scale = 0.0
    for at in range(rows.start[row], rows.start[row + 1]):
        n, coefficient = rows.entry[at], rows.coefficient[at]
        below, above = rooms(costs, n)
        behind = below if (coefficient > 0) == (spare < 0) else above
        variance += coefficient**2 / costs.curvature[n]
        scale = max(scale, abs(coefficient) / costs.curvature[n] / behind)
    return max(0.5 * shortfall * (shortfall / (variance + scale * shortfall)), 1e-300)
