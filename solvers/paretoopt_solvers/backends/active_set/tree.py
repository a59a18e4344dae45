"""A polyhedral union as flat arrays, in the coordinates z for which λ_k = μ_k + L_k z_k costs ½‖z_k‖²."""

from __future__ import annotations

from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit, jit_helper
from paretoopt_solvers.union import AllOf, AnyOf, Node, Row, Union

ANY, ALL, INEQUALITY, EQUALITY = range(4)

CANCELLED = 1e-12
"""A sum below this share of its terms is rounding error, and counts as zero."""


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
    """Row n says rows[n]·λ ≥ bound[n]."""
    normals: CsrMatrix
    """The same rows, acting on z."""
    factors: Floats


def flat_tree(union: Union, divergence: Divergence) -> FlatTree:
    """The flat form of a polyhedral union under Gaussian noise. The union keeps the last one made."""
    before, tree = union.cache.get(__name__, (None, None))
    if before is not divergence:
        factors = np.array(divergence.factors, dtype=float, order="C")
        if tree is None:
            tree = _flatten(union, factors)
        else:
            tree = tree._replace(normals=_whiten(tree.rows, factors), factors=factors)
        union.cache[__name__] = divergence, tree
    return tree


def preorder(root: Node) -> tuple[list[Node], list[int], list[int]]:
    """The nodes, their kinds and their numbers of children. A union within a union is merged into it."""
    nodes: list[Node] = []
    kinds: list[int] = []
    children: list[int] = []
    stack = [(root, -1)]
    while stack:
        node, parent = stack.pop()
        if isinstance(node, Row):
            kind = EQUALITY if node.equal else INEQUALITY
        else:
            kind = ANY if isinstance(node, AnyOf) else ALL
        if parent < 0 or not kind == kinds[parent] == ANY:
            if parent >= 0:
                children[parent] += 1
            parent = len(nodes)
            nodes.append(node)
            kinds.append(kind)
            children.append(0)
        if isinstance(node, (AnyOf, AllOf)):
            stack += zip(reversed(node.children), repeat(parent))
    return nodes, kinds, children


def _flatten(union: Union, factors: Floats) -> FlatTree:
    nodes, kinds, children = preorder(union.root)
    blank = Row((), (), 0.0)
    entries, coefficients, bound, *_ = zip(*[n if isinstance(n, Row) else blank for n in nodes], strict=True)
    kind = np.array(kinds, np.int64)
    rows = CsrMatrix(
        np.cumsum([0, *map(len, entries)], dtype=np.int64),
        np.fromiter(chain.from_iterable(entries), np.int64),
        np.fromiter(chain.from_iterable(coefficients), np.float64),
    )
    return new_tree(kind, np.array(children, np.int64), rows, np.array(bound, dtype=float), factors)


@jit_helper
def new_tree(kind: Ints, children: Ints, rows: CsrMatrix, bound: Floats, factors: Floats) -> FlatTree:
    """The tree whose nodes, in preorder, are of these kinds and have this many children."""
    end, choices, most_rows = _measure(kind, children)
    return FlatTree(kind, end, choices, most_rows, rows, bound, _whiten(rows, factors), factors)


@jit
def _measure(kind: Ints, children: Ints) -> tuple[Ints, Ints, int]:
    """Where each subtree ends, and the most choices and rows that one of its pieces has."""
    size = len(kind)
    end, choices, rows = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    for node in range(size - 1, -1, -1):
        child = node + 1
        for _ in range(children[node]):
            if kind[node] == ALL:
                choices[node] += choices[child]
                rows[node] += rows[child]
            else:
                choices[node] = max(choices[node], choices[child])
                rows[node] = max(rows[node], rows[child])
            child = end[child]
        end[node] = child
        choices[node] += kind[node] == ANY
        rows[node] += kind[node] >= INEQUALITY
    return end, choices, rows[0]


@jit
def _whiten(rows: CsrMatrix, factors: Floats) -> CsrMatrix:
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
