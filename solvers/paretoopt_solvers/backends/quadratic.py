"""Solve polyhedral Gaussian pieces one by one with an inexact solver, and certify each answer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt_solvers.backends.whiten import Guess, Whitened, certify, whiten
from paretoopt_solvers.task import Solution, SolverError, Task
from paretoopt_solvers.union import Piece
from paretoopt_solvers.waiting import interruptibly

Method = Callable[[Whitened], Guess | None]
"""A QP solver. None means that it found no point, which is not taken on trust."""
Run = Callable[..., str]
"""Solves a CVXPY program and gives its status. It takes the arguments of `run_clarabel`."""


def nearest_piece(task: Task, pieces: Iterable[tuple[float, Piece]], methods: Sequence[Method]) -> Solution:
    """The best of these pieces. Each comes after a lower bound on its cost, and the bounds never fall."""
    best = Solution(math.inf)
    solved = 0
    for bound, piece in pieces:
        if bound >= best.value:
            break
        solution = solve_quadratic(piece, task, methods)
        solved += 1
        if solution.value < best.value:
            best = solution
    return replace(best, pieces=solved)


def solve_quadratic(piece: Piece, task: Task, methods: Sequence[Method]) -> Solution:
    """The first certified answer of the methods. Failing that, the piece must be shown to be empty."""
    problem = whiten(piece, task)
    if problem.size == math.inf:
        return Solution(math.inf, pieces=1)
    if problem.size == 0:
        return problem.solution(np.zeros(len(problem.charged)), task, piece)
    for method in methods:
        if (guess := method(problem)) is not None and (point := certify(problem, guess)) is not None:
            return problem.solution(point, task, piece)
    # Lopsided weights make thin wedges that look empty. Emptiness does not depend on the weights.
    even = whiten(piece, replace(task, weights=np.ones(len(task.weights))))
    status, guess = through_cvxpy(even, run_clarabel)
    if status == "infeasible" and not has_thin_wedge(piece, task):
        return Solution(math.inf, pieces=1)
    if guess is not None:
        scaled = np.zeros(even.used.shape)
        scaled[even.used] = guess.point
        feasible = (scaled * (even.steps / problem.steps)[:, None])[problem.used]
        for shrink in np.geomspace(max(float(np.linalg.norm(feasible)), 1.0), 1.0, 4):
            guess = clarabel(replace(problem, bounds=problem.bounds / shrink))
            if guess is None:
                continue
            if (point := certify(problem, Guess(guess.point * shrink, guess.duals * shrink))) is not None:
                return problem.solution(point, task, piece)
    raise SolverError(f"a piece of {len(piece.leaves)} rows could not be solved to a certificate")


def has_thin_wedge(piece: Piece, task: Task) -> bool:
    """Whether two rows face each other at an angle above rounding, but too small for a solver to see."""
    matrix, _, equal = piece.matrix(task.means.size)
    normals = np.vstack([matrix, -matrix[equal]]) * task.divergence.sigma.ravel()
    normals = normals[normals.any(axis=1)]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    first, second = np.nonzero(interruptibly(normals.size, np.matmul, normals, normals.T) < -1 + 1e-12)
    angles = np.linalg.norm(normals[first] + normals[second], axis=1)
    return bool(((angles > 1e-13) & (angles < 1e-7)).any())


def clarabel(problem: Whitened) -> Guess | None:
    return through_cvxpy(problem, run_clarabel)[1]


def through_cvxpy(problem: Whitened, run: Run) -> tuple[str, Guess | None]:
    import cvxpy as cp

    z = cp.Variable(len(problem.charged))
    matrix, bounds, equal = problem.matrix, problem.bounds, problem.equal
    groups: list[tuple[Any, Any]] = []
    # Rows with vast room would spoil the solver's scaling. `certify` still checks them.
    if (near := ~equal & (bounds > -1e6)).any():
        groups.append((near, matrix[near] @ z >= bounds[near]))
    if equal.any():
        groups.append((equal, matrix[equal] @ z == bounds[equal]))
    cost = cp.sum_squares(z if problem.charged.all() else cp.multiply(problem.charged.astype(float), z)) / 2
    status = run(cp.Problem(cp.Minimize(cost), [constraint for _, constraint in groups]))
    if not status.startswith("optimal"):
        return status, None
    duals = np.zeros(len(bounds))
    for rows, constraint in groups:
        duals[rows] = 0.0 if constraint.dual_value is None else constraint.dual_value
    return status, Guess(z.value, duals)


def run_clarabel(program: Any, tolerance: float = 1e-10, **settings: float) -> str:
    """CVXPY's status. Clarabel is named because the default for a QP is OSQP, our other backend."""
    import cvxpy as cp

    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
    # `program.solve` warns of an inaccurate solution, and silencing that would reach other threads.
    with np.errstate(all="ignore"):
        try:
            data, chain, inverse = program.get_problem_data(cp.CLARABEL, solver_opts={})
            raw = interruptibly(
                math.prod(data["A"].shape),
                chain.solve_via_data,
                program,
                data,
                solver_opts=tolerances | settings,
            )
            solution = chain.invert(raw, inverse)
        except cp.SolverError:
            return "solver_error"
        if solution.status.startswith("optimal"):
            program.unpack(solution)
    return str(solution.status)
