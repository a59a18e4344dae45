"""Solve (A·D·Aᵀ + E)·x = b for one sparse matrix A, and many diagonal D and E.

With a row for each arm and a column for each plane, most rows are *leaves*: no two of them share a column.
The others, such as the arms of a front, are *hubs*. Eliminating the leaves fills only the hubs' own block.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints

FULL = 0.03
"""The hubs' rows are treated as dense if this share of their entries is not 0."""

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

    of_leaves, of_hubs = matrix[leaves], matrix[hubs].T.toarray(order="C")

    def factorise(inner: Floats, diagonal: Floats) -> Inverse:
        weighted = of_leaves.multiply(inner).tocsr()
        pivots = np.sqrt(weighted.multiply(of_leaves).sum(axis=1) + diagonal[leaves])
        links = weighted @ of_hubs
        links /= pivots[:, None]
        half = of_hubs * np.sqrt(inner)[:, None]
        factor = cho_factor(half.T @ half - links.T @ links + np.diag(diagonal[hubs]), check_finite=False)

        def inverse(side: Floats) -> Floats:
            solution, scaled = np.empty(len(side)), side[leaves] / pivots
            solution[hubs] = cho_solve(factor, side[hubs] - scaled @ links, check_finite=False)
            solution[leaves] = (scaled - links @ solution[hubs]) / pivots
            return solution

        return inverse

    return factorise


def _all_sparse(matrix: Any) -> Callable[[Floats, Floats], Inverse]:
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    transposed = matrix.T.tocsr()

    def factorise(inner: Floats, diagonal: Floats) -> Inverse:
        gram = matrix.multiply(inner).tocsr() @ transposed + diags_array(diagonal)
        return splu(gram.tocsc(), diag_pivot_thresh=0.0, options={"SymmetricMode": True}).solve

    return factorise
