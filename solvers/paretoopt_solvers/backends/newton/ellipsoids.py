"""A union whose curved leaves are ellipsoids, as rows.

After the rows of the nodes and of the ranges come three more kinds.

- The *lines* of each ellipsoid. Their slacks are the vector u, and the ellipsoid is ‖u‖ ≤ radius.
- A *link* for each line of several terms: an equality that makes a spare entry equal to that part of u. So a
  cost on u is a cost on single entries, which is all that a tableau can hold.
- A *tangent* for each ellipsoid, whose coefficients change from step to step.

The spare entries fill further arms, of mean 0 and weight 0.
"""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.flat_tree import (
    BLANK,
    ELLIPSOID,
    EQUALITY,
    INEQUALITY,
    CsrMatrix,
    as_matrix,
    flat_tree,
    preorder,
    whiten,
)
from paretoopt_solvers.backends.newton.tree import RangedTree, by_entry, extended, most_of, with_ranges
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.union import Ellipsoid, Row, Union

SPARE_SIGMA = 1e30
"""So a spare entry costs nothing, even beside an arm of weight 0."""


class Ellipsoids(NamedTuple):
    number: Ints
    """For each node of that kind, the number of its ellipsoid."""
    radius: Floats
    first_line: Ints
    """The lines of ellipsoid j are the rows from `first_line[j]` up to `first_line[j + 1]`."""
    link: Ints
    """For each row that is a line, its link, or −1."""
    first_tangent: int


class CurvedTree(NamedTuple):
    ranged: RangedTree
    normals: CsrMatrix
    """The rows, acting on the moves. Under a covariance those are the z of λ_k = μ_k + L_k z_k."""
    factors: Floats
    """The L_k under a covariance, and else empty."""
    ellipsoids: Ellipsoids


def curved_tree(union: Union, divergence: Divergence) -> CurvedTree:
    """The union keeps the last one made. It serves again if only the sizes of the σ have changed."""
    before, key, tree = union.cache.get(__name__, (None, None, None))
    if before is not divergence:
        spread = divergence.sigma > 0 if divergence.factor is None else divergence.factor
        wanted = spread.tobytes(), divergence.low.tobytes(), divergence.high.tobytes()
        if key != wanted:
            tree = _laid_out(union, divergence)
        if divergence.factor is None:
            sigma = np.append(divergence.sigma, tree.ranged.sigma[divergence.sigma.size :])
            tree = tree._replace(ranged=tree.ranged._replace(sigma=sigma))
        union.cache[__name__] = divergence, wanted, tree
    return tree


def _laid_out(union: Union, divergence: Divergence) -> CurvedTree:
    """Every entry has a σ of 1."""
    flat, d = flat_tree(union), union.shape[1]
    low, high, scales = by_entry(divergence)
    if correlated := divergence.factor is not None:
        factors = np.array(divergence.factors, float, order="C")
    else:
        scales = np.sign(scales)
        factors = scales.reshape(-1, d, 1) * np.eye(d)
    ellipsoids = [_of_unit_size(n, scales) for n in preorder(union.root)[0] if isinstance(n, Ellipsoid)]
    lines = [line for ellipsoid in ellipsoids for line in ellipsoid.lines]
    is_linked = np.diff(whiten(as_matrix(lines)[0], factors).start) > 1
    links = [_link(lines[n], spare) for spare, n in enumerate(np.flatnonzero(is_linked), len(scales))]

    spare_arms = math.ceil(len(links) / d)
    spare = np.ones(spare_arms * d)
    low, high = np.append(low, -np.inf * spare), np.append(high, np.inf * spare)
    sigma = np.append(np.ones(len(scales)), SPARE_SIGMA * spare)
    tree = with_ranges(flat, low, high, np.append(scales, spare))
    first_line = len(tree.kind) + np.cumsum([0, *(len(each.lines) for each in ellipsoids)], dtype=np.int64)
    for rows, kind in ((lines, INEQUALITY), (links, EQUALITY), ([BLANK] * len(ellipsoids), INEQUALITY)):
        tree = extended(tree, *as_matrix(rows), kind) if rows else tree
    link = np.full(len(tree.kind), -1, np.int64)
    link[first_line[0] + np.flatnonzero(is_linked)] = first_line[-1] + np.arange(len(links))
    normals = whiten(tree.rows, np.concatenate([factors, np.tile(np.eye(d), (spare_arms, 1, 1))]))
    normals = _with_tangents(normals, first_line)

    is_ellipsoid = flat.kind == ELLIPSOID
    entries, equalities = np.diff(normals.start)[: len(flat.kind)], (flat.kind == EQUALITY).astype(np.int64)
    equalities[is_ellipsoid] = np.add.reduceat(link >= 0, first_line[:-1], dtype=np.int64)
    entries[is_ellipsoid] = np.diff(normals.start)[-len(ellipsoids) :] + equalities[is_ellipsoid]
    most_entries = min(most_of(flat, entries), len(sigma))
    return CurvedTree(
        ranged=RangedTree(tree, low, high, sigma, most_entries, most_of(flat, equalities)),
        normals=normals,
        factors=factors if correlated else np.empty((0, d, d)),
        ellipsoids=Ellipsoids(
            number=np.cumsum(is_ellipsoid, dtype=np.int64) - 1,
            radius=np.array([ellipsoid.radius for ellipsoid in ellipsoids], float),
            first_line=first_line,
            link=link,
            first_tangent=len(tree.kind) - len(ellipsoids),
        ),
    )


def _of_unit_size(ellipsoid: Ellipsoid, scales: Floats) -> Ellipsoid:
    """The same set, with u and the radius times a power of two, so that no square overflows."""
    terms = (term for line in ellipsoid.lines for term in zip(line.entries, line.coefficients, strict=True))
    largest = max((abs(a) * scales.item(n) for n, a in terms), default=0.0)
    scale = math.ldexp(1.0, min(1 - math.frexp(largest or 1.0)[1], 1000))
    lines = (
        Row(line.entries, tuple(scale * a for a in line.coefficients), scale * line.bound)
        for line in ellipsoid.lines
    )
    return Ellipsoid(tuple(lines), scale * ellipsoid.radius)


def _link(line: Row, spare: int) -> Row:
    return Row((*line.entries, spare), (*line.coefficients, -1.0), line.bound)


def _with_tangents(normals: CsrMatrix, first_line: Ints) -> CsrMatrix:
    """Give each of the last rows, which are empty, a place for every column of an ellipsoid's lines."""
    columns = [np.unique(normals.column[first:last]) for first, last in pairwise(normals.start[first_line])]
    start = normals.start.copy()
    start[-len(columns) :] += np.cumsum(list(map(len, columns)))
    column = np.concatenate([normals.column, *columns])
    return CsrMatrix(start, column, np.append(normals.value, np.zeros(len(column) - len(normals.value))))
