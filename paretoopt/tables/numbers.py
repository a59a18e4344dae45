"""Cells to numbers, under a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from paretoopt.tables.request import all_such, tidy
from paretoopt_solvers.arrays import Bools, Floats, Ints

Kind = Literal["numbers", "words", "durations", "any"]
"""What a column holds. The values of a long table may be of any kind."""

_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_FEW = 8
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}
_DURATION = re.compile(r"-?(\d+ days?,? \+?)?\d+:[0-5]\d:[0-5]\d(\.\d+)?|\d+ days?|P(\d+D)?T[\d.HMS]+[HMS]")
_TO_ASCII = {0x2212: "-", 0x2019: "'", 0x202F: " ", 0x2009: " "} | {
    wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)
}
_PLAIN = {mark: re.compile(rf"[0-9eE+\- {mark}]*") for mark in ".,"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}([{other} '])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d+)?"
        rf"|[{mark}]\d+|\d+\.)(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Stored(str):
    """The text of what a workbook or JSON holds as a number, so that no decimal mark is in question."""

    __slots__ = ()


def number(cell: str, mark: str) -> float:
    """The finite value of a cell, which may group its thousands; NaN if it has none."""
    if not isinstance(cell, Stored):
        text = tidy(cell).translate(_TO_ASCII)
        if not _NUMBER[mark].fullmatch(text):
            return math.nan
        cell = re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, ".")
    value = float(cell)
    return value if math.isfinite(value) else math.nan


def is_word(cell: str) -> bool:
    """Whether a cell says yes, no, true or false."""
    return tidy(cell).lower() in _WORDS


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return not (math.isnan(number(cell, ".")) and math.isnan(number(cell, ",")))


def is_fraction(cell: str) -> bool:
    """Whether a cell is a number that is not whole, under either decimal mark."""
    return any(number(cell, mark) % 1 > 0 for mark in ".,")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says so as R, pandas or a spreadsheet does."""
    return tidy(cell).lower() in _MISSING


def kind_of(cells: Iterable[str]) -> Kind:
    """What a column holds, going by its first cell that holds anything."""
    first = next((cell for cell in cells if not is_missing(cell)), "")
    return "words" if is_word(first) else "durations" if _DURATION.fullmatch(tidy(first)) else "numbers"


def _seconds(cells: Sequence[str]) -> Floats:
    """Only a duration with one reading gets to pandas, which would take a bare 5 for nanoseconds."""
    import pandas as pd

    durations = [cell if _DURATION.fullmatch(cell) else None for cell in map(tidy, cells)]
    return pd.to_timedelta(durations, errors="coerce").total_seconds().to_numpy()


def _column(cells: Sequence[str] | Floats, mark: str, kind: Kind) -> Floats:
    """The value of each cell; not finite where it has none."""
    if isinstance(cells, np.ndarray):
        return cells
    if kind == "words":
        return np.array([_WORDS.get(tidy(cell).lower(), math.nan) for cell in cells])
    if kind == "durations":
        return _seconds(cells)
    if _PLAIN[mark].fullmatch("".join(cells)):
        with suppress(ValueError):
            plain = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
            return np.fromiter(map(float, plain), float, len(cells))
    values = np.array([number(cell, mark) for cell in cells])
    if kind == "any":
        kinds = {kind_of([cells[n]]) for n in np.flatnonzero(np.isnan(values)).tolist()}
        for other in kinds - {"numbers"}:
            values = np.where(np.isnan(values), _column(cells, mark, other), values)
    return values


@dataclass(frozen=True, order=True)
class _Cell:
    row: int
    column: int
    text: str


