"""The linear program of `mixture` for many arms, by Mehrotra's interior-point method.

The simplex method takes a step for each arm, and cannot be interrupted. This takes some twenty sparse
factorisations at any size, stops as early as it is asked to, and leaves slack wherever that costs little.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from paretoopt.complexity.gram import gram_solver
from paretoopt_solvers.arrays import Floats

MAX_STEPS = 100
TO_BOUNDARY = 0.9
"""A step goes at most this share of the way to where a variable would be 0."""


def interior_solution(planes: Any, rtol: float) -> tuple[Floats, Floats]:
    """A multiple of q, and n, for planes in a sparse matrix."""
    unit = 1 / planes.sum(axis=1).min()
    used = np.flatnonzero(planes.sum(axis=0))
    matrix = planes[:, used] * unit
    counts = np.zeros(planes.shape[1])
    with np.errstate(all="ignore"):
        shares, counts[used] = _solve(matrix, rtol)
    return shares, counts * unit


def _solve(matrix: Any, rtol: float) -> tuple[Floats, Floats]:
    """The best q and n that were met.

    `x` holds n and the planes' slacks, and `y` the arms' slacks and q. Each x·y falls towards 0.
    """
    arms, transposed = matrix.shape[1], matrix.T
    factorise = _newton_system(matrix)
    counts = np.full(arms, 2 / matrix.sum(axis=1).min())
    slacks = matrix @ counts - 1
    shares = 0.5 / slacks / (transposed @ (1 / slacks)).max()
    x, y = np.append(counts, slacks), np.append(1 - transposed @ shares, shares)
    lower, upper = 0.0, np.inf
    for _ in range(MAX_STEPS):
        values, loads = matrix @ x[:arms], transposed @ y[arms:]
        if y[arms:].sum() / loads.max() > lower:
            lower, shares = y[arms:].sum() / loads.max(), y[arms:]
        if x[:arms].sum() / values.min() < upper:
            upper, counts = x[:arms].sum() / values.min(), x[:arms] / values.min()
        if upper <= lower * (1 + rtol) or not x @ y > 1e-3 * rtol * lower:
            break
        try:
            solve = factorise(x[:arms] / y[:arms], x[arms:] / y[arms:])
        except (np.linalg.LinAlgError, RuntimeError):  # Rounding has made the system singular.
            break
        residuals = 1 - loads - y[:arms], 1 - values + x[arms:]
        dx, dy = _direction(solve, x, y, residuals, -x * y)
        centring = ((x + _reach(x, dx) * dx) @ (y + _reach(y, dy) * dy) / (x @ y)) ** 3
        dx, dy = _direction(solve, x, y, residuals, centring * np.mean(x * y) - x * y - dx * dy)
        x, y = x + TO_BOUNDARY * _reach(x, dx) * dx, y + TO_BOUNDARY * _reach(y, dy) * dy
    return shares, counts


Solve = Callable[[Floats, Floats], tuple[Floats, Floats]]


def _direction(
    solve: Solve, x: Floats, y: Floats, residuals: tuple[Floats, Floats], change: Floats
) -> tuple[Floats, Floats]:
    """Newton's step that clears the residuals of the arms and the planes, and adds `change` to each x·y."""
    arms = len(residuals[0])
    counts, shares = solve(change[:arms] / x[:arms] - residuals[0], residuals[1] + change[arms:] / y[arms:])
    slacks = (change[arms:] - x[arms:] * shares) / y[arms:]
    return np.append(counts, slacks), np.append((change[:arms] - y[:arms] * counts) / x[:arms], shares)


def _reach(point: Floats, step: Floats) -> float:
    """The longest part of a step, up to all of it, that keeps a point positive."""
    return 1 / max(-(step / point).min(), 1.0)


def _newton_system(matrix: Any) -> Callable[[Floats, Floats], Solve]:
    """Given diagonals a and b, a solver of n/a − Gᵀ·q = f and G·n + b·q = g, on the side that fills less."""
    transposed = matrix.T.tocsr()
    of_planes, of_arms = (np.diff(side.indptr).astype(float) for side in (matrix, transposed))
    for_counts = of_planes @ of_planes <= of_arms @ of_arms
    gram = gram_solver(transposed if for_counts else matrix)

    def factorise(a: Floats, b: Floats) -> Solve:
        inverse = gram(1 / b, 1 / a) if for_counts else gram(a, b)

        def solve(f: Floats, g: Floats) -> tuple[Floats, Floats]:
            if for_counts:
                counts = inverse(f + transposed @ (g / b))
                return counts, (g - matrix @ counts) / b
            shares = inverse(g - matrix @ (a * f))
            return a * (f + transposed @ shares), shares

        return solve

    return factorise
