"""Which row of a sheet is its header, and which columns hold the arms and the objectives."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from paretoopt.tables.numbers import is_number, is_word
from paretoopt.tables.request import (
    MAX_OBJECTIVES,
    Layout,
    Request,
    fold,
    listing,
    matches,
    position,
    split,
    tidy,
)
from paretoopt.tables.sheet import Row, Sheet, is_comment

_WITH_UNIT = re.compile(r"\s*(?:[$€£¥]\s?-?[\d.,]+|-?[\d.,]+\s?(?:[%$€£¥]|°?[^\W\d]{1,4}))\s*")
_NO_HEADER = "Name the header with --header-row N, or pass --header-row 0 if there is none"


@dataclass(frozen=True)
class Header:
    row: int
    """0 if the table has none. Its columns are then called 1, 2, …"""
    names: list[str]
    body: list[Row]
    """The first rows below it, padded to its width."""

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.body if row[column].strip()]

    def find(self, name: str, flag: str) -> int:
        found = matches(name, self.names)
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


@dataclass(frozen=True)
class Columns:
    """Positions in a row."""

    arm: list[int]
    """Several where an arm is a combination, and none where the rows are the arms."""
    objectives: dict[str, int]
    weights: int | None
    ids: int | None
    block: list[int]
    unit: list[int]
    ignored: list[int]
    metric: int | None
    count: int | None
    sds: dict[str, int]
    """By the name of the objective."""
    ses: dict[str, int]

    @property
    def numeric(self) -> list[int]:
        columns = (
            *self.objectives.values(),
            self.weights,
            self.count,
            *self.sds.values(),
            *self.ses.values(),
        )
        return [c for c in columns if c is not None]

    @property
    def used(self) -> list[int]:
        return [
            c
            for c in (*self.arm, *self.block, *self.unit, self.metric, self.ids, *self.numeric)
            if c is not None
        ]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_word(cell)


def _is_export(names: Row) -> bool:
    """Whether a row is the header that a study's export has. Its objectives may be called 0, 1, …"""
    return [tidy(name).rstrip("_") for name in names[:1] + names[-2:]] == ["arm", "id", "told_at"]


def find_header(sheet: Sheet, request: Request, layout: Layout) -> Header:
    """The first row that has the columns asked for, or else the first that names the columns of numbers."""
    rows = {number: row for number, row in sheet.head if number not in layout.skip_rows}
    if not rows:
        raise ValueError("the table is empty")
    if sheet.column_names is not None:
        return Header(0, [tidy(name) for name in sheet.column_names], list(rows.values()))
    at = layout.header_row
    if at is None:
        at = _header_row(request.names, rows)
    if at and at not in rows:
        raise ValueError(f"row {at}, which --header-row names, is blank or too far down")
    body = [row for number, row in rows.items() if number > at and not is_comment(row)]
    if not body:
        hint = ", only comments. Quote a name that starts with '# '" if max(rows) > at else ""
        raise ValueError(f"there are no rows below the header in row {at}{hint}")
    names = [tidy(cell) for cell in rows[at]] if at else [str(c + 1) for c in range(len(body[0]))]
    return Header(at, names, [row + [""] * (len(names) - len(row)) for row in body])


def _header_row(names: list[str], rows: dict[int, Row]) -> int:
    """A comment is the header, as NumPy writes it, only where no other row is."""
    plain = {number: row for number, row in rows.items() if not is_comment(row)}
    if at := _row_with(names, plain) or _row_with(names, rows):
        return at
    if exports := [number for number, row in plain.items() if _is_export(row)]:
        return exports[0]
    if any(_is_value(cell) for row in plain.values() for cell in row):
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
        return {c for c, cell in enumerate(row) if _is_value(cell)}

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


