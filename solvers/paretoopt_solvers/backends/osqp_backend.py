"""The `osqp` backend: polyhedral pieces under Gaussian noise, by calling OSQP directly."""

from __future__ import annotations

from typing import Any

import numpy as np
import osqp
from scipy import sparse

from paretoopt_solvers.backends.quadratic import clarabel, nearest_piece, solve_quadratic
from paretoopt_solvers.backends.whiten import Guess, Whitened
from paretoopt_solvers.pruning.expand import expand_by_bound, refuse_above
from paretoopt_solvers.task import Solution, Task
from paretoopt_solvers.union import Piece

MAX_PIECES = 200_000
MAX_SETUPS = 256
MAX_ENTRIES = 250_000
"""A larger piece goes straight to Clarabel. Its dense set-up would take seconds, deaf to Ctrl-C."""

_FAR = 1e12
"""A row this slack cannot matter to a problem of unit size; `certify` checks it all the same."""


class Osqp:
    """Solves the pruned pieces that may be nearest. One whose answer is not certified goes to Clarabel."""

    name = "osqp"
    features = frozenset({"per-arm-noise", "exact-objectives", "covariance"})

    def __init__(self) -> None:
        self._setups: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Osqp, ()

    def accepts(self, task: Task) -> bool:
        refuse_above(MAX_PIECES, task)
        return True

    def solve(self, task: Task) -> Solution:
        return nearest_piece(task, expand_by_bound(task), [self._guess, clarabel])

    def solve_piece(self, piece: Piece, task: Task) -> Solution:
        """The nearest point of one piece of rows."""
        return solve_quadratic(piece, task, [self._guess, clarabel])

    def _guess(self, problem: Whitened) -> Guess | None:
        """One set-up costs several solves, so pieces of one shape share it through a dense pattern."""
        rows, columns = problem.matrix.shape
        if rows * columns > MAX_ENTRIES:
            return None
        lower = np.maximum(problem.bounds, -_FAR)
        upper = np.where(problem.equal, lower, np.inf)
        entries = np.ascontiguousarray(problem.matrix.ravel(order="F"))
        key = (rows, problem.charged.tobytes())
        # Taking the set-up out keeps it from other threads, and drops one that ends in a bad state.
        if (solver := self._setups.pop(key, None)) is None:
            pattern = (entries, np.tile(np.arange(rows), columns), rows * np.arange(columns + 1))
            solver = osqp.OSQP()
            solver.setup(
                sparse.csc_matrix(np.diag(problem.charged.astype(float))),
                np.zeros(columns),
                sparse.csc_matrix(pattern, shape=(rows, columns)),
                lower,
                upper,
                verbose=False,
                polishing=False,
                warm_starting=False,
                eps_abs=1e-7,
                eps_rel=1e-7,
            )
        else:
            solver.update(Ax=entries, l=lower, u=upper)
        result = solver.solve(raise_error=False)
        if result.info.status_val == osqp.SolverStatus.OSQP_SIGINT:
            raise KeyboardInterrupt
        if result.info.status_val not in (
            osqp.SolverStatus.OSQP_SOLVED,
            osqp.SolverStatus.OSQP_SOLVED_INACCURATE,
        ):
            return None
        if len(self._setups) < MAX_SETUPS:
            self._setups[key] = solver
        return Guess(np.array(result.x), -np.array(result.y))
