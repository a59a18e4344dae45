"""A grid of cells, which is what every file format is turned into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from paretoopt.tables.cells import Stored
from paretoopt_solvers.arrays import Bools, Floats, Ints

HEAD = 200
"""How many rows decide a table's layout."""

Row = list[str]


def is_filler(row: Row) -> bool:
    """Whether a row is blank, a comment in one cell, or a rule or fence from Markdown."""
    cells = [cell for cell in row if cell.strip()]
    is_remark = len(cells) == 1 and row[0].lstrip().startswith(("# ", "```"))
    return is_remark or all(map(is_rule, cells))


def is_rule(cell: str) -> bool:
    """Whether a cell is blank, or a line such as `:---`."""
    cell = cell.strip()
    return not cell or (len(cell) >= 3 and not cell.strip("-=:"))


def is_comment(row: Row) -> bool:
    """Whether a row of any width is commented out. Above the data, such a row may still be the header."""
    return bool(row) and row[0].startswith("# ")


def text_of(cell: Any) -> str:
    """A cell of any type as text. A number stays marked as one."""
    if isinstance(cell, str):
        return cell
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, timedelta | np.timedelta64):
        return str(pd.Timedelta(cell))
    return Stored(cell) if isinstance(cell, Real | Decimal) and not isinstance(cell, bool) else str(cell)


class Column:
    """The cells of one column. Each distinct text is looked at once, however many rows hold it."""

    def __init__(self, series: pd.Series) -> None:
        self.series = series
        self.is_typed: bool = series.dtype.kind in "fiubm"
        """Whether the cells are numbers or durations already."""

    def numbers(self) -> Floats:
        """The values of a typed column, with NaN for an empty cell. Durations are in seconds."""
        series = self.series.dt.total_seconds() if self.series.dtype.kind == "m" else self.series
        return series.to_numpy(float, na_value=np.nan)

    @cached_property
    def factors(self) -> tuple[Ints, pd.Index]:
        """For each row the position of its cell, and the cells in order of first appearance."""
        series = self.series
        if series.dtype == object and pd.api.types.infer_dtype(series) != "string":
            series = pd.Series(list(map(text_of, series)), dtype=object)
        return pd.factorize(series, use_na_sentinel=False)

    @cached_property
    def distinct(self) -> tuple[Ints, list[str]]:
        """The same, with the cells as text."""
        codes, cells = self.factors
        return codes, [cell if type(cell) is str else text_of(cell) for cell in cells.tolist()]

    def where(self, test: Any) -> Bools:
        """Which rows have a text that passes a test."""
        codes, cells = self.distinct
        return np.fromiter(map(test, cells), bool, len(cells))[codes]


@dataclass
class Grid:
    """Rows of cells under their numbers, which count from 1 as a spreadsheet does."""

    head: dict[int, Row]
    """The first rows that hold anything, as text."""
    frame: Any = None
    """All the rows, with the columns 0, 1, … Delimited text is parsed only when its header is known."""
    name: str = ""
    column_names: list[str] | None = None
    """Those of a data frame or of JSON records. Other formats have their names in one of the rows."""
    separator: str | None = None
    lists: list[int] = field(default_factory=list)
    """The columns whose cells are lists of numbers, the longest first."""
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    """The row number and the column of each formula that was saved without its result."""


def head_of(rows: Iterable[tuple[int, Row]]) -> dict[int, Row]:
    """The first of some numbered rows that hold anything."""
    return dict(islice((entry for entry in rows if not is_filler(entry[1])), HEAD))
