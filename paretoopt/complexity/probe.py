"""What the search for T* asks of the oracle: alternatives that are cheap at some spending on each arm."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretoopt.oracle.question import Question, make_task
from paretoopt.oracle.response import BestResponse
from paretoopt_solvers.arrays import Bools, Floats
from paretoopt_solvers.backends.closed_form.backend import ClosedForm, cheap_moves
from paretoopt_solvers.backends.closed_form.moves import Moves
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.task import Task

SPOILT = 1e-4
"""A plane that falls short of its alternative's cost by this share has been spoilt by rounding λ."""
FEW_ARMS = 8
"""Up to this many, one alternative at a time is fast enough, and needs no kernel of its own."""


@dataclass(frozen=True, eq=False)
class Probe:
    """The alternatives of one answer. Their `terms` are planes g, with f(n) ≤ g·n for every spending n."""

    question: Question
    answer: Hashable
    means: Floats
    costs: Floats
    chooser: Chooser
    any_backend: bool
    """Whether the closed form may stand in for the chooser."""

    def task(self, spending: Floats) -> Task:
        question = self.question
        return make_task(
            question.problem, self.answer, self.means, spending / self.costs, question.divergence
        )

    def respond(self, spending: Floats) -> BestResponse:
        task = self.task(spending)
        solution, backend = self.chooser.solve(task)
        return BestResponse(task, solution, self.answer, backend)

    def cheapest(self, spending: Floats) -> Moves | None:
        """The best response; None if there is no alternative.

        If its gradient is spoilt, its plane is f(n)/n, since f is increasing and homogeneous.
        """
        response = self.respond(spending)
        if response.alternative is None or response.gradient is None:
            return None
        plane = response.gradient / self.costs
        share = float(plane @ spending) / response.value if response.value else 0.0
        plane = plane / min(share, 1.0) if 1 - SPOILT < share < math.inf else response.value / spending
        arms = np.flatnonzero((plane > 0) | (response.alternative != self.means).any(axis=1))
        starts, plane = np.array([0, len(arms)]), np.maximum(plane[arms], 0.0)
        return Moves(np.array([response.value]), starts, arms, response.alternative[arms], plane)

    def cheap(self, spending: Floats, suspects: Bools) -> tuple[Moves | None, Bools]:
        """The best response, and with it any others below 1 that are found at little further cost.

        Only the `suspects` may have an alternative that costs less than 1. Those that still may are returned.
        """
        question = self.question
        closed = question.front is not None and question.divergence.features <= ClosedForm.features
        if not (closed and self.any_backend and len(spending) > FEW_ARMS):
            return self.cheapest(spending), suspects
        moves = cheap_moves(self.task(spending), suspects, 1.0)
        if moves is None or not len(moves.values) or not moves.values.all():
            return self.cheapest(spending), suspects
        planes = moves.terms / self.costs[moves.arms]
        shares = np.add.reduceat(planes * spending[moves.arms], moves.starts[:-1]) / moves.values
        if not ((shares > 1 - SPOILT) & (shares < math.inf)).all():
            return self.cheapest(spending), suspects
        planes /= np.repeat(np.minimum(shares, 1.0), np.diff(moves.starts))
        return moves._replace(terms=planes), np.bincount(moves.arms, minlength=len(spending)) > 0


def planes_of(moves: Moves, arms: int) -> Any:
    """The planes as a sparse matrix, with a row for each alternative."""
    from scipy.sparse import csr_array

    return csr_array((moves.terms, moves.arms, moves.starts), shape=(len(moves.values), arms), copy=True)


def alternative_of(moves: Moves, j: int, means: Floats) -> Floats:
    """One of the alternatives, as K×d means."""
    entries, lam = slice(moves.starts[j], moves.starts[j + 1]), means.copy()
    lam[moves.arms[entries]] = moves.means[entries]
    return lam
