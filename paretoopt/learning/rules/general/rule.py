"""The general rule of Theorems 3 and 4."""

from __future__ import annotations

from collections.abc import Hashable

from paretoopt.learning.protocols import Findings
from paretoopt.learning.rules.answers import check_declaration, facts_of
from paretoopt.learning.rules.general.domain import DomainMixture
from paretoopt.learning.rules.general.sparse import SparseMixture
from paretoopt.learning.rules.response import ResponseRule, Weighed
from paretoopt.learning.rules.statuses import certified_front
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.learning.statuses import status_as_a_whole
from paretoopt.learning.variance import new_variance_model
from paretoopt.model.problem import overrides
from paretoopt.problems.pareto_front import is_stock_front
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.divergence import Divergence


class General(ResponseRule):
    """Stops when the best response costs more than a mixture martingale of all the data allows."""

    name = "general/1"
    proven = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        problem, noise = settings.problem, settings.noise
        if not noise.sub_gaussian:
            raise ValueError('there is no rule "general" for this noise. It needs Gaussian or bounded noise')
        if is_stock_front(problem):
            problem._margin(settings.shape[1])  # It checks the tolerance and the cone.
        else:
            check_declaration(settings)
        model = new_variance_model(noise, settings.delta)
        sparse = SparseMixture(problem, noise, model, self.decision.level, self.chooser)
        self._mixture = DomainMixture(sparse) if overrides(problem, "domain") else sparse

    def weigh(
        self, answer: Hashable, means: Floats, statistics: ArmStatistics, divergence: Divergence
    ) -> Weighed:
        return self._mixture(answer, means, statistics, divergence)

    def findings(self, statistics: ArmStatistics) -> Findings:
        """Once it is done, all of the alternative is refuted together."""
        findings, settings = super().findings(statistics), self.settings
        status = status_as_a_whole(findings.answer, self.decision.done.item(), settings)
        findings = findings._replace(status=status)
        if not self.decision.done[0]:
            return findings
        if is_stock_front(settings.problem):
            return certified_front(findings.answer, statistics.counts, statistics.means, settings)
        return findings._replace(
            facts=facts_of(findings.answer, statistics.counts, statistics.means, settings)
        )
