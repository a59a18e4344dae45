"""One simulated run."""

from __future__ import annotations

import copy
import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.settings import Settings
from paretoopt.problems.resolve import resolve_problem
from paretoopt.simulation.environment import Environment, draw_rows
from paretoopt.simulation.loop import Loop, stays_in_kernels
from paretoopt_solvers.arrays import Ints
from paretoopt_solvers.jit import interruptible

SLICE = 0.05
"""Compiled code hands back after about this many seconds, so that Ctrl-C is heard."""
LONGEST = 1 << 13
"""The most rounds for which noise is drawn at once."""


class Outcome(NamedTuple):
    counts: Ints
    done: bool
    answer: Hashable


@dataclass(frozen=True, eq=False)
class Trial:
    """All that a worker needs. Run number n depends on `settings.seed` and on n alone."""

    settings: Settings
    truth: Environment | Callable[[int, np.random.Generator], Any]
    max_samples: int | None

    def learner(self, seed: int) -> Learner:
        """In another process, resolving the problem again lets equal ones share what they compile."""
        sampler, problem = copy.deepcopy(self.settings.sampler), resolve_problem(self.settings.problem)
        return Learner(replace(self.settings, sampler=sampler, problem=problem, seed=seed))

    def stays_compiled(self) -> bool:
        return isinstance(self.truth, Environment) and stays_in_kernels(self.learner(0))

    def run(self, number: int, halt: threading.Event | None = None) -> Outcome:
        rng = np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=(number,)))
        learner = self.learner(int(rng.integers(2**63)))
        limit = math.inf if self.max_samples is None else self.max_samples
        if isinstance(self.truth, Environment):
            with interruptible():
                play = _play_in_blocks if learner.rule.plans_blocks else _play_in_slices
                play(learner, self.truth, rng, limit, halt)
        else:
            while not learner.done and learner.samples < limit:
                arm = learner.ask()
                learner.tell(arm, self.truth(arm, rng))
        answer = learner.answer if learner.done else learner.rule.findings(learner.statistics).answer
        return Outcome(learner.counts, learner.done, answer)

    def runs(self, numbers: range, halt: threading.Event | None = None) -> list[Outcome]:
        return [self.run(number, halt) for number in numbers if not (halt and halt.is_set())]


def _play_in_blocks(
    learner: Learner,
    environment: Environment,
    rng: np.random.Generator,
    limit: float,
    halt: threading.Event | None,
) -> None:
    """Ask for all of a block and then tell it, which comes to the same as one sample at a time."""
    while not learner.done and learner.samples < limit and not (halt and halt.is_set()):
        learner.next_ask()
        arms = np.array(learner.asks.planned, np.int64)[: int(min(limit - learner.samples, 2**62))]
        learner.asks.planned.clear()
        learner.statistics.pending[:] += np.bincount(arms, minlength=learner.settings.shape[0])
        noise = rng.standard_normal((len(arms), learner.settings.shape[1]))
        learner.record(Observations(arms, draw_rows(environment, arms, noise)))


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
