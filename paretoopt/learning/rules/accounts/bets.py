"""Open bets: place them, feed them the samples that follow, and settle those that are complete (Lemma 6).

A bet against the row a·λ ≥ b takes the next n_k samples of each arm k in it. With the stake θ and the
centres c, its logarithmic factor is θ(b − a·c) plus what the noise family pays for each of those samples.
"""

import math
from typing import NamedTuple

import numpy as np

from paretoopt.learning.rules.accounts.book import Book, deposit, forfeit, settle, slot_of
from paretoopt.learning.rules.accounts.policy import POLICY
from paretoopt.learning.rules.accounts.rows import (
    Estimates,
    Rows,
    Wanted,
    arm_part,
    gap_at,
    hopeful_gap,
    row_errors,
)
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.jit import jit, jit_inline, jit_lean, same_types

BET = np.dtype(
    [("key", "i8"), ("terms", "i8"), ("deposit", "f8"), ("log_factor", "f8"), ("symmetric", "?")], align=True
)
"""`terms` is how many it has. A `symmetric` bet sums θZ in `log_factor`, and pays 1 + tanh(θZ)."""
TERM = np.dtype(
    [
        ("arm", "i8"),
        ("objective", "i8"),
        ("left", "i8"),
        ("stake", "f8"),
        ("power", "f8"),
        ("centre", "f8"),
        ("variance", "f8"),
    ]
)
"""A bet on the next `left` values of one entry. Each pays the family's factor to the `power`."""


class Bets(NamedTuple):
    bets: np.ndarray
    terms: np.ndarray
    """Those of the first bet, then those of the second, and so on."""


class Limits(NamedTuple):
    """What the noise families allow of a bet on each entry."""

    least_stakes: Floats
    most_stakes: Floats
    variances: Floats
    """K×d: σ² or a bound on it, which is inf while there is none; NaN where the noise is not Gaussian."""
    unknown: Bools
    """The objectives that are Gaussian with an unknown σ."""


def no_bets() -> Bets:
    return Bets(np.empty(0, BET), np.empty(0, TERM))


def abandon(book: Book, bets: Bets, arms: Bools) -> Bets:
    """Forfeit the bets that wait for any of the marked arms, and return the others."""
    owners = np.repeat(np.arange(len(bets.bets)), bets.bets["terms"])
    waiting = arms[bets.terms["arm"]] & (bets.terms["left"] > 0)
    lost = np.isin(np.arange(len(bets.bets)), owners[waiting])
    forfeit(book, bets.bets["key"][lost])
    return Bets(bets.bets[~lost], bets.terms[~lost[owners]])


def play(book: Book, bets: Bets, arms: Ints, values: Floats, noise: ResolvedNoise) -> Bets:
    """Feed observations to the open bets, settle the complete ones, and return the others."""
    terms, objectives, table = _match(bets.terms, arms, values, len(noise.sigma))
    if len(noise.groups) == 1:
        log_factors = noise.families[0].log_factors(*table)
    else:
        log_factors = np.empty(len(terms))
        for family, columns in noise.groups:
            own = np.isin(objectives, columns)
            log_factors[own] = family.log_factors(*table[:, own])
    bet_count, term_count = _settle_complete(book, bets, terms, np.ascontiguousarray(log_factors, float))
    return Bets(bets.bets[:bet_count], bets.terms[:term_count])


@jit
def _match(terms: np.ndarray, arms: Ints, values: Floats, size: int) -> tuple[Ints, Ints, Floats]:
    """Give each term the first values of its entry that it still takes.

    Returns, for each value taken, its term, its objective, and a column of the arguments of `log_factors`.
    """
    counts, first, later = np.zeros(size, np.int64), np.zeros(size, np.int64), np.empty(len(arms), np.int64)
    for row in range(len(arms) - 1, -1, -1):
        counts[arms[row]] += 1
        later[row] = first[arms[row]]
        first[arms[row]] = row
    total = 0
    for n in range(len(terms)):
        total += min(terms[n]["left"], counts[terms[n]["arm"]])
    owners, objectives, table = np.empty(total, np.int64), np.empty(total, np.int64), np.empty((4, total))
    taken = 0
    for n in range(len(terms)):
        term = terms[n]
        row = first[term["arm"]]
        for _ in range(min(term["left"], counts[term["arm"]])):
            owners[taken] = n
            objectives[taken] = term["objective"]
            table[0, taken] = term["stake"]
            table[1, taken] = term["centre"]
            table[2, taken] = values[row, term["objective"]]
            table[3, taken] = term["variance"]
            term["left"] -= 1
            row = later[row]
            taken += 1
    return owners, objectives, table


