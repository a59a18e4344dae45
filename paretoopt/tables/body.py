"""The rows of data below a header, column by column."""

from dataclasses import dataclass

import numpy as np

from paretoopt.tables.cells import is_number
from paretoopt.tables.columns import Columns
from paretoopt.tables.delimited import parse_body
from paretoopt.tables.grid import Column, Grid, is_rule, text_of
from paretoopt.tables.header import Header
from paretoopt.tables.numbers import Cell, Mark, evident_mark
from paretoopt.tables.request import Layout
from paretoopt.tables.text import TextGrid
from paretoopt.text import spans
from paretoopt_solvers.arrays import Bools, Ints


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


def read_body(grid: Grid, header: Header, columns: Columns, layout: Layout, remarks: list[str]) -> Body:
    """Parse the rows, and leave out those that are skipped, blank or comments."""
    width, numeric = len(header.names), columns.numeric
    first_cells = (Cell(n, header.names[c], row[c]) for n, row in header.body.items() for c in numeric)
    mark = Mark(layout.decimal) if layout.decimal else evident_mark(first_cells)
    if isinstance(grid, TextGrid):
        frame = parse_body(grid, header, columns, layout.skip_rows, mark.sign if mark else None)
    else:
        frame = grid.frame.loc[header.row + 1 :]
    body = Body(np.asarray(frame.index), [Column(frame[c]) for c in range(width)], mark)
    kept = ~_blank(body, numeric[0])
    if layout.skip_rows:
        kept &= ~np.isin(body.rows, list(layout.skip_rows))
    may_have_comments = not isinstance(grid, TextGrid) or b"#" in grid.data or b"`" in grid.data
    if grid.column_names is None and may_have_comments:
        kept &= ~_comments(body, kept, remarks)
    if not kept.any():
        raise ValueError("there are no rows of data")
    return body.only(kept)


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
