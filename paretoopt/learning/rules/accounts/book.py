"""The accounts and the reserve. Theorem 1 rests on the three steps here: deposit, settle and withdraw.

Money is counted in units of the accounts' share of δ, so the reserve starts at 1.
"""

import math
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit, jit_inline

ACCOUNT = np.dtype(
    [("key", "i8"), ("wealth", "f8"), ("principal", "f8"), ("betting", "?"), ("refuted", "?")], align=True
)
FREE = 0
"""The key of a slot that holds no account. Such a slot reads as an account that has never been used."""
_MOST = 700.0
"""Wealth beyond exp of this would overflow, and is thrown away."""


class Book(NamedTuple):
    accounts: np.ndarray
    """A hash table of `ACCOUNT`s, whose length is a power of 2. A key is a positive integer."""
    used: np.ndarray
    """One entry: the number of accounts."""
    reserve: Floats
    """One entry: 1, less all the principal and all that has been given away."""
    scale: Floats
    """One entry: by how much the reserve has been scaled down in giving some of it away."""
    level: float
    """The logarithm of the wealth at which an account's set is refuted."""


def new_book(delta: float) -> Book:
    return Book(np.zeros(64, ACCOUNT), np.zeros(1, np.int64), np.ones(1), np.ones(1), -math.log(delta))


def give_away(book: Book, share: float) -> float:
    """Take a share of the reserve out of the book, and return the amount."""
    amount = share * book.reserve.item()
    book.reserve[0] -= amount
    book.scale[0] *= 1 - share
    return amount


def forfeit(book: Book, keys: Ints) -> None:
    """End the bets of these accounts as lost. Their principal is gone, so less is held back."""
    for key in keys.tolist():
        settle(book, key, -math.inf)
    if len(keys):
        book.scale[0] = min(book.scale.item(), book.reserve.item())


def restart(book: Book, reserve: float) -> None:
    """Empty every account, and go on with this reserve. What is refuted stays so."""
    for field in ("wealth", "principal", "betting"):
        book.accounts[field] = 0
    book.reserve[0] = book.scale[0] = reserve


def mark_refuted(book: Book, keys: Ints) -> Book:
    """The same book, with sets that other evidence has refuted. No account may have an open bet."""
    book = with_room(book, len(keys))
    for key in keys.tolist():
        deposit(book, key, 0.0)
        account = book.accounts[slot_of(book, key)]
        account["betting"] = False
        account["refuted"] = True
    return book


def with_room(book: Book, more: int) -> Book:
    """The same book, in a table that stays at most half full with this many more accounts."""
    needed = 2 * (book.used.item() + more)
    if needed <= len(book.accounts):
        return book
    larger = book._replace(accounts=np.zeros(1 << needed.bit_length(), ACCOUNT))
    _copy_accounts(book.accounts, larger)
    return larger


@jit
def _copy_accounts(accounts: np.ndarray, book: Book) -> None:
    for slot in range(len(accounts)):
        if accounts[slot]["key"] != FREE:
            book.accounts[slot_of(book, accounts[slot]["key"])] = accounts[slot]


@jit_inline
def slot_of(book: Book, key: int) -> int:
    """The slot that holds an account, or the free one in which it would be opened."""
    mask = len(book.accounts) - 1
    slot = ((key % 2_147_483_647) * 2_654_435_761 >> 12) & mask
    while book.accounts[slot]["key"] != key and book.accounts[slot]["key"] != FREE:
        slot = (slot + 1) & mask
    return slot


@jit_inline
def deposit(book: Book, key: int, amount: float) -> None:
    """Move money from the reserve to an account that has no open bet, and mark it as betting."""
    account = book.accounts[slot_of(book, key)]
    if account["key"] == FREE:
        account["key"] = key
        book.used[0] += 1
    book.reserve[0] -= amount
    account["wealth"] += amount
    account["principal"] += amount
    account["betting"] = True


@jit_inline
def settle(book: Book, key: int, log_factor: float) -> None:
    """Pay out an account's bet, refute its set if it is rich enough, and withdraw what principal it can."""
    account = book.accounts[slot_of(book, key)]
    log_wealth = np.log(account["wealth"]) + log_factor
    if math.isnan(log_wealth):
        log_wealth = -math.inf
    account["betting"] = False
    account["refuted"] = log_wealth >= book.level
    wealth = math.exp(min(log_wealth, _MOST))
    withdrawal = min(wealth, account["principal"])
    account["wealth"] = wealth - withdrawal
    account["principal"] -= withdrawal
    book.reserve[0] += withdrawal


@jit_inline
def log_evidence(book: Book, key: int) -> float:
    """The logarithm of an account's wealth. For a refuted account it is at least the level."""
    account = book.accounts[slot_of(book, key)]
    log_wealth = np.log(account["wealth"])
    return max(log_wealth, book.level) if account["refuted"] else min(log_wealth, book.level - 1e-9)


def refuted_keys(book: Book) -> set[int]:
    return set(book.accounts["key"][book.accounts["refuted"]].tolist())
