"""The one learner that `identify`, `simulate` and `Study` drive."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from paretoopt.inputs import answer_names
from paretoopt.learning.asks import arm_of
from paretoopt.learning.decision import until_look
from paretoopt.learning.differences import Intervals
from paretoopt.learning.observations import Ask, Observations
from paretoopt.learning.oracle import Oracle
from paretoopt.learning.planner import Planner
from paretoopt.learning.play_validation import PlayValidator
from paretoopt.learning.protocols import Arrays, Findings, Rule, arrays_in, prefixed, under
from paretoopt.learning.result import History, Result
from paretoopt.learning.rules import new_rule
from paretoopt.learning.samplers import new_sampler
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import (
    ArmStatistics,
    cell_counts,
    copy_statistics,
    new_statistics,
)
from paretoopt.learning.validation import Validator
from paretoopt_solvers.arrays import Floats, Ints
from paretoopt_solvers.jit import interruptible

_HISTORY_STEP = 1.1
"""The history gains a row each time the samples have grown by this factor."""


class Learner:
    """Ask it what to measure, and tell it what you saw, of any arm at any time."""

    def __init__(self, settings: Settings) -> None:
        self._assemble(settings, new_statistics(*settings.shape, settings.sources.actions))
        self._history: list[Floats] = []
        self.unsaved = False
        """Whether it has decided something that cannot be worked out again from the asks and tells alone."""
        if settings.shape[0] == 1:
            self.look()

    def _assemble(self, settings: Settings, statistics: ArmStatistics, earlier: Rule | None = None) -> None:
        """Make the parts. If the settings are refused, the learner stays as it was."""
        rule = new_rule(settings)
        sampler, oracle = new_sampler(settings, rule), None
        if earlier is not None:
            rule.spending.take_over(earlier.spending)
            rule.take_over(earlier, statistics)
        if sampler.uses_oracle and not rule.plans_blocks:
            whole = Oracle(rule, statistics)
            oracle = (sampler.compiled and whole.compiled()) or whole
        self.settings, self.statistics = settings, statistics
        self.rule, self.decision, self.asks, self.spending = rule, rule.decision, rule.asks, rule.spending
        self.planner = Planner(sampler, settings.playable, oracle)
        self.validator = (
            Validator(settings.noise, statistics)
            if settings.asks_for_arms
            else PlayValidator(settings, statistics)
        )
        self._final: ArmStatistics | None = None
        """The statistics when the run ended."""
        self._result: Result | None = None

    def change(self, settings: Settings) -> None:
        """Go on with an arm added or retired. The pending asks of a retired arm are cancelled."""
        statistics = new_statistics(*settings.shape)
        copy_statistics(self.statistics, statistics)
        statistics.pending[~settings.in_play] = 0
        self._assemble(settings, statistics, self.rule)
        width = 1 + len(self.decision.evidence)
        self._history = [np.append(row, [-math.inf] * (width - len(row))) for row in self._history]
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
    def pending_asks(self) -> list[Any]:
        """Pairs are in the order asked."""
        if self.settings.items is not None:
            return list(self.asks.pending)
        return np.arange(self.settings.sources.actions).repeat(self.statistics.pending).tolist()

    @property
    def spent(self) -> float:
        return self.spending.spent(self.statistics.counts)

    @property
    def answer(self) -> Hashable:
        """The answer as of the last look."""
        return self.rule.answer(self.statistics)

    def next_ask(self, budget: float = math.inf) -> Ask | None:
        """The ask that comes next, which is planned if need be; None if there is none until more is told."""
        if self.asks.first() is None:
            self.rule.budget = budget
            self.unsaved |= self.rule.plan(self.planner, self.statistics)
        return self.asks.first()

    def affords(self, ask: Ask, budget: float) -> bool:
        """Whether all that is told or pending, and this ask too, costs no more than the budget."""
        return self.spending.affordable(self.statistics, np.array([arm_of(ask)]), budget) > 0

    def hand_out(self, ask: Ask) -> None:
        """Make an ask pending, until it is told or cancelled."""
        self.asks.hand_out(ask, self.statistics.pending)

    def ask(self) -> Any:
        if self.done:
            raise RuntimeError("the learner is done, so there is nothing to ask; see result()")
        if (ask := self.next_ask()) is None:
            raise RuntimeError("all that is needed is pending")
        self.hand_out(ask)
        return ask

    def cancel(self, asks: list[Any]) -> None:
        """Withdraw asks that are pending."""
        for ask in asks:
            self.asks.withdraw(ask, self.statistics.pending)
        self.planner.tracker.left[0] = 0
        self.rule.cancelled(self.statistics)

    def tell(self, arm: Any, values: Any) -> None:
        """Check and record one sample, where no items are shared."""
        arm, row = self.validator.one(arm, values)
        self.record(Observations(np.array([arm]), row[None]))

    def record(self, told: Observations, together: bool = False, known: bool = False) -> None:
        """Take checked observations: as so many tells in this order, or `together` as a batch in no order.

        Those that were `known` beforehand cost nothing.
        """
        self.spending.record(told, known)
        if self.settings.noise.limited:
            told = self.settings.sources.clipped(told, self.settings.noise)
        was_done = self.done
        for part in self.rule.admit(told, together, self.statistics, self.look):
            while not (together or self.done) and len(part.arms) > (
                size := max(until_look(self.statistics, self.decision), 1)
            ):
                self._enter(part.only(slice(size)))
                self.look()
                part = part.only(slice(size, None))
            self._enter(part)
            if not together and self.statistics.samples.item() >= self.decision.next_look.item():
                self.look()
        if together and not was_done:
            self.look()
            if self.done:  # It may have ended within the batch, all of which counts in the result.
                self._final, self._result = copy.deepcopy(self.statistics), None
                self._history[-1] = np.append(self.samples, self._history[-1][1:])

    def recall(self, told: Observations) -> None:
        """Take again single tells that led to no look and no block, whatever the policy is now."""
        self.spending.record(told, known=False)
        told = self.settings.sources.clipped(told, self.settings.noise)
        for part in self.rule.admit(told, False, self.statistics, None):
            self._enter(part)

    def _enter(self, told: Observations) -> None:
        statistics = self.statistics
        if told.items is None:
            self.settings.sources.record(statistics, told)
        else:
            pending = statistics.pending.copy()
            self.settings.sources.record(statistics, told)
            self.asks.answer(told, pending)
            statistics.pending[:] = pending
        self.rule.observe(told)
        self._result = self._result if self.done else None

    def look(self) -> None:
        """Let the rule weigh the evidence. The sampler's plan ends with that."""
        if self.done:
            return
        self.unsaved, self._result = True, None
        if not self.rule.plans_blocks:
            self.spending.reprice(self.statistics)
        with interruptible():
            self.rule.assess(self.statistics)
            while not self.done and self.rule.has_block_waiting():
                self.rule.plan(self.planner, self.statistics)
                self.rule.assess(self.statistics)
        self.planner.tracker.left[0] = 0
        if self.done or not self._history or self.samples > _HISTORY_STEP * self._history[-1][0]:
            self._history.append(np.append(self.samples, self.rule.evidence(self.statistics)))
        if self.done:
            self._final = copy.deepcopy(self.statistics)

    def estimates(
        self, statistics: ArmStatistics | None = None
    ) -> tuple[Floats, Floats, Floats, Intervals | None]:
        """The K×d means; bounds that, with probability 1 − δ, all hold at all times; and any paired ones.

        The mean of an arm with no observation is NaN.
        """
        statistics = self.settings.sources.view(statistics or self.statistics)
        paired = self.rule.paired_intervals(statistics)
        low, high = paired.of_means if paired else self.rule.intervals(statistics)
        guesses = statistics.means if paired is None or paired.means is None else paired.means
        means = np.where(low == high, low, guesses)
        return np.where(cell_counts(statistics) > 0, means, np.nan), low, high, paired

    def save(self) -> Arrays:
        """All that it holds but the results on items, which `restore` is given."""
        own = {name: array.copy() for name, array in arrays_in(self._state())}
        asks = {
            "planned": np.array(self.asks.planned, np.int64),
            "pending": np.array(list(self.asks.pending), np.int64),
        }
        parts = prefixed("rule", self.rule.save()) | prefixed("sampler", self.planner.sampler.save())
        parts |= prefixed("spending", {name: array.copy() for name, array in self.spending.state().items()})
        return own | parts | prefixed("asks", asks) | {"history": self._history_table()}

    def restore(self, saved: Arrays, told: Observations | None = None) -> None:
        """Give a new learner the state of one with the same settings."""
        if told is not None:
            self.asks.table.add(self.settings.sources.clipped(told, self.settings.noise))
        planned, pending = saved["asks.planned"], saved["asks.pending"]
        self.asks.planned.extend(map(tuple, planned.tolist()) if planned.ndim == 2 else planned.tolist())
        self.asks.pending.update(dict.fromkeys(map(tuple, pending.tolist())))
        for name, array in under("spending", saved).items():
            self.spending.state()[name][:] = array
        self.rule.restore(under("rule", saved))
        self._final = copy.deepcopy(self.statistics) if self.done else None
        for name, array in arrays_in(self._state()):
            array[...] = saved[name]
        if saved.keys() >= prefixed("sampler", self.planner.sampler.save()).keys():  # Else it starts afresh.
            self.planner.sampler.restore(under("sampler", saved))
        self._history = list(np.array(saved["history"]))
        self.unsaved, self._result = False, None

    def _state(self) -> dict[str, Any]:
        return {"statistics": self.statistics, "tracker": self.planner.tracker, "final": self._final}

    def _history_table(self) -> Floats:
        return np.reshape(self._history, (-1, 1 + len(self.decision.evidence)))

    def result(self) -> Result:
        """What is known now. Once done, it never changes."""
        self._result = self._result or self._new_result(self._final or self.statistics)
        return self._result

    def _new_result(self, statistics: ArmStatistics) -> Result:
        settings, findings, history = self.settings, self.rule.findings(statistics), self._history_table()
        means, low, high, paired = self.estimates(statistics)
        demand = self._demand(findings, statistics)
        sources = settings.sources
        per_play = np.average(sources.sizes, weights=statistics.counts if statistics.counts.any() else None)
        remaining = max(math.ceil(demand.sum() / per_play), until_look(statistics, self.decision), 1)
        weights = demand if demand.any() else sources.by_source(settings.playable) > 0
        mean_price = float(np.average(self.spending.source_prices, weights=weights) * per_play)
        pool = settings.items.size if settings.items else None
        return Result(
            answer=findings.answer,
            answer_names=answer_names(findings.answer, settings.arms),
            samples=statistics.samples.item(),
            counts=sources.counts(statistics.counts),
            plays=statistics.counts.copy(),
            means=means,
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
            advice=self.rule.advice(findings.open[0], statistics) if findings.open else None,
            arms=settings.arms,
            objectives=settings.objectives,
            history=History(history[:, 0].astype(np.int64), history[:, 1:]),
            problem=settings.problem,
            facts=findings.facts,
            _rates=tuple(c for c, family in enumerate(settings.noise.families) if family.binary),
            _paired=paired,
            spent=self.spending.spent(statistics.counts),
            retired=tuple(sorted(settings.retired)),
            remaining_cost=0.0 if self.done else float(remaining * mean_price),
            scope=settings.items.scope if settings.items else None,
            full_samples=pool and pool * int(settings.playable.sum()),
            full_cost=pool and pool * float(self.spending.prices @ settings.playable),
            reused=int(np.minimum(self.spending.free, statistics.counts).sum()),
        )

    def _demand(self, findings: Findings, statistics: ArmStatistics) -> Floats:
        """An arm that was added and has no sample yet is guessed to need as many as the others have had."""
        if not self.settings.changed:
            return findings.demand
        unseen = self.settings.in_play & (statistics.counts == 0)
        return np.maximum(findings.demand, unseen * statistics.counts.mean())
