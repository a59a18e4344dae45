"""T* for one answer, by stabilised cutting planes that ask only the oracle.

T* is the least Σ_k n_k with f(n) ≥ 1. Any alternative λ, with g_k = KL(μ_k, λ_k), gives the plane g·n ≥ 1.
So for any n, and any mixture q of alternatives,

    1 / max_k Σ_j q_j g_jk  ≤  T*  ≤  Σ_k n_k / f(n).

Both sides are computed as written, so they hold however roughly n and q were chosen. With costs, the counts n
are in units of spending, and each g_k is divided by its arm's price. Under a design, k runs over its
`units`, and `spending` says which n the actions can buy.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from paretoopt.complexity.mixture import FEW_ARMS
from paretoopt.complexity.probe import Probe, planes_of
from paretoopt.complexity.spending import Spending
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.closed_form.moves import Moves, joined, new_moves, selected
from paretoopt_solvers.task import SolverError

MAX_ROUNDS = 2_000
PATIENCE = 30
"""After this many rounds in which the gap does not shrink by a hundredth, the search gives up."""
EXTRA_ROUNDS = 8
"""With few arms, rounds past `rtol` aim at a hundredth of it: the weights are only as good as its root."""
STEP = 0.7
"""How far from the best counts towards the planes' optimum the next sweep starts: in-out stabilisation."""
SLACK = 1.2
"""The first sweep starts far from w*. Its planes that are this slack would only slow the later programs."""


class Bounds(NamedTuple):
    lower: float
    upper: float
    weights: Floats
    """The shares of the spending on the actions that attain `upper`."""
    alternatives: Moves
    mixture: Floats
    """The shares of the alternatives that attain `lower`."""


def bound_time(probe: Probe, rtol: float, cutoff: float) -> Bounds:
    """Bounds within `rtol` of each other, or whose lower is above `cutoff`, if the arithmetic allows."""
    spending, units = probe.spending, len(probe.units.arms)
    even, total = spending.even, float(spending.even.sum())
    pool = probe.cheapest(spending.on_units(even))
    if pool is None:
        return Bounds(0.0, 0.0, even / total, new_moves(0, 0, probe.means.shape[1]), np.empty(0))
    value = pool.values.item()
    if value == 0 or total / value == math.inf or probe.blind_spot() is not None:
        return Bounds(math.inf, math.inf, even / total, pool, np.ones(1))

    best, target = even / value, np.zeros(len(even))
    witness, mixture = pool, np.ones(1)
    lower = spending.bound(mixture @ planes_of(pool, units))
    gaps: list[float] = []
    while not _finished(gaps, rtol, EXTRA_ROUNDS if units <= FEW_ARMS else 0) and lower < cutoff:
        gap = gaps[-1] if gaps else 1.0
        spent = target + (1 - STEP) * (best - target) if gaps else target
        spent = spent + 1e-3 * min(rtol, 1e-6) * lower * even / total
        found, best = _sweep(probe, spent, best, gap)
        pool = joined([pool, *found])
        gap = 1 - lower / best.sum()
        try:
            bound, shares, target = spending.least(planes_of(pool, units), max(gap / 20, 1e-12))
        except SolverError:
            if not gaps:
                raise
            break  # The bounds so far hold, and the result says whether they are close enough.
        if bound > lower:
            lower, witness, mixture = bound, pool, shares
        if not gaps and units > FEW_ARMS:
            values = planes_of(pool, units) @ spending.on_units(target)
            pool = selected(pool, np.flatnonzero(values <= SLACK * values.min()))
        gaps.append(1 - lower / best.sum())
    upper = float(best.sum())
    if lower > upper * (1 + max(rtol, 1e-6)):
        raise SolverError(f"the oracle's replies contradict each other: they give {lower} ≤ T* ≤ {upper}")
    spare = max(min(rtol / (1 + rtol) - (1 - lower / upper), 1 - lower / upper), 0.0)
    lower, witness, mixture = _trimmed(witness, mixture, spending, spare / 100)
    return Bounds(min(lower, upper), upper, best / upper, witness, mixture)


def _sweep(probe: Probe, spent: Floats, best: Floats, gap: float) -> tuple[list[Moves], Floats]:
    """Raise the counts until they are about feasible, which finds a plane for nearly each violated piece.

    Returns those planes, and the best feasible spending so far. Raised counts are such a spending only where
    the actions are the units.
    """
    counts = probe.spending.on_units(spent)
    found, suspects = [], np.ones(len(probe.means), bool)
    for _ in range(3 * len(counts)):
        moves, suspects = probe.cheap(counts, suspects)
        if moves is None or not moves.values.all():
            raise SolverError("the oracle's value is 0 or inf at some positive weights only")
        found.append(moves)
        value = moves.values.min()
        if spent.sum() / value < best.sum() and (probe.spending.direct or len(found) == 1):
            best = spent / value
        if value >= 1 - gap / 20:
            break
        # No count falls, so an arm that is no suspect stays none.
        spent = counts = np.maximum(counts, np.minimum(_raised(counts, moves), best.sum()))
    return found, best


def _finished(gaps: list[float], rtol: float, extra_rounds: int) -> bool:
    return bool(gaps) and (
        gaps[-1] <= rtol / 100
        or sum(gap <= rtol / (1 + rtol) for gap in gaps) > extra_rounds
        or (len(gaps) > PATIENCE and gaps[-1] > 0.99 * gaps[-PATIENCE])
        or len(gaps) >= MAX_ROUNDS
    )


def _raised(counts: Floats, moves: Moves) -> Floats:
    """For each alternative, the fewest further samples that bring its piece to the cost 1; the most of them.

    Under Gaussian noise the piece costs at least 1/Σ_k (r_k²/n_k), with r_k = n_k√g_k/f at the present
    counts, and so the arms are filled up to a common multiple of r. Under other noise this is a good guess.
    """
    firsts, lengths, own = moves.starts[:-1], np.diff(moves.starts), counts[moves.arms]
    root = own / np.repeat(moves.values, lengths) * np.sqrt(moves.terms)
    filled = np.ones(len(root), bool)
    while True:
        room = 1 - np.add.reduceat(np.where(filled, 0.0, root * (root / own)), firsts)
        levels = np.repeat(np.add.reduceat(root * filled, firsts) / np.maximum(room, 1e-300), lengths)
        above = filled & (levels * root < own)
        if not above.any():
            break
        filled &= ~above
    raised = counts.copy()
    np.maximum.at(raised, moves.arms, levels * root)
    return raised


def _trimmed(
    witness: Moves, mixture: Floats, spending: Spending, negligible: float
) -> tuple[float, Moves, Floats]:
    """The witness without the least shares, up to a negligible sum; first, the bound that it then gives."""
    order = np.argsort(mixture)
    used = np.sort(order[np.cumsum(mixture[order]) > negligible])
    witness, mixture = selected(witness, used), mixture[used] / mixture[used].sum()
    return spending.bound(mixture @ planes_of(witness, len(spending.costs))), witness, mixture
