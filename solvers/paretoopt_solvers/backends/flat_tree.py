"""A union as flat arrays, for the compiled search."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit, jit_helper
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Ellipsoid, Node, Row, Union

ANY, ALL, INEQUALITY, EQUALITY, ELLIPSOID = range(5)

CANCELLED = 1e-12
"""A sum below this share of its terms is rounding error, and counts as zero."""
TRUSTED = 1e-9
"""A pivot below this share of its terms has lost too many digits to divide by."""
WEIGHTLESS = 1e-60
"""A weight of zero is solved as this share of the least other weight: the limit, to every digit."""

BLANK = Row((), (), 0.0)


class CsrMatrix(NamedTuple):
    """A matrix with a line for each node: line n is `value[start[n]:start[n + 1]]`, in those columns."""

    start: Ints
    column: Ints
    value: Floats


class FlatTree(NamedTuple):
    """The tree in preorder: the root is node 0, and the subtree of node n is `range(n, end[n])`."""

    kind: Ints
    end: Ints
    choices: Ints
    """The most unions that one piece of the subtree chooses in; 0 if the subtree is convex."""
    most_rows: int
    """The most rows in one piece."""
    rows: CsrMatrix
    bound: Floats
    """Row n says rows[n]·λ ≥ bound[n]. A relaxation may put rows of its own after those of the nodes."""


def preorder(root: Node) -> tuple[list[Node | Ellipsoid], list[int], list[int]]:
    """The nodes, their kinds and their numbers of children.

    A union within a union is merged into it, and a curved leaf is the intersection of its ellipsoids.
    """
    nodes: list[Node | Ellipsoid] = []
    kinds: list[int] = []
    children: list[int] = []
    stack: list[tuple[Node | Ellipsoid, int]] = [(root, -1)]
    while stack:
        node, parent = stack.pop()
        if isinstance(node, Row):
            kind = EQUALITY if node.equal else INEQUALITY
        else:
            kind = ANY if isinstance(node, AnyOf) else ELLIPSOID if isinstance(node, Ellipsoid) else ALL
        if parent < 0 or not kind == kinds[parent] == ANY:
            if parent >= 0:
                children[parent] += 1
            parent = len(nodes)
            nodes.append(node)
            kinds.append(kind)
            children.append(0)
        if isinstance(node, (AnyOf, AllOf)):
            stack += zip(reversed(node.children), repeat(parent))
        elif isinstance(node, Convex):
            assert node.ellipsoids
            stack += zip(reversed(node.ellipsoids), repeat(parent))
    return nodes, kinds, children


def flat_tree(union: Union) -> FlatTree:
    """The flat form of a union, which keeps it."""
    if __name__ not in union.cache:
        nodes, kinds, children = preorder(union.root)
        rows, bound = as_matrix([node if isinstance(node, Row) else BLANK for node in nodes])
        union.cache[__name__] = new_tree(np.array(kinds, np.int64), np.array(children, np.int64), rows, bound)
    return union.cache[__name__]


def as_matrix(rows: Sequence[Row]) -> tuple[CsrMatrix, Floats]:
    """The coefficients of some rows, and their bounds."""
    entries, coefficients, bound, *_ = zip(*rows, strict=True)
    matrix = CsrMatrix(
        np.cumsum([0, *map(len, entries)], dtype=np.int64),
        np.fromiter(chain.from_iterable(entries), np.int64),
        np.fromiter(chain.from_iterable(coefficients), np.float64),
    )
    return matrix, np.array(bound, dtype=float)


@jit_helper
def new_tree(kind: Ints, children: Ints, rows: CsrMatrix, bound: Floats) -> FlatTree:
    """The tree whose nodes, in preorder, are of these kinds and have this many children."""
    end, is_union, is_row = _measure(kind, children)
    choices = most_in_a_piece(kind, end, is_union)
    return FlatTree(kind, end, choices, most_in_a_piece(kind, end, is_row)[0], rows, bound)


@jit
def _measure(kind: Ints, children: Ints) -> tuple[Ints, Ints, Ints]:
    """Where each subtree ends, and a 1 for each union and for each row."""
    size = len(kind)
    end, is_union, is_row = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    for node in range(size - 1, -1, -1):
        end[node] = node + 1
        for _ in range(children[node]):
            end[node] = end[end[node]]
        is_union[node], is_row[node] = kind[node] == ANY, kind[node] > ALL
    return end, is_union, is_row


@jit
def most_in_a_piece(kind: Ints, end: Ints, amounts: Ints) -> Ints:
    """For each subtree, the largest sum of the nodes' amounts over one of its pieces."""
    most = np.zeros(len(end), np.int64)
    for node in range(len(end) - 1, -1, -1):
        child = node + 1
        while child < end[node]:
            most[node] = most[node] + most[child] if kind[node] == ALL else max(most[node], most[child])
            child = end[child]
        most[node] += amounts[node]
    return most


@jit_helper
def weight_range(weights: Floats) -> tuple[float, float]:
    """The least positive weight, and a unit that keeps both extremes from overflowing."""
    lightest, heaviest = np.inf, 0.0
    for weight in weights:
        if weight > 0:
            lightest, heaviest = min(lightest, weight), max(heaviest, weight)
    if heaviest == 0:
        lightest = heaviest = 1.0
    return lightest, np.sqrt(lightest) * np.sqrt(heaviest)


@jit
def whiten(rows: CsrMatrix, factors: Floats) -> CsrMatrix:
    """Multiply the rows by the block-diagonal matrix of the L_k, and keep what does not cancel."""
    d = factors.shape[1]
    start = np.zeros(len(rows.start), np.int64)
    index, value = np.zeros(len(rows.value) * d, np.int64), np.zeros(len(rows.value) * d)
    count = 0
    for node in range(len(start) - 1):
        first = rows.start[node]
        while first < rows.start[node + 1]:
            arm = rows.column[first] // d
            last = first
            while last < rows.start[node + 1] and rows.column[last] // d == arm:
                last += 1
            for column in range(d):
                total = size = 0.0
                for at in range(first, last):
                    line = factors[arm, rows.column[at] % d]
                    if line[column] != 0:
                        total += rows.value[at] * line[column]
                        for entry in line:
                            size = max(size, abs(rows.value[at] * entry))
                if abs(total) > CANCELLED * size:
                    index[count] = arm * d + column
                    value[count] = total
                    count += 1
            first = last
        start[node + 1] = count
    return CsrMatrix(start, index[:count].copy(), value[:count].copy())
