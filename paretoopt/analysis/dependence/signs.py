"""Which checks of independence a table gets. That depends on what its form takes for a sample."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from paretoopt.analysis.assumptions import Assumed
from paretoopt.analysis.dependence.groups import by_columns, by_summary_rows, is_outcome
from paretoopt.analysis.dependence.regrouping import Regrouping
from paretoopt.analysis.dependence.sequence import by_order, is_sorted
from paretoopt.analysis.samples import Rows, Samples, Score, moments_by
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt.notes import ties
from paretoopt.notes.column import Column, Finding
from paretoopt.tables.design import names_items
from paretoopt.tables.labels import ranked
from paretoopt_solvers.arrays import Bools, Floats, Ints

_LEAST_IN_A_STRATUM = 5
"""A counted rate is taken to be Gaussian in a cell with so many successes, and so many failures."""


class Signs:
    """The checks of one table."""

    def __init__(self, samples: Samples, noise: ResolvedNoise, assumed: list[Assumed]) -> None:
        self._samples, self._noise, self._assumed = samples, noise, assumed
        self._table = table = samples.table
        self.blocks_are_tasks = any(map(names_items, table.block_columns))
        """Whether the blocks are a sample of tasks, and so no fixed strata such as days or sites."""
        self._sorted = is_sorted(table.arm, table.values)
        self._groupings = [one for one in table.groupings if not is_outcome(table, one.labels)]

    def exact_arms(self, weights: Floats) -> Bools:
        """The arms in which a score is declared to have no noise. They are exempt."""
        return np.logical_and.reduce(self._noise.sigma[:, weights != 0] == 0, axis=1)

    def is_counted_rate(self, score: Score, rows: Rows) -> bool:
        """Whether a score is one rate, given by its counts in each fixed stratum, and those are not small."""
        sums, involved = self._table.summaries, np.flatnonzero(score.weights)
        if sums is None or self.blocks_are_tasks or score.overlap != 1:
            return False
        if len(involved) > 1 or involved[0] not in sums.rates:
            return False
        cells, rates = _cells(rows), rows.values / score.weights.sum()
        outcomes = [np.bincount(cells, rows.counts * share).min() for share in (rates, 1 - rates)]
        return min(outcomes) > _LEAST_IN_A_STRATUM - 0.5

    def bare_variances(self, c: int, rows: Rows) -> Floats | None:
        """For each row of totals, the variance of one sample, if the declared model fixes that."""
        family = self._assumed[c].family
        if family is not None and family.gaussian and family.known_scale:
            return self._noise.sigma[rows.arm, c] ** 2
        means = np.abs(self._samples.objectives[c].own.means[rows.arm])
        if family is not None and (family.poisson or family.binary):
            return means * (1 - means * family.binary)
        return None

    def regroupings(self, score: Score, rows: Rows, of_means: bool) -> Iterator[Regrouping]:
        """What fires for the differences of a score, or for intervals `of_means`, where no block cancels."""
        table, objectives = self._table, len(score.weights)
        in_units = table.unit is not None and (table.block is not None or table.summaries is not None)
        counted = rows
        if of_means:
            rows = replace(rows, residuals=rows.values - score.own.means[rows.arm], within_blocks=False)
        if not (self._sorted or (in_units and table.block is not None)):
            sigma = np.where(self.exact_arms(score.weights), 0.0, np.nan)
            series = _cell_means(rows) if rows.block is not None else self._within_items(rows)
            for one in by_order(series, sigma, objectives):
                if one.finding.kind != "repeats" or table.summaries is None:
                    yield one if rows.block is None else replace(one, labels=one.labels[_cells(rows)])
        if table.summaries is not None and not in_units:
            yield from self._overdispersion(score, counted)
        groupings = self._groupings
        if table.block is not None and not (in_units or self.is_counted_rate(score, rows)):
            # The blocks are the samples already, so only a column that joins blocks matters.
            groupings = [one for one in groupings if _joins(one.labels, table.block)]
        yield from by_columns(score, rows, groupings, of_means)

    def _within_items(self, rows: Rows) -> Rows:
        """Where all arms met the same items, what they share in the items' order cancels in a difference."""
        for column in self._table.groupings if rows.within_blocks else ():
            if names_items(column.name) and column.is_crossed_with(self._table.arm):
                item = ranked(column.labels[rows.index])
                shared = np.bincount(item, rows.residuals) / np.bincount(item)
                return replace(rows, block=item, residuals=rows.residuals - shared[item])
        return rows

    def _overdispersion(self, score: Score, rows: Rows) -> Iterator[Regrouping]:
        """Where the method takes a row's count for so many samples, the rows must bear that out."""
        if rows.block is not None and not self.is_counted_rate(score, rows):
            return
        assert self._table.summaries is not None
        involved, cells = np.flatnonzero(score.weights).tolist(), _cells(rows)
        c, factor, freedom = involved[0], score.weights[involved[0]], np.inf
        family = self._assumed[c].family
        if len(involved) == 1 and c in self._table.summaries.rates:
            rates = (np.bincount(cells, rows.shares * rows.values) / factor)[cells]
            variances = factor**2 * rates * (1 - rates * (family is None or not family.poisson))
        elif self._samples.is_bare(c):
            if len(involved) > 1 or (declared := self.bare_variances(c, rows)) is None:
                return
            variances = factor**2 * declared
        else:
            within = np.bincount(cells, rows.counts - 1)
            variances = (np.bincount(cells, rows.scatters) / np.maximum(within, 1))[cells]
            freedom = within.sum()
        yield from by_summary_rows(rows, variances, freedom, len(score.weights))

    def only_zeros(self, score: Score, rows: Rows) -> Finding | None:
        """The arms that have given nothing but 0 while others vary, where no model says what may come."""
        own, assumed = score.own, [self._assumed[c] for c in np.flatnonzero(score.weights)]
        silent = (own.means == 0) & (own.scatters == 0) & ~self.exact_arms(score.weights)
        if not (silent.any() and own.scatters.any()) or all(one.family is not None for one in assumed):
            return None
        if self._table.summaries is None:
            by_arm = np.argsort(rows.arm, kind="stable")
            column = Column(rows.arm[by_arm], rows.values[by_arm], np.full(len(silent), np.nan), 1)
            found = ties.constant(column)
            silent &= np.isin(np.arange(len(silent)), found.arms if found else ())
        return Finding("constant", np.flatnonzero(silent), "has been 0 throughout") if silent.any() else None


def _joins(labels: Ints, blocks: Ints) -> bool:
    """Whether some label is in several blocks."""
    first = np.zeros(labels.max() + 1, np.int64)
    first[labels] = blocks
    return bool((first[labels] != blocks).any())


def _cells(rows: Rows) -> Ints:
    """For each row, its arm or, with blocks, a number for its arm in its block."""
    return rows.arm if rows.block is None else ranked(rows.block * (rows.arm.max() + 1) + rows.arm)


def _cell_means(rows: Rows) -> Rows:
    """One row for each arm in each block."""
    assert rows.block is not None
    cells = _cells(rows)
    first, ones = np.unique(cells, return_index=True)[1], np.ones(cells.max() + 1)
    values, residuals = (
        moments_by(cells, len(first), entries, rows.counts, 0.0).means
        for entries in (rows.values, rows.residuals)
    )
    return replace(
        rows,
        index=rows.index[first],
        arm=rows.arm[first],
        block=rows.block[first],
        values=values,
        counts=ones,
        scatters=0 * ones,
        shares=ones,
        residuals=residuals,
    )
