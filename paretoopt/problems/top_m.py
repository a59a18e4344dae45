"""The m best arms on the first objective."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from paretoopt.inputs import as_count
from paretoopt.model.sets import DeclaredSet, any_entry, any_of, strict
from paretoopt.problems.directed import Directed, check_size, others
from paretoopt_solvers.arrays import Floats


class TopM(Directed):
    """Which m arms are best on the first objective? The answer is a sorted tuple.

    Args:
        m: How many arms to name; at most K.
        minimize: `True`, or the objectives in which smaller is better.
    """

    def __init__(self, m: int, *, minimize: Any = False) -> None:
        super().__init__(minimize=minimize)
        self.m = as_count(m, "m")

    def answer(self, means: Floats) -> tuple[int, ...]:
        if self.m > len(means):
            raise ValueError(f"{self!r} needs at least {self.m} arms; got {len(means)}")
        ranked = (-self._oriented(means)[:, 0]).argsort(kind="stable")
        return tuple(sorted(ranked[: self.m].tolist()))

    def answers(self, means: Floats) -> Iterator[tuple[int, ...]]:
        """Each way to break a tie for the last places."""
        first = self._oriented(means)[:, 0]
        last = first[list(self.answer(means))].min()
        sure, tied = np.flatnonzero(first > last).tolist(), np.flatnonzero(first == last).tolist()
        for rest in combinations(tied, self.m - len(sure)):
            yield tuple(sorted([*sure, *rest]))

    def alternatives(self, lam: Any, answer: tuple[int, ...]) -> DeclaredSet:
        first, outside = self._oriented(lam)[:, 0], others(answer, lam.shape[0])
        if len(answer) != self.m:
            raise ValueError(f"an answer to {self!r} holds {self.m} arms; got {answer!r}")
        if not outside:
            return any_of([])
        check_size(self, len(answer) * len(outside), 1)
        challengers = first[outside]
        return any_of(any_entry(strict(challengers >= first[i])) for i in answer)
