"""From a file or a data frame to arms and numbers, in one pass over its rows."""

import io
import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from paretoopt.tables.chunks import Chunk, data_chunks
from paretoopt.tables.design import check_design
from paretoopt.tables.forms import among, checked_summaries, widened, with_failures
from paretoopt.tables.frames import frame_sheet, read_parquet
from paretoopt.tables.header import Columns, Header, choose_columns, find_header
from paretoopt.tables.labels import Arms, Labels
from paretoopt.tables.numbers import Numbers, is_fraction, is_number, kind_of
from paretoopt.tables.request import Layout, Request, listing, position, tidy
from paretoopt.tables.sheet import Grouping, ParsedTable, Sheet, Summaries
from paretoopt.tables.slips import (
    hidden_notes,
    id_notes,
    is_total,
    labelled_rows,
    lookalike_notes,
    total_notes,
)
from paretoopt.tables.text import text_sheet
from paretoopt.tables.workbook import workbook_sheets
from paretoopt_solvers.arrays import Floats, Ints


def name_of(source: Any) -> str:
    """What a message calls a file or a data frame."""
    return str(source) if isinstance(source, str | os.PathLike) else "the data frame (rows count from 1)"


def read_table(source: Any, request: Request, layout: Layout | None = None) -> ParsedTable:
    """Read a data frame, or a CSV, TSV, xlsx, JSON or Parquet file; "-" is standard input.

    A `ValueError` starts with the source's name.
    """
    layout = layout or Layout()
    remarks: list[str] = []
    try:
        with ExitStack() as stack:
            is_path = isinstance(source, str | os.PathLike)
            sheet, whole = (
                _open_sheet(source, request, layout, remarks, stack) if is_path else frame_sheet(source)
            )
            header = find_header(sheet, request, layout)
            columns = choose_columns(header, request, remarks)
            _check_calculated(sheet, header, columns, request, layout)
            chunks: Iterable[Chunk] = data_chunks(sheet, header, columns.used, layout, remarks)
            if whole is not None:
                chunks = [whole.only(~np.isin(whole.rows, list(layout.skip_rows)))]
            gathered = _Gathered(header, columns, request, layout)
            for chunk in chunks:
                gathered.add(chunk)
        table = gathered.table(sheet.separator, remarks)
        table.notes.extend(hidden_notes(table, sheet, header, columns))
        table.notes.extend(id_notes(table, request))
        if request.independent_rows:
            table.notes.extend(check_design(table, request))
        return table
    except ValueError as error:
        raise ValueError(f"{name_of(source)}: {error}") from None


def _open_sheet(
    path: Any, request: Request, layout: Layout, remarks: list[str], stack: ExitStack
) -> tuple[Sheet, Chunk | None]:
    """The sheet in a file, and all its rows if the file is read whole. `stack` closes what is opened."""
    file = stack.enter_context(_open(path))
    start = file.read(16)
    file.seek(0)
    if start == b"SQLite format 3\0":
        raise ValueError(
            f"this is a database, not a table. If it is a study, use `paretoopt study status {path}`"
        )
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("this is an old .xls or a locked workbook. Save it as plain xlsx or CSV")
    if start.startswith(b"PAR1\x15"):
        return frame_sheet(read_parquet(file))
    if start.startswith(b"PK\x03\x04"):
        sheets = stack.enter_context(workbook_sheets(file, layout.sheet))
        return _choose_sheet(sheets, request, layout), None
    return text_sheet(file, request, layout, remarks), None


def _open(path: str | Path) -> BinaryIO:
    if str(path) == "-":
        return io.BytesIO(sys.stdin.buffer.read())
    file = open(path, "rb")  # noqa: SIM115 (the caller closes it)
    if file.seekable():
        return file
    with file:
        return io.BytesIO(file.read())


