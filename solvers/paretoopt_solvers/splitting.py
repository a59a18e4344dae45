"""Weights by cell, for a backend that takes weights by arm: each of the K·d cells becomes an arm.

The new table has one column for each kind of divergence, and so mostly just one. A cell lies in the column of
its kind. No constraint touches the rest of its row, which therefore stays put and costs nothing.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Ints
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.task import Solution, Task
from paretoopt_solvers.union import Convex, Node, Row, Union


class _Layout(NamedTuple):
    sources: Ints
    """For each entry of the new table, the flat cell whose mean and noise it has."""
    places: Ints
    """For each cell, its flat position in the new table."""
    divergence: Divergence


def split(task: Task) -> Task:
    """A task of the same value with weights by arm. It must have no `Lifted` leaf."""
    if not task.by_cell:
        return task
    layout = _layout(task.divergence)
    means = task.means.ravel()[layout.sources]
    return Task(means, task.weights.ravel(), layout.divergence, lambda: _split_union(task.union, layout))


def rejoin(solution: Solution, task: Task) -> Solution:
    """The solution of a task, from that of its split form."""
    if not task.by_cell or solution.alternative is None:
        return solution
    layout = _layout(task.divergence)
    if np.shape(solution.alternative) != layout.sources.shape:  # The backend is at fault; its caller says so.
        return replace(solution, alternative=None)
    alternative = solution.alternative.ravel()[layout.places].reshape(task.means.shape)
    gradient = task.terms(alternative)
    if solution.gradient is not None:  # It is the more exact, but at weight 0 the rest of a row may stray.
        gradient = np.where(task.weights > 0, np.reshape(solution.gradient, task.means.shape), gradient)
    return Solution(solution.value, alternative, gradient, None, solution.pieces, solution.exact)


def _layout(divergence: Divergence) -> _Layout:
    if __name__ not in divergence.cache:
        arms, d = divergence.sigma.shape
        kinds = [(divergence.low[c], divergence.high[c], id(divergence.own.get(c))) for c in range(d)]
        firsts, columns = np.unique([kinds.index(kind) for kind in kinds], return_inverse=True)
        cells = np.arange(arms * d)
        places = cells * len(firsts) + np.tile(columns, arms)
        sources = (cells - cells % d)[:, None] + firsts
        sources.flat[places] = cells
        own = {column: divergence.own[c] for column, c in enumerate(firsts.tolist()) if c in divergence.own}
        sigma, low, high = divergence.sigma.ravel()[sources], divergence.low[firsts], divergence.high[firsts]
        divergence.cache[__name__] = _Layout(sources, places, Divergence(sigma, low, high, own=own))
    return divergence.cache[__name__]


def _split_union(union: Union, layout: _Layout) -> Union:
    if (key := (__name__, layout.places.tobytes(), layout.sources.shape)) not in union.cache:
        shape, places = (len(layout.sources), layout.sources.shape[1]), layout.places.tolist()
        variable: Any = None
        if not union.polyhedral:
            import cvxpy as cp

            variable = cp.Variable(shape, name="lam")
            table = cp.reshape(cp.vec(variable, order="C")[places], union.shape, order="C")

        def placed(entries: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(places[n] for n in entries)

        def moved(node: Node) -> Node:
            if not isinstance(node, Row | Convex):
                return replace(node, children=tuple(map(moved, node.children)))
            entries = placed(node.entries)
            if isinstance(node, Row):
                return node._replace(entries=entries)
            ellipsoids = tuple(each.moved(placed) for each in node.ellipsoids)
            constraint = node.at(union.variable, table)
            return replace(node, constraint=constraint, entries=entries, ellipsoids=ellipsoids)

        union.cache[key] = replace(union.with_root(moved(union.root)), shape=shape, variable=variable)
    return union.cache[key]
