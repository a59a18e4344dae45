"""The Pareto front: the arms that no other arm dominates."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any, Self, TypeGuard

import numpy as np

from paretoopt.arranging import arranged, as_setting, depth_of, numbers_in
from paretoopt.inputs import Names, as_means, in_order
from paretoopt.model.declaration import Entries, Group
from paretoopt.model.problem import Problem
from paretoopt.model.sets import DeclaredSet, any_of
from paretoopt.problems.cones import as_cone
from paretoopt.problems.directed import Directed, check_size
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.backends.closed_form.membership import mark_front


class ParetoFront(Directed):
    """Which arms are not dominated? The answer is a sorted tuple. Equal arms do not dominate each other.

    Args:
        minimize: `True`, or the objectives in which smaller is better.
        epsilon: A tolerance in the objectives' own units: a number, or one for each. An answer is then right
            if it holds the whole front and no arm that another beats by ε in every objective.
        cone: A matrix W over the objectives, each turned so that larger is better. Arm a then dominates
            arm b when W(a−b) ≥ 0 and W(a−b) ≠ 0.

    Examples:
        >>> means = np.array([[3, 1], [1, 3], [2.9, 0.9]])
        >>> po.ParetoFront().answer(means)
        (0, 1)
        >>> po.ParetoFront(minimize=[1]).answer(means)
        (0, 2)
    """

    epsilon: Any = 0.0
    cone: Any = None
    _by_objective = ("epsilon",)

    def __init__(self, minimize: Any = False, *, epsilon: Any = 0.0, cone: Any = None) -> None:
        super().__init__(minimize=minimize)
        self.epsilon = as_setting(epsilon, "epsilon")
        self.cone = None if cone is None else as_cone(cone)
        if depth_of(self.epsilon) > 1 or (numbers_in(self.epsilon) < 0).any():
            raise ValueError(
                f"epsilon must be a non-negative number, or one for each objective; got {epsilon!r}"
            )

    def _named(self, objectives: Names) -> Self:
        problem = super()._named(objectives)
        if objectives and isinstance(self.cone, dict):
            problem.cone = as_cone(np.transpose(in_order(self.cone, len(objectives), objectives, "cone")))
        return problem

    def answer(self, means: Floats) -> tuple[int, ...]:
        return tuple(undominated(self._scores(means)).nonzero()[0].tolist())

    def alternatives(self, lam: Any, answer: tuple[int, ...]) -> DeclaredSet:
        scores, margin = self._scores(lam), self._margin(lam.shape[1])
        arms = [scores[k] for k in range(lam.shape[0])]
        rivals = range(len(arms)) if margin.any() else answer
        outsiders = sorted(set(range(len(arms))) - set(answer))
        check_size(self, len(answer) * (len(rivals) - 1 + len(outsiders)), len(margin))
        removals = (dominates(arms[j], arms[i], margin) for i in answer for j in rivals if j != i)
        additions = (escapes(arms, i, answer) for i in outsiders)
        return any_of([any_of(removals, label="remove"), any_of(additions, label="add")])

    def answers(self, means: Floats) -> Iterator[tuple[int, ...]]:
        """The front, joined by each subset of the dominated arms that ε tolerates."""
        front, tolerated = self._extremes(means)
        optional = np.flatnonzero(tolerated & ~front).tolist()
        for size in range(len(optional) + 1):
            for extra in combinations(optional, size):
                yield tuple(sorted([*np.flatnonzero(front).tolist(), *extra]))

    def _extremes(self, means: Floats) -> tuple[Bools, Bools]:
        """The smallest and the largest right answer, as masks."""
        scores, margin = self._scores(means), self._margin(np.shape(means)[1])
        front = undominated(scores)
        if not margin.any():
            return front, front.copy()
        tolerated = ~front
        for best in scores[front]:
            tolerated &= (best - scores < margin).any(axis=1)
        return front, tolerated | front

    def _scores(self, values: Any) -> Any:
        """Means or `lam`, in the coordinates in which dominance is plain."""
        symbolic = hasattr(values, "is_affine")
        values = self._oriented(values)
        if self.cone is None:
            return values
        self._margin(values.shape[1])
        # A matrix product might round two equal arms differently.
        return values @ self.cone.T if symbolic else (values[:, None] * self.cone).sum(axis=2)

    def _axes(self, objectives: int) -> Floats:
        """The m×d matrix that turns means into those coordinates."""
        return (np.eye(objectives) if self.cone is None else self.cone) * self._signs(objectives)

    def _margin(self, objectives: int) -> Floats:
        """ε, in those coordinates."""
        epsilon = arranged(self.epsilon, [(objectives, None)], "epsilon")
        if self.cone is None:
            return epsilon
        if isinstance(self.cone, dict):
            raise ValueError("cone has named columns, but the data has no names; pass a plain matrix")
        if self.cone.shape[1] != objectives:
            raise ValueError(f"cone has {self.cone.shape[1]} columns, but there are {objectives} objectives")
        margin = self.cone @ epsilon
        if (margin < -1e-12 * (np.abs(self.cone) @ epsilon)).any():
            raise ValueError(
                f"epsilon must point into the cone, or no answer is right; W·epsilon is {margin}"
            )
        return np.maximum(margin, 0.0)


def dominates(a: Any, b: Any, margin: Floats) -> Entries:
    """a ≥ b + margin in every entry. With no margin, arms that are exactly equal are excepted."""
    return Entries(a >= b + margin) if margin.any() else Entries(a >= b, tie_flips=True)


def escapes(arms: list[Any], i: int, rivals: tuple[int, ...]) -> Group:
    """Arm i beats each rival in some entry, or exactly equals it.

    This is `all_of(any_entry(strict(arms[i] >= arms[k])) for k in rivals)`, with marks from which a piece
    reads its `arm` and `phi`.
    """
    beats = (Entries(arms[i] >= arms[k], some=True, strict=True, arm=k, tie_flips=True) for k in rivals)
    return Group(tuple(beats), some=False, arm=i)


def undominated(scores: Floats) -> Bools:
    """Which rows no other row dominates, larger being better."""
    member = np.empty(len(scores), bool)
    mark_front(np.array(scores, dtype=float, order="C"), np.ones(scores.shape[1]), member)
    return member


def is_stock_front(problem: Problem) -> TypeGuard[ParetoFront]:
    """`ParetoFront` itself: a subclass, or a replaced method, may have changed the declaration."""
    return type(problem) is ParetoFront and not any(map(callable, vars(problem).values()))


def plain_front(problem: Problem, objectives: int) -> tuple[Floats, Floats] | None:
    """The directions and ε, if the problem is the stock front with no cone."""
    if not is_stock_front(problem) or problem.cone is not None:
        return None
    return problem._signs(objectives), problem._margin(objectives)


def pareto_front(means: Any, minimize: Any = False) -> tuple[int, ...]:
    """The sorted positions of the arms that no other arm dominates.

    Args:
        means: K×d, with a row for each arm.
        minimize: `True`, or the objectives in which smaller is better.

    Examples:
        >>> po.pareto_front([[3, 1], [1, 3], [2, 0]])  # The first arm dominates the last.
        (0, 1)
    """
    table = as_means(means)
    problem = _MAXIMISING if minimize is False else ParetoFront(minimize)._named(table.objectives)
    return problem.answer(table.values)


_MAXIMISING = ParetoFront()
