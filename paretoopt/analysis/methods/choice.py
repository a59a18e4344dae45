"""Which method serves a score. The design, the model and the checks decide, and no lead's size does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from paretoopt.analysis import dependence
from paretoopt.analysis.assumptions import Assumed, assumptions
from paretoopt.analysis.dependence import Regrouping
from paretoopt.analysis.methods.base import Level, Method, Widest
from paretoopt.analysis.methods.clusters import Clustered, Stratified
from paretoopt.analysis.methods.gaussian import KnownVariance, Paired, Pooled, Student, Welch
from paretoopt.analysis.methods.mixtures import CountMixtures, GaussianMixtures, RangeMixtures
from paretoopt.analysis.methods.ranges import Betting
from paretoopt.analysis.methods.rates import Events, Fisher, McNemar
from paretoopt.analysis.samples import Rows, Samples, Score, moments_by, numbered
from paretoopt.learning.settings import Settings
from paretoopt.noise.laws import Laws
from paretoopt.notes import ties, wording
from paretoopt.notes.column import Column, Finding
from paretoopt_solvers.arrays import Bools, Floats, Ints

_LEAST_IN_A_STRATUM = 5
"""A counted rate is taken to be Gaussian in a cell with so many successes, and so many failures."""


class Chooser:
    """The methods for one table."""

    def __init__(self, samples: Samples, settings: Settings, declared: bool, pooled: bool) -> None:
        self._samples, self._table, self._settings = samples, samples.table, settings
        self._declared = declared
        self.assumed = assumptions(samples, settings, declared, pooled)
        self._sorted = dependence.is_sorted(samples.table.arm, samples.table.values)
        self._groupings = [
            one for one in self._table.groupings if not dependence.is_outcome(self._table, one.labels)
        ]
        self._seen: dict[bytes, tuple[list[Regrouping], Finding | None]] = {}

    def is_exact(self, weights: Floats) -> bool:
        """Whether a score is declared to have no noise in any arm, so that it needs no share of δ."""
        return bool(self._exact_arms(weights).all())

    def _exact_arms(self, weights: Floats) -> Bools:
        return (self._settings.noise.sigma[:, weights != 0] == 0).all(axis=1)

    def method(self, weights: Floats, level: Level, control: int | None = None) -> Method:
        """The model's own method, widened by one more for each sign that the rows are not independent."""
        score = self._samples.score(weights)
        if self.is_exact(weights):
            return KnownVariance(score, level, np.zeros(len(score.means)))
        involved = np.flatnonzero(weights).tolist()
        assumed = [self.assumed[c] for c in involved]
        rows = self._samples.rows(score)
        key = (weights / weights[involved[0]] + 0.0).tobytes()
        if key not in self._seen:
            self._seen[key] = list(self._regroupings(score, rows)), self._only_zeros(score, rows, assumed)
        regroupings, zeros = self._seen[key]

        def note(finding: Finding, outcome: str) -> str:
            seen = wording.seen(finding, involved[0], self._settings.objectives, self._settings.arms)
            return f"{seen}{', in a weighted sum' * (len(involved) > 1)}, so {outcome}."

        methods = [self._of_design(score, level, rows) or self._of_model(score, level, assumed, control)]
        if isinstance(methods[0], Student) and self._table.failures.keys() & involved:
            # Folds and units get t intervals, which do not allow for a failure that has not come yet.
            families = [self._settings.noise.families[c] for c in involved]
            if all(family.ranged for family in families):
                methods.append(Betting(score, level, *_range_of(score, families)))
        notes = [sentence for one in assumed for sentence in one.notes]
        for one in regroupings:
            methods.append((Stratified if one.strata else Clustered)(score, level, rows, one.labels))
            notes.append(note(one.finding, one.outcome))
        if zeros:
            outcome = (
                "a rare outcome may be yet to come, and it has no interval. Give the objective a range with "
                "noise=Bounded(LOW, HIGH, clip=True) (--noise clipped:LOW:HIGH), or if it is exact, sigma 0"
            )
            notes.append(note(zeros, outcome))
        unknown = np.isin(np.arange(len(score.means)), zeros.arms if zeros else ())
        return Widest(methods, unknown, notes) if notes or len(methods) > 1 else methods[0]

    def _of_design(self, score: Score, level: Level, rows: Rows) -> Method | None:
        """The method that the table's form calls for, where that is not the noise model's own."""
        table, involved = self._table, np.flatnonzero(score.weights).tolist()
        if table.unit is not None and (table.block is not None or table.summaries is not None):
            return Clustered(score, level, rows, table.unit[rows.index])
        if rows.block is not None:
            return Stratified(score, level, rows, rows.block) if self._is_counted_rate(score, rows) else None
        bare = any(map(self._samples.is_bare, involved))
        if bare and (len(involved) > 1 or self._bare_variances(involved[0], rows) is None):
            return Clustered(score, level, rows, np.arange(len(rows.arm)))
        return None

    def _of_model(self, score: Score, level: Level, assumed: list[Assumed], control: int | None) -> Method:
        families = [one.family for one in assumed if one.family is not None]
        declared = len(families) == len(assumed)
        gaussian = declared and all(family.gaussian for family in families)
        if declared and score.overlap == 1 and (method := self._exact_method(score, level, families)):
            return method
        if all(one.pooled for one in assumed):
            pooled = Pooled(score, level, control, np.any([one.noisy for one in assumed], axis=0))
            pooled.proved &= gaussian
            return pooled
        if score.blocked is not None:
            return Paired(score, level, gaussian)
        if gaussian and level.many_looks and score.overlap == 1:
            return GaussianMixtures(score, level, None)
        return Welch(score, level, gaussian)

    def _exact_method(self, score: Score, level: Level, families: list[Laws]) -> Method | None:
        """The method of a model that leaves no variance to estimate, if there is one."""
        alone = score.blocked is None
        single = families[0] if len(families) == 1 else None
        if alone and all(family.gaussian and family.known_scale for family in families):
            kind = GaussianMixtures if level.many_looks else KnownVariance
            return kind(score, level, self._declared_variances(score.weights))
        if alone and single and single.poisson:
            return (CountMixtures if level.many_looks else Events)(score, level)
        if not all(family.ranged for family in families):
            return None
        if single and single.binary and not level.many_looks and self._table.unit is None:
            if alone:
                return Fisher(score, level)
            if score.cell_sizes == (1, 1):
                return McNemar(score, level)
            if self._table.summaries is not None and not self._declared:
                return None  # Counted rates that were not declared are taken as they come.
        return (RangeMixtures if alone and level.many_looks else Betting)(
            score, level, *_range_of(score, families)
        )

    def _declared_variances(self, weights: Floats) -> Floats:
        """For each arm, the variance of a weighted sum, or the most that any dependence allows."""
        noise = self._settings.noise
        if noise.jointly_known:
            return noise.covariance_along(weights[None])[:, 0, 0]
        return (noise.sigma[:, weights != 0] @ np.abs(weights[weights != 0])) ** 2

    def _is_counted_rate(self, score: Score, rows: Rows) -> bool:
        """Whether a score is one rate, given by its counts in each block, and those are not small."""
        sums, involved = self._table.summaries, np.flatnonzero(score.weights)
        if sums is None or len(involved) > 1 or involved[0] not in sums.rates or score.overlap != 1:
            return False
        cells, rates = _cells(rows), rows.values / score.weights.sum()
        outcomes = [np.bincount(cells, rows.counts * share).min() for share in (rates, 1 - rates)]
        return min(outcomes) > _LEAST_IN_A_STRATUM - 0.5

    def _bare_variances(self, c: int, rows: Rows) -> Floats | None:
        """For each row of totals, the variance of one sample, if the declared model fixes that."""
        family = self.assumed[c].family
        if family is not None and family.gaussian and family.known_scale:
            return self._settings.noise.sigma[rows.arm, c] ** 2
        means = np.abs(self._samples.objectives[c].own.means[rows.arm])
        if family is not None and (family.poisson or family.binary):
            return means * (1 - means * family.binary)
        return None

    def _regroupings(self, score: Score, rows: Rows) -> Iterator[Regrouping]:
        table, objectives = self._table, len(score.weights)
        in_units = table.unit is not None and (table.block is not None or table.summaries is not None)
        if not (self._sorted or (in_units and table.block is not None)):
            sigma = np.where(self._exact_arms(score.weights), 0.0, np.nan)
            series = _cell_means(rows) if rows.block is not None else rows
            for one in dependence.by_order(series, sigma, objectives):
                if one.finding.kind != "repeats" or table.summaries is None:
                    yield one if rows.block is None else replace(one, labels=one.labels[_cells(rows)])
        if table.summaries is not None and not in_units:
            yield from self._overdispersion(score, rows)
        groupings = self._groupings
        if table.block is not None and not (in_units or self._is_counted_rate(score, rows)):
            # The blocks are the samples already, so only a column that joins blocks matters.
            groupings = [one for one in groupings if _joins(one.labels, table.block)]
        yield from dependence.by_columns(score, rows, groupings, objectives)

    def _overdispersion(self, score: Score, rows: Rows) -> Iterator[Regrouping]:
        """Where the method takes a row's count for so many samples, the rows must bear that out."""
        if rows.block is not None and not self._is_counted_rate(score, rows):
            return
        assert self._table.summaries is not None
        involved, cells = np.flatnonzero(score.weights).tolist(), _cells(rows)
        c, factor, freedom = involved[0], score.weights[involved[0]], np.inf
        family = self.assumed[c].family
        if len(involved) == 1 and c in self._table.summaries.rates:
            rates = (np.bincount(cells, rows.shares * rows.values) / factor)[cells]
            variances = factor**2 * rates * (1 - rates * (family is None or not family.poisson))
        elif self._samples.is_bare(c):
            if len(involved) > 1 or (declared := self._bare_variances(c, rows)) is None:
                return
            variances = factor**2 * declared
        else:
            within = np.bincount(cells, rows.counts - 1)
            variances, freedom = (
                (np.bincount(cells, rows.scatters) / np.maximum(within, 1))[cells],
                within.sum(),
            )
        yield from dependence.by_summary_rows(rows, variances, freedom, len(score.weights))

    def _only_zeros(self, score: Score, rows: Rows, assumed: list[Assumed]) -> Finding | None:
        """The arms that have given nothing but 0 while others vary, where no model says what may come."""
        own = score.own
        silent = (own.means == 0) & (own.scatters == 0) & ~self._exact_arms(score.weights)
        if not (silent.any() and own.scatters.any()) or all(one.family is not None for one in assumed):
            return None
        if self._table.summaries is None:
            by_arm = np.argsort(rows.arm, kind="stable")
            column = Column(rows.arm[by_arm], rows.values[by_arm], np.full(len(silent), np.nan), 1)
            found = ties.constant(column)
            silent &= np.isin(np.arange(len(silent)), found.arms if found else ())
        return Finding("constant", np.flatnonzero(silent), "has been 0 throughout") if silent.any() else None


def _range_of(score: Score, families: list[Laws]) -> tuple[float, float]:
    ends = (
        np.array([[family.low, family.high] for family in families]) * score.weights[score.weights != 0, None]
    )
    return ends.min(axis=1).sum(), ends.max(axis=1).sum()


def _joins(labels: Ints, blocks: Ints) -> bool:
    """Whether some label is in several blocks."""
    first = np.zeros(labels.max() + 1, np.int64)
    first[labels] = blocks
    return bool((first[labels] != blocks).any())


def _cells(rows: Rows) -> Ints:
    """For each row, its arm or, with blocks, a number for its arm in its block."""
    return rows.arm if rows.block is None else numbered(rows.block * (rows.arm.max() + 1) + rows.arm)


def _cell_means(rows: Rows) -> Rows:
    """One row for each arm in each block."""
    assert rows.block is not None
    cells = _cells(rows)
    first, ones = np.unique(cells, return_index=True)[1], np.ones(cells.max() + 1)
    values, residuals = (
        moments_by(cells, len(first), entries, rows.counts, 0.0).means
        for entries in (rows.values, rows.residuals)
    )
    return Rows(
        rows.index[first], rows.arm[first], rows.block[first], values, ones, 0 * ones, ones, residuals
    )
