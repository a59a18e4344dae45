"""Facts imply facts (Lemma 4).

A refuted row λ_u − λ_v ≥ m says that λ_u < λ_v + m. That is an edge of length m from v to u, and a path of
such edges bounds the difference of its ends. A row on one entry is an edge to or from a node that is 0.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.union import Row

Edge = tuple[int, int, float]
"""The entries v and u, and m."""
ZERO = -1
LONGEST = 64
"""Paths of more edges are not followed. False facts could make a cycle that shortens them for ever."""


class Edges(NamedTuple):
    tails: Ints
    heads: Ints
    lengths: Floats

    def only(self, kept: Bools) -> Edges:
        return Edges(self.tails[kept], self.heads[kept], self.lengths[kept])


def edge_of(rows: tuple[Row, ...]) -> Edge | None:
    """The edge that a set would give if it were refuted; None unless it is one row that is a difference."""
    if len(rows) != 1:
        return None
    entries, coefficients, bound = rows[0][:3]
    if len(entries) == 1:
        entries, coefficients = (*entries, ZERO), (*coefficients, -coefficients[0])
    if len(entries) != 2 or coefficients[0] != -coefficients[1]:
        return None
    head, tail = entries if coefficients[0] > 0 else entries[::-1]
    return tail, head, bound / abs(coefficients[0])


def implications(edges: Mapping[int, Edge], refuted: Ints, wanted: Ints) -> tuple[Bools, Bools]:
    """Which of the wanted accounts the facts refute, and which will be refuted along with another one."""
    implied, covered = np.zeros(len(wanted), bool), np.zeros(len(wanted), bool)
    known = [edges[key] for key in refuted.tolist() if key in edges]
    places = [n for n, key in enumerate(wanted.tolist()) if key in edges]
    if not (known and places):
        return implied, covered
    table = np.array([*known, *(edges[key] for key in wanted[places].tolist())])
    nodes, ends = np.unique(table[:, :2], return_inverse=True)
    tails, heads = ends.reshape(-1, 2).T
    every = Edges(tails, heads, table[:, 2])
    is_fact = np.arange(len(table)) < len(known)
    # An edge that no other leads into or out of is on no path, and as a rule most are such.
    chained = np.isin(every.heads, every.tails) | np.isin(every.tails, every.heads)
    facts, hopes, asked = every.only(chained & is_fact), every.only(chained & ~is_fact), every.only(~is_fact)
    sources, source_of = np.unique(asked.tails, return_inverse=True)
    if not len(facts.tails):
        return implied, covered

    start = np.full((len(nodes), len(sources)), math.inf)
    start[sources, np.arange(len(sources))] = 0.0
    by_facts = _along(start, facts)
    implied[places] = by_facts[asked.heads, source_of] <= asked.lengths
    # These paths have one wanted edge and at least one fact, so no row covers itself unless a fact is false.
    with_one_hope = np.minimum(
        _step(by_facts, hopes), _along(_step(np.minimum(start, by_facts), hopes), facts)
    )
    covered[places] = with_one_hope[asked.heads, source_of] <= asked.lengths
    return implied, covered & ~covered.all()


def _step(distances: Floats, edges: Edges) -> Floats:
    """The distances from each source, a column each, after one more edge."""
    reached = np.full(distances.shape, math.inf)
    np.minimum.at(reached, edges.heads, distances[edges.tails] + edges.lengths[:, None])
    return reached


def _along(distances: Floats, edges: Edges) -> Floats:
    """The same after one or more edges, by Bellman and Ford's method."""
    shortest = _step(distances, edges)
    for _ in range(LONGEST):
        further = _step(shortest, edges)
        if (further >= shortest).all():
            break
        shortest = np.minimum(shortest, further)
    return shortest
