"""The rule's round on shared items: descend the tree, bet on a block of new items, and settle it when whole.

A round reads only the outcomes of earlier blocks. So the facts are a function of the table of outcomes, the
seed and the changes of the arms, in whatever order and after whatever delays the outcomes come (Theorem 6).
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import Arrays, Findings, Rule, arrays_in, prefixed, under
from paretoopt.learning.rules.accounts.book import ACCOUNT, forfeit, new_book, restart, with_room
from paretoopt.learning.rules.accounts.policy import POLICY
from paretoopt.learning.rules.accounts.question import Question
from paretoopt.learning.rules.accounts.rule import new_question
from paretoopt.learning.rules.items.backing import back, held_back, items_needed, pay
from paretoopt.learning.rules.items.contrasts import NO_BET, Contrasts, log_factors, new_contrasts
from paretoopt.learning.rules.items.course import WINDOW, Course
from paretoopt.learning.rules.items.intervals import endless_intervals, pool_intervals
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.model.problem import overrides
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt_solvers.arrays import Bools, Floats, Ints


class SharedItems(Rule):
    name = "shared-items/1"
    proven = True

    def __init__(self, settings: Settings) -> None:
        self.marks_front = is_stock_front(settings.problem)
        super().__init__(settings, claims=settings.shape[0] if self.marks_front else 1)
        self.course = Course(settings)
        self._question = self._new_question(np.zeros(settings.shape[0], bool))
        self._book = new_book(settings.delta)
        self.in_block = settings.in_play.copy()
        """The arms that the open block needs."""
        self._end = np.ones(1, np.int64)
        """The place at which that block ends."""
        self._bets: Contrasts | None = None
        self._shuffle_due = np.zeros(1, bool)
        self._first_orders = np.zeros(settings.shape[0], np.int64)
        """For each arm, the number of the order in which its interval is taken."""
        self.stuck = np.zeros(1, bool)
        """Whether no row that is wanted has a fair bet, and the items never run out."""
        self.missing: set[tuple[int, int]] = set()
        """The evaluations that the open block still waits for."""
        self._find_missing()

    def _new_question(self, exact: Bools) -> Question:
        """What is known of a sample's objectives says nothing of how they go with another arm's."""
        settings, families = self.settings, self.settings.noise.families
        sigma = np.where(exact[:, None], 0.0, settings.noise.sigma)
        noise = replace(settings.noise, sigma=sigma, independent=False, cov=None)
        question = new_question(replace(settings, noise=noise), self.decision)
        question.combines = all(one.ranged for one in families) or all(one.gaussian for one in families)
        return question

    def wanted(self) -> Iterator[tuple[int, int]]:
        """The evaluations of the open block, and then those that later blocks will likely want."""
        order, end = self.course.order, self._end.item()
        yield from self.course.pairs(np.flatnonzero(self.in_block), end)
        unseen = self.course.effects.seen.counts == 0
        later = np.flatnonzero((self.in_block | unseen) & self.settings.in_play).tolist()
        for place in itertools.takewhile(lambda place: place < order.size, itertools.count(end)):
            item = order.items(place, place + 1)[0]
            yield from ((arm, item) for arm in later)

    def record(self, arm: int, item: int, values: Floats) -> None:
        self.course.table.told[arm][item] = values.tobytes()
        self.missing.discard((arm, item))
        if not self.course.order.is_pool:  # In a pool only an ask shows where an item stands.
            self.course.reveal(item)

    def _find_missing(self) -> None:
        told, pairs = (
            self.course.table.told,
            self.course.pairs(np.flatnonzero(self.in_block), self._end.item()),
        )
        self.missing = {(arm, item) for arm, item in pairs if item not in told[arm]}

    def assess(self, statistics: ArmStatistics) -> Decision:
        """Work through the blocks that are whole."""
        if (statistics.counts[self.settings.in_play] == self.course.order.size).all():
            self._finish_exactly()
        while not (self.missing or self.decision.done.item()):
            self._settle_block()
            self._open_block()
        return self.decision

    def _finish_exactly(self) -> None:
        """A complete table overrules the bets. What they lost stays lost, as an arm may yet be added."""
        self.course.use_all_told()
        reserve = self._sure_reserve()
        self._book = new_book(self.settings.delta)
        restart(self._book, reserve)
        self._question = self._new_question(self.settings.in_play)
        self._question.conclude_exactly(self._book, self.course.estimates(self.settings.in_play))
        self._close_block()

    def _is_ahead(self) -> bool:
        """Whether the user may have seen items past the open block, on which later blocks would bet."""
        return self.course.frontier.item() > self._end.item() and not self._shuffle_due.item()

    def _sure_reserve(self) -> float:
        """What would be left at the least, had the bets gone on over all that the user may have seen."""
        if self._is_ahead():
            return held_back(self._book, self.course.frontier.item())
        return self._book.reserve.item()

    def _close_block(self) -> None:
        self.in_block[:] = False
        self._end[0] = self.course.place.item()
        self._bets, self.missing = None, set()
        self.decision.demand[:] = 0.0

    def _settle_block(self) -> None:
        course, arms = self.course, np.flatnonzero(self.in_block)
        means, variances = course.raw_estimates()
        course.catch_up(arms)
        values = course.outcomes(arms, self._end.item())
        if self._bets is not None and len(self._bets.keys):
            limits = course.limits(self._bets, values)
            pay(
                self._book,
                self._bets.keys,
                log_factors(self._bets, values, limits, self.settings.noise, means, variances),
            )
        course.advance(arms, values)
        self._close_block()

    def _open_block(self) -> None:
        course, in_play = self.course, self.settings.in_play
        if self._shuffle_due.item():
            self._shuffle_due[0] = False
            self._book.scale[0] = min(self._book.scale.item(), self._book.reserve.item())
            course.shuffle()
        place, counts = course.place.item(), course.effects.seen.counts
        self._end[0] = min(place + min(1 + int(POLICY.block * place), WINDOW), course.order.size)
        if (unseen := in_play & (counts == 0)).any():
            # A new arm is set beside an old one from its first item on.
            self.in_block[:] = unseen
            self.in_block[np.argmax(np.where(in_play, counts, -1))] = True
            self._end[0] = place + 1
            self.decision.demand[:] = self.in_block
        else:
            self._descend()
        if self.decision.done.item():
            self._close_block()
        else:
            self._find_missing()

    def _descend(self) -> None:
        """Find the rows that are wanted, put their arms in the block, and bet."""
        course, settings = self.course, self.settings
        place, counts = course.place.item(), course.effects.seen.counts
        wanted = self._question.descend(self._book, self.course.estimates(self._exact_arms()))
        if self.decision.done.item():
            return
        means, variances = course.raw_estimates()
        contrasts = new_contrasts(
            wanted, settings.noise, course.order.is_pool, counts, means, variances, course.recent
        )
        arms = contrasts.entries // settings.shape[1]
        self.in_block[arms] = True
        if not (self.in_block & ~course.complete).any():
            self.in_block[:] = settings.in_play
        needs = items_needed(self._book, contrasts, settings.noise, place, course.order.size)
        self._set_demand(arms, needs[contrasts.rows])

        fair = contrasts.kinds != NO_BET
        self.stuck[0] = len(fair) and not (fair.any() or course.order.is_pool)
        if fair.any() and self._end.item() > place:
            prices = settings.prices / settings.prices.min() * ~course.complete
            costs = (needs * contrasts.by_row(prices[arms]))[fair]
            contrasts = contrasts.only(fair)
            self._book = with_room(self._book, len(costs))
            z_scores = contrasts.gaps / np.sqrt(contrasts.errors)
            self._bets = contrasts.only(
                back(self._book, contrasts.keys, costs, z_scores, held_back(self._book, place))
            )

    def _set_demand(self, arms: Ints, needs: Floats) -> None:
        course, demand = self.course, self.decision.demand
        demand[:] = self.in_block
        np.maximum.at(demand, arms, needs)
        if course.order.is_pool:
            demand += self.in_block * (course.place.item() - course.reached)

    def _exact_arms(self) -> Bools:
        """The complete arms, of which the question is told. Exact means would seldom fit a domain."""
        exact = self.course.complete & (not overrides(self.settings.problem, "domain"))
        if (exact & self._question.settings.noise.sigma.any(axis=1)).any():
            self._question.know_exactly(exact)
        return exact

    def take_over(self, earlier: Self, statistics: ArmStatistics) -> None:
        """Keep the facts and, unless the user may have seen past the open block, the accounts (Theorem 7)."""
        course, arms = self.course, earlier.settings.shape[0]
        added = self.settings.shape[0] > arms
        course.take_over(earlier.course)
        self.extend(earlier)
        self.in_block[arms:] = False
        self._book, self._bets = earlier._book, earlier._bets
        ahead = self._is_ahead()
        if ahead and not earlier.decision.done.item():
            restart(self._book, self._sure_reserve())
            self._close_block()
        if added and course.order.is_pool and self._bets is None:  # Nothing holds up the new order.
            self._close_block()
        self._drop_retired(earlier.missing)
        self._shuffle_due[0] |= course.order.is_pool and (added or ahead)
        if ahead and not course.order.is_pool:
            course.place[0] = self._end[0] = course.frontier.item()
        self._first_orders[arms:] = course.order_number.item() + 1
        means = earlier.course.estimates(earlier.course.complete).means
        self._book = self._question.take_over(earlier._question, self._book, means)
        if course.effects.seen.counts[self.settings.in_play].all():
            self._question.descend(self._book, self.course.estimates(self._exact_arms()))
        if self.decision.done.item():
            forfeit(self._book, self._book.accounts["key"][self._book.accounts["betting"]])
            self._close_block()
        self._find_missing()

    def _drop_retired(self, missing: set[tuple[int, int]]) -> None:
        """Forfeit the bets that wait for a retired arm."""
        waiting = np.isin(np.arange(len(self.in_block)), [arm for arm, _ in missing])
        gone = waiting & ~self.settings.in_play
        self.in_block &= ~gone
        if self._bets is not None:
            lost = self._bets.by_row(gone[self._bets.entries // self.settings.shape[1]]) > 0
            forfeit(self._book, self._bets.keys[lost])
            self._bets = self._bets.only(~lost)

    def answer(self, statistics: ArmStatistics) -> Hashable:
        return self._question.answer(statistics)

    def evidence(self, statistics: ArmStatistics) -> Floats:
        return self._question.evidence()

    def findings(self, statistics: ArmStatistics) -> Findings:
        course = self.course
        findings = self._question.findings(self._book, statistics)
        return findings._replace(demand=np.minimum(findings.demand, course.order.size - statistics.counts))

    def intervals(self, statistics: ArmStatistics) -> tuple[Floats, Floats]:
        """They use only outcomes that no delay can have picked (Theorem 8)."""
        if not self.course.order.is_pool:
            return endless_intervals(self.settings, self.course.effects.seen)
        return pool_intervals(self.settings, self.course.table, self._first_orders, statistics.means)

    def state(self) -> dict[str, Any]:
        """That of the decision and of the book is added in `save`, as `take_over` copies neither."""
        return {
            "in_block": self.in_block,
            "end": self._end,
            "shuffle_due": self._shuffle_due,
            "first_orders": self._first_orders,
            "stuck": self.stuck,
        }

    def save(self) -> Arrays:
        own = {
            name: array.copy() for name, array in arrays_in({"decision": self.decision, "book": self._book})
        }
        bets = {} if self._bets is None else prefixed("bets", vars(self._bets))
        parts = prefixed("course", self.course.save()) | prefixed("question", self._question.save())
        exact = ~self._question.settings.noise.sigma.any(axis=1)
        return {**super().save(), **own, **bets, **parts, "exact": exact}

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self._book = self._book._replace(accounts=np.empty(len(saved["book.accounts"]), ACCOUNT))
        self.course.restore(under("course", saved))
        self._question.restore(under("question", saved))
        for name, array in arrays_in({"decision": self.decision, "book": self._book}):
            array[...] = saved[name]
        bets = under("bets", saved)
        self._bets = Contrasts(*(np.array(bets[field.name]) for field in fields(Contrasts))) if bets else None
        self._question.know_exactly(saved["exact"])
        self._find_missing()
