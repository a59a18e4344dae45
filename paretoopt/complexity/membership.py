"""Whether points lie in a union, and which arms put them on its boundary, read straight from its tree."""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.union import AnyOf, Convex, Node, Row, Union, leaves


def rounding(values: Floats) -> Floats:
    """How far a few roundings may take each entry of a K×d array, given the size of its column."""
    return np.broadcast_to(4 * np.finfo(float).eps * np.abs(values).max(axis=0) + 1e-300, values.shape)


def contains(union: Union, points: Floats, tolerance: Floats | float, node: Node | None = None) -> Bools:
    """Which of n×K×d points lie in some piece, once each entry may be off by `tolerance`.

    A negative tolerance asks for that much room in each inequality. `node` is the part of the tree to test,
    if not all of it.
    """
    node = union.root if node is None else node
    if not isinstance(tolerance, np.ndarray) or tolerance.shape != union.shape:
        tolerance = np.broadcast_to(tolerance, union.shape)
    if isinstance(node, Row):
        entries, a = list(node.entries), np.array(node.coefficients)
        slack = points.reshape(len(points), tolerance.size)[:, entries] @ a - node.bound
        room = np.abs(a) @ tolerance.ravel()[entries]
        return np.abs(slack) <= abs(room) if node.equal else slack >= -room
    if isinstance(node, Convex):
        return _nearly_holds(node, union.variable, points, tolerance)
    decisive = isinstance(node, AnyOf)
    undecided = np.ones(len(points), bool)
    for child in node.children:
        if not undecided.any():
            break
        undecided[undecided] = contains(union, points[undecided], tolerance, child) != decisive
    return undecided != decisive


def _nearly_holds(leaf: Convex, variable: Any, points: Floats, tolerance: Floats) -> Bools:
    """Where the violation is no more than steps of the size `tolerance` change it by."""
    excess = np.array([leaf.excess(variable, point) for point in points])
    holds = excess <= 0
    steps = tolerance * np.random.default_rng(0).normal(size=(4, *tolerance.shape))
    for n in np.argsort(excess):
        if 0 < excess[n] < np.inf:
            change = sum(abs(leaf.excess(variable, points[n] + step) - excess[n]) for step in steps)
            holds[n] = excess[n] <= change
            if excess[n] > 100 * change:  # The rest are farther out still.
                break
    return holds


def tied_arms(union: Union, domain: Union, means: Floats) -> tuple[int, ...]:
    """The arms in the constraints that hold the means in the union with no room to spare."""
    blur, given = rounding(means), set(leaves(domain.root))

    def tight(node: Node) -> set[int] | None:
        """None if the means are outside the node, and no arm if they are well inside."""
        if isinstance(node, Row | Convex):
            if not contains(union, means[None], blur, node)[0]:
                return None
            inequality = isinstance(node, Row) and not node.equal
            if node in given or (inequality and contains(union, means[None], -blur, node)[0]):
                return set()
            return {entry // means.shape[1] for entry in node.entries}
        parts = [part for part in map(tight, node.children) if part is not None]
        if len(parts) < (1 if isinstance(node, AnyOf) else len(node.children)):
            return None
        return set() if isinstance(node, AnyOf) and not all(parts) else set().union(*parts)

    return tuple(sorted(tight(union.root) or ()))
