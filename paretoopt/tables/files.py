"""From a path or a data frame to the grid that holds its table."""

import os
import sys
from pathlib import Path
from typing import Any

from paretoopt.tables.columns import Columns, choose_columns
from paretoopt.tables.frames import frame_grid, read_parquet
from paretoopt.tables.grid import Grid
from paretoopt.tables.header import Header, find_header
from paretoopt.tables.records import is_json, json_frames
from paretoopt.tables.request import Layout, Request, position
from paretoopt.tables.text import TextGrid, as_utf8
from paretoopt.tables.workbook import workbook_grids
from paretoopt.text import listing


def open_grid(source: Any, request: Request, layout: Layout, remarks: list[str]) -> Grid:
    """The format of a file is told by its first bytes, and not by its name."""
    if not isinstance(source, str | os.PathLike):
        return frame_grid(source, request)
    data = sys.stdin.buffer.read() if str(source) == "-" else Path(source).read_bytes()
    if data.startswith(b"SQLite format 3\0"):
        raise ValueError(
            f"this is a database, not a table. If it is a study, use `paretoopt study status {source}`"
        )
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("this is an old .xls or a locked workbook. Save it as plain xlsx or CSV")
    if data.startswith(b"PAR1\x15"):
        return frame_grid(read_parquet(data), request)
    if data.startswith(b"PK\x03\x04"):
        return _fitting(workbook_grids(data, layout.sheet), request, layout)
    text = as_utf8(data, layout.encoding, remarks)
    if not is_json(text):
        is_same = str(source) != "-" and os.path.isfile(source) and text == data
        return TextGrid(text, Path(source).absolute() if is_same else None, request, layout)
    grids = [frame_grid(frame, request, key) for key, frame in json_frames(text.decode()).items()]
    if layout.sheet is not None:
        return grids[position(layout.sheet, [grid.name for grid in grids], "--sheet", "lists of records")]
    return grids[0] if len(grids) == 1 else _fitting(grids, request, layout)


def _fitting(grids: list[Grid], request: Request, layout: Layout) -> Grid:
    """The only one of several sheets that has the columns."""
    fitting, reasons = [], []
    for grid in grids:
        try:
            choose_columns(find_header(grid, request, layout), request, [])
            fitting.append(grid)
        except ValueError as error:
            reason = _never_calculated(*min(grid.uncalculated)) if grid.uncalculated else error
            reasons.append((len(grid.head), f"sheet {grid.name!r}: {reason}"))
    if len(fitting) > 1:
        raise ValueError(f"choose a sheet with --sheet: {listing([grid.name for grid in fitting])}")
    if not fitting:
        raise ValueError(max(reasons, default=(0, "the workbook has no visible sheet"))[1])
    return fitting[0]


def _never_calculated(row: int, column: int) -> str:
    return (
        f"row {row}, column {column + 1} has a formula that was never calculated. "
        "Open the workbook in a spreadsheet program, recalculate it and save it first"
    )


def check_calculated(grid: Grid, header: Header, columns: Columns, request: Request, layout: Layout) -> None:
    """Refuse a formula with no result, unless the flags leave its row or its column out."""
    needed = columns.used if request.measured else [*columns.used, *columns.others]
    for row, column in sorted(grid.uncalculated):
        if row >= header.row and row not in layout.skip_rows and column in needed:
            raise ValueError(_never_calculated(row, column))
