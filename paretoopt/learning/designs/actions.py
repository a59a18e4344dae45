"""Independent plays. A block takes the next plays of each action that are told, asked for or not.

Its bets are placed when the first of them arrives and before that one is read, so they use all that came
before. With plain arms, an action is an arm and a play is a sample of it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from paretoopt.learning.accounts.bets import BY_CELL, SYMMETRIC, Block, Offer, Outcomes
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.rows import Estimates
from paretoopt.learning.accounts.terms import Terms
from paretoopt.learning.asks import Asks
from paretoopt.learning.designs.batches import Batch
from paretoopt.learning.designs.design import Design, OpenBlock
from paretoopt.learning.observations import Observations, joined
from paretoopt.learning.protocols import Arrays
from paretoopt.learning.settings import Settings
from paretoopt.learning.sources import positions
from paretoopt.learning.spending import Spending
from paretoopt.learning.statistics import ArmStatistics, best_guess, scatters
from paretoopt.noise.gaussian import SMALLEST
from paretoopt_solvers.arrays import Floats, Ints

_NO_PAIRS = np.empty(0, np.int64)
UNMEASURED = 1e8
"""A cell that no action measures is given this many times its variance, so that no estimate leans on it."""


class Actions(Design):
    def __init__(self, settings: Settings, asks: Asks, spending: Spending) -> None:
        super().__init__(settings, asks, spending)
        self._sources, noise = settings.sources, settings.noise
        self._allotted = np.zeros(self._sources.actions, np.int64)
        """How many of each action's plays belong to the blocks so far, or were passed over."""
        self._handed_over = np.zeros(self._sources.actions, np.int64)
        """How many of them `outcomes` has seen, ..."""
        self._fresh: list[Observations] = []
        """... and the others that have been told."""
        self._planned_size = np.ones(1, np.int64)
        self._last_opened = np.zeros(1, np.int64)
        self._strays = np.zeros(1, np.int64)
        """The size of the last plan, the samples at the last block, and the unasked ones since then."""
        if noise.cov is not None:
            self._covariances = np.array(noise.cov, float, order="C")
        self._known_variances = noise.sigma**2
        self._has_exact = not noise.sigma.all() or noise.exact_directions is not None

    def estimates(self, statistics: ArmStatistics) -> Estimates | None:
        statistics = self._sources.view(statistics)
        noise, counts = self.noise, np.maximum(statistics.counts, 1)
        means = best_guess(statistics, noise)
        variances = self._known_variances
        if not noise.known_gaussian:  # A variance of 0 would say that an entry is exact.
            guesses = noise.guess_variances(counts, means, scatters(statistics))
            variances = np.where(noise.sigma == 0, 0.0, np.maximum(guesses, SMALLEST**2))
        if not self._sources.all_measured:
            vague = UNMEASURED * np.where(variances > 0, variances, 1.0)
            variances = np.where(self._sources.measured.reshape(len(means), -1), variances, vague)
        if (
            self._has_exact
            and not statistics.counts[self._sources.by_source(self.settings.playable) > 0].all()
        ):
            if len(counts) > 1:
                return None
            return Estimates(counts, means, np.ones(means.shape), np.empty((0, 0, 0)), False, self._prices)
        return self.as_estimates(counts, means, variances)

    def ask(self, counts: Floats, open_block: OpenBlock) -> None:
        """Each action's asks are spread evenly over the block."""
        whole = self._rounded(counts)
        arms, numbers = positions(whole)
        self._planned_size[0] = len(arms)
        self.asks.planned.extend(arms[((numbers + 0.5) / whole[arms]).argsort(kind="stable")].tolist())

    def admit(
        self, told: Observations, together: bool, statistics: ArmStatistics, open_block: OpenBlock | None
    ) -> Iterator[Observations]:
        if together:
            return self._admit_batch(told, statistics, open_block)
        return self._admit_in_order(told, statistics, open_block)

    def _admit_in_order(
        self, told: Observations, statistics: ArmStatistics, open_block: OpenBlock | None
    ) -> Iterator[Observations]:
        """Of the samples to come, a new block knows only the arm of the first."""
        arms = len(self._allotted)
        while len(told.arms):
            arm = told.arms.item(0)
            if self._allotted.item(arm) <= statistics.counts.item(arm):
                self._open(np.bincount([arm], minlength=arms), statistics, open_block)
            if len(told.arms) == 1:
                if not statistics.pending.item(arm):
                    self._strays[0] += 1
                yield told
                return
            room = np.maximum(self._allotted - statistics.counts, 0)
            size, counts = _fitting(told.arms[: room.sum()], room)
            self._strays[0] += np.maximum(counts - statistics.pending, 0).sum()
            yield told.only(slice(size))
            told = told.only(slice(size, None))

    def _admit_batch(
        self, told: Observations, statistics: ArmStatistics, open_block: OpenBlock | None
    ) -> Iterator[Observations]:
        """A new block knows how many rows each arm has left, and none of their values."""
        batch = Batch(told, len(self._allotted), self.settings.seed, statistics.samples.item())
        self._strays[0] += np.maximum(batch.left - statistics.pending, 0).sum()
        while batch.left.any():
            if not ((self._allotted > statistics.counts) & (batch.left > 0)).any():
                self._open(batch.left, statistics, open_block)
            yield batch.take(self._allotted - statistics.counts)

    def _open(self, arriving: Ints, statistics: ArmStatistics, open_block: OpenBlock | None) -> None:
        """Make room for some of the samples that are arriving, in a block unless they are passed over."""
        if open_block is None:
            self.asks.planned.clear()
            self._allotted += arriving
            return
        samples = statistics.samples.item()
        backlog = self._allotted - statistics.counts
        planned = np.bincount(np.array(self.asks.planned, np.int64), minlength=len(backlog))
        asked = np.maximum(statistics.pending + planned - backlog, 0)
        followed = self._strays.item() <= 0.05 * (samples - self._last_opened.item())
        if followed and (arriving <= asked).all():
            size = max(self._planned_size.item(), POLICY.least_block * samples)
            counts = _at_most(asked, size) if asked.sum() > 1.5 * size else asked
        else:
            self.asks.planned.clear()
            counts = self._forecast(arriving, backlog, statistics)
            # Where arms are many, some arm overflows its count at once. A block for each would be slow.
            if samples - self._last_opened.item() + arriving.sum() < counts.sum() / 4 and backlog.any():
                self._allotted += arriving
                return
        self._strays[0], self._last_opened[0] = 0, samples
        if open_block(counts.astype(float)) is None:
            self._allotted += arriving

    def _forecast(self, arriving: Ints, backlog: Ints, statistics: ArmStatistics) -> Ints:
        """The counts of a block that nobody asked for: a batch's own if it is large, else as so far."""
        in_play, samples = self.settings.playable, statistics.samples.item()
        size = max(POLICY.unasked_block * samples, 1.0)
        # Of listed actions, most may never be played.
        so_far = (statistics.counts + (self._sources.one_to_one or arriving > 0)) * in_play
        counts = np.ceil(size * so_far / so_far.sum() - POLICY.backlog * backlog).astype(np.int64)
        if arriving.sum() > max(POLICY.least_block * samples, 1):
            own = _at_most(arriving, max(POLICY.least_block * samples, size / 2))
            counts = np.where(arriving > 0, own, np.minimum(counts, own.max()))
        return np.maximum(counts, arriving > 0)

    def record(self, told: Observations) -> bool:
        self._fresh.append(told)
        return False

    def offer(self, counts: Floats, terms: Terms, estimates: Estimates) -> Offer:
        counts, powers = self._sources.by_source(counts), self._powers(terms)
        part_variances = terms.part_variances if self._sources.whole_arms else terms.part_variances / powers
        with np.errstate(divide="ignore"):
            variances = terms.by_row_of_parts(part_variances / counts[terms.part_sources])
        return Offer(
            self._kinds(terms), variances, terms.errors, counts[terms.sources], powers, estimates.means
        )

    def _by_arm(self, terms: Terms) -> Ints:
        """For each term, a number that it shares with the terms of the same arm in the same row."""
        if self._sources.whole_arms:
            return terms.parts
        return np.unique(terms.rows * self.settings.shape[0] + terms.arms, return_inverse=True)[1]

    def _kinds(self, terms: Terms) -> Ints:
        """A bet on symmetry needs no σ. It is fair if each arm's part of the row is Gaussian."""
        noise = self.noise
        if not noise.unknown_sigma.any():
            return np.full(len(terms.keys), BY_CELL)
        gaussian = terms.by_row(~noise.gaussian[terms.objectives]) == 0
        unknown = terms.by_row(noise.unknown_sigma[terms.objectives]) > 0
        by_arm = self._by_arm(terms)
        alone = terms.by_row(np.bincount(by_arm)[by_arm] > 1) == 0
        return np.where(gaussian & unknown & (alone | noise.independent), SYMMETRIC, BY_CELL)

    def _powers(self, terms: Terms) -> Floats:
        if self.noise.cov is not None:
            return (np.bincount(terms.parts, terms.deviations**2) / terms.part_variances)[terms.parts]
        if self.noise.independent or (self._sources.whole_arms and len(terms.part_rows) == len(terms.rows)):
            return np.ones(len(terms.rows))
        by_arm = self._by_arm(terms)
        return terms.deviations / np.bincount(by_arm, terms.deviations)[by_arm]

    def draw(self, counts: Floats, centres: Floats | None) -> Block:
        """All the results of a play lie in one block."""
        whole = counts.astype(np.int64)
        actions, numbers = positions(whole)
        sources, items = self._sources.name(actions, self._allotted[actions] + numbers)
        self._allotted += whole
        if not self._sources.one_to_one:
            counts = self._sources.by_source(counts)
            numbers = positions(self._sources.by_source(whole))[1]
        centres = np.zeros(self.settings.shape) if centres is None else centres
        predictions = centres.reshape(self._sources.count, -1)[sources]
        return Block(
            sources, items, numbers, numbers.astype(float), predictions, counts, centres, _NO_PAIRS, _NO_PAIRS
        )

    def outcomes(self, blocks: Sequence[Block], earlier: Sequence[Floats]) -> list[Outcomes]:
        if not self._fresh:
            return list(map(Outcomes, earlier))
        fresh, self._fresh = joined(self._fresh), []
        counts = np.bincount(fresh.arms, minlength=len(self._allotted))
        in_order, starts = fresh.values[fresh.arms.argsort(kind="stable")], counts.cumsum() - counts
        in_order = in_order.reshape(-1, self._sources.play_width // self._sources.width, self._sources.width)
        outcomes = []
        for block, values in zip(blocks, earlier, strict=True):
            actions, numbers, places = self._sources.find(block.arms, block.items)
            numbers = numbers - self._handed_over[actions]
            came = (numbers >= 0) & (numbers < counts[actions])
            values = values.copy()
            values[came] = in_order[(starts[actions] + numbers)[came], places[came]]
            outcomes.append(Outcomes(values))
        self._handed_over += counts
        return outcomes

    def take_over(self, earlier: Design) -> None:
        assert isinstance(earlier, Actions)
        super().take_over(earlier)
        self._fresh = earlier._fresh

    def state(self) -> dict[str, Any]:
        names = ("allotted", "handed_over", "owed", "planned_size", "last_opened", "strays")
        return {name: getattr(self, f"_{name}") for name in names}

    def save(self) -> Arrays:
        none = Observations(_NO_PAIRS, np.empty((0, self._sources.play_width)))
        fresh = joined([none, *self._fresh])
        return {**super().save(), "fresh_arms": fresh.arms, "fresh_values": fresh.values}

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self._fresh = [Observations(saved["fresh_arms"], saved["fresh_values"])]


def _at_most(counts: Ints, size: float) -> Ints:
    """About `size` in all, in the proportions of the counts. Each that is positive stays so."""
    return np.minimum(np.ceil(counts * (size / counts.sum())).astype(np.int64), counts)


def _fitting(arms: Ints, room: Ints) -> tuple[int, Ints]:
    """How many of the first samples fit into each arm's room, and their counts."""
    counts = np.bincount(arms, minlength=len(room))
    if (counts <= room).all():
        return len(arms), counts
    numbers = np.empty(len(arms), np.int64)
    numbers[arms.argsort(kind="stable")] = positions(counts)[1]
    size = int((numbers >= room[arms]).argmax())
    return size, np.bincount(arms[:size], minlength=len(room))
