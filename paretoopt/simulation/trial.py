"""One simulated run."""

from __future__ import annotations

import copy
import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from paretoopt.inputs import as_vector
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.learning.sources import Sources
from paretoopt.problems.resolve import resolve_problem
from paretoopt.simulation.environment import Environment, draw_rows
from paretoopt.simulation.loop import Loop, stays_in_kernels
from paretoopt.simulation.replay import Replay
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import halted_by, interruptible

SLICE = 0.05
"""Compiled code hands back after about this many seconds, so that Ctrl-C is heard."""
LONGEST = 1 << 13
"""The most rounds for which noise is drawn at once."""


class Outcome(NamedTuple):
    counts: Ints
    spent: float
    done: bool
    answer: Hashable


@dataclass(frozen=True, eq=False)
class Trial:
    """All that a worker needs. Run number n depends on `settings.seed` and on n alone."""

    settings: Settings
    truth: Environment | Replay | Callable[[int, np.random.Generator], Any]
    max_samples: int | None
    budget: float = math.inf

    def learner(self, seed: int) -> Learner:
        """In another process, resolving the problem again lets equal ones share what they compile."""
        sampler, problem = copy.deepcopy(self.settings.sampler), resolve_problem(self.settings.problem)
        return Learner(replace(self.settings, sampler=sampler, problem=problem, seed=seed))

    def stays_compiled(self) -> bool:
        return (
            isinstance(self.truth, Environment)
            and self.budget == math.inf
            and self.settings.cost_objective is None
            and stays_in_kernels(self.learner(0))
        )

    def run(self, number: int, halt: threading.Event | None = None) -> Outcome:
        rng = np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=(number,)))
        learner = self.learner(int(rng.integers(2**63)))
        limit = math.inf if self.max_samples is None else self.max_samples
        measured = self.settings.cost_objective is not None  # Each call then changes what is left to spend.
        if isinstance(self.truth, Replay):
            self.truth.play(learner, rng, limit, self.budget, halt.is_set if halt else lambda: False)
        elif isinstance(self.truth, Environment) and learner.rule.plans_blocks and not measured:
            with interruptible():
                _play_in_blocks(learner, self.truth, rng, limit, self.budget, halt)
        elif isinstance(self.truth, Environment) and self.budget == math.inf and not measured:
            with interruptible():
                _play_in_slices(learner, self.truth, rng, limit, halt)
        else:
            truth = partial(_draw_one, self.truth) if isinstance(self.truth, Environment) else self.truth
            _play_singly(learner, truth, rng, limit, self.budget, halt)
        answer = learner.answer if learner.done else learner.rule.findings(learner.statistics).answer
        return Outcome(learner.counts, learner.spent, learner.done, answer)

    def runs(self, numbers: range, halt: threading.Event | None = None) -> list[Outcome]:
        with halted_by(halt):
            return [self.run(number, halt) for number in numbers if not (halt and halt.is_set())]


def _draw_one(environment: Environment, arm: int, rng: np.random.Generator) -> Floats:
    return draw_rows(environment, np.array([arm]), rng.standard_normal((1, len(environment.kinds))))[0]


def _play_singly(
    learner: Learner,
    truth: Callable[[int, np.random.Generator], Any],
    rng: np.random.Generator,
    limit: float,
    budget: float,
    halt: threading.Event | None,
) -> None:
    settings = learner.settings

    def draw(arms: Ints) -> Floats:
        rows = (truth(arm, rng) for arm in arms.tolist())
        return np.array([as_vector(row, settings.shape[1], settings.objectives, "a draw") for row in rows])

    while not learner.done and learner.samples < limit and not (halt and halt.is_set()):
        action = learner.next_ask(budget)
        assert isinstance(action, int)
        if budget < math.inf and not learner.affords(action, budget):
            return
        learner.hand_out(action)
        if settings.asks_for_arms:
            learner.tell(action, truth(action, rng))
        else:
            actions = np.array([action])
            learner.record(
                Observations(*learner.validator.many(actions, _values(settings.sources, actions, draw)))
            )


def _values(sources: Sources, actions: Ints, draw: Callable[[Ints], Floats]) -> Floats:
    """The values of these plays. `draw` gives a sample of each of some arms."""
    if sources.one_to_one and sources.whole_arms:
        return draw(actions)
    (plays, places), (arms, d) = sources.slots_of(actions), sources.shape
    own = sources.slots[sources.starts[actions[plays]] + places]
    values = np.zeros((len(actions), sources.play_width // sources.width, sources.width))
    if sources.whole_arms:
        values[plays, places] = draw(own)
    elif sources.keeps_objectives_apart:
        values[plays, places, 0] = draw(own // d)[np.arange(len(own)), own % d]
    else:  # The cells of an arm in one play come from one sample.
        drawn, which = np.unique(plays * arms + own // d, return_inverse=True)
        values[plays, places, 0] = draw(drawn % arms)[which, own % d]
    return values.reshape(len(actions), -1)


def _play_in_blocks(
    learner: Learner,
    environment: Environment,
    rng: np.random.Generator,
    limit: float,
    budget: float,
    halt: threading.Event | None,
) -> None:
    """Ask for all of a block and then tell it, which comes to the same as one sample at a time."""
    settings = learner.settings

    def draw(arms: Ints) -> Floats:
        return draw_rows(environment, arms, rng.standard_normal((len(arms), settings.shape[1])))

    while not learner.done and learner.samples < limit and not (halt and halt.is_set()):
        learner.next_ask(budget)
        actions = np.array(learner.asks.planned, np.int64)
        affordable = learner.spending.affordable(learner.statistics, actions, budget)
        if affordable < len(actions):
            limit = min(limit, learner.samples + affordable)
        actions = actions[: int(min(limit - learner.samples, 2**62))]
        learner.asks.planned.clear()
        if len(actions):
            learner.statistics.pending[:] += np.bincount(actions, minlength=settings.sources.actions)
            learner.record(Observations(actions, _values(settings.sources, actions, draw)))


def _play_in_slices(
    learner: Learner,
    environment: Environment,
    rng: np.random.Generator,
    limit: float,
    halt: threading.Event | None,
) -> None:
    """The noise is one stream however it is cut, so the timing changes nothing."""
    loop, rounds = Loop(learner, environment), 64
    while not learner.done and learner.samples < limit and not (halt and halt.is_set()):
        start = time.perf_counter()
        size = int(min(rounds, limit - learner.samples))
        loop.play(rng.standard_normal((size, learner.settings.shape[1])))
        slow = time.perf_counter() - start > SLICE
        rounds = max(rounds // 2, 1) if slow else min(rounds * 2, LONGEST)
