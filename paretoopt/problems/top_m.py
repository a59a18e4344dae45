"""The m best arms on the first objective."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from paretoopt.inputs import as_count
from paretoopt.model.sets import DeclaredSet, any_entry, any_of, strict
from paretoopt.problems.directed import Directed, as_tolerance, check_size, others
from paretoopt_solvers.arrays import Floats


class TopM(Directed):
    """Which m arms are best on the first objective? The answer is a sorted tuple.

    Args:
        m: How many arms to name; at most K.
        epsilon: Any m arms are right too if no other arm beats one of them by more than this.
        minimize: `True`, or the objectives in which smaller is better.

    Examples:
        >>> po.problems.TopM(2).answer(np.array([[1], [3], [2]]))
        (1, 2)
    """

    epsilon: float = 0.0

    def __init__(self, m: int, *, epsilon: float = 0.0, minimize: Any = False) -> None:
        super().__init__(minimize=minimize)
        self.m = as_count(m, "m")
        # A study stores the attributes of a user's subclass, so the default must not become one.
        if tolerance := as_tolerance(epsilon):
            self.epsilon = tolerance

    def answer(self, means: Floats) -> tuple[int, ...]:
        if self.m > len(means):
            raise ValueError(f"{self!r} needs at least {self.m} arms; got {len(means)}")
        ranked = (-self._oriented(means)[:, 0]).argsort(kind="stable")
        return tuple(sorted(ranked[: self.m].tolist()))

    def answers(self, means: Floats) -> Iterator[tuple[int, ...]]:
        """The best m, and then those that leave out an ever better arm for others within ε of it."""
        yield self.answer(means)
        first = self._oriented(means)[:, 0]
        ranked = (-first).argsort(kind="stable")
        for place in reversed(range(self.m)):
            below = ranked[place + 1 :]
            near = below[first[ranked[place]] - first[below] <= self.epsilon].tolist()
            if len(near) < self.m - place:
                return
            for rest in combinations(near, self.m - place):
                yield tuple(sorted([*ranked[:place].tolist(), *rest]))

    def alternatives(self, lam: Any, answer: tuple[int, ...]) -> DeclaredSet:
        first, outside = self._oriented(lam)[:, 0], others(answer, lam.shape[0])
        if len(answer) != self.m:
            raise ValueError(f"an answer to {self!r} holds {self.m} arms; got {answer!r}")
        if not outside:
            return any_of([])
        check_size(self, len(answer) * len(outside), 1)
        challengers = first[outside]
        return any_of(any_entry(strict(challengers >= first[i] + self.epsilon)) for i in answer)
