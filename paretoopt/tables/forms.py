"""Failed runs, summaries and long tables, brought into the form of a row for each sample."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from paretoopt.tables.request import MAX_OBJECTIVES, Request, matches, position
from paretoopt.tables.sheet import ParsedTable, Summaries
from paretoopt_solvers.arrays import Bools, Floats, Ints


def among(names: Iterable[str], wanted: Iterable[str]) -> Bools:
    """Which names match any that is wanted."""
    names = list(names)
    return np.isin(np.arange(len(names)), [n for name in wanted for n in matches(name, names)])


def widened(table: ParsedTable, measures: list[str], measure: Ints, request: Request) -> ParsedTable:
    """A long table with a column for each measure. `measure` has each row's position in `measures`.

    The first measurements of each kind, of one arm in one block, share a row; so do the second, and so on.
    Where some kinds are fewer, their cells are NaN.
    """
    objectives = list(request.objectives or measures)
    if len(objectives) > MAX_OBJECTIVES:
        raise ValueError(
            f"column {request.metric!r} names {len(objectives):,} measures, and the limit is "
            f"{MAX_OBJECTIVES}. Choose some with --objectives"
        )
    chosen = [position(name, measures, "--objectives", "measures") for name in objectives]
    if len(set(chosen)) < len(chosen):
        raise ValueError("--objectives names a measure twice")
    columns = np.full(len(measures), -1)
    columns[chosen] = range(len(chosen))
    kept = np.flatnonzero(columns[measure] >= 0)
    column = columns[measure[kept]]
    cell = table.arm[kept] + (0 if table.block is None else table.block[kept] * len(table.arms))
    if table.unit is not None:
        cell = _numbered(cell) * (table.unit.max() + 1) + table.unit[kept]
    cell = _numbered(cell)
    turn = _turns(cell * len(chosen) + column)
    _, first, row = np.unique(turn * (cell.max() + 1) + cell, return_index=True, return_inverse=True)

    def spread(entries: Floats) -> Floats:
        wide = np.full((len(first), len(chosen)), np.nan)
        wide[row, column] = entries[kept, 0]
        return wide

    sums, whole = table.summaries, len(kept) == len(first) * len(chosen)
    return replace(
        table,
        objectives=tuple(objectives),
        arm=table.arm[kept[first]],
        rows=table.rows[kept[first]],
        block=None if table.block is None else table.block[kept[first]],
        values=spread(table.values),
        summaries=sums and Summaries(spread(sums.counts), spread(sums.sds)),
        cell_rows=spread(table.rows_of(0)[:, None]),
        unit=None if table.unit is None else table.unit[kept[first]],
        groupings=[replace(g, labels=_numbered(g.labels[kept[first]])) for g in table.groupings if whole],
    )


def _numbered(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _turns(keys: Ints) -> Ints:
    """For each key, how often it has come before."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns


def with_failures(table: ParsedTable, request: Request) -> ParsedTable:
    """The table with the declared value in each empty cell."""
    values = table.values.copy()
    for name, value in request.failed.items():
        c = position(name, table.objectives, "--failed")
        empty = np.isnan(values[:, c]) & ~np.isnan(table.rows_of(c))
        values[empty, c] = value
        table.remarks.append(f"failed runs, whose {name!r} counts as {value:g}: {empty.sum():,}")
    return replace(table, values=values)


def checked_summaries(table: ParsedTable, request: Request) -> ParsedTable:
    """The table with a mean and a standard deviation in each cell. An objective with no sd is a rate."""
    assert table.summaries is not None
    values, counts, sds = table.values.copy(), table.summaries.counts, table.summaries.sds.copy()
    totals = [position(name, table.objectives, "--totals") for name in request.totals]
    no_sd = np.flatnonzero(np.isnan(sds).all(axis=0) & (counts > 1).any(axis=0)).tolist()
    rates, bare = [c for c in no_sd if c not in totals], [c for c in no_sd if c in totals]
    for c, name in enumerate(table.objectives):
        n = counts[:, c]
        table.refuse(
            c, (n < 1) | (n % 1 != 0) | (n > 1e15), "the count must be a whole number from 1 to 1e15"
        )
        if c in totals:
            values[:, c] /= n
        if c in bare:
            continue
        if c in rates:
            values[:, c] = _successes(table, c, n) / n
            sds[:, c] = np.sqrt(values[:, c] * (1 - values[:, c]) * n / np.maximum(n - 1, 1))
        table.refuse(
            c, (n > 1) & ~(sds[:, c] >= 0), f"the standard deviation of {name!r} is missing or negative"
        )
        sds[~(n > 1), c] = 0.0
    return replace(table, values=values, summaries=Summaries(counts, sds, tuple(rates), tuple(bare)))


def _successes(table: ParsedTable, c: int, counts: Floats) -> Floats:
    """The number of successes in each row, from that number itself or from their share."""
    name, values = table.objectives[c], table.values[:, c]
    given = values[~np.isnan(values)]
    no_rate = f"{name!r} has no --sd, so it must be a share from 0 to 1, or a number of successes"
    if (given % 1 == 0).all():
        table.refuse(c, (values < 0) | (values > counts), f"{no_rate} up to the count")
        if given.max() == 1:
            either = f"the 1 in {name!r} could be one success or all. Give shares, or numbers of successes"
            table.refuse(c, (values == 1) & (counts > 1), f"{either} that are not all 0 or 1")
        table.remarks.append(f"{name!r} has no --sd, and was read as a number of successes")
        return values
    table.refuse(c, (values < 0) | (values > 1), no_rate)
    step = next((10.0**-n for n in range(1, 6) if np.allclose(given, given.round(n), 0, 1e-12)), 1e-6)
    successes = (values * counts).round()
    table.refuse(c, np.abs(successes / counts - values) > 0.501 * step, f"{no_rate}; no such number gives it")
    errors = np.sqrt(values * (1 - values) / counts)
    if ((step * counts > 1) & (step > errors) & (errors > 0)).any():
        table.notes.append(
            f"The shares in {name!r} are given to {step:g}, which is coarser than their standard error. "
            "If they were rounded, give the numbers of successes."
        )
    return successes
