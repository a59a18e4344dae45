"""All that the guarantee needs to remember: the book, what each account is about, and the open blocks.

A study stores this as data (docs/study-files.md), so any later policy can go on from it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from paretoopt.learning.accounts.bets import Bets, Block, log_factors
from paretoopt.learning.accounts.book import Book, Order
from paretoopt.learning.accounts.implications import Edge, edge_of, implications
from paretoopt.learning.accounts.sets import SetRows, sets_in
from paretoopt.learning.protocols import Arrays, packed, prefixed, under, unpacked
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.union import Row

if TYPE_CHECKING:
    from paretoopt.learning.designs.design import Design


@dataclass(eq=False)
class _Open:
    """A block of which some result is missing."""

    order: Order
    bets: Bets
    block: Block
    values: Floats
    due: int
    """After this many samples, what is missing is taken for lost."""
    overdue: bool = False


class Wagers:
    def __init__(self, delta: float, capital: float) -> None:
        self.book = Book(delta, capital)
        self._open: list[_Open] = []
        self._sets = SetRows()
        self._edges: dict[int, Edge] = {}
        self._implications: tuple[tuple[bytes, int], tuple[Bools, Bools]] | None = None

    def add(self, order: Order, bets: Bets, block: Block, due: int) -> None:
        self._open.append(_Open(order, bets, block, np.full(block.predictions.shape, np.nan), due))

    def blocks(self, overdue: bool = False) -> list[Block]:
        return [one.block for one in self._open if one.overdue or not overdue]

    def give_up(self) -> None:
        """Take all that is missing for lost. The bets stay open, and still gain by any result that comes."""
        for one in self._open:
            one.due = -1

    def settle(self, design: Design, samples: int, changed: bool = False) -> None:
        """Pay each open bet the least that it can come to, and let the book work through its orders again.

        A bet on a retired arm waits no longer. Pass `changed` if an arm may have just been retired.
        """
        settings, every = design.settings, design.outcomes(self.blocks(), [one.values for one in self._open])
        for one, outcomes in zip(self._open, every, strict=True):
            overdue = samples > one.due
            came = np.count_nonzero(np.isnan(one.values)) > np.count_nonzero(np.isnan(outcomes.values))
            if not (
                came
                or changed
                or overdue != one.overdue
                or outcomes.awaited is not None
                or not len(one.values)
            ):
                continue
            one.values, one.overdue, order = outcomes.values, overdue, one.order
            order.log_factors, complete = log_factors(one.bets, one.block, outcomes, design.noise)
            if settings.retired:
                complete[one.bets.rows[~settings.in_play[one.bets.arms]]] = True
            order.final = bool(complete.all())
            lost = overdue & (order.log_factors > -np.inf)
            order.likely = np.where(complete | lost, order.log_factors, 0.0)
        self._open = [one for one in self._open if not one.order.final]
        self.book.settle()

    def implications(self, wanted: Ints, rows_of: Callable[[int], tuple[Row, ...]]) -> tuple[Bools, Bools]:
        """Which of the wanted sets the facts refute, and which will be refuted along with another one."""
        refuted = self.book.refuted_keys()
        version = wanted.tobytes(), len(refuted)
        if self._implications is None or self._implications[0] != version:
            self._describe(wanted, rows_of)
            self._implications = version, implications(self._edges, refuted, wanted)
        return self._implications[1]

    def refuted_sets(self) -> dict[int, tuple[Row, ...]]:
        """The rows of each refuted set, by its key. All must have been passed to `implications`."""
        keys = np.sort(self.book.refuted_keys())
        return dict(zip(keys.tolist(), sets_in(self._sets.saved(keys)), strict=True))

    def _describe(self, keys: Ints, rows_of: Callable[[int], tuple[Row, ...]]) -> None:
        for key in self._sets.missing(keys).tolist():
            self._enter(key, rows_of(key))

    def _enter(self, key: int, rows: tuple[Row, ...]) -> None:
        self._sets.add(key, rows)
        if edge := edge_of(rows):
            self._edges[key] = edge

    def save(self, wanted: Ints, rows_of: Callable[[int], tuple[Row, ...]]) -> Arrays:
        """The `wanted` sets are stored too, since a bet on one may come before the next descent."""
        self.book.open(wanted)
        keys, balances, refuted = self.book.accounts()
        self._describe(keys, rows_of)
        orders = self.book.orders
        return {
            "capital": np.array(self.book.capital),
            **prefixed("accounts", {"keys": keys, "balances": balances, "refuted": refuted}),
            **self._sets.saved(keys),
            **prefixed("orders", packed(Order, orders)),
            **prefixed("bets", packed(Bets, [one.bets for one in self._open])),
            **prefixed("blocks", packed(Block, self.blocks())),
            "values": np.concatenate([one.values for one in self._open] or [np.empty((0, 0))]),
            "due": np.array([one.due for one in self._open], np.int64),
            "overdue": np.array([one.overdue for one in self._open], bool),
        }

    def restore(self, saved: Arrays) -> None:
        accounts = under("accounts", saved)
        self.book.capital = saved["capital"].item()
        self.book.enter(accounts["keys"], accounts["balances"], accounts["refuted"])
        for key, rows in zip(accounts["keys"].tolist(), sets_in(saved), strict=True):
            self._enter(key, rows)
        self.book.orders = unpacked(Order, under("orders", saved))
        blocks = unpacked(Block, under("blocks", saved))
        values = np.split(saved["values"], np.cumsum([len(block.arms) for block in blocks]))[:-1]
        orders = [order for order in self.book.orders if not order.final]
        bets, due, overdue = (
            unpacked(Bets, under("bets", saved)),
            saved["due"].tolist(),
            saved["overdue"].tolist(),
        )
        self._open = list(map(_Open, orders, bets, blocks, values, due, overdue))
        self.book.settle()
