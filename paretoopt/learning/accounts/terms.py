"""The wanted rows, taken apart into the arrays from which a block is planned and bet on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from paretoopt.learning.accounts.rows import Estimates, Wanted
from paretoopt_solvers.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Terms:
    """A *term* is a noisy entry of a row a·λ ≥ b, and a *part* is all the terms of one source in one row."""

    keys: Ints
    bounds: Floats
    """For each row: b, less its exact entries."""
    gaps: Floats
    errors: Floats
    """A guess at b − a·μ, and its squared standard error, which is 0 for a row that has no term."""

    rows: Ints
    arms: Ints
    objectives: Ints
    sources: Ints
    coefficients: Floats
    deviations: Floats
    """For each term: |a|·σ, by the guess at σ."""
    parts: Ints

    part_rows: Ints
    part_sources: Ints
    part_variances: Floats
    """What one sample adds to the variance of a·X. Under unknown dependence it is the most possible."""

    def by_row(self, values: Floats | Bools) -> Floats:
        """For each row, the sum of a number for each of its terms."""
        return sums(self.rows, values, len(self.keys))

    def by_row_of_parts(self, values: Floats) -> Floats:
        return sums(self.part_rows, values, len(self.keys))

    def least_by_row(self, values: Floats) -> Floats:
        """For each row, the least of a number for each of its terms; inf if it has none."""
        least = np.full(len(self.keys), np.inf)
        np.minimum.at(least, self.rows, values)
        return least


def sums(groups: Ints, values: Floats | Bools, count: int) -> Floats:
    """The sum of the values in each of so many groups."""
    return np.bincount(groups, values, count).astype(float, copy=False)


def terms_of(wanted: Wanted, estimates: Estimates) -> Terms:
    starts, entries, coefficients, bounds = wanted.rows
    count = len(bounds)
    rows = np.arange(count).repeat(starts[1:] - starts[:-1])
    deviations = np.abs(coefficients) * np.sqrt(estimates.variances).take(entries)
    noisy = (coefficients != 0) & (estimates.variances.take(entries) > 0)
    if not noisy.all():
        bounds = bounds - np.bincount(rows, coefficients * estimates.means.take(entries) * ~noisy, count)
        rows, entries, coefficients, deviations = (
            a[noisy] for a in (rows, entries, coefficients, deviations)
        )
    arms, objectives = np.divmod(entries, estimates.means.shape[1])
    sources = entries // (estimates.means.size // len(estimates.counts))

    first = np.ones(len(rows), bool)
    first[1:] = (sources[1:] != sources[:-1]) | (rows[1:] != rows[:-1])
    parts, part_rows, part_sources = first.cumsum() - 1, rows[first], sources[first]
    if len(estimates.covariances):
        vectors = np.zeros((len(part_sources), estimates.means.shape[1]))
        vectors[parts, objectives] = coefficients
        variances = np.einsum("pc,pcn,pn->p", vectors, estimates.covariances[part_sources], vectors)
        # Rounding must not make a row look exact.
        variances = np.maximum(variances, 0.0) + 1e-12 * np.bincount(parts, deviations**2)
    elif estimates.independent:
        variances = np.bincount(parts, deviations**2)
    else:
        variances = np.bincount(parts, deviations) ** 2
    errors = sums(part_rows, variances / estimates.counts[part_sources], count)
    by_term = rows, arms, objectives, sources, coefficients, deviations, parts
    return Terms(wanted.keys, bounds, wanted.gaps, errors, *by_term, part_rows, part_sources, variances)


def hopeful(z_scores: Floats, hope: float) -> Floats:
    """Positive guesses at gaps, in standard errors: about their means, given that they are positive."""
    return np.maximum(z_scores + np.sqrt(z_scores**2 + hope), 1e-6) / 2
