"""From a file or a data frame to arms and numbers."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt.tables.body import Body, read_body
from paretoopt.tables.cells import is_fraction, seconds, value
from paretoopt.tables.columns import Columns, choose_columns
from paretoopt.tables.design import check_design, check_units, check_variants
from paretoopt.tables.files import check_calculated, open_grid
from paretoopt.tables.forms import among, widened, with_failures
from paretoopt.tables.grid import Grid
from paretoopt.tables.header import Header, find_header
from paretoopt.tables.labels import Labels, combined, group_labels, numbered, read_arms, text_labels
from paretoopt.tables.numbers import NumberColumn, read_numbers, reading_for, settled_mark
from paretoopt.tables.request import Layout, Request, position, tidy, whole
from paretoopt.tables.sheet import Grouping, ParsedTable
from paretoopt.tables.slips import hidden_notes, id_notes, lookalike_notes, total_notes
from paretoopt.tables.summaries import with_summaries
from paretoopt.text import listing
from paretoopt_solvers.arrays import Bools, Floats


def name_of(source: Any) -> str:
    """What a message calls a file or a data frame."""
    return str(source) if isinstance(source, str | os.PathLike) else "the data frame (rows count from 1)"


def read_table(source: Any, request: Request, layout: Layout | None = None) -> ParsedTable:
    """Read a data frame, or a CSV, TSV, xlsx, JSON or Parquet file; "-" is standard input.

    A `ValueError` starts with the source's name.

    Examples:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"arm": ["old", "new", "old"], "gain": [1.5, 2.5, 0.5]})
        >>> table = po.tables.read_table(frame, po.tables.Request(arm="arm"))
        >>> table.arms, table.objectives
        (('old', 'new'), ('gain',))
    """
    layout = layout or Layout()
    remarks: list[str] = []
    try:
        grid = open_grid(source, request, layout, remarks)
        header = find_header(grid, request, layout)
        columns = choose_columns(header, request, remarks)
        check_calculated(grid, header, columns, request, layout)
        body = read_body(grid, header, columns, layout, remarks)
        table = _Reader(grid, header, columns, request, body).table(remarks)
        return replace(table, source=name_of(source))
    except ValueError as error:
        raise ValueError(f"{name_of(source)}: {error}") from None


class _Reader:
    """The steps from the columns of a body to a table."""

    def __init__(self, grid: Grid, header: Header, columns: Columns, request: Request, body: Body) -> None:
        self._grid, self._header, self._columns, self._request = grid, header, columns, request
        self._body = body
        self._sign = body.mark.sign if body.mark else "."
        self._measures: Labels | None = None
        self._all_measures: list[str] = []
        if columns.metric is not None:
            self._keep_wanted_measures(columns.metric)

    def table(self, remarks: list[str]) -> ParsedTable:
        columns, request, rows = self._columns, self._request, self._body.rows
        arm_labels = {self._header.names[c]: self._arm_labels(c, remarks) for c in columns.arm}
        arm, arms = read_arms(arm_labels, rows, request)
        blocks, units = self._labels(columns.block), self._labels(columns.unit)
        labelling = list(filter(self._may_label, columns.others))
        others = self._labels(labelling)
        block = numbered(combined(blocks, rows, "block")) if blocks else None
        unit = numbered(combined(units, rows, "unit")) if units else None
        numbers = self._numbers(remarks)
        table = ParsedTable(
            arms=tuple(arms),
            objectives=tuple(columns.objectives),
            arm=arm,
            values=np.column_stack([numbers[c] for c in columns.objectives.values()]),
            rows=rows,
            weights=None if columns.weights is None else numbers[columns.weights].copy(),
            ids=None if columns.ids is None else self._texts(columns.ids),
            arm_columns=list(arm_labels),
            groupings=[self._grouping(c, others) for c in labelling],
            remarks=remarks,
            block=block,
            block_columns=list(blocks),
            unit=unit,
            unit_columns=list(units),
            folds=request.folds or None,
        )
        check_units(table, others, self._measures)
        table.notes.extend(total_notes(table, arm_labels, blocks | units | others, request))
        for noun, parts in (("arm", arm_labels), ("block", blocks), ("unit", units)):
            for labels in parts.values():
                table.notes.extend(lookalike_notes(labels.names, noun))
        table.notes.extend(lookalike_notes(self._all_measures, "measure"))
        table.notes.extend(hidden_notes(table, self._grid, self._header, columns))
        if request.one_row_an_arm and not request.objectives and len(table.objectives) > 1:
            table.notes.extend(id_notes(table))
        if request.independent_rows:
            table.notes.extend(check_design(table, request, self._header, columns))
        table = self._in_plain_form(table, numbers)
        if request.independent_rows:
            check_variants(table, request)
        return table

    def _in_plain_form(self, table: ParsedTable, numbers: dict[int, Floats]) -> ParsedTable:
        """The table with a column for each objective, and a mean in each cell."""
        cells = np.broadcast_to(np.arange(len(table.rows))[:, None], table.values.shape)
        if self._measures is not None:
            table, cells = widened(table, self._measures, self._request)
        if self._request.count is not None:
            return with_summaries(table, cells, numbers, self._header, self._columns, self._request)
        return with_failures(table, self._request) if self._request.failed else table

    def _keep_wanted_measures(self, metric: int) -> None:
        """Leave out the rows of a long table that measure something else. They need hold no numbers."""
        measures = text_labels(self._body.columns[metric])
        combined({self._header.names[metric]: measures}, self._body.rows, "measure")
        self._all_measures = measures.names
        for name in self._request.objectives or ():
            position(name, measures.names, "--objectives", "measures")
        wanted = among(measures.names, self._request.objectives or measures.names)
        if not all(wanted):
            self._body = self._body.only(measures.rows_with(wanted))
            measures = text_labels(self._body.columns[metric])
        self._measures = measures

    def _arm_labels(self, c: int, remarks: list[str]) -> Labels:
        """In a finished table 3 and 3.0 are one arm. A study goes by its own names."""
        column = self._body.columns[c]
        if not self._request.independent_rows:
            return text_labels(column)
        labels = text_labels(column, whole)
        if merged := sorted(set(map(tidy, column.distinct[1])).difference(labels.names)):
            remarks.append(f"arms were joined with another spelling of the same number: {listing(merged)}")
        return labels

    def _labels(self, positions: list[int]) -> dict[str, Labels]:
        return {self._header.names[c]: group_labels(self._body.columns[c], self._sign) for c in positions}

    def _may_label(self, c: int) -> bool:
        """Whether a column could label groups: it holds no measurements, nor a name for each of many rows."""
        column, rows = self._body.columns[c], len(self._body.rows)
        if len(set(filter(is_fraction, self._header.cells(c)))) > 10:
            return False
        return column.is_typed or rows < 10_000 or len(column.factors[1]) < rows

    def _grouping(self, c: int, others: dict[str, Labels]) -> Grouping:
        name = self._header.names[c]
        return Grouping(name, list(dict.fromkeys(map(tidy, self._header.cells(c)))), others[name].codes)

    def _texts(self, position: int) -> list[str]:
        codes, cells = self._body.columns[position].distinct
        return np.array([str(tidy(cell)) for cell in cells], object)[codes].tolist()

    def _numbers(self, remarks: list[str]) -> dict[int, Floats]:
        """The values of each numeric column, by its position."""
        body, positions = self._body, self._columns.numeric
        columns = [self._number_column(c) for c in positions]
        mark = body.mark or settled_mark(columns, body.rows, self._grid.separator)
        if durations := [column.name for column in columns if column.read is seconds]:
            remarks.append(f"durations were read in seconds: {listing(durations)}")
        return dict(zip(positions, read_numbers(columns, body.rows, mark), strict=True))

    def _number_column(self, c: int) -> NumberColumn:
        columns, request = self._columns, self._request
        is_objective = c in columns.objectives.values()
        read = value if is_objective and self._measures else reading_for(self._header.cells(c))
        name, cells = self._header.names[c], self._body.columns[c]
        if not is_objective:
            return NumberColumn(name, cells, read, c in (*columns.sds.values(), *columns.ses.values()))
        # `analyze` judges an infinity once it knows which objectives are clipped.
        may_be_infinite = request.independent_rows and request.count is None
        return NumberColumn(
            name, cells, read, self._may_fail(c), may_be_infinite, is_guessed=not request.measured
        )

    def _may_fail(self, c: int) -> Bools | bool:
        """Whether --failed gives a value to an objective's column, or to which rows of a long table."""
        if self._measures is not None:
            return self._measures.rows_with(among(self._measures.names, self._request.failed))
        objectives = self._columns.objectives
        failing = [position(name, list(objectives), "--failed") for name in self._request.failed]
        return list(objectives.values()).index(c) in failing
