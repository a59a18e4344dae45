"""For each convex set, a half-space that holds its part of the domain and lies far from the means (Lemma 7).

Any combination of a set's rows and the domain's is valid, so the searches here need not be exact.
"""

import contextlib
import functools
import math
from typing import Any

import numpy as np

from paretoopt.learning.accounts.rows import (
    Estimates,
    RowArrays,
    Rows,
    Wanted,
    gap_at,
    honest_gap,
    row_errors,
)
from paretoopt.learning.accounts.tree import Sets
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.task import SolverError, Task
from paretoopt_solvers.union import Convex, Lifted, Union

SWEEPS = 12
"""Passes of Hildreth's method, which finds the nearest point of an intersection one row at a time."""
ROUNDING = 1e-12
"""A combined row gives way by this share of the size of its terms, which covers their rounding."""
SOLVER_ERROR = 1e-3
"""A tangent gives way by this share of its distance, or of a standard error, for the solver's tolerance."""


def tangent(leaf: Convex, variable: object, estimates: Estimates, chooser: Chooser) -> tuple[Floats, float]:
    """The coefficients and the bound of the tangent to a curved set, at the best response within it.

    The row is 0 ≥ −1 if the means lie in the set, and 0 ≥ 1 if it is empty. A solver can take a set that is
    very many standard errors away for an empty one, so that verdict is tried again on the means' own scale.
    A union that was too large to write out has no tangent, and gets the row that is always true.
    """
    if isinstance(leaf, Lifted) and not leaf.is_convex:
        return np.zeros(len(leaf.entries)), -1.0
    means, noisy = estimates.means, estimates.variances > 0
    errors = np.sqrt(estimates.variances / estimates.counts.reshape(len(estimates.means), -1))
    fine = np.where(noisy, np.maximum(errors, ROUNDING / SOLVER_ERROR * np.abs(means)), 0.0)
    coarse = np.where(noisy, np.maximum(errors, 1 + np.abs(means)), 0.0)
    with contextlib.suppress(SolverError):
        if row := _tangent_in_units(fine, leaf, variable, means, chooser):
            return row
    return _tangent_in_units(coarse, leaf, variable, means, chooser) or (np.zeros(len(leaf.entries)), 1.0)


@functools.lru_cache(maxsize=512)
def _alone(leaf: Convex, variable: Any) -> Union:
    """A leaf as a union of its own, which keeps what a backend derives from it."""
    return Union(leaf, variable.shape, variable)


@functools.lru_cache(maxsize=2)
def _gaussian(sigma: bytes, shape: tuple[int, int]) -> Divergence:
    """All the tangents of one review share it, and what is derived from it."""
    return Divergence.gaussian(np.frombuffer(sigma).reshape(shape))


def _tangent_in_units(
    units: Floats, leaf: Convex, variable: object, means: Floats, chooser: Chooser
) -> tuple[Floats, float] | None:
    """The tangent at the nearest point, with each entry measured in its unit; None if there is no point."""
    entries, union = sorted(leaf.entries), _alone(leaf, variable)
    task = Task(means.copy(), np.ones(len(means)), _gaussian(units.tobytes(), units.shape), lambda: union)
    solution, _ = chooser.solve(task)
    if solution.value == math.inf:
        return None
    if solution.alternative is None or not solution.value > SOLVER_ERROR:
        return np.zeros(len(entries)), -1.0
    nearest = solution.alternative.ravel()[entries]
    scales = np.where(units > 0, units, np.inf).ravel()[entries]
    move = (nearest - means.ravel()[entries]) / scales
    distance = math.hypot(*move)
    normal = move / distance / scales
    return normal, float(normal @ nearest) - SOLVER_ERROR * max(distance, 1.0)