@same_types
@jit_lean
def _settle_complete(book: Book, open_bets: Bets, owners: Ints, log_factors: Floats) -> tuple[int, int]:
    """Add up what the values have paid. The bets that still wait for a value move to the front.

    Returns how many they are, and how many terms they have.
    """
    bets, terms = open_bets
    kept_bets = kept_terms = first = value = 0
    for n in range(len(bets)):
        bet = bets[n]
        end = first + bet["terms"]
        while value < len(owners) and owners[value] < end:
            bet["log_factor"] += terms[owners[value]]["power"] * log_factors[value]
            value += 1
        complete = True
        for term in range(first, end):
            complete &= terms[term]["left"] == 0
        if complete:
            settle(
                book,
                bet["key"],
                _log_tanh_factor(bet["log_factor"]) if bet["symmetric"] else bet["log_factor"],
            )
        else:
            for term in range(first, end):
                terms[kept_terms] = terms[term]
                kept_terms += 1
            bets[kept_bets] = bet
            kept_bets += 1
        first = end
    return kept_bets, kept_terms


@jit_inline
def _log_tanh_factor(x: float) -> float:
    """ln(1 + tanh x)."""
    return math.log(2) + min(2 * x, 0.0) - math.log1p(math.exp(-2 * abs(x)))


def place(
    book: Book,
    open_bets: Bets,
    wanted: Wanted,
    shares: Floats,
    estimates: Estimates,
    allowed: Limits,
    rates: Floats,
    planned: bool,
) -> Bets:
    """Deposit in the account of each wanted row that has no open bet, and open one. Returns all open bets.

    `rates` is how many samples of each arm the next block is expected to bring: as `planned`, or by forecast.
    """
    bets = np.empty(len(open_bets.bets) + len(wanted.keys), BET)
    terms = np.empty(len(open_bets.terms) + len(wanted.rows.entries), TERM)
    bet_count, term_count = _place(
        book, open_bets, wanted, shares, estimates, allowed, rates, planned, bets, terms
    )
    return Bets(bets[:bet_count], terms[:term_count])


@same_types
@jit_lean
def _place(
    book: Book,
    open_bets: Bets,
    wanted: Wanted,
    shares: Floats,
    estimates: Estimates,
    allowed: Limits,
    rates: Floats,
    planned: bool,
    bets: np.ndarray,
    terms: np.ndarray,
) -> tuple[int, int]:
    """Write the open bets and then the new ones into `bets` and `terms`, and return how many of each."""
    samples = 0
    for count in estimates.counts:
        samples += count
    # Some reserve is held back and released slowly, so that a long run never finds it empty.
    held_back = book.scale[0] * POLICY.floor / (1 + math.log(samples / len(rates)))
    money = book.reserve[0] - held_back
    for n in range(len(open_bets.bets)):
        bets[n] = open_bets.bets[n]
        money += bets[n]["deposit"]
    for n in range(len(open_bets.terms)):
        terms[n] = open_bets.terms[n]
    bet_count, term_count = len(open_bets.bets), len(open_bets.terms)
    for row in range(len(wanted.keys)):
        account = book.accounts[slot_of(book, wanted.keys[row])]
        amount = max(min(money * shares[row], book.reserve[0] - held_back), 0.0)
        if account["betting"] or account["refuted"] or account["wealth"] + amount == 0:
            continue
        bet = bets[bet_count]
        if _write_bet(bet, terms[term_count:], wanted, row, estimates, allowed, rates, planned):
            deposit(book, wanted.keys[row], amount)
            bet["deposit"] = amount
            bet_count += 1
            term_count += bet["terms"]
    return bet_count, term_count


