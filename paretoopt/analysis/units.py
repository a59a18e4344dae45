"""A table with one row for each unit that the user named."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from paretoopt.analysis.samples import moments_by
from paretoopt.tables.labels import ranked
from paretoopt.tables.sheet import ParsedTable


def by_units(table: ParsedTable) -> tuple[ParsedTable, tuple[float, float]]:
    """An arm's rows of one unit, in one block, become their mean. Summaries keep their counts.

    With the table come the fewest and the most samples in such a mean.
    """
    if table.unit is None:
        return table, (1, 1)
    keys = table.unit if table.block is None else ranked(table.unit * (table.block.max() + 1) + table.block)
    _, first, row = np.unique(keys * len(table.arms) + table.arm, return_index=True, return_inverse=True)
    row, first = ranked(first)[row], np.sort(first)  # In order of first appearance.
    sums = table.summaries
    values, counts, sds = np.full((3, len(first), len(table.objectives)), np.nan)
    for c, column in enumerate(table.values.T):
        has = ~np.isnan(column)
        sizes = np.ones(has.sum()) if sums is None else sums.counts[has, c]
        scatters = 0.0 if sums is None else (sizes - 1) * np.nan_to_num(sums.sds[has, c]) ** 2
        units = moments_by(row[has], len(first), column[has], sizes, scatters)
        values[:, c], counts[:, c] = np.where(units.counts > 0, units.means, np.nan), units.counts
        sds[:, c] = np.sqrt(units.scatters / np.maximum(units.counts - 1, 1))
    averaged = replace(
        table,
        arm=table.arm[first],
        values=values,
        rows=table.rows[first],
        unit=table.unit[first],
        block=None if table.block is None else table.block[first],
        summaries=sums and replace(sums, counts=counts, sds=sds),
        cell_rows=None if table.cell_rows is None else table.cell_rows[first],
        groupings=[
            replace(grouping, labels=grouping.labels[first])
            for grouping in table.groupings
            if (grouping.labels[first][row] == grouping.labels).all()
        ],
    )
    return averaged, (counts[counts > 0].min(), counts.max())
