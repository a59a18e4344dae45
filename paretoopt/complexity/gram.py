"""Solve (A·D·Aᵀ + E)·x = b for one sparse matrix A, and many diagonal D and E.

With a row for each arm and a column for each plane, most rows are *leaves*: no two of them share a column.
The others, such as the arms of a front, are *hubs*. Eliminating the leaves fills only the hubs' own block.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints

FULL = 0.03
"""The hubs' own block is treated as dense if this share of the entries in their rows is not 0."""
CROWDED = 0.2
"""So are those rows themselves, from this share on."""

Inverse = Callable[[Floats], Floats]


def gram_solver(matrix: Any) -> Callable[[Floats, Floats], Inverse]:
    """A function from D and E to one from b to x. A is in rows, and none of its columns is empty."""
    lengths = np.diff(matrix.indptr)
    order = np.argsort(lengths, kind="stable")
    columns = matrix[order].tocsc()
    is_hub = np.zeros(len(order), bool)
    is_hub[order[np.delete(columns.indices, columns.indptr[:-1])]] = True
    if lengths[is_hub].sum() >= FULL * is_hub.sum() * matrix.shape[1]:
        return _with_dense_hubs(matrix, np.flatnonzero(~is_hub), np.flatnonzero(is_hub))
    return _all_sparse(matrix)


def _with_dense_hubs(matrix: Any, leaves: Ints, hubs: Ints) -> Callable[[Floats, Floats], Inverse]:
    from scipy.linalg import cho_factor, cho_solve

    of_leaves, of_hubs = matrix[leaves], matrix[hubs].T.tocsr()
    squares = of_leaves.power(2)
    if of_hubs.nnz >= CROWDED * math.prod(of_hubs.shape):
        of_hubs = of_hubs.toarray(order="C")

    def factorise(inner: Floats, diagonal: Floats) -> Inverse:
        pivots = np.sqrt(squares @ inner + diagonal[leaves])
        half = _rows_times(of_hubs, np.sqrt(inner))
        links = _rows_times(of_leaves @ _rows_times(of_hubs, inner), 1 / pivots)
        factor = cho_factor(np.diag(diagonal[hubs]) + half.T @ half - links.T @ links, check_finite=False)
        back = links.T

        def inverse(side: Floats) -> Floats:
            solution, scaled = np.empty(len(side)), side[leaves] / pivots
            solution[hubs] = cho_solve(factor, side[hubs] - back @ scaled, check_finite=False)
            solution[leaves] = (scaled - links @ solution[hubs]) / pivots
            return solution

        return inverse

    return factorise


def _rows_times(matrix: Any, factors: Floats) -> Any:
    """A dense matrix, or a sparse one in rows, with each row multiplied by its factor."""
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    scaled = copy.copy(matrix)
    scaled.data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return scaled


def _all_sparse(matrix: Any) -> Callable[[Floats, Floats], Inverse]:
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    transposed = matrix.T.tocsr()

    def factorise(inner: Floats, diagonal: Floats) -> Inverse:
        gram = matrix.multiply(inner).tocsr() @ transposed + diags_array(diagonal)
        return splu(gram.tocsc(), diag_pivot_thresh=0.0, options={"SymmetricMode": True}).solve

    return factorise
