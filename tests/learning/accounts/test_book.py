"""Theorem 1's bookkeeping, against a slow book."""

import itertools

import numpy as np
import pytest

from paretoopt.learning.accounts.book import Book, log_evidence
from support.bets import slow_book, slow_reserve

KEYS = np.arange(1, 7)
DELTA = 0.3


def as_it_stands(orders):
    return slow_book([(order.keys, order.limits, order.log_factors) for order in orders], DELTA)


def place(book, rng):
    """Often the limits are more than the reserve can cover."""
    keys = rng.choice(KEYS, rng.integers(1, 5), replace=False)
    limits = rng.exponential(0.15, len(keys))
    order = book.place(keys, limits)
    assert (np.clip(order.limits, -1e-15, limits) == order.limits).all()
    return order


def pay(book, order, log_factors, final=True):
    order.log_factors, order.likely, order.final = log_factors, log_factors + 5 * (not final), final
    book.settle()


@pytest.mark.parametrize("seed", range(10))
def test_the_reserve_covers_every_bet_in_flight_and_the_book_is_the_slow_one(seed):
    rng, book, orders, waiting = np.random.default_rng(seed), Book(DELTA), [], {}
    for _ in range(80):
        if not waiting or rng.random() < 0.4:
            orders.append(place(book, rng))
            waiting[orders[-1]] = rng.normal(0.3, 1, len(orders[-1].keys))
        else:
            order, final = list(waiting)[rng.integers(len(waiting))], rng.random() < 0.7
            pay(book, order, waiting.pop(order) if final else waiting[order] - 1, final)
        balances, refuted = as_it_stands(orders)
        assert slow_reserve(balances) >= -1e-9
        assert book.reserve == pytest.approx(slow_reserve(balances), abs=1e-9)
        assert set(book.refuted_keys().tolist()) == refuted
        standing = book.standing()
        assert {key for key in KEYS.tolist() if log_evidence(standing, key) >= standing.level} == refuted
    assert refuted


@pytest.mark.parametrize("seed", range(4))
def test_results_in_any_order_give_the_same_end(seed):
    ends = []
    for arrival in itertools.permutations(range(4)):
        rng, book = np.random.default_rng(seed), Book(DELTA)
        orders = [place(book, rng) for _ in range(4)]
        factors = [rng.normal(2, 2, len(order.keys)) for order in orders]
        for n in arrival:
            pay(book, orders[n], factors[n])
        assert not book.orders
        ends.append([column.tolist() for column in book.accounts()])
    assert all(end == ends[0] for end in ends)
    keys, balances, _ = ends[0]
    assert dict(zip(keys, balances, strict=True)) == pytest.approx(dict(as_it_stands(orders)[0]))


@pytest.mark.parametrize("in_flight", [1, 3])
def test_fair_bets_make_no_money_and_refute_no_more_often_than_delta(in_flight):
    """Over all tosses of a coin, which in each block doubles one stake and takes the other."""
    totals, refuted = [], []
    for coins in itertools.product([0, 1], repeat=6):
        book, flight = Book(DELTA), []
        for n, coin in enumerate(coins):
            flight.append((book.place(KEYS[:2], np.array([0.7, 0.6])), np.roll([np.log(2), -np.inf], coin)))
            while len(flight) >= (1 if n == len(coins) - 1 else in_flight):
                pay(book, *flight.pop(0))
        totals.append(1 + book.accounts()[1].sum())
        refuted.append(len(book.refuted_keys()) > 0)
    assert min(totals) >= -1e-12
    assert np.mean(totals) == pytest.approx(1)
    assert 0 < np.mean(refuted) <= DELTA


@pytest.mark.parametrize(
    ("factor", "balance", "reserve", "refuted"),
    [(0.5, -0.25, 0.75, False), (19, 9, 1, False), (21, 10, 1, True), (1e-300, -0.5, 0.5, False)],
)
def test_a_bet_pays_back_its_credit_first(factor, balance, reserve, refuted):
    book = Book(0.1)
    pay(book, book.place(np.array([7]), np.array([0.5])), np.log([factor]))
    assert (book.accounts()[1].item(), book.reserve) == pytest.approx((balance, reserve))
    assert book.refuted_keys().tolist() == [7] * refuted


def test_the_table_keeps_every_account_apart_as_it_grows():
    colliding = 5 + 2_147_483_647 * np.arange(50)
    keys = np.r_[colliding, 6:200, np.random.default_rng(0).integers(1, 2**62, 300)]
    book, limits = Book(0.1), np.arange(len(keys)) * 1e-6
    for own in np.array_split(np.arange(len(keys)), 60):
        pay(book, book.place(keys[own], limits[own]), np.full(len(own), np.log(2)))
    assert sorted(book.accounts()[0]) == sorted(keys)
    assert book.likely_balances(np.append(keys, 4)) == pytest.approx([*limits, 0])
