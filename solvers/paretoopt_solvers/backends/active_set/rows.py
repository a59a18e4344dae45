"""The rows of a tree as one call sees them: from its means, and in the metric of its weights."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.flat_tree import CANCELLED, EQUALITY, CsrMatrix, FlatTree
from paretoopt_solvers.jit import jit_helper, jit_inline

ROUNDING = 4 * np.finfo(float).eps


class Rows(NamedTuple):
    """Row n says offset[n] + normals[n]·z ≥ 0, and z costs ½ Σ z²·weight."""

    kind: Ints
    has_equalities: bool
    normals: CsrMatrix
    inverse_weight: Floats
    """For each entry of z, one over its arm's weight."""
    offset: Floats
    squared_norm: Floats
    """Σ normal²/weight: making up a shortfall s costs at least s²/(2·squared_norm)."""
    rounding_error: Floats
    """How much of the offset may be due to rounding in the declaration."""
    allowed_shortfall: Floats
    """A shortfall that was shown to be rounding error."""


@jit_inline
def _halves(x: float) -> tuple[float, float]:
    """Veltkamp's split into two numbers of 26 bits, whose products are exact."""
    stretched = x * (2.0**27 + 1)
    high = stretched - (stretched - x)
    return high, x - high


@jit_inline
def _careful_offset(rows: CsrMatrix, row: int, bound: float, means: Floats) -> float:
    """rows[row]·means − bound in twice the working precision: Dekker's product and Knuth's sum."""
    total, lost = -bound, 0.0
    for at in range(rows.start[row], rows.start[row + 1]):
        a, b = rows.value[at], means[rows.column[at]]
        a1, a2 = _halves(a)
        b1, b2 = _halves(b)
        term = a * b
        lost += a1 * b1 - term + a1 * b2 + a2 * b1 + a2 * b2
        before = total
        total += term
        added = total - before
        lost += (before - (total - added)) + (term - added)
    return total + lost


@jit_helper
def rows_at(tree: FlatTree, normals: CsrMatrix, means: Floats, inverse_weight: Floats) -> Rows:
    """Measure every row from the flat `means`, losing no digit to a shift that they share."""
    rows = tree.rows
    count = len(tree.kind)
    offset, squared_norm, rounding_error = np.zeros(count), np.zeros(count), np.zeros(count)
    has_equalities = False
    for row in range(count):
        has_equalities |= tree.kind[row] == EQUALITY
        total, size = -tree.bound[row], abs(tree.bound[row])
        for at in range(rows.start[row], rows.start[row + 1]):
            term = rows.value[at] * means[rows.column[at]]
            total += term
            size += abs(term)
        if abs(total) < 1e-3 * size:
            total = _careful_offset(rows, row, tree.bound[row], means)
        offset[row] = total
        rounding_error[row] = CANCELLED * abs(total) + ROUNDING * size
        for at in range(normals.start[row], normals.start[row + 1]):
            squared_norm[row] += inverse_weight[normals.column[at]] * normals.value[at] ** 2
    return Rows(
        tree.kind,
        has_equalities,
        normals,
        inverse_weight,
        offset,
        squared_norm,
        rounding_error,
        np.zeros(count),
    )


@jit_inline
def slack(rows: Rows, row: int, z: Floats) -> tuple[float, float]:
    """By how much z satisfies a row, and the size of the terms of that sum."""
    total, size = rows.offset[row], abs(rows.offset[row])
    for at in range(rows.normals.start[row], rows.normals.start[row + 1]):
        term = rows.normals.value[at] * z[rows.normals.column[at]]
        total += term
        size += abs(term)
    return total, size


@jit_inline
def cost_bound(rows: Rows, row: int, z: Floats) -> float:
    """Half the squared distance from z to a row.

    If z is the cheapest point of a convex set, any point of that set on the row costs this much more
    (the growth lemma).
    """
    spare, size = slack(rows, row, z)
    shortfall = abs(spare) if rows.kind[row] == EQUALITY else -spare
    if shortfall <= CANCELLED * size + rows.allowed_shortfall[row]:
        return 0.0
    return 0.5 * shortfall * (shortfall / rows.squared_norm[row])
