"""What the oracle returns: a best response, and the convex piece that attains it."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from paretoopt.inputs import Names, answer_names
from paretoopt.model.projection import convex_piece_at
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.pruning.expand import locate
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.task import Solution, SolverError, Task
from paretoopt_solvers.union import Piece


@dataclass(frozen=True, eq=False)
class Stats:
    backend: str
    pieces: int
    """How many convex pieces, or relaxations of them, were solved."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class BestResponse:
    """The cheapest change of the means that makes an answer wrong."""

    value: float
    """The least Σ_k w_k·KL(μ_k, λ_k) over the alternatives λ; inf if there are none."""
    alternative: Floats | None
    """The K×d minimiser. If there is none, `gradient`, `piece` and `duals` are None too."""
    gradient: Floats | None
    """The terms KL(μ_k, λ_k), K×d if the weights are: a supergradient of the value in the weights."""
    answer: Hashable
    """The answer that is refuted."""
    exact: Fraction | None
    """The value as a fraction, from the `rational` backend."""
    _task: Task
    _solution: Solution
    _backend: str
    _arms: Names

    def __init__(
        self, task: Task, solution: Solution, answer: Hashable, backend: str, arms: Names = None
    ) -> None:
        value = float(solution.value)
        alternative, gradient = solution.alternative, solution.gradient
        if not value >= 0 or (value < math.inf and getattr(alternative, "shape", 0) != task.means.shape):
            raise SolverError(
                f"backend {backend!r} gave the value {value} without a K×d alternative to match"
            )
        if value == math.inf:
            alternative = gradient = None
            _check_infinite_value(task)
        elif gradient is None:
            gradient = task.terms(np.asarray(alternative))
        fields = vars(self)  # Setting them one by one through the frozen class would take a tenth of a call.
        fields["value"] = value
        fields["alternative"] = alternative
        fields["gradient"] = gradient
        fields["answer"] = answer
        fields["exact"] = solution.exact
        fields["_task"] = task
        fields["_solution"] = solution
        fields["_backend"] = backend
        fields["_arms"] = arms

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """A response from `shortcut` starts with its public fields alone."""
            fields = vars(self)
            if name not in ("_task", "_solution", "_backend", "_arms") or "_solve_again" not in fields:
                return object.__getattribute__(self, name)
            fields |= vars(fields["_solve_again"]()) | fields
            return fields[name]

    @cached_property
    def baseline(self) -> float:
        """The cost of moving the means onto the problem's domain; 0 if it has none.

        Every alternative pays this much, so the log-likelihood ratio for the answer is `value - baseline`.
        """
        return float(self._onto_domain().value)

    def _onto_domain(self, chooser: Chooser | None = None) -> Solution:
        """The nearest means that lie in the problem's domain."""
        return _nearest_in_domain(self._task, self._task.weights, chooser)

    @property
    def answer_names(self) -> Any:
        """If the arms have names and the answer is an int or a tuple of ints, the arms at those positions."""
        return answer_names(self.answer, self._arms)

    @cached_property
    def stats(self) -> Stats:
        """Which backend solved it, and how many pieces that took."""
        return Stats(self._backend, int(self._solution.pieces))

    @cached_property
    def piece(self) -> SolvablePiece | None:
        """The convex piece that attains the value."""
        task, solution = self._task, self._solution
        if self.alternative is None:
            return None
        found = solution.piece() if callable(solution.piece) else solution.piece
        if found is None:
            found = locate(task.union, self.alternative, task.divergence.sigma)
            found = convex_piece_at(found, task.union.variable, self.alternative)
        return SolvablePiece._of(found, task, self.answer)

    @cached_property
    def duals(self) -> tuple[Any, ...] | None:
        """A multiplier for each constraint of `piece.program`, as CVXPY's `dual_value` would give it.

        That of an inequality is the rate at which the value falls as it is loosened.
        """
        from paretoopt.oracle.duals import multipliers

        if self.piece is None or self.alternative is None:
            return None
        piece = replace(self.piece)  # The program that the user holds may have been changed.
        return multipliers(piece.program, piece.lam, self._task.means, self.alternative)

    def __repr__(self) -> str:
        return f"BestResponse(value={self.value:.9g}, answer={self.answer!r}, backend={self.stats.backend!r})"


def _check_infinite_value(task: Task) -> None:
    """A value of inf certifies any answer at once, so rule out the two ways to reach it by mistake."""
    sigma = task.divergence.sigma
    with np.errstate(over="ignore"):
        reach = np.abs(task.means).max() / sigma[sigma > 0].min(initial=np.inf)
        if not reach**2 * max(task.weights.max(), 1.0) < 1e300:
            raise SolverError("the cost overflows a float; rescale the means, the noise or the weights")
    if _nearest_in_domain(task, np.zeros(len(task.means))).value == math.inf:
        all_move = sigma.all() and task.divergence.factor is None
        given = "" if all_move else ", given the values that are exact (σ = 0)"
        raise ValueError(f"no means satisfy the problem's domain{given}")


def _nearest_in_domain(task: Task, weights: Floats, chooser: Chooser | None = None) -> Solution:
    if task.front is not None or (domain := task.union.domain_alone) is None:
        return Solution(0.0, task.means)
    return (chooser or Chooser("auto")).solve(Task(task.means, weights, task.divergence, lambda: domain))[0]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SolvablePiece(Piece):
    """One convex piece of the alternative set, with the means and weights at which to solve it."""

    _task: Task
    _answer: Hashable

    @classmethod
    def _of(cls, piece: Piece, task: Task, answer: Hashable) -> SolvablePiece:
        return cls(piece.leaves, piece.label, piece.arm, piece.phi, _task=task, _answer=answer)

    def __repr__(self) -> str:
        return f"Piece(label={self.label!r}, arm={self.arm!r}, phi={self.phi!r})"

    @cached_property
    def lam(self) -> Any:
        """The K×d `cvxpy.Variable` of `program`. Each piece has its own."""
        import cvxpy as cp

        return cp.Variable(self._task.means.shape, name="lam")

    @cached_property
    def program(self) -> Any:
        """The piece as a `cvxpy.Problem` in the user's units, to print, change and solve."""
        from paretoopt_solvers.backends.conic.program import plain_program

        return plain_program(self, self._task, self.lam)

    def solve(self) -> BestResponse:
        """The best response within this piece. It is rescaled first, so absolute tolerances do no harm."""
        from paretoopt_solvers.backends.conic.backend import solve_piece

        return BestResponse(self._task, solve_piece(self, self._task), self._answer, "cvxpy")
