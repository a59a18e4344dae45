"""The rows of data in a sheet, some hundreds at a time and column by column."""

from collections.abc import Iterator, Sequence
from itertools import compress, repeat

import numpy as np

from paretoopt.tables.header import Header
from paretoopt.tables.numbers import is_number
from paretoopt.tables.request import Layout, all_such, spans
from paretoopt.tables.sheet import Row, Sheet, is_comment, is_filler
from paretoopt_solvers.arrays import Bools, Floats, Ints

_FILLING = "-=:\0\x1a" + "".join(filter(str.isspace, map(chr, range(0x3001))))
"""All that the cells of a blank row or of a Markdown rule can hold."""


class Chunk:
    """Some rows, with their numbers in the file."""

    def __init__(self, rows: Ints, columns: Sequence[Sequence[str]]) -> None:
        self.rows = rows
        self._columns = columns

    def text(self, column: int) -> Sequence[str]:
        return self._columns[column]

    def cells(self, column: int) -> Sequence[str] | Floats:
        """The text of a column, or its numbers where the source holds them as such."""
        return self.text(column)

    def only(self, kept: Bools) -> "Chunk":
        return Chunk(self.rows[kept], [list(compress(column, kept.tolist())) for column in self._columns])


def data_chunks(
    sheet: Sheet, header: Header, used: list[int], layout: Layout, remarks: list[str]
) -> Iterator[Chunk]:
    """The rows below the header. Those whose cells may have slipped are refused, once all are counted."""
    width = len(header.names)
    last_number = max((c for c in range(width) if is_number(header.body[0][c])), default=0)
    commented: list[int] = []
    slipped: dict[int, int] = {}

    def is_data(number: int, row: Row) -> bool:
        if number <= header.row or number in layout.skip_rows or is_filler(row):
            return False
        if is_comment(row):
            if any(map(is_number, row[1:])):
                commented.append(number)
            return False
        too_long = any(cell.strip() for cell in row[width:])
        too_short = max(used) < len(row) <= last_number
        if sheet.separator and (too_long or too_short):
            slipped[number] = len(row)
        return number not in slipped

    for numbers, rows in sheet.batches:
        wanted = numbers[0] > header.row and not (layout.skip_rows and layout.skip_rows.intersection(numbers))
        if wanted and (columns := _plain_columns(rows, width, used[-1])):
            yield Chunk(np.arange(numbers.start, numbers.stop), columns)
        elif any(kept := list(map(is_data, numbers, rows))):
            padded = (row[:width] + [""] * (width - len(row)) for row in compress(rows, kept))
            yield Chunk(np.array(numbers)[kept], list(zip(*padded, strict=True)))
    if slipped:
        first = min(slipped)
        raise ValueError(
            f"row {first} has {slipped[first]} cells, but the table has {width} columns. Quote a cell that "
            f"holds {sheet.separator!r}, or pass --separator or --header-row{all_such(list(slipped))}"
        )
    if commented:
        remarks.append(f"rows that start with '# ' were passed over as comments: {spans(commented)}")


def _plain_columns(rows: list[Row], width: int, filled: int) -> list[Sequence[str]] | None:
    """The columns, if no row needs a closer look: each has the right width, is no comment and is `filled`."""
    if set(map(len, rows)) != {width}:
        return None
    columns: list[Sequence[str]] = list(zip(*rows, strict=True))
    starts = "".join(columns[0])
    if "#" in starts or "`" in starts or not all(map(str.strip, columns[filled], repeat(_FILLING))):
        return None
    return columns
