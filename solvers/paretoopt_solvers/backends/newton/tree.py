"""A union together with the ranges of its entries."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.flat_tree import (
    EQUALITY,
    INEQUALITY,
    CsrMatrix,
    FlatTree,
    flat_tree,
    most_in_a_piece,
)
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.union import Union


class RangedTree(NamedTuple):
    flat: FlatTree
    """Two rows for each entry of λ follow those of the nodes. They keep it between its `low` and `high`."""
    low: Floats
    high: Floats
    sigma: Floats
    """For each entry of λ, as in `Divergence`."""
    most_entries: int
    most_equalities: int
    """No piece has more than these."""


def tree_of(union: Union, divergence: Divergence) -> RangedTree:
    """A polyhedral union under independent objectives. The union keeps the last one made."""
    before, tree = union.cache.get(__name__, (None, None))
    if before is not divergence:
        key = divergence.sigma.tobytes(), divergence.low.tobytes(), divergence.high.tobytes()
        if before is None or key != (before.sigma.tobytes(), before.low.tobytes(), before.high.tobytes()):
            flat, (low, high, sigma) = flat_tree(union), by_entry(divergence)
            entries = min(most_of(flat, np.diff(flat.rows.start)), len(sigma))
            equalities = most_of(flat, flat.kind == EQUALITY)
            tree = RangedTree(with_ranges(flat, low, high, sigma), low, high, sigma, entries, equalities)
        union.cache[__name__] = divergence, tree
    return tree


def by_entry(divergence: Divergence) -> tuple[Floats, Floats, Floats]:
    """The low end, the high end and the σ of each entry of the flat λ."""
    arms = len(divergence.sigma)
    low, high = np.tile(divergence.low, arms).astype(float), np.tile(divergence.high, arms).astype(float)
    return low, high, np.array(divergence.sigma, float).flatten()


def most_of(tree: FlatTree, amounts: Ints) -> int:
    """The largest sum of the nodes' amounts over one piece."""
    return int(most_in_a_piece(tree.kind, tree.end, amounts.astype(np.int64))[0])


def with_ranges(tree: FlatTree, low: Floats, high: Floats, sigma: Floats) -> FlatTree:
    """The tree with the rows of the ranges after its own.

    Each of its own is multiplied by a power of two, which rounds nothing, so that no square overflows.
    """
    start, column, value = tree.rows
    owner, largest = np.repeat(np.arange(len(tree.kind)), np.diff(start)), np.zeros(len(tree.kind))
    np.maximum.at(largest, owner, np.abs(value) * sigma[column])
    scale = np.ldexp(1.0, np.minimum(1 - np.frexp(np.where(largest > 0, largest, 1.0))[1], 1000))
    with np.errstate(over="ignore"):
        scaled = tree._replace(rows=CsrMatrix(start, column, value * scale[owner]), bound=tree.bound * scale)
    count = 2 * len(sigma)
    signs = np.tile([1.0, -1.0], len(sigma))
    ends = CsrMatrix(np.arange(count + 1), np.arange(count) // 2, signs)
    return extended(scaled, ends, np.column_stack([low, -high]).ravel(), INEQUALITY)


def extended(tree: FlatTree, rows: CsrMatrix, bound: Floats, kind: int) -> FlatTree:
    """The tree with further rows of one kind, which belong to no node."""
    matrix = CsrMatrix(
        np.append(tree.rows.start, tree.rows.start[-1] + rows.start[1:]),
        np.append(tree.rows.column, rows.column),
        np.append(tree.rows.value, rows.value),
    )
    kinds = np.append(tree.kind, np.full(len(bound), kind))
    return tree._replace(kind=kinds, rows=matrix, bound=np.append(tree.bound, bound))
