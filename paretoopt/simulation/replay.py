"""A finished table of results, replayed as a test set."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretoopt.inputs import Names, as_floats, is_frame
from paretoopt.learning.items import ENDLESS
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import new_statistics
from paretoopt.learning.table import exact_means, tied
from paretoopt.learning.validation import RowError, Validator
from paretoopt_solvers.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Replay:
    values: Floats
    """K×N×d."""
    arms: Names = None
    objectives: Names = None
    ids: Names = None

    @classmethod
    def of(cls, table: Any) -> Replay:
        """From an array, or from a data frame or a path with a row for each arm and item."""
        if is_frame(table) or isinstance(table, str | os.PathLike):
            from paretoopt.tables.results import as_array, read_results

            found = read_results(table, None, lambda name: False, lambda id: False)
            return cls(
                as_array(found), tuple(found.arms.names), tuple(found.objectives), tuple(found.items.names)
            )
        values = as_floats(table, "the table")
        if values.ndim not in (2, 3) or not values.size:
            raise ValueError(
                f"with items, the table must be arms × items × objectives; got shape {values.shape}"
            )
        return cls(values.reshape(*values.shape[:2], -1))

    def items(self, given: Any) -> Any:
        """What `identify` would take for `items`."""
        if isinstance(given, str) and given == ENDLESS:
            return given
        if given is not True:
            raise TypeError(
                f'items must be True, to replay a table as a pool, or "endless"; got {given!r:.60}'
            )
        return self.ids or self.values.shape[1]

    def means(self, settings: Settings) -> Floats:
        """The true means, with the ties that a complete pool would have. Any impossible value is refused."""
        assert settings.items is not None
        (arms, items, d), noise = self.values.shape, settings.noise
        try:
            validator = Validator(noise, new_statistics(arms, d))
            validator.many(np.arange(arms).repeat(items), self.values.reshape(-1, d))
        except RowError as error:
            item = error.row % items
            raise ValueError(f"item {self.ids[item] if self.ids else item!r}: {error.reason}") from None
        weights = settings.items.relative_weights
        by_arm = zip(self.values, noise.sigma != 0, strict=True)
        exact = [exact_means(noise.clipped(own), noisy, weights) for own, noisy in by_arm]
        means, roundings = np.transpose(exact, (1, 0, 2))
        return tied(means, roundings, settings)

    def play(
        self,
        learner: Learner,
        rng: np.random.Generator,
        limit: float,
        budget: float,
        halted: Callable[[], bool],
    ) -> None:
        """Ask for as much of each block as the limits allow, and tell it."""
        assert learner.settings.items is not None
        columns: Ints = np.empty(0, np.int64)
        size, d = self.values.shape[1:]
        while not (learner.done or halted()) and learner.next_ask(budget) is not None:
            actions, items = np.array(
                [ask for ask in learner.asks.planned if ask not in learner.asks.table]
            ).T
            count = int(
                min(learner.spending.affordable(learner.statistics, actions, budget), limit - learner.samples)
            )
            if count <= 0:
                return
            actions, items = actions[:count], items[:count]
            for ask in zip(actions.tolist(), items.tolist(), strict=True):
                learner.hand_out(ask)
            own = items
            if learner.settings.items.generalize:  # The table stands for the law, so items are drawn from it.
                columns = np.append(columns, rng.integers(size, size=max(items.max() + 1 - len(columns), 0)))
                own = columns[items]
            if learner.settings.by_objective:
                values = self.values[actions // d, own, actions % d][:, None]
            else:
                values = self.values[actions, own]
            learner.record(Observations(actions, values, items))
