"""Drop the rows of a union that another of its rows can always replace at no extra cost.

Take an `AnyOf` of rows that differ only in entries which appear nowhere else in any piece through it. With
all else fixed, each row asks those entries for a move. One that is no further from holding, and whose entries
have no less spread, never costs more. That is the dominance lemma of `docs/oracle.md`. It leaves one sign for
each term of a 1-norm, where a search would try them all.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.settle import MAX_KEPT, spreads
from paretoopt_solvers.union import NOTHING, AllOf, AnyOf, Convex, Node, Row, Union, leaves


class _Choice(NamedTuple):
    node: AnyOf
    own: list[Row]
    """Each of its rows, with only the entries that nothing else touches."""
    variances: list[list[tuple[int, float]]]
    """For each of those, its independent parts: an entry whose weight a part has, and its variance."""


def undominated(union: Union, means: Floats, weights: Floats, divergence: Divergence) -> Union:
    """The union with `NOTHING` in place of each dominated row. The weights are K×d."""
    key = (__name__, divergence.factors.tobytes(), divergence.quadratic.tobytes())
    if key not in union.cache:
        union.cache[key] = list(_choices(union.root, frozenset(), divergence)), {}
    choices, forms = union.cache[key]
    if not choices:
        return union
    kept = tuple(_kept(choice, means, weights) for choice in choices)
    if (pruned := forms.get(kept)) is None:
        if len(forms) >= MAX_KEPT:
            forms.clear()
        root = _pruned(union.root, {choice.node: rows for choice, rows in zip(choices, kept, strict=True)})
        pruned = forms[kept] = union.with_root(root)
    return pruned


def _touched(node: Node, divergence: Divergence) -> set[int]:
    """The entries below a node and, under a covariance, the others of their arms."""
    entries, d = {n for leaf in leaves(node) for n in leaf.entries}, divergence.sigma.shape[1]
    return entries if divergence.factor is None else {n - n % d + c for n in entries for c in range(d)}


def _choices(node: Node, outside: frozenset[int], divergence: Divergence) -> Iterator[_Choice]:
    if isinstance(node, Row | Convex):
        return
    if isinstance(node, AllOf):
        uses = Counter(n for child in node.children for n in _touched(child, divergence))
        outside |= {n for n, times in uses.items() if times > 1}
    rows = [child for child in node.children if isinstance(child, Row) and not child.equal]
    if isinstance(node, AllOf) or len(rows) < len(node.children):
        for child in node.children:
            yield from _choices(child, outside, divergence)
        return
    own = [_restricted(row, set(row.entries) - outside) for row in rows]
    shared = {_restricted(row, outside)[:2] for row in rows}
    gaussian = all(divergence.quadratic[n % len(divergence.low)] for row in own for n in row.entries)
    # A row with no shared part may be one that cannot move, whose ties `settle` decides.
    if len(shared) == 1 and shared != {((), ())} and gaussian:
        yield _Choice(node, own, [_variances(row, divergence) for row in own])


def _variances(row: Row, divergence: Divergence) -> list[tuple[int, float]]:
    if divergence.factor is not None:
        return [(arm * divergence.sigma.shape[1], spread**2) for arm, spread in spreads(row, divergence)]
    return [
        (n, (a * divergence.sigma.item(n)) ** 2) for n, a in zip(row.entries, row.coefficients, strict=True)
    ]


def _restricted(row: Row, entries: frozenset[int] | set[int]) -> Row:
    terms = [(n, a) for n, a in zip(row.entries, row.coefficients, strict=True) if n in entries]
    return Row(tuple(n for n, _ in terms), tuple(a for _, a in terms), row.bound)


def _kept(choice: _Choice, means: Floats, weights: Floats) -> frozenset[int]:
    """The places of the rows that no other dominates."""
    ranks = []
    for place, (row, parts) in enumerate(zip(choice.own, choice.variances, strict=True)):
        short = row.bound - float(np.dot(row.coefficients, means.take(list(row.entries))))
        variance = sum(part / weights.item(n) if weights.item(n) else math.inf for n, part in parts if part)
        ranks.append((short, -variance, place))
    kept, widest = [], -1.0
    for _, negated, place in sorted(ranks):
        if -negated > widest:
            kept.append(place)
            widest = -negated
    return frozenset(kept)


def _pruned(node: Node, kept: Mapping[AnyOf, frozenset[int]]) -> Node:
    if isinstance(node, Row | Convex):
        return node
    if isinstance(node, AnyOf) and node in kept:
        children = (child if place in kept[node] else NOTHING for place, child in enumerate(node.children))
    else:
        children = (_pruned(child, kept) for child in node.children)
    return replace(node, children=tuple(children))
