"""The family of intervals that a verdict rests on. It depends on the problem, and not on the data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paretoopt.analysis.methods.base import Level
from paretoopt.analysis.methods.choice import Chooser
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
    """Which scores get intervals. Each row of a matrix weighs the objectives into one score."""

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
                rows = problem._matrix(objectives)
                if not rows.any(axis=1).all():
                    raise ValueError(
                        f"row {rows.any(axis=1).argmin()} of A is all zeros, so it limits nothing"
                    )
                return Contrasts(ranked, np.zeros(len(ranked)), rows, problem.b)
            case BestArm():
                return Contrasts(ranked, np.array([problem.epsilon]), no_scores, no_numbers)
            case TopM() | ParetoSubset():
                return Contrasts(ranked, np.zeros(len(ranked)), no_scores, no_numbers)
    unknown = np.full(objectives, np.nan)
    return Contrasts(np.eye(objectives), unknown, np.eye(objectives), unknown)


class Region:
    """Intervals that all hold with probability 1 − δ. The noisy scores share δ equally (Theorem 9)."""

    def __init__(self, chooser: Chooser, settings: Settings, many_looks: bool) -> None:
        self.contrasts = contrasts = contrasts_of(settings)
        self.arms = arms = settings.shape[0]
        noisy = sum(not chooser.is_exact(weights) for weights in (*contrasts.compared, *contrasts.limited))
        risk = settings.delta / max(noisy, 1)
        pairs = Level(risk, arms * (arms - 1) // 2 if contrasts.control is None else arms - 1, many_looks)
        self.compared = [
            chooser.method(row, pairs, of_means=False, control=contrasts.control)
            for row in contrasts.compared
        ]
        self.limited = [
            chooser.method(row, Level(risk, arms, many_looks), of_means=True) for row in contrasts.limited
        ]

    @cached_property
    def means(self) -> tuple[Floats, Floats]:
        """The lower and the upper bounds on the limited scores, with a row for each arm."""
        ends = np.reshape([method.means() for method in self.limited], (-1, 2, self.arms))
        return ends[:, 0].T, ends[:, 1].T

    @property
    def proved(self) -> bool:
        """Whether the level of all the intervals is exact or conservative."""
        pairs = zip(self.compared, self.contrasts.margins, strict=True)
        of_pairs = self.arms == 1 or all(method.is_proved(at_zero=margin == 0) for method, margin in pairs)
        return of_pairs and all(method.proved for method in self.limited)
