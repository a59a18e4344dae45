"""The arms that lead a control in every objective."""

from __future__ import annotations

from typing import Any, Self

from paretoopt.arranging import arranged, as_setting, depth_of
from paretoopt.inputs import Names, is_position, position_of
from paretoopt.model.sets import DeclaredSet, any_entry, any_of, strict
from paretoopt.problems.directed import Directed, others
from paretoopt_solvers.arrays import Floats


class BeatsControl(Directed):
    """Which other arms lead the control by at least a margin in every objective?

    The answer is a sorted tuple, which never holds the control.

    Args:
        control: The position or the name of an arm.
        margin: A number, or one for each objective, in the objectives' own units. It is a lead in the better
            direction, so a negative margin asks for the arms that are no worse than the control by more.
        minimize: `True`, or the objectives in which smaller is better.

    Examples:
        >>> po.problems.BeatsControl(0, margin=1).answer(np.array([[5, 5], [7, 7], [9, 5.5]]))
        (1,)
    """

    _by_objective = ("margin",)

    def __init__(self, control: int | str, margin: Any = 0.0, *, minimize: Any = False) -> None:
        super().__init__(minimize=minimize)
        if not (isinstance(control, str) or is_position(control)):
            raise TypeError(f"control must be the position or the name of one arm; got {control!r}")
        self.control = str(control) if isinstance(control, str) else int(control)
        self.margin = as_setting(margin, "margin")
        if depth_of(self.margin) > 1:
            raise ValueError(f"margin must be a number, or one for each objective; got {margin!r}")

    def _among(self, arms: int, names: Names) -> Self:
        problem = self._named(None)
        problem.control = position_of(self.control, arms, names, "control")
        return problem

    def answer(self, means: Floats) -> tuple[int, ...]:
        scores = self._oriented(means)
        control = position_of(self.control, len(scores), None, "control")
        leads = (scores - scores[control] >= self._margin(scores.shape[1])).all(axis=1)
        leads[control] = False
        return tuple(leads.nonzero()[0].tolist())

    def alternatives(self, lam: Any, answer: tuple[int, ...]) -> DeclaredSet:
        """A member falls short of the margin in some objective, or an outsider reaches it in all."""
        scores, margin = self._oriented(lam), self._margin(lam.shape[1])
        control = position_of(self.control, lam.shape[0], None, "control")
        outside = others(answer, lam.shape[0])
        if control not in outside:
            raise ValueError(f"an answer to {self!r} never holds the control; got {answer!r}")
        baseline = scores[control]
        removals = (any_entry(strict(scores[i] - baseline <= margin)) for i in answer)
        additions = (scores[i] - baseline >= margin for i in outside if i != control)
        return any_of([any_of(removals, label="remove"), any_of(additions, label="add")])

    def _margin(self, objectives: int) -> Floats:
        return arranged(self.margin, [(objectives, None)], "margin")
