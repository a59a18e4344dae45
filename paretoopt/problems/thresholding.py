"""The arms that meet a standard in every objective."""

from __future__ import annotations

from typing import Any

from paretoopt.arranging import arranged, as_setting, depth_of
from paretoopt.model.sets import DeclaredSet, any_entry, any_of, strict
from paretoopt.problems.directed import Directed, others
from paretoopt_solvers.arrays import Floats


class Thresholding(Directed):
    """Which arms are at least as good as a threshold in every objective? The answer is a sorted tuple.

    Args:
        threshold: A number, or one for each objective, in the objectives' own units and signs.
        minimize: `True`, or the objectives in which smaller is better.

    Examples:
        >>> po.problems.Thresholding([2, 1]).answer(np.array([[3, 1], [1, 3], [2, 2]]))
        (0, 2)
    """

    _by_objective = ("threshold",)

    def __init__(self, threshold: Any, *, minimize: Any = False) -> None:
        super().__init__(minimize=minimize)
        self.threshold = as_setting(threshold, "threshold")
        if depth_of(self.threshold) > 1:
            raise ValueError(f"threshold must be a number, or one for each objective; got {threshold!r}")

    def answer(self, means: Floats) -> tuple[int, ...]:
        scores = self._oriented(means)
        return tuple((scores >= self._bar(scores.shape[1])).all(axis=1).nonzero()[0].tolist())

    def alternatives(self, lam: Any, answer: tuple[int, ...]) -> DeclaredSet:
        scores, bar = self._oriented(lam), self._bar(lam.shape[1])
        outside = others(answer, lam.shape[0])
        removals = any_of((any_entry(strict(scores[i] <= bar)) for i in answer), label="remove")
        return any_of([removals, any_of((scores[i] >= bar for i in outside), label="add")])

    def _bar(self, objectives: int) -> Floats:
        return arranged(self.threshold, [(objectives, None)], "threshold") * self._signs(objectives)
