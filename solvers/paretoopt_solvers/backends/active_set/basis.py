"""An orthogonal basis of the active rows that stays accurate however far apart the weights are.

As in the method of Peters and Wilkinson, a row is first reduced by Gaussian elimination, pivoting on the
entry that is cheapest to move. That step does not multiply by a weight, so it tells a dependent row from
one that only heavy arms can satisfy. The reduced rows are well conditioned, and Gram–Schmidt does the rest.

Vectors hold only the entries of z that the rows touch, one to a slot. Each row also opens a slot of its
own, with a 1 in it and no length, so every vector records which combination of rows it is.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.rows import Rows
from paretoopt_solvers.backends.flat_tree import CANCELLED, TRUSTED
from paretoopt_solvers.jit import jit_helper, jit_inline


class Basis(NamedTuple):
    """Line i depends only on lines 0 to i, so a search that backs up keeps the lines it shares."""

    row: Ints
    """The row of each line, up to a −1."""
    width: Ints
    """Line i fills the first width[i + 1] slots, of which the last is its own."""
    pivot: Ints
    reduced: Floats
    orthogonal: Floats
    length: Floats
    """Each orthogonal vector's squared length: 0 if its row depends on the earlier ones, nan if unsure."""
    slot: Ints
    entry: Ints
    """Entry j of z has a slot if entry[slot[j]] is j. A row's own slot has entry −1."""
    inverse_weight: Floats
    size: Floats
    """For each entry of `reduced`, the largest number that went into it."""


@jit_helper
def new_basis(lines: int, entries: int) -> Basis:
    slots = entries + lines
    row = np.zeros(lines + 1, np.int64)
    row[0] = -1
    return Basis(
        row=row,
        width=np.zeros(lines + 1, np.int64),
        pivot=np.zeros(lines, np.int64),
        reduced=np.empty((lines, slots)),
        orthogonal=np.empty((lines, slots)),
        length=np.zeros(lines),
        slot=np.zeros(entries, np.int64),
        entry=np.zeros(slots, np.int64),
        inverse_weight=np.zeros(slots),
        size=np.empty((lines, slots)),
    )


@jit_inline
def _load(basis: Basis, line: int, rows: Rows, row: int) -> None:
    """Copy a row into a line, opening slots for its new entries and for itself."""
    width = basis.width[line]
    for slot in range(width):
        basis.reduced[line, slot] = 0.0
    for at in range(rows.normals.start[row], rows.normals.start[row + 1]):
        entry = rows.normals.column[at]
        if basis.slot[entry] >= width or basis.entry[basis.slot[entry]] != entry:
            basis.slot[entry] = width
            basis.entry[width] = entry
            basis.inverse_weight[width] = rows.inverse_weight[entry]
            width += 1
        basis.reduced[line, basis.slot[entry]] = rows.normals.value[at]
    basis.entry[width] = -1
    basis.inverse_weight[width] = 0.0
    basis.reduced[line, width] = 1.0
    basis.width[line + 1] = width + 1
    basis.row[line] = row
    basis.row[line + 1] = -1


@jit_inline
def subtract(value: float, term: float, size: float) -> tuple[float, float]:
    """Returns value − term, or 0 if that is rounding error, and the largest of those two and `size`."""
    size = max(size, abs(value), abs(term))
    difference = value - term if abs(value - term) > CANCELLED * size else 0.0
    return difference, size


@jit_inline
def _eliminate(basis: Basis, line: int) -> bool:
    """Clear the earlier pivots from a line and choose its own. False if nothing is left of it."""
    reduced, size = basis.reduced, basis.size
    for slot in range(basis.width[line + 1]):
        size[line, slot] = abs(reduced[line, slot])
    for earlier in range(line):
        pivot = basis.pivot[earlier]
        if reduced[line, pivot] != 0:
            multiple = reduced[line, pivot] / reduced[earlier, pivot]
            for slot in range(basis.width[earlier + 1]):
                term = multiple * reduced[earlier, slot]
                inherited = max(size[line, slot], abs(multiple) * size[earlier, slot])
                reduced[line, slot], size[line, slot] = subtract(reduced[line, slot], term, inherited)
    largest = 0.0
    for slot in range(basis.width[line + 1]):
        length = basis.inverse_weight[slot] * reduced[line, slot] ** 2
        if length > largest:
            largest = length
            basis.pivot[line] = slot
    return largest > 0


@jit_inline
def _inner(basis: Basis, line: int, earlier: int) -> float:
    total = 0.0
    for slot in range(basis.width[earlier + 1]):
        total += basis.inverse_weight[slot] * basis.orthogonal[line, slot] * basis.orthogonal[earlier, slot]
    return total


@jit_inline
def set_line(basis: Basis, line: int, rows: Rows, row: int) -> None:
    """Make `row` the last line, after the first `line` ones."""
    _load(basis, line, rows, row)
    independent = _eliminate(basis, line)
    for slot in range(basis.width[line + 1]):
        basis.orthogonal[line, slot] = basis.reduced[line, slot]
    if not independent:
        basis.length[line] = _inner(basis, line, line)
        return
    for earlier in range(line):
        multiple = _inner(basis, line, earlier) / basis.length[earlier]
        if multiple != 0:
            for slot in range(basis.width[earlier + 1]):
                basis.orthogonal[line, slot] -= multiple * basis.orthogonal[earlier, slot]
    basis.length[line] = _inner(basis, line, line)
    pivot = basis.pivot[line]
    if abs(basis.reduced[line, pivot]) < TRUSTED * basis.size[line, pivot]:
        basis.length[line] = np.nan


@jit_inline
def coefficient(basis: Basis, line: int, earlier: int) -> float:
    """The coefficient of an earlier line's row in the orthogonal vector of `line`."""
    return basis.orthogonal[line, basis.width[earlier + 1] - 1]
