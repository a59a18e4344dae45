"""The bet against a row a·λ ≥ b, and what it pays (Lemma 6). The guarantee rests on this file.

With predictions f of the outcomes, the gap G that they give, and a stake θ ≥ 0, the bet pays

    exp(θG) · Π h(θr)

over the block's independent units. Their residuals r are sums of −a·(x − f)/reach, where a term's *reach* is
the number of results that it expects. How large θ is, within its limits, is only policy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from paretoopt.learning.accounts.terms import Terms
from paretoopt.noise.laws import WORST_LOSS
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats, Ints

NO_BET, BY_CELL, BY_ITEM, SYMMETRIC = range(4)
"""The kinds of h: each cell's family's own factor; 1 + x for ranges on items; 1 + tanh x for Gaussians."""
MOST_TANH = 0.99
"""A symmetric bet pays 1 + this·tanh x, so a result that is lost does not cost all."""


@dataclass(frozen=True, eq=False)
class Block:
    """The results that a block has drawn, sorted by source, and what was predicted of them."""

    arms: Ints
    """The sources. They are cells if the rows of `predictions` have fewer than d values."""
    items: Ints
    """Without items, an action's plays are numbered from 0 as told (`Sources.name`)."""
    units: Ints
    """Numbered from 0. Results on one item share a unit."""
    places: Floats
    """A term takes those of its source's results whose places are below its reach."""
    predictions: Floats
    reaches: Floats
    """For each source, how many results it was drawn at. It is inf if a pool has nothing left of it."""
    centres: Floats
    """K×d: the means that the predictions give, with 0 for what is awaited."""
    awaited_arms: Ints
    awaited_items: Ints
    """In a pool, the pairs that were pending. Each counts as known, at the value that it will have."""
    rates: Floats = field(default_factory=lambda: np.empty(0))
    caps: Floats = field(default_factory=lambda: np.empty(0))
    """By result, in a pool whose items are not drawn alike: its item's rate, and N over its weight."""
    least_rates: Floats = field(default_factory=lambda: np.empty(0))
    """By source, in such a pool: at a reach n, no result could have had an own reach below n times this."""

    def own_reaches(self, results: Ints, reaches: Floats) -> Floats:
        """What divides the residuals of these results, if their terms have these reaches."""
        return np.minimum(reaches * self.rates[results], self.caps[results]) if len(self.rates) else reaches


class Outcomes(NamedTuple):
    """What has come of a block."""

    values: Floats
    """A row for each of its results, with NaN for those that are missing."""
    awaited: Floats | None = None
    """2×K×d: the least and the most that the awaited pairs add to the means, if there are any."""


class Offer(NamedTuple):
    """The terms on which a design lets the rows be bet on. They are fixed before the block is drawn."""

    kinds: Ints
    variances: Floats
    """For each row, a guess at the variance of the sum of its residuals, ..."""
    errors: Floats
    """... and at the squared error of its gap so far."""
    reaches: Floats
    powers: Floats
    """For each term. The powers make a product of dependent cells' factors fair."""
    centres: Floats
    """K×d, as in the block but with the predictions of what is awaited left out."""
    losses: Floats | None = None
    """For each row of the kind `BY_ITEM`, the most negative residual that any unit can have, negated."""
    blocks_left: float = math.inf
    """How many blocks like this one the items allow, itself included."""


@dataclass(frozen=True, eq=False)
class Bets:
    """One block's bets: three arrays by row, and the others by term."""

    kinds: Ints
    openings: Floats
    """θG."""
    groups: Ints
    """For a symmetric bet, the number of its units. Each term's results are cut into so many equal runs."""
    rows: Ints
    arms: Ints
    objectives: Ints
    slopes: Floats
    """θa."""
    reaches: Floats
    powers: Floats
    variances: Floats
    """σ² or a bound on it, where the noise is Gaussian."""


def most_stakes(terms: Terms, offer: Offer, noise: ResolvedNoise) -> Floats:
    """For each row, the largest θ at which no outcome makes a factor negative or too small."""
    by_cell = np.full(len(terms.keys), math.inf)
    if noise.limited:
        least, most = noise.stake_limits(offer.centres)
        cells = terms.arms, terms.objectives
        limits = np.where(terms.coefficients > 0, most[cells], least[cells])
        with np.errstate(invalid="ignore"):
            by_cell = terms.least_by_row(limits / terms.coefficients * offer.reaches * offer.powers)
    if offer.losses is None:
        return by_cell
    with np.errstate(divide="ignore"):
        return np.where(offer.kinds == BY_ITEM, WORST_LOSS / offer.losses, by_cell)


