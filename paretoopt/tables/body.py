"""The rows of data below a header, column by column."""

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


@dataclass(frozen=True, eq=False)
class Body:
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
    if grid.separator and mark is None and not _fits_any_mark(frame[numeric], grid.separator):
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
    types = {}
    for c in set(range(len(header.names))).difference(columns.numeric):
        cells = header.cells(c)
        is_name = c in (*columns.arm, columns.metric, columns.ids)
        is_long = any(len(cell) > EXACT_DIGITS and cell.isdigit() for cell in cells)
        if is_name or is_long or not all(map(is_number, cells)):
            types[c] = "category" if 2 * len(set(cells)) <= len(cells) else object
    return types


def _fits_any_mark(numbers: pd.DataFrame, separator: str) -> bool:
    """Whether numbers that were parsed with a decimal point need no second look at their text."""
    if any(dtype.kind not in "fiub" for dtype in numbers.dtypes):
        return False
    return separator == "," or all(dtype.kind != "f" for dtype in numbers.dtypes)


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
