"""The order in which equalities enter the basis.

A linear model is declared by many dense equalities. Taken as they come, with weights far apart, they give
pivots so small that rounding error swamps the later rows. Complete pivoting keeps that growth bounded.
"""

from __future__ import annotations

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.basis import subtract
from paretoopt_solvers.backends.active_set.rows import Rows
from paretoopt_solvers.backends.flat_tree import ANY, EQUALITY
from paretoopt_solvers.jit import jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals


@jit_inline
def _pivot(matrix: Floats, line: int, inverse_weight: Floats) -> tuple[int, float]:
    pivot, largest = 0, 0.0
    for entry in range(len(inverse_weight)):
        length = inverse_weight[entry] * matrix[line, entry] ** 2
        if length > largest:
            pivot, largest = entry, length
    return pivot, largest


@jit_helper
def equalities_of(rows: Rows, end: Ints, top: int) -> Ints:
    """The equalities of a subtree that lie in none of its unions, in the order of complete pivoting."""
    found = np.zeros(end[top] - top, np.int64)
    count = 0
    node = top
    while node < end[top]:
        if rows.kind[node] == EQUALITY:
            found[count] = node
            count += 1
        node = end[node] if rows.kind[node] == ANY else node + 1

    matrix, size = np.zeros((count, len(rows.inverse_weight))), np.zeros((count, len(rows.inverse_weight)))
    order, pivot = np.zeros(count, np.int64), np.zeros(count, np.int64)
    length = np.zeros(count)
    for line in range(count):
        first, last = rows.normals.start[found[line]], rows.normals.start[found[line] + 1]
        unit = 0.0
        for at in range(first, last):
            unit = max(unit, abs(rows.normals.value[at]))
        for at in range(first, last):
            matrix[line, rows.normals.column[at]] = rows.normals.value[at] / unit
        pivot[line], length[line] = _pivot(matrix, line, rows.inverse_weight)

    work = 0
    for place in range(count):
        work = heed_signals(work + matrix.size)
        chosen = 0
        for line in range(count):
            if length[line] > length[chosen]:
                chosen = line
        order[place] = found[chosen]
        length[chosen] = -1.0  # If it had no length left, no other line has, and none is changed below.
        for line in range(count):
            if length[line] > 0 and matrix[line, pivot[chosen]] != 0:
                multiple = matrix[line, pivot[chosen]] / matrix[chosen, pivot[chosen]]
                for entry in range(len(rows.inverse_weight)):
                    term = multiple * matrix[chosen, entry]
                    matrix[line, entry], size[line, entry] = subtract(
                        matrix[line, entry], term, size[line, entry]
                    )
                pivot[line], length[line] = _pivot(matrix, line, rows.inverse_weight)
    return order
