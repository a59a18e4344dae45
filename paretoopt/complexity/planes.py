"""T* for one answer, by stabilised cutting planes that ask only the oracle.

T* is the least Σ_k n_k with f(n) ≥ 1. Any alternative λ, with g_k = KL(μ_k, λ_k), gives the plane g·n ≥ 1.
So for any n, and any mixture q of alternatives,

    1 / max_k Σ_j q_j g_jk  ≤  T*  ≤  Σ_k n_k / f(n).

Both sides are computed as written, so they hold however roughly n and q were chosen.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from paretoopt.oracle.response import BestResponse
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.task import SolverError

MAX_ROUNDS = 2_000
PATIENCE = 30
"""After this many rounds in which the gap does not shrink by a hundredth, the search gives up."""
EXTRA_ROUNDS = 8
"""Rounds past `rtol` aim at a hundredth of it, because the weights are only as good as the gap's root."""
STEP = 0.7
"""How far from the best counts towards the planes' optimum the next sweep starts: in-out stabilisation."""


class Bounds(NamedTuple):
    lower: float
    upper: float
    weights: Floats
    """The allocation that attains `upper`."""
    alternatives: list[Floats]
    planes: list[Floats]
    mixture: Floats
    """The shares of the alternatives, and of their planes, that attain `lower`."""


def bound_time(
    respond: Callable[[Floats], BestResponse], costs: Floats, rtol: float, cutoff: float
) -> Bounds:
    """Bounds within `rtol` of each other, or whose lower is above `cutoff`, if the arithmetic allows.

    The counts, weights and planes here are in units of spending: one buys 1/costs[k] samples of arm k.
    """
    arms = len(costs)
    even = np.ones(arms)
    first = respond(even / costs)
    if first.alternative is None:
        return Bounds(0.0, 0.0, even / arms, [], [], np.empty(0))
    if first.value == 0 or arms / first.value == math.inf:
        return Bounds(math.inf, math.inf, even / arms, [first.alternative], [0 * even], np.ones(1))

    alternatives, planes = [first.alternative], [_plane(first, even / costs) / costs]
    best = even / first.value
    lower, mixture = 1 / planes[0].max(), np.ones(1)
    target = np.zeros(arms)
    gaps: list[float] = []
    while not _finished(gaps, rtol) and lower < cutoff:
        gap = gaps[-1] if gaps else 1.0
        counts = target + (1 - STEP) * (best - target) if gaps else target
        counts = np.maximum(counts, 1e-3 * min(rtol, 1e-6) * lower / arms)
        for _ in range(3 * arms):  # One sweep finds a plane for nearly every piece that is violated.
            response = respond(counts / costs)
            if response.alternative is None or response.value == 0:
                raise SolverError(f"the oracle's value is {response.value} at some positive weights only")
            alternatives.append(response.alternative)
            planes.append(_plane(response, counts / costs) / costs)
            if counts.sum() / response.value < best.sum():
                best = counts / response.value
            if response.value >= 1 - gap / 20:
                break
            counts = np.minimum(_raised(counts, response.value, planes[-1]), best.sum())
        bound, shares, target = best_mixture(np.array(planes))
        if bound > lower:
            lower, mixture = bound, shares
        gaps.append(1 - lower / best.sum())
    upper = float(best.sum())
    if lower > upper * (1 + max(rtol, 1e-6)):
        raise SolverError(f"the oracle's replies contradict each other: they give {lower} ≤ T* ≤ {upper}")
    used = np.flatnonzero(mixture)
    witness = [alternatives[j] for j in used], [planes[j] for j in used], mixture[used]
    return Bounds(min(float(lower), upper), upper, best / upper, *witness)


def _plane(response: BestResponse, counts: Floats) -> Floats:
    """A g with f(n) ≤ g·n for every n: the gradient, unless rounding λ has spoilt it.

    Then it is f(counts)/counts, because f is increasing and homogeneous.
    """
    assert response.gradient is not None
    share = float(response.gradient @ counts) / response.value
    return response.gradient / min(share, 1.0) if 1 - 1e-4 < share < math.inf else response.value / counts


def _finished(gaps: list[float], rtol: float) -> bool:
    return bool(gaps) and (
        gaps[-1] <= rtol / 100
        or sum(gap <= rtol for gap in gaps) > EXTRA_ROUNDS
        or (len(gaps) > PATIENCE and gaps[-1] > 0.99 * gaps[-PATIENCE])
        or len(gaps) >= MAX_ROUNDS
    )


def _raised(counts: Floats, value: float, plane: Floats) -> Floats:
    """The fewest further samples that bring this plane's piece to the cost 1.

    Under Gaussian noise the piece costs at least 1/Σ_k (r_k²/n_k), with r_k = n_k√g_k/f at the present
    counts, and so the arms are filled up to a common multiple of r. Under other noise this is a good guess.
    """
    root = counts / value * np.sqrt(np.maximum(plane, 0.0))
    moved = np.flatnonzero(root)
    order = moved[np.argsort(counts[moved] / root[moved])]
    shares = root[order] * (root[order] / counts[order])
    room = 1 - np.append(np.cumsum(shares[:0:-1])[::-1], 0.0)
    level = (np.cumsum(root[order])[room > 0] / room[room > 0]).min()
    return np.maximum(counts, level * root)


def best_mixture(gradients: Floats) -> tuple[float, Floats, Floats]:
    """The lower bound that these planes give, the shares that prove it, and the counts that attain it.

    The linear program maximises Σ_j q_j subject to Σ_j q_j g_jk ≤ 1, and the counts are its multipliers.
    """
    from scipy.optimize import linprog
    from scipy.sparse import csc_array

    tops, limits = gradients.max(axis=1), np.ones(gradients.shape[1])
    loads = csc_array((gradients / tops[:, None]).T)
    unit = 0.01 / tops.min()
    for method, tolerance in (("highs-ds", 1e-10), ("highs-ipm", 1e-9), ("highs-ds", 1e-7)):
        options = {f"{side}_feasibility_tolerance": tolerance for side in ("primal", "dual")}
        options["presolve"] = False
        result = linprog(-1 / (tops * unit), loads, limits, method=method, options=options)
        if result.success:
            shares = np.maximum(result.x, 0.0) / tops
            shares /= shares.sum()
            counts = np.maximum(-result.ineqlin.marginals, 0) * unit
            return float(1 / (shares @ gradients).max()), shares, counts
    raise SolverError(f"the linear program for T* failed: {result.message}")
