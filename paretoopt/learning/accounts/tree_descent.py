"""One descent of a compiled declaration: how far it is refuted, and which of its sets are wanted."""

from __future__ import annotations

import math

import numpy as np

from paretoopt.learning.accounts.book import Standing, log_evidence
from paretoopt.learning.accounts.policy import PIECE_PRICE
from paretoopt.learning.accounts.rows import Estimates, Rows, precision_needed, row_errors
from paretoopt.learning.accounts.tree import Nodes
from paretoopt.learning.decision import NONE
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit


@jit
def descend(
    nodes: Nodes,
    keys: Ints,
    half_spaces: Rows,
    gaps: Floats,
    used: Ints,
    standing: Standing,
    estimates: Estimates,
) -> tuple[float, float, Ints]:
    """Go into every child of a union, and into the one of an intersection that looks cheapest to refute.

    Each set has a key, a half-space, its gap, and the number of its leaves that the half-space `used`.
    Returns a guess at the samples needed, the logarithm of the wealth that the root is short of its level,
    and the sets that are wanted, with the dearest first.
    """
    count = len(nodes.sets)
    needs, shown, chosen = np.empty(count), np.empty(count), np.empty(count, np.int64)
    for node in range(count):
        union, own = nodes.is_union[node], nodes.sets[node]
        children = nodes.children[nodes.starts[node] : nodes.starts[node + 1]]
        needs[node] = 0.0 if union else math.inf
        shown[node] = math.inf if union else -math.inf
        chosen[node] = NONE
        for child in children:
            if union:
                needs[node] += needs[child]
                shown[node] = min(shown[node], shown[child])
            else:
                shown[node] = max(shown[node], shown[child])
                if needs[child] < needs[node] or chosen[node] == NONE:
                    needs[node], chosen[node] = needs[child], child
        if own != NONE:
            shown[node] = max(shown[node], log_evidence(standing, keys[own]))
            error, variance = row_errors(half_spaces, own, estimates)
            precision = precision_needed(standing, keys[own], gaps[own], error)
            need = precision * variance if precision < math.inf else math.inf
            if len(children) == 0 or (used[own] > 1 and PIECE_PRICE * need < needs[node]):
                needs[node], chosen[node] = need, NONE
        if shown[node] >= standing.level:
            needs[node] = 0.0
    reached, listed = np.zeros(count, np.bool_), np.zeros(len(keys), np.bool_)
    reached[count - 1] = True
    wanted = np.empty(len(keys), np.int64)
    size, dearest = 0, -1.0
    for node in range(count - 1, -1, -1):
        own = nodes.sets[node]
        if not reached[node] or shown[node] >= standing.level:
            continue
        if nodes.is_union[node]:
            for child in nodes.children[nodes.starts[node] : nodes.starts[node + 1]]:
                reached[child] = True
        elif chosen[node] != NONE:
            reached[chosen[node]] = True
        elif own != NONE and not listed[own]:
            listed[own] = True
            wanted[size] = own
            if needs[node] > dearest:
                dearest = needs[node]
                wanted[0], wanted[size] = own, wanted[0]
            size += 1
    return needs[count - 1], shown[count - 1], wanted[:size]
