"""The solutions of a domain's equalities, in the few coordinates that they leave free."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.union import EVERYTHING, AllOf, Node, Row
from paretoopt_solvers.waiting import interruptibly

FEW_EQUALITIES = 16
"""Up to this many, equalities cost little as rows, and are met to more digits that way."""
LEAST_ROUNDING, MOST_ROUNDING = 1e-12, 1e-8
"""The bounds of `Subspace.rounding`. Equalities that would need more are too nearly dependent."""


@dataclass(frozen=True, eq=False)
class Subspace:
    """In the entries that are `tied`, the flat λ is `origin + basis @ θ` for some θ. The others are free."""

    tied: Bools
    origin: Floats
    basis: Floats
    """K·d × r, with orthonormal columns. Each is 0 outside one group of entries that equalities link."""
    rounding: float
    """An entry of `basis`, or of a combination of its rows with weights near 1, is 0 if it is below this."""


def equalities_in(node: Node) -> Iterator[Row]:
    """The equalities that hold in all of a node."""
    if isinstance(node, Row) and node.equal:
        yield node
    for child in node.children if isinstance(node, AllOf) else ():
        yield from equalities_in(child)


def without_equalities(node: Node) -> Node:
    """The node with `EVERYTHING` in place of each of those."""
    if isinstance(node, AllOf):
        return replace(node, children=tuple(map(without_equalities, node.children)))
    return EVERYTHING if isinstance(node, Row) and node.equal else node


def subspace_of(domain: Node | None, size: int) -> Subspace | None:
    """The subspace of a domain over `size` entries.

    It is None unless the equalities are many, independent, and at least as many as the coordinates left.
    """
    rows = tuple(equalities_in(EVERYTHING if domain is None else domain))
    return _solved(rows, size) if len(rows) > FEW_EQUALITIES else None


@functools.lru_cache(maxsize=8)
def _solved(rows: tuple[Row, ...], size: int) -> Subspace | None:
    """All the answers of a problem have the same equalities, so they share this."""
    from scipy.linalg import lapack, qr, solve_triangular
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *(len(row.entries) for row in rows)])
    entries = np.fromiter(chain.from_iterable(row.entries for row in rows), np.int64)
    coefficients = np.fromiter(chain.from_iterable(row.coefficients for row in rows), float)
    matrix = csr_array((coefficients, entries, starts), shape=(len(rows), size))
    tied = np.bincount(entries, minlength=size) > 0
    if not len(rows) <= tied.sum() <= 2 * len(rows):
        return None
    bounds = np.array([row.bound for row in rows])
    origin, blocks, rounding = np.zeros(size), [], LEAST_ROUNDING
    for lines, columns in _linked_groups(matrix):
        block, rank = matrix[lines][:, columns].toarray(), len(lines)
        if rank > len(columns):
            return None
        lengths = np.linalg.norm(block, axis=1)
        axes, triangle = interruptibly(block.size, qr, block.T / lengths)
        inverse_condition = lapack.dtrcon(triangle[:rank])[0]
        if not inverse_condition * MOST_ROUNDING > np.finfo(float).eps:
            return None
        rounding = max(rounding, np.finfo(float).eps / inverse_condition)
        along = solve_triangular(triangle[:rank], bounds[lines] / lengths, trans="T")
        origin[columns] = axes[:, :rank] @ along
        blocks.append(np.zeros((size, len(columns) - rank)))
        blocks[-1][columns] = axes[:, rank:]
    return Subspace(tied, origin, np.hstack(blocks), rounding)


def _linked_groups(matrix: Any) -> Iterator[tuple[Ints, Ints]]:
    """The lines and the columns of each block of a sparse matrix."""
    from scipy.sparse import block_array
    from scipy.sparse.csgraph import connected_components

    lines = matrix.shape[0]
    _, labels = connected_components(block_array([[None, matrix], [matrix.T, None]]), directed=False)
    for label in np.unique(labels[:lines]):
        yield np.flatnonzero(labels[:lines] == label), np.flatnonzero(labels[lines:] == label)
