"""A table as the numbers that one look needs: each arm's moments, and its mean in each block."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paretoopt.analysis.blocks import Blocked, Layout
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt.tables.sheet import ParsedTable
from paretoopt_solvers.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Moments:
    """The number of samples in each of some groups, their mean, and their squared deviations from it."""

    counts: Floats
    means: Floats
    scatters: Floats


def moments_by(group: Ints, groups: int, values: Floats, counts: Floats, scatters: Floats | float) -> Moments:
    """The moments of groups of rows, where each row stands for `counts` samples with the mean `values`.

    Sums are taken about a value of the group's own, so a constant has exactly its mean and no scatter.
    """
    origin = np.zeros(groups)
    origin[group] = values
    centred = values - origin[group]
    totals = np.bincount(group, counts, groups).astype(float)
    offsets = np.bincount(group, counts * centred, groups) / np.maximum(totals, 1)
    squares = scatters + counts * (centred - offsets[group]) ** 2
    return Moments(totals, origin + offsets, np.bincount(group, squares, groups).astype(float))


@dataclass(frozen=True, eq=False)
class Score:
    """One objective, or a weighted sum of several. Its units are samples or, if there are any, blocks."""

    weights: Floats
    own: Moments
    """Of each arm's units."""
    blocked: Blocked | None = None
    cell_sizes: tuple[float, float] = (1.0, 1.0)
    """The fewest and the most samples that an arm has in a block."""

    @property
    def means(self) -> Floats:
        """Where blocks are incomplete, these are adjusted for the blocks that each arm was in."""
        return self.own.means if self.blocked is None or self.blocked.layout.complete else self.blocked.means

    def scaled(self, factor: float) -> Score:
        own = Moments(self.own.counts, factor * self.own.means, factor**2 * self.own.scatters)
        blocked = self.blocked and Blocked(self.blocked.layout, factor * self.blocked.values)
        return Score(factor * self.weights, own, blocked, self.cell_sizes)


class Samples:
    """The scores of a table."""

    def __init__(self, table: ParsedTable, noise: ResolvedNoise) -> None:
        self._table = table
        self._arms = len(table.arms)
        self._values = np.asfortranarray(noise.clipped(table.values))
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
        in_blocks = self._table.block is not None
        return (np.bincount(self._cells % self._arms, counts) if in_blocks else counts).astype(np.int64)

    def score(self, weights: Floats) -> Score:
        involved = np.flatnonzero(weights)
        if len(involved) == 1:
            return self.objectives[involved[0]].scaled(weights[involved[0]])
        return self._sum(weights)

    def _by_group(self, c: int) -> Moments:
        """An objective's moments in each cell of an arm and a block or, with no blocks, in each arm."""
        present, sums = ~np.isnan(self._values[:, c]), self._table.summaries
        counts = np.ones(present.sum()) if sums is None else sums.counts[present, c]
        scatters = 0.0 if sums is None else (counts - 1) * sums.sds[present, c] ** 2
        return moments_by(self._group[present], self._groups, self._values[present, c], counts, scatters)

    def _sum(self, weights: Floats) -> Score:
        involved = np.flatnonzero(weights)
        parts = [(weights[c], self._grouped[c]) for c in involved]
        counts = np.min([part.counts for _, part in parts], axis=0)
        means = np.sum([weight * part.means for weight, part in parts], axis=0)
        if self._table.block is not None:
            return self._in_blocks(weights, means, counts)
        if any((part.counts != counts).any() for _, part in parts):
            raise ValueError(
                "a cone or a constraint that joins objectives needs equally many samples of each"
            )
        if len(parts) > 1 and self._table.summaries is None and self._table.cell_rows is None:
            rows = (self._values[:, involved] * weights[involved]).sum(axis=1)
            scatters = moments_by(self._group, self._arms, rows, np.ones(len(rows)), 0.0).scatters
        else:  # The correlations are unknown, and no spread of a sum exceeds the sum of the spreads.
            scatters = np.sum([abs(weight) * np.sqrt(part.scatters) for weight, part in parts], axis=0) ** 2
        return Score(weights, Moments(counts, means, scatters))

    def _in_blocks(self, weights: Floats, means: Floats, counts: Floats) -> Score:
        filled = counts > 0
        if (key := filled.tobytes()) not in self._layouts:
            block, arm = np.divmod(self._cells[filled], self._arms)
            self._layouts[key] = Layout(arm, block, self._arms)
        layout, values = self._layouts[key], means[filled]
        if not layout.replicates.all():
            raise ValueError("a cone or a constraint that joins objectives needs all of them in some block")
        own = moments_by(layout.arm, self._arms, values, np.ones(len(values)), 0.0)
        return Score(weights, own, Blocked(layout, values), (counts[filled].min(), counts.max()))
