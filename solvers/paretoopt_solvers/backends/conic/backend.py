"""The `cvxpy` backend: any convex piece, through Clarabel or a solver of the user's choice."""

from __future__ import annotations

import heapq
import math
from dataclasses import replace
from itertools import count
from typing import Any

from paretoopt_solvers.backends.conic.named_solver import NamedSolver
from paretoopt_solvers.backends.conic.program import solve_conic
from paretoopt_solvers.backends.quadratic import (
    Method,
    Run,
    clarabel,
    nearest_piece,
    run_clarabel,
    solve_quadratic,
    through_cvxpy,
)
from paretoopt_solvers.lifting import lift, lower
from paretoopt_solvers.pruning.expand import PartialPiece, expand, refuse_above, violation
from paretoopt_solvers.splitting import rejoin, split
from paretoopt_solvers.task import FEATURES, Solution, SolverError, Task
from paretoopt_solvers.union import AllOf, AnyOf, Lifted, Piece, Row, Union

MAX_PIECES = 20_000


class Cvxpy:
    """Solves every pruned piece of a polyhedral Gaussian problem, and searches any other lazily.

    Args:
        solver: The name of any solver that CVXPY has installed; Clarabel by default.
        options: What `cvxpy.Problem.solve` passes on to it.

    Examples:
        >>> backend = po.solvers.Cvxpy("CLARABEL", max_iter=100)
        >>> round(po.best_response([[2], [0]], [1, 1], backend=backend).value, 4)  # Both move by 1.
        1.0
    """

    name = "cvxpy"
    features = FEATURES

    def __init__(self, solver: str | None = None, **options: Any) -> None:
        self._run: Run = run_clarabel
        if solver is not None or options:
            self._run = NamedSolver("CLARABEL" if solver is None else solver, options)

    def accepts(self, task: Task) -> bool:
        if _is_quadratic(task):
            refuse_above(MAX_PIECES, task)
        return True

    def solve(self, task: Task) -> Solution:
        if not _is_quadratic(task):
            return _search(task, self._run)
        # It uses no bounds, so that it can check the backends that do.
        pieces = expand(task.union, task.means, task.divergence)
        return nearest_piece(task, ((-math.inf, piece) for piece in pieces), _methods(self._run))


def _is_quadratic(task: Task) -> bool:
    return bool(task.divergence.quadratic.all()) and "nonlinear" not in task.features


def _methods(run: Run) -> list[Method]:
    """If another solver's point cannot be certified, Clarabel is asked too."""
    if run is run_clarabel:
        return [clarabel]
    return [lambda problem: through_cvxpy(problem, run)[1], clarabel]


def solve_piece(piece: Piece, task: Task, run: Run = run_clarabel) -> Solution:
    """The nearest point of one piece; `Solution(inf)` if it has none of finite cost."""
    if task.by_cell or any(isinstance(leaf, Lifted) for leaf in piece.leaves):
        union = Union(AllOf(piece.leaves), task.union.shape, task.union.variable)
        alone = Task(task.means, task.weights, task.divergence, lambda: union)
        lifted = lift(alone)
        return replace(lower(rejoin(_search(split(lifted), run), lifted), alone), piece=piece)
    if all(isinstance(leaf, Row) for leaf in piece.leaves) and task.divergence.quadratic.all():
        return solve_quadratic(piece, task, _methods(run))
    return solve_conic(piece, task, run)


def _search(task: Task, run: Run) -> Solution:
    """Best-first branch and bound: solve with the choices made so far, and branch on a violated `AnyOf`.

    A relaxation's value bounds all the pieces below it, so the first one to satisfy them all is the optimum.
    """
    union = task.union
    ticket = count()
    solved = 0
    root = PartialPiece().entering((union.root,), {})
    queue: list[tuple[float, int, PartialPiece, Solution | None]] = [(0.0, 0, root, None)]
    while queue:
        bound, _, partial, solution = heapq.heappop(queue)
        if solution is None:
            if solved == MAX_PIECES:
                raise SolverError(
                    f"cvxpy gave up after {solved:,} relaxations; the value is at least {bound:.9g}"
                )
            solution = solve_piece(partial.piece(), task, run)
            solved += 1
            if solution.value < math.inf:
                heapq.heappush(queue, (solution.value, -next(ticket) - 1, partial, solution))
            continue
        lam, sigma = solution.alternative, task.divergence.sigma
        assert lam is not None
        if not partial.pending:
            return replace(solution, piece=partial.piece(), pieces=solved)
        violations = [violation(node, union, lam, sigma) for node in partial.pending]
        worst = violations.index(max(violations))
        node = partial.pending[worst]
        assert isinstance(node, AnyOf)
        for n, child in enumerate(node.children):
            if violations[worst] <= 0 < violation(child, union, lam, sigma):
                continue  # λ is in every pending node, so only its own piece is left to find.
            extended = partial.without(worst).choosing([(node, n)], {})
            added = extended.leaves[len(partial.leaves) :]
            holds = all(violation(leaf, union, lam, sigma) <= 0 for leaf in added)
            heapq.heappush(queue, (bound, -next(ticket) - 1, extended, solution if holds else None))
    return Solution(math.inf, pieces=solved)
