"""Questions that put each arm in or out: the fronts, a threshold and a control.

Their declarations have a constraint for each pair of arms. Here the same sets are refuted as arrays, which
serves a thousand arms and needs neither CVXPY nor a kernel.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from paretoopt.analysis.region import Region
from paretoopt.analysis.requirements import Requirements, score_fact
from paretoopt.analysis.verdict import Verdict
from paretoopt.learning.differences import NO_RIVAL, closest_rivals
from paretoopt.learning.facts import Fact, arm_name, distinct
from paretoopt.learning.result import Claim
from paretoopt.learning.settings import Settings
from paretoopt.learning.statuses import MOST_COMPARISONS, Shown, sides, status_of
from paretoopt_solvers.arrays import Bools, Ints

_NO_SCORE = -1


class _Dominance:
    """K×K tables of what is shown of arm a against arm b."""

    def __init__(self, region: Region, settings: Settings) -> None:
        self._settings, self._contrasts = settings, region.contrasts
        self._methods = region.compared
        self.scores = len(region.compared)
        margins, others = region.contrasts.margins, ~np.eye(region.arms, dtype=bool)
        self.leads = np.full(others.shape, np.inf)
        """The least lead in any score, in standard errors."""
        self._escape = np.full(others.shape, _NO_SCORE, np.int16)
        """A score in which a is above b less the tolerance."""
        no_worse, twins, likely, level = (others.copy() for _ in range(4))
        for n, method in enumerate(region.compared):
            unshown = others & (self._escape == _NO_SCORE)
            z, ahead = method.leads(0.0, no_worse if margins[n] else no_worse | unshown)
            beyond = method.leads(-margins[n], unshown)[1] if margins[n] else ahead
            means = method.centres
            equal = means[:, None] == means
            tied = equal & method.exact[:, None] & method.exact
            np.fmin(self.leads, z, out=self.leads)
            self._escape[unshown & beyond] = n
            no_worse &= ahead | tied
            twins &= tied
            likely &= means[:, None] >= means
            level &= equal
        self.dominates: Bools = no_worse & ~twins
        self.likely_dominates: Bools = likely & ~level
        # Equal arms do not dominate each other.
        self.escapes: Bools = (self._escape != _NO_SCORE) | (twins & ~margins.any())

    def domination(self, arm: int, rival: int) -> Iterator[Fact]:
        for weights, method in zip(self._contrasts.compared, self._methods, strict=True):
            tied = method.centres[arm] == method.centres[rival]
            yield score_fact(weights, rival, arm, 0.0, tied, self._settings)

    def unbeaten(self, arm: int) -> Fact:
        name = arm_name(arm, self._settings)
        rival = "feasible arm" if len(self._contrasts.limited) else "arm"
        verb = f"beats {name} by the tolerance" if self._contrasts.margins.any() else f"dominates {name}"
        return Fact((arm,), _text=f"no other {rival} {verb}")

    def escape(self, arm: int, rival: int) -> Fact:
        n = self._escape[arm, rival]
        if n == _NO_SCORE:
            names = [arm_name(k, self._settings) for k in (arm, rival)]
            return Fact(tuple(sorted((arm, rival))), _text=f"{names[0]} and {names[1]} are exactly equal")
        return score_fact(
            self._contrasts.compared[n], arm, rival, -self._contrasts.margins[n], False, self._settings
        )


def arm_statuses(region: Region, settings: Settings) -> Verdict:
    """Each arm's status, and for those that are open the likelier claim and the rival that it rests on."""
    required = Requirements(region, settings)
    if region.contrasts.control is not None or not region.compared:
        return _by_requirements(required, region, settings)
    shown = _Dominance(region, settings)
    dominates = shown.dominates & required.met[:, None]
    certified = Shown(required.met, required.missed, shown.escapes, shown.dominates)
    inside, out = sides(settings.problem, certified, settings.in_play)
    contending = required.likely & ~out
    member = inside | (contending & ~shown.likely_dominates[contending].any(axis=0))

    others = ~np.eye(region.arms, dtype=bool)
    likely_to_dominate = shown.likely_dominates & contending[:, None] & ~inside
    in_play = others & ~out[:, None]
    # An arm's rival is of the first of these kinds of which it has any.
    kinds = [dominates, likely_to_dominate, in_play & ~shown.escapes.T, in_play, others]
    deciding = np.select([kind.any(axis=0) for kind in kinds], kinds, False)
    rivals = closest_rivals(np.where(deciding, np.nan_to_num(shown.leads), -np.inf), settings.problem, None)
    rivals[required.missed] = NO_RIVAL

    claims = []
    for arm in np.flatnonzero(~inside & ~out).tolist():
        rival = int(rivals[arm])
        threatened = rival != NO_RIVAL and not shown.escapes[arm, rival]
        by_rival = threatened if member[arm] else required.likely[arm]
        closeness = abs(shown.leads[rival, arm]) if by_rival else 0.0
        claims.append((closeness, _claim(member[arm], (arm, rival) if by_rival else (arm,), settings)))
    weakest_first = tuple(claim for _, claim in sorted(claims, key=lambda entry: entry[0]))
    facts = distinct(_front_facts(required, shown, inside, out, rivals))
    answer = _listed(member)
    return Verdict(answer, weakest_first, facts, rivals, status_of(answer, inside, out, settings))


def _front_facts(
    required: Requirements, shown: _Dominance, inside: Bools, out: Bools, rivals: Ints
) -> Iterator[Fact]:
    in_play = _listed(~out)
    few = inside.sum() * len(in_play) * shown.scores <= MOST_COMPARISONS
    for arm in _listed(inside | out):
        if required.missed[arm]:
            yield from required.facts(arm)
        elif out[arm]:
            yield from required.facts(int(rivals[arm]))
            yield from shown.domination(arm, int(rivals[arm]))
        else:
            yield from required.facts(arm)
            yield from (shown.escape(arm, b) for b in in_play if b != arm) if few else [shown.unbeaten(arm)]


def _by_requirements(required: Requirements, region: Region, settings: Settings) -> Verdict:
    inside, out = required.met, required.missed
    member = inside | (required.likely & ~out)
    claims = tuple(_claim(member[arm], (arm,), settings) for arm in _listed(~inside & ~out))
    facts = distinct(fact for arm in range(region.arms) for fact in required.facts(arm))
    rivals = closest_rivals(np.full((region.arms, region.arms), -np.inf), settings.problem, None)
    answer = _listed(member)
    return Verdict(answer, claims, facts, rivals, status_of(answer, inside, out, settings))


def _claim(member: bool, arms: tuple[int, ...], settings: Settings) -> Claim:
    return Claim("in" if member else "out", arms, math.nan, settings.arms)


def _listed(arms: Bools) -> tuple[int, ...]:
    return tuple(np.flatnonzero(arms).tolist())


def any_of_front(front: Verdict, wanted: int, settings: Settings) -> Verdict:
    """From the statuses of the front, the verdict on naming so many of its arms, or all if it has fewer."""
    assert isinstance(front.answer, tuple)
    assert front.status is not None
    settled = [arm for arm in front.answer if front.status[arm] == "in"]
    guessed = [arm for arm in front.answer if front.status[arm] != "in"]
    answer = tuple(sorted((settled + guessed)[:wanted]))
    if len(settled) >= wanted:
        return replace(front, answer=answer, open=(), status=status_of(answer, True, True, settings))
    return replace(front, answer=answer)
