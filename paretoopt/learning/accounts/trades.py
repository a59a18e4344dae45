"""Trade a row's dear cells for cheap ones, through the domain's inequalities (Lemma 7).

If the domain keeps a cheap fidelity within ξ of the true one, a row about the true one implies a row about
the cheap one that is weaker by ξ. Least squares would leave a little weight on the dear cell, and so each
block would have to measure it. A trade leaves none.
"""

import math

import numpy as np

from paretoopt.learning.accounts.half_spaces import ROUNDING, size_of
from paretoopt.learning.accounts.policy import HOPE
from paretoopt.learning.accounts.rows import Estimates, RowArrays, Rows, gap_at, hopeful_gap
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit, jit_helper, jit_inline
from paretoopt_solvers.jit.signals import heed_signals

PASSES = 2
"""How often each term of a row is looked at."""
KEPT = -1


@jit_helper
def _cost(coefficients: Floats, gap: float, estimates: Estimates) -> float:
    """A guess at what refuting a dense row would cost, up to a factor."""
    objectives, width = estimates.means.shape[1], len(coefficients) // len(estimates.counts)
    error = deviations = 0.0
    for entry in range(len(coefficients)):
        variance = coefficients[entry] ** 2 * estimates.variances[entry // objectives, entry % objectives]
        error += variance / estimates.counts[entry // width]
        deviations += math.sqrt(variance * estimates.costs[entry // width])
    if error == 0:
        return 0.0 if gap > 0 else math.inf
    return (deviations / max(hopeful_gap(gap, error, HOPE), 1e-150)) ** 2


@jit_helper
def _write(own: Rows, row: int, rows: Rows, trades: Ints, estimates: Estimates, dense: Floats) -> float:
    """Fill in the row after its trades, and return its bound.

    `trades` has, for each term of the row, the term of one of the `rows` that is to cancel it, or `KEPT`.
    """
    bound = own.bounds[row] - ROUNDING * size_of(own, row, estimates)
    for entry in range(len(dense)):
        dense[entry] = 0.0
    for term in range(own.starts[row], own.starts[row + 1]):
        against = trades[term]
        if against == KEPT:
            dense[own.entries[term]] += own.coefficients[term]
            continue
        other = _row_of(rows, against)
        weight = -own.coefficients[term] / rows.coefficients[against]
        bound += weight * (rows.bounds[other] - ROUNDING * size_of(rows, other, estimates))
        for rest in range(rows.starts[other], rows.starts[other + 1]):
            if rest != against:
                dense[rows.entries[rest]] += weight * rows.coefficients[rest]
    return bound


@jit_inline
def _row_of(rows: Rows, term: int) -> int:
    low, high = 0, len(rows.bounds)
    while high - low > 1:
        middle = (low + high) // 2
        if rows.starts[middle] <= term:
            low = middle
        else:
            high = middle
    return low


@jit_inline
def _gap(dense: Floats, bound: float, means: Floats) -> float:
    for entry in range(len(dense)):
        bound -= dense[entry] * means[entry]
    return bound


@jit
def trade(
    own: Rows, others: Rows, rows: Rows, domain_rows: int, estimates: Estimates, means: Floats, gaps: Floats
) -> RowArrays:
    """For each set, its `own` row after the trades that pay, or if none does, its row among the `others`.

    The last of the `rows` are the domain's. `gaps` are those of the others, and are set to the result's.
    """
    count, size = len(own.bounds), len(means)
    starts, entries = np.zeros(count + 1, np.int64), np.empty(count * size, np.int64)
    coefficients, bounds = np.empty(count * size), np.empty(count)
    trades, dense = np.full(len(own.entries), KEPT), np.empty(size)
    work = 0
    for row in range(count):
        _write(own, row, rows, trades, estimates, dense)
        least, traded = _cost(dense, gap_at(own, row, means), estimates), False
        for _ in range(PASSES):
            for term in range(own.starts[row], own.starts[row + 1]):
                work = heed_signals(work + size + len(rows.entries))
                for against in range(rows.starts[len(rows.bounds) - domain_rows], len(rows.entries)):
                    opposed = rows.coefficients[against] * own.coefficients[term] < 0
                    if rows.entries[against] != own.entries[term] or not opposed:
                        continue
                    before, trades[term] = trades[term], against
                    bound = _write(own, row, rows, trades, estimates, dense)
                    cost = _cost(dense, _gap(dense, bound, means), estimates)
                    if cost < least:
                        least, traded = cost, True
                    else:
                        trades[term] = before
        if traded:
            bounds[row] = _write(own, row, rows, trades, estimates, dense)
            gaps[row] = _gap(dense, bounds[row], means)
        else:
            bounds[row] = others.bounds[row]
            dense[:] = 0.0
            for term in range(others.starts[row], others.starts[row + 1]):
                dense[others.entries[term]] += others.coefficients[term]
        end = starts[row]
        for entry in range(size):
            if dense[entry] != 0:
                entries[end], coefficients[end] = entry, dense[entry]
                end += 1
        starts[row + 1] = end
    return starts, entries, coefficients, bounds
