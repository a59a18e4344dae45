"""t intervals for rows that come in groups: groups that are the samples, and groups that are fixed strata."""

from __future__ import annotations

from typing import Any

import numpy as np

from paretoopt.analysis.blocks import EVERY_PAIR, Blocked, Index, Layout, products
from paretoopt.analysis.methods.base import Level
from paretoopt.analysis.methods.gaussian import Student
from paretoopt.analysis.samples import Rows, Score, moments_by
from paretoopt.tables.labels import ranked
from paretoopt_solvers.arrays import Floats, Ints


class Clustered(Student):
    """The rows that share a label are one sample, in one arm or in several.

    An estimate's error is a sum of one term for each cluster, and the spread of those terms gives its
    variance: the sandwich estimate. Blocks are fixed effects, and a mean of summaries is a ratio.
    """

    name = name_for_means = "cluster-robust t intervals"

    def __init__(self, score: Score, level: Level, rows: Rows, labels: Ints) -> None:
        from scipy.sparse import csr_array

        super().__init__(score, level)
        arms, labels = len(score.means), ranked(labels)
        self._unit = float(np.abs(rows.values - score.own.means[rows.arm]).max()) or 1.0
        """The terms are in this unit, so that their cubes neither overflow nor vanish."""

        def by_cluster(index: Ints, entries: Floats) -> Any:
            return csr_array((entries, (index, labels)), (index.max() + 1, labels.max() + 1))

        shares = rows.shares / np.bincount(rows.arm, rows.shares)[rows.arm]
        cells = ranked(labels * arms + rows.arm)
        leverage = np.bincount(cells, shares)[cells]
        several = np.bincount(rows.arm, leverage < 1 - 1e-9) > 0
        as_many_equal = 1 / np.bincount(rows.arm, shares * leverage)
        self._own_freedom = np.where(several, np.maximum(as_many_equal - 1, 1), 0.0)
        # A cluster pulls the mean towards itself, and this undoes what that takes from its residual.
        scale = 1 / np.sqrt(np.maximum(1 - leverage, 1e-9)) / self._unit

        self._terms = by_cluster(rows.arm, scale * shares * (rows.values - score.own.means[rows.arm]))
        squares, cubes = (self._terms**2).sum(axis=1), (self._terms**3).sum(axis=1)
        self._own_variances = np.where(several, self._unit**2 * squares, np.inf)
        self._own_skews = cubes / np.maximum(squares, 1e-200) ** 1.5
        self._linked = several[:, None] & several
        if score.blocked is not None and rows.block is not None:
            layout, errors = score.blocked.layout, scale * rows.shares * rows.residuals
            # The blocks' effects take from the residuals too, unless each block lies within one cluster.
            if ranked(labels * len(layout.sizes) + rows.block).max() >= len(layout.sizes):
                errors *= np.sqrt(len(errors) / max(len(errors) - len(layout.sizes), 1))
            present = csr_array(layout.matrix(1 / layout.sizes[layout.block]))
            within = by_cluster(rows.arm, errors) - present @ by_cluster(rows.block, errors)
            self._terms = layout.inverse @ within.toarray()
            self._linked &= layout.part[:, None] == layout.part

    def _power_sums(self, a: Index, b: Index, power: int) -> Floats:
        """Of the clusters' terms in a − b, for the power 2 or 3."""
        terms = self._terms
        own = (terms**power).sum(axis=1)
        if power == 2:
            return np.maximum(own[a] + own[b] - 2 * products(terms, terms, a, b), 0.0)
        return own[a] - own[b] + 3 * (products(terms, terms**2, a, b) - products(terms**2, terms, a, b))

    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        linked = self._linked[a, b] if isinstance(a, np.ndarray) else self._linked
        variances = np.where(linked, self._unit**2 * self._power_sums(a, b, 2), np.inf)
        return self.centres[a] - self.centres[b], variances

    def _skews(self, a: Ints, b: Ints) -> Floats:
        return np.clip(
            self._power_sums(a, b, 3) / np.maximum(self._power_sums(a, b, 2), 1e-200) ** 1.5, -1, 1
        )


class Stratified(Student):
    """Two arms are compared within each stratum that they share, and the strata weighed by their size.

    The samples within the strata are the only noise, so the result speaks of these strata and no others.
    """

    name = name_for_means = "stratified t intervals"

    def __init__(self, score: Score, level: Level, rows: Rows, strata: Ints) -> None:
        super().__init__(score, level)
        arms, strata = len(score.means), ranked(strata)
        keys, cell = np.unique(strata * arms + rows.arm, return_inverse=True)
        cells = moments_by(cell, len(keys), rows.values, rows.counts, rows.scatters)
        layout = Layout(keys % arms, keys // arms, arms)
        sizes = np.bincount(layout.block, cells.counts).astype(float)[layout.block]
        self._own_freedom = np.bincount(layout.arm, cells.counts - 1).astype(float)
        typical = np.bincount(layout.arm, cells.scatters) / np.maximum(self._own_freedom, 1)
        # Each cell borrows one degree of freedom from its arm, so that a single sample has a variance too.
        variances = (cells.scatters + typical[layout.arm]) / cells.counts**2

        def over_shared(entries: Floats) -> Floats:
            return products(layout.matrix(entries), layout.incidence, *EVERY_PAIR)

        totals = over_shared(sizes)
        with np.errstate(divide="ignore", invalid="ignore"):
            means, spreads = over_shared(sizes * cells.means) / totals, over_shared(sizes**2 * variances)
            self._gaps = means - means.T
            self._spreads = np.where(totals > 0, (spreads + spreads.T) / totals**2, np.inf)
        self._own_variances = np.diag(self._spreads) / 2
        self._own_skews = np.zeros(arms)
        self._own_means = np.diag(means).copy()
        if layout.complete:
            self.centres = self._own_means
        elif score.blocked is None:
            self.centres = Blocked(layout, cells.means).means

    def _variances(self, a: Index, b: Index) -> tuple[Floats, Floats]:
        pairs = (a, b) if isinstance(a, np.ndarray) else ...
        return self._gaps[pairs], self._spreads[pairs]
