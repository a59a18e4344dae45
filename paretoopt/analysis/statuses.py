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
from paretoopt.analysis.verdict import Verdict
from paretoopt.learning.differences import NO_RIVAL, closest_rivals
from paretoopt.learning.facts import Fact, arm_name, distinct, inequality
from paretoopt.learning.result import Claim
from paretoopt.learning.settings import Settings
from paretoopt_solvers.arrays import Bools, Floats, Ints

MOST_COMPARISONS = 20_000
"""Beyond this many, an arm that is in gets one fact, and not one for each rival."""
_NO_SCORE = -1


def _fact(
    weights: Floats, above: int, below: int | None, bound: float, tied: bool, settings: Settings
) -> Fact:
    """The fact that a score of one arm, less that of another if there is one, is above a bound."""
    signed = [(above, 1)] if below is None else [(above, 1), (below, -1)]
    scores = [(c, weight) for c, weight in enumerate(weights.tolist()) if weight]
    terms = [(arm, c, sign * weight) for arm, sign in signed for c, weight in scores]
    return inequality(terms, float(bound), settings, bool(tied))


class _Requirements:
    """What an arm must meet whatever the others do: limits on its means, or a lead over the control.

    Each requirement says that a score, of the arm or of the arm less the control, is at least a bar.
    """

    def __init__(self, region: Region, settings: Settings) -> None:
        contrasts, arms = region.contrasts, np.arange(region.arms)
        self._settings, self._control = settings, contrasts.control
        if contrasts.control is None:
            methods, self._weights, self._bars = region.limited, -contrasts.limited, -contrasts.limits
            estimates = [-method.centres for method in methods]
            low, high = -region.means[1], -region.means[0]
            exact = [method.exact for method in methods]
        else:
            methods, self._weights, self._bars = region.compared, contrasts.compared, contrasts.margins
            others = np.delete(arms, contrasts.control)
            control = np.full(len(others), contrasts.control)
            estimates = [method.centres - method.centres[contrasts.control] for method in methods]
            low, high = np.zeros((2, region.arms, len(methods)))
            low[others] = np.transpose([method.lower(others, control) for method in methods])
            high[others] = -np.transpose([method.lower(control, others) for method in methods])
            exact = [method.exact & method.exact[contrasts.control] for method in methods]
        self._exact = np.reshape(exact, (-1, region.arms)).T.astype(bool)
        self._missed = high < self._bars
        is_control = arms == contrasts.control
        self.met: Bools = ((low > self._bars) | (self._exact & (low == self._bars))).all(axis=1) & ~is_control
        self.missed: Bools = self._missed.any(axis=1) | is_control
        self.likely = np.all(self._bars <= np.reshape(estimates, (-1, region.arms)).T, axis=1)

    def facts(self, arm: int) -> Iterator[Fact]:
        """Why an arm is known to meet all of them, or to miss one."""
        if self.met[arm]:
            for weights, bar, tied in zip(self._weights, self._bars, self._exact[arm], strict=True):
                yield _fact(weights, arm, self._control, bar, tied, self._settings)
        elif self.missed[arm] and arm != self._control:
            n = self._missed[arm].argmax()
            yield _fact(-self._weights[n], arm, self._control, -self._bars[n], False, self._settings)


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
        self.escapes: Bools = (self._escape != _NO_SCORE) | (twins & ~margins.any()) | ~others

    def domination(self, arm: int, rival: int) -> Iterator[Fact]:
        for weights, method in zip(self._contrasts.compared, self._methods, strict=True):
            tied = method.centres[arm] == method.centres[rival]
            yield _fact(weights, rival, arm, 0.0, tied, self._settings)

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
        return _fact(
            self._contrasts.compared[n], arm, rival, -self._contrasts.margins[n], False, self._settings
        )


def arm_statuses(region: Region, settings: Settings) -> Verdict:
    """An arm is out if it misses a requirement, or if one that meets them all dominates it.

    It is in if it meets them and escapes every arm that is not out. That is enough, since a feasible arm that
    is out is dominated by one that is not.
    """
    required = _Requirements(region, settings)
    if region.contrasts.control is not None or not region.compared:
        return _by_requirements(required, region, settings)
    shown = _Dominance(region, settings)
    dominates = shown.dominates & required.met[:, None]
    out = required.missed | dominates.any(axis=0)
    inside = ~out & required.met & (shown.escapes | out).all(axis=1)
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
        by_rival = not shown.escapes[arm, rival] if member[arm] else required.likely[arm]
        closeness = abs(shown.leads[rival, arm]) if by_rival else 0.0
        claims.append((closeness, _claim(member[arm], (arm, rival) if by_rival else (arm,), settings)))
    weakest_first = tuple(claim for _, claim in sorted(claims, key=lambda entry: entry[0]))
    facts = distinct(_front_facts(required, shown, inside, out, rivals))
    return Verdict(_listed(member), weakest_first, facts, rivals, _status(inside, out))


def _front_facts(
    required: _Requirements, shown: _Dominance, inside: Bools, out: Bools, rivals: Ints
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


def _by_requirements(required: _Requirements, region: Region, settings: Settings) -> Verdict:
    inside, out = required.met, required.missed
    member = inside | (required.likely & ~out)
    claims = tuple(_claim(member[arm], (arm,), settings) for arm in _listed(~inside & ~out))
    facts = distinct(fact for arm in range(region.arms) for fact in required.facts(arm))
    rivals = closest_rivals(np.full((region.arms, region.arms), -np.inf), settings.problem, None)
    return Verdict(_listed(member), claims, facts, rivals, _status(inside, out))


def _claim(member: bool, arms: tuple[int, ...], settings: Settings) -> Claim:
    return Claim("in" if member else "out", arms, math.nan, settings.arms)


def _listed(arms: Bools) -> tuple[int, ...]:
    return tuple(np.flatnonzero(arms).tolist())


def _status(inside: Bools, out: Bools) -> tuple[str, ...]:
    return tuple(np.where(out, "out", np.where(inside, "in", "open")).tolist())


def any_of_front(front: Verdict, wanted: int) -> Verdict:
    """From the statuses of the front, the verdict on naming so many of its arms, or all if it has fewer."""
    assert isinstance(front.answer, tuple)
    assert front.status is not None
    settled = [arm for arm in front.answer if front.status[arm] == "in"]
    guessed = [arm for arm in front.answer if front.status[arm] != "in"]
    answer = tuple(sorted((settled + guessed)[:wanted]))
    return replace(front, answer=answer, open=() if len(settled) >= wanted else front.open, status=None)
