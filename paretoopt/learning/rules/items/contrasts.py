"""Fair bets on the contrast Z = b − a·X within one item, against the row a·λ ≥ b (Lemma 10)."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from paretoopt.learning.rules.accounts.policy import POLICY
from paretoopt.learning.rules.accounts.rows import Wanted
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.jit import jit

NO_BET, LINEAR, SYMMETRIC, BY_ENTRY = range(4)
"""The kinds of bet: none; for ranges; for Gaussians; for any other mix, in which nothing cancels."""
WORST_LOSS = 0.9
"""The share of its wealth that a linear bet may lose on one item."""
IMAGINED = 0.05
"""A guess at the variance of a bounded contrast imagines this many items at its greatest distance."""
ROUNDING = 1e-12
"""A row gives way by this share of the size of its terms, which covers the rounding of sums over items."""


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The bets of one block. All of this is fixed before any of the block's items is seen."""

    keys: Ints
    rows: Ints
    entries: Ints
    coefficients: Floats
    """The three give the terms of all the rows. Entries with no noise have gone into the bounds."""
    bounds: Floats
    kinds: Ints
    gaps: Floats
    variances: Floats
    errors: Floats
    """Guesses at each contrast's mean, at its variance, and at the squared error of that mean."""

    def of(self, values: Floats) -> Floats:
        """The R×n contrasts of K×n×d outcomes."""
        return self.bounds[:, None] - self.combine(values)

    def combine(self, values: Floats) -> Floats:
        """Their parts a·X."""
        sums = np.zeros((len(self.keys), values.shape[1]))
        _add_terms(self.rows, self.entries, self.coefficients, np.ascontiguousarray(values), sums)
        return sums

    def by_row(self, terms: Any) -> Floats:
        """For each row, the sum of a number for each of its terms."""
        return np.bincount(self.rows, terms, len(self.keys)).astype(float)

    def least(self, noise: ResolvedNoise) -> Floats:
        """The least possible value of each contrast."""
        objectives = self.entries % len(noise.families)
        worst = np.where(self.coefficients > 0, noise.high[objectives], noise.low[objectives])
        return self.bounds - self.by_row(self.coefficients * worst)

    def only(self, kept: Bools) -> Contrasts:
        """The marked rows."""
        terms = kept[self.rows]
        renumbered = (np.cumsum(kept) - 1)[self.rows[terms]]
        by_row = (getattr(self, field.name)[kept] for field in fields(self)[4:])
        return Contrasts(self.keys[kept], renumbered, self.entries[terms], self.coefficients[terms], *by_row)


@jit
def _add_terms(rows: Ints, entries: Ints, coefficients: Floats, values: Floats, sums: Floats) -> None:
    objectives = values.shape[2]
    for term in range(len(rows)):
        arm, c = entries[term] // objectives, entries[term] % objectives
        for item in range(values.shape[1]):
            sums[rows[term], item] += coefficients[term] * values[arm, item, c]


