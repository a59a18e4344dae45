"""What the two designs on shared items have in common: a table of results, and the item as the unit."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from paretoopt.learning.accounts.bets import Block
from paretoopt.learning.accounts.rows import Estimates
from paretoopt.learning.accounts.terms import Terms
from paretoopt.learning.asks import Asks
from paretoopt.learning.designs.design import Design, OpenBlock
from paretoopt.learning.designs.predictions import Fit, fit, fit_by_cell
from paretoopt.learning.observations import Observations, Pair
from paretoopt.learning.protocols import Arrays, packed, prefixed, under, unpacked
from paretoopt.learning.settings import Settings
from paretoopt.learning.spending import Spending
from paretoopt.learning.table import ItemTable
from paretoopt.noise.gaussian import with_unknown_sigma
from paretoopt_solvers.arrays import Bools, Floats

IMAGINED = 0.05
"""A guess at the variance of a bounded contrast imagines this many items at its greatest distance."""


class SharedItems(Design):
    def __init__(self, settings: Settings, asks: Asks, spending: Spending) -> None:
        super().__init__(settings, asks, spending)
        self.noise = with_unknown_sigma(settings.noise)
        self._blocks: list[Block] = []
        self._backed: list[bool] = []
        """Every block so far, for the intervals, and whether it had bets."""
        self._fit: tuple[Any, Fit] | None = None

    @property
    def table(self) -> ItemTable:
        return self.asks.table

    @abstractmethod
    def _readable(self) -> Observations:
        """The results that the policy may read."""

    def _scores(self, told: Observations) -> Floats | None:
        """A history's score of each result's item."""
        return None

    def fitted(self) -> Fit:
        version = len(self.table), len(self._blocks) * self.whole
        if self._fit is None or self._fit[0] != version:
            told, fitting = self._readable(), fit if self.settings.sources.whole_arms else fit_by_cell
            self._fit = version, fitting(told, self.noise, self._scores(told))
        return self._fit[1]

    def _own_variances(self) -> Floats:
        """K×d guesses at the variance of a result, given its item's effect."""
        fitted = self.fitted()
        variances = self.noise.guess_variances(fitted.counts, fitted.levels, fitted.scatters)
        return np.where(self.noise.sigma == 0, fitted.cell_counts == 0, np.maximum(variances, 1e-280))

    def _estimates(self, means: Floats, variances: Floats) -> Estimates:
        """An exact entry has its one value, and not a mean that may be rounded."""
        fitted = self.fitted()
        first = np.array(means, order="C")
        first.reshape(len(fitted.counts), -1)[fitted.told.arms] = fitted.told.values
        means = np.where(self.noise.sigma == 0, first, means)
        return self.as_estimates(np.maximum(fitted.counts, 1), means, variances)

    def ask(self, counts: Floats, open_block: OpenBlock) -> None:
        """Item by item, so that a block that is cut short still pairs its arms."""
        block = open_block(self._rounded(counts).astype(float) if self.whole else counts)
        if block is not None:
            order = np.lexsort((block.arms, block.units))
            pairs = zip(block.arms[order].tolist(), block.items[order].tolist(), strict=True)
            self.asks.planned.extend(pair for pair in pairs if pair not in self.table)

    def owed(self, blocks: Sequence[Block]) -> list[Pair]:
        pairs: list[Pair] = []
        for block in blocks:
            order = np.lexsort((block.arms, block.units))
            pairs += zip(block.awaited_arms.tolist(), block.awaited_items.tolist(), strict=True)
            pairs += zip(block.arms[order].tolist(), block.items[order].tolist(), strict=True)
        return [
            pair
            for pair in dict.fromkeys(pairs)
            if pair not in self.table and self.settings.playable[pair[0]]
        ]

    def _values(self, block: Block, earlier: Floats) -> Floats:
        missing, values = np.isnan(earlier[:, 0]), earlier.copy()
        values[missing] = self.table.values(block.arms[missing], block.items[missing])
        return values

    def _throughout(self, terms: Terms, objectives: Bools) -> Bools:
        """Which rows have all their terms in the marked objectives."""
        return terms.by_row(~objectives[terms.objectives]) == 0

    def _pair(
        self, terms: Terms, reaches: Floats, unseen: Floats, variances: Floats, must: Bools
    ) -> tuple[Floats, Floats, Floats]:
        """Let each row take its arms at their own reaches or, if that is better or a `must`, at the least.

        `unseen` is the share of each arm's items that has a residual, and `variances` holds the K×d guesses
        at those. Returns each term's reach, and each row's variance and squared error.
        """
        fitted, rows, cells = self.fitted(), terms.rows, (terms.arms, terms.objectives)
        own, share, alone = (
            reaches[terms.sources],
            unseen[terms.sources],
            terms.coefficients**2 * variances[cells],
        )
        contrasts = self._contrast_variances(terms, terms.by_row(alone))
        if (
            not self.whole
        ):  # A lone term has nothing to cancel against, but its prediction explains some of it.
            contrasts = np.where(
                np.bincount(rows, minlength=len(contrasts)) == 1, terms.by_row(alone), contrasts
            )
        least, most, shared = terms.least_by_row(own), -terms.least_by_row(-own), terms.least_by_row(share)
        with np.errstate(divide="ignore", invalid="ignore"):
            apart = terms.by_row(alone * (share / own - (shared / most)[rows])) + contrasts * shared / most
            beside = np.minimum(alone, contrasts[rows]) * (share - shared[rows])
            alike = (terms.by_row(beside) + contrasts * shared) / least
        paired = must | (alike <= apart)
        errors = np.minimum(
            terms.errors, contrasts / terms.least_by_row(np.maximum(fitted.counts, 1.0)[terms.sources])
        )
        return np.where(paired[rows], least[rows], own), np.where(paired, alike, apart), errors

    def _contrast_variances(self, terms: Terms, unpaired: Floats) -> Floats:
        """A guess at the variance of each row's a·X on one item, from the items that its arms share."""
        shared, scatters = self.fitted().contrasts(terms)
        widest = (
            terms.by_row(np.abs(terms.coefficients) * self.noise.sigma[terms.arms, terms.objectives]) ** 2
        )
        if_ranged = (scatters + IMAGINED * widest + unpaired) / np.maximum(shared, 1)
        # With no range, the unpaired variance may be any number of times too large, so its weight falls fast.
        if_not = (scatters + unpaired * 4.0 ** -np.minimum(shared, 20)) / np.maximum(shared - 2, 1)
        return np.maximum(np.where(self._throughout(terms, self.noise.ranged), if_ranged, if_not), 1e-300)

    def _keep(self, block: Block, backed: bool) -> Block:
        self._blocks.append(block)
        self._backed.append(backed)
        return block

    def take_over(self, earlier: Design) -> None:
        assert isinstance(earlier, SharedItems)
        super().take_over(earlier)
        self._blocks, self._backed = earlier._blocks, earlier._backed

    def state(self) -> dict[str, Any]:
        return {"owed": self._owed}

    def save(self) -> Arrays:
        return {
            **super().save(),
            **prefixed("drawn", packed(Block, self._blocks)),
            "backed": np.array(self._backed, bool),
        }

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self._blocks, self._backed = unpacked(Block, under("drawn", saved)), saved["backed"].tolist()
