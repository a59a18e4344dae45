"""Signs that rows are not independent samples, and for each sign the groups of rows that may be."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from paretoopt.analysis.assumptions import column_of
from paretoopt.analysis.methods.base import Level
from paretoopt.analysis.methods.clusters import Clustered
from paretoopt.analysis.samples import Rows, Score, moments_by, numbered
from paretoopt.notes import order, ties
from paretoopt.notes.column import Column, Finding
from paretoopt.tables.request import flag
from paretoopt.tables.sheet import Grouping, ParsedTable
from paretoopt_solvers.arrays import Floats, Ints

FALSE_ALARMS = 0.005
"""The share of clean tables in which the tests of the columns, or those of the summary rows, may fire."""
_ORDER_LEVEL = 0.001
"""The same for each of the six tests of the order of the rows."""
_LEAST_SERIES = 10
"""No order is tested in fewer rows of an arm."""
_LEAST_TESTED, _LEAST_BATCHES = 6, 3
"""How many batches it takes to test for autocorrelation, and to give an interval."""
_STILL_ALIKE = 1.5
"""Once dependence is seen, it counts as gone only below so many standard errors."""
_WEAK = 1 / 3
"""Dependence is weak if neighbouring rows correlate by less than this in every arm."""
_FEW_BATCHES = 12
"""Below this, a halving widens an interval so much that weak dependence gets none as a mere precaution."""
_HALVINGS_IF_WEAK = 3
"""Blocks are often items listed by topic, which stay weakly alike at every scale, yet are a fair sample."""
_FEW_STRATA = 4
"""So few values, if the arms share them, are fixed strata such as two platforms, and no sample of units."""
_EVERY_ARM = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Regrouping:
    """What was seen, and the groups of rows under which a claim must also hold."""

    finding: Finding
    outcome: str
    """What follows, as words after "so"."""
    labels: Ints
    """Of each row's group."""
    strata: bool = False
    """Whether the arms are compared within the groups. If not, the groups are the samples."""


