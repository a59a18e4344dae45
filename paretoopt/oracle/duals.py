"""The Lagrange multipliers of a piece's program."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.quadratic import run_clarabel
from paretoopt_solvers.task import SolverError

TIGHT = 1e-7
"""A constraint is active if its slack is below this share of what the move changed it by."""
BALANCED = 1e-6
"""Multipliers are accepted if they cancel the cost's gradient up to this share of it."""


def multipliers(program: cp.Problem, lam: cp.Variable, means: Floats, optimum: Floats) -> tuple[Any, ...]:
    """One for each constraint, with the shape and the sign of CVXPY's `dual_value`.

    They are read from the optimality conditions at the known optimum, which is accurate at any scale. A cone,
    a kink or an auxiliary variable has no gradient to read them from, and then the program is solved.
    """
    found = _from_gradients(program, lam, means, optimum)
    if found is None:
        if not (status := run_clarabel(program)).startswith("optimal"):
            raise SolverError(f"the piece has no multipliers that Clarabel can find; it said {status}")
        found = [constraint.dual_value for constraint in program.constraints]
    return tuple(
        float(value) if np.isscalar(value) or getattr(value, "ndim", 1) == 0 else value for value in found
    )


def _from_gradients(
    program: cp.Problem, lam: cp.Variable, means: Floats, optimum: Floats
) -> list[Any] | None:
    constraints = program.constraints
    plain = all(isinstance(each, cp.constraints.Inequality | cp.constraints.Equality) for each in constraints)
    if not plain or any(variable is not lam for variable in program.variables()):
        return None
    if not constraints or (optimum == means).all():
        return [np.zeros(constraint.shape) for constraint in constraints]
    lam.value = optimum
    slopes = [_slopes(part.expr, lam) for part in (program.objective, *constraints)]
    if not all(np.isfinite(part).all() for part in slopes):
        return None
    gradient, normals = slopes[0].ravel(), np.hstack(slopes[1:])
    slacks = -np.concatenate([np.ravel(each.expr.value, order="F") for each in constraints])
    equal = np.concatenate(
        [np.full(each.size, isinstance(each, cp.constraints.Equality)) for each in constraints]
    )
    blur = TIGHT * np.abs(optimum - means).max(axis=0) + 16 * np.spacing(np.abs(optimum))
    active = slacks <= blur.ravel(order="F") @ np.abs(normals)
    # The multiplier of an equality has either sign, so it is the difference of two.
    columns = np.hstack([normals * (active | equal), -normals * equal])
    lengths, size = np.linalg.norm(columns, axis=0), np.linalg.norm(gradient) or 1.0
    lengths[lengths == 0] = 1.0
    shares, residual = nnls(columns / lengths, -gradient / size)
    if residual > BALANCED:
        return None
    flat = np.subtract(*np.split(shares * size / lengths, 2))
    parts = np.split(flat, np.cumsum([constraint.size for constraint in constraints])[:-1])
    return [part.reshape(each.shape, order="F") for part, each in zip(parts, constraints, strict=True)]


def _slopes(expression: Any, lam: cp.Variable) -> Floats:
    """A column for each entry of an expression and a line for each of λ, in column order; NaN if none."""
    shape = (lam.size, expression.size)
    try:
        with np.errstate(all="ignore"):
            slopes = expression.grad.get(lam, np.zeros(shape))
    except NotImplementedError:
        slopes = None
    if slopes is None:
        return np.full(shape, np.nan)
    return np.reshape(slopes.toarray() if sparse.issparse(slopes) else slopes, shape)
