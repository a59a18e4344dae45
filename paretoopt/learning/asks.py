"""The asks that have no result yet, and on shared items the pairs that have one."""

from __future__ import annotations

from collections import Counter, deque
from typing import Any

import numpy as np

from paretoopt.learning.observations import Ask, Observations, Pair
from paretoopt.learning.settings import Settings
from paretoopt.learning.table import ItemTable
from paretoopt.learning.validation import RowError
from paretoopt_solvers.arrays import Ints


class Asks:
    """No pair of an arm and an item is pending twice, or is asked for once it is told."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.planned: deque[Any] = deque()
        """Those that have not been handed out, in order."""
        self.pending: dict[Pair, None] = {}
        """The pairs that have been handed out, in order. The statistics count all pending asks by arm."""
        self.table = ItemTable(settings.sources.play_width)

    def first(self) -> Ask | None:
        """The next ask that is planned and still of use."""
        while (
            self.planned
            and isinstance(ask := self.planned[0], tuple)
            and (ask in self.table or ask in self.pending)
        ):
            self.planned.popleft()
        return self.planned[0] if self.planned else None

    def drop_told(self) -> None:
        if len(self.table):
            self.planned = deque(pair for pair in self.planned if pair not in self.table)

    def hand_out(self, ask: Ask, counts: Ints) -> None:
        """Make an ask pending, and add it to the `counts` of its arm."""
        if self.first() == ask:
            self.planned.popleft()
        if isinstance(ask, tuple):
            self.pending[ask] = None
        counts[arm_of(ask)] += 1

    def withdraw(self, ask: Ask, counts: Ints) -> None:
        if isinstance(ask, tuple):
            del self.pending[ask]
        counts[arm_of(ask)] -= 1

    def answer(self, told: Observations, counts: Ints) -> None:
        """Enter results on items. Each answers the ask of its own pair alone."""
        self.table.add(told)
        for pair in told.pairs():
            if pair in self.pending:
                self.withdraw(pair, counts)

    def take_over(self, earlier: Asks) -> None:
        """Go on with an arm added or retired. The asks of a retired arm are cancelled."""
        in_play = self._settings.in_play
        self.table = earlier.table
        self.pending.update((pair, None) for pair in earlier.pending if in_play[pair[0]])
        self.planned.extend(ask for ask in earlier.planned if isinstance(ask, tuple) and in_play[ask[0]])

    def to_cancel(self, given: Any, counts: Ints) -> list[Any]:
        """One ask or a list of them as a user gives it, checked to be pending."""
        if self._settings.items is not None:
            return self._pending_pairs(given.tolist() if isinstance(given, np.ndarray) else given)
        arms = list(map(self._as_arm, [given] if isinstance(given, str) or not np.iterable(given) else given))
        for arm, times in Counter(arms).items():
            if counts[arm] < times:
                has = f"{counts[arm]} pending, not {times} asks" if counts[arm] else "no pending ask"
                raise ValueError(f"{self._settings.mention_action(arm)} has {has} to cancel")
        return arms

    def _pending_pairs(self, given: Any) -> list[Pair]:
        assert self._settings.items is not None
        is_one = isinstance(given, tuple | list) and len(given) == 2 and np.isscalar(given[1])
        pairs: list[Pair] = []
        for ask in [given] if is_one or isinstance(given, str) or not np.iterable(given) else given:
            if not isinstance(ask, tuple | list | np.ndarray) or len(ask) != 2:
                raise TypeError(f"in a study with items, an ask is a pair of an arm and an item; got {ask!r}")
            pairs.append((self._as_arm(ask[0]), self._settings.items.position(ask[1])))
            if pairs[-1] not in self.pending:
                pair = self._settings.mention_pair(pairs[-1])
                raise ValueError(f"{pair} is not pending, so it cannot be cancelled")
        return list(dict.fromkeys(pairs))

    def _as_arm(self, arm: Any) -> int:
        return self._settings.action_at(arm)

    def untold(self, told: Observations) -> list[int]:
        """The rows whose pairs are new. A pair that comes again must have the same values."""
        assert told.items is not None
        counted, earlier = (
            self._settings.sources.clipped(told, self._settings.noise).values,
            self.table.values(told.arms, told.items),
        )
        new: dict[Pair, int] = {}
        for row, pair in enumerate(told.pairs()):
            if pair not in self.table and new.setdefault(pair, row) == row:
                continue
            first = counted[new[pair]] if pair in new else earlier[row]
            # Unless asked to, pandas does not read the last digit of an export exactly.
            if not np.allclose(first, counted[row], rtol=1e-12, atol=0):
                reason = f"{self._settings.mention_pair(pair)} was already told, as {first.tolist()}"
                raise RowError(row, f"{reason}. An arm is evaluated once on an item")
        return list(new.values())


def arm_of(ask: Ask) -> int:
    return ask[0] if isinstance(ask, tuple) else ask
