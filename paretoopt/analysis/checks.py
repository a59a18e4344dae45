"""Refuse a table that the noise model rules out, or whose design allows no comparison."""

from __future__ import annotations

import numpy as np

from paretoopt.learning.statistics import new_statistics
from paretoopt.learning.validation import RowError, Validator
from paretoopt.noise.gaussian import LARGEST
from paretoopt.noise.resolved import ResolvedNoise
from paretoopt.tables.sheet import ParsedTable
from paretoopt.text import all_such, listing
from paretoopt_solvers.arrays import Bools, Floats, Ints


def check_rows(validator: Validator, arms: Ints, values: Floats, rows: Ints) -> None:
    """Refuse the rows that the noise model rules out, by their numbers in the file."""
    try:
        validator.many(arms, values)
    except RowError as error:
        refused = np.sort(rows[error.rows]).tolist()
        raise ValueError(f"row {rows[error.row]}: {error.reason}{all_such(refused)}") from None


def check_table(table: ParsedTable, noise: ResolvedNoise) -> None:
    present = ~np.isnan(table.values)
    for c in np.flatnonzero(~present.all(axis=0)):
        if lacking := np.setdiff1d(range(len(table.arms)), table.arm[present[:, c]]).tolist():
            raise ValueError(
                f"no row gives {table.objectives[c]!r} for {listing([table.arms[k] for k in lacking])}"
            )
    if table.block is not None and len(table.arms) > 1:
        cells = np.unique(table.block * len(table.arms) + table.arm)
        if len(cells) == table.block.max() + 1:
            raise ValueError(
                "no two arms share a value of --block, so its effects cannot be told from theirs. If each "
                "block is a cluster drawn at random for one arm, pass --unit in place of --block"
            )
    _check_failures(table, noise)
    if table.summaries is not None:
        _check_summaries(table, noise)
    elif table.cell_rows is None:
        check_rows(Validator(noise, new_statistics(*noise.sigma.shape)), table.arm, table.values, table.rows)
    else:
        _check_cells(table, noise, noise.impossible(noise.clipped(table.values)))


def _check_failures(table: ParsedTable, noise: ResolvedNoise) -> None:
    """A failed run is a rare outcome, which only a range allows for before it has come."""
    for c, value in table.failures.items():
        given = np.append(table.values[:, c], value)
        is_rate = (np.isin(given, (0, 1)) | np.isnan(given)).all()
        if not (noise.families[c].ranged or is_rate or not noise.sigma[:, c].any()):
            raise ValueError(
                f"--failed needs a range for {table.objectives[c]!r}, or an arm that fails now and then wins "
                "until its first failure shows. Pass noise=Bounded(LOW, HIGH) (--noise bounded:LOW:HIGH), "
                "with limits that hold every outcome and the failed value"
            )


def _check_cells(table: ParsedTable, noise: ResolvedNoise, impossible: Bools) -> None:
    """The checks of single values, for a table whose rows are not whole samples."""
    for c, (name, family) in enumerate(zip(table.objectives, noise.families, strict=True)):
        values = table.values[:, c]
        present = np.flatnonzero(~np.isnan(values))
        first = values[present[np.unique(table.arm[present], return_index=True)[1]]]
        varies = values != first[table.arm]
        if table.summaries is not None:
            varies |= table.summaries.sds[:, c] > 0
        table.refuse(c, np.abs(values) >= LARGEST, f"{name!r} is too large to square; rescale it")
        table.refuse(c, impossible[:, c], f"{name!r} must be {family.support} under its noise model")
        table.refuse(c, varies & (noise.sigma[table.arm, c] == 0), f"{name!r} has sigma 0, but it varies")


def _check_summaries(table: ParsedTable, noise: ResolvedNoise) -> None:
    assert table.summaries is not None
    impossible = (table.values < noise.low) | (table.values > noise.high)
    for c, (name, family) in enumerate(zip(table.objectives, noise.families, strict=True)):
        if family.clip:
            raise ValueError(f"{name!r} is to be clipped, which takes the samples and not their summaries")
        if c in table.summaries.rates and family.known_scale and not (family.ranged or family.poisson):
            raise ValueError(
                f"{name!r} has no --sd, so it is a rate, but its noise model is not one of rates"
            )
        if family.binary or family.poisson:
            successes = table.values[:, c] * table.summaries.counts[:, c]
            reason = f"{name!r} times its count is not whole. For a rounded rate, leave out its --sd"
            table.refuse(c, ~np.isclose(successes, successes.round(), rtol=1e-12, atol=1e-6), reason)
        table.refuse(c, table.summaries.sds[:, c] >= LARGEST, f"the sd of {name!r} is too large to square")
    _check_cells(table, noise, impossible)
