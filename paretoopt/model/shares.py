"""The shares that a design's constraints allow: a convex part of the simplex.

CVXPY reads the constraints once, into the conic form that Clarabel takes. What is kept is data, so it can be
pickled, and each program over it is one call of the solver.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.task import SolverError

LEAST_SHARE = 1e-7
"""An action that the constraints hold below about this share counts as barred."""
ATTEMPTS = (
    (1e-10, 1e-8, True),
    (1e-9, 1e-11, True),
    (1e-8, 1e-11, True),
    (1e-8, 1e-10, False),
    (1e-7, 1e-8, False),
)
"""Clarabel's tolerance, its regularisation, and whether it rescales. On a curved set, aiming at more digits
than it can reach spoils its last steps."""


class LinearShares(NamedTuple):
    """`matrix @ w <= bounds`, for shares w that are not negative and sum to 1. An equality is two rows."""

    matrix: Any
    bounds: Floats


class Entries(NamedTuple):
    """A sparse matrix as plain arrays. Stacking SciPy's takes longer than solving a small program."""

    values: Floats
    rows: Ints
    columns: Ints


def entries_of(matrix: Any) -> Entries:
    if isinstance(matrix, Entries):
        return matrix
    if isinstance(matrix, np.ndarray):
        return Entries(matrix[matrix != 0], *matrix.nonzero())
    matrix = matrix.tocsr()
    return Entries(matrix.data, np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr)), matrix.indices)


def joined_entries(*parts: Entries) -> Entries:
    return Entries(*map(np.concatenate, zip(*parts, strict=True)))


class Optimum(NamedTuple):
    plays: Floats
    """For each action; their shares are allowed."""
    value: float
    """The lesser of the primal and the dual value."""
    multipliers: Floats
    """For each of the caller's rows."""


