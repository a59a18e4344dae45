"""The backends, and the protocol for writing another.

A backend has a `name`, `accepts(task)` and `solve(task)`. Pass one as `backend=`, or publish its class in the
entry-point group `paretoopt.backends`.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

from paretoopt.verification.conformance import check_backend
from paretoopt_solvers.backends.active_set.backend import ActiveSet
from paretoopt_solvers.pruning.expand import expand
from paretoopt_solvers.registry import available
from paretoopt_solvers.task import Backend, Solution, SolverError, Task
from paretoopt_solvers.union import Piece

if TYPE_CHECKING:
    from paretoopt_solvers.backends.conic.backend import Cvxpy

__all__ = [
    "ActiveSet",
    "Backend",
    "Cvxpy",
    "Solution",
    "SolverError",
    "Task",
    "available",
    "check_backend",
    "pieces",
]


def pieces(task: Task) -> Iterator[Piece]:
    """Every convex piece of a task, lazily and with no pruning. `piece.matrix(K·d)` gives its rows.

    Examples:
        >>> class Counting(po.solvers.ActiveSet):
        ...     def solve(self, task):
        ...         print(len(list(po.solvers.pieces(task))))  # Either rival may overtake the best arm.
        ...         return super().solve(task)
        >>> oracle = po.Oracle(problem=po.problems.BestArm(), backend=Counting())
        >>> response = oracle([2, 1, 0], [1, 1, 1])
        2
    """
    return expand(task.union)


def __getattr__(name: str) -> Any:
    """`Cvxpy` loads CVXPY, so it is imported on first use."""
    if name != "Cvxpy":
        raise AttributeError(f"module 'paretoopt.solvers' has no attribute {name!r}")
    return import_module("paretoopt_solvers.backends.conic.backend").Cvxpy
