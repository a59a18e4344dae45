"""What the problems with a feasible region share: the rows Aμ ≤ b."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from paretoopt.arranging import arranged, as_setting, depth_of, numbers_in
from paretoopt.inputs import Names, position_of
from paretoopt.model.sets import DeclaredSet, any_entry, strict
from paretoopt.problems.directed import Directed
from paretoopt_solvers.arrays import Bools, Floats


class Constrained(Directed):
    """A problem about the arms with Aμ ≤ b, in the objectives' own units and signs."""

    def __init__(self, A: Any, b: Any, *, minimize: Any = False) -> None:
        super().__init__(minimize=minimize)
        rows, names = as_setting(A, "A"), None
        if depth_of(rows) not in (1, 2) or not numbers_in(rows).size:
            raise ValueError(
                f"A must have a row for each constraint and a column for each objective; got {A!r}"
            )
        if depth_of(rows) == 1:
            rows = [rows]
        elif isinstance(rows, dict):
            rows, names = list(rows.values()), tuple(rows)
        self.A = rows if any(isinstance(row, dict) for row in rows) else as_setting(rows, "A")
        self.b = arranged(as_setting(b, "b"), [(len(rows), names)], "b")

    def _named(self, objectives: Names) -> Self:
        problem = super()._named(objectives)
        if objectives:
            problem.A = self._matrix(len(objectives), objectives)
        return problem

    def _matrix(self, size: int, names: Names = None) -> Floats:
        """A as an array. A row that is given by name has 0 for the objectives that it leaves out."""
        if isinstance(self.A, np.ndarray) and self.A.shape[1] == size:
            return self.A
        matrix = np.zeros((len(self.A), size))
        for line, row in zip(matrix, self.A, strict=True):
            if isinstance(row, dict):
                line[[position_of(key, size, names, "A") for key in row]] = list(row.values())
            elif np.shape(row) == (size,):
                line[:] = row
            else:
                raise ValueError(f"A has {np.size(row)} columns, but there are {size} objectives")
        return matrix

    def _feasible(self, means: Floats) -> Bools:
        # Summed in order, as the compiled rows are, so that both agree on an arm that is exactly on a limit.
        means = np.asarray(means, dtype=float)
        loads = (means[:, None] * self._matrix(means.shape[1])).cumsum(axis=2)[:, :, -1]
        return np.logical_and.reduce(loads <= self.b, axis=1)

    def _within(self, arm: Any) -> Any:
        return self._matrix(arm.size) @ arm <= self.b

    def _beyond(self, arm: Any) -> DeclaredSet:
        return any_entry(strict(self._matrix(arm.size) @ arm >= self.b))
