"""Solve a curved task without its curved constraints, in case they are slack.

Leaving them out only enlarges the union. So if the nearest point lies in the union itself, it is exact.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.task import Task
from paretoopt_solvers.union import EVERYTHING, AllOf, AnyOf, Convex, Node, Row, Union, leaves

ROUNDING = 8 * float(np.finfo(float).eps)


class PolyhedralPart:
    """A union that has no `Lifted` leaf, with `EVERYTHING` in place of each curved one."""

    def __init__(self, union: Union) -> None:
        self._variable = union.variable
        self._union = union.with_root(_without_curves(union.root))
        self._unsure = _unsure(union.root)
        self._ellipsoids = _Stacked(union) if union.ellipsoidal else None
        self.is_worth_solving = self._ellipsoids is None or any(True for _ in leaves(self._union.root))
        """False for ellipsoids and no rows at all, which a compiled search solves as fast."""

    def task(self, task: Task) -> Task:
        return Task(task.means, task.weights, task.divergence, lambda: self._union)

    def suffices(self, lam: Floats) -> bool:
        """Whether a point of the polyhedral part is found to lie in the union."""
        if self._ellipsoids is not None:
            return self._ellipsoids.hold(lam)
        return self._holds(self._unsure, lam)

    def _holds(self, node: Node, lam: Floats) -> bool:
        if isinstance(node, Convex):
            return node.excess(self._variable, lam) <= 0
        if isinstance(node, Row):
            terms = [
                node.bound,
                *(-a * lam.item(n) for n, a in zip(node.entries, node.coefficients, strict=True)),
            ]
            excess = math.fsum(terms)
            return (abs(excess) if node.equal else excess) <= ROUNDING * sum(map(abs, terms))
        return (any if isinstance(node, AnyOf) else all)(self._holds(child, lam) for child in node.children)


def polyhedral_part(union: Union) -> PolyhedralPart:
    if __name__ not in union.cache:
        union.cache[__name__] = PolyhedralPart(union)
    return union.cache[__name__]


def _without_curves(node: Node) -> Node:
    if isinstance(node, Row | Convex):
        return node if isinstance(node, Row) else EVERYTHING
    return replace(node, children=tuple(map(_without_curves, node.children))) if _is_curved(node) else node


def _unsure(node: Node) -> Node:
    """What is left to check of a node at a point of its polyhedral part."""
    if isinstance(node, AllOf):
        return AllOf(tuple(_unsure(child) for child in node.children if _is_curved(child)))
    return _rows_first(node)


def _rows_first(node: Node) -> Node:
    """The same set. A row is far quicker to check, and often decides."""
    if isinstance(node, Row | Convex):
        return node
    return type(node)(tuple(sorted(map(_rows_first, node.children), key=_is_curved)))


def _is_curved(node: Node) -> bool:
    return any(isinstance(leaf, Convex) for leaf in leaves(node))


class _Stacked:
    """The lines of all the ellipsoids of a union, in units of their radii."""

    def __init__(self, union: Union) -> None:
        curved = dict.fromkeys(leaf for leaf in leaves(union.root) if isinstance(leaf, Convex))
        ellipsoids = [ellipsoid for leaf in curved for ellipsoid in leaf.ellipsoids]
        lines = [line for ellipsoid in ellipsoids for line in ellipsoid.lines]
        self._owner = np.repeat(np.arange(len(ellipsoids)), [len(each.lines) for each in ellipsoids])
        self._line = np.repeat(np.arange(len(lines)), [len(line.entries) for line in lines])
        self._entries = np.array([n for line in lines for n in line.entries], np.int64)
        self._coefficients = np.array([a for line in lines for a in line.coefficients], float)
        self._bounds = np.array([line.bound for line in lines], float)
        self._radii = np.array([ellipsoid.radius for ellipsoid in ellipsoids])[self._owner]

    def hold(self, lam: Floats) -> bool:
        """Whether λ lies in them all."""
        sums = np.bincount(self._line, self._coefficients * lam.take(self._entries), len(self._bounds))
        u = (sums - self._bounds) / self._radii
        return bool(np.bincount(self._owner, u * u).max() <= 1)