def write_bets(
    terms: Terms, offer: Offer, stakes: Floats, groups: Ints, ceilings: Floats, kept: Bools
) -> Bets:
    """The bets on the `kept` rows. `ceilings` holds each Gaussian entry's σ², or a bound on it."""
    gaps = terms.bounds - terms.by_row(terms.coefficients * offer.centres[terms.arms, terms.objectives])
    own = kept[terms.rows]
    rows, arms, objectives = terms.rows[own], terms.arms[own], terms.objectives[own]
    return Bets(
        kinds=offer.kinds[kept],
        openings=(stakes * gaps)[kept],
        groups=groups[kept],
        rows=(kept.cumsum() - 1)[rows],
        arms=arms,
        objectives=objectives,
        slopes=stakes[rows] * terms.coefficients[own],
        reaches=offer.reaches[own],
        powers=offer.powers[own],
        variances=ceilings[arms, objectives],
    )


class _Taken(NamedTuple):
    """An entry for each result that each term takes."""

    terms: Ints
    rows: Ints
    objectives: Ints
    units: Ints
    stakes: Floats
    """θa/reach."""
    predictions: Floats
    values: Floats

    def only(self, kept: Bools) -> _Taken:
        return self if kept.all() else _Taken._make(column[kept] for column in self)


def log_factors(bets: Bets, block: Block, outcomes: Outcomes, noise: ResolvedNoise) -> tuple[Floats, Bools]:
    """The logarithm of the least that each bet can pay, and whether all its results are in."""
    count, taken, openings = len(bets.kinds), _take(bets, block, outcomes.values), bets.openings
    complete = np.bincount(taken.rows, np.isnan(taken.values), count) == 0
    if outcomes.awaited is not None:
        least, most = outcomes.awaited[:, bets.arms, bets.objectives]
        openings = openings - np.bincount(
            bets.rows, bets.slopes * np.where(bets.slopes > 0, most, least), count
        )
        complete &= np.bincount(bets.rows, most > least, count) == 0
    paid = np.empty(count)
    for kind in set(bets.kinds.tolist()):
        own = bets.kinds == kind
        paid[own] = _PAYOUTS[kind](bets, openings, taken.only(own[taken.rows]), noise)[own]
    return np.fmax(paid, -math.inf), complete  # NaN stands for a result that has no worst value.


def _take(bets: Bets, block: Block, values: Floats) -> _Taken:
    width, d = values.shape[1], block.centres.shape[1]
    sources = bets.arms if width == d else bets.arms * d + bets.objectives
    starts, ends = block.arms.searchsorted(sources), block.arms.searchsorted(sources, "right")
    sizes = ends - starts
    terms = np.arange(len(sizes)).repeat(sizes)
    results = np.arange(len(terms)) + (ends - sizes.cumsum())[terms]
    objectives = bets.objectives[terms]
    stakes = bets.slopes[terms] / block.own_reaches(results, bets.reaches[terms])
    cells = results * d + objectives if width == d else results
    every = terms, bets.rows[terms], objectives, block.units[results], stakes
    taken = _Taken(*every, block.predictions.take(cells), values.take(cells))
    return taken.only(block.places[results] < bets.reaches[terms])


def _by_cell(bets: Bets, openings: Floats, taken: _Taken, noise: ResolvedNoise) -> Floats:
    powers, variances = bets.powers[taken.terms], bets.variances[taken.terms]
    paid = noise.log_factors(
        taken.objectives, taken.stakes / powers, taken.predictions, taken.values, variances
    )
    return openings + np.bincount(
        taken.rows, np.where(np.isnan(taken.values), np.nan, powers * paid), len(openings)
    )


def _by_item(bets: Bets, openings: Floats, taken: _Taken, noise: ResolvedNoise) -> Floats:
    worst = np.where(taken.stakes > 0, noise.high[taken.objectives], noise.low[taken.objectives])
    values = np.where(np.isnan(taken.values), worst, taken.values)
    gains = _by_unit(taken.rows, taken.units, taken.stakes * (taken.predictions - values), len(openings))
    return openings + np.log1p(gains).sum(axis=1)


def _symmetric(bets: Bets, openings: Floats, taken: _Taken, noise: ResolvedNoise) -> Floats:
    """The opening goes inside the tanh, since it is a unit's whole contrast that is symmetric."""
    groups = np.maximum(bets.groups, 1)
    runs = (bets.reaches / groups[bets.rows]).astype(np.int64)[taken.terms]
    gains = _by_unit(
        taken.rows, taken.units // runs, taken.stakes * (taken.predictions - taken.values), len(openings)
    )
    signs = np.nan_to_num(np.tanh(gains + (openings / groups)[:, None]), nan=-1.0)
    return (np.log1p(MOST_TANH * signs) * (np.arange(gains.shape[1]) < groups[:, None])).sum(axis=1)


def _by_unit(rows: Ints, units: Ints, gains: Floats, count: int) -> Floats:
    """θr, with a row for each bet and a column for each unit."""
    width = units.max(initial=0) + 1
    return np.bincount(rows * width + units, gains, count * width).reshape(count, width).astype(float)


_PAYOUTS = {BY_CELL: _by_cell, BY_ITEM: _by_item, SYMMETRIC: _symmetric}
