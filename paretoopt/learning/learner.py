"""The one learner that `identify`, `simulate` and `Study` drive."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from paretoopt.inputs import answer_names, mention, position_of
from paretoopt.learning.advice import advice
from paretoopt.learning.decision import until_look
from paretoopt.learning.oracle import Oracle
from paretoopt.learning.protocols import Arrays, arrays_in, prefixed, under
from paretoopt.learning.result import History, Result
from paretoopt.learning.rules import new_rule
from paretoopt.learning.samplers import new_sampler
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, new_statistics, record_rows, scatters
from paretoopt.learning.tracking import adopt_plan, ask_tracker, new_tracker
from paretoopt.learning.validation import Validator
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import interruptible

_HISTORY_STEP = 1.1
"""The history gains a row each time the samples have grown by this factor."""


class Learner:
    """Ask it for an arm and tell it what you saw, of any arm at any time.

    Its evidence is a function of the tells and of the settings alone. Asks only steer later asks.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.statistics = new_statistics(*settings.shape)
        self.validator = Validator(settings.noise, self.statistics)
        self.rule = new_rule(settings)
        self.decision = self.rule.decision
        self.sampler = new_sampler(settings, self.rule)
        self.tracker = new_tracker(settings.shape[0], self.sampler.explores)
        self.oracle: Any = None
        if self.sampler.uses_oracle:
            oracle = Oracle(self.rule, self.statistics)
            self.oracle = (self.sampler.compiled and oracle.compiled()) or oracle
        self._positions = np.arange(settings.shape[0])
        """A slice of this is quicker to make than a new array of one arm."""
        self._history: list[Floats] = []
        self._final: ArmStatistics | None = None
        """The statistics when the run ended."""
        self._result: Result | None = None
        if settings.shape[0] == 1:
            self.look()

    @property
    def done(self) -> bool:
        return self.decision.done.item()

    @property
    def samples(self) -> int:
        return self.statistics.samples.item()

    @property
    def counts(self) -> Ints:
        return self.statistics.counts.copy()

    @property
    def pending(self) -> Ints:
        return self.statistics.pending.copy()

    @property
    def means(self) -> Floats:
        """The empirical means; NaN for an arm with no observation."""
        return _observed_means(self.statistics)

    @property
    def answer(self) -> Hashable:
        """The answer as of the last look."""
        return self.rule.answer(self.statistics)

    def ask(self) -> int:
        """The arm to sample next. It is pending until it is told or cancelled."""
        if self.done:
            raise RuntimeError("the learner is done, so there is nothing to ask; see result()")
        self.plan()
        return ask_tracker(self.tracker, self.statistics)

    def plan(self) -> None:
        """Ask the sampler for new shares, if the last ones have run out."""
        if self.tracker.left.item() <= 0:
            horizon = self.sampler.plan(self.statistics, self.decision, self.oracle, self.tracker.shares)
            adopt_plan(self.tracker, horizon)

    def replay_ask(self, arm: int) -> None:
        """Make an arm pending without running the sampler."""
        self.statistics.pending[arm] += 1

    def cancel(self, arm: Any) -> None:
        arm = position_of(arm, self.settings.shape[0], self.settings.arms, "cancel")
        if not self.statistics.pending[arm]:
            raise ValueError(f"{mention('arm', arm, self.settings.arms)} has no pending ask to cancel")
        self.statistics.pending[arm] -= 1
        self.tracker.left[0] = 0

    def tell(self, arm: Any, values: Any) -> None:
        self.tell_checked(*self.validator.one(arm, values))

    def tell_checked(self, arm: int, row: Floats) -> None:
        """`tell`, for what `validator.one` has just returned."""
        self._record(self._positions[arm : arm + 1], row[None])
        if self.statistics.samples.item() >= self.decision.next_look.item():
            self.look()

    def tell_many(self, arms: Any, values: Any) -> None:
        """The same as so many tells, in this order."""
        positions, table = self.validator.many(arms, values)
        start = 0
        while start < len(positions):
            end = len(positions) if self.done else start + max(until_look(self.statistics, self.decision), 1)
            self._record(positions[start:end], table[start:end])
            if until_look(self.statistics, self.decision) <= 0:
                self.look()
            start = end

    def tell_batch(self, arms: Any, values: Any) -> None:
        """Tell observations whose order means nothing. The only look comes at the end."""
        positions, table = self.validator.many(arms, values)
        if len(positions):
            self._record(positions, table, together=True)
            self.look()

    def _record(self, arms: Ints, values: Floats, together: bool = False) -> None:
        values = self.settings.noise.clipped(values)
        record_rows(self.statistics, arms, values)
        if not self.done:
            self.rule.observe(arms, values, together)

    def look(self) -> None:
        """Let the rule weigh the evidence. The sampler's plan ends with that."""
        if self.done:
            return
        with interruptible():
            self.rule.assess(self.statistics)
        self.tracker.left[0] = 0
        if self.done or not self._history or self.samples > _HISTORY_STEP * self._history[-1][0]:
            self._history.append(np.append(self.samples, self.rule.evidence(self.statistics)))
        if self.done:
            self._final = copy.deepcopy(self.statistics)

    def intervals(self, statistics: ArmStatistics | None = None) -> tuple[Floats, Floats]:
        """K×d bounds that, with probability 1 − δ, all hold at all times."""
        seen = statistics or self.statistics
        return self.settings.noise.intervals(seen.counts, seen.means, scatters(seen), self.settings.delta)

    def save(self) -> Arrays:
        own = {name: array.copy() for name, array in arrays_in(self._state())}
        parts = prefixed("rule", self.rule.save()) | prefixed("sampler", self.sampler.save())
        return own | parts | {"history": self._history_table()}

    def restore(self, saved: Arrays) -> None:
        """Take the state of a learner with the same settings."""
        self.rule.restore(under("rule", saved))
        self.sampler.restore(under("sampler", saved))
        self._final = new_statistics(*self.settings.shape) if self.done else None
        for name, array in arrays_in(self._state()):
            array[...] = saved[name]
        self._history = list(np.array(saved["history"]))
        self._result = None

    def _state(self) -> dict[str, Any]:
        return {"statistics": self.statistics, "tracker": self.tracker, "final": self._final}

    def _history_table(self) -> Floats:
        return np.reshape(self._history, (-1, 1 + len(self.decision.evidence)))

    def result(self) -> Result:
        """What is known now. Once the learner is done, it never changes."""
        if self._result is not None:
            return self._result
        settings, statistics = self.settings, self._final or self.statistics
        findings = self.rule.findings(statistics)
        low, high = self.intervals(statistics)
        history = self._history_table()
        remaining = max(math.ceil(findings.demand.sum()), until_look(statistics, self.decision), 1)
        result = Result(
            answer=findings.answer,
            answer_names=answer_names(findings.answer, settings.arms),
            samples=statistics.samples.item(),
            counts=statistics.counts.copy(),
            means=_observed_means(statistics),
            low=low,
            high=high,
            done=self.done,
            proven=self.done and self.rule.proven,
            rule=self.rule.name.partition("/")[0],
            delta=settings.delta,
            open=findings.open,
            status=findings.status,
            log_evidence=findings.log_evidence,
            remaining=0 if self.done else int(remaining),
            advice=advice(findings.open[0], statistics, settings) if findings.open else None,
            arms=settings.arms,
            objectives=settings.objectives,
            history=History(history[:, 0].astype(np.int64), history[:, 1:]),
            problem=settings.problem,
            facts=findings.facts,
            _rates=tuple(c for c, family in enumerate(settings.noise.families) if family.binary),
        )
        if self.done:
            self._result = result
        return result


def _observed_means(statistics: ArmStatistics) -> Floats:
    return np.where(statistics.counts[:, None] > 0, statistics.means, np.nan)
