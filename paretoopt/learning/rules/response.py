"""What the rules share that know a problem only through its answers and its best response."""

from __future__ import annotations

import copy
import math
from abc import abstractmethod
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from paretoopt.learning.decision import Decision, conclude, set_single_claim
from paretoopt.learning.protocols import Arrays, Findings, Rule
from paretoopt.learning.rules.answers import Choice, choices, easiest, first_choice, restored, saved
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, best_guess
from paretoopt.model.problem import overrides
from paretoopt.oracle.response import BestResponse
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence

NEGLIGIBLE = 1e-9
"""A best response that costs less than this may be a solver's rounding of 0."""


class Weighed(NamedTuple):
    evidence: float
    """The logarithm, which must reach ln(1/δ)."""
    response: BestResponse


class ResponseRule(Rule):
    """Holds an answer for as long as it costs something to refute, and weighs it by its best response."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.chooser = settings.new_chooser()
        self.choice: Choice | None = None
        self._next_review = 4 * settings.shape[0]
        """The number of samples at which several right answers are next compared."""

    @abstractmethod
    def weigh(
        self, answer: Hashable, means: Floats, statistics: ArmStatistics, divergence: Divergence
    ) -> Weighed:
        """The evidence for an answer, and the best response that it comes from."""

    def answer(self, statistics: ArmStatistics) -> Hashable:
        if self.choice is not None:
            return self.choice.answer
        return first_choice(self.settings.problem, best_guess(statistics, self.settings.noise)).answer

    def assess(self, statistics: ArmStatistics) -> Decision:
        decision, noise = self.decision, self.settings.noise
        # With one arm there may be no alternative at all, unless that depends on a value measured exactly.
        lone = len(statistics.counts) == 1 and noise.sigma.all() and noise.cov is None
        divergence = self.divergence(statistics) if lone or statistics.counts.all() else None
        if divergence is None:
            self.choice = None
            set_single_claim(decision, statistics, -math.inf, 0.0, decision.demand)
            conclude(decision, statistics)
            return decision
        evidence, response = self._choose(best_guess(statistics, noise), statistics, divergence)
        gradient = decision.demand if response.gradient is None else response.gradient
        set_single_claim(decision, statistics, evidence, response.value, gradient)
        conclude(decision, statistics)
        # At means outside the domain, a sampler would chase their distance from it, which is only noise.
        if overrides(self.settings.problem, "domain"):
            nearest = response._onto_domain(self.chooser).alternative
            decision.means[:] = decision.means if nearest is None else nearest
        return decision

    def _choose(self, means: Floats, statistics: ArmStatistics, divergence: Divergence) -> Weighed:
        """Keep the answer or move to a better one, and weigh it."""
        problem, samples = self.settings.problem, statistics.samples.item()
        choice = self.choice or first_choice(problem, means)
        if overrides(problem, "answers") and samples >= self._next_review:
            self._next_review = 3 * samples // 2
            choice = easiest(
                problem, choice, means, statistics.counts.astype(float), divergence, self.chooser
            )
        weighed = self.weigh(choice.answer, means, statistics, divergence)
        for challenger in self._challengers(means, weighed.response):
            if challenger.answer != choice.answer:
                other = self.weigh(challenger.answer, means, statistics, divergence)
                if other.response.value >= weighed.response.value or weighed.response.value < NEGLIGIBLE:
                    choice, weighed = challenger, other
        self.choice = choice
        return weighed

    def _challengers(self, means: Floats, response: BestResponse) -> list[Choice]:
        """The answers that may have overtaken the one to which this is the best response."""
        problem = self.settings.problem
        if response.value < NEGLIGIBLE:
            return [first_choice(problem, means)]
        if overrides(problem, "domain") and response.alternative is not None:
            # If the answer is wrong at the domain's nearest point, that point is the best response.
            return list(choices(problem, response.alternative, 1))
        if overrides(problem, "answers"):
            return []
        # Where the pieces leave gaps, an answer that is wrong at the means still costs something to refute.
        return [first_choice(problem, means)]

    def findings(self, statistics: ArmStatistics) -> Findings:
        """Until it is done, this weighs the samples since the last look too."""
        rule = copy.copy(self)
        if not self.decision.done[0]:
            rule.decision = copy.deepcopy(self.decision)
            rule.assess(statistics)
        return Rule.findings(rule, statistics)

    def state(self) -> dict[str, Decision]:
        return {"decision": self.decision}

    def save(self) -> Arrays:
        return {**super().save(), **saved(self.choice), "next_review": np.array(self._next_review)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._next_review = int(arrays["next_review"])
        self.choice = restored(self.settings.problem, arrays)
