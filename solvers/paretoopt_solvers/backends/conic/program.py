"""Pieces as conic programs: in the user's units to be read, and rescaled to be solved."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.conic.newton import ACCURACY, is_out_of_reach, refine, solution_at
from paretoopt_solvers.backends.quadratic import Run, has_thin_wedge
from paretoopt_solvers.task import Solution, SolverError, Task
from paretoopt_solvers.union import Convex, Leaf, Lifted, Piece, Row, leaves


def plain_program(piece: Piece, task: Task, lam: Any) -> Any:
    """Minimise the cost of λ over a piece, with the constraints of its leaves in their order."""
    divergence, move = task.divergence, lam - task.means
    constraints = [each for leaf in piece.leaves for each in stated(leaf, task.union.variable, lam)]
    if divergence.factor is None:
        gaussian = (divergence.sigma > 0) & divergence.quadratic
        roots = np.sqrt(task.cell_weights) * gaussian / np.where(gaussian, divergence.sigma, 1.0)
        cost = cp.sum_squares(cp.multiply(roots, move)) / 2 if gaussian.any() else 0
        if not divergence.sigma.all():
            constraints.append(move[divergence.sigma == 0] == 0)
        kl, within = _kl(task, lam, np.arange(len(task.means)))
        return cp.Problem(cp.Minimize(cost + kl), constraints + within)
    terms = []
    for k, factor in enumerate(divergence.factor):
        unit = np.where(divergence.sigma[k] > 0, divergence.sigma[k], 1.0)
        left, singular, _ = np.linalg.svd(factor / unit[:, None])
        rank = int((singular > 1e-9).sum())
        directions = left.T / unit
        if rank:
            terms.append(math.sqrt(task.weights[k]) * directions[:rank] / singular[:rank, None] @ move[k])
        if rank < len(unit):
            constraints.append(directions[rank:] @ move[k] == 0)
    return cp.Problem(cp.Minimize(cp.sum_squares(cp.hstack(terms)) / 2 if terms else 0), constraints)


def stated(leaf: Leaf, variable: Any, lam: Any) -> Iterator[Any]:
    """A leaf as one constraint on `lam` or, if it needs auxiliary variables, as several."""
    if isinstance(leaf, Row):
        yield _written(leaf, lam)
    elif isinstance(leaf, Lifted) and leaf.constraint is None:
        auxiliary = cp.Variable(leaf.count, name="auxiliary")
        for part in leaves(leaf.body):
            if isinstance(part, Row):
                yield _written(part, lam, auxiliary)
            else:
                yield from (
                    each.tree_copy({id(leaf.auxiliary): auxiliary}) for each in stated(part, variable, lam)
                )
    else:
        yield leaf.at(variable, lam)


def _written(row: Row, lam: Any, auxiliary: Any = None) -> Any:
    """A row as one would write it: `lam[1, 0] >= lam[0, 0] + 0.1`."""
    positive: list[Any] = []
    negative: list[Any] = []
    for n, g in zip(row.entries, row.coefficients, strict=True):
        entry = lam[divmod(n, lam.shape[1])] if n < lam.size else auxiliary[n - lam.size]
        (positive if g > 0 else negative).append(entry if abs(g) == 1 else abs(g) * entry)
    if not positive:
        positive.append(-row.bound)
    elif row.bound or not negative:
        negative.append(row.bound)
    left, right = (sum(side[1:], side[0]) for side in (positive, negative))
    return left == right if row.equal else left >= right


def _kl(task: Task, lam: Any, arms: Any) -> tuple[Any, list[Any]]:
    """The cost of these arms' objectives that are not Gaussian, and their ranges as constraints."""
    divergence, weights = task.divergence, task.cell_weights[arms]
    cost = 0
    within = []
    for c in np.flatnonzero(divergence.ranged).tolist():
        low, span = divergence.low[c], divergence.high[c] - divergence.low[c]
        p = (task.means[arms, c] - low) / span
        x = (lam[arms, c] - low) / span
        within += [x >= 0, x <= 1]
        for mass, rest in ((p, x), (1 - p, 1 - x)):
            if (paid := np.flatnonzero(mass * weights[:, c])).size:
                cost += weights[paid, c] @ cp.rel_entr(mass[paid], rest[paid])
    for c in np.flatnonzero(divergence.poisson).tolist():
        mass, x = task.means[arms, c], lam[arms, c]
        within.append(x >= 0)
        cost += weights[:, c] @ (x - mass)
        if (paid := np.flatnonzero(mass * weights[:, c])).size:
            cost += weights[paid, c] @ cp.rel_entr(mass[paid], x[paid])
    for c, own in divergence.own.items():
        for k, weight in zip(arms, weights[:, c], strict=True):
            term = own.expression(task.means[k, c], lam[k, [c]])
            cost += weight * cp.sum(term) if weight else 0
            within += term.domain
        within += [lam[arms, c] >= divergence.low[c]] if math.isfinite(divergence.low[c]) else []
        within += [lam[arms, c] <= divergence.high[c]] if math.isfinite(divergence.high[c]) else []
    return cost, within


