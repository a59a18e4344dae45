"""Refine a conic solver's point by a sequence of certified quadratic programs.

Exponential and second-order cones are solved to an absolute tolerance, which is far too coarse for a small
cost. Each step here replaces kl by its second-order expansion, and each inequality that is not polyhedral by
its tangents at the points met so far. Tangents only relax the piece, so a point that satisfies it is optimal.
CVXPY's gradients are wrong for some atoms, so each tangent is first checked against the function's values.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import cvxpy as cp
import numpy as np

from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.quadratic import clarabel, solve_quadratic
from paretoopt_solvers.backends.rational.backend import Rational
from paretoopt_solvers.backends.whiten import Guess, Whitened
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.task import Solution, SolverError, Task
from paretoopt_solvers.union import AllOf, Convex, Piece, Row, Union
from paretoopt_solvers.waiting import interruptibly

MAX_STEPS = 200
WEIGHTLESS_STEPS = 25
"""The limit where an entry of a curved constraint costs nothing. Tangents then close in soon or never."""
ACCURACY = 1e-9
"""A point is accepted once its last step, and its distance from the piece, are this share of its move."""


def refine(piece: Piece, task: Task, start: Floats | None, *, exact: bool = False) -> Solution | None:
    """The optimum, from a solver's point if it found one. None if there is no gradient or no convergence.

    With `exact`, each step is solved in fractions: slowly, but however nearly parallel its rows are.
    """
    solve = _step_in_fractions if exact else _step_in_floats
    for cautious in (False, True):
        if cautious and task.divergence.quadratic.all():
            break
        with contextlib.suppress(SolverError), np.errstate(all="ignore"):
            if (solution := _iterate(piece, task, start, solve, cautious)) is not None:
                return solution
    return None


def is_out_of_reach(piece: Piece, task: Task) -> bool:
    """Whether a piece's rows push a mean to an end of its range, at an infinite cost, by a linear program."""
    from scipy.optimize import linprog

    divergence, size = task.divergence, task.means.size
    matrix, bounds, equal = piece.matrix(size)
    # In units of σ or of the range, with one more variable: the least distance from such an end.
    rows, short = matrix * divergence.sigma.ravel(), bounds - matrix @ task.means.ravel()
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1.0
    rows, short = rows / lengths[:, None], short / lengths
    padded = np.c_[rows, np.zeros(len(rows))]
    lines = [-padded, padded[equal]]
    limits = [-short, short[equal]]
    below, above = _room(task, task.means)
    for sign, end, room in ((-1, divergence.low, below), (1, divergence.high, above)):
        limited = np.broadcast_to(np.isfinite(end), room.shape).ravel()
        barred = np.isfinite(room)
        for c, own in divergence.own.items():
            for k in np.flatnonzero(barred[:, c]):
                barred[k, c] = own.values(task.means[k, c], end[[c]]).item() == math.inf
        lines.append(np.c_[sign * np.eye(size), barred.ravel()][limited])
        limits.append((sign * (end - task.means)).ravel()[limited] / divergence.sigma.ravel()[limited])
    free = [(None, None)] * size + [(0, 1)]
    options = {"primal_feasibility_tolerance": 1e-10}
    objective = -np.eye(size + 1)[-1]
    system = np.vstack(lines), np.concatenate(limits)
    best = interruptibly(system[0].size, linprog, objective, *system, bounds=free, options=options)
    return bool(best.status == 2 or (best.status == 0 and -best.fun <= 1e-15))


