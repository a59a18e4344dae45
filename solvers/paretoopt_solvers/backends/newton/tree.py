"""A polyhedral union and the ranges of its entries, as flat arrays."""

from __future__ import annotations

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.backends.active_set.tree import ALL, ANY, EQUALITY, INEQUALITY, preorder
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.union import Row, Union


class Tree(NamedTuple):
    """The nodes in preorder, so that the subtree of node n is `range(n, end[n])`.

    Two more rows for each entry of λ follow them, which keep it above its `low` and below its `high`.
    """

    kind: Ints
    end: Ints
    start: Ints
    entry: Ints
    coefficient: Floats
    bound: Floats
    """Row n says Σ coefficient·λ[entry] ≥ bound[n], over the terms from `start[n]` up to `start[n + 1]`."""
    low: Floats
    high: Floats
    sigma: Floats
    """For each entry of λ, as in `Divergence`."""
    most_choices: int
    most_entries: int
    most_equalities: int
    """No piece has more than these."""


def tree_of(union: Union, divergence: Divergence) -> Tree:
    """The flat form of a polyhedral union. The union keeps the last one made."""
    before, tree = union.cache.get(__name__, (None, None))
    if before is not divergence:
        key = divergence.sigma.tobytes(), divergence.low.tobytes(), divergence.high.tobytes()
        if before is None or key != (before.sigma.tobytes(), before.low.tobytes(), before.high.tobytes()):
            tree = _flatten(union, divergence)
        union.cache[__name__] = divergence, tree
    return tree


def _flatten(union: Union, divergence: Divergence) -> Tree:
    nodes, kinds, children = preorder(union.root)
    arms, sigma = len(divergence.sigma), np.array(divergence.sigma, float).flatten()
    low, high = np.tile(divergence.low, arms).astype(float), np.tile(divergence.high, arms).astype(float)
    rows = [_of_unit_size(node, sigma) if isinstance(node, Row) else Row((), (), 0.0) for node in nodes]
    end, (choices, terms, equalities) = _measure(rows, kinds, children)
    for n in range(len(sigma)):
        rows += [Row((n,), (1.0,), low[n]), Row((n,), (-1.0,), -high[n])]
    return Tree(
        kind=np.array(kinds + [INEQUALITY] * 2 * len(sigma), np.int64),
        end=np.array(end, np.int64),
        start=np.cumsum([0, *(len(row.entries) for row in rows)], dtype=np.int64),
        entry=np.fromiter(chain.from_iterable(row.entries for row in rows), np.int64),
        coefficient=np.fromiter(chain.from_iterable(row.coefficients for row in rows), np.float64),
        bound=np.array([row.bound for row in rows], float),
        low=low,
        high=high,
        sigma=sigma,
        most_choices=choices,
        most_entries=min(terms, len(sigma)),
        most_equalities=equalities,
    )


def _of_unit_size(row: Row, sigma: Floats) -> Row:
    """The row times a power of two, which rounds nothing, so that no square overflows."""
    largest = max(abs(a) * sigma.item(n) for n, a in zip(row.entries, row.coefficients, strict=True))
    scale = math.ldexp(1.0, min(1 - math.frexp(largest or 1.0)[1], 1000))
    return Row(row.entries, tuple(scale * a for a in row.coefficients), scale * row.bound)


def _measure(rows: list[Row], kinds: list[int], children: list[int]) -> tuple[list[int], tuple[int, ...]]:
    """Where each subtree ends, and the most choices, terms and equalities that one piece has."""
    end = [0] * len(rows)
    most = [(0, 0, 0)] * len(rows)
    for node in reversed(range(len(rows))):
        kind, child, below = kinds[node], node + 1, [(0, 0, 0)]
        for _ in range(children[node]):
            below.append(most[child])
            child = end[child]
        end[node] = child
        choices, terms, equalities = (
            sum(sizes) if kind == ALL else max(sizes) for sizes in zip(*below, strict=True)
        )
        most[node] = choices + (kind == ANY), terms + len(rows[node].entries), equalities + (kind == EQUALITY)
    return end, most[0]
