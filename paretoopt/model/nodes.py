"""Build the nodes of a compiled tree, leaving out what is plainly true or false."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from paretoopt_solvers.union import EVERYTHING, NOTHING, AllOf, AnyOf, Node, Row, collapsed, is_nothing


class NotFinite(Exception):
    """A row has a NaN or an infinite coefficient."""


def at_most_zero(terms: Mapping[int, float], constant: float, equal: bool, strict: bool) -> Node:
    """The row of Σ terms + constant ≤ 0, or its truth if it depends on no variable."""
    bound = float(constant)
    entries = tuple(sorted(n for n in terms if terms[n]))
    coefficients = tuple(-float(terms[n]) for n in entries)
    if math.isnan(bound) or not all(map(math.isfinite, coefficients)):
        raise NotFinite
    if entries and math.isfinite(bound):
        # Solvers square the coefficients. Dividing by a power of two keeps that in range, and rounds nothing.
        _, exponent = math.frexp(max(map(abs, coefficients)))
        if abs(exponent) > 200:
            coefficients = tuple(math.ldexp(value, -exponent) for value in coefficients)
            bound *= 2.0**-exponent
        return Row(entries, coefficients, bound, equal, strict)
    holds = bound == 0 if equal else bound < 0 if strict else bound <= 0
    return EVERYTHING if holds else NOTHING


def is_everything(node: Node) -> bool:
    return isinstance(node, AllOf) and not node.children


def members(kind: type[AnyOf] | type[AllOf], nodes: Iterable[Node]) -> Iterator[Node]:
    """The nodes, with the children in place of each one of this kind that has no label or mark."""
    for node in nodes:
        if isinstance(node, kind) and (node.label, node.arm, node.tie_flips) == (None, None, False):
            yield from members(kind, node.children)
        else:
            yield node


def either(nodes: Iterable[Node], label: str | None = None) -> Node:
    """The union of these nodes, each once."""
    children = tuple(dict.fromkeys(node for node in members(AnyOf, nodes) if not is_nothing(node)))
    if label is None and any(map(is_everything, children)):
        return EVERYTHING
    return children[0] if len(children) == 1 and label is None else AnyOf(children, label)


def both(nodes: Iterable[Node], label: str | None = None) -> Node:
    """The intersection of these nodes, each once."""
    children = tuple(dict.fromkeys(members(AllOf, nodes)))
    if any(map(is_nothing, children)):
        return NOTHING
    return children[0] if len(children) == 1 and label is None else AllOf(children, label)


def rebuilt(node: AnyOf | AllOf, children: Iterable[Node]) -> Node:
    """A node of the same kind and label with other children."""
    if node.arm is not None or node.tie_flips:  # The Pareto front's marks refer to the children's places.
        return collapsed(replace(node, children=tuple(children)))
    return (either if isinstance(node, AnyOf) else both)(children, node.label)
