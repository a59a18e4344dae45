"""Stop when the best response costs more than a threshold. This does not keep the errors below δ."""

from __future__ import annotations

import math
from collections.abc import Hashable
from numbers import Real
from typing import NamedTuple

import numpy as np

from paretoopt.learning.decision import Decision, conclude, set_single_claim
from paretoopt.learning.oracle import FrontOracle, front_search, respond
from paretoopt.learning.protocols import assess
from paretoopt.learning.rules.answers import check_declaration
from paretoopt.learning.rules.response import ResponseRule, Weighed
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, scatters
from paretoopt.oracle.best_response import refute
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.backends.closed_form.membership import mark_front
from paretoopt_solvers.backends.closed_form.search import FrontSearch
from paretoopt_solvers.divergence import Divergence
from paretoopt_solvers.jit import jit, jit_inline


class Heuristic(ResponseRule):
    """The generalised likelihood ratio, against the papers' threshold ln((1 + ln t)/δ) or the user's own."""

    name = "heuristic/1"
    proven = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        search = None if callable(settings.stopping) or settings.names_backend else front_search(settings)
        if search is None or search.metric.tolerant:
            check_declaration(settings)
        else:
            self.marks_front = True
            self.compiled = FrontRatio(search, np.sign(search.metric.scale))

    def divergence(self, statistics: ArmStatistics) -> Divergence | None:
        """The model's own, with the empirical σ where that is unknown."""
        noise, counts = self.settings.noise, statistics.counts[:, None]
        if noise.has_divergence:
            return noise.divergence
        if counts.min() < 2:
            return None
        sigma = np.where(np.isnan(noise.sigma), np.sqrt(scatters(statistics) / (counts - 1)), noise.sigma)
        if not all(family.has_divergence for family in noise.families):
            return Divergence.gaussian(sigma)
        return Divergence(sigma, noise.low, noise.high, own=noise.own_divergences)

    def weigh(
        self, answer: Hashable, means: Floats, statistics: ArmStatistics, divergence: Divergence
    ) -> Weighed:
        """With a domain, the likelihood ratio is against the domain's nearest point and not the means."""
        settings, samples = self.settings, statistics.samples.item()
        if divergence.own:
            settings.noise.check_means(means)
        response = refute(
            settings.problem, answer, means, statistics.counts.astype(float), divergence, self.chooser
        )
        ratio = response.value - response.baseline
        if not callable(settings.stopping):
            return Weighed(_evidence(ratio, samples), response)
        threshold = settings.stopping(max(samples, 1), settings.delta)
        if not isinstance(threshold, Real) or math.isnan(threshold):
            raise TypeError(f"stopping(samples, delta) must return one number; got {threshold!r}")
        margin = math.inf if ratio == math.inf else ratio - float(threshold)
        return Weighed(self.decision.level + margin, response)

    def assess(self, statistics: ArmStatistics) -> Decision:
        if self.compiled is None:
            return super().assess(statistics)
        _assess(self.compiled, statistics, self.decision)
        conclude(self.decision, statistics)
        return self.decision

    def answer(self, statistics: ArmStatistics) -> Hashable:
        if self.compiled is None:
            return super().answer(statistics)
        return tuple(np.flatnonzero(self.decision.member).tolist())


@jit_inline
def _evidence(ratio: float, samples: int) -> float:
    """It reaches ln(1/δ) when the ratio reaches ln((1 + ln t)/δ)."""
    return ratio - math.log(1 + math.log(max(samples, 1)))


class FrontRatio(NamedTuple):
    """The same rule on the closed form, for the front with no tolerance."""

    search: FrontSearch
    sign: Floats


@assess.register(FrontRatio)
@jit
def _assess(rule: FrontRatio, statistics: ArmStatistics, decision: Decision) -> None:
    arms = len(statistics.counts)
    counts, gradient = np.empty(arms), np.empty(arms)
    sampled = True
    for arm in range(arms):
        counts[arm] = statistics.counts[arm]
        sampled &= counts[arm] > 0
    mark_front(statistics.means, rule.sign, decision.member)
    oracle = FrontOracle(rule.search, decision.member)
    value = respond(oracle, statistics.means, counts, gradient) if sampled or arms == 1 else 0.0
    set_single_claim(decision, statistics, _evidence(value, statistics.samples[0]), value, gradient)
