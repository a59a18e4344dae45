"""The front as a question of the accounts rule."""

import math
from typing import Any, Self

import numpy as np

from paretoopt.learning.accounts.book import Standing
from paretoopt.learning.accounts.front.descent import descend_front
from paretoopt.learning.accounts.front.state import Front, lead_key
from paretoopt.learning.accounts.policy import POLICY
from paretoopt.learning.accounts.question import Question
from paretoopt.learning.accounts.rows import (
    Estimates,
    Rows,
    Wanted,
)
from paretoopt.learning.accounts.wagers import Wagers
from paretoopt.learning.decision import Decision
from paretoopt.learning.protocols import Findings
from paretoopt.learning.rules.statuses import front_findings
from paretoopt.learning.scores import (
    new_scores,
)
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt_solvers.arrays import Floats
from paretoopt_solvers.union import Row


class FrontQuestion(Question):
    needs_implications = False

    def __init__(self, settings: Settings, decision: Decision) -> None:
        super().__init__(settings, decision)
        problem, noise = settings.problem, settings.noise
        assert isinstance(problem, ParetoFront)
        arms, objectives = settings.shape
        margin = np.array(problem._margin(objectives), float)
        axes = np.array(problem._axes(objectives), float, order="C")
        covariance = np.empty((0, 0, 0))
        covaries = noise.cov is not None or problem.cone is not None
        if noise.jointly_known and covaries and settings.sources.whole_arms:
            covariance = noise.covariance_along(axes)
        pairs = len(axes) > 1 and (len(covariance) > 0 or (noise.independent and problem.cone is None))
        self.front = Front(
            axes=axes,
            margin=margin,
            tolerant=bool(margin.any()),
            scores=new_scores(arms, len(axes)),
            covariance=covariance,
            pairs=pairs,
            settled=~settings.in_play,
            costs=np.ones(settings.sources.count),
            efforts=np.empty((0 if settings.sources.whole_arms else arms, len(axes))),
        )
        self._terms = [[(n, weight) for n, weight in enumerate(axis) if weight] for axis in axes.tolist()]
        """For each score, the objectives in it and their weights."""
        decision.member[:] = settings.in_play
        decision.evidence[~settings.in_play] = math.inf

    def descend(self, standing: Standing, estimates: Estimates) -> Wanted:
        self.front.costs[:] = estimates.costs
        escapes = min(POLICY.most_escapes, POLICY.most_terms // (2 * self.settings.shape[1]))
        rows, keys, gaps = descend_front(self.front, standing, estimates, self.decision, escapes)
        return Wanted(Rows(*rows), keys, gaps)

    def conclude_exactly(self, standing: Standing, estimates: Estimates) -> None:
        self.front.settled[:] = ~self.settings.in_play
        self.descend(standing, estimates)

    def rows_of(self, key: int) -> tuple[Row, ...]:
        """The inverse of `lead_key`."""
        columns, objectives = self.front.axes.shape
        number, with_margin = divmod(key - 1, 2)
        pair, c = divmod(number, columns + 1)
        total = (math.isqrt(8 * pair + 1) - 1) // 2
        b = pair - total * (total + 1) // 2
        signs = sorted([(total - b, -1.0), (b, 1.0)])
        rows = []
        for score in range(columns) if c == columns else (c,):
            axis = self._terms[score]
            entries = tuple(arm * objectives + n for arm, _ in signs for n, _ in axis)
            coefficients = tuple(sign * weight for _, sign in signs for _, weight in axis)
            rows.append(
                Row(entries, coefficients, self.front.margin.item(score) * (with_margin or c == columns))
            )
        return tuple(rows)

    def take_over(self, earlier: Self) -> None:
        """An arm stays in unless one is added, and out while its dominators lead into play (Lemma 11)."""
        before, in_play = earlier.decision, self.settings.in_play
        arms = len(before.member)
        outside = earlier.front.settled & ~before.member & earlier.settings.in_play
        rivals = before.rival.copy()
        for retired in np.flatnonzero(outside & ~in_play[:arms]):
            rivals[rivals == retired] = rivals[retired]
        inside = earlier.front.settled & before.member & (arms == len(in_play))
        kept = np.flatnonzero(in_play[:arms] & (inside | (outside & in_play[rivals])))
        self.front.settled[kept] = True
        self.decision.member[:arms] &= before.member
        self.decision.rival[kept] = rivals[kept]
        self.decision.evidence[kept] = before.evidence[kept]

    def answer(self, means: Floats) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.decision.member).tolist())

    def findings(self, wagers: Wagers, settings: Settings, statistics: ArmStatistics) -> Findings:
        refuted = set(wagers.book.refuted_keys().tolist())

        def leads(a: int, b: int, c: int, tolerant: bool) -> bool:
            return lead_key(self.front, a, b, c, tolerant) in refuted

        return front_findings(self.decision, self.decision.evidence.copy(), settings, statistics, leads)

    def state(self) -> dict[str, Any]:
        return {"settled": self.front.settled}
