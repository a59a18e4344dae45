"""Read a decision with one claim for each arm as statuses, and as the facts behind them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from paretoopt.learning.decision import NONE, Decision, new_decision
from paretoopt.learning.facts import Fact, arm_name, distinct, inequality, one_of
from paretoopt.learning.protocols import Findings
from paretoopt.learning.result import Claim
from paretoopt.learning.settings import Settings
from paretoopt.learning.statistics import ArmStatistics, cell_counts, new_statistics
from paretoopt.learning.statuses import MOST_COMPARISONS
from paretoopt.problems.pareto_front import ParetoFront
from paretoopt_solvers.arrays import Floats, Ints

Leads = Callable[[int, int, int, bool], bool]
"""Whether arm a is shown to lead arm b in score c by the samples, with the tolerance added or without.

A c that is one past the last score stands for some score."""


def front_findings(
    decision: Decision,
    evidence: Floats,
    settings: Settings,
    statistics: ArmStatistics,
    leads: Leads | None = None,
) -> Findings:
    """`evidence` is what holds of each claim on its own. Claims that only wait for others come last."""
    sides = np.where(decision.member, "in", "out")
    claims = []
    for arm in np.argsort(decision.evidence, kind="stable").tolist():
        if evidence[arm] < decision.level:
            arms = (arm,) if decision.rival[arm] == NONE else (arm, int(decision.rival[arm]))
            claims.append(Claim(str(sides[arm]), arms, float(evidence[arm]), settings.arms))
    shown = np.where(evidence >= decision.level, sides, "open")
    status = tuple(np.where(settings.in_play, shown, "retired").tolist())
    comparisons = _Comparisons(settings, statistics, leads)
    return Findings(
        answer=tuple(np.flatnonzero(decision.member).tolist()),
        open=tuple(claims),
        demand=decision.demand,
        status=status,
        log_evidence=evidence,
        facts=distinct(comparisons.facts(status, decision)),
    )


def certified_front(answer: Any, counts: Ints, means: Floats, settings: Settings) -> Findings:
    """The findings of a front that is certified as a whole."""
    decision = new_decision(settings.shape, settings.shape[0], settings.delta)
    decision.member[:], decision.evidence[:] = np.isin(range(len(counts)), answer), decision.level
    statistics = new_statistics(*settings.shape)._replace(counts=counts, means=np.nan_to_num(means))
    return front_findings(decision, decision.evidence, settings, statistics)


class _Comparisons:
    def __init__(self, settings: Settings, statistics: ArmStatistics, leads: Leads | None) -> None:
        assert isinstance(settings.problem, ParetoFront)
        self._settings, self._leads = settings, leads
        self._margin = settings.problem._margin(settings.shape[1]).tolist()
        self._axes = settings.problem._axes(settings.shape[1])
        self._scores = (statistics.means[:, None] * self._axes).sum(axis=2)
        self._exact = ((settings.noise.sigma != 0) | (cell_counts(statistics) == 0)) @ (
            self._axes != 0
        ).T == 0

    def facts(self, status: tuple[str, ...], decision: Decision) -> Iterator[Fact]:
        in_play = [arm for arm, its in enumerate(status) if its in ("in", "open")]
        few = status.count("in") * len(in_play) * len(self._margin) <= MOST_COMPARISONS
        for arm, its in enumerate(status):
            name = self._name(arm)
            if its == "out":
                yield from self._dominated(arm, int(decision.rival[arm]))
            elif its == "in" and few and len(in_play) > 1:
                yield from (self._escape(arm, rival) for rival in in_play if rival != arm)
            elif its == "in" and len(status) > 1:
                verb = f"beats {name} by the tolerance" if any(self._margin) else f"dominates {name}"
                yield Fact((arm,), _text=f"no other arm {verb}")

    def _dominated(self, arm: int, rival: int) -> Iterator[Fact]:
        scores = range(len(self._margin))
        if rival != NONE and all(self._is_shown(rival, arm, c, False) for c in scores):
            yield from (self._lead(rival, arm, c, False) for c in scores)
        elif len(self._scores) == 2:
            yield from (self._lead(1 - arm, arm, c, False, tied=True) for c in scores)
            yield Fact((0, 1), _text=f"{self._name(1 - arm)} dominates {self._name(arm)}")
        else:
            likeliest = "" if rival == NONE else f" (going by the means, {self._name(rival)} does)"
            yield Fact((arm,), _text=f"some other arm dominates {self._name(arm)}{likeliest}")

    def _name(self, arm: int) -> str:
        return arm_name(arm, self._settings)

    def _escape(self, arm: int, rival: int) -> Fact:
        scores = range(len(self._margin))
        for c in scores:
            if self._is_shown(arm, rival, c, True):
                return self._lead(arm, rival, c, True)
        if any(self._margin) or (self._leads is not None and self._leads(arm, rival, len(scores), True)):
            return one_of([self._lead(arm, rival, c, True) for c in scores])
        # Equal arms do not dominate each other, so no lead is certain, and a tie alone would say too little.
        ties = one_of([self._lead(arm, rival, c, True, tied=True) for c in scores])
        return replace(ties, _text=f"{self._name(rival)} does not dominate {self._name(arm)}")

    def _is_shown(self, a: int, b: int, c: int, tolerant: bool) -> bool:
        if self._exact[a, c] and self._exact[b, c]:
            gap = self._scores[a, c] - self._scores[b, c]
            return bool(gap + self._margin[c] > 0 if tolerant else gap >= 0)
        return self._leads is not None and self._leads(a, b, c, tolerant)

    def _lead(self, a: int, b: int, c: int, tolerant: bool, tied: bool = False) -> Fact:
        axis = [(objective, weight) for objective, weight in enumerate(self._axes[c].tolist()) if weight]
        terms = [
            (arm, objective, sign * weight) for arm, sign in ((a, 1), (b, -1)) for objective, weight in axis
        ]
        if tolerant:
            return inequality(terms, -self._margin[c], self._settings, tied)
        level = self._exact[a, c] and self._exact[b, c] and self._scores[a, c] == self._scores[b, c]
        return inequality(terms, 0.0, self._settings, bool(tied or level))