def onto_equalities(equalities: tuple[Floats, Floats], estimates: Estimates) -> tuple[Floats, Floats]:
    """T and t such that T·λ + t is the nearest point with E·λ = e, by generalised least squares.

    It is λ − M(E·λ − e) for some M, so it leaves the true means where they are.
    """
    matrix, bounds = equalities
    arms, objectives = estimates.means.shape
    if len(estimates.covariances):
        errors = estimates.covariances / estimates.counts[:, None, None]
        spread = np.einsum("kcn,rkn->rkc", errors, matrix.reshape(-1, arms, objectives)).reshape(matrix.shape)
    else:
        spread = matrix * (estimates.variances / estimates.counts.reshape(len(estimates.means), -1)).ravel()
    gram = spread @ matrix.T
    unit = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), np.inf))
    inverse = np.linalg.pinv(gram / unit / unit[:, None], 1e-10, hermitian=True) / unit / unit[:, None]
    correction = spread.T @ inverse
    return np.eye(matrix.shape[1]) - correction @ matrix, correction @ bounds


@jit
def substitute(rows: Rows, matrix: Floats, offset: Floats, estimates: Estimates) -> RowArrays:
    """The same rows with T·λ + t in place of λ. They are dense."""
    count, size = len(rows.bounds), len(offset)
    starts, entries = np.zeros(count + 1, np.int64), np.empty(count * size, np.int64)
    coefficients, bounds = np.zeros(count * size), np.empty(count)
    work = 0
    for row in range(count):
        work = heed_signals(work + size * (rows.starts[row + 1] - rows.starts[row]))
        starts[row + 1] = (row + 1) * size
        bounds[row] = gap_at(rows, row, offset) - ROUNDING * size_of(rows, row, estimates)
        for entry in range(size):
            entries[row * size + entry] = entry
            for term in range(rows.starts[row], rows.starts[row + 1]):
                coefficients[row * size + entry] += (
                    rows.coefficients[term] * matrix[rows.entries[term], entry]
                )
    return starts, entries, coefficients, bounds


@jit_inline
def size_of(rows: Rows, row: int, estimates: Estimates) -> float:
    """A generous measure of the terms of a row at the true means."""
    objectives = estimates.means.shape[1]
    size = abs(rows.bounds[row])
    for term in range(rows.starts[row], rows.starts[row + 1]):
        arm, c = rows.entries[term] // objectives, rows.entries[term] % objectives
        reach = abs(estimates.means[arm, c]) + 1e3 * math.sqrt(estimates.variances[arm, c])
        size += abs(rows.coefficients[term]) * reach
    return size


