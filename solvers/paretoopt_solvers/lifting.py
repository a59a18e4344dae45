"""Auxiliary variables as the means of further arms, which have weight 0 and so move for free.

Every backend can solve for such arms. Each holds one variable, in a further objective that is Gaussian, so
that no range limits it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.pruning.dominance import undominated
from paretoopt_solvers.settle import settle
from paretoopt_solvers.task import Solution, Task
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Lifted, Node, Row, Union, leaves


def needs_lifting(task: Task) -> bool:
    return task.front is None and task.union.has_lifted


def lift(task: Task) -> Task:
    """A task of the same value that has no `Lifted` leaf."""
    if not needs_lifting(task):
        return task
    if __name__ not in task.union.cache:
        convex = all(leaf.is_convex for leaf in leaves(task.union.root) if isinstance(leaf, Lifted))
        task.union.cache[__name__] = _Inliner(task.union).union(), convex
    union, convex = task.union.cache[__name__]
    means, weights, divergence = task.means, task.weights, task.divergence
    if union.shape != means.shape:
        arms = len(means)
        means, weights = np.zeros(union.shape), np.zeros(union.shape[0])
        means[:arms, :-1], weights[:arms] = task.means, task.weights
        means[arms:, :-1] = task.means[0]
        divergence = _widened(divergence, len(means) - arms)
    if not convex:  # A sum of maxima gives a search no bound until it has chosen in every one.
        union = undominated(union, means, weights, divergence)
    return Task(means, weights, divergence, lambda: settle(union, means, divergence))


def lower(solution: Solution, task: Task) -> Solution:
    """The solution of a task, from that of its lifted form."""
    arms, objectives = task.means.shape
    alternative = None if solution.alternative is None else solution.alternative[:arms, :objectives].copy()
    gradient = None if solution.gradient is None else solution.gradient[:arms]
    return Solution(solution.value, alternative, gradient, None, solution.pieces, solution.exact)


def _widened(divergence: Divergence, extra: int) -> Divergence:
    """With one more objective, and `extra` more arms like the first."""
    key = (__name__, extra)
    if key not in divergence.cache:
        arms, d = divergence.sigma.shape
        like = np.r_[np.arange(arms), np.zeros(extra, int)]
        unit = float(divergence.sigma.max()) or 1.0

        def bordered(blocks: Any, corner: float) -> Any:
            if blocks is None:
                return None
            wider = np.zeros((len(like), d + 1, d + 1))
            wider[:, :d, :d], wider[:, d, d] = blocks[like], corner
            return wider

        divergence.cache[key] = replace(
            divergence,
            sigma=np.c_[divergence.sigma[like], np.full(len(like), unit)],
            low=np.append(divergence.low, -np.inf),
            high=np.append(divergence.high, np.inf),
            factor=bordered(divergence.factor, unit),
            cov=bordered(divergence.cov, unit**2),
            cache={},
        )
    return divergence.cache[key]


def _width(node: Node) -> int:
    """The most auxiliary variables in one piece. The children of a union can use the same ones."""
    if isinstance(node, Lifted):
        return node.count + _width(node.body)
    if isinstance(node, Row | Convex):
        return 0
    widths = map(_width, node.children)
    return max(widths, default=0) if isinstance(node, AnyOf) else sum(widths)


class _Inliner:
    """Rewrites a union over the wider table."""

    def __init__(self, union: Union) -> None:
        import cvxpy as cp

        self._narrow = union
        self._arms, self._objectives = union.shape
        extra = _width(union.root)
        self._shape = (self._arms + extra, self._objectives + 1) if extra else union.shape
        self._variable = cp.Variable(self._shape, name="lam")

    def union(self) -> Union:
        root = self._node(self._narrow.root, None, 0, 0)
        return replace(self._narrow.with_root(root), shape=self._shape, variable=self._variable)

    def _node(self, node: Node, owner: Lifted | None, first: int, free: int) -> Node:
        """The variables of `owner` are the extra arms from `first` on. Those from `free` on are unused."""
        if isinstance(node, Lifted):
            return self._node(node.body, node, free, free + node.count)
        if isinstance(node, Row):
            return node._replace(entries=self._moved(node.entries, first))
        if isinstance(node, Convex):
            values = {id(self._narrow.variable): self._variable[: self._arms, : self._objectives]}
            if owner is not None and owner.auxiliary is not None:
                start = self._arms + first
                values[id(owner.auxiliary)] = self._variable[start : start + owner.count, -1]
            has_auxiliary = max(node.entries, default=0) >= self._arms * self._objectives
            entries = self._moved(node.entries, first)
            return Convex(node.constraint.tree_copy(values), entries, node.strict, has_auxiliary)
        children = []
        for child in node.children:
            children.append(self._node(child, owner, first, free))
            free += _width(child) if isinstance(node, AllOf) else 0
        return replace(node, children=tuple(children))

    def _moved(self, entries: tuple[int, ...], first: int) -> tuple[int, ...]:
        d, wide = self._objectives, self._shape[1]
        size = self._arms * d
        return tuple(
            n // d * wide + n % d if n < size else (self._arms + first + n - size) * wide + d for n in entries
        )