def solve_conic(piece: Piece, task: Task, run: Run) -> Solution:
    """A piece that is not polyhedral, or not Gaussian."""
    convex = any(isinstance(leaf, Convex) for leaf in piece.leaves)
    if _holds(piece, task, task.means):
        return Solution(0.0, task.means.copy(), np.zeros(len(task.means)), piece, 1)
    thin = not convex and has_thin_wedge(piece, task)
    own = bool(task.divergence.own)
    # No faster backend takes the user's divergence, and Newton's steps seldom need the conic solver's start.
    if own and not convex and (refined := refine(piece, task, None, exact=thin)) is not None:
        return refined
    status, start = _solve_rescaled(piece, task, run)
    # Auxiliary variables cost nothing, so tangents would take hundreds of steps to pin them down.
    unpinned = any(isinstance(leaf, Convex) and leaf.has_auxiliary for leaf in piece.leaves)
    if unpinned and status == "optimal" and start is not None and not own:
        return solution_at(piece, task, start)
    if (refined := refine(piece, task, start, exact=thin)) is not None:
        if start is not None and _holds(piece, task, start):
            unrefined = solution_at(piece, task, start)
            if unrefined.value < refined.value * (1 - ACCURACY):
                return unrefined
        return refined
    if not thin and not task.divergence.quadratic.all() and is_out_of_reach(piece, task):
        return Solution(math.inf, pieces=1)
    # Without gradients, or where the tangents close in too slowly, there is only the solver's word.
    trusted = convex or own
    if status not in ("optimal", "infeasible") and trusted:
        status, start = _solve_rescaled(piece, task, run, tolerance=1e-8)
    if status == "infeasible" and trusted:
        return Solution(math.inf, pieces=1)
    if status == "optimal" and start is not None and trusted:
        if not task.divergence.quadratic.all():
            start = _polished(piece, task, run, start)
        # The solver's point may lie just outside the domain of a divergence whose edge is the mean.
        unmoved = np.isclose(start, task.means, rtol=1e-9, atol=1e-9) & ~task.divergence.quadratic
        solution = solution_at(piece, task, np.where(unmoved & own, task.means, start))
        if solution.value < math.inf:
            return solution
    raise SolverError(
        f"a piece of {len(piece.leaves)} constraints could not be solved; Clarabel said {status}"
    )


def _polished(piece: Piece, task: Task, run: Run, lam: Floats) -> Floats:
    """Solve again in units of a point's cost. Nothing else rescales a kl, so a small one is blurred."""
    if 0 < (cost := solution_at(piece, task, lam).value) < math.inf:
        for tolerance in (1e-10, 1e-8):
            status, again, _ = _solve_in_units(piece, task, run, 1.0, tolerance, cost)
            if status == "optimal" and again is not None:
                return again
    return lam


