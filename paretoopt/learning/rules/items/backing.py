"""How the reserve is shared among a block's contrasts, and how they are paid."""

from __future__ import annotations

import math

import numpy as np

from paretoopt.learning.rules.accounts.blocks import money_shares
from paretoopt.learning.rules.accounts.book import Book, deposit, settle, slot_of
from paretoopt.learning.rules.accounts.policy import POLICY
from paretoopt.learning.rules.items.contrasts import LINEAR, NO_BET, Contrasts, hopeful, linear_stakes
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.jit import jit

MOST_ITEMS = 1e15
"""A guess at the items that a row needs is no more than this."""


def held_back(book: Book, place: int) -> float:
    """What no deposit at this place or before may take from the reserve. Theorem 7 rests on its falling."""
    return book.scale.item() * POLICY.floor / (1 + math.log1p(place))


def items_needed(book: Book, contrasts: Contrasts, noise: ResolvedNoise, place: int, size: float) -> Floats:
    """A guess at how many more items would refute each row, in a pool of this size."""
    wealth = np.maximum(_wealth(book, contrasts.keys), POLICY.first_wealth)
    shortfalls = np.maximum(book.level - np.log(wealth), 0.0) + POLICY.margin
    edges = hopeful(contrasts.gaps, contrasts.errors, POLICY.hope) / max(1 - place / size, 1 / size)
    stakes = linear_stakes(edges, contrasts.variances, -contrasts.least(noise))
    stakes = np.where(contrasts.kinds == LINEAR, stakes, edges / (contrasts.variances + edges**2))
    growth = stakes * edges - stakes**2 * (contrasts.variances + edges**2) / 2
    needs = np.where(contrasts.kinds == NO_BET, MOST_ITEMS, shortfalls / np.maximum(growth, 1 / MOST_ITEMS))
    return 1 / (1 / needs + 1 / max(size - place, 1))


@jit
def _wealth(book: Book, keys: Ints) -> Floats:
    wealth = np.empty(len(keys))
    for row in range(len(keys)):
        wealth[row] = book.accounts[slot_of(book, keys[row])]["wealth"]
    return wealth


@jit
def back(book: Book, keys: Ints, costs: Floats, z_scores: Floats, kept: float) -> Bools:
    """Deposit in each account its share of the reserve above `kept`, and mark those that now bet."""
    shares = money_shares(book, keys, costs, z_scores)
    money = book.reserve[0] - kept
    betting = np.zeros(len(keys), np.bool_)
    for row in range(len(keys)):
        account = book.accounts[slot_of(book, keys[row])]
        amount = max(min(money * shares[row], book.reserve[0] - kept), 0.0)
        if not (account["betting"] or account["refuted"]) and account["wealth"] + amount > 0:
            deposit(book, keys[row], amount)
            betting[row] = True
    return betting


@jit
def pay(book: Book, keys: Ints, log_factors: Floats) -> None:
    for row in range(len(keys)):
        settle(book, keys[row], log_factors[row])