@jit_inline
def _write_bet(
    bet: np.void,
    terms: np.ndarray,
    wanted: Wanted,
    row: int,
    estimates: Estimates,
    allowed: Limits,
    rates: Floats,
    planned: bool,
) -> bool:
    """Write the bet against a wanted row, and say whether there is a valid one."""
    rows, objectives = wanted.rows, estimates.means.shape[1]
    start, end = rows.starts[row], rows.starts[row + 1]
    blocks = _blocks_to_span(wanted, row, estimates, rates, planned)
    if blocks == math.inf:
        return False
    count = 0
    variance = 0.0  # That of the bet's estimate of the gap.
    largest = math.inf  # The largest stake θ that the families allow.
    symmetric = bounded = True
    unknown = False
    first = start
    while first < end:
        arm, after, arm_variance = arm_part(rows, first, end, estimates)
        size = max(int(rates[arm] * blocks + 0.5), 1)
        variance += arm_variance / size
        before = count
        for n in range(first, after):
            c = rows.entries[n] % objectives
            if rows.coefficients[n] == 0 or estimates.variances[arm, c] == 0:
                continue  # An exact entry equals its centre.
            own_variance = rows.coefficients[n] ** 2 * estimates.variances[arm, c]
            if own_variance == 0:  # It has underflowed.
                return False
            term = terms[count]
            term["arm"], term["objective"], term["left"] = arm, c, size
            term["power"] = _power(own_variance, arm_variance, rows, first, after, estimates)
            term["stake"] = rows.coefficients[n] / (size * term["power"])
            term["centre"], term["variance"] = estimates.means[arm, c], allowed.variances[arm, c]
            limit = allowed.most_stakes[arm, c] if term["stake"] > 0 else allowed.least_stakes[arm, c]
            largest = min(largest, limit / term["stake"])
            unknown |= allowed.unknown[c]
            symmetric &= not math.isnan(term["variance"])
            bounded &= term["variance"] != math.inf
            count += 1
        symmetric &= estimates.independent or count - before <= 1
        first = after
    symmetric &= unknown
    if not (symmetric or bounded):
        return False
    gap = gap_at(rows, row, estimates.means.reshape(-1))
    bet["key"], bet["terms"], bet["symmetric"] = wanted.keys[row], count, symmetric
    if count == 0:  # The row cannot move, so its gap is known.
        bet["log_factor"] = math.inf
        return gap > 0
    error = row_errors(rows, row, estimates)[0]
    guess = hopeful_gap(wanted.gaps[row], error, POLICY.bet_hope)
    if unknown and not symmetric:
        variance = _variance_at_bounds(terms[:count], variance, estimates)
    stake = min(guess / variance, largest)
    bet["log_factor"] = stake * gap
    for n in range(count):
        terms[n]["stake"] *= stake
        if symmetric:
            terms[n]["variance"] = 0.0
    return 0 < stake < math.inf


@jit_inline
def _power(
    own_variance: float, arm_variance: float, rows: Rows, first: int, after: int, estimates: Estimates
) -> float:
    """The power of an entry's factor that makes the product over one sample valid (Lemma 6)."""
    if estimates.independent:
        return 1.0
    if len(estimates.covariances) == 0:
        return math.sqrt(own_variance / arm_variance)
    objectives = estimates.means.shape[1]
    squares = 0.0
    for n in range(first, after):
        squares += (
            rows.coefficients[n] ** 2
            * estimates.variances[rows.entries[n] // objectives, rows.entries[n] % objectives]
        )
    return squares / arm_variance


@jit_inline
def _variance_at_bounds(terms: np.ndarray, variance: float, estimates: Estimates) -> float:
    """A bet's variance, with each Gaussian term charged at the bound on its σ² and not at the guess."""
    for term in terms:
        if not math.isnan(term["variance"]):
            excess = term["variance"] - estimates.variances[term["arm"], term["objective"]]
            variance += term["left"] * term["power"] * term["stake"] ** 2 * max(excess, 0.0)
    return variance


@jit_inline
def _blocks_to_span(wanted: Wanted, row: int, estimates: Estimates, rates: Floats, planned: bool) -> float:
    """For how many blocks a bet is to stay open; inf if one of its arms is not expected at all.

    Where the counts are only forecast, a longer bet wastes a smaller share of its arms' samples.
    """
    blocks = 1.0
    term, end = wanted.rows.starts[row], wanted.rows.starts[row + 1]
    while term < end:
        arm, term, variance = arm_part(wanted.rows, term, end, estimates)
        if variance > 0:
            least = (
                1.0 if planned else max(min(POLICY.span * estimates.counts[arm], POLICY.span_samples), 1.0)
            )
            blocks = max(blocks, np.ceil(least / rates[arm]))
    return blocks if blocks <= 1 / POLICY.block else math.inf
