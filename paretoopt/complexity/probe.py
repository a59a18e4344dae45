"""What the search for T* asks of the oracle: alternatives that are cheap at some spending on each unit."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paretoopt.complexity.spending import Spending
from paretoopt.complexity.units import ArmUnits
from paretoopt.oracle.question import Question, make_task
from paretoopt.oracle.response import BestResponse
from paretoopt_solvers.arrays import Bools, Floats, Ints
from paretoopt_solvers.backends.closed_form.backend import ClosedForm, cheap_moves
from paretoopt_solvers.backends.closed_form.moves import Moves
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.task import Task

SPOILT = 1e-4
"""A plane that falls short of its alternative's cost by this share has been spoilt by rounding λ."""
FEW_ARMS = 8
"""Up to this many, one alternative at a time is fast enough, and needs no kernel of its own."""
BLIND = 1e-9
"""If the unmeasured units leave only this share of an alternative's cost, the rest is rounding."""
MANY_ARMS = 1_000
"""From this many on, most arms may be left out of the search at first."""
RICH = 1e4
"""An arm with so many times the samples of another hardly moves to meet it."""


@dataclass(frozen=True, eq=False)
class Probe:
    """The alternatives of one answer. Their `terms` are planes g, with f(n) ≤ g·n for every spending n.

    Their `arms` are units, and each has all the means of its arm.
    """

    question: Question
    answer: Hashable
    means: Floats
    units: ArmUnits
    spending: Spending
    chooser: Chooser
    any_backend: bool
    """Whether the closed form may stand in for the chooser."""
    free: Bools
    """The arms that are left out of the search, by being given many samples for nothing."""

    def task(self, spending: Floats) -> Task:
        return self._task(spending / self.spending.costs)

    def _task(self, counts: Floats) -> Task:
        task = make_task(self.question.problem, self.answer, self.means, counts, self.units.divergence)
        return self.units.weighted(task, task.weights)

    def respond(self, spending: Floats) -> BestResponse:
        return self._solve(self.task(spending))

    def _solve(self, task: Task) -> BestResponse:
        solution, backend = self.chooser.solve(task)
        return BestResponse(task, solution, self.answer, backend)

    def blind_spot(self) -> Floats | None:
        """An alternative that differs from the means only where the design never looks, if there is one."""
        measured = self.spending.measured
        if measured.all():
            return None
        seen, whole = (self._solve(self._task(counts)) for counts in (1.0 * measured, np.ones(len(measured))))
        return seen.alternative if seen.value < BLIND * whole.value else None

    def _priced(self, terms: Floats, units: Ints | slice) -> Floats:
        return np.where(self.spending.measured[units], terms, 0.0) / self.spending.costs[units]

    def cheapest(self, spending: Floats) -> Moves | None:
        """The best response; None if there is no alternative.

        If its gradient is spoilt, its plane is f(n)/n, since f is increasing and homogeneous.
        """
        response = self.respond(spending)
        if response.alternative is None or response.gradient is None:
            return None
        plane = self._priced(
            self.units.terms(response.alternative - self.means, response.gradient), slice(None)
        )
        share = float(plane @ spending) / response.value if response.value else 0.0
        if 1 - SPOILT < share < math.inf:
            plane = plane / min(share, 1.0)
        else:
            plane = self.spending.measured * response.value / spending
        arms = self.units.arms
        units = np.flatnonzero((plane > 0) | (response.alternative != self.means).any(axis=1)[arms])
        starts, plane = np.array([0, len(units)]), np.maximum(plane[units], 0.0)
        return Moves(np.array([response.value]), starts, units, response.alternative[arms[units]], plane)

    def cheap(self, spending: Floats, suspects: Bools, limit: float) -> tuple[Moves | None, Bools]:
        """The best response, and with it any others below a limit that are found at little further cost.

        Only the `suspects`, arms, may have one that costs less than 1. Those that still may are returned.
        """
        if self.free.any():
            spending = np.where(self.free, RICH * spending.max(), spending)
        if (moves := self.listed(spending, suspects, limit)) is None:
            return self.cheapest(spending), suspects
        moved = self.units.arms[moves.arms[np.repeat(moves.values < 1, np.diff(moves.starts))]]
        return moves, np.bincount(moved, minlength=len(self.means)) > 0

    @property
    def _is_closed(self) -> bool:
        question = self.question
        closed = question.front is not None and question.divergence.features <= ClosedForm.features
        return closed and self.any_backend and len(self.means) > FEW_ARMS

    def listed(self, spending: Floats, asked: Bools, limit: float) -> Moves | None:
        """Each asked arm's cheapest alternative below the limit; None if the closed form gives none."""
        moves = cheap_moves(self.task(spending), asked, limit) if self._is_closed else None
        if moves is None or not len(moves.values) or not moves.values.all():
            return None
        if (moves := self.units.listed(moves, self.means)) is None:
            return None
        planes = self._priced(moves.terms, moves.arms)
        shares = np.add.reduceat(planes * spending[moves.arms], moves.starts[:-1]) / moves.values
        if not ((shares > 1 - SPOILT) & (shares < math.inf)).all():
            return None
        return moves._replace(terms=planes / np.repeat(np.minimum(shares, 1.0), np.diff(moves.starts)))

    def front_of_many(self) -> Bools | None:
        """The arms of the answer, if it is an exact front among many more, each of which can be bought."""
        plain = self._is_closed and self.spending.direct and len(self.units.arms) == len(self.means)
        if not plain or len(self.means) < MANY_ARMS:
            return None
        front = self.task(self.spending.even).front
        assert front is not None
        return None if front.epsilon.any() or front.member.mean() > 0.5 else front.member


def planes_of(moves: Moves, units: int) -> Any:
    """The planes as a sparse matrix, with a row for each alternative."""
    from scipy.sparse import csr_array

    return csr_array((moves.terms, moves.arms, moves.starts), shape=(len(moves.values), units), copy=True)


def alternative_of(moves: Moves, j: int, means: Floats, arms: Ints) -> Floats:
    """One of the alternatives, as K×d means. `arms` has the arm of each unit."""
    entries, lam = slice(moves.starts[j], moves.starts[j + 1]), means.copy()
    lam[arms[moves.arms[entries]]] = moves.means[entries]
    return lam
