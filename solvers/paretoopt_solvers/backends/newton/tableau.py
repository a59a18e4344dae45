"""The cheapest point on the active rows, under the expansion of the costs, however far apart the weights are.

Gauss–Jordan elimination solves each row for the entry that is cheapest to move. It multiplies by no weight,
so it tells a dependent row from one that only heavy arms can satisfy, and what is left is well conditioned.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.flat_tree import CANCELLED, TRUSTED
from paretoopt_solvers.backends.newton.costs import Costs
from paretoopt_solvers.backends.newton.rows import ROUNDING, Rows, slack
from paretoopt_solvers.backends.newton.tree import RangedTree
from paretoopt_solvers.jit import jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals


class Tableau(NamedTuple):
    """A line for each active row. The first `width` columns are the entries of the piece.

    Each line has a further column, so that every line records which combination of the rows it is.
    """

    row: Ints
    multiplier: Floats
    """For each line: its row, and that row's multiplier."""
    entry: Ints
    column: Ints
    """The entry of each column, and the column of each entry, or −1."""
    matrix: Floats
    size: Floats
    """For each number in `matrix`, the largest that went into it."""
    shortfall: Floats
    pivot: Ints
    """For each line: what the step must make up, and the column solved for; −1 if it is dependent."""
    longest: Ints
    """For each line, the column that is its cheapest to move; −1 if that is to be found again."""
    support: Ints
    """The columns in which the line that is being subtracted has a number."""
    drive: Floats
    """For each column: the slope that the pivots leave to it, negated; 0 for a pivot."""
    gram: Floats
    force: Floats
    direction: Floats
    """For each line: the slope at its pivot after the step, and the way in which its multiplier is to go."""
    work: Ints
    """One number: the work done since signals were heeded."""


@jit_helper
def new_tableau(tree: RangedTree) -> Tableau:
    width = tree.most_entries
    lines = max(width, tree.most_equalities) + 1
    column = np.zeros(len(tree.sigma), np.int64)
    for n in range(len(column)):
        column[n] = -1
    return Tableau(
        row=np.zeros(lines, np.int64),
        multiplier=np.zeros(lines),
        entry=np.zeros(width, np.int64),
        column=column,
        matrix=np.empty((lines, width + lines)),
        size=np.empty((lines, width + lines)),
        shortfall=np.zeros(lines),
        pivot=np.zeros(lines, np.int64),
        longest=np.zeros(lines, np.int64),
        support=np.zeros(width + lines, np.int64),
        drive=np.zeros(width),
        gram=np.empty((lines, lines)),
        force=np.zeros(lines),
        direction=np.zeros(lines),
        work=np.zeros(1, np.int64),
    )


@jit_inline
def cleaned(total: float, size: float) -> float:
    """A sum, or 0 if it is the rounding error of terms of this size."""
    return total if abs(total) > CANCELLED * size else 0.0


@jit_inline
def _load(tableau: Tableau, rows: Rows, costs: Costs, lines: int, width: int) -> None:
    for line in range(lines):
        row = tableau.row[line]
        for column in range(width + lines):
            tableau.matrix[line, column] = tableau.size[line, column] = column == width + line
        for at in range(rows.start[row], rows.start[row + 1]):
            column = tableau.column[rows.entry[at]]
            if column >= 0:
                tableau.matrix[line, column] = rows.coefficient[at]
                tableau.size[line, column] = abs(rows.coefficient[at])
        tableau.shortfall[line] = -slack(rows, row, costs.move)[0]
        tableau.pivot[line] = tableau.longest[line] = -1


@jit_inline
def _clear_column(tableau: Tableau, chosen: int, lines: int, width: int) -> None:
    """Scale a line so that its pivot is 1, and subtract it from the others."""
    matrix, size, pivot = tableau.matrix, tableau.size, tableau.pivot[chosen]
    # Any more than this may be all that sets two rows apart, and a piece between them is not empty.
    rounding = min(4 * lines * ROUNDING, CANCELLED)
    divisor = matrix[chosen, pivot]
    tableau.shortfall[chosen] /= divisor
    count = 0
    for column in range(width + lines):
        if matrix[chosen, column] != 0:
            matrix[chosen, column] /= divisor
            size[chosen, column] /= abs(divisor)
            tableau.support[count] = column
            count += 1
    for line in range(lines):
        multiple = matrix[line, pivot]
        if line != chosen and multiple != 0:
            tableau.shortfall[line] -= multiple * tableau.shortfall[chosen]
            tableau.longest[line] = -1
            for place in range(count):
                column = tableau.support[place]
                size[line, column] = max(size[line, column], abs(multiple) * size[chosen, column])
                difference = matrix[line, column] - multiple * matrix[chosen, column]
                matrix[line, column] = difference if abs(difference) > rounding * size[line, column] else 0.0


