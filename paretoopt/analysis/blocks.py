"""Arms that share blocks: who met whom, the two-way fit, and the differences within pairs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from paretoopt_solvers.arrays import Floats, Ints

Index = Any
"""Some arms. Two indices name pairs: as two arrays of positions, or as `EVERY_PAIR`."""
EVERY_PAIR: tuple[Index, Index] = (np.s_[:, None], np.s_[None, :])
_DENSE = 0.05
"""Above this share of filled cells, dense products are the quicker."""
_CANCELLING = 1e-12
"""A scatter that is this small beside the squares that it was taken from is rounding."""


class Layout:
    """Which arm has a value in which block. A cell is one arm in one block."""

    def __init__(self, arm: Ints, block: Ints, arms: int) -> None:
        self.arm = arm
        self.block = np.unique(block, return_inverse=True)[1]
        self.replicates = np.bincount(arm, minlength=arms)
        self.sizes = np.bincount(self.block)
        self.complete = len(arm) == arms * len(self.sizes)

    def matrix(self, cells: Floats) -> Any:
        """A row for each arm and a column for each block, with 0 where there is no cell."""
        shape = (len(self.replicates), len(self.sizes))
        if len(cells) < _DENSE * shape[0] * shape[1]:
            from scipy.sparse import csr_array

            return csr_array((cells, (self.arm, self.block)), shape)
        dense = np.zeros(shape)
        dense[self.arm, self.block] = cells
        return dense

    @cached_property
    def incidence(self) -> Any:
        return self.matrix(np.ones(len(self.arm)))

    def shared(self, a: Index, b: Index) -> Floats:
        """How many blocks each pair shares."""
        if self.complete:
            return np.minimum(self.replicates[a], self.replicates[b]).astype(float)
        return products(self.incidence, self.incidence, a, b)

    @cached_property
    def _information(self) -> Floats:
        """The matrix of the normal equations for the arms' effects, once the blocks' are eliminated."""
        meetings = products(self.incidence, self.matrix(1 / self.sizes[self.block]), *EVERY_PAIR)
        return np.diag(self.replicates) - meetings

    @cached_property
    def part(self) -> Ints:
        """Two arms are in one part if a chain of shared blocks links them."""
        if self.complete:
            return np.zeros(len(self.replicates), np.int64)
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.shared(*EVERY_PAIR), directed=False)[1]

    @cached_property
    def inverse(self) -> Floats:
        """A generalised inverse of the information matrix, which gives each part's effects the sum 0."""
        if self.complete:
            return np.eye(len(self.replicates)) / len(self.sizes)
        return np.linalg.inv(self._information + (self.part[:, None] == self.part))

    @cached_property
    def variances(self) -> Floats:
        """K×K: the variance of each fitted difference, in units of σ²; infinite between two parts."""
        own = np.diag(self.inverse)
        return np.where(self.part[:, None] == self.part, own[:, None] + own - 2 * self.inverse, np.inf)

    @cached_property
    def balanced(self) -> bool:
        """Whether every difference is fitted equally well, as in complete or balanced incomplete blocks."""
        if self.complete or self.part.any():
            return self.complete
        variances = self.variances[np.triu_indices(len(self.replicates), 1)]
        return bool(np.ptp(variances) < 1e-9 * variances[0])

    @property
    def freedom(self) -> int:
        """The degrees of freedom of the residuals."""
        return len(self.arm) - len(self.sizes) - len(self.replicates) + int(self.part.max()) + 1


def products(x: Any, y: Any, a: Index, b: Index) -> Floats:
    """For each pair, the inner product of row a of x and row b of y. Both are dense, or both sparse."""
    if isinstance(a, np.ndarray):
        if len(a) >= x.shape[0]:
            return products(x, y, *EVERY_PAIR)[a, b]
        (rows, a), (columns, b) = np.unique(a, return_inverse=True), np.unique(b, return_inverse=True)
        return products(x[rows], y[columns], *EVERY_PAIR)[a, b]
    inner = x @ y.T
    return inner if isinstance(inner, np.ndarray) else inner.toarray()


@dataclass(frozen=True, eq=False)
class Blocked:
    """A value in each cell of a layout, and its least-squares fit by an arm's effect plus a block's."""

    layout: Layout
    values: Floats

    def _within_blocks(self, cells: Floats) -> Floats:
        layout = self.layout
        return cells - (np.bincount(layout.block, cells) / layout.sizes)[layout.block]

    @cached_property
    def effects(self) -> Floats:
        """Of the arms."""
        return self.layout.inverse @ np.bincount(self.layout.arm, self._within_blocks(self.values))

    @cached_property
    def residuals(self) -> Floats:
        return self._within_blocks(self.values - self.effects[self.layout.arm])

    @cached_property
    def means(self) -> Floats:
        """Each arm's fitted mean over all the blocks of its part."""
        layout = self.layout
        part, shares = layout.part[layout.arm], 1 / layout.sizes[layout.block]
        levels = np.bincount(part, shares * (self.values - self.effects[layout.arm])) / np.bincount(
            part, shares
        )
        return self.effects + levels[layout.part]

    @cached_property
    def _matrices(self) -> tuple[Any, Any]:
        return self.layout.matrix(self.residuals), self.layout.matrix(self.residuals**2)

    def paired(self, a: Index, b: Index) -> tuple[Floats, Floats, Floats]:
        """For each pair, how many blocks it shares, and the mean and the scatter of a − b over those.

        The sums are of residuals, so that neither an offset nor the blocks' effects cost precision.
        """
        layout, (residuals, squared) = self.layout, self._matrices
        gaps = self.effects[a] - self.effects[b]
        if layout.complete:
            counts, squares = np.array(len(layout.sizes), float), squared.sum(axis=1)
            both, explained = squares[a] + squares[b], np.zeros(())
        else:
            met = layout.incidence
            counts = layout.shared(a, b)
            sums = products(residuals, met, a, b) - products(met, residuals, a, b)
            both = products(squared, met, a, b) + products(met, squared, a, b)
            shifts = sums / np.maximum(counts, 1)
            gaps, explained = np.where(counts > 0, gaps + shifts, np.nan), sums * shifts
        scatters = both - explained - 2 * products(residuals, residuals, a, b)
        scatters[scatters < _CANCELLING * both] = 0.0
        return counts, gaps, scatters

    def paired_powers(self, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats]:
        """The same count, and the sums of the centred squares and cubes of a − b, in some one unit."""
        layout, scaled = self.layout, self.residuals / (np.abs(self.residuals).max() or 1.0)
        powers = [layout.incidence, *map(layout.matrix, (scaled, scaled**2, scaled**2 * scaled))]

        def cross(of_a: int, of_b: int) -> Floats:
            if layout.complete and not (of_a and of_b):
                return powers[of_a + of_b].sum(axis=1)[a if of_a else b]
            return products(powers[of_a], powers[of_b], a, b)

        def total(power: int) -> Floats:
            """By the binomial theorem."""
            terms = [cross(power - k, k) for k in range(power + 1)]
            return np.array([(-1) ** k * math.comb(power, k) for k in range(power + 1)]) @ terms

        counts, first, second, third = map(total, range(4))
        mean = first / np.maximum(counts, 1)
        return counts, second - mean * first, third - 3 * mean * second + 2 * mean**2 * first
