"""A table as the numbers that its intervals need: each arm's moments, and its mean in each block."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paretoopt.analysis.blocks import Blocked, Layout
from paretoopt.tables.labels import ranked
from paretoopt.tables.sheet import ParsedTable
from paretoopt_solvers.arrays import Bools, Floats, Ints

_ROWS_FOR_SKEW = 8
_ROWS_TO_TEST_SKEW, _CHANCE_SKEW = 20, 2.5
"""From so many samples on, a skew that matters stands out from chance by so many standard errors."""


@dataclass(frozen=True, eq=False)
class Moments:
    """The number of samples in each of some groups, their mean, and their squared deviations from it."""

    counts: Floats
    means: Floats
    scatters: Floats
    skews: Floats
    """An estimate of the skewness of each mean."""


def skewness_of_mean(counts: Floats, squares: Floats, cubes: Floats) -> Floats:
    """From the sums of centred squares and cubes. It is drawn towards 0 below `_ROWS_FOR_SKEW` samples.

    It is 0 where there are enough samples to say that Gaussian ones would often look as skewed.
    """
    n = np.maximum(counts, _ROWS_FOR_SKEW)
    variance = np.maximum(squares / np.maximum(counts - 1, 1), 1e-200)
    skewness = cubes * n / ((n - 1) * (n - 2)) / variance**1.5
    by_chance = (counts >= _ROWS_TO_TEST_SKEW) & (np.abs(skewness) < _CHANCE_SKEW * np.sqrt(6 / (n + 3)))
    of_mean = np.clip(skewness / np.sqrt(np.maximum(counts, 1)), -1, 1)
    return np.where((squares > 1e-24) & ~by_chance, of_mean, 0.0)


def moments_by(group: Ints, groups: int, values: Floats, counts: Floats, scatters: Floats | float) -> Moments:
    """The moments of groups of rows, where each row stands for `counts` samples with the mean `values`.

    Sums are taken about a value of the group's own, so a constant has exactly its mean and no scatter.
    """
    origin = np.zeros(groups)
    origin[group] = values
    centred = values - origin[group]
    totals = np.bincount(group, counts, groups).astype(float)
    offsets = np.bincount(group, counts * centred, groups) / np.maximum(totals, 1)
    centred -= offsets[group]
    squares = np.bincount(group, scatters + counts * centred**2, groups).astype(float)
    scaled = centred / np.sqrt(np.where(squares > 0, squares, 1.0))[group]
    cubes = np.bincount(group, counts * scaled**2 * scaled, groups).astype(float)
    return Moments(totals, origin + offsets, squares, skewness_of_mean(totals, np.sign(squares), cubes))


@dataclass(frozen=True, eq=False)
class Score:
    """One objective, or a weighted sum of several. Its units are samples or, if there are any, blocks."""

    weights: Floats
    own: Moments
    """Of each arm's units."""
    blocked: Blocked | None = None
    cell_sizes: tuple[float, float] = (1.0, 1.0)
    """The fewest and the most samples that an arm has in a block, or in a unit that the user named."""
    overlap: float = 1.0
    """Nadeau and Bengio's factor on a variance, where the units are folds that share training data."""

    @property
    def alike(self) -> bool:
        """Whether an arm's units are independent and have one variance, if its samples do."""
        return self.overlap == 1 and self.cell_sizes[0] == self.cell_sizes[1]

    @property
    def means(self) -> Floats:
        """Where blocks are incomplete, these are adjusted for the blocks that each arm was in."""
        return self.own.means if self.blocked is None or self.blocked.layout.complete else self.blocked.means

    def spreads(self) -> tuple[Floats, Floats]:
        """Each arm's part of the pooled scatter, and of its degrees of freedom."""
        if self.blocked is None:
            return self.own.scatters, self.own.counts - 1
        layout = self.blocked.layout
        shares = np.bincount(layout.arm, 1 - 1 / layout.sizes[layout.block])
        scatters = np.bincount(layout.arm, self.blocked.residuals**2).astype(float)
        return scatters, shares * layout.freedom / max(shares.sum(), 1)

    def scaled(self, factor: float) -> Score:
        counts, means, scatters, skews = vars(self.own).values()
        own = Moments(counts, factor * means, factor**2 * scatters, np.sign(factor) * skews)
        blocked = self.blocked and Blocked(self.blocked.layout, factor * self.blocked.values)
        return replace(self, weights=factor * self.weights, own=own, blocked=blocked)


@dataclass(frozen=True, eq=False)
class Rows:
    """A score in each row of the table that has it."""

    index: Ints
    """The positions in the table."""
    arm: Ints
    block: Ints | None
    """The position in the score's layout."""
    values: Floats
    counts: Floats
    scatters: Floats
    """Of the samples that a row sums up."""
    shares: Floats
    """Of each row in the samples of its cell: its arm or, with blocks, its arm in its block."""
    residuals: Floats
    """From the arms' means or, with blocks, from the fit of arms and blocks."""
    within_blocks: bool = True
    """False if the residuals keep the blocks' effects."""


