"""From the `problem=` and `minimize=` arguments to one problem."""

import copy
import functools
import inspect
import pickle
from typing import Any

from paretoopt.inputs import as_names
from paretoopt.model.problem import Problem
from paretoopt.problems.directed import Directed, as_minimize
from paretoopt.problems.pareto_front import ParetoFront


def is_built_in(problem: Problem) -> bool:
    """False for a user's own class, even one that extends ours, and if a method was replaced."""
    ours = type(problem).__module__.startswith("paretoopt.problems.")
    return ours and not any(map(callable, vars(problem).values()))


def resolve_problem(
    problem: Any = None, minimize: Any = None, objectives: Any = None, arms: Any = None
) -> Problem:
    """The problem to solve. Given the objectives or arms, as a count or names, it uses their positions."""
    if problem is None:
        problem = ParetoFront()
    if not isinstance(problem, Problem):
        advice = "; add () to make one" if isinstance(problem, type) else ""
        raise TypeError(f"problem must be an instance of a paretoopt.Problem; got {problem!r}{advice}")
    if minimize := as_minimize(minimize):
        if not (is_built_in(problem) and isinstance(problem, Directed)):
            raise TypeError(
                f"minimize= is short for a setting of the built-in problems; {type(problem).__name__} must "
                "state its own directions"
            )
        if problem.minimize not in (False, minimize):
            raise ValueError(f"minimize={minimize!r} contradicts {problem!r}; give the directions once")
        problem = copy.copy(problem)
        problem.minimize = minimize
    if isinstance(problem, Directed) and objectives is not None:
        count, names = as_names(objectives, "objectives")
        problem = problem._named(names) if names else problem
        problem._signs(count)
    if isinstance(problem, Directed) and arms is not None:
        problem = problem._among(*as_names(arms, "arms"))
    return _shared(pickle.dumps(problem)) if is_built_in(problem) else problem


@functools.lru_cache(maxsize=64)
def _shared(settings: bytes) -> Problem:
    """One instance for all equal built-in problems, so that they share what was compiled."""
    problem = pickle.loads(settings)
    # An attribute may have been set since the problem was made, so all of them are checked again.
    arguments = {name: getattr(problem, name) for name in inspect.signature(type(problem)).parameters}
    problem.__init__(**arguments)
    return problem
