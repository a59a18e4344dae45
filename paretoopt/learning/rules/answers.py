"""Which answer to prove, where a problem has several or the means lie outside its domain."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from paretoopt.learning.facts import Fact, tree_facts
from paretoopt.learning.rules.statuses import certified_front
from paretoopt.learning.samplers.balance import balance
from paretoopt.learning.settings import Settings
from paretoopt.model.compile import compiled
from paretoopt.model.problem import Problem
from paretoopt.oracle.best_response import refute
from paretoopt.problems.pareto_front import ParetoFront, is_stock_front
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.union import Union

CANDIDATES = 16
"""How many of a problem's right answers are compared."""
STEPS, STEP = 48, 0.25
"""A few long steps towards w* estimate an answer's T* well enough to rank it."""
LOYALTY = 1.2
"""Another answer must look this many times easier, or the learner would flip for ever between equals."""


class Choice(NamedTuple):
    """An answer, and how to find it again: an answer can be any object, but means can be stored."""

    answer: Hashable
    means: Floats
    rank: int


def choices(problem: Problem, means: Floats, limit: int = CANDIDATES) -> Iterator[Choice]:
    answers = islice(_answers(problem, means.copy()), limit)
    means = means.copy()
    return (Choice(answer, means, rank) for rank, answer in enumerate(answers))


def _answers(problem: Problem, means: Floats) -> Iterator[Hashable]:
    if is_stock_front(problem) and problem._margin(means.shape[1]).any():
        # Too many to list. An arm is easier to keep than to drop until it trails by half of ε.
        halved = ParetoFront(problem.minimize, epsilon=np.divide(problem.epsilon, 2), cone=problem.cone)
        yield tuple(np.flatnonzero(halved._extremes(means)[1]).tolist())
    yield from problem.answers(means)


def first_choice(problem: Problem, means: Floats) -> Choice:
    for choice in choices(problem, means, 1):
        return choice
    raise ValueError(
        f"{type(problem).__name__}.answers yielded nothing; every K×d table needs a right answer"
    )


def saved(choice: Choice | None) -> dict[str, np.ndarray]:
    """The arrays from which `restored` finds a choice again."""
    return {} if choice is None else {"means": choice.means.copy(), "rank": np.array(choice.rank)}


def restored(problem: Problem, arrays: Mapping[str, np.ndarray]) -> Choice | None:
    if "rank" not in arrays:
        return None
    rank = int(arrays["rank"])
    return list(choices(problem, np.array(arrays["means"]), rank + 1))[rank]


def check_declaration(settings: Settings, scale: float = 1.0) -> Union:
    """Compile the declaration for some answer, so that a fault in it shows before any sample is spent."""
    ramp = scale * np.linspace(0.25, 0.75, settings.noise.sigma.size).reshape(settings.shape)
    choice = first_choice(settings.problem, np.clip(ramp, settings.noise.low, settings.noise.high))
    return compiled(settings.problem, settings.shape, choice.answer)


def facts_of(answer: Hashable, counts: Ints, means: Floats, settings: Settings) -> tuple[Fact, ...]:
    """The facts that follow from a certified answer alone."""
    if not is_stock_front(settings.problem):
        root = compiled(settings.question, settings.shape, answer).without_domain
        return tree_facts(root, True, lambda node: False, settings)
    return certified_front(answer, counts, means, settings).facts


def easiest(
    problem: Problem,
    current: Choice,
    means: Floats,
    counts: Floats,
    divergence: Divergence,
    chooser: Chooser | None,
) -> Choice:
    """The answer of least estimated T*, unless the current one is nearly as good."""

    def rate(choice: Choice) -> float:
        oracle = partial(refute, problem, choice.answer, divergence=divergence, chooser=chooser)
        weights = (counts / counts.sum() + 1 / len(counts)) / 2
        return balance(oracle, means, weights, np.empty(len(counts)), STEPS, STEP)

    others = [choice for choice in choices(problem, means) if choice.answer != current.answer]
    if not others:
        return current
    rates = [LOYALTY * rate(current), *map(rate, others)]
    return [current, *others][int(np.argmax(rates))]