@jit_inline
def _length(tableau: Tableau, costs: Costs, line: int, column: int) -> float:
    return tableau.matrix[line, column] ** 2 / costs.curvature[tableau.entry[column]]


@jit_inline
def _longest_line(tableau: Tableau, costs: Costs, lines: int, width: int) -> int:
    """Of the lines with no pivot, the one with the best candidate for it; −1 if nothing is left of them."""
    chosen, largest = -1, 0.0
    for line in range(lines if width else 0):
        if tableau.pivot[line] >= 0:
            continue
        if tableau.longest[line] < 0:
            tableau.longest[line], most = 0, 0.0
            for column in range(width):
                if tableau.matrix[line, column] != 0 and _length(tableau, costs, line, column) > most:
                    tableau.longest[line], most = column, _length(tableau, costs, line, column)
        length = _length(tableau, costs, line, tableau.longest[line])
        if length > largest:
            chosen, largest = line, length
    return chosen


@jit_inline
def eliminate(tableau: Tableau, rows: Rows, costs: Costs, lines: int, width: int) -> int:
    """Reduce the active rows by complete pivoting, and return their rank; −1 if rounding hides it."""
    _load(tableau, rows, costs, lines, width)
    for rank in range(lines):
        chosen = _longest_line(tableau, costs, lines, width)
        if chosen < 0:
            return rank
        pivot = tableau.longest[chosen]
        if abs(tableau.matrix[chosen, pivot]) < TRUSTED * tableau.size[chosen, pivot]:
            return -1
        tableau.pivot[chosen] = pivot
        _clear_column(tableau, chosen, lines, width)
        tableau.work[0] = heed_signals(tableau.work[0] + lines * (width + lines))
    return lines


@jit_inline
def _solve_symmetric(matrix: Floats, vector: Floats, size: int) -> None:
    """Overwrite the vector with the solution. The upper half of a positive definite matrix is given."""
    work = 0
    for line in range(size):
        work = heed_signals(work + size * size)
        for later in range(line + 1, size):
            multiple = matrix[line, later] / matrix[line, line]
            vector[later] -= multiple * vector[line]
            for column in range(later, size if multiple != 0 else 0):
                matrix[later, column] -= multiple * matrix[line, column]
    for line in range(size - 1, -1, -1):
        for later in range(line + 1, size):
            vector[line] -= matrix[line, later] * vector[later]
        vector[line] /= matrix[line, line]


@jit_inline
def _find_forces(tableau: Tableau, costs: Costs, lines: int, width: int) -> None:
    """Fill `drive`, and put in `force` by how much the step raises the slope at each pivot."""
    matrix, entry = tableau.matrix, tableau.entry
    for column in range(width):
        total = -costs.slope[entry[column]]
        size = abs(total)
        for line in range(lines):
            term = matrix[line, column] * costs.slope[entry[tableau.pivot[line]]]
            total += term
            size += abs(term)
        tableau.drive[column] = cleaned(total, size)
    for line in range(lines):
        tableau.force[line] = tableau.shortfall[line]
        for other in range(line, lines):
            tableau.gram[line, other] = 0.0
        for column in range(width):
            reach = matrix[line, column] / costs.curvature[entry[column]]
            tableau.force[line] -= reach * tableau.drive[column]
            for other in range(line, lines if reach != 0 else 0):
                tableau.gram[line, other] += reach * matrix[other, column]
        tableau.work[0] = heed_signals(tableau.work[0] + lines * width)
    _solve_symmetric(tableau.gram, tableau.force, lines)


@jit_inline
def aim(tableau: Tableau, costs: Costs, lines: int, width: int) -> None:
    """For independent rows: set the costs' `target`, and the `direction` that leads to its multipliers."""
    matrix, entry = tableau.matrix, tableau.entry
    _find_forces(tableau, costs, lines, width)
    for column in range(width):
        total = tableau.drive[column]
        for line in range(lines):
            total += matrix[line, column] * tableau.force[line]
        n = entry[column]
        step = total / costs.curvature[n]
        costs.target[n] = costs.move[n] + step
        for line in range(lines):
            if tableau.pivot[line] != column:
                tableau.shortfall[line] -= matrix[line, column] * step
    for line in range(lines):
        n = entry[tableau.pivot[line]]
        costs.target[n] = costs.move[n] + tableau.shortfall[line]  # So that the rows hold to rounding.
        total = size = 0.0
        for other in range(lines):
            share, slope = matrix[other, width + line], costs.slope[entry[tableau.pivot[other]]]
            total += share * (slope + tableau.force[other])
            size += abs(share) * (abs(slope) + abs(tableau.force[other]))
        tableau.direction[line] = cleaned(total, size) - tableau.multiplier[line]
