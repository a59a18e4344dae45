"""How much to stake on each row, and how much credit to give it. No proof depends on these choices."""

from __future__ import annotations

import math

import numpy as np

from paretoopt.learning.accounts.bets import BY_CELL, NO_BET, SYMMETRIC, Bets, Offer, most_stakes, write_bets
from paretoopt.learning.accounts.book import Book
from paretoopt.learning.accounts.needs import Needs
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.terms import Terms, hopeful
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats


def choose_bets(
    terms: Terms, offer: Offer, noise: ResolvedNoise, ceilings: Floats, backed: Bools, shortfalls: Floats
) -> tuple[Bets, Bools]:
    """A bet of about Kelly's size on each `backed` row that has a fair one, and which rows those are."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        deviations = np.sqrt(offer.errors)
        gaps = hopeful(terms.gaps / deviations, POLICY.bet_hope) * deviations
        variances, groups = offer.variances, np.zeros(len(gaps), np.int64)
        if noise.unknown_sigma.any():
            variances = variances + _excess_variances(terms, offer, ceilings)
        if offer.blocks_left < math.inf:  # A gap below this could not be certified before the items run out.
            gaps = np.maximum(gaps, np.sqrt(2 * shortfalls * variances / offer.blocks_left))
        if (offer.kinds == SYMMETRIC).any():
            offer, groups = _in_groups(terms, offer, gaps**2 / variances)
        stakes = np.minimum(gaps / variances, most_stakes(terms, offer, noise))
        kept = backed & (offer.kinds != NO_BET) & (stakes > 0) & (stakes < math.inf)
        return write_bets(terms, offer, stakes, groups, ceilings, kept), kept


def _excess_variances(terms: Terms, offer: Offer, ceilings: Floats) -> Floats:
    """What a row's variance gains where a Gaussian cell is charged at the bound on σ², not at the guess."""
    at_bounds = terms.coefficients**2 * ceilings[terms.arms, terms.objectives]
    excess = np.fmax(at_bounds - terms.deviations**2, 0.0) / (offer.reaches * offer.powers)
    return np.where(offer.kinds == BY_CELL, terms.by_row(excess), 0.0)


def _in_groups(terms: Terms, offer: Offer, signals: Floats) -> tuple[Offer, np.ndarray]:
    """A unit of a symmetric bet can at most double, so the results are cut into many units.

    Each term's reach is cut to a multiple of their number.
    """
    fewest = terms.least_by_row(offer.reaches)
    alike = fewest == -terms.least_by_row(-offer.reaches)
    groups = np.where(alike, fewest, np.minimum(np.ceil(8 * signals), np.ceil(fewest / 4)))
    groups = np.where(offer.kinds == SYMMETRIC, np.nan_to_num(groups, posinf=0.0), 0).astype(np.int64)
    own = np.maximum(groups, 1)[terms.rows]
    reaches = np.where(groups[terms.rows] > 0, offer.reaches // own * own, offer.reaches)
    return offer._replace(reaches=reaches), groups


def credit_limits(book: Book, needs: Needs) -> Floats:
    """Credit goes to rows that look false, are dear to refute, and have little profit of their own."""
    balances, reserve = book.likely_balances(needs.terms.keys), book.likely_reserve
    shares = (needs.costs + 1) ** POLICY.importance
    shares /= shares.sum()
    shares /= 1 + np.maximum(balances, 0.0) / (POLICY.rich * shares * reserve + 1e-300)
    chances = (1 + np.tanh(POLICY.steep * (needs.z_scores - POLICY.promising))) / 2
    # A reserve that has run low is lent ever more sparingly, so that no run of losses empties it.
    lent = POLICY.lent / (1 + math.log(max(POLICY.low_reserve / (reserve + 1e-300), 1.0)))
    credit = lent * reserve / max(shares.sum(), 1 / len(shares))
    return np.maximum(-balances, 0.0) + credit * shares * chances