def _choose_sheet(sheets: list[Sheet], request: Request, layout: Layout) -> Sheet:
    fitting, reasons = [], []
    for sheet in sheets:
        try:
            choose_columns(find_header(sheet, request, layout), request, [])
            fitting.append(sheet)
        except ValueError as error:
            reason = _never_calculated(*min(sheet.uncalculated)) if sheet.uncalculated else error
            reasons.append((len(sheet.head), f"sheet {sheet.name!r}: {reason}"))
    if len(fitting) > 1:
        raise ValueError(f"choose a sheet with --sheet: {listing([sheet.name for sheet in fitting])}")
    if not fitting:
        raise ValueError(max(reasons, default=(0, "the workbook has no visible sheet"))[1])
    return fitting[0]


def _never_calculated(row: int, column: int) -> str:
    return (
        f"row {row}, column {column + 1} has a formula that was never calculated. "
        "Open the workbook in a spreadsheet program, recalculate it and save it first"
    )


def _check_calculated(
    sheet: Sheet, header: Header, columns: Columns, request: Request, layout: Layout
) -> None:
    """Refuse a formula with no result, unless the flags leave its row or its column out."""
    needed = columns.used if request.measured else range(len(header.names))
    for row, column in sorted(sheet.uncalculated):
        if row >= header.row and row not in layout.skip_rows and column in needed:
            raise ValueError(_never_calculated(row, column))


def _label_columns(header: Header, used: list[int]) -> list[int]:
    """The named columns that are not used and may label groups of rows. Many fractions are measurements."""
    unused = [c for c, name in enumerate(header.names) if name and c not in used]
    fractions = {c: {cell for cell in header.cells(c) if is_fraction(cell)} for c in unused}
    return [c for c in unused if len(fractions[c]) <= 10]


