"""Long tables, failed runs and infinite values, brought into the form of a row of numbers for each sample."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from paretoopt.tables.labels import Labels, crossed, ranked
from paretoopt.tables.request import MAX_OBJECTIVES, Request, matches, position
from paretoopt.tables.sheet import ParsedTable
from paretoopt_solvers.arrays import Floats, Ints

if TYPE_CHECKING:
    from paretoopt.noise.resolved import ResolvedNoise


def among(names: Sequence[str], wanted: Iterable[str]) -> list[bool]:
    """Which names match any that is wanted."""
    found = {n for name in wanted for n in matches(name, names)}
    return [n in found for n in range(len(names))]


def taken(column: Floats, cells: Ints) -> Floats:
    """The entries of a column at some positions, with NaN where the position is −1."""
    return np.append(column, np.nan)[cells]


def widened(table: ParsedTable, measures: Labels, request: Request) -> tuple[ParsedTable, Ints]:
    """A long table with a column for each measure, and the position of each of its cells in the long one.

    The first measurements of each kind, of one arm in one block and unit, share a row; so do the second, and
    so on. Where some kinds are fewer, their cells are NaN and come from the position −1.
    """
    objectives = list(request.objectives or measures.names)
    if len(objectives) > MAX_OBJECTIVES:
        raise ValueError(
            f"column {request.metric!r} names {len(objectives):,} measures, and the limit is "
            f"{MAX_OBJECTIVES}. Choose some with --objectives"
        )
    chosen = [position(name, measures.names, "--objectives", "measures") for name in objectives]
    if len(set(chosen)) < len(chosen):
        raise ValueError("--objectives names a measure twice")
    column = np.argsort(chosen)[measures.codes]
    cell = crossed(*(labels for labels in (table.arm, table.block, table.unit) if labels is not None))
    cells = _matched(cell, column, len(chosen))
    first = cells.view(np.uint64).min(axis=0).view(np.int64)  # Without its sign, −1 is the largest.
    order = np.argsort(first)  # That of the file, in which drift would show.
    cells, first = cells.T[order], first[order]
    wide = replace(
        table,
        objectives=tuple(objectives),
        arm=table.arm[first],
        rows=table.rows[first],
        block=None if table.block is None else table.block[first],
        unit=None if table.unit is None else table.unit[first],
        values=taken(table.values[:, 0], cells),
        cell_rows=taken(table.rows, cells),  # type: ignore[arg-type]
        groupings=[replace(grouping, labels=ranked(grouping.labels[first])) for grouping in table.groupings],
    )
    return wide, cells


def _matched(cell: Ints, column: Ints, columns: int) -> Ints:
    """For each column, the positions of its measurements. Those at one index are from one cell."""
    cell = cell.astype(np.min_scalar_type(cell.max() + 1))  # NumPy sorts small integers in linear time.
    places = [np.flatnonzero(column == c) for c in range(columns)]
    counts = [np.bincount(cell[place], minlength=cell.max() + 1) for place in places]
    depths = np.max(counts, axis=0)
    matched = np.full((columns, depths.sum()), -1)
    for c, (place, count) in enumerate(zip(places, counts, strict=True)):
        gaps = depths - count
        rows = np.arange(len(place)) + np.repeat(np.cumsum(gaps) - gaps, count)
        matched[c, rows] = place[np.argsort(cell[place], kind="stable")]
    return matched


def with_failures(table: ParsedTable, request: Request) -> ParsedTable:
    """The table with the declared value in each cell that is empty or infinite."""
    values = table.values.copy()
    failures = {position(name, table.objectives, "--failed"): value for name, value in request.failed.items()}
    for c, value in failures.items():
        failed = ~np.isfinite(values[:, c]) & ~np.isnan(table.rows_of(c))
        values[failed, c] = value
        table.remarks.append(
            f"failed runs, whose {table.objectives[c]!r} counts as {value:g}: {failed.sum():,}"
        )
    return replace(table, values=values, failures=failures)


def with_limits(table: ParsedTable, noise: "ResolvedNoise") -> ParsedTable:
    """The table with the limit of a clipped range in place of an infinity. Any other infinity is refused."""
    infinite = np.isinf(table.values)
    if not infinite.any():
        return table
    values = np.where(infinite, noise.clipped(table.values), table.values)
    for c, name in enumerate(table.objectives):
        table.refuse(
            c,
            np.isinf(values[:, c]),
            f"{name!r} is not a finite number. Give it a range, as in --noise clipped:LOW:HIGH, "
            "and it counts as the limit. Or give the value of a failed run with --failed",
        )
    return replace(table, values=values)
