"""A problem asked of some of the arms, with its answers in the positions of all."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from paretoopt.inputs import is_position
from paretoopt.model.problem import Problem, overrides
from paretoopt.problems.beats_control import BeatsControl
from paretoopt.problems.resolve import is_built_in
from paretoopt_solvers.arrays import Bools, Floats

TRIALS = 16
"""On this many shuffled tables, a user's problem must show that it treats all positions alike."""


class InPlay(Problem):
    """`problem` sees the rows of the arms in play alone, in order.

    Raises:
        ValueError: If the problem depends on where an arm stands, so that it would ask something else.
    """

    def __init__(self, problem: Problem, in_play: Bools, low: Floats, high: Floats) -> None:
        """`low` and `high` are the limits of each objective."""
        self.arms: list[int] = np.flatnonzero(in_play).tolist()
        self.problem = copy.copy(problem) if isinstance(problem, BeatsControl) else problem
        if isinstance(self.problem, BeatsControl):
            if self.problem.control not in self.arms:
                raise ValueError("the control cannot be retired, as every other arm is compared with it")
            self.problem.control = self.arms.index(int(self.problem.control))
        self.names_arms = is_built_in(problem) or _answers_name_arms(problem, len(in_play), low, high)

    def answer(self, means: Floats) -> Hashable:
        return self._outward(self.problem.answer(means[self.arms]))

    def answers(self, means: Floats) -> Iterator[Hashable]:
        return map(self._outward, self.problem.answers(means[self.arms]))

    def alternatives(self, lam: Any, answer: Any) -> Any:
        if self.names_arms:
            answer = _renumbered(answer, {arm: n for n, arm in enumerate(self.arms)})
        return self.problem.alternatives(lam[self.arms], answer)

    def _outward(self, answer: Hashable) -> Hashable:
        return _renumbered(answer, dict(enumerate(self.arms))) if self.names_arms else answer


def _renumbered(answer: Any, positions: dict[int, int]) -> Any:
    """An answer with each integer in it taken for an arm, and moved."""
    if is_position(answer):
        return positions.get(answer, answer)
    if type(answer) in (tuple, frozenset):
        return type(answer)(_renumbered(part, positions) for part in answer)
    return answer


def _answers_name_arms(problem: Problem, arms: int, low: Floats, high: Floats) -> bool:
    """Whether the integers in an answer move with the arms, or the answer stays as it is when they move.

    `arms` counts the retired ones too, since one arm cannot move. An answer that does both, such as the
    empty set on every trial, holds no integers but arms.
    """
    rng = np.random.default_rng(0)
    moves = stays = not overrides(problem, "domain")
    for trial in range(TRIALS):
        scale = 10.0 ** (trial % 4)
        start = np.where(np.isfinite(low), low, -scale)
        width = np.where(np.isfinite(high - low), high - low, 2 * scale)
        means = start + width * rng.random((arms, len(low)))
        order = rng.permutation(arms)
        answer, shuffled = problem.answer(means), problem.answer(means[order])
        moves = moves and _unordered(_renumbered(shuffled, dict(enumerate(order.tolist())))) == _unordered(
            answer
        )
        stays = stays and shuffled == answer
    if not (moves or stays):
        raise ValueError(
            f"no arm can be retired, as {type(problem).__name__} has a domain or does not treat all "
            "positions alike, and would ask something else of the arms that are left. Start a study of those"
        )
    return moves


def _unordered(answer: Any) -> Any:
    return frozenset(map(_unordered, answer)) if type(answer) in (tuple, frozenset) else answer
