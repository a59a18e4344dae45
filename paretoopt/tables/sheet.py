"""The table that is read from a file or a data frame: arms, numbers and labels, row by row."""

from dataclasses import dataclass, field

import numpy as np

from paretoopt.text import all_such
from paretoopt_solvers.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Summaries:
    """For each cell of a table of means, the number and the standard deviation of the samples behind it."""

    counts: Floats
    sds: Floats
    """NaN throughout for an objective in `bare`."""
    rates: tuple[int, ...] = ()
    """The objectives whose samples are all 0 or 1."""
    bare: tuple[int, ...] = ()
    """The objectives given as totals with no standard deviation. Only their rows show their spread."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column that is neither an arm's name nor an objective, and may sort the rows into groups."""

    name: str
    examples: list[str]
    """The distinct cells of its first rows."""
    labels: Ints
    """For each row, the number of its group, from 0. Numbers are in order of value."""

    def is_crossed_with(self, arm: Ints) -> bool:
        """Whether there are several groups, and each has exactly one row of each of several arms."""
        arms, groups = arm.max() + 1, self.labels.max() + 1
        if min(arms, groups) < 2 or len(arm) != arms * groups:
            return False
        return bool(np.bincount(self.labels * arms + arm).max() == 1)


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """The n rows of data that `read_table` has found in a file or a data frame.

    Examples:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"arm": ["old", "new", "old"], "gain": [1.5, 2.5, 0.5]})
        >>> table = po.tables.read_table(frame, po.tables.Request())
        >>> table.arms, table.arm.tolist(), table.values.tolist()
        (('old', 'new'), [0, 1, 0], [[1.5], [2.5], [0.5]])
    """

    arms: tuple[str, ...]
    """In order of first appearance."""
    objectives: tuple[str, ...]
    arm: Ints
    """For each row, its position in `arms`."""
    values: Floats
    """n×d. A cell is NaN only where a long table has fewer measurements of one kind than of another."""
    rows: Ints
    """For each row, its number in the file."""
    weights: Floats | None
    ids: list[str] | None
    arm_columns: list[str]
    groupings: list[Grouping]
    remarks: list[str]
    """What the reader chose, such as an encoding. These cast no doubt on a result."""
    notes: list[str] = field(default_factory=list)
    """A sentence for each sign that the rows or the columns are not what they were taken for."""
    block: Ints | None = None
    """For each row, the position of its block, in order of first appearance."""
    block_columns: list[str] = field(default_factory=list)
    unit: Ints | None = None
    """For each row, the position of its unit's label. Two arms may have the same label."""
    unit_columns: list[str] = field(default_factory=list)
    folds: int | None = None
    """How many folds each cross-validation has, if the blocks or the samples of a row are folds."""
    summaries: Summaries | None = None
    failures: dict[int, float] = field(default_factory=dict)
    """The value that a failed run was given, by the position of the objective."""
    cell_rows: Floats | None = None
    """For a long table, the number in the file of each cell's row, or NaN."""
    source: str = "the table"
    """What a message calls it."""

    def rows_of(self, objective: int) -> Floats:
        """The number in the file of the row that holds each value of an objective."""
        return self.rows.astype(float) if self.cell_rows is None else self.cell_rows[:, objective]

    def refuse(self, objective: int, bad: Bools, reason: str) -> None:
        """Raise a `ValueError` that counts the rows whose value of an objective is bad, if there are any."""
        if rows := np.unique(self.rows_of(objective)[bad & ~np.isnan(self.values[:, objective])]).tolist():
            raise ValueError(f"row {rows[0]:.0f}: {reason}{all_such(list(map(int, rows)))}")