def new_contrasts(
    wanted: Wanted,
    noise: ResolvedNoise,
    pool: bool,
    counts: Ints,
    means: Floats,
    variances: Floats,
    recent: Floats,
) -> Contrasts:
    """Choose each wanted row's kind of bet, and guess how its contrast behaves.

    `means` and `variances` are those of single entries. `recent` holds the K×n×d outcomes on the latest
    items, with NaN where an arm was not in play.
    """
    count, objectives = len(wanted.keys), means.shape[1]
    rows = np.repeat(np.arange(count), np.diff(wanted.rows.starts))
    entries, coefficients = wanted.rows.entries, wanted.rows.coefficients
    exact = noise.sigma.ravel()[entries] == 0
    reach = np.abs(means) + np.nan_to_num(noise.sigma) + np.sqrt(variances)
    given_way = np.abs(coefficients) * reach.ravel()[entries] * ROUNDING
    bounds = wanted.rows.bounds - np.bincount(
        rows, np.where(exact, coefficients * means.ravel()[entries], 0.0) + given_way, count
    )
    noisy = ~exact & (coefficients != 0)
    rows, entries, coefficients = rows[noisy], entries[noisy], coefficients[noisy]
    kinds = _kinds(rows, entries % objectives, count, noise, pool)
    guessed, errors = np.empty(count), np.empty(count)
    contrasts = Contrasts(
        wanted.keys, rows, entries, coefficients, bounds, kinds, wanted.gaps, guessed, errors
    )

    past = contrasts.combine(recent)
    shared = np.count_nonzero(~np.isnan(past), axis=1)
    centres = np.nansum(past, axis=1) / np.maximum(shared, 1)
    scatters = np.nansum((past - centres[:, None]) ** 2, axis=1)
    unpaired = contrasts.by_row(coefficients**2 * variances.ravel()[entries])
    widest = contrasts.by_row(np.abs(coefficients) * noise.sigma.ravel()[entries]) ** 2
    if_linear = (scatters + IMAGINED * widest + np.where(shared < 2, unpaired, 0.0)) / np.maximum(shared, 1)
    # The unpaired variance may be any number of times too large, so its weight falls fast.
    if_symmetric = (scatters + unpaired * 4.0 ** -np.minimum(shared, 20)) / np.maximum(shared - 2, 1)
    by_entry = contrasts.by_row(np.abs(coefficients) * np.sqrt(variances.ravel()[entries])) ** 2
    guessed[:] = np.select([kinds == LINEAR, kinds == BY_ENTRY], [if_linear, by_entry], if_symmetric)
    guessed[:] = np.maximum(guessed, np.finfo(float).tiny)
    fewest = np.full(count, counts.max())
    np.minimum.at(fewest, rows, counts[entries // objectives])
    errors[:] = guessed / fewest
    return contrasts


def _kinds(rows: Ints, objectives: Ints, count: int, noise: ResolvedNoise, pool: bool) -> Ints:
    def throughout(name: str) -> Bools:
        lacking = np.array([not getattr(family, name) for family in noise.families])
        return np.bincount(rows, lacking[objectives], count) == 0

    if pool:
        return np.where(throughout("ranged"), LINEAR, NO_BET)
    conditions = [throughout("ranged"), throughout("gaussian"), throughout("known_scale")]
    return np.select(conditions, [LINEAR, SYMMETRIC, BY_ENTRY], NO_BET)


def hopeful(gaps: Floats, errors: Floats, hope: float) -> Floats:
    """Positive guesses at gaps, as `rows.hopeful_gap` makes them."""
    return np.maximum(gaps + np.hypot(gaps, np.sqrt(hope * errors)), 0.0) / 2


def linear_stakes(edges: Floats, variances: Floats, losses: Floats) -> Floats:
    """About Kelly's stakes on contrasts with these means, variances and greatest losses."""
    with np.errstate(divide="ignore"):
        return np.minimum(edges / (variances + edges**2), WORST_LOSS / np.maximum(losses, 0.0))


def log_factors(
    contrasts: Contrasts,
    values: Floats,
    limits: Floats,
    noise: ResolvedNoise,
    means: Floats,
    variances: Floats,
) -> Floats:
    """The logarithm of what each bet pays on the K×n×d outcomes of a block.

    `limits` is R×n: the most that each item's contrast can have for its mean, if the row is true. `means` and
    `variances` are those of single entries, from before the block.
    """
    outcomes, paid = contrasts.of(values), np.zeros(len(contrasts.keys))
    edges = hopeful(contrasts.gaps[:, None] - limits, contrasts.errors[:, None], POLICY.bet_hope)
    spreads = contrasts.variances[:, None]

    if (linear := contrasts.kinds == LINEAR).any():
        losses = (limits - contrasts.least(noise)[:, None])[linear]
        stakes = linear_stakes(edges[linear], spreads[linear], losses)
        gains = np.log1p(stakes * (outcomes - limits)[linear]).sum(axis=1)
        # If no outcome can be as low as the limit, the row is false for certain.
        paid[linear] = np.where((losses < 0).any(axis=1), math.inf, gains)
    if (symmetric := contrasts.kinds == SYMMETRIC).any():
        scaled = (edges / spreads * outcomes)[symmetric]
        paid[symmetric] = (math.log(2) - np.logaddexp(0, -2 * scaled)).sum(axis=1)
    for row in np.flatnonzero(contrasts.kinds == BY_ENTRY).tolist():
        paid[row] = _by_entry(
            contrasts, row, edges[row, 0] / spreads[row, 0], values, noise, means, variances
        )
    return paid


def _by_entry(
    contrasts: Contrasts,
    row: int,
    stake: float,
    values: Floats,
    noise: ResolvedNoise,
    means: Floats,
    variances: Floats,
) -> float:
    """Each entry's own factor, to powers that sum to 1, which is fair under any dependence."""
    own = contrasts.rows == row
    arms, objectives = np.divmod(contrasts.entries[own], means.shape[1])
    coefficients, centres = contrasts.coefficients[own], means[arms, objectives]
    powers = np.abs(coefficients) * np.sqrt(variances[arms, objectives])
    powers /= powers.sum()
    slopes = coefficients / powers
    for n, c in enumerate(objectives):
        least, most = noise.families[c].stake_limits(centres[n])
        stake = min(stake, float((most if slopes[n] > 0 else least) / slopes[n]))
    paid = np.full(values.shape[1], stake * (contrasts.bounds[row] - coefficients @ centres))
    for n, (arm, c) in enumerate(zip(arms, objectives, strict=True)):
        arguments = np.broadcast_arrays(
            stake * slopes[n], centres[n], values[arm, :, c], noise.sigma[arm, c] ** 2
        )
        paid += powers[n] * noise.families[c].log_factors(*arguments)
    return float(paid.sum())
