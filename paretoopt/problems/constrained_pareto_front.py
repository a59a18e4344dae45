"""The Pareto front of the arms that meet linear constraints."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from paretoopt.inputs import Names, is_labelled, position_of
from paretoopt.model.declaration import Group
from paretoopt.model.sets import DeclaredSet, any_of, as_declaration
from paretoopt.problems.constrained import Constrained
from paretoopt.problems.directed import as_objectives, check_size, others
from paretoopt.problems.pareto_front import dominates, escapes, undominated
from paretoopt_solvers.arrays import Floats


class ConstrainedParetoFront(Constrained):
    """Which arms with Aμ ≤ b are dominated by no other such arm? The answer is a sorted tuple.

    Args:
        A: A row for each constraint and a column for each objective, or one such row.
        b: The limit of each row. Both act on the objectives' own units and signs.
        on: The objectives in which arms dominate each other, by position or name; all of them by default.
            Any other objective is only a guardrail: it counts through A alone.
        minimize: `True`, or the objectives in which smaller is better.

    Examples:
        >>> problem = po.problems.ConstrainedParetoFront([1, 0], 5)  # The first objective is at most 5.
        >>> problem.answer(np.array([[9, 9], [3, 1], [1, 3], [0, 0]]))
        (1, 2)
    """

    on: tuple[int | str, ...] | None = None

    def __init__(self, A: Any, b: Any, *, on: Any = None, minimize: Any = False) -> None:
        super().__init__(A, b, minimize=minimize)
        # A study stores the attributes of a user's subclass, so the default must not become one.
        if on is not None:
            self.on = _as_on(on)

    def _named(self, objectives: Names) -> Self:
        problem = super()._named(objectives)
        if objectives and self.on is not None:
            problem.on = tuple(self._compared(len(objectives), objectives))
        return problem

    def _compared(self, objectives: int, names: Names = None) -> list[int]:
        """The positions of the objectives that the front is taken over."""
        if self.on is None:
            return list(range(objectives))
        return sorted({position_of(key, objectives, names, "on") for key in self.on})

    def _scores(self, values: Any) -> Any:
        """Means or `lam` in those objectives, turned so that larger is better."""
        scores = self._oriented(values)
        return scores if self.on is None else scores[:, self._compared(scores.shape[1])]

    def answer(self, means: Floats) -> tuple[int, ...]:
        feasible = self._feasible(means).nonzero()[0]
        scores = self._scores(means)[feasible]
        return tuple(feasible[undominated(scores)].tolist()) if len(feasible) else ()

    def alternatives(self, lam: Any, answer: tuple[int, ...]) -> DeclaredSet:
        """A member is infeasible or dominated by a member, or a feasible outsider is dominated by none."""
        scores = self._scores(lam)
        outside = others(answer, lam.shape[0])
        check_size(self, len(answer) * (lam.shape[0] - 1), scores.shape[1])
        arms = [scores[k] for k in range(lam.shape[0])]
        margin = np.zeros(scores.shape[1])

        def joins(i: int) -> Group:
            free = escapes(arms, i, answer)
            return replace(free, items=(*free.items, as_declaration(self._within(lam[i]), "A")))

        removals = (dominates(arms[j], arms[i], margin) for i in answer for j in answer if j != i)
        return any_of(
            [
                any_of((self._beyond(lam[i]) for i in answer), label="infeasible"),
                any_of(removals, label="remove"),
                any_of(map(joins, outside), label="add"),
            ]
        )


def _as_on(on: Any) -> tuple[int | str, ...]:
    several = isinstance(on, Iterable) and not isinstance(on, str) and not is_labelled(on)
    keys = as_objectives(on if several else [on], "on", "that the front is taken over")
    if not keys:
        raise ValueError("on must list at least one objective; leave it out to take the front over all")
    return keys