@jit_inline
def _move(rows: Rows, row: int, step: float, estimates: Estimates, point: Floats) -> None:
    """Move a point along a row's normal, in the metric of the means' errors."""
    objectives, width = estimates.means.shape[1], len(point) // len(estimates.counts)
    for term in range(rows.starts[row], rows.starts[row + 1]):
        arm, c = rows.entries[term] // objectives, rows.entries[term] % objectives
        pull = step * rows.coefficients[term] / estimates.counts[rows.entries[term] // width]
        if len(estimates.covariances):
            for other in range(objectives):
                point[arm * objectives + other] += pull * estimates.covariances[arm, c, other]
        else:
            point[rows.entries[term]] += pull * estimates.variances[arm, c]


@jit_inline
def _project(
    rows: Rows, chosen: Ints, errors: Floats, estimates: Estimates, point: Floats, weights: Floats
) -> None:
    """Move a point towards the nearest one in the chosen rows, and fill each one's multiplier."""
    for n in range(len(chosen)):
        weights[n] = 0.0
    for _ in range(SWEEPS):
        largest = 0.0
        for n, row in enumerate(chosen):
            if errors[row] > 0:
                step = max(gap_at(rows, row, point) / errors[row], -weights[n])
                if step != 0:
                    weights[n] += step
                    _move(rows, row, step, estimates, point)
                    largest = max(largest, step * step * errors[row])
        if largest < 1e-4:
            return


@jit_helper
def _errors(rows: Rows, estimates: Estimates) -> Floats:
    errors = np.empty(len(rows.bounds))
    for row in range(len(errors)):
        errors[row] = row_errors(rows, row, estimates)[0]
    return errors


@jit
def onto_inequalities(rows: Rows, domain_rows: int, estimates: Estimates, point: Floats) -> None:
    """Move a flat point to about the nearest one in the last `domain_rows` rows."""
    chosen = np.empty(domain_rows, np.int64)
    for n in range(domain_rows):
        chosen[n] = len(rows.bounds) - domain_rows + n
    _project(rows, chosen, _errors(rows, estimates), estimates, point, np.empty(domain_rows))


@jit
def combine(
    sets: Sets, rows: Rows, domain_rows: int, estimates: Estimates, means: Floats
) -> tuple[RowArrays, Floats, Ints]:
    """A half-space for each set; its gap at the flat `means`; the leaves it uses."""
    count, size = len(sets.keys), len(means)
    first_of_domain = len(rows.bounds) - domain_rows
    errors = _errors(rows, estimates)
    room = 0
    for n in range(count):
        terms = len(rows.entries) - rows.starts[first_of_domain]
        for leaf in sets.leaves[sets.starts[n] : sets.starts[n + 1]]:
            terms += rows.starts[leaf + 1] - rows.starts[leaf]
        room += min(terms, size)
    result = Rows(np.zeros(count + 1, np.int64), np.empty(room, np.int64), np.empty(room), np.empty(count))
    gaps, used = np.empty(count), np.zeros(count, np.int64)
    chosen, weights = np.empty(len(rows.bounds), np.int64), np.empty(len(rows.bounds))
    point, dense = np.empty(size), np.zeros(size)
    work = 0
    for n in range(count):
        own = sets.starts[n + 1] - sets.starts[n]
        if own + domain_rows == 1:
            used[n] = 1
            _copy_row(rows, sets.leaves[sets.starts[n]], result, n)
        else:
            work = heed_signals(
                work + size + SWEEPS * (own + len(rows.entries) - rows.starts[first_of_domain])
            )
            for place in range(own + domain_rows):
                chosen[place] = (
                    sets.leaves[sets.starts[n] + place] if place < own else first_of_domain + place - own
                )
            for entry in range(size):
                point[entry] = means[entry]
            _project(rows, chosen[: own + domain_rows], errors, estimates, point, weights)
            for place in range(own):
                used[n] += weights[place] > 0
            if used[n] == 0:  # The means lie in the set, or its row cannot move.
                _copy_row(rows, chosen[0], result, n)
            else:
                _add_up(rows, chosen[: own + domain_rows], weights, estimates, dense, result, n)
        gaps[n] = honest_gap(gap_at(result, n, means), row_errors(result, n, estimates)[0], used[n])
    return (result.starts, result.entries, result.coefficients, result.bounds), gaps, used


@jit_inline
def _copy_row(rows: Rows, row: int, result: Rows, place: int) -> None:
    end = result.starts[place]
    for term in range(rows.starts[row], rows.starts[row + 1]):
        result.entries[end] = rows.entries[term]
        result.coefficients[end] = rows.coefficients[term]
        end += 1
    result.starts[place + 1] = end
    result.bounds[place] = rows.bounds[row]


@jit_inline
def _add_up(
    rows: Rows, chosen: Ints, weights: Floats, estimates: Estimates, dense: Floats, result: Rows, place: int
) -> None:
    """Write the weighted sum of the chosen rows. `dense` is room to work in, and is left at 0."""
    bound = 0.0
    for n, row in enumerate(chosen):
        if weights[n] > 0:
            bound += weights[n] * (rows.bounds[row] - ROUNDING * size_of(rows, row, estimates))
            for term in range(rows.starts[row], rows.starts[row + 1]):
                dense[rows.entries[term]] += weights[n] * rows.coefficients[term]
    end = result.starts[place]
    for entry in range(len(dense)):
        if dense[entry] != 0:
            result.entries[end] = entry
            result.coefficients[end] = dense[entry]
            dense[entry] = 0.0
            end += 1
    result.starts[place + 1] = end
    result.bounds[place] = bound


def only(wanted: Wanted, chosen: Ints) -> Wanted:
    """The chosen sets, with their rows."""
    rows = wanted.rows
    sizes = rows.starts[chosen + 1] - rows.starts[chosen]
    starts = np.concatenate([[0], sizes.cumsum()])
    terms = np.arange(starts[-1]) + np.repeat(rows.starts[chosen] - starts[:-1], sizes)
    kept = Rows(starts, rows.entries[terms], rows.coefficients[terms], rows.bounds[chosen])
    return Wanted(kept, wanted.keys[chosen], wanted.gaps[chosen])
