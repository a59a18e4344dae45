"""A solver of the user's choice, in the place of Clarabel."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from paretoopt_solvers.backends.quadratic import run_clarabel
from paretoopt_solvers.task import SolverError
from paretoopt_solvers.waiting import interruptibly


class NamedSolver:
    """Its points are refined and certified like Clarabel's. If it finds none, Clarabel has the last word."""

    def __init__(self, name: Any, options: dict[str, Any]) -> None:
        if not isinstance(name, str):
            raise TypeError(f"solver must be the name of a CVXPY solver, such as 'SCS'; got {name!r}")
        if name.upper() not in (installed := cp.installed_solvers()):
            raise ValueError(f"the solver {name!r} is not installed; CVXPY has {', '.join(installed)}")
        self.name, self.options = name.upper(), options

    def __call__(self, program: Any, tolerance: float = 1e-10, **settings: float) -> str:
        unknowns = sum(variable.size for variable in program.variables())
        try:
            interruptibly(unknowns**2, program.solve, solver=self.name, **self.options)
        except cp.SolverError as error:
            raise SolverError(f"{self.name} could not solve a piece: {error}") from error
        except (TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"{self.name} failed with the options {self.options}: {error}") from error
        if program.status == cp.OPTIMAL:
            return str(program.status)
        return run_clarabel(program, tolerance, **settings)