def _holds(piece: Piece, task: Task, lam: Floats) -> bool:
    """Whether λ lies in the piece, with no tolerance."""
    matrix, bounds, equal = piece.matrix(lam.size)
    short = bounds - matrix @ lam.ravel()
    if (np.where(equal, np.abs(short), short) > 0).any():
        return False
    return all(
        leaf.excess(task.union.variable, lam) <= 0 for leaf in piece.leaves if isinstance(leaf, Convex)
    )


def _solve_rescaled(
    piece: Piece, task: Task, run: Run, tolerance: float = 1e-10
) -> tuple[str, Floats | None]:
    """Look for a point at several scales, then solve in units of the move found until that is about 1."""
    quadratic = task.divergence.quadratic.all()
    sizes = (1.0, 1e4, 1e8, 1e-4) if quadratic else (1.0,)
    for size in sizes:
        status, lam, length = _solve_in_units(piece, task, run, size, tolerance)
        if lam is not None:
            break
    else:  # Emptiness does not depend on the weights, and even ones are better conditioned.
        status, lam, _ = _solve_in_units(
            piece, replace(task, weights=np.ones(len(task.means))), run, 1.0, tolerance
        )
        return (status if lam is None else "inaccurate"), lam
    for _ in range(3):
        if not quadratic or length == 0 or 0.05 < length < 20:
            break
        size *= length
        again = _solve_in_units(piece, task, run, size, tolerance)
        if again[1] is None:
            break
        status, lam, length = again
    return status, lam


def _solve_in_units(
    piece: Piece, task: Task, run: Run, size: float, tolerance: float, known_cost: float | None = None
) -> tuple[str, Floats | None, float]:
    """With λ_k = μ_k + size·L_k z_k/√w_k, the heaviest w being 1: the status, λ, and the length of z."""
    count, objectives = task.means.shape
    divergence = task.divergence
    arms = np.array(sorted({n // objectives for leaf in piece.leaves for n in leaf.entries}), np.int64)
    weights = task.weights / (task.weights[arms].max() or 1.0)
    lightest = weights[arms][weights[arms] > 0].min(initial=1.0)
    steps = size * np.sqrt(lightest / np.where(weights > 0, weights, lightest))
    spread = np.zeros((count, objectives, len(arms), objectives))
    spread[arms, :, np.arange(len(arms))] = divergence.factors[arms] * steps[arms, None, None]
    flat = spread.reshape(count * objectives, -1)
    z = cp.Variable(flat.shape[1])
    lam = task.means + cp.reshape(flat @ z, (count, objectives), order="C")
    constraints = [leaf.at(task.union.variable, lam) for leaf in piece.leaves if isinstance(leaf, Convex)]
    matrix, bounds, equal = piece.matrix(task.means.size)
    lengths = np.linalg.norm(matrix @ flat, axis=1)
    lengths[lengths == 0] = 1.0
    rows = matrix @ flat / lengths[:, None]
    short = (bounds - matrix @ task.means.ravel()) / lengths
    if equal.any():
        constraints.append(rows[equal] @ z == short[equal])
    if not equal.all():
        constraints.append(rows[~equal] @ z >= short[~equal])
    charged = ((weights[arms] > 0)[:, None] & divergence.quadratic).ravel()
    kl, within = _kl(replace(task, weights=weights / lightest), lam, arms)
    cost = cp.sum_squares(cp.multiply(charged.astype(float), z)) / 2 + kl
    if known_cost is not None:
        cost *= float(task.weights[arms].max() * lightest) / known_cost
    program = cp.Problem(cp.Minimize(cost), constraints + within)
    try:
        status = run(program, tolerance, equilibrate_min_scaling=1e-10, equilibrate_max_scaling=1e10)
    except (cp.DCPError, NotImplementedError) as error:
        raise SolverError(f"CVXPY cannot solve a piece: {error}") from error
    if not status.startswith("optimal"):
        return status, None, 0.0
    found = task.means + (flat @ z.value).reshape(count, objectives)
    return status, np.clip(found, divergence.low, divergence.high), float(np.linalg.norm(z.value[charged]))
