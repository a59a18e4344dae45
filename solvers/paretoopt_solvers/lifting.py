"""Auxiliary variables as the means of further arms, which have weight 0 and so move for free.

Every backend can solve for such arms. Each holds one variable, in a further objective that is Gaussian, so
that no range limits it.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.pruning.dominance import undominated
from paretoopt_solvers.pruning.expand import count_below, in_words
from paretoopt_solvers.settle import settle
from paretoopt_solvers.task import Solution, SolverError, Task
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Lifted, Node, Row, Union

FEW_CHOICES = 256
"""A sum of maxima with more choices left than these is quicker to search as rows."""
MAX_CHOICES = 2**18

Path = tuple[int, ...]
"""The places of the children taken from the root."""


def needs_lifting(task: Task) -> bool:
    return task.front is None and task.union.has_lifted


def lift(task: Task) -> Task:
    """A task of the same value that has no `Lifted` leaf.

    Raises:
        SolverError: A sum of maxima leaves too many choices to try.
    """
    if not needs_lifting(task):
        return task
    inlined = _inlined(task.union, write_out=False)
    lifted = _over(inlined, task)
    if inlined.sums and _choices_left(lifted, inlined) > FEW_CHOICES:
        inlined = _inlined(task.union, write_out=True)
        lifted = _over(inlined, task)
        if inlined.sums and (left := _choices_left(lifted, inlined)) > MAX_CHOICES:
            raise SolverError(
                f"a sum of maxima that is not convex leaves {in_words(left)} choices to try one by one, and "
                f"the limit is {MAX_CHOICES:,}. Use fewer terms, or declare only the pieces that can matter"
            )
    return lifted


def _inlined(union: Union, *, write_out: bool) -> _Inliner:
    if (key := (__name__, write_out)) not in union.cache:
        union.cache[key] = _Inliner(union, write_out)
    return union.cache[key]


def _over(inlined: _Inliner, task: Task) -> Task:
    """The task over an inlined form of its union."""
    union, means, weights, divergence = inlined.union, task.means, task.weights, task.divergence
    if union.shape != means.shape:
        arms = len(means)
        means, weights = np.zeros(union.shape), np.zeros(union.shape[: weights.ndim])
        means[:arms, :-1], means[arms:, :-1] = task.means, task.means[0]
        weights[_corner(task.weights)] = task.weights
        divergence = _widened(divergence, len(means) - arms)
    if inlined.sums:
        by_cell = np.broadcast_to(weights.reshape(len(means), -1), means.shape)
        union = undominated(union, means, by_cell, divergence)
    return Task(means, weights, divergence, lambda: settle(union, means, divergence))


def _choices_left(task: Task, inlined: _Inliner) -> int:
    """The most pieces that any one sum has in a lifted task."""
    cache, root = task.union.cache, task.union.root
    if __name__ not in cache:
        cache[__name__] = max(count_below(_descendant(root, path), {}) for path in inlined.sums)
    return cache[__name__]


def _descendant(node: Node, path: Path) -> Node:
    """The node at the end of a path or, if one on the way was found to be empty, that one."""
    for place in path:
        if isinstance(node, AnyOf | AllOf) and node.children:
            node = node.children[place]
    return node


def lower(solution: Solution, task: Task) -> Solution:
    """The solution of a task, from that of its lifted form."""
    alternative = None if solution.alternative is None else solution.alternative[_corner(task.means)].copy()
    gradient = None if solution.gradient is None else solution.gradient[_corner(task.weights)].copy()
    return Solution(solution.value, alternative, gradient, None, solution.pieces, solution.exact)


def _corner(narrow: Any) -> tuple[slice, ...]:
    """Where an array of the task lies in its lifted form."""
    return tuple(map(slice, narrow.shape))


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


class _Inliner:
    """Rewrites a union over the wider table. With `write_out`, it takes each leaf's rows if it has any."""

    def __init__(self, union: Union, write_out: bool) -> None:
        import cvxpy as cp

        self._narrow, self._write_out = union, write_out
        self._arms, self._objectives = union.shape
        extra = self._width(union.root)
        self._shape = (self._arms + extra, self._objectives + 1) if extra else union.shape
        self._variable = cp.Variable(self._shape, name="lam")
        self.sums: list[Path] = []
        """The sums of maxima that are not convex. A search has no bound until it has made each choice."""
        root = self._node(union.root, (), None, 0, 0)
        self.union = replace(union.with_root(root), shape=self._shape, variable=self._variable)

    def _is_written_out(self, leaf: Lifted) -> bool:
        return self._write_out and not leaf.is_convex and leaf.write_out is not None

    def _width(self, node: Node) -> int:
        """The most auxiliary variables in one piece. The children of a union can use the same ones."""
        if isinstance(node, Lifted):
            return 0 if self._is_written_out(node) else node.count + self._width(node.body)
        if isinstance(node, Row | Convex):
            return 0
        widths = map(self._width, node.children)
        return max(widths, default=0) if isinstance(node, AnyOf) else sum(widths)

    def _node(self, node: Node, path: Path, owner: Lifted | None, first: int, free: int) -> Node:
        """The variables of `owner` are the extra arms from `first` on. Those from `free` on are unused."""
        if isinstance(node, Lifted):
            if node.write_out is not None and self._is_written_out(node):
                return self._node(node.write_out(), path, None, free, free)
            if not node.is_convex and node.constraint is not None:
                self.sums.append(path)
            return self._node(node.body, path, node, free, free + node.count)
        if isinstance(node, Row):
            return node._replace(entries=self._moved(node.entries, first))
        if isinstance(node, Convex):
            values = {id(self._narrow.variable): self._variable[: self._arms, : self._objectives]}
            if owner is not None and owner.auxiliary is not None:
                start = self._arms + first
                values[id(owner.auxiliary)] = self._variable[start : start + owner.count, -1]
            has_auxiliary = max(node.entries, default=0) >= self._arms * self._objectives
            entries = self._moved(node.entries, first)
            ellipsoids = tuple(each.moved(partial(self._moved, first=first)) for each in node.ellipsoids)
            return Convex(node.constraint.tree_copy(values), entries, node.strict, has_auxiliary, ellipsoids)
        children = []
        for place, child in enumerate(node.children):
            children.append(self._node(child, (*path, place), owner, first, free))
            free += self._width(child) if isinstance(node, AllOf) else 0
        return replace(node, children=tuple(children))

    def _moved(self, entries: tuple[int, ...], first: int) -> tuple[int, ...]:
        d, wide = self._objectives, self._shape[1]
        size = self._arms * d
        return tuple(
            n // d * wide + n % d if n < size else (self._arms + first + n - size) * wide + d for n in entries
        )