def _iterate(
    piece: Piece, task: Task, start: Floats | None, solve: Callable[[Piece, Task], Solution], cautious: bool
) -> Solution | None:
    convex = [leaf for leaf in piece.leaves if isinstance(leaf, Convex)]
    entries = sorted({n for leaf in piece.leaves for n in leaf.entries})
    rows = [leaf for leaf in piece.leaves if isinstance(leaf, Row)] + range_rows(entries, task.divergence)
    lam = _interior(task, task.means if start is None else start)
    settled = False
    all_paid = all(task.weights[n // lam.shape[1]] > 0 for leaf in convex for n in leaf.entries)
    for _ in range(MAX_STEPS if all_paid else WEIGHTLESS_STEPS):
        cuts = [_tangents(leaf, task, lam, start) for leaf in convex]
        if any(cut is None for cut in cuts):
            break
        tangents = [row for cut in cuts for row in cut or ()]
        if settled and _distance(tangents, task, lam) <= ACCURACY * _length(task, lam - task.means):
            solution = solution_at(piece, task, lam)
            return solution if solution.value < math.inf else None
        rows += tangents
        found = solve(Piece(tuple(rows)), _expansion(task, lam, entries, cautious))
        if found.alternative is None:
            return found
        target = np.clip(found.alternative, task.divergence.low, task.divergence.high)
        damped = _damped(task, lam, target)
        settled = damped is target and _converged(task, lam, target)
        lam = damped
        if (np.minimum(*_room(task, lam)) <= 0).any():
            break
    return None


def _step_in_floats(piece: Piece, task: Task) -> Solution:
    return solve_quadratic(piece, task, [_from_scratch, clarabel])


def _step_in_fractions(piece: Piece, task: Task) -> Solution:
    union = Union(AllOf(piece.leaves), task.union.shape)
    return Rational().solve(Task(task.means, task.weights, task.divergence, lambda: union))


def _from_scratch(problem: Whitened) -> Guess:
    """Small steps are quicker to certify row by row than to send through CVXPY."""
    return Guess(np.zeros(len(problem.charged)), np.zeros(len(problem.bounds)))


def solution_at(piece: Piece, task: Task, lam: Floats) -> Solution:
    gradient = task.divergence.terms(task.means, lam)
    paid = task.weights > 0
    return Solution(float(task.weights[paid] @ gradient[paid]), lam, gradient, piece, 1)


def range_rows(entries: Iterable[int], divergence: Divergence) -> list[Row]:
    """The rows that keep each of these entries of λ within its objective's range, if it has one."""
    rows = []
    for n in entries:
        c = n % len(divergence.low)
        ends = ((1.0, float(divergence.low[c])), (-1.0, float(divergence.high[c])))
        rows += [Row((n,), (sign,), sign * end) for sign, end in ends if math.isfinite(end)]
    return rows


def _room(task: Task, lam: Floats) -> tuple[Floats, Floats]:
    """How far each entry is from an end, below and above, at which its cost would be infinite."""
    paid = task.weights[:, None] > 0
    low, high = task.divergence.low, task.divergence.high
    below = np.where(paid & (task.means > low), lam - low, np.inf)
    return below, np.where(paid & (task.means < high), high - lam, np.inf)


def _interior(task: Task, lam: Floats) -> Floats:
    return np.where(np.minimum(*_room(task, lam)) > 0, lam, lam + 1e-6 * (task.means - lam))


def _damped(task: Task, lam: Floats, target: Floats) -> Floats:
    """The target, or the point on the way that uses up nine tenths of some entry's room."""
    below, above = _room(task, lam)
    used = max(((lam - target) / below).max(), ((target - lam) / above).max())
    return target if used <= 0.9 else lam + (target - lam) * (0.9 / used)


def _converged(task: Task, lam: Floats, target: Floats) -> bool:
    """Whether the expansion at λ held at the target: no kl entry moved by much of its room or its move."""
    step = np.abs(target - lam) * ~task.divergence.quadratic * (task.weights[:, None] > 0)
    allowed = 1e-5 * np.minimum(np.minimum(*_room(task, lam)), np.abs(target - task.means).max())
    return bool((step <= allowed + 4 * np.spacing(np.abs(lam))).all())


def _expansion(task: Task, lam: Floats, entries: list[int], cautious: bool) -> Task:
    """The Gaussian task whose cost has the slope and the curvature of this one's at λ, in these entries.

    The cost of a mean at an end of its range is linear or nearly so, which hides a tiny step. `cautious`
    bends it more.
    """
    divergence = task.divergence
    if divergence.quadratic.all():
        return task
    centre, sigma = task.means.copy(), divergence.sigma.copy()
    nearest = (np.minimum(*_room(task, lam)) / np.where(divergence.ranged, sigma, 0.0)).min()
    farthest = np.abs(lam - task.means)[:, divergence.poisson].max(initial=0.0) or 1.0
    for k, c in (divmod(n, lam.shape[1]) for n in entries):
        if divergence.quadratic[c] or task.weights[k] == 0:
            continue
        p, x, span = task.means[k, c], lam[k, c], divergence.sigma[k, c]
        if c in divergence.own:
            slope, curvature = divergence.own[c].derivatives(p, x)
            if math.isnan(slope):
                raise SolverError("the divergence has no curvature here")
        elif divergence.poisson[c]:
            slope, curvature = ((x - p) / x, p / x**2) if p else (1.0, (1 if cautious else 0.01) / farthest)
        else:
            p, x = (p - divergence.low[c]) / span, (x - divergence.low[c]) / span
            slope, curvature = _bernoulli_derivatives(p, x)
            if cautious and not 0 < p < 1:
                curvature = max(curvature, abs(slope) / max(abs(x - p), nearest))
        centre[k, c] = lam[k, c] - span * slope / curvature
        sigma[k, c] = span / math.sqrt(curvature)
    return replace(task, means=centre, divergence=Divergence.gaussian(sigma))


def _bernoulli_derivatives(p: float, x: float) -> tuple[float, float]:
    """The slope and the curvature of kl(p, x) in x."""
    up = p / x if p > 0 else 0.0
    down = (1 - p) / (1 - x) if p < 1 else 0.0
    curvature = (up / x if up else 0.0) + (down / (1 - x) if down else 0.0)
    return (x - p) / (x * (1 - x)) if up and down else down - up, curvature


def _tangents(leaf: Convex, task: Task, lam: Floats, start: Floats | None) -> list[Row] | None:
    """The half-spaces of an inequality's subgradients at λ; None if CVXPY has none, or a wrong one.

    A tangent must lie below its function on both sides of λ, and at the conic solver's point `start`. So no
    tangent cuts that point off by more than the constraint itself does.
    """
    if not isinstance(leaf.constraint, cp.constraints.Inequality):
        return None
    point = cp.Variable(lam.shape, value=lam)
    excess = leaf.at(task.union.variable, point).expr
    try:
        slopes, values = excess.grad.get(point), np.ravel(excess.value, order="F")
    except Exception:  # Atoms with no gradient, or a faulty one, raise all kinds of errors.
        return None
    if slopes is None or leaf.excess(task.union.variable, lam) == math.inf:
        return None
    slopes = slopes.toarray() if hasattr(slopes, "toarray") else np.asarray(slopes)
    # A row for each entry of the constraint, over λ in row order. CVXPY flattens in column order.
    gradients = slopes.reshape(*lam.shape[::-1], -1).transpose(2, 1, 0).reshape(-1, lam.size)
    if len(gradients) != len(values) or not np.isfinite(gradients).all():
        return None

    direction = np.random.default_rng(0).normal(size=lam.shape) * task.divergence.sigma
    step = 1e-4 * _length(task, lam - task.means) * direction
    witnesses = [lam + step, lam - step] if start is None else [lam + step, lam - step, start]
    for witness in witnesses:
        point.value = witness
        if not all(condition.value(0.0) for condition in excess.domain):
            continue
        rise = gradients @ (witness - lam).ravel()
        size = np.abs(values) + np.abs(gradients) @ (np.abs(witness) + np.abs(lam)).ravel()
        if (values + rise > np.ravel(excess.value, order="F") + 1e-12 * size).any():
            return None

    rows = []
    for value, gradient in zip(values, gradients, strict=True):
        if (entries := np.flatnonzero(gradient)).size:
            bound = math.fsum([value, *(-gradient * lam.ravel())])
            rows.append(Row(tuple(entries.tolist()), tuple((-gradient[entries]).tolist()), bound))
        elif value > 0:
            return None
    return rows


def _length(task: Task, move: Floats) -> float:
    sigma = task.divergence.sigma
    return float(np.linalg.norm(move[sigma > 0] / sigma[sigma > 0]))


def _distance(rows: list[Row], task: Task, lam: Floats) -> float:
    """How far λ is outside the rows, in units of σ, beyond what rounding explains."""
    matrix, bounds, _ = Piece(tuple(rows)).matrix(lam.size)
    rounding = 8 * np.abs(matrix) @ np.spacing(np.abs(lam.ravel()))
    lengths = np.linalg.norm(matrix * task.divergence.sigma.ravel(), axis=1)
    return float(((bounds - matrix @ lam.ravel() - rounding) / np.maximum(lengths, 1e-300)).max(initial=0.0))
