"""Equalities that repeat each other up to rounding.

A projector onto r features has K rows, of which K − r are independent. As floats all K are, and solving
them exactly would pin λ to a point. So the rank of a block of equalities is decided once, before any search.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.union import EVERYTHING, AllOf, Node, Piece, Row
from paretoopt_solvers.waiting import interruptibly

NOISE = 1e-13
"""A coefficient below this share of the largest in its block is a rounded zero."""
DEPENDENT = 1e-10
"""A row at this angle to the span of the others is taken to lie in it."""


def essential(node: AllOf) -> AllOf:
    """The node with `EVERYTHING` in place of each equality below it that the others imply."""
    block = list(_equalities(node))
    if not block:
        return node
    matrix, bounds, _ = Piece(tuple(block)).matrix(1 + max(row.entries[-1] for row in block))
    matrix[np.abs(matrix) < NOISE * np.abs(matrix).max()] = 0.0
    kept: list[Node] = list(block)
    for n, (row, line) in enumerate(zip(block, matrix, strict=True)):
        if len(entries := np.flatnonzero(line)):
            kept[n] = row._replace(
                entries=tuple(entries.tolist()), coefficients=tuple(line[entries].tolist())
            )
    for n in interruptibly(matrix.size, _implied, matrix, bounds):
        kept[n] = EVERYTHING
    return _with(node, iter(kept))


def _equalities(node: AllOf) -> Iterator[Row]:
    for child in node.children:
        if isinstance(child, AllOf):
            yield from _equalities(child)
        elif isinstance(child, Row) and child.equal:
            yield child


def _with(node: AllOf, rows: Iterator[Node]) -> AllOf:
    """The node with the next of `rows` in place of each equality below it."""
    children = list(node.children)
    for n, child in enumerate(children):
        if isinstance(child, AllOf):
            children[n] = _with(child, rows)
        elif isinstance(child, Row) and child.equal:
            children[n] = next(rows)
    return replace(node, children=tuple(children))


def _implied(matrix: Floats, bounds: Floats) -> Ints:
    """The lines that a pivoted QR finds dependent, and whose bounds agree with the others'."""
    from scipy.linalg import qr, solve_triangular

    lengths = np.linalg.norm(matrix, axis=1)
    lengths = np.maximum(lengths, lengths.max() * NOISE / DEPENDENT)
    triangle, order = qr((matrix / lengths[:, None]).T, mode="r", pivoting=True)
    rank = int((np.abs(np.diag(triangle)) > DEPENDENT).sum())
    shares = solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
    bounds = (bounds / lengths)[order]
    agree = np.abs(bounds[rank:] - bounds[:rank] @ shares) <= 100 * NOISE * np.abs(bounds).max()
    return order[rank:][agree]
