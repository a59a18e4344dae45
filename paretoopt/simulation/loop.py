"""A threshold rule's round on a simulated law, with as much of it compiled as the learner's parts allow."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.decision import Decision, conclude, until_look
from paretoopt.learning.learner import Learner
from paretoopt.learning.observations import Observations
from paretoopt.learning.oracle import FrontOracle, Oracle
from paretoopt.learning.protocols import assess, plan
from paretoopt.learning.statistics import ArmStatistics, record
from paretoopt.learning.tracking import Tracker, adopt_plan, next_arm
from paretoopt.simulation.environment import Environment, draw
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import jit, jit_lean, same_types, specialised
from paretoopt_solvers.jit.signals import heed_signals


class LearnerState(NamedTuple):
    """The arrays of a learner that every round touches."""

    statistics: ArmStatistics
    decision: Decision
    tracker: Tracker


class Rounds(NamedTuple):
    """A row for each round: the standard normal noise that goes in, and the arm and sample that come out."""

    noise: Floats
    arms: Ints
    values: Floats


def samples_in_kernels(learner: Learner) -> bool:
    """Whether the sampler and its oracle need no Python."""
    return learner.planner.sampler.compiled is not None and isinstance(
        learner.planner.oracle, FrontOracle | None
    )


def stays_in_kernels(learner: Learner) -> bool:
    """Whether a whole run needs no Python."""
    return samples_in_kernels(learner) and learner.rule.compiled is not None


class Loop:
    """Plays one learner's rounds. It keeps no history."""

    def __init__(self, learner: Learner, environment: Environment) -> None:
        self._learner, self._environment = learner, environment
        self._state = LearnerState(learner.statistics, learner.decision, learner.planner.tracker)
        self._sample: Callable[[Rounds, int], int] = self._plan_and_follow
        """Plays from a round until a look is due or sooner, and returns the next round."""
        if samples_in_kernels(learner) and not stays_in_kernels(learner):
            parts = self._state, learner.planner.sampler.compiled, learner.planner.oracle, environment
            no_rounds = _new_rounds(np.empty((0, learner.settings.shape[1])))
            self._sample = partial(specialised(_sample_until_look, *parts, no_rounds, 0), *parts)
        elif learner.planner.sampler.compiled is not None and isinstance(learner.planner.oracle, Oracle):
            self._sample = partial(self._sample_on_tree, same_types(_sample_until_look))

    def play(self, noise: Floats) -> None:
        """Play one round for each row of noise, or fewer if the learner is done."""
        learner, rounds = self._learner, _new_rounds(noise)
        rule, statistics, decision = learner.rule, learner.statistics, learner.decision
        if stays_in_kernels(learner):
            sampler = learner.planner.sampler.compiled
            _play(self._state, rule.compiled, sampler, learner.planner.oracle, self._environment, rounds)
            return
        start = 0
        while start < len(noise) and not decision.done.item():
            end = self._sample(rounds, start)
            rule.observe(Observations(rounds.arms[start:end], rounds.values[start:end]))
            if statistics.samples.item() >= decision.next_look.item():
                rule.assess(statistics)
                learner.planner.tracker.left[0] = 0
            start = end

    def _sample_on_tree(self, kernel: Callable[..., int], rounds: Rounds, start: int) -> int:
        """The answer is the problem's own Python, but between two looks it stays the same."""
        if (oracle := self._learner.planner.oracle.until_look()) is None:
            return self._plan_and_follow(rounds, start)
        return kernel(
            self._state, self._learner.planner.sampler.compiled, oracle, self._environment, rounds, start
        )

    def _plan_and_follow(self, rounds: Rounds, start: int) -> int:
        self._learner.planner.renew(self._state.statistics, self._state.decision)
        return _follow_plan(self._state, self._environment, rounds, start)


def _new_rounds(noise: Floats) -> Rounds:
    return Rounds(np.ascontiguousarray(noise, float), np.empty(len(noise), np.int64), np.empty(noise.shape))


@jit
def _play(
    state: LearnerState, rule: Any, sampler: Any, oracle: Any, environment: Environment, rounds: Rounds
) -> None:
    statistics, decision, tracker = state
    start = 0
    while start < len(rounds.arms) and not decision.done[0]:
        start = _sample_until_look(state, sampler, oracle, environment, rounds, start)
        if until_look(statistics, decision) <= 0:
            assess(rule, statistics, decision)
            conclude(decision, statistics)
            tracker.left[0] = 0


@jit_lean
def _sample_until_look(
    state: LearnerState, sampler: Any, oracle: Any, environment: Environment, rounds: Rounds, start: int
) -> int:
    """Play from round `start` until a look is due or the noise runs out, and return the next round."""
    statistics, decision, tracker = state
    while True:
        if tracker.left[0] <= 0:
            adopt_plan(tracker, plan(sampler, statistics, decision, oracle, tracker.shares))
        start = _follow_plan(state, environment, rounds, start)
        if start == len(rounds.arms) or until_look(statistics, decision) <= 0:
            return start


@jit_lean
def _follow_plan(state: LearnerState, environment: Environment, rounds: Rounds, start: int) -> int:
    """The same, for no longer than the current plan holds."""
    statistics, decision, tracker = state
    work = 0
    for row in range(start, len(rounds.arms)):
        work = heed_signals(work + len(tracker.shares))
        arm = next_arm(tracker, statistics)
        rounds.arms[row] = arm
        draw(environment, arm, rounds.noise[row], rounds.values[row])
        record(statistics, arm, rounds.values[row])
        if tracker.left[0] <= 0 or until_look(statistics, decision) <= 0:
            return row + 1
    return len(rounds.arms)
