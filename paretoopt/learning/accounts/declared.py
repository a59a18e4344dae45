"""Any declared problem: compile the alternative of an answer, and descend its tree."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from paretoopt.learning.accounts import half_spaces
from paretoopt.learning.accounts.book import Standing
from paretoopt.learning.accounts.coordinates import Fit, can_fit
from paretoopt.learning.accounts.equalities import Equalities, MatrixFit, least_squares
from paretoopt.learning.accounts.question import Question
from paretoopt.learning.accounts.rows import Estimates, Rows, Wanted
from paretoopt.learning.accounts.shown import facts_behind, statuses_in
from paretoopt.learning.accounts.trades import trade
from paretoopt.learning.accounts.tree import Tree, conjuncts, key_of, tree_of
from paretoopt.learning.accounts.tree_descent import descend
from paretoopt.learning.accounts.wagers import Wagers
from paretoopt.learning.decision import Decision
from paretoopt.learning.facts import distinct, tree_facts
from paretoopt.learning.protocols import Arrays, Findings
from paretoopt.learning.result import Claim
from paretoopt.learning.rules.answers import (
    CANDIDATES,
    LOYALTY,
    Choice,
    check_declaration,
    choices,
    first_choice,
    restored,
    saved,
)
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, cell_counts
from paretoopt.learning.statuses import status_as_a_whole
from paretoopt.model.compile import compiled
from paretoopt.model.problem import overrides
from paretoopt.oracle.best_response import refute
from paretoopt.problems.resolve import is_built_in
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.registry import Chooser
from paretoopt_solvers.settle import settle
from paretoopt_solvers.union import Convex, Leaf, Node, Row, Union, is_nothing

REVIEW = 1.25
"""Each time the samples grow by this factor, several right answers are compared, and tangents are renewed."""
MOST_SETS = 5_000
"""Further answers are compared only up to about so many sets in all, as each must be compiled."""


class Descent(NamedTuple):
    choice: Choice
    need: float
    log_wealth: float
    wanted: Wanted
    tree: Tree


class DeclaredQuestion(Question):
    def __init__(self, settings: Settings, decision: Decision) -> None:
        super().__init__(settings, decision)
        check_declaration(settings)
        self._choice: Choice | None = None
        self._chooser = Chooser(settings.backend)
        self._noisy = np.ones(settings.shape, bool)
        self._movable = Divergence.gaussian(np.ones(settings.shape))
        """Says which rows cannot move, as of the last descent."""
        arms, zeros = settings.shape[0], np.zeros(settings.shape)
        counts = np.zeros(settings.sources.count, np.int64)
        self._reviewed = Estimates(counts, zeros, zeros.copy(), np.empty(0), True, np.ones(len(counts)))
        """The estimates at the last review, from which tangents are found."""
        self._tangents: dict[int, tuple[Floats, float]] = {}
        self._hardest = np.zeros(arms, bool)
        """The arms of the wanted row that looks dearest."""
        self._members: dict[int, list[Leaf]] = {}

    def descend(self, standing: Standing, estimates: Estimates) -> Wanted:
        problem = self.settings.problem
        self._note_exact_entries(estimates)
        review = estimates.counts.sum() >= REVIEW * self._reviewed.counts.sum() or (
            ((estimates.variances > 0) != (self._reviewed.variances > 0)).any()
        )
        if review:
            self._renew_tangents(estimates)
        fit, means = self._within_domain(estimates)
        several = overrides(problem, "answers")
        candidates = [first_choice(problem, means)]
        if several and review:
            sets = len(self._tree(candidates[0].answer, estimates.means).members)
            candidates = list(choices(problem, means, min(CANDIDATES, 1 + MOST_SETS // max(sets, 1))))
        held = self._choice if several and self._choice else candidates[0]
        if self._choice and held.answer != self._choice.answer:
            self._renew_tangents(estimates)
        best = self._descend(held, standing, estimates, fit, means)
        to_beat = best.need / LOYALTY
        for choice in candidates:
            if choice.answer != held.answer and best.log_wealth < standing.level:
                other = self._descend(choice, standing, estimates, fit, means)
                if other.need <= to_beat:
                    best, to_beat = other, other.need
        self._record(best, standing, estimates)
        return best.wanted

    def _note_exact_entries(self, estimates: Estimates) -> None:
        """An entry is exact once its value is known. So is a direction in which a covariance is singular."""
        noise, noisy = self.settings.noise, estimates.variances > 0
        if len(estimates.covariances):
            self._movable = noise.divergence
        elif (noisy != self._noisy).any():
            self._noisy, self._movable = noisy, Divergence.gaussian(noisy.astype(float))

    def _record(self, descent: Descent, standing: Standing, estimates: Estimates) -> None:
        done = descent.log_wealth >= standing.level
        if done and overrides(self.settings.problem, "domain"):
            self._check_domain(descent.choice.answer, estimates)
        self._choice, self._members = descent.choice, descent.tree.members
        self.decision.done[0] = done
        self.decision.evidence[0] = self.decision.level + (descent.log_wealth - standing.level)
        rows = descent.wanted.rows
        first = slice(0, rows.starts[min(1, len(rows.bounds))])
        self._hardest[:] = False
        self._hardest[rows.entries[first][rows.coefficients[first] != 0] // self.settings.shape[1]] = True

    def _check_domain(self, answer: Hashable, estimates: Estimates) -> None:
        """An empty domain would refute everything. The oracle raises an error for it."""
        counts = estimates.counts.reshape(len(estimates.means), -1).mean(axis=1)
        refute(
            self.settings.problem, answer, estimates.means, counts, self._movable, self.settings.new_chooser()
        )

    def _tree(self, answer: Hashable, means: Floats) -> Tree:
        """The tree of an answer, with the rows that cannot move decided."""
        return tree_of(
            settle(compiled(self.settings.problem, self.settings.shape, answer), means, self._movable)
        )

    def equalities(self, estimates: Estimates) -> Equalities | None:
        if not overrides(self.settings.problem, "domain"):
            return None
        self._note_exact_entries(estimates)
        tree = self._tree(self.answer(estimates.means), estimates.means)
        return tree.subspace if tree.subspace and can_fit(tree.subspace, estimates) else tree.equalities

    def _within_domain(self, estimates: Estimates) -> tuple[Fit | MatrixFit | None, Floats]:
        """The fit under the domain's equalities, and about the domain's nearest point to the means."""
        problem, noise = self.settings.problem, self.settings.noise
        if not overrides(problem, "domain"):
            return None, estimates.means
        tree = self._tree(self.answer(estimates.means), estimates.means)
        fit, point = None, estimates.means.flatten()
        if equalities := self.equalities(estimates):
            fit = least_squares(equalities, estimates)
            point = fit.point(point)
        if tree.domain_rows:
            rows = self._rows(tree, estimates, fit)
            half_spaces.onto_inequalities(rows, tree.domain_rows, estimates, point)
        return fit, np.clip(point.reshape(self.settings.shape), noise.low, noise.high)

    def _descend(
        self,
        choice: Choice,
        standing: Standing,
        estimates: Estimates,
        fit: Fit | MatrixFit | None,
        means: Floats,
    ) -> Descent:
        tree = self._tree(choice.answer, estimates.means)
        rows = self._rows(tree, estimates, fit)
        fields, gaps, used = half_spaces.combine(tree.sets, rows, tree.domain_rows, estimates, means.ravel())
        if tree.domain_rows and self.settings.design is not None:
            own, _, _ = half_spaces.combine(tree.sets, rows, 0, estimates, means.ravel())
            fields = trade(Rows(*own), Rows(*fields), rows, tree.domain_rows, estimates, means.ravel(), gaps)
        combined = Rows(*fields)
        used = used if self.combines else np.minimum(used, 1)
        need, log_wealth, chosen = descend(
            tree.nodes, tree.sets.keys, combined, gaps, used, standing, estimates
        )
        wanted = half_spaces.only(Wanted(combined, tree.sets.keys, gaps), chosen)
        return Descent(choice, need, log_wealth, wanted, tree)

    def _rows(self, tree: Tree, estimates: Estimates, fit: Fit | MatrixFit | None) -> Rows:
        """A row for each leaf: a tangent for a curved one, and each under the domain's equalities."""
        rows = tree.rows
        if tree.curved:
            rows = rows._replace(coefficients=rows.coefficients.copy(), bounds=rows.bounds.copy())
        for row, key, leaf in tree.curved:
            if key not in self._tangents:
                self._tangents[key] = half_spaces.tangent(leaf, tree.variable, self._reviewed, self._chooser)
            rows.coefficients[rows.starts[row] : rows.starts[row + 1]], rows.bounds[row] = self._tangents[key]
        return rows if fit is None else fit.rows(rows)

    def _renew_tangents(self, estimates: Estimates) -> None:
        self._tangents.clear()
        self._reviewed.counts[:] = estimates.counts
        self._reviewed.means[:] = estimates.means
        self._reviewed.variances[:] = estimates.variances

    def rows_of(self, key: int) -> tuple[Row, ...]:
        rows = tuple(leaf for leaf in self._members[key] if isinstance(leaf, Row))
        return rows if len(rows) == len(self._members[key]) else ()

    def conclude_exactly(self, standing: Standing, estimates: Estimates) -> None:
        """A tie may leave the closure of the alternative unrefuted, so the tree is not asked."""
        self._choice = first_choice(self.settings.problem, estimates.means)
        self.decision.done[0] = True
        self.decision.evidence[0] = math.inf

    def answer(self, means: Floats) -> Hashable:
        return (self._choice or first_choice(self.settings.problem, means)).answer

    def findings(self, wagers: Wagers, settings: Settings, statistics: ArmStatistics) -> Findings:
        answer, done = self.answer(statistics.means), bool(self.decision.done[0])
        union = compiled(self.settings.problem, settings.shape, answer)
        noise, refuted = settings.noise, wagers.refuted_sets()
        earlier = dict(refuted)
        movable = Divergence.gaussian(noise.sigma != 0) if noise.cov is None else noise.divergence

        def is_refuted(node: Node) -> bool:
            """By its own account, or exactly."""
            leaves = [part for part in conjuncts(node) if isinstance(part, Row | Convex)]
            if leaves and (key := key_of(leaves)) in refuted:
                earlier.pop(key, None)
                return True
            if isinstance(node, Row) and node.equal:
                return any(map(is_refuted, leaves))
            alone = Union(node, union.shape, union.variable)
            return bool(cell_counts(statistics)[settings.in_play].all()) and is_nothing(
                settle(alone, statistics.means, movable).root
            )

        # A complete pool ends on its exact answer, even where a tie leaves part of the tree unrefuted.
        is_exact = settings.items is not None and not settings.noise.sigma[settings.in_play].any()
        facts = tree_facts(union.without_domain, done and not is_exact, is_refuted, settings)
        if done:
            status = status_as_a_whole(answer, True, settings)
            return Findings(answer, (), self.decision.demand, status, facts=facts)
        arms = tuple(np.flatnonzero(self._hardest).tolist())
        claims = (Claim("answer", arms, self.decision.evidence.item(), settings.arms),)
        if not is_built_in(settings.problem):
            return Findings(answer, claims, self.decision.demand, facts=facts)
        exact = np.where((noise.sigma == 0) & (cell_counts(statistics) > 0), statistics.means, np.nan)
        status = statuses_in(refuted.values(), exact, answer, settings)
        facts = distinct([*facts, *facts_behind(status, earlier.values(), settings)])
        return Findings(answer, claims, self.decision.demand, status, facts=facts)

    def state(self) -> dict[str, Any]:
        return {"reviewed": self._reviewed, "hardest": self._hardest}

    def save(self) -> Arrays:
        return {**super().save(), **saved(self._choice)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._tangents.clear()
        self._choice = restored(self.settings.problem, arrays)