def choose_columns(header: Header, request: Request, remarks: list[str]) -> Columns:
    """The columns asked for by name, and the evident choice for those that were not."""
    weights = header.find(request.weights, "--weights") if request.weights else None
    ids = header.find(request.ids, "--id-column") if request.ids else None
    metric = header.find(request.metric, "--metric") if request.metric else None
    count = header.find(str(request.count), "--count") if _counts_in_column(header, request) else None
    spreads = {"": request.sd} if isinstance(request.sd, str) else request.sd
    sds = {name: header.find(column, "--sd") for name, column in spreads.items()}
    errors = {"": request.se} if isinstance(request.se, str) else request.se
    ses = {name: header.find(column, "--se") for name, column in errors.items()}
    unit = _label_columns(header, request.unit, "--unit")
    ignored = [header.find(name, "--ignore") for name in request.ignore]
    arm = _label_columns(header, request.arm, "--arm")
    block = _label_columns(header, request.block, "--block")
    named = [
        (name, header.find(name, "--value" if request.value else "--objectives")) for name in request.measured
    ]
    asked: tuple[int | None, ...] = (
        weights,
        ids,
        metric,
        count,
        *sds.values(),
        *ses.values(),
        *arm,
        *block,
        *unit,
        *ignored,
    )
    asked += tuple(c for _, c in named)
    taken = [c for c in asked if c is not None]
    for c in taken:
        if taken.count(c) > 1:
            raise ValueError(f"column {header.names[c]!r} is asked for twice")
    free = [c for c in range(len(header.names)) if c not in taken and (header.names[c] or header.cells(c))]
    if _is_export(header.names) and 0 in free:
        arm = arm or [0]
        free = [c for c in free if c not in arm and c < len(header.names) - 2]
    # Judged by one row, so that a table on its side is refused before each of its columns is examined.
    numbers = sum(_is_value(header.body[0][c]) for c in free)
    _check_limit(len(named) or (numbers if arm else numbers - 1))
    if not arm:
        arm = _evident_arm_column(header, free, request)
    if not named:
        named = _objective_columns(header, [c for c in free if c not in arm], remarks)
    _check_limit(len(named))
    objectives = dict(named)
    sds, ses = _by_objective(sds, list(objectives)), _by_objective(ses, list(objectives))
    return Columns(arm, objectives, weights, ids, block, unit, ignored, metric, count, sds, ses)


def _counts_in_column(header: Header, request: Request) -> bool:
    if not isinstance(request.count, str):
        return False
    return bool(matches(request.count, header.names)) or not is_number(request.count)


def _by_objective(sds: dict[str, int], objectives: list[str]) -> dict[str, int]:
    """The columns of standard deviations, under the objectives' own spelling. One may come with no name."""
    if "" in sds and len(objectives) > 1:
        raise ValueError(f"--sd needs pairs such as X=COLUMN, as the objectives are {listing(objectives)}")
    return {objectives[position(name, objectives, "--sd") if name else 0]: c for name, c in sds.items()}


def _check_limit(objectives: int) -> None:
    if objectives > MAX_OBJECTIVES:
        raise ValueError(
            f"there are more objectives than the limit of {MAX_OBJECTIVES}. Choose some with --objectives"
        )


def _label_columns(header: Header, names: str | Sequence[str] | None, flag: str) -> list[int]:
    if names and isinstance(names, str):
        names = [names] if matches(names, header.names) else split(names, flag)
    return [header.find(name, flag) for name in names or ()]


def _evident_arm_column(header: Header, free: list[int], request: Request) -> list[int]:
    """The one column that names the arms. A table of means may have none."""
    cells = {c: header.cells(c) for c in free}
    called_arm = [c for c in free if fold(header.names[c]) == "arm"]
    text = [c for c in free if cells[c] and 2 * sum(map(_is_value, cells[c])) <= len(cells[c])]
    if request.one_row_an_arm:
        # Here names only label the rows, so the first column that tells them apart will do, or none.
        distinct = [c for c in text if len(set(cells[c])) == len(header.body)]
        index = [c for c in free[:1] if not header.names[c]]
        found = (called_arm or distinct or text or index)[:1]
    else:
        only_other = free if request.measured and len(free) == 1 else []
        partly_text = [c for c in free[:1] if not all(map(_is_value, cells[c]))]
        found = called_arm or only_other or text or partly_text
    if len(found) > 1 or not (found or request.one_row_an_arm):
        choices = listing([header.names[c] for c in found or free]) or "the table has no other column"
        raise ValueError(f"say with --arm which column names the arms: {choices}")
    return found


def _objective_columns(header: Header, free: list[int], remarks: list[str]) -> list[tuple[str, int]]:
    # A column of cells such as 12 ms counts, so that it is refused and not passed over.
    measured = [c for c in free if header.cells(c) and all(map(_WITH_UNIT.fullmatch, header.cells(c)))]
    numeric = [c for c in free if c in measured or any(map(_is_value, header.cells(c)))]
    if numeric[:1] == [0] and not header.names[0]:
        del numeric[0]
    if not numeric:
        raise ValueError(
            f"no column holds numbers; the columns are {listing(header.names)}. "
            "If those are not the table's, pass --header-row or --separator"
        )
    for c in numeric:
        if not header.names[c]:
            raise ValueError(f"column {c + 1} has numbers but no name. Name it, or choose with --objectives")
        header.find(header.names[c], "--objectives")
    left = [header.names[c] for c in free if c not in numeric and header.names[c]]
    if left:
        remarks.append(f"columns without numbers were left out: {listing(left)}")
    return [(header.names[c], c) for c in numeric]
