"""From the arguments of an oracle call to a task for a backend."""

from __future__ import annotations

import enum
import math
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from paretoopt.inputs import Table, as_means
from paretoopt.model.compile import compiled
from paretoopt.model.problem import Problem
from paretoopt.noise.models import Gaussian
from paretoopt.noise.resolved import resolve_noise
from paretoopt.problems.directed import as_answer
from paretoopt.problems.pareto_front import ParetoFront, plain_front
from paretoopt.problems.resolve import is_built_in, resolve_problem
from paretoopt.weights import as_weights
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.closed_form.membership import mark_front
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit
from paretoopt_solvers.settle import settle
from paretoopt_solvers.task import Front, Task
from paretoopt_solvers.union import Union


class Default(enum.Enum):
    """None can be an answer, so "not given" has a value of its own."""

    ANSWER = "problem.answer(means)"

    def __repr__(self) -> str:
        return self.value


@jit
def are_valid(means: Floats, weights: Floats) -> bool:
    valid = len(weights) == len(means) and means.size > 0
    for mean in means.flat:
        valid &= math.isfinite(mean)
    for weight in weights:
        valid &= 0 <= weight < math.inf
    return valid


def plain_arrays(means: Any, weights: Any) -> tuple[Floats, Floats] | None:
    """A matrix and a vector of floats, from arrays or lists of numbers alone. They may be those given."""
    if type(means) not in _PLAIN or type(weights) not in _PLAIN:
        return None
    try:
        values, vector = np.asarray(means), np.asarray(weights)
    except ValueError:  # The rows have different lengths.
        return None
    if values.dtype is not _FLOAT or vector.dtype is not _FLOAT:
        if values.dtype.kind not in "fiu" or vector.dtype.kind not in "fiu":
            return None
        values, vector = values.astype(float), vector.astype(float)
    if values.ndim == 1 and values.size:
        values = values[:, None]
    return (values, vector) if values.ndim == 2 and vector.ndim == 1 else None


def checked(means: Any, weights: Any) -> tuple[Table, Floats]:
    """Our own copies of both. Numbers that are plainly right skip the slower, general checks."""
    if (arrays := plain_arrays(means, weights)) is not None:
        values, vector = arrays[0].copy(), arrays[1].copy()
        if are_valid(values, vector):
            return Table(values), vector
    table = as_means(means)
    return table, as_weights(weights, table)


_PLAIN, _FLOAT = (np.ndarray, list, tuple), np.dtype(float)


class Question:
    """A problem and a noise model, resolved for tables of one shape and one set of names."""

    def __init__(self, problem: Any, minimize: Any, noise: Any, table: Table) -> None:
        arms, objectives = table.values.shape
        self.arms = table.arms
        self.problem = resolve_problem(problem, minimize, table.objectives or objectives, self.arms or arms)
        self.law = resolve_noise(
            Gaussian() if noise is None else noise, self.arms or arms, table.objectives or objectives
        )
        self.divergence = self.law.divergence
        self.front = plain_front(self.problem, objectives)

    def task(self, means: Floats, weights: Floats, answer: Any) -> tuple[Task, Hashable]:
        """The task of refuting an answer, and that answer."""
        if self.law.limited:
            self.law.check_means(means)
        divergence = self.divergence if weights.ndim == 1 else self.divergence.apart
        if answer is Default.ANSWER and self.front is not None:
            member = np.empty(len(means), bool)
            mark_front(means, self.front[0], member)
            answer = tuple(member.nonzero()[0].tolist())
            union = partial(_union, self.problem, answer, means, divergence)
            return Task(means, weights, divergence, union, Front(member, *self.front)), answer
        if answer is Default.ANSWER:
            answer = self.problem.answer(means.copy())
        elif is_built_in(self.problem):
            answer = as_answer(answer, len(means), self.arms, several=isinstance(self.problem, ParetoFront))
        union = partial(_union, self.problem, answer, means, divergence)
        return Task(means, weights, divergence, union, _front(answer, len(means), self.front)), answer


def make_task(problem: Problem, answer: Any, means: Floats, weights: Floats, divergence: Divergence) -> Task:
    """The task of refuting an answer, for callers whose arguments are already resolved and checked."""
    means, weights = np.array(means, float, order="C"), np.array(weights, float, order="C")
    divergence = divergence if weights.ndim == 1 else divergence.apart
    front = _front(answer, len(means), plain_front(problem, means.shape[1]))
    return Task(means, weights, divergence, partial(_union, problem, answer, means, divergence), front)


def _front(answer: Any, arms: int, sign_and_epsilon: tuple[Floats, Floats] | None) -> Front | None:
    if sign_and_epsilon is None:
        return None
    member = np.zeros(arms, bool)
    member[list(answer)] = True
    return Front(member, *sign_and_epsilon)


def _union(problem: Problem, answer: Hashable, means: Floats, divergence: Divergence) -> Union:
    return settle(compiled(problem, means.shape, answer), means, divergence)
