"""The columns that name things: arms, blocks, and the measures of a long table."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from paretoopt.tables.chunks import Chunk
from paretoopt.tables.request import Request, all_such, listing, tidy
from paretoopt_solvers.arrays import Ints

_NEW = -2


class Labels:
    """Gives each name a position, in order of first appearance. Several columns make a combination."""

    def __init__(self, columns: dict[str, int], noun: str) -> None:
        self.names: dict[str, int] = {}
        self._typed: dict[str, int] = {}
        self._unnamed: list[int] = []
        self._columns = columns
        self.noun = noun
        self._each_once = False

    def positions(self, chunk: Chunk) -> Ints:
        """A row with no name gets −1, and `check` refuses it."""
        cells = self._cells(chunk)
        positions = np.fromiter(map(self._typed.get, cells, repeat(_NEW)), np.int64, len(cells))
        for n in np.flatnonzero((positions == _NEW) | self._each_once).tolist():
            positions[n] = self._meet(chunk.rows.item(n), cells[n])
        self._unnamed += chunk.rows[positions < 0].tolist()
        return positions

    def check(self) -> None:
        if self._unnamed:
            row = self._unnamed[0]
            raise ValueError(
                f"row {row}, column {listing(list(self._columns))} is empty. Name the {self.noun}, "
                f"or leave out a row of units or totals with --skip-rows {row}{all_such(self._unnamed)}"
            )

    def _cells(self, chunk: Chunk) -> Sequence[str]:
        columns = [chunk.text(c) for c in self._columns.values()]
        if not columns:
            return [f"row {number}" for number in chunk.rows.tolist()]
        if len(columns) == 1:
            return columns[0]
        rows = list(zip(*columns, strict=True))
        names = {row: self._combination(row) for row in set(rows)}
        return [names[row] for row in rows]

    def _combination(self, row: Sequence[str]) -> str:
        """A name such as `depth=3 rate=0.1`. It is empty if all its cells are."""
        cells = dict(zip(self._columns, map(tidy, row), strict=True))
        return " ".join(f"{name}={cell}" for name, cell in cells.items()) if any(cells.values()) else ""

    def _meet(self, row: int, cell: str) -> int:
        if cell not in self._typed:
            name = tidy(cell)
            self._typed[cell] = self.names.setdefault(name, len(self.names)) if name else -1
        return self._typed[cell]


class Arms(Labels):
    """Arms are limited in number, and a table of means has each of them once."""

    def __init__(self, columns: dict[str, int], request: Request) -> None:
        super().__init__(columns, "arm")
        self._first_rows: dict[int, int] = {}
        self._each_once = request.one_row_an_arm
        self._most = request.max_arms

    def _meet(self, row: int, cell: str) -> int:
        arm = super()._meet(row, cell)
        first = self._first_rows.setdefault(arm, row)
        if self._each_once and first != row and arm >= 0:
            raise ValueError(
                f"arm {tidy(cell)!r} is in rows {first} and {row}, but a table of "
                "means has one row for each arm. For a table of observations, use `paretoopt analyze`. "
                "If another column names the arms, pass --arm"
            )
        if arm == self._most:
            raise ValueError(
                f"row {row} brings arm number {arm + 1:,}, and the limit is {arm:,}. "
                "Check that --arm names the right column"
            )
        return arm