class Numbers:
    """Reads the numeric columns under each decimal mark at once, until the cells rule one out."""

    def __init__(self, names: Sequence[str], kinds: Sequence[Kind], decimal: str | None) -> None:
        self._names = names
        self._kinds = kinds
        self._blocks: dict[str, list[Floats]] = {mark: [] for mark in decimal or ".,"}
        self._first_row = 0
        self._refuted: dict[str, _Cell] = {}
        """The first cell that is no number under each mark."""
        self._bad_rows: dict[str, list[int]] = {mark: [] for mark in self._blocks}
        self._two_readings: _Cell | None = None

    def add(self, rows: Ints, columns: Sequence[Sequence[str] | Floats], may_be_empty: Bools) -> None:
        """Take the cells of some rows, column by column. An empty cell, where one is allowed, is NaN."""
        may_be_empty = np.broadcast_to(may_be_empty, (len(rows), len(columns)))
        # A wrong mark is slow to read under, and the first few rows usually rule it out.
        for part in (slice(None),) if self._first_row else (slice(_FEW), slice(_FEW, None)):
            if len(rows[part]):
                self._add(rows[part], [cells[part] for cells in columns], may_be_empty[part])

    def _add(self, rows: Ints, columns: Sequence[Sequence[str] | Floats], may_be_empty: Bools) -> None:
        def cell(i: int, c: int) -> _Cell:
            return _Cell(int(rows[i]), int(c), tidy(str(columns[c][i])))

        self._first_row = self._first_row or int(rows[0])
        for mark, blocks in self._blocks.items():
            pairs = zip(columns, self._kinds, strict=True)
            blocks.append(np.column_stack([_column(cells, mark, kind) for cells, kind in pairs]))
            bad = ~np.isfinite(blocks[-1])
            for i, c in np.argwhere(bad & may_be_empty) if bad.any() else ():
                bad[i, c] = not is_missing(cell(i, c).text)
            if bad.any():
                self._refuted.setdefault(mark, cell(*np.argwhere(bad)[0]))
                self._bad_rows[mark] += rows[bad.any(axis=1)].tolist()
        if len(self._blocks) == 2 and self._refuted:
            # The mark that lasts longer is the table's own. It reads on, so that all bad rows are counted.
            del self._blocks[min(self._refuted, key=lambda m: (self._refuted[m], -len(self._bad_rows[m])))]
        if len(self._blocks) == 2 and self._two_readings is None:
            differs = np.abs(self._blocks["."][-1] - self._blocks[","][-1]) > 0
            self._two_readings = cell(*np.argwhere(differs)[0]) if differs.any() else None

    def values(self, separator: str | None) -> Floats:
        """All rows so far. Refuses if both marks fit every cell and nothing else speaks for the point."""
        for mark in self._blocks.keys() & self._refuted.keys():
            raise ValueError(self._complaint() + all_such(self._bad_rows[mark]))
        readings = [np.concatenate(blocks) for blocks in self._blocks.values()]
        cell = self._two_readings
        if len(readings) == 2 and cell is not None:
            # 1.234 is taken at its word, except where points often group thousands: between semicolons,
            # or in a column whose other cells are whole numbers.
            gaps = np.abs(readings[0] - readings[1])
            mixed = ((gaps == 0).any(axis=0) & (gaps > 0).any(axis=0)).any()
            has_comma = (np.abs(readings[0]) > np.abs(readings[1])).any()
            if has_comma or separator == ";" or (mixed and separator != ","):
                raise ValueError(self._ambiguity(cell))
        return readings[0]

    def _place(self, cell: _Cell) -> str:
        return f"row {cell.row}, column {self._names[cell.column]!r}"

    def _ambiguity(self, cell: _Cell) -> str:
        return (
            f"{self._place(cell)}: {cell.text!r} could be {number(cell.text, '.'):g} or "
            f"{number(cell.text, ','):g}. Say which with --decimal point or --decimal comma"
        )

    def _complaint(self) -> str:
        earlier, cell = min(self._refuted.values()), max(self._refuted.values())
        place = self._place(cell)
        text = repr(cell.text[:60])
        if is_missing(cell.text):
            return (
                f"{place}{f': {text} has no value' if cell.text else ' is empty'}. Fill it in, leave the row "
                f"out with --skip-rows {cell.row}, or give `analyze` the value of a failed run with --failed"
            )
        if self._kinds[cell.column] == "durations":
            return f"{place}: {text} is not a duration such as 1:34:21, as the column's first cell is"
        if self._kinds[cell.column] == "words":
            return f"{place}: {text} is not yes, no, true or false, as the column's first cell is"
        if not is_number(cell.text):
            header = f". If that row is the header, pass --header-row {cell.row}"
            return (
                f"{place}: {text} is not a finite number. Correct it, or leave the row out with "
                f"--skip-rows {cell.row}{header if cell.row == self._first_row else ''}"
            )
        if earlier == cell:
            return f"{place}: {text} does not have the decimal mark that --decimal names"
        return (
            f"{self._place(earlier)} has {earlier.text!r}, but {place} has {text}. "
            "Use one decimal mark throughout"
        )
