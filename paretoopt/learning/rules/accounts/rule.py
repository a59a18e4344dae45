"""The rule's round: settle the last block's bets, descend the tree, plan a block, and bet on it."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import (
    Arrays,
    CompiledSampler,
    Findings,
    Rule,
    Sampler,
    prefixed,
    under,
)
from paretoopt.learning.rules.accounts.all_data import AllData
from paretoopt.learning.rules.accounts.batches import Batch
from paretoopt.learning.rules.accounts.bets import BET, TERM, Bets, Limits, abandon, no_bets, place, play
from paretoopt.learning.rules.accounts.blocks import MEMORY, NextBlock, block_size, plan_block, record_block
from paretoopt.learning.rules.accounts.book import ACCOUNT, give_away, new_book, with_room
from paretoopt.learning.rules.accounts.declared import DeclaredQuestion
from paretoopt.learning.rules.accounts.design import concentrate, refit
from paretoopt.learning.rules.accounts.front import FrontQuestion
from paretoopt.learning.rules.accounts.policy import POLICY
from paretoopt.learning.rules.accounts.question import Question
from paretoopt.learning.rules.accounts.rows import Estimates, relative_costs
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import (
    ArmStatistics,
    copy_statistics,
    new_statistics,
    record_rows,
    scatters,
)
from paretoopt.learning.variance import VARIANCE_SHARE, bound_variances, new_variance_model
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt_solvers.arrays import Floats, Ints

FOLLOWED = 0.95
"""A block counts as followed if this share of it came."""
BOUNDS_SHARE = 0.1
"""The part of the reserve that is spent on bounds for unknown variances, where no other rule has them."""


def new_question(settings: Settings, decision: Decision) -> Question:
    if is_stock_front(settings.problem):
        return FrontQuestion(settings, decision)
    return DeclaredQuestion(replace(settings, problem=settings.question), decision)


class Accounts(Rule):
    """Bets are placed before the samples that settle them are seen. That alone makes them valid.

    So this rule keeps statistics of its own, which lack the samples that it has not yet bet on.
    """

    name = "accounts/2"
    proven = True
    scales = True
    """Whether it saves work where rows or equalities are many."""

    def __init__(self, settings: Settings) -> None:
        self.marks_front = is_stock_front(settings.problem)
        super().__init__(settings, claims=settings.shape[0] if self.marks_front else 1)
        arms = settings.shape[0]
        self._all_data = AllData(settings) if settings.noise.sub_gaussian and not settings.changed else None
        self._question = new_question(settings, self.decision)
        self._question.uses_subspace = self.scales
        self._book = new_book(settings.delta - (self._all_data.delta if self._all_data else 0.0))
        self._bets = no_bets()
        self._seen = new_statistics(*settings.shape)
        self._fresh = new_statistics(*settings.shape) if settings.changed else self._seen
        """The samples that bound the unknown variances: those since the arms last changed."""
        self._bounds_delta = np.array([self._all_data.delta if self._all_data else 0.0])
        """The δ of Lemma 1 for those bounds; 0 if there are none."""
        self._block = settings.in_play.astype(np.int64)
        """The samples of each arm that the rule would like before its next look."""
        self._block_end = np.array([arms], np.int64)
        """The number of samples at that look."""
        self._recent = np.zeros(arms)
        """The counts of the last blocks, from which those of the next are forecast."""
        self._ignored = np.zeros(1, np.int64)
        """How many blocks were not as planned."""
        self._crowded = np.zeros(1, bool)
        """Whether the wanted rows far outnumber the samples of an ordinary block."""
        self._waiting: list[tuple[Ints, Floats]] = []
        """The observations of the block that is under way."""
        self._batch: Batch | None = None
        self._fixed: tuple[Estimates, Limits] | None = None
        """The result of `_estimates`, where it changes only through the arrays of `_seen`."""
        if not settings.noise.sub_gaussian:
            self._pay_for_bounds()

    def own_sampler(self) -> Sampler | None:
        if self._all_data is not None and self._all_data.leads:
            return self._all_data.rule.own_sampler()
        return CompiledSampler(NextBlock(self._seen.counts, self._block), explores=False)

    def observe(self, arms: Ints, values: Floats, together: bool = False) -> None:
        if together:
            before = self._seen.samples.item() + sum(len(part) for part, _ in self._waiting)
            self._batch = Batch(arms, values, self.settings.shape[0], self.settings.seed, before)
        else:
            self._waiting.append((arms, values))

    def take_over(self, earlier: Self, statistics: ArmStatistics) -> None:
        """Keep the book, and the bets that can still be settled. The evidence from all the data ends."""
        settings, arms = self.settings, earlier.settings.shape[0]
        earlier._settle_block()
        # A rule that was done has not seen the late samples, so its open bets have missed them.
        missed = ~settings.in_play[:arms] | earlier.decision.done.item()
        self._bets = abandon(earlier._book, earlier._bets, missed)
        self._book = self._question.take_over(earlier._question, earlier._book, statistics.means[:arms])
        copy_statistics(statistics, self._seen)
        self._seen.counts[~settings.in_play & (self._seen.counts == 0)] = 1  # So that none waits for it.
        self._recent[:arms] = earlier._recent * settings.in_play[:arms]
        self._pay_for_bounds()
        self._open_block(followed=True)

    def _pay_for_bounds(self) -> None:
        """With no evidence from all the data, the reserve pays for the bounds on unknown variances."""
        if any(family.gaussian and not family.known_scale for family in self.settings.noise.families):
            amount = give_away(self._book, BOUNDS_SHARE) * math.exp(-self._book.level)
            self._bounds_delta[0] = amount / VARIANCE_SHARE

    def assess(self, statistics: ArmStatistics) -> Decision:
        """The evidence from all the data has seen a whole batch, so it is consulted only after one."""
        decision, samples = self.decision, statistics.samples.item()
        batch, self._batch = self._batch, None
        if batch is not None:
            self._work_through(batch)
        due = samples >= self._block_end.item() or (batch is not None and not self._waiting)
        followed = self._settle_block() if due else False
        if due and batch is None and not followed:
            self._ignored[0] += 1
        if self._all_data is not None and self._ignored.item() >= POLICY.patience:
            self._all_data.fund_pilot(self._book)
        if self._all_data is not None and (batch is not None or samples >= self._all_data.next_look.item()):
            self._all_data.look(statistics, seldom=self._crowded.item())
            self._question.accept(self._all_data.rule, statistics)
        if due and not decision.done.item():
            self._open_block(followed)
        decision.means[:] = statistics.means
        decision.next_look[0] = self._block_end.item()
        if self._all_data is not None and self._all_data.leads:
            decision.demand[:] = self._all_data.rule.decision.demand
        if self._all_data is not None and self._all_data.looks_often:
            decision.next_look[0] = min(self._block_end.item(), self._all_data.next_look.item())
        return decision

    def _work_through(self, batch: Batch) -> None:
        """Complete the block that is under way, and cut the rest of a batch into blocks of its own.

        Its last rows stay waiting if they do not complete that block. Otherwise all of them are settled.
        """
        arms = self.settings.shape[0]
        had = np.bincount(
            np.concatenate([part for part, _ in self._waiting] or [np.empty(0, int)]), minlength=arms
        )
        if self._seen.samples.item() + had.sum() + batch.left.sum() <= self._block_end.item():
            self._waiting.append(batch.take(batch.left))
            return
        self._waiting.append(batch.take(self._block - had))
        self._settle_block()
        while batch.left.any():
            counts = batch.next_counts(block_size(self._seen.samples.item()))
            if not self.decision.done.item():
                self._open_block(followed=True, coming=counts)
            self._waiting.append(batch.take(batch.left if self.decision.done.item() else counts))
            self._settle_block()

    def _settle_block(self) -> bool:
        """Settle the bets on the waiting observations, and say whether they were the planned block."""
        if not self._waiting:
            return False
        arms, values = (
            self._waiting[0]
            if len(self._waiting) == 1
            else map(np.concatenate, zip(*self._waiting, strict=True))
        )
        self._waiting = []
        if len(self._bets.bets):
            self._bets = play(self._book, self._bets, arms, values, self.settings.noise)
        if self._fresh is not self._seen:
            record_rows(self._fresh, arms, values)
        planned = record_block(self._seen, self._recent, self._block, arms, values)
        return bool(planned >= FOLLOWED * len(arms))

    def _open_block(self, followed: bool, coming: Ints | None = None) -> None:
        """Descend the tree, plan a block, and bet on the counts that are expected.

        Those are the ones that are `coming` in a batch; or the plan's, if the last one was `followed`; or
        else a forecast from the recent ones.
        """
        seen, decision = self._seen, self.decision
        if np.count_nonzero(seen.counts) < len(seen.counts):
            self._block[:] = seen.counts == 0
            decision.demand[:] = self._block
            self._block_end[0] = seen.samples.item() + self._block.sum()
            return
        estimates, allowed = self._estimates()
        wanted = self._question.descend(self._book, estimates)
        if decision.done.item():
            return
        shares = plan_block(self._book, wanted, estimates, decision.demand, self._block)
        if self.scales:
            self._lengthen(len(wanted.keys))
        equalities = self._question.equalities
        if equalities is not None:
            concentrate(self._block, decision.demand, wanted, equalities, estimates)
        if self.settings.retired:
            self._block[~self.settings.in_play] = 0
        length = sum(self._block.tolist())
        if followed:
            rates = (self._block if coming is None else coming).astype(float)
        else:  # Tells that go round the arms in turn then give each the same count.
            length += -length % int(np.count_nonzero(self._recent >= MEMORY))
            rates = self._recent * (length / self._recent.sum())
        self._block_end[0] = seen.samples.item() + length
        if equalities is not None:
            wanted = refit(wanted, rates, equalities, estimates)
        self._book = with_room(self._book, len(shares))
        self._bets = place(self._book, self._bets, wanted, shares, estimates, allowed, rates, followed)

    def _lengthen(self, rows: int) -> None:
        """Repeat the block if its rows are many, since each is work. Near the end they are few again."""
        length = sum(self._block.tolist())
        repeats = rows // (POLICY.rows_per_sample * length)
        self._crowded[0] = repeats > 1
        if repeats > 1:
            self._block *= max(min(repeats, int(POLICY.long_block * self._seen.samples.item() / length)), 1)

    def _estimates(self) -> tuple[Estimates, Limits]:
        """What the samples seen so far say, and what the families then allow of a bet."""
        seen, noise = self._seen, self.settings.noise
        if self._fixed is not None:
            return self._fixed
        means = np.clip(seen.means, noise.low, noise.high) if noise.limited else seen.means
        variances = noise.guess_variances(seen.counts, means, scatters(seen))
        covariances = np.empty((0, 0, 0)) if noise.cov is None else np.array(noise.cov, float, order="C")
        estimates = Estimates(
            seen.counts, means, variances, covariances, noise.independent, relative_costs(self.settings)
        )
        least, most = np.empty(means.shape), np.empty(means.shape)
        for family, columns in noise.groups:
            least[:, columns], most[:, columns] = family.stake_limits(means[:, columns])
        gaussian = np.array([family.gaussian for family in noise.families])
        unknown = gaussian & np.isnan(noise.sigma[0])
        bounds = np.ascontiguousarray(np.where(unknown, math.inf, noise.sigma**2))
        if unknown.any() and self._bounds_delta.item():
            bound_variances(new_variance_model(noise, self._bounds_delta.item()), self._fresh, bounds)
        limits = Limits(least, most, np.where(gaussian, bounds, np.nan), unknown)
        if noise.known_gaussian:
            self._fixed = estimates, limits
        return estimates, limits

    def answer(self, statistics: ArmStatistics) -> Hashable:
        return self._question.answer(statistics)

    def evidence(self, statistics: ArmStatistics) -> Floats:
        return self._question.evidence()

    def findings(self, statistics: ArmStatistics) -> Findings:
        """As of the last look, since a status that a look had not settled could open again."""
        return self._question.findings(self._book, statistics)

    def state(self) -> dict[str, Any]:
        arrays = {
            "block": self._block,
            "block_end": self._block_end,
            "recent": self._recent,
            "ignored": self._ignored,
            "crowded": self._crowded,
            "bounds_delta": self._bounds_delta,
        }
        return arrays | {
            "decision": self.decision,
            "seen": self._seen,
            "fresh": self._fresh,
            "book": self._book,
            "bets": self._bets,
        }

    def save(self) -> Arrays:
        arms = np.concatenate([np.empty(0, np.int64), *(part for part, _ in self._waiting)])
        values = np.concatenate([np.empty((0, self.settings.shape[1])), *(part for _, part in self._waiting)])
        saved = {
            **super().save(),
            "level": np.array(self._book.level),
            "arms": arms,
            "values": values,
            **prefixed("question", self._question.save()),
        }
        return saved if self._all_data is None else saved | prefixed("all_data", self._all_data.save())

    def restore(self, saved: Arrays) -> None:
        # A file does not keep a record type's alignment, which kernels need. So only the lengths are taken.
        self._book = self._book._replace(accounts=np.empty(len(saved["book.accounts"]), ACCOUNT))
        self._bets = Bets(np.empty(len(saved["bets.bets"]), BET), np.empty(len(saved["bets.terms"]), TERM))
        self._book = self._book._replace(level=float(saved["level"]))
        super().restore(saved)
        self._waiting = [(np.array(saved["arms"]), np.array(saved["values"]))] if len(saved["arms"]) else []
        self._question.restore(under("question", saved))
        if self._all_data is not None:
            self._all_data.restore(under("all_data", saved))


class FirstAccounts(Accounts):
    """The rule of earlier studies. Its evidence differs only where rows or equalities are many."""

    name = "accounts/1"
    scales = False
