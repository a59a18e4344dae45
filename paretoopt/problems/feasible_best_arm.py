"""The best arm on the first objective among those that meet linear constraints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from paretoopt.model.sets import DeclaredSet, all_of, any_of, strict
from paretoopt.problems.constrained import Constrained
from paretoopt.problems.directed import rivals
from paretoopt_solvers.arrays import Floats


class FeasibleBestArm(Constrained):
    """Which arm with Aμ ≤ b is best on the first objective? The answer is an int, or `None` if none has.

    Args:
        A: A row for each constraint and a column for each objective, or one such row.
        b: The limit of each row. Both act on the objectives' own units and signs.
        minimize: `True`, or the objectives in which smaller is better.

    Examples:
        >>> problem = po.problems.FeasibleBestArm([0, 1], 5)  # The second objective is at most 5.
        >>> problem.answer(np.array([[9, 8], [7, 4], [6, 1]]))
        1
    """

    def answer(self, means: Floats) -> int | None:
        return next(self.answers(means))

    def answers(self, means: Floats) -> Iterator[int | None]:
        """The feasible arms that tie for the best."""
        feasible = self._feasible(means).nonzero()[0]
        first = self._oriented(means)[feasible, 0]
        yield from feasible[first == first.max()].tolist() if len(feasible) else [None]

    def alternatives(self, lam: Any, answer: int | None) -> DeclaredSet:
        if answer is None:
            return any_of((self._within(lam[k]) for k in range(lam.shape[0])), label="add")
        first, rest = self._oriented(lam)[:, 0], rivals(answer, lam.shape[0])
        beaten = (all_of([self._within(lam[k]), strict(first[k] >= first[answer])]) for k in rest)
        return any_of(
            [any_of([self._beyond(lam[answer])], label="infeasible"), any_of(beaten, label="beaten")]
        )
