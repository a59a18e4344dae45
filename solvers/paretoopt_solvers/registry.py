"""Which backends there are, and which of them takes a task."""

from __future__ import annotations

import functools
from importlib import metadata
from typing import Any

from paretoopt_solvers.lifting import lift, lower, needs_lifting
from paretoopt_solvers.polyhedral_part import polyhedral_part
from paretoopt_solvers.splitting import rejoin, split
from paretoopt_solvers.task import Backend, Solution, SolverError, Task

_BUILT_IN = {
    "closed-form": "paretoopt_solvers.backends.closed_form.backend:ClosedForm",
    "active-set": "paretoopt_solvers.backends.active_set.backend:ActiveSet",
    "newton": "paretoopt_solvers.backends.newton.backend:Newton",
    "osqp": "paretoopt_solvers.backends.osqp_backend:Osqp",
    "cvxpy": "paretoopt_solvers.backends.conic.backend:Cvxpy",
    "miqp": "paretoopt_solvers.backends.miqp.backend:Miqp",
    "rational": "paretoopt_solvers.backends.rational.backend:Rational",
    "decimal": "paretoopt_solvers.backends.high_precision.backend:HighPrecision",
}
_FASTEST_FIRST = ("closed-form", "active-set", "newton", "cvxpy")
_AUTO = ("closed-form", "active-set", "newton", "rational", "decimal", "cvxpy", "miqp")
"""The order in which "auto" tries them. Rows too nearly parallel for the compiled ones need more digits."""
GROUP = "paretoopt.backends"


def _plug_ins() -> dict[str, metadata.EntryPoint]:
    points = metadata.entry_points(group=GROUP)
    return {point.name: point for point in points if point.name not in (*_BUILT_IN, "auto")}


def available() -> tuple[str, ...]:
    """The names that `backend=` takes, with those that installed packages add.

    Examples:
        >>> "active-set" in po.solvers.available()
        True
    """
    return ("auto", *_BUILT_IN, *sorted(_plug_ins()))


def _imported(point: metadata.EntryPoint) -> Any:
    try:
        return point.load()
    except (ImportError, AttributeError) as error:
        raise SolverError(f"backend {point.name!r} cannot be loaded: {error}") from error


@functools.cache
def _built_in(name: str) -> Any:
    return _imported(metadata.EntryPoint(name, _BUILT_IN[name], GROUP))


def load(backend: Any) -> Backend:
    """A new backend of this name, or the given object once it is seen to be one."""
    if isinstance(backend, str):
        if backend in _BUILT_IN:
            return _built_in(backend)()
        if (point := _plug_ins().get(backend)) is None:
            raise ValueError(f"unknown backend {backend!r}; choose from {', '.join(available())}")
        backend = _imported(point)
    if isinstance(backend, type):
        backend = backend()
    if missing := [part for part in ("name", "accepts", "solve") if not hasattr(backend, part)]:
        raise TypeError(f"backend must be a name or a backend object; {backend!r} lacks {', '.join(missing)}")
    return backend


def load_unasked(name: str) -> Backend:
    """A built-in backend that "auto" chooses. Nobody asked for it, so it declines what would take minutes."""
    backend: Any = load(name)
    if name == "rational":
        backend.max_equalities = 5
    return backend


def _as_offered(backend: Backend, task: Task) -> Task:
    return split(task) if task.by_cell and not getattr(backend, "takes_cells", False) else task


def solve_with(backend: Backend, task: Task) -> Solution:
    """A backend's solution of a task to which it has no objection."""
    offered = _as_offered(backend, task)
    return backend.solve(task) if offered is task else rejoin(backend.solve(offered), task)


def objection(backend: Backend, task: Task) -> str | None:
    """Why a backend does not take a task, if it does not."""
    task = _as_offered(backend, task)
    needed = task.features
    if needed and (lacking := needed.difference(getattr(backend, "features", ()))):
        return f"it does not handle {', '.join(sorted(lacking))}"
    try:
        return None if backend.accepts(task) else "it declined"
    except SolverError as error:
        return str(error).rstrip(".")


class Chooser:
    """Hands each task to the backend asked for or, for "auto", to the fastest that can solve it."""

    def __init__(self, backend: Any) -> None:
        name = backend if isinstance(backend, str) else None
        self.takes_closed_form = name in ("auto", "closed-form")
        """Whether a task that the closed form serves would go to it."""
        self._asked = None if name == "auto" else load(backend)
        self._loaded: dict[str, Backend] = {}

    def _named(self, name: str) -> Backend:
        if name not in self._loaded:
            self._loaded[name] = load_unasked(name)
        return self._loaded[name]

    def solve(self, task: Task) -> tuple[Solution, str]:
        """The solution of a task, and the name of the backend that found it."""
        if needs_lifting(task):
            solution, name = self.solve(lift(task))
            return lower(solution, task), name
        if self._asked is None:
            # The closed form takes nothing but a front.
            names = _AUTO if task.front is not None else _AUTO[1:]
            return self._solve_if_slack(task) or self._solve_by_any(task, names)
        if (reason := objection(self._asked, task)) is None:
            return solve_with(self._asked, task), self._asked.name
        # Only the fast backends are suggested, because asking the slow ones can take long.
        takers = (repr(name) for name in _FASTEST_FIRST if objection(self._named(name), task) is None)
        advice = next(takers, "none of the built-in backends")
        raise SolverError(
            f"backend {self._asked.name!r} does not accept this problem: {reason}. Try {advice}"
        )

    def _solve_if_slack(self, task: Task) -> tuple[Solution, str] | None:
        """The solution of a curved task, if a compiled backend finds it without the curved constraints."""
        if task.front is not None or task.union.polyhedral:
            return None
        if not (part := polyhedral_part(task.union)).is_worth_solving:
            return None
        try:
            solution, name = self._solve_by_any(part.task(task), ("active-set", "newton"))
        except SolverError:
            return None
        return (
            (solution, name) if solution.alternative is None or part.suffices(solution.alternative) else None
        )

    def _solve_by_any(self, task: Task, names: tuple[str, ...]) -> tuple[Solution, str]:
        reasons = []
        for name in names:
            backend = self._named(name)
            if (reason := objection(backend, task)) is None:
                try:
                    return solve_with(backend, task), name
                except SolverError as error:
                    reason = str(error)
            reasons.append(f"\n  {name}: {reason}")
        raise SolverError(f"no backend could solve this problem:{''.join(reasons)}")