class _Gathered:
    """What is kept of the chunks: positions and numbers, and none of their text."""

    def __init__(self, header: Header, columns: Columns, request: Request, layout: Layout) -> None:
        def named(positions: Iterable[int | None]) -> dict[str, int]:
            return {header.names[c]: c for c in positions if c is not None}

        self._header, self._columns, self._request = header, columns, request
        self._arms = Arms(named(columns.arm), request)
        self._blocks = Labels(named(columns.block), "block")
        self._units = Labels(named(columns.unit), "unit")
        self._measures = Labels(named([columns.metric]), "measure")
        numeric = columns.numeric
        kinds = [kind_of(header.cells(c)) for c in numeric]
        if columns.metric is not None:
            kinds[0] = "any"
        self._durations = [
            header.names[c] for c, kind in zip(numeric, kinds, strict=True) if kind == "durations"
        ]
        self._numbers = Numbers([header.names[c] for c in numeric], kinds, layout.decimal)
        self._may_be_empty = np.isin(numeric, [*columns.sds.values(), *columns.ses.values()])
        for name in request.failed if columns.metric is None else ():
            self._may_be_empty[position(name, list(columns.objectives), "--failed")] = True
        before = [c for c in range(min(numeric)) if c not in columns.arm]
        self._counters = [c for c in before if is_number(header.body[0][c])]
        unused = _label_columns(header, columns.used + columns.ignored) if request.independent_rows else []
        self._hashes: dict[int, list[Ints]] = {c: [] for c in unused}
        self._parts: dict[str, list[Ints]] = {"rows": [], "arm": [], "block": [], "unit": [], "measure": []}
        self._ids: list[str] = []
        self._totals: dict[int, str] = {}
        self._last: Chunk | None = None

    def add(self, chunk: Chunk) -> None:
        columns, may_be_empty = self._columns, self._may_be_empty
        arm = self._arms.positions(chunk)
        if columns.metric is not None:
            measure, names = self._measures.positions(chunk), self._measures.names
            wanted = np.append(among(names, self._request.objectives or names), False)[measure]
            chunk, arm, measure = chunk.only(wanted), arm[wanted], measure[wanted]
            may_be_empty = np.tile(may_be_empty, (len(measure), 1))
            may_be_empty[:, 0] = among(names, self._request.failed)[measure]
            self._parts["measure"].append(measure)
        if not len(chunk.rows):
            return
        self._parts["rows"].append(chunk.rows)
        self._parts["arm"].append(arm)
        self._numbers.add(chunk.rows, [chunk.cells(c) for c in columns.numeric], may_be_empty)
        if columns.block:
            self._parts["block"].append(self._blocks.positions(chunk))
        if columns.unit:
            self._parts["unit"].append(self._units.positions(chunk))
        if columns.ids is not None:
            self._ids += map(tidy, chunk.text(columns.ids))
        for c, hashes in self._hashes.items():
            hashes.append(np.fromiter(map(hash, map(str.strip, chunk.text(c))), np.int64))
        for c in self._counters:
            self._totals |= labelled_rows(chunk.rows, chunk.text(c))
        self._last = chunk

    def table(self, separator: str | None, remarks: list[str]) -> ParsedTable:
        """The table, unless some row has to be refused."""
        header, columns, request = self._header, self._columns, self._request
        for labels in (self._arms, self._blocks, self._units, self._measures):
            labels.check()
        measures = list(self._measures.names)
        for name in request.objectives or () if request.metric else ():
            position(name, measures, "--objectives", "measures")
        if self._last is None:
            raise ValueError("there are no rows of data")
        numbers = self._numbers.values(separator)
        if self._durations:
            remarks.append(f"durations were read in seconds: {listing(self._durations)}")
        whole = {name: np.concatenate(parts) for name, parts in self._parts.items() if parts}
        table = ParsedTable(
            arms=tuple(self._arms.names),
            objectives=tuple(columns.objectives),
            arm=whole["arm"],
            values=np.ascontiguousarray(numbers[:, : len(columns.objectives)]),
            rows=whole["rows"],
            weights=None if columns.weights is None else self._column(numbers, columns.weights),
            ids=None if columns.ids is None else self._ids,
            arm_columns=[header.names[c] for c in columns.arm],
            groupings=[
                Grouping(
                    header.names[c],
                    list(dict.fromkeys(header.cells(c))),
                    np.unique(np.concatenate(hashes), return_inverse=True)[1],
                )
                for c, hashes in self._hashes.items()
            ],
            remarks=remarks,
            block=whole.get("block"),
            block_columns=[header.names[c] for c in columns.block],
            unit=whole.get("unit"),
            unit_columns=[header.names[c] for c in columns.unit],
            folds=request.folds or None,
            summaries=None if request.count is None else self._summaries(numbers),
        )
        table.notes.extend(total_notes(table, self._totals | self._total_at_foot(table.arm, self._last)))
        for labels in (self._arms, self._blocks, self._units, self._measures):
            table.notes.extend(islice(lookalike_notes(labels.names, labels.noun), 5))
        table = widened(table, measures, whole["measure"], request) if request.metric else table
        table = with_failures(table, request) if request.failed else table
        return table if request.count is None else checked_summaries(table, request)

    def _column(self, numbers: Floats, column: int | None) -> Floats:
        """One of the numeric columns, by its position in a row; NaN for a column that there is not."""
        if column is None:
            return np.full(len(numbers), np.nan)
        return numbers[:, self._columns.numeric.index(column)].copy()

    def _summaries(self, numbers: Floats) -> Summaries:
        columns = self._columns
        count = self._column(numbers, columns.count)
        if columns.count is None:
            count[:] = float(self._request.count or 0)
        sds = [
            self._column(numbers, columns.ses[name]) * np.sqrt(np.abs(count))
            if name in columns.ses
            else self._column(numbers, columns.sds.get(name))
            for name in columns.objectives
        ]
        return Summaries(np.column_stack([count] * len(sds)), np.column_stack(sds))

    def _total_at_foot(self, arm: Ints, chunk: Chunk) -> dict[int, str]:
        """The last row, if its arm is new and any of its cells is a word such as Total."""
        if arm[-1] in arm[:-1]:
            return {}
        last = chunk.only(chunk.rows == chunk.rows[-1])
        cells = (last.text(c)[0] for c in range(len(self._header.names)) if c != self._columns.metric)
        return {int(last.rows[0]): label for label in islice(filter(is_total, cells), 1)}
