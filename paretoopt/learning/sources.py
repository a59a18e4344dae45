"""What each action measures, as the learner counts it.

A *source* is a stream of results that are alike: an arm if all the actions measure whole arms, and else a
cell, numbered k·d + c. Asks, tells and prices go by action, and estimates and bets by source. With plain
arms the two are the same.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from paretoopt.learning.observations import Observations
from paretoopt.learning.statistics import ArmStatistics, record_rows
from paretoopt.model.actions import Actions
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats, Ints

OUT_OF_REACH = 1e6
"""A source that no action measures is priced at so many times the dearest action."""


@dataclass(frozen=True, eq=False)
class Sources:
    """A *slot* is one source of one action. A play's values are those of its slots, padded with zeros."""

    shape: tuple[int, int]
    width: int
    """The cells of a source: d or 1."""
    starts: Ints
    """Action a has the slots from `starts[a]` up to `starts[a + 1]`."""
    slots: Ints
    """The source of each."""
    action_prices: Floats
    usable: Bools
    """Marks the actions that the design's constraints do not bar."""

    @classmethod
    def of_arms(cls, shape: tuple[int, int], prices: Floats) -> Sources:
        return cls(
            shape, shape[1], np.arange(shape[0] + 1), np.arange(shape[0]), prices, np.ones(shape[0], bool)
        )

    @classmethod
    def of_design(cls, design: Actions) -> Sources:
        """The sources are arms if each arm's cells always come together and in order."""
        shape, starts, cells, d = design.shape, design.starts, design.cells, design.shape[1]
        if not (starts % d).any() and (cells.reshape(-1, d) == cells[::d, None] // d * d + range(d)).all():
            return cls(shape, d, starts // d, cells[::d] // d, design.prices, design.usable)
        return cls(shape, 1, starts, cells, design.prices, design.usable)

    @cached_property
    def count(self) -> int:
        return self.shape[0] * self.shape[1] // self.width

    @cached_property
    def actions(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def whole_arms(self) -> bool:
        return self.width == self.shape[1]

    @cached_property
    def one_to_one(self) -> bool:
        """Whether action a measures source a alone, as with plain arms and with objectives measured apart."""
        return self.actions == self.count and np.array_equal(self.slots, np.arange(self.count))

    @cached_property
    def sizes(self) -> Ints:
        """The number of each action's sources."""
        return np.diff(self.starts)

    @cached_property
    def play_width(self) -> int:
        """The number of values that are kept of any play."""
        return int(self.sizes.max()) * self.width

    @cached_property
    def slot_actions(self) -> Ints:
        return np.arange(self.actions).repeat(self.sizes)

    @cached_property
    def keeps_objectives_apart(self) -> bool:
        """Whether there are several objectives, and no action measures two of the same arm."""
        if self.whole_arms:
            return False
        pairs = self.slot_actions * self.shape[0] + self.slots // self.shape[1]
        return len(np.unique(pairs)) == len(pairs)

    @cached_property
    def measured(self) -> Bools:
        """Marks the sources that some usable action measures."""
        return np.bincount(self.slots, self.usable[self.slot_actions], self.count) > 0

    @cached_property
    def all_measured(self) -> bool:
        return bool(self.measured.all())

    @cached_property
    def prices(self) -> Floats:
        """The least that a result of each source can cost, if an action's sources share its price equally."""
        prices = np.full(self.count, OUT_OF_REACH * self.action_prices.max())
        shared = np.where(self.usable, self.action_prices / self.sizes, np.inf)
        np.minimum.at(prices, self.slots, shared[self.slot_actions])
        return prices

    def cells_of(self, action: int) -> Ints:
        """The flat cells of an action, in the order of its values."""
        own = self.slots[self.starts[action] : self.starts[action + 1]]
        return (own[:, None] * self.width + np.arange(self.width)).ravel()

    # From actions to sources, and back.

    @cached_property
    def _matrices(self) -> tuple[Any, Any]:
        from scipy.sparse import csr_array

        ones = np.ones(len(self.slots), np.int64)
        by_action = csr_array((ones, self.slots.copy(), self.starts), (self.actions, self.count))
        return by_action.T.tocsr(), by_action

    def by_source(self, plays: np.ndarray) -> Any:
        """For each source, the sum of a number for each action that measures it."""
        return plays if self.one_to_one else self._matrices[0] @ plays

    def by_action(self, values: np.ndarray) -> Any:
        """For each action, the sum of a number for each of its sources."""
        return values if self.one_to_one else self._matrices[1] @ values

    def weights(self, plays: Floats) -> Floats:
        """`by_source`, but inf for a source that no action measures, as no plan can do anything for it."""
        counts = self.by_source(plays)
        return counts if self.all_measured else np.where(self.measured, counts, np.inf)

    def counts(self, plays: Ints) -> Ints:
        """The results that these plays give: of each arm, or K×d."""
        counts = np.array(self.by_source(plays))
        return counts if self.whole_arms else counts.reshape(self.shape)

    def view(self, statistics: ArmStatistics) -> ArmStatistics:
        """The same statistics, with the counts and the pending asks by source."""
        if self.one_to_one:
            return statistics
        counts, pending = self.by_source(statistics.counts), self.by_source(statistics.pending)
        return statistics._replace(counts=counts, pending=pending)

    # Plays and their results.

    def slots_of(self, actions: Ints) -> tuple[Ints, Ints]:
        """For each result of these plays: its play, and its place among the sources of that."""
        return positions(self.sizes[actions])

    def results(self, told: Observations) -> Observations:
        """A row for each result of these plays, under its source."""
        if self.one_to_one:
            return told
        plays, places = self.slots_of(told.arms)
        values = told.values.reshape(len(told.arms), self.play_width // self.width, self.width)
        return Observations(self.slots[self.starts[told.arms[plays]] + places], values[plays, places])

    def by_arm(self, told: Observations) -> Observations:
        """A row of d values for each result, under its arm. A cell's row has NaN in the other objectives."""
        results = self.results(told)
        if self.whole_arms:
            return results
        arms, objectives = np.divmod(results.arms, self.shape[1])
        values = np.full((len(arms), self.shape[1]), np.nan)
        values[np.arange(len(arms)), objectives] = results.values[:, 0]
        return Observations(arms, values)

    def clipped(self, told: Observations, noise: ResolvedNoise) -> Observations:
        """The plays as they count."""
        if self.whole_arms:
            values = noise.clipped(told.values.reshape(-1, self.width))
            return told._replace(values=values.reshape(told.values.shape))
        values = told.values.copy()
        values[self.slots_of(told.arms)] = np.nansum(noise.clipped(self.by_arm(told).values), axis=1)
        return told._replace(values=values)

    def record(self, statistics: ArmStatistics, told: Observations) -> None:
        """Add plays to the statistics. Each answers a pending ask of its action, if there is one."""
        if self.one_to_one and self.whole_arms:
            record_rows(statistics, told.arms, told.values)
            return
        moments = (array.reshape(self.count, self.width) for array in statistics[3:])
        if self.one_to_one:
            record_rows(ArmStatistics(*statistics[:3], *moments), told.arms, told.values)
            return
        counts = self.by_source(statistics.counts)
        by_source = ArmStatistics(np.zeros(1, np.int64), counts, np.zeros_like(counts), *moments)
        record_rows(by_source, *self.results(told)[:2])
        statistics.samples[0] += len(told.arms)
        np.add.at(statistics.counts, told.arms, 1)
        np.subtract.at(statistics.pending, told.arms, 1)
        statistics.pending[told.arms] = np.maximum(statistics.pending[told.arms], 0)

    # The names of a block's results.

    @cached_property
    def _by_rank(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The slots sorted by source; each source's number of them, and its first; and each slot's rank."""
        order, sharing = self.slots.argsort(kind="stable"), np.bincount(self.slots, minlength=self.count)
        ranks = np.empty(len(order), np.int64)
        ranks[order] = positions(sharing)[1]
        return order, sharing, sharing.cumsum() - sharing, ranks

    def name(self, actions: Ints, numbers: Ints) -> tuple[Ints, Ints]:
        """The results of these numbered plays, sorted by source: the source of each, and its *item*.

        Where m actions measure a source, play number n of the j-th of them gives it the item n·m + j.
        """
        if self.one_to_one:
            return actions, numbers
        _, sharing, _, ranks = self._by_rank
        plays, places = self.slots_of(actions)
        slots = self.starts[actions[plays]] + places
        sources = self.slots[slots]
        order = sources.argsort(kind="stable")
        return sources[order], (numbers[plays] * sharing[sources] + ranks[slots])[order]

    def find(self, sources: Ints, items: Ints) -> tuple[Ints, Ints, Ints]:
        """The inverse of `name`: each result's action, the number of its play, and its place in that."""
        if self.one_to_one:
            return sources, items, np.zeros(len(items), np.int64)
        order, sharing, firsts, _ = self._by_rank
        numbers, ranks = np.divmod(items, sharing[sources])
        slots = order[firsts[sources] + ranks]
        actions = self.slot_actions[slots]
        return actions, numbers, slots - self.starts[actions]


def positions(counts: Ints) -> tuple[Ints, Ints]:
    """Each position as often as its count, and the numbers from 0 within each."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