def by_order(rows: Rows, sigma: Floats, objectives: int) -> Iterator[Regrouping]:
    """Copies of a few results, or else drift and autocorrelation. `sigma` is 0 for the exact arms."""
    if (column := column_of(rows, sigma, objectives)) is None:
        return
    if rows.block is None and (copies := ties.repeats(column)):
        labels = np.where(np.isin(rows.arm, copies.arms), numbered(rows.values), np.arange(len(rows.arm)))
        outcome = "equal values count as one sample. Keep one row for each result"
        yield Regrouping(copies, outcome, numbered(labels * len(sigma) + rows.arm))
    if rows.block is None:
        yield from _batches_in_arms(rows, sigma, objectives)
    # Paired outcomes of 0 and 1 that were written out from their counts have a run for each of the four.
    elif np.count_nonzero(np.diff(column.values)) > 3 and (finding := _serial(column, objectives)):
        halvings = max(_halvings(column, arms) for arms in (finding.arms, _EVERY_ARM))
        if _is_weak(column):
            halvings = min(halvings, _HALVINGS_IF_WEAK)
        blocks = rows.block.max() + 1
        batches = _batches(np.array(blocks), halvings)
        yield Regrouping(finding, _batched("blocks", batches), rows.block * batches // blocks)


def _batches_in_arms(rows: Rows, sigma: Floats, objectives: int) -> Iterator[Regrouping]:
    """The arms that show dependence on their own come first, and then the rest are tested together."""
    counts, left = np.bincount(rows.arm), sigma.copy()
    turns = np.empty(len(rows.arm), np.int64)
    turns[np.argsort(rows.arm, kind="stable")] = np.arange(len(turns))
    turns -= (np.cumsum(counts) - counts)[rows.arm]
    while (column := column_of(rows, left, objectives)) and (finding := _serial(column, objectives)):
        # Where half of the arms show it, the others were most likely measured in the same way.
        arms = finding.arms if 0 < 2 * len(finding.arms) < len(column.arms) else column.arms
        batches = counts.copy()
        halvings = max(_halvings(column, among) for among in (finding.arms, arms))
        batches[arms] = _batches(counts[arms], halvings)
        labels = turns * batches[rows.arm] // counts[rows.arm]
        yield Regrouping(finding, _batched("rows", batches[arms]), labels * len(counts) + rows.arm)
        left[arms] = 0.0


def _serial(column: Column, objectives: int) -> Finding | None:
    if column.counts.max() < _LEAST_SERIES:
        return None
    column.level = _ORDER_LEVEL / objectives
    return order.trend(column) or order.autocorrelation(column)


def _halvings(column: Column, arms: Ints) -> int:
    """How often to average neighbours: until they are no longer alike in these arms, and once more."""
    chosen = np.isin(column.arms, arms) | (len(arms) == 0)
    halvings = 1
    while True:
        batches = np.maximum(column.counts >> halvings, 1)
        tested = chosen & column.varies & (batches >= _LEAST_TESTED)
        correlations, errors = _alikeness(column, batches)
        if not tested.any() or (correlations / errors)[tested].sum() < _STILL_ALIKE * tested.sum() ** 0.5:
            few = _FEW_BATCHES <= batches[chosen].min() < 2 * _FEW_BATCHES
            return halvings if few and _is_weak(column) else halvings + 1
        halvings += 1


def _is_weak(column: Column) -> bool:
    return bool(_alikeness(column, column.counts)[0].max() < _WEAK)


def _alikeness(column: Column, batches: Ints) -> tuple[Floats, Floats]:
    """For each arm, von Neumann's correlation of neighbouring batches' means, and its standard error."""
    owner = np.repeat(np.arange(len(batches)), batches)
    first = np.cumsum(batches) - batches
    batch = column.by_row(first) + column.positions * column.by_row(batches) // column.by_row(column.counts)
    means = np.bincount(batch, column.residuals) / np.bincount(batch)
    steps = np.where(np.diff(owner, prepend=-1) == 0, np.diff(means, prepend=0.0), 0.0)
    scatters = moments_by(owner, len(batches), means, np.ones(len(means)), 0.0).scatters
    correlation = 1 - (np.bincount(owner, steps**2) + 2e-30) / (2 * scatters + 2e-30)
    return correlation, np.sqrt(np.maximum(batches - 2, 1) / np.maximum(batches**2 - 1, 1))


def _batches(counts: Ints, halvings: int) -> Ints:
    """One batch gives no interval."""
    return np.where(counts >> halvings >= _LEAST_BATCHES, counts >> halvings, 1)


def _batched(what: str, batches: Ints) -> str:
    if batches.min() > 1:
        return f"neighbouring {what} were averaged into {batches.min():,} batches"
    return (
        f"too few independent {what} are left for an interval. Measure for longer, with the arms in turn, "
        f"and name each round with --block; or if the order of the {what} means nothing, shuffle them"
    )


def is_sorted(arm: Ints, values: Floats) -> bool:
    """Whether each arm's rows are sorted by some objective, so that their order says nothing of time."""
    by_arm = np.argsort(arm, kind="stable")
    within = np.diff(arm[by_arm]) == 0
    for column in values[by_arm].T:
        steps = np.diff(column)[within]
        if (steps >= 0).all() or (steps <= 0).all():
            # A rare outcome may come last by chance, and a constant is no order.
            usual = moments_by(arm[by_arm], arm.max() + 1, column, np.ones(len(arm)), 0.0).means[arm[by_arm]]
            if steps.any() and min((column > usual).sum(), (column < usual).sum()) >= 4:
                return True
    return False


def by_summary_rows(rows: Rows, variances: Floats, freedom: float, objectives: int) -> Iterator[Regrouping]:
    """Summary rows that lie farther from the fit than samples of these variances would put them.

    `variances` are of one sample in each row, and have so many degrees of freedom.
    """
    if not (variances > 0).any():
        variances = np.full(len(variances), (1e-13 * np.abs(rows.values).max()) ** 2 + 1e-280)
    weights = rows.counts / np.where(variances > 0, variances, variances[variances > 0].min())
    factors = [rows.arm] if rows.block is None else [rows.arm, rows.block]
    spare = len(weights) - 1 - sum(int(factor.max()) for factor in factors)
    residuals = rows.residuals.copy()
    for factor in factors * (1 if rows.block is None else 20):  # Weighted least squares, by backfitting.
        residuals -= (np.bincount(factor, weights * residuals) / np.bincount(factor, weights))[factor]
    ratio = weights @ residuals**2 / max(spare, 1)
    if spare > 0 and freedom > 0 and fdtrc(spare, min(freedom, 1e9), ratio) < 2 * FALSE_ALARMS / objectives:
        seen = f"varies between rows {ratio:.3g} times as much as their counts allow"
        labels, units = (np.arange(len(weights)), "row") if rows.block is None else (rows.block, "block")
        yield Regrouping(Finding("rows", _EVERY_ARM, seen), f"each {units} counts as one sample", labels)


def is_outcome(table: ParsedTable, labels: Ints) -> bool:
    """Whether a column of numbers is a measurement, such as the calls that a run made, and names no units.

    The arms share its values, some of those are rare and some common, and an objective rises or falls
    with them, as it would not with an id.
    """
    arms = len(table.arms)
    keys, cells, sizes = np.unique(labels * arms + table.arm, return_inverse=True, return_counts=True)
    if len(keys) == len(np.unique(keys // arms)) or not 0.1 <= (sizes == 1).mean() <= 0.9:
        return False

    def centred(entries: Floats) -> Floats:
        return entries - moments_by(keys % arms, arms, entries, np.ones(len(keys)), 0.0).means[keys % arms]

    places = centred(1.0 * (keys // arms))
    for column in table.values.T:
        means = centred(np.bincount(cells, np.where(np.isnan(column), np.nanmean(column), column)) / sizes)
        terms = np.bincount(keys // arms, places * means / (np.abs(means).max() or 1.0))
        if abs(terms.sum()) > 3 * np.linalg.norm(terms):
            return True
    return False


def by_columns(score: Score, rows: Rows, groupings: list[Grouping], objectives: int) -> Iterator[Regrouping]:
    """Other columns whose values are units that rows share, or strata that the arms meet unequally often."""
    for grouping in groupings:
        labels, level = numbered(grouping.labels[rows.index]), FALSE_ALARMS / len(groupings)
        cells = numbered(labels * len(score.means) + rows.arm)
        if cells.max() < len(score.means):  # A property of the arms, such as a setting.
            continue
        name, ignore = grouping.name, flag("--ignore", [grouping.name])
        arms_with = np.bincount(labels[np.unique(cells, return_index=True)[1]])
        shared = np.average(arms_with[labels] > 1, weights=rows.counts) > 0.5
        if shared and rows.block is None and _mixes_differ(rows, labels, level):
            outcome = (
                f"a lead must also hold within its values. If {name!r} was fixed before the arms acted, "
                f"pass {flag('--block', [name])}; if it is an outcome, {ignore}"
            )
            seen = f"was measured on unequal mixes of column {name!r}"
            yield Regrouping(Finding("mix", _EVERY_ARM, seen), outcome, labels, strata=True)
        if shared and len(arms_with) <= _FEW_STRATA:
            continue
        if _alike_in_cells(rows, cells, level / objectives) and (
            not shared or _moves_differences(score, rows, labels)
        ):
            outcome = (
                "a claim must also hold with its values as the samples. "
                f"If it is an outcome, or if these values are all that matter, pass {ignore}"
            )
            yield Regrouping(Finding("groups", _EVERY_ARM, f"is grouped by column {name!r}"), outcome, labels)


def _mixes_differ(rows: Rows, labels: Ints, level: float) -> bool:
    """Pearson's test that each arm has the same shares of the labels."""
    cells = numbered(labels * (rows.arm.max() + 1) + rows.arm)
    of_cell, of_arm, of_label = (np.bincount(by, rows.counts)[by] for by in (cells, rows.arm, labels))
    statistic = rows.counts.sum() * (rows.counts @ (of_cell / of_arm / of_label) - 1)
    return bool(chdtrc(rows.arm.max() * labels.max(), statistic) < level)


def _alike_in_cells(rows: Rows, cells: Ints, level: float) -> bool:
    """The F test that an arm's rows are more alike within a cell than across its cells."""
    arms = rows.arm.max() + 1
    between, within = cells.max() + 1 - arms, len(cells) - cells.max() - 1
    if not (between and within):
        return False
    own = moments_by(rows.arm, arms, rows.residuals, rows.counts, 0.0)
    spreads = np.sqrt(own.scatters / np.maximum(np.bincount(rows.arm) - 1, 1))
    standard = (rows.residuals - own.means[rows.arm]) / np.where(spreads > 0, spreads, np.inf)[rows.arm]
    grouped = moments_by(cells, cells.max() + 1, standard, rows.counts, 0.0)
    ratio = (grouped.counts @ grouped.means**2 / between) / max(grouped.scatters.sum() / within, 1e-30)
    return bool(fdtrc(between, within, ratio) < level)


def _moves_differences(score: Score, rows: Rows, labels: Ints) -> bool:
    """Whether these clusters give the differences more variance than the rows do.

    A label that shifts all arms alike, such as an outcome that merely correlates, does not.
    """
    plain, level = replace(score, overlap=1.0), Level(0.05, 1)
    a, b = np.arange(len(score.means) - 1), np.arange(1, len(score.means))
    coarse, fine = (Clustered(plain, level, rows, by) for by in (labels, np.arange(len(labels))))
    (_, wide), (_, narrow), (_, freedom) = coarse.estimates(a, b), fine.estimates(a, b), coarse.counts(a, b)
    usable = np.isfinite(wide) & np.isfinite(narrow)
    if not usable.all():
        return True
    return bool(chdtrc(freedom.sum(), freedom @ (wide / narrow) ** 2) < 0.05)
