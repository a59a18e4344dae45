"""Any k arms of the Pareto front."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from paretoopt.inputs import as_count
from paretoopt.model.sets import DeclaredSet, any_of
from paretoopt.problems.directed import Directed, check_size, others
from paretoopt.problems.pareto_front import ParetoFront, dominates, undominated
from paretoopt_solvers.arrays import Floats


class ParetoSubset(Directed):
    """Name any k arms of the Pareto front, or all of it if it has fewer. The answer is a sorted tuple.

    Args:
        k: How many arms are enough.
        minimize: `True`, or the objectives in which smaller is better.

    Examples:
        >>> sorted(po.problems.ParetoSubset(1).answers(np.array([[3, 1], [1, 3], [0, 0]])))
        [(0,), (1,)]
    """

    def __init__(self, k: int, *, minimize: Any = False) -> None:
        super().__init__(minimize=minimize)
        self.k = as_count(k, "k")

    def answer(self, means: Floats) -> tuple[int, ...]:
        return next(self.answers(means))

    def answers(self, means: Floats) -> Iterator[tuple[int, ...]]:
        """Every k arms of the front, starting with those that are furthest from being dominated."""
        scores = self._oriented(means)
        front = undominated(scores).nonzero()[0]
        if len(front) <= self.k:
            yield tuple(front.tolist())
            return
        ranked = front[(-_leads(scores, front)).argsort(kind="stable")].tolist()
        for last in range(self.k - 1, len(ranked)):
            for rest in combinations(ranked[:last], self.k - 1):
                yield tuple(sorted([*rest, ranked[last]]))

    def alternatives(self, lam: Any, answer: tuple[int, ...]) -> DeclaredSet:
        """With k arms named, one of them is dominated. With fewer, they are not the whole front."""
        outside = others(answer, lam.shape[0])
        if len(answer) > self.k:
            raise ValueError(f"an answer to {self!r} holds at most {self.k} arms; got {answer!r}")
        if len(answer) < self.k:
            return ParetoFront(self.minimize).alternatives(lam, answer)
        check_size(self, len(answer) * (lam.shape[0] - 1), lam.shape[1])
        scores, margin = self._oriented(lam), np.zeros(lam.shape[1])
        arms = [scores[k] for k in range(lam.shape[0])]
        removals = (
            dominates(arms[j], arms[i], margin) for i in answer for j in (*answer, *outside) if j != i
        )
        return any_of(removals, label="remove")


def _leads(scores: Floats, front: Any) -> Floats:
    """How far each front arm is from being dominated by another, with each objective scaled by its range."""
    span = scores.max(axis=0) - scores.min(axis=0)
    points = scores[front] / np.where(span > 0, span, 1.0)
    ahead = np.zeros((len(front), len(front)))
    for column in points.T:
        ahead += np.maximum(column[:, None] - column, 0.0) ** 2
    np.fill_diagonal(ahead, np.inf)
    return ahead.min(axis=1)
