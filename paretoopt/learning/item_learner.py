"""The learner for arms that share items. An ask is a pair of an arm and an item."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from paretoopt.inputs import is_position, mention, position_of
from paretoopt.learning.learner import Learner
from paretoopt.learning.protocols import Arrays
from paretoopt.learning.result import Claim
from paretoopt.learning.rules.items.rule import SharedItems
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, record_rows
from paretoopt.learning.validation import RowError
from paretoopt_solvers.arrays import Floats, Ints

Pair = tuple[int, int]
MAX_ITEM = 2**53
"""A study stores an item as a float, which is exact below this."""


def new_learner(settings: Settings) -> Learner:
    return Learner(settings) if settings.items is None else ItemLearner(settings)


class ItemLearner(Learner):
    """It asks for what the rule's blocks need. No pair is pending twice, or is asked for once it is told."""

    rule: SharedItems

    def __init__(self, settings: Settings) -> None:
        if not (isinstance(settings.sampler, str) and settings.sampler == "auto"):
            raise ValueError(
                "with items, every arm that an open question needs is evaluated on each item, so the only "
                f'sampler is "auto"; got {settings.sampler!r}'
            )
        self._asked: set[Pair] = set()
        """The pending pairs."""
        self._wanted: Iterator[Pair] | None = None
        """The rule's wishes after `_first`; None if they have changed."""
        self._first: Pair | None = None
        super().__init__(settings)

    @property
    def asks(self) -> tuple[Pair, ...]:
        return tuple(sorted(self._asked))

    def has_ask(self) -> bool:
        if self.rule.stuck.item():
            raise ValueError(
                "the question cannot be settled on endless items: it adds an objective of unknown variance "
                "to one that is not Gaussian, and no bet on such a sum is fair. Give every objective a range "
                "or a known sigma, or pass a finite pool as items"
            )
        if self._wanted is None:
            self._wanted = self.rule.wanted()
            self._first = next(self._wanted, None)
        told = self.rule.course.table.told
        while self._first and (self._first in self._asked or self._first[1] in told[self._first[0]]):
            self._first = next(self._wanted, None)
        return self._first is not None

    def _next_pair(self) -> Pair:
        if not self.has_ask() or self._first is None:
            raise RuntimeError("all that is needed is pending")
        return self._first

    def next_arm(self) -> int:
        return self._next_pair()[0]

    def ask(self) -> Pair:
        pair = self._next_pair()
        self.replay_ask(pair)
        return pair

    def replay_ask(self, ask: Pair) -> None:
        self._asked.add(ask)
        self.statistics.pending[ask[0]] += 1
        self.rule.course.reveal(ask[1])

    def pending_asks(self, asks: Any) -> list[Pair]:
        asks = asks.tolist() if isinstance(asks, np.ndarray) else asks
        is_one = isinstance(asks, tuple | list) and len(asks) == 2 and is_position(asks[1])
        given = [asks] if is_one or isinstance(asks, str) or not np.iterable(asks) else list(asks)
        pairs: list[Pair] = []
        for ask in given:
            if not isinstance(ask, tuple | list | np.ndarray) or len(ask) != 2:
                raise TypeError(f"in a study with items, an ask is a pair of an arm and an item; got {ask!r}")
            arm = position_of(ask[0], self.settings.shape[0], self.settings.arms, "cancel")
            pairs.append((arm, self.as_item(ask[1])))
            if pairs[-1] not in self._asked:
                raise ValueError(f"{self._mention(*pairs[-1])} is not pending, so it cannot be cancelled")
        return list(dict.fromkeys(pairs))

    def cancel(self, ask: Pair) -> None:
        """The pair will be asked for again if it is needed, since no item may be passed over."""
        self._asked.remove(ask)
        self.statistics.pending[ask[0]] -= 1
        self._wanted = None

    def as_item(self, item: Any) -> int:
        """A checked item, also from a float such as a data frame's rows give."""
        if isinstance(item, float | np.floating) and float(item).is_integer():
            item = int(item)
        if not is_position(item):
            raise TypeError(f"an item must be a position, such as ask() gives; got {item!r}")
        size = min(self.rule.course.order.size, MAX_ITEM)
        if not 0 <= item < size:
            raise ValueError(f"there is no item {item}: items run from 0 to {size - 1}")
        return int(item)

    def untold(self, arms: Ints, items: list[int], values: Floats) -> list[int]:
        """The rows whose pairs are new. A pair that comes again must have the same values."""
        told, rows = self.rule.course.table.told, []
        new: dict[Pair, bytes] = {}
        counted = self.settings.noise.clipped(values) + 0.0
        for row, (arm, item) in enumerate(zip(arms.tolist(), items, strict=True)):
            earlier = told[arm].get(item) or new.get((arm, item))
            if earlier is None:
                new[arm, item] = counted[row].tobytes()
                rows.append(row)
            # Unless asked to, pandas does not read the last digit of an export exactly.
            elif not np.allclose(np.frombuffer(earlier), counted[row], rtol=1e-12, atol=0):
                raise RowError(
                    row,
                    f"{self._mention(arm, item)} was already told, as {np.frombuffer(earlier).tolist()}. "
                    "An arm is evaluated once on an item",
                )
        return rows

    def _mention(self, arm: int, item: int) -> str:
        return f"{mention('arm', arm, self.settings.arms)} on item {item}"

    def tell_items(self, arms: Ints, items: list[int], values: Floats) -> None:
        """Tell checked observations of pairs that are `untold`. Their order means nothing."""
        statistics, course = self.statistics, self.rule.course
        values = self.settings.noise.clipped(values) + 0.0
        pending = statistics.pending.copy()
        record_rows(statistics, arms, values)
        completed = False
        for arm, item, row in zip(arms.tolist(), items, values, strict=True):
            self.rule.record(arm, item, row)
            if (arm, item) in self._asked:
                self._asked.remove((arm, item))
                pending[arm] -= 1
            if len(course.table.told[arm]) == course.order.size:
                statistics.means[arm] = course.table.exact_means(arm, self.settings.noise.sigma[arm] != 0)[0]
                completed = True
        statistics.pending[:] = pending
        if completed or not self.rule.missing:
            self.look()

    def look(self) -> None:
        self._wanted = None
        super().look()

    def change(self, settings: Settings) -> None:
        super().change(settings)
        self._asked = {pair for pair in self._asked if settings.in_play[pair[0]]}
        self._wanted = None
        self.look()

    def _advice(self, claim: Claim, statistics: ArmStatistics) -> str | None:
        """A pool always ends. Elsewhere, only the scatter that the items do not explain can hide a gap."""
        course = self.rule.course
        if course.order.is_pool:
            return None
        means, unexplained = course.effects.corrected()
        centred = course.effects.seen._replace(means=means, sums=np.zeros(means.shape), squares=unexplained)
        return super()._advice(claim, centred)

    def save(self) -> Arrays:
        return {**super().save(), "asked": np.array(self.asks, np.int64).reshape(-1, 2)}

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self._asked = {(arm, item) for arm, item in saved["asked"].tolist()}
        self._wanted = None
