"""The book: an account for each convex set, the bets that are still open, and the reserve (Theorem 1).

An account holds one number, its balance: a profit, or a debt to the reserve. Each bet comes with a credit
limit, and stakes the balance plus that limit. Money is counted in units of δ, so the reserve starts at 1.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.jit import jit, jit_inline

FREE = 0
"""The key of a slot that holds no account. Such a slot reads as an account that has never been used."""
_MOST = 700.0
"""A payout beyond exp of this would overflow, and the rest is thrown away."""


@dataclass(eq=False)
class Order:
    """The bets of one block, as the book sees them. The keys and the limits are fixed before the draw."""

    keys: Ints
    limits: Floats
    log_factors: Floats
    """The least that each bet can pay, however its missing results turn out."""
    likely: Floats
    """A guess at what it will pay. Only the policy reads this."""
    final: bool = False
    """Whether `log_factors` will rise no more."""


class Standing(NamedTuple):
    """The book as the descent reads it."""

    keys: Ints
    """A hash table of positive keys, whose length is a power of 2."""
    log_wealth: Floats
    """For each slot. It is at least `level` if, and only if, the account's set is refuted."""
    level: float


class Book:
    def __init__(self, delta: float, capital: float = 1.0) -> None:
        self.level = -math.log(delta)
        self.capital = capital
        """The reserve, were nothing lent."""
        self.orders: list[Order] = []
        """In the order placed, from the first that is not final."""
        self._keys = np.zeros(64, np.int64)
        self._balances = np.zeros(64)
        """Before the first of `orders`."""
        self._worst = self._likely = self._balances
        """After the last: at the least, and as guessed."""
        self._refuted = np.zeros(64, bool)

    @property
    def reserve(self) -> float:
        """What is left if every open bet pays the least that it can."""
        return max(self.capital + _debts(self._worst), 0.0)

    @property
    def likely_reserve(self) -> float:
        return max(self.capital + _debts(self._likely), 0.0)

    def likely_balances(self, keys: Ints) -> Floats:
        return self._likely[_find(self._keys, keys)]

    def place(self, keys: Ints, limits: Floats, share: float = 1.0) -> Order:
        """Open a bet for each of these distinct accounts, on no more than this share of the reserve."""
        slots = self.open(keys)
        lent = np.maximum(-self._worst[slots], 0.0)
        more = np.maximum(limits - lent, 0.0)
        wanted, reserve = more.sum(), min(share, 1.0) * self.reserve
        if wanted > reserve:
            limits = limits - more * (1 - reserve / wanted)
        self.orders.append(Order(keys, limits, np.full(len(keys), -math.inf), np.zeros(len(keys))))
        self._worst, self._likely = self._worst.copy(), self._likely.copy()
        self._worst[slots] = np.minimum(self._worst[slots], -limits)
        _carry_out(self._likely, slots, limits, self.orders[-1].likely)  # As `settle` does after a reload.
        return self.orders[-1]

    def settle(self) -> None:
        """Work through the orders, and refute each set whose bet pays 1/δ at the least."""
        while self.orders and self.orders[0].final:
            self._pay(self._balances, self.orders.pop(0))
        self._worst = self._likely = self._balances
        if self.orders:
            self._worst, self._likely = self._balances.copy(), self._balances.copy()
        for order in self.orders:
            self._pay(self._worst, order)
            _carry_out(self._likely, _find(self._keys, order.keys), order.limits, order.likely)

    def _pay(self, balances: Floats, order: Order) -> None:
        slots = _find(self._keys, order.keys)
        self._refuted[slots] |= _carry_out(balances, slots, order.limits, order.log_factors) >= self.level

    def refute(self, keys: Ints) -> None:
        """Enter sets that are known to be false without a bet."""
        slots = self.open(keys)
        self._refuted[slots] = True

    def refuted_keys(self) -> Ints:
        return self._keys[self._refuted]

    def standing(self) -> Standing:
        log_wealth = np.minimum(np.log(np.maximum(self._likely, 1e-300)), self.level - 1e-9)
        log_wealth[self._likely <= 0] = -math.inf
        log_wealth[self._refuted] = self.level
        return Standing(self._keys, log_wealth, self.level)

    def accounts(self) -> tuple[Ints, Floats, Bools]:
        """Each account's key, its balance before the first of `orders`, and whether its set is refuted."""
        used = self._keys != FREE
        return self._keys[used], self._balances[used], self._refuted[used]

    def enter(self, keys: Ints, balances: Floats, refuted: Bools) -> None:
        """The inverse of `accounts`. Call `settle` afterwards."""
        slots = self.open(keys)
        self._balances[slots], self._refuted[slots] = balances, refuted

    def open(self, keys: Ints) -> Ints:
        """The slots of these accounts, which are opened if they are new. The table stays half empty."""
        needed = 2 * (np.count_nonzero(self._keys) + len(keys))
        if needed > len(self._keys):
            used = self._keys != FREE
            table = np.zeros(1 << int(needed).bit_length(), np.int64)
            slots = _insert(table, self._keys[used])
            self._keys = table
            for name in ("_balances", "_worst", "_likely", "_refuted"):
                column = np.zeros(len(table), getattr(self, name).dtype)
                column[slots] = getattr(self, name)[used]
                setattr(self, name, column)
        return _insert(self._keys, keys)


def _debts(balances: Floats) -> float:
    """The sum of the negative balances. It is sorted, so that a reloaded book rounds it alike."""
    return float(np.sort(balances[balances < 0]).sum())


def _carry_out(balances: Floats, slots: Ints, limits: Floats, log_factors: Floats) -> Floats:
    """Stake each balance plus its limit, and put back what that pays. Returns the payouts' logarithms."""
    before = balances[slots]
    stakes = before + limits
    staked = stakes > 0
    log_payouts = np.log(stakes, where=staked, out=np.full(len(slots), -math.inf)) + log_factors
    changed = staked & (log_factors != 0)  # A factor of 1 must not even round a balance.
    balances[slots] = np.where(changed, np.exp(np.minimum(log_payouts, _MOST)) - limits, before)
    return log_payouts


@jit_inline
def slot_of(table: Ints, key: int) -> int:
    """The slot that holds an account, or the free one in which it would be opened."""
    mask = len(table) - 1
    slot = ((key % 2_147_483_647) * 2_654_435_761 >> 12) & mask
    while table[slot] != key and table[slot] != FREE:
        slot = (slot + 1) & mask
    return slot


@jit
def _find(table: Ints, keys: Ints) -> Ints:
    slots = np.empty(len(keys), np.int64)
    for n in range(len(keys)):
        slots[n] = slot_of(table, keys[n])
    return slots


@jit
def _insert(table: Ints, keys: Ints) -> Ints:
    slots = np.empty(len(keys), np.int64)
    for n in range(len(keys)):
        slots[n] = slot_of(table, keys[n])
        table[slots[n]] = keys[n]
    return slots


@jit_inline
def log_evidence(standing: Standing, key: int) -> float:
    """The logarithm of an account's profit. For a refuted account it is the level."""
    return standing.log_wealth[slot_of(standing.keys, key)]
