"""Columns to numbers, under one decimal mark for the whole table."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paretoopt.tables.cells import (
    is_duration,
    is_infinite,
    is_missing,
    is_word,
    number,
    seconds,
    truth,
    value,
)
from paretoopt.tables.grid import Column, text_of
from paretoopt.tables.request import tidy
from paretoopt.text import all_such
from paretoopt_solvers.arrays import Bools, Floats, Ints

Reading = Callable[[str, str], float]
"""From the text of a cell and a decimal mark to its value."""


class Cell(NamedTuple):
    """A cell, as a message names it."""

    row: int
    column: str
    text: str

    @property
    def place(self) -> str:
        return f"row {self.row}, column {self.column!r}"


class Mark(NamedTuple):
    """A table's decimal mark, and the cell that shows it unless --decimal did."""

    sign: str
    witness: Cell | None = None


@dataclass(frozen=True)
class NumberColumn:
    """A column that must hold numbers, and what else it may hold."""

    name: str
    cells: Column
    read: Reading
    may_be_empty: Bools | bool = False
    may_be_infinite: bool = False
    is_guessed: bool = False
    """Whether it is an objective that nobody asked for."""


def reading_for(cells: Iterable[str]) -> Reading:
    """How to read a column, going by its first cell that holds anything."""
    first = next((cell for cell in cells if not (is_missing(cell) or is_infinite(cell))), "")
    return truth if is_word(first) else seconds if is_duration(first) else number


def evident_mark(cells: Iterable[Cell]) -> Mark | None:
    """The mark of the first cell that has a value under only one."""
    for cell in cells:
        if "." in cell.text or "," in cell.text:
            fitting = [sign for sign in ".," if not math.isnan(value(cell.text, sign))]
            if len(fitting) == 1:
                return Mark(fitting[0], cell)
    return None


def settled_mark(columns: Sequence[NumberColumn], rows: Ints, separator: str | None) -> Mark:
    """The mark of a table whose first rows fit both. If all rows do, it is the point or it must be named.

    1.234 is taken at its word, except where points often group thousands: between semicolons, or in a
    column whose other cells are whole numbers.
    """
    texts = [list(_distinct_cells(column, rows)) for column in columns if not column.cells.is_typed]
    if mark := evident_mark(cell for cells in texts for cell in cells):
        return mark
    for cells in texts:
        gaps = [abs(value(cell.text, ".") - value(cell.text, ",")) for cell in cells]
        mixed = 0 in gaps and separator != ","
        for cell, gap in zip(cells, gaps, strict=True):
            if gap > 0 and ("," in cell.text or separator == ";" or mixed):
                raise ValueError(
                    f"{cell.place}: {tidy(cell.text)!r} could be {value(cell.text, '.'):g} or "
                    f"{value(cell.text, ','):g}. Say which with --decimal point or --decimal comma"
                )
    return Mark(".")


def _distinct_cells(column: NumberColumn, rows: Ints) -> Iterator[Cell]:
    codes, cells = column.cells.distinct
    first_rows = rows[np.unique(codes, return_index=True)[1]].tolist()
    return (Cell(row, column.name, text) for row, text in zip(first_rows, cells, strict=True))


def read_numbers(columns: Sequence[NumberColumn], rows: Ints, mark: Mark) -> list[Floats]:
    """The values of each column, with NaN in an empty cell. Any cell that is not allowed is refused."""
    numbers, faults = zip(*(_values(column, mark.sign) for column in columns), strict=True)
    bad = np.logical_or.reduce(faults)
    if bad.any():
        n = int(bad.argmax())
        column = next(column for column, fault in zip(columns, faults, strict=True) if fault[n])
        cell = Cell(int(rows[n]), column.name, tidy(text_of(column.cells.series.iloc[n])))
        complaint = _complaint(cell, column.read, mark, is_first=n == 0)
        if column.is_guessed:
            complaint += ". If that column is no objective, name those that are with --objectives"
        raise ValueError(complaint + all_such(np.unique(rows[bad]).tolist()))
    return list(numbers)


def _values(column: NumberColumn, sign: str) -> tuple[Floats, Bools]:
    """The values, and which are not allowed."""
    if column.cells.is_typed:
        values = column.cells.numbers()
    else:
        codes, cells = column.cells.distinct
        values = np.array([column.read(cell, sign) for cell in cells])[codes]
    bad = ~np.isfinite(values)
    if bad.any():
        empty = Column(column.cells.series[bad]).where(is_missing)
        allowed = np.isinf(values) & column.may_be_infinite
        allowed[bad] |= empty & np.broadcast_to(column.may_be_empty, len(bad))[bad]
        bad &= ~allowed
    return values, bad


def _complaint(cell: Cell, read: Reading, mark: Mark, is_first: bool) -> str:
    text = repr(cell.text[:60])
    if is_missing(cell.text):
        return (
            f"{cell.place}{f': {text} has no value' if cell.text else ' is empty or NA'}. Fill it in, "
            f"leave the row out with --skip-rows {cell.row}, or give `analyze` the value of a failed run "
            "with --failed"
        )
    if math.isfinite(read(cell.text, "," if mark.sign == "." else ".")):
        if mark.witness is None:
            return f"{cell.place}: {text} does not have the decimal mark that --decimal names"
        return (
            f"{mark.witness.place} has {tidy(mark.witness.text)!r}, but {cell.place} has {text}. "
            "Use one decimal mark throughout"
        )
    if read is seconds:
        return (
            f"{cell.place}: {text} is not a duration such as 1.2s or 1:34:21, as the column's first cell is"
        )
    if read is truth:
        return f"{cell.place}: {text} is not yes, no, true or false, as the column's first cell is"
    header = f". If that row is the header, pass --header-row {cell.row}" if is_first else ""
    return (
        f"{cell.place}: {text} is not a finite number. Correct it, or leave the row out with "
        f"--skip-rows {cell.row}{header}"
    )
