"""Rows that another column groups, and summary rows that vary more than their counts allow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from paretoopt.analysis.dependence.regrouping import EVERY_ARM, Regrouping
from paretoopt.analysis.methods.base import Level
from paretoopt.analysis.methods.clusters import Clustered
from paretoopt.analysis.samples import Rows, Score, moments_by
from paretoopt.notes.column import Finding
from paretoopt.tables.design import names_draws
from paretoopt.tables.labels import ranked
from paretoopt.tables.request import flag
from paretoopt.tables.sheet import Grouping, ParsedTable
from paretoopt_solvers.arrays import Floats, Ints

FALSE_ALARMS = 0.005
"""The share of clean tables in which the tests of the columns, or those of the summary rows, may fire."""
_FEW_STRATA = 4
"""So few values, if the arms share them, are fixed strata such as platforms, unless named as seeds are."""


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
        yield Regrouping(Finding("rows", EVERY_ARM, seen), f"each {units} counts as one sample", labels)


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


def by_columns(score: Score, rows: Rows, groupings: list[Grouping], of_means: bool) -> Iterator[Regrouping]:
    """Other columns whose values are units that rows share, or strata that the arms meet unequally often.

    A shift that a unit gives all arms alike cancels in a difference, but not in the intervals `of_means`.
    """
    for grouping in groupings:
        labels, level = ranked(grouping.labels[rows.index]), FALSE_ALARMS / len(groupings)
        cells = ranked(labels * len(score.means) + rows.arm)
        if cells.max() < len(score.means):  # A property of the arms, such as a setting.
            continue
        name, ignore = grouping.name, flag("--ignore", [grouping.name])
        arms_with = np.bincount(labels[np.unique(cells, return_index=True)[1]])
        shared = np.average(arms_with[labels] > 1, weights=rows.counts) > 0.5
        if shared and rows.block is None and not of_means and _mixes_differ(rows, labels, level):
            outcome = (
                f"a lead must also hold within its values. If {name!r} was fixed before the arms acted, "
                f"pass {flag('--block', [name])}; if it is an outcome, {ignore}"
            )
            seen = f"was measured on unequal mixes of column {name!r}"
            yield Regrouping(Finding("mix", EVERY_ARM, seen), outcome, labels, strata=True)
        if shared and len(arms_with) <= _FEW_STRATA and not names_draws(name):
            continue
        if _alike_in_cells(rows, cells, level / len(score.weights)) and (
            of_means or not shared or _moves_differences(score, rows, labels)
        ):
            outcome = (
                "a claim must also hold with its values as the samples. "
                f"If it is an outcome, or if these values are all that matter, pass {ignore}"
            )
            yield Regrouping(Finding("groups", EVERY_ARM, f"is grouped by column {name!r}"), outcome, labels)


def _mixes_differ(rows: Rows, labels: Ints, level: float) -> bool:
    """Pearson's test that each arm has the same shares of the labels."""
    cells = ranked(labels * (rows.arm.max() + 1) + rows.arm)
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
