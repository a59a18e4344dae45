"""What the built-in problems share: a direction for each objective."""

from __future__ import annotations

import copy
import inspect
import math
from collections.abc import Iterable
from numbers import Real
from typing import Any, Self

import numpy as np

from paretoopt.arranging import arranged
from paretoopt.inputs import Names, is_labelled, is_position, position_of
from paretoopt.json_data import plain
from paretoopt.model.problem import Problem
from paretoopt_solvers.arrays import Floats

MAX_ROWS = 2_000_000
"""The most rows in a built-in declaration. So many take minutes to compile, and gigabytes."""


class Directed(Problem):
    """A problem in which larger is better, except in the objectives that `minimize` names."""

    minimize: bool | tuple[int | str, ...] = False

    def __init__(self, *, minimize: Any = False) -> None:
        self.minimize = as_minimize(minimize)

    def _signs(self, objectives: int) -> Floats:
        """1 for each objective to maximise, −1 for each to minimise."""
        if isinstance(self.minimize, bool):
            return np.full(objectives, -1.0 if self.minimize else 1.0)
        sign = np.ones(objectives)
        sign[[position_of(key, objectives, None, "minimize") for key in self.minimize]] = -1.0
        return sign

    def _oriented(self, values: Any) -> Any:
        """Means or `lam`, K×d, turned so that larger is better."""
        if not hasattr(values, "is_affine"):
            values = np.asarray(values, dtype=float)
            return values * self._signs(values.shape[1]) if self.minimize else values
        if not self.minimize:
            return values
        import cvxpy as cp

        return cp.multiply(np.broadcast_to(self._signs(values.shape[1]), values.shape), values)

    def _named(self, objectives: Names) -> Self:
        """A copy in which names of objectives are positions: in `minimize`, and in every dict setting."""
        problem = copy.copy(self)
        if objectives:
            size = len(objectives)
            if not isinstance(self.minimize, bool):
                problem.minimize = as_minimize(
                    position_of(c, size, objectives, "minimize") for c in self.minimize
                )
            for name in self._by_objective:
                if isinstance(setting := getattr(self, name), dict):
                    setattr(problem, name, arranged(setting, [(size, objectives)], name))
        return problem

    def _among(self, arms: int, names: Names) -> Self:
        """The problem with the names of arms as positions. It is a copy if it refers to any arm."""
        return self

    _by_objective: tuple[str, ...] = ()
    """The attributes that hold one number for each objective, and so may be given by name."""

    def __repr__(self) -> str:
        defaults = {name: p.default for name, p in inspect.signature(type(self)).parameters.items()}
        settings = {name: plain(getattr(self, name)) for name in defaults if hasattr(self, name)}
        shown = (f"{name}={value!r}" for name, value in settings.items() if value != plain(defaults[name]))
        return f"{type(self).__name__}({', '.join(shown)})"


def as_minimize(minimize: Any) -> bool | tuple[int | str, ...]:
    if minimize is None or isinstance(minimize, bool | np.bool_):
        return bool(minimize)
    if isinstance(minimize, str):
        return (minimize,)
    if not isinstance(minimize, Iterable) or is_labelled(minimize):
        raise TypeError(
            f"minimize must be True, False or a list of objectives, such as [0]; got {minimize!r}"
        )
    return as_objectives(minimize, "minimize", "to minimise") or False


def as_tolerance(epsilon: Any) -> float:
    """The tolerance of a question about one objective."""
    if isinstance(epsilon, bool) or not isinstance(epsilon, Real):
        raise TypeError(f"epsilon must be one number; got {epsilon!r}")
    if not 0 <= float(epsilon) < math.inf:
        raise ValueError(f"epsilon must be finite and not negative; got {epsilon}")
    return float(epsilon)


def as_objectives(given: Iterable[Any], what: str, role: str) -> tuple[int | str, ...]:
    """Some of the objectives, once each: the positions in order, and then the names."""
    keys = list(given)
    for key in keys:
        if not (isinstance(key, str) or is_position(key)):
            raise TypeError(
                f"{what} lists the positions or names of the objectives {role}, not bools or other "
                f"values; got {key!r}"
            )
    named = {str(key) for key in keys if isinstance(key, str)}
    return (*sorted({int(key) for key in keys if not isinstance(key, str)}), *sorted(named))


def check_size(problem: Problem, pairs: int, objectives: int) -> None:
    """Refuse a declaration that compares too many pairs of arms, before any of it is written."""
    if pairs * objectives > MAX_ROWS:
        raise ValueError(
            f"{type(problem).__name__} would compile to {pairs * objectives:,} rows here, one for each of "
            f"{pairs:,} pairs of arms and each objective, and the limit is {MAX_ROWS:,}. Leave out arms that "
            "are clearly dominated. Only the backend 'closed-form' needs no rows"
        )


def signs(problem: Problem, objectives: int) -> Floats | None:
    """The directions of a problem that has any."""
    return problem._signs(objectives) if isinstance(problem, Directed) else None


def as_answer(answer: Any, arms: int, names: Names, several: bool) -> Any:
    """A given answer to a built-in problem, in positions: None, an arm, or a sorted tuple of arms."""
    if isinstance(answer, Iterable) and not isinstance(answer, str):
        return tuple(sorted({position_of(key, arms, names, "answer") for key in answer}))
    if several:
        raise TypeError(f"answer must be a collection of arms, such as (0, 2); got {answer!r}")
    return None if answer is None else position_of(answer, arms, names, "answer")


def others(answer: Any, arms: int) -> list[int]:
    """The arms outside an answer that is a set of arms."""
    if isinstance(answer, str) or not isinstance(answer, Iterable):
        raise TypeError(f"answer must be a collection of arms, such as (0, 2); got {answer!r}")
    return sorted(set(range(arms)) - set(answer))


def rivals(answer: Any, arms: int) -> list[int]:
    """The arms other than an answer that is one arm."""
    if not is_position(answer):
        raise TypeError(f"answer must be one arm; got {answer!r}")
    return others([answer], arms)