class Samples:
    """The scores of a table."""

    def __init__(self, table: ParsedTable, zero_or_one: Bools, unit_sizes: tuple[float, float]) -> None:
        """`table` has a row for each unit, which is the mean of so few to so many rows of the file.

        `zero_or_one` marks the objectives that had no other value there.
        """
        self.table, self.zero_or_one, self._unit_sizes = table, zero_or_one, unit_sizes
        self._arms = len(table.arms)
        self._values = np.asfortranarray(table.values)
        self._cells = np.zeros(0, np.int64)
        self._groups, self._group = self._arms, table.arm
        if table.block is not None:
            self._cells, self._group = np.unique(table.block * self._arms + table.arm, return_inverse=True)
            self._groups = len(self._cells)
        self._layouts: dict[bytes, Layout] = {}
        self._grouped = [self._by_group(c) for c in range(len(table.objectives))]

    @cached_property
    def objectives(self) -> list[Score]:
        """The score that is each objective alone."""
        return [self._sum(weights) for weights in np.eye(len(self._grouped))]

    @property
    def counts(self) -> Ints:
        """How many samples each arm has, of the objective of which it has most."""
        counts = np.max([moments.counts for moments in self._grouped], axis=0)
        in_blocks = self.table.block is not None
        return (np.bincount(self._cells % self._arms, counts) if in_blocks else counts).astype(np.int64)

    def score(self, weights: Floats) -> Score:
        involved = np.flatnonzero(weights)
        if len(involved) == 1:
            return self.objectives[involved[0]].scaled(weights[involved[0]])
        return self._sum(weights)

    def is_bare(self, c: int) -> bool:
        """Whether an objective is given as totals, with no standard deviation."""
        return self.table.summaries is not None and c in self.table.summaries.bare

    def rows(self, score: Score) -> Rows:
        involved = np.flatnonzero(score.weights)
        values = self._values[:, involved] @ score.weights[involved]
        index = np.flatnonzero(~np.isnan(values))
        values, arm, cell = values[index], self.table.arm[index], self._group[index]
        sizes, scatters = zip(*(self._sizes(index, c) for c in involved.tolist()), strict=True)
        counts, spreads = np.min(sizes, axis=0), np.abs(score.weights[involved]) @ np.sqrt(scatters)
        shares = counts / np.bincount(cell, counts)[cell]
        block, residuals = None, values - score.means[arm]
        if self.table.block is not None:
            block = ranked(self.table.block[index])
            residuals -= (np.bincount(block, shares * residuals) / np.bincount(block, shares))[block]
        rounding = np.abs(residuals) <= 1e-13 * np.abs(values).max(initial=0.0)
        return Rows(index, arm, block, values, counts, spreads**2, shares, np.where(rounding, 0.0, residuals))

    def _sizes(self, index: Ints, c: int) -> tuple[Floats, Floats]:
        """How many samples of an objective these rows sum up, and their scatter."""
        sums = self.table.summaries
        if sums is None:
            return np.ones(len(index)), np.zeros(len(index))
        return sums.counts[index, c], (sums.counts[index, c] - 1) * np.nan_to_num(sums.sds[index, c]) ** 2

    def _by_group(self, c: int) -> Moments:
        """An objective's moments in each cell of an arm and a block or, with no blocks, in each arm."""
        index = np.flatnonzero(~np.isnan(self._values[:, c]))
        return moments_by(self._group[index], self._groups, self._values[index, c], *self._sizes(index, c))

    def _overlap(self, counts: Floats) -> float:
        """With J folds in all, of k to a cross-validation, the mean has the variance s²(1/J + 1/(k − 1))."""
        if self.table.folds is None:
            return 1.0
        results = counts if self.table.block is None else np.bincount(self.table.arm)
        return 1 + float(results.max()) / (self.table.folds - 1)

    def _sum(self, weights: Floats) -> Score:
        involved = np.flatnonzero(weights)
        parts = [(weights[c], self._grouped[c]) for c in involved]
        counts = np.min([part.counts for _, part in parts], axis=0)
        means = np.sum([weight * part.means for weight, part in parts], axis=0)
        if self.table.block is not None:
            return self._in_blocks(weights, means, counts, max(part.counts.max() for _, part in parts))
        if any((part.counts != counts).any() for _, part in parts):
            raise ValueError(
                "a cone or a constraint that joins objectives needs equally many samples of each"
            )
        if len(parts) == 1:
            own = parts[0][1]
        elif self.table.summaries is None and self.table.cell_rows is None:
            rows = (self._values[:, involved] * weights[involved]).sum(axis=1)
            own = replace(moments_by(self._group, self._arms, rows, np.ones(len(rows)), 0.0), means=means)
        else:  # The correlations are unknown, and no spread of a sum exceeds the sum of the spreads.
            scatters = np.sum([abs(weight) * np.sqrt(part.scatters) for weight, part in parts], axis=0) ** 2
            own = Moments(counts, means, scatters, np.zeros(self._arms))
        return Score(weights, own, None, self._unit_sizes, self._overlap(counts))

    def _in_blocks(self, weights: Floats, means: Floats, counts: Floats, largest: float) -> Score:
        filled = counts > 0
        if (key := filled.tobytes()) not in self._layouts:
            block, arm = np.divmod(self._cells[filled], self._arms)
            self._layouts[key] = Layout(arm, block, self._arms)
        layout, values = self._layouts[key], means[filled]
        if not layout.replicates.all():
            raise ValueError("a cone or a constraint that joins objectives needs all of them in some block")
        own = moments_by(layout.arm, self._arms, values, np.ones(len(values)), 0.0)
        sizes = (counts[filled].min(), largest)
        return Score(weights, own, Blocked(layout, values), sizes, self._overlap(counts))
