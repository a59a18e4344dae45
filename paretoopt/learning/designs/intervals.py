"""Intervals on shared items, for means and for paired differences (Theorem 8).

Half of δ goes to the means and half to the differences. A result that never comes would spoil every later
bound, and asks that no bet waits for may be cancelled for good. So each bound is the better of two: one from
all the blocks, and one from those that had bets.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from paretoopt.learning.accounts.bets import Block, Outcomes
from paretoopt.learning.differences import Intervals
from paretoopt.noise.bounded import Range
from paretoopt.noise.laws import WORST_LOSS, Moments
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt_solvers.arrays import Bools, Floats, Ints

STAKES = WORST_LOSS * 0.5 ** np.arange(8)
"""The shares of its wealth that an interval's bets risk on one item."""


class _OnItems(Intervals):
    def __init__(
        self,
        blocks: Sequence[Block],
        backed: Sequence[bool],
        outcomes: Sequence[Outcomes],
        known: tuple[Floats, Floats, Floats],
        noise: ResolvedNoise,
        delta: float,
    ) -> None:
        """`known` holds guesses at the means, and the bounds on them that are certain."""
        self._blocks, self._outcomes, self._noise = list(blocks), outcomes, noise
        self._sequences = [np.ones(len(blocks), bool), np.array(backed, bool)]
        self.guesses, self._least, self._most = known
        arms, objectives = noise.sigma.shape
        self._level = math.log(2 * len(self._sequences) * objectives) - math.log(delta)
        if all(backed):  # They would give the same bounds.
            self._sequences.pop()
        self._counts = arms, max(arms * (arms - 1) // 2, 1)

    @abstractmethod
    def _bounds(self, arms: list[int], blocks: Bools, level: float) -> tuple[Floats, Floats]:
        """Bounds on an arm's d means, or their lead over a second's, that fail with the chance e^−level."""

    def _best(self, arms: list[int], low: Floats, high: Floats) -> tuple[Floats, Floats]:
        level = self._level + math.log(self._counts[len(arms) - 1])
        for blocks in self._sequences if self._blocks and (low < high).any() else ():
            own_low, own_high = self._bounds(arms, blocks, level)
            low, high = np.fmax(low, np.fmin(own_low, high)), np.fmin(high, np.fmax(own_high, low))
        return low, np.maximum(low, high)

    @cached_property
    def of_means(self) -> tuple[Floats, Floats]:
        ends = [self._best([arm], self._least[arm], self._most[arm]) for arm in range(len(self._least))]
        low, high = np.transpose(ends, (1, 0, 2))
        return low, high

    def of_differences(self, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats]:
        low, high = self.of_means
        ends = [self._best([j, k], low[j] - high[k], high[j] - low[k]) for j, k in zip(a, b, strict=True)]
        least, most = np.reshape(ends, (len(a), 2, low.shape[1])).transpose(1, 0, 2)
        return np.clip(self.guesses[a] - self.guesses[b], least, most), least, most

    @cached_property
    def _results(self) -> dict[str, np.ndarray]:
        """Those of all the blocks, by arm and then in the order drawn."""
        columns = {
            name: [getattr(block, name) for block in self._blocks]
            for name in ("arms", "items", "places", "predictions")
        }
        columns["values"] = [outcomes.values for outcomes in self._outcomes]
        for name, even in (("rates", 1.0), ("caps", math.inf)):
            parts = ((getattr(block, name), len(block.arms)) for block in self._blocks)
            columns[name] = [part if len(part) else np.full(count, even) for part, count in parts]
        columns["blocks"] = [np.full(len(block.arms), n) for n, block in enumerate(self._blocks)]
        order = np.concatenate(columns["arms"]).argsort(kind="stable")
        return {name: np.concatenate(parts)[order] for name, parts in columns.items()}

    def _of_arm(self, arm: int, *names: str) -> list[np.ndarray]:
        own = slice(*self._results["arms"].searchsorted((arm, arm + 1)))
        return [self._results[name][own] for name in names]


class PoolIntervals(_OnItems):
    @cached_property
    def _by_block(self) -> tuple[Floats, Floats]:
        """Each block's K×d reaches, and the least and the most of its K×d predicted means."""
        shape = self._noise.sigma.shape
        reaches, centres = np.zeros((len(self._blocks), *shape)), np.zeros((2, len(self._blocks), *shape))
        for n, (block, outcomes) in enumerate(zip(self._blocks, self._outcomes, strict=True)):
            arms = len(block.centres)  # More may have been added since.
            reaches[n, :arms], centres[:, n, :arms] = block.reaches.reshape(arms, -1), block.centres
            if outcomes.awaited is not None:
                centres[:, n] += outcomes.awaited
        return reaches, centres

    @cached_property
    def _least_rates(self) -> Floats:
        """blocks×sources."""
        least = np.ones((len(self._blocks), self._noise.sigma.size))
        for row, block in zip(least, self._blocks, strict=True):
            row[: len(block.least_rates)] = block.least_rates
        return least

    def _bounds(self, arms: list[int], blocks: Bools, level: float) -> tuple[Floats, Floats]:
        reaches = self._by_block[0][:, arms].min(axis=1)
        reaches = np.where(blocks[:, None] & (reaches < math.inf), reaches, 0.0)
        level += math.log(2 * len(STAKES))
        ends = np.full((2, len(self._noise.families)), -math.inf)
        for c in np.flatnonzero(self._noise.ranged & reaches.any(axis=0)).tolist():
            ends[:, c] = [self._least_of(arms, [sign, -sign], c, reaches[:, c], level) for sign in (1, -1)]
        return ends[0], -ends[1]

    def _least_of(self, arms: list[int], signs: list[int], c: int, reaches: Floats, level: float) -> float:
        """A lower bound on a signed sum of means. A result that is missing takes its worst value."""
        low, high = self._noise.low[c], self._noise.high[c]
        span, predicted, parts = len(arms) * (high - low), np.zeros(len(reaches)), []
        width, d = self._results["values"].shape[1], len(self._noise.families)
        least = self._least_rates[:, [(arm * d + c) // width for arm in arms]].min(axis=1)
        for arm, sign in zip(arms, signs, strict=False):
            source, column = divmod(arm * d + c, width)
            blocks, items, places, values, predictions, rates, caps = self._of_arm(
                source, "blocks", "items", "places", "values", "predictions", "rates", "caps"
            )
            residuals = sign * (
                np.nan_to_num(values[:, column], nan=low if sign > 0 else high) - predictions[:, column]
            )
            residuals *= least[blocks] * np.maximum(1 / rates, reaches[blocks] / caps)
            parts.append(np.array([blocks, items, residuals])[:, places < reaches[blocks]])
            predicted += sign * self._by_block[1][int(sign < 0), :, arm, c]
        blocks, items, residuals = np.hstack(parts)
        _, first, units = np.unique(items * len(reaches) + blocks, return_index=True, return_inverse=True)
        gains = np.log1p(STAKES[:, None] * np.bincount(units, residuals) / span)
        paid = np.array([np.bincount(blocks[first].astype(np.int64), row, len(reaches)) for row in gains])
        stakes = STAKES[:, None] * reaches * least / span
        used = reaches > 0
        return float(
            (
                ((stakes * predicted + paid)[:, used].cumsum(axis=1) - level) / stakes[:, used].cumsum(axis=1)
            ).max()
        )


class EndlessIntervals(_OnItems):
    def _bounds(self, arms: list[int], blocks: Bools, level: float) -> tuple[Floats, Floats]:
        """From the items that the blocks gave to all these arms, up to the first result that is missing."""
        numbers, items, values = self._of_arm(arms[0], "blocks", "items", "values")
        if len(arms) == 2:
            other_items, other_values = self._of_arm(arms[1], "items", "values")
            _, own, other = np.intersect1d(items, other_items, assume_unique=True, return_indices=True)
            numbers, values = numbers[own], values[own] - other_values[other]
        values = values[blocks[numbers]]
        values = values[: np.append(np.isnan(values[:, 0]), True).argmax()]
        ends = np.outer([-1, 1], np.full(values.shape[1], math.inf))
        for c, family in enumerate(self._noise.families) if len(values) else ():
            if len(arms) == 2 and family.ranged:
                family = Range(family.low - family.high, family.high - family.low)
            if self._noise.sigma[arms, c].any() and (len(arms) == 1 or family.ranged or family.gaussian):
                moments = (
                    len(values),
                    values[:, c].mean(),
                    len(values) * values[:, c].var(),
                    family.high - family.low,
                )
                ends[:, c] = np.ravel(family.intervals(Moments(*np.reshape(moments, (4, 1, 1))), level))
        return ends[0], ends[1]