class AllowedShares:
    """The set {w : bounds − matrix·(w, u) lies in `cones`, for some u}, with w flat."""

    def __init__(self, constraints: Callable[[Any], Any], shape: tuple[int, ...]) -> None:
        import cvxpy as cp

        self.size = int(np.prod(shape))
        w = cp.Variable(self.size, name="w")
        stated = _checked(constraints(w if len(shape) == 1 else cp.reshape(w, shape, order="C")))
        program = cp.Problem(cp.Minimize(0), [cp.sum(w) == 1, w >= 0, *stated])
        if program.is_mixed_integer():
            raise ValueError("the design's constraints must be convex, but they have an integer variable")
        data = program.get_problem_data(cp.CLARABEL, ignore_dpp=True)[0]
        own = data["param_prob"].var_id_to_col[w.id] + np.arange(self.size)
        order = np.append(own, np.delete(np.arange(data["A"].shape[1]), own))
        matrix, self._bounds, self._cones = data["A"].tocsc()[:, order].tocsr(), data["b"], data["dims"]
        if not (np.isfinite(matrix.data).all() and np.isfinite(self._bounds).all()):
            raise ValueError("the design's constraints must hold finite numbers")
        self._of_shares, self._width = entries_of(matrix), matrix.shape[1]
        # For a multiple of the shares, each bound is multiplied by one more variable.
        scaling = entries_of(-self._bounds[:, None])
        self._of_multiples = joined_entries(
            self._of_shares, scaling._replace(columns=scaling.columns + self._width)
        )
        self.linear = self._as_inequalities(matrix)
        """The same set as inequalities, if the constraints are linear in the shares alone; else None."""
        self.centre = self._inner_point()
        """Allowed shares that are positive for every action that can have a share, and 0 for the rest."""

    def _as_inequalities(self, matrix: Any) -> LinearShares | None:
        from scipy.sparse import csr_array, vstack

        equal, rows = self._cones.zero, len(self._bounds)
        if equal + self._cones.nonneg < rows or self._width > self.size:
            return None
        # The simplex's own rows come first among the equalities, and among the inequalities.
        stated = np.r_[1:equal, equal + self.size : rows]
        both = csr_array(vstack([matrix[stated], -matrix[1:equal]]))
        return LinearShares(both, np.append(self._bounds[stated], -self._bounds[1:equal]))

    def _inner_point(self) -> Floats:
        """The mean of allowed shares, each of which gives most to the actions that have had none so far."""
        try:
            self.project(np.zeros(self.size))
        except Infeasible:
            raise ValueError(
                "the design's constraints are infeasible: no shares that sum to 1 meet them"
            ) from None
        points, unseen = [], np.ones(self.size, bool)
        while unseen.any():
            # Maximise Σ min(w_a, 1/size) over those actions, with a variable for each minimum.
            n, ones = np.arange(unseen.sum()), np.ones(unseen.sum())
            rows = joined_entries(
                Entries(-ones, n, np.flatnonzero(unseen)),
                Entries(ones, n, self.size + n),
                Entries(ones, len(n) + n, self.size + n),
            )
            limits = np.repeat([0.0, 1 / self.size], len(n))
            shares = self.minimize(np.append(np.zeros(self.size), -ones), rows, limits).plays
            if not (shares[unseen] > LEAST_SHARE).any():
                break
            points.append(shares)
            unseen &= shares <= LEAST_SHARE
        centre = np.where(unseen, 0.0, np.sum(points, axis=0))
        return centre / centre.sum()

    def project(self, shares: Floats) -> Floats:
        """The allowed shares that are nearest to these, in Euclidean distance."""
        nearest = self.minimize(-np.ravel(shares), np.empty((0, 0)), np.empty(0), squares=True).plays
        return nearest / nearest.sum()

    def minimize(
        self, cost: Floats, rows: Any, limits: Floats, *, scaled: bool = False, squares: bool = False
    ) -> Optimum:
        """Minimise cost·x subject to rows·x ≤ limits, where x is allowed shares and then free variables.

        If `scaled`, x starts with any multiple of allowed shares. `squares` adds half their squared norm.
        `rows` is an array, a sparse one or its `Entries`.
        """
        import clarabel
        from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import dims_to_solver_cones
        from scipy.sparse import csc_array

        own, rows = self._of_multiples if scaled else self._of_shares, entries_of(rows)
        size, height, width = self.size, len(self._bounds), self._width + scaled
        # The caller's further variables go after ours.
        theirs = Entries(
            rows.values, rows.rows + height, rows.columns + (width - size) * (rows.columns >= size)
        )
        cost = np.concatenate([cost[:size], np.zeros(width - size), cost[size:]])
        values, *places = joined_entries(own, theirs)
        matrix = csc_array((values, places), shape=(height + len(limits), len(cost)))
        diagonal = np.arange(size if squares else 0)
        starts = np.minimum(np.arange(len(cost) + 1), len(diagonal))
        curvature = csc_array((np.ones(len(diagonal)), diagonal, starts), shape=(len(cost), len(cost)))
        cones = [*dims_to_solver_cones(self._cones), clarabel.NonnegativeConeT(len(limits))]
        solution = _solve(curvature, cost, matrix, np.append(self._bounds * (not scaled), limits), cones)
        x, multipliers = np.array(solution.x), np.array(solution.z)[height:]
        value = min(solution.obj_val, solution.obj_val_dual)
        return Optimum(np.maximum(x[:size], 0.0), value, np.maximum(multipliers, 0.0))


class Infeasible(SolverError):
    """No allowed shares meet a program's rows."""


def _solve(*program: Any) -> Any:
    """Clarabel's solution, from the first of `ATTEMPTS` that gives one."""
    import clarabel

    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = settings.reduced_tol_feas = 1e-7
    for tolerance, regularization, equilibrate in ATTEMPTS:
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
        settings.static_regularization_constant, settings.equilibrate_enable = regularization, equilibrate
        solution = clarabel.DefaultSolver(*program, settings).solve()
        if (status := str(solution.status)).endswith("Solved"):
            return solution
    error = Infeasible if status.endswith("PrimalInfeasible") else SolverError
    raise error(f"a program over the allowed shares failed: Clarabel said {status}")


def _checked(stated: Any) -> list[Any]:
    import cvxpy as cp

    constraints = list(stated) if isinstance(stated, Iterable) and not isinstance(stated, str) else [stated]
    for n, constraint in enumerate(constraints):
        if not isinstance(constraint, cp.Constraint):
            raise TypeError(
                f"the design's constraints must return a list of CVXPY constraints; got {constraint!r}"
            )
        if not constraint.is_dcp():
            raise ValueError(f"the design's constraint {n} is not convex by CVXPY's rules: {constraint}")
    return constraints
