"""The body of delimited text, parsed by pandas and checked for what pandas passes over."""

import io
import itertools
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from paretoopt.tables.cells import MISSING, is_number
from paretoopt.tables.columns import Columns
from paretoopt.tables.grid import is_comment, is_filler
from paretoopt.tables.header import Header
from paretoopt.tables.labels import EXACT_DIGITS
from paretoopt.tables.text import TextGrid
from paretoopt.text import all_such

_EXACT = {"float_precision": "round_trip"} if re.match(r"2\.|3\.0\.", pd.__version__) else {}
"""Before version 3.1, pandas reads the last digit exactly only if it is asked to."""


def parse_body(
    grid: TextGrid, header: Header, columns: Columns, skipped: frozenset[int], mark: str | None
) -> pd.DataFrame:
    """The rows below the header, by their numbers. Without a `mark`, numbers that need one stay text."""
    width, last_used = len(header.names), max(columns.used)
    last_number = max((c for c in range(width) if is_number(header.first[c])), default=0)
    first_row = next(n for n in itertools.count(header.row + 1) if n not in skipped)

    def check_rows() -> None:
        slipped = {
            number: len(row)
            for number, row in grid.rows()
            if ("".join(row[width:]).strip() or last_used < len(row) <= last_number)
            and not (number < first_row or number in skipped or is_filler(row) or is_comment(row))
        }
        for number, cells in slipped.items():
            raise ValueError(
                f"row {number} has {cells} cells, but the table has {width} columns. Quote a cell that holds "
                f"{grid.separator!r}, or pass --separator or --header-row{all_such(list(slipped))}"
            )

    names = range(width + 1)  # A cell too many shows in the spare column, and several make pandas fail.
    missing = {c: [""] for c in names} | dict.fromkeys(columns.numeric, MISSING)
    as_text = _text_columns(header, columns)
    options = {
        "names": names,
        "na_values": missing,
        "dtype": dict.fromkeys(as_text, object),
        "decimal": mark or ".",
    }
    try:
        frame = _read_csv(grid, first_row, options)
    except pd.errors.ParserError:
        check_rows()
        options |= {"names": range(width), "usecols": range(width)}
        frame = _read_csv(grid, first_row, options)
    # pandas pads a short row and joins the lines within quotes, both without a word.
    may_be_long = width in frame and frame[width].notna().any()
    may_be_long |= any(len(row) > width + 1 for row in header.body.values())
    may_be_short = last_used < last_number and frame[last_number].isna().any()
    if may_be_short:
        separator = grid.separator.encode()
        separators = grid.data.count(separator) - _lines_above(grid, first_row).count(separator)
        may_be_short = separators != (width - 1) * frame.notna().any(axis=1).sum()
    may_be_joined = b'"' in grid.data and grid.data.count(b"\n", 0, -1) >= frame.index[-1]
    if may_be_long or may_be_short or may_be_joined:
        check_rows()
    again = [c for c in columns.names if pd.api.types.infer_dtype(frame[c]) not in ("string", "empty")]
    if not (mark or all(_is_plain(frame[c], header.cells(c), grid.separator) for c in columns.numeric)):
        again += columns.numeric
    if not again:
        return frame
    return _read_csv(grid, first_row, options | {"dtype": dict.fromkeys([*as_text, *again], object)})


def _lines_above(grid: TextGrid, first_row: int) -> bytes:
    lines = first_row - 1 + sum(breaks for row, breaks in grid.breaks.items() if row < first_row)
    return b"".join(itertools.islice(io.BytesIO(grid.data), lines))


def _read_csv(grid: TextGrid, first_row: int, options: dict[str, Any]) -> pd.DataFrame:
    above, file = _lines_above(grid, first_row), io.BytesIO(grid.data)
    file.seek(len(above))
    # pandas reads a path on all cores, but in the rows that it skips it may misjudge a quote.
    by_path = grid.path is not None and not grid.breaks and b' "' not in above
    with warnings.catch_warnings():
        for about_the_cells in (pd.errors.DtypeWarning, pd.errors.ParserWarning):
            warnings.simplefilter("ignore", about_the_cells)
        frame = pd.read_csv(
            grid.path if by_path else file,
            sep=grid.separator,
            skiprows=first_row - 1 if by_path else 0,
            index_col=False,
            compression=None,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            **options | (_EXACT if grid.separator.isascii() else {"engine": "python"}),
        )
    frame.index += first_row
    return frame


def _text_columns(header: Header, columns: Columns) -> list[int]:
    """The columns that pandas would take for numbers, but whose spelling matters or which are too long."""
    labels = (*columns.block, *columns.unit, *columns.others)
    long = [c for c in labels if any(len(cell) > EXACT_DIGITS and cell.isdigit() for cell in header.cells(c))]
    return long + [c for c in columns.names if is_number(header.first[c])]


def _is_plain(numbers: pd.Series, first_cells: list[str], separator: str) -> bool:
    """Whether a column that was parsed with a decimal point needs no second look at its text.

    Points may group thousands between semicolons, or in a column where some cells have none.
    """
    if numbers.dtype.kind != "f" or separator == ",":
        return numbers.dtype.kind in "fiub"
    values = numbers.to_numpy()
    all_have_points = all("." in cell for cell in first_cells) and np.mean(values == values.round()) < 0.01
    return separator != ";" and bool(all_have_points)
