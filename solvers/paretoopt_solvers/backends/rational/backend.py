"""The `rational` backend: the exact value for the floats given, on small polyhedral unions.

It reads only the declared rows. It knows no cell, no dominator and no midpoint. Its only tolerance is
that a piece which rounding alone has emptied is not empty.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from paretoopt_solvers.backends.rational.algebra import ZERO, fractions, semidefinite_rank
from paretoopt_solvers.backends.rational.program import ExactTask, HalfSpace, Optimum, SparseVector
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.task import Solution, SolverError, Task
from paretoopt_solvers.union import AllOf, AnyOf, Convex, Node, Row, leaves

MAX_ENTRIES = 200
"""The largest K·d."""
MAX_PIECES = 20_000
MAX_ROWS = 64
"""The most rows in one piece."""


class Rational:
    """Solves a union of polyhedra under Gaussian noise in fractions, and sets `Solution.exact`."""

    name = "rational"
    features = frozenset({"per-arm-noise", "exact-objectives", "covariance"})
    takes_cells = True
    max_equalities: float = math.inf
    """Dense equalities make the fractions long: ten of them take seconds, and thirty take many minutes."""

    def accepts(self, task: Task) -> bool:
        if task.means.size > MAX_ENTRIES:
            raise _too_large(f"{task.means.size:,} means", MAX_ENTRIES)
        if not task.features <= self.features:
            return False
        if task.front is not None and not task.front.member.all() and task.divergence.sigma.all():
            rivals = int(task.front.member.sum())  # One addition is enough to refuse, before any compiling.
            _check_size(task.means.shape[1] ** rivals, rivals)
        if self.name not in task.divergence.cache:
            task.divergence.cache[self.name] = _covariance(task.divergence)
        if self.name not in task.union.cache:
            _check_size(*piece_sizes(task.union.root))
            rows = (leaf for leaf in leaves(task.union.root) if isinstance(leaf, Row))
            task.union.cache[self.name] = len({row for row in rows if row.equal})
        if (equalities := task.union.cache[self.name]) > self.max_equalities:
            raise SolverError(f"{equalities:,} equalities would take it long")
        return True

    def solve(self, task: Task) -> Solution:
        if not self.accepts(task):
            raise SolverError("The 'rational' backend needs polyhedral pieces and Gaussian noise.")
        arms, d = task.means.shape
        means, weights = fractions([task.means.ravel().tolist(), task.cell_weights.ravel().tolist()])
        exact = ExactTask(means, weights, task.divergence.cache[self.name])
        best, solved = search(exact, task.union.root)
        if best is None:
            return Solution(math.inf, pieces=solved)
        alternative, gradient = list(means), [ZERO] * task.weights.size
        for entry, step in best.move.items():
            alternative[entry] += step
            gradient[entry if task.by_cell else entry // d] += step * best.pull.get(entry, ZERO) / 2
        try:
            point, terms = np.array(alternative, float).reshape(arms, d), np.array(gradient, float)
            return Solution(
                float(best.value), point, terms.reshape(task.weights.shape), pieces=solved, exact=best.value
            )
        except OverflowError:
            raise SolverError("The best response is too large for a float; change the units.") from None


def _too_large(what: str, limit: int) -> SolverError:
    return SolverError(f"{what} are more than the {limit:,} that 'rational' takes; use 'miqp' or 'auto'.")


def piece_sizes(node: Node) -> tuple[int, int]:
    """How many pieces a node has, and the most rows in one."""
    if isinstance(node, Row | Convex):
        return 1, 1
    sizes = [piece_sizes(child) for child in node.children]
    pieces, rows = [size[0] for size in sizes], [size[1] for size in sizes]
    return (sum(pieces), max(rows, default=0)) if isinstance(node, AnyOf) else (math.prod(pieces), sum(rows))


def _check_size(pieces: int, rows: int) -> None:
    if pieces > MAX_PIECES:
        raise _too_large(f"About 10^{math.log10(pieces):.1f} pieces", MAX_PIECES)
    if rows > MAX_ROWS:
        raise _too_large(f"{rows:,} rows in one piece", MAX_ROWS)


def _covariance(divergence: Divergence) -> list[SparseVector]:
    """The lines of the block-diagonal covariance of all K·d entries."""
    if divergence.factor is None or divergence.cov is None:
        sigmas = divergence.sigma.ravel().tolist()
        return [{entry: Fraction(sigma) ** 2} if sigma else {} for entry, sigma in enumerate(sigmas)]
    lines: list[SparseVector] = []
    for factor, cov in zip(divergence.factor, divergence.cov, strict=True):
        given, first = fractions(cov.tolist()), len(lines)
        block = [
            [(a + other[c]) / 2 for a, other in zip(line, given, strict=True)] for c, line in enumerate(given)
        ]
        if semidefinite_rank(block) != factor.any(axis=0).sum():
            raise SolverError(
                "The covariance is singular only up to rounding, so exact arithmetic would solve another "
                "problem; use 'miqp'."
            )
        lines += [{first + c: value for c, value in enumerate(line) if value} for line in block]
    return lines


def _holds(exact: ExactTask, node: Node, optimum: Optimum) -> bool:
    if isinstance(node, Row):
        return all(map(optimum.satisfies, exact.half_spaces(node)))
    assert not isinstance(node, Convex)
    return (any if isinstance(node, AnyOf) else all)(_holds(exact, child, optimum) for child in node.children)


def _conjuncts(nodes: Iterable[Node]) -> list[Node]:
    return [part for n in nodes for part in (_conjuncts(n.children) if isinstance(n, AllOf) else [n])]


def search(exact: ExactTask, root: Node) -> tuple[Optimum | None, int]:
    """The optimum, and how many programs it took.

    A region is the half-spaces enforced so far and the nodes that it must also satisfy. The regions cover
    the union, and each costs at least the optimum of its half-spaces. So when the least of those optima
    lies in its own region, it is the optimum of the union.
    """
    regions: list[tuple[Fraction, int, Optimum, list[HalfSpace], list[Node]]]
    regions = [(ZERO, 0, Optimum(ZERO, {}, {}), [], _conjuncts([root]))]
    made = solved = 0
    while regions:
        _, _, best, enforced, required = heapq.heappop(regions)
        broken = [node for node in required if not _holds(exact, node, best)]
        if not broken:
            return best, solved
        options = [required]
        if isinstance(choice := broken[0], AnyOf) and not any(isinstance(node, Row) for node in broken):
            others = [node for node in required if node is not choice]
            options = [_conjuncts([child]) + others for child in choice.children]
        for nodes in options:
            spaces = [space for node in nodes if isinstance(node, Row) for space in exact.half_spaces(node)]
            cuts = [space for space in spaces if not best.satisfies(space)]
            optimum = exact.solve(enforced + cuts) if cuts else best
            made += 1
            solved += bool(cuts)
            if optimum is not None:  # Among equal values the newest goes first, so that ties end soon.
                heapq.heappush(regions, (optimum.value, -made, optimum, enforced + cuts, nodes))
    return None, solved
