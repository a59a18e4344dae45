"""The rows of data below a header, column by column."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from paretoopt.tables.cells import MISSING, is_number
from paretoopt.tables.columns import Columns
from paretoopt.tables.grid import Column, Grid, Plan, is_rule, text_of
from paretoopt.tables.header import Header
from paretoopt.tables.labels import EXACT_DIGITS
from paretoopt.tables.numbers import Cell, Mark, evident_mark
from paretoopt.tables.request import Layout, Request, spans
from paretoopt_solvers.arrays import Bools, Ints

_LIKE_A_VALUE = re.compile(r"[\s\d.,e+-]*(inf|infinity|nan|true|false)?\s*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Body:
    """The rows of data, before their cells are read as labels and numbers."""

    rows: Ints
    """The number of each row in the file."""
    columns: list[Column]
    mark: Mark | None
    """None if the first rows do not show it."""

    def only(self, kept: Bools) -> "Body":
        if kept.all():
            return self
        return Body(self.rows[kept], [Column(column.series[kept]) for column in self.columns], self.mark)


def read_body(
    grid: Grid, header: Header, columns: Columns, request: Request, layout: Layout, remarks: list[str]
) -> Body:
    """Parse the rows, and leave out those that are skipped, blank or comments."""
    width, numeric = len(header.names), columns.numeric
    first_cells = (Cell(n, header.names[c], row[c]) for n, row in header.body.items() for c in numeric)
    mark = Mark(layout.decimal) if layout.decimal else evident_mark(first_cells)
    plan = Plan(
        types=_text_types(header, columns),
        mark=mark.sign if mark else ".",
        numbers=numeric,
        missing=MISSING if request.failed or request.count else [""],
        skipped=layout.skip_rows,
        last_number=max((c for c in range(width) if is_number(header.first[c])), default=0),
        last_used=max(columns.used),
    )
    first_row = header.row + 1
    while first_row in layout.skip_rows:
        first_row += 1
    frame = grid.parse(first_row, width, plan)
    unsure = numeric if mark is None and grid.separator else []
    if not all(_is_plain(frame[c], header.cells(c), grid.separator) for c in unsure):
        frame = grid.parse(
            first_row, width, replace(plan, types={**plan.types, **dict.fromkeys(numeric, object)})
        )
    body = Body(np.asarray(frame.index), [Column(frame[c]) for c in range(width)], mark)
    kept = ~_blank(body, numeric[0])
    if layout.skip_rows:
        kept &= ~np.isin(body.rows, list(layout.skip_rows))
    if grid.column_names is None:
        kept &= ~_comments(body, kept, remarks)
    if not kept.any():
        raise ValueError("there are no rows of data")
    return body.only(kept)


def _text_types(header: Header, columns: Columns) -> dict[int, Any]:
    """The columns whose spelling matters, or whose labels are too long to be numbers."""
    types: dict[int, Any] = {}
    for c in (c for c in (*columns.arm, columns.metric) if c is not None):
        # Categories are the quickest, but pandas converts them if they all look like values.
        has_text = not all(map(_LIKE_A_VALUE.fullmatch, header.cells(c)))
        types[c] = "category" if has_text else object
    for c in (*columns.block, *columns.unit, *columns.others):
        if any(len(cell) > EXACT_DIGITS and cell.isdigit() for cell in header.cells(c)):
            types[c] = object
    return types if columns.ids is None else types | {columns.ids: object}


def _is_plain(numbers: pd.Series, first_cells: list[str], separator: str | None) -> bool:
    """Whether a column that was parsed with a decimal point needs no second look at its text.

    Points may group thousands between semicolons, or in a column where some cells have none.
    """
    if numbers.dtype.kind != "f" or separator == ",":
        return numbers.dtype.kind in "fiub"
    values = numbers.to_numpy()
    all_have_points = all("." in cell for cell in first_cells) and np.mean(values == values.round()) < 0.01
    return separator != ";" and bool(all_have_points)


def _blank(body: Body, first: int) -> Bools:
    """The rows that hold nothing, or a rule. Few are left to look at after the `first` column."""
    column = body.columns[first]
    blank = column.series.isna().to_numpy(copy=True) if column.is_typed else column.where(is_rule)
    for column in body.columns if blank.any() else ():
        blank[blank] = Column(column.series[blank]).where(is_rule)
    return blank


def _comments(body: Body, kept: Bools, remarks: list[str]) -> Bools:
    """The rows that start with `# `, or with the fence of Markdown."""
    first, *others = body.columns
    if first.is_typed:
        return np.zeros(len(kept), bool)
    comments = first.where(lambda cell: cell.startswith(("# ", "```")))
    with_numbers = [
        int(body.rows[n])
        for n in np.flatnonzero(comments & kept)
        if any(is_number(text_of(column.series.iloc[n])) for column in others)
    ]
    if with_numbers:
        remarks.append(f"rows that start with '# ' were passed over as comments: {spans(with_numbers)}")
    return comments
