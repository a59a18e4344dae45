"""A grid of text cells, which is what every file format is turned into, and the table read from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count, islice

import numpy as np

from paretoopt.tables.request import all_such
from paretoopt_solvers.arrays import Bools, Floats, Ints

HEAD = 200
"""How many rows decide a table's layout."""
BATCH = 512
"""How many rows are handled at once."""

Row = list[str]
Batch = tuple[range, list[Row]]
"""Some rows and their numbers, which are counted from 1 as a spreadsheet does."""


def in_batches(rows: Iterable[Row]) -> Iterator[Batch]:
    rest = iter(rows)
    for start in count(1, BATCH):
        if not (batch := list(islice(rest, BATCH))):
            return
        yield range(start, start + len(batch)), batch


def is_filler(row: Row) -> bool:
    """Whether a row is blank, a comment, or a rule or fence from Markdown."""
    cells = [cell for cell in map(str.strip, row) if cell.strip("\0\x1a")]
    if all(len(cell) >= 3 and not cell.strip("-=:") for cell in cells):
        return True
    return len(cells) == 1 and row[0].lstrip().startswith(("# ", "```"))


def is_comment(row: Row) -> bool:
    """Whether a row of any width is commented out. Above the data, such a row may still be the header."""
    return bool(row) and row[0].startswith("# ")


@dataclass
class Sheet:
    """Rows that are read once."""

    batches: Iterator[Batch]
    separator: str | None = None
    """None in a workbook and in JSON, where a cell cannot slip into the next column."""
    name: str = ""
    column_names: list[str] | None = None
    """The keys of JSON records. Other formats have their names in one of the rows."""
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    """The row number and the column of each formula that was saved without its result."""
    head: list[tuple[int, Row]] = field(init=False)
    """The first rows that hold anything."""

    def __post_init__(self) -> None:
        self.head, taken = [], []
        while len(self.head) < HEAD and (batch := next(self.batches, None)):
            filled = (entry for entry in zip(*batch, strict=True) if not is_filler(entry[1]))
            self.head += islice(filled, HEAD - len(self.head))
            taken += [batch] if self.head else []
        self.batches = chain(taken, self.batches)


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
    """For each row, the number of its group, from 0."""


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """The n rows of data in a file."""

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
    cell_rows: Floats | None = None
    """For a long table, the number in the file of each cell's row, or NaN."""

    def rows_of(self, objective: int) -> Floats:
        """The number in the file of the row that holds each value of an objective."""
        return self.rows.astype(float) if self.cell_rows is None else self.cell_rows[:, objective]

    def refuse(self, objective: int, bad: Bools, reason: str) -> None:
        """Raise a `ValueError` that counts the rows whose value of an objective is bad, if there are any."""
        if rows := np.unique(self.rows_of(objective)[bad & ~np.isnan(self.values[:, objective])]).tolist():
            raise ValueError(f"row {rows[0]:.0f}: {reason}{all_such(list(map(int, rows)))}")
