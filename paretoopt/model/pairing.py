"""Fourier–Motzkin elimination, on and/or trees.

Some t lies above a lower bound and below an upper one exactly where the lower is at most the upper. That
holds too where the bounds are trees. One that only bounds t from below says that t is at least a maximum or
minimum of its rows' bounds, so each of its rows is replaced by the other tree, taken at that row's bound.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from paretoopt.model.equalities import CANCELLED
from paretoopt.model.nodes import at_most_zero, both, members, rebuilt
from paretoopt.model.piecewise import MAX_FACETS
from paretoopt_solvers.pruning.expand import count_below
from paretoopt_solvers.union import EVERYTHING, AllOf, AnyOf, Convex, Node, Row, leaves

MAX_ROWS = 2**14
"""The most rows that are written out for one constraint, or for the constraints that share a variable."""


class _Part(NamedTuple):
    node: Node
    rows: int
    sides: dict[int, int]
    """For each auxiliary variable, 1 if it is only bounded from below, −1 if only from above, and else 0."""


def paired(nodes: Sequence[Node], size: int) -> Node | None:
    """An intersection without its variables from position `size` on.

    None if they cannot all be paired away, or if the rows would grow more than quadratically.
    """
    parts = [_part(node, size) for node in nodes]
    limit = min(max(MAX_FACETS, sum(part.rows for part in parts) ** 2 // 4), MAX_ROWS)
    while any(part.sides for part in parts):
        rows: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0])
        for part in parts:
            for variable, side in part.sides.items():
                rows[variable][side] += part.rows
        growth = {n: above * below - above - below for n, (mixed, below, above) in rows.items() if not mixed}
        if not growth:
            return None
        variable = min(growth, key=growth.__getitem__)
        if growth[variable] > max(limit - sum(part.rows for part in parts), 0):
            return None
        trees = [both(part.node for part in parts if part.sides.get(variable) == side) for side in (1, -1)]
        # The inner tree is repeated, so it is the one with fewer pieces.
        inner, outer = sorted(trees, key=lambda tree: count_below(tree, {}))
        grafted = _grafted(outer, inner, _relaxed(inner, variable), variable)
        joined = grafted if _mentions(outer, variable) else _relaxed(inner, variable)
        parts = [part for part in parts if variable not in part.sides]
        parts += (_part(node, size) for node in members(AllOf, [joined]))
        parts = list({part.node: part for part in parts}.values())
    return both(part.node for part in parts)


def _part(node: Node, size: int) -> _Part:
    below = list(leaves(node))
    sides: dict[int, int] = {}
    for leaf in below:
        for place, n in enumerate(leaf.entries):
            if n >= size:
                one_sided = isinstance(leaf, Row) and not leaf.equal
                side = (1 if leaf.coefficients[place] > 0 else -1) if one_sided else 0  # type: ignore[union-attr]
                sides[n] = side if sides.get(n, side) == side else 0
    return _Part(node, len(below), sides)


def _mentions(node: Node, variable: int) -> bool:
    return any(variable in leaf.entries for leaf in leaves(node))


def _relaxed(node: Node, variable: int) -> Node:
    """A tree once the variable has moved so far that all its rows hold."""
    if isinstance(node, Row | Convex):
        return EVERYTHING if variable in node.entries else node
    return rebuilt(node, (_relaxed(child, variable) for child in node.children))


def _grafted(outer: Node, inner: Node, relaxed: Node, variable: int) -> Node:
    """Where both trees hold for some value of the variable, which `outer` must mention."""
    if isinstance(outer, Row):
        return _at_bound(inner, outer, variable)
    assert not isinstance(outer, Convex)
    children = []
    for child in outer.children:
        if _mentions(child, variable):
            children.append(_grafted(child, inner, relaxed, variable))
        else:
            children.append(both([child, relaxed]) if isinstance(outer, AnyOf) else child)
    return rebuilt(outer, children)


def _at_bound(node: Node, bound: Row, variable: int) -> Node:
    """A tree with the variable at the value that makes an opposite row tight."""
    if isinstance(node, AnyOf | AllOf):
        return rebuilt(node, (_at_bound(child, bound, variable) for child in node.children))
    if variable not in node.entries:
        return node
    assert isinstance(node, Row)
    weights = [abs(row.coefficients[row.entries.index(variable)]) for row in (bound, node)]
    unit = 2.0 ** (1 - math.frexp(max(weights))[1])  # A power of two rounds nothing.
    sums: dict[int, list[float]] = defaultdict(list)
    for row, weight in zip((node, bound), weights, strict=True):
        for n, a in zip(row.entries, row.coefficients, strict=True):
            sums[n].append(-unit * weight * a)
    constant = net([unit * weights[0] * node.bound, unit * weights[1] * bound.bound])
    terms = {n: net(parts) for n, parts in sums.items()}
    return at_most_zero(terms, constant, False, node.strict or bound.strict)


def net(terms: Sequence[float]) -> float:
    """A sum, or 0 if it is only what rounding has left of terms that cancel."""
    total = sum(terms)
    return 0.0 if abs(total) <= CANCELLED * sum(map(abs, terms)) else total
