"""T* for one answer, by stabilised cutting planes that ask only the oracle.

T* is the least Σ_k n_k with f(n) ≥ 1. Any alternative λ, with g_k = KL(μ_k, λ_k), gives the plane g·n ≥ 1.
So for any n, and any mixture q of alternatives,

    1 / max_k Σ_j q_j g_jk  ≤  T*  ≤  Σ_k n_k / f(n).

Both sides are computed as written, so they hold however roughly n and q were chosen. With costs, the counts n
are in units of spending, and each g_k is divided by its arm's price. Under a design, k runs over its
`units`, and `spending` says which n the actions can buy.

Each round solves the linear program of the planes so far, whose dual is q. It then sweeps from near that
solution: ask the oracle, keep the plane, raise the arms that it names, and ask again until n is feasible. A
round thus finds a plane for nearly every violated piece.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from paretoopt.complexity.mixture import FEW_ARMS
from paretoopt.complexity.probe import RICH, Probe, planes_of
from paretoopt.complexity.spending import Spending
from paretoopt_solvers.arrays import Bools, Floats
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
CERTAIN = 0.05
"""The share of the arms below a front that are sure to be in a sample of them."""
NEARLY_TIGHT = 1.01
"""A sweep from about the best counts also keeps the planes of pieces that cost up to this."""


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
    spending = probe.spending
    even, total = spending.even, float(spending.even.sum())
    pool = probe.cheapest(spending.on_units(even))
    if pool is None:
        return Bounds(0.0, 0.0, even / total, new_moves(0, 0, probe.means.shape[1]), np.empty(0))
    value = pool.values.item()
    if value == 0 or total / value == math.inf or probe.blind_spot() is not None:
        return Bounds(math.inf, math.inf, even / total, pool, np.ones(1))

    search = _Search(spending, pool, even / value)
    search.run(probe, rtol, cutoff, _from_a_sample(probe, search, rtol))
    lower, upper = search.lower, float(search.best.sum())
    if lower > upper * (1 + max(rtol, 1e-6)):
        raise SolverError(f"the oracle's replies contradict each other: they give {lower} ≤ T* ≤ {upper}")
    spare = max(min(rtol / (1 + rtol) - (1 - lower / upper), 1 - lower / upper), 0.0)
    lower, witness, mixture = _trimmed(search.witness, search.mixture, spending, spare / 100)
    return Bounds(min(lower, upper), upper, search.best / upper, witness, mixture)


class _Start(NamedTuple):
    spent: Floats
    """About the best spending."""
    drawn: Bools
    """The sample of the arms that it was found from."""


class _Search:
    """The planes so far, the lower bound with its witness, and the least feasible spending."""

    def __init__(self, spending: Spending, pool: Moves, feasible: Floats) -> None:
        self.pool, self.best = pool, feasible
        self.witness, self.mixture = pool, np.ones(1)
        self.lower = spending.bound(self.mixture @ planes_of(pool, len(spending.costs)))

    def run(self, probe: Probe, rtol: float, cutoff: float, start: _Start | None = None) -> None:
        """Sweep and solve in turn, from nothing or from a spending that is about the best."""
        spending, units = probe.spending, len(probe.units.arms)
        floor = 1e-3 * min(rtol, 1e-6) * spending.even / spending.even.sum()
        spent, gap, limit = (0 * floor, 1.0, 1.0) if start is None else (start.spent, rtol, NEARLY_TIGHT)
        gaps: list[float] = []
        while not _finished(gaps, rtol, EXTRA_ROUNDS if units <= FEW_ARMS else 0) and self.lower < cutoff:
            spent = spent + self.lower * floor
            if start is not None and len(gaps) % 2:  # The sample has most of the planes that are missing.
                found = _sweep(replace(probe, free=~start.drawn), spent, self.best, gap, limit)[0]
            else:
                found, self.best = _sweep(probe, spent, self.best, gap, limit)
            self.pool = joined([self.pool, *found])
            gap = 1 - self.lower / self.best.sum()
            if start is not None and not gaps:
                gap = min(gap, 4 * rtol)  # This program may be the last.
            try:
                bound, shares, target = spending.least(planes_of(self.pool, units), max(gap / 20, 1e-12))
            except SolverError:
                if not gaps:
                    raise
                break  # The bounds so far hold, and the result says whether they are close enough.
            if bound > self.lower:
                self.lower, self.witness, self.mixture = bound, self.pool, shares
            if start is None and not gaps and units > FEW_ARMS:
                values = planes_of(self.pool, units) @ spending.on_units(target)
                self.pool = selected(self.pool, np.flatnonzero(values <= SLACK * values.min()))
            gaps.append(1 - self.lower / self.best.sum())
            spent, gap, limit = target + (1 - STEP) * (self.best - target), gaps[-1], 1.0


def _from_a_sample(probe: Probe, search: _Search, rtol: float) -> _Start | None:
    """Search on a sample of the arms below a front, if there are many. Its planes join `search`.

    An arm that needs n samples against a front that cannot move raises that front's counts with n². So it is
    drawn with a chance in proportion to that, and priced for all the arms that it stands for.
    """
    member = probe.front_of_many()
    if member is None:
        return None
    rich = np.where(member, RICH, 1.0)
    if (moves := probe.listed(rich, ~member, math.inf)) is None:
        return None
    nothing = 1e-9 / moves.values.max()
    needs = _raised(np.where(member, math.inf, nothing), moves, rich)
    enough = np.quantile(needs[~member], 1 - CERTAIN)
    chances = (np.minimum(needs, enough) / enough) ** 2
    drawn = _drawn(chances, moves, member)

    stands_for = 1 / np.where(drawn, chances, 1.0)
    sampled = replace(probe, spending=probe.spending.repriced(stands_for), free=~drawn)
    pool = search.pool._replace(terms=search.pool.terms / stands_for[search.pool.arms])
    rough = _Search(sampled.spending, pool, search.best * stands_for * drawn)
    rough.run(sampled, rtol / 2, math.inf)
    search.pool = rough.pool._replace(terms=rough.pool.terms * stands_for[rough.pool.arms])
    guessed = _raised(np.where(chances < 1, nothing, rough.best), moves, rich)
    return _Start(np.where(chances < 1, guessed, rough.best), drawn)


def _drawn(chances: Floats, moves: Moves, member: Bools) -> Bools:
    """A systematic sample of the arms, in an order in which those that move the same rivals are together."""
    is_rival, firsts = member[moves.arms], moves.starts[:-1]
    own, rivals = moves.arms[~is_rival], moves.arms * is_rival
    order = own[
        np.lexsort((chances[own], np.add.reduceat(rivals, firsts), np.maximum.reduceat(rivals, firsts)))
    ]
    drawn = chances == 1
    drawn[order] |= np.diff(np.floor(chances[order].cumsum() + 0.5), prepend=0) > 0
    return drawn


def _sweep(probe: Probe, spent: Floats, best: Floats, gap: float, limit: float) -> tuple[list[Moves], Floats]:
    """Raise the counts until they are about feasible, which finds a plane for nearly each violated piece.

    Returns those planes, and the best feasible spending so far. Raised counts are such a spending only where
    the actions are the units. At first, any piece that costs less than `limit` may give a plane.
    """
    counts = probe.spending.on_units(spent)
    found: list[Moves] = []
    suspects = ~probe.free
    for _ in range(3 * len(counts)):
        moves, suspects = probe.cheap(counts, suspects, 1.0 if found else limit)
        if moves is None or not moves.values.all():
            raise SolverError("the oracle's value is 0 or inf at some positive weights only")
        found.append(moves)
        value = moves.values.min()
        if spent.sum() / value < best.sum() and (probe.spending.direct or len(found) == 1):
            best = spent / value
        if value >= 1 - gap / 20:
            break
        # No count falls, so an arm that is no suspect stays none.
        spent = counts = np.maximum(counts, np.minimum(_raised(counts, moves, counts), best.sum()))
    return found, best


def _finished(gaps: list[float], rtol: float, extra_rounds: int) -> bool:
    return bool(gaps) and (
        gaps[-1] <= rtol / 100
        or sum(gap <= rtol / (1 + rtol) for gap in gaps) > extra_rounds
        or (len(gaps) > PATIENCE and gaps[-1] > 0.99 * gaps[-PATIENCE])
        or len(gaps) >= MAX_ROUNDS
    )


def _raised(counts: Floats, moves: Moves, found_at: Floats) -> Floats:
    """For each alternative, the fewest further samples that bring its piece to the cost 1; the most of them.

    Under Gaussian noise the piece costs at least 1/Σ_k (r_k²/n_k), with r_k = n_k√g_k/f at the counts
    `found_at`, and so the arms are filled up to a common multiple of r. Under other noise this is a guess.
    """
    firsts, lengths, own = moves.starts[:-1], np.diff(moves.starts), counts[moves.arms]
    root = found_at[moves.arms] / np.repeat(moves.values, lengths) * np.sqrt(moves.terms)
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
