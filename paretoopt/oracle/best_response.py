"""The best response: the cheapest change of the means that changes the answer."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterator
from typing import Any

from paretoopt.inputs import Table
from paretoopt.model.problem import Problem
from paretoopt.model.projection import convex_pieces
from paretoopt.model.snapshot import Snapshot
from paretoopt.oracle.question import Default, Question, checked, make_task, plain_arrays
from paretoopt.oracle.recognition import Opaque, fingerprint
from paretoopt.oracle.response import BestResponse, SolvablePiece
from paretoopt.oracle.shortcut import Shortcut
from paretoopt.problems.directed import Directed
from paretoopt.problems.resolve import is_built_in, resolve_problem
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.pruning.expand import expand
from paretoopt_solvers.registry import Chooser

MAX_SHAPES = 32
"""For how many shapes of table an oracle keeps its set-up."""
MAX_ORACLES = 16
"""For how many settings `best_response` keeps an oracle."""
_OWN_ANSWER = Default.ANSWER
_oracles: dict[Hashable, Oracle] = {}


class Oracle:
    """`best_response` with its settings fixed. Each search starts from the last, and it can be pickled.

    Examples:
        >>> oracle = po.Oracle(noise=po.Gaussian(1))
        >>> [round(oracle([[2], [0]], [n, n]).value, 6) for n in (1, 10)]  # Both move by 1, at n/2 each.
        [1.0, 10.0]
    """

    def __init__(
        self,
        *,
        problem: Problem | None = None,
        noise: Any = None,
        backend: Any = "auto",
        minimize: Any = None,
    ) -> None:
        self._settings = {"problem": problem, "noise": noise, "backend": backend, "minimize": minimize}
        self._chooser = Chooser(backend)
        self._read_problem()

    def _read_problem(self) -> None:
        """Start afresh from the problem as it is now."""
        given = self._settings["problem"]
        self._problem = resolve_problem(given, self._settings["minimize"])
        self._questions: dict[Any, Question] = {}
        self._shortcuts: dict[tuple[int, ...], Shortcut] = {}
        # Only these are copied when they are resolved. The compiler's cache watches any other problem.
        self._snapshot = Snapshot(given) if isinstance(given, Directed) else None

    def __call__(self, means: Any, weights: Any, *, answer: Any = Default.ANSWER) -> BestResponse:
        return self._respond(means, weights, answer, self._chooser)

    def _respond(self, means: Any, weights: Any, answer: Any, chooser: Chooser) -> BestResponse:
        if self._snapshot is not None and not self._snapshot.is_current():
            self._read_problem()
        if (arrays := plain_arrays(means, weights)) is not None:
            means, weights = arrays
            if (
                answer is _OWN_ANSWER
                and chooser.takes_closed_form
                and (shortcut := self._shortcuts.get(means.shape))
                and (response := shortcut.respond(means, weights))
            ):
                return response
        table, weights = checked(means, weights)
        task, answer = self._question(table).task(table.values, weights, answer)
        solution, backend = chooser.solve(task)
        return BestResponse(task, solution, answer, backend, table.arms)

    def _question(self, table: Table) -> Question:
        key = (table.values.shape, table.arms, table.objectives)
        if (question := self._questions.get(key)) is None:
            if len(self._questions) >= MAX_SHAPES:
                self._questions.clear()
                self._shortcuts.clear()
            question = self._questions[key] = Question(self._problem, None, self._settings["noise"], table)
            if table.arms is None and table.objectives is None and Shortcut.serves(question):
                self._shortcuts[table.values.shape] = Shortcut(question)
        return question

    def __getstate__(self) -> dict[str, Any]:
        problem = resolve_problem(self._settings["problem"], self._settings["minimize"])
        return {"problem": problem, "noise": self._settings["noise"], "backend": self._settings["backend"]}

    def __setstate__(self, settings: dict[str, Any]) -> None:
        Oracle.__init__(self, **settings)

    def __repr__(self) -> str:
        return f"Oracle({', '.join(f'{name}={value!r}' for name, value in self.__getstate__().items())})"


def best_response(
    means: Any,
    weights: Any,
    *,
    problem: Problem | None = None,
    noise: Any = None,
    backend: Any = "auto",
    minimize: Any = None,
    answer: Any = Default.ANSWER,
) -> BestResponse:
    """Minimise Σ_k weights[k]·KL(means[k], λ_k) over the λ at which the answer is wrong.

    Args:
        means: K×d, with a row for each arm and a column for each objective.
        weights: K non-negative numbers, such as counts. They are not normalised. K×d weights are by cell,
            for objectives that are measured apart: a covariance then counts only through its variances.
        problem: The question; `ParetoFront()` by default.
        noise: What fixes KL; `Gaussian(1)` by default.
        backend: A name from `paretoopt.solvers.available()`, or a backend object.
        minimize: For a built-in problem: `True`, or the objectives in which smaller is better.
        answer: The answer to refute.

    Raises:
        SolverError: The backend failed, or does not accept the problem.

    Examples:
        >>> response = po.best_response([[2], [0]], [1, 1])  # The arms meet halfway, at 1²/2 each.
        >>> round(response.value, 6), response.alternative.round(6).tolist()
        (1.0, [[1.0], [1.0]])
    """
    # The backend is new, so that no result depends on an earlier call, and threads share no search.
    return _oracle_for(problem, noise, minimize)._respond(means, weights, answer, Chooser(backend))


def _oracle_for(problem: Any, noise: Any, minimize: Any) -> Oracle:
    """An oracle with these settings: the one of an earlier call, if they are known to be the same."""
    # An oracle watches a problem of the user's for changes. Of all else it is given a copy.
    watched = problem is not None and not is_built_in(problem)
    try:
        key = id(problem) if watched else fingerprint(problem), fingerprint(noise), fingerprint(minimize)
    except Opaque:
        return Oracle(problem=problem, noise=noise, minimize=minimize)
    if (oracle := _oracles.get(key)) is None:
        if len(_oracles) >= MAX_ORACLES:
            _oracles.clear()
        own = problem if watched else copy.deepcopy(problem)
        oracle = _oracles[key] = Oracle(problem=own, noise=copy.deepcopy(noise), minimize=copy.copy(minimize))
    return oracle


def refute(
    problem: Problem,
    answer: Hashable,
    means: Floats,
    weights: Floats,
    divergence: Divergence,
    chooser: Chooser | None = None,
) -> BestResponse:
    """A best response, for callers whose arguments are already resolved and checked.

    With no chooser the backend is new, since a warm start would break ties as a resumed run might not.
    """
    task = make_task(problem, answer, means, weights, divergence)
    solution, backend = (chooser or Chooser("auto")).solve(task)
    return BestResponse(task, solution, answer, backend)


def pieces(
    means: Any,
    weights: Any,
    *,
    problem: Problem | None = None,
    noise: Any = None,
    prune: bool = True,
    minimize: Any = None,
    answer: Any = Default.ANSWER,
) -> Iterator[SolvablePiece]:
    """The convex pieces of the alternative set, lazily. The least of their values is the best response's.

    With `prune`, pieces that the enumeration graph shows can never be the nearest are left out, unless the
    weights are by cell. The other arguments are those of `best_response`.

    Examples:
        Either arm may come to dominate the other, by closing a gap of 2 or one of 4.

        >>> sorted(round(piece.solve().value, 4) for piece in po.pieces([[2, 0], [0, 4]], [1, 1]))
        [1.0, 4.0]
    """
    table, weights = checked(means, weights)
    task, answer = Question(problem, minimize, noise, table).task(table.values, weights, answer)
    found = (
        expand(task.union, task.means, task.divergence) if prune and not task.by_cell else expand(task.union)
    )
    return (SolvablePiece._of(piece, task, answer) for piece in convex_pieces(found, task.union.variable))
