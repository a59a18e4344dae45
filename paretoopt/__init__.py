"""Identify a Pareto front from noisy samples, with a proved error rate and exact best responses.

Each name is imported on first use, so `import paretoopt` loads neither CVXPY nor Numba.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from paretoopt.imports import WholeImports

if TYPE_CHECKING:
    from paretoopt import datasets, plots, problems, reports, solvers, tables, text
    from paretoopt.analysis.analyze import analyze
    from paretoopt.complexity.characteristic import characteristic_time
    from paretoopt.geometry import admissible_assignments, enumeration_graph
    from paretoopt.learning.validation import RowError
    from paretoopt.model.design import Design
    from paretoopt.model.problem import Problem
    from paretoopt.model.sets import all_of, any_entry, any_of, strict
    from paretoopt.noise.models import Bernoulli, Bounded, Family, Gaussian, Poisson
    from paretoopt.noise.resolved import resolve_noise
    from paretoopt.oracle.best_response import Oracle, best_response, pieces
    from paretoopt.problems.cones import cone_from_angle, cone_from_tradeoffs
    from paretoopt.problems.pareto_front import ParetoFront, pareto_front
    from paretoopt.simulation.compare import compare
    from paretoopt.simulation.simulate import simulate
    from paretoopt.study.export import Export
    from paretoopt.study.identification import identify
    from paretoopt.study.repeats import RepeatError
    from paretoopt.study.study import Study
    from paretoopt.verification.declarations import verify_problem
    from paretoopt.verification.oracles import verify
    from paretoopt_solvers.task import SolverError

__version__ = "0.2.0"

sys.meta_path.insert(0, WholeImports())

_MODULES = ("datasets", "plots", "problems", "reports", "solvers", "tables", "text")
_HOMES = {
    "Bernoulli": "paretoopt.noise.models",
    "Bounded": "paretoopt.noise.models",
    "Design": "paretoopt.model.design",
    "Export": "paretoopt.study.export",
    "Family": "paretoopt.noise.models",
    "Gaussian": "paretoopt.noise.models",
    "Oracle": "paretoopt.oracle.best_response",
    "ParetoFront": "paretoopt.problems.pareto_front",
    "Poisson": "paretoopt.noise.models",
    "Problem": "paretoopt.model.problem",
    "RepeatError": "paretoopt.study.repeats",
    "RowError": "paretoopt.learning.validation",
    "SolverError": "paretoopt_solvers.task",
    "Study": "paretoopt.study.study",
    "admissible_assignments": "paretoopt.geometry",
    "all_of": "paretoopt.model.sets",
    "analyze": "paretoopt.analysis.analyze",
    "any_entry": "paretoopt.model.sets",
    "any_of": "paretoopt.model.sets",
    "best_response": "paretoopt.oracle.best_response",
    "characteristic_time": "paretoopt.complexity.characteristic",
    "compare": "paretoopt.simulation.compare",
    "cone_from_angle": "paretoopt.problems.cones",
    "cone_from_tradeoffs": "paretoopt.problems.cones",
    "enumeration_graph": "paretoopt.geometry",
    "identify": "paretoopt.study.identification",
    "pareto_front": "paretoopt.problems.pareto_front",
    "pieces": "paretoopt.oracle.best_response",
    "resolve_noise": "paretoopt.noise.resolved",
    "simulate": "paretoopt.simulation.simulate",
    "strict": "paretoopt.model.sets",
    "verify": "paretoopt.verification.oracles",
    "verify_problem": "paretoopt.verification.declarations",
}

__all__ = [
    "Bernoulli",
    "Bounded",
    "Design",
    "Export",
    "Family",
    "Gaussian",
    "Oracle",
    "ParetoFront",
    "Poisson",
    "Problem",
    "RepeatError",
    "RowError",
    "SolverError",
    "Study",
    "admissible_assignments",
    "all_of",
    "analyze",
    "any_entry",
    "any_of",
    "best_response",
    "characteristic_time",
    "compare",
    "cone_from_angle",
    "cone_from_tradeoffs",
    "datasets",
    "enumeration_graph",
    "identify",
    "pareto_front",
    "pieces",
    "plots",
    "problems",
    "reports",
    "resolve_noise",
    "simulate",
    "solvers",
    "strict",
    "tables",
    "text",
    "verify",
    "verify_problem",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"paretoopt.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'paretoopt' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return list(__all__)
