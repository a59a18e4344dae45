"""The scores that a question compares between arms, and those that it holds against limits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from paretoopt.learning.differences import ranked_objectives
from paretoopt.learning.settings import Settings
from paretoopt.problems import BeatsControl, BestArm, ParetoSubset, Thresholding, TopM
from paretoopt.problems.constrained import Constrained
from paretoopt.problems.directed import Directed
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt.problems.resolve import is_built_in
from paretoopt_solvers.arrays import Floats


@dataclass(frozen=True, eq=False)
class Contrasts:
    """What a question can speak of. Each row of a matrix weighs the objectives into one score."""

    compared: Floats
    """The scores whose differences between arms are bounded."""
    margins: Floats
    """For each of those, the tolerance or the margin; NaN if a difference may be held against any number."""
    limited: Floats
    """The scores whose mean is bounded in each arm."""
    limits: Floats
    """The most that each of those may be in a feasible arm; NaN if the problem does not say."""
    control: int | None = None
    """If there is one, arms are compared with it alone."""

    @property
    def requirements(self) -> tuple[Floats, Floats]:
        """The scores, of an arm or of an arm less the control, that must reach their bars; and the bars."""
        return (-self.limited, -self.limits) if self.control is None else (self.compared, self.margins)


def contrasts_of(settings: Settings) -> Contrasts:
    """All that the problem's declaration can speak of, whichever answer the data suggests.

    Nothing is known of a user's own problem before its answer is. So every mean and every difference in one
    objective is bounded, and any row is bounded by a sum of those.
    """
    problem, objectives = settings.problem, settings.shape[1]
    no_scores, no_numbers = np.empty((0, objectives)), np.empty(0)
    if is_built_in(problem) and isinstance(problem, Directed):
        signs = problem._signs(objectives)
        ranked = np.diag(signs)[ranked_objectives(problem, objectives)]
        match problem:
            case ParetoFront():
                margins = problem._margin(objectives)  # It also checks the cone's shape.
                return Contrasts(problem._axes(objectives), margins, no_scores, no_numbers)
            case BeatsControl(control=int(control)):
                return Contrasts(ranked, problem._margin(objectives), no_scores, no_numbers, control)
            case Thresholding():
                return Contrasts(no_scores, no_numbers, -ranked, -problem._bar(objectives))
            case Constrained():
                return Contrasts(ranked, np.zeros(len(ranked)), problem._matrix(objectives), problem.b)
            case BestArm() | TopM():
                return Contrasts(ranked, np.array([problem.epsilon]), no_scores, no_numbers)
            case ParetoSubset():
                return Contrasts(ranked, np.zeros(len(ranked)), no_scores, no_numbers)
    unknown = np.full(objectives, np.nan)
    return Contrasts(np.eye(objectives), unknown, np.eye(objectives), unknown)
