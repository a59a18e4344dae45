"""Half-spaces over the means, and guesses at how soon each could be refuted."""

import math
from typing import NamedTuple, TypeAlias

from paretoopt.learning.accounts.book import Standing, log_evidence
from paretoopt.learning.accounts.policy import FIRST_WEALTH, HOPE, MARGIN, OVERFIT
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit_inline


class Rows(NamedTuple):
    """Half-spaces Σ coefficients·λ[entries] ≥ bound, stored one after the other. A coefficient may be 0."""

    starts: Ints
    """Row r has the terms from `starts[r]` up to `starts[r + 1]`."""
    entries: Ints
    """k·d + c for objective c of arm k. Within a row, those of one arm stand together."""
    coefficients: Floats
    bounds: Floats


RowArrays: TypeAlias = tuple[Ints, Ints, Floats, Floats]
"""The fields of `Rows`. Kernels return these, since a named tuple is slow to hand back to Python."""


class Wanted(NamedTuple):
    """The sets whose refutation would settle the answer soonest, each with a half-space that contains it."""

    rows: Rows
    keys: Ints
    """The account of each."""
    gaps: Floats
    """A guess at how far the true means fall short of each row's bound."""


class Estimates(NamedTuple):
    """What the samples so far say of the means. Only the entries that are exact matter to any proof."""

    counts: Ints
    """For each source, which is an arm or a cell. They are at least 1."""
    means: Floats
    variances: Floats
    """K×d guesses at the variance of one sample; 0 for an entry that is exact."""
    covariances: Floats
    """K×d×d if the objectives are known to be correlated, and else empty."""
    independent: bool
    """Whether the objectives are known to be independent."""
    costs: Floats
    """The price of one result of each source, the least being 1."""


@jit_inline
def source_part(rows: Rows, first: int, end: int, estimates: Estimates) -> tuple[int, int, float]:
    """The source of term `first`, the term after its last, and the variance that one of its results adds.

    Under unknown dependence this is the largest variance possible.
    """
    objectives = estimates.means.shape[1]
    width = estimates.means.size // len(estimates.counts)
    arm, source = rows.entries[first] // objectives, rows.entries[first] // width
    after = first
    squares = deviations = 0.0
    while after < end and rows.entries[after] // width == source:
        variance = estimates.variances[arm, rows.entries[after] % objectives]
        squares += rows.coefficients[after] ** 2 * variance
        deviations += abs(rows.coefficients[after]) * math.sqrt(variance)
        after += 1
    if len(estimates.covariances) == 0:
        return source, after, squares if estimates.independent else deviations**2
    variance = 0.0
    for one in range(first, after):
        for other in range(first, after):
            c, n = rows.entries[one] % objectives, rows.entries[other] % objectives
            variance += rows.coefficients[one] * rows.coefficients[other] * estimates.covariances[arm, c, n]
    return source, after, max(variance, 0.0) + 1e-12 * squares  # Rounding must not make a row look exact.


@jit_inline
def row_errors(rows: Rows, row: int, estimates: Estimates) -> tuple[float, float]:
    """The squared standard error of a row's gap, and its variance for a unit of cost shared at best."""
    error = deviations = 0.0
    term = rows.starts[row]
    while term < rows.starts[row + 1]:
        source, term, variance = source_part(rows, term, rows.starts[row + 1], estimates)
        error += variance / estimates.counts[source]
        deviations += math.sqrt(variance * estimates.costs[source])
    return error, deviations**2


@jit_inline
def gap_at(rows: Rows, row: int, point: Floats) -> float:
    """How far a flat point falls short of a row's bound."""
    gap = rows.bounds[row]
    for term in range(rows.starts[row], rows.starts[row + 1]):
        gap -= rows.coefficients[term] * point[rows.entries[term]]
    return gap


@jit_inline
def hopeful_gap(gap: float, error: float, hope: float) -> float:
    """A positive guess at a gap, near its mean given that it is positive. `error` is its squared error."""
    root = math.sqrt(gap * gap + hope * error)
    return (gap + root) / 2 if gap >= 0 else hope * error / (2 * (root - gap))


@jit_inline
def honest_gap(gap: float, error: float, rows: int) -> float:
    """The gap of a combination of rows, less what choosing their weights on the same data has added."""
    if rows < 2 or gap <= 0:
        return gap
    return math.sqrt(max(gap * gap - OVERFIT * (rows - 1) * error, 0.0))


@jit_inline
def precision_needed(standing: Standing, key: int, gap: float, error: float) -> float:
    """How precise a further estimate of a gap would refute its row, as 1/variance; 0 if it is refuted."""
    log_wealth = log_evidence(standing, key)
    if log_wealth >= standing.level:
        return 0.0
    shortfall = standing.level - max(log_wealth, math.log(FIRST_WEALTH))
    guess = hopeful_gap(gap, error, HOPE)
    return 2 * (shortfall + MARGIN) / guess**2 if guess > 1e-150 else math.inf
