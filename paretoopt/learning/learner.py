"""The one learner that `identify`, `simulate` and `Study` drive."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from paretoopt.inputs import answer_names, mention, position_of
from paretoopt.learning.advice import advice
from paretoopt.learning.decision import until_look
from paretoopt.learning.oracle import Oracle
from paretoopt.learning.protocols import Arrays, Findings, Rule, arrays_in, prefixed, under
from paretoopt.learning.result import Claim, History, Result
from paretoopt.learning.rules import new_rule
from paretoopt.learning.samplers import new_sampler
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, copy_statistics, new_statistics, record_rows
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
        self._assemble(settings, new_statistics(*settings.shape))
        self._history: list[Floats] = []
        if settings.shape[0] == 1:
            self.look()

    def _assemble(self, settings: Settings, statistics: ArmStatistics, earlier: Rule | None = None) -> None:
        """Make the parts. If the settings are refused, the learner stays as it was."""
        rule = new_rule(settings)
        sampler = new_sampler(settings, rule)
        if earlier is not None:
            rule.take_over(earlier, statistics)
        self.settings, self.statistics = settings, statistics
        self.rule, self.decision, self.sampler = rule, rule.decision, sampler
        self.validator = Validator(settings.noise, statistics)
        self.tracker = new_tracker(settings.in_play, sampler.explores)
        self.oracle: Any = None
        if sampler.uses_oracle:
            oracle = Oracle(rule, statistics)
            self.oracle = (sampler.compiled and oracle.compiled()) or oracle
        self._positions = np.arange(settings.shape[0])
        """A slice of this is quicker to make than a new array of one arm."""
        self._final: ArmStatistics | None = copy.deepcopy(statistics) if self.done else None
        """The statistics when the run ended."""
        self._result: Result | None = None
        self._findings: dict[int, Findings] = {}
        """The latest findings since the last look, by the number of samples that they cover."""

    def change(self, settings: Settings) -> None:
        """Go on with an arm added or retired. The pending asks of a retired arm are cancelled."""
        statistics = new_statistics(*settings.shape)
        copy_statistics(self.statistics, statistics)
        statistics.pending[~settings.in_play] = 0
        self._assemble(settings, statistics, self.rule)
        width = 1 + len(self.decision.evidence)
        self._history = [np.append(row, [-math.inf] * (width - len(row))) for row in self._history]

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
    def asks(self) -> tuple[Any, ...]:
        """The pending asks, sorted."""
        return tuple(np.repeat(self._positions, self.statistics.pending).tolist())

    @property
    def spent(self) -> float:
        return self.settings.cost_of(self.statistics.counts)

    @property
    def means(self) -> Floats:
        """The empirical means; NaN for an arm with no observation."""
        return _observed_means(self.statistics)

    @property
    def answer(self) -> Hashable:
        """The answer as of the last look."""
        return self.rule.answer(self.statistics)

    def has_ask(self) -> bool:
        """False if there is nothing to ask until more is told."""
        return True

    def next_arm(self) -> int:
        """The arm that `ask` would give."""
        self.plan()
        tracker = self.tracker._replace(credit=self.tracker.credit.copy(), left=self.tracker.left.copy())
        return ask_tracker(tracker, self.statistics._replace(pending=self.pending))

    def within(self, budget: float) -> bool:
        """Whether all that is told or pending, and the next ask too, costs no more than this."""
        committed = self.statistics.counts + self.statistics.pending
        if self.settings.affords(committed + 1, budget):
            return True
        committed[self.next_arm()] += 1
        return self.settings.affords(committed, budget)

    def ask(self) -> Any:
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

    def replay_ask(self, ask: Any) -> None:
        """Make an ask pending without running the sampler."""
        self.statistics.pending[ask] += 1

    def pending_asks(self, asks: Any) -> list[Any]:
        """One ask or a list of them as a user gives it, checked for `cancel`."""
        given = [asks] if isinstance(asks, str) or not np.iterable(asks) else list(asks)
        arms = [position_of(arm, self.settings.shape[0], self.settings.arms, "cancel") for arm in given]
        for arm, times in Counter(arms).items():
            if (pending := self.statistics.pending[arm]) < times:
                has = f"{pending} pending, not {times} asks" if pending else "no pending ask"
                raise ValueError(f"{mention('arm', arm, self.settings.arms)} has {has} to cancel")
        return arms

    def cancel(self, ask: Any) -> None:
        self.statistics.pending[self.pending_asks(ask)[0]] -= 1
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
        self._findings = {}
        with interruptible():
            self.rule.assess(self.statistics)
        self.tracker.left[0] = 0
        if self.done or not self._history or self.samples > _HISTORY_STEP * self._history[-1][0]:
            self._history.append(np.append(self.samples, self.rule.evidence(self.statistics)))
        if self.done:
            self._final = copy.deepcopy(self.statistics)

    def intervals(self, statistics: ArmStatistics | None = None) -> tuple[Floats, Floats]:
        """K×d bounds that, with probability 1 − δ, all hold at all times."""
        return self.rule.intervals(statistics or self.statistics)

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
        self._result, self._findings = None, {}

    def _state(self) -> dict[str, Any]:
        return {"statistics": self.statistics, "tracker": self.tracker, "final": self._final}

    def _history_table(self) -> Floats:
        return np.reshape(self._history, (-1, 1 + len(self.decision.evidence)))

    def result(self, findings: Findings | None = None) -> Result:
        """What is known now, by the rule's `findings` unless given. Once done, it never changes."""
        if self._result is not None:
            return self._result
        settings, statistics = self.settings, self._final or self.statistics
        if self.samples not in self._findings:
            self._findings = {self.samples: findings or self.rule.findings(statistics)}
        findings = self._findings[self.samples]
        low, high = self.intervals(statistics)
        history = self._history_table()
        demand = self._demand(findings, statistics)
        remaining = max(math.ceil(demand.sum()), until_look(statistics, self.decision), 1)
        mean_price = float(np.average(settings.prices, weights=demand if demand.any() else settings.in_play))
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
            log_evidence=copy.copy(findings.log_evidence),
            remaining=0 if self.done else int(remaining),
            advice=self._advice(findings.open[0], statistics) if findings.open else None,
            arms=settings.arms,
            objectives=settings.objectives,
            history=History(history[:, 0].astype(np.int64), history[:, 1:]),
            problem=settings.problem,
            facts=findings.facts,
            _rates=tuple(c for c, family in enumerate(settings.noise.families) if family.binary),
            spent=settings.cost_of(statistics.counts),
            retired=tuple(sorted(settings.retired)),
            remaining_cost=0.0 if self.done else float(remaining * mean_price),
        )
        if self.done:
            self._result = result
        return result

    def _demand(self, findings: Findings, statistics: ArmStatistics) -> Floats:
        """An arm that was added and has no sample yet is guessed to need as many as the others have had."""
        unseen = self.settings.in_play & (statistics.counts == 0) & self.settings.changed
        return np.maximum(findings.demand, unseen * statistics.counts.mean())

    def _advice(self, claim: Claim, statistics: ArmStatistics) -> str | None:
        return advice(claim, statistics, self.settings)


def _observed_means(statistics: ArmStatistics) -> Floats:
    return np.where(statistics.counts[:, None] > 0, statistics.means, np.nan)
