"""The best arm on the first objective."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from paretoopt.model.sets import DeclaredSet, any_entry, any_of, strict
from paretoopt.problems.directed import Directed, as_tolerance, rivals
from paretoopt_solvers.arrays import Floats


class BestArm(Directed):
    """Which arm is best on the first objective? The answer is an int.

    Args:
        epsilon: Any arm within this of the best is right too.
        minimize: `True`, or the objectives in which smaller is better.

    Examples:
        >>> po.problems.BestArm().answer(np.array([[1], [3], [2]]))
        1
    """

    def __init__(self, epsilon: float = 0.0, *, minimize: Any = False) -> None:
        super().__init__(minimize=minimize)
        self.epsilon = as_tolerance(epsilon)

    def answer(self, means: Floats) -> int:
        return int(self._oriented(means)[:, 0].argmax())

    def answers(self, means: Floats) -> Iterator[int]:
        """The arms within ε of the best, from the best down."""
        first = self._oriented(means)[:, 0]
        ranked = np.argsort(-first, kind="stable")
        yield from ranked[first.max() - first[ranked] <= self.epsilon].tolist()

    def alternatives(self, lam: Any, answer: int) -> DeclaredSet:
        first, rest = self._oriented(lam)[:, 0], rivals(answer, lam.shape[0])
        return any_entry(strict(first[rest] >= first[answer] + self.epsilon)) if rest else any_of([])
