"""Rows that repeat or resemble the rows before them, and the batches in which they no longer do."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from paretoopt.analysis.assumptions import column_of
from paretoopt.analysis.dependence.regrouping import EVERY_ARM, Regrouping
from paretoopt.analysis.samples import Rows, moments_by
from paretoopt.notes import order, ties
from paretoopt.notes.column import Column, Finding
from paretoopt.tables.labels import ranked
from paretoopt_solvers.arrays import Floats, Ints

_ORDER_LEVEL = 0.001
"""The share of clean tables in which each of the six tests of the order may fire."""
_SERIAL_LEVEL = 0.004
"""The same for autocorrelation without blocks, where nothing cancels it and a miss costs most."""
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


def by_order(rows: Rows, sigma: Floats, objectives: int) -> Iterator[Regrouping]:
    """Copies of a few results, or else drift and autocorrelation. `sigma` is 0 for the exact arms."""
    if (column := column_of(rows, sigma, objectives)) is None:
        return
    if rows.block is None and (copies := ties.repeats(column)):
        labels = np.where(np.isin(rows.arm, copies.arms), ranked(rows.values), np.arange(len(rows.arm)))
        outcome = "equal values count as one sample. Keep one row for each result"
        yield Regrouping(copies, outcome, ranked(labels * len(sigma) + rows.arm))
    if rows.block is None:
        yield from _batches_in_arms(rows, sigma, objectives)
    # Paired outcomes of 0 and 1 that were written out from their counts have a run for each of the four.
    elif np.count_nonzero(np.diff(column.values)) > 3 and (finding := _serial(column, objectives)):
        halvings = max(_halvings(column, arms) for arms in (finding.arms, EVERY_ARM))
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
    while column := column_of(rows, left, objectives):
        if not (finding := _serial(column, objectives, _SERIAL_LEVEL)):
            return
        # Where half of the arms show it, the others were most likely measured in the same way.
        arms = finding.arms if 0 < 2 * len(finding.arms) < len(column.arms) else column.arms
        batches = counts.copy()
        halvings = max(_halvings(column, among) for among in (finding.arms, arms))
        batches[arms] = _batches(counts[arms], halvings)
        labels = turns * batches[rows.arm] // counts[rows.arm]
        yield Regrouping(finding, _batched("rows", batches[arms]), labels * len(counts) + rows.arm)
        left[arms] = 0.0


def _serial(column: Column, objectives: int, level: float = _ORDER_LEVEL) -> Finding | None:
    if column.counts.max() < _LEAST_SERIES:
        return None
    column.level = _ORDER_LEVEL / objectives
    drift = order.trend(column)
    column.level = level / objectives
    return drift or order.autocorrelation(column)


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
