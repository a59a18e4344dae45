"""Which row of a grid is its header."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from paretoopt.tables.cells import is_duration, is_number, is_value
from paretoopt.tables.grid import Grid, Row, is_comment
from paretoopt.tables.request import Layout, Request, fold, matches, tidy, unquoted
from paretoopt.text import listing

_NO_HEADER = "Name the header with --header-row N, or pass --header-row 0 if there is none"


@dataclass(frozen=True)
class Header:
    row: int
    """0 if the table has none. Its columns are then called 1, 2, …"""
    names: list[str]
    body: dict[int, Row]
    """The first rows below it by their numbers, padded to its width."""
    lists: Sequence[int] = ()
    """The columns whose cells are lists of numbers."""

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.body.values() if row[column].strip()]

    @property
    def first(self) -> Row:
        return next(iter(self.body.values()))

    def find(self, name: str, flag: str) -> int:
        found = matches(name, self.names) or matches(unquoted(name), self.names)
        if len(found) > 1:
            raise ValueError(
                f"columns {found[0] + 1} and {found[1] + 1} are both called {name!r}. Rename one"
            )
        if not found:
            raise ValueError(
                f"there is no column {name!r} for {flag}. The columns are "
                f"{listing([name for name in self.names if name])}. "
                "If those are not the table's, pass --header-row or --separator"
            )
        return found[0]


def is_export(names: Row) -> bool:
    """Whether a row is the header that a study's export has. Its objectives may be called 0, 1, …"""
    return [tidy(name).rstrip("_") for name in names[:1] + names[-2:]] == ["arm", "id", "told_at"]


def find_header(grid: Grid, request: Request, layout: Layout) -> Header:
    """The first row that has the columns asked for, or else the first that names the columns of numbers."""
    rows = {number: row for number, row in grid.head.items() if number not in layout.skip_rows}
    if not rows:
        raise ValueError("the table is empty")
    if grid.column_names is not None:
        return Header(0, [tidy(name) for name in grid.column_names], rows, grid.lists)
    at = layout.header_row
    if at is None:
        at = _header_row(request.names, rows)
    if at and at not in rows:
        raise ValueError(f"row {at}, which --header-row names, is blank or too far down")
    body = {number: row for number, row in rows.items() if number > at and not is_comment(row)}
    if not body:
        hint = ", only comments. Quote a name that starts with '# '" if max(rows) > at else ""
        raise ValueError(f"there are no rows below the header in row {at}{hint}")
    names = [tidy(cell) for cell in rows[at]] if at else [str(c + 1) for c in range(len(body[min(body)]))]
    return Header(at, names, {n: row + [""] * (len(names) - len(row)) for n, row in body.items()})


def _header_row(names: list[str], rows: dict[int, Row]) -> int:
    """A comment is the header, as NumPy writes it, only where no other row is."""
    plain = {number: row for number, row in rows.items() if not is_comment(row)}
    if at := _row_with(names, plain) or _row_with(names, rows):
        return at
    if exports := [number for number, row in plain.items() if is_export(row)]:
        return exports[0]
    if any(is_value(cell) for row in plain.values() for cell in row):
        with suppress(ValueError):
            return _row_above_numbers(plain)
    return _row_above_numbers(rows)


def _row_with(names: list[str], rows: dict[int, Row]) -> int | None:
    # A number among the names could match a cell of data, so it is no evidence.
    wanted = {fold(name) for name in names if not is_number(name)}
    found = (number for number, row in rows.items() if wanted <= set(map(fold, row)))
    return next(found, None) if len(wanted) > 1 else None


def _row_above_numbers(rows: dict[int, Row]) -> int:
    def filled(row: Row) -> set[int]:
        return {c for c, cell in enumerate(row) if cell.strip()}

    def values(row: Row) -> set[int]:
        return {c for c, cell in enumerate(row) if is_value(cell) or is_duration(cell)}

    typical = max(list(rows.values())[-20:], key=lambda row: len(values(row)))
    numeric = values(typical)
    if not numeric:
        return max(rows, key=lambda number: len(filled(rows[number])))
    # pandas and R leave the first column, their index, without a name.
    must_name = numeric - {0} or numeric
    number = next(number for number, row in rows.items() if must_name <= filled(row))
    if 2 * len(must_name & values(rows[number])) >= len(must_name):
        above = [n for n in rows if n < number and len(rows[n]) > 1]
        hint = f"Row {above[-1]} has too few names for its numbers: check --separator. " if above else ""
        raise ValueError(f"row {number} holds numbers where column names were expected. {hint}{_NO_HEADER}")
    return number
