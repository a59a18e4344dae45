"""The convex pieces of a union: list them lazily, count them, or find the one that holds a point."""

from __future__ import annotations

import functools
import heapq
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.pruning.cells import admissible
from paretoopt_solvers.pruning.rule import Pattern, patterns
from paretoopt_solvers.task import SolverError, Task
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Leaf, Lifted, Node, Piece, Row, Union


class PartialPiece(NamedTuple):
    """A piece being put together."""

    leaves: tuple[Leaf, ...] = ()
    pending: tuple[AnyOf | AllOf, ...] = ()
    """The nodes still to choose in: every `AnyOf` met, and each `AllOf` that is to be pruned."""
    label: str | None = None
    arm: int | None = None
    phi: tuple[tuple[int, int], ...] = ()

    def entering(self, nodes: tuple[Node, ...], pruned: Mapping[AllOf, Pattern]) -> PartialPiece:
        """With everything that these nodes require outright."""
        leaves = list(self.leaves)
        pending = []
        label, arm = self.label, self.arm
        stack = list(nodes[::-1])
        while stack:
            node = stack.pop()
            if isinstance(node, Row | Convex):
                leaves.append(node)
                continue
            label = node.label if label is None else label
            arm = node.arm if isinstance(node, AllOf) and node.arm is not None else arm
            if isinstance(node, AnyOf) or node in pruned:
                pending.append(node)
            else:
                stack += node.children[::-1]
        return PartialPiece(tuple(leaves), (*pending, *self.pending), label, arm, self.phi)

    def choosing(self, choices: list[tuple[AnyOf, int]], pruned: Mapping[AllOf, Pattern]) -> PartialPiece:
        """With one child of each of these nodes."""
        phi = tuple((node.arm, n) for node, n in choices if node.arm is not None)
        children = tuple(node.children[n] for node, n in choices)
        return self._replace(phi=self.phi + phi).entering(children, pruned)

    def without(self, n: int) -> PartialPiece:
        return self._replace(pending=self.pending[:n] + self.pending[n + 1 :])

    def piece(self) -> Piece:
        return Piece(self.leaves, self.label, self.arm, None if self.arm is None else dict(sorted(self.phi)))


def expand(
    union: Union, means: Floats | None = None, divergence: Divergence | None = None
) -> Iterator[Piece]:
    """Every piece or, given the means and the divergence, only those that can be the nearest."""
    pruned = {} if means is None or divergence is None else patterns(union, divergence)
    stack = [iter([PartialPiece().entering((union.root,), pruned)])]
    while stack:
        if (partial := next(stack[-1], None)) is None:
            stack.pop()
        elif partial.pending:
            stack.append(_extensions(partial, pruned, means))
        else:
            yield partial.piece()


def expand_by_bound(task: Task) -> Iterator[tuple[float, Piece]]:
    """The pruned pieces of a Gaussian task, each after a lower bound on its cost, the least bound first.

    A piece costs at least what its furthest row would cost alone.
    """
    union, means, divergence = task.union, task.means, task.divergence
    # A covariance is at most d times its diagonal.
    sigma = divergence.sigma * (1 if divergence.factor is None else math.sqrt(means.shape[1]))
    with np.errstate(all="ignore"):
        scale = np.where(sigma > 0, sigma / np.sqrt(task.weights)[:, None], 0.0)

    @functools.cache
    def least_cost(node: Node) -> float:
        distance = max(violation(node, union, means, scale), 0.0)
        return distance * distance / 2

    pruned = patterns(union, divergence)
    tickets = itertools.count()
    queue = [(0.0, next(tickets), PartialPiece().entering((union.root,), pruned))]
    while queue:
        bound, _, partial = heapq.heappop(queue)
        if not partial.pending:
            yield bound, partial.piece()
            continue
        for extended in _extensions(partial, pruned, means):
            bound = max(map(least_cost, (*extended.leaves, *extended.pending)), default=0.0)
            heapq.heappush(queue, (bound, next(tickets), extended))


def _extensions(partial: PartialPiece, pruned: Mapping[AllOf, Pattern], means: Any) -> Iterator[PartialPiece]:
    node, rest = partial.pending[0], partial.without(0)
    if isinstance(node, AnyOf):
        yield from (rest.choosing([(node, n)], pruned) for n in range(len(node.children)))
        return
    pattern = pruned[node]
    groups: dict[int, Any] = {rival.place: node.children[rival.place] for rival in pattern.rivals}
    rest = rest.entering(tuple(child for n, child in enumerate(node.children) if n not in groups), pruned)
    for phi in admissible(pattern.points(means)):
        picks = zip(pattern.rivals, phi, strict=True)
        yield rest.choosing([(groups[rival.place], rival.options[axis][0]) for rival, axis in picks], pruned)


def count(union: Union, divergence: Divergence | None = None) -> int:
    """How many pieces there are or, given the divergence, the most that pruning can leave."""
    return count_below(union.root, {} if divergence is None else patterns(union, divergence))


def count_below(node: Node, pruned: Mapping[AllOf, Pattern]) -> int:
    if isinstance(node, Lifted) and not node.is_convex:
        return count_below(node.body, {})
    if isinstance(node, Row | Convex):
        return 1
    counts = [count_below(child, pruned) for child in node.children]
    if isinstance(node, AnyOf):
        return sum(counts)
    if (pattern := pruned.get(node)) is None:
        return math.prod(counts)
    unpruned = math.prod(counts[rival.place] for rival in pattern.rivals)
    cells = math.comb(len(pattern.rivals) + pattern.axes - 1, pattern.axes - 1)
    return math.prod(counts) // unpruned * min(cells, unpruned)


def refuse_above(limit: int, task: Task) -> None:
    """Raise if solving the pieces one by one would take too long."""
    size = 0 if task.front is None else int(task.front.member.sum())
    total = size * (size - 1)  # The removals alone refuse a long front, before its declaration is compiled.
    if total <= limit:
        total = count(task.union, task.divergence)
    if total > limit:
        raise SolverError(
            f"it would solve {in_words(total)} pieces or more one by one, and stops at {limit:,}"
        )


def in_words(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"10^{math.log10(number):.1f}"


def violation(node: Node, union: Union, lam: Floats, scale: Floats) -> float:
    """How far λ is from a node; for rows, in units of the K×d `scale`. At most 0 inside."""
    if isinstance(node, Convex):
        return node.excess(union.variable, lam)
    if isinstance(node, Row):
        terms = list(zip(node.entries, node.coefficients, strict=True))
        excess = math.fsum([node.bound, *(-g * lam.item(n) for n, g in terms)])
        length = math.hypot(*(g * scale.item(n) for n, g in terms)) or 1
        return (abs(excess) if node.equal else excess) / length
    violations = (violation(child, union, lam, scale) for child in node.children)
    if isinstance(node, AnyOf):
        return min(violations, default=math.inf)
    return max(violations, default=-math.inf)


def locate(union: Union, lam: Floats, scale: Floats) -> Piece:
    """The piece that λ violates least."""
    partial = PartialPiece().entering((union.root,), {})
    while partial.pending:
        node = partial.pending[0]
        assert isinstance(node, AnyOf)
        violations = [violation(child, union, lam, scale) for child in node.children]
        partial = partial.without(0).choosing([(node, violations.index(min(violations)))], {})
    return partial.piece()
