"""Solve equalities for their auxiliary variables, by Gaussian elimination with complete pivoting.

`lam == X @ theta` then gives θ in terms of a few well-spread arms, and a short row for each of the others.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from paretoopt.model.nodes import at_most_zero
from paretoopt.model.piecewise import Form
from paretoopt_solvers.union import Node, Row

CANCELLED = 1e-13
"""A sum below this share of its terms is rounding error, and counts as zero."""


def solved(rows: Sequence[Row], size: int) -> tuple[dict[int, Form], list[Node]]:
    """The variables from position `size` on that the rows fix, and the equalities that are left for λ.

    Each is given as an affine function of λ and of the variables that stay free.
    """
    entries = np.array(sorted({n for row in rows for n in row.entries}))
    first = int(np.searchsorted(entries, size))
    table = np.zeros((len(rows), len(entries) + 1))
    for line, row in zip(table, rows, strict=True):
        line[np.searchsorted(entries, row.entries)] = row.coefficients
        line[-1] = -row.bound
    sizes = np.abs(table)
    # Pivots are compared in units of λ, with each variable at its own scale.
    units = sizes[:, :first].max(axis=1, initial=0.0)
    units = np.where(units > 0, units, sizes[:, :-1].max(axis=1))[:, None]
    units = units * (sizes[:, first:-1] / units).max(axis=0)
    pivots: dict[int, int] = {}
    while (candidates := np.abs(table[:, first:-1]) / units).any():
        pivot, column = map(int, np.unravel_index(candidates.argmax(), candidates.shape))
        column += first
        pivots[pivot], units[pivot] = column, np.inf
        others = np.setdiff1d(np.flatnonzero(table[:, column]), pivot)
        multiples = table[others, column, None] / table[pivot, column]
        block = np.ix_(others, used := np.flatnonzero(table[pivot]))
        reduced = table[block] - multiples * table[pivot, used]
        sizes[block] += np.abs(multiples * table[pivot, used])
        table[block] = np.where(np.abs(reduced) > CANCELLED * sizes[block], reduced, 0.0)

    def form(line: int) -> Form:
        used = np.flatnonzero(table[line, :-1])
        return Form(
            dict(zip(entries[used].tolist(), table[line, used].tolist(), strict=True)), table[line, -1]
        )

    values = {}
    for pivot, column in pivots.items():
        table[pivot] /= -table[pivot, column]
        table[pivot, column] = 0.0
        values[int(entries[column])] = form(pivot)
    left = (-form(line) for line in range(len(rows)) if line not in pivots)
    return values, [at_most_zero(rest.terms, rest.constant, True, False) for rest in left]
