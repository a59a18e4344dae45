"""The default rule. Its round is to settle, descend, plan, bet and draw (Theorem 2)."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from paretoopt.learning.accounts.bets import Block
from paretoopt.learning.accounts.blocks import Blocks
from paretoopt.learning.accounts.ceilings import Ceilings
from paretoopt.learning.accounts.declared import DeclaredQuestion
from paretoopt.learning.accounts.descent import OpenQuestion, descend, open_question
from paretoopt.learning.accounts.equalities import refit
from paretoopt.learning.accounts.front.question import FrontQuestion
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.question import Question
from paretoopt.learning.accounts.rows import Rows, Wanted
from paretoopt.learning.accounts.stakes import choose_bets, credit_limits
from paretoopt.learning.accounts.terms import terms_of
from paretoopt.learning.accounts.wagers import Wagers
from paretoopt.learning.asks import arm_of
from paretoopt.learning.decision import Decision
from paretoopt.learning.designs.actions import Actions
from paretoopt.learning.designs.design import Design
from paretoopt.learning.designs.endless import Endless
from paretoopt.learning.designs.pool import Pool
from paretoopt.learning.differences import Intervals
from paretoopt.learning.observations import Observations
from paretoopt.learning.planner import Planner
from paretoopt.learning.protocols import Arrays, Findings, Rule, Sampler, prefixed, under
from paretoopt.learning.result import Claim
from paretoopt.learning.rules.ranges import unranged_advice
from paretoopt.learning.samplers.cheapest import Cheapest
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, best_guess
from paretoopt.learning.variance import check_scale
from paretoopt.model.problem import overrides
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt_solvers.arrays import Floats


class Accounts(Rule):
    """Refutes the declaration of an answer's alternative by betting against its rows, block by block."""

    name = "accounts/3"
    proven = True
    plans_blocks = True

    def __init__(self, settings: Settings) -> None:
        self.marks_front = is_stock_front(settings.problem)
        super().__init__(settings, claims=settings.shape[0] if self.marks_front else 1)
        if not settings.rule:
            check_scale(settings.noise)
        kind = Actions if settings.items is None else Endless if settings.items.generalize else Pool
        self.design: Design = kind(settings, self.asks, self.spending)
        self._question = self._new_question()
        self._ceilings = Ceilings(settings)
        self.wagers = Wagers(settings.delta, capital=1 - self._ceilings.share)
        self._blocks = Blocks(self.design, self.decision, self.answer, settings.new_chooser())
        self._found: OpenQuestion | None = None
        self._stale = settings.shape[0] == 1 or settings.changed
        """Whether there is anything that the last look has not seen. One arm may need no sample."""

    def _new_question(self) -> Question:
        settings, noise = replace(self.settings, noise=self.design.noise), self.design.noise
        if self.marks_front:
            return FrontQuestion(settings, self.decision)
        question = DeclaredQuestion(replace(settings, problem=settings.question), self.decision)
        question.combines = settings.items is None or bool(noise.ranged.all() or noise.gaussian.all())
        return question

    def own_sampler(self) -> Sampler:
        return Cheapest()

    # Settle and descend.

    def assess(self, statistics: ArmStatistics) -> Decision:
        if self._stale:
            self._stale = False
            self.spending.reprice(self.design.visible(statistics))
            self.wagers.settle(self.design, statistics.samples.item())
            self._descend(statistics)
            self.asks.drop_told()
            self.decision.next_look[0] = statistics.samples.item() + self._until_look(statistics)
        return self.decision

    def _until_look(self, statistics: ArmStatistics) -> int:
        """The tells until the next look. As some results may never come, looks close up at the end."""
        pending, planned = statistics.pending.sum().item(), len(self.asks.planned)
        if planned and not pending:  # Cancelled asks that are owed may fill many blocks.
            return min(planned, self.settings.shape[0] + statistics.samples.item() // 3)
        spacing = 1 + int(POLICY.least_block * statistics.samples.item())
        if not pending:
            return spacing
        return min(max((pending + planned) // 3, 1), spacing)

    def _descend(self, statistics: ArmStatistics) -> None:
        decision, estimates = self.decision, self.design.estimates(statistics)
        self._found = None
        if estimates is None:
            sources = self.settings.sources
            in_reach = sources.by_source(self.settings.playable) > 0
            decision.demand[:] = in_reach & (sources.by_source(statistics.counts) == 0)
            return
        decision.means[:] = estimates.means
        if self.design.is_complete():
            self._question.conclude_exactly(self.wagers.book.standing(), estimates)
        else:
            self._found = descend(self._question, self.wagers, estimates, self.design.limits())
        decision.demand[:] = (
            self._found.needs.demand() * self.settings.sources.measured if self._found else 0.0
        )

    # Plan.

    def plan(self, planner: Planner, statistics: ArmStatistics) -> bool:
        """A block may have nothing to ask for, and then the next is drawn."""
        planned, just_one = False, self.has_block_waiting()
        if self._found is None and self.settings.items and statistics.pending.max() >= POLICY.blind:
            # Asks run ahead of the first look. Their blocks need rows, but only a look ends the run.
            self._descend(statistics)
            self.decision.done[0] = False
        while self.asks.first() is None and not (planned and just_one):
            counts = self._blocks.next_counts(planner, statistics, self._found, self.budget)
            if not counts.any():
                break
            self.design.ask(counts, lambda counts: self._open_block(counts, statistics))
            planned = True
        end = statistics.samples.item() + max(self._affordable(statistics), 1)
        if planned and (end < self.decision.next_look.item() or not statistics.pending.any()):
            self.decision.next_look[0] = end
        return planned

    def _affordable(self, statistics: ArmStatistics) -> int:
        """How many of the planned asks the budget covers."""
        if self.budget == math.inf:
            return len(self.asks.planned)
        actions = np.array(list(map(arm_of, self.asks.planned)), np.int64)
        return self.spending.affordable(statistics, actions, self.budget)

    def obstacle(self) -> str | None:
        if not self.design.is_exhausted():
            return None
        return (
            "the items have run out, and do not settle the question for items like these. That takes a new "
            "study with more items, or with a tolerance"
        )

    def has_block_waiting(self) -> bool:
        return self.design.has_block_waiting()

    # Bet and draw.

    def admit(
        self, told: Observations, together: bool, statistics: ArmStatistics, look: Callable[[], None] | None
    ) -> Iterator[Observations]:
        if look is None:
            return self.design.admit(told, together, statistics, None)

        def open_block(counts: Floats) -> Block | None:
            look()
            return None if self.decision.done.item() else self._open_block(counts, statistics)

        return self.design.admit(told, together, statistics, open_block)

    def observe(self, told: Observations) -> None:
        self._stale = True
        if self.design.record(told):
            self.decision.next_look[0] = 0

    def _open_block(self, counts: Floats, statistics: ArmStatistics) -> Block:
        """All that a bet depends on is fixed before the block is drawn."""
        self._stale = True
        if self._found is None or not len(self._found.wanted.keys):
            return self.design.draw(counts, None)
        estimates, equalities, wanted, needs = self._found
        sources, terms = self.settings.sources, needs.terms
        if equalities:
            terms = terms_of(refit(wanted, sources.by_source(counts), equalities, estimates), estimates)
        offer = self.design.offer(counts, terms, estimates)
        seen = sources.view(statistics)
        too_early = (self.design.visible(seen).counts == 0) & (seen.pending < POLICY.blind)
        backed = terms.by_row((offer.reaches == 0) | too_early[terms.sources]) == 0
        bets, kept = choose_bets(
            terms, offer, self.design.noise, self._ceilings(seen), backed, needs.shortfalls
        )
        if not kept.any():
            return self.design.draw(counts, None)
        limits = credit_limits(self.wagers.book, needs)
        order = self.wagers.book.place(terms.keys[kept], limits[kept], POLICY.lent)
        block = self.design.draw(counts, offer.centres)
        outstanding = statistics.pending.sum().item() + len(block.arms)
        self.wagers.add(order, bets, block, due=statistics.samples.item() + POLICY.patience * outstanding)
        return block

    def cancelled(self, statistics: ArmStatistics) -> None:
        """A pair that a bet waits for is asked for again, unless most are cancelled before any result."""
        owed = self.design.owed(self.wagers.blocks())
        abandoned = not statistics.samples.item() and len(owed) > 2 * statistics.pending.sum()
        if abandoned and self.design.noise.ranged.all():
            self.wagers.give_up()
            self.asks.planned.clear()
            owed, self._stale = [], True
        self.asks.planned.extendleft(pair for pair in reversed(owed) if pair not in self.asks.pending)
        due = statistics.samples.item() + 1 + statistics.pending.sum().item() // 4
        self.decision.next_look[0] = min(self.decision.next_look.item(), due)

    def take_over(self, earlier: Self, statistics: ArmStatistics) -> None:
        """The book goes on as it is: a refuted set is a fact about the means (Theorem 2)."""
        self.asks.take_over(earlier.asks)
        self.design.take_over(earlier.design)
        self._question.take_over(earlier._question)
        self.wagers = earlier.wagers
        self.wagers.settle(self.design, statistics.samples.item(), changed=True)

    # What is known.

    def answer(self, statistics: ArmStatistics) -> Hashable:
        return self._question.answer(best_guess(self.settings.sources.view(statistics), self.settings.noise))

    def findings(self, statistics: ArmStatistics) -> Findings:
        """As of the last look, since a status that a look had not settled could open again."""
        settings = self.settings
        if settings.items is not None:
            estimates = self.design.estimates(statistics)
            assert estimates is not None
            # An arm that has had a whole pool is exact too.
            sigma = np.where(estimates.variances > 0, np.nan, 0.0)
            settings = replace(settings, noise=replace(self.design.noise, sigma=sigma))
            statistics = statistics._replace(means=estimates.means)
        findings = self._question.findings(self.wagers, settings, self.settings.sources.view(statistics))
        if self.design.whole:
            return findings
        left = self.settings.sources.by_source(self.design.left(statistics) + statistics.pending)
        return findings._replace(demand=np.minimum(findings.demand, left))

    def paired_intervals(self, statistics: ArmStatistics) -> Intervals | None:
        return self.design.intervals(statistics)

    def advice(self, claim: Claim, statistics: ArmStatistics) -> str | None:
        if obstacle := self.obstacle():
            return obstacle
        design, sources = self.settings.design, self.settings.sources
        if design and self._found and not overrides(self.settings.problem, "domain"):
            terms = self._found.needs.terms
            if (unmeasured := ~sources.measured[terms.sources]).any():
                cell = (terms.arms * sources.shape[1] + terms.objectives)[unmeasured].item(0)
                return (
                    f"the answer rests on {design.mention_cell(cell)}, which no action of the design measures"
                )
        needed = self.decision.demand > 0
        if (
            self.asks.first() is None
            and not self.settings.sources.by_source(self.design.left(statistics))[needed].any()
        ):
            awaited = [pair for pair in self.asks.pending if needed[pair[0]]]
        else:
            awaited = [
                pair
                for pair in self.design.owed(self.wagers.blocks(overdue=True))
                if needed[pair[0]] and pair in self.asks.pending
            ]
        if awaited:
            more = f" and {len(awaited) - 3:,} more" if len(awaited) > 3 else ""
            names = ", ".join(map(self.settings.mention_pair, awaited[:3]))
            return f"the study waits for {names}{more}. Tell what is missing, or cancel it to be asked again"
        if (paired := self.design.for_ties(statistics)) is None:
            return unranged_advice(self.settings)
        return super().advice(claim, self.settings.sources.view(paired))

    def state(self) -> dict[str, Any]:
        return {"decision": self.decision}

    def save(self) -> Arrays:
        keys = self._found.wanted.keys if self._found else np.empty(0, np.int64)
        saved = {
            **super().save(),
            **prefixed("book", self.wagers.save(keys, self._question.rows_of)),
            "stale": np.array(self._stale),
        }
        saved |= prefixed("design", self.design.save()) | prefixed("question", self._question.save())
        if self._found is not None:
            estimates, _, wanted, _ = self._found
            last = {"counts": estimates.counts, "means": estimates.means, "variances": estimates.variances}
            saved |= prefixed(
                "round", last | wanted.rows._asdict() | {"keys": wanted.keys, "gaps": wanted.gaps}
            )
        return {name: array.copy() for name, array in saved.items()}

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self.wagers.restore(under("book", saved))
        self.design.restore(under("design", saved))
        self._question.restore(under("question", saved))
        self._stale = bool(saved["stale"])
        if last := {name: array.copy() for name, array in under("round", saved).items()}:
            estimates = self.design.as_estimates(last["counts"], last["means"], last["variances"])
            rows = Rows(*(last[name] for name in Rows._fields))
            wanted = Wanted(rows, last["keys"], last["gaps"])
            self._found = open_question(self._question, self.wagers.book, estimates, wanted)
